package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/phrase"
)

// unready has a finding for each thing that workloads wait for, unless a root explains it. The one at the end of the path
// comes first.
func (h history) unready() []Finding {
	var last v1alpha1.PathSegment
	if n := len(h.CriticalPath); n > 0 {
		last = h.CriticalPath[n-1]
	}
	unready := slices.DeleteFunc(slices.Clone(h.Workloads), func(w v1alpha1.Workload) bool {
		slow := len(w.Phases) > 0 && w.Phases[len(w.Phases)-1].To == nil && last.To.Sub(w.Phases[len(w.Phases)-1].From.Time) > criticalpath.Patience
		awaited := w.State == v1alpha1.WorkloadProgressing && (slow || last.Workload == w.Name && last.Ongoing)
		if w.State == v1alpha1.WorkloadRemoved {
			return w.Cause == "" || isListedAsStuck(h.ClusterBootstrapReportStatus, w.Name)
		}
		return (w.State != v1alpha1.WorkloadBlocked && !awaited) || Explained(h.ClusterBootstrapReportStatus, w.Name)
	})
	var findings []Finding
	for _, group := range groupBy(unready, func(w v1alpha1.Workload) [2]string { return [2]string{string(w.State), w.Detail} }) {
		weight := len(group)
		if i := slices.IndexFunc(group, func(w v1alpha1.Workload) bool { return w.Name == last.Workload }); i >= 0 {
			group, weight = slices.Concat(group[i:i+1], group[:i], group[i+1:]), len(h.Workloads)+1
		}
		f := h.waitingFor(group)
		f.weight = float64(weight)
		findings = append(findings, f)
	}
	return findings
}

func (h history) waitingFor(group []v1alpha1.Workload) Finding {
	w := group[0]
	f := Finding{Topic: Workloads, Severity: Warning, Steps: Advise(phrase.Fix(w.Cause))}
	switch waiting := phrase.Waiting(w.Cause, w.Detail); {
	case w.State == v1alpha1.WorkloadRemoved:
		f.Title = w.Name + " was removed before it was ready: " + waiting
	case w.State == v1alpha1.WorkloadProgressing:
		f.Title = w.Name + " is not ready yet: " + waiting
	case meta.IsStatusConditionTrue(h.Conditions, v1alpha1.ConditionInstallsHealthy):
		f.Severity, f.Title = Notice, w.Name+" fails, but no install waits for it: "+waiting
	default:
		f.Title = phrase.Unready(w.Name, true, w.Cause, w.Detail)
	}
	var evidence []string
	if n := len(w.Phases); n > 0 && w.Phases[n-1].Cause == w.Cause && (w.Phases[n-1].To == nil || w.State == v1alpha1.WorkloadRemoved) {
		f.From, f.To = w.Phases[n-1].From.Time, w.Phases[n-1].From.Time
		evidence = append(evidence, "Since "+h.clock.When(f.From, f.To)+".")
	}
	if w.ReadyAt != nil {
		evidence = append(evidence, "It was first ready at "+h.clock.When(w.ReadyAt.Time, w.ReadyAt.Time)+".")
	}
	var others []string
	for _, other := range group[1:] {
		if other.Name != w.Name { // A hook is made again for each retry.
			others = union(others, other.Name)
		}
	}
	if len(others) > 0 {
		evidence = append(evidence, "The same holds for "+phrase.List(others, 3)+".")
	}
	f.Evidence = strings.Join(evidence, " ")
	return f
}

// Cost is the time on the critical path that went to one cause.
type Cost struct {
	Cause  v1alpha1.WaitCause
	Length time.Duration
	// Percent is its share of the path.
	Percent int
	// Segments are sorted longest first.
	Segments []v1alpha1.PathSegment
	// Remedy names the setting or the step that would save the time.
	Remedy string
}

// PathLength is zero if there is no path.
func PathLength(path []v1alpha1.PathSegment) time.Duration {
	if len(path) == 0 {
		return 0
	}
	return path[len(path)-1].To.Sub(path[0].From.Time)
}

func lengthOf(segments ...v1alpha1.PathSegment) (sum time.Duration) {
	for _, s := range segments {
		sum += max(s.To.Sub(s.From.Time), 0)
	}
	return sum
}

// Costs says where the time went, the largest first.
func Costs(status *v1alpha1.ClusterBootstrapReportStatus) []Cost {
	path := status.CriticalPath
	var costs []Cost
	for _, segments := range groupBy(path, func(s v1alpha1.PathSegment) v1alpha1.WaitCause { return s.Cause }) {
		slices.SortStableFunc(segments, func(a, b v1alpha1.PathSegment) int { return cmp.Compare(lengthOf(b), lengthOf(a)) })
		length := lengthOf(segments...)
		percent := min(max(int(100*length.Seconds()/max(lengthOf(path...).Seconds(), 0.001)+0.5), 0), 100)
		remedy := phrase.Saving(segments[0].Cause)
		if len(status.Stuck) > 0 && slices.ContainsFunc(segments, func(s v1alpha1.PathSegment) bool { return s.Ongoing }) {
			remedy = "Fix what is stuck first: see above." // The wait is a symptom, and advice for it would compete with the root's.
		}
		costs = append(costs, Cost{Cause: segments[0].Cause, Length: length, Percent: percent, Segments: segments, Remedy: remedy})
	}
	slices.SortStableFunc(costs, func(a, b Cost) int { return cmp.Compare(b.Length, a.Length) })
	return costs
}

// Title names the cause.
func (c Cost) Title() string { return phrase.WaitTitle(c.Cause) }

// Examples describes the longest segments, and counts the rest.
func (c Cost) Examples() []string {
	shown := min(len(c.Segments), 2)
	var lines []string
	for _, s := range c.Segments[:shown] {
		line := phrase.Duration(lengthOf(s)) + " " + s.Workload
		if s.Workload != "" && s.Detail != "" && s.Detail != c.Title() {
			line += ": "
		}
		if s.Detail != c.Title() {
			line += s.Detail
		}
		lines = append(lines, line)
	}
	if rest := lengthOf(c.Segments[shown:]...); rest > 0 {
		lines = append(lines, fmt.Sprintf("%s in %d more", phrase.Duration(rest), len(c.Segments)-shown))
	}
	return lines
}

// explainedWithin returns how much of a stretch the critical path accounts for.
func (h history) explainedWithin(from, to time.Time) (explained time.Duration) {
	for _, s := range h.CriticalPath {
		if s.Cause != v1alpha1.WaitUnknown {
			explained += max(0, min(s.To.Sub(from), to.Sub(from))-max(s.From.Sub(from), 0))
		}
	}
	return explained
}
