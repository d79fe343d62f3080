package evidence

import (
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// WebhookKey tells registrations apart. One name can be in several configurations.
type WebhookKey struct {
	Kind          v1alpha1.WebhookKind `json:"kind"`
	Configuration string               `json:"configuration"`
	Name          string               `json:"name"`
}

// CounterKey names the webhook in the apiserver's metrics.
func (k WebhookKey) CounterKey() CounterKey {
	if k.Kind == v1alpha1.KindConversion {
		return CounterKey{k.Kind, k.Configuration}
	}
	return CounterKey{k.Kind, k.Name}
}

// GapType is that of the gaps that failed calls to the webhook make.
func (k WebhookKey) GapType() v1alpha1.GapType {
	switch k.Kind {
	case v1alpha1.KindConversion:
		return v1alpha1.GapConversion
	case v1alpha1.KindAPIService:
		return v1alpha1.GapAPIService
	}
	return v1alpha1.GapAdmission
}

// MayBe reports whether calls that a log names by the target may have been made to a registration.
func (t Target) MayBe(w *Webhook) bool {
	// Some lines name no Service, and a webhook's URL can look like a Service's.
	sameService := t.Service == w.Service || t.Service == "" || w.Service == ""
	return w.Name == t.Webhook && w.GapType() == t.Type && sameService
}

// Webhook is an admission webhook, a conversion webhook or an APIService, as the objects show it.
type Webhook struct {
	Registration
	// Created is the creationTimestamp of its configuration, on an apiserver's clock.
	Created time.Time
	// Availability is what an APIService says of itself: Available, Probing before it says anything, or why not.
	Availability v1alpha1.WebhookReason
	// Dormant is true if its namespaceSelector matches no namespace that exists, so that no request can reach it for now.
	Dormant bool
	// NamespaceSelector is what Dormant follows from, as text. It is empty if some request does not depend on it.
	NamespaceSelector string
	// Resources are what it guards, as resource.group.
	Resources []string
	// Review is a request that may be sent to test it. It is zero if the webhook cannot take a dry run.
	Review  Review
	Backend Backend
	// EndpointsChangedAt is when its endpoints last took effect, by their own timestamps. It is on an apiserver's clock.
	EndpointsChangedAt time.Time
	// Revision is different after any change to its configuration, its Service or its ready endpoints, even after one that
	// was undone. Revisions have no order.
	Revision uint64
	// AsCreated is true if none of those has changed since its configuration was created, so that no call met another version.
	AsCreated bool
}

// IsExternal reports whether its address is one that the author of a configuration can choose freely. Such an address
// is never probed, so that nobody can aim the operator at a target of their choice.
func (w *Webhook) IsExternal() bool { return w.Service == "" || w.Backend.ExternalName }

// Registration is the part of a webhook that its own configuration sets, with the apiserver's defaults.
type Registration struct {
	WebhookKey
	UID           types.UID
	FailurePolicy v1alpha1.FailurePolicy
	Timeout       time.Duration
	Scope         Scope
	// Unused is true if no request can reach it.
	Unused bool
	// RefusesDryRun is true if its sideEffects forbid one. Only a configuration that was made through v1beta1 has those.
	RefusesDryRun bool

	// URL is set if it has no Service.
	URL string
	// Service is namespace/name, and ServerName is what the apiserver verifies the certificate against.
	Service, ServerName string
	Port                int32
	Path                string
	CABundle            string
	SkipsTLSVerify      bool
}

// FailsOpen reports whether a request skips the webhook when a call fails.
func (r *Registration) FailsOpen() bool { return r.FailurePolicy == v1alpha1.PolicyIgnore }

// Mutates reports whether it is a mutating webhook.
func (r *Registration) Mutates() bool { return r.Kind == v1alpha1.KindMutating }

// Scope is the requests for which an admission webhook is called.
type Scope struct {
	Rules []admissionv1.RuleWithOperations
	// Selective is true if selectors or match conditions narrow the rules.
	Selective bool
	// Filters are nil in the operator, which matches no request against them.
	Filters *Filters
}

// Filters are all that decides, besides its rules, whether an admission webhook gets a request.
type Filters struct {
	// MatchesEquivalents is true if a rule also covers the other versions of its resources.
	MatchesEquivalents bool
	// An empty selector matches everything.
	NamespaceSelector, ObjectSelector metav1.LabelSelector
	Conditions                        []admissionv1.MatchCondition
}

// Backend is what the Service and its EndpointSlices say of a webhook.
type Backend struct {
	ServiceFound, PortFound, ExternalName bool
	// Address is the ClusterIP with the port. A headless Service has none.
	Address string
	// Endpoints are the addresses of ready endpoints with their ports, sorted, and at most MaxEndpoints.
	Endpoints []string
	// HasMoreEndpoints is true if Endpoints had no room for some.
	HasMoreEndpoints bool
	// EndpointsHash covers all ready endpoints. It is zero if there are none.
	EndpointsHash uint64
}

// MaxEndpoints is how many endpoints of one Service are kept and probed. With more, only a call is proof.
const MaxEndpoints = 64

// Review describes a dry-run AdmissionReview of a made-up object, or an empty ConversionReview.
type Review struct {
	// APIVersion is that of the review itself, such as admission.k8s.io/v1.
	APIVersion string
	Conversion bool
	Path       string
	Timeout    time.Duration
	// Port is the Service's, which the apiserver names in its request whichever endpoint gets it.
	Port int32

	// Kind is that of the made-up object. A conversion asks for its group and version.
	Kind                  schema.GroupVersionKind
	Resource, Subresource string
	Operation             admissionv1.OperationType
	Namespaced            bool
	// Labels satisfy the webhook's objectSelector. They are text, as in "a=b,c=d", so that a Review is comparable.
	Labels string
	// Fields is what the schema of a custom resource requires and defaults, as JSON.
	Fields string
}
