// Package recording tests "kubectl bootreport record", and analyze on saved objects, against a real apiserver.
package recording

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const noSecret = `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// step is a running record. Its kubeconfig does not exist at first.
type step struct {
	*testing.T
	dir   string
	cmd   *exec.Cmd
	input io.WriteCloser
}

func (s *step) path(name string) string { return filepath.Join(s.dir, name) }

func (s *step) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *step) cli(args ...string) *exec.Cmd {
	binary, err := rig.Binary(s.Context(), "kubectl-bootreport")
	must(s.T, err)
	cmd := exec.CommandContext(s.Context(), binary, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "KUBECONFIG="+s.path("kubeconfig"), "KUBERNETES_SERVICE_HOST=", "COLUMNS=240")
	return cmd
}

func record(t *testing.T, args ...string) *step {
	s := &step{T: t, dir: t.TempDir()}
	s.start(args...)
	return s
}

func (s *step) start(args ...string) {
	s.cmd = s.cli(append([]string{"record"}, args...)...)
	stdout, outErr := os.Create(s.path("stdout"))
	stderr, errErr := os.Create(s.path("stderr"))
	input, err := s.cmd.StdinPipe()
	s.cmd.Stdout, s.cmd.Stderr, s.input = stdout, stderr, input
	must(s.T, outErr, errErr, err, s.cmd.Start(), stdout.Close(), stderr.Close())
}

// createCluster does what kind does at the end of its work.
func (s *step) createCluster(c *rig.Cluster) {
	config, err := c.Kubectl(s.Context(), "config", "view", "--flatten")
	must(s.T, err, os.WriteFile(s.path("kubeconfig"), []byte(config), 0o600))
}

func (s *step) await(file string, words ...string) {
	s.Helper()
	must(s.T, rig.Eventually(s.Context(), func(context.Context) error { return lacks(s.read(file), words) }))
}

func lacks(text string, words []string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%q is not in:\n%s", word, text)
		}
	}
	return nil
}

func (s *step) exits(status int, stderr ...string) {
	s.Helper()
	_ = s.cmd.Wait()
	if got := s.cmd.ProcessState.ExitCode(); got != status {
		s.Errorf("exit status %d, want %d: %s", got, status, s.read("stderr"))
	}
	must(s.T, lacks(s.read("stderr"), stderr))
}

func (s *step) prints(args string, words ...string) {
	s.Helper()
	output, _ := s.cli(strings.Fields(args)...).CombinedOutput()
	must(s.T, lacks(string(output), words))
}

func stuck(t *testing.T, c *rig.Cluster, namespace string) (*rig.Deployment, *rig.Pod) {
	d, err := c.NewDeployment(t.Context(), namespace, "web", 1, nil)
	must(t, err, d.SetCounts(t.Context(), 0, 1, 0))
	pod, err := d.NewPod(t.Context())
	must(t, err, pod.Emit(t.Context(), "FailedMount", noSecret))
	return d, pod
}

func TestTheCommandIsPassedThrough(t *testing.T) {
	t.Parallel()
	s := record(t, "--save", "run.json", "--", "sh", "-c", `read line; echo "out $line $1"; echo err >&2; exit 7`, "sh", "--save")
	_, err := io.WriteString(s.input, "in\n")
	must(t, err)
	s.exits(7, "err\n", "The command took ", " and exited with 7.", "nothing was recorded, because no cluster could be read")
	if got := s.read("stdout"); got != "out in --save\n" || s.read("run.json") != "" {
		t.Errorf("the output is %q, and the recording %q", got, s.read("run.json"))
	}

	record(t, "true").exits(0)
	record(t, "sleep", "3").exits(0, "Longest step: “sleep”")
	withoutShebang := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(withoutShebang, []byte("exit $1\n"), 0o700))
	record(t, "--", withoutShebang, "5").exits(5)
	record(t, "--", "no-such-program").exits(127, "no-such-program")
	record(t, "--", "sh", "-c", "kill -KILL $$").exits(128 + 9)
	// The recorder is the only other child of record.
	record(t, "--", "sh", "-c", `for p in $(cat /proc/$PPID/task/*/children); do [ $p = $$ ] || kill -KILL $p; done`).exits(0, "the recorder failed")

	underNohup := s.cli("record", "--", "sh", "-c", "kill -HUP $$")
	underNohup.Path, underNohup.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh"}, underNohup.Args...)
	closed, unread, err := os.Pipe()
	underNohup.Stderr = unread
	must(t, err, closed.Close(), underNohup.Run(), unread.Close())

	s = record(t, "--", "sh", "-c", `trap 'echo cleaning up; exit 3' TERM; echo started; while :; do sleep 0.1; done`)
	s.await("stdout", "started")
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.exits(3)
	s.await("stdout", "cleaning up")
}

func TestAFailedInstallOnAClusterThatComesAndGoes(t *testing.T) {
	t.Parallel()
	s := record(t, "--save", "out/", "--", "sh", "-c", "read line; exit 1")
	c := rig.ForTest(t, rig.Options{})
	s.createCluster(c)
	ctx := t.Context()
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: "inject.example.com", FailOpen: true, Rules: rig.Guard("", "pods"), Namespaces: []string{"shop"}})
	must(t, err, hook.SetRegistered(ctx, true), c.EnsureNamespace(ctx, "shop"),
		c.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, StringData: map[string]string{"password": rig.PodPassword}}))
	s.await("out/recording.json", "ServiceNotFound")
	d, pod := stuck(t, c, "shop")
	s.await("out/recording.json", "Secret shop/web-tls not found", `"name": "`+pod.Name)

	// As helm --atomic and then kind delete cluster would.
	must(t, pod.Delete(ctx), c.Client.Delete(ctx, d.Deployment))
	s.await("out/recording.json", `"state": "Removed"`)
	c.Stop()
	must(t, os.Remove(s.path("kubeconfig")), s.input.Close())
	const cause = "Deployment/shop/web was removed before it was ready: Secret shop/web-tls not found"
	s.exits(1, "went away: it last answered at", cause)

	if text := s.read("out/recording.json"); strings.Contains(text, rig.PodPassword) || strings.Contains(text, `"kind": "Secret"`) {
		t.Errorf("the recording has a password or a Secret:\n%s", text)
	}
	s.prints("analyze out", cause)
	s.prints("show out/recording.json", cause)
	s.prints("diff out out/recording.json", "Cannot tell whether B has a regression")
	s.prints("skipped out/recording.json", "inject.example.com", "shop/web")
	s.prints("analyze out --since 1h", "a recording has been judged already")
}

func TestOnAClusterThatExists(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{})
	stuck(t, c, "shop")
	const cause, root = "Deployment/shop/web: Secret shop/web-tls not found", "Stuck on Secret/shop/web-tls: not found"

	t.Run("record is killed", func(t *testing.T) {
		s := record(t, "--save", "run.json", "--", "sh", "-c", "echo started; read line")
		s.createCluster(c)
		s.await("stdout", "started")
		must(t, s.cmd.Process.Kill())
		s.await("stderr", root)
		s.exits(-1)
		s.prints("analyze run.json", root)
	})
	t.Run("the recording cannot be saved", func(t *testing.T) {
		s := record(t, "--save", "stdout/run.json", "--", "sh", "-c", "read line; true")
		s.createCluster(c)
		must(t, s.input.Close())
		s.exits(0, "the recording cannot be saved", root)
	})

	s := &step{T: t, dir: t.TempDir()}
	s.createCluster(c)
	s.prints("analyze", root)
	for file, kubectl := range map[string]string{
		"all.json": "get pods,deploy,sts,ds,jobs,events -A -o json", "all.yaml": "get pods,deploy,events.events.k8s.io -A -o yaml",
		"alone.json": "get pods,events -A -o json", "dump.txt": "cluster-info dump -A", "dump.yaml": "cluster-info dump -A -o yaml",
		"events.json": "get events -A -o json", "pods.json": "get pods -A -o json",
	} {
		output, err := c.Kubectl(t.Context(), strings.Fields(kubectl)...)
		must(t, err, os.WriteFile(s.path(file), []byte(output), 0o644))
	}
	_, err := c.Kubectl(t.Context(), "cluster-info", "dump", "-A", "--output-directory", s.path("dump"))
	must(t, err, exec.Command("tar", "-C", s.dir, "-czf", s.path("dump.tgz"), "dump").Run())
	for _, input := range []string{"all.json", "all.yaml", "alone.json", "dump.txt", "dump.yaml", "dump", "dump.tgz", "pods.json events.json"} {
		output, err := s.cli(append([]string{"analyze", "-o", "json"}, strings.Fields(input)...)...).Output()
		var report v1alpha1.ClusterBootstrapReport
		must(t, err, json.Unmarshal(output, &report))
		status := report.Status
		if len(status.Workloads) != 1 || status.Workloads[0].Name+": "+status.Workloads[0].Detail != cause || len(status.CriticalPath) == 0 {
			t.Errorf("%s gave the workloads %+v and the path %+v", input, status.Workloads, status.CriticalPath)
		}
		if len(status.Stuck) != 1 || status.Stuck[0].Root != "Secret/shop/web-tls" {
			t.Errorf("%s gave the roots %+v", input, status.Stuck)
		}
		if hasLog := len(status.APIServers) > 0; hasLog != strings.HasPrefix(input, "dump") {
			t.Errorf("%s gave the apiservers %+v", input, status.APIServers)
		}
	}
	s.prints("analyze pods.json", "Without Events")
	s.prints("analyze events.json", "Secret/shop/web-tls")
	must(t, os.WriteFile(s.path("cut.json"), []byte(s.read("all.json")[:300]), 0o644))
	s.prints("analyze cut.json", "error: cut.json:", "it is truncated")
}
