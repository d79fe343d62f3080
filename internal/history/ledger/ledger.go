// Package ledger folds facts into a bounded history that can be saved. It knows nothing of a report's spec.
//
// Replicas and previous containers arrive in any order, so each apiserver's facts are kept apart, in runs that only
// its own log can extend. History merges them when it is asked, and gives one answer for every order.
package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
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
	Holes      []evidence.Hole     `json:"holes,omitempty"`
	Downtime   []Downtime          `json:"downtime,omitempty"`
	Evicted    Evicted             `json:"evicted,omitzero"`
	EtcdLists  []EtcdList          `json:"etcdLists,omitempty"`

	// saved is what only saved logs give. Their ledger is never stored.
	saved   savedFacts
	counted Counted

	// revision counts the changes that are worth a write, and quietChanges the others that History shows.
	revision, quietChanges uint64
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
	evidence.Origin
	// Skew, added to a time in this log, gives that time on our clock.
	Skew time.Duration
	// Echo marks a failed call that one of our own writes caused.
	Echo bool
}

// FoldLive adds a fact from a log that is being followed.
func (l *Ledger) FoldLive(w Witness, fact evidence.Fact) {
	at := fact.Time()
	if _, onlyRead := fact.(evidence.Read); !onlyRead {
		l.quietChanges++
	}
	switch f := fact.(type) {
	case evidence.Read:
		l.extend(w.Origin, f.From, at)
	case evidence.Launched:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: launched})
	case evidence.Crashed:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: crashed, Crash: f.Crash})
	case evidence.Started:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: started, Version: f.Version})
	case evidence.Serving:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: serving})
	case evidence.Tracing:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: tracing})
	case evidence.Stopping:
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: stopping})
	case evidence.FirstBoot:
		l.FirstBoot = true
		l.addMilestone(Milestone{At: at, Server: w.Name, Stage: firstBoot})
	case evidence.GroupAdded:
		l.addGroup(f)
	case evidence.GroupUsed:
		l.useGroup(f)
	case evidence.ServiceCreated:
		l.addService(f)
	case evidence.CallFailed:
		l.addFailure(w, f)
	case evidence.CallAnswered:
		proof := Proof{At: at, OperatorTime: at.Add(w.Skew), Server: w.Name, Evidence: v1alpha1.ProofDenial}
		if f.Type == v1alpha1.GapAPIService {
			proof.Evidence = v1alpha1.ProofAvailable
		} else if w.Audit {
			proof.Evidence = v1alpha1.ProofAudit
		}
		l.Prove(f.Type, f.Webhook, proof)
	case evidence.EtcdListed:
		l.addEtcdList(EtcdList{At: at, Server: w.Name, Members: f.Members})
	case evidence.EtcdWait:
		l.addWait(w, f)
	case evidence.EtcdFailed:
		l.addTrouble(w, f)
	}
}

// Revision grows with every change that is worth a write. Reading lines that hold no fact does not count, nor does
// an echo of our own write.
func (l *Ledger) Revision() uint64 { return l.revision }

// Changes grows whenever History would give another answer, apart from how far each log was read.
func (l *Ledger) Changes() uint64 { return l.revision + l.quietChanges }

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
	Holes     []evidence.Hole
	Downtime  []Downtime
	Evicted   Evicted
	Counted   Counted
	EtcdLists []EtcdList

	// Damaged is true if part of a saved input could not be read.
	Damaged bool
	// Audits and Configurations come only from saved logs. The second has the configuration of each webhook.
	Audits         []Audit
	Configurations map[string]string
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
		Episodes:  episodesOf(l.Spans),
		Slow:      slices.Clone(l.Slow),
		Holes:     slices.Clone(l.Holes),
		Downtime:  slices.Clone(l.Downtime),
		Evicted:   l.Evicted,
		Counted:   l.counted,
		EtcdLists: slices.Clone(l.EtcdLists),
	}
	h.markSpareMembers()
	h.Counted.Failures = slices.Clone(l.counted.Failures)
	for _, log := range l.Logs {
		h.To = evidence.Latest(h.To, log.To)
	}
	return h
}

// insert keeps a sorted list sorted. Nearly everything belongs at the end.
func insert[T any](list []T, item T, compare func(a, b T) int) []T {
	if len(list) == 0 || compare(list[len(list)-1], item) <= 0 {
		return append(list, item)
	}
	i, _ := slices.BinarySearchFunc(list, item, compare)
	return slices.Insert(list, i, item)
}
