package controller

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// announce emits an Event for each condition that has changed. Flux shows only that a report is not ready, so Events
// are where its users find out why.
func (r *Reconciler) announce(object *v1alpha1.ClusterBootstrapReport, before []metav1.Condition) {
	ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady)
	for _, c := range object.Status.Conditions {
		was := meta.FindStatusCondition(before, c.Type)
		good := c.Status == metav1.ConditionTrue && c.Type != v1alpha1.ConditionStalled
		unchanged := was != nil && was.Status == c.Status && (good || (was.Reason == c.Reason && was.Message == c.Message))
		// Ready repeats its blocker's message, and speaks for all that is well.
		saidByReady := c.Type != v1alpha1.ConditionReady && (c.Message == ready.Message && c.Type != v1alpha1.ConditionStalled ||
			good && (was == nil || !meta.IsStatusConditionTrue(before, v1alpha1.ConditionReady)))
		if unchanged || saidByReady {
			continue
		}
		kind := corev1.EventTypeWarning
		if good || c.Reason == v1alpha1.ReasonProbing || c.Reason == v1alpha1.ReasonSettling {
			kind = corev1.EventTypeNormal
		}
		r.recorder.Eventf(object, nil, kind, c.Reason, c.Type+string(c.Status), "%s", c.Message)
	}
}
