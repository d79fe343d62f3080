package v1alpha1

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Gates returns the conditions that every report has, which is the default of readyWhen.
func Gates() []string {
	return []string{ConditionLogsAvailable, ConditionComponentsInstalled, ConditionWebhooksReady, ConditionEtcdHealthy}
}

// RequirableConditions returns the conditions that readyWhen can name, in the order in which they block Ready. A root
// comes first, since the others may be its symptoms.
func RequirableConditions() []string {
	return []string{
		ConditionInstallsHealthy, ConditionLogsAvailable, ConditionComponentsInstalled, ConditionWebhooksReady, ConditionWorkloadsReady, ConditionEtcdHealthy,
	}
}

// Required returns the conditions that must be True for Ready, in the order in which they block it.
func (s *ClusterBootstrapReportSpec) Required() []string {
	named := s.ReadyWhen
	if named == nil {
		named = Gates()
	}
	return slices.DeleteFunc(RequirableConditions(), func(gate string) bool {
		if gate == ConditionWorkloadsReady {
			return len(s.Workloads.Expected) == 0
		}
		return !slices.Contains(named, gate)
	})
}

// Default fills unset fields as the API server does.
func (s *ClusterBootstrapReportSpec) Default() {
	if s.ReadyWhen == nil {
		s.ReadyWhen = Gates()
	}
	s.Webhooks.FailOpen = cmp.Or(s.Webhooks.FailOpen, FailOpenBlock)
	s.Webhooks.Verify = cmp.Or(s.Webhooks.Verify, VerifyHandshake)
	s.Webhooks.Unverified = cmp.Or(s.Webhooks.Unverified, UnverifiedAllow)
	s.Etcd.MinSlowRequests = cmp.Or(s.Etcd.MinSlowRequests, 3)
	s.StableFor = cmp.Or(s.StableFor, &metav1.Duration{})
	s.Components.SettlePeriod = cmp.Or(s.Components.SettlePeriod, &metav1.Duration{})
	s.Webhooks.QuietPeriod = cmp.Or(s.Webhooks.QuietPeriod, &metav1.Duration{Duration: 30 * time.Second})
	s.Etcd.MaxLatency = cmp.Or(s.Etcd.MaxLatency, &metav1.Duration{Duration: time.Second})
	s.Etcd.Window = cmp.Or(s.Etcd.Window, &metav1.Duration{Duration: time.Minute})
}
