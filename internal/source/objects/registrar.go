package objects

import (
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// install is an object as evidence of a component. Its Name is empty if it is none.
type install struct {
	evidence.Item
	object string
}

func installOf(object metav1.Object, kind evidence.ItemKind, name string) install {
	if object.GetDeletionTimestamp() != nil {
		name = ""
	}
	return install{object: object.GetName(), Item: evidence.Item{
		Kind: kind, Name: name, At: created(object), Hints: evidence.HintsOf(object.GetLabels(), object.GetAnnotations()),
	}}
}

func created(object metav1.Object) time.Time { return object.GetCreationTimestamp().UTC() }

// registrar is what is kept of an object that can register webhooks: a webhook configuration, a CRD or an APIService.
type registrar struct {
	install
	webhooks []evidence.Webhook
	// custom and unestablished are set for a CRD.
	custom        resource
	unestablished bool
}

func newRegistrar(install install, webhooks []evidence.Webhook) registrar {
	if i := slices.IndexFunc(webhooks, func(w evidence.Webhook) bool { return w.Service != "" }); i >= 0 {
		install.Backend = webhooks[i].Service
	}
	return registrar{install: install, webhooks: webhooks}
}

func newWebhook(object metav1.Object, kind v1alpha1.WebhookKind, name string) evidence.Webhook {
	key := evidence.WebhookKey{Kind: kind, Configuration: object.GetName(), Name: name}
	return evidence.Webhook{
		Registration: evidence.Registration{WebhookKey: key, UID: object.GetUID()},
		Created:      created(object), AsCreated: object.GetGeneration() == 1,
	}
}

func setService(w *evidence.Webhook, namespace, name string, port *int32, path *string) {
	w.Service, w.ServerName = statusName(namespace+"/"+name), name+"."+namespace+".svc"
	w.Port, w.Path = ptr.Deref(port, 443), ptr.Deref(path, "")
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

func keepMutating(c *admissionv1.MutatingWebhookConfiguration) registrar {
	return newRegistrar(installOf(c, evidence.ItemWebhookConfiguration, c.Name), Mutating(c))
}

func keepValidating(c *admissionv1.ValidatingWebhookConfiguration) registrar {
	return newRegistrar(installOf(c, evidence.ItemWebhookConfiguration, c.Name), Validating(c))
}

// Mutating returns the webhooks of a configuration, without their backends.
func Mutating(c *admissionv1.MutatingWebhookConfiguration) []evidence.Webhook {
	var webhooks []evidence.Webhook
	for _, w := range c.Webhooks {
		webhooks = append(webhooks, admissionWebhook(c, v1alpha1.KindMutating, admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
			SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions,
		}))
	}
	return webhooks
}

// Validating returns the webhooks of a configuration, without their backends.
func Validating(c *admissionv1.ValidatingWebhookConfiguration) []evidence.Webhook {
	var webhooks []evidence.Webhook
	for _, w := range c.Webhooks {
		webhooks = append(webhooks, admissionWebhook(c, v1alpha1.KindValidating, w))
	}
	return webhooks
}

func admissionWebhook(configuration metav1.Object, kind v1alpha1.WebhookKind, spec admissionv1.ValidatingWebhook) evidence.Webhook {
	selects := func(s *metav1.LabelSelector) bool {
		return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
	}
	w := newWebhook(configuration, kind, spec.Name)
	w.FailurePolicy = v1alpha1.FailurePolicy(ptr.Deref(spec.FailurePolicy, admissionv1.Fail))
	w.Timeout = time.Duration(ptr.Deref(spec.TimeoutSeconds, 10)) * time.Second
	w.CABundle, w.URL = string(spec.ClientConfig.CABundle), ptr.Deref(spec.ClientConfig.URL, "")
	w.Scope = evidence.Scope{
		Rules: spec.Rules, Selective: selects(spec.NamespaceSelector) || selects(spec.ObjectSelector) || len(spec.MatchConditions) > 0,
	}
	w.Unused = len(spec.Rules) == 0
	if s := spec.ClientConfig.Service; s != nil {
		setService(&w, s.Namespace, s.Name, s.Port, s.Path)
	}
	sideEffects := ptr.Deref(spec.SideEffects, admissionv1.SideEffectClassUnknown)
	if sideEffects == admissionv1.SideEffectClassNone || sideEffects == admissionv1.SideEffectClassNoneOnDryRun {
		w.Review = newReview(&w, "admission.k8s.io", spec.AdmissionReviewVersions)
	}
	return w
}

// newReview picks the first version that the apiserver knows, as the apiserver does.
func newReview(w *evidence.Webhook, group string, versions []string) evidence.Review {
	i := slices.IndexFunc(versions, func(version string) bool { return version == "v1" || version == "v1beta1" })
	if i < 0 || w.Service == "" {
		return evidence.Review{}
	}
	return evidence.Review{APIVersion: group + "/" + versions[i], Conversion: w.Kind == v1alpha1.KindConversion, Path: w.Path, Timeout: w.Timeout}
}

func keepCRD(crd *apiextensionsv1.CustomResourceDefinition) registrar {
	established := slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
		return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
	})
	// Objects of a kind are refused until it is established.
	group := ""
	if established {
		group = crd.Spec.Group
	}
	r := newRegistrar(installOf(crd, evidence.ItemAPIGroup, group), Conversion(crd))
	r.unestablished = !established && crd.DeletionTimestamp == nil
	r.custom = resource{
		GroupVersionKind: storedKind(crd), Resource: crd.Spec.Names.Plural, ClusterScoped: crd.Spec.Scope == apiextensionsv1.ClusterScoped,
	}
	return r
}

func storedKind(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupVersionKind {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			kind.Version = version.Name
		}
	}
	return kind
}

// conversionTimeout is the apiserver's own.
const conversionTimeout = 30 * time.Second

// Conversion returns the conversion webhook of a CRD, if it has one, without its backend.
func Conversion(crd *apiextensionsv1.CustomResourceDefinition) []evidence.Webhook {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return nil
	}
	config := conversion.Webhook.ClientConfig
	w := newWebhook(crd, v1alpha1.KindConversion, crd.Spec.Names.Kind+"."+crd.Spec.Group)
	w.FailurePolicy, w.Timeout, w.Resources = v1alpha1.PolicyFail, conversionTimeout, []string{crd.Name}
	w.CABundle, w.URL = string(config.CABundle), ptr.Deref(config.URL, "")
	if s := config.Service; s != nil {
		setService(&w, s.Namespace, s.Name, s.Port, s.Path)
	}
	w.Review = newReview(&w, apiextensionsv1.GroupName, conversion.Webhook.ConversionReviewVersions)
	if w.Review.Conversion {
		w.Review.Kind = storedKind(crd)
	}

	// The apiserver makes no call for an object that is in the wanted version already.
	inUse := sets.New(crd.Status.StoredVersions...)
	for _, version := range crd.Spec.Versions {
		if version.Served || version.Storage {
			inUse.Insert(version.Name)
		}
	}
	w.Unused = inUse.Len() == 1
	return []evidence.Webhook{w}
}

// apiService is the part of an APIService that is used. Its own Go types would bring the aggregator with them.
type apiService struct {
	Spec struct {
		Group   string `json:"group"`
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      *int32 `json:"port"`
		} `json:"service"`
		CABundle              []byte `json:"caBundle"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
			Reason string `json:"reason"`
		} `json:"conditions"`
	} `json:"status"`
}

func keepAPIService(object *unstructured.Unstructured) registrar {
	var s apiService
	// One with no Service is the apiserver's own note of a built-in or CRD group.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &s) != nil || s.Spec.Service == nil {
		return registrar{}
	}
	w := newWebhook(object, v1alpha1.KindAPIService, object.GetName())
	setService(&w, s.Spec.Service.Namespace, s.Spec.Service.Name, s.Spec.Service.Port, nil)
	w.CABundle, w.SkipsTLSVerify, w.Availability = string(s.Spec.CABundle), s.Spec.InsecureSkipTLSVerify, v1alpha1.WebhookProbing
	for _, c := range s.Status.Conditions {
		if c.Type == "Available" {
			w.Availability = availability(c.Status, c.Reason)
		}
	}
	return newRegistrar(installOf(object, evidence.ItemAPIGroup, s.Spec.Group), []evidence.Webhook{w})
}

func availability(status, reason string) v1alpha1.WebhookReason {
	switch {
	case status == string(metav1.ConditionTrue):
		return v1alpha1.WebhookAvailable
	case reason == "ServiceNotFound":
		return v1alpha1.CauseServiceNotFound
	case reason == "EndpointsNotFound" || reason == "MissingEndpoints":
		return v1alpha1.CauseNoEndpoints
	}
	return v1alpha1.WebhookUnavailable
}
