package inventory

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// Webhook is an admission webhook, with the API server's defaults.
type Webhook struct {
	*admissionmatch.Webhook
	// Service is empty if its server is outside the cluster.
	Service           types.NamespacedName
	Timeout           time.Duration
	NamespaceSelector *metav1.LabelSelector
	rules             []admissionv1.RuleWithOperations
	// mayBeService is the Service that a URL such as https://web.shop names, if there is one of that name.
	mayBeService types.NamespacedName
}

// Mutates reports whether it is a mutating webhook.
func (w *Webhook) Mutates() bool { return w.Kind == v1alpha1.KindMutating }

// Equivalents returns a resource in each version that the rules name. That is enough to match a stored object, whose
// version need not be the one in which it was sent.
func (w *Webhook) Equivalents(resource schema.GroupVersionResource) []schema.GroupVersionResource {
	var all []schema.GroupVersionResource
	for _, rule := range w.rules {
		for _, version := range rule.APIVersions {
			all = append(all, resource.GroupResource().WithVersion(version))
		}
	}
	return all
}

// Names reports whether a rule has a resource or one of its subresources by name, and not only by a wildcard.
func (w *Webhook) Names(resource string) bool {
	return slices.ContainsFunc(w.rules, func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(rule.Resources, func(named string) bool { return named == resource || strings.HasPrefix(named, resource+"/") })
	})
}

// CreatedResources returns the resources whose creation the rules name, without their groups. "*" stands for all.
func (w *Webhook) CreatedResources() []string {
	var all []string
	for _, rule := range w.rules {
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
	for _, webhooks := range in.webhooks {
		all = append(all, webhooks...)
	}
	for _, w := range all {
		if w.mayBeService.Name != "" && in.Find(ServiceKind, w.mayBeService.Namespace, w.mayBeService.Name) != nil {
			w.Service = w.mayBeService
		}
	}
	slices.SortStableFunc(all, func(a, b *Webhook) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Configuration, b.Configuration))
	})
	return all
}

const defaultTimeoutSeconds = 10

func webhooksOf(whole *unstructured.Unstructured) ([]*Webhook, error) {
	// A mutating webhook has all the fields of a validating one. A chart may leave a placeholder for the caBundle.
	entries, _ := whole.Object["webhooks"].([]any)
	for _, entry := range entries {
		if fields, isMap := entry.(map[string]any); isMap {
			unstructured.RemoveNestedField(fields, "clientConfig", "caBundle")
		}
	}
	var config admissionv1.ValidatingWebhookConfiguration
	if err := decode(only(whole.Object, "webhooks"), &config); err != nil {
		return nil, err
	}
	config.Name = whole.GetName()
	var webhooks []*Webhook
	for i, matcher := range admissionmatch.Validating(&config) {
		hook := &config.Webhooks[i]
		if whole.GetKind() == "MutatingWebhookConfiguration" {
			matcher.Kind = v1alpha1.KindMutating
		}
		w := &Webhook{
			Webhook: matcher, NamespaceSelector: hook.NamespaceSelector, rules: hook.Rules,
			Timeout: time.Duration(ptr.Deref(hook.TimeoutSeconds, defaultTimeoutSeconds)) * time.Second,
		}
		w.findService(hook.ClientConfig)
		webhooks = append(webhooks, w)
	}
	return webhooks, nil
}

var serviceHost = regexp.MustCompile(`^([^.]+)\.([^.]+)(\.svc(\..*)?)?$`)

func (w *Webhook) findService(client admissionv1.WebhookClientConfig) {
	if service := client.Service; service != nil {
		w.Service = types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
		return
	}
	address, err := url.Parse(ptr.Deref(client.URL, ""))
	if err != nil {
		return
	}
	if match := serviceHost.FindStringSubmatch(address.Hostname()); match != nil {
		w.mayBeService = types.NamespacedName{Namespace: match[2], Name: match[1]}
		if match[3] != "" {
			w.Service = w.mayBeService
		}
	}
}
