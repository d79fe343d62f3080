package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/bootreport/bootreport/test/rig"
)

const metricsBody = "bootreport_build_info 1\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guarded is a metrics handler behind the filter.
type guarded struct {
	t          *testing.T
	authorizer *authorizer
	handler    http.Handler
	clock      *clocktesting.FakeClock
	transport  http.RoundTripper
	// reviews counts the TokenReviews that were sent.
	reviews atomic.Int64
}

func guard(t *testing.T, config *rest.Config) *guarded {
	t.Helper()
	g := &guarded{t: t, clock: clocktesting.NewFakeClock(time.Now())}
	var err error
	g.transport, err = rest.TransportFor(config)
	must(t, err)
	g.authorizer, err = newAuthorizer(config, &http.Client{Transport: g}, g.clock)
	must(t, err)
	g.authorizer.timeout = time.Minute // The test machine may be busy.
	g.handler, err = g.authorizer.filter(testr.New(t), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, metricsBody) }))
	must(t, err)
	return g
}

func (g *guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/tokenreviews") {
		g.reviews.Add(1)
	}
	return g.transport.RoundTrip(r)
}

func (g *guarded) get(ctx context.Context, path, authorization string) int {
	g.t.Helper()
	request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	g.handler.ServeHTTP(response, request)
	if served := strings.Contains(response.Body.String(), metricsBody); served != (response.Code == http.StatusOK) {
		g.t.Errorf("status %d came with %q", response.Code, response.Body)
	}
	return response.Code
}

// expect scrapes once, and checks the status and how many reviews that took.
func (g *guarded) expect(what, authorization string, status int, reviews int64) {
	g.t.Helper()
	before := g.reviews.Load()
	got := g.get(g.t.Context(), "/metrics", authorization)
	if sent := g.reviews.Load() - before; got != status || sent != reviews {
		g.t.Errorf("%s: got %d after %d reviews, want %d after %d", what, got, sent, status, reviews)
	}
}

// account is a ServiceAccount that scrapes.
type account struct {
	t             *testing.T
	cluster       *rig.Cluster
	name          string
	authorization string
}

func newAccount(t *testing.T, c *rig.Cluster, name string) account {
	t.Helper()
	a := account{t: t, cluster: c, name: name}
	a.kubectl("create", "serviceaccount", name)
	a.authorization = "Bearer " + strings.TrimSpace(a.kubectl("create", "token", name))
	return a
}

func (a account) kubectl(args ...string) string {
	a.t.Helper()
	out, err := a.cluster.Kubectl(a.t.Context(), args...)
	must(a.t, err)
	return out
}

func (a account) allow() account {
	a.t.Helper()
	a.kubectl("create", "clusterrolebinding", a.name, "--clusterrole=bootreport-metrics-reader", "--serviceaccount=default:"+a.name)
	a.awaitAccess("yes")
	return a
}

func (a account) revoke() {
	a.t.Helper()
	a.kubectl("delete", "clusterrolebinding", a.name)
	a.awaitAccess("no")
}

func (a account) awaitAccess(want string) {
	a.t.Helper()
	must(a.t, rig.Eventually(a.t.Context(), func(ctx context.Context) error {
		// kubectl exits with 1 when the answer is no.
		out, err := a.cluster.Command(ctx, a.cluster.KubectlPath(), "auth", "can-i", "get", "/metrics", "--as=system:serviceaccount:default:"+a.name).Output()
		if strings.TrimSpace(string(out)) != want {
			return fmt.Errorf("can-i says %q: %w", out, err)
		}
		return nil
	}))
}

func TestMetricsAuthorization(t *testing.T) {
	c := rig.ForTest(t, rig.Options{})
	// Reviews are sent with the rights that the project ships.
	operator := rest.CopyConfig(c.Config)
	operator.Impersonate.UserName = "system:serviceaccount:" + rig.OperatorNamespace + ":bootreport"
	reader := newAccount(t, c, "reader").allow().authorization

	t.Run("only a token that may get the path", func(t *testing.T) {
		g := guard(t, operator)
		g.expect("no header", "", http.StatusUnauthorized, 0)
		g.expect("an empty token", "Bearer ", http.StatusUnauthorized, 0)
		g.expect("another scheme", strings.Replace(reader, "Bearer", "Basic", 1), http.StatusUnauthorized, 0)
		g.expect("an overlong token", "Bearer "+strings.Repeat("x", maxTokenBytes+1), http.StatusUnauthorized, 0)
		g.expect("a reader", reader, http.StatusOK, 1)
		g.expect("the scheme in lower case", strings.Replace(reader, "Bearer", "bearer", 1), http.StatusOK, 0)
		g.expect("a mistyped token", reader+"x", http.StatusUnauthorized, 1)
		g.expect("no binding", newAccount(t, c, "stranger").authorization, http.StatusForbidden, 1)
		if got := g.get(t.Context(), "/debug/pprof", reader); got != http.StatusForbidden {
			t.Errorf("the grant for /metrics gave %d for another path", got)
		}
	})

	t.Run("answers are cached, and follow RBAC", func(t *testing.T) {
		g, late := guard(t, operator), newAccount(t, c, "late")
		g.expect("before the binding", late.authorization, http.StatusForbidden, 1)
		late.allow()
		g.expect("a cached refusal", late.authorization, http.StatusForbidden, 0)
		g.clock.Step(askAgainAfter + time.Second)
		g.expect("after the binding", late.authorization, http.StatusOK, 1)
		late.revoke()
		g.clock.Step(recheckGrantAfter - time.Second)
		g.expect("a cached grant", late.authorization, http.StatusOK, 0)
		g.clock.Step(time.Second)
		hungUp, hangUp := context.WithCancel(t.Context())
		hangUp()
		g.get(hungUp, "/metrics", late.authorization)
		g.expect("after a recheck whose caller hung up", late.authorization, http.StatusForbidden, 0)
	})

	t.Run("unknown tokens do not displace a scraper", func(t *testing.T) {
		g := guard(t, operator)
		g.authorizer.newTokens.SetLimit(rate.Inf)
		g.expect("a reader", reader, http.StatusOK, 1)
		for i := range maxCachedAnswers + 10 {
			g.expect("an unknown token", fmt.Sprint("Bearer unknown-", i), http.StatusUnauthorized, 1)
		}
		if cached := len(g.authorizer.refusals.Keys()); cached != maxCachedAnswers {
			t.Errorf("%d refusals are cached, want %d", cached, maxCachedAnswers)
		}
		g.expect("the reader's cached grant", reader, http.StatusOK, 0)

		g.authorizer.newTokens = rate.NewLimiter(0, 0)
		g.expect("a token over the rate limit", "Bearer one-more", http.StatusTooManyRequests, 0)
		g.clock.Step(recheckGrantAfter)
		g.expect("the reader's recheck", reader, http.StatusOK, 1)
	})

	t.Run("a known scraper rides out a webhook that blocks reviews", func(t *testing.T) {
		server, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerVersion()
		must(t, err)
		if version.MustParse(server.GitVersion).AtLeast(version.MajorMinor(1, 37)) {
			t.Skip("from Kubernetes 1.37, reviews do not pass through webhooks")
		}
		g := guard(t, operator)
		g.expect("a reader", reader, http.StatusOK, 1)
		blocker, err := c.NewWebhook(t.Context(), rig.WebhookOptions{
			Name: "reviews.example.com", URL: true, Rules: rig.Guard("authentication.k8s.io", "tokenreviews"),
		})
		must(t, err)
		reviewsFail := func(want bool) {
			t.Helper()
			must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
				_, err := g.authorizer.review(ctx, "any", "/metrics")
				if failed := err != nil; failed != want {
					return errors.Join(fmt.Errorf("review failed: %t, want %t", failed, want), err)
				}
				return nil
			}))
		}
		must(t, blocker.SetRegistered(t.Context(), true))
		reviewsFail(true)
		g.clock.Step(15 * time.Minute) // Longer than any example alert needs.
		g.expect("the known reader", reader, http.StatusOK, 1)
		g.expect("an unknown token", "Bearer unknown", http.StatusServiceUnavailable, 1)

		must(t, blocker.SetRegistered(t.Context(), false))
		reviewsFail(false)
		g.expect("the unknown token again", "Bearer unknown", http.StatusUnauthorized, 1)
	})

	t.Run("a known scraper rides out an outage", func(t *testing.T) {
		g, revoked, unseen := guard(t, operator), newAccount(t, c, "revoked").allow(), newAccount(t, c, "unseen").allow()
		g.expect("a reader", reader, http.StatusOK, 1)
		g.expect("a second reader", revoked.authorization, http.StatusOK, 1)
		revoked.revoke()
		g.clock.Step(recheckGrantAfter)
		g.expect("its binding is gone", revoked.authorization, http.StatusForbidden, 1)

		c.APIServer.Kill()
		g.clock.Step(keepGrantFor - recheckGrantAfter - time.Minute)
		g.expect("the known reader", reader, http.StatusOK, 1)
		g.expect("the known reader at once again", reader, http.StatusOK, 0)
		g.expect("a token that was last refused", revoked.authorization, http.StatusServiceUnavailable, 1)
		g.expect("a token that was never reviewed", unseen.authorization, http.StatusServiceUnavailable, 1)
		g.clock.Step(time.Minute + time.Second)
		g.expect("the reader's grant has expired", reader, http.StatusServiceUnavailable, 1)
	})
}

func TestAReviewThatHangsTimesOut(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(silent.Close)
	g := guard(t, &rest.Config{Host: silent.URL})
	g.authorizer.timeout = 50 * time.Millisecond
	if got := g.get(t.Context(), "/metrics", "Bearer any"); got != http.StatusServiceUnavailable {
		t.Errorf("got %d, want 503", got)
	}
}
