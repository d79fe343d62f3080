package rig

import (
	"context"
	"fmt"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SetService creates or deletes the Service.
func (w *Webhook) SetService(ctx context.Context, on bool) error {
	service := Service(w.Namespace, w.Service, w.Labels)
	service.Spec.ClusterIP = w.address.Addr().String()
	service.Spec.Selector = map[string]string{"app": w.Service} // As the pods of a Deployment of that name have it.
	if w.Headless {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	return w.setRouting(ctx, &w.service, on, service)
}

// SetEndpoints creates or deletes an EndpointSlice with a ready endpoint for each replica.
func (w *Webhook) SetEndpoints(ctx context.Context, on bool) error {
	return w.setRouting(ctx, &w.endpoints, on, w.endpointSlice())
}

// Drain marks one replica's endpoint as not ready, for good. It then gets no connection through the ClusterIP.
func (w *Webhook) Drain(ctx context.Context, replica int) error {
	before := w.endpointSlice()
	w.replicas[replica].drained.Store(true)
	return w.cluster.Client.Patch(ctx, w.endpointSlice(), client.MergeFrom(before))
}

func (w *Webhook) endpointSlice() *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Service, Labels: map[string]string{discoveryv1.LabelServiceName: w.Service}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(webhookPort)), Protocol: new(corev1.ProtocolTCP)}},
	}
	for _, r := range w.replicas {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{r.address.Addr().String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(!r.drained.Load())},
			TargetRef: r.pod.Load(),
		})
	}
	return slice
}

// setRouting changes the object first and the route after it, as kube-proxy would.
func (w *Webhook) setRouting(ctx context.Context, part *bool, on bool, object client.Object) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.URL {
		return nil
	}
	if err := w.setObject(ctx, part, on, object); err != nil {
		return err
	}
	return w.route()
}

// SetRegistered creates or deletes the configuration. The apiserver takes a moment to act on it.
func (w *Webhook) SetRegistered(ctx context.Context, on bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.setObject(ctx, &w.registered, on, w.configuration())
}

// SetCABundle puts the CA bundle into the configuration, now or when it is created, or takes it out.
func (w *Webhook) SetCABundle(ctx context.Context, on bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.configuration()
	w.trusted = on
	if !w.registered {
		return nil
	}
	if err := w.cluster.Client.Patch(ctx, w.configuration(), client.StrategicMergeFrom(before)); err != nil {
		return err
	}
	return w.reloadConfiguration(ctx)
}

// reloadConfiguration makes an update that changes nothing for the webhook. If kube-apiserver rebuilds its list of
// webhooks just as a configuration changes, it can cache the old one, and then uses that until the next update.
func (w *Webhook) reloadConfiguration(ctx context.Context) error {
	annotated := w.configuration()
	annotated.SetAnnotations(map[string]string{"rig.bootreport.dev/reloaded-at": time.Now().Format(time.RFC3339Nano)})
	return w.cluster.Client.Patch(ctx, annotated, client.MergeFrom(w.configuration()))
}

func (w *Webhook) setObject(ctx context.Context, part *bool, on bool, object client.Object) (err error) {
	switch {
	case *part == on:
	case on:
		err = w.cluster.Client.Create(ctx, object)
	default:
		err = w.cluster.Client.Delete(ctx, object)
	}
	if err != nil {
		return fmt.Errorf("webhook %s: %w", w.Name, err)
	}
	*part = on
	return nil
}

// ClientConfig says how an apiserver reaches the webhook, with the CA bundle.
func (w *Webhook) ClientConfig() admissionregistrationv1.WebhookClientConfig {
	config := admissionregistrationv1.WebhookClientConfig{CABundle: w.caBundle}
	if w.URL {
		config.URL = new("https://" + w.address.String() + "/admit")
	} else {
		config.Service = &admissionregistrationv1.ServiceReference{Namespace: w.Namespace, Name: w.Service, Path: new("/admit"), Port: new(int32(webhookPort))}
	}
	return config
}

func (w *Webhook) configuration() client.Object {
	hook := admissionregistrationv1.ValidatingWebhook{
		Name:                    w.Name,
		ClientConfig:            w.ClientConfig(),
		Rules:                   w.Rules,
		FailurePolicy:           new(admissionregistrationv1.Fail),
		SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
		TimeoutSeconds:          &w.TimeoutSeconds,
		AdmissionReviewVersions: []string{"v1"},
	}
	if !w.trusted {
		hook.ClientConfig.CABundle = nil
	}
	if w.FailOpen {
		hook.FailurePolicy = new(admissionregistrationv1.Ignore)
	}
	if w.Rules == nil {
		hook.Rules = Guard("", "configmaps")
		hook.ObjectSelector = &metav1.LabelSelector{MatchLabels: w.CallLabels()}
	}
	if w.Namespaces != nil {
		hook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: w.Namespaces},
		}}
	}
	meta := metav1.ObjectMeta{Name: w.Configuration, Labels: w.Labels}
	if !w.Mutating {
		return &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.ValidatingWebhook{hook}}
	}
	return &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []admissionregistrationv1.MutatingWebhook{{
		Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules,
		ObjectSelector: hook.ObjectSelector, NamespaceSelector: hook.NamespaceSelector,
		FailurePolicy: hook.FailurePolicy, SideEffects: hook.SideEffects, TimeoutSeconds: hook.TimeoutSeconds,
		AdmissionReviewVersions: hook.AdmissionReviewVersions,
	}}}
}

// Guard returns rules that match the creation and update of resources in an API group. Guard("*", "*/*") is everything.
func Guard(group string, resources ...string) []admissionregistrationv1.RuleWithOperations {
	return []admissionregistrationv1.RuleWithOperations{{
		Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
		Rule:       admissionregistrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}}
}
