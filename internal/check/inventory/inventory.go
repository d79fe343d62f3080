// Package inventory holds a cluster's objects as far as skipped and coldstart need them, whether they come from files or
// from the cluster itself.
package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/kube/registration"
)

// Inventory is a set of objects. One that is added twice counts as it was last.
type Inventory struct {
	// Live is true if it was read from a cluster, so that what it lacks does not exist, unless it is Unread.
	Live bool
	// Unread says what could not be listed, and why.
	Unread []string

	reports        []*v1alpha1.ClusterBootstrapReport
	objects        map[key]*Object
	configurations map[key]configuration
	// plurals has the resource of each kind that a CRD or discovery has named.
	plurals map[schema.GroupKind]string
}

type key struct {
	schema.GroupKind
	namespace, name string
}

// New returns an empty inventory.
func New() *Inventory {
	return &Inventory{objects: map[key]*Object{}, configurations: map[key]configuration{}, plurals: map[schema.GroupKind]string{}}
}

// FieldsOf returns the fields of an object that Add reads, or none if it has no use for the kind.
func FieldsOf(kind schema.GroupKind) []string {
	switch kind.String() {
	case "Event", "Event.events.k8s.io":
		return nil // They expire by themselves, and are most of a cluster's objects.
	case "ClusterBootstrapReport." + v1alpha1.GroupVersion.Group:
		return []string{"metadata", "spec", "status"}
	case "ClusterRole.rbac.authorization.k8s.io":
		return []string{"metadata", "rules"}
	case "ClusterRoleBinding.rbac.authorization.k8s.io":
		return []string{"metadata", "roleRef", "subjects"}
	}
	return []string{"metadata", "spec", "webhooks"}
}

// Add takes in what is needed of an object. It fails if one of those fields has the wrong type.
func (in *Inventory) Add(whole *unstructured.Unstructured) error {
	if FieldsOf(whole.GroupVersionKind().GroupKind()) == nil {
		return nil
	}
	object, err := keep(whole)
	if err != nil {
		return err
	}
	id := key{object.Kind.GroupKind(), object.Namespace, cmp.Or(object.Name, object.GenerateName)}
	switch id.String() {
	case "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		id.namespace = "" // kustomize gives one to kinds that it does not know.
		c := configuration{owners: ownersOf(whole), exported: registration.WithoutClientFields(whole, "url", "caBundle")}
		c.webhooks, err = registration.Manifest(whole)
		in.configurations[id] = c
	case "CustomResourceDefinition.apiextensions.k8s.io":
		text := func(path ...string) string {
			value, _, _ := unstructured.NestedString(whole.Object, path...)
			return value
		}
		in.plurals[schema.GroupKind{Group: text("spec", "group"), Kind: text("spec", "names", "kind")}] = text("spec", "names", "plural")
	case "ClusterBootstrapReport." + v1alpha1.GroupVersion.Group:
		err = in.addReport(whole)
	case "ClusterRole.rbac.authorization.k8s.io":
		id.namespace = ""
		object.Role, err = roleOf(whole.Object)
	case "ClusterRoleBinding.rbac.authorization.k8s.io":
		object.Binding, err = bindingOf(whole.Object)
	case "Namespace":
		id.namespace = ""
	}
	in.objects[id] = object
	return err
}

// addReport puts the default report first, since a gate's may leave out webhooks or times.
func (in *Inventory) addReport(whole *unstructured.Unstructured) error {
	var report v1alpha1.ClusterBootstrapReport
	if err := decode(whole.Object, &report); err != nil {
		return err
	}
	switch {
	case len(report.Status.Conditions) == 0:
	case report.Name == v1alpha1.DefaultReportName:
		in.reports = slices.Insert(in.reports, 0, &report)
	default:
		in.reports = append(in.reports, &report)
	}
	return nil
}

// Reports returns the ClusterBootstrapReports that have a status, the most complete first.
func (in *Inventory) Reports() []*v1alpha1.ClusterBootstrapReport { return in.reports }

func decode[T any](fields map[string]any, into *T) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into); err != nil {
		return fmt.Errorf("a field has the wrong type: %w", err)
	}
	return nil
}

// Objects returns all objects by namespace, name and kind.
func (in *Inventory) Objects() []*Object {
	return slices.SortedFunc(maps.Values(in.objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Kind.Group, b.Kind.Group))
	})
}

// Find returns an object, or nil.
func (in *Inventory) Find(kind schema.GroupKind, namespace, name string) *Object {
	return in.objects[key{kind, namespace, name}]
}

// Namespace returns the metadata of a namespace, or nil.
func (in *Inventory) Namespace(name string) *metav1.ObjectMeta {
	if object := in.Find(schema.GroupKind{Kind: "Namespace"}, "", name); object != nil {
		return &object.ObjectMeta
	}
	return nil
}

// vowelAndY is the ending for which the guess is wrong, as in Gateway.
var vowelAndY = regexp.MustCompile(`[aeou]y$`)

// Resource returns the resource of a kind. Where nothing has named it, it is the kind's English plural.
func (in *Inventory) Resource(kind schema.GroupVersionKind) schema.GroupVersionResource {
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	if lower := strings.ToLower(kind.Kind); vowelAndY.MatchString(lower) {
		guess.Resource = lower + "s"
	}
	return kind.GroupVersion().WithResource(cmp.Or(in.plurals[kind.GroupKind()], guess.Resource))
}

// PlaceIn gives a namespace to the Services, pods and workloads that name none, as kubectl apply would. It returns them.
func (in *Inventory) PlaceIn(namespace string) (placed []*Object) {
	for _, id := range slices.Collect(maps.Keys(in.objects)) {
		if object := in.objects[id]; id.namespace == "" && (object.Pod != nil || object.Kind.GroupKind() == ServiceKind) {
			delete(in.objects, id)
			id.namespace, object.Namespace = namespace, namespace
			in.objects[id] = object
			placed = append(placed, object)
		}
	}
	return placed
}
