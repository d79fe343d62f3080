package manager

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// reviewTimeout is half of Prometheus's default scrape timeout, which leaves time to serve from the cache.
	reviewTimeout = 5 * time.Second
	// recheckGrantAfter is how long a revoked token still works while the apiserver answers.
	recheckGrantAfter = 2 * time.Minute
	// keepGrantFor applies while the apiserver does not answer. Up to Kubernetes 1.36 reviews pass through admission,
	// so a dead webhook stops them. The alerts for that case need more than ten minutes of scrapes.
	keepGrantFor = 30 * time.Minute
	// askAgainAfter follows a refusal, and a recheck that got no answer.
	askAgainAfter = 10 * time.Second

	maxCachedAnswers = 256
	maxTokenBytes    = 32 << 10
)

// requireAuthorization serves metrics only to a bearer token that may get the same path on the apiserver.
// controller-runtime's own filter does the same, but links in k8s.io/apiserver with CEL, gRPC and OpenTelemetry.
func requireAuthorization(config *rest.Config, client *http.Client) (metricsserver.Filter, error) {
	a, err := newAuthorizer(config, client, clock.RealClock{})
	if err != nil {
		return nil, err
	}
	return a.filter, nil
}

type authorizer struct {
	tokens  authenticationclient.TokenReviewInterface
	access  authorizationclient.SubjectAccessReviewInterface
	clock   clock.PassiveClock
	timeout time.Duration
	// Anyone who can reach the port can send new tokens. They have a rate limit and a cache of their own, so that they
	// neither load the apiserver nor push out a scraper.
	newTokens *rate.Limiter
	// Both caches have a cacheKey. grants holds a grant, and refusals an HTTP status.
	grants, refusals *cache.LRUExpireCache
}

// cacheKey has only a hash of the token, so that no token outlives its request in memory.
type cacheKey struct {
	tokenHash [sha256.Size]byte
	path      string
}

type grant struct{ recheckAt, expiresAt time.Time }

func newAuthorizer(config *rest.Config, client *http.Client, clock clock.PassiveClock) (*authorizer, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The authorizer sets its own limits.
	authn, err := authenticationclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	authz, err := authorizationclient.NewForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return &authorizer{
		tokens: authn.TokenReviews(), access: authz.SubjectAccessReviews(), clock: clock, timeout: reviewTimeout,
		newTokens: rate.NewLimiter(5, 10),
		grants:    cache.NewLRUExpireCacheWithClock(maxCachedAnswers, clock),
		refusals:  cache.NewLRUExpireCacheWithClock(maxCachedAnswers, clock),
	}, nil
}

func (a *authorizer) filter(log logr.Logger, next http.Handler) (http.Handler, error) {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := a.decide(r)
		if err != nil {
			log.Error(err, "Could not check a request for metrics", "status", status)
		}
		if status != http.StatusOK {
			http.Error(w, http.StatusText(status), status)
			return
		}
		next.ServeHTTP(w, r)
	}), nil
}

// decide returns the HTTP status for a request. With an error it can still be 200, from an earlier answer.
func (a *authorizer) decide(r *http.Request) (int, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" || len(token) > maxTokenBytes {
		return http.StatusUnauthorized, nil
	}
	key := cacheKey{sha256.Sum256([]byte(token)), r.URL.Path}
	if status, refused := a.refusals.Get(key); refused {
		return status.(int), nil
	}
	// A caller that hangs up must not cancel the recheck that would revoke its grant.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), a.timeout)
	defer cancel()
	if earlier, granted := a.grants.Get(key); granted {
		return a.recheck(ctx, key, token, earlier.(grant))
	}
	if a.newTokens.Wait(ctx) != nil {
		return http.StatusTooManyRequests, nil
	}
	return a.reviewAndCache(ctx, key, token)
}

// recheck reviews a granted token again if that is due. If the apiserver does not answer, the grant stands.
func (a *authorizer) recheck(ctx context.Context, key cacheKey, token string, earlier grant) (int, error) {
	now := a.clock.Now()
	if now.Before(earlier.recheckAt) {
		return http.StatusOK, nil
	}
	// Until the answer is in, other requests with this token need not ask too.
	a.grants.Add(key, grant{now.Add(askAgainAfter), earlier.expiresAt}, earlier.expiresAt.Sub(now))
	status, err := a.reviewAndCache(ctx, key, token)
	if err != nil {
		return http.StatusOK, err
	}
	return status, nil
}

func (a *authorizer) reviewAndCache(ctx context.Context, key cacheKey, token string) (int, error) {
	status, err := a.review(ctx, token, key.path)
	if err != nil {
		return http.StatusServiceUnavailable, err
	}
	if status == http.StatusOK {
		now := a.clock.Now()
		a.grants.Add(key, grant{now.Add(recheckGrantAfter), now.Add(keepGrantFor)}, keepGrantFor)
	} else {
		a.refusals.Add(key, status, askAgainAfter)
		a.grants.Remove(key)
	}
	return status, nil
}

// review asks the apiserver whose token it is, and whether that user may get the path.
func (a *authorizer) review(ctx context.Context, token, path string) (int, error) {
	identity, err := a.tokens.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return 0, fmt.Errorf("reviewing the token: %w", err)
	}
	if !identity.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}
	user := identity.Status.User
	question := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{Path: path, Verb: "get"},
	}
	for key, values := range user.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	answer, err := a.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
	if err != nil {
		return 0, fmt.Errorf("reviewing the access of %s: %w", user.Username, err)
	}
	if !answer.Status.Allowed {
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}
