package waitgraph

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// linkPodsOf makes a node wait for a Service to have an endpoint.
func (b *builder) linkPodsOf(from *node, key resource.Key) presence {
	service := b.Resources[key]
	if service == nil {
		return b.linkNeeded(from, key)
	}
	if len(service.Selector) == 0 {
		return isUnknown
	}
	behind := b.Selected(workload.Selection{Namespace: key.Namespace, Selector: service.Selector})
	if i := slices.IndexFunc(behind, func(w *workload.Workload) bool { return !isDown(w) }); i >= 0 {
		from.noteReady(behind[i].Since)
		return isReady
	}
	if len(behind) == 0 && (b.HasReadyStrays[key.Namespace] || (b.isSaved && len(b.Workloads) == 0)) {
		return isUnknown
	}
	n, isNew := b.podsNode(key, from.since)
	if isNew {
		n.setDelay(resource.Delay{Trouble: resource.Trouble{Cause: v1alpha1.StuckNoPods, Detail: "selects no workload"}, Patience: resource.Patience})
		for _, w := range behind {
			b.linkDown(n, w, false)
		}
	}
	from.waitFor(n, false)
	return isUnready
}

func isDown(w *workload.Workload) bool { return w.Steady.State != v1alpha1.WorkloadReady || w.NoPods }

// linkDown makes a node wait for a workload that is down. One that is scaled to zero is trouble only since it is needed.
func (b *builder) linkDown(from *node, w *workload.Workload, inferred bool) {
	n := b.workloadNode(w)
	if n.Cause == v1alpha1.StuckScaledToZero {
		n.since = evidence.Earliest(n.since, from.since)
	}
	from.waitFor(n, inferred)
}

func (b *builder) podsNode(service resource.Key, since time.Time) (_ *node, isNew bool) {
	n := b.podsOf[service]
	if isNew = n == nil; isNew {
		n = b.add(&node{key: service})
		b.podsOf[service] = n
	}
	n.since = evidence.Earliest(n.since, since)
	return n, isNew
}

// linkWebhook makes a node wait for the Service of a webhook that failed at some time. It returns isReady if the pods have
// become ready since.
func (b *builder) linkWebhook(from *node, service resource.Key, detail string, failedAt time.Time) presence {
	found := b.linkPodsOf(from, service)
	if found == isUnready {
		last := from.edges[len(from.edges)-1].to
		last.fails = last.fails || len(last.edges) == 0
	}
	if found != isReady || !from.inputsReadyAt.Before(failedAt.Add(-workload.MaxUnexplained)) {
		return found
	}
	n, _ := b.podsNode(service, from.since)
	n.setFailure(v1alpha1.StuckWebhookFails, "has ready pods, but "+detail)
	n.Quote = cmp.Or(n.Quote, from.Quote)
	from.waitFor(n, false)
	return isUnready
}
