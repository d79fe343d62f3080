package workload

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// nodes has what Nodes add to the track of a pod. Neither its status nor its Events say that its node is the cause.
type nodes struct {
	byName map[string]*resource.Resource
	// unready are sorted by name. They are out of date while changed is true.
	unready []*resource.Resource
	changed bool
}

func (n *nodes) set(node *resource.Resource) {
	old := n.byName[node.Name]
	n.byName[node.Name] = node
	n.changed = n.changed || old == nil || old.State != node.State || old.NodeTrouble != node.NodeTrouble
}

func (n *nodes) remove(node *resource.Resource) {
	delete(n.byName, node.Name)
	n.changed = true
}

// refresh reports whether any has changed since the last call.
func (n *nodes) refresh() bool {
	if !n.changed {
		return false
	}
	n.unready = slices.DeleteFunc(slices.Collect(maps.Values(n.byName)), func(node *resource.Resource) bool { return node.State != resource.Working })
	slices.SortFunc(n.unready, func(a, b *resource.Resource) int { return a.Compare(b.Key) })
	n.changed = false
	return true
}

// isMarkedUnready reports whether the node controller has marked a pod unready. It leaves the containers as their kubelet last saw them.
func (p *Pod) isMarkedUnready() bool {
	return !p.containersReady.IsZero() && p.unreadySince.After(p.containersReady)
}

// isStuckTerminating reports whether a pod is terminating on a node that cannot confirm its end. A StatefulSet waits for that for ever.
func (n *nodes) isStuckTerminating(pod *Pod) bool {
	node := n.byName[pod.Node]
	if node == nil {
		return !pod.deleteBy.IsZero() && pod.isMarkedUnready()
	}
	return !pod.deleteBy.IsZero() && node.NodeTrouble == v1alpha1.SubNodeLost
}

// explain ends the track of a pod that is still awaited in the trouble of its node, or of one that it could have had.
func (n *nodes) explain(track Track, pod *Pod) Track {
	last, own := track[len(track)-1], n.byName[pod.Node]
	switch {
	case pod.ready(), pod.Over && !n.isStuckTerminating(pod):
	case pod.Node == "":
		if node := n.missedBy(pod, last.Wait); node != nil {
			wait := troubleOfNode(v1alpha1.WaitUnschedulable, node)
			wait.Detail = "its pod cannot be scheduled, and " + wait.Detail
			return track.With(evidence.Latest(last.From, node.Since), time.Time{}, wait)
		}
	case own == nil && pod.isMarkedUnready():
		return track.With(pod.unreadySince, time.Time{}, Wait{
			Cause: v1alpha1.WaitNode, On: resource.Key{Kind: resource.KindNode, Name: pod.Node}, Fails: true,
			Detail: "node " + pod.Node + " is lost or not ready",
		})
	case own == nil, own.State != resource.Working:
	case own.NodeTrouble == v1alpha1.SubNodeLost, pod.isMarkedUnready():
		return track.With(own.Since, time.Time{}, troubleOfNode(v1alpha1.WaitNode, own))
	case own.NodeTrouble == v1alpha1.SubNoCNI && !pod.hostNetwork && (last.Cause == v1alpha1.WaitNetwork || last.Wait == notStarted):
		return track.With(last.From, time.Time{}, noCNI)
	}
	return track
}

func troubleOfNode(cause v1alpha1.WaitCause, node *resource.Resource) Wait {
	detail := node.Delay.Detail
	if node.Failure != nil {
		detail = node.Failure.Detail
	}
	return Wait{Cause: cause, Subcause: node.NodeTrouble, On: node.Key, Detail: "node " + name(node.Name) + " " + detail, Fails: true}
}

var hidesTaint = regexp.MustCompile(unnamedTaint)

// MayLackNode reports whether the scheduler has refused a pod for what may be the taint of a node that is not ready.
func (w Wait) MayLackNode() bool {
	return w.Cause == v1alpha1.WaitUnschedulable && (w.namesNodeTaint() || hidesTaint.MatchString(w.Detail))
}

func (w Wait) namesNodeTaint() bool {
	return w.Subcause == v1alpha1.SubNodeLost || w.Subcause == v1alpha1.SubNodeNotReady || w.Subcause == v1alpha1.SubNoCNI
}

// missedBy returns the unready node whose taint keeps a pod from being scheduled, or nil.
func (n *nodes) missedBy(pod *Pod, wait Wait) *resource.Resource {
	if !wait.MayLackNode() {
		return nil
	}
	for _, node := range n.unready {
		if wait.namesNodeTaint() && (node.NodeTrouble == v1alpha1.SubNodeLost) == (wait.Subcause == v1alpha1.SubNodeLost) {
			return node
		}
		// A node that was still Ready while the pod waited is not what it lacks.
		if !wait.namesNodeTaint() && node.Since.Before(evidence.Latest(pod.Created, node.Created).Add(longAfter)) {
			return node
		}
	}
	return nil
}

// explainPast names the taint that the scheduler did not, if a pod was scheduled as soon as its node had become Ready.
func (n *nodes) explainPast(track Track, pod *Pod) Track {
	own := n.byName[pod.Node]
	if own == nil || own.State != resource.Ready || own.Since.Sub(pod.Created) <= MaxUnexplained || pod.Scheduled.Sub(own.Since).Abs() > maxPodGap {
		return track
	}
	if wait := track.At(pod.Created); wait != unscheduled && !wait.MayLackNode() {
		return track
	}
	return track.With(pod.Created, pod.Scheduled, Wait{
		Cause: v1alpha1.WaitUnschedulable, Subcause: v1alpha1.SubNodeNotReady, Detail: "node " + pod.Node + " was not ready yet", Fails: true,
	})
}
