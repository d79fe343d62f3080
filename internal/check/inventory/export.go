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
		whole := in.configurations[key{object.Kind.GroupKind(), "", object.Name}]
		if whole == nil {
			all = append(all, &metav1.PartialObjectMetadata{TypeMeta: typeMeta, ObjectMeta: object.ObjectMeta})
			continue
		}
		webhooks, _, _ := unstructured.NestedSlice(whole.Object, "webhooks") // It is a copy, and Add has checked its type.
		for _, webhook := range webhooks {
			if fields, isMap := webhook.(map[string]any); isMap {
				unstructured.RemoveNestedField(fields, "clientConfig", "url")
				unstructured.RemoveNestedField(fields, "clientConfig", "caBundle")
			}
		}
		configuration := &unstructured.Unstructured{Object: map[string]any{"webhooks": webhooks}}
		configuration.SetGroupVersionKind(object.Kind)
		configuration.SetName(object.Name)
		configuration.SetCreationTimestamp(object.CreationTimestamp)
		all = append(all, configuration)
	}
	return all
}
