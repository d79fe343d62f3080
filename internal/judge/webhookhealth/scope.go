package webhookhealth

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/internal/evidence"
)

// mayMatch reports whether a request for a resource, such as "pods" or "pods/status", can reach a webhook.
func mayMatch(scope evidence.Scope, r schema.GroupResource) bool {
	return slices.ContainsFunc(scope.Rules, func(rule admissionv1.RuleWithOperations) bool { return names(rule, r) })
}

// guardsAll reports whether no namespaced object of a resource can be created or updated without the webhook, in any
// version and, if asked, through any subresource.
func guardsAll(scope evidence.Scope, r schema.GroupResource, subresources bool) bool {
	guards := func(operation admissionv1.OperationType, resource string) bool {
		return slices.ContainsFunc(scope.Rules, func(rule admissionv1.RuleWithOperations) bool {
			return names(rule, schema.GroupResource{Group: r.Group, Resource: resource}) && lists(rule.Operations, operation) &&
				slices.Contains(rule.APIVersions, "*") && ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
		})
	}
	return !scope.Selective && guards(admissionv1.Create, r.Resource) && guards(admissionv1.Update, r.Resource) &&
		(!subresources || guards(admissionv1.Update, r.Resource+"/*"))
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
