package diff

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// recorded builds a recording from words. "Job=30s" is a segment of its path. "age=5m" is how long the cluster was there before
// the command, and without it the command created the cluster. Its first segment that is not Idle installs a component.
// "failed" and "killed" are how it ended, "old" is a migrated one, and "operator" makes it no recording.
// "unfinished" leaves a rollout under way, and "podless" hides what workloads wait for.
func recorded(day int, words string) Input {
	in := bootstrap(day, "objects")
	report, s := in.Report, &in.Report.Status
	at := *s.APIServers[0].StartedAt
	s.Command = &v1alpha1.Command{StartedAt: at, ExitStatus: new(int64(0))}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		length, _ := time.ParseDuration(value)
		end := metav1.NewMicroTime(at.Add(length))
		switch name {
		case "age":
			at, s.Command.StartedAt, report.Spec.Since = end, end, new(metav1.NewTime(end.Time))
		case "failed":
			s.Command.ExitStatus = new(int64(1))
		case "killed":
			s.Command.ExitStatus, s.Command.Ongoing = nil, true
		case "old":
			s.Command.ExitStatus, s.Command.StartUnknown, s.Conditions = nil, true, s.Conditions[:1]
			s.Summary.Workloads = 1
		case "unfinished":
			s.Workloads = []v1alpha1.Workload{{Name: "Deployment/shop/web", State: v1alpha1.WorkloadProgressing}}
		case "podless":
			s.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindWorkloadsIncomplete, Message: "Pods cannot be read."}}
		case "operator":
			s.Command = nil
		default:
			s.CriticalPath = append(s.CriticalPath, v1alpha1.PathSegment{From: at, To: end, Cause: v1alpha1.WaitCause(name)})
			if name != "Idle" && s.Components == nil {
				s.Components = []v1alpha1.Component{{Name: "shop", FirstSeen: at}}
				if report.Spec.Since == nil {
					s.APIServers[0].StartedAt = new(at)
				}
			}
			at, s.Command.EndedAt = end, end
		}
	}
	return in
}

func TestRecordingsAreComparedByTheirCommands(t *testing.T) {
	for name, test := range map[string]struct {
		runs        []string
		regressions []string
		undecided   string
	}{
		"the same workloads, and a longer command": {
			runs:        []string{"age=1m Idle=20s Job=127s Idle=15s", "age=1m Idle=103s Job=127s Idle=15s"},
			regressions: []string{"Its command took 1m23s longer: 4m05s against 2m42s. What grew most: idle, by 1m23s."},
		},
		"an older cluster":         {runs: []string{"age=20s Job=64s", "age=369s Job=69s"}},
		"the slowest baseline":     {runs: []string{"age=1m Job=60s", "age=1m Job=200s", "age=1m Job=220s"}},
		"a command that fails":     {runs: []string{"age=1m Job=200s", "age=1m Job=5s failed"}, regressions: []string{"Its command exited with 1."}},
		"a known flake":            {runs: []string{"age=1m Job=200s", "age=1m Job=9s failed", "age=1m Job=5s failed"}},
		"a baseline that failed":   {runs: []string{"age=1m Job=5s failed", "age=1m Job=200s"}, undecided: "no baseline's command"},
		"both failed":              {runs: []string{"age=1m Job=1s failed", "age=1m Job=50s failed"}, undecided: "no baseline's command"},
		"a command that is cut":    {runs: []string{"age=1m Job=200s", "age=1m Job=5s killed"}, undecided: "not seen to end"},
		"a start that is unknown":  {runs: []string{"Job=60s Idle=10s old", "Idle=90s Job=60s Idle=10s"}},
		"two old recordings":       {runs: []string{"Job=60s old", "Job=70s old"}},
		"an old one ends early":    {runs: []string{"Job=60s old", "Job=5s old unfinished"}, undecided: "Deployment/shop/web was still"},
		"an old one saw no pods":   {runs: []string{"Job=60s old", "Job=60s old podless"}, undecided: "Pods cannot be read."},
		"an old one is judged":     {runs: []string{"Job=60s", "Job=70s old"}, undecided: "no condition InstallsHealthy"},
		"a report of the operator": {runs: []string{"Job=60s operator", "Idle=90s Job=60s Idle=90s"}},
		"a timeout is no baseline": {
			runs:        []string{"age=1m Idle=60s", "age=1m Idle=600s failed", "age=1m Idle=120s"},
			regressions: []string{"Its command took 1m longer: 2m against 1m."},
		},
		"longer since the cluster's start": {
			runs:        []string{"Job=60s Idle=10s old", "Idle=90s Job=60s Idle=70s"},
			regressions: []string{"Its command took 1m longer: 2m10s against 1m10s. What grew most: idle, by 1m."},
		},
	} {
		var inputs []Input
		for day, words := range test.runs {
			inputs = append(inputs, recorded(day, words))
		}
		c := Compare(inputs, 30*time.Second)
		if diff := cmp.Diff(test.regressions, c.Regressions, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if got := strings.Join(c.Undecided, " "); (got == "") != (test.undecided == "") || !strings.Contains(got, test.undecided) {
			t.Errorf("%s: undecided is %q, want %q", name, got, test.undecided)
		}
		if name == "an older cluster" && (len(c.Steps) > 0 || len(c.Components[0].Changes) > 0) {
			t.Errorf("%s: its age shows in the steps %v or the components %v", name, c.Steps, c.Components)
		}
	}
}
