package report

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

// Cluster is the present, which only a running cluster can tell. Its times are on our clock.
type Cluster struct {
	// Logs is the LogsAvailable condition.
	Logs Verdict
	// APIServers names the running pods whose logs are being followed.
	APIServers []string
	// EtcdLog is true if the logs of all etcd pods are being followed.
	EtcdLog bool
	// MetricsProblem says why the apiserver's metrics are not being sampled. It is empty if they are.
	MetricsProblem string

	// ObjectsProblem is set while the fields below may be out of date.
	ObjectsProblem *Verdict
	// LastInstall is when the newest CRD, APIService, Service or webhook configuration appeared.
	LastInstall time.Time
	Webhooks    []Webhook

	BlindSpots []v1alpha1.BlindSpot
}

// Webhook is a registered webhook as probes and counters show it.
type Webhook struct {
	v1alpha1.Webhook
	Resources []string
	// Created is the creationTimestamp of its configuration, on the apiserver's clock.
	Created time.Time
	// Counted is set if the apiserver's metrics counted failed calls that nothing has explained or outweighed since.
	Counted *CountedFailures
	// Echoing is true while our own writes are known to fail it.
	Echoing bool
}

// CountedFailures are failed calls between two scrapes.
type CountedFailures struct {
	From, To time.Time
	// Echo is true if our own writes caused them all.
	Echo bool
}

// GapType is the type of the gaps that failed calls to this webhook make.
func (w *Webhook) GapType() v1alpha1.GapType {
	switch w.Kind {
	case v1alpha1.KindConversion:
		return v1alpha1.GapConversion
	case v1alpha1.KindAPIService:
		return v1alpha1.GapAPIService
	}
	return v1alpha1.GapAdmission
}

// Owns reports whether a gap's calls may have been made to this registration.
func (w *Webhook) Owns(g *ledger.Gap) bool {
	// Some lines name no Service, and a webhook's URL can look like a Service's.
	sameService := g.Service == w.Service || g.Service == "" || w.Service == ""
	return w.Name == g.Webhook && w.GapType() == g.Type && sameService && !w.Created.After(g.Last.At)
}

// Verdict is the status, reason and message of a condition.
type Verdict struct {
	Status  metav1.ConditionStatus
	Reason  string
	Message string
}

// Holds returns a True verdict.
func Holds(reason, format string, args ...any) Verdict {
	return Verdict{metav1.ConditionTrue, reason, fmt.Sprintf(format, args...)}
}

// Fails returns a False verdict.
func Fails(reason, format string, args ...any) Verdict {
	return Verdict{metav1.ConditionFalse, reason, fmt.Sprintf(format, args...)}
}

// CannotTell returns an Unknown verdict.
func CannotTell(reason, format string, args ...any) Verdict {
	return Verdict{metav1.ConditionUnknown, reason, fmt.Sprintf(format, args...)}
}

// True reports whether the condition holds.
func (v Verdict) True() bool { return v.Status == metav1.ConditionTrue }
