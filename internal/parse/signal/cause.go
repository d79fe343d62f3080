package signal

import "github.com/bootreport/bootreport/api/v1alpha1"

// causes are tried in order. What a server said comes first, since it may quote any of the rest; then the more specific
// before the more general: a failed lookup can end in a refusal or a timeout, and a timeout can mention cancelling.
var causes = []struct {
	cause   v1alpha1.WebhookReason
	phrases []string
}{
	{v1alpha1.CauseBadResponse, []string{
		"the server could not find", "an error on the server", "the server rejected", "the server is currently unable",
		"the server does not allow", "the server responded with", "the server has ", "bad status from",
		"invalid webhook response", "webhook response was absent", "json parse error", "couldn't get version/kind",
		"expected webhook response", "expected response.uid", "gave HTTP response to HTTPS", "malformed HTTP",
		"does not look like a TLS handshake",
	}},
	{v1alpha1.CauseUntrustedCertificate, []string{
		"signed by unknown authority", "unable to load root certificates", "certificate is not trusted",
	}},
	{v1alpha1.CauseInvalidCertificate, []string{"x509: ", "failed to verify certificate"}},
	// TLS 1.2 has no alert of its own for a missing client certificate.
	{v1alpha1.CauseClientCertificateRequired, []string{"tls: certificate required", "remote error: tls: bad certificate"}},
	{v1alpha1.CauseUnroutableService, []string{"cannot route to service with ClusterIP", "unsupported service type"}},
	{v1alpha1.CauseServiceNotFound, []string{`service "" not found`, `services "" not found`}},
	{v1alpha1.CauseNoEndpoints, []string{"no endpoints available", `endpoints "" not found`, "no service port"}},
	{v1alpha1.CauseDNS, []string{"lookup ", "no such host"}},
	{v1alpha1.CauseConnectionRefused, []string{"connection refused"}},
	{v1alpha1.CauseUnreachable, []string{
		"no route to host", "is unreachable", "operation not permitted", "host is down", "No agent available",
		"No SSH tunnels", "Address is not allowed", "Bad Gateway", "connect: permission denied",
	}},
	{v1alpha1.CauseTimeout, []string{"deadline exceeded", "i/o timeout", "Client.Timeout", "handshake timeout", "timed out"}},
	{v1alpha1.CauseCanceled, []string{"context canceled", "request canceled", "operation was canceled"}},
	{v1alpha1.CauseConnectionClosed, []string{
		"EOF", "connection reset", "broken pipe", "connection lost", "GOAWAY", "closed network connection",
		"server closed", "stream error", "remote error: tls",
	}},
}

// CauseOf says why a call failed, given the text of its error.
func CauseOf(text string) v1alpha1.WebhookReason { return causeOf([]byte(text)) }

func causeOf(text []byte) v1alpha1.WebhookReason {
	var buffer [512]byte
	text = appendWithoutQuoted(buffer[:0], text)
	for _, c := range causes {
		for _, phrase := range c.phrases {
			if contains(text, phrase) {
				return c.cause
			}
		}
	}
	return v1alpha1.CauseOther
}

// appendWithoutQuoted copies text with its quoted strings emptied, as far as out has room. Names, URLs and response
// bodies are quoted, and must not decide the cause.
func appendWithoutQuoted(out, text []byte) []byte {
	quoted := false
	for i := 0; i < len(text) && len(out) < cap(out); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
			out = append(out, c)
		case !quoted:
			out = append(out, c)
		case c == '\\':
			i++
		}
	}
	return out
}
