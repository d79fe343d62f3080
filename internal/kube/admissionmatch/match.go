package admissionmatch

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/namespace"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/object"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// Answer says whether a webhook would be called.
type Answer int

// The answers. Undecided is the zero value, so that a forgotten answer never reads as No.
const (
	Undecided Answer = iota
	Yes
	No
)

func (a Answer) String() string { return [...]string{"Undecided", "Yes", "No"}[a] }

// Result is an answer with its explanation.
type Result struct {
	Answer Answer
	// Reason says what keeps an answer Undecided, or why the request is Rejected.
	Reason string
	// Rejected goes with No: a match condition fails with an error and the webhook fails closed, so the apiserver
	// refuses the request without a call.
	Rejected bool
}

// Match says whether the apiserver would call the webhook for a request that got as far as the webhook.
func (m *Matcher) Match(ctx context.Context, request *Request) Result {
	resource, found := m.matchRules(request)
	if !found {
		return Result{Answer: No}
	}
	attributes := request.attributes(request.Resource)
	byLabels := both(m.matchNamespace(request, attributes), m.matchObject(request, attributes))
	if byLabels.Answer == No {
		return byLabels
	}
	byConditions := m.matchConditions(ctx, request, attributes, resource)
	if byConditions.Rejected && byLabels.Answer == Undecided {
		return byLabels
	}
	return both(byLabels, byConditions)
}

// Covers reports whether the rules and the namespace selector let the request through, or may. If they do not, no
// change to the object can bring it to the webhook.
func (m *Matcher) Covers(request *Request) bool {
	if !m.HasRuleFor(request) {
		return false
	}
	// A Namespace is selected by its own labels, which can change.
	return request.Namespace == "" || m.matchNamespace(request, request.attributes(request.Resource)).Answer != No
}

// HasRuleFor reports whether the rules alone let the request through.
func (m *Matcher) HasRuleFor(request *Request) bool {
	_, found := m.matchRules(request)
	return found
}

func both(a, b Result) Result {
	if a.Answer == Yes || a.Answer == Undecided && b.Answer == No {
		return b
	}
	return a
}

func decided(matches bool) Result {
	if matches {
		return Result{Answer: Yes}
	}
	return Result{Answer: No}
}

// matchRules returns the resource as which the webhook would get the request.
func (m *Matcher) matchRules(request *Request) (schema.GroupVersionResource, bool) {
	withoutObjects := *request
	withoutObjects.Object, withoutObjects.OldObject, withoutObjects.User = nil, nil, nil
	exact := withoutObjects.attributes(request.Resource)
	if rules.IsExemptAdmissionConfigurationResource(exact) {
		return schema.GroupVersionResource{}, false
	}
	for _, rule := range m.webhook.Scope.Rules {
		if (&rules.Matcher{Rule: rule, Attr: exact}).Matches() {
			return request.Resource, true
		}
	}
	if !m.webhook.Scope.Filters.MatchesEquivalents {
		return schema.GroupVersionResource{}, false
	}
	for _, rule := range m.webhook.Scope.Rules {
		at := slices.IndexFunc(request.Equivalents, func(equivalent schema.GroupVersionResource) bool {
			return (&rules.Matcher{Rule: rule, Attr: withoutObjects.attributes(equivalent)}).Matches()
		})
		if at >= 0 {
			return request.Equivalents[at], true
		}
	}
	return schema.GroupVersionResource{}, false
}

func (m *Matcher) matchNamespace(request *Request, attributes admission.Attributes) Result {
	_, err := m.selectors.namespace()
	if err != nil {
		return Result{Reason: "its namespaceSelector is not valid: " + err.Error()}
	}
	matcher := namespace.Matcher{NamespaceLister: oneNamespace{meta: request.NamespaceObject}}
	matches, unknown := matcher.MatchNamespaceSelector(m.selectors, attributes)
	if unknown == nil {
		return decided(matches)
	}
	return m.matchNamespaceName(attributes.GetNamespace())
}

// matchNamespaceName decides what it can from the one label that every namespace is known to have.
func (m *Matcher) matchNamespaceName(name string) Result {
	selector, _ := m.selectors.namespace()
	requirements, _ := selector.Requirements()
	result := Result{Answer: Yes}
	for _, requirement := range requirements {
		if requirement.Key() == corev1.LabelMetadataName {
			result = both(result, decided(requirement.Matches(withNameLabel(nil, name))))
		} else {
			result = both(result, Result{Reason: "the labels of namespace " + name + " are not known"})
		}
	}
	return result
}

func (m *Matcher) matchObject(request *Request, attributes admission.Attributes) Result {
	if request.Anonymous && m.HasObjectSelector() {
		return Result{Reason: "its objectSelector reads labels that are not known"}
	}
	matches, err := (&object.Matcher{}).MatchObjectSelector(m.selectors, attributes)
	if err != nil {
		return Result{Reason: "its objectSelector is not valid: " + err.Error()}
	}
	return decided(matches)
}

// oneNamespace gives the apiserver's matcher the request's namespace. The matcher calls only Get.
type oneNamespace struct {
	corelisters.NamespaceLister
	meta *metav1.ObjectMeta
}

func (n oneNamespace) Get(name string) (*corev1.Namespace, error) {
	if n.meta == nil {
		// NotFound would make the matcher ask a client.
		return nil, errors.New("unknown namespace")
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: withNameLabel(n.meta.Labels, name)}}, nil
}
