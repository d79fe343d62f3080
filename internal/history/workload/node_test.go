package workload

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// worker is the node of every pod.
func worker(status string, since int, message string) Object {
	return KeepResource(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Node", "metadata": map[string]any{"name": "worker", "creationTimestamp": zero.Format(time.RFC3339)},
		"status": map[string]any{"conditions": []any{map[string]any{
			"type": "Ready", "status": status, "message": message, "lastTransitionTime": at(since).Format(time.RFC3339),
		}}},
	}})
}

const someTaint = "2 node(s) had untolerated taint(s)."

func TestANodeIsTheCause(t *testing.T) {
	lost, noPlugin := worker("Unknown", 600, ""), worker("False", 0, "NetworkReady=false: cni plugin not initialized")
	unfinished, wasReady := KeepDeployment(deployment(0)), condition(corev1.ContainersReady, 20)
	cutOff := podOf(daemons, 0, 0, 0, wasReady, unreadySince(600))
	checkLooks(t, map[string]oneLook{
		"a lost node":           {[]Object{daemonSet(1, 0), cutOff, lost}, "0 Starting 20", "Blocked Node/NodeLost"},
		"that cannot be read":   {[]Object{daemonSet(1, 0), cutOff}, "0 Starting 20", "Blocked Node/"},
		"that has come back":    {[]Object{daemonSet(1, 1), podOf(daemons, 0, 0, 900, wasReady), worker("True", 900, "")}, "0 Starting 20", "Ready"},
		"lost during the start": {[]Object{daemonSet(1, 0), podOf(daemons, 0, 0, 0), lost}, "0 Starting 600 Node", "Blocked Node/NodeLost"},
		"a pod that cannot end": {[]Object{statefulSet(1, 1, 0), podOf(set, 0, 0, 0, wasReady, unreadySince(600), terminating(930)), lost}, "0 Starting 20", "Blocked Node/NodeLost"},
		"a replacement with no node": {
			[]Object{statefulSet(1, 1, 0), podOf(set, 0, 1900, 0, refused(someTaint)), lost}, "forgotten", "Blocked Unschedulable/NodeLost"},
		"a readiness gate": {[]Object{daemonSet(1, 0), podOf(daemons, 0, 0, 0, wasReady, unreadySince(0), func(p *corev1.Pod) {
			p.Spec.ReadinessGates = []corev1.PodReadinessGate{{}}
		})}, "0 Starting", "Progressing Starting/"},

		"no CNI behind a taint": {[]Object{unfinished, KeepPod(pod("a", 0, refused(someTaint))), noPlugin}, "0 Unschedulable", "Blocked Unschedulable/NoCNI"},
		"no CNI, and no Event":  {[]Object{unfinished, KeepPod(pod("a", 0)), noPlugin}, "0 Network", "Blocked Network/NoCNI"},
		"the plugin's own pod": {
			[]Object{unfinished, KeepPod(pod("a", 0, func(p *corev1.Pod) { p.Spec.HostNetwork = true })), noPlugin}, "0 Unknown", "Progressing Unknown/"},
		"a pod that tolerates it": {
			[]Object{unfinished, KeepPod(pod("a", 0, refused("2 Insufficient cpu."))), noPlugin}, "0 Unschedulable", "Blocked Unschedulable/NoRoom"},
		"a node that was lost later": {
			[]Object{unfinished, KeepPod(pod("a", 0, refused(someTaint))), lost}, "0 Unschedulable", "Blocked Unschedulable/UnnamedTaint"},
	})
}

func TestANodeThatChangesIsSeenInItsWorkloads(t *testing.T) {
	s := newStory(t)
	s.at(5, KeepDeployment(deployment(0)), KeepPod(pod("a", 0, refused(someTaint))))
	if w := s.at(6, worker("False", 0, "cni plugin not initialized")); w.Now.On.Name != "worker" {
		t.Errorf("it waits for %+v", w.Now)
	}
	w := s.at(45, worker("True", 40, ""), KeepDeployment(deployment(45)), KeepPod(pod("a", 0, condition(corev1.PodScheduled, 40), running(42), ready(45))))
	if got := w.Install.Track[0].Detail; got != "node worker was not ready yet" {
		t.Errorf("its past begins with %q", got)
	}
}
