package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// requestTimeout is for one page of a list. It is a little more than the apiserver gives a conversion webhook.
const requestTimeout = 35 * time.Second

// Cluster fills an inventory from a cluster. It only reads.
type Cluster struct {
	*Inventory
	whole     dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
}

// Connect reads what every question needs: the webhooks, and the labels of the namespaces.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout, config.WarningHandler = -1, requestTimeout, rest.NoWarnings{}
	c := &Cluster{Inventory: New()}
	c.Live = true
	var errs [3]error
	c.whole, errs[0] = dynamic.NewForConfig(config)
	c.metadata, errs[1] = metadata.NewForConfig(config)
	c.discovery, errs[2] = discovery.NewDiscoveryClientForConfig(config)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for _, resource := range []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"} {
		if err := c.list(ctx, schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: resource}); err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource, err)
		}
	}
	c.listIfPossible(ctx, core("namespaces"))
	return c, nil
}

func core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}

func (c *Cluster) list(ctx context.Context, resource schema.GroupVersionResource) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return c.whole.Resource(resource).List(ctx, opts)
	})
	pages.PageSize, pages.PageBufferSize = 250, 1
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(o runtime.Object) error { return c.Add(o.(*unstructured.Unstructured)) })
}

func (c *Cluster) listIfPossible(ctx context.Context, resource schema.GroupVersionResource) {
	c.noteUnread(resource, c.list(ctx, resource))
}

func (c *Cluster) noteUnread(resource schema.GroupVersionResource, err error) {
	switch {
	case apierrors.IsForbidden(err):
		c.Unread = append(c.Unread, fmt.Sprintf("You may not list all %s.", resource.GroupResource()))
	case err != nil:
		c.Unread = append(c.Unread, fmt.Sprintf("Listing %s failed: %v.", resource.GroupResource(), err))
	}
}

// ReadReport adds the operator's default report, if there is one that the caller may read.
func (c *Cluster) ReadReport(ctx context.Context) {
	resource := v1alpha1.GroupVersion.WithResource(v1alpha1.Resource)
	if report, err := c.whole.Resource(resource).Get(ctx, v1alpha1.DefaultReportName, metav1.GetOptions{}); err == nil {
		c.noteUnread(resource, c.addReport(report))
	}
}

// ReadServers adds the Services and the workloads, and one pod of each webhook's Service in case no workload makes it.
func (c *Cluster) ReadServers(ctx context.Context) {
	c.listIfPossible(ctx, core("services"))
	for _, resource := range []string{"deployments", "statefulsets", "daemonsets"} {
		c.listIfPossible(ctx, schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: resource})
	}
	objects := c.Objects()
	for _, webhook := range c.Webhooks() {
		service := c.Find(ServiceKind, webhook.ServedBy.Namespace, webhook.ServedBy.Name)
		if service == nil || len(service.Selector) == 0 || Behind(service, objects) != nil {
			continue
		}
		pods, err := c.whole.Resource(core("pods")).Namespace(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Selector), Limit: 1})
		// Without a pod, an ordinary one is assumed and the result says so.
		if err == nil && len(pods.Items) > 0 {
			c.noteUnread(core("pods"), c.Add(&pods.Items[0]))
		}
	}
}

// Selection says which objects to read.
type Selection interface {
	WantsResource(resource schema.GroupVersionResource, namespaced bool) bool
	WantsCreatedAt(time.Time) bool
}

// ReadMetadata adds the metadata of some objects of any kind.
func (c *Cluster) ReadMetadata(ctx context.Context, selection Selection) {
	lists, err := discovery.ServerPreferredResources(c.discovery)
	if err != nil {
		c.Unread = append(c.Unread, fmt.Sprintf("Some kinds are not known: %v.", err))
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // Discovery has parsed it.
		for _, served := range list.APIResources {
			resource := version.WithResource(served.Name)
			stored := slices.Contains(served.Verbs, "list") && slices.Contains(served.Verbs, "create") && !strings.Contains(served.Name, "/")
			if stored && selection.WantsResource(resource, served.Namespaced) {
				c.noteUnread(resource, c.listMetadata(ctx, resource, version.WithKind(served.Kind), selection))
			}
		}
	}
	slices.Sort(c.Unread)
	c.Unread = slices.Compact(c.Unread)
}

func (c *Cluster) listMetadata(ctx context.Context, resource schema.GroupVersionResource, kind schema.GroupVersionKind, selection Selection) error {
	c.plurals[kind.GroupKind()] = resource.Resource
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(resource).List(ctx, opts)
	})
	pages.PageBufferSize = 1
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		if m := o.(*metav1.PartialObjectMetadata); selection.WantsCreatedAt(m.CreationTimestamp.Time) {
			c.objects[key{kind.GroupKind(), m.Namespace, m.Name}] = keepMetadata(kind, m)
		}
		return nil
	})
}
