package coldstart

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Fix is a change to one webhook that helps to break a deadlock.
type Fix struct {
	Webhook       string               `json:"webhook"`
	Kind          v1alpha1.WebhookKind `json:"kind"`
	Configuration string               `json:"configuration"`
	// Namespaces are to be exempt. Nodes is true if what a node needs to join is, and Resources lists that.
	Namespaces []string `json:"namespaces,omitempty"`
	Nodes      bool     `json:"nodes,omitempty"`
	Resources  []string `json:"resources,omitempty"`
	// Patch is a strategic merge patch of the configuration, and Command applies it.
	Patch   Patch  `json:"patch"`
	Command string `json:"command"`
	// Owners will undo the patch.
	Owners []inventory.Owner `json:"owners,omitempty"`

	webhook *webhook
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

// fixesOf returns one for each webhook that has a new exemption. It has the earlier ones too, since a patch replaces a selector.
func fixesOf(made []exemption, all map[exemption]bool, kubectl []string) []Fix {
	var webhooks []*webhook
	namespaces := map[*webhook][]string{}
	for _, e := range made {
		if namespaces[e.webhook] == nil {
			webhooks, namespaces[e.webhook] = append(webhooks, e.webhook), []string{}
		}
	}
	for e, holds := range all {
		if holds && namespaces[e.webhook] != nil {
			namespaces[e.webhook] = append(namespaces[e.webhook], e.namespace)
		}
	}
	fixes := make([]Fix, len(webhooks))
	for i, w := range webhooks {
		fixes[i] = fixOf(w, slices.Sorted(slices.Values(namespaces[w])), kubectl)
	}
	return fixes
}

func fixOf(w *webhook, sorted, kubectl []string) Fix {
	fix := Fix{Webhook: w.Name, Kind: w.Kind, Configuration: w.Configuration, Namespaces: sorted, Owners: w.Owners, webhook: w}
	patched := PatchedWebhook{Name: w.Name}
	if sorted[0] == "" {
		fix.Nodes, fix.Namespaces = true, sorted[1:]
		for resource := range w.clusterScoped {
			fix.Resources = append(fix.Resources, resource.String())
		}
		slices.Sort(fix.Resources)
		patched.MatchConditions = []admissionv1.MatchCondition{exceptClusterScoped(w)}
	}
	if len(fix.Namespaces) > 0 {
		patched.NamespaceSelector = excluding(&w.Scope.Filters.NamespaceSelector, fix.Namespaces)
	}
	fix.Patch.Webhooks = []PatchedWebhook{patched}
	text, _ := json.Marshal(fix.Patch) // Strings always marshal.
	fix.Command = phrase.Command(kubectl...) + " " + phrase.Command("patch", w.configuration(), "-p", string(text))
	return fix
}

// exceptClusterScoped is needed because a namespace selector never exempts an object that has no namespace.
func exceptClusterScoped(w *webhook) admissionv1.MatchCondition {
	var quoted []string
	for resource := range w.clusterScoped {
		quoted = append(quoted, `"`+resource.Group+"/"+resource.Resource+`"`)
	}
	slices.Sort(quoted)
	condition := admissionv1.MatchCondition{
		Name:       "except-nodes",
		Expression: `!(request.resource.group + "/" + request.resource.resource in [` + strings.Join(quoted, ", ") + "])",
	}
	// A patch would replace a condition of the same name, and with it what that exempts.
	isTaken := func(other admissionv1.MatchCondition) bool { return other.Name == condition.Name }
	for i := 2; slices.ContainsFunc(w.Scope.Filters.Conditions, isTaken); i++ {
		condition.Name = fmt.Sprint("except-nodes-", i)
	}
	return condition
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
