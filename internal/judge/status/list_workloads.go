package status

import (
	"cmp"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/judge/grouping"
)

// listWorkloads puts those that are not ready first. If there are too many, it keeps them and those that were awaited.
// The simulator may be nil.
func (l lister) listWorkloads(workloads []grouping.Placed, isAwaited map[*workload.Workload]bool, simulator *criticalpath.Simulator) {
	var blocked, progressing, awaited, rest []*grouping.Placed
	for i := range workloads {
		w := &workloads[i]
		state := l.ConditionOf(w.Workload).State
		if state != v1alpha1.WorkloadRemoved {
			l.Status.Summary.Workloads++
		}
		switch {
		case state == v1alpha1.WorkloadBlocked:
			blocked = append(blocked, w)
		case state == v1alpha1.WorkloadProgressing:
			progressing = append(progressing, w)
		case isAwaited[w.Workload]:
			awaited = append(awaited, w)
		case state == v1alpha1.WorkloadRemoved && !w.Now.Fails:
		case l.InPeriod(w.CreatedAt, evidence.Latest(w.CreatedAt, w.Install.End(), w.Rollout.End())):
			rest = append(rest, w)
		}
	}
	l.Status.Summary.BlockedWorkloads = int64(len(blocked))
	all := slices.Concat(blocked, progressing, awaited, rest)
	kept := all[:min(len(all), v1alpha1.MaxWorkloads)]
	l.Status.Omitted.Workloads = int64(len(all) - len(kept))
	for _, w := range kept {
		out := l.describeWorkload(w)
		if simulator != nil {
			saving := simulator.WithoutWorkload(w.Workload)
			out.SavingSeconds, out.SavingIsUpperBound = wholeSeconds(saving.Length), saving.IsUpperBound
		}
		l.Status.Workloads = append(l.Status.Workloads, out)
	}
}

func (l lister) describeWorkload(w *grouping.Placed) v1alpha1.Workload {
	condition := l.ConditionOf(w.Workload)
	out := v1alpha1.Workload{
		Name: w.FullName, Component: w.Component, CreatedAt: apitime.Of(w.CreatedAt),
		State: condition.State, Cause: condition.Cause, Subcause: condition.Subcause, Detail: condition.Detail,
	}
	if w.Basis != workload.FromPodStarts {
		out.ReadyAt = apitime.Optional(w.Install.ReadyAt)
	}
	const maxPhases = 32
	for _, attempt := range w.Attempts() {
		track := attempt.Track
		if slices.ContainsFunc(track, func(p workload.Phase) bool { return p.Webhook != "" }) {
			track = l.WebhookOutages.Refine(track, attempt.End())
		}
		for phase, to := range track.Until(attempt.End()) {
			last := len(out.Phases) - 1
			if last >= 0 && (last == maxPhases-1 || out.Phases[last].Cause == phase.Cause && phase.From.After(attempt.From)) {
				out.Phases[last].To = apitime.Optional(to)
			} else {
				out.Phases = append(out.Phases, v1alpha1.WorkloadPhase{From: apitime.Of(phase.From), To: apitime.Optional(to), Cause: phase.Cause})
			}
		}
	}
	return out
}

// sortWorkloads gives the list its documented order, once it has been cut.
func sortWorkloads(list []v1alpha1.Workload) {
	worse := []v1alpha1.WorkloadState{v1alpha1.WorkloadProgressing, v1alpha1.WorkloadBlocked}
	slices.SortStableFunc(list, func(a, b v1alpha1.Workload) int {
		return cmp.Or(slices.Index(worse, b.State)-slices.Index(worse, a.State), a.CreatedAt.Compare(b.CreatedAt.Time))
	})
}
