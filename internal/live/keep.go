package live

import (
	"hash/fnv"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/component"
)

// install is an object as evidence of a component. Its Name is empty if it is none.
type install struct {
	component.Item
	object string
}

func installOf(object metav1.Object, kind component.Kind, name string) install {
	if object.GetDeletionTimestamp() != nil {
		name = ""
	}
	return install{object: object.GetName(), Item: component.Item{
		Kind: kind, Name: name, At: created(object), Hints: component.HintsOf(object.GetLabels(), object.GetAnnotations()),
	}}
}

func created(object metav1.Object) time.Time { return object.GetCreationTimestamp().UTC() }

// registration is what is kept of a webhook configuration, a CRD or an APIService.
type registration struct {
	install
	hooks []hook
}

func (r *registration) add(object metav1.Object, h hook) {
	h.Configuration, h.created, h.uid = object.GetName(), created(object), object.GetUID()
	if r.Backend == "" {
		r.Backend = h.Service
	}
	r.hooks = append(r.hooks, h)
}

func keepMutating(c *admissionv1.MutatingWebhookConfiguration) registration {
	r := registration{install: installOf(c, component.WebhookConfiguration, c.Name)}
	for _, w := range c.Webhooks {
		r.add(c, admissionHook(v1alpha1.KindMutating, admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
		}))
	}
	return r
}

func keepValidating(c *admissionv1.ValidatingWebhookConfiguration) registration {
	r := registration{install: installOf(c, component.WebhookConfiguration, c.Name)}
	for _, w := range c.Webhooks {
		r.add(c, admissionHook(v1alpha1.KindValidating, w))
	}
	return r
}

func admissionHook(kind v1alpha1.WebhookKind, w admissionv1.ValidatingWebhook) hook {
	selects := func(s *metav1.LabelSelector) bool {
		return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
	}
	h := hook{
		Webhook:  v1alpha1.Webhook{Name: w.Name, Kind: kind, FailurePolicy: v1alpha1.FailurePolicy(ptr.Deref(w.FailurePolicy, admissionv1.Fail))},
		caBundle: string(w.ClientConfig.CABundle), url: ptr.Deref(w.ClientConfig.URL, ""),
		Scope: Scope{Rules: w.Rules, selective: selects(w.NamespaceSelector) || selects(w.ObjectSelector) || len(w.MatchConditions) > 0},
	}
	if s := w.ClientConfig.Service; s != nil {
		h.callsService(s.Namespace, s.Name, s.Port, s.Path)
	}
	h.resources = h.Scope.resources()
	return h
}

func keepCRD(crd *apiextensionsv1.CustomResourceDefinition) registration {
	// Objects of a kind are refused until it is established.
	group := ""
	for _, c := range crd.Status.Conditions {
		if c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue {
			group = crd.Spec.Group
		}
	}
	r := registration{install: installOf(crd, component.APIGroup, group)}
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return r
	}
	config := conversion.Webhook.ClientConfig
	h := hook{
		Webhook:  v1alpha1.Webhook{Name: crd.Spec.Names.Kind + "." + crd.Spec.Group, Kind: v1alpha1.KindConversion, FailurePolicy: v1alpha1.PolicyFail},
		caBundle: string(config.CABundle), url: ptr.Deref(config.URL, ""), resources: []string{crd.Name},
	}
	if s := config.Service; s != nil {
		h.callsService(s.Namespace, s.Name, s.Port, s.Path)
	}
	r.add(crd, h)
	return r
}

// apiService is the part of an APIService that is used. Its own Go types would bring the aggregator with them.
type apiService struct {
	Spec struct {
		Group   string `json:"group"`
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
			Reason string `json:"reason"`
		} `json:"conditions"`
	} `json:"status"`
}

func keepAPIService(object *unstructured.Unstructured) registration {
	var s apiService
	// One with no Service is the apiserver's own note of a built-in or CRD group.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &s) != nil || s.Spec.Service == nil {
		return registration{}
	}
	h := hook{Webhook: v1alpha1.Webhook{
		Name: object.GetName(), Kind: v1alpha1.KindAPIService, Service: statusName(s.Spec.Service.Namespace + "/" + s.Spec.Service.Name),
		State: v1alpha1.WebhookPending, Reason: v1alpha1.WebhookProbing,
	}}
	for _, c := range s.Status.Conditions {
		if c.Type == "Available" {
			h.State, h.Reason = availability(c.Status, c.Reason)
		}
	}
	r := registration{install: installOf(object, component.APIGroup, s.Spec.Group)}
	r.add(object, h)
	return r
}

func availability(status, reason string) (v1alpha1.WebhookState, v1alpha1.WebhookReason) {
	switch {
	case status == string(metav1.ConditionTrue):
		return v1alpha1.WebhookReady, v1alpha1.WebhookAvailable
	case reason == "ServiceNotFound":
		return v1alpha1.WebhookNotReady, v1alpha1.WebhookReason(v1alpha1.CauseServiceNotFound)
	case reason == "EndpointsNotFound" || reason == "MissingEndpoints":
		return v1alpha1.WebhookNotReady, v1alpha1.WebhookReason(v1alpha1.CauseNoEndpoints)
	}
	return v1alpha1.WebhookNotReady, v1alpha1.WebhookUnavailable
}

type service struct {
	install
	name, clusterIP string
	ports           []int32
	external        bool
}

func keepService(s *corev1.Service) service {
	name := s.Namespace + "/" + s.Name
	kept := service{
		install: installOf(s, component.Service, name),
		name:    name, clusterIP: s.Spec.ClusterIP, external: s.Spec.Type == corev1.ServiceTypeExternalName,
	}
	if name == "default/kubernetes" {
		kept.Name = ""
	}
	for _, port := range s.Spec.Ports {
		kept.ports = append(kept.ports, port.Port)
	}
	return kept
}

type endpointSlice struct {
	service string
	// ready is a hash of the ready addresses, and zero if there are none.
	ready uint64
}

func keepSlice(s *discoveryv1.EndpointSlice) endpointSlice {
	kept := endpointSlice{service: s.Namespace + "/" + s.Labels[discoveryv1.LabelServiceName]}
	for _, endpoint := range s.Endpoints {
		if len(endpoint.Addresses) > 0 && ptr.Deref(endpoint.Conditions.Ready, true) {
			hash := fnv.New32a()
			_, _ = hash.Write([]byte(endpoint.Addresses[0]))
			kept.ready += 1 + uint64(hash.Sum32())
		}
	}
	return kept
}
