// Package admissionmatch answers whether the apiserver would call an admission webhook for a request. It uses the
// apiserver's own matchers, which are large, so only the command line may import it.
package admissionmatch

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Matcher matches requests for one admission webhook. It is safe for concurrent use.
type Matcher struct {
	webhook    *evidence.Registration
	selectors  selectors
	conditions []func() condition
}

// New needs the registration of an admission webhook, with its Filters.
func New(webhook *evidence.Registration) *Matcher {
	filters := webhook.Scope.Filters
	m := &Matcher{webhook: webhook}
	m.selectors = selectors{namespace: parseSelector(&filters.NamespaceSelector), object: parseSelector(&filters.ObjectSelector)}
	for _, source := range filters.Conditions {
		// Most webhooks are ruled out before their conditions are needed, and compiling is slow.
		m.conditions = append(m.conditions, sync.OnceValue(func() condition { return compile(source) }))
	}
	return m
}

// HasConditions reports whether the answer can depend on more of an object than its labels.
func (m *Matcher) HasConditions() bool { return len(m.conditions) > 0 }

// ReadsObject reports whether a match condition reads the object, or may.
func (m *Matcher) ReadsObject() bool {
	return slices.ContainsFunc(m.conditions, func(compiled func() condition) bool {
		return compiled().compileErr != nil || compiled().reads.Has(plugincel.ObjectVarName)
	})
}

// HasObjectSelector reports whether the answer can depend on the labels of an object.
func (m *Matcher) HasObjectSelector() bool {
	selector, err := m.selectors.object()
	return err != nil || !selector.Empty()
}

// NamespaceSelector selects everything if the webhook's own is not valid.
func (m *Matcher) NamespaceSelector() labels.Selector {
	selector, err := m.selectors.namespace()
	if err != nil {
		return labels.Everything()
	}
	return selector
}

// selectors has the methods through which the apiserver's matchers read a webhook.
type selectors struct {
	namespace, object func() (labels.Selector, error)
}

func (s selectors) GetParsedNamespaceSelector() (labels.Selector, error) { return s.namespace() }
func (s selectors) GetParsedObjectSelector() (labels.Selector, error)    { return s.object() }

func parseSelector(selector *metav1.LabelSelector) func() (labels.Selector, error) {
	return sync.OnceValues(func() (labels.Selector, error) { return metav1.LabelSelectorAsSelector(selector) })
}
