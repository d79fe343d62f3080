package recording

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

var kustomization = schema.GroupVersionKind{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"}

// check runs the CLI, and returns all that it prints.
func (s *step) check(status int, args string, words ...string) string {
	s.Helper()
	cmd := s.cli(strings.Fields(args)...)
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.Fatalf("%s: exit status %d, want %d:\n%s", args, got, status, output)
	}
	must(s.T, lacks(string(output), words))
	return string(output)
}

func TestARootOnAManagedCluster(t *testing.T) {
	t.Parallel()
	c, ctx := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true}), t.Context()
	must(t, c.Serve(ctx, kustomization), c.EnsureNamespace(ctx, "flux-system"))
	blog, err := c.NewDeployment(ctx, "blog", "web", 1, nil)
	must(t, err, blog.RolledOut(ctx))
	// It has failed for a minute, so record need not wait before it says so.
	const root, remark = "Kustomization/flux-system/shop", "a remark of the controller"
	release, err := c.NewCustom(ctx, kustomization, "flux-system", "shop", fmt.Sprintf(`{spec: {targetNamespace: shop}, status: {observedGeneration: 1,
		conditions: [{type: Ready, status: "False", reason: BuildFailed, message: %q, lastTransitionTime: %q}]}}`,
		"kustomize build failed: "+remark, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)))
	must(t, err)

	s := record(t, "--save", "run.json", "--", "sh", "-c", "read line; true")
	s.createCluster(c)
	s.await("stderr", "bootreport: Stuck on "+root, "kubectl describe kustomization/shop --namespace=flux-system\n")
	s.await("run.json", root)
	if strings.Contains(s.read("run.json"), remark) {
		t.Errorf("the recording quotes the controller:\n%s", s.read("run.json"))
	}
	s.check(1, "analyze run.json --fail-on stuck", "✗ Stuck on "+root)
	s.check(2, "analyze run.json -n shop", "a recording has been judged already")

	s.check(1, "analyze -n shop --fail-on stuck", "✗ Namespace shop is stuck on "+root, remark)
	s.check(0, "analyze -n blog --fail-on stuck", "Nothing is stuck for namespace blog")
	s.check(0, "analyze --apiserver-selector app=typo", "✗ LogsAvailable: No running pod")
	s.check(2, "analyze -n shoop", "did you mean shop?")
	_, err = c.Kubectl(ctx, "config", "set-context", "--current", "--namespace=blog")
	must(t, err)
	s.createCluster(c)
	s.check(1, "analyze --fail-on stuck", "✗ Stuck on "+root)

	must(t, release.SetReady(ctx, metav1.ConditionTrue, "ReconciliationSucceeded", "Applied"))
	s.await("stderr", "bootreport: No longer stuck on "+root)
	must(t, s.input.Close())
	// On a busy machine etcd may stall, which changes the headline.
	s.exits(0, "✓ "+v1alpha1.ConditionInstallsHealthy)
	if told := strings.Count(s.read("stderr"), "Stuck on"); told != 1 {
		t.Errorf("the root was told %d times:\n%s", told, s.read("stderr"))
	}

	for _, view := range []string{s.read("stderr"), s.check(0, "analyze --fail-on stuck", "Nothing is stuck")} {
		if strings.Contains(view, "--vmodule") || strings.Contains(view, "--apiserver-") {
			t.Errorf("it asks for flags that are of no use on a managed cluster:\n%s", view)
		}
	}
	var report v1alpha1.ClusterBootstrapReport
	must(t, json.Unmarshal([]byte(s.check(0, "analyze -o json")), &report))
	if report.Verdict() != v1alpha1.VerdictUnknown {
		t.Errorf("one look, with no log, gave the verdict %s", report.Verdict())
	}
}
