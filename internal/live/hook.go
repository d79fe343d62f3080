package live

import (
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// hook is one webhook as it is registered. Only an APIService comes with a State.
type hook struct {
	v1alpha1.Webhook
	Scope     Scope
	uid       types.UID
	created   time.Time
	resources []string

	port int32
	// serverName is what the apiserver verifies the certificate against.
	serverName string
	// url is the webhook's URL, or the path behind its Service.
	url      string
	caBundle string
}

func (h *hook) callsService(namespace, name string, port *int32, path *string) {
	h.Service, h.serverName = statusName(namespace+"/"+name), name+"."+namespace+".svc"
	h.port, h.url = ptr.Deref(port, 443), ptr.Deref(path, "")
}

// statusName makes a string fit a status. The apiserver takes any text as the Service or resource of a webhook.
func statusName(s string) string {
	s = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '?'
		}
		return r
	}, s)
	return s[:min(len(s), v1alpha1.MaxNameLength)]
}

// hookKey tells registrations apart. One name can be in several configurations.
type hookKey struct {
	kind                v1alpha1.WebhookKind
	configuration, name string
}

func (h *hook) key() hookKey { return hookKey{h.Kind, h.Configuration, h.Name} }

// Scope is the requests that an admission webhook is called for.
type Scope struct {
	Rules []admissionv1.RuleWithOperations
	// selective is true if selectors or match conditions narrow the rules.
	selective bool
}

func (s Scope) resources() []string {
	var names []string
	for _, rule := range s.Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				names = append(names, statusName(strings.TrimSuffix(resource+"."+group, ".")))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MayMatch reports whether a request for a resource, such as "pods" or "pods/status", can reach the webhook.
func (s Scope) MayMatch(r schema.GroupResource) bool {
	return slices.ContainsFunc(s.Rules, func(rule admissionv1.RuleWithOperations) bool { return names(rule, r) })
}

// GuardsAll reports whether no namespaced object of a resource can be created or updated without the webhook.
func (s Scope) GuardsAll(r schema.GroupResource) bool {
	guards := func(operation admissionv1.OperationType) bool {
		return slices.ContainsFunc(s.Rules, func(rule admissionv1.RuleWithOperations) bool {
			return names(rule, r) && lists(rule.Operations, operation) && ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
		})
	}
	return !s.selective && guards(admissionv1.Create) && guards(admissionv1.Update)
}

func names(rule admissionv1.RuleWithOperations, r schema.GroupResource) bool {
	resource, sub, _ := strings.Cut(r.Resource, "/")
	return lists(rule.APIGroups, r.Group) && slices.ContainsFunc(rule.Resources, func(pattern string) bool {
		wantResource, wantSub, _ := strings.Cut(pattern, "/")
		return (wantResource == "*" || wantResource == resource) && (wantSub == "*" || wantSub == sub)
	})
}

func lists[T ~string](list []T, value T) bool {
	return slices.Contains(list, "*") || slices.Contains(list, value)
}
