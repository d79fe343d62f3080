package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/phrase"
)

// unready has a finding for each thing that workloads wait for, unless a root explains it. The one that the path still
// waits for comes first.
func (h history) unready() []Finding {
	var last v1alpha1.PathSegment
	if n := len(h.CriticalPath); n > 0 {
		last = h.CriticalPath[n-1]
	}
	now := h.latest()
	unready := slices.DeleteFunc(slices.Clone(h.Workloads), func(w v1alpha1.Workload) bool {
		awaited := w.State == v1alpha1.WorkloadProgressing && isWorthWatching(w, last, now)
		if w.State == v1alpha1.WorkloadRemoved {
			return w.Cause == "" || isListedAsStuck(h.ClusterBootstrapReportStatus, w.Name)
		}
		return (w.State != v1alpha1.WorkloadBlocked && !awaited) || Explained(h.ClusterBootstrapReportStatus, w.Name)
	})
	var findings []Finding
	for _, group := range groupBy(unready, func(w v1alpha1.Workload) [2]string { return [2]string{string(w.State), w.Detail} }) {
		weight := len(group)
		if i := slices.IndexFunc(group, func(w v1alpha1.Workload) bool { return w.Name == last.Workload }); i >= 0 && last.Ongoing {
			group, weight = slices.Concat(group[i:i+1], group[:i], group[i+1:]), len(h.Workloads)+1
		}
		f := h.waitingFor(group)
		f.weight = float64(weight)
		findings = append(findings, f)
	}
	return findings
}

// isWorthWatching reports whether a rollout is slow, ends the path, or belongs to an install that came after the path.
func isWorthWatching(w v1alpha1.Workload, last v1alpha1.PathSegment, now time.Time) bool {
	if last.Ongoing && last.Workload == w.Name {
		return true
	}
	if len(w.Phases) == 0 || w.Phases[len(w.Phases)-1].To != nil {
		return false
	}
	since := w.Phases[len(w.Phases)-1].From.Time
	isLater := !last.To.IsZero() && !last.Ongoing && since.Sub(last.To.Time) > criticalpath.Patience
	return isLater || now.Sub(since) > criticalpath.Patience
}

// latest is the last moment that the report is known to cover. A status does not say when it was written.
func (h history) latest() (at time.Time) {
	if h.saved() {
		at = h.Coverage.To.Time
	}
	if n := len(h.CriticalPath); n > 0 {
		at = evidence.Latest(at, h.CriticalPath[n-1].To.Time)
	}
	for _, w := range h.Workloads {
		for _, phase := range w.Phases {
			at = evidence.Latest(at, cmp.Or(phase.To, &phase.From).Time)
		}
	}
	return at
}

func (h history) waitingFor(group []v1alpha1.Workload) Finding {
	w := group[0]
	f := Finding{Topic: Workloads, Severity: Warning, Steps: Advise(phrase.Fix(w.Cause, w.Subcause))}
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
	var facts []string
	if n := len(w.Phases); n > 0 && w.Phases[n-1].Cause == w.Cause && (w.Phases[n-1].To == nil || w.State == v1alpha1.WorkloadRemoved) {
		f.From, f.To = w.Phases[n-1].From.Time, w.Phases[n-1].From.Time
		facts = append(facts, "Since "+h.clock.When(f.From, f.To)+".")
	}
	if w.ReadyAt != nil {
		facts = append(facts, "It was first ready at "+h.clock.When(w.ReadyAt.Time, w.ReadyAt.Time)+".")
	}
	var others []string
	for _, other := range group[1:] {
		if other.Name != w.Name { // A hook is made again for each retry.
			others = union(others, other.Name)
		}
	}
	if len(others) > 0 {
		facts = append(facts, "The same holds for "+phrase.List(others, 3)+".")
	}
	f.Evidence = strings.Join(facts, " ")
	return f
}
