// Package workload turns pods, their owners and Events into a history of what each workload waited for. It has no
// lock, I/O or clock. Pod specs and messages can hold credentials, so only names and recognised words are kept.
package workload

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/phrase"
)

// Object is what is kept of an object or an Event: an *Owner, *Pod, *Clue, *Release or *Gate. It is never changed. The
// functions that make one return nil for what is of no use.
type Object interface{ isObject() }

func (*Owner) isObject()   {}
func (*Pod) isObject()     {}
func (*Clue) isObject()    {}
func (*Release) isObject() {}
func (*Gate) isObject()    {}

// The kinds of a Key.
const (
	KindDeployment    = "Deployment"
	KindStatefulSet   = "StatefulSet"
	KindDaemonSet     = "DaemonSet"
	KindJob           = "Job"
	KindPod           = "Pod"
	KindKustomization = "Kustomization"
	KindHelmRelease   = "HelmRelease"
	KindApplication   = "Application"
)

// Key names an object.
type Key struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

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

func keyOf(kind, namespace, name string) Key {
	const maxNamespace, maxName = 63, 253
	return Key{kind, phrase.Plain(namespace, maxNamespace), phrase.Plain(name, maxName)}
}

// controllerKey returns the workload that a controller of pods stands for, or false if it is none.
func controllerKey(kind, namespace, name string, podLabels map[string]string) (Key, bool) {
	switch kind {
	case "ReplicaSet":
		deployment, found := DeploymentOf(name, podLabels)
		return keyOf(KindDeployment, namespace, deployment), found
	case KindStatefulSet, KindDaemonSet, KindJob:
		return keyOf(kind, namespace, name), true
	}
	return Key{}, false
}

// templateHash is a 32-bit number in decimal, with a letter or digit in place of each digit. The few short ones are left
// out, since they could be words.
var templateHash = regexp.MustCompile(`^[4-9bcdf]{5,10}$`)

// DeploymentOf returns the Deployment that made a pod's ReplicaSet, or false if none did. A Deployment names each of its
// ReplicaSets after itself and its pods' label pod-template-hash, which saves watching them. Where no labels are known, as
// in an Event, the name must end in what could be such a hash.
func DeploymentOf(replicaSet string, podLabels map[string]string) (name string, found bool) {
	dash := strings.LastIndex(replicaSet, "-")
	if dash <= 0 {
		return "", false
	}
	name, suffix := replicaSet[:dash], replicaSet[dash+1:]
	if len(podLabels) == 0 {
		return name, templateHash.MatchString(suffix)
	}
	return name, suffix == podLabels[appsv1.DefaultDeploymentUniqueLabelKey]
}

// name bounds a name or an image from a message. Two of them and some words fit in v1alpha1.MaxDetailLength.
func name(s string) string { return phrase.Plain(s, 160) }

func utc(t metav1.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.UTC()
}
