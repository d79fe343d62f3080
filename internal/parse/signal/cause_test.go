package signal

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestCauseOf(t *testing.T) {
	for want, texts := range map[v1alpha1.WebhookReason][]string{
		v1alpha1.CauseServiceNotFound: {`service "web" not found`},
		v1alpha1.CauseNoEndpoints:     {`no endpoints available for service "web"`, `endpoints "web" not found`},
		v1alpha1.CauseConnectionRefused: {
			"dial tcp 127.96.0.9:443: connect: connection refused",
			`Get "https://web.shop.svc/x509: timed out": dial tcp [::1]:443: connect: connection refused`,
		},
		v1alpha1.CauseUnreachable: {"dial tcp 127.96.0.9:443: connect: network is unreachable", "No agent available"},
		v1alpha1.CauseTimeout:     {"net/http: TLS handshake timeout", "net/http: request canceled (Client.Timeout exceeded while awaiting headers)"},
		v1alpha1.CauseDNS:         {"dial tcp: lookup web.shop.svc on 127.0.0.53:53: read udp: connection refused", "lookup web: i/o timeout"},
		v1alpha1.CauseUntrustedCertificate: {
			`x509: certificate signed by unknown authority (possibly because of "x509: ECDSA verification failure")`,
			"could not get REST client: unable to load root certificates: unable to parse bytes as PEM block",
		},
		v1alpha1.CauseInvalidCertificate: {"x509: certificate relies on legacy Common Name field, use SANs instead"},
		v1alpha1.CauseConnectionClosed:   {"read tcp 127.0.0.1:1->127.96.0.9:443: read: connection reset by peer", "http2: client connection lost", "remote error: tls: internal error"},
		v1alpha1.CauseBadResponse: {
			`an error on the server ("connection refused") has prevented the request from succeeding`,
			"tls: first record does not look like a TLS handshake",
		},
		v1alpha1.CauseClientCertificateRequired: {
			`Post "https://web.shop.svc:443/validate?timeout=10s": remote error: tls: certificate required`,
			"remote error: tls: bad certificate",
		},
		v1alpha1.CauseUnroutableService: {`cannot route to service with ClusterIP "None"`, `unsupported service type "ExternalName"`},
		v1alpha1.CauseCanceled:          {"context canceled"},
		v1alpha1.CauseOther:             {"", `it said "a \" connection refused"`},
	} {
		for _, text := range texts {
			if got := CauseOf(text); got != want {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}
