// Package admissionmatch answers whether the apiserver would call an admission webhook for a request. It uses the
// apiserver's own matchers, which are large, so only the command line may import it.
package admissionmatch

import (
	"cmp"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Webhook is one admission webhook, ready to be matched. It is safe for concurrent use.
type Webhook struct {
	Kind          v1alpha1.WebhookKind
	Configuration string
	Name          string
	FailOpen      bool

	rules              []admissionv1.RuleWithOperations
	matchesEquivalents bool
	selectors          selectors
	conditions         []func() condition
}

// Mutating returns the webhooks of a configuration, in order. Fields that a manifest leaves out get their defaults.
func Mutating(config *admissionv1.MutatingWebhookConfiguration) []*Webhook {
	var webhooks []*Webhook
	for _, hook := range config.Webhooks {
		webhooks = append(webhooks, newWebhook(v1alpha1.KindMutating, config.Name, admissionv1.ValidatingWebhook{
			Name:              hook.Name,
			Rules:             hook.Rules,
			FailurePolicy:     hook.FailurePolicy,
			MatchPolicy:       hook.MatchPolicy,
			NamespaceSelector: hook.NamespaceSelector,
			ObjectSelector:    hook.ObjectSelector,
			MatchConditions:   hook.MatchConditions,
		}))
	}
	return webhooks
}

// Validating is like Mutating.
func Validating(config *admissionv1.ValidatingWebhookConfiguration) []*Webhook {
	var webhooks []*Webhook
	for _, hook := range config.Webhooks {
		webhooks = append(webhooks, newWebhook(v1alpha1.KindValidating, config.Name, hook))
	}
	return webhooks
}

func newWebhook(kind v1alpha1.WebhookKind, configuration string, hook admissionv1.ValidatingWebhook) *Webhook {
	w := &Webhook{
		Kind:               kind,
		Configuration:      configuration,
		Name:               hook.Name,
		FailOpen:           ptr.Deref(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore,
		rules:              hook.Rules,
		matchesEquivalents: ptr.Deref(hook.MatchPolicy, admissionv1.Equivalent) == admissionv1.Equivalent,
		selectors:          selectors{namespace: parseSelector(hook.NamespaceSelector), object: parseSelector(hook.ObjectSelector)},
	}
	for _, source := range hook.MatchConditions {
		// Most webhooks are ruled out before their conditions are needed, and compiling is slow.
		w.conditions = append(w.conditions, sync.OnceValue(func() condition { return compile(source) }))
	}
	return w
}

// HasConditions reports whether the answer can depend on more of an object than its labels.
func (w *Webhook) HasConditions() bool { return len(w.conditions) > 0 }

// ReadsObject reports whether a match condition reads the object, or may.
func (w *Webhook) ReadsObject() bool {
	return slices.ContainsFunc(w.conditions, func(compiled func() condition) bool {
		return compiled().compileErr != nil || compiled().reads.Has(plugincel.ObjectVarName)
	})
}

// HasObjectSelector reports whether the answer can depend on the labels of an object.
func (w *Webhook) HasObjectSelector() bool {
	selector, err := w.selectors.object()
	return err != nil || !selector.Empty()
}

// selectors has the methods through which the apiserver's matchers read a webhook.
type selectors struct {
	namespace, object func() (labels.Selector, error)
}

func (s selectors) GetParsedNamespaceSelector() (labels.Selector, error) { return s.namespace() }
func (s selectors) GetParsedObjectSelector() (labels.Selector, error)    { return s.object() }

func parseSelector(selector *metav1.LabelSelector) func() (labels.Selector, error) {
	return sync.OnceValues(func() (labels.Selector, error) {
		// A nil selector would match nothing, but the apiserver defaults it to the empty one, which matches everything.
		return metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	})
}
