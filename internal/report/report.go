// Package report judges evidence against a spec. It is pure: the operator and the CLI get the same status from the
// same evidence.
package report

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

// Input is everything that a status depends on.
type Input struct {
	History *ledger.History
	// Cluster is nil when there are only saved logs.
	Cluster    *Cluster
	Spec       v1alpha1.ClusterBootstrapReportSpec
	Generation int64
	Previous   v1alpha1.ClusterBootstrapReportStatus
	Now        time.Time
	// Unconfirmed keeps conditions from turning True, because the evidence may lag behind the cluster.
	Unconfirmed bool
	// MaxBytes bounds the status as JSON, but for open gaps. Zero means DefaultMaxBytes.
	MaxBytes int
	// Groupings, if set, keeps the grouping of components between calls.
	Groupings *Groupings
}

// Result is a status and how long it holds.
type Result struct {
	Status v1alpha1.ClusterBootstrapReportStatus
	// Expires is when the same evidence would give another status. It is zero if that never happens.
	Expires time.Time
	// Withheld is true if a condition would have turned True on confirmed evidence.
	Withheld bool
}

// FromLogs judges saved logs as of the last line of an apiserver. Where only etcd's log goes on, the silence about
// webhooks means nothing.
func FromLogs(l *ledger.Ledger, spec v1alpha1.ClusterBootstrapReportSpec) v1alpha1.ClusterBootstrapReportStatus {
	history := l.History()
	var end time.Time
	for _, log := range history.Logs {
		if !log.Etcd && log.To.After(end) {
			end = log.To
		}
	}
	return Evaluate(Input{History: history, Spec: spec, Now: cmp.Or(end, history.To)}).Status
}

// evaluation is one call of Evaluate.
type evaluation struct {
	Input
	grouping *grouping
	gaps     []gap
	webhooks []webhook
	expires  time.Time
	withheld bool
}

// Evaluate returns the status that the evidence supports.
func Evaluate(in Input) Result {
	in.Spec = *in.Spec.DeepCopy()
	in.Spec.Default()
	e := &evaluation{Input: in, grouping: in.Groupings.of(in.History, in.Spec.Components.Rules)}
	e.gaps = e.judgeGaps()
	e.webhooks = e.judgeWebhooks()

	status := v1alpha1.ClusterBootstrapReportStatus{
		ObservedGeneration: in.Generation,
		Conditions:         slices.Clone(in.Previous.Conditions),
		Coverage:           e.coverage(),
		APIServers:         e.apiServers(),
		Components:         e.listComponents(),
		Webhooks:           e.listWebhooks(),
		WebhookGaps:        e.listGaps(),
		Etcd:               v1alpha1.EtcdStatus{Episodes: e.listEpisodes()},
	}
	e.summarize(&status)

	e.setGate(&status, v1alpha1.ConditionLogsAvailable, e.logsAvailable())
	e.setGate(&status, v1alpha1.ConditionComponentsInstalled, e.componentsInstalled())
	e.setGate(&status, v1alpha1.ConditionWebhooksReady, e.webhooksReady())
	e.setGate(&status, v1alpha1.ConditionEtcdHealthy, e.etcdHealthy())
	e.conclude(&status)

	fit(&status, in.MaxBytes)
	return Result{Status: status, Expires: e.expires, Withheld: e.withheld}
}

// before reports whether a deadline is still ahead, and makes the status expire at it.
func (e *evaluation) before(deadline time.Time) bool {
	ahead := e.Now.Before(deadline)
	if ahead && (e.expires.IsZero() || deadline.Before(e.expires)) {
		e.expires = deadline
	}
	return ahead
}

// listed reports whether a stretch of history overlaps the spec's since and until.
func (e *evaluation) listed(from, to time.Time) bool {
	return (e.Spec.Since == nil || !to.Before(e.Spec.Since.Time)) && (e.Spec.Until == nil || !from.After(e.Spec.Until.Time))
}

func (e *evaluation) setGate(status *v1alpha1.ClusterBootstrapReportStatus, condition string, v Verdict) {
	if was := meta.FindStatusCondition(status.Conditions, condition); e.Unconfirmed && v.True() {
		switch {
		case was == nil || was.ObservedGeneration != e.Generation:
			v, e.withheld = CannotTell(v1alpha1.ReasonPending, "Waiting for a fresh reading of the cluster."), true
		case was.Status != metav1.ConditionTrue:
			v, e.withheld = Verdict{was.Status, was.Reason, was.Message}, true
		}
	}
	e.set(status, condition, v)
}

func (e *evaluation) set(status *v1alpha1.ClusterBootstrapReportStatus, condition string, v Verdict) {
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type:               condition,
		Status:             v.Status,
		Reason:             v.Reason,
		Message:            plain(v.Message),
		ObservedGeneration: e.Generation,
		LastTransitionTime: metav1.NewTime(e.Now.UTC().Truncate(time.Second)),
	})
}

func (e *evaluation) summarize(status *v1alpha1.ClusterBootstrapReportStatus) {
	sum, omitted := &status.Summary, &status.Omitted
	evicted := e.History.Evicted
	omitted.APIServers, omitted.Holes = evicted.Processes, evicted.Holes
	// Evicted history has totals only, which cannot be cut in time.
	if !evicted.From.IsZero() && e.listed(evicted.From, evicted.To) {
		omitted.WebhookGaps, omitted.EtcdEpisodes = evicted.Gaps, evicted.Episodes
		sum.FailedWebhookCalls = evicted.FailedClosed + evicted.FailedOpen
		sum.FailedOpenWebhookCalls = evicted.FailedOpen
		sum.WorstEtcdLatencyMillis = evicted.WorstLatency.Milliseconds()
	}
	sum.Components = int64(len(status.Components))
	sum.WebhookGaps = int64(len(status.WebhookGaps)) + omitted.WebhookGaps
	sum.EtcdEpisodes = int64(len(status.Etcd.Episodes)) + omitted.EtcdEpisodes
	for _, gap := range status.WebhookGaps {
		if gap.State == v1alpha1.GapOpen {
			sum.OpenWebhookGaps++
		}
		if gap.Type == v1alpha1.GapAdmission {
			sum.FailedWebhookCalls += gap.FailedClosed + gap.FailedOpen
			sum.FailedOpenWebhookCalls += gap.FailedOpen
		}
	}
	for _, episode := range status.Etcd.Episodes {
		sum.WorstEtcdLatencyMillis = max(sum.WorstEtcdLatencyMillis, episode.MaxLatencyMillis)
	}
}

// micro gives a time as it comes back from the API server, so that an unchanged status compares equal.
func micro(t time.Time) metav1.MicroTime {
	return metav1.NewMicroTime(t.UTC().Truncate(time.Microsecond))
}

func optional(t time.Time) *metav1.MicroTime {
	if t.IsZero() {
		return nil
	}
	return new(micro(t))
}
