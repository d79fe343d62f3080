package status

import (
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// findExpected returns the workloads that the spec expects, and its entries that match none.
func (e *evaluation) findExpected() (expected map[*workload.Workload]bool, missing []string) {
	expected = map[*workload.Workload]bool{}
	for _, glob := range e.Spec.Workloads.Expected {
		// A hook can be complete before the rest of its release exists, or after that has been rolled back.
		needsServer := !strings.HasPrefix(glob, workload.KindJob+"/") && (!strings.Contains(glob, "/") || strings.HasSuffix(glob, "/*"))
		found := false
		for i := range e.placement.all {
			w := &e.placement.all[i]
			if e.matchesWorkload(glob, w) && (w.RemovedAt.IsZero() || e.isCompletedHook(w.Workload)) {
				expected[w.Workload], found = true, found || !needsServer || w.Kind != workload.KindJob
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
func (e *evaluation) isCompletedHook(w *workload.Workload) bool {
	if w.Kind != workload.KindJob || w.Install.ReadyAt.IsZero() || !e.onOurClock(w.RemovedAt).After(e.armedAt) {
		return false
	}
	return !slices.ContainsFunc(e.Workloads.Removed, func(other *workload.Workload) bool {
		return other.Key == w.Key && other.Install.ReadyAt.IsZero() && !other.RemovedAt.Before(w.RemovedAt)
	})
}

// matchesWorkload takes any name of a component, and any label, since a workload that is left out could be a wrong Ready.
func (e *evaluation) matchesWorkload(glob string, w *placed) bool {
	if strings.Contains(glob, "/") || glob == "*" {
		_, name, _ := strings.Cut(w.name, "/")
		return component.Match(glob, name) || (strings.Count(glob, "/") > 1 && component.Match(glob, w.name))
	}
	if w.component != "" && (component.Match(glob, w.component) || e.grouping.byName[glob] == w.component) {
		return true
	}
	return slices.ContainsFunc(labelNames(w.Workload), func(label string) bool { return label != "" && component.Match(glob, label) })
}

func (e *evaluation) workloadsReady(missing []string) verdict {
	if v, lacks := e.lacking(v1alpha1.ConditionWorkloadsReady); lacks {
		return v
	}
	if e.Workloads == nil {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Logs do not show workloads. Add the saved objects, or run analyze on the cluster.")
	}
	byState, guessed := map[v1alpha1.WorkloadState][]*workload.Workload{}, false
	for _, w := range e.placement.all {
		if e.expected[w.Workload] {
			state := e.conditionOf(w.Workload).State
			byState[state], guessed = append(byState[state], w.Workload), guessed || w.Basis != workload.FromOwner
		}
	}
	switch blocked, progressing := byState[v1alpha1.WorkloadBlocked], byState[v1alpha1.WorkloadProgressing]; {
	case len(blocked) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadBlocked, "%s", e.blameWorkloads(slices.Concat(blocked, progressing)))
	case len(missing) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadMissing, "No workload matches %s. %s", listOf(missing), suggestion(missing, e.workloadNames(), "status.workloads"))
	case len(progressing) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadProgressing, "%s", e.blameWorkloads(progressing))
	case guessed:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Pods alone do not show that a rollout is complete. Save their owners too.")
	}
	return conditionTrue(v1alpha1.ReasonRolledOut, "Rolled out: %s.", listOf(e.Spec.Workloads.Expected))
}

func (e *evaluation) workloadNames() (names []string) {
	for _, w := range e.placement.all {
		if w.RemovedAt.IsZero() {
			names = append(names, w.Namespace+"/"+w.Name, w.component)
		}
	}
	return names
}

// suggestion says what to do about entries of a spec that match nothing.
func suggestion(missing, existing []string, field string) string {
	if near := phrase.Nearest(missing[0], existing); len(near) > 0 {
		return "Install it, or fix the name. The nearest that exist: " + listOf(near) + "."
	}
	return "Install it, or check the name against " + field + "."
}

// blameWorkloads gives the first one's cause and the next step, and names the others.
func (e *evaluation) blameWorkloads(workloads []*workload.Workload) string {
	condition := e.conditionOf(workloads[0])
	message := troubleOf(workloads[0], condition) + "."
	if condition.Fails {
		message += " " + phrase.Fix(condition.Cause)
	}
	var others []string
	for _, w := range workloads[1:] {
		others = append(others, w.String())
	}
	if len(others) > 0 {
		message += " Also: " + listOf(others) + "."
	}
	return message
}

func troubleOf(w *workload.Workload, condition workload.Condition) string {
	return phrase.Unready(w.String(), condition.Fails, condition.Cause, condition.Detail)
}

// behind returns the workloads that serve a webhook, as far as they are known.
func (e *evaluation) behind(w *webhook) []*workload.Workload {
	if e.Workloads == nil || e.sources[evidence.Workloads].reason == v1alpha1.ReasonForbidden {
		return nil
	}
	return e.Workloads.Behind[w.Service]
}

// podTrouble says why the pods of a webhook are not ready, or is empty.
func (e *evaluation) podTrouble(w *webhook) string {
	worst := workload.Worst(e.behind(w))
	if worst == nil {
		return ""
	}
	return troubleOf(worst, worst.Now)
}

// rolloutBehindWebhooks keeps a gate from opening on the answers of pods that are about to be replaced.
func (e *evaluation) rolloutBehindWebhooks() (verdict, bool) {
	if e.webhooksAlreadyOpen() {
		return verdict{}, false
	}
	for _, w := range e.webhooks {
		if !w.judged || w.Service == "" {
			continue
		}
		if s := e.sources[evidence.Workloads]; s.state != working && s.reason != v1alpha1.ReasonForbidden &&
			(s.state != starting || !e.wasTrue(v1alpha1.ConditionWebhooksReady)) {
			return s.verdict, true
		}
		if j := slices.IndexFunc(e.behind(w), func(backend *workload.Workload) bool { return backend.RollingOut }); j >= 0 {
			backend := e.behind(w)[j]
			return conditionFalse(v1alpha1.ReasonWebhookRollingOut, "The pods of %s %s are being rolled out, and the new ones may not work. %s.",
				nounOf(w.Kind), w.Name, troubleOf(backend, backend.Now)), true
		}
	}
	return verdict{}, false
}
