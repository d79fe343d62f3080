package recording

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/test/rig"
)

// point makes a cluster the current context of the kubeconfig, under a name.
func (s *step) point(name string, c *rig.Cluster) {
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	must(s.T, err)
	config.Contexts, config.CurrentContext = map[string]*clientcmdapi.Context{name: config.Contexts[config.CurrentContext]}, name
	must(s.T, clientcmd.WriteToFile(*config, s.path("next")), os.Rename(s.path("next"), s.path("kubeconfig")))
}

var unavailable = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })

// pointAtServer makes a new server the current context. It fails its first request, and returns a wait for that.
func (s *step) pointAtServer(name string, later http.Handler) (awaitRequest func()) {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Swap(true) {
			later.ServeHTTP(w, r)
		} else {
			unavailable(w, r)
		}
	}))
	s.Cleanup(server.Close)
	must(s.T, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{name: {Cluster: name}}, CurrentContext: name,
	}, s.path("next")), os.Rename(s.path("next"), s.path("kubeconfig")))
	return func() {
		must(s.T, rig.Eventually(s.Context(), func(context.Context) error {
			if !asked.Load() {
				return errors.New("the server has had no request")
			}
			return nil
		}))
	}
}

// recordOn returns once the command runs, on a cluster that was there before it.
func recordOn(t *testing.T, name string, c *rig.Cluster) *step {
	s := &step{T: t, dir: t.TempDir()}
	s.point(name, c)
	s.start("--save", "run.json", "--", "sh", "-c", "echo started; read line; true")
	s.await("stdout", "started")
	return s
}

func (s *step) end(stderr ...string) {
	s.Helper()
	must(s.T, s.input.Close())
	s.exits(0, stderr...)
}

// skipper returns a function that stores a ConfigMap past a fail-open webhook which has no server.
func skipper(t *testing.T, c *rig.Cluster) func(name string) {
	ctx := t.Context()
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: "label.example.com", FailOpen: true, Rules: rig.Guard("", "configmaps"), Namespaces: []string{"shop"}})
	must(t, err, c.EnsureNamespace(ctx, "shop"), hook.SetRegistered(ctx, true))
	return func(name string) {
		counted := func() string {
			metrics, err := c.Kubectl(ctx, "get", "--raw", "/metrics")
			must(t, err)
			_, count, _ := strings.Cut(metrics, "\napiserver_admission_webhook_fail_open_")
			count, _, _ = strings.Cut(count, "\n")
			return count
		}
		// The apiserver takes a moment to see a new configuration.
		for before := counted(); counted() == before; {
			must(t, c.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", GenerateName: name + "-"}}))
		}
	}
}

func TestCountersStandInForTheLog(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true})
	skip := skipper(t, c)
	s := recordOn(t, "managed", c)
	s.check(0, "analyze --fail-on fail-open,webhook-gap")
	s.check(3, "analyze --fail-on etcd-episode", "cannot tell: There is no log")
	skip("settings")
	s.end("skipped webhook label.example.com")
	s.check(1, "analyze run.json --fail-on fail-open", "The apiserver's counters show it")
	s.check(1, "skipped run.json --fail", "configmaps/settings-")
	s.check(1, "analyze --fail-on fail-open")
	s.check(1, "skipped --fail", "configmaps/settings-")
	s.check(3, "analyze --fail-on fail-open --since 0s", "but not whether that was in this period")

	// What was skipped before the command is not its doing.
	s = recordOn(t, "managed", c)
	s.end()
	s.check(0, "analyze run.json --fail-on fail-open")
	s.check(0, "diff run.json run.json --fail-on-regression")

	// A restart sets the counters back to zero.
	s = recordOn(t, "managed", c)
	must(t, c.APIServer.Restart(t.Context()), c.APIServer.WaitReady(t.Context()))
	s.end()
	s.check(3, "analyze run.json --fail-on fail-open", "They reach back only to")

	// One look has only the start time to go by, and cannot tell a start in the cluster's first seconds from its first.
	var system corev1.Namespace
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: metav1.NamespaceSystem}, &system))
	time.Sleep(time.Until(system.CreationTimestamp.Add(8 * time.Second)))
	must(t, c.APIServer.Restart(t.Context()))
	s.check(3, "skipped --fail", "They reach back only to")

	_, err := c.Kubectl(t.Context(), "create", "clusterrolebinding", "reader", "--clusterrole", "reader", "--user", "reader")
	_, roleErr := c.Kubectl(t.Context(), "create", "clusterrole", "reader", "--verb", "get,list,watch", "--resource", "*.*")
	must(t, err, roleErr)
	s.check(3, "analyze --as reader --fail-on fail-open", "get on the URL /metrics")
}

func TestEveryClusterIsKept(t *testing.T) {
	t.Parallel()
	first, second := rig.ForTest(t, rig.Options{NoInstall: true}), rig.ForTest(t, rig.Options{NoInstall: true})
	skip := skipper(t, first)

	s := recordOn(t, "one", first)
	s.point("two", second)
	s.await("run.json", `context": "two"`)
	skip("while-away")
	s.end("Cluster one: ", "Cluster two: ")
	s.check(1, "analyze run.json --fail-on fail-open", "in one: ")
	s.check(1, "show run.json --fail-on fail-open -o json", "recorded clusters two and one")
	s.check(1, "skipped run.json --fail", "configmaps/while-away-", "--context=one")
	s.check(0, "skipped run.json --fail --context two")
	s.check(0, "analyze run.json --fail-on fail-open --context two")
	s.check(2, "analyze run.json --context three", "only two and one")
	s.check(3, "diff run.json run.json --fail-on-regression", "Choose one with --context")

	// As kind delete cluster and kind create cluster would.
	s = recordOn(t, "kind", first)
	skip("before-the-end")
	s.await("run.json", "before-the-end-")
	first.Stop()
	s.point("kind", second)
	s.end("Cluster kind went away")
	s.await("run.json", `kube-context": "kind"`)
	s.check(1, "analyze run.json --fail-on fail-open", "in kind: ")
	s.check(0, "analyze run.json --fail-on fail-open,stuck --context kind.2")

	s = recordOn(t, "two", second)
	s.await("run.json", "RecordingUnfinished")
	s.check(3, "analyze run.json --fail-on stuck", "while the command was still running")
	second.Stop()
	s.end("Cluster two went away")
	for _, check := range []string{"analyze --fail-on not-ready", "analyze --fail-on stuck", "show --fail-on webhook-gap", "skipped --fail"} {
		if view := s.check(3, check+" run.json", "went away: it last answered at"); strings.Contains(view, "✓") {
			t.Errorf("%s has a tick:\n%s", check, view)
		}
	}
}

func TestAClusterThatWasNeverRead(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{NoInstall: true})
	const check = "analyze run.json --fail-on not-ready,stuck"

	s := recordOn(t, "good", c)
	s.pointAtServer("broken", unavailable)()
	s.point("good", c)
	s.end("warning: the cluster of context broken is not recorded")
	s.check(3, check, "could not be read (context broken)")

	// A stale context is replaced by that of a cluster which answers only later.
	s = &step{T: t, dir: t.TempDir()}
	awaitRequest := s.pointAtServer("stale", unavailable)
	s.start("--save", "run.json", "--", "sh", "-c", "echo started; read line; true")
	awaitRequest()
	s.await("stdout", "started")
	server, err := url.Parse(c.Config.Host)
	transport, transportErr := rest.TransportFor(c.Config)
	must(t, err, transportErr)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport = transport
	s.pointAtServer("new", proxy)()
	s.await("run.json", `context": "new"`)
	s.end()
	s.check(0, check)
}

func TestALeftoverDoesNotCount(t *testing.T) {
	t.Parallel()
	old, next := rig.ForTest(t, rig.Options{NoInstall: true}), rig.ForTest(t, rig.Options{NoInstall: true})
	cleared, outlived := recordOn(t, "kind", old), recordOn(t, "kind", old)
	outlived.point("other", next)
	outlived.await("run.json", `context": "other"`)
	old.Stop()
	cleared.point("kind", next)
	cleared.await("run.json", `context": "kind.2"`)

	cleared.end("Cluster kind was there before the command")
	cleared.check(0, "analyze run.json --fail-on not-ready,fail-open,stuck -o json")
	cleared.check(0, "skipped run.json --fail")
	cleared.check(0, "diff run.json run.json --fail-on-regression")
	cleared.check(3, "analyze run.json --fail-on stuck --context kind", "went away")

	// It was still there when the command moved on, so it may have been in use.
	outlived.end("Cluster kind went away")
	outlived.check(3, "analyze run.json --fail-on stuck", "in kind: ")
}
