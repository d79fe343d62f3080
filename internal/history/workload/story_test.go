package workload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Times in these tests are seconds since zero.
var zero = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return zero.Add(time.Duration(seconds) * time.Second) }

func stamp(seconds int) metav1.Time { return metav1.NewTime(at(seconds)) }

// deployment is shop/web with one replica, created at 0. It is rolled out if readyAt is not 0.
func deployment(readyAt int, changes ...func(*appsv1.Deployment)) *appsv1.Deployment {
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web", Generation: 1, CreationTimestamp: stamp(0)},
		Spec:       appsv1.DeploymentSpec{ProgressDeadlineSeconds: new(int32(600))},
		Status: appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "ReplicaSetUpdated"},
		}},
	}
	d.Spec.Template.Labels = map[string]string{"app": "web"}
	if s := &d.Status; readyAt > 0 {
		s.ReadyReplicas, s.AvailableReplicas = 1, 1
		s.Conditions[0].Status, s.Conditions[0].LastTransitionTime = corev1.ConditionTrue, stamp(readyAt)
		s.Conditions[1].Reason, s.Conditions[1].LastUpdateTime = "NewReplicaSetAvailable", stamp(readyAt)
	}
	for _, change := range changes {
		change(d)
	}
	return d
}

func degraded(d *appsv1.Deployment) { d.Status.ReadyReplicas, d.Status.AvailableReplicas = 0, 0 }

type podChange func(*corev1.Pod)

// pod is one of shop/web that was scheduled at once, and whose container has not started.
func pod(name string, created int, changes ...podChange) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: name, UID: types.UID(name), CreationTimestamp: stamp(created),
		OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-5d8b9", Controller: new(true)}},
	}}
	p.Spec.NodeName = "worker"
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Image: "web:1"}}
	for _, change := range changes {
		change(p)
	}
	return p
}

func condition(kind corev1.PodConditionType, since int) podChange {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: stamp(since)})
	}
}

func ready(since int) podChange { return condition(corev1.PodReady, since) }

func running(since int) podChange {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(since)}
	}
}

func waiting(reason, message string) podChange {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	}
}

func crashed(times int32, last int) podChange {
	return func(p *corev1.Pod) {
		c := &p.Status.ContainerStatuses[0]
		c.RestartCount, c.LastTerminationState.Terminated = times, &corev1.ContainerStateTerminated{ExitCode: 3, StartedAt: stamp(last), FinishedAt: stamp(last)}
	}
}

func probes(delay, period int32) podChange {
	return func(p *corev1.Pod) {
		p.Spec.Containers = []corev1.Container{{Name: "main", ReadinessProbe: &corev1.Probe{InitialDelaySeconds: delay, PeriodSeconds: period}}}
	}
}

func ownedBy(kind, name string) podChange {
	return func(p *corev1.Pod) { p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = kind, name }
}

// event is about an object given as Kind/name, or Pod/name/container.
func event(about string, first, last int, reason, message string) Object {
	parts := append(strings.Split(about, "/"), "")
	e := &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: parts[0], Namespace: "shop", Name: parts[1]},
		Reason:         reason, Message: message, FirstTimestamp: stamp(first), LastTimestamp: stamp(last),
	}
	if parts[2] != "" {
		e.InvolvedObject.FieldPath = "spec.containers{" + parts[2] + "}"
	}
	return KeepEvent(e)
}

type story struct {
	t *testing.T
	*Recorder
}

func newStory(t *testing.T) story { return story{t, NewRecorder()} }

// at gives the recorder some objects, and returns its first workload.
func (s story) at(seconds int, objects ...Object) *Workload {
	for _, object := range objects {
		s.Set(object, at(seconds))
	}
	snapshot, _ := s.Step(at(seconds), ListedAll)
	if len(snapshot.Workloads) == 0 {
		return nil
	}
	return snapshot.Workloads[0]
}

// told gives an attempt as "0 Cause 12 Cause 30", with no last time if it is open.
func told(attempt Attempt) string {
	var words []string
	for _, phase := range attempt.Track {
		words = append(words, fmt.Sprint(phase.From.Sub(zero).Seconds()), strings.TrimSuffix(string(phase.Cause)+"/"+string(phase.Timer), "/"))
	}
	if !attempt.End().IsZero() {
		words = append(words, fmt.Sprint(attempt.End().Sub(zero).Seconds()))
	}
	return strings.Join(words, " ")
}

func (s story) want(attempt Attempt, want string) {
	s.t.Helper()
	if got := told(attempt); got != want {
		s.t.Errorf("the attempt is %q, want %q", got, want)
	}
}
