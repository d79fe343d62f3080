package inventory

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/test/rig"
)

// selection has the objects of one resource that are newer than a time.
type selection struct {
	resource string
	after    time.Time
}

func (s selection) WantsResource(resource schema.GroupVersionResource, _ bool) bool {
	return resource.Resource == s.resource
}

func (s selection) WantsCreatedAt(created time.Time) bool { return created.After(s.after) }

func TestCluster(t *testing.T) {
	cluster, ctx := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true}), t.Context()
	const rbac, containers = "rbac.authorization.k8s.io/v1", "spec: {containers: [{name: a, image: a}]}"
	webhook := func(service string) string {
		return fmt.Sprintf("{name: %s.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: %[1]s}}}", service)
	}
	for _, text := range []string{
		object("v1", "Namespace", "name: shop, labels: {a: b}", ""),
		object("v1", "ServiceAccount", "namespace: shop, name: default", ""),
		object("v1", "Service", "namespace: shop, name: bare", "spec: {selector: {app: bare}, ports: [{port: 443}]}"),
		object("v1", "Service", "namespace: shop, name: web", "spec: {selector: {app: web}, ports: [{port: 443}]}"),
		object("v1", "Pod", "namespace: shop, name: bare, labels: {app: bare}", containers),
		object("v1", "Pod", "namespace: shop, name: web-a, labels: {app: web}", containers),
		object("apps/v1", "Deployment", "namespace: shop, name: web", "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, "+containers+"}}"),
		// With no rules, these are never called.
		configurationOf("Mutating", "a", webhook("bare")),
		configurationOf("Validating", "a", webhook("web")),
		object(rbac, "ClusterRole", "name: guest", `rules: [{apiGroups: [admissionregistration.k8s.io], resources: ["*"], verbs: [list]}]`),
		object(rbac, "ClusterRoleBinding", "name: guest", "roleRef: {kind: ClusterRole, name: guest}, subjects: [{kind: User, name: guest}]"),
	} {
		must(t, cluster.Client.Create(ctx, parse(t, text)))
	}
	as := func(user string) *rest.Config {
		config := rest.CopyConfig(cluster.Config)
		config.Impersonate.UserName = user
		return config
	}
	inShop := func(c *Cluster) string {
		return fmt.Sprint(slices.DeleteFunc(c.Objects(), func(o *Object) bool { return o.Namespace != "shop" }))
	}

	t.Run("a pod is read only if no workload is behind its Service", func(t *testing.T) {
		c, err := Connect(ctx, cluster.Config)
		must(t, err)
		c.ReadServers(ctx)
		const want = "[Pod shop/bare Service shop/bare Deployment shop/web Service shop/web]"
		if got := inShop(c); got != want || len(c.Unread) > 0 || len(c.Webhooks()) != 2 || c.Namespace("shop").Labels["a"] != "b" {
			t.Errorf("got %s, want %s; unread: %q, %d webhooks", got, want, c.Unread, len(c.Webhooks()))
		}
	})
	t.Run("only the selected metadata is read", func(t *testing.T) {
		for selected, want := range map[selection]string{
			{resource: "pods"}: "[Pod shop/bare Pod shop/web-a]",
			{resource: "pods", after: time.Now().Add(time.Hour)}: "[]",
		} {
			c, err := Connect(ctx, cluster.Config)
			must(t, err)
			c.ReadMetadata(ctx, selected)
			if got := inShop(c); got != want {
				t.Errorf("%+v: got %s, want %s", selected, got, want)
			}
		}
	})
	t.Run("only the webhooks must be readable", func(t *testing.T) {
		if _, err := Connect(ctx, as("stranger")); !apierrors.IsForbidden(err) {
			t.Errorf("a stranger got %v", err)
		}
		var c *Cluster
		must(t, rig.Eventually(ctx, func(ctx context.Context) (err error) {
			c, err = Connect(ctx, as("guest"))
			return err
		}))
		c.ReadMetadata(ctx, selection{resource: "pods"})
		if diff := cmp.Diff([]string{"You may not list all namespaces.", "You may not list all pods."}, c.Unread); diff != "" {
			t.Error(diff)
		}
	})
}
