//go:build linux

package main

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"golang.org/x/sys/unix"
)

const (
	nodeName   = "control-plane"
	kubeconfig = "/etc/kubernetes/super-admin.conf"
	loadImage  = "ctr --namespace k8s.io images import"
	patience   = 5 * time.Minute
)

//go:embed files
var files embed.FS

// boot starts Kubernetes, without a pod network, and runs the command.
func boot(command []string) error {
	started := time.Now()
	for _, step := range []func() error{setEnvironment, clearLogs, plugIn, startRuntime, startControlPlane} {
		if err := step(); err != nil {
			return fmt.Errorf("%w\nThe daemons' logs are in %s", err, asset("logs"))
		}
	}
	fmt.Fprintln(os.Stderr, "node: up after", time.Since(started).Round(time.Second))

	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := attached(command[0], command[1:]...)
	cmd.Env = append(os.Environ(),
		"E2E_KUBECONFIG="+kubeconfig, "E2E_LOAD_IMAGE="+loadImage, "E2E_START_NETWORK='"+program+"' start-network",
		"E2E_RESTART_KUBELET='"+program+"' restart-kubelet", "E2E_OUTSIDE="+runOutside)
	return statusOf(cmd.Run())
}

// setEnvironment keeps the tools away from the user's home directory, kubeconfig and containerd.
func setEnvironment() error {
	for name, value := range map[string]string{
		"PATH":               asset("env/bin") + ":" + os.Getenv("PATH"),
		"HOME":               stateDir,
		"KUBECONFIG":         kubeconfig,
		"CONTAINERD_ADDRESS": "/run/containerd/containerd.sock",
		"NO_PROXY":           "*",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func startRuntime() error {
	config := stateDir + "/containerd.toml"
	if err := render("containerd.toml", config); err != nil {
		return err
	}
	if err := daemon("containerd", "--config", config); err != nil {
		return err
	}
	if err := await("ctr version"); err != nil {
		return err
	}
	images, err := filepath.Glob(asset("images/*.tar"))
	if err != nil {
		return err
	}
	for _, image := range images {
		if err := do(loadImage, image); err != nil {
			return err
		}
	}
	return nil
}

// startControlPlane runs kubeadm phase by phase, because a whole "kubeadm init" needs systemd and a registry.
func startControlPlane() error {
	for _, name := range []string{"kubeadm.yaml", "kubelet.yaml"} {
		if err := render(name, filepath.Join(stateDir, name)); err != nil {
			return err
		}
	}
	kubeadm := func(phase string) error {
		return do("kubeadm init phase "+phase, "--config", stateDir+"/kubeadm.yaml")
	}
	for _, phase := range []string{"certs all", "kubeconfig all", "etcd local", "control-plane all"} {
		if err := kubeadm(phase); err != nil {
			return err
		}
	}
	if err := startKubelet(); err != nil {
		return err
	}
	const kubectl = "kubectl --request-timeout=10s "
	if err := await(kubectl + "get node " + nodeName); err != nil {
		return err
	}
	// This labels and taints the node as on any kubeadm cluster.
	if err := kubeadm("mark-control-plane"); err != nil {
		return err
	}
	if err := await(kubectl + "get serviceaccount default"); err != nil {
		return err
	}
	return await(kubectl + "--namespace kube-system logs --tail=1 kube-apiserver-" + nodeName)
}

// startKubelet also restarts it: a kubelet that runs exits when another one asks for its lock.
func startKubelet() error {
	return daemon("kubelet", "--config", stateDir+"/kubelet.yaml", "--kubeconfig", "/etc/kubernetes/kubelet.conf", "--node-ip", nodeAddress,
		"--lock-file", stateDir+"/kubelet.lock", "--exit-on-lock-contention")
}

// render writes one of the embedded configuration files to path.
func render(name, path string) error {
	source, err := template.ParseFS(files, "files/"+name)
	if err != nil {
		return err
	}
	version, err := os.ReadFile(asset("version"))
	if err != nil {
		return err
	}
	var openFiles unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &openFiles); err != nil {
		return err
	}
	var text bytes.Buffer
	err = source.Execute(&text, struct {
		Name, Address, Pods, Services, Version, CNIPlugins string
		OpenFiles                                          uint64
	}{nodeName, nodeAddress, podRange, serviceRange, strings.TrimSpace(string(version)), asset("env/lib/cni"), openFiles.Max})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func clearLogs() error { return os.RemoveAll(asset("logs")) }

// daemon starts a program that runs until the node ends.
func daemon(name string, args ...string) error {
	if err := os.MkdirAll(asset("logs"), 0o755); err != nil {
		return err
	}
	log, err := os.OpenFile(asset("logs/"+name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd.Start()
}

// await runs a command line until it succeeds.
func await(line string) error { return retry(patience, func() error { return do(line) }) }

func retry(limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(time.Second) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
