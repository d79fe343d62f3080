package gate

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func tools(t *testing.T, c *rig.Cluster) {
	startManager(t, c)
	helm := tool(t, "helm")
	sideBySide(t, c, map[string]func(*testing.T, *rig.Cluster){
		"kubectl wait":        kubectlWait,
		"helm install --wait": func(t *testing.T, c *rig.Cluster) { helmWait(t, c, helm) },
		"helm template":       func(t *testing.T, c *rig.Cluster) { helmTemplate(t, c, helm) },
		"the Sync hook":       syncHook,
		"the hook Job":        func(t *testing.T, c *rig.Cluster) { hookJob(t, c, helm) },
	})
}

// waiter is a command that should block until a gate opens.
type waiter struct {
	t   *testing.T
	cmd *exec.Cmd
	// outputPath is a file, so that the output can be read while the command runs.
	outputPath string
	done       chan error
}

func startWaiter(t *testing.T, cmd *exec.Cmd) *waiter {
	t.Helper()
	w := &waiter{t: t, cmd: cmd, outputPath: filepath.Join(t.TempDir(), "output"), done: make(chan error, 1)}
	output, err := os.Create(w.outputPath)
	must(t, err)
	cmd.Stdout, cmd.Stderr = output, output
	must(t, cmd.Start(), output.Close())
	go func() { w.done <- cmd.Wait() }()
	return w
}

func (w *waiter) output() string {
	w.t.Helper()
	output, err := os.ReadFile(w.outputPath)
	must(w.t, err)
	return string(output)
}

// blocksAfter waits for the output that shows that the command is looking at the gate. It then gives the command the
// time to return, if it wrongly would.
func (w *waiter) blocksAfter(text string) {
	w.t.Helper()
	must(w.t, rig.Eventually(w.t.Context(), func(context.Context) error {
		if output := w.output(); !strings.Contains(output, text) {
			return fmt.Errorf("%s has not printed %q:\n%s", w.cmd, text, output)
		}
		return nil
	}))
	select {
	case err := <-w.done:
		w.t.Fatalf("%s returned at a shut gate: %v\n%s", w.cmd, err, w.output())
	case <-time.After(time.Second):
	}
}

func (w *waiter) passes() {
	w.t.Helper()
	if err := <-w.done; err != nil {
		w.t.Fatalf("%s: %v\n%s", w.cmd, err, w.output())
	}
}

func kubectlWait(t *testing.T, c *rig.Cluster) {
	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "kubectl.example.com"})
	g := newGate(t, c, "kubectl", "{latch: true, webhooks: {expected: [kubectl.example.com]}}")
	blocksThenPasses := func() {
		t.Helper()
		wait := startWaiter(t, c.Command(t.Context(), c.KubectlPath(), "wait", "cbr/kubectl", "--for=condition=Ready", "--timeout=90s", "-v=6"))
		g.holds(v1alpha1.ReasonWebhookNotReady)
		wait.blocksAfter("watch=true")
		must(t, w.SetListening(true))
		wait.passes()
	}
	blocksThenPasses()
	must(t, w.SetListening(false))
	g.change("{revision: next}")
	blocksThenPasses()
}

// helmIsWaiting is in the output of helm --debug.
const helmIsWaiting = "waiting for resource"

func helmCommand(t *testing.T, c *rig.Cluster, helm string, args ...string) *exec.Cmd {
	cmd := c.Command(t.Context(), helm, append(args, "--timeout=90s", "--debug")...)
	cmd.Env = append(cmd.Env, "HELM_CACHE_HOME="+t.TempDir(), "HELM_CONFIG_HOME="+t.TempDir(), "HELM_DATA_HOME="+t.TempDir())
	return cmd
}

func helmWait(t *testing.T, c *rig.Cluster, helm string) {
	chart := gitops + "/helm"
	if out, err := helmCommand(t, c, helm, "install", "empty", chart, "--wait").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("latch needs")) {
		t.Errorf("a gate that expects nothing should be refused, got %v: %s", err, out)
	}

	w := workingWebhook(t, c, rig.WebhookOptions{Name: "helm.example.com"})
	for i, verb := range []string{"install", "upgrade"} {
		must(t, w.SetListening(false))
		wait := startWaiter(t, helmCommand(t, c, helm, verb, "helm", chart, "--wait",
			"--set", "spec.webhooks.expected={helm.example.com}"))
		_, err := c.WaitReport(t.Context(), "helm", judged(int64(i+1)), ready(metav1.ConditionFalse, v1alpha1.ReasonWebhookNotReady))
		must(t, err)
		wait.blocksAfter(helmIsWaiting)
		must(t, w.SetListening(true))
		wait.passes()
	}
}

// Argo CD renders a chart with "helm template", where the release's revision never changes.
func helmTemplate(t *testing.T, c *rig.Cluster, helm string) {
	revisionWith := func(value string) string {
		t.Helper()
		manifest, err := helmCommand(t, c, helm, "template", "platform", gitops+"/helm", "--set", "spec.revision="+value).Output()
		var r report
		must(t, err, yaml.UnmarshalStrict(manifest, &r))
		return r.Spec.Revision
	}
	if first, second := revisionWith("1"), revisionWith("2"); first == second {
		t.Errorf("a new spec.revision should arm the gate again, but both give %q", first)
	}
}

// Argo CD itself does not run here, so this checks what it would be given.
func syncHook(t *testing.T, c *rig.Cluster) {
	manifests, err := c.Kubectl(t.Context(), "kustomize", gitops+"/argocd")
	must(t, err)
	type placement struct{ Wave, Hook string }
	got := map[string]placement{}
	for manifest := range strings.SplitSeq(manifests, "\n---\n") {
		var object metav1.PartialObjectMetadata
		must(t, yaml.Unmarshal([]byte(manifest), &object))
		got[object.Kind] = placement{object.Annotations["argocd.argoproj.io/sync-wave"], object.Annotations["argocd.argoproj.io/hook"]}
	}
	hook := placement{Wave: "1", Hook: "Sync"}
	want := map[string]placement{
		v1alpha1.Kind: {Wave: "1"}, "ClusterIssuer": {Wave: "2"},
		"ServiceAccount": hook, "ClusterRole": hook, "ClusterRoleBinding": hook, "Job": hook,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Helm installs the hook from a chart. No kubelet runs here, so the test runs the Job's command as its ServiceAccount.
func hookJob(t *testing.T, c *rig.Cluster, helm string) {
	ctx, chart := t.Context(), t.TempDir()
	_, err := c.Kubectl(ctx, "label", "--overwrite", "namespace", rig.OperatorNamespace, "pod-security.kubernetes.io/enforce=restricted")
	must(t, err, os.CopyFS(filepath.Join(chart, "templates"), os.DirFS(gitops+"/hook")),
		os.Remove(filepath.Join(chart, "templates", "kustomization.yaml")),
		os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	install := startWaiter(t, helmCommand(t, c, helm, "install", "app", chart))

	job := &batchv1.Job{}
	must(t, rig.Eventually(ctx, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: rig.OperatorNamespace, Name: "wait-for-platform"}, job)
	}))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name}, Spec: job.Spec.Template.Spec}
	must(t, rig.Eventually(ctx, func(ctx context.Context) error { return c.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll) }))

	account := "system:serviceaccount:" + job.Namespace + ":" + pod.Spec.ServiceAccountName
	if _, err := c.Kubectl(ctx, "get", "cbr", "cluster", "--as", account); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("the Job should see no other report, got %v", err)
	}
	command := pod.Spec.Containers[0].Command
	binary, err := rig.Binary(ctx, filepath.Base(command[0]))
	must(t, err)
	wait := startWaiter(t, c.Command(ctx, binary, slices.Concat(command[1:], []string{"--as", account})...))
	wait.blocksAfter("platform") // The report does not exist yet.

	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "hook.example.com"})
	newGate(t, c, "platform", "webhooks: {expected: [hook.example.com]}").holds(v1alpha1.ReasonWebhookNotReady)
	wait.blocksAfter(w.Name)
	must(t, w.SetListening(true))
	wait.passes()

	install.blocksAfter(helmIsWaiting)
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	must(t, c.Client.Status().Update(ctx, job))
	install.passes()
}
