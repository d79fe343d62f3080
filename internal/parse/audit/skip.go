package audit

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Skip is one request that went on without a webhook's answer.
type Skip struct {
	Webhook         string
	Received, Ended time.Time
	// Imprecise is as in Event.
	Imprecise bool
	// Stored is true if the request created or changed an object. The rest is set only then.
	Stored bool
	// Created is false for an update, and HasBody if the event lacks the object.
	Created, HasBody bool
	Resource         schema.GroupVersionResource
	// Object has a name unless the apiserver generated it and the event lacks the response. The labels and the owners
	// are there only if the event has a body.
	Object metav1.ObjectMeta
}

// Skip describes the event's skipped call of a webhook.
func (e *Event) Skip(webhook string) Skip {
	o := e.object
	skip := Skip{Webhook: webhook, Received: e.Received, Ended: e.Ended, Imprecise: e.Imprecise}
	// A binding, an eviction, a token or a review is answered and then forgotten.
	onlyAnswered := e.verb == "create" && (o.Subresource != "" || e.isReview())
	// No apiserver stores a resource of another name, which could pass for a flag in a printed command.
	validResource := len(validation.IsDNS1123Subdomain(strings.TrimSuffix(o.Resource+"."+o.APIGroup, "."))) == 0
	if !validResource || !e.succeeded() || !e.writes() || e.verb == "delete" || e.dryRun || onlyAnswered {
		return skip
	}
	body := e.body().Metadata
	skip.Stored, skip.Resource = true, schema.GroupVersionResource{Group: o.APIGroup, Version: o.APIVersion, Resource: o.Resource}
	skip.Created, skip.HasBody = e.created(), body.Name+body.GenerateName != ""
	skip.Object = metav1.ObjectMeta{
		Namespace: o.Namespace, Name: cmp.Or(o.Name, body.Name), GenerateName: body.GenerateName,
		Labels: body.Labels, OwnerReferences: body.OwnerReferences,
	}
	if o.Resource == "namespaces" {
		skip.Object.Namespace = ""
	}
	return skip
}
