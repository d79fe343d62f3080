package bootreporttest_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/bootreport/bootreport/test/bootreporttest"
	"github.com/bootreport/bootreport/test/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assets(t *testing.T) string {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	dir, err := rig.Assets()
	must(t, err)
	return dir
}

// spy is a test whose failure is what is being tested.
type spy struct {
	errors  string
	cleanup func()
}

func (s *spy) Helper()                           {}
func (s *spy) Errorf(format string, args ...any) { s.errors += fmt.Sprintf(format, args...) }
func (s *spy) Cleanup(f func())                  { s.cleanup = f }

func guarded(recorder *bootreporttest.Recorder, test func()) string {
	s := &spy{cleanup: func() {}}
	recorder.Guard(s)
	test()
	s.cleanup()
	return s.errors
}

func TestRecorder(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	env := &envtest.Environment{BinaryAssetsDirectory: assets(t), ControlPlaneStartTimeout: 2 * time.Minute}
	// envtest points this at a local port on which nothing listens.
	env.WebhookInstallOptions.ValidatingWebhooks = []*admissionv1.ValidatingWebhookConfiguration{{
		ObjectMeta: metav1.ObjectMeta{Name: "dead"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    "dead.example.com",
			ClientConfig:            admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Path: new("validate")}},
			Rules:                   rig.Guard("", "secrets"),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}}
	recorder, err := bootreporttest.Start(env)
	must(t, err)
	t.Cleanup(func() { must(t, recorder.Stop()) })
	c, err := client.New(env.Config, client.Options{})
	must(t, err)
	call := func() {
		must(t, rig.Eventually(ctx, func(ctx context.Context) error {
			if c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "call"}}, client.DryRunAll) == nil {
				return fmt.Errorf("the webhook is not being called")
			}
			return nil
		}))
	}

	if err := recorder.Check(ctx); err != nil {
		t.Errorf("before any call: %v", err)
	}

	// Each verdict is asked for straight after the call, and so would pass if the log were not drained first.
	const rounds = 20
	for i := range rounds {
		if got := guarded(recorder, call); !strings.Contains(got, "dead.example.com: 1 (ConnectionRefused)") {
			t.Fatalf("round %d: the guard said %q of one failed call", i, got)
		}
	}
	if got := guarded(recorder, func() {}); got != "" {
		t.Errorf("a test was blamed for the calls of earlier ones: %s", got)
	}
	if err := recorder.Check(ctx); err == nil || !strings.Contains(err.Error(), fmt.Sprint("failed calls: ", rounds)) {
		t.Errorf("for the whole run, got %v", err)
	}

	deleteNode := func() {
		must(t, c.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: bootreporttest.NodeName}}))
	}
	if got := guarded(recorder, deleteNode); !strings.Contains(got, "cannot be read") {
		t.Errorf("with an unreadable log, the guard said %q", got)
	}
}

func TestStartRefusesAnExistingCluster(t *testing.T) {
	if _, err := bootreporttest.Start(&envtest.Environment{UseExistingCluster: new(true)}); err == nil || !strings.Contains(err.Error(), "existing cluster") {
		t.Errorf("got %v", err)
	}
}

func TestTheExampleWorksFromAnotherModule(t *testing.T) {
	t.Parallel()
	environment := append(os.Environ(), "KUBEBUILDER_ASSETS="+assets(t), "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=2m")
	root, err := rig.Root()
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/suite")))
	// Starting from our own requirements means that nothing has to be downloaded.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	run := func(program string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, environment
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	const module = "github.com/bootreport/bootreport"
	for _, command := range [][]string{
		{"go", "mod", "edit", "-module=example.com/suite", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", "suite.test"},
		{"./suite.test"},
	} {
		if out, err := run(command[0], command[1:]...); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}
	if out, err := run("./suite.test", "-race-the-webhook"); err == nil || !strings.Contains(out, "policy.example.com: 1 (ConnectionRefused)") {
		t.Errorf("a suite that races its webhook ended with %v:\n%s", err, out)
	}
}
