// Package ledger folds facts into a bounded history that can be saved. It knows nothing of a report's spec.
//
// Replicas and previous containers arrive in any order, so each apiserver's facts are kept apart, in runs that only
// its own log can extend. History merges them when it is asked, and gives one answer for every order.
package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/signal"
)

// Ledger is the history of one cluster. Its exported fields are the checkpoint format. It is not safe for concurrent
// use.
type Ledger struct {
	From       time.Time           `json:"from,omitzero"`
	FirstBoot  bool                `json:"firstBoot,omitempty"`
	Logs       []Log               `json:"logs,omitempty"`
	Milestones []Milestone         `json:"milestones,omitempty"`
	Installs   map[string]*Install `json:"installs,omitempty"`
	Calls      map[string]*Calls   `json:"calls,omitempty"`
	Spans      []Span              `json:"spans,omitempty"`
	Slow       []SlowRequests      `json:"slow,omitempty"`
	Holes      []Hole              `json:"holes,omitempty"`
	Evicted    Evicted             `json:"evicted,omitzero"`

	revision uint64
	// spareSpans is the memory that Spans moves to when it is next compacted.
	spareSpans []Span
	// callEntries counts the runs and proofs in Calls. It is zero after loading, until the next one is added.
	callEntries int
	// installs caches Installs in order, and is nil after they change.
	installs *Installs
	live     bool
}

// New returns an empty ledger.
func New() *Ledger { return &Ledger{} }

// Witness says where a fact comes from and how it reached us.
type Witness struct {
	signal.Origin
	// Skew, added to a time in this log, gives that time on our clock.
	Skew time.Duration
	// Echo marks a failed call that one of our own writes caused.
	Echo bool
}

// Fold adds a fact from a saved log.
func (l *Ledger) Fold(origin signal.Origin, fact signal.Fact) {
	l.FoldLive(Witness{Origin: origin}, fact)
}

// FoldLive adds a fact from a log that is being followed.
func (l *Ledger) FoldLive(w Witness, fact signal.Fact) {
	at := fact.Time()
	switch f := fact.(type) {
	case signal.Read:
		l.extend(w.Origin, f.From, at)
	case signal.Started:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: started, Version: f.Version})
	case signal.Serving:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: serving})
	case signal.Tracing:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: tracing})
	case signal.Stopping:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: stopping})
	case signal.FirstBoot:
		l.FirstBoot = true
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: firstBoot})
	case signal.GroupAdded:
		l.addGroup(f)
	case signal.GroupUsed:
		l.useGroup(f)
	case signal.ServiceCreated:
		l.addService(f)
	case signal.CallFailed:
		l.addFailure(w, f)
	case signal.CallAnswered:
		evidence := v1alpha1.ProofDenial
		if f.Type == v1alpha1.GapAPIService {
			evidence = v1alpha1.ProofAvailable
		}
		l.Prove(f.Type, f.Webhook, Proof{At: at, Server: w.Name, Evidence: evidence})
	case signal.EtcdWait:
		l.addWait(w, f)
	case signal.EtcdFailed:
		l.addTrouble(w, f)
	}
}

// Revision grows with every change that is worth a write. Reading lines that hold no fact does not count, nor does
// an echo of our own write.
func (l *Ledger) Revision() uint64 { return l.revision }

// History is what a ledger shows. It shares no mutable memory with the ledger.
type History struct {
	// From and To are the times of the first and last log lines.
	From, To  time.Time
	FirstBoot bool
	Logs      []Log
	Processes []Process
	Installs  *Installs
	Gaps      []Gap
	Episodes  []Episode
	Slow      []SlowRequests
	Holes     []Hole
	Evicted   Evicted
}

// History merges the evidence of all sources.
func (l *Ledger) History() *History {
	h := &History{
		From:      l.From,
		FirstBoot: l.FirstBoot,
		Logs:      slices.Clone(l.Logs),
		Processes: l.processes(),
		Installs:  l.sortedInstalls(),
		Gaps:      l.gaps(),
		Episodes:  l.episodes(),
		Slow:      slices.Clone(l.Slow),
		Holes:     slices.Clone(l.Holes),
		Evicted:   l.Evicted,
	}
	for _, log := range l.Logs {
		h.To = latest(h.To, log.To)
	}
	return h
}

// earliest and latest ignore a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// insert keeps a sorted list sorted. Nearly everything belongs at the end.
func insert[T any](list []T, item T, compare func(a, b T) int) []T {
	if len(list) == 0 || compare(list[len(list)-1], item) <= 0 {
		return append(list, item)
	}
	i, _ := slices.BinarySearchFunc(list, item, compare)
	return slices.Insert(list, i, item)
}
