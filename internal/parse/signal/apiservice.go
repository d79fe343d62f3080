package signal

import (
	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// availability reads the aggregator's checks of an APIService.
func (p *Parser) availability(e *logfmt.Entry) {
	message := errorText(e)
	if hasPrefix(message, shuttingDown) {
		p.shutdownLine(e)
		return
	}
	if string(message) == "changing APIService availability" {
		p.availabilityChanged(e.Value("name"), e.Value("reason"))
		return
	}
	// Other errors here, such as a conflict in writing the status, say nothing about the backend.
	if name, rest, ok := cut(message, " failed with: failing or missing response from "); ok {
		_, failure, _ := cut(rest, ": ")
		p.apiServiceFailed(name, causeOf(failure))
	}
}

// availabilityChanged needs -v=2. FailedDiscoveryCheck is left out, since the failed check has a line of its own.
func (p *Parser) availabilityChanged(name, reason []byte) {
	switch string(reason) {
	case "Passed":
		if p.name(name) {
			p.emit(evidence.CallAnswered{At: p.at(), Type: v1alpha1.GapAPIService, Webhook: string(name)})
		}
	case "ServiceNotFound":
		p.apiServiceFailed(name, v1alpha1.CauseServiceNotFound)
	case "EndpointsNotFound", "MissingEndpoints", "ServicePortError":
		p.apiServiceFailed(name, v1alpha1.CauseNoEndpoints)
	}
}

// openAPIError reads a failed download of an APIService's schema, which is all that one without endpoints leaves at
// default verbosity. Only a 503 counts: a working APIService may well have no schema.
func (p *Parser) openAPIError(message []byte) {
	rest, ok := cutPrefix(message, `loading OpenAPI spec for "`)
	if !ok {
		if rest, ok = cutPrefix(message, `Error updating APIService "`); !ok {
			return
		}
	}
	name, rest, _ := cutByte(rest, '"')
	_, response, _ := cut(rest, "ResponseCode: ")
	if body, ok := cutPrefix(response, "503, Body: "); ok {
		body, _, _ = cut(body, ", Header: ")
		cause := causeOf(body)
		if hasPrefix(body, "service unavailable") || contains(body, "before all known HTTP paths have been installed") {
			cause = v1alpha1.WebhookUnavailable
		}
		p.apiServiceFailed(name, cause)
	}
}

func (p *Parser) apiServiceFailed(name []byte, cause v1alpha1.WebhookReason) {
	if p.name(name) {
		p.emit(evidence.CallFailed{At: p.at(), Type: v1alpha1.GapAPIService, Webhook: string(name), Cause: cause})
	}
}
