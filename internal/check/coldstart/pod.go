package coldstart

import (
	"maps"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// podDefaults are those that a match condition is likely to read.
var podDefaults = map[string]any{
	"serviceAccountName": "default", "restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler",
	"terminationGracePeriodSeconds": int64(30), "enableServiceLinks": true, "securityContext": map[string]any{},
}

// podFrom turns a template into a pod as it reaches the first webhook.
func podFrom(template map[string]any, metadata metav1.ObjectMeta, ownerKind string) *unstructured.Unstructured {
	pod := &unstructured.Unstructured{Object: template}
	given, _ := pod.Object["spec"].(map[string]any)
	spec := withDefaults(given, podDefaults)
	completeContainers(spec)
	if spec["priorityClassName"] == nil {
		spec["priority"] = int64(0)
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		appendTo(spec, "tolerations", map[string]any{"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)})
	}
	pod.Object["spec"] = spec
	if _, isMap := pod.Object["metadata"].(map[string]any); !isMap {
		delete(pod.Object, "metadata")
	}
	pod.SetGroupVersionKind(pods.kind)
	pod.SetNamespace(metadata.Namespace)
	pod.SetName(metadata.Name)
	pod.SetLabels(metadata.Labels)
	owner := strings.TrimSuffix(metadata.Name, "-0")
	pod.SetGenerateName(owner + "-")
	pod.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: owner, UID: "0", Controller: new(true)}})
	return pod
}

func withDefaults(given, defaults map[string]any) map[string]any {
	fields := maps.Clone(defaults)
	for name, value := range given {
		if value != nil && value != "" {
			fields[name] = value
		}
	}
	return fields
}

// completeContainers adds their defaults, and the token that the ServiceAccount admission plugin mounts before any webhook runs.
func completeContainers(spec map[string]any) {
	const tokenVolume = "kube-api-access-00000"
	mountsToken := spec["automountServiceAccountToken"] != false
	if mountsToken {
		token := map[string]any{"serviceAccountToken": map[string]any{"path": "token", "expirationSeconds": int64(3607)}}
		appendTo(spec, "volumes", map[string]any{"name": tokenVolume, "projected": map[string]any{"sources": []any{token}}})
	}
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := spec[list].([]any)
		for i := range containers {
			given, _ := containers[i].(map[string]any)
			image, _ := given["image"].(string)
			container := withDefaults(given, map[string]any{
				"imagePullPolicy": string(pullPolicyOf(image)), "resources": map[string]any{},
				"terminationMessagePath": corev1.TerminationMessagePathDefault, "terminationMessagePolicy": string(corev1.TerminationMessageReadFile),
			})
			if mountsToken {
				appendTo(container, "volumeMounts", map[string]any{"name": tokenVolume, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true})
			}
			containers[i] = container
		}
	}
}

func appendTo(fields map[string]any, list string, item map[string]any) {
	items, _ := fields[list].([]any)
	fields[list] = append(items, item)
}

func pullPolicyOf(image string) corev1.PullPolicy {
	if strings.HasSuffix(image, ":latest") || !strings.Contains(path.Base(image), ":") {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}
