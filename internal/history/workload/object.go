// Package workload turns pods, their owners and Events into a history of what each workload waited for. It has no
// lock, I/O or clock. Pod specs and messages can hold credentials, so only names and recognised words are kept.
package workload

import (
	"regexp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Object is what is kept of an object or an Event: an *Owner, *Pod, *Event or *JobEvent, or a *resource.Resource or
// *resource.Event. It is never changed. The functions that make one return nil for what is of no use.
type Object interface{ Kept() }

// Kept makes it an Object.
func (*Owner) Kept() {}

// Kept makes it an Object.
func (*Pod) Kept() {}

// Kept makes it an Object.
func (*Event) Kept() {}

// Kept makes it an Object.
func (*JobEvent) Kept() {}

// KeepResource returns a *resource.Resource.
func KeepResource(object *unstructured.Unstructured) Object { return resource.Read(object) }

// ownerKey returns the object that controls another, or the zero key.
func ownerKey(object metav1.Object) resource.Key {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return resource.KeyIn(owner.APIVersion, owner.Kind, object.GetNamespace(), owner.Name)
	}
	return resource.Key{}
}

// controllerKey returns the workload that a controller of pods stands for, or false if it is none.
func controllerKey(kind, namespace, name string, podLabels map[string]string) (resource.Key, bool) {
	switch kind {
	case "ReplicaSet":
		deployment, found := DeploymentOf(name, podLabels)
		return resource.KeyOf(resource.KindDeployment, namespace, deployment), found
	case resource.KindStatefulSet, resource.KindDaemonSet, resource.KindJob:
		return resource.KeyOf(kind, namespace, name), true
	}
	return resource.Key{}, false
}

// isBuiltIn is false for the kinds that OpenKruise and Volcano also call StatefulSet, DaemonSet and Job.
func isBuiltIn(apiVersion string) bool { return !strings.Contains(apiVersion, ".") }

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

func imageName(s string) string { return name(phrase.Image(s)) }

func utc(t metav1.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.UTC()
}
