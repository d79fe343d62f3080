package manifest

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// client-go clears the type of an object that it has decoded, so a program that saves one as it is, as Talos and OpenShift Insights
// do, leaves it without. The first row of which an object has all fields gives its type. Each field is required, or has a default.
var kindsByFields = []struct{ apiVersion, kind, fields string }{
	{"v1", "Pod", "spec.containers"},
	{"v1", "Pod", "status.containerStatuses"},
	{"v1", "Node", "status.nodeInfo"},
	{"v1", "Event", "involvedObject"},
	{"events.k8s.io/v1", "Event", "regarding"},
	{"apps/v1", "DaemonSet", "spec.template status.desiredNumberScheduled"},
	{"apps/v1", "StatefulSet", "spec.template spec.podManagementPolicy"},
	{"apps/v1", "Deployment", "spec.template spec.progressDeadlineSeconds"},
	{"batch/v1", "Job", "spec.template spec.backoffLimit"},
	{"v1", "Service", "spec.sessionAffinity"},
	{"v1", "PersistentVolume", "spec.persistentVolumeReclaimPolicy"},
	{"v1", "PersistentVolumeClaim", "spec.accessModes spec.resources"},
	{"v1", "Namespace", "spec.finalizers status.phase"},
	{"storage.k8s.io/v1", "StorageClass", "provisioner"},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec.group spec.names spec.versions"},
	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "webhooks.reinvocationPolicy"},
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "webhooks.clientConfig"},
}

// typeByFields returns no type for an object that no cluster has stored. Its defaults are missing, and kubectl would refuse it.
func typeByFields(text []byte) metav1.TypeMeta {
	object := fieldsOf(text)
	parts := map[string]map[string]jsontext.Value{"": object}
	has := func(path string) bool {
		part, field, isNested := strings.Cut(path, ".")
		if !isNested {
			part, field = "", part
		}
		if _, isKnown := parts[part]; !isKnown {
			parts[part] = fieldsOf(object[part])
		}
		value := parts[part][field]
		return value != nil && value.Kind() != 'n'
	}
	if !slices.ContainsFunc([]string{"metadata.creationTimestamp", "metadata.resourceVersion", "metadata.uid"}, has) {
		return metav1.TypeMeta{}
	}
	for _, row := range kindsByFields {
		if !slices.ContainsFunc(strings.Fields(row.fields), func(path string) bool { return !has(path) }) {
			return metav1.TypeMeta{APIVersion: row.apiVersion, Kind: row.kind}
		}
	}
	return metav1.TypeMeta{}
}

// fieldsOf returns the fields of an object, or of the first in an array. It returns none of any other value.
func fieldsOf(value jsontext.Value) (fields map[string]jsontext.Value) {
	var elements []jsontext.Value
	if value.Kind() == '[' && json.Unmarshal(value, &elements, lenient) == nil && len(elements) > 0 {
		value = elements[0]
	}
	_ = json.Unmarshal(value, &fields, lenient)
	return fields
}
