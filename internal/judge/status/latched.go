package status

import (
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// listsOnlyJudged reports whether this is a latched gate that the operator keeps. The overview beside it has the history.
func (e *evaluation) listsOnlyJudged() bool { return e.Spec.Latch && e.Generation > 0 }

// fillGateLists lists only what a latched gate judges, so that news of the rest of the cluster causes no write.
func (e *evaluation) fillGateLists(status *v1alpha1.ClusterBootstrapReportStatus) {
	// Without from and firstBoot, no reader takes the lists for a complete history.
	status.Coverage = v1alpha1.Coverage{EtcdLatencySources: e.workingSources(), BlindSpots: e.blindSpots()}
	workloads := map[*workload.Workload]bool{}
	for w := range e.expected {
		workloads[w] = true
	}
	owners := map[string]bool{}
	if e.gatesOnWebhooks() || len(e.Spec.Webhooks.Expected) > 0 {
		for _, w := range e.webhooks {
			if w.registered() && w.selected {
				status.Webhooks = append(status.Webhooks, w.Webhook)
				owners[e.grouping.ownerOf(w.Name, w.Service, w.Configuration)] = true
				for _, server := range e.behind(w) {
					workloads[server] = true
				}
			}
		}
		status.WebhookGaps, status.WebhookDowntime = e.listGaps(e.selectsGap), e.listDowntime(e.selectsDowntime())
	}
	e.listWorkloads(status, slices.DeleteFunc(slices.Clone(e.placement.all), func(w placed) bool { return !workloads[w.Workload] }), workloads)
	for w := range workloads {
		owners[e.placement.component[w]] = true
	}
	status.Components = e.listComponents(func(c *v1alpha1.Component) bool { return owners[c.Name] || e.expectsComponent(c) })
	if slices.ContainsFunc(status.Components, func(c v1alpha1.Component) bool { return !e.placement.readyAt[c.Name].IsZero() }) {
		// A component is not ready while one of its webhooks is down, even if this gate does not judge that one.
		e.setReadyAt(status.Components, e.listGaps(every), e.listDowntime(every))
	}
	if slices.Contains(e.Spec.ReadyWhen, v1alpha1.ConditionEtcdHealthy) && (e.clusterOutage() != nil || e.tooManySlowRequests()) {
		status.Etcd.Episodes = e.listEpisodes(e.countsAgainstEtcd)
	}
}

func every[T any](T) bool { return true }

func (e *evaluation) selectsGap(g gap) bool {
	if len(g.owners) > 0 {
		return slices.ContainsFunc(g.owners, func(w *webhook) bool { return w.selected })
	}
	// An open gap is judged without its configuration, which is gone.
	w := g.asWebhook()
	selected := e.selects(&w)
	w.Configuration = e.History.Configurations[g.Webhook]
	return selected || e.selects(&w)
}

// selectsDowntime goes by the registered webhook if there is one, since downtime does not record a kind or a failure policy.
func (e *evaluation) selectsDowntime() func(*ledger.Downtime) bool {
	type key struct{ name, service string }
	selected := make(map[key]bool, len(e.webhooks))
	for _, w := range e.webhooks {
		selected[key{w.Name, w.Service}] = selected[key{w.Name, w.Service}] || w.selected
	}
	return func(d *ledger.Downtime) bool {
		if is, known := selected[key{d.Webhook, d.Service}]; known {
			return is
		}
		return e.selects(&v1alpha1.Webhook{Name: d.Webhook, Configuration: d.Configuration, Service: d.Service})
	}
}

func (e *evaluation) expectsComponent(c *v1alpha1.Component) bool {
	return slices.ContainsFunc(e.Spec.Components.Expected, func(glob string) bool {
		isName := func(name string) bool { return component.Match(glob, name) }
		isPart := func(part v1alpha1.Evidence) bool { return isName(part.Name) }
		return isName(c.Name) || slices.ContainsFunc(c.Aliases, isName) || slices.ContainsFunc(c.APIGroups, isPart) ||
			slices.ContainsFunc(c.Services, isPart) || slices.ContainsFunc(c.UsedAPIGroups, isPart)
	})
}

// countsAgainstEtcd reports whether an episode has an outage of the cluster, or a request over the limit, within the window.
func (e *evaluation) countsAgainstEtcd(episode *ledger.Episode) bool {
	window := e.Spec.Etcd.Window.Duration
	return e.before(e.outageEnd(episode).Add(window)) || slices.ContainsFunc(episode.Spans, func(s ledger.Span) bool {
		failed := slices.Contains(s.Causes, v1alpha1.EtcdTimedOut) || slices.Contains(s.Causes, v1alpha1.EtcdOverloaded)
		return (failed || s.Worst >= e.Spec.Etcd.MaxLatency.Duration) && e.before(s.End.Add(s.Skew+window))
	})
}
