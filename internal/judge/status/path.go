package status

import (
	"cmp"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
)

// webhookOutages joins what the logs and the probes know of webhooks.
func (e *evaluation) webhookOutages() criticalpath.Outages {
	if e.outages != nil {
		return e.outages
	}
	e.outages = criticalpath.Outages{}
	for _, g := range e.gaps {
		if g.FailedClosedCalls > 0 && g.Type != v1alpha1.GapAPIService {
			e.outages = append(e.outages, criticalpath.Outage{Webhook: g.Webhook, From: g.First, To: g.Last.At})
		}
	}
	for _, d := range e.History.Downtime {
		e.outages = append(e.outages, criticalpath.Outage{Webhook: d.Webhook, From: d.From, To: d.To, Probed: true})
	}
	return e.outages
}

// clusterNow is the present on the clock of the objects.
func (e *evaluation) clusterNow() time.Time {
	if e.Cluster != nil {
		return e.Now.Add(-e.Cluster.OperatorAhead)
	}
	return e.Workloads.Saved.End
}

func (e *evaluation) findPath() []criticalpath.Segment {
	if e.Workloads == nil {
		return nil
	}
	chain := e.placement.chain()
	if e.Spec.Since != nil || e.Spec.Until != nil {
		var since, until time.Time
		if e.Spec.Since != nil {
			since = e.Spec.Since.Time
		}
		if e.Spec.Until != nil {
			until = e.Spec.Until.Time
		}
		chain = criticalpath.ChainOf(e.Workloads.Snapshot, since, until)
	}
	around := criticalpath.Surroundings{Now: e.clusterNow().Truncate(time.Second), Outages: e.webhookOutages()}
	if e.Spec.Until != nil {
		around.Now = evidence.Earliest(around.Now, e.Spec.Until.Time)
	}
	if processes := e.History.Processes; len(processes) > 0 && processes[0].FirstBoot {
		around.Started, around.Serving = processes[0].Started, processes[0].Serving
	}
	return chain.Segments(around)
}

// listPath gives the path at most about a quarter of the status. It cannot be cut like the other lists, since it has no holes.
func (e *evaluation) listPath(status *v1alpha1.ClusterBootstrapReportStatus, path []criticalpath.Segment) {
	const bytesPerSegment = 4 * 250
	short := criticalpath.Shorten(path, min(v1alpha1.MaxPathSegments, cmp.Or(e.MaxBytes, DefaultMaxBytes)/bytesPerSegment+2))
	status.Omitted.CriticalPath = int64(len(path) - len(short))
	for _, s := range short {
		out := v1alpha1.PathSegment{From: micro(s.From), To: micro(s.To), Cause: s.Cause, Detail: s.Detail, Inferred: s.Inferred, Ongoing: s.Ongoing}
		if s.Workload != nil {
			out.Workload, out.Component = s.Workload.String(), e.placement.component[s.Workload]
		}
		if out.To.After(out.From.Time) {
			status.CriticalPath = append(status.CriticalPath, out)
		}
	}
}
