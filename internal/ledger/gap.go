package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// GapSilence is the silence that ends a gap when nothing proves its recovery.
const GapSilence = 5 * time.Minute

// Gap is the failed calls to one webhook and Service, from all apiservers, up to a proof or GapSilence.
type Gap struct {
	Type    v1alpha1.GapType
	Webhook string
	// Run is the sum of Runs.
	Run
	Runs []Run
	// Proof is zero unless it recovered.
	Proof Proof
	// Superseded is true if the same webhook and Service have a later gap.
	Superseded bool
}

// Recovered reports whether there is proof that the gap ended.
func (g *Gap) Recovered() bool { return !g.Proof.At.IsZero() }

// Within returns the gap with only those runs that overlap a stretch of time, and whether there are any.
func (g *Gap) Within(overlaps func(from, to time.Time) bool) (Gap, bool) {
	cut := *g
	cut.Runs = slices.DeleteFunc(slices.Clone(g.Runs), func(r Run) bool { return !overlaps(r.First, r.Last.At) })
	cut.Run = sum(cut.Runs)
	return cut, len(cut.Runs) > 0
}

func sum(runs []Run) Run {
	var total Run
	for i := range runs {
		total.Service = runs[i].Service
		total.absorb(&runs[i])
	}
	slices.SortFunc(total.Causes, func(a, b Tally) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Cause, b.Cause))
	})
	return total
}

func (l *Ledger) gaps() []Gap {
	runs := 0
	for _, calls := range l.Calls {
		runs += len(calls.Runs)
	}
	gaps := make([]Gap, 0, runs)
	for _, calls := range l.Calls {
		gaps = calls.appendGaps(gaps)
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return cmp.Or(a.First.Compare(b.First), compareTargets(&a, &b)) })
	return gaps
}

func compareTargets(a, b *Gap) int {
	return cmp.Or(cmp.Compare(a.Webhook, b.Webhook), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Service, b.Service))
}

func (c *Calls) appendGaps(gaps []Gap) []Gap {
	first, newest := len(gaps), map[string]int{}
	for _, run := range c.Runs {
		run.Causes = slices.Clone(run.Causes)
		i, known := newest[run.Service]
		if !known || gaps[i].endsBefore(run.First) {
			if known {
				gaps[i].supersede(run.First)
			}
			i = len(gaps)
			newest[run.Service] = i
			gaps = append(gaps, Gap{Type: c.Type, Webhook: c.Webhook, Run: Run{Service: run.Service}})
		}
		gap := &gaps[i]
		gap.Runs = append(gap.Runs, run)
		gap.Last.At = latest(gap.Last.At, run.Last.At)
		gap.Proof = c.proofOf(&gap.Run)
	}
	for i := first; i < len(gaps); i++ {
		gaps[i].Run = sum(gaps[i].Runs)
	}
	return gaps
}

// supersede notes that the next gap begins at next. A proof that comes after that belongs to the next gap.
func (g *Gap) supersede(next time.Time) {
	if g.Superseded = true; next.Before(g.Proof.At) {
		g.Proof = Proof{}
	}
}

func (g *Gap) endsBefore(t time.Time) bool {
	return t.Sub(g.Last.At) > GapSilence || (g.Recovered() && g.Proof.At.Before(t))
}

// compactCalls makes room. It first gives up detail within gaps, and then whole gaps, which stay in the totals.
func (l *Ledger) compactCalls() {
	gaps := l.gaps()
	slices.SortStableFunc(gaps, func(a, b Gap) int { return a.Last.At.Compare(b.Last.At) })
	from, to := middle(gaps, maxCallEntries/4, func(g Gap) time.Time { return g.First })
	for _, gap := range gaps[from:to] {
		l.Evicted.cover(gap.First, gap.Last.At)
		l.Evicted.Gaps++
		if gap.Type == v1alpha1.GapAdmission {
			l.Evicted.FailedClosed += gap.Closed
			l.Evicted.FailedOpen += gap.Open
		}
	}

	old := l.Calls
	l.Calls = nil
	for _, gap := range slices.Delete(gaps, from, to) {
		calls := l.callsTo(gap.Type, gap.Webhook)
		calls.Runs = insert(calls.Runs, gap.Run, compareRuns)
		if gap.Recovered() && !slices.Contains(calls.Proofs, gap.Proof) {
			calls.Proofs = insert(calls.Proofs, gap.Proof, func(a, b Proof) int { return a.At.Compare(b.At) })
		}
	}
	l.keepNewestProofs(old)
	l.countCallEntries()
}

func (l *Ledger) keepNewestProofs(old map[string]*Calls) {
	var proven []*Calls
	for _, calls := range old {
		if len(calls.Proofs) > 0 {
			proven = append(proven, calls)
		}
	}
	newest := func(c *Calls) Proof { return c.Proofs[len(c.Proofs)-1] }
	slices.SortFunc(proven, func(a, b *Calls) int { return newest(b).At.Compare(newest(a).At) })
	for _, from := range proven[:min(len(proven), spareProofs)] {
		if calls := l.callsTo(from.Type, from.Webhook); !slices.Contains(calls.Proofs, newest(from)) {
			calls.Proofs = append(calls.Proofs, newest(from))
		}
	}
}
