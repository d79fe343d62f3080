package status

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// podGrace covers the time that a kubelet takes to publish its static pods.
const podGrace = time.Minute

// arm finds out when the report was armed. One that no operator keeps has no generation, and so no life to time.
func (e *evaluation) arm() {
	e.rearmed = e.Generation == 0 || e.Previous.ObservedGeneration != e.Generation || e.Previous.LastHandledRequest != e.Request
	switch {
	case e.Generation == 0:
	case !e.rearmed && e.Previous.ArmedAt != nil:
		e.armedAt = e.Previous.ArmedAt.Time
	default:
		e.armedAt = evidence.Earliest(e.ArmingSeenAt, e.Now)
	}
}

// conclude sets Ready and Stalled from the other conditions.
func (e *evaluation) conclude(status *v1alpha1.ClusterBootstrapReportStatus) {
	status.ArmedAt = optional(e.armedAt)
	if !e.rearmed {
		status.FirstReadyAt = e.Previous.FirstReadyAt
	}
	blockers := e.blockers(status.Conditions)
	latched := e.Spec.Latch && status.FirstReadyAt != nil
	// The period need not wait for a resync to begin. The one at its end confirms all of it.
	faultless := !slices.ContainsFunc(blockers, func(c metav1.Condition) bool { return !slices.Contains(e.withheld, c.Type) })
	e.stabilizing = faultless && !latched && e.mustStabilize()
	e.mayOpen = faultless && (!e.stabilizing || slices.Contains(e.withheld, v1alpha1.ConditionReady))
	if e.Generation > 0 && status.FirstReadyAt == nil && len(blockers) == 0 && !e.stabilizing {
		status.FirstReadyAt = optional(e.Now)
	}

	ready := e.ready(blockers, status.FirstReadyAt)
	e.set(status, v1alpha1.ConditionReady, ready)
	if stalled := e.stalled(ready, blockers, status); stalled.isTrue() {
		e.set(status, v1alpha1.ConditionStalled, stalled)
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
func (e *evaluation) blockers(conditions []metav1.Condition) []metav1.Condition {
	var blockers []metav1.Condition
	for _, status := range []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		for _, gate := range e.Spec.Required() {
			if c := meta.FindStatusCondition(conditions, gate); c.Status == status {
				blockers = append(blockers, *c)
			}
		}
	}
	return blockers
}

// mustStabilize reports whether a report that has no blocker must still wait out spec.stableFor.
func (e *evaluation) mustStabilize() bool {
	period := e.Spec.StableFor.Duration
	if period == 0 || e.Generation == 0 || e.wasTrue(v1alpha1.ConditionReady) {
		return false
	}
	e.stableSince = evidence.Earliest(e.StableSince, e.Now)
	for _, w := range e.webhooks {
		if w.judged && w.registered() && e.gatesOnWebhooks() {
			e.stableSince = evidence.Latest(e.stableSince, w.observation.DisturbedAt)
			for _, backend := range e.behind(w) {
				e.stableSince = evidence.Latest(e.stableSince, e.onOurClock(backend.DisturbedAt))
			}
		}
	}
	for w := range e.expected {
		e.stableSince = evidence.Latest(e.stableSince, e.onOurClock(w.DisturbedAt))
	}
	if e.before(e.stableSince.Add(period)) {
		return true
	}
	if e.Unconfirmed {
		e.withheld = append(e.withheld, v1alpha1.ConditionReady)
	}
	return e.Unconfirmed
}

func (e *evaluation) ready(blockers []metav1.Condition, firstReady *metav1.MicroTime) verdict {
	switch {
	case e.Spec.Latch && firstReady != nil:
		return conditionTrue(v1alpha1.ReasonLatched, "Ready since %s, and latched. Change spec.revision to judge again.",
			clock(firstReady.Time))
	case len(blockers) > 0:
		return verdictOf(&blockers[0])
	case e.stabilizing:
		return conditionFalse(v1alpha1.ReasonStabilizing, "Everything is ready. Waiting until it has stayed ready for %s.",
			span(e.Spec.StableFor.Duration))
	case e.Spec.Expects():
		return conditionTrue(v1alpha1.ReasonExpectationsMet, "All required conditions are True: %s.", phrase.List(e.Spec.Required(), len(v1alpha1.RequirableConditions())))
	}
	return conditionTrue(v1alpha1.ReasonNothingExpected, "Nothing is failing. The spec lists nothing to wait for.")
}

func (e *evaluation) stalled(ready verdict, blockers []metav1.Condition, status *v1alpha1.ClusterBootstrapReportStatus) verdict {
	if ready.isTrue() {
		return verdict{}
	}
	for _, c := range blockers {
		if c.Reason == v1alpha1.ReasonForbidden ||
			(c.Reason == v1alpha1.ReasonNoAPIServerPods && !e.before(c.LastTransitionTime.Add(podGrace))) {
			return conditionTrue(c.Reason, "%s", c.Message)
		}
	}
	timeout := e.Spec.Timeout
	if timeout != nil && status.ArmedAt != nil && status.FirstReadyAt == nil && !e.before(status.ArmedAt.Add(timeout.Duration)) {
		return conditionTrue(v1alpha1.ReasonTimeout, "Not Ready within %s. %s", span(timeout.Duration), ready.message)
	}
	return verdict{}
}
