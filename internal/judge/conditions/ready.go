package conditions

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/phrase"
)

// conclude sets Ready and Stalled from the other conditions.
func (j *Judgement) conclude() {
	status := &j.Status
	status.ArmedAt = apitime.Optional(j.armedAt)
	if !j.rearmed {
		status.FirstReadyAt, status.StallEndedAt = j.Previous.FirstReadyAt, j.Previous.StallEndedAt
	}
	blockers := j.blockers()
	latched := j.Spec.Latch && status.FirstReadyAt != nil
	// The period need not wait for a resync to begin. The one at its end confirms all of it.
	faultless := !slices.ContainsFunc(blockers, func(c metav1.Condition) bool { return !slices.Contains(j.Withheld, c.Type) })
	j.stabilizing = faultless && !latched && j.mustStabilize()
	j.opening = faultless && !latched && !j.wasTrue(v1alpha1.ConditionReady) && (!j.stabilizing || slices.Contains(j.Withheld, v1alpha1.ConditionReady))
	if j.Generation > 0 && status.FirstReadyAt == nil && len(blockers) == 0 && !j.stabilizing {
		status.FirstReadyAt = apitime.Optional(j.Now)
	}
	if j.Spec.Latch && status.FirstReadyAt != nil {
		status.LatchedOn = j.latchedOn(latched)
	}

	ready := j.ready(blockers)
	j.set(v1alpha1.ConditionReady, ready)
	if stalled := j.stalled(ready, blockers); stalled.isTrue() {
		j.set(v1alpha1.ConditionStalled, stalled)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
	order := append([]string{v1alpha1.ConditionReady, v1alpha1.ConditionStalled}, v1alpha1.RequirableConditions()...)
	slices.SortStableFunc(status.Conditions, func(a, b metav1.Condition) int {
		return slices.Index(order, a.Type) - slices.Index(order, b.Type)
	})
}

// blockers returns the required conditions that are not True. What is known to be wrong comes before what is
// unknown.
func (j *Judgement) blockers() []metav1.Condition {
	var blockers []metav1.Condition
	for _, status := range []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		for _, gate := range j.Spec.Required() {
			if c := meta.FindStatusCondition(j.Status.Conditions, gate); c.Status == status {
				blockers = append(blockers, *c)
			}
		}
	}
	return blockers
}

// mustStabilize reports whether a report that has no blocker must still wait out spec.stableFor.
func (j *Judgement) mustStabilize() bool {
	period := j.Spec.StableFor.Duration
	if period == 0 || j.Generation == 0 || j.wasTrue(v1alpha1.ConditionReady) {
		return false
	}
	j.StabilizingSince = evidence.Earliest(j.StableSince, j.Now)
	for _, w := range j.AllWebhooks {
		if w.Judged && w.Registered() && j.GatesOn(v1alpha1.ConditionWebhooksReady) {
			j.StabilizingSince = evidence.Latest(j.StabilizingSince, w.Observation.DisturbedAt)
		}
	}
	for _, w := range j.awaitedWorkloads() {
		j.StabilizingSince = evidence.Latest(j.StabilizingSince, j.onOurClock(w.DisturbedAt))
	}
	if j.before(j.StabilizingSince.Add(period)) {
		return true
	}
	if j.Unconfirmed {
		j.Withheld = append(j.Withheld, v1alpha1.ConditionReady)
	}
	return j.Unconfirmed
}

func (j *Judgement) ready(blockers []metav1.Condition) verdict {
	switch firstReady := j.Status.FirstReadyAt; {
	case j.Spec.Latch && firstReady != nil:
		return conditionTrue(v1alpha1.ReasonLatched, "Ready since %s, and latched. A new spec.revision, or a new install of a judged webhook, arms it again.",
			apitime.Text(firstReady.Time))
	case len(blockers) > 0:
		return verdictOf(&blockers[0])
	case j.stabilizing:
		return conditionFalse(v1alpha1.ReasonStabilizing, "Everything is ready. Waiting until it has stayed ready for %s.",
			span(j.Spec.StableFor.Duration))
	case j.Spec.Expects():
		return conditionTrue(v1alpha1.ReasonExpectationsMet, "All required conditions are True: %s.", phrase.List(j.Spec.Required(), len(v1alpha1.RequirableConditions())))
	}
	return conditionTrue(v1alpha1.ReasonNothingExpected, "Nothing is failing. The spec lists nothing to wait for.")
}
