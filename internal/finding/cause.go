package finding

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// advice words a reason for a webhook's failure, and says where to look. TARGET stands for what was called.
type advice struct{ words, remedy string }

var adviceByCause = map[v1alpha1.Cause]advice{
	v1alpha1.CauseServiceNotFound:      {"Service not found", "Create TARGET, or delete the registration if it is a leftover."},
	v1alpha1.CauseNoEndpoints:          {"no ready endpoints", "Find out why no pod behind TARGET was ready: look at the pods' events."},
	v1alpha1.CauseConnectionRefused:    {"connection refused", "Check that a ready pod listens behind TARGET, and whether it restarted."},
	v1alpha1.CauseUnreachable:          {"unreachable", "Check the CNI and the route from the control plane to TARGET."},
	v1alpha1.CauseTimeout:              {"timed out", "Check for a NetworkPolicy or firewall in front of TARGET, then for an overloaded pod."},
	v1alpha1.CauseDNS:                  {"name not resolved", "Make sure that the control plane's resolver knows TARGET."},
	v1alpha1.CauseUntrustedCertificate: {"certificate not trusted", "Make the caBundle match the certificate of TARGET: check whatever injects it."},
	v1alpha1.CauseInvalidCertificate:   {"certificate not valid", "Reissue the certificate of TARGET: check its names and its dates."},
	v1alpha1.CauseConnectionClosed:     {"connection closed", "Look for crashes or a failing proxy behind TARGET."},
	v1alpha1.CauseBadResponse:          {"bad response", "Check the registered path and port, and the log of the server behind TARGET."},
	v1alpha1.CauseCanceled:             {"caller gave up", "Find out why TARGET answered more slowly than its callers would wait."},
}

var adviceByReason = map[v1alpha1.WebhookReason]advice{
	v1alpha1.WebhookMissingCABundle:     {"no caBundle", "Set the caBundle for TARGET, or check whatever should inject it."},
	v1alpha1.WebhookInvalidCABundle:     {"caBundle not valid", "Replace the caBundle for TARGET with a PEM certificate."},
	v1alpha1.WebhookServicePortNotFound: {"Service has no such port", "Make the registered port one that TARGET has."},
	v1alpha1.WebhookCallsFailing:        {words: "calls are failing"},
	v1alpha1.WebhookUnavailable:         {words: "unavailable"},
}

// passesByItself reports whether a webhook that is merely starting would fail in this way.
func passesByItself(reason v1alpha1.WebhookReason) bool {
	return slices.Contains([]v1alpha1.Cause{
		v1alpha1.CauseServiceNotFound, v1alpha1.CauseNoEndpoints, v1alpha1.CauseConnectionRefused, v1alpha1.CauseUnreachable,
		v1alpha1.CauseUntrustedCertificate, v1alpha1.CauseConnectionClosed,
	}, v1alpha1.Cause(reason))
}

func adviceFor(reason v1alpha1.WebhookReason) advice {
	return cmp.Or(adviceByReason[reason], adviceByCause[v1alpha1.Cause(reason)])
}

func describe(reason v1alpha1.WebhookReason) string {
	if v1alpha1.Cause(reason) == v1alpha1.CauseOther {
		return "an unrecognised error"
	}
	return cmp.Or(adviceFor(reason).words, string(reason))
}

func mend(reason v1alpha1.WebhookReason, service string) string {
	target := "its Service or URL"
	if service != "" {
		target = "Service " + service
	} else if v1alpha1.Cause(reason) == v1alpha1.CauseServiceNotFound {
		target = "its Service"
	}
	remedy := cmp.Or(adviceFor(reason).remedy, "Read the log of the server behind TARGET.")
	return strings.Replace(remedy, "TARGET", target, 1)
}
