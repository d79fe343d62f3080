package resource

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/phrase"
)

// The kinds that the code names.
const (
	KindDeployment  = "Deployment"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	KindJob         = "Job"
	KindPod         = "Pod"

	KindKustomization = "Kustomization"
	KindHelmRelease   = "HelmRelease"
	KindApplication   = "Application"

	KindClaim     = "PersistentVolumeClaim"
	KindCRD       = "CustomResourceDefinition"
	KindNamespace = "Namespace"
	KindNode      = "Node"
	KindSecret    = "Secret"
	KindService   = "Service"
)

// Key names an object.
type Key struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// KeyOf bounds the parts, and drops the namespace of a kind that is known to have none.
func KeyOf(kind, namespace, name string) Key {
	const maxKind, maxNamespace, maxName = 300, 63, 253
	if row := kindsByName[kind]; row != nil && row.clusterScoped {
		namespace = ""
	}
	return Key{phrase.Plain(kind, maxKind), phrase.Plain(namespace, maxNamespace), phrase.Plain(name, maxName)}
}

// DefinitionKey names the CustomResourceDefinition of a kind. Its real name has the plural, which an error does not give.
func DefinitionKey(kind schema.GroupKind) Key { return KeyOf(KindCRD, "", kind.String()) }

// IsZero reports whether it names nothing.
func (k Key) IsZero() bool { return k == Key{} }

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + "/" + k.Name
	}
	return k.Kind + "/" + k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, name and kind.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind))
}

// IsWorkload reports whether a kind makes pods, or is the pod itself.
func IsWorkload(kind string) bool {
	return kind == KindDeployment || kind == KindStatefulSet || kind == KindDaemonSet || kind == KindJob || kind == KindPod
}

// KindName is the kind in a Key. One that has the name of a known kind in another group, as Knative's Service has, also
// gives its group.
func KindName(kind schema.GroupKind) string {
	if row := kindsByName[kind.Kind]; row != nil && row.Group != kind.Group {
		return kind.String()
	}
	return kind.Kind
}

func groupKindOf(apiVersion, kind string) schema.GroupKind {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

// KeyIn names an object that another one refers to with an apiVersion, which may be empty.
func KeyIn(apiVersion, kind, namespace, name string) Key {
	if apiVersion != "" {
		kind = KindName(groupKindOf(apiVersion, kind))
	}
	return KeyOf(kind, namespace, name)
}
