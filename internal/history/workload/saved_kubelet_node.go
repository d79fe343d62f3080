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

// statusPeriod is the time within which a kubelet that is back reports its node.
const statusPeriod = 40 * time.Second

// addNodesOfKubelets makes an unready Node of each kubelet that is dead or has no network. Of two logs of one kubelet, the one
// that ends later counts.
func (s *Saved) addNodesOfKubelets() {
	latest := map[string]*evidence.KubeletLog{}
	for _, log := range s.kubelets {
		if other := latest[log.Node]; other == nil || log.End.After(other.End) || (log.Node == "" && other.Exit == nil) {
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
			s.add(nodeWithoutNetwork(log, log.Failures[network].First))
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

// nodeWithoutNetwork returns the Node as its kubelet would have reported it.
func nodeWithoutNetwork(log *evidence.KubeletLog, since time.Time) *resource.Resource {
	return completeResource(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: resource.KindNode},
		ObjectMeta: metav1.ObjectMeta{Name: nodeOf(log)},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(since), Message: "NetworkReady=false",
		}}},
	}, nil, since)
}
