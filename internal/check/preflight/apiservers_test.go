package preflight

import (
	"net/http"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
)

func TestCredentialsGoOnlyToVerifiedAddresses(t *testing.T) {
	const host = "https://127.0.0.1:6443"
	for name, test := range map[string]struct {
		config rest.Config
		want   bool
	}{
		"verified TLS":   {rest.Config{Host: host}, true},
		"unverified TLS": {rest.Config{Host: host, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, false},
		"plain HTTP":     {rest.Config{Host: "http://127.0.0.1:8001"}, false},
		"a proxy":        {rest.Config{Host: host, Proxy: http.ProxyURL(&url.URL{Host: "127.0.0.1:3128"})}, false},
	} {
		if got := mayDialAddresses(&test.config); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
