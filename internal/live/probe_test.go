package live

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

func TestHandshake(t *testing.T) {
	serve := func(config *tls.Config) target {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a probe sent a request") }))
		server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		return target{server.Listener.Addr().String(), server.Certificate().DNSNames[0], string(bundle)}
	}
	listen := func() net.Listener {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		return l
	}
	good, silent, closed := serve(nil), listen(), listen()
	mutual := serve(&tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12})
	_ = closed.Close()

	for name, tc := range map[string]struct {
		target  target
		outcome outcome
		cause   v1alpha1.Cause
	}{
		"verified":                   {good, verified, ""},
		"wants a client certificate": {mutual, verified, ""},
		"another name":               {target{good.address, "w.ns.svc", good.caBundle}, failed, v1alpha1.CauseInvalidCertificate},
		"another authority":          {target{good.address, good.serverName, ""}, failed, v1alpha1.CauseUntrustedCertificate},
		"refused":                    {target{closed.Addr().String(), good.serverName, good.caBundle}, failed, v1alpha1.CauseConnectionRefused},
		"no answer":                  {target{silent.Addr().String(), good.serverName, good.caBundle}, inconclusive, ""},
	} {
		if got := tc.target.handshake(t.Context()); got.outcome != tc.outcome || got.cause != tc.cause {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOneTimeoutDoesNotClearAFailure(t *testing.T) {
	var p probe
	now := time.Now()
	p.record(result{outcome: failed}, now, now)
	for i := 1; i <= timeoutsToForget; i++ {
		if p.record(result{outcome: inconclusive}, now, now); (p.outcome == failed) != (i < timeoutsToForget) {
			t.Errorf("after %d timeouts the outcome is %d", i, p.outcome)
		}
	}
}

func TestProofAfter(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(1e9+second, 0) }
	for name, tc := range map[string]struct {
		cause   v1alpha1.Cause
		webhook Webhook
		want    v1alpha1.RecoveryEvidence
	}{
		"refused, and then verified":        {v1alpha1.CauseConnectionRefused, Webhook{down: at(9), recovered: at(11)}, v1alpha1.ProofHandshake},
		"refused for the apiserver alone":   {v1alpha1.CauseConnectionRefused, Webhook{}, ""},
		"verified before the call failed":   {v1alpha1.CauseConnectionRefused, Webhook{down: at(5), recovered: at(9)}, ""},
		"a 404 behind a good handshake":     {v1alpha1.CauseBadResponse, Webhook{down: at(11), recovered: at(12)}, ""},
		"a timeout behind a good handshake": {v1alpha1.CauseTimeout, Webhook{down: at(9), recovered: at(11)}, ""},
		"a timeout, and then a restart":     {v1alpha1.CauseTimeout, Webhook{down: at(11), recovered: at(12)}, v1alpha1.ProofHandshake},
		"a later success":                   {v1alpha1.CauseBadResponse, Webhook{succeeded: interval{at(11), at(12)}}, v1alpha1.ProofMetrics},
		"a success that may be earlier":     {v1alpha1.CauseBadResponse, Webhook{succeeded: interval{at(9), at(12)}}, ""},
	} {
		tc.webhook.State = v1alpha1.WebhookReady
		// The node's clock is an hour behind ours.
		failure := ledger.Failure{At: at(10).Add(-time.Hour), Skew: time.Hour, Cause: tc.cause}
		if _, got := tc.webhook.ProofAfter(failure); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestAHandshakeIsRepeatedWhileRoutesMayLag(t *testing.T) {
	moved := time.Now()
	good := result{outcome: verified, expires: moved.Add(time.Hour)}
	for after, wantDue := range map[time.Duration]time.Duration{0: time.Second, routingLag: time.Hour + time.Second} {
		p := probe{disturbed: moved}
		if p.record(good, moved.Add(after), moved.Add(after)); p.due.Sub(moved) != wantDue {
			t.Errorf("verified %v after a change, the next probe is due at %v, want %v", after, p.due.Sub(moved), wantDue)
		}
	}
}

func TestAnyServiceNameFitsAStatus(t *testing.T) {
	var h hook
	h.callsService("ns", "\x1b"+strings.Repeat("x", 400), nil, nil)
	if want := "ns/?" + strings.Repeat("x", v1alpha1.MaxNameLength-4); h.Service != want {
		t.Errorf("got %q", h.Service)
	}
}
