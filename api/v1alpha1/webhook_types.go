package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Webhook is a registered admission webhook, conversion webhook or
// APIService, and whether a call to it would work now.
type Webhook struct {
	// name is the webhook's name. For a conversion webhook it is Kind.group.
	// +required
	// +kubebuilder:validation:MaxLength=320
	Name string `json:"name"`

	// configuration is the name of the webhook configuration,
	// CustomResourceDefinition or APIService that registers it.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Configuration string `json:"configuration,omitempty"`

	// kind is Mutating, Validating, Conversion or APIService.
	// +required
	Kind WebhookKind `json:"kind"`

	// failurePolicy is Fail or Ignore.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty"`

	// service is its Service as namespace/name. A webhook with a URL has none.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Service string `json:"service,omitempty"`

	// state is Ready, NotReady, Unverified (there is no proof either way) or
	// Pending (the operator is checking it).
	// +required
	State WebhookState `json:"state"`

	// reason is the evidence for the state. Ready: HandshakeVerified,
	// AnswerVerified, CallsSucceeding, Available. NotReady: a gap's cause, or
	// MissingCABundle, InvalidCABundle, ServicePortNotFound, CallsFailing,
	// Unavailable. Unverified: ExternalAddress, ProbeInconclusive, ProbeRejected,
	// ProbesDisabled, ClientCertificateRequired, NoAnswer, NotReviewable,
	// NotForwarded, NotCalled, LastCallFailed, CallsInvisible, Unused. Pending:
	// Probing.
	// +required
	Reason WebhookReason `json:"reason"`

	// detail says why the pods behind a webhook that is not ready are not ready.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Detail string `json:"detail,omitempty"`
}

// WebhookKind says how the apiserver uses a webhook.
// +kubebuilder:validation:MaxLength=64
type WebhookKind string

// The values of WebhookKind.
const (
	KindMutating   WebhookKind = "Mutating"
	KindValidating WebhookKind = "Validating"
	KindConversion WebhookKind = "Conversion"
	KindAPIService WebhookKind = "APIService"
)

// FailurePolicy is what the apiserver does with a request when the webhook
// fails.
// +kubebuilder:validation:MaxLength=64
type FailurePolicy string

// The values of FailurePolicy.
const (
	PolicyFail   FailurePolicy = "Fail"
	PolicyIgnore FailurePolicy = "Ignore"
)

// WebhookState says whether a call would work now.
// +kubebuilder:validation:MaxLength=64
type WebhookState string

// The values of WebhookState.
const (
	WebhookReady      WebhookState = "Ready"
	WebhookNotReady   WebhookState = "NotReady"
	WebhookUnverified WebhookState = "Unverified"
	WebhookPending    WebhookState = "Pending"
)

// WebhookReason is the evidence for a webhook's state, or why a call failed.
// +kubebuilder:validation:MaxLength=64
type WebhookReason string

// The values of WebhookReason.
const (
	WebhookHandshakeVerified   WebhookReason = "HandshakeVerified"
	WebhookAnswerVerified      WebhookReason = "AnswerVerified"
	WebhookCallsSucceeding     WebhookReason = "CallsSucceeding"
	WebhookAvailable           WebhookReason = "Available"
	WebhookMissingCABundle     WebhookReason = "MissingCABundle"
	WebhookInvalidCABundle     WebhookReason = "InvalidCABundle"
	WebhookServicePortNotFound WebhookReason = "ServicePortNotFound"
	WebhookCallsFailing        WebhookReason = "CallsFailing"
	WebhookUnavailable         WebhookReason = "Unavailable"
	WebhookExternalAddress     WebhookReason = "ExternalAddress"
	WebhookProbeInconclusive   WebhookReason = "ProbeInconclusive"
	WebhookProbesDisabled      WebhookReason = "ProbesDisabled"
	WebhookProbing             WebhookReason = "Probing"

	// WebhookProbeRejected means that a packet filter turns the operator away.
	WebhookProbeRejected WebhookReason = "ProbeRejected"
	// WebhookNotForwarded means that the CLI could not reach its pods through pods/portforward.
	WebhookNotForwarded WebhookReason = "NotForwarded"
	// WebhookNoAnswer means that TLS works, but a review of a made-up object got no valid answer.
	WebhookNoAnswer WebhookReason = "NoAnswer"
	// WebhookNotReviewable means that reviews are turned off, or that the webhook does not take dry runs.
	WebhookNotReviewable WebhookReason = "NotReviewable"
	// WebhookNotCalled means that the apiserver has not called it with success since the report was armed.
	WebhookNotCalled WebhookReason = "NotCalled"
	// WebhookLastCallFailed means that an apiserver's last call failed, and probes can neither repeat nor explain that.
	WebhookLastCallFailed WebhookReason = "LastCallFailed"
	// WebhookCallsInvisible means that neither a log nor metrics would show a failed call.
	WebhookCallsInvisible WebhookReason = "CallsInvisible"
	// WebhookUnused means that no request can reach it, so it is not judged.
	WebhookUnused WebhookReason = "Unused"
)

// The values of WebhookReason that say why a call failed. So does WebhookUnavailable, which is the apiserver's own
// answer for an APIService that is not Available.
const (
	CauseServiceNotFound      WebhookReason = "ServiceNotFound"
	CauseNoEndpoints          WebhookReason = "NoEndpoints"
	CauseConnectionRefused    WebhookReason = "ConnectionRefused"
	CauseUnreachable          WebhookReason = "Unreachable"
	CauseTimeout              WebhookReason = "Timeout"
	CauseDNS                  WebhookReason = "DNS"
	CauseUntrustedCertificate WebhookReason = "UntrustedCertificate"
	CauseInvalidCertificate   WebhookReason = "InvalidCertificate"
	CauseConnectionClosed     WebhookReason = "ConnectionClosed"
	CauseBadResponse          WebhookReason = "BadResponse"
	CauseCanceled             WebhookReason = "Canceled"
	CauseOther                WebhookReason = "Other"

	// CauseClientCertificateRequired means that the server turns away a client that has no certificate.
	CauseClientCertificateRequired WebhookReason = "ClientCertificateRequired"
	// CauseUnroutableService is a headless Service without --enable-aggregator-routing, or an ExternalName Service with it.
	CauseUnroutableService WebhookReason = "UnroutableService"
	// CauseNotRecorded is a skipped call that only an audit log shows.
	CauseNotRecorded WebhookReason = "NotRecorded"
)

// WebhookDowntime is a stretch in which a registered webhook would have
// failed for one reason, whether or not anything called it.
type WebhookDowntime struct {
	// webhook is the webhook's name, as in status.webhooks.
	// +required
	// +kubebuilder:validation:MaxLength=320
	Webhook string `json:"webhook"`

	// service is its Service as namespace/name. A webhook with a URL has none.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Service string `json:"service,omitempty"`

	// component is the component that the webhook belongs to.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Component string `json:"component,omitempty"`

	// reason is a NotReady reason of status.webhooks, or NoAnswer while the
	// operator's reviews got no valid answer.
	// +required
	Reason WebhookReason `json:"reason"`

	// from is when the operator first saw it.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From metav1.MicroTime `json:"from"`

	// to is when the operator saw it end. It is unset while it lasts.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To *metav1.MicroTime `json:"to,omitempty"`
}

// WebhookGap is a run of failed calls to one webhook and Service. It ends at
// proof of recovery, at the webhook's removal, or after five silent minutes.
// Nothing is logged while nobody calls, so firstFailure to lastFailure is a
// lower bound.
type WebhookGap struct {
	// webhook is the webhook's name. For a conversion webhook it is Kind.group,
	// and for an APIService its name.
	// +required
	// +kubebuilder:validation:MaxLength=320
	Webhook string `json:"webhook"`

	// type is Admission, Conversion or APIService.
	// +required
	Type GapType `json:"type"`

	// service is the Service that was called, as namespace/name, where that is
	// known.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Service string `json:"service,omitempty"`

	// component is the component that the webhook belongs to.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Component string `json:"component,omitempty"`

	// configuration is the object that registers the webhook. It is known in a
	// cluster, and from an audit log.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Configuration string `json:"configuration,omitempty"`

	// failurePolicy is Fail or Ignore, as of the last failure.
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty"`

	// resources are what the webhook guards, as resource.group. They are known
	// only in a cluster.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=320
	Resources []string `json:"resources,omitempty"`

	// firstFailure is the time of the first failed call.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	FirstFailure metav1.MicroTime `json:"firstFailure"`

	// lastFailure is the time of the last failed call.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	LastFailure metav1.MicroTime `json:"lastFailure"`

	// approximate is true if only the apiservers' counters show the calls. They
	// failed somewhere between firstFailure and lastFailure.
	// +optional
	Approximate bool `json:"approximate,omitempty"`

	// failedClosed counts the calls that rejected a request. For Conversion and
	// APIService it counts logged failures, with those of the apiserver's own
	// retries.
	// +optional
	FailedClosed int64 `json:"failedClosed"`

	// failedOpen counts the calls that were skipped, so that the object was
	// admitted unchecked.
	// +optional
	FailedOpen int64 `json:"failedOpen"`

	// causes count the failures by reason, in the order in which the reasons
	// first occurred.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Causes []CauseCount `json:"causes,omitempty"`

	// state is Open (failing now), Quiet (no recent failure, and nothing shows
	// it either way), Recovered (there is proof) or Removed (no longer
	// registered).
	// +required
	State GapState `json:"state"`

	// recoveredAt is the time of the proof. The webhook may have worked earlier.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	RecoveredAt *metav1.MicroTime `json:"recoveredAt,omitempty"`

	// recoveryEvidence is the proof: Denial (it answered a call with a refusal),
	// Metrics (the apiserver counted a success), Handshake (a verified TLS
	// handshake after a probe that failed), Answer (an answered review after a
	// probe that failed), Admitted (an object that it must check got through), Audit
	// (the audit log shows a call that worked) or Available (the APIService said
	// so).
	// +optional
	RecoveryEvidence RecoveryEvidence `json:"recoveryEvidence,omitempty"`
}

// GapType is the kind of call that failed.
// +kubebuilder:validation:MaxLength=64
type GapType string

// The values of GapType.
const (
	GapAdmission  GapType = "Admission"
	GapConversion GapType = "Conversion"
	GapAPIService GapType = "APIService"
)

// GapState says what is known of a gap now.
// +kubebuilder:validation:MaxLength=64
type GapState string

// The values of GapState.
const (
	GapOpen      GapState = "Open"
	GapQuiet     GapState = "Quiet"
	GapRecovered GapState = "Recovered"
	GapRemoved   GapState = "Removed"
)

// RecoveryEvidence is the proof that a gap ended.
// +kubebuilder:validation:MaxLength=64
type RecoveryEvidence string

// The values of RecoveryEvidence.
const (
	ProofDenial    RecoveryEvidence = "Denial"
	ProofMetrics   RecoveryEvidence = "Metrics"
	ProofHandshake RecoveryEvidence = "Handshake"
	ProofAnswer    RecoveryEvidence = "Answer"
	ProofAdmitted  RecoveryEvidence = "Admitted"
	ProofAudit     RecoveryEvidence = "Audit"
	ProofAvailable RecoveryEvidence = "Available"
)

// CauseCount counts the failures that had one reason.
type CauseCount struct {
	// reason is one of ServiceNotFound, NoEndpoints, ConnectionRefused,
	// Unreachable, Timeout, DNS, UntrustedCertificate, InvalidCertificate,
	// ClientCertificateRequired, UnroutableService, ConnectionClosed,
	// BadResponse, Canceled, Unavailable, NotRecorded, Other.
	// +required
	Reason WebhookReason `json:"reason"`

	// count is the number of failures.
	// +required
	Count int64 `json:"count"`
}
