package rig

import (
	"context"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Serve installs a CRD for each of some namespaced kinds, with a status subresource, and waits until they are served.
func (c *Cluster) Serve(ctx context.Context, kinds ...schema.GroupVersionKind) error {
	for _, kind := range kinds {
		crd := CRD(kind.Group, kind.Kind, nil)
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		crd.Name, crd.Spec.Names.Plural = plural.GroupResource().String(), plural.Resource
		version := &crd.Spec.Versions[0]
		version.Name = kind.Version
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		// The groups of Kubernetes itself, such as the Gateway API's, are refused without it.
		crd.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, for a test"}
		if err := c.Client.Create(ctx, crd); err != nil {
			return err
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := Eventually(ctx, func(ctx context.Context) error { return c.Client.List(ctx, list) }); err != nil {
			return err
		}
	}
	return nil
}

// Custom is a custom resource on a cluster without its controller. Its methods write what that would.
type Custom struct {
	*unstructured.Unstructured
	cluster *Cluster
}

// NewCustom creates an object in a namespace that exists. Its other fields, such as spec and status, are given as YAML.
func (c *Cluster) NewCustom(ctx context.Context, kind schema.GroupVersionKind, namespace, name, fields string) (*Custom, error) {
	o := &Custom{Unstructured: &unstructured.Unstructured{}, cluster: c}
	if err := yaml.Unmarshal([]byte(fields), &o.Object); err != nil {
		return nil, fmt.Errorf("the fields of %s %s: %w", kind.Kind, name, err)
	}
	o.SetGroupVersionKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	status, hasStatus := o.Object["status"]
	if err := c.Client.Create(ctx, o.Unstructured); err != nil || !hasStatus {
		return o, err
	}
	o.Object["status"] = status
	return o, c.Client.Status().Update(ctx, o.Unstructured)
}

// SetStatus replaces one field of the status.
func (o *Custom) SetStatus(ctx context.Context, field string, value any) error {
	if err := unstructured.SetNestedField(o.Object, value, "status", field); err != nil {
		return err
	}
	return o.cluster.Client.Status().Update(ctx, o.Unstructured)
}

// SetReady says that the present generation has been seen, and makes Ready the only condition.
func (o *Custom) SetReady(ctx context.Context, status metav1.ConditionStatus, reason, message string) error {
	if err := unstructured.SetNestedField(o.Object, o.GetGeneration(), "status", "observedGeneration"); err != nil {
		return err
	}
	return o.SetStatus(ctx, "conditions", []any{map[string]any{
		"type": "Ready", "status": string(status), "reason": reason, "message": message,
		"observedGeneration": o.GetGeneration(), "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	}})
}
