package controller

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type edit func(*reportStatus)

// statusWith starts from a report whose etcd is healthy, and that is not Ready because of a gap.
func statusWith(edits ...edit) *reportStatus {
	status := &reportStatus{
		Conditions:  []metav1.Condition{{Type: "EtcdHealthy", Status: "True"}, {Type: "Ready", Status: "False"}},
		WebhookGaps: []v1alpha1.WebhookGap{{State: v1alpha1.GapOpen}},
	}
	for _, apply := range edits {
		apply(status)
	}
	return status
}

func moreFailures(s *reportStatus)  { s.WebhookGaps[0].FailedOpen++ }
func gapQuiet(s *reportStatus)      { s.WebhookGaps[0].State = v1alpha1.GapQuiet }
func readyAgain(s *reportStatus)    { s.Conditions[1].Status = "True" }
func firstReady(s *reportStatus)    { s.FirstReadyAt = new(metav1.NewMicroTime(start)) }
func etcdUnknown(s *reportStatus)   { s.Conditions[0].Status = "Unknown" }
func etcdFalse(s *reportStatus)     { s.Conditions[0].Status = "False" }
func newGeneration(s *reportStatus) { s.ObservedGeneration++ }

func shutByInstall(s *reportStatus) {
	installing(s)
	installsHealthy(s).LastTransitionTime = metav1.NewTime(start.Add(-time.Second))
}

func installs(status metav1.ConditionStatus, reason string) edit {
	return func(s *reportStatus) {
		s.Conditions = append(s.Conditions, metav1.Condition{Type: v1alpha1.ConditionInstallsHealthy, Status: status, Reason: reason})
		if reason == v1alpha1.ReasonStuck {
			s.Stuck = []v1alpha1.Stuck{{Root: "Issuer/shop/ca"}}
		}
	}
}

var (
	nothingStuck = installs("True", v1alpha1.ReasonNothingStuck)
	installing   = installs("Unknown", v1alpha1.ReasonInstalling)
	stuckOnOne   = installs("False", v1alpha1.ReasonStuck)
)

func TestClassify(t *testing.T) {
	for name, tc := range map[string]struct {
		edit edit
		want change
	}{
		"nothing":           {func(*reportStatus) {}, noChange},
		"a count":           {moreFailures, countChange},
		"a gap's state":     {gapQuiet, newsChange},
		"a message":         {func(s *reportStatus) { s.Conditions[1].Message = "other" }, newsChange},
		"downtime":          {func(s *reportStatus) { s.WebhookDowntime = make([]v1alpha1.WebhookDowntime, 1) }, newsChange},
		"Ready again":       {readyAgain, conditionChange},
		"Stalled":           {func(s *reportStatus) { s.Conditions = append(s.Conditions, metav1.Condition{Type: "Stalled"}) }, conditionChange},
		"the first Ready":   {firstReady, urgentChange},
		"no longer certain": {etcdUnknown, urgentChange},
		"a new generation":  {newGeneration, urgentChange},
		"a new request":     {func(s *reportStatus) { s.LastHandledRequest = "now" }, urgentChange},
	} {
		if got := classify(statusWith(), statusWith(tc.edit)); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestWhatIsNewsOfInstalls(t *testing.T) {
	stuck := func(s *reportStatus) {
		s.Conditions[1].Reason, s.Conditions[1].Message = v1alpha1.ReasonStuck, "Issuer/shop/ca: not found."
		s.Stuck = []v1alpha1.Stuck{
			{Root: "Issuer/shop/ca", Cause: v1alpha1.StuckAbsent}, {Root: "HelmRelease/shop/api", Cause: v1alpha1.StuckFailed, Detail: "InstallFailed"},
		}
	}
	for name, tc := range map[string]struct {
		edit edit
		want change
	}{
		"a new root":                   {func(s *reportStatus) { s.Stuck = append(s.Stuck, v1alpha1.Stuck{Root: "Node/a"}) }, newsChange},
		"a root ends":                  {func(s *reportStatus) { s.Stuck = s.Stuck[:1] }, newsChange},
		"another root":                 {func(s *reportStatus) { s.Stuck[1].Root = "Node/a" }, newsChange},
		"a cause":                      {func(s *reportStatus) { s.Stuck[1].Cause = v1alpha1.StuckGaveUp }, newsChange},
		"a detail":                     {func(s *reportStatus) { s.Stuck[1].Detail = "UpgradeFailed" }, newsChange},
		"a chain":                      {func(s *reportStatus) { s.Stuck[0].Chain = []string{"Certificate/shop/api"} }, countChange},
		"what a root blocks":           {func(s *reportStatus) { s.Stuck[0].Blocks = []string{"Certificate/shop/api"} }, countChange},
		"since":                        {func(s *reportStatus) { s.Stuck[0].Since = new(metav1.NewMicroTime(start)) }, countChange},
		"the order":                    {func(s *reportStatus) { slices.Reverse(s.Stuck) }, countChange},
		"the root that is named first": {func(s *reportStatus) { s.Conditions[1].Message = "HelmRelease/shop/api: InstallFailed." }, countChange},
	} {
		if got := classify(statusWith(stuck), statusWith(stuck, tc.edit)); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestPlan(t *testing.T) {
	const (
		full = burstBytes
		// inDebt takes three seconds to earn back.
		inDebt = -3 * bytesPerSecond
	)
	after := func(seconds time.Duration) time.Time { return start.Add(seconds * time.Second) }
	justWritten := pacing{lastWriteAt: after(-1), lastSignificantWriteAt: after(-1)}
	waits := decision{action: waitForResync, needsResync: true}
	writes := decision{action: writeNow, paidAt: start}

	for name, tc := range map[string]struct {
		given situation
		want  decision
	}{
		"nothing changed": {situation{judged: statusWith()}, decision{action: doNothing}},

		"a restart resyncs even if nothing changed": {situation{judged: statusWith(), firstVerdict: true}, waits},
		"a restart does not write Unknown":          {situation{judged: statusWith(etcdUnknown), firstVerdict: true}, waits},
		"a new generation waits":                    {situation{judged: statusWith(newGeneration), firstVerdict: true}, waits},
		"a withheld True waits, and so does news":   {situation{judged: statusWith(gapQuiet), withheld: true}, waits},
		"a first verdict is written after a resync": {situation{judged: statusWith(etcdUnknown), firstVerdict: true, resynced: true}, writes},
		"False does not wait for the first resync": {
			situation{judged: statusWith(etcdFalse), firstVerdict: true},
			decision{action: writeNow, paidAt: start, needsResync: true},
		},
		"Unknown does not wait for a withheld True": {
			situation{judged: statusWith(etcdUnknown), withheld: true},
			decision{action: writeNow, paidAt: start, needsResync: true},
		},

		"counts that only our writes moved stay unwritten": {
			situation{judged: statusWith(moreFailures), sameHistory: true, budgetBalance: full}, decision{action: doNothing},
		},
		"counts that we did not write are written": {situation{judged: statusWith(moreFailures), budgetBalance: full}, writes},
		"counts are spaced out": {
			situation{judged: statusWith(moreFailures), pacing: justWritten, budgetBalance: full},
			decision{action: writeLater, writeAt: after(1)},
		},
		"counts leave the budget to news": {
			situation{judged: statusWith(moreFailures), budgetBalance: full / 3}, decision{action: writeLater, writeAt: after(2)},
		},
		"news is not spaced out": {situation{judged: statusWith(gapQuiet), pacing: justWritten, sameHistory: true}, writes},

		"an install that begins is paced like a count": {
			situation{stored: statusWith(nothingStuck), judged: statusWith(installing), pacing: justWritten, budgetBalance: full},
			decision{action: writeLater, writeAt: after(1)},
		},
		"an install that ends is written, although the history has no news": {
			situation{stored: statusWith(installing), judged: statusWith(nothingStuck), sameHistory: true, budgetBalance: full}, writes,
		},
		"an install that begins is written at once to a report that waits for installs": {
			situation{stored: statusWith(nothingStuck), judged: statusWith(installing), pacing: justWritten, waitsForInstalls: true}, writes,
		},
		"an install that begins does not delay a False": {
			situation{stored: statusWith(nothingStuck), judged: statusWith(installing, etcdFalse), pacing: justWritten}, writes,
		},
		"a report that an install has just shut gets no resync yet": {
			situation{stored: statusWith(firstReady, shutByInstall), judged: statusWith(firstReady, shutByInstall), withheld: true, waitsForInstalls: true},
			decision{action: writeLater, writeAt: after(4)},
		},
		"it gets one for news": {
			situation{stored: statusWith(firstReady, shutByInstall), judged: statusWith(firstReady, shutByInstall, gapQuiet), withheld: true, waitsForInstalls: true},
			waits,
		},
		"it gets one if it has never been Ready": {
			situation{stored: statusWith(shutByInstall), judged: statusWith(shutByInstall), withheld: true, waitsForInstalls: true}, waits,
		},
		"a root is written at once to any report": {situation{stored: statusWith(nothingStuck), judged: statusWith(stuckOnOne), pacing: justWritten}, writes},
		"a restart keeps the words about a root until it has read the installs": {
			situation{stored: statusWith(stuckOnOne), judged: statusWith(stuckOnOne, gapQuiet), readingInstalls: true}, decision{action: doNothing},
		},
		"a condition does not wait for the installs to be read": {
			situation{stored: statusWith(stuckOnOne), judged: statusWith(stuckOnOne, readyAgain), resynced: true, readingInstalls: true}, writes,
		},

		"news waits for the budget": {
			situation{judged: statusWith(gapQuiet), budgetBalance: inDebt}, decision{action: writeLater, writeAt: after(3), paidAt: after(3)},
		},
		"a write is charged once": {
			situation{judged: statusWith(gapQuiet), budgetBalance: inDebt, pacing: pacing{paidAt: start}}, decision{action: writeNow},
		},
		"False does not wait for the budget": {
			situation{judged: statusWith(etcdFalse), budgetBalance: inDebt}, decision{action: writeNow, paidAt: after(3)},
		},
		"the first Ready does not wait for the budget": {
			situation{judged: statusWith(readyAgain, firstReady), resynced: true, pacing: pacing{paidAt: after(9)}}, decision{action: writeNow},
		},
		"a report that has been Ready gets no resync while it waits for the budget": {
			situation{stored: statusWith(firstReady), judged: statusWith(firstReady), withheld: true, pacing: pacing{paidAt: after(9)}},
			decision{action: writeLater, writeAt: after(9)},
		},
		"it gets one when the budget has earned its write": {
			situation{stored: statusWith(firstReady), judged: statusWith(firstReady), withheld: true, pacing: pacing{paidAt: start}}, waits,
		},
		"a report that has not been Ready gets one at once": {
			situation{judged: statusWith(), withheld: true, pacing: pacing{paidAt: after(9)}}, waits,
		},
		"False does not wait behind a True that waits for the budget": {
			situation{stored: statusWith(firstReady), judged: statusWith(firstReady, etcdFalse), withheld: true, pacing: pacing{paidAt: after(9)}},
			decision{action: writeNow, needsResync: true},
		},
		"everything waits after a failed write": {
			situation{judged: statusWith(etcdFalse), pacing: pacing{retryAt: after(4)}}, decision{action: writeLater, writeAt: after(4)},
		},

		"news waits while other writes hang": {
			situation{judged: statusWith(gapQuiet), writesInFlight: maxRoutineWrites},
			decision{action: writeLater, writeAt: start.Add(routineWriteRetry), paidAt: start},
		},
		"a condition does not wait while other writes hang": {
			situation{judged: statusWith(readyAgain), resynced: true, writesInFlight: maxRoutineWrites}, writes,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.given.now = start
			if tc.given.stored == nil {
				tc.given.stored = statusWith()
			}
			got := plan(tc.given)
			if diff := cmp.Diff(tc.want, got, cmp.AllowUnexported(decision{}), cmpopts.IgnoreFields(decision{}, "why", "change")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if delayed := got.action != writeNow && got.change != noChange; delayed && got.why == "" {
				t.Error("the plan does not say why the change is not written")
			}
		})
	}
}

// offer plans one change as the reconciler does, and reports whether it was written.
func offer(p *pacing, b budget, changed edit, bytes int, now time.Time) bool {
	next := plan(situation{
		now: now, stored: statusWith(), judged: statusWith(changed), judgedBytes: bytes, pacing: *p, budgetBalance: b.balance(now),
	})
	if !next.paidAt.IsZero() {
		b.charge(bytes, now)
		p.paidAt = next.paidAt
	}
	if next.action == writeNow {
		p.noteWrite(next.change, now)
	}
	return next.action == writeNow
}

func TestEndlessNewsStaysWithinTheBudgetAndStarvesNoReport(t *testing.T) {
	const statusBytes, minutes = 200 << 10, 7
	b, reports := newBudget(), make([]pacing, 50)
	written, bytesByMinute := make([]int, len(reports)), [minutes]int{}
	for now := start; now.Sub(start) < minutes*time.Minute; now = now.Add(500 * time.Millisecond) {
		for i := range reports {
			if offer(&reports[i], b, gapQuiet, statusBytes, now) {
				written[i]++
				bytesByMinute[now.Sub(start)/time.Minute] += statusBytes
			}
		}
	}
	for i, n := range written {
		if n < 3 {
			t.Errorf("report %d was written %d times", i, n)
		}
	}
	if slices.Max(bytesByMinute[:]) > 10<<20 {
		t.Errorf("the bytes written in each minute are %d", bytesByMinute)
	}
}

func TestCountsAloneAreWrittenLessAndLessOften(t *testing.T) {
	var p pacing
	b, writesByMinute := newBudget(), map[int]int{}
	for second := range 3600 {
		if offer(&p, b, moreFailures, 1000, start.Add(time.Duration(second)*time.Second)) {
			writesByMinute[second/60]++
		}
	}
	if writesByMinute[0] < 15 || writesByMinute[59] != 1 {
		t.Errorf("%d writes in the first minute and %d in the last", writesByMinute[0], writesByMinute[59])
	}
}
