package preflight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// observation is what the dry runs through one apiserver showed. Judging it takes no I/O and no clock.
type observation struct {
	needs  []need
	trials []trial
	// listed has every admission webhook that the caller could list, needed or not.
	listed []*guard
	// calls are those that the apiserver counted meanwhile. If it is nil, uncounted says why.
	calls     map[evidence.CounterKey]evidence.Calls
	uncounted error
}

// judge says which of the needed webhooks have answered, and what keeps the others from it.
func (o *observation) judge() Outcome {
	outcome := o.failures()
	if !outcome.Open() {
		return outcome
	}
	o.judgeUnlisted(&outcome)
	// Several webhooks can have one name, and then it is confirmed only if they all are.
	confirmed, unconfirmed := map[string]bool{}, map[string]bool{}
	for _, g := range guardsOf(o.needs) {
		switch {
		case o.failed(g):
			outcome.block(failingCalls(g))
		case o.answered(g):
			confirmed[g.Name] = true
			continue
		default:
			o.judgeUnproven(g, &outcome)
		}
		unconfirmed[g.Name] = true
	}
	maps.DeleteFunc(confirmed, func(name string, _ bool) bool { return unconfirmed[name] })
	outcome.Confirmed = slices.Sorted(maps.Keys(confirmed))

	// A mutating webhook that does not work yet may be what would have made an object valid.
	if outcome.Has(Pending) {
		outcome.Blockers = slices.DeleteFunc(outcome.Blockers, func(b Blocker) bool { return b.Outlook == Invalid })
	}
	// That an object will not get in is not this gate's business, once the webhooks have answered.
	for _, t := range o.trials {
		switch {
		case t.route.standIn || t.reply.ending == passed:
		case t.reply.ending == unauthorized && t.write.target.madeFor != nil && t.write.target.unpredictable && !t.write.target.onlyIfPolicy:
			outcome.block(forbidden(t))
		default:
			outcome.note(fmt.Sprintf("The dry run of %s was refused: %s.", t.write.target, describe(t.reply.err)))
		}
	}
	return outcome
}

// failures returns what the replies alone show to be wrong.
func (o *observation) failures() Outcome {
	var outcome Outcome
	for _, t := range o.trials {
		switch {
		case t.reply.isFailure():
			g := o.failedGuard(t)
			// A stand-in can meet a webhook that the objects do not.
			if t.route.standIn && slices.Contains(o.listed, g) && !slices.Contains(guardsOf(o.needs), g) {
				continue
			}
			b := g.failing(signal.CauseOf(t.reply.err.Error()))
			switch {
			case t.reply.ending == errored:
				b = g.failing(v1alpha1.WebhookCallsFailing)
				b.Problem = "it replies with an error of its own, for " + t.write.target.String()
			case g.lacksCABundle():
				b = g.missingCABundle()
			}
			b.Advice += " The apiserver said: " + describe(t.reply.err) + "."
			outcome.block(b)
		case t.reply.ending == outdated:
			outcome.block(Blocker{Subject: t.write.target.String(), Problem: "it was created or deleted during the check"})
		case t.reply.ending == unauthorized:
			// Without the list of webhooks, this dry run was the only way to find one that is down.
			if len(o.listed) == 0 && t.write.target.madeFor == nil {
				outcome.block(forbidden(t))
			}
		}
	}
	return outcome
}

// failed reports whether a reply or the counters show a failed call.
func (o *observation) failed(g *guard) bool {
	// A conversion never fails open, and the apiserver's caches ask for conversions of their own.
	return o.calls[g.CounterKey()].Failed > 0 && g.Kind != v1alpha1.KindConversion || o.replyShowsFailure(g)
}

func (o *observation) replyShowsFailure(g *guard) bool {
	return slices.ContainsFunc(o.trials, func(t trial) bool { return t.reply.isFailure() && o.failedGuard(t) == g })
}

// failedGuard makes up a guard if the error names none that is known.
func (o *observation) failedGuard(t trial) *guard {
	k := t.write.target.kind
	if t.reply.ending == conversionFailed {
		if k.conversion != nil {
			return k.conversion
		}
		return unlistedGuard(v1alpha1.KindConversion, k.GroupKind().String())
	}
	for _, g := range slices.Concat(t.route.reaches, o.listed) {
		if g.Name == t.reply.webhook && (!g.FailsOpen() || t.reply.ending == errored) {
			return g
		}
	}
	return unlistedGuard("", t.reply.webhook)
}

func unlistedGuard(kind v1alpha1.WebhookKind, name string) *guard {
	g := &guard{}
	g.Kind, g.Name = kind, name
	return g
}

func forbidden(t trial) Blocker {
	b := Blocker{Outlook: Forbidden, Subject: "permission", Problem: describe(t.reply.err),
		Advice: fmt.Sprintf("A dry run of %s needs the same permissions as the real write.", t.write.target)}
	// To apply a workload takes no right to its pods.
	if request := &t.write.request; t.write.target.madeFor != nil {
		b.Outlook = Unverifiable
		b.Advice = fmt.Sprintf("For a dry run of %s, ask for create on %s in namespace %s.", t.write.target, request.Resource.GroupResource(), request.Namespace)
	}
	return b
}

func failingCalls(g *guard) Blocker {
	b := g.failing(v1alpha1.WebhookCallsFailing)
	if g.lacksCABundle() {
		b = g.missingCABundle()
	}
	if g.FailsOpen() {
		b.Problem += ", and the apiserver skips it"
	}
	return b
}

// judgeUnlisted blocks on the failures of webhooks that are not listed: the caller may lack the permission, or the apiserver
// may have them from a file. They might guard the objects.
func (o *observation) judgeUnlisted(outcome *Outcome) {
	byName := func(a, b evidence.CounterKey) int { return strings.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(o.calls), byName) {
		listed := slices.ContainsFunc(o.listed, func(g *guard) bool { return g.CounterKey() == key })
		if o.calls[key].Failed > 0 && !listed && key.Kind != v1alpha1.KindConversion {
			outcome.block(failingCalls(unlistedGuard(key.Kind, key.Name)))
		}
	}
}

// sentTo returns the trials that were meant for a webhook.
func (o *observation) sentTo(g *guard) []trial {
	return slices.DeleteFunc(slices.Clone(o.trials), func(t trial) bool { return !slices.Contains(t.route.reaches, g) })
}

// answered reports whether there is proof that a webhook answers.
func (o *observation) answered(g *guard) bool {
	// Counters and denials know a webhook only by its name, which one in another configuration may share.
	var sameName, sameCounter int64
	for _, other := range guardsOf(o.needs) {
		if other.Name == g.Name {
			sameName++
		}
		if other.CounterKey() == g.CounterKey() {
			sameCounter++
		}
	}
	calls := o.calls[g.CounterKey()]
	counted := calls.Succeeded >= sameCounter && calls.Failed == 0
	return !g.RefusesDryRun && slices.ContainsFunc(o.sentTo(g), func(t trial) bool {
		switch {
		case counted && (sameCounter == 1 || t.mayHaveCalled(g)):
			return true
		case g.Kind == v1alpha1.KindConversion:
			return t.reply.object != nil
		default:
			return t.reply.ending == denied && t.reply.webhook == g.Name && sameName == 1
		}
	})
}

// gotPast is true if the dry run went on after the webhook's turn.
func (t trial) gotPast(g *guard) bool {
	return slices.Contains(t.route.reaches, g) && (t.reply.ending == passed || g.Mutates() && t.deniedInValidation())
}

// mayHaveCalled is false if the dry run ended before the webhook's turn, or was not meant for it.
func (t trial) mayHaveCalled(g *guard) bool {
	// Validating webhooks are called all at once, and only one denial is returned.
	return t.gotPast(g) || slices.Contains(t.route.reaches, g) &&
		(t.reply.ending == denied && t.reply.webhook == g.Name || g.Kind == v1alpha1.KindValidating && t.deniedInValidation())
}

func (t trial) deniedInValidation() bool {
	// The mutating webhooks come first in reaches, so a name that both kinds have is taken for the earlier one.
	at := slices.IndexFunc(t.route.reaches, func(g *guard) bool { return g.Name == t.reply.webhook })
	return t.reply.ending == denied && at >= 0 && t.route.reaches[at].Kind == v1alpha1.KindValidating
}

// judgeUnproven says why there is no proof of a webhook that shows no failure either.
func (o *observation) judgeUnproven(g *guard, outcome *Outcome) {
	needs := slices.DeleteFunc(slices.Clone(o.needs), func(n need) bool { return n.guard != g })
	required := slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return n.onlyIfCalled })
	sent := o.sentTo(g)

	b := Blocker{Outlook: Unverifiable, Subject: g.subject()}
	switch {
	case g.RefusesDryRun:
		b.Problem, b.Advice = "its sideEffects forbid a dry run", "Register it with sideEffects None or NoneOnDryRun."
	case len(sent) == 0:
		b.Problem, b.Advice = whyUnreached(needs[0].target)
	case !slices.ContainsFunc(sent, func(t trial) bool { return t.mayHaveCalled(g) }):
		b = stoppedEarly(g, sent[0])
	case o.calls != nil && slices.ContainsFunc(required, func(n need) bool { return n.doubt == "" }):
		b.Outlook, b.Problem = Pending, "the apiserver has not called it yet"
		b.Advice = "An apiserver may be slow to load its configuration, or something before it may change the object so that it no longer matches."
	case !g.loaded:
		b.Outlook, b.Problem = Pending, "the apiserver may not have loaded its configuration yet"
	case o.calls != nil && len(required) == 0:
		// The change that would bring the object to it comes after its turn.
		return
	case o.calls != nil:
		b.Problem = fmt.Sprintf("it was not called, but it may guard %s: %s", required[0].target, required[0].doubt)
	case g.FailsOpen():
		b.Problem = fmt.Sprintf("it fails open, so a dry run passes even if it is down, and %s", describe(o.uncounted))
		b.Advice = "Ask for get on the non-resource URL /metrics."
	case !slices.ContainsFunc(sent, func(t trial) bool { return t.gotPast(g) }):
		b.Problem = fmt.Sprintf("another webhook's denial hides its answer, and %s", describe(o.uncounted))
	default:
		outcome.note(fmt.Sprintf("Webhook %s fails closed and a dry run passed, but the call is not confirmed: %s.", g.Name, describe(o.uncounted)))
		return
	}
	// Only a call that works overrules this fault.
	if b.Outlook == Unverifiable && g.lacksCABundle() {
		b = g.missingCABundle()
	}
	outcome.block(b)
}

// whyUnreached is about an object whose webhook no dry run can reach.
func whyUnreached(t *target) (problem, advice string) {
	switch {
	case !t.kind.served:
		return fmt.Sprintf("it guards %s, whose kind is not served yet", t), fmt.Sprintf("Apply %s first.", t.kind.definedBy)
	case t.kind.aggregated:
		return fmt.Sprintf("it guards %s, and an aggregated API is sent no dry run", t), ""
	case t.namespace != nil && t.namespace.absent:
		return fmt.Sprintf("it guards %s, whose namespace does not exist yet", t), fmt.Sprintf("Create namespace %s first.", t.namespace.name)
	case t.namespace != nil && t.namespace.now != t.namespace.applied:
		return fmt.Sprintf("it guards %s once its namespace has the new labels", t), fmt.Sprintf("Apply the labels of namespace %s first.", t.namespace.name)
	case t.madeFor != nil:
		return fmt.Sprintf("it may guard %s, but is not called for your own requests", t), "Pass --as with a user whom its match conditions do not exempt."
	}
	return fmt.Sprintf("it guards %s, but is not called for a dry run", t), ""
}

// stoppedEarly is about a webhook whose dry run was refused before its turn.
func stoppedEarly(g *guard, t trial) Blocker {
	b := Blocker{Outlook: Unverifiable, Subject: g.subject(),
		Problem: fmt.Sprintf("the dry run of %s does not get as far: %s", t.write.target, describe(t.reply.err))}
	switch definedBy := t.write.target.kind.definedBy; {
	case t.reply.ending == unauthorized && !t.route.standIn:
		return forbidden(t)
	case t.reply.ending == unauthorized:
		b.Advice = fmt.Sprintf("Apply namespace %s first.", t.write.target.request.Namespace)
	case t.reply.ending == callFailed, t.reply.ending == errored:
		b.Outlook = Pending
	// An object can be valid under the new CRD that comes with it.
	case t.reply.ending == invalid && definedBy != nil:
		b.Advice = fmt.Sprintf("Apply %s first.", definedBy)
	// A controller or an earlier webhook may add what a pod lacks here.
	case t.reply.ending == invalid && t.write.target.madeFor == nil:
		b.Outlook, b.Advice = Invalid, "Correct the manifest."
	}
	return b
}
