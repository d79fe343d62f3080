package inventory

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// Webhook is an admission webhook.
type Webhook struct {
	*evidence.Registration
	*admissionmatch.Matcher
	// ServedBy is its Service, or the one that its URL names. It is empty if its server is outside the cluster.
	ServedBy types.NamespacedName
	// Source is its configuration, and Owners are what writes that.
	Source *Object
	Owners []Owner
}

// configuration is what is kept of a webhook configuration.
type configuration struct {
	webhooks []evidence.Webhook
	owners   []Owner
	// exported is its list of webhooks for Export.
	exported any
}

// Equivalents returns a resource in each version that the rules name. That is enough to match a stored object, whose
// version need not be the one in which it was sent.
func (w *Webhook) Equivalents(resource schema.GroupVersionResource) []schema.GroupVersionResource {
	var all []schema.GroupVersionResource
	for _, rule := range w.Scope.Rules {
		for _, version := range rule.APIVersions {
			all = append(all, resource.GroupResource().WithVersion(version))
		}
	}
	return all
}

// Names reports whether a rule has a resource or one of its subresources by name, and not only by a wildcard.
func (w *Webhook) Names(resource string) bool {
	return slices.ContainsFunc(w.Scope.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(named string) bool { return named == resource || strings.HasPrefix(named, resource+"/") })
	})
}

// CreatedResources returns the resources whose creation the rules name, without their groups. "*" stands for all.
func (w *Webhook) CreatedResources() []string {
	var all []string
	for _, rule := range w.Scope.Rules {
		if !slices.Contains(rule.Operations, admissionv1.Create) && !slices.Contains(rule.Operations, admissionv1.OperationAll) {
			continue
		}
		for _, resource := range rule.Resources {
			if name := strings.TrimSuffix(resource, "/*"); !strings.Contains(name, "/") {
				all = append(all, name)
			}
		}
	}
	return all
}

// Webhooks returns all of them in the order of their calls: the mutating ones first, and by configuration.
func (in *Inventory) Webhooks() []*Webhook {
	var all []*Webhook
	for id, c := range in.configurations {
		for i := range c.webhooks {
			registered := &c.webhooks[i].Registration
			all = append(all, &Webhook{registered, admissionmatch.New(registered), in.serviceOf(registered), in.objects[id], c.owners})
		}
	}
	slices.SortStableFunc(all, func(a, b *Webhook) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Configuration, b.Configuration))
	})
	return all
}

var serviceHost = regexp.MustCompile(`^([^.]+)\.([^.]+)(\.svc(\..*)?)?$`)

func (in *Inventory) serviceOf(webhook *evidence.Registration) types.NamespacedName {
	if namespace, name, hasService := strings.Cut(webhook.Service, "/"); hasService {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	if address, err := url.Parse(webhook.URL); err == nil {
		// Without .svc, a host such as web.shop is a Service only if there is one of that name.
		match := serviceHost.FindStringSubmatch(address.Hostname())
		if match != nil && (match[3] != "" || in.Find(ServiceKind, match[2], match[1]) != nil) {
			return types.NamespacedName{Namespace: match[2], Name: match[1]}
		}
	}
	return types.NamespacedName{}
}
