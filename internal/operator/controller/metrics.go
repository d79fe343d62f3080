package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/version"
)

// No label takes its value from a log or a webhook, so the number of series depends only on the number of reports.
var (
	conditions = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bootreport_report_condition", Help: "1 if a report's condition has this status, as the operator judges it now.",
	}, []string{"report", "type", "status"})
	writes = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "bootreport_writes_total", Help: "Statuses and checkpoints written.",
	}, []string{"object"})
	writtenBytes = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "bootreport_written_bytes_total", Help: "Bytes of statuses and checkpoints written.",
	}, []string{"object"})
	writeErrors = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "bootreport_write_errors_total", Help: "Writes of statuses and checkpoints that failed.",
	}, []string{"object"})

	buildInfo     = prometheus.NewDesc("bootreport_build_info", "The operator's version.", []string{"version"}, nil)
	apiServerPods = prometheus.NewDesc("bootreport_apiserver_pods", "kube-apiserver pods that the operator has found.", nil, nil)
	components    = prometheus.NewDesc("bootreport_components", "Components in the history.", nil, nil)
	openGaps      = prometheus.NewDesc("bootreport_webhook_gaps_open", "Webhook gaps that are open under the default spec.", nil, nil)
	webhooks      = prometheus.NewDesc("bootreport_webhooks", "Registered webhooks, as probes and counters show them.", []string{"state"}, nil)
	failedCalls   = prometheus.NewDesc("bootreport_webhook_failed_calls_total", "Failed calls to admission webhooks in the history.", []string{"policy"}, nil)
	etcdEpisodes  = prometheus.NewDesc("bootreport_etcd_episodes", "etcd stalls and outages in the history.", nil, nil)
	stuckRoots    = prometheus.NewDesc("bootreport_stuck_roots", "Roots that installs are stuck on.", nil, nil)
	logLines      = prometheus.NewDesc("bootreport_log_lines_total", "Log lines read by this process.", nil, nil)
	holes         = prometheus.NewDesc("bootreport_coverage_holes", "Stretches of log that could not be read.", nil, nil)
)

func observeConditions(name string, all []metav1.Condition) {
	statuses := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}
	set := func(condition string, current metav1.ConditionStatus) {
		for _, status := range statuses {
			value := 0.0
			if status == current {
				value = 1
			}
			conditions.WithLabelValues(name, condition, string(status)).Set(value)
		}
	}
	stalled := metav1.ConditionFalse
	for _, c := range all {
		if c.Type == v1alpha1.ConditionStalled {
			stalled = c.Status
		} else {
			set(c.Type, c.Status)
		}
	}
	set(v1alpha1.ConditionStalled, stalled)
	for _, condition := range v1alpha1.RequirableConditions() {
		if meta.FindStatusCondition(all, condition) != nil {
			continue
		}
		for _, status := range statuses {
			conditions.DeleteLabelValues(name, condition, string(status))
		}
	}
}

func forgetConditions(name string) { conditions.DeletePartialMatch(prometheus.Labels{"report": name}) }

func observeWrite(object string, bytes int, err error) {
	if err != nil {
		writeErrors.WithLabelValues(object).Inc()
		return
	}
	writes.WithLabelValues(object).Inc()
	writtenBytes.WithLabelValues(object).Add(float64(bytes))
}

// collector reads the cluster-wide figures from the evidence when it is scraped.
type collector struct {
	reconciler *reconciler
	lines      func() uint64
	// restored is closed once the observer has its checkpoint.
	restored <-chan struct{}
}

func registerMetrics(registry prometheus.Registerer, c collector) {
	registry.MustRegister(conditions, writes, writtenBytes, writeErrors, c)
	for _, counter := range []*prometheus.CounterVec{writes, writtenBytes, writeErrors} {
		counter.WithLabelValues("status")
		counter.WithLabelValues("checkpoint")
	}
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{buildInfo, apiServerPods, components, openGaps, webhooks, failedCalls, etcdEpisodes, stuckRoots, logLines, holes} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge(buildInfo, 1, version.String())
	select {
	case <-c.restored:
	default:
		return // A standby has no evidence, and zeros would say that all is well.
	}

	result := c.reconciler.overview()
	status := result.Status
	sum := status.Summary
	gauge(apiServerPods, int64(len(c.reconciler.observer.Snapshot().Cluster.ControlPlane.APIServers)))
	gauge(components, sum.Components)
	gauge(openGaps, sum.OpenWebhookGaps)
	gauge(etcdEpisodes, sum.EtcdEpisodes)
	gauge(holes, int64(len(status.Coverage.Holes))+status.Omitted.Holes)
	if status.KnowsRoots() {
		gauge(stuckRoots, int64(len(status.Stuck))+status.Omitted.Stuck)
	}
	counter(failedCalls, sum.FailedOpenWebhookCalls, string(v1alpha1.PolicyIgnore))
	counter(failedCalls, sum.FailedWebhookCalls-sum.FailedOpenWebhookCalls, string(v1alpha1.PolicyFail))
	counter(logLines, int64(c.lines()))
	byState := map[v1alpha1.WebhookState]int64{
		v1alpha1.WebhookReady: 0, v1alpha1.WebhookNotReady: 0, v1alpha1.WebhookUnverified: 0, v1alpha1.WebhookPending: 0,
	}
	for _, ruling := range result.Rulings {
		byState[ruling.State]++
	}
	for state, n := range byState {
		gauge(webhooks, n, string(state))
	}
}
