package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Gates returns the conditions that readyWhen can name, in the order in which they block Ready.
func Gates() []string {
	return []string{ConditionLogsAvailable, ConditionComponentsInstalled, ConditionWebhooksReady, ConditionEtcdHealthy}
}

// Default fills unset fields as the API server does.
func (s *ClusterBootstrapReportSpec) Default() {
	if s.ReadyWhen == nil {
		s.ReadyWhen = Gates()
	}
	if s.Webhooks.FailOpen == "" {
		s.Webhooks.FailOpen = FailOpenBlock
	}
	if s.Webhooks.Unverified == "" {
		s.Webhooks.Unverified = UnverifiedAllow
	}
	if s.Etcd.MinSlowRequests == 0 {
		s.Etcd.MinSlowRequests = 3
	}
	defaultDuration(&s.Components.SettlePeriod, 0)
	defaultDuration(&s.Webhooks.QuietPeriod, 30*time.Second)
	defaultDuration(&s.Etcd.MaxLatency, time.Second)
	defaultDuration(&s.Etcd.Window, time.Minute)
}

func defaultDuration(field **metav1.Duration, value time.Duration) {
	if *field == nil {
		*field = &metav1.Duration{Duration: value}
	}
}
