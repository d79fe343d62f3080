package rig

import (
	"context"
	"errors"
	"fmt"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/kubelet"
)

// Turn runs a subtest that has the cluster to itself. Tests take turns because starting a cluster costs more CPU than
// most of them do. If a turn fails, t ends.
//
// The first turn gets the cluster at its first boot. A later one gets it with no manager, checkpoint, report, webhook,
// workload or other CRD, and with an empty apiserver log. Everything else remains, such as the apiserver's counters,
// namespaces, Events, RBAC and the log of a previous container. So a webhook that fails needs a name of its own, and a
// turn gives back the permissions that it takes. A turn that changes the control plane for good goes last.
func (c *Cluster) Turn(t *testing.T, name string, play func(*testing.T, *Cluster)) {
	t.Helper()
	passed := t.Run(name, func(t *testing.T) {
		if c.used {
			if err := c.reset(t.Context()); err != nil {
				t.Fatalf("cleaning up after the turn before: %v", err)
			}
		}
		c.used = true
		play(t, c)
	})
	if !passed {
		t.FailNow()
	}
}

func (c *Cluster) reset(ctx context.Context) error {
	c.killManagers()
	if err := c.deleteWebhooks(ctx); err != nil {
		return err
	}
	if err := c.deleteNamespaced(ctx); err != nil {
		return err
	}
	if err := c.deleteAPIs(ctx); err != nil {
		return err
	}
	c.APIServer.Pod.Log.SetFault(kubelet.Healthy)
	c.APIServer.Pod.Log.Rotate()
	return nil
}

func (c *Cluster) deleteWebhooks(ctx context.Context) error {
	return errors.Join(
		c.Client.DeleteAllOf(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{}),
		c.Client.DeleteAllOf(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{}),
		c.awaitWebhookChanges(ctx, v1alpha1.KindMutating),
		c.awaitWebhookChanges(ctx, v1alpha1.KindValidating))
}

// deleteNamespaced leaves the namespaces themselves, since no controller would finish their deletion.
func (c *Cluster) deleteNamespaced(ctx context.Context) error {
	notControlPlane := client.MatchingFieldsSelector{Selector: fields.AndSelectors(
		fields.OneTermNotEqualSelector("metadata.namespace", metav1.NamespaceSystem),
		fields.OneTermNotEqualSelector("metadata.name", "kubernetes"))}
	for _, kind := range []schema.GroupVersionKind{
		appsv1.SchemeGroupVersion.WithKind("Deployment"),
		batchv1.SchemeGroupVersion.WithKind("Job"),
		coordinationv1.SchemeGroupVersion.WithKind("Lease"),
		corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		corev1.SchemeGroupVersion.WithKind("Pod"),
		corev1.SchemeGroupVersion.WithKind("Service"),
		discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"),
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if err := c.Client.List(ctx, list, notControlPlane); err != nil {
			return err
		}
		for _, object := range list.Items {
			object.SetGroupVersionKind(kind)
			if err := c.Client.Delete(ctx, &object, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteAPIs deletes aggregated APIs, reports, and the CRDs that Start did not install.
func (c *Cluster) deleteAPIs(ctx context.Context) error {
	apiService := &unstructured.Unstructured{}
	apiService.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	aggregated, err := labels.Parse("!kube-aggregator.kubernetes.io/automanaged")
	if err != nil {
		return err
	}
	if err := c.Client.DeleteAllOf(ctx, apiService, client.MatchingLabelsSelector{Selector: aggregated}); err != nil {
		return err
	}
	if !c.options.NoInstall {
		if err := c.Client.DeleteAllOf(ctx, &v1alpha1.ClusterBootstrapReport{}); err != nil {
			return err
		}
	}
	return Eventually(ctx, func(ctx context.Context) error {
		var crds apiextensionsv1.CustomResourceDefinitionList
		err := c.Client.List(ctx, &crds)
		for _, crd := range crds.Items {
			if c.options.NoInstall || crd.Spec.Group != v1alpha1.GroupVersion.Group {
				err = errors.Join(err, fmt.Errorf("the CRD %s is still there", crd.Name), c.Client.Delete(ctx, &crd))
			}
		}
		return err
	})
}
