package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/signal"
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
	Service string    `json:"service,omitempty"`
	Server  string    `json:"server,omitempty"`
	First   time.Time `json:"first"`
	Closed  int64     `json:"closed,omitempty"`
	Open    int64     `json:"open,omitempty"`
	Causes  []Tally   `json:"causes"`
	Last    Failure   `json:"last"`
}

// Tally counts the failures of one cause.
type Tally struct {
	Cause v1alpha1.Cause `json:"cause"`
	First time.Time      `json:"first"`
	Count int64          `json:"count"`
}

// Failure is one failed call.
type Failure struct {
	At    time.Time      `json:"at"`
	Cause v1alpha1.Cause `json:"cause"`
	Open  bool           `json:"open,omitempty"`
	Skew  time.Duration  `json:"skew,omitempty"`
	Echo  bool           `json:"echo,omitempty"`
}

// Heard is the time of the failure on our clock.
func (f Failure) Heard() time.Time { return f.At.Add(f.Skew) }

// ShowsInHandshake reports whether the cause is one that a TLS handshake would meet too.
func (f Failure) ShowsInHandshake() bool {
	return slices.Contains([]v1alpha1.Cause{
		v1alpha1.CauseServiceNotFound, v1alpha1.CauseNoEndpoints, v1alpha1.CauseConnectionRefused,
		v1alpha1.CauseUntrustedCertificate, v1alpha1.CauseInvalidCertificate,
	}, f.Cause)
}

// Proof shows that a webhook worked.
type Proof struct {
	At       time.Time                 `json:"at"`
	Evidence v1alpha1.RecoveryEvidence `json:"evidence"`
	// Service is empty if the evidence names only the webhook.
	Service string `json:"service,omitempty"`
	// Server is empty unless the evidence is from a log.
	Server string `json:"server,omitempty"`
}

const (
	// runSilence ends a run. Runs are much finer than gaps so that since and until can cut between them.
	runSilence = time.Second
	// lookback is how far from the end of a list a fact looks for an entry to join. A miss only costs an entry.
	lookback = 32
	// spareProofs is how many proofs that end no gap are kept for a replica whose failures have yet to arrive.
	spareProofs = 32
)

func (l *Ledger) callsTo(kind v1alpha1.GapType, webhook string) *Calls {
	calls := l.Calls[string(kind)+":"+webhook]
	if calls == nil {
		if l.Calls == nil {
			l.Calls = map[string]*Calls{}
		}
		calls = &Calls{Type: kind, Webhook: webhook}
		l.Calls[string(kind)+":"+webhook] = calls
	}
	return calls
}

func (l *Ledger) addFailure(w Witness, f signal.CallFailed) {
	if !w.Echo {
		l.revision++
	}
	at := f.Time()
	run := Run{
		Service: f.Service, Server: w.Name, First: at,
		Causes: []Tally{{Cause: f.Cause, First: at, Count: 1}},
		Last:   Failure{At: at, Cause: f.Cause, Open: f.Open, Skew: w.Skew, Echo: w.Echo},
	}
	if f.Open {
		run.Open = 1
	} else {
		run.Closed = 1
	}
	calls := l.callsTo(f.Type, f.Webhook)
	recent := at.Add(-runSilence)
	for i := len(calls.Runs) - 1; i >= max(0, len(calls.Runs)-lookback); i-- {
		if !calls.Runs[i].Last.At.Before(recent) && calls.continues(&calls.Runs[i], &run) {
			calls.Runs[i].absorb(&run)
			return
		}
	}
	calls.Runs = insert(calls.Runs, run, compareRuns)
	l.addedCallEntry()
}

// continues reports whether the failure in next belongs to a recent run. Another apiserver's proof does not come between them:
// whether it has arrived yet is chance.
func (c *Calls) continues(run, next *Run) bool {
	if run.Server != next.Server || run.Service != next.Service || next.First.Before(run.First) {
		return false
	}
	for _, p := range c.proofsAfter(run.Last.At) {
		if !p.At.Before(next.First) {
			break
		}
		if p.covers(run.Service) && (p.Server == "" || p.Server == run.Server) {
			return false
		}
	}
	return true
}

func (r *Run) absorb(other *Run) {
	r.First = earliest(r.First, other.First)
	r.Closed += other.Closed
	r.Open += other.Open
	if !other.Last.At.Before(r.Last.At) {
		r.Last = other.Last
	}
	for _, tally := range other.Causes {
		i := slices.IndexFunc(r.Causes, func(t Tally) bool { return t.Cause == tally.Cause })
		if i < 0 {
			r.Causes = append(r.Causes, tally)
			continue
		}
		r.Causes[i].Count += tally.Count
		r.Causes[i].First = earliest(r.Causes[i].First, tally.First)
	}
}

func compareRuns(a, b Run) int {
	return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Server, b.Server))
}

// Prove records that a webhook worked.
func (l *Ledger) Prove(kind v1alpha1.GapType, webhook string, proof Proof) {
	calls := l.callsTo(kind, webhook)
	calls.Proofs = insert(calls.Proofs, proof, func(a, b Proof) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Evidence, b.Evidence), cmp.Compare(a.Server, b.Server))
	})
	// A policy engine denies requests all day. Only a denial that ends a gap is news.
	if slices.ContainsFunc(calls.Runs[max(0, len(calls.Runs)-lookback):], func(r Run) bool {
		return calls.proofOf(&r) == proof
	}) {
		l.revision++
	}
	l.addedCallEntry()
}

func (p Proof) covers(service string) bool { return p.Service == "" || p.Service == service }

func (c *Calls) proofsAfter(t time.Time) []Proof {
	i, _ := slices.BinarySearchFunc(c.Proofs, t, func(p Proof, t time.Time) int {
		if p.At.After(t) {
			return 1
		}
		return -1
	})
	return c.Proofs[i:]
}

// proofOf returns the first proof after a run, or the zero Proof.
func (c *Calls) proofOf(run *Run) Proof {
	for _, p := range c.proofsAfter(run.Last.At) {
		if p.covers(run.Service) {
			return p
		}
	}
	return Proof{}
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
