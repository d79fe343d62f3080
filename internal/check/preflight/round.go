package preflight

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// round is one dry run for each of some routes, sent side by side. One that hangs is sent again, so that a recovery is
// seen before the webhook's timeout.
type round struct {
	routes []*route
	try    func(context.Context, *route) (trial, error)
	// onSlow is told of the routes that have no answer yet.
	onSlow func([]*route)

	// answers has the first trial of each route that has ended.
	answers []atomic.Pointer[trial]
	// silence ticks while no answer comes.
	silence *time.Ticker
}

// send returns a trial for each route.
func (v *visit) send(ctx context.Context, routes []*route) ([]trial, error) {
	r := &round{routes: routes, try: v.try, onSlow: v.reportUnanswered}
	return r.send(ctx)
}

func (r *round) send(ctx context.Context) ([]trial, error) {
	r.answers, r.silence = make([]atomic.Pointer[trial], len(r.routes)), time.NewTicker(slowAfter)
	defer r.silence.Stop()
	onSlow := func() {
		var routes []*route
		for _, i := range r.unanswered() {
			routes = append(routes, r.routes[i])
		}
		r.onSlow(routes)
	}
	return hedge(ctx, r.silence.C, onSlow, r.answersQuickly, r.sendUnanswered)
}

func (r *round) unanswered() []int {
	var indexes []int
	for i := range r.answers {
		if r.answers[i].Load() == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// sendUnanswered returns the trials of all routes.
func (r *round) sendUnanswered(ctx context.Context) ([]trial, error) {
	if err := each(ctx, r.unanswered(), func(ctx context.Context, _, i int) error { return r.sendOne(ctx, i) }); err != nil {
		return nil, err
	}
	trials := make([]trial, len(r.answers))
	for i := range r.answers {
		trials[i] = *r.answers[i].Load()
	}
	return trials, nil
}

func (r *round) sendOne(ctx context.Context, i int) error {
	if r.answers[i].Load() != nil {
		return nil
	}
	tried, err := r.try(ctx, r.routes[i])
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.answers[i].CompareAndSwap(nil, &tried) {
		r.silence.Reset(slowAfter)
	}
	return nil
}

// answersQuickly repeats one dry run before the others may follow. An overloaded apiserver or webhook also looks like
// a hang, and repeating them all would keep it overloaded.
func (r *round) answersQuickly(ctx context.Context) bool {
	waiting := r.unanswered()
	if len(waiting) <= 1 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, slowAfter)
	defer cancel()
	return r.sendOne(ctx, waiting[0]) == nil
}

func (v *visit) reportUnanswered(routes []*route) {
	var outcome Outcome
	for _, r := range routes {
		outcome.block(noAnswerYet(r))
	}
	if !outcome.Open() {
		v.report(outcome)
	}
}

func noAnswerYet(r *route) Blocker {
	if len(r.reaches) == 0 {
		return Blocker{Subject: "the dry run of " + r.writes[0].target.String(), Problem: "no answer yet"}
	}
	var subjects []string
	for _, g := range r.reaches {
		subjects = append(subjects, g.subject())
	}
	b := r.reaches[0].failing(v1alpha1.CauseTimeout)
	b.Subject, b.Problem = phrase.List(subjects, 5), "no answer yet to a dry run"
	if len(subjects) > 1 {
		b.Advice = "One of them is slow, or hangs."
	}
	return b
}
