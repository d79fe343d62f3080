package conditions

import (
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/grouping"
	"github.com/bootreport/bootreport/internal/phrase"
)

// findExpected returns the workloads that the spec expects, and its entries that match none.
func (j *Judgement) findExpected() (expected map[*workload.Workload]bool, missing []string) {
	expected = map[*workload.Workload]bool{}
	for _, glob := range j.Spec.Workloads.Expected {
		// A hook can be complete before the rest of its release exists, or after that has been rolled back.
		needsServer := !strings.HasPrefix(glob, resource.KindJob+"/") && (!strings.Contains(glob, "/") || strings.HasSuffix(glob, "/*"))
		found := false
		for i := range j.Placement.All {
			w := &j.Placement.All[i]
			if j.matchesWorkload(glob, w) && (w.RemovedAt.IsZero() || j.isCompletedHook(w.Workload)) {
				expected[w.Workload], found = true, found || !needsServer || w.Kind != resource.KindJob
			}
		}
		if !found {
			missing = append(missing, glob)
		}
	}
	return expected, missing
}

// isCompletedHook reports whether a removed workload is a Job that a hook or a TTL deleted once it was complete. One that went
// before the arming, or before a Job of its name that failed, may be that of the last upgrade.
func (j *Judgement) isCompletedHook(w *workload.Workload) bool {
	if w.Kind != resource.KindJob || w.Install.ReadyAt.IsZero() || !j.onOurClock(w.RemovedAt).After(j.armedAt) {
		return false
	}
	return !slices.ContainsFunc(j.Workloads.Removed, func(other *workload.Workload) bool {
		return other.Key == w.Key && other.Install.ReadyAt.IsZero() && !other.RemovedAt.Before(w.RemovedAt)
	})
}

// matchesWorkload takes any name of a component, and any label, since a workload that is left out could be a wrong Ready.
func (j *Judgement) matchesWorkload(glob string, w *grouping.Placed) bool {
	if strings.Contains(glob, "/") || glob == "*" {
		_, name, _ := strings.Cut(w.FullName, "/")
		return component.Match(glob, name) || (strings.Count(glob, "/") > 1 && component.Match(glob, w.FullName))
	}
	if w.Component != "" && (component.Match(glob, w.Component) || j.Grouping.Named(glob) == w.Component) {
		return true
	}
	return slices.ContainsFunc(grouping.LabelNames(w.Workload), func(label string) bool { return label != "" && component.Match(glob, label) })
}

func (j *Judgement) workloadsReady(missing []string) verdict {
	if v, lacks := j.lacking(v1alpha1.ConditionWorkloadsReady); lacks {
		return v
	}
	if j.Workloads == nil {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Logs do not show workloads. Add the saved objects, or run analyze on the cluster.")
	}
	byState, guessed := map[v1alpha1.WorkloadState][]*workload.Workload{}, false
	for _, w := range j.Placement.All {
		if j.Expected[w.Workload] {
			state := j.ConditionOf(w.Workload).State
			byState[state], guessed = append(byState[state], w.Workload), guessed || w.Basis != workload.FromOwner
		}
	}
	switch blocked, progressing := byState[v1alpha1.WorkloadBlocked], byState[v1alpha1.WorkloadProgressing]; {
	case len(blocked) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadBlocked, "%s", j.blameWorkloads(slices.Concat(blocked, progressing)))
	case len(missing) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadMissing, "No workload matches %s. %s", listOf(missing),
			j.suggestion(missing, j.workloadNames(), "status.workloads"))
	case len(progressing) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadProgressing, "%s", j.blameWorkloads(progressing))
	case j.lacksObjects:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Some saved objects could not be read, and may be of workloads that are not ready. Save them again.")
	case guessed:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Pods alone do not show that a rollout is complete. Save their owners too.")
	}
	return conditionTrue(v1alpha1.ReasonRolledOut, "Rolled out: %s.", listOf(j.Spec.Workloads.Expected))
}

// ConditionOf is a workload's state as this report lists it. Only what a report gates on is worth a write at each crash.
func (j *Judgement) ConditionOf(w *workload.Workload) workload.Condition {
	condition := w.Now
	if j.Generation > 0 && !j.Expected[w] {
		condition = w.Steady
	}
	if attempts := w.Attempts(); condition.Webhook != "" && len(attempts) > 0 && attempts[len(attempts)-1].Open() {
		if wait := j.WebhookOutages.Refine(attempts[len(attempts)-1].Track, time.Time{}).Last(); wait.Cause == v1alpha1.WaitRetryBackoff {
			condition = workload.Condition{State: v1alpha1.WorkloadProgressing, Wait: wait}
		}
	}
	if w.Basis == workload.FromKubelet {
		condition.State = v1alpha1.WorkloadStarted
	}
	return condition
}

func (j *Judgement) workloadNames() (names []string) {
	for _, w := range j.Placement.All {
		if w.RemovedAt.IsZero() {
			names = append(names, w.Namespace+"/"+w.Name, w.Component)
		}
	}
	return names
}

// blameWorkloads gives the first one's cause and the next step, and names the others.
func (j *Judgement) blameWorkloads(workloads []*workload.Workload) string {
	condition := j.ConditionOf(workloads[0])
	message := troubleOf(workloads[0], condition) + "."
	root := j.blameRootOf(workloads[0])
	if root == "" && condition.Fails {
		message += " " + phrase.Fix(condition.Cause)
	}
	var others []string
	for _, w := range workloads[1:] {
		others = append(others, w.String())
	}
	if len(others) > 0 {
		message += " Also: " + listOf(others) + "."
	}
	return message + root
}

func troubleOf(w *workload.Workload, condition workload.Condition) string {
	return phrase.Unready(w.String(), condition.Fails, condition.Cause, condition.Detail)
}

// Behind returns the workloads behind a webhook's Service, as far as they are known.
func (j *Judgement) Behind(service string) []*workload.Workload {
	if j.Workloads == nil || j.states[evidence.Workloads].reason == v1alpha1.ReasonForbidden {
		return nil
	}
	return j.Workloads.Behind[service]
}

// podTrouble says why the pods of a webhook are not ready, or is empty.
func (j *Judgement) podTrouble(w *Webhook) string {
	worst := workload.Worst(j.Behind(w.Service))
	if worst == nil {
		return ""
	}
	return troubleOf(worst, worst.Now)
}
