package report

import "github.com/bootreport/bootreport/api/v1alpha1"

// nextStep says what to do about a webhook's reason.
func nextStep(w v1alpha1.Webhook) string {
	backend, pods := "its URL", "its server"
	if w.Service != "" {
		backend, pods = "Service "+w.Service, "the pods of "+w.Service
	}
	switch v1alpha1.Cause(w.Reason) {
	case v1alpha1.CauseServiceNotFound:
		return "create " + backend + ", or remove the webhook"
	case v1alpha1.CauseNoEndpoints:
		return "wait for " + pods + " to be ready"
	case v1alpha1.CauseConnectionRefused:
		return "nothing listens behind " + backend
	case v1alpha1.CauseUnreachable, v1alpha1.CauseTimeout:
		return "check " + pods + " and the network from the control plane"
	case v1alpha1.CauseDNS:
		return "check that the control plane can resolve " + backend
	case v1alpha1.CauseUntrustedCertificate:
		return "its caBundle does not sign the certificate of " + backend
	case v1alpha1.CauseInvalidCertificate:
		return "check the names and dates in the certificate of " + backend
	case v1alpha1.CauseBadResponse:
		return "check its path, and the log of " + pods
	}
	switch w.Reason {
	case v1alpha1.WebhookMissingCABundle, v1alpha1.WebhookInvalidCABundle:
		return "its caBundle holds no certificate; check what injects it"
	case v1alpha1.WebhookServicePortNotFound:
		return backend + " does not have the port that the webhook names"
	case v1alpha1.WebhookExternalAddress, v1alpha1.WebhookProbeInconclusive, v1alpha1.WebhookProbesDisabled:
		return "make one request that calls it, or set webhooks.unverified to Allow"
	}
	return "check the log of " + pods
}
