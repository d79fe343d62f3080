package controller

import (
	"context"
	"testing"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

func TestAResyncOpensAGateOnlyForAWhileAfterItsEnd(t *testing.T) {
	clock := clocktesting.NewFakeClock(start)
	var r *resyncer
	var joined *resync
	expect := func(when string, wantRecent, wantSame bool) {
		t.Helper()
		if recent, same := r.endedRecently(joined), r.join("gate", joined, nil) == joined; recent != wantRecent || same != wantSame {
			t.Errorf("%s, it has ended recently: %v, and the report stays with it: %v", when, recent, same)
		}
	}
	r = newResyncer(clock, func(context.Context, webhookhealth.Selection) (result evidence.Resync) {
		clock.Step(2 * resyncLifetime)
		expect("while it runs", false, true)
		return result
	})
	joined = r.join("gate", nil, nil)
	expect("before it begins", false, true)
	<-r.requests
	r.runOnce(t.Context())
	clock.Step(resyncLifetime - 1)
	expect("after it", true, true)
	clock.Step(1)
	expect("long after it", false, false)
}

func TestAResyncProbesWhatItsReportsNeed(t *testing.T) {
	a, b, c := keyOf("a"), keyOf("b"), keyOf("c")
	type needs = map[evidence.WebhookKey]bool
	for name, tc := range map[string]struct {
		first, second needs
		want          [3]bool
	}{
		"each needs one": {needs{a: true, b: false, c: false}, needs{a: false, b: true, c: false}, [3]bool{true, true, false}},
		"one needs none": {needs{a: false, b: false, c: false}, needs{a: false, b: true, c: false}, [3]bool{false, true, false}},
		// Just after a start, a report may ask before the webhooks have been listed.
		"the first has seen fewer":  {needs{a: false}, needs{a: false, b: false}, [3]bool{false, true, true}},
		"the second has seen fewer": {needs{a: false, b: false}, needs{a: false}, [3]bool{false, true, true}},
	} {
		var probed [3]bool
		r := newResyncer(clocktesting.NewFakeClock(start), func(_ context.Context, selects webhookhealth.Selection) (result evidence.Resync) {
			probed = [3]bool{selects(a), selects(b), selects(c)}
			return result
		})
		r.join("first", nil, tc.first)
		r.join("second", nil, tc.second)
		if r.runOnce(t.Context()); probed != tc.want {
			t.Errorf("%s: it probed %v, want %v", name, probed, tc.want)
		}
	}
}
