package observer

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
	"github.com/bootreport/bootreport/internal/source/podlogs"
)

// logSink is the observer as podlogs sees it.
type logSink Observer

// maxPositions bounds the positions kept for pods that are gone.
const maxPositions = 64

func (s *logSink) Changed() { (*Observer)(s).requestStep() }

func (s *logSink) ServerSkew() time.Duration { return s.serverClock.ahead() }

func (s *logSink) Positions() map[string]podlogs.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.state.Positions)
}

// Commit moves the ledger and the position under one lock, so that no checkpoint has one without the other.
func (s *logSink) Commit(batch podlogs.Batch) {
	o := (*Observer)(s)
	witness := ledger.Witness{Origin: batch.Position.Origin, Skew: batch.Skew}
	// Until a line has been followed, the scrapes of that very apiserver know its clock best.
	for _, server := range o.metrics.Servers() {
		if !batch.SkewMeasured && server.Pod == witness.Name && server.Reachability == evidence.Answers {
			witness.Skew = -server.ServerAhead
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	l := o.state.Ledger
	changes := l.Changes()
	for _, change := range batch.Holes {
		if change.Withdrawn {
			l.CloseHole(change.Hole)
		} else {
			l.SetHole(change.Hole)
		}
	}
	o.takeWrites()
	for _, fact := range batch.Facts {
		o.fold(witness, batch.SkewMeasured, fact)
	}
	o.lines += uint64(batch.Lines)
	o.state.setPosition(batch.Key, batch.Position)
	if l.Changes() != changes || slices.ContainsFunc(batch.Facts, isAnswer) {
		o.requestStep()
	}
}

func isAnswer(fact evidence.Fact) bool {
	_, answered := fact.(evidence.CallAnswered)
	return answered
}

func (s *State) setPosition(key string, position podlogs.Position) {
	if s.Positions == nil {
		s.Positions = map[string]podlogs.Position{}
	}
	s.Positions[key] = position
	if len(s.Positions) > maxPositions {
		delete(s.Positions, slices.MinFunc(slices.Collect(maps.Keys(s.Positions)), func(a, b string) int {
			return s.Positions[a].Stamp.Compare(s.Positions[b].Stamp)
		}))
	}
}

// fold gives a fact to the tracker, for the present, and to the ledger, for the history. It needs mu.
func (o *Observer) fold(w ledger.Witness, skewMeasured bool, fact evidence.Fact) {
	defer o.endGaps()
	line := webhookhealth.Line{Pod: w.Name, At: fact.Time().Add(w.Skew), LogTime: fact.Time(), Exact: skewMeasured}
	switch f := fact.(type) {
	case evidence.CallFailed:
		w.Echo = o.tracker.CallFailed(f, line, o.clock.Now())
	case evidence.CallAnswered:
		// A denial gives only a name. If that is registered twice, only the tracker can say whether a gap is over.
		if !o.tracker.CallAnswered(f.Type, f.Webhook, line, o.clock.Now()) {
			return
		}
	case evidence.GroupUsed:
		resource := schema.GroupResource{Group: f.Group, Resource: f.Resource}
		o.tracker.Admitted(resource, logsSubresourceUse(o.state.Ledger.VersionOf(w.Name)), line, o.clock.Now())
	}
	o.state.Ledger.FoldLive(w, fact)
}

// logsSubresourceUse reports whether the line for the first use of a kind can come from a write to a subresource.
func logsSubresourceUse(apiServerVersion string) bool {
	v, err := version.ParseGeneric(apiServerVersion)
	return err != nil || v.AtLeast(version.MajorMinor(1, 32))
}

// endGaps puts the tracker's proofs in the ledger. It needs mu, and must follow each call that can clear a failure: a
// proof is put after every failure that the ledger has by then.
func (o *Observer) endGaps() {
	for _, end := range o.tracker.TakeGapEnds() {
		switch target := end.Target; {
		case !end.RegisteredAgain.IsZero():
			o.state.Ledger.Prove(target.Type, target.Webhook, ledger.Proof{At: end.RegisteredAgain.UTC(), Evidence: ledger.Removal, Service: target.Service})
		case end.Evidence == "":
			o.state.Ledger.EndGap(target, ledger.Removal, end.At)
		default:
			o.state.Ledger.EndGap(target, end.Evidence, end.At)
		}
	}
}

func (o *Observer) takeSample(sample *evidence.Sample, baselines []apimetrics.Baseline) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.takeWrites()
	o.tracker.Counted(sample, o.clock.Now())
	o.endGaps()
	o.state.Baselines = baselines
	o.state.Ledger.FoldSample(sample, o.serverClock.ahead())
	o.requestStep()
}

// takeWrites needs mu.
func (o *Observer) takeWrites() {
	if writes, version := o.writes.since(o.writesVersion); version != o.writesVersion {
		o.writesVersion = version
		o.tracker.SetWrites(writes)
	}
}
