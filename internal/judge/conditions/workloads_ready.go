package conditions

import (
	"cmp"
	"fmt"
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

// unmetEntry is an entry of workloads.expected that matches neither a workload with pods nor a Job.
type unmetEntry struct {
	glob string
	// podless is a match that wants no pod, if there is one.
	podless *workload.Workload
}

// findExpected returns the workloads that the spec expects, and its entries for which those are not enough.
func (j *Judgement) findExpected() (expected map[*workload.Workload]bool, unmet []unmetEntry) {
	expected = map[*workload.Workload]bool{}
	for _, glob := range j.Spec.Workloads.Expected {
		// A hook can be complete before the rest of its release exists, or after that has been rolled back.
		needsServer := !strings.HasPrefix(glob, resource.KindJob+"/") && (!strings.Contains(glob, "/") || strings.HasSuffix(glob, "/*"))
		entry, met := unmetEntry{glob: glob}, false
		for i := range j.Placement.All {
			w := &j.Placement.All[i]
			if !j.matchesWorkload(glob, w) || !j.counts(glob, w.Workload) {
				continue
			}
			expected[w.Workload] = true
			switch {
			case w.NoPods || w.NoNodes:
				entry.podless = cmp.Or(entry.podless, w.Workload)
			case !needsServer || w.Kind != resource.KindJob:
				met = true
			}
		}
		if !met {
			unmet = append(unmet, entry)
		}
	}
	return expected, unmet
}

// counts reports whether a workload that an entry matches has a part in this arming. A Job that ended before the arming may be
// that of the last upgrade, or somebody's experiment.
func (j *Judgement) counts(glob string, w *workload.Workload) bool {
	switch exists := w.RemovedAt.IsZero(); {
	case w.Kind != resource.KindJob, w.Basis == workload.FromEvents && !w.NeedsRetry():
		return exists
	case exists:
		namesIt := strings.Contains(glob, "/") && !strings.ContainsAny(glob, "*?")
		return w.FailedAt.IsZero() || namesIt || j.failedSinceArming(w)
	case w.NeedsRetry():
		// A Job of the same name that exists speaks for both.
		return j.failedSinceArming(w) && !slices.ContainsFunc(workload.In(w.Namespace, j.Workloads.Workloads),
			func(other *workload.Workload) bool { return other.Key == w.Key })
	}
	return j.isCompletedHook(w)
}

// failedSinceArming counts the whole second of the arming, since a Job's times are cut to seconds.
func (j *Judgement) failedSinceArming(job *workload.Workload) bool {
	armedAt := j.armedAt
	if j.Generation == 1 && j.Request == "" && !j.hasLatchedBefore() {
		// An operator that is installed together with its gate sees the gate late.
		armedAt = evidence.Earliest(armedAt, j.onOurClock(j.CreatedAt))
	}
	if job.FailedAt.IsZero() {
		return j.onOurClock(job.MissedAt).After(armedAt)
	}
	return j.onOurClock(job.FailedAt).Add(time.Second).After(armedAt)
}

// isCompletedHook reports whether a hook or a TTL deleted a Job once it was complete. One that went before the arming, or
// before a Job of its name that did not complete, may be that of the last upgrade.
func (j *Judgement) isCompletedHook(w *workload.Workload) bool {
	// A latch arms itself in the middle of an upgrade, when the hooks that come first are gone.
	if w.Install.ReadyAt.IsZero() || (!j.onOurClock(w.RemovedAt).After(j.armedAt) && !j.hasLatchedBefore()) {
		return false
	}
	return !slices.ContainsFunc(j.Workloads.Removed, func(other *workload.Workload) bool {
		return other.Key == w.Key && other.Basis != workload.FromEvents &&
			other.Install.ReadyAt.IsZero() && !other.Retried && !other.RemovedAt.Before(w.RemovedAt)
	})
}

// matchesWorkload takes any name of a component, and any label, since a workload that is left out could be a wrong Ready.
func (j *Judgement) matchesWorkload(glob string, w *grouping.Placed) bool {
	if strings.Contains(glob, "/") || glob == "*" {
		_, name, _ := strings.Cut(w.FullName, "/")
		return component.Match(glob, name) || (strings.Count(glob, "/") > 1 && component.Match(glob, w.FullName))
	}
	return j.Grouping.IsCalled(w.Component, glob) ||
		slices.ContainsFunc(grouping.LabelNames(w.Workload), func(label string) bool { return label != "" && component.Match(glob, label) })
}

// matchesWebhook reports whether a glob fits a webhook's name, its configuration, its Service or any name of its component.
func (j *Judgement) matchesWebhook(glob string, w *v1alpha1.Webhook) bool {
	return component.MatchWebhook(glob, w) || j.Grouping.IsCalled(j.Grouping.OwnerOf(w.Name, w.Service, w.Configuration), glob)
}

func (j *Judgement) workloadsReady(unmet []unmetEntry) verdict {
	if v, lacks := j.lacking(v1alpha1.ConditionWorkloadsReady); lacks {
		return v
	}
	if j.Workloads == nil {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Logs do not show workloads. Add the saved objects, or run analyze on the cluster.")
	}
	var blocked, progressing []*workload.Workload
	var failedJob, missedJob *workload.Workload
	guessed, hasServer := false, false
	for _, w := range j.Placement.All {
		if !j.Expected[w.Workload] {
			continue
		}
		guessed, hasServer = guessed || w.Basis != workload.FromOwner, hasServer || w.Kind != resource.KindJob
		switch state := j.ConditionOf(w.Workload).State; {
		case state == v1alpha1.WorkloadBlocked:
			blocked = append(blocked, w.Workload)
		case state == v1alpha1.WorkloadProgressing:
			progressing = append(progressing, w.Workload)
		case w.NeedsRetry() && w.FailedAt.IsZero():
			missedJob = w.Workload
		case w.NeedsRetry():
			failedJob = w.Workload
		}
	}
	const retry = "Run a Job of that name to completion, or change spec.revision to go on without it."
	switch {
	case len(blocked) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadBlocked, "%s", j.blameWorkloads(slices.Concat(blocked, progressing)))
	case failedJob != nil:
		return conditionFalse(v1alpha1.ReasonWorkloadBlocked, "%s has failed%s, and was deleted. %s", failedJob, causeOfFailure(failedJob), retry)
	case len(unmet) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadMissing, "%s", j.blameEntries(unmet))
	case len(progressing) > 0:
		return conditionFalse(v1alpha1.ReasonWorkloadProgressing, "%s", j.blameWorkloads(progressing))
	case missedJob != nil:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "%s was deleted while the operator was down, and may have failed. %s", missedJob, retry)
	case j.lacksObjects:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Some saved objects could not be read, and may be of workloads that are not ready. Save them again.")
	case guessed:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Pods alone do not show that a rollout is complete. Save their owners too.")
	}
	if v, unknown := j.podsUnknown(v1alpha1.ConditionWorkloadsReady); unknown && hasServer {
		return v
	}
	return conditionTrue(v1alpha1.ReasonRolledOut, "Rolled out: %s.", listOf(j.Spec.Workloads.Expected))
}

func causeOfFailure(job *workload.Workload) string {
	if !job.Now.Fails {
		return ""
	}
	return " (" + phrase.Waiting(job.Now.Cause, job.Now.Detail) + ")"
}

// blameEntries names the entries that match nothing, or else the first one whose workload has no pod.
func (j *Judgement) blameEntries(unmet []unmetEntry) string {
	var missing []string
	for _, entry := range unmet {
		if entry.podless == nil {
			missing = append(missing, entry.glob)
		}
	}
	switch first := unmet[0]; {
	case len(missing) > 0:
		return fmt.Sprintf("No workload matches %s. %s", listOf(missing), j.suggestion(missing, j.workloadNames(), "status.workloads"))
	case first.podless.NoNodes:
		return fmt.Sprintf("No pod runs for %s: %s has no node to run on. Check its node selector and tolerations.", first.glob, first.podless)
	default:
		return fmt.Sprintf("No pod runs for %s: %s is scaled to zero. Scale it up, or remove the entry.", first.glob, first.podless)
	}
}

// ConditionOf is a workload's state as this report lists it. A crash loop is blocked between its crashes, except in a
// look at the present that does not depend on the workload.
func (j *Judgement) ConditionOf(w *workload.Workload) workload.Condition {
	condition := w.Now
	if j.Generation > 0 || j.Expected[w] || (w.InCrashLoop() && j.isAwaitedServer(w)) {
		condition = w.Steady
	}
	if attempts := w.Attempts(); condition.Webhook != "" && len(attempts) > 0 && attempts[len(attempts)-1].Open() {
		if wait := j.WebhookOutages.Refine(attempts[len(attempts)-1].Track, time.Time{}).Last(); wait.Cause == v1alpha1.WaitRetryBackoff {
			condition = workload.Condition{State: v1alpha1.WorkloadProgressing, Wait: wait}
		}
	}
	if w.Basis == workload.FromPodStarts && !condition.Fails {
		condition.State = v1alpha1.WorkloadStarted
	}
	return condition
}

func (j *Judgement) isAwaitedServer(w *workload.Workload) bool {
	return slices.ContainsFunc(j.AllWebhooks, func(webhook *Webhook) bool {
		return j.awaitsServerOf(webhook) && slices.Contains(j.Behind(webhook.Service), w)
	})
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
		message += " " + fixOf(workloads[0], condition)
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

func fixOf(w *workload.Workload, condition workload.Condition) string {
	if w.InCrashLoop() && w.Now.State == v1alpha1.WorkloadReady {
		return "It has been restarted, and must now keep running for longer than it did before. " + phrase.Fix(condition.Cause, condition.Subcause)
	}
	return phrase.Fix(condition.Cause, condition.Subcause)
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
