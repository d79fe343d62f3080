package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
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
	// Proof is zero unless it has ended for every apiserver.
	Proof Proof
	// Unproven is the last run of each apiserver for which it has not.
	Unproven []*Run
	// Superseded is true if the same webhook and Service have a later gap.
	Superseded bool
}

// Target is what its calls were made to.
func (g *Gap) Target() evidence.Target {
	return evidence.Target{Type: g.Type, Webhook: g.Webhook, Service: g.Service}
}

// Ended reports whether the webhook recovered or was removed.
func (g *Gap) Ended() bool { return !g.Proof.At.IsZero() }

// Recovered reports whether there is proof that the webhook worked again.
func (g *Gap) Recovered() bool { return g.Ended() && g.Proof.Evidence != Removal }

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
	gaps := slices.Grow([]Gap(nil), len(l.Calls))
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
	runs := slices.Clone(c.Runs)
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(a.Service, b.Service) })
	// The newest gap begins at firstRun. lastRuns has its last run of each apiserver.
	firstGap, firstRun := len(gaps), 0
	var gap *Gap
	var lastRuns []*Run
	for i := range runs {
		run := &runs[i]
		run.Causes = slices.Clone(run.Causes)
		sameService := gap != nil && gap.Service == run.Service
		if !sameService || gap.endsBefore(run.firstMoment()) {
			if sameService {
				gap.supersede(run.firstMoment())
			}
			gaps = append(gaps, Gap{Type: c.Type, Webhook: c.Webhook, Run: Run{Service: run.Service, Last: run.Last}})
			gap, firstRun, lastRuns = &gaps[len(gaps)-1], i, lastRuns[:0]
		}
		gap.Runs = runs[firstRun : i+1 : i+1]
		if gap.Last.moment().before(run.Last.moment()) {
			gap.Last = run.Last
		}
		lastRuns = withLastRun(lastRuns, run)
		c.prove(gap, lastRuns)
	}
	for i := firstGap; i < len(gaps); i++ {
		gaps[i].Run = sum(gaps[i].Runs)
	}
	return gaps
}

// withLastRun puts a run in the place of its apiserver's previous one. Cancelled calls count only in a gap that has no
// others, and an apiserver that has been silent for GapSilence no longer counts.
func withLastRun(lastRuns []*Run, run *Run) []*Run {
	isFault := func(r *Run) bool {
		_, found := r.LastFault()
		return found
	}
	if !isFault(run) && slices.ContainsFunc(lastRuns, isFault) {
		return lastRuns
	}
	return append(slices.DeleteFunc(lastRuns, func(r *Run) bool {
		return r.Server == run.Server || !isFault(r) || run.firstMoment().sub(r.Last.moment()) > GapSilence
	}), run)
}

// prove gives a gap the proof with which its last apiserver recovered, if they all have.
func (c *Calls) prove(gap *Gap, lastRuns []*Run) {
	gap.Proof, gap.Unproven = Proof{}, gap.Unproven[:0]
	for _, run := range lastRuns {
		switch proof := c.proofOf(run); {
		case proof.At.IsZero():
			gap.Unproven = append(gap.Unproven, run)
		case !gap.Ended() || gap.Proof.moment().before(proof.moment()):
			gap.Proof = proof
		}
	}
	if len(gap.Unproven) > 0 {
		gap.Proof = Proof{}
	}
}

// supersede notes that the next gap begins. A proof that comes after that belongs to the next gap.
func (g *Gap) supersede(next moment) {
	g.Superseded = true
	if g.Ended() && next.before(g.Proof.moment()) {
		g.Proof = Proof{}
	}
}

func (g *Gap) endsBefore(m moment) bool {
	return m.sub(g.Last.moment()) > GapSilence || (g.Ended() && g.Proof.moment().before(m))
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
			l.Evicted.FailedClosed += gap.FailedClosedCalls
			l.Evicted.FailedOpen += gap.FailedOpenCalls
		}
	}

	old := l.Calls
	l.Calls = nil
	for _, gap := range slices.Delete(gaps, from, to) {
		l.callsTo(gap.Type, gap.Webhook).addCompacted(&gap, old[callsKey(gap.Type, gap.Webhook)])
	}
	l.keepNewestProofs(old)
	l.countCallEntries()
}

// addCompacted keeps one run of a gap. If the gap still goes on, it keeps one for each apiserver, with its proof.
func (c *Calls) addCompacted(gap *Gap, old *Calls) {
	addProof := func(proof Proof) {
		if !proof.At.IsZero() && !slices.Contains(c.Proofs, proof) {
			c.Proofs = insert(c.Proofs, proof, compareProofs)
		}
	}
	if gap.Ended() || gap.Superseded {
		c.Runs = insert(c.Runs, gap.Run, compareRuns)
		addProof(gap.Proof)
		return
	}
	var byServer []Run
	for i := range gap.Runs {
		run := &gap.Runs[i]
		j := slices.IndexFunc(byServer, func(r Run) bool { return r.Server == run.Server })
		if j < 0 {
			j, byServer = len(byServer), append(byServer, Run{Service: run.Service, Server: run.Server})
		}
		byServer[j].absorb(run)
	}
	for _, run := range byServer {
		c.Runs = insert(c.Runs, run, compareRuns)
		addProof(old.proofOf(&run))
	}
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
			calls.Proofs = insert(calls.Proofs, newest(from), compareProofs)
		}
	}
}
