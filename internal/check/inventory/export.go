package inventory

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Export returns objects from which Add would make the same inventory, as far as skipped needs it. They have no spec and no
// annotation, and a webhook has no URL, since any of those can hold a credential.
func (in *Inventory) Export() []runtime.Object {
	var all []runtime.Object
	for _, object := range in.Objects() {
		var typeMeta metav1.TypeMeta
		typeMeta.SetGroupVersionKind(object.Kind)
		c, isConfiguration := in.configurations[key{object.Kind.GroupKind(), "", object.Name}]
		if !isConfiguration {
			all = append(all, &metav1.PartialObjectMetadata{TypeMeta: typeMeta, ObjectMeta: object.ObjectMeta})
			continue
		}
		trimmed := &unstructured.Unstructured{Object: map[string]any{"webhooks": c.exported}}
		trimmed.SetGroupVersionKind(object.Kind)
		trimmed.SetName(object.Name)
		trimmed.SetCreationTimestamp(object.CreationTimestamp)
		all = append(all, trimmed)
	}
	return all
}
