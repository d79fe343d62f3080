package render

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/diff"
	"github.com/bootreport/bootreport/internal/present/finding"
)

var update = flag.Bool("update", false, "write the golden files again")

var formats = []Format{Text, JSON, YAML, HTML, Markdown, JUnit, Trace}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(t *testing.T) *v1alpha1.ClusterBootstrapReport { return load(t, "report.yaml") }

func gated(t *testing.T) *v1alpha1.ClusterBootstrapReport { return load(t, "gated.yaml") }

func stuck(t *testing.T) *v1alpha1.ClusterBootstrapReport { return load(t, "stuck.yaml") }

func slow(t *testing.T) *v1alpha1.ClusterBootstrapReport { return load(t, "slow.yaml") }

// unstuck is the baseline of that: its pull was quick, and nothing was blocked.
func unstuck(t *testing.T) *v1alpha1.ClusterBootstrapReport {
	report := stuck(t)
	s := &report.Status
	s.Summary.BlockedWorkloads, s.Workloads, s.CriticalPath = 0, s.Workloads[1:], s.CriticalPath[1:3]
	s.Stuck, s.Conditions = nil, s.Conditions[:2]
	s.CriticalPath[0].From.Time = s.CriticalPath[0].To.Add(-10 * time.Second)
	return report
}

// waiting is the gated report while its last webhook was still down.
func waiting(t *testing.T) *v1alpha1.ClusterBootstrapReport {
	report := gated(t)
	s := &report.Status
	s.Conditions, s.Components, s.Summary.Components = s.Conditions[:1], s.Components[:3], 3
	s.Conditions[0].Status, s.WebhookDowntime[3].To = metav1.ConditionFalse, nil
	return report
}

func load(t *testing.T, name string) *v1alpha1.ClusterBootstrapReport {
	t.Helper()
	var report v1alpha1.ClusterBootstrapReport
	if err := yaml.UnmarshalStrict(must(os.ReadFile("testdata/"+name)), &report); err != nil {
		t.Fatal(err)
	}
	return &report
}

// earlier is the sample's baseline: its last component came sooner and had no gap, and etcd had no outage.
func earlier(t *testing.T) *v1alpha1.ClusterBootstrapReport {
	report := sample(t)
	s := &report.Status
	s.Conditions[0].Status, s.WebhookGaps, s.Etcd.Episodes = metav1.ConditionTrue, s.WebhookGaps[:1], s.Etcd.Episodes[:1]
	s.Summary.WebhookGaps, s.Summary.EtcdEpisodes, s.Coverage.Holes = 1, 1, nil
	s.WebhookDowntime = s.WebhookDowntime[:1]
	s.Components[3].FirstSeen.Time = s.Components[3].FirstSeen.Add(-7 * time.Minute)
	return report
}

func shown(t *testing.T, report *v1alpha1.ClusterBootstrapReport, opts Options) string {
	t.Helper()
	var out strings.Builder
	if err := Report(&out, report, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func compared(t *testing.T, a, b *v1alpha1.ClusterBootstrapReport, opts Options) string {
	t.Helper()
	var out strings.Builder
	inputs := []diff.Input{{Name: a.Name + "-1", Report: a}, {Name: b.Name + "-2", Report: b}}
	if err := Comparison(&out, diff.Compare(inputs, 30*time.Second), opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func changed(t *testing.T, before, after *v1alpha1.ClusterBootstrapReport) string {
	t.Helper()
	var out strings.Builder
	if err := Changes(&out, before, after, Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func summarized(t *testing.T, opts Options, findings ...finding.Finding) string {
	t.Helper()
	var out strings.Builder
	summary := finding.Summary{
		Severity: finding.Critical, Headline: "1 deadlock", Facts: []string{"2 webhooks", "*.yaml"},
		Findings: findings, LimitsTitle: "Assumed", Limits: []string{"No <CNI> was found."},
	}
	if err := Result(&out, &struct{}{}, summary, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// withSteps has every part that a finding can have, and names that try to be more than text.
func withSteps() []finding.Finding {
	return []finding.Finding{
		{
			Severity: finding.Critical, Title: "[a](b) and c wait for each other", Evidence: "Both fail closed.",
			Details: []string{"a needs\x1b[2J c.", "c needs <b>a</b>."},
			Steps: []finding.Step{
				{Advice: "Exempt a:", Command: "kubectl patch a -p '{\"webhooks\":[{\"name\":\"a\",\"namespaceSelector\":{}}]}'"},
				{Advice: "Exempt c:", Command: "kubectl patch 'c\n# heading'"},
				{Advice: "Then run it again."},
			},
		},
		{Severity: finding.Unseen, Title: "Undecided: d waits for itself", Steps: finding.Advise("Read its conditions.")},
	}
}

func TestALongSummaryIsCutUnlessAllIsAskedFor(t *testing.T) {
	findings := slices.Repeat(withSteps()[1:], 23)
	for _, tc := range []struct {
		opts  Options
		steps int
	}{{Options{Format: Text}, 20}, {Options{Format: Text, All: true}, 23}, {Options{Format: Markdown}, 23}} {
		text := summarized(t, tc.opts, findings...)
		saysSo := strings.Contains(text, "and 3 more findings") && strings.Contains(text, "--all")
		if strings.Count(text, "Read its conditions.") != tc.steps || saysSo != (tc.steps < len(findings)) {
			t.Errorf("want %d findings in full with %+v:\n%s", tc.steps, tc.opts, text)
		}
	}
}

func TestGolden(t *testing.T) {
	aged := sample(t)
	aged.Status.Coverage.To.Time = aged.Status.Coverage.To.Add(7 * 24 * time.Hour)
	for name, got := range map[string]string{
		"80.txt":       shown(t, sample(t), Options{Format: Text, Width: 80}),
		"160.txt":      shown(t, sample(t), Options{Format: Text, Width: 160, All: true}),
		"week.txt":     shown(t, aged, Options{Format: Text, Width: 80}),
		"report.md":    shown(t, sample(t), Options{Format: Markdown, Source: "a.log"}),
		"junit.xml":    shown(t, sample(t), Options{Format: JUnit}),
		"diff.txt":     compared(t, earlier(t), sample(t), Options{Format: Text, Width: 80}),
		"gated.txt":    shown(t, gated(t), Options{Format: Text, Width: 120, All: true}),
		"waiting.txt":  shown(t, waiting(t), Options{Format: Text, Width: 80}),
		"opening.txt":  changed(t, waiting(t), gated(t)),
		"stuck.txt":    shown(t, stuck(t), Options{Format: Text}) + changed(t, unstuck(t), stuck(t)),
		"stuck.md":     shown(t, stuck(t), Options{Format: Markdown, Source: "run.json"}),
		"roots.txt":    shown(t, twoRoots(t), Options{Format: Text, Width: 60, Quotes: map[string]string{"HelmRelease/billing/ledger": "Failed to install after 1 attempt(s)"}}),
		"roots.md":     shown(t, twoRoots(t), Options{Format: Markdown, Source: "objects.json"}),
		"roots.xml":    shown(t, twoRoots(t), Options{Format: JUnit}),
		"slow.txt":     shown(t, slow(t), Options{Format: Text, Width: 80}),
		"slow-all.txt": shown(t, slow(t), Options{Format: Text, Width: 120, All: true}),
		"slow.md":      shown(t, slow(t), Options{Format: Markdown, Source: "objects.json"}),
		"slow.xml":     shown(t, slow(t), Options{Format: JUnit}),
		"grew.txt":     compared(t, unstuck(t), stuck(t), Options{Format: Text}),
		"changes.txt":  changed(t, earlier(t), sample(t)),
		"summary.txt":  summarized(t, Options{Format: Text, Width: 60}, withSteps()...),
		"summary.md":   summarized(t, Options{Format: Markdown}, withSteps()...),
	} {
		path := "testdata/golden/" + name
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
			t.Errorf("%s (-want +got; -update accepts it):\n%s", name, diff)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	coloured := shown(t, sample(t), Options{Format: Text, Color: true})
	stripped := regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(coloured, "")
	if stripped == coloured {
		t.Fatal("there is no colour")
	}
	if diff := cmp.Diff(shown(t, sample(t), Options{Format: Text}), stripped); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAProvenCleanRunLooksClean(t *testing.T) {
	for name, test := range map[string]struct {
		ready, etcd metav1.ConditionStatus
		generation  int64
		want        string
	}{
		"clean":                      {"True", "True", 0, "✓ Ready"},
		"unknown":                    {"Unknown", "Unknown", 0, "? Readiness unknown"},
		"judged for an earlier spec": {"True", "True", 1, "? Not judged yet"},
		"latched over a fault":       {"True", "False", 0, "! Ready by its spec, but a condition is failing"},
		"not gated on the unknown":   {"True", "Unknown", 0, "? Ready by its spec, but a condition is unknown"},
	} {
		report := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Generation: test.generation}}
		report.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: test.ready}, {Type: "EtcdHealthy", Status: test.etcd}}
		if got := shown(t, report, Options{Format: Text}); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: want %q at the start of:\n%s", name, test.want, got)
		}
	}
}

func TestHeadlineAgreesWithTheFindings(t *testing.T) {
	type status = v1alpha1.ClusterBootstrapReportStatus
	for want, change := range map[string]func(*status){
		"! Ready, after 3m18s of webhook downtime":          func(*status) {},
		"! Ready, after at least 3m18s of webhook downtime": func(s *status) { s.Omitted.WebhookDowntime = 1 },
		"✓ Ready, after 8s of webhook downtime":             func(s *status) { s.Components, s.WebhookDowntime = s.Components[:1], s.WebhookDowntime[:1] },
		"! Ready, with 1 warning":                           func(s *status) { s.WebhookDowntime = nil },
		"✓ Ready: no webhook gap or etcd trouble seen":      func(s *status) { s.Components, s.WebhookDowntime = s.Components[:1], nil },
		"! Ready, with 1 webhook still down": func(s *status) {
			s.WebhookDowntime = s.WebhookDowntime[:1]
			s.WebhookDowntime[0].To = nil
		},
		"! Ready, after 1 etcd member failure and 1 partial etcd outage": func(s *status) {
			cutOff := v1alpha1.EtcdEpisode{Kind: v1alpha1.EpisodeOutage, Partial: true, Start: *s.Coverage.From, End: *s.Coverage.From}
			deadMember := cutOff
			deadMember.UnreachableMembers = []string{"etcd-3:2379"}
			s.WebhookDowntime, s.Summary.EtcdEpisodes, s.Etcd.Episodes = nil, 2, []v1alpha1.EtcdEpisode{cutOff, deadMember}
		},
	} {
		report := gated(t)
		change(&report.Status)
		if got, _, _ := strings.Cut(shown(t, report, Options{Format: Text}), "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// attack is text that a terminal, a browser or a Markdown renderer would act on.
const attack = "\x1b[2J\u009b\u202e\r\n</script><img src=x onerror=\"window.attacked=1\">'[a](https://x.invalid)|`@all"

// hostile is the sample with the attack in every string that is not a time or needed to reach the views' code.
func hostile(t *testing.T) *v1alpha1.ClusterBootstrapReport {
	t.Helper()
	quoted := must(json.Marshal(attack))
	kept := regexp.MustCompile(`^"(2026-.*|True|False|Ready|Open|Outage|Admission|Blocked)"$`)
	whole := sample(t)
	whole.Status.Workloads, whole.Status.CriticalPath = stuck(t).Status.Workloads, slices.Concat(slow(t).Status.CriticalPath, stuck(t).Status.CriticalPath)
	whole.Status.Stuck = slices.Concat(stuck(t).Status.Stuck, twoRoots(t).Status.Stuck)
	text := regexp.MustCompile(`"[^"]*":?`).ReplaceAllFunc(must(json.Marshal(whole)), func(s []byte) []byte {
		if bytes.HasSuffix(s, []byte(":")) || kept.Match(s) {
			return s
		}
		return append(bytes.Clone(s[:len(s)-1]), quoted[1:]...)
	})
	var report v1alpha1.ClusterBootstrapReport
	if err := json.Unmarshal(text, &report); err != nil {
		t.Fatal(err)
	}
	report.Labels = map[string]string{attack: attack}
	return &report
}

func TestHostileTextStaysText(t *testing.T) {
	outputs := map[string]string{"changes": changed(t, sample(t), hostile(t))}
	for _, format := range formats {
		outputs[string(format)] = shown(t, hostile(t), Options{Format: format, Source: attack, All: true})
	}
	for _, format := range []Format{Text, JSON, HTML} {
		outputs["diff "+string(format)] = compared(t, sample(t), hostile(t), Options{Format: format})
	}
	for name, out := range outputs {
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }); i >= 0 {
			t.Errorf("%s has an unprintable character: %.40q", name, out[i:])
		}
		if !strings.Contains(out, "x1b") {
			t.Errorf("%s does not spell out the escape", name)
		}
	}
	for _, name := range []string{"html", "diff html", "junit"} {
		if strings.Contains(outputs[name], "<img") {
			t.Errorf("%s has the markup", name)
		}
	}
	if err := xml.Unmarshal([]byte(outputs["junit"]), new(junitSuites)); err != nil {
		t.Errorf("junit is not well formed: %v", err)
	}
	active := regexp.MustCompile("<img|</script|[^\\\\](\\]\\(|`)|@all|https://|\\)\\|")
	for line := range strings.Lines(outputs["markdown"]) {
		if inCodeBlock := strings.HasPrefix(line, "    "); !inCodeBlock && active.MatchString(line) {
			t.Errorf("markdown has markup in %q", line)
		}
	}
}

// An edited report can hold anything: times out of order or centuries apart, negative counts, wide characters.
func TestAnyReportFitsItsWidth(t *testing.T) {
	for seed := range int64(60) {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		spread := []int64{60, 86400, 1 << 36}[seed%3]
		filler := randfill.NewWithSeed(seed).NumElements(0, 4).Funcs(
			func(at *metav1.MicroTime, c randfill.Continue) { at.Time = time.Unix(c.Int63n(spread), 0) },
			func(at *metav1.Time, c randfill.Continue) { at.Time = time.Unix(c.Int63n(spread), 0) },
		)
		var a, b v1alpha1.ClusterBootstrapReport
		filler.Fill(&a.Spec)
		filler.Fill(&a.Status)
		filler.Fill(&b.Status)
		for _, format := range formats {
			shown(t, &a, Options{Format: format})
		}
		compared(t, &a, &b, Options{Format: HTML})
		opts := Options{Format: Text, Width: minWidth + random.IntN(160), All: true}
		wide := Options{Format: Text, Width: max(80, opts.Width)}
		for text, width := range map[string]int{shown(t, &a, opts) + shown(t, sample(t), opts) + shown(t, stuck(t), opts) + shown(t, slow(t), opts): opts.Width, compared(t, earlier(t), hostile(t), wide): wide.Width} {
			for line := range strings.SplitSeq(text, "\n") {
				if isCommand := strings.HasPrefix(line, "    kubectl "); columns(line) > width && !isCommand {
					t.Fatalf("seed %d: this line is wider than %d:\n%s", seed, width, line)
				}
			}
		}
	}
}

func TestAComparisonHasNoTickForARunThatIsNotReady(t *testing.T) {
	runs := []diff.Run{{Verdict: v1alpha1.VerdictNotReady}, {Verdict: v1alpha1.VerdictNotReady}}
	var out strings.Builder
	if err := Comparison(&out, &diff.Comparison{Runs: runs}, Options{Format: Text}); err != nil {
		t.Fatal(err)
	}
	if want := "! No regression seen in B against A, but it is still not ready\n"; !strings.HasPrefix(out.String(), want) {
		t.Errorf("want %q at the start of:\n%s", want, &out)
	}
}
