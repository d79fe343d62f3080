package report

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// podGrace covers the time that a kubelet takes to publish its static pods.
const podGrace = time.Minute

// conclude sets Ready and Stalled from the other conditions.
func (e *evaluation) conclude(status *v1alpha1.ClusterBootstrapReportStatus) {
	if e.Generation > 0 && e.Previous.ObservedGeneration == e.Generation {
		status.ArmedAt, status.FirstReadyAt = e.Previous.ArmedAt, e.Previous.FirstReadyAt
	}
	blockers := e.blockers(status.Conditions)
	// A report that no operator keeps has no generation, and so no life to time.
	if e.Generation > 0 {
		if status.ArmedAt == nil {
			status.ArmedAt = optional(e.Now)
		}
		if status.FirstReadyAt == nil && len(blockers) == 0 {
			status.FirstReadyAt = optional(e.Now)
		}
	}

	ready := e.ready(blockers, status.FirstReadyAt)
	e.set(status, v1alpha1.ConditionReady, ready)
	if stalled := e.stalled(ready, blockers, status); stalled.True() {
		e.set(status, v1alpha1.ConditionStalled, stalled)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionStalled)
	}
	order := append([]string{v1alpha1.ConditionReady, v1alpha1.ConditionStalled}, v1alpha1.Gates()...)
	slices.SortStableFunc(status.Conditions, func(a, b metav1.Condition) int {
		return slices.Index(order, a.Type) - slices.Index(order, b.Type)
	})
}

// blockers returns the conditions of readyWhen that are not True. What is known to be wrong comes before what is
// unknown.
func (e *evaluation) blockers(conditions []metav1.Condition) []metav1.Condition {
	var blockers []metav1.Condition
	for _, status := range []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		for _, gate := range v1alpha1.Gates() {
			if c := meta.FindStatusCondition(conditions, gate); c.Status == status && slices.Contains(e.Spec.ReadyWhen, gate) {
				blockers = append(blockers, *c)
			}
		}
	}
	return blockers
}

func (e *evaluation) ready(blockers []metav1.Condition, firstReady *metav1.MicroTime) Verdict {
	switch {
	case e.Spec.Latch && firstReady != nil:
		return Holds(v1alpha1.ReasonLatched, "Ready since %s, and latched. Change spec.revision to judge again.",
			clock(firstReady.Time))
	case len(blockers) > 0:
		return Verdict{blockers[0].Status, blockers[0].Reason, blockers[0].Message}
	case e.Spec.Expects():
		return Holds(v1alpha1.ReasonExpectationsMet, "All that readyWhen asks for holds: %s.", some(e.Spec.ReadyWhen))
	}
	return Holds(v1alpha1.ReasonNothingExpected, "No fault now; the spec expects nothing in particular.")
}

func (e *evaluation) stalled(ready Verdict, blockers []metav1.Condition, status *v1alpha1.ClusterBootstrapReportStatus) Verdict {
	if ready.True() {
		return Verdict{}
	}
	for _, c := range blockers {
		if c.Reason == v1alpha1.ReasonForbidden ||
			(c.Reason == v1alpha1.ReasonNoAPIServerPods && !e.before(c.LastTransitionTime.Add(podGrace))) {
			return Holds(c.Reason, "%s", c.Message)
		}
	}
	timeout := e.Spec.Timeout
	if timeout != nil && status.ArmedAt != nil && status.FirstReadyAt == nil && !e.before(status.ArmedAt.Add(timeout.Duration)) {
		return Holds(v1alpha1.ReasonTimeout, "Not Ready within %s. %s", span(timeout.Duration), ready.Message)
	}
	return Verdict{}
}
