package diff

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// bootstrap builds a run from words: "dns@10" is a component at 10 s, "gap:dns@12" a gap of its webhook, "stall@20"
// and "outage@20" are episodes, "partial@20" is a partial outage, "hole@20" is lost log, "blind" hides stalls, "logless"
// hides gaps, "cut" omits a gap, "stuck" and "asleep" are roots, and "failed" makes it not ready. Each run is on another day.
func bootstrap(day int, words string) Input {
	start := time.Date(2026, 3, 1+day, 8, 0, 0, 0, time.UTC)
	s := v1alpha1.ClusterBootstrapReportStatus{
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}},
		Coverage:   v1alpha1.Coverage{FirstBoot: true, EtcdLatencySources: []v1alpha1.LatencySource{v1alpha1.SourceTraces}},
		APIServers: []v1alpha1.APIServer{{StartedAt: new(metav1.NewMicroTime(start))}},
	}
	for word := range strings.FieldsSeq(words) {
		name, seconds, _ := strings.Cut(word, "@")
		offset, _ := time.ParseDuration(seconds + "s")
		at := metav1.NewMicroTime(start.Add(offset))
		switch owner, isGap := strings.CutPrefix(name, "gap:"); {
		case isGap:
			s.WebhookGaps = append(s.WebhookGaps, v1alpha1.WebhookGap{Webhook: owner + "-hook", Component: owner, FirstFailure: at, FailedOpen: 1})
		case name == "stall":
			s.Etcd.Episodes = append(s.Etcd.Episodes, v1alpha1.EtcdEpisode{Kind: v1alpha1.EpisodeStall, Start: at, End: at})
			s.Summary.WorstEtcdLatencyMillis = 1500
		case name == "outage":
			s.Etcd.Episodes = append(s.Etcd.Episodes, v1alpha1.EtcdEpisode{Kind: v1alpha1.EpisodeOutage, Start: at, End: at})
		case name == "partial":
			s.Etcd.Episodes = append(s.Etcd.Episodes, v1alpha1.EtcdEpisode{Kind: v1alpha1.EpisodeOutage, Start: at, End: at, Partial: true})
		case name == "hole":
			s.Coverage.Holes = append(s.Coverage.Holes, v1alpha1.Hole{From: at, To: metav1.NewMicroTime(at.Add(time.Minute))})
		case name == "logless":
			s.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindNoAPIServerLog}}
		case name == "cut":
			s.Omitted.WebhookGaps = 1
		case name == "blind":
			s.Coverage.EtcdLatencySources = nil
		case name == "stuck":
			s.Stuck = append(s.Stuck, v1alpha1.Stuck{Root: "Job/shop/migrate", Detail: "it exits with 3"})
		case name == "deeper":
			s.Stuck = append(s.Stuck, v1alpha1.Stuck{Root: "Secret/shop/db", Detail: "not found", Blocks: []string{"Job/shop/migrate"}})
		case name == "asleep":
			s.Stuck = append(s.Stuck, v1alpha1.Stuck{Root: "Kustomization/flux/apps", Cause: v1alpha1.StuckAsleep})
		case name == "unknown":
			s.Conditions[0].Status = metav1.ConditionUnknown
		case name == "gone":
			s.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindOutOfDate}}
		case name == "rotated":
			s.Coverage.FirstBoot = false
		case name == "objects":
			s.Conditions = append(s.Conditions, metav1.Condition{Type: v1alpha1.ConditionInstallsHealthy, Status: metav1.ConditionTrue})
		case strings.HasPrefix(name, "WebhooksReady="), strings.HasPrefix(name, "EtcdHealthy="):
			condition, status, _ := strings.Cut(name, "=")
			s.Conditions = append(s.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionStatus(status), Message: "Why."})
		case name == "failed":
			s.Conditions[0].Status = metav1.ConditionFalse
		default:
			service := v1alpha1.Evidence{Name: "ns/" + strings.TrimSuffix(name, "-operator")}
			s.Components = append(s.Components, v1alpha1.Component{Name: name, FirstSeen: at, Services: []v1alpha1.Evidence{service}})
		}
	}
	return Input{Name: fmt.Sprint("run", day), Report: &v1alpha1.ClusterBootstrapReport{Status: s}}
}

// differences words all that a comparison found.
func differences(runs ...string) []string {
	var inputs []Input
	for day, words := range runs {
		inputs = append(inputs, bootstrap(day, words))
	}
	c := Compare(inputs, 30*time.Second)
	var out []string
	for _, component := range c.Components {
		for _, change := range component.Changes {
			out = append(out, fmt.Sprint(component.Name, " ", change))
		}
	}
	for _, step := range c.Steps {
		out = append(out, fmt.Sprintf("%s to %s varies by %v", step.From, step.To, time.Duration(step.Spread)))
	}
	for _, gap := range c.WebhookGaps {
		out = append(out, strings.Join(strings.Fields(fmt.Sprintf("%s %d/%d %s %s", gap.Webhook, gap.Seen, gap.Possible, gap.Frequency, gap.Change)), " "))
	}
	for _, e := range c.Episodes {
		if e.Change != "" {
			out = append(out, fmt.Sprint(e.Kind, " ", e.Change))
		}
	}
	return append(out, c.Regressions...)
}

func TestCompare(t *testing.T) {
	for name, test := range map[string]struct{ runs, want []string }{
		"noise":                  {[]string{"a@10 b@11 c@60 stall@30", "b@12 a@13 c@80 stall@40"}, nil},
		"renamed by its parts":   {[]string{"db@10", "db-operator@10"}, nil},
		"added is no regression": {[]string{"a@10", "a@10 b@900"}, []string{"b Added"}},
		"missing":                {[]string{"a@10 b@20", "a@10"}, []string{"b Missing", "It lacks 1 component: b."}},
		"one moved":              {[]string{"a@10 b@20 c@30 d@40", "b@20 c@30 d@40 a@50"}, []string{"a Reordered"}},
		"only the step that was waited for is slower": {
			[]string{"a@10 b@20 c@30", "a@10 b@140 c@150"},
			[]string{"b Slower", "a to b varies by 2m0s", "It took 2m longer to install the same components."},
		},
		"faster": {[]string{"a@10 b@140", "a@10 b@20"}, []string{"b Faster", "a to b varies by 2m0s"}},
		"within the range of earlier runs": {
			[]string{"a@10 b@20", "a@10 b@200", "a@10 b@150"}, []string{"a to b varies by 3m0s"},
		},
		"a short run in the baseline hides no delay": {
			[]string{"a@10", "a@10 b@20", "a@10 b@140"},
			[]string{"b Slower", "a to b varies by 2m0s", "It took 2m longer to install the same components."},
		},
		"a new gap and a fixed one": {
			[]string{"a@10 b@20 gap:a@11", "a@10 b@20 gap:b@21"},
			[]string{"a-hook 1/2 Occasional Gone", "b-hook 1/2 Occasional New", "The gap of b-hook is new."},
		},
		"every time, and by luck": {
			[]string{"a@10 b@20 gap:a@11 gap:b@21", "a@10 b@20 gap:a@11", "a@10 b@20 gap:a@12 gap:b@22"},
			[]string{"a-hook 3/3 EveryTime", "b-hook 2/3 Occasional"},
		},
		"a run that never got there fixes nothing": {
			[]string{"a@10 b@20 gap:b@21", "a@10 b@20 gap:b@21", "a@10 failed"},
			[]string{"b Missing", "b-hook 2/2 EveryTime", "It ended not ready.", "It lacks 1 component: b."},
		},
		"not ready for a new reason": {
			[]string{"failed EtcdHealthy=False WebhooksReady=True", "failed EtcdHealthy=False WebhooksReady=False"},
			[]string{"WebhooksReady is False: Why."},
		},
		"stuck as before, and a webhook is down too": {
			[]string{"stuck failed WebhooksReady=True", "stuck failed WebhooksReady=False"}, []string{"WebhooksReady is False: Why."},
		},
		"not ready for a known reason":                {[]string{"WebhooksReady=True", "failed WebhooksReady=False", "failed WebhooksReady=False"}, nil},
		"a new outage":                                {[]string{"stall@5", "outage@90"}, []string{"Stall Gone", "Outage New", "etcd had an outage."}},
		"a new partial outage":                        {[]string{"a@1", "a@1 partial@90"}, []string{"Outage New", "Part of etcd was unreachable."}},
		"a full outage after a partial one":           {[]string{"partial@90", "outage@90"}, []string{"Outage Gone", "Outage New", "etcd had an outage."}},
		"a hole in the baseline shows no gap new":     {[]string{"a@10 hole@10", "a@10 gap:a@11"}, []string{"a-hook 1/1"}},
		"a hole in the baseline shows no episode new": {[]string{"hole@10", "outage@11 stall@50"}, nil},
		"a hole in the last run shows no gap gone":    {[]string{"a@10 gap:a@11", "a@10 hole@10"}, []string{"a-hook 1/1"}},
		"a baseline with no log shows no gap new":     {[]string{"a@10 logless", "a@10 gap:a@11"}, []string{"a-hook 1/1"}},
		"a baseline that was cut shows no gap new":    {[]string{"a@10 cut", "a@10 gap:a@11"}, []string{"a-hook 1/1"}},
		"one complete baseline is enough": {
			[]string{"a@10 hole@10", "a@10", "a@10 gap:a@11"}, []string{"a-hook 1/2 Occasional New", "The gap of a-hook is new."},
		},
		"stuck, against a baseline that shows no workloads": {[]string{"a@1", "a@1 stuck"}, []string{"It is stuck on Job/shop/migrate (it exits with 3)."}},
		"a root below an earlier one":                       {[]string{"a@1 stuck", "a@1 deeper failed"}, nil},
		"only the new one of two roots":                     {[]string{"a@1 stuck", "a@1 stuck asleep"}, []string{"It is stuck on Kustomization/flux/apps (Asleep)."}},
		"a new stall":                                       {[]string{"a@1", "a@1 stall@90"}, []string{"Stall New", "etcd stalled for 1.5s."}},
		"a blind baseline shows none new":                   {[]string{"blind", "stall@90"}, nil},
		"a blind last run shows none gone":                  {[]string{"stall@90", "blind"}, nil},
	} {
		if diff := cmp.Diff(test.want, differences(test.runs...), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhenTheRunsCannotTell(t *testing.T) {
	for name, test := range map[string]struct {
		runs []string
		// want is the run whose evidence falls short.
		want string
	}{
		"both are whole":                        {[]string{"a@10", "a@10"}, ""},
		"the last has a hole":                   {[]string{"a@10", "a@10 hole@20"}, "run1"},
		"both have a hole":                      {[]string{"a@10 hole@20", "a@10 hole@20"}, "run1"},
		"a hole in the baseline hides nothing":  {[]string{"a@10 hole@20", "a@10"}, ""},
		"unless the last has a gap":             {[]string{"a@10 hole@20", "a@10 gap:a@21"}, "run0"},
		"or an outage":                          {[]string{"a@10 hole@20", "a@10 outage@21"}, "run0"},
		"the baseline cannot show its stall":    {[]string{"a@10 blind", "a@10 stall@21"}, "run0"},
		"only the last cannot show stalls":      {[]string{"a@10", "a@10 blind"}, "run1"},
		"neither can":                           {[]string{"a@10 blind unknown", "a@10 blind unknown"}, ""},
		"only the last is not proved ready":     {[]string{"a@10", "a@10 unknown"}, "run1"},
		"only the baseline shows what is stuck": {[]string{"a@10 objects", "a@10"}, "run1"},
		"the last went away before its end":     {[]string{"a@10 b@20", "a@10 gone"}, "run1"},
		"the baseline did":                      {[]string{"a@10 gone", "a@10 b@900"}, "run0"},
		"one whole baseline is enough":          {[]string{"a@10 gone", "a@10", "a@10"}, ""},
		"the last fails where a failed baseline is unknown": {
			[]string{"failed EtcdHealthy=False WebhooksReady=Unknown", "failed EtcdHealthy=False WebhooksReady=False"}, "run1",
		},
		"the baseline has no times": {[]string{"a@10 rotated", "a@900"}, "run1"},
	} {
		var inputs []Input
		for day, words := range test.runs {
			inputs = append(inputs, bootstrap(day, words))
		}
		c := Compare(inputs, 30*time.Second)
		if got, _, _ := strings.Cut(strings.Join(c.Undecided, ""), ":"); got != test.want || len(c.Regressions) > 0 {
			t.Errorf("%s: got %q and the regressions %q, want %q and none", name, c.Undecided, c.Regressions, test.want)
		}
	}
}

func TestARepeatedRunIsNoRegression(t *testing.T) {
	word := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("%s@%d", rapid.SampledFrom(strings.Fields("a b c d e gap:a gap:b stall outage blind failed")).Draw(t, "what"),
			rapid.IntRange(0, 600).Draw(t, "when"))
	})
	words := rapid.SliceOfDistinct(word, func(w string) string { return strings.Split(w, "@")[0] })
	for seed := range 200 {
		first, second := strings.Join(words.Example(seed), " "), strings.Join(words.Example(seed+200), " ")
		c := Compare([]Input{bootstrap(0, first), bootstrap(1, second), bootstrap(2, first)}, 0)
		if len(c.Regressions) > 0 {
			t.Errorf("%q, then %q, then the first again: %v", first, second, c.Regressions)
		}
	}
}
