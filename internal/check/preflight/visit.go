package preflight

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// visit is one attempt's look at one apiserver. It starts from nothing, and all its requests use one connection.
type visit struct {
	*waiter
	connection *connection
	// replicas is shared by the visits of one attempt, since a probe does not depend on the apiserver.
	replicas *memo[Outcome]

	configurations
	policies   policies
	kinds      map[schema.GroupVersionKind]*kind
	namespaces map[string]*namespace
	// checked has the webhooks whose Services and workloads were read.
	checked []*guard
	// outcome grows as the visit goes on.
	outcome Outcome

	bodies      memo[[]byte]
	permissions memo[bool]
	caller      func() *authenticationv1.UserInfo
}

// run returns an error if the apiserver itself did not answer.
func (v *visit) run(ctx context.Context) (Outcome, error) {
	v.caller = sync.OnceValue(func() *authenticationv1.UserInfo { return v.readCaller(ctx) })
	// The kinds come first. An add-on installs its CRDs and webhooks together, so this order misses fewer webhooks.
	if err := v.readKinds(ctx); err != nil {
		return Outcome{}, err
	}
	if err := v.readNamespaces(ctx); err != nil {
		return Outcome{}, err
	}
	var err error
	v.configurations, err = v.readConfigurations(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if v.policies, err = v.readPolicies(ctx); err != nil {
		return Outcome{}, err
	}
	targets, err := v.targets(ctx)
	if err != nil {
		return Outcome{}, err
	}
	routes, err := v.plan(ctx, targets)
	if err != nil || v.outcome.faulty() {
		return v.outcome, err
	}
	proof, err := v.prove(ctx, routes)
	v.outcome.add(proof)
	v.outcome.Confirmed = proof.Confirmed
	if err != nil || v.outcome.faulty() {
		return v.outcome, err
	}
	err = v.checkUnchanged(ctx, targets)
	return v.outcome, err
}

// checkUnchanged blocks on a webhook that was registered or changed during the visit, if it guards an object, and on
// one whose endpoints changed.
func (v *visit) checkUnchanged(ctx context.Context, targets []*target) error {
	// The visit's own reads are cached, and these must not be.
	again := &visit{connection: v.connection}
	for _, g := range v.checked {
		backend, _, err := readBackend(ctx, again.read, &g.Webhook)
		if err != nil {
			return err
		}
		if backend.EndpointsHash != g.Backend.EndpointsHash {
			v.outcome.block(Blocker{Subject: g.subject(), Problem: "its endpoints changed during the check"})
		}
	}
	now, err := v.readConfigurations(ctx)
	for _, g := range now.guards {
		if slices.ContainsFunc(v.guards, func(old *guard) bool { return old.revision == g.revision }) {
			continue
		}
		if slices.ContainsFunc(targets, func(t *target) bool { return v.mayGuard(ctx, g, t) }) {
			v.outcome.block(Blocker{Subject: g.subject(), Problem: "its configuration changed during the check"})
		}
	}
	return err
}

// read decodes what is at a path, which it asks for once in each visit.
func (v *visit) read(ctx context.Context, path string, into any) error {
	body, err := v.bodies.get(path, func() ([]byte, error) { return v.connection.get(ctx, path) })
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(body, into)
}

// readBehind is read for a path that another server may have to answer: a conversion webhook or an aggregated API.
// whileSlow says what is awaited if that server hangs.
func (v *visit) readBehind(ctx context.Context, whileSlow Blocker, path string, into any) error {
	body, err := v.bodies.get(path, func() ([]byte, error) {
		return awaitOne(ctx, v, whileSlow, always, func(ctx context.Context) ([]byte, error) { return v.connection.get(ctx, path) })
	})
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(body, into)
}

// awaitOne is hedge for a single request. It reports whileSlow for as long as there is no answer.
func awaitOne[T any](ctx context.Context, v *visit, whileSlow Blocker, mayRepeat func(context.Context) bool,
	try func(context.Context) (T, error),
) (T, error) {
	ticker := time.NewTicker(slowAfter)
	defer ticker.Stop()
	return hedge(ctx, ticker.C, func() { v.report(Outcome{Blockers: []Blocker{whileSlow}}) }, mayRepeat, try)
}

// review asks a question by creating an object of a kind that is never stored.
func (v *visit) review(ctx context.Context, path string, object any) error {
	question, err := json.Marshal(object)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	answer, err := bodyOf(ctx, v.connection.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(question))
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(answer, object)
}

// readCaller returns nil if the apiserver does not say who calls.
func (v *visit) readCaller(ctx context.Context) *authenticationv1.UserInfo {
	var review authenticationv1.SelfSubjectReview
	if v.review(ctx, "/apis/authentication.k8s.io/v1/selfsubjectreviews", &review) != nil {
		return nil
	}
	return &review.Status.UserInfo
}

func (v *visit) authorize(ctx context.Context, spec authorizationv1.SelfSubjectAccessReviewSpec) (bool, error) {
	return v.permissions.get(spec.String(), func() (bool, error) {
		review := authorizationv1.SelfSubjectAccessReview{Spec: spec}
		err := v.review(ctx, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)
		return review.Status.Allowed, err
	})
}
