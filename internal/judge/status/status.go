// Package status judges evidence against a spec. It is pure: the operator and the CLI get the same status from the
// same evidence.
package status

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Input is everything that a status depends on.
type Input struct {
	History *ledger.History
	// Cluster is nil, and Webhooks empty, when there are only saved logs.
	Cluster  *evidence.Cluster
	Webhooks []webhookhealth.Observation
	// Workloads is nil if saved files show none.
	Workloads *snapshot.Workloads
	// Unconfirmed keeps conditions from turning True, because the evidence may lag behind the cluster. If it is false,
	// Resync says which sources still could not catch up.
	Unconfirmed bool
	Resync      evidence.Resync

	Spec v1alpha1.ClusterBootstrapReportSpec
	// Generation is zero for a report that no operator keeps. A change to it or to Request arms the report again.
	Generation int64
	Request    string
	// ArmingSeenAt is when the operator first saw both. Zero means now.
	ArmingSeenAt time.Time
	// Previous is the stored status, and StableSince is from the last Result since the arming.
	Previous    v1alpha1.ClusterBootstrapReportStatus
	StableSince time.Time
	Now         time.Time
	// MaxBytes bounds the status as JSON, but for open gaps. Zero means DefaultMaxBytes.
	MaxBytes int
	// ConditionsOnly leaves out the lists and the summary, which are most of the work.
	ConditionsOnly bool
	// Groupings, if set, keeps the grouping of components between calls.
	Groupings *Groupings
}

// Result is a status and how long it holds.
type Result struct {
	Status v1alpha1.ClusterBootstrapReportStatus
	// Bytes is about its size as JSON.
	Bytes int
	// Expires is when the same evidence would give another status. It is zero if that never happens.
	Expires time.Time
	// Withheld is true if a condition would have turned True on confirmed evidence.
	Withheld bool
	// MayOpen is true if the report is Ready, or would be on confirmed evidence. A latch does not count.
	MayOpen bool
	// WebhooksFail is true if calls to a judged webhook fail now. While True is withheld, the condition can still say that they did.
	WebhooksFail bool
	// StableSince is set while the report waits out spec.stableFor.
	StableSince time.Time
	// Wants is the evidence that the report needs the operator to go and get.
	Wants webhookhealth.Wants
	// Rulings has an entry for each registered webhook.
	Rulings map[evidence.WebhookKey]Ruling
}

// Ruling says why a webhook is in its state.
type Ruling struct {
	State  v1alpha1.WebhookState
	Reason v1alpha1.WebhookReason
	Rule   string
	// Judged is true if it counts toward WebhooksReady.
	Judged bool
}

// Live returns the part of an input that is a running cluster's evidence.
func Live(s *snapshot.Snapshot, now time.Time) Input {
	return Input{History: s.History, Cluster: &s.Cluster, Webhooks: s.Webhooks, Workloads: s.Workloads, Now: now}
}

// FromFiles judges saved logs as of the last moment for which they would show a failed call. Where only the log of an etcd
// from another capture goes on, the silence about webhooks means nothing.
func FromFiles(l *ledger.Ledger, workloads *snapshot.Workloads, spec v1alpha1.ClusterBootstrapReportSpec) v1alpha1.ClusterBootstrapReportStatus {
	history := l.SavedHistory()
	var end time.Time
	for _, log := range history.Logs {
		if !log.Etcd {
			end = evidence.Latest(end, log.End())
		}
	}
	for _, audit := range history.Audits {
		end = evidence.Latest(end, audit.Time())
	}
	in := Input{History: history, Workloads: workloads, Spec: spec, Now: cmp.Or(end, history.To)}
	if workloads != nil {
		in.Now = cmp.Or(in.Now, workloads.Saved.End)
	}
	return Evaluate(in).Status
}

// evaluation is one call of Evaluate.
type evaluation struct {
	Input
	// rearmed is true if Previous answers another generation or request.
	rearmed              bool
	armedAt, stableSince time.Time
	sources              map[evidence.Source]source
	grouping             *grouping
	gaps                 []gap
	webhooks             []*webhook
	placement            *placement
	// expected are the workloads that the spec expects.
	expected map[*workload.Workload]bool
	// outages is filled by webhookOutages.
	outages criticalpath.Outages
	expires time.Time
	// withheld are the conditions that would have turned True on confirmed evidence.
	withheld []string
	// stabilizing is true if only spec.stableFor keeps the report from being Ready.
	stabilizing bool
	mayOpen     bool
}

// Evaluate returns the status that the evidence supports.
func Evaluate(in Input) Result {
	in.Spec = *in.Spec.DeepCopy()
	in.Spec.Default()
	e := &evaluation{Input: in, grouping: in.Groupings.of(in.History, in.Spec.Components.Rules)}
	e.arm()
	e.sources = e.judgeSources()
	registered := e.judgeRegistered()
	e.gaps = e.judgeGaps(registered)
	e.webhooks = e.withUnregistered(registered)
	if !in.ConditionsOnly || len(in.Spec.Workloads.Expected) > 0 {
		e.placement = e.grouping.place(in.Workloads)
	}
	var missingWorkloads []string
	e.expected, missingWorkloads = e.findExpected()

	status := v1alpha1.ClusterBootstrapReportStatus{
		ObservedGeneration: in.Generation,
		LastHandledRequest: in.Request,
		Conditions:         slices.Clone(in.Previous.Conditions),
	}
	e.setGate(&status, v1alpha1.ConditionLogsAvailable, e.logsAvailable())
	e.setGate(&status, v1alpha1.ConditionComponentsInstalled, e.componentsInstalled())
	webhooksReady := e.webhooksReady()
	e.setGate(&status, v1alpha1.ConditionWebhooksReady, webhooksReady)
	if len(in.Spec.Workloads.Expected) > 0 {
		e.setGate(&status, v1alpha1.ConditionWorkloadsReady, e.workloadsReady(missingWorkloads))
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionWorkloadsReady)
	}
	e.setGate(&status, v1alpha1.ConditionEtcdHealthy, e.etcdHealthy())
	e.conclude(&status)

	var bytes int
	if !in.ConditionsOnly {
		bytes = e.fillLists(&status)
	}
	return Result{
		Status: status, Bytes: bytes, Expires: e.expires, StableSince: e.stableSince, Wants: e.wants(), Rulings: e.rulings(),
		Withheld: len(e.withheld) > 0, MayOpen: e.mayOpen, WebhooksFail: webhooksReady.reason == v1alpha1.ReasonWebhookFailing,
	}
}

func (e *evaluation) fillLists(status *v1alpha1.ClusterBootstrapReportStatus) (bytes int) {
	if e.listsOnlyJudged() {
		e.fillGateLists(status)
	} else {
		e.fillHistory(status)
	}
	summarize(status)
	return fit(status, e.MaxBytes, func(g *v1alpha1.WebhookGap) bool {
		w := v1alpha1.Webhook{Name: g.Webhook, Configuration: g.Configuration, Service: g.Service, FailurePolicy: g.FailurePolicy}
		return e.selects(&w)
	})
}

func (e *evaluation) fillHistory(status *v1alpha1.ClusterBootstrapReportStatus) {
	status.Coverage, status.APIServers, status.Components = e.coverage(), e.apiServers(), e.listComponents(every)
	status.Webhooks, status.WebhookGaps, status.WebhookDowntime = e.listWebhooks(), e.listGaps(every), e.listDowntime(every)
	status.Etcd.Episodes = e.listEpisodes(every)
	path := e.findPath()
	e.listPath(status, path)
	awaited := maps.Clone(e.expected)
	for _, s := range path {
		awaited[s.Workload] = true
	}
	e.listWorkloads(status, e.placement.all, awaited)
	e.setReadyAt(status.Components, status.WebhookGaps, status.WebhookDowntime)
	e.countEvicted(status)
}

// before reports whether a deadline is still ahead, and makes the status expire at it.
func (e *evaluation) before(deadline time.Time) bool {
	ahead := e.Now.Before(deadline)
	if ahead {
		e.expires = evidence.Earliest(e.expires, deadline)
	}
	return ahead
}

// onOurClock takes a time from an object to the operator's clock.
func (e *evaluation) onOurClock(t time.Time) time.Time {
	if e.Cluster == nil || t.IsZero() {
		return t
	}
	return t.Add(e.Cluster.OperatorAhead)
}

// listed reports whether a stretch of history overlaps the spec's since and until.
func (e *evaluation) listed(from, to time.Time) bool {
	return (e.Spec.Since == nil || !to.Before(e.Spec.Since.Time)) && (e.Spec.Until == nil || !from.After(e.Spec.Until.Time))
}

// was returns a condition as it is stored, or nil if that is from before the arming.
func (e *evaluation) was(condition string) *metav1.Condition {
	if c := meta.FindStatusCondition(e.Previous.Conditions, condition); c != nil && !e.rearmed && c.ObservedGeneration == e.Generation {
		return c
	}
	return nil
}

func (e *evaluation) wasTrue(condition string) bool {
	c := e.was(condition)
	return c != nil && c.Status == metav1.ConditionTrue
}

func (e *evaluation) setGate(status *v1alpha1.ClusterBootstrapReportStatus, condition string, v verdict) {
	if e.Unconfirmed && v.isTrue() && !e.wasTrue(condition) {
		e.withheld = append(e.withheld, condition)
		v = conditionUnknown(v1alpha1.ReasonPending, "Waiting for the operator to catch up with the cluster.")
		if was := e.was(condition); was != nil {
			v = verdictOf(was)
		}
	}
	e.set(status, condition, v)
}

func (e *evaluation) set(status *v1alpha1.ClusterBootstrapReportStatus, condition string, v verdict) {
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type:               condition,
		Status:             v.status,
		Reason:             v.reason,
		Message:            plain(v.message),
		ObservedGeneration: e.Generation,
		LastTransitionTime: metav1.NewTime(e.Now.UTC().Truncate(time.Second)),
	})
}

func (e *evaluation) countEvicted(status *v1alpha1.ClusterBootstrapReportStatus) {
	sum, omitted := &status.Summary, &status.Omitted
	evicted := e.History.Evicted
	omitted.APIServers, omitted.Holes, omitted.WebhookDowntime = evicted.Processes, evicted.Holes, evicted.Downtime
	// Evicted history has totals only, which cannot be cut in time.
	if !evicted.From.IsZero() && e.listed(evicted.From, evicted.To) {
		omitted.WebhookGaps, omitted.EtcdEpisodes = evicted.Gaps, evicted.Episodes
		sum.FailedWebhookCalls = evicted.FailedClosed + evicted.FailedOpen
		sum.FailedOpenWebhookCalls = evicted.FailedOpen
		sum.WorstEtcdLatencyMillis = evicted.WorstLatency.Milliseconds()
	}
	sum.ComponentsAtLeast = evicted.Installs > 0
}

func summarize(status *v1alpha1.ClusterBootstrapReportStatus) {
	sum, omitted := &status.Summary, &status.Omitted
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
