package workload

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// SavedObject is an object in a file.
type SavedObject interface {
	GroupVersionKind() schema.GroupVersionKind
	// Decode sets the fields that into has.
	Decode(into any) error
}

// savedKinds has a reader for each kind that resource.Read does not take. It returns nil for an object that is of no use.
var savedKinds = map[schema.GroupKind]savedReader{
	{Kind: "Event"}:                                            decoded((*Saved).keepEvent),
	{Group: "events.k8s.io", Kind: "Event"}:                    decoded((*Saved).keepEvent),
	{Kind: resource.KindPod}:                                   decoded((*Saved).keepPod),
	{Group: "apps", Kind: resource.KindDeployment}:             decoded((*Saved).keepDeployment),
	{Group: "apps", Kind: resource.KindStatefulSet}:            applied(KeepStatefulSet),
	{Group: "apps", Kind: resource.KindDaemonSet}:              applied(KeepDaemonSet),
	{Group: "batch", Kind: resource.KindJob}:                   applied(KeepJob),
	{Kind: resource.KindService}:                               applied(func(s *corev1.Service) Object { return resource.OfService(s) }),
	{Group: apiextensionsv1.GroupName, Kind: resource.KindCRD}: decoded((*Saved).keepCRD),
}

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

// keepDeployment also reads why it can create no pod. The Event of that is about its ReplicaSet, which few people describe.
func (s *Saved) keepDeployment(d *appsv1.Deployment) Object {
	if !wasApplied(d) {
		return nil
	}
	for _, c := range d.Status.Conditions {
		isRejected := c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate"
		if isRejected && d.Status.UpdatedReplicas == 0 {
			at := cmp.Or(utc(c.LastTransitionTime), utc(d.CreationTimestamp))
			key := resource.KeyOf(resource.KindDeployment, d.Namespace, d.Name)
			s.add(&Event{About: key, Kind: podRejected, Wait: rejection(c.Message, key.Namespace), First: at, Last: at})
		}
	}
	return KeepDeployment(d)
}

func readResource(s *Saved, object SavedObject) (Object, error) {
	whole := &unstructured.Unstructured{}
	if err := object.Decode(&whole.Object); err != nil || !wasApplied(whole) {
		return nil, err
	}
	whole.SetGroupVersionKind(object.GroupVersionKind())
	s.End = evidence.Latest(s.End, resource.LastHeartbeat(whole))
	return resource.Read(whole), nil
}

// unreadKinds are the built-in ones that fill a dump and explain nothing, and Secrets.
var unreadKinds = sets.New(resource.KindSecret, "ConfigMap", "ServiceAccount", "ReplicaSet", "ReplicationController", "ControllerRevision", "CronJob",
	"Endpoints", "EndpointSlice", "Lease", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "PersistentVolume", "NetworkPolicy",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService")

// Wants reports whether an object of a kind may be of use, whatever its group.
func (*Saved) Wants(kind string) bool { return !unreadKinds.Has(kind) }

// crdFields are those that resource.OfCRD reads. The schemas can take megabytes.
type crdFields struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Group    string                                        `json:"group"`
		Names    apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
		Scope    apiextensionsv1.ResourceScope                 `json:"scope"`
		Versions []struct {
			Name         string                                      `json:"name"`
			Served       bool                                        `json:"served"`
			Storage      bool                                        `json:"storage"`
			Subresources *apiextensionsv1.CustomResourceSubresources `json:"subresources"`
		} `json:"versions"`
	} `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

func (*Saved) keepCRD(f *crdFields) Object {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: f.Metadata, Status: f.Status}
	crd.Spec.Group, crd.Spec.Names, crd.Spec.Scope = f.Spec.Group, f.Spec.Names, f.Spec.Scope
	for _, v := range f.Spec.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: v.Name, Served: v.Served, Storage: v.Storage, Subresources: v.Subresources,
		})
	}
	if !wasApplied(crd) {
		return nil
	}
	return resource.OfCRD(crd)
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
		NodeName       string                    `json:"nodeName"`
		HostNetwork    bool                      `json:"hostNetwork"`
		RestartPolicy  corev1.RestartPolicy      `json:"restartPolicy"`
		ReadinessGates []corev1.PodReadinessGate `json:"readinessGates"`
		Containers     []containerFields         `json:"containers"`
		InitContainers []struct {
			containerFields
			RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
			Image         string                         `json:"image"`
			Command       []string                       `json:"command"`
			Args          []string                       `json:"args"`
			Env           []corev1.EnvVar                `json:"env"`
		} `json:"initContainers"`
		Volumes []struct {
			Name      string                                    `json:"name"`
			Claim     *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
			Ephemeral *corev1.EphemeralVolumeSource             `json:"ephemeral"`
		} `json:"volumes"`
	} `json:"spec"`
	Status corev1.PodStatus `json:"status"`
}

type containerFields struct {
	Name      string       `json:"name"`
	Readiness *probeFields `json:"readinessProbe"`
	Startup   *probeFields `json:"startupProbe"`
}

func (f *containerFields) container() corev1.Container {
	return corev1.Container{Name: f.Name, ReadinessProbe: f.Readiness.probe(), StartupProbe: f.Startup.probe()}
}

type probeFields struct {
	Delay  int32 `json:"initialDelaySeconds"`
	Period int32 `json:"periodSeconds"`
}

func (f *probeFields) probe() *corev1.Probe {
	if f == nil {
		return nil
	}
	return &corev1.Probe{InitialDelaySeconds: f.Delay, PeriodSeconds: f.Period}
}

func (s *Saved) keepPod(f *podFields) Object {
	pod, m := &corev1.Pod{Status: f.Status}, &f.Metadata
	pod.Spec = corev1.PodSpec{NodeName: f.Spec.NodeName, RestartPolicy: f.Spec.RestartPolicy, ReadinessGates: f.Spec.ReadinessGates}
	pod.Spec.HostNetwork = f.Spec.HostNetwork
	pod.ObjectMeta = metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, CreationTimestamp: m.Created, DeletionTimestamp: m.Deleted, Labels: m.Labels, OwnerReferences: m.Owners,
	}
	if !wasApplied(pod) {
		return nil
	}
	for _, volume := range f.Spec.Volumes {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: volume.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: volume.Claim, Ephemeral: volume.Ephemeral},
		})
	}
	for _, c := range f.Spec.Containers {
		pod.Spec.Containers = append(pod.Spec.Containers, c.container())
	}
	for _, c := range f.Spec.InitContainers {
		spec := c.container()
		spec.RestartPolicy, spec.Image, spec.Command, spec.Args, spec.Env = c.RestartPolicy, c.Image, c.Command, c.Args, c.Env
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, spec)
	}
	return s.keepWholePod(pod)
}

func (s *Saved) keepWholePod(pod *corev1.Pod) *Pod {
	kept := keepPod(pod, s.initNeeds)
	s.podLabels[kept.Workload], s.templateLabels[podTemplate{kept.Workload, kept.Revision}] = pod.Labels, pod.Labels
	return kept
}

// eventFields are those that KeepEvent reads, under their names in both APIs for Events.
type eventFields struct {
	Metadata struct {
		Created metav1.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Type      string              `json:"type"`
	Reason    string              `json:"reason"`
	EventTime metav1.MicroTime    `json:"eventTime"`
	Series    *corev1.EventSeries `json:"series"`

	InvolvedObject corev1.ObjectReference `json:"involvedObject"`
	Message        string                 `json:"message"`
	First          metav1.Time            `json:"firstTimestamp"`
	Last           metav1.Time            `json:"lastTimestamp"`
	Count          int32                  `json:"count"`

	Regarding       corev1.ObjectReference `json:"regarding"`
	Note            string                 `json:"note"`
	DeprecatedFirst metav1.Time            `json:"deprecatedFirstTimestamp"`
	DeprecatedLast  metav1.Time            `json:"deprecatedLastTimestamp"`
	DeprecatedCount int32                  `json:"deprecatedCount"`
}

func (s *Saved) keepEvent(f *eventFields) Object {
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: f.Metadata.Created}, Type: f.Type, Reason: f.Reason, EventTime: f.EventTime, Series: f.Series,
		InvolvedObject: cmp.Or(f.InvolvedObject, f.Regarding), Message: cmp.Or(f.Message, f.Note),
		FirstTimestamp: cmp.Or(f.First, f.DeprecatedFirst), LastTimestamp: cmp.Or(f.Last, f.DeprecatedLast),
	}
	event.Count = cmp.Or(f.Count, f.DeprecatedCount)
	if f.Series != nil {
		event.Count = f.Series.Count
	}
	return s.keepWholeEvent(event)
}

func (s *Saved) keepWholeEvent(event *corev1.Event) Object {
	_, last := timesOf(event)
	s.HasEvents, s.End = true, evidence.Latest(s.End, last)
	kept := KeepEvent(event)
	s.mentions.hasNormal = s.mentions.hasNormal || event.Type == corev1.EventTypeNormal
	if !s.hasPodObjectsIn(event.InvolvedObject.Namespace) && !last.IsZero() {
		s.mentions.addEvent(event, kept)
	}
	return kept
}
