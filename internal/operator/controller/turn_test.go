package controller

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/status"
)

func TestOnlyAShutReportRests(t *testing.T) {
	for name, tc := range map[string]struct {
		status      *reportStatus
		stableSince time.Time
		want        time.Time
	}{
		"no longer Ready":       {status: statusWith(firstReady), want: start.Add(shutPause)},
		"Ready":                 {status: statusWith(firstReady, readyAgain)},
		"not yet Ready":         {status: statusWith()},
		"waiting out stableFor": {status: statusWith(firstReady), stableSince: start},
	} {
		state := reportState{judgedAt: start, stableSince: tc.stableSince}
		if got := state.restsUntil(&v1alpha1.ClusterBootstrapReport{Status: *tc.status}); !got.Equal(tc.want) {
			t.Errorf("%s: rests until %v, want %v", name, got, tc.want)
		}
	}
}

func TestWhatMayBringAWriteForward(t *testing.T) {
	for name, tc := range map[string]struct {
		stored, judged    []edit
		withheld, mayOpen bool
		// ofCounts is for a write that waits because only counts changed, and ofBudget for one that waits for the budget.
		ofCounts, ofBudget bool
	}{
		"nothing":                     {},
		"a condition turns False":     {judged: []edit{etcdFalse}, ofCounts: true, ofBudget: true},
		"a condition turns Unknown":   {judged: []edit{etcdUnknown}, ofCounts: true, ofBudget: true},
		"Unknown turns False":         {stored: []edit{etcdUnknown}, judged: []edit{etcdFalse}, ofCounts: true},
		"one of two faults ends":      {withheld: true, ofCounts: true},
		"the first Ready is in sight": {withheld: true, mayOpen: true, ofCounts: true, ofBudget: true},
		"Ready again is in sight":     {stored: []edit{firstReady}, withheld: true, mayOpen: true, ofCounts: true},
	} {
		stored := statusWith(tc.stored...)
		result := &status.Result{Status: *statusWith(tc.judged...), Withheld: tc.withheld, MayOpen: tc.mayOpen}
		if ofCounts, ofBudget := mayGoSooner(stored, result, false), mayGoSooner(stored, result, true); ofCounts != tc.ofCounts || ofBudget != tc.ofBudget {
			t.Errorf("%s: got %v and %v, want %v and %v", name, ofCounts, ofBudget, tc.ofCounts, tc.ofBudget)
		}
	}
}

func TestListsPause(t *testing.T) {
	for _, tc := range []struct {
		reports, kib int
		want         time.Duration
	}{
		{reports: 1, kib: 250},
		{reports: 3, kib: 10, want: 200 * time.Millisecond},
		{reports: 51, kib: 150, want: 15 * time.Second},
	} {
		if got := listsPause(tc.reports, tc.kib<<10); got != tc.want {
			t.Errorf("%d reports of %d KiB: got %v, want %v", tc.reports, tc.kib, got, tc.want)
		}
	}
}
