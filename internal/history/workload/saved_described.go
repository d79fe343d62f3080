package workload

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/evidence"
)

// completePod adds what a description leaves out, from its containers and Events.
func completePod(described *corev1.Pod, events []*corev1.Event, printedAt time.Time) *corev1.Pod {
	pod, own := described.DeepCopy(), readOwnEvents(events)
	var scheduled time.Time
	if pod.Status.StartTime != nil {
		scheduled = pod.Status.StartTime.Time
	}
	pod.CreationTimestamp.Time = evidence.Earliest(scheduled, own.firstScheduling, printedAt)

	var firstStart, ready time.Time
	for _, c := range pod.Status.ContainerStatuses {
		firstStart = evidence.Earliest(firstStart, startOf(c.LastTerminationState), startOf(c.State))
		ready = evidence.Latest(ready, startOf(c.State))
	}
	if own.firstUnready.Sub(ready) <= maxLoopRun { // Later on, a few failed probes need not have made it unready.
		ready = evidence.Latest(ready, own.lastUnready)
	}
	initialized := evidence.Latest(scheduled, completeInitContainers(pod, firstStart))
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && strings.HasSuffix(waiting.Reason, "Error") {
			waiting.Message = cmp.Or(own.failures[c.Name], own.failures[""])
		}
	}

	pod.Status.Conditions = nil
	for _, c := range described.Status.Conditions {
		switch isTrue := c.Status == corev1.ConditionTrue; {
		case c.Type == corev1.PodScheduled && isTrue:
			c.LastTransitionTime = metav1.NewTime(scheduled)
		case c.Type == corev1.PodScheduled:
			c.Message = own.unschedulable
		case c.Type == corev1.PodInitialized && isTrue:
			c.LastTransitionTime = metav1.NewTime(initialized)
		case c.Type == corev1.PodReady && isTrue:
			c.LastTransitionTime = metav1.NewTime(ready)
		default:
			continue // Without its time it would mislead.
		}
		pod.Status.Conditions = append(pod.Status.Conditions, c)
	}
	return pod
}

// ownEvents is what the Events under a pod's description add to its status.
type ownEvents struct {
	firstScheduling time.Time
	unschedulable   string
	// firstUnready and lastUnready span the failures of its readiness and startup probes.
	firstUnready, lastUnready time.Time
	// failures says why each container could not be created or started.
	failures map[string]string
}

var aboutPull = regexp.MustCompile(`^Failed to pull image|^Error: (?:ErrImagePull|ImagePullBackOff)`)

// readOwnEvents takes them oldest first, as kubectl prints them.
func readOwnEvents(events []*corev1.Event) ownEvents {
	own := ownEvents{failures: map[string]string{}}
	for _, event := range events {
		first, last := timesOf(event)
		switch {
		case event.Reason == "FailedScheduling":
			own.firstScheduling, own.unschedulable = evidence.Earliest(own.firstScheduling, first), event.Message
		case event.Reason == "Scheduled":
			own.firstScheduling = evidence.Earliest(own.firstScheduling, first)
		case event.Reason == "Unhealthy" && !strings.HasPrefix(event.Message, "Liveness") && failsSteadily(event):
			if own.firstUnready.IsZero() || first.Sub(own.lastUnready) <= kubeletSilence {
				own.firstUnready, own.lastUnready = evidence.Earliest(own.firstUnready, first), evidence.Latest(own.lastUnready, last)
			}
		case event.Reason == "Failed" && !aboutPull.MatchString(event.Message):
			own.failures[containerIn(event)] = event.Message
		}
	}
	return own
}

// completeInitContainers marks the sidecars, which kubectl does not, and returns when the last one let the pod go on.
func completeInitContainers(pod *corev1.Pod, firstStart time.Time) (initialized time.Time) {
	if !slices.Contains(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue}) {
		return initialized
	}
	for _, c := range pod.Status.InitContainerStatuses {
		if ended := c.State.Terminated; ended != nil && ended.ExitCode == 0 && before(ended.FinishedAt.Add(-time.Second), firstStart) {
			initialized = evidence.Latest(initialized, ended.FinishedAt.Time)
		} else if spec := containerCalled(c.Name, pod.Spec.InitContainers); spec != nil {
			spec.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			initialized = evidence.Latest(initialized, evidence.Earliest(startOf(c.State), firstStart))
		}
	}
	return initialized
}

func startOf(state corev1.ContainerState) time.Time {
	switch {
	case state.Running != nil:
		return state.Running.StartedAt.Time
	case state.Terminated != nil:
		return state.Terminated.StartedAt.Time
	}
	return time.Time{}
}
