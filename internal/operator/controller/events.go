package controller

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// ordinaryWaits are the reasons for which a healthy cluster is not Ready yet.
var ordinaryWaits = []string{
	v1alpha1.ReasonProbing, v1alpha1.ReasonSettling, v1alpha1.ReasonStabilizing, v1alpha1.ReasonPending, v1alpha1.ReasonWorkloadProgressing,
	v1alpha1.ReasonInstalling,
}

// announce emits an Event for each condition that has changed. Flux shows only that a report is not ready, so Events
// are where its users find out why.
func (r *reconciler) announce(object *v1alpha1.ClusterBootstrapReport, before []metav1.Condition) {
	ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady)
	for _, c := range object.Status.Conditions {
		was := meta.FindStatusCondition(before, c.Type)
		good := saysFine(c)
		unchanged := was != nil && was.Status == c.Status && (good || (was.Reason == c.Reason && was.Message == c.Message))
		// Ready repeats its blocker's message, and speaks for all that is well.
		saidByReady := c.Type != v1alpha1.ConditionReady && (c.Message == ready.Message && c.Type != v1alpha1.ConditionStalled ||
			good && (was == nil || !meta.IsStatusConditionTrue(before, v1alpha1.ConditionReady)))
		if unchanged || saidByReady {
			continue
		}
		kind := corev1.EventTypeWarning
		if good || slices.Contains(ordinaryWaits, c.Reason) {
			kind = corev1.EventTypeNormal
		}
		r.recorder.Eventf(object, nil, kind, c.Reason, c.Type+string(c.Status), "%s", c.Message)
	}
}

// logConditions says why each condition has changed.
func logConditions(ctx context.Context, before, after []metav1.Condition) {
	logger := log.FromContext(ctx).V(1)
	for _, c := range after {
		was := meta.FindStatusCondition(before, c.Type)
		if was == nil {
			was = &metav1.Condition{}
		}
		if was.Status != c.Status || was.Reason != c.Reason || was.Message != c.Message {
			logger.Info("A condition changed", "condition", c.Type, "from", was.Status, "to", c.Status, "reason", c.Reason, "message", c.Message)
		}
	}
	for _, was := range before {
		if meta.FindStatusCondition(after, was.Type) == nil {
			logger.Info("A condition no longer applies", "condition", was.Type)
		}
	}
}
