package objects

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/registration"
)

// servedKind is a kind of object that the apiserver serves.
type servedKind struct {
	schema.GroupVersionKind
	Resource      string
	ClusterScoped bool
}

// catalogue holds resources by API group. It stands in for discovery, which fails while an APIService is down.
type catalogue map[string][]servedKind

var builtIn = sync.OnceValue(func() catalogue {
	kinds := []schema.GroupVersionKind{
		{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind) // It is a known type.
		if _, stored := object.(metav1.Object); stored {
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, func(a, b schema.GroupVersionKind) int {
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
	known := catalogue{}
	for _, kind := range kinds {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		if !slices.ContainsFunc(known[kind.Group], func(r servedKind) bool { return r.Resource == plural.Resource }) {
			known[kind.Group] = append(known[kind.Group], servedKind{kind, plural.Resource, isClusterScoped(kind)})
		}
	}
	return known
})

// isClusterScoped knows what client-go's scheme does not say of the built-in kinds.
func isClusterScoped(kind schema.GroupVersionKind) bool {
	switch kind.Group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "authentication.k8s.io",
		"flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io", "storagemigration.k8s.io":
		return true
	case "authorization.k8s.io":
		return kind.Kind != "LocalSubjectAccessReview"
	case "storage.k8s.io":
		return kind.Kind != "CSIStorageCapacity"
	}
	return strings.HasPrefix(kind.Kind, "Cluster") || strings.HasSuffix(kind.Kind, "Class") || slices.Contains([]string{
		"CertificateSigningRequest", "ComponentStatus", "DeviceTaintRule", "IPAddress", "Namespace", "Node", "PersistentVolume",
		"ResourceSlice", "ServiceCIDR",
	}, kind.Kind)
}

// find returns the resource that a rule's group and resource stand for. For a wildcard it picks one.
func (c catalogue) find(group, name string) (servedKind, bool) {
	if group == "*" {
		group = ""
	}
	if group == "" && name == "*" {
		name = "configmaps"
	}
	matches := slices.DeleteFunc(slices.Concat(c[group], builtIn()[group]), func(r servedKind) bool { return name != "*" && r.Resource != name })
	if len(matches) == 0 {
		return servedKind{}, false
	}
	return slices.MinFunc(matches, func(a, b servedKind) int { return cmp.Compare(a.Resource, b.Resource) }), true
}

// describeGuarded sets what an admission webhook guards, and the object of its review.
func (c catalogue) describeGuarded(w *evidence.Webhook) {
	if len(w.Scope.Rules) == 0 {
		return
	}
	var best example
	for _, rule := range w.Scope.Rules {
		for _, group := range rule.APIGroups {
			for _, pattern := range rule.Resources {
				name, subresource, _ := strings.Cut(pattern, "/")
				found, exists := c.find(group, name)
				// A rule is the cross product of its groups and resources, and most of those pairs do not exist.
				unknownGroup := len(c[group])+len(builtIn()[group]) == 0
				if exists || group == "*" || name == "*" || (unknownGroup && len(rule.APIGroups) == 1) {
					w.Resources = append(w.Resources, registration.StatusName(strings.TrimSuffix(pattern+"."+group, ".")))
				}
				if !exists {
					found = guess(group, name)
				}
				if candidate := newExample(rule, found, subresource, exists); candidate.rank > best.rank {
					best = candidate
				}
			}
		}
	}
	slices.Sort(w.Resources)
	w.Resources = slices.Compact(w.Resources)
	if w.Review.APIVersion != "" {
		w.Review.Kind, w.Review.Resource, w.Review.Subresource = best.GroupVersionKind, best.Resource, best.subresource
		w.Review.Operation, w.Review.Namespaced = best.operation, !best.ClusterScoped
	}
}

// guess makes up the kind of a resource that is not known, such as one whose CRD has yet to be installed.
func guess(group, name string) servedKind {
	if name == "*" || name == "" {
		name = "examples"
	}
	kind := strings.ToUpper(name[:1]) + strings.TrimSuffix(name[1:], "s")
	return servedKind{GroupVersionKind: schema.GroupVersionKind{Group: strings.Trim(group, "*"), Version: "v1", Kind: kind}, Resource: name}
}

// example is a request that a rule matches.
type example struct {
	servedKind
	subresource string
	operation   admissionv1.OperationType
	// rank is higher for a request that a handler is more likely to take.
	rank int
}

func newExample(rule admissionv1.RuleWithOperations, r servedKind, subresource string, exists bool) example {
	e := example{servedKind: r, subresource: strings.Trim(subresource, "*"), operation: admissionv1.Connect, rank: 1}
	for i, operation := range []admissionv1.OperationType{admissionv1.Delete, admissionv1.Update, admissionv1.Create} {
		if slices.Contains(rule.Operations, operation) || slices.Contains(rule.Operations, admissionv1.OperationAll) {
			e.operation, e.rank = operation, i+2
		}
	}
	if e.subresource == "" {
		e.rank += 10
	}
	if exists {
		e.rank += 20
	}
	if len(rule.APIVersions) > 0 && rule.APIVersions[0] != "*" && !slices.Contains(rule.APIVersions, e.Version) {
		e.Version = rule.APIVersions[0]
	}
	e.ClusterScoped = e.ClusterScoped || ptr.Deref(rule.Scope, admissionv1.AllScopes) == admissionv1.ClusterScope
	return e
}
