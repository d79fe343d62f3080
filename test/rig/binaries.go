package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// Root is the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a checkout of bootreport")
}

// Assets is the folder of etcd, kube-apiserver and kubectl: KUBEBUILDER_ASSETS, or else the newest version that make
// has fetched.
func Assets() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		for _, name := range []string{"etcd", "kube-apiserver", "kubectl"} {
			if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
				return "", fmt.Errorf("KUBEBUILDER_ASSETS is %s, which has no %s: correct it, or unset it and run \"make assets\"", dir, name)
			}
		}
		return dir, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	fetched, _ := filepath.Glob(filepath.Join(root, "bin", "k8s", "*", "bin", "kube-apiserver"))
	if len(fetched) == 0 {
		return "", errors.New(`this needs etcd and kube-apiserver: run "make test", or "make assets" once, or set KUBEBUILDER_ASSETS ("go test -short" leaves out the tests that need them)`)
	}
	return filepath.Dir(fetched[len(fetched)-1]), nil
}

var builds = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// Binary is the path of one of the project's commands, "manager" or "kubectl-bootreport". It is taken from the folder
// BOOTREPORT_BIN if that is set, and otherwise built from the checkout, once.
func Binary(ctx context.Context, name string) (string, error) {
	if dir := os.Getenv("BOOTREPORT_BIN"); dir != "" {
		return exec.LookPath(filepath.Join(dir, name))
	}
	builds.Lock()
	defer builds.Unlock()
	if path, ok := builds.paths[name]; ok {
		return path, nil
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "test", name)
	if out, err := exec.CommandContext(ctx, "go", "build", "-C", root, "-ldflags=-s -w", "-o", path, "./cmd/"+name).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	builds.paths[name] = path
	return path, nil
}
