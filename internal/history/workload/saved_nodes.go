package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/phrase"
)

// This file makes up the unready Nodes that a table or a kubelet's log shows.

// NodeRow is one row of kubectl get nodes.
type NodeRow struct {
	Name    string
	IsReady bool
	Age     Age
}

// maxNewNodeAge is the age up to which an unready node is taken never to have been ready. A table does not say since when, and an
// older node may only be restarting.
const maxNewNodeAge = 24 * time.Hour

// addListedNodes takes the printouts latest first, and the Nodes of which more is known. Only a file's last table
// counts, since an earlier one may show a node that has been replaced.
func (s *Saved) addListedNodes(printouts []*Printout, printedAt map[*Printout]time.Time, known map[resource.Key]bool) {
	isUnready := func(row PodRow) bool { return !row.AllReady && row.Status != "Completed" }
	isFileDone := map[int]bool{}
	for _, p := range printouts {
		if len(p.Rows) > 0 && !slices.ContainsFunc(p.Rows, isUnready) {
			return // All pods run, so a node of an earlier table has probably been fixed.
		}
		if !p.ListsNodes || isFileDone[p.File] {
			continue
		}
		isFileDone[p.File] = true
		for _, row := range slices.Backward(p.Nodes) {
			key := resource.KeyOf(resource.KindNode, "", row.Name)
			if !known[key] && !row.IsReady && row.Age.Least <= maxNewNodeAge {
				s.add(unreadyNode(row.Name, printedAt[p].Add(-row.Age.Least), "NotReady", ""))
				s.HasAges, s.HasInferredPods = true, true
			}
			known[key] = true
		}
	}
}

// statusPeriod is the time within which a kubelet that is back reports its node.
const statusPeriod = 40 * time.Second

// addNodesOfKubelets makes an unready Node of each kubelet that is dead or has no network. Of two logs of one kubelet, the one
// that ends later counts.
func (s *Saved) addNodesOfKubelets() {
	latest := map[string]*evidence.KubeletLog{}
	for _, log := range s.kubelets {
		if other := latest[log.Node]; other == nil || log.End.After(other.End) {
			latest[log.Node] = log
		}
	}
	// Pods and Nodes show a missing network themselves, but not why a kubelet exits.
	hasObjects, end := len(s.savedNamespaces) > 0, s.End
	for _, object := range s.others {
		if r, isResource := object.(*resource.Resource); isResource && r.Kind == resource.KindNode {
			hasObjects = true
			if log := latest[r.Name]; log != nil && r.State == resource.Ready && end.Sub(log.End) > statusPeriod {
				delete(latest, r.Name)
			}
		}
	}
	for _, log := range s.kubelets {
		switch network := slices.IndexFunc(log.Failures, isOfNode); {
		case latest[log.Node] != log:
		case log.Exit != nil:
			s.others, s.hasUnreadyNode = append(s.others, deadNode(log)), true
			s.End = cmp.Or(s.End, log.End)
		case network >= 0 && !hasObjects && end.Sub(log.End) <= statusPeriod:
			s.add(unreadyNode(nodeOf(log), log.Failures[network].First, "KubeletNotReady", "NetworkReady=false"))
			s.End = evidence.Latest(s.End, log.End)
		}
	}
}

// isOfNode is true for the failure of the node's network, which names no pod.
func isOfNode(failure evidence.PodFailure) bool { return failure.Pod.Name == "" }

func nodeOf(log *evidence.KubeletLog) string { return cmp.Or(log.Node, "unnamed") }

func deadNode(log *evidence.KubeletLog) *resource.Resource {
	exit := log.Exit
	node := &resource.Resource{Key: resource.KeyOf(resource.KindNode, "", nodeOf(log)), Created: exit.First}
	node.State, node.Since, node.NodeTrouble, node.KubeletExit = resource.Working, exit.First, v1alpha1.SubNodeLost, exit.Reason
	node.Failure = &resource.Failure{
		Trouble: resource.Trouble{Cause: v1alpha1.StuckKubeletExits, Detail: phrase.KubeletExit(exit.Reason, exit.Count)},
		Since:   exit.First, Last: log.End, Own: true,
	}
	return node
}

// unreadyNode returns the Node as its kubelet would have reported it.
func unreadyNode(node string, since time.Time, reason, message string) *resource.Resource {
	return completeResource(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: resource.KindNode},
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(since), Reason: reason, Message: message,
		}}},
	}, nil, since)
}
