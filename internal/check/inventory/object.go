package inventory

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// ServiceKind is that of a Service.
var ServiceKind = schema.GroupKind{Kind: "Service"}

// Object is what is kept of any object. Its metadata has the names, the labels, the controller and the creation time.
type Object struct {
	Kind schema.GroupVersionKind
	metav1.ObjectMeta
	// Selector is a Service's.
	Selector map[string]string
	// Pod is set for a pod, and for a Deployment, StatefulSet or DaemonSet.
	Pod          *Pod
	ScaledToZero bool
	// Role is a ClusterRole's, and Binding a ClusterRoleBinding's.
	Role    *Role
	Binding *Binding
}

// IsWebhookConfiguration is true of both kinds.
func (o *Object) IsWebhookConfiguration() bool {
	return o.Kind.Group == "admissionregistration.k8s.io" && strings.HasSuffix(o.Kind.Kind, "WebhookConfiguration")
}

// String names it as in "Deployment shop/web".
func (o *Object) String() string {
	return o.Kind.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// Pod describes a pod, or the pods that a workload makes.
type Pod struct {
	Labels map[string]string
	// template is a workload's, whole, since a match condition may read any of it. As JSON it takes a fraction of the memory.
	template    []byte
	Account     string
	HostNetwork bool
	// RunsOnUnreadyNode is true if it can be scheduled to a node that has no pod network yet.
	RunsOnUnreadyNode bool
	// MountsCNI is true if it mounts a node's folder of CNI plugins or of their configuration.
	MountsCNI bool
}

// Template returns a copy of a workload's pod template, or nil.
func (p *Pod) Template() (template map[string]any) {
	_ = utiljson.Unmarshal(p.template, &template) // It is valid unless there is none.
	return template
}

// Behind returns the first workload whose pods a Service selects, or else such a pod, or nil.
func Behind(service *Object, objects []*Object) (found *Object) {
	selection := workload.Selection{Namespace: service.Namespace, Selector: service.Selector}
	for _, object := range objects {
		if object.Pod == nil || object.ScaledToZero || !selection.Selects(object.Namespace, object.Pod.Labels) {
			continue
		}
		if object.Kind.Kind != "Pod" {
			return object
		}
		if found == nil {
			found = object
		}
	}
	return found
}

func keepMetadata(kind schema.GroupVersionKind, whole metav1.Object) *Object {
	object := &Object{Kind: kind, ObjectMeta: metav1.ObjectMeta{
		Namespace: whole.GetNamespace(), Name: whole.GetName(), GenerateName: whole.GetGenerateName(),
		Labels: whole.GetLabels(), CreationTimestamp: whole.GetCreationTimestamp(),
	}}
	if controller := metav1.GetControllerOfNoCopy(whole); controller != nil {
		object.OwnerReferences = []metav1.OwnerReference{*controller}
	}
	return object
}

func keep(whole *unstructured.Unstructured) (*Object, error) {
	object := keepMetadata(whole.GroupVersionKind(), whole)
	spec, _ := whole.Object["spec"].(map[string]any)
	var err error
	switch object.Kind.GroupKind().String() {
	case "Service":
		var service struct {
			Selector map[string]string `json:"selector"`
		}
		err = decode(spec, &service)
		object.Selector = service.Selector
	case "Pod":
		object.Pod, err = podOf(object.Labels, spec)
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps":
		template, _ := spec["template"].(map[string]any)
		object.Pod, err = templateOf(template)
		object.ScaledToZero = spec["replicas"] == int64(0)
	}
	return object, err
}

func templateOf(template map[string]any) (*Pod, error) {
	fields, _ := template["metadata"].(map[string]any)
	var metadata struct {
		Labels map[string]string `json:"labels"`
	}
	if err := decode(fields, &metadata); err != nil {
		return nil, err
	}
	spec, _ := template["spec"].(map[string]any)
	pod, err := podOf(metadata.Labels, spec)
	if err == nil {
		pod.template, err = utiljson.Marshal(template)
	}
	return pod, err
}

func podOf(labels map[string]string, fields map[string]any) (*Pod, error) {
	var spec struct {
		Account     string              `json:"serviceAccountName"`
		HostNetwork bool                `json:"hostNetwork"`
		Tolerations []corev1.Toleration `json:"tolerations"`
		Volumes     []struct {
			HostPath corev1.HostPathVolumeSource `json:"hostPath"`
		} `json:"volumes"`
	}
	err := decode(fields, &spec)
	pod := &Pod{Labels: labels, Account: cmp.Or(spec.Account, "default"), HostNetwork: spec.HostNetwork}
	pod.RunsOnUnreadyNode = slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeNotReady) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
	for _, volume := range spec.Volumes {
		pod.MountsCNI = pod.MountsCNI || strings.Contains(volume.HostPath.Path+"/", "/cni/")
	}
	return pod, err
}
