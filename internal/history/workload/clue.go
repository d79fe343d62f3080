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

// Clue is what an Event says of a pod or of a workload.
type Clue struct {
	About resource.Key
	// UID is that of the pod or Job. A StatefulSet gives a new pod the name of the old one, and so does a hook its Job.
	UID         types.UID
	Container   string
	IsInit      bool
	Sign        Sign
	First, Last time.Time
	Wait
	// Pull is how long a finished pull took, and Queue how long it waited before that.
	Pull, Queue time.Duration
}

// Sign is the kind of a clue.
type Sign int

// The values of Sign. Those from pullBegan on show that the pod has its volumes and its sandbox.
const (
	podRejected Sign = iota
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

// KeepEvent returns a *Clue, a *JobEvent, or a *resource.Event for an object of another kind.
func KeepEvent(event *corev1.Event) Object {
	about := &event.InvolvedObject
	c := &Clue{}
	key, isWorkload := controllerKey(about.Kind, about.Namespace, about.Name, nil)
	switch isWorkload = isWorkload && isBuiltIn(about.APIVersion); {
	case isWorkload && event.Reason == "FailedCreate":
		c.About, c.Sign, c.Wait = key, podRejected, rejection(event.Message, key.Namespace)
		if key.Kind == resource.KindJob {
			c.UID = about.UID
		}
	case isWorkload && key.Kind == resource.KindJob:
		return keepJobEvent(key, event)
	case isWorkload && event.Reason == "SuccessfulCreate" && podNamedIn(event.Message) != "":
		c.About, c.Sign = key, podCreated
	case about.Kind == resource.KindPod:
		c.About, c.UID = resource.KeyOf(resource.KindPod, about.Namespace, about.Name), about.UID
		if c.Container = containerIn(event); c.Container != "" {
			c.IsInit = strings.HasPrefix(about.FieldPath, "spec.initContainers")
		}
		if !c.readPodEvent(event.Reason, event.Message) {
			return nil
		}
	default:
		first, last := timesOf(event)
		if told := resource.ReadEvent(event, first, last); told != nil {
			return told
		}
		return nil
	}
	c.First, c.Last = timesOf(event)
	if c.First.IsZero() {
		return nil
	}
	return c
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
func (c *Clue) readPodEvent(reason, message string) bool {
	namespace := c.About.Namespace
	switch {
	case reason == "FailedScheduling":
		c.Sign, c.Wait = notScheduled, schedulingWait(message, namespace)
	case reason == "FailedMount", reason == "FailedAttachVolume":
		c.Sign, c.Wait = setUpFailed, mountFailure(message, namespace)
	case reason == "NetworkNotReady", reason == "FailedCreatePodSandBox":
		c.Sign, c.Wait = setUpFailed, sandboxFailure(message)
	case reason == "Pulling":
		c.Sign, c.Wait = pullBegan, Wait{Cause: v1alpha1.WaitImagePull, Detail: quoted(message)}
	case reason == "Pulled":
		c.readPulled(message)
	case reason == "Failed" && strings.HasPrefix(message, "Failed to pull image"), reason == "ErrImageNeverPull", reason == "InspectFailed":
		c.Sign, c.Wait = pullFailed, pullFailure(quoted(message), message)
	case reason == "Failed":
		c.Sign, c.Wait = creationFailed, creationFailure(c.Container, message, namespace)
		return c.Subcause != v1alpha1.SubNeverRan // Errors such as "Error: ImagePullBackOff" have this reason too.
	case reason == "Evicted":
		c.Sign = podEvicted
		c.Wait, _ = eviction(reason, message)
	case reason == "Started":
		c.Sign = containerStarted
	case reason == "BackOff" && strings.Contains(message, "restarting failed container"):
		c.Sign = restartDelayed
	case reason == "Killing" && strings.Contains(message, "failed startup probe"):
		c.Sign = startupProbeGaveUp
	case reason == "Killing" && strings.Contains(message, "failed liveness probe"):
		c.Sign = livenessProbeGaveUp
	case reason == "Unhealthy" && strings.HasPrefix(message, "Liveness probe failed"):
		c.Sign = livenessProbeFailed
	default:
		return false
	}
	return true
}

func (c *Clue) readPulled(message string) {
	found := pulledIn.FindStringSubmatch(message)
	if found == nil {
		c.Sign = imagePresent
		return
	}
	c.Sign, c.Wait = pullEnded, Wait{Cause: v1alpha1.WaitImagePull, Detail: imageName(found[1])}
	// Older kubelets leave out the size, the total, or both durations. Those stay zero.
	pull, _ := time.ParseDuration(found[2])
	total, _ := time.ParseDuration(found[3])
	c.Pull = pull.Round(time.Second)
	c.Queue = max(total.Round(time.Second)-c.Pull, 0)
	if size, _ := strconv.ParseInt(found[4], 10, 64); size >= 1e6 {
		c.Detail += fmt.Sprintf(", %d MB", size/1e6)
	}
}

// clues are those about one object, with one entry for each sign, container and cause.
type clues []Clue

const maxClues = 48

// with returns the clues with one more, and whether that told anything new.
func (all clues) with(c *Clue) (clues, bool) {
	i := slices.IndexFunc(all, func(old Clue) bool {
		return old.Sign == c.Sign && old.UID == c.UID && old.Container == c.Container && old.Cause == c.Cause && old.Webhook == c.Webhook
	})
	if i < 0 {
		return append(all[max(0, len(all)+1-maxClues):], *c), true
	}
	old, merged := all[i], all[i]
	// Only the first pull delays the first start. Of a failure, the latest wording counts.
	if c.Sign == pullEnded && c.First.Before(old.First) || c.Sign != pullEnded && !c.Last.Before(old.Last) {
		merged = *c
	}
	merged.First, merged.Last = evidence.Earliest(old.First, c.First), evidence.Latest(old.Last, c.Last)
	all[i] = merged
	return all, merged != old
}

// of returns those that are about this very pod.
func (all clues) of(pod *Pod) clues {
	return slices.DeleteFunc(slices.Clone(all), func(c Clue) bool { return c.UID != "" && pod.UID != "" && c.UID != pod.UID })
}

// first returns when one of some signs was first seen for a container, or zero. A clue that names no container counts for
// all of them.
func (all clues) first(container string, signs ...Sign) time.Time {
	var first time.Time
	for i := range all {
		if c := &all[i]; (c.Container == container || c.Container == "") && slices.Contains(signs, c.Sign) {
			first = evidence.Earliest(first, c.First)
		}
	}
	return first
}

// last is first for the latest time.
func (all clues) last(container string, sign Sign) (last time.Time) {
	for i := range all {
		if c := &all[i]; (c.Container == container || c.Container == "") && c.Sign == sign {
			last = evidence.Latest(last, c.Last)
		}
	}
	return last
}

// earliest is first for any container.
func (all clues) earliest(sign Sign) (first time.Time) {
	for i := range all {
		if all[i].Sign == sign {
			first = evidence.Earliest(first, all[i].First)
		}
	}
	return first
}
