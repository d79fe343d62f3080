package conditions

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

// podGrace covers the time that a kubelet takes to publish its static pods.
const podGrace = time.Minute

func (j *Judgement) stalled(ready verdict, blockers []metav1.Condition) verdict {
	if ready.isTrue() {
		return verdict{}
	}
	for _, c := range blockers {
		if c.Reason == v1alpha1.ReasonForbidden ||
			(c.Reason == v1alpha1.ReasonNoAPIServerPods && !j.before(c.LastTransitionTime.Add(podGrace))) {
			return conditionTrue(c.Reason, "%s", c.Message)
		}
	}
	timeout, status := j.Spec.Timeout, &j.Status
	if timeout == nil || status.ArmedAt == nil || status.FirstReadyAt != nil || j.before(status.ArmedAt.Add(timeout.Duration)) {
		return verdict{}
	}
	// The sync that brings the fix would fail on a Stalled that outlived its cause. Checks that never end still time out.
	if j.onlyWaits(blockers) {
		if stall := j.was(v1alpha1.ConditionStalled); stall != nil && j.changedSince(stall, ready) {
			status.StallEndedAt = apitime.Optional(j.Now)
		}
		if status.StallEndedAt != nil && j.before(status.StallEndedAt.Add(timeout.Duration)) {
			return verdict{}
		}
	}
	return conditionTrue(v1alpha1.ReasonTimeout, "Not Ready within %s. %s", span(timeout.Duration), ready.message)
}

// changedSince reports whether what holds the report is no longer what made it stall.
func (j *Judgement) changedSince(stall *metav1.Condition, ready verdict) bool {
	if was := j.was(v1alpha1.ConditionReady); was != nil && !isCheck(was.Reason) && was.Reason != ready.reason {
		return true
	}
	stalledAt := stall.LastTransitionTime.Add(time.Second) // It is cut to seconds.
	return slices.ContainsFunc(j.awaitedWorkloads(), func(w *workload.Workload) bool { return w.RollingOut && j.onOurClock(w.DisturbedAt).After(stalledAt) })
}

// onlyWaits reports whether all that keeps the report from being Ready ends by itself if nothing goes wrong.
func (j *Judgement) onlyWaits(blockers []metav1.Condition) bool {
	passing, awaited := []string{v1alpha1.ReasonWebhookRollingOut, v1alpha1.ReasonWorkloadProgressing, v1alpha1.ReasonInstalling}, j.awaitedWorkloads()
	if slices.ContainsFunc(awaited, func(w *workload.Workload) bool { return w.RollingOut }) {
		passing = append(passing, v1alpha1.ReasonWebhookNotReady, v1alpha1.ReasonWebhookFailing)
	}
	isBlocked := func(w *workload.Workload) bool { return w.RollingOut && w.Steady.State == v1alpha1.WorkloadBlocked }
	return !slices.ContainsFunc(awaited, isBlocked) && !slices.ContainsFunc(blockers, func(c metav1.Condition) bool {
		return !slices.Contains(j.Withheld, c.Type) && !isCheck(c.Reason) && !slices.Contains(passing, c.Reason)
	})
}

// awaitedWorkloads are those that the spec expects, and those behind the webhooks that Ready depends on.
func (j *Judgement) awaitedWorkloads() []*workload.Workload {
	awaited := slices.Collect(maps.Keys(j.Expected))
	for _, w := range j.AllWebhooks {
		if j.awaitsServerOf(w) && j.GatesOn(v1alpha1.ConditionWebhooksReady) {
			awaited = append(awaited, j.Behind(w.Service)...)
		}
	}
	return awaited
}

// isCheck reports whether a reason is one of the operator's own waits.
func isCheck(reason string) bool {
	return slices.Contains([]string{v1alpha1.ReasonPending, v1alpha1.ReasonProbing, v1alpha1.ReasonStabilizing, v1alpha1.ReasonSettling}, reason)
}
