package rig

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CRD returns the definition of a namespaced kind, in version v1, that accepts any content.
func CRD(group, kind string, labels map[string]string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Labels: labels},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

// Service returns a ClusterIP Service with one port.
func Service(namespace, name string, labels map[string]string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "https", Port: webhookPort}}},
	}
}

// UnderWrites runs fault while several clients write to etcd through the first apiserver, since a stall that no request
// waits on leaves no evidence.
func (c *Cluster) UnderWrites(ctx context.Context, fault func() error) error {
	const writers = 8
	var (
		group   errgroup.Group
		writing sync.WaitGroup
		done    atomic.Bool
	)
	for range writers {
		writing.Add(1)
		group.Go(func() error {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "load-"}}
			err := c.Client.Create(ctx, object)
			writing.Done()
			for i := 0; err == nil && !done.Load(); i++ {
				object.Data = map[string]string{"write": strconv.Itoa(i)}
				err = c.Client.Update(ctx, object)
			}
			return err
		})
	}
	writing.Wait()
	err := fault()
	done.Store(true)
	return errors.Join(err, group.Wait())
}
