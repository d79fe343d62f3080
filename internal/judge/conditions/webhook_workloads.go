package conditions

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// rolloutBehindWebhooks keeps a gate from opening on the answers of pods that are about to be replaced, or to crash again.
// A rollout does not shut a gate that is open, unless it crashes.
func (j *Judgement) rolloutBehindWebhooks() (verdict, bool) {
	served := slices.DeleteFunc(slices.Clone(j.AllWebhooks), func(w *Webhook) bool { return !j.awaitsServerOf(w) })
	owners, isOpen := j.states[evidence.Workloads], j.webhooksAlreadyOpen()
	switch {
	case len(served) == 0, owners.state == unavailable && isOpen:
		return verdict{}, false
	case owners.reason == v1alpha1.ReasonForbidden:
		return lostPermission("workloads"), j.Workloads != nil && j.Workloads.EverRead.Owners
	case owners.state == unavailable:
		return owners.verdict, true
	}

	for _, w := range served {
		for _, backend := range j.Behind(w.Service) {
			switch {
			case backend.RollingOut && !isOpen:
				return conditionFalse(v1alpha1.ReasonWebhookRollingOut, "The pods of %s %s are being rolled out, and the new ones may not work. %s.%s",
					nounOf(w.Kind), w.Name, troubleOf(backend, backend.Now), j.blameRootOf(backend)), true
			case backend.InCrashLoop():
				return conditionFalse(v1alpha1.ReasonWebhookNotReady, "A pod of %s %s crashes. %s",
					nounOf(w.Kind), w.Name, j.blameWorkloads([]*workload.Workload{backend})), true
			}
		}
	}
	switch {
	case isOpen:
		return verdict{}, false
	case owners.state == unconfirmed, owners.state == starting && !j.wasTrue(v1alpha1.ConditionWebhooksReady):
		return owners.verdict, true
	}
	return j.podsUnknown(v1alpha1.ConditionWebhooksReady)
}

// awaitsServerOf reports whether WebhooksReady depends on the workloads behind a webhook. A gate also waits for those of a
// webhook with no rules, since a server that is starting may add them.
func (j *Judgement) awaitsServerOf(w *Webhook) bool {
	mayGetRules := w.Selected && w.isAdmission() && w.Registered() && w.Observation.Unused && j.gatesOnWebhooks()
	return w.Service != "" && (w.Judged || mayGetRules)
}

// podsUnknown returns what a condition says while the pods cannot show whether a workload is between two crashes.
func (j *Judgement) podsUnknown(condition string) (verdict, bool) {
	if j.Workloads == nil || j.Workloads.PodsUnread == nil {
		return verdict{}, false
	}
	health := *j.Workloads.PodsUnread
	if apierrors.IsForbidden(health.Err) {
		return lostPermission("pods"), j.Workloads.EverRead.Pods
	}
	return mirrorSource(health, nil, "Pods").verdict, !health.Starting() || !j.wasTrue(condition)
}

// lostPermission is for a permission that the operator once had. One that it never had was left out on purpose.
func lostPermission(objects string) verdict {
	return conditionUnknown(v1alpha1.ReasonForbidden,
		"The operator may no longer read %s, so it cannot rule out a rollout or a crash loop. Restore the ClusterRole bootreport-workloads "+
			"and its binding. To do without them, scale the operator to zero, delete its ConfigMap bootreport-checkpoint, "+
			"which holds the history, and scale it up again.", objects)
}
