package phrase

import (
	"cmp"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Reason says in a few words why a webhook is in its state, or why a call failed. A reason from a newer release is
// returned as it is.
func Reason(reason v1alpha1.WebhookReason) string {
	return cmp.Or(wordings[reason].words, string(reason))
}

// Remedy says what to do about a reason, in whole sentences. service is namespace/name, or empty if the webhook has
// none. It is empty for the reasons of a Ready webhook.
func Remedy(reason v1alpha1.WebhookReason, service string) string {
	return Proof{}.Remedy(reason, service)
}

// Proof is what is known of how a webhook could be proven. Either part may be empty.
type Proof struct {
	// Port is that of its pods, and Resource is one that it guards.
	Port, Resource string
}

// Remedy is the function Remedy, with the port and the resource named.
func (p Proof) Remedy(reason v1alpha1.WebhookReason, service string) string {
	wording, known := wordings[reason]
	if !known {
		wording.remedy = readServerLog
	}
	target := "Service " + service
	switch {
	case service != "":
	case strings.Contains(wording.remedy, serviceMark):
		target = "its Service"
	default:
		target = "its Service or URL"
	}
	pods := "the pods behind " + target
	if p.Port != "" {
		pods = "TCP port " + p.Port + " of " + pods
	}
	return strings.NewReplacer(
		serviceMark, target, addressMark, target, podsMark, pods, resourceMark, "the "+cmp.Or(p.Resource, "objects")+" that it guards",
	).Replace(wording.remedy)
}

// WebhookRemedy is Remedy with the cause that the webhook's pods show, if they show one.
func WebhookRemedy(w *v1alpha1.Webhook) string {
	switch {
	case w.Detail == "":
		return Remedy(w.Reason, w.Service)
	case w.Reason == v1alpha1.CauseNoEndpoints:
		return w.Detail + "."
	}
	return w.Detail + ". " + Remedy(w.Reason, w.Service)
}

// A remedy names what is called by one of these marks. serviceMark is for reasons that a URL cannot have.
const (
	serviceMark  = "{service}"
	addressMark  = "{address}"
	podsMark     = "{pods}"
	resourceMark = "{resource}"
)

const (
	readServerLog = "Read the log of the server behind {address}."
	makeACall     = "One call proves it: run kubectl bootreport wait -f FILE with one of {resource}."
	letProbesIn   = "A NetworkPolicy that lets the operator's namespace reach {pods} would prove it. " +
		"So would one call: run kubectl bootreport wait -f FILE with one of {resource}."
)

// wording has no tense, because the same text follows a present fault and a past one.
type wording struct{ words, remedy string }

var wordings = map[v1alpha1.WebhookReason]wording{
	// Why a call failed, or would fail.
	v1alpha1.CauseServiceNotFound: {"Service not found",
		"Create {service}, or delete the registration if it is a leftover."},
	v1alpha1.CauseNoEndpoints: {"no ready endpoints",
		"Check the pods behind {service}: their events show what keeps a pod from being ready."},
	v1alpha1.CauseConnectionRefused: {"connection refused",
		"Check that a ready pod listens behind {address}, and whether it restarted."},
	v1alpha1.CauseUnreachable: {"unreachable",
		"Check the CNI and the route from the control plane to {address}."},
	v1alpha1.CauseTimeout: {"timed out",
		"Check for a NetworkPolicy or firewall in front of {address}, then for an overloaded pod."},
	v1alpha1.CauseDNS: {"name not resolved",
		"Check that the control plane can resolve the name of {address}."},
	// kube-apiserver can miss a change that comes while it rebuilds its list of webhooks. It sees the next one.
	v1alpha1.CauseUntrustedCertificate: {"certificate not trusted",
		"Make the caBundle match the certificate of {address}: check whatever injects it. " +
			"If it matches already, annotate the configuration, so that kube-apiserver reads it again."},
	v1alpha1.CauseInvalidCertificate: {"certificate not valid",
		"Check the names and dates in the certificate of {address}, and in its CA."},
	v1alpha1.CauseClientCertificateRequired: {"client certificate required",
		"Give the apiserver a client certificate for {address}, or stop requiring one. " +
			"The operator has none, so only a real call is proof (kubectl bootreport wait -f FILE)."},
	v1alpha1.CauseUnroutableService: {"Service not routable",
		"Give {service} a ClusterIP. A headless Service needs the apiserver's --enable-aggregator-routing, " +
			"and an ExternalName Service needs it off."},
	v1alpha1.CauseConnectionClosed: {"connection closed",
		"Look for crashes or a failing proxy behind {address}."},
	v1alpha1.CauseBadResponse: {"bad response",
		"Check the registered path and port, and the log of the server behind {address}."},
	v1alpha1.CauseCanceled: {"caller gave up",
		"Check how long {address} takes to answer, and the timeouts of its callers."},
	v1alpha1.CauseNotRecorded: {"cause not in the audit log",
		"Add kube-apiserver's log, which has the cause, or check the pods behind {address}."},
	v1alpha1.CauseOther: {"an unrecognised error", readServerLog},

	v1alpha1.WebhookMissingCABundle: {"no caBundle",
		"Set the caBundle for {address}, or check whatever should inject it."},
	v1alpha1.WebhookInvalidCABundle: {"caBundle not valid",
		"Replace the caBundle for {address} with a PEM certificate."},
	v1alpha1.WebhookServicePortNotFound: {"Service has no such port",
		"Register a port that {service} has."},
	v1alpha1.WebhookCallsFailing: {"calls failing", readServerLog},
	v1alpha1.WebhookUnavailable: {"unavailable",
		"Read the APIService's Available condition, and the log of the server behind {service}."},

	// Why there is no proof either way.
	v1alpha1.WebhookExternalAddress:   {"external address, not probed", makeACall},
	v1alpha1.WebhookProbeInconclusive: {"probes time out", letProbesIn},
	v1alpha1.WebhookProbeRejected:     {"probes rejected", letProbesIn},
	v1alpha1.WebhookNotForwarded: {"its pods cannot be reached from here",
		"Probing {service} needs list on endpointslices, create on pods/portforward, and a kubelet that answers. " +
			"Inside the cluster, pass --probe-webhooks."},
	v1alpha1.WebhookProbesDisabled: {"probes turned off", "Turn on --probe-webhooks. " + makeACall},
	v1alpha1.WebhookNoAnswer: {"no valid answer to a review",
		"Check the registered path, and the log of the server behind {service}. " +
			"If it fails only on made-up objects, run kubectl bootreport wait -f FILE with one of {resource}."},
	v1alpha1.WebhookNotReviewable: {"no review can be sent",
		"Reviews need the operator's --review-webhooks, and sideEffects None or NoneOnDryRun. " + makeACall},
	v1alpha1.WebhookNotCalled: {"not called yet", makeACall},
	v1alpha1.WebhookLastCallFailed: {"last call failed",
		"A probe cannot confirm the fix. " + makeACall},
	v1alpha1.WebhookCallsInvisible: {"failed calls cannot be seen",
		"Let the operator read the apiserver's log or its /metrics: status.coverage says what is missing."},
	v1alpha1.WebhookUnused: {"no request can reach it",
		"It is not judged. Delete the registration if it is a leftover."},
	v1alpha1.WebhookProbing: {"being checked", "Wait a few seconds for the result."},

	// Why it is Ready.
	v1alpha1.WebhookHandshakeVerified: {words: "TLS handshake verified"},
	v1alpha1.WebhookAnswerVerified:    {words: "answered a review"},
	v1alpha1.WebhookCallsSucceeding:   {words: "calls succeeding"},
	v1alpha1.WebhookAvailable:         {words: "available"},
}
