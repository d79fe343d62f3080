package finding

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Each of these files shows the recommended gate as its first report. They may differ only in what they expect.
func TestOneRecommendedGate(t *testing.T) {
	printed, _, err := Gate(shop(withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet))), AllComponents)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"README.md", "docs/gating.md", "config/samples/gate.yaml", "config/samples/component-gate.yaml",
		"config/gitops/argocd/waves.yaml", "config/gitops/helm/values.yaml", "config/samples/argocd/platform/gate.yaml",
	} {
		t.Run(path, func(t *testing.T) {
			shown := firstSpec(t, "../../../"+path)
			if shown.Webhooks.Expected == nil {
				t.Error("webhooks.expected is missing")
			}
			shown.Webhooks.Expected, shown.Components.Expected = printed.Spec.Webhooks.Expected, nil
			if diff := cmp.Diff(printed.Spec, shown); diff != "" {
				t.Errorf("-printed by --print-gate +shown:\n%s", diff)
			}
		})
	}
}

func TestTheREADMEAppliesTheGateThatItShows(t *testing.T) {
	if diff := cmp.Diff(firstSpec(t, "../../../README.md"), firstSpec(t, "../../../config/samples/gate.yaml")); diff != "" {
		t.Errorf("-shown +applied:\n%s", diff)
	}
}

func firstSpec(t *testing.T, path string) v1alpha1.ClusterBootstrapReportSpec {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	document := string(content)
	if strings.HasSuffix(path, ".md") {
		_, document, _ = strings.Cut(document, "```yaml\n")
		document, _, _ = strings.Cut(document, "```")
	}
	document, _, _ = strings.Cut(document, "\n---\n")
	var report v1alpha1.ClusterBootstrapReport
	if err := yaml.UnmarshalStrict([]byte(document), &report); err != nil {
		t.Fatal(err)
	}
	return report.Spec
}

func TestAGateSaysHowToProveAWebhookWithAURL(t *testing.T) {
	external := gap(31, 31, 1, 0, v1alpha1.GapQuiet)
	external.Service = ""
	_, notes, err := Gate(shop(withGap(external)), AllComponents)
	if err != nil || !strings.Contains(strings.Join(notes, " "), "waits until a call to it succeeds") {
		t.Errorf("got %q and %v", notes, err)
	}
}
