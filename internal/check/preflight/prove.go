package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
)

// trial is a dry run of a route, with its reply.
type trial struct {
	route *route
	write *write
	reply reply
}

// prove takes up to three steps. Each costs the cluster more than the one before, and is taken only if that one showed
// no fault. The first finds a write that passes. The second repeats it between two reads of the counters. The third
// probes each replica of the webhooks that have several, and sends more dry runs to those that have failed before.
func (v *visit) prove(ctx context.Context, routes []*route) (Outcome, error) {
	sendable := slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return len(r.writes) == 0 })
	trials, err := v.send(ctx, sendable)
	if err != nil {
		return Outcome{}, err
	}
	seen := observation{trials: trials, listed: v.guards, needs: v.needsAfter(ctx, trials, routes)}
	if failures := seen.failures(); !failures.Open() {
		return v.judgeWithHistory(&seen), nil
	}
	if len(seen.needs) == 0 && v.unlisted == nil {
		return seen.judge(), nil
	}
	v.outcome.guarded = true
	if err := v.checkServers(ctx, guardsOf(seen.needs)); err != nil || v.outcome.faulty() {
		return Outcome{}, err
	}

	before, err := v.connection.scrape(ctx, "/metrics")
	if errors.Is(err, errNoCounters) {
		seen.uncounted = err
	} else if err != nil {
		return Outcome{}, err
	}
	if err := v.repeat(ctx, before, &seen, trials); err != nil {
		return Outcome{}, err
	}
	// A mutating webhook that was skipped in the first round may have answered in the second.
	repeated := seen.trials[len(trials):]
	seen.needs = v.needsAfter(ctx, repeated, routes)
	if err := v.checkServers(ctx, guardsOf(seen.needs)); err != nil {
		return Outcome{}, err
	}
	outcome := v.judgeWithHistory(&seen)
	if v.staysShut(outcome) || v.staysShut(v.outcome) {
		return outcome, nil
	}
	if err := v.checkConversionsBeside(ctx, guardsOf(seen.needs)); err != nil {
		return Outcome{}, err
	}
	replicated := slices.DeleteFunc(guardsOf(seen.needs), func(g *guard) bool { return !g.replicated() })
	var rounds [][]trial
	if extra := v.extraRound(guardsOf(seen.needs), repeated, before); len(extra) > 0 {
		rounds = slices.Repeat([][]trial{extra}, extraRounds)
	}
	if len(replicated) > 0 {
		// The probes may take so long that the answers are old.
		rounds = append(rounds, repeated)
	}
	if v.staysShut(v.outcome) || len(rounds) == 0 {
		return outcome, nil
	}

	replicas, err := v.checkReplicas(ctx, replicated, repeated)
	if err == nil && !v.staysShut(replicas) {
		err = v.repeat(ctx, before, &seen, rounds...)
		outcome = v.judgeWithHistory(&seen)
	}
	outcome.add(replicas)
	return outcome, err
}

// checkServers adds to the outcome what the objects show of the webhooks that are not checked yet.
func (v *visit) checkServers(ctx context.Context, guards []*guard) error {
	guards = without(guards, v.checked)
	v.checked = append(v.checked, guards...)
	outcome, err := v.obstacles(ctx, guards)
	if err == nil && outcome.Open() {
		outcome, err = v.checkRollouts(ctx, guards)
	}
	v.outcome.add(outcome)
	return err
}

func (v *visit) staysShut(outcome Outcome) bool {
	return outcome.faulty() || !outcome.Open() && !v.AllowUnverified
}

// try returns the first write that is not refused or, if all are, the one that got furthest.
func (v *visit) try(ctx context.Context, r *route) (trial, error) {
	var best trial
	for _, w := range r.writes {
		got, err := v.dryRun(ctx, w)
		if got.ending == outdated && (r.standIn || w.target.madeFor != nil) {
			// A name that is taken is noticed only after admission.
			got.ending = passed
		}
		tried := trial{route: r, write: w, reply: got}
		if err != nil || got.ending != rejected && got.ending != invalid && got.ending != denied {
			return tried, err
		}
		if best.write == nil || got.ending == denied && best.reply.ending != denied {
			best = tried
		}
	}
	return best, nil
}

// needsAfter returns what all routes need, once the trials' replies have corrected them.
func (v *visit) needsAfter(ctx context.Context, trials []trial, routes []*route) []need {
	for _, t := range trials {
		v.learnFrom(ctx, t)
	}
	var needs []need
	for _, r := range routes {
		needs = append(needs, r.needs...)
	}
	return needs
}

// learnFrom corrects the plan by a reply. The object that comes back has its defaults and mutations, which can change
// the webhooks that guard it.
func (v *visit) learnFrom(ctx context.Context, t trial) {
	if t.reply.ending == outdated {
		v.correctStored(&t.write.request)
	}
	if t.reply.object == nil {
		return
	}
	r, final := t.route, t.write.target.request
	final.Object = asSent(t.reply.object, final.Namespace)
	v.learnNamespace(t.write.target, final.Object)
	finalNeeds := v.needsOf(ctx, t.write.target, final)
	if r.standIn {
		// Another namespace can bring other mutations, so a stand-in takes no need away.
		finalNeeds = slices.DeleteFunc(finalNeeds, func(n need) bool { return slices.Contains(guardsOf(t.write.target.needs), n.guard) })
	}
	r.needs = slices.Clone(r.needs)
	// A plainer write does not show what would become of the whole object, so it too takes no need away.
	if !t.write.plainer {
		v.learnTemplate(ctx, t.write.target, final.Object)
		// Validating webhooks see the final object. A mutating one sees something between the first and the final.
		r.needs = slices.DeleteFunc(r.needs, func(n need) bool { return n.guard.Kind == v1alpha1.KindValidating })
	}
	for _, n := range finalNeeds {
		if !slices.Contains(guardsOf(r.needs), n.guard) {
			n.onlyIfCalled = n.guard.Mutates()
			r.needs = append(r.needs, n)
		}
	}
	sent := *t.write
	sent.request.Object = t.reply.object
	r.reaches = append(r.reaches, without(v.reachedBy(ctx, &sent), r.reaches)...)
}

// repeat sends the writes of some trials again, round after round. It adds their replies, and the calls since before, to
// what was seen.
func (v *visit) repeat(ctx context.Context, before *apimetrics.Counters, seen *observation, rounds ...[]trial) error {
	for _, trials := range rounds {
		var routes []*route
		for _, t := range trials {
			again := *t.route
			again.writes = []*write{t.write}
			routes = append(routes, &again)
		}
		repeated, err := v.send(ctx, routes)
		if err != nil {
			return err
		}
		for i, t := range repeated {
			t.route = trials[i].route
			seen.trials = append(seen.trials, t)
		}
		if failures := seen.failures(); !failures.Open() {
			break
		}
	}
	if before == nil {
		return nil
	}
	after, err := v.connection.scrape(ctx, "/metrics")
	if err != nil {
		return err
	}
	if before.Started != after.Started {
		return errors.New("two reads of /metrics on one connection came from different processes")
	}
	seen.calls = after.Since(before.Calls)
	return nil
}
