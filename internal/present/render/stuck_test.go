package render

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/finding"
)

func twoRoots(t *testing.T) *v1alpha1.ClusterBootstrapReport { return load(t, "roots.yaml") }

// withoutRoots has the same objects, and no log, at a time when nothing was stuck.
func withoutRoots(t *testing.T, installs metav1.ConditionStatus, reason string) *v1alpha1.ClusterBootstrapReport {
	report := twoRoots(t)
	report.Status.Stuck, report.Status.Conditions[0].Status = nil, metav1.ConditionUnknown
	meta.SetStatusCondition(&report.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionInstallsHealthy, Status: installs, Reason: reason, Message: "Why."})
	return report
}

func TestNoViewLooksReadyWhileSomethingIsStuck(t *testing.T) {
	timedOut := stuck(t)
	timedOut.Status.Conditions[0].Status = metav1.ConditionFalse
	timedOut.Status.Conditions = append(timedOut.Status.Conditions,
		metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonTimeout, Message: "Not Ready within 5m."})
	latched := stuck(t)
	latched.Spec.Latch = true
	looksReady := regexp.MustCompile(`✓|✅|Ready`)
	for name, report := range map[string]*v1alpha1.ClusterBootstrapReport{"Ready by its spec": stuck(t), "timed out": timedOut, "latched": latched, "objects": twoRoots(t)} {
		for _, format := range []Format{Text, Markdown, HTML} {
			top := shown(t, report, Options{Format: format, Width: maxWidth})
			top = regexp.MustCompile(`(?s)(Where the time went|Workloads that are not ready).*`).ReplaceAllString(top, "")
			if looksReady.MatchString(top) || !strings.Contains(top, "Stuck on "+report.Status.Stuck[0].Root) {
				t.Errorf("%s, as %s:\n%s", name, format, top)
			}
			if said := strings.Count(top[max(0, strings.Index(top, "<body>")):], report.Status.Stuck[0].Detail); said != 1 {
				t.Errorf("%s, as %s, gives the root %d times", name, format, said)
			}
		}
	}
}

func TestAShutGateGivesItsRootOnce(t *testing.T) {
	gate := stuck(t)
	gate.Status.Conditions[0].Status = metav1.ConditionFalse
	gate.Status.Conditions[1] = metav1.Condition{
		Type: v1alpha1.ConditionWorkloadsReady, Status: metav1.ConditionFalse,
		Message: "Deployment/shop/web is blocked. The root is Issuer/shop/ca: Secret shop/ca-key not found. Create it.",
	}
	if text := shown(t, gate, Options{Format: Text}); !strings.Contains(text, "WorkloadsReady: Deployment/shop/web is blocked.\n") {
		t.Error(text)
	}
}

func TestJUnitFailsACaseForEachRoot(t *testing.T) {
	for want, report := range map[string]*v1alpha1.ClusterBootstrapReport{
		"Issuer/shop/ca Ready InstallsHealthy workloads":                                            stuck(t),
		"Kustomization/flux-system/auth HelmRelease/billing/ledger Ready InstallsHealthy workloads": twoRoots(t),
		"": withoutRoots(t, metav1.ConditionTrue, v1alpha1.ReasonNothingStuck),
	} {
		var suites junitSuites
		if err := xml.Unmarshal([]byte(shown(t, report, Options{Format: JUnit})), &suites); err != nil {
			t.Fatal(err)
		}
		var failed []string
		for _, c := range suites.Suites[0].Cases {
			if c.Failure != nil {
				failed = append(failed, c.Name)
			}
		}
		if diff := cmp.Diff(want, strings.Join(failed, " ")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyTheTextQuotesARootsMessage(t *testing.T) {
	for _, format := range formats {
		out := shown(t, stuck(t), Options{Format: format, Quotes: map[string]string{"Issuer/shop/ca": "verbatim\x1b[2J"}})
		if strings.Contains(out, "verbatim") != (format == Text) || strings.Contains(out, "\x1b") {
			t.Errorf("as %s:\n%s", format, out)
		}
	}
}

func TestFromObjectsAloneTheHeadlineIsAboutThem(t *testing.T) {
	narrowed := withoutRoots(t, metav1.ConditionTrue, v1alpha1.ReasonNothingStuck)
	narrowed.Annotations = map[string]string{finding.NamespaceAnnotation: "billing"}
	for want, report := range map[string]*v1alpha1.ClusterBootstrapReport{
		"• Nothing is stuck":                       withoutRoots(t, metav1.ConditionTrue, v1alpha1.ReasonNothingStuck),
		"• Nothing is stuck for namespace billing": narrowed,
		"? Still installing":                       withoutRoots(t, metav1.ConditionUnknown, v1alpha1.ReasonInstalling),
		"? Cannot tell whether anything is stuck":  withoutRoots(t, metav1.ConditionUnknown, v1alpha1.ReasonForbidden),
	} {
		text := shown(t, report, Options{Format: Text, Width: maxWidth})
		if !strings.HasPrefix(text, want+"\n") || strings.Count(text, "kube-apiserver") != 1 || !strings.Contains(text, "readiness is unknown") {
			t.Errorf("want %q, and the missing log once:\n%s", want, text)
		}
		for _, format := range []Format{Text, Markdown, HTML, JUnit} {
			if strings.Contains(shown(t, report, Options{Format: format}), "--vmodule") {
				t.Errorf("%s asks for a flag of the apiserver", format)
			}
		}
	}
}

func TestAManagedClusterIsNotAskedForFlags(t *testing.T) {
	calm := withoutRoots(t, metav1.ConditionTrue, v1alpha1.ReasonNothingStuck)
	calm.Status.Workloads = nil
	for i := range calm.Status.Conditions {
		calm.Status.Conditions[i].Status = metav1.ConditionTrue
	}
	stalled := calm.DeepCopy()
	end := *stalled.Status.Coverage.To
	stalled.Status.Summary.EtcdEpisodes = 1
	stalled.Status.Etcd.Episodes = []v1alpha1.EtcdEpisode{{
		Kind: v1alpha1.EpisodeStall, Start: metav1.NewMicroTime(end.Add(-time.Minute)), End: end,
		Approximate: true, SlowRequests: 1, MaxLatencyMillis: 600,
	}}
	for want, report := range map[string]*v1alpha1.ClusterBootstrapReport{
		"Ready: nothing is stuck":        calm,
		"whoever runs the control plane": stalled,
	} {
		if text := shown(t, report, Options{Format: Text, Width: maxWidth}); !strings.Contains(text, want) || strings.Contains(text, "--vmodule") {
			t.Errorf("want %q, and no flag of the apiserver:\n%s", want, text)
		}
	}
}

func TestManyRootsAreAllNamed(t *testing.T) {
	report := twoRoots(t)
	report.Status.Stuck, report.Status.Omitted.Stuck = nil, 2
	var blocks []string
	for i := range 9 {
		blocks = append(blocks, fmt.Sprintf("Job/a/j%d", i))
	}
	for i := range 9 {
		report.Status.Stuck = append(report.Status.Stuck, v1alpha1.Stuck{Root: fmt.Sprintf("Secret/a/s%d", i), Cause: v1alpha1.StuckAbsent, Blocks: blocks})
	}
	report.Status.Stuck[0].MoreBlocks = 7
	for _, tc := range []struct {
		all   bool
		fixes int
		says  []string
	}{
		{false, rootsInFull, []string{"Secret/a/s0 and 10 other roots", "Secret/a/s8", "Job/a/j4 and at least 11 more.", "Job/a/j4 and 4 more.", "--all explains all 9"}},
		{true, 9, []string{"Job/a/j8 and at least 7", "Job/a/j7 and Job/a/j8."}},
	} {
		text := shown(t, report, Options{Format: Text, Width: maxWidth, All: tc.all})
		if strings.Count(text, "→ Create it") != tc.fixes || slices.ContainsFunc(tc.says, func(s string) bool { return !strings.Contains(text, s) }) {
			t.Errorf("want %d fixes and %q:\n%s", tc.fixes, tc.says, text)
		}
	}
}

func TestAWatchSaysThatARootIsGoneOnlyIfItCanTell(t *testing.T) {
	for reason, gone := range map[string]bool{v1alpha1.ReasonInstalling: true, v1alpha1.ReasonObjectsUnreadable: false} {
		if text := changed(t, twoRoots(t), withoutRoots(t, metav1.ConditionUnknown, reason)); strings.Contains(text, "No longer stuck on HelmRelease/billing/ledger") != gone {
			t.Errorf("with the reason %s:\n%s", reason, text)
		}
	}
}
