package live

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/signal"
)

const (
	probeTimeout = 2 * time.Second
	// maxProbes bounds the handshakes in progress.
	maxProbes = 16
	// A failing target is tried often while it is likely to be coming up, and less often as time passes.
	minRetry, maxRetry, retryShare = 250 * time.Millisecond, 5 * time.Second, 120
	// routingLag is how long after its endpoints change a ClusterIP may still lead to the old pods.
	routingLag = 5 * time.Second
	// timeoutsToForget is how many probes in a row must time out before an earlier failure stops counting.
	timeoutsToForget = 3
)

// target is what a handshake depends on. Webhooks that share one share its probes.
type target struct {
	address, serverName, caBundle string
}

type outcome int

const (
	unprobed outcome = iota
	verified
	failed
	inconclusive
)

type result struct {
	outcome outcome
	cause   v1alpha1.Cause
	// expires is when a verified certificate runs out.
	expires time.Time
}

// handshake connects and verifies the certificate as the apiserver would. It sends no request.
func (t target) handshake(ctx context.Context) result {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var expires time.Time
	config := &tls.Config{
		ServerName: t.serverName, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12,
		// This runs once the chain is verified. A server may still refuse us for having no client certificate.
		VerifyConnection: func(state tls.ConnectionState) error {
			expires = state.PeerCertificates[0].NotAfter
			return nil
		},
	}
	config.RootCAs.AppendCertsFromPEM([]byte(t.caBundle))
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", t.address)
	if err == nil {
		_ = conn.Close()
	}
	var network net.Error
	switch {
	case !expires.IsZero():
		return result{outcome: verified, expires: expires}
	// A NetworkPolicy, or a node with no route to Services yet, stops us and not the apiserver.
	case ctx.Err() != nil, errors.As(err, &network) && network.Timeout(), errors.Is(err, syscall.ENETUNREACH):
		return result{outcome: inconclusive}
	}
	return result{outcome: failed, cause: signal.CauseOf(err.Error())}
}

// probe is the handshakes with one target.
type probe struct {
	result
	// last is when the latest finished handshake began, and since is when the first with the same outcome did.
	last, since time.Time
	// disturbed is when something last happened that could change the outcome.
	disturbed time.Time
	timeouts  int
	// due is zero while nothing is in doubt.
	due     time.Time
	running bool
}

// request asks for a handshake that begins no earlier than at.
func (p *probe) request(at time.Time) {
	if p.due.IsZero() || at.Before(p.due) {
		p.due = at
	}
}

func (p *probe) record(r result, began, now time.Time) {
	p.running, p.last = false, began
	if p.timeouts++; r.outcome != inconclusive {
		p.timeouts = 0
	}
	if r.outcome == inconclusive && p.outcome == failed && p.timeouts < timeoutsToForget {
		r = p.result
	}
	if r.outcome != p.outcome {
		p.since = began
	}
	p.result = r
	switch r.outcome {
	case verified:
		p.request(r.expires.Add(time.Second))
		if began.Sub(p.disturbed) < routingLag {
			p.request(now.Add(time.Second))
		}
	case failed:
		p.request(now.Add(min(max(now.Sub(p.disturbed)/retryShare, minRetry), maxRetry)))
	default:
		p.request(now.Add(min(max(now.Sub(p.disturbed), time.Second), time.Minute)))
	}
}
