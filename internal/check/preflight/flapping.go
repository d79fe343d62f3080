package preflight

import (
	"slices"
	"sync"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
)

// An attempt makes two calls, so sooner or later one would miss the failures of a webhook that fails now and then. This
// file asks more of a webhook that is known to have failed, in this wait or before it.

const (
	// Such a webhook must answer extraRounds more rounds of dry runs. One that fails every fifth call at random passes all 20
	// calls one time in a hundred. The rounds are small, since a burst could make a slow webhook time out.
	extraRounds, callsPerRound = 5, 4
	// One that has failed again after an answer must go without a failure for twice the time between those two failures,
	// within these bounds. The lower one spans several attempts, and the upper one leaves most of a timeout.
	minSteadyTime = 5 * time.Second
	maxSteadyTime = time.Minute
)

// callHistory is what earlier dry runs showed of one webhook.
type callHistory struct {
	failedAt      time.Time
	answeredSince bool
	// failedOurs is true if a reply has shown a failure. The counters alone may show those of other clients' objects.
	failedOurs bool
	// steadyTime is how long it must go without a failure. It is zero unless it has failed again after an answer.
	steadyTime time.Duration
}

func (h *callHistory) noteFailure(now time.Time) {
	if h.answeredSince && !h.failedAt.IsZero() {
		h.steadyTime = min(max(2*now.Sub(h.failedAt), h.steadyTime, minSteadyTime), maxSteadyTime)
	}
	h.failedAt, h.answeredSince = now, false
}

func (h *callHistory) flaps(now time.Time) bool { return now.Sub(h.failedAt) < h.steadyTime }

// callPath is one apiserver's way to a webhook. A new configuration or new endpoints begin a new history.
type callPath struct {
	apiServerStart float64
	webhook        evidence.WebhookKey
	revision       revision
	endpointsHash  uint64
}

// callHistories is safe for concurrent use.
type callHistories struct {
	mu     sync.Mutex
	byPath map[callPath]callHistory
}

// judgeWithHistory judges an observation, adds it to the histories, and blocks on the webhooks that flap.
func (v *visit) judgeWithHistory(seen *observation) Outcome {
	outcome, now := seen.judge(), time.Now()
	v.histories.mu.Lock()
	defer v.histories.mu.Unlock()
	for _, g := range guardsOf(seen.needs) {
		history := v.histories.byPath[v.pathTo(g)]
		if seen.failed(g) {
			history.noteFailure(now)
			history.failedOurs = history.failedOurs || seen.replyShowsFailure(g)
		} else if seen.answered(g) || slices.ContainsFunc(seen.trials, g.letPast) {
			history.answeredSince = true
		}
		v.histories.byPath[v.pathTo(g)] = history
		if !seen.failed(g) && history.flaps(now) {
			b := g.failing(v1alpha1.WebhookCallsFailing)
			b.Problem = "it fails now and then"
			if !history.failedOurs {
				b.Outlook = Unverifiable
			}
			outcome.block(b)
		}
	}
	return outcome
}

func (v *visit) pathTo(g *guard) callPath {
	return callPath{v.connection.started, g.WebhookKey, g.revision, g.Backend.EndpointsHash}
}

// letPast is true if a trial shows an answer even without counters.
func (g *guard) letPast(t trial) bool { return !g.FailsOpen() && t.gotPast(g) }

// extraRound returns the dry runs for those of some webhooks that have ever failed. counters is nil if they cannot be read.
func (v *visit) extraRound(guards []*guard, trials []trial, counters *apimetrics.Counters) []trial {
	v.histories.mu.Lock()
	defer v.histories.mu.Unlock()
	var chosen []trial
	for _, g := range guards {
		hasFailed := !v.histories.byPath[v.pathTo(g)].failedAt.IsZero() || counters != nil && counters.Calls[g.CounterKey()].Failed > 0
		calls := func(t trial) bool { return t.mayHaveCalled(g) }
		if at := slices.IndexFunc(trials, calls); hasFailed && at >= 0 && !slices.ContainsFunc(chosen, calls) {
			chosen = append(chosen, trials[at])
		}
	}
	return slices.Repeat(chosen, callsPerRound)
}
