package v1alpha1

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RequestedAtAnnotation asks for a fresh verdict. Its value is any text, and each new value arms the report again.
const RequestedAtAnnotation = "bootreport.dev/requestedAt"

// Request returns what status.lastHandledRequest says once the newest request is handled. Removing the annotation is
// not a request.
func (r *ClusterBootstrapReport) Request() string {
	value := r.Annotations[RequestedAtAnnotation]
	if len(value) > MaxRequestLength {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(value)))
	}
	return cmp.Or(value, r.Status.LastHandledRequest)
}

// Verdict is what a report says of its current spec and request.
type Verdict string

// The verdicts. Only VerdictReady is good news.
const (
	VerdictReady    Verdict = "Ready"
	VerdictNotReady Verdict = "NotReady"
	VerdictStalled  Verdict = "Stalled"
	// VerdictUnknown is a judgement for which evidence is missing.
	VerdictUnknown Verdict = "Unknown"
	// VerdictPending is no judgement at all: the status is absent, or answers an earlier spec or request.
	VerdictPending Verdict = "Pending"
)

// Verdict reads the conditions, and disregards them if they are from before the report was last armed.
func (r *ClusterBootstrapReport) Verdict() Verdict {
	ready := meta.FindStatusCondition(r.Status.Conditions, ConditionReady)
	switch {
	case ready == nil, ready.Reason == ReasonPending, r.Status.ObservedGeneration != r.Generation,
		ready.ObservedGeneration != 0 && ready.ObservedGeneration != r.Generation, r.Request() != r.Status.LastHandledRequest:
		return VerdictPending
	case meta.IsStatusConditionTrue(r.Status.Conditions, ConditionStalled):
		return VerdictStalled
	case ready.Status == metav1.ConditionTrue:
		return VerdictReady
	case ready.Status == metav1.ConditionFalse:
		return VerdictNotReady
	default:
		return VerdictUnknown
	}
}

// Blockers returns the conditions that Ready needs and that are not True.
func (r *ClusterBootstrapReport) Blockers() []metav1.Condition {
	required := r.Spec.Required()
	return slices.DeleteFunc(slices.Clone(r.Status.Conditions), func(c metav1.Condition) bool {
		return c.Status == metav1.ConditionTrue || !slices.Contains(required, c.Type)
	})
}

// KnowsRoots is false if stuck may be empty only because the objects have not been read.
func (s *ClusterBootstrapReportStatus) KnowsRoots() bool {
	c := meta.FindStatusCondition(s.Conditions, ConditionInstallsHealthy)
	return c != nil && (c.Status != metav1.ConditionUnknown || c.Reason == ReasonInstalling)
}
