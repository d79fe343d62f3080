package waitgraph

import (
	"cmp"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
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
		n.since = time.Time{}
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
		if r.Kind == resource.KindNode && r.State == resource.Working && (own == nil || r == own || isAlike(r, own)) {
			n.waitFor(b.resourceNode(r), false)
			return
		}
	}
}

// isAlike reports whether two nodes are not ready for the same reason. Each one that is lost is a matter of its own.
func isAlike(a, b *resource.Resource) bool {
	return a.Failure == nil && b.Failure == nil && a.Delay.Detail == b.Delay.Detail
}
