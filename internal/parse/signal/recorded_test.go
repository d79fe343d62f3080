package signal

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/test/recorded"
)

// slack covers the time between an action of the driver's and the line about it.
const slack = time.Second

func recordings(t *testing.T) (all []recorded.Recording) {
	t.Helper()
	names, err := recorded.Names()
	if err != nil || len(names) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, name := range names {
		r, err := recorded.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

func only[T evidence.Fact](facts []evidence.Fact) (matches []T) {
	for _, fact := range facts {
		if match, ok := fact.(T); ok {
			matches = append(matches, match)
		}
	}
	return matches
}

func TestRecordingsShowWhatTheDriverDid(t *testing.T) {
	for _, r := range recordings(t) {
		t.Run(r.Name, func(t *testing.T) {
			facts, etcdFacts := parse(evidence.Origin{}, stampFor(r), string(r.APIServer)), parse(evidence.Origin{Etcd: true}, stampFor(r), string(r.Etcd))
			for _, fact := range slices.Concat(facts, etcdFacts) {
				checkPromises(t, fact)
			}
			checkStarts(t, r.Script, facts)
			checkInstalls(t, r.Script, facts)
			checkCalls(t, r.Script, facts)
			checkWaits(t, r.Script, facts)
			checkEtcdFailures(t, r.Script, facts)
			checkEtcdLog(t, r.Script, etcdFacts)
		})
	}
}

func checkStarts(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	starts, boots, stops := only[evidence.Started](facts), only[evidence.FirstBoot](facts), only[evidence.Stopping](facts)
	if len(starts) != 2 || starts[0].Version != s.Version || !s.Restart.Holds(starts[1].Time(), 0) || len(only[evidence.Serving](facts)) != 2 {
		t.Errorf("starts: %v", starts)
	}
	if len(boots) != 1 || boots[0].Time().After(s.Restart.From) {
		t.Errorf("first boots: %v", boots)
	}
	if len(stops) != 1 || !s.Restart.Holds(stops[0].Time(), 0) {
		t.Errorf("stops: %v", stops)
	}
}

func checkInstalls(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	installed, replayed := map[string]time.Time{}, map[string]bool{}
	for _, f := range only[evidence.GroupAdded](facts) {
		if f.Replay != f.Time().After(s.Restart.From) {
			t.Errorf("%s at %v: Replay is %v", f.Group, f.Time(), f.Replay)
		}
		if f.Replay {
			replayed[f.Group] = true
		} else if installed[f.Group].IsZero() {
			installed[f.Group] = f.Time()
		}
	}
	for _, f := range only[evidence.ServiceCreated](facts) {
		installed[f.Service] = f.Time()
	}
	want := maps.Clone(s.Services)
	if logsGroups := s.Version >= "v1.27"; logsGroups {
		maps.Copy(want, s.Groups)
		if len(replayed) != len(s.Groups) {
			t.Errorf("replayed: %v", replayed)
		}
	}
	for name, period := range want {
		if !period.Holds(installed[name], slack) {
			t.Errorf("%s was created at %v, not %v", name, period.From, installed[name])
		}
	}
	if len(installed) != len(want) {
		t.Errorf("installed: %v", installed)
	}
}

func checkCalls(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	var failures []recorded.Failure
	others := map[string]v1alpha1.GapType{}
	for _, f := range only[evidence.CallFailed](facts) {
		if f.Type == v1alpha1.GapAdmission {
			failures = append(failures, recorded.Failure{Webhook: f.Webhook, Service: f.Service, Cause: f.Cause, Open: f.Open})
		} else {
			others[f.Webhook] = f.Type
		}
	}
	if diff := cmp.Diff(s.Failures, failures); diff != "" {
		t.Errorf("admission (-done +read):\n%s", diff)
	}
	if diff := cmp.Diff(map[string]v1alpha1.GapType{s.Conversion: v1alpha1.GapConversion, s.APIService: v1alpha1.GapAPIService}, others); diff != "" {
		t.Errorf("other calls (-done +read):\n%s", diff)
	}
	if answers := only[evidence.CallAnswered](facts); len(answers) != 1 || answers[0].Webhook != s.Denier {
		t.Errorf("answers: %v", answers)
	}
}

// backoff is how long after an outage clients may still be waiting to reconnect.
const backoff = 10 * time.Second

func checkWaits(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	flags := strings.Join(s.Flags, " ")
	traces := s.Version < "v1.31" || strings.Contains(flags, "-v=") || strings.Contains(flags, "trace=2")
	if got := len(only[evidence.Tracing](facts)) > 0; got != traces {
		t.Errorf("tracing is %v", got)
	}
	var stalled, frozen int
	for _, f := range only[evidence.EtcdWait](facts) {
		switch {
		case s.Stall.Holds(f.Start, slack) && s.Stall.Holds(f.End, slack):
			stalled++
		case s.Freeze.Holds(f.Start, slack) && s.Freeze.Holds(f.End, slack):
			frozen++
		case !s.Outage.Holds(f.Start, backoff):
			t.Errorf("etcd was well from %v to %v; the slow webhook was at %v", f.Start, f.End, s.SlowWebhook.From)
		}
	}
	if (stalled > 0) != traces || (frozen > 0) != traces {
		t.Errorf("%d waits in the stall and %d in the freeze", stalled, frozen)
	}
}

func checkEtcdFailures(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	failures := only[evidence.EtcdFailed](facts)
	if len(failures) == 0 {
		t.Error("the outage left no failure")
	}
	for _, f := range failures {
		if f.Cause != v1alpha1.EtcdUnreachable || !s.Outage.Holds(f.Time(), slack) {
			t.Errorf("etcd was not %s at %v", f.Cause, f.Time())
		}
	}
}

func checkEtcdLog(t *testing.T, s recorded.Script, facts []evidence.Fact) {
	if len(only[evidence.EtcdWait](facts)) == 0 {
		t.Error("etcd's log shows no wait")
	}
	for _, f := range facts {
		if !s.Freeze.Holds(f.Time(), slack) {
			t.Errorf("etcd itself was well at %v: %T", f.Time(), f)
		}
	}
}
