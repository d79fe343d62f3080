package preflight

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/kube/apiservers"
)

func TestAddressesOfHost(t *testing.T) {
	records := map[string][]string{"zones.example": {"192.0.2.1", "2001:db8::1"}, "one.example": {"192.0.2.1"}}
	lookUp := func(_ context.Context, host string) ([]string, error) { return records[host], nil }
	for host, want := range map[string][]string{
		"https://zones.example":      {"192.0.2.1:443", "[2001:db8::1]:443"},
		"https://zones.example:6443": {"192.0.2.1:6443", "[2001:db8::1]:6443"},
		"https://one.example":        nil,
		"https://[::1":               nil,
	} {
		if got := addressesOfHost(t.Context(), &rest.Config{Host: host}, lookUp); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}

// listing answers for the list of apiservers with a status, which a real apiserver cannot be made to choose. It lists its own
// address twice, so one apiserver seems to be missing.
func listing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case apiservers.SlicePath:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			ip, port, _ := net.SplitHostPort(r.Host)
			_, _ = fmt.Fprintf(w, `{"ports":[{"port":%s}],"endpoints":[{"addresses":[%[2]q]},{"addresses":[%[2]q]}]}`, port, ip)
		case "/metrics/slis":
			_, _ = io.WriteString(w, "process_start_time_seconds 1.7e+09\n")
		default:
			http.NotFound(w, r)
		}
	}
}

func TestOnlyARefusedOrAbsentListOfAPIServersIsDoneWithout(t *testing.T) {
	for status, isRetried := range map[int]bool{403: false, 404: false, 429: true, 500: true, 504: true} {
		server := httptest.NewServer(listing(status))
		found, err := findAPIServers(t.Context(), &rest.Config{Host: server.URL}, nil)
		if (err != nil) != isRetried || (isRetried && blockedBy(err).Blockers[0].Outlook != Pending) {
			t.Errorf("after status %d, the error is %v", status, err)
		}
		found.close()
		server.Close()
	}
}

func TestTheAdviceOnUnreachedAPIServersNamesTheObstacle(t *testing.T) {
	server := httptest.NewTLSServer(listing(http.StatusOK))
	defer server.Close()
	verified := rest.TLSClientConfig{CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	for want, config := range map[string]rest.Config{
		"insecure-skip-tls-verify": {TLSClientConfig: rest.TLSClientConfig{Insecure: true}},
		"proxy-url":                {TLSClientConfig: verified, Proxy: http.ProxyURL(nil)},
	} {
		config.Host = server.URL
		found, err := findAPIServers(t.Context(), &config, nil)
		if err != nil {
			t.Fatal(err)
		}
		outcome := Outcome{guarded: true}
		found.noteCoverage(&outcome)
		found.close()
		if len(outcome.Blockers) != 1 {
			t.Fatalf("got %+v", outcome)
		}
		if got := outcome.Blockers[0].Advice; !strings.Contains(got, want) || strings.Contains(got, "portforward") {
			t.Errorf("got %q, want only %s", got, want)
		}
	}
}
