package admissionmatch

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
)

// RequestDeadline is the longest that the apiserver works on a write.
const RequestDeadline = 34 * time.Second

// Operation is what a request does.
type Operation = admission.Operation

// The operations.
const (
	Create  = admission.Create
	Update  = admission.Update
	Delete  = admission.Delete
	Connect = admission.Connect
)

// Request is a request to the apiserver, as far as it is known. An answer that depends on an unknown part is Undecided.
type Request struct {
	Operation   Operation
	Resource    schema.GroupVersionResource
	Subresource string
	// Equivalents are the other versions and groups under which the apiserver offers the same objects.
	Equivalents []schema.GroupVersionResource
	Kind        schema.GroupVersionKind
	// Namespace is empty for a cluster-scoped object, which includes a Namespace.
	Namespace string
	Name      string
	DryRun    bool

	// Object is nil for a deletion, and OldObject for a creation. They are taken as given: the defaults of their kind
	// and the changes of earlier webhooks are not applied.
	Object, OldObject *unstructured.Unstructured
	// MetadataOnly says that only the namespace and the labels of the objects can be relied on.
	MetadataOnly bool
	// Anonymous says that not even the name and the labels can.
	Anonymous bool
	// NamespaceObject has the labels of the request's namespace. Nil means unknown.
	NamespaceObject *metav1.ObjectMeta
	// User sends the request. Nil means unknown.
	User *authenticationv1.UserInfo
	// Authorize says whether User may do something. Nil means unknown, and so does an error.
	Authorize func(context.Context, authorizationv1.SelfSubjectAccessReviewSpec) (bool, error)
}

var namespaces = schema.GroupResource{Resource: "namespaces"}

// attributes gives the request as the apiserver sees it, under its own resource or an equivalent one.
func (r *Request) attributes(resource schema.GroupVersionResource) admission.Attributes {
	namespace := r.Namespace
	if r.Resource.GroupResource() == namespaces {
		namespace = r.Name
	}
	return admission.NewAttributesRecord(r.asSeen(r.Object), r.asSeen(r.OldObject), r.Kind, namespace, r.Name,
		resource, r.Subresource, r.Operation, r.options(), r.DryRun, r.userInfo())
}

func (r *Request) asSeen(object *unstructured.Unstructured) runtime.Object {
	if object == nil {
		return nil
	}
	if r.Resource.GroupResource() == namespaces {
		object = object.DeepCopy()
		object.SetLabels(withNameLabel(object.GetLabels(), r.Name))
	} else if object.GetNamespace() != r.Namespace {
		object = object.DeepCopy()
		object.SetNamespace(r.Namespace)
	}
	return object
}

// withNameLabel adds the label that the apiserver gives every namespace, and that a manifest usually lacks.
func withNameLabel(set labels.Set, name string) labels.Set {
	return labels.Merge(set, labels.Set{corev1.LabelMetadataName: name})
}

func (r *Request) options() runtime.Object {
	switch r.Operation {
	case Create:
		return &metav1.CreateOptions{}
	case Update:
		return &metav1.UpdateOptions{}
	case Delete:
		return &metav1.DeleteOptions{}
	}
	return nil
}

func (r *Request) userInfo() user.Info {
	if r.User == nil {
		return &user.DefaultInfo{}
	}
	info := &user.DefaultInfo{Name: r.User.Username, UID: r.User.UID, Groups: r.User.Groups, Extra: map[string][]string{}}
	for key, values := range r.User.Extra {
		info.Extra[key] = values
	}
	return info
}
