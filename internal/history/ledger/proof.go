package ledger

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Proof ends a gap. It shows that the webhook worked, or that it was removed.
type Proof struct {
	At time.Time `json:"at"`
	// OperatorTime is At on the operator's clock.
	OperatorTime time.Time                 `json:"operatorTime,omitzero"`
	Evidence     v1alpha1.RecoveryEvidence `json:"evidence"`
	// Service is empty if the evidence names only the webhook.
	Service string `json:"service,omitempty"`
	// Server is set if the proof speaks for that apiserver alone.
	Server string `json:"server,omitempty"`
}

// Removal is the evidence of a proof that the webhook was removed. No status shows it as a recovery.
const Removal v1alpha1.RecoveryEvidence = "Removed"

// Prove records a proof.
func (l *Ledger) Prove(kind v1alpha1.GapType, webhook string, proof Proof) {
	calls := l.callsTo(kind, webhook)
	if slices.Contains(calls.Proofs[max(0, len(calls.Proofs)-lookback):], proof) {
		return
	}
	calls.Proofs = insert(calls.Proofs, proof, compareProofs)
	l.quietChanges++
	// A policy engine denies requests all day. Only a denial that ends a gap is news.
	if slices.ContainsFunc(calls.Runs[max(0, len(calls.Runs)-lookback):], func(r Run) bool { return calls.proofOf(&r) == proof }) {
		l.revision++
	}
	l.addedCallEntry()
}

// EndGap ends the newest gap of a target, unless it has ended, at a time on the operator's clock. The caller vouches
// that the evidence answers every failed call so far, so the proof is put after the last of them.
func (l *Ledger) EndGap(target evidence.Target, by v1alpha1.RecoveryEvidence, operatorTime time.Time) {
	calls := l.Calls[callsKey(target.Type, target.Webhook)]
	if calls == nil {
		return
	}
	for _, gap := range calls.appendGaps(nil) {
		if gap.Service != target.Service || gap.Superseded || gap.Ended() {
			continue
		}
		skew := gap.Last.Skew
		at := operatorTime.UTC().Add(-skew)
		for i := range gap.Runs {
			if short := gap.Runs[i].Last.moment().sub(moment{at, skew, true}); short >= 0 {
				at = at.Add(short + time.Microsecond)
			}
		}
		l.Prove(target.Type, target.Webhook, Proof{At: at, OperatorTime: at.Add(skew), Evidence: by, Service: target.Service})
	}
}

func compareProofs(a, b Proof) int {
	return cmp.Or(a.moment().compare(b.moment()), cmp.Compare(a.Evidence, b.Evidence), cmp.Compare(a.Server, b.Server))
}

// covers reports whether the proof speaks for the calls of a run. That one apiserver gets through says nothing of
// another. But an APIService is available or not for the whole cluster, whichever apiserver logs it.
func (p Proof) covers(run *Run) bool {
	sameServer := p.Server == "" || run.Server == "" || p.Server == run.Server || p.Evidence == v1alpha1.ProofAvailable
	return sameServer && (p.Service == "" || p.Service == run.Service)
}

func (c *Calls) proofsAfter(m moment) []Proof {
	return c.Proofs[sort.Search(len(c.Proofs), func(i int) bool { return m.before(c.Proofs[i].moment()) }):]
}

// proofOf returns the first proof after a run, or the zero Proof.
func (c *Calls) proofOf(run *Run) Proof {
	for _, p := range c.proofsAfter(run.Last.moment()) {
		if p.covers(run) {
			return p
		}
	}
	return Proof{}
}
