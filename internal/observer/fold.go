package observer

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/live"
	"github.com/bootreport/bootreport/internal/podlogs"
	"github.com/bootreport/bootreport/internal/signal"
)

// sink is the observer as podlogs sees it.
type sink Observer

// maxPositions bounds the positions kept for pods that are gone.
const maxPositions = 64

func (s *sink) Changed() { (*Observer)(s).changed() }

func (s *sink) ServerSkew() time.Duration { return s.clock.ahead() }

func (s *sink) Positions() map[string]podlogs.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.state.Positions)
}

// Commit moves the ledger and the position under one lock, so that no checkpoint has one without the other.
func (s *sink) Commit(batch podlogs.Batch) {
	o := (*Observer)(s)
	o.mu.Lock()
	defer o.mu.Unlock()
	l := o.state.Ledger
	revision := l.Revision()
	for _, change := range batch.Holes {
		if change.Closed {
			l.CloseHole(change.Hole)
		} else {
			l.SetHole(change.Hole)
		}
	}
	news := false
	for _, fact := range batch.Facts {
		_, read := fact.(signal.Read)
		news = news || !read
		o.fold(ledger.Witness{Origin: batch.Position.Origin, Skew: batch.Skew}, fact)
	}
	o.lines += uint64(batch.Lines)
	o.state.setPosition(batch.Key, batch.Position)
	if news || l.Revision() != revision {
		o.history = nil
		o.changed()
	}
}

func (s *State) setPosition(key string, position podlogs.Position) {
	if s.Positions == nil {
		s.Positions = map[string]podlogs.Position{}
	}
	if s.Positions[key] = position; len(s.Positions) > maxPositions {
		delete(s.Positions, slices.MinFunc(slices.Collect(maps.Keys(s.Positions)), func(a, b string) int {
			return s.Positions[a].Stamp.Compare(s.Positions[b].Stamp)
		}))
	}
}

func (o *Observer) fold(w ledger.Witness, fact signal.Fact) {
	heard := fact.Time().Add(w.Skew)
	switch f := fact.(type) {
	case signal.CallFailed:
		w.Echo = slices.ContainsFunc(o.monitor.Named(f.Webhook), func(hook live.Webhook) bool {
			return o.writes.causedFailure(hook.Name, hook.Scope, heard)
		})
		if o.monitor.Suspect(f.Webhook, heard) && time.Since(heard) < ledger.GapSilence {
			o.sampler.Hurry()
		}
	case signal.CallAnswered:
		// A denial gives only a name, so it cannot say which of two registrations answered.
		if len(o.monitor.Named(f.Webhook)) > 1 {
			return
		}
	case signal.GroupUsed:
		o.proveAdmitted(f, heard)
	}
	o.state.Ledger.FoldLive(w, fact)
}

// proveAdmitted takes an admitted object as proof for each fail-closed webhook that it could not have gone round.
func (o *Observer) proveAdmitted(f signal.GroupUsed, heard time.Time) {
	for _, hook := range o.monitor.Webhooks() {
		if hook.FailurePolicy == v1alpha1.PolicyFail && heard.Sub(hook.Changed) > time.Second &&
			hook.Scope.GuardsAll(schema.GroupResource{Group: f.Group, Resource: f.Resource}) && len(o.monitor.Named(hook.Name)) == 1 {
			o.state.Ledger.Prove(v1alpha1.GapAdmission, hook.Name,
				ledger.Proof{At: f.Time(), Evidence: v1alpha1.ProofAdmitted, Service: hook.Service})
		}
	}
}

func (o *Observer) takeSample(sample *live.Sample) {
	o.monitor.Count(sample, func(name string, scope live.Scope, failed int64) bool {
		return o.writes.causedFailures(name, scope, sample.From, sample.To, failed)
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.state.Baselines = sample.Baselines
	if len(sample.Slow) > 0 {
		o.state.Ledger.AddSample(sample.From, sample.To, sample.Slow)
		o.history = nil
	}
	if len(sample.Slow)+len(sample.Calls) > 0 {
		o.changed()
	}
}
