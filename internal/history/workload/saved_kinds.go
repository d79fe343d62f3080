package workload

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/internal/evidence"
)

// SavedObject is an object in a file.
type SavedObject interface {
	GroupVersionKind() schema.GroupVersionKind
	// Decode sets the fields that into has.
	Decode(into any) error
}

// savedKinds has a reader for each kind that is of use. It returns nil for an object that is not.
var savedKinds = func() map[schema.GroupKind]savedReader {
	kinds := map[schema.GroupKind]savedReader{
		{Kind: "Event"}:                         decoded((*Saved).keepEvent),
		{Group: "events.k8s.io", Kind: "Event"}: decoded((*Saved).keepEvent),
		{Kind: KindPod}:                         decoded((*Saved).keepPod),
		{Group: "apps", Kind: KindDeployment}:   applied(KeepDeployment),
		{Group: "apps", Kind: KindStatefulSet}:  applied(KeepStatefulSet),
		{Group: "apps", Kind: KindDaemonSet}:    applied(KeepDaemonSet),
		{Group: "batch", Kind: KindJob}:         applied(KeepJob),
	}
	for kind := range CustomKinds {
		kinds[kind] = readCustom
	}
	return kinds
}()

type savedReader func(*Saved, SavedObject) (Object, error)

func decoded[T any](keep func(*Saved, *T) Object) savedReader {
	return func(s *Saved, object SavedObject) (Object, error) {
		var typed T
		if err := object.Decode(&typed); err != nil {
			return nil, err
		}
		return keep(s, &typed), nil
	}
}

func applied[T any, P interface {
	*T
	metav1.Object
}](keep func(P) Object) savedReader {
	return decoded(func(_ *Saved, typed *T) Object {
		if !wasApplied(P(typed)) {
			return nil
		}
		return keep(typed)
	})
}

// wasApplied is false for a manifest, which says nothing of what happened.
func wasApplied(object metav1.Object) bool {
	return object.GetName() != "" && !object.GetCreationTimestamp().Time.IsZero()
}

func readCustom(_ *Saved, object SavedObject) (Object, error) {
	whole := &unstructured.Unstructured{}
	if err := object.Decode(&whole.Object); err != nil || !wasApplied(whole) {
		return nil, err
	}
	whole.SetGroupVersionKind(object.GroupVersionKind())
	return KeepCustom(whole), nil
}

// Wants reports whether an object of a kind may be of use, whatever its group.
func (*Saved) Wants(kind string) bool {
	for known := range savedKinds {
		if known.Kind == kind {
			return true
		}
	}
	return false
}

// podFields are those that KeepPod reads. Pods and Events are most of any cluster, and decoding a field costs three times
// as much as passing over it.
type podFields struct {
	Metadata struct {
		Name      string                  `json:"name"`
		Namespace string                  `json:"namespace"`
		UID       types.UID               `json:"uid"`
		Created   metav1.Time             `json:"creationTimestamp"`
		Deleted   *metav1.Time            `json:"deletionTimestamp"`
		Labels    map[string]string       `json:"labels"`
		Owners    []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		NodeName string `json:"nodeName"`
		Volumes  []struct {
			Claim     *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
			Ephemeral *corev1.EphemeralVolumeSource             `json:"ephemeral"`
		} `json:"volumes"`
	} `json:"spec"`
	Status corev1.PodStatus `json:"status"`
}

func (s *Saved) keepPod(f *podFields) Object {
	pod, m := &corev1.Pod{Spec: corev1.PodSpec{NodeName: f.Spec.NodeName}, Status: f.Status}, &f.Metadata
	pod.ObjectMeta = metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, CreationTimestamp: m.Created, DeletionTimestamp: m.Deleted, Labels: m.Labels, OwnerReferences: m.Owners,
	}
	if !wasApplied(pod) {
		return nil
	}
	for _, volume := range f.Spec.Volumes {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: volume.Claim, Ephemeral: volume.Ephemeral}})
	}
	kept := KeepPod(pod).(*Pod)
	s.podIdentities[kept.Workload] = Identity{Key: kept.Workload, Hints: evidence.HintsOf(pod.Labels, nil)}
	return kept
}

// eventFields are those that KeepEvent reads, under their names in both APIs for Events.
type eventFields struct {
	Metadata struct {
		Created metav1.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Reason    string              `json:"reason"`
	EventTime metav1.MicroTime    `json:"eventTime"`
	Series    *corev1.EventSeries `json:"series"`

	InvolvedObject corev1.ObjectReference `json:"involvedObject"`
	Message        string                 `json:"message"`
	First          metav1.Time            `json:"firstTimestamp"`
	Last           metav1.Time            `json:"lastTimestamp"`

	Regarding       corev1.ObjectReference `json:"regarding"`
	Note            string                 `json:"note"`
	DeprecatedFirst metav1.Time            `json:"deprecatedFirstTimestamp"`
	DeprecatedLast  metav1.Time            `json:"deprecatedLastTimestamp"`
}

func (s *Saved) keepEvent(f *eventFields) Object {
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: f.Metadata.Created}, Reason: f.Reason, EventTime: f.EventTime, Series: f.Series,
		InvolvedObject: cmp.Or(f.InvolvedObject, f.Regarding), Message: cmp.Or(f.Message, f.Note),
		FirstTimestamp: cmp.Or(f.First, f.DeprecatedFirst), LastTimestamp: cmp.Or(f.Last, f.DeprecatedLast),
	}
	_, last := timesOf(event)
	s.HasEvents, s.End = true, evidence.Latest(s.End, last)
	return KeepEvent(event)
}
