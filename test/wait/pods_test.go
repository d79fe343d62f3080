package wait

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/test/rig"
)

// lacksItsSecret registers a webhook whose only pod cannot start. Its namespace is the tag.
func (s scene) lacksItsSecret(tag string) {
	ctx := s.Context()
	hook := s.backendWith(rig.WebhookOptions{Name: tag + ".example.com", Namespace: tag})
	s.validating(hook, guarded(tag))
	d, err := s.cluster.NewDeployment(ctx, hook.Namespace, hook.Service, 1, nil)
	must(s, err)
	pod, err := d.NewPod(ctx)
	must(s, err, hook.SetEndpoints(ctx, false), pod.Emit(ctx, "FailedMount", `secret "policy-tls" not found`))
}

func podsCause(s scene) {
	s.lacksItsSecret("unmounted")
	s.staysShut(configMap("default", "settings", "unmounted"), "no ready endpoints", "is blocked: Secret unmounted/policy-tls not found")
}

func podsCauseDespiteASlowList(s scene) {
	s.lacksItsSecret("slow-list")
	s.runsOut(configMap("default", "settings", "slow-list"), []string{"-f", "-", "--kubeconfig", s.kubeconfigThatHangsOn("/statefulsets")},
		"is blocked: Secret slow-list/policy-tls not found")
}

// kubeconfigThatHangsOn leads to the cluster through a proxy that never answers a path with this ending.
func (s scene) kubeconfigThatHangsOn(ending string) string {
	server, err := url.Parse(s.cluster.Config.Host)
	must(s, err)
	apiServer := httputil.NewSingleHostReverseProxy(server)
	apiServer.Transport, err = rest.TransportFor(s.cluster.Config)
	must(s, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ending) {
			<-r.Context().Done()
			return
		}
		apiServer.ServeHTTP(w, r)
	}))
	s.Cleanup(proxy.Close)
	path := filepath.Join(s.TempDir(), "kubeconfig")
	must(s, os.WriteFile(path, []byte(`
current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy}}]
clusters: [{name: proxy, cluster: {server: "`+proxy.URL+`"}}]
`), 0o600))
	return path
}
