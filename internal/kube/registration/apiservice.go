package registration

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// APIServiceFields is the part of an APIService that is used. Its own Go types would bring the aggregator with them.
type APIServiceFields struct {
	Spec struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      *int32 `json:"port"`
		} `json:"service"`
		CABundle              []byte `json:"caBundle"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// APIService returns the server of an aggregated API, if the APIService has one.
func APIService(object *unstructured.Unstructured) []evidence.Webhook {
	var s APIServiceFields
	// One with no Service is the apiserver's own note of a built-in or CRD group.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &s) != nil || s.Spec.Service == nil {
		return nil
	}
	w := newWebhook(object, v1alpha1.KindAPIService, object.GetName())
	setService(&w, s.Spec.Service.Namespace, s.Spec.Service.Name, s.Spec.Service.Port, nil)
	w.CABundle, w.SkipsTLSVerify, w.Availability = string(s.Spec.CABundle), s.Spec.InsecureSkipTLSVerify, v1alpha1.WebhookProbing
	for _, c := range s.Status.Conditions {
		if c.Type == "Available" {
			w.Availability = availability(c.Status, c.Reason)
		}
	}
	return []evidence.Webhook{w}
}

func availability(status metav1.ConditionStatus, reason string) v1alpha1.WebhookReason {
	switch {
	case status == metav1.ConditionTrue:
		return v1alpha1.WebhookAvailable
	case reason == "ServiceNotFound":
		return v1alpha1.CauseServiceNotFound
	case reason == "EndpointsNotFound" || reason == "MissingEndpoints":
		return v1alpha1.CauseNoEndpoints
	}
	return v1alpha1.WebhookUnavailable
}
