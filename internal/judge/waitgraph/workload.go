package waitgraph

import (
	"cmp"
	"slices"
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
		n.since = time.Time{}
	case (wait.Cause == v1alpha1.WaitCrashLoop || wait.Cause == v1alpha1.WaitEvicted) && !w.FailedAt.IsZero():
		n.Detail = "has failed for good: " + n.Detail
	case w.Idle:
		n.Cause, n.patience = v1alpha1.StuckSuspended, resource.Patience
	case w.LacksPods && !isFirstInstall(w) && w.DisturbedAt.IsZero():
		n.patience = resource.EndlessPatience // Nothing shows since when it has lacked them.
	case wait.Cause == v1alpha1.WaitJob, wait == workload.Queued:
		n.patience = jobPatience
	case wait.Cause != v1alpha1.WaitImagePull && wait.Cause != v1alpha1.WaitImagePullQueue && isFirstInstall(w):
		// A large image takes minutes, and so does a later rollout, which replaces one pod after another.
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
	case w.Report != "" && isOnlyWaiting(w):
		b.linkNamed(n, reportKey(w.Report), n.since)
	case wait.On.Kind == resource.KindNode:
		b.linkNode(n, wait.On.Name)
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
	case wait.MayLackNode():
		b.lookForNodes(n)
	case wait.Subcause == v1alpha1.SubSchedulerLate:
		b.linkController(n, []string{"kube-scheduler"}, true)
	case wait.Cause == v1alpha1.WaitUnknown && w.Links == nil:
		b.linkController(n, []string{"kube-controller-manager"}, true)
	}
	switch {
	case links.Node == "", wait.On.Kind == resource.KindNode:
	case wait.Cause == v1alpha1.WaitNetwork:
		b.linkNode(n, links.Node)
	case !wait.Fails:
		b.lookForNodes(n) // Its node may be lost.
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

// lookForNodes has the Nodes listed. A workload's wait then names the one that is its cause.
func (b *builder) lookForNodes(n *node) {
	b.lookForKind(n, resource.Key{Kind: resource.KindNode}, time.Time{})
}

// linkNode makes a workload wait for a node that is not ready. Nodes with the same trouble are one root.
func (b *builder) linkNode(n *node, name string) {
	key := resource.Key{Kind: resource.KindNode, Name: name}
	own := b.Resources[key]
	if own == nil {
		if b.lookForKind(n, key, time.Time{}) != isUnknown && n.workload.Steady.Cause == v1alpha1.WaitNode {
			unseen, _ := b.nodeAt(key)
			unseen.setFailure(v1alpha1.StuckNodeNotReady, "is lost or not ready: its pods are marked unready, although their containers were ready")
			unseen.since = evidence.Earliest(unseen.since, n.since)
			n.waitFor(unseen, false)
		}
		return
	}
	if own.State != resource.Working {
		return
	}
	n.waitFor(b.resourceNode(b.firstAlike(own)), false)
}

// firstAlike returns the unready node that stands for all with the same trouble. Each one that is lost stands for itself.
func (b *builder) firstAlike(own *resource.Resource) *resource.Resource {
	if own.Failure != nil {
		return own
	}
	return b.unready[slices.IndexFunc(b.unready, func(r *resource.Resource) bool {
		return r.Kind == resource.KindNode && r.State == resource.Working && r.Failure == nil && r.Delay.Detail == own.Delay.Detail
	})]
}
