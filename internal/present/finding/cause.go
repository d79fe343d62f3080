package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Causes words why the calls of a gap failed, in the order in which the reasons first occurred.
func Causes(gap v1alpha1.WebhookGap) string {
	var parts []string
	for _, cause := range gap.Causes {
		part := phrase.Reason(cause.Reason)
		if len(gap.Causes) > 1 {
			part += fmt.Sprintf(" (%d)", cause.Count)
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", then "), "cause unknown")
}

// mainCause is the cause of most failures, and of two equal ones the later. A cancelled call says little about the
// webhook, so it counts only if there is nothing else.
func mainCause(gap v1alpha1.WebhookGap) v1alpha1.WebhookReason {
	var main v1alpha1.CauseCount
	for _, cause := range gap.Causes {
		if cause.Reason != v1alpha1.CauseCanceled && cause.Count >= main.Count {
			main = cause
		}
	}
	if main.Reason == "" && len(gap.Causes) > 0 {
		main = gap.Causes[0]
	}
	return main.Reason
}

// passesByItself reports whether a webhook that is merely starting would fail in this way.
func passesByItself(reason v1alpha1.WebhookReason) bool {
	return reason == v1alpha1.WebhookMissingCABundle || reason == v1alpha1.WebhookUnavailable || slices.Contains([]v1alpha1.WebhookReason{
		v1alpha1.CauseServiceNotFound, v1alpha1.CauseNoEndpoints, v1alpha1.CauseConnectionRefused, v1alpha1.CauseUnreachable,
		v1alpha1.CauseUntrustedCertificate, v1alpha1.CauseConnectionClosed,
	}, reason)
}
