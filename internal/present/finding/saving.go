package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Saving is a cost with what to do about it.
type Saving struct {
	Cost
	Examples []string
	// Amount is how much sooner the install would end if Advice were followed. If it is zero, Advice only says why, or is empty.
	Amount time.Duration
	Basis  Basis
	Advice string
}

// Basis is how the amount of a saving is known.
type Basis int

// The bases. All but Simulated give an upper bound.
const (
	// Simulated is a rerun of the install on paper, without the delay.
	Simulated Basis = iota
	// Inferred is the same over a step that only timing shows, or for an object that may not be had sooner.
	Inferred
	// TimeOnPath is merely the length of the delay.
	TimeOnPath
)

// Saves gives "saves 32s" or "saves up to 32s", and nothing if there is no saving.
func (s Saving) Saves() string {
	if s.Amount <= 0 {
		return ""
	}
	return "saves " + phrase.Amount(s.Amount, s.Basis != Simulated)
}

// Savings has one entry for each of a report's costs, the one that saves most first. While something is stuck, the wait that
// goes on comes before them.
func Savings(report *v1alpha1.ClusterBootstrapReport, costs []Cost) []Saving {
	h := historyOf(report)
	watched := IsRecording(report) || report.Generation > 0
	var savings []Saving
	for _, c := range costs {
		savings = append(savings, h.saving(c, watched))
	}
	slices.SortStableFunc(savings, func(a, b Saving) int { return cmp.Compare(b.Amount, a.Amount) })
	if i := slices.IndexFunc(savings, Saving.IsOngoing); i > 0 && len(h.Stuck) > 0 && savings[i].Cause != v1alpha1.WaitIdle {
		savings = slices.Concat(savings[i:i+1], savings[:i], savings[i+1:])
	}
	return savings
}

const noSaving = "Removing it saves nothing: another wait would take its place."

// WithAdviceOnce returns a copy in which advice that differs only in its object refers to the first that has it.
func WithAdviceOnce(savings []Saving) []Saving {
	savings = slices.Clone(savings)
	var given givenAdvice
	for i, s := range savings {
		switch earlier, isRepeat := given.add(cmp.Or(s.Object, s.Title()), s.Advice, cmp.Or(s.Object, s.Step)); {
		case !isRepeat:
		case s.Amount > 0:
			savings[i].Advice = sameFixAs(earlier)
		case s.Advice == noSaving:
			savings[i].Advice = "This saves nothing either."
		default:
			savings[i].Advice = "The same holds as for " + earlier + "."
		}
	}
	return savings
}

func (h history) saving(c Cost, watched bool) Saving {
	s := Saving{Cost: c}
	if h.isToldAsUnready(c) {
		s.Advice = "Still going on: see above." // Advice for the symptom would compete with that for the root.
		return s
	}
	s.Examples = c.examples(h.CriticalPath)
	if c.Length < MinCost {
		return s
	}
	wait := phrase.Wait{Segments: c.Segments, Release: h.releaseThatRetried(c.Segments[0]), Watched: watched}
	if c.Timer == v1alpha1.TimerArgoCDBackoff {
		wait.Failing = h.timeFailing(c.Object)
	}
	var isFix bool
	s.Advice, isFix = wait.Advice()
	if !isFix {
		return s
	}
	if webhook := h.webhookWithFinding(c); webhook != "" {
		s.Examples, s.Advice = nil, "Fix webhook "+webhook+", as its finding below says."
	}
	s.Amount, s.Basis = c.Length, TimeOnPath
	if i := slices.IndexFunc(h.Savings, func(known v1alpha1.Saving) bool { return known.Delay == c.Delay }); i >= 0 {
		s.Amount, s.Basis = time.Duration(h.Savings[i].SavingSeconds)*time.Second, Simulated
		if h.Savings[i].SavingIsUpperBound {
			s.Basis = Inferred
		}
	}
	if s.Amount <= 0 {
		s.Amount, s.Advice = 0, noSaving
	}
	return s
}

// isToldAsUnready reports whether a cost is a present wait that has a root or a finding of its own.
func (h history) isToldAsUnready(c Cost) bool {
	i := slices.IndexFunc(c.Segments, func(s v1alpha1.PathSegment) bool { return s.Ongoing })
	// A cost without an object, such as that of all pulls, may be mostly other workloads' past.
	if i < 0 || (i > 0 && c.Object == "") {
		return false
	}
	s := c.Segments[i]
	return Explained(h.ClusterBootstrapReportStatus, cmp.Or(s.Workload, s.Object)) || slices.ContainsFunc(h.Workloads, func(w v1alpha1.Workload) bool {
		return w.Name == s.Workload && (w.State == v1alpha1.WorkloadBlocked || w.State == v1alpha1.WorkloadProgressing)
	})
}

// releaseThatRetried returns the release whose retry timer ends the failures that a segment is one of, if any.
func (h history) releaseThatRetried(s v1alpha1.PathSegment) string {
	for _, next := range h.CriticalPath {
		switch {
		case next.From.Before(&s.To):
		case next.Timer == v1alpha1.TimerFluxRetryInterval, next.Timer == v1alpha1.TimerArgoCDBackoff:
			return next.Object
		case next.Workload != "" || (next.Cause != v1alpha1.WaitMissingObject && next.Cause != v1alpha1.WaitResource):
			return ""
		}
	}
	return ""
}

// timeFailing is how much of the path went to a release's tries, to what made them fail, and to its retry timer.
func (h history) timeFailing(release string) (length time.Duration) {
	for _, s := range h.CriticalPath {
		if s.Object == release || strings.HasPrefix(s.Detail, release+" failed") || (s.Workload == "" && h.releaseThatRetried(s) == release) {
			length += LengthOf(s)
		}
	}
	return length
}

// webhookWithFinding returns the webhook behind a cost, if a gap has made a finding of the same time.
func (h history) webhookWithFinding(c Cost) string {
	s := c.Segments[0]
	for _, gap := range h.WebhookGaps {
		overlaps := gap.FirstFailure.Sub(s.To.Time) <= watchLag && s.From.Sub(gap.LastFailure.Time) <= watchLag
		if c.Cause == v1alpha1.WaitWebhook && overlaps && slices.Contains(strings.Fields(s.Detail), gap.Webhook) && !h.routine(gap) {
			return gap.Webhook
		}
	}
	return ""
}
