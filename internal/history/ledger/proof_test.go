package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func describeGaps(l *Ledger) []string {
	var gaps []string
	for _, g := range l.History().Gaps {
		s := fmt.Sprintf("%g-%g x%d", offset(g.First), offset(g.Last.At), g.FailedClosedCalls)
		switch {
		case g.Recovered():
			s += fmt.Sprintf(" until %g", offset(g.Proof.At))
		case g.Ended():
			s += " removed"
		}
		gaps = append(gaps, s)
	}
	return gaps
}

var target = evidence.Target{Type: v1alpha1.GapAdmission, Webhook: "w", Service: "ns/w"}

// foldBehind folds a line from a node whose clock is some seconds behind the operator's.
func (l *Ledger) foldBehind(seconds int, line logged) {
	l.FoldLive(Witness{Origin: evidence.Origin{Name: line.server}, Skew: time.Duration(seconds) * time.Second}, line.fact)
}

func TestGapsOnAClusterThatIsWatched(t *testing.T) {
	for name, tc := range map[string]struct {
		play func(*Ledger)
		want []string
	}{
		"a gap that ended at a removal is not opened again": {func(l *Ledger) {
			l.foldAll(fails("a", 0)).EndGap(target, Removal, at(5))
			l.foldAll(fails("a", 20))
		}, []string{"0-0 x1 removed", "20-20 x1"}},
		"a gap ends only once": {func(l *Ledger) {
			l.foldAll(fails("a", 0)).EndGap(target, v1alpha1.ProofHandshake, at(5))
			l.EndGap(target, Removal, at(3))
		}, []string{"0-0 x1 until 5"}},
		"the end is given on the log's clock": {func(l *Ledger) {
			l.foldBehind(100, fails("a", 0))
			l.EndGap(target, v1alpha1.ProofHandshake, at(105))
		}, []string{"0-0 x1 until 5"}},
		"a proof from before the clock stepped back does not end a later gap": {func(l *Ledger) {
			l.foldBehind(0, fails("a", 100))
			l.EndGap(target, v1alpha1.ProofHandshake, at(105))
			l.foldBehind(60, fails("a", 50))
		}, []string{"50-50 x1", "100-100 x1 until 105"}},
		"nor does it end the gap of an apiserver whose clock is behind": {func(l *Ledger) {
			l.foldBehind(0, fails("a", 1000))
			l.EndGap(target, v1alpha1.ProofMetrics, at(1005))
			l.foldBehind(600, fails("b", 410))
		}, []string{"410-410 x1", "1000-1000 x1 until 1005"}},
	} {
		l := New()
		tc.play(l)
		if diff := cmp.Diff(tc.want, describeGaps(l)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestMakingRoomKeepsApiserversApart(t *testing.T) {
	l := New().foldAll(fails("b", 0))
	for i := range maxCallEntries {
		l.foldAll(denies("a", float64(i)/100))
	}
	if diff := cmp.Diff([]string{"0-0 x1"}, describeGaps(l)); diff != "" {
		t.Error(diff)
	}
}

func TestDowntime(t *testing.T) {
	l := New()
	for second, reasons := range [][]v1alpha1.WebhookReason{
		{""}, {"NoEndpoints", "NoEndpoints"}, {""}, {"", "MissingCABundle"}, {"MissingCABundle"}, nil, {"Timeout"},
	} {
		var down []Downtime
		for i, reason := range reasons {
			down = append(down, Downtime{Webhook: "w", Configuration: fmt.Sprint(i), Reason: reason})
		}
		l.SyncDowntime(down, at(float64(second)))
	}
	want := []Downtime{
		{Webhook: "w", Configuration: "0", Reason: "NoEndpoints", From: at(1), To: at(3)},
		{Webhook: "w", Configuration: "1", Reason: "MissingCABundle", From: at(3), To: at(5)},
		{Webhook: "w", Configuration: "0", Reason: "Timeout", From: at(6)},
	}
	if diff := cmp.Diff(want, l.History().Downtime); diff != "" {
		t.Error(diff)
	}
}

func TestDowntimeIsBoundedAndKeepsWhatLasts(t *testing.T) {
	l := New()
	const flaps = 3 * maxDowntime
	for i := range flaps {
		down := []Downtime{{Webhook: fmt.Sprint("flaps-", i%2), Reason: "Timeout"}}
		if i >= 100 {
			down = append(down, Downtime{Webhook: "stays", Reason: "NoEndpoints"})
		}
		l.SyncDowntime(down, at(float64(i*100)))
	}
	if total := int64(len(l.Downtime)) + l.Evicted.Downtime; len(l.Downtime) > maxDowntime || total != flaps+1 {
		t.Errorf("%d entries are kept, of %d in all", len(l.Downtime), total)
	}
}
