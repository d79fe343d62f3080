// Package probe calls a webhook's server as an apiserver would, once, and says how that ended.
package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// handshakeTimeout covers both TCP and TLS.
const handshakeTimeout = 2 * time.Second

// Dialer opens a connection to a target's address. An error that wraps ECONNREFUSED is a fault of the server. Any other
// only says that the probe did not get there.
type Dialer func(context.Context, evidence.ProbeTarget) (net.Conn, error)

// Do makes one attempt over this machine's own network.
func Do(ctx context.Context, target evidence.ProbeTarget) evidence.ProbeResult {
	return Dialer(func(ctx context.Context, target evidence.ProbeTarget) (net.Conn, error) {
		return dial(ctx, target.Address)
	}).Do(ctx, target)
}

// Do makes one attempt. If ctx is cancelled before it ends, the result is ProbeDropped with CauseCanceled.
func (dial Dialer) Do(ctx context.Context, target evidence.ProbeTarget) evidence.ProbeResult {
	a := attempt{dial: dial, target: target}
	if target.IsReview() {
		a.call = newCall(target)
	}
	result := a.run(ctx)
	for a.redirected {
		a.redirected = false
		result = a.run(ctx)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return evidence.ProbeResult{Outcome: evidence.ProbeDropped, Cause: v1alpha1.CauseCanceled}
	}
	result.ValidFrom, result.ValidUntil = validity(a.chains)
	return result
}

// attempt holds what the TLS handshake showed.
type attempt struct {
	dial                 Dialer
	target               evidence.ProbeTarget
	chains               [][]*x509.Certificate
	certificateRequested bool
	// call is nil for a handshake alone.
	call *call
	// redirected is true if the call has to go on over a new connection.
	redirected bool
}

// run uses one connection.
func (a *attempt) run(ctx context.Context) evidence.ProbeResult {
	handshakeCtx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	tcp, err := a.dial(handshakeCtx, a.target)
	if err != nil {
		return unconnected(err)
	}
	conn := tls.Client(tcp, a.tlsConfig())
	defer conn.Close()

	err = conn.HandshakeContext(handshakeCtx)
	switch {
	case isICMP(err):
		return keptOutMidway(err)
	case a.certificateRequested && (isAlert(err) || isHangUp(err)):
		return needsClientCertificate()
	case err != nil:
		return failed(causeOf(err))
	case a.call != nil:
		return a.review(ctx, conn)
	case a.certificateRequested && refusesAfterHandshake(handshakeCtx, conn):
		return needsClientCertificate()
	}
	return evidence.ProbeResult{Outcome: evidence.ProbePassed}
}

func (a *attempt) tlsConfig() *tls.Config {
	// A bundle without a certificate leaves the pool empty, and then nothing is trusted.
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.target.CABundle))
	return &tls.Config{
		ServerName: a.target.ServerName, RootCAs: roots, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		VerifyConnection: func(state tls.ConnectionState) error {
			a.chains = state.VerifiedChains
			return nil
		},
		// This runs only after the server's certificate is verified.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			a.certificateRequested = true
			return &tls.Certificate{}, nil
		},
	}
}

// refusesAfterHandshake waits for the server's reply to our empty certificate. In TLS 1.3 the client's handshake ends
// before the server has seen it. A server that accepts it sends nothing, so we say goodbye to make it close.
func refusesAfterHandshake(ctx context.Context, conn *tls.Conn) bool {
	if conn.ConnectionState().Version < tls.VersionTLS13 {
		return false
	}
	defer interruptOnDone(ctx, conn)()
	_ = conn.CloseWrite() // If the server has hung up already, its alert can still be read.
	_, err := conn.Read(make([]byte, 1))
	return isAlert(err) || errors.Is(err, syscall.ECONNRESET)
}

func interruptOnDone(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
}

// isAlert reports whether the server ended TLS with an alert. crypto/tls exports no type for that.
func isAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error"
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, syscall.EPIPE)
}

// isICMP reports whether an open connection was ended by "destination unreachable". A reset gives other errors.
func isICMP(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EHOSTUNREACH) ||
		errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EACCES)
}

// keptOutMidway is for a path that closed during an attempt. If the host is gone, the next attempt shows that.
func keptOutMidway(err error) evidence.ProbeResult {
	return evidence.ProbeResult{Outcome: evidence.ProbeRejected, Cause: causeOf(err)}
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func causeOf(err error) v1alpha1.WebhookReason {
	if isTimeout(err) {
		return v1alpha1.CauseTimeout
	}
	return signal.CauseOf(err.Error())
}

// These mark a connection attempt that was answered by an ICMP message.
var (
	errRejected        = errors.New("a packet filter rejected the connection")
	errHostUnreachable = errors.New("no host has the address")
)

// unconnected sorts a failure to connect. A reset and a missing host are the same for every caller. Anything else may
// be about the path from here, which the apiserver need not share. A NetworkPolicy that answers with a reset cannot be told
// from a pod that does not listen, so only a successful call gets past it.
func unconnected(err error) evidence.ProbeResult {
	result := evidence.ProbeResult{Outcome: evidence.ProbeDropped, Cause: causeOf(err)}
	switch {
	case errors.Is(err, errRejected):
		result.Outcome = evidence.ProbeRejected
	case errors.Is(err, errHostUnreachable):
		result = failed(v1alpha1.CauseUnreachable)
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
		result = failed(v1alpha1.CauseConnectionRefused)
	}
	return result
}

func failed(cause v1alpha1.WebhookReason) evidence.ProbeResult {
	return evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: cause}
}

func needsClientCertificate() evidence.ProbeResult {
	return evidence.ProbeResult{Outcome: evidence.ProbeNeedsClientCertificate, Cause: v1alpha1.CauseClientCertificateRequired}
}

// validity returns the time in which all certificates of a chain are valid, for the chain that lasts longest.
func validity(chains [][]*x509.Certificate) (from, until time.Time) {
	for _, chain := range chains {
		var chainFrom, chainUntil time.Time
		for _, certificate := range chain {
			chainFrom = evidence.Latest(chainFrom, certificate.NotBefore)
			chainUntil = evidence.Earliest(chainUntil, certificate.NotAfter)
		}
		if chainUntil.After(until) || (chainUntil.Equal(until) && chainFrom.Before(from)) {
			from, until = chainFrom, chainUntil
		}
	}
	return from, until
}
