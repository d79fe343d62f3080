package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Calls is what is known of the calls to one webhook name.
type Calls struct {
	Type    v1alpha1.GapType `json:"type"`
	Webhook string           `json:"webhook"`
	Runs    []Run            `json:"runs,omitempty"`
	Proofs  []Proof          `json:"proofs,omitempty"`
}

// Run is a series of failed calls from one apiserver to one Service.
type Run struct {
	Service           string         `json:"service,omitempty"`
	Server            string         `json:"server,omitempty"`
	Paths             evidence.Paths `json:"paths,omitempty"`
	First             time.Time      `json:"first"`
	FailedClosedCalls int64          `json:"closed,omitempty"`
	FailedOpenCalls   int64          `json:"open,omitempty"`
	Causes            []Tally        `json:"causes"`
	Last              Failure        `json:"last"`
}

// LastFault returns the last failure that says something about the webhook, and whether there is one. A cancelled call
// says only that its client went away. If the run ends in such calls, their time stands for the fault's, which is safe.
func (r *Run) LastFault() (Failure, bool) {
	fault := r.Last
	for _, tally := range slices.Backward(r.Causes) {
		if fault.Cause == v1alpha1.CauseCanceled {
			fault.Cause = tally.Cause
		}
	}
	return fault, fault.Cause != v1alpha1.CauseCanceled
}

// Tally counts the failures of one cause.
type Tally struct {
	Cause v1alpha1.WebhookReason `json:"cause"`
	First time.Time              `json:"first"`
	Count int64                  `json:"count"`
}

// Failure is one failed call.
type Failure struct {
	At         time.Time              `json:"at"`
	Cause      v1alpha1.WebhookReason `json:"cause"`
	FailedOpen bool                   `json:"open,omitempty"`
	Skew       time.Duration          `json:"skew,omitempty"`
	Echo       bool                   `json:"echo,omitempty"`
}

// OperatorTime is the time of the failure on the operator's clock.
func (f *Failure) OperatorTime() time.Time { return f.At.Add(f.Skew) }

const (
	// runSilence ends a run. Runs are much finer than gaps so that since and until can cut between them.
	runSilence = time.Second
	// lookback is how far from the end of a list a fact looks for an entry to join. A miss only costs an entry.
	lookback = 32
	// spareProofs is how many proofs that end no gap are kept for a replica whose failures have yet to arrive.
	spareProofs = 32
)

func callsKey(kind v1alpha1.GapType, webhook string) string { return string(kind) + ":" + webhook }

func (l *Ledger) callsTo(kind v1alpha1.GapType, webhook string) *Calls {
	calls := l.Calls[callsKey(kind, webhook)]
	if calls == nil {
		if l.Calls == nil {
			l.Calls = map[string]*Calls{}
		}
		calls = &Calls{Type: kind, Webhook: webhook}
		l.Calls[callsKey(kind, webhook)] = calls
	}
	return calls
}

func (l *Ledger) addFailure(w Witness, f evidence.CallFailed) {
	if !w.Echo {
		l.revision++
	}
	at := f.Time()
	run := Run{
		Service: f.Service, Server: w.Name, Paths: f.Path, First: at,
		Causes: []Tally{{Cause: f.Cause, First: at, Count: 1}},
		Last:   Failure{At: at, Cause: f.Cause, FailedOpen: f.Open, Skew: w.Skew, Echo: w.Echo},
	}
	if f.Open {
		run.FailedOpenCalls = 1
	} else {
		run.FailedClosedCalls = 1
	}
	calls := l.callsTo(f.Type, f.Webhook)
	recent := moment{at.Add(-runSilence), w.Skew, true}
	for i := len(calls.Runs) - 1; i >= max(0, len(calls.Runs)-lookback); i-- {
		if !calls.Runs[i].Last.moment().before(recent) && calls.continues(&calls.Runs[i], &run) {
			calls.Runs[i].absorb(&run)
			return
		}
	}
	calls.Runs = insert(calls.Runs, run, compareRuns)
	l.addedCallEntry()
}

// continues reports whether the failure in next belongs to a recent run. Another apiserver's proof does not come
// between them: whether it has arrived yet is chance.
func (c *Calls) continues(run, next *Run) bool {
	if run.Server != next.Server || run.Service != next.Service || next.First.Before(run.First) {
		return false
	}
	for _, p := range c.proofsAfter(run.Last.moment()) {
		if !p.moment().before(next.firstMoment()) {
			break
		}
		if p.covers(run) && (p.Server == "" || p.Server == run.Server) {
			return false
		}
	}
	return true
}

func (r *Run) absorb(other *Run) {
	if r.First.IsZero() || !other.Last.moment().before(r.Last.moment()) {
		r.Last = other.Last
	}
	r.First = evidence.Earliest(r.First, other.First)
	r.Paths |= other.Paths
	r.FailedClosedCalls += other.FailedClosedCalls
	r.FailedOpenCalls += other.FailedOpenCalls
	for _, tally := range other.Causes {
		i := slices.IndexFunc(r.Causes, func(t Tally) bool { return t.Cause == tally.Cause })
		if i < 0 {
			r.Causes = append(r.Causes, tally)
			continue
		}
		r.Causes[i].Count += tally.Count
		r.Causes[i].First = evidence.Earliest(r.Causes[i].First, tally.First)
	}
}

func compareRuns(a, b Run) int {
	return cmp.Or(a.firstMoment().compare(b.firstMoment()), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Server, b.Server))
}

func (l *Ledger) addedCallEntry() {
	if l.callEntries == 0 {
		l.countCallEntries()
	} else {
		l.callEntries++
	}
	if l.callEntries > maxCallEntries {
		l.compactCalls()
	}
}

func (l *Ledger) countCallEntries() {
	l.callEntries = 0
	for _, calls := range l.Calls {
		l.callEntries += len(calls.Runs) + len(calls.Proofs)
	}
}
