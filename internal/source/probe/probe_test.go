package probe_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/source/probe"
)

const serverName = "web.shop.svc"

var (
	passed           = evidence.ProbeResult{Outcome: evidence.ProbePassed}
	needsCertificate = evidence.ProbeResult{Outcome: evidence.ProbeNeedsClientCertificate, Cause: v1alpha1.CauseClientCertificateRequired}
	start            = time.Now().UTC().Truncate(time.Second)
)

func failed(cause v1alpha1.WebhookReason) evidence.ProbeResult {
	return evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: cause}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, target evidence.ProbeTarget, want evidence.ProbeResult) {
	t.Helper()
	if got := probe.Do(t.Context(), target); got.Outcome != want.Outcome || got.Cause != want.Cause {
		t.Errorf("got %s %s, want %s %s", got.Outcome, got.Cause, want.Outcome, want.Cause)
	}
}

// hours is a period of validity, counted from the start of the tests.
type hours struct{ from, until time.Duration }

var today = hours{-12, 12}

// issue returns a server's certificate, and the bundle of the CA that signed it.
func issue(t *testing.T, authority, leaf hours) (tls.Certificate, string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "CA"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: start.Add(authority.from * time.Hour), NotAfter: start.Add(authority.until * time.Hour),
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, public, private)
	must(t, err)
	leafDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: []string{serverName}, NotBefore: start.Add(leaf.from * time.Hour), NotAfter: start.Add(leaf.until * time.Hour),
	}, ca, public, private)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: private},
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}))
}

// serve starts an HTTPS server. It gets a valid certificate unless config has one.
func serve(t *testing.T, config *tls.Config, handler http.Handler) evidence.ProbeTarget {
	t.Helper()
	target := evidence.ProbeTarget{ServerName: serverName}
	if config.Certificates == nil {
		config.Certificates = make([]tls.Certificate, 1)
		config.Certificates[0], target.CABundle = issue(t, today, today)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	target.Address = server.Listener.Addr().String()
	return target
}

func TestCertificates(t *testing.T) {
	_, otherBundle := issue(t, today, today)
	for name, tc := range map[string]struct {
		authority, leaf hours
		change          func(*evidence.ProbeTarget)
		want            evidence.ProbeResult
	}{
		"the chain is valid while all of it is": {authority: hours{-9, 3}, leaf: hours{-2, 8}, want: evidence.ProbeResult{
			Outcome: evidence.ProbePassed, ValidFrom: start.Add(-2 * time.Hour), ValidUntil: start.Add(3 * time.Hour),
		}},
		"expired":       {authority: today, leaf: hours{-2, -1}, want: failed(v1alpha1.CauseInvalidCertificate)},
		"not yet valid": {authority: today, leaf: hours{1, 2}, want: failed(v1alpha1.CauseInvalidCertificate)},
		"another name":  {today, today, func(p *evidence.ProbeTarget) { p.ServerName = "db.shop.svc" }, failed(v1alpha1.CauseInvalidCertificate)},
		"another CA":    {today, today, func(p *evidence.ProbeTarget) { p.CABundle = otherBundle }, failed(v1alpha1.CauseUntrustedCertificate)},
		"no CA":         {today, today, func(p *evidence.ProbeTarget) { p.CABundle = "\n" }, failed(v1alpha1.CauseUntrustedCertificate)},
	} {
		t.Run(name, func(t *testing.T) {
			certificate, bundle := issue(t, tc.authority, tc.leaf)
			target := serve(t, &tls.Config{Certificates: []tls.Certificate{certificate}}, nil)
			target.CABundle = bundle
			if tc.change != nil {
				tc.change(&target)
			}
			if got := probe.Do(t.Context(), target); got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

func TestClientCertificates(t *testing.T) {
	for mode, want := range map[tls.ClientAuthType]evidence.ProbeResult{
		tls.NoClientCert:               passed,
		tls.RequestClientCert:          passed,
		tls.VerifyClientCertIfGiven:    passed,
		tls.RequireAnyClientCert:       needsCertificate,
		tls.RequireAndVerifyClientCert: needsCertificate,
	} {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			t.Run(mode.String()+" "+tls.VersionName(version), func(t *testing.T) {
				target := serve(t, &tls.Config{ClientAuth: mode, MaxVersion: version}, answer(allow))
				expect(t, target, want)
				target.Review = admissionReview("/")
				expect(t, target, want)
			})
		}
	}
}

// listen accepts TCP connections, and closes each after handle.
func listen(t *testing.T, handle func(net.Conn)) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handle(conn)
			_ = conn.Close()
		}
	}()
	return listener
}

func TestServersThatAnAPIServerCannotUse(t *testing.T) {
	certificate, bundle := issue(t, today, today)
	at := func(l net.Listener) evidence.ProbeTarget {
		return evidence.ProbeTarget{Address: l.Addr().String(), ServerName: serverName, CABundle: bundle}
	}
	t.Run("nothing listens", func(t *testing.T) {
		listener := listen(t, nil)
		must(t, listener.Close())
		expect(t, at(listener), failed(v1alpha1.CauseConnectionRefused))
	})
	t.Run("TLS hangs", func(t *testing.T) {
		expect(t, at(listen(t, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) })), failed(v1alpha1.CauseTimeout))
	})
	t.Run("it hangs up", func(t *testing.T) {
		expect(t, at(listen(t, func(c net.Conn) { _, _ = c.Read(make([]byte, 1)) })), failed(v1alpha1.CauseConnectionClosed))
	})
	t.Run("plain HTTP", func(t *testing.T) {
		server := httptest.NewServer(nil)
		defer server.Close()
		expect(t, at(server.Listener), failed(v1alpha1.CauseBadResponse))
	})
	t.Run("only a protocol other than HTTP 1.1", func(t *testing.T) {
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"grpc-exp"}}
		expect(t, at(listen(t, func(c net.Conn) { _ = tls.Server(c, config).Handshake() })), failed(v1alpha1.CauseConnectionClosed))
	})
	t.Run("a cancelled probe finds no fault", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		got := probe.Do(ctx, at(listen(t, func(net.Conn) { cancel() })))
		if want := (evidence.ProbeResult{Outcome: evidence.ProbeDropped, Cause: v1alpha1.CauseCanceled}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
