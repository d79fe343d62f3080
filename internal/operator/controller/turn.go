package controller

import (
	"context"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/status"
)

const (
	// shutPause is how seldom a report is judged that has been Ready, is not now, and has a write that must wait anyway.
	shutPause = 3 * time.Second
	// These bound the share of time that goes to lists whose counts never stop moving. Large lists take longer to make.
	minListsPause, listsPausePerKiB = 100 * time.Millisecond, 2 * time.Millisecond
)

// listsPause is how seldom the lists of a status are made while its write must wait.
func listsPause(reports, statusBytes int) time.Duration {
	return time.Duration(reports-1) * max(minListsPause, time.Duration(statusBytes>>10)*listsPausePerKiB)
}

// awaitTurn reports whether a write that has to wait must go on waiting. It looks only at the conditions, which saves most
// of the work.
func (r *reconciler) awaitTurn(ctx context.Context, in inputs) (outcome, bool) {
	stored, turn := &in.object.Status, in.state.listsDueAt
	if !turn.After(in.now) || !in.state.hasVerdict || in.resynced {
		return outcome{}, false
	}
	waiting := outcome{decision: decision{action: writeLater, writeAt: turn}, status: reportStatus{Conditions: stored.Conditions}}
	if waiting.expires = in.state.restsUntil(in.object); waiting.expires.After(in.now) {
		return waiting, true
	}
	input := r.input(in)
	input.ConditionsOnly = true
	result := status.Evaluate(input)
	if mayGoSooner(stored, &result, in.state.pacing.paidAt.After(in.now)) {
		return outcome{}, false
	}
	r.remember(ctx, in, result)
	waiting.expires = result.Expires
	return waiting, true
}

// mayGoSooner reports whether a report's conditions could bring its write forward, at once or after a resync.
func mayGoSooner(stored *reportStatus, result *status.Result, waitsForBudget bool) bool {
	switch {
	case !result.Withheld && sameStatuses(stored, &result.Status):
		return false
	case waitsForBudget:
		// Only an urgentChange goes ahead of the budget.
		return stopsBeingTrue(stored, &result.Status) || (stored.FirstReadyAt == nil && result.MayOpen)
	}
	return true
}

// restsUntil returns the end of a shutPause, or zero for a report that must see every change: one that may have to close,
// that a rollout waits for, or that waits out stableFor.
func (s *reportState) restsUntil(object *v1alpha1.ClusterBootstrapReport) time.Time {
	if object.Verdict() == v1alpha1.VerdictReady || object.Status.FirstReadyAt == nil || !s.stableSince.IsZero() {
		return time.Time{}
	}
	return s.judgedAt.Add(shutPause)
}
