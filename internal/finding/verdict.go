package finding

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Verdict is what a report says of its current spec.
type Verdict string

// The verdicts. Only Ready is good news.
const (
	Ready    Verdict = "Ready"
	NotReady Verdict = "NotReady"
	Stalled  Verdict = "Stalled"
	// Unknown is a judgement for which evidence is missing.
	Unknown Verdict = "Unknown"
	// Pending is no judgement at all: the status is absent, or is about an earlier spec.
	Pending Verdict = "Pending"
)

// VerdictOf reads the conditions, and disregards them if they judge another generation.
func VerdictOf(report *v1alpha1.ClusterBootstrapReport) Verdict {
	ready := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil, ready.Reason == v1alpha1.ReasonPending, report.Status.ObservedGeneration != report.Generation,
		ready.ObservedGeneration != 0 && ready.ObservedGeneration != report.Generation:
		return Pending
	case meta.IsStatusConditionTrue(report.Status.Conditions, v1alpha1.ConditionStalled):
		return Stalled
	case ready.Status == metav1.ConditionTrue:
		return Ready
	case ready.Status == metav1.ConditionFalse:
		return NotReady
	default:
		return Unknown
	}
}

// Blockers are the conditions of readyWhen that are not True.
func Blockers(report *v1alpha1.ClusterBootstrapReport) []metav1.Condition {
	spec := report.Spec.DeepCopy()
	spec.Default()
	return slices.DeleteFunc(slices.Clone(report.Status.Conditions), func(c metav1.Condition) bool {
		return c.Status == metav1.ConditionTrue || !slices.Contains(spec.ReadyWhen, c.Type)
	})
}
