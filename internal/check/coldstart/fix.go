package coldstart

import (
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Fix is a change to one webhook that helps to break a deadlock.
type Fix struct {
	Webhook       string               `json:"webhook"`
	Kind          v1alpha1.WebhookKind `json:"kind"`
	Configuration string               `json:"configuration"`
	// Namespaces are to be exempt, and Nodes is true if the nodes are.
	Namespaces []string `json:"namespaces,omitempty"`
	Nodes      bool     `json:"nodes,omitempty"`
	// Patch is a strategic merge patch of the configuration, and Command applies it.
	Patch   Patch  `json:"patch"`
	Command string `json:"command"`
}

// Patch has the fields of a configuration that a Fix sets.
type Patch struct {
	Webhooks []PatchedWebhook `json:"webhooks"`
}

// PatchedWebhook is merged into the webhook of that name.
type PatchedWebhook struct {
	Name              string                       `json:"name"`
	NamespaceSelector *metav1.LabelSelector        `json:"namespaceSelector,omitempty"`
	MatchConditions   []admissionv1.MatchCondition `json:"matchConditions,omitempty"`
}

// exceptNodes is needed because a namespace selector never exempts an object that has no namespace.
var exceptNodes = admissionv1.MatchCondition{Name: "except-nodes", Expression: `request.resource.resource != "nodes"`}

// fixesOf returns one for each webhook.
func fixesOf(exemptions []exemption, kubectl []string) []Fix {
	var webhooks []*webhook
	namespaces := map[*webhook][]string{}
	for _, e := range exemptions {
		if namespaces[e.webhook] == nil {
			webhooks = append(webhooks, e.webhook)
		}
		namespaces[e.webhook] = append(namespaces[e.webhook], e.namespace)
	}
	fixes := make([]Fix, len(webhooks))
	for i, w := range webhooks {
		fixes[i] = fixOf(w, slices.Sorted(slices.Values(namespaces[w])), kubectl)
	}
	return fixes
}

func fixOf(w *webhook, sorted, kubectl []string) Fix {
	fix := Fix{Webhook: w.Name, Kind: w.Kind, Configuration: w.Configuration, Namespaces: sorted}
	patched := PatchedWebhook{Name: w.Name}
	if sorted[0] == "" {
		fix.Nodes, fix.Namespaces = true, sorted[1:]
		patched.MatchConditions = []admissionv1.MatchCondition{exceptNodes}
	}
	if len(fix.Namespaces) > 0 {
		patched.NamespaceSelector = excluding(&w.Scope.Filters.NamespaceSelector, fix.Namespaces)
	}
	fix.Patch.Webhooks = []PatchedWebhook{patched}
	text, _ := json.Marshal(fix.Patch) // Strings always marshal.
	fix.Command = phrase.Command(kubectl...) + " " + phrase.Command("patch", strings.ToLower(string(w.Kind))+"webhookconfiguration/"+w.Configuration, "-p", string(text))
	return fix
}

// excluding returns all of a selector's expressions, since a patch replaces that list.
func excluding(selector *metav1.LabelSelector, namespaces []string) *metav1.LabelSelector {
	expressions := selector.DeepCopy().MatchExpressions
	at := slices.IndexFunc(expressions, func(e metav1.LabelSelectorRequirement) bool {
		return e.Key == corev1.LabelMetadataName && e.Operator == metav1.LabelSelectorOpNotIn
	})
	if at < 0 {
		at = len(expressions)
		expressions = append(expressions, metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn})
	}
	expressions[at].Values = append(expressions[at].Values, namespaces...)
	return &metav1.LabelSelector{MatchExpressions: expressions}
}
