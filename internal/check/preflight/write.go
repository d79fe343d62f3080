package preflight

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// writeTimeout is a little more than the apiserver gives a request.
const writeTimeout = 70 * time.Second

// write is one dry run: a creation, or a merge patch, which cannot create.
type write struct {
	target  *target
	request admissionmatch.Request
	body    map[string]any
	// plainer is true if the body leaves out parts of the object.
	plainer bool
}

// asSent returns an object for a namespace, without the fields that an export has and that a write must not have. It
// shares all but the metadata with the manifest.
func asSent(object *unstructured.Unstructured, namespace string) *unstructured.Unstructured {
	sent := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	metadata, _ := sent.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "deletionTimestamp", "generation", "managedFields"} {
		delete(metadata, field)
	}
	sent.Object["metadata"] = metadata
	sent.SetNamespace(namespace)
	return sent
}

// updateOf turns a creation into the update of an object that exists. stored is nil if it cannot be read.
func updateOf(request admissionmatch.Request, stored *unstructured.Unstructured) admissionmatch.Request {
	request.Operation = admissionmatch.Update
	if stored == nil {
		request.OldObject, request.MetadataOnly = request.Object, true
		return request
	}
	request.OldObject, request.Object = stored, &unstructured.Unstructured{Object: merged(stored.Object, request.Object.Object)}
	return request
}

// merged applies a JSON merge patch, and changes neither argument.
func merged(object, patch map[string]any) map[string]any {
	result := map[string]any{}
	maps.Copy(result, object)
	for field, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, field)
		case map[string]any:
			inner, _ := object[field].(map[string]any)
			result[field] = merged(inner, value)
		default:
			result[field] = value
		}
	}
	return result
}

// writesOf returns the dry run of a request, and then a plainer one for the case that it is rejected.
func writesOf(t *target, request admissionmatch.Request, in *namespace) []*write {
	request.DryRun = true
	if in != nil {
		request.NamespaceObject = in.now
	}
	if request.Operation == admissionmatch.Update {
		// A field may be immutable, and the tool that applies the manifests may replace the object instead.
		var labelsOnly unstructured.Unstructured
		labelsOnly.SetName(request.Name)
		if labels := t.GetLabels(); len(labels) > 0 {
			labelsOnly.SetLabels(labels)
		}
		return []*write{
			{target: t, request: request, body: asSent(t.Unstructured, request.Namespace).Object},
			{target: t, request: request, body: labelsOnly.Object, plainer: true},
		}
	}
	writes := []*write{{target: t, request: request, body: request.Object.Object}}
	if request.Kind == corev1.SchemeGroupVersion.WithKind("Pod") {
		// A Pod is rejected before any webhook if one of these is missing, and they may be among the manifests.
		references := map[string]any{"serviceAccountName": nil, "serviceAccount": nil, "priorityClassName": nil, "runtimeClassName": nil}
		body := merged(request.Object.Object, map[string]any{"spec": references})
		writes = append(writes, &write{target: t, request: request, body: body, plainer: true})
	}
	return writes
}

// dryRun is the only place that sends a write. It returns an error if the apiserver itself did not answer.
func (v *visit) dryRun(ctx context.Context, w *write) (reply, error) {
	body, err := json.Marshal(w.body)
	if err != nil {
		return reply{}, err
	}
	request := v.connection.client.Post().AbsPath(collectionPath(&w.request)).SetHeader("Content-Type", "application/json")
	if w.request.Operation == admissionmatch.Update {
		request = v.connection.client.Patch(types.MergePatchType).AbsPath(objectPath(&w.request))
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	body, err = bodyOf(ctx, request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationIgnore).Body(body))
	if err != nil {
		return replyOf(err, &w.request)
	}
	r := reply{ending: passed, object: &unstructured.Unstructured{}}
	return r, utiljson.Unmarshal(body, &r.object.Object)
}

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func collectionPath(request *admissionmatch.Request) string {
	if request.Namespace == "" {
		return path.Join(versionPath(request.Resource.GroupVersion()), request.Resource.Resource)
	}
	return path.Join(versionPath(request.Resource.GroupVersion()), "namespaces", request.Namespace, request.Resource.Resource)
}

func objectPath(request *admissionmatch.Request) string {
	return path.Join(collectionPath(request), request.Name)
}
