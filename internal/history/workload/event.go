package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Event is what is kept of an Event about a pod or a workload.
type Event struct {
	About resource.Key
	// UID is that of the pod or Job. A StatefulSet gives a new pod the name of the old one, and so does a hook its Job.
	UID         types.UID
	Container   string
	IsInit      bool
	Kind        EventKind
	First, Last time.Time
	Wait
	// Pull is how long a finished pull took, and Queue how long it waited before that.
	Pull, Queue time.Duration
}

// EventKind is the step or the failure that an Event tells of.
type EventKind int

// The values of EventKind. Those from pullBegan on show that the pod has its volumes and its sandbox.
const (
	podRejected EventKind = iota
	podCreated
	notScheduled
	podEvicted
	setUpFailed
	pullBegan
	pullFailed
	pullEnded
	imagePresent
	creationFailed
	containerStarted
	restartDelayed
	startupProbeGaveUp
	livenessProbeGaveUp
	livenessProbeFailed
)

var (
	containerPath        = regexp.MustCompile(`\{([^}]+)\}`)
	podInControllerEvent = regexp.MustCompile(`^(?:Created pod:|Deleted pod:|[Cc]reate Pod|[Dd]elete Pod) ([a-z0-9.-]+)`)
)

// podNamedIn returns "" for the claims of a StatefulSet, whose Events have the same reasons as those about its pods.
func podNamedIn(message string) string {
	if found := podInControllerEvent.FindStringSubmatch(message); found != nil {
		return found[1]
	}
	return ""
}

// KeepEvent returns an *Event, a *JobEvent, or a *resource.Event for an object of another kind.
func KeepEvent(event *corev1.Event) Object {
	about := &event.InvolvedObject
	ev := &Event{}
	key, isWorkload := controllerKey(about.Kind, about.Namespace, about.Name, nil)
	switch isWorkload = isWorkload && isBuiltIn(about.APIVersion); {
	case isWorkload && event.Reason == "FailedCreate":
		ev.About, ev.Kind, ev.Wait = key, podRejected, rejection(event.Message, key.Namespace)
		if key.Kind == resource.KindJob {
			ev.UID = about.UID
		}
	case isWorkload && key.Kind == resource.KindJob:
		return keepJobEvent(key, event)
	case isWorkload && event.Reason == "SuccessfulCreate" && podNamedIn(event.Message) != "":
		ev.About, ev.Kind = key, podCreated
	case about.Kind == resource.KindPod:
		ev.About, ev.UID = resource.KeyOf(resource.KindPod, about.Namespace, about.Name), about.UID
		if ev.Container = containerIn(event); ev.Container != "" {
			ev.IsInit = strings.HasPrefix(about.FieldPath, "spec.initContainers")
		}
		if !ev.readPodEvent(event.Reason, event.Message) {
			return nil
		}
	default:
		first, last := timesOf(event)
		if told := resource.ReadEvent(event, first, last); told != nil {
			return told
		}
		return nil
	}
	ev.First, ev.Last = timesOf(event)
	if ev.First.IsZero() {
		return nil
	}
	return ev
}

// timesOf gives whole seconds, as the objects do. The two APIs for Events use different fields.
func timesOf(event *corev1.Event) (first, last time.Time) {
	first = cmp.Or(utc(event.FirstTimestamp), event.EventTime.UTC(), utc(event.LastTimestamp), utc(event.CreationTimestamp))
	last = evidence.Latest(first, utc(event.LastTimestamp))
	if event.Series != nil {
		last = evidence.Latest(last, event.Series.LastObservedTime.UTC())
	}
	return first.Truncate(time.Second), last.Truncate(time.Second)
}

// containerIn returns "" if the Event does not name one.
func containerIn(event *corev1.Event) string {
	if found := containerPath.FindStringSubmatch(event.InvolvedObject.FieldPath); found != nil {
		return name(found[1])
	}
	return ""
}

// readPodEvent reports whether the Event explains anything.
func (ev *Event) readPodEvent(reason, message string) bool {
	namespace := ev.About.Namespace
	switch {
	case reason == "FailedScheduling":
		ev.Kind, ev.Wait = notScheduled, schedulingWait(message, namespace)
	case reason == "FailedMount", reason == "FailedAttachVolume":
		ev.Kind, ev.Wait = setUpFailed, mountFailure(message, namespace)
	case reason == "NetworkNotReady", reason == "FailedCreatePodSandBox":
		ev.Kind, ev.Wait = setUpFailed, sandboxFailure(message)
	case reason == "Pulling":
		ev.Kind, ev.Wait = pullBegan, Wait{Cause: v1alpha1.WaitImagePull, Detail: quoted(message)}
	case reason == "Pulled":
		ev.readPulled(message)
	case reason == "Failed" && strings.HasPrefix(message, "Failed to pull image"), reason == "ErrImageNeverPull", reason == "InspectFailed":
		ev.Kind, ev.Wait = pullFailed, pullFailure(quoted(message), message)
	case reason == "Failed":
		ev.Kind, ev.Wait = creationFailed, creationFailure(ev.Container, message, namespace)
		return ev.Subcause != v1alpha1.SubNeverRan // Errors such as "Error: ImagePullBackOff" have this reason too.
	case reason == "Evicted":
		ev.Kind = podEvicted
		ev.Wait, _ = eviction(reason, message)
	case reason == "Started":
		ev.Kind = containerStarted
	case reason == "BackOff" && strings.Contains(message, "restarting failed container"):
		ev.Kind = restartDelayed
	case reason == "Killing" && strings.Contains(message, "failed startup probe"):
		ev.Kind = startupProbeGaveUp
	case reason == "Killing" && strings.Contains(message, "failed liveness probe"):
		ev.Kind = livenessProbeGaveUp
	case reason == "Unhealthy" && strings.HasPrefix(message, "Liveness probe failed"):
		ev.Kind = livenessProbeFailed
	default:
		return false
	}
	return true
}

func (ev *Event) readPulled(message string) {
	found := pulledIn.FindStringSubmatch(message)
	if found == nil {
		ev.Kind = imagePresent
		return
	}
	ev.Kind, ev.Wait = pullEnded, Wait{Cause: v1alpha1.WaitImagePull, Detail: imageName(found[1])}
	// Older kubelets leave out the size, the total, or both durations. Those stay zero.
	pull, _ := time.ParseDuration(found[2])
	total, _ := time.ParseDuration(found[3])
	ev.Pull = pull.Round(time.Second)
	ev.Queue = max(total.Round(time.Second)-ev.Pull, 0)
	if size, _ := strconv.ParseInt(found[4], 10, 64); size >= 1e6 {
		ev.Detail += fmt.Sprintf(", %d MB", size/1e6)
	}
}

// eventList has the Events about one object, with one entry for each kind, container and cause.
type eventList []Event

const maxEvents = 48

// with returns the Events with one more, and whether that told anything new.
func (all eventList) with(ev *Event) (eventList, bool) {
	i := slices.IndexFunc(all, func(old Event) bool {
		return old.Kind == ev.Kind && old.UID == ev.UID && old.Container == ev.Container && old.Cause == ev.Cause && old.Webhook == ev.Webhook
	})
	if i < 0 {
		return append(all[max(0, len(all)+1-maxEvents):], *ev), true
	}
	old, merged := all[i], all[i]
	// Only the first pull delays the first start. Of a failure, the latest wording counts.
	if ev.Kind == pullEnded && ev.First.Before(old.First) || ev.Kind != pullEnded && !ev.Last.Before(old.Last) {
		merged = *ev
	}
	merged.First, merged.Last = evidence.Earliest(old.First, ev.First), evidence.Latest(old.Last, ev.Last)
	all[i] = merged
	return all, merged != old
}

// of returns those that are about this very pod.
func (all eventList) of(pod *Pod) eventList {
	return slices.DeleteFunc(slices.Clone(all), func(ev Event) bool { return ev.UID != "" && pod.UID != "" && ev.UID != pod.UID })
}

// first returns when one of some kinds was first seen for a container, or zero. An Event that names no container counts for
// all of them.
func (all eventList) first(container string, kinds ...EventKind) time.Time {
	var first time.Time
	for i := range all {
		if ev := &all[i]; (ev.Container == container || ev.Container == "") && slices.Contains(kinds, ev.Kind) {
			first = evidence.Earliest(first, ev.First)
		}
	}
	return first
}

// last is first for the latest time.
func (all eventList) last(container string, kind EventKind) (last time.Time) {
	for i := range all {
		if ev := &all[i]; (ev.Container == container || ev.Container == "") && ev.Kind == kind {
			last = evidence.Latest(last, ev.Last)
		}
	}
	return last
}

// earliest is first for any container.
func (all eventList) earliest(kind EventKind) (first time.Time) {
	for i := range all {
		if all[i].Kind == kind {
			first = evidence.Earliest(first, all[i].First)
		}
	}
	return first
}
