package waitgraph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// jobPatience is for a Job that runs. It may be a migration, and nothing shows whether it gets on.
const jobPatience = 30 * time.Minute

func (b *builder) workloadNode(w *workload.Workload) *node {
	n, isNew := b.nodeAt(w.Key)
	if !isNew {
		return n
	}
	wait := w.Steady.Wait
	n.workload, n.since, n.fails = w, w.Since, wait.Fails
	n.Cause, n.Detail, n.patience = v1alpha1.StuckCause(wait.Cause), phrase.Waiting(wait.Cause, wait.Detail), resource.LongPatience
	switch {
	case w.Steady.State == v1alpha1.WorkloadReady:
		n.setFailure(v1alpha1.StuckScaledToZero, "is scaled to zero")
	case wait.Cause == v1alpha1.WaitCrashLoop && !w.FailedAt.IsZero():
		n.Detail = "has failed for good: " + n.Detail
	case w.Idle:
		n.Cause, n.patience = v1alpha1.StuckSuspended, resource.Patience
	case w.LacksPods && !isFirstInstall(w) && w.DisturbedAt.IsZero():
		n.patience = resource.EndlessPatience
	case wait.Cause == v1alpha1.WaitJob, wait == workload.Queued:
		n.patience = jobPatience
	case wait.Cause != v1alpha1.WaitImagePull && wait.Cause != v1alpha1.WaitImagePullQueue && isFirstInstall(w):
		n.patience = resource.Patience
	}
	return n
}

func (b *builder) followWorkload(n *node) {
	w := n.workload
	wait, links := w.Steady.Wait, cmp.Or(w.Links, &workload.Links{})
	if w.Report != "" {
		n.reports = append(n.reports, w.Report)
	}
	switch {
	case w.Report != "" && b.isOnlyWaiting(w):
		b.linkNamed(n, reportKey(w.Report), n.since)
	case wait.Cause != v1alpha1.WaitWebhook && !wait.On.IsZero():
		b.linkMissing(n, wait.On)
	case wait.Cause == v1alpha1.WaitWebhook && !wait.On.IsZero():
		if b.linkWebhook(n, wait.On, "calls of webhook "+wait.Webhook+" fail", n.since) == isReady {
			n.fails, n.patience = false, resource.Patience // Its controller will try again.
		}
	case wait.Cause == v1alpha1.WaitVolume:
		for _, claim := range links.Claims {
			b.linkNeeded(n, claim)
		}
	case wait.Cause == v1alpha1.WaitInitContainer, wait.Cause == v1alpha1.WaitCrashLoop:
		b.followInitContainers(n, links)
	case wait.Cause == v1alpha1.WaitUnschedulable && wait.Fails:
		if strings.Contains(wait.Detail, "node.kubernetes.io/not-ready") || strings.Contains(wait.Detail, "node.kubernetes.io/unreachable") {
			b.linkNode(n, "", false)
		}
	case wait.Cause == v1alpha1.WaitUnschedulable && wait != workload.Queued:
		b.linkController(n, []string{"kube-scheduler"}, true)
	case wait.Cause == v1alpha1.WaitUnknown && w.Links == nil:
		b.linkController(n, []string{"kube-controller-manager"}, true)
	}
	if links.Node != "" && (wait.Cause == v1alpha1.WaitNetwork || !wait.Fails) {
		b.linkNode(n, links.Node, wait.Cause != v1alpha1.WaitNetwork)
	}
}

func (b *builder) followInitContainers(n *node, links *workload.Links) {
	for _, key := range links.Awaited {
		if key.Kind == resource.KindService {
			b.linkPodsOf(n, key)
		} else {
			b.linkNeeded(n, key)
		}
	}
	for _, selection := range links.AwaitedPods {
		for _, w := range b.Selected(selection) {
			b.link(n, w.Key)
		}
	}
	for _, host := range links.Hosts {
		if b.Resources[host] != nil { // Otherwise it may be a host outside the cluster.
			b.linkPodsOf(n, host)
		}
	}
}

// linkNode makes a workload wait for its pod's node, or for any if it has none. Nodes with the same trouble are one root.
func (b *builder) linkNode(n *node, name string, onlyIfLost bool) {
	own := b.Resources[resource.Key{Kind: resource.KindNode, Name: name}]
	if own == nil {
		b.lookForKind(n, resource.Key{Kind: resource.KindNode}, time.Time{})
	}
	if name != "" && (own == nil || own.State == resource.Ready || (onlyIfLost && own.Failure == nil)) {
		return
	}
	// Nodes have no namespace, and so come first.
	for _, r := range b.unready {
		if r.Namespace != "" {
			return
		}
		if r.Kind == resource.KindNode && r.State == resource.Working && (own == nil || r == own || (own.Failure == nil && r.Failure == nil && r.Delay.Detail == own.Delay.Detail)) {
			n.waitFor(b.resourceNode(r), false)
			return
		}
	}
}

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
	if len(behind) == 0 && (b.HasReadyStrays[key.Namespace] || (b.access == nil && len(b.Workloads) == 0)) {
		return isUnknown
	}
	n, isNew := b.podsNode(key, from.since)
	if isNew {
		n.setDelay(resource.Delay{Trouble: resource.Trouble{Cause: v1alpha1.StuckNoPods, Detail: "selects no workload"}, Patience: resource.Patience})
		for _, w := range behind {
			n.waitFor(b.workloadNode(w), false)
		}
	}
	from.waitFor(n, false)
	return isUnready
}

func isDown(w *workload.Workload) bool { return w.Steady.State != v1alpha1.WorkloadReady || w.NoPods }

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
	if found != isReady || !from.inputsReadyAt.Before(failedAt.Add(-workload.Blur)) {
		return found
	}
	n, _ := b.podsNode(service, from.since)
	n.setFailure(v1alpha1.StuckWebhookFails, "has ready pods, but "+detail)
	n.Quote = cmp.Or(n.Quote, from.Quote)
	from.waitFor(n, false)
	return isUnready
}

// linkController makes a node wait for the workload that serves it, if that is down. It goes by the first name that any workload
// has. A loose match also takes a name for the beginning of a workload's, or for its release or namespace.
func (b *builder) linkController(n *node, names []string, loose bool) {
	for _, name := range names {
		found := b.workloadsCalled(name, false)
		if len(found) == 0 && loose {
			found = b.workloadsCalled(name, true)
		}
		for _, w := range found {
			if isDown(w) && w != n.workload && (n.key.Kind != resource.KindNode || w.Kind == resource.KindDaemonSet) {
				n.waitFor(b.workloadNode(w), true)
			}
		}
		if len(found) > 0 {
			return
		}
	}
}

func (b *builder) workloadsCalled(name string, loose bool) []*workload.Workload {
	id := name
	if loose {
		id += "*"
	}
	found, known := b.controllers[id]
	if known || name == "" {
		return found
	}
	for _, w := range slices.Concat(b.Workloads, b.StrayPods) {
		isAlike := strings.HasPrefix(w.Name, name+"-") || strings.TrimSuffix(w.Namespace, "-system") == name ||
			slices.Contains([]string{w.Hints.Release, w.Hints.Instance, w.Hints.PartOf}, name)
		if w.Kind != resource.KindJob && (isCalled(w, name) || (loose && isAlike)) {
			found = append(found, w)
		}
	}
	b.controllers[id] = found
	return found
}

func isCalled(w *workload.Workload, name string) bool { return w.Name == name || w.Hints.App == name }
