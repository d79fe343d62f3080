package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootreport/bootreport/internal/evidence"
)

// MaxSaved bounds the workloads, pods and useful Events in saved files.
const MaxSaved = 500_000

// Saved gathers objects from files, in any order.
type Saved struct {
	owners map[Key]*Owner
	pods   map[Key]*Pod
	// podIdentities say where the pods of each workload come from, in case the workload itself was not saved.
	podIdentities map[Key]Identity
	others        []Object
	startUps      []startUp
	Contents
}

// Contents says what the files hold.
type Contents struct {
	HasEvents bool
	// End is the latest time in them.
	End time.Time
}

// NewSaved returns an empty set.
func NewSaved() *Saved {
	return &Saved{owners: map[Key]*Owner{}, pods: map[Key]*Pod{}, podIdentities: map[Key]Identity{}}
}

func convert[T any](object *unstructured.Unstructured, keep func(*T) Object) (Object, error) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return nil, fmt.Errorf("a field has the wrong type: %w", err)
	}
	return keep(&typed), nil
}

// Add takes any object, and reports whether it is of use. A manifest that was never applied is not.
func (s *Saved) Add(object *unstructured.Unstructured) (useful bool, err error) {
	if err := s.checkLimit(); err != nil {
		return false, err
	}
	var kept Object
	switch kind := object.GroupVersionKind().GroupKind(); {
	case kind.String() == "Event":
		kept, err = convert(object, s.keepEvent)
	case kind.String() == "Event.events.k8s.io":
		kept, err = convert(object, func(e *eventsv1.Event) Object { return s.keepEvent(coreEvent(e)) })
	case object.GetCreationTimestamp().Time.IsZero():
	case kind.String() == "Pod":
		kept, err = convert(object, KeepPod)
	case kind.String() == "Deployment.apps":
		kept, err = convert(object, KeepDeployment)
	case kind.String() == "StatefulSet.apps":
		kept, err = convert(object, KeepStatefulSet)
	case kind.String() == "DaemonSet.apps":
		kept, err = convert(object, KeepDaemonSet)
	case kind.String() == "Job.batch":
		kept, err = convert(object, KeepJob)
	case CustomKinds[kind] != "":
		kept = KeepCustom(object)
	}
	switch o := kept.(type) {
	case nil:
	case *Owner:
		s.owners[o.Key] = o
		s.End = evidence.Latest(s.End, o.Created, o.FinishedAt, o.ChangedAt, o.FailedAt)
	case *Pod:
		s.pods[o.key()] = o
		s.podIdentities[o.Workload] = Identity{Key: o.Workload, Hints: evidence.HintsOf(object.GetLabels(), nil)}
		s.End = evidence.Latest(s.End, o.Created, o.Scheduled, o.ReadySince)
		for _, c := range o.Containers {
			s.End = evidence.Latest(s.End, c.FirstStart, c.LastStart, c.Finished)
		}
	default:
		s.others = append(s.others, o)
	}
	_, isGate := kept.(*Gate)
	return (kept != nil && !isGate) || (err == nil && object.GetKind() == "Event"), err
}

// HasObjects reports whether anything of use was added.
func (s *Saved) HasObjects() bool { return s.HasEvents || s.count() > 0 }

func (s *Saved) count() int { return len(s.owners) + len(s.pods) + len(s.others) + len(s.startUps) }

func (s *Saved) checkLimit() error {
	if s.count() >= MaxSaved {
		return fmt.Errorf("there are more than %d workloads, pods and Events; save fewer namespaces", MaxSaved)
	}
	return nil
}

func (s *Saved) keepEvent(event *corev1.Event) Object {
	_, last := timesOf(event)
	s.HasEvents, s.End = true, evidence.Latest(s.End, last)
	return KeepEvent(event)
}

func coreEvent(e *eventsv1.Event) *corev1.Event {
	event := &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Reason: e.Reason, Message: e.Note,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp, EventTime: e.EventTime,
	}
	if e.Series != nil {
		event.Series = &corev1.EventSeries{LastObservedTime: e.Series.LastObservedTime}
	}
	return event
}

// Snapshot judges the objects as of their latest time. It returns nil if they show no workload.
func (s *Saved) Snapshot() *Snapshot {
	basis := s.addStartUps()
	s.addOwnersOfPods(basis)
	if len(s.owners) == 0 {
		return nil
	}
	r := NewRecorder()
	for _, owner := range s.owners {
		r.Set(owner, s.End)
	}
	for _, pod := range s.pods {
		r.Set(pod, s.End)
	}
	for _, object := range s.others {
		r.Set(object, s.End)
	}
	snapshot, _ := r.Step(s.End, SeesAll)
	return snapshot
}

// cronJobSuffix is the scheduled time in minutes, with which a CronJob names its Jobs.
var cronJobSuffix = regexp.MustCompile(`-\d{8,}$`)

// addOwnersOfPods makes up the workloads that were not saved from their pods, and from the Events of rejected pods.
func (s *Saved) addOwnersOfPods(basis Basis) {
	byWorkload := map[Key][]*Pod{}
	for _, pod := range s.pods {
		key := pod.Workload
		if s.owners[key] == nil && (key.Kind != KindPod || basis == FromKubelet) && (key.Kind != KindJob || !cronJobSuffix.MatchString(key.Name)) {
			byWorkload[key] = append(byWorkload[key], pod)
		}
	}
	// Where workloads were saved, one that is not among them has been deleted.
	onlyPods := len(s.owners) == 0 && len(s.pods) > 0
	for key, pods := range byWorkload {
		s.owners[key] = ownerOf(cmp.Or(s.podIdentities[key], Identity{Key: key}), pods, basis)
	}
	for _, object := range s.others {
		c, isClue := object.(*Clue)
		if !isClue || c.Sign != podRejected {
			continue
		}
		if s.owners[c.About] == nil && onlyPods {
			s.owners[c.About] = &Owner{Identity: Identity{Key: c.About}, Basis: FromPods, Unfinished: notCreated}
		}
		if owner := s.owners[c.About]; owner != nil && owner.Basis != FromOwner {
			owner.Created = evidence.Earliest(owner.Created, c.First)
		}
	}
}

func ownerOf(identity Identity, pods []*Pod, basis Basis) *Owner {
	owner := &Owner{Identity: identity, Basis: basis}
	failed := func(c Container) bool { return c.Waiting != nil }
	awaited, done := false, false
	for _, pod := range pods {
		owner.Created = evidence.Earliest(owner.Created, pod.Created)
		switch {
		case !pod.doneAt().IsZero() && !slices.ContainsFunc(pod.Containers, failed):
			done = true
		case !pod.Over:
			awaited = true
		}
	}
	if awaited || !done {
		owner.Unfinished = notReady
	}
	return owner
}
