package preflight

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

var everything = []admissionv1.RuleWithOperations{{
	Operations: []admissionv1.OperationType{admissionv1.OperationAll},
	Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}},
}}

// checkWithoutRules blocks on a webhook that has no rules while its server is not up. Tekton and Knative ship theirs so,
// and the server adds the rules when it starts. Until then only the selectors say what it will leave alone.
func (v *visit) checkWithoutRules(ctx context.Context, targets []*target) error {
	// Kyverno's are empty until it has read its policies, and stay so if there are none.
	for _, name := range v.empty {
		v.outcome.note(fmt.Sprintf("Configuration %s has no webhooks. If it is to get some, pass --expect-webhook=%[1]s.", name))
	}
	for _, g := range v.guards {
		if len(g.Scope.Rules) > 0 {
			continue
		}
		widest := *g
		widest.Scope.Rules = everything
		widest.matcher = admissionmatch.New(&widest.Registration)
		if !slices.ContainsFunc(targets, func(t *target) bool { return v.mayGuard(ctx, &widest, t) }) {
			continue
		}
		server, err := v.checkServerIsUp(ctx, g)
		if err != nil {
			return err
		}
		if server.Open() {
			v.outcome.note(fmt.Sprintf("Webhook %s has no rules, although its server is up. If it is to get some, pass --expect-webhook=%[1]s.", g.Name))
		}
		for _, b := range server.Blockers {
			b.Outlook, b.Problem = Unverifiable, "it has no rules yet, and its server may add them when it starts: "+b.Problem
			v.outcome.block(b)
		}
	}
	return nil
}

// checkServerIsUp asks for a TLS handshake with each replica, since no dry run reaches a webhook without rules.
func (v *visit) checkServerIsUp(ctx context.Context, g *guard) (Outcome, error) {
	outcome, err := v.obstacles(ctx, []*guard{g})
	if err == nil && outcome.Open() {
		outcome, err = v.checkRollouts(ctx, []*guard{g})
	}
	switch {
	case err != nil || !outcome.Open():
	case g.lacksCABundle():
		outcome.block(g.missingCABundle())
	case len(g.Backend.Endpoints) == 0:
		// A URL is never probed: it is the apiserver's way to the server, and may lead elsewhere from here.
		outcome.block(Blocker{Subject: g.subject(), Problem: "it has no pod address to probe", Advice: "If it is a leftover, delete its configuration."})
	default:
		return v.checkReplicas(ctx, []*guard{g}, nil)
	}
	return outcome, err
}
