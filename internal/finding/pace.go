package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// A pause shorter than minLull is the ordinary wait for a pod.
	minLull = time.Minute
	// After a pause of maxLull the bootstrap is taken to be over: the next install belongs to the cluster's later life.
	maxLull = 2 * time.Hour
	// A lull of longLull that is also a fifth of the bootstrap is worth a warning.
	longLull  = 3 * time.Minute
	mostLulls = 3
)

// lulls are the longest stretches in which nothing was installed.
func (h history) lulls() []Finding {
	steps := h.arrivals
	if h.clock.AtStart && h.Coverage.FirstBoot && h.spec.Since == nil {
		steps = slices.Concat([]Arrival{{At: h.clock.Zero}}, steps)
	}
	for i := 1; i < len(steps); i++ {
		if steps[i].At.Sub(steps[i-1].At) >= maxLull {
			steps = steps[:i]
		}
	}
	var findings []Finding
	for i := 1; i < len(steps); i++ {
		if steps[i].At.Sub(steps[i-1].At) >= minLull {
			findings = append(findings, h.lull(steps[i-1], steps[i], steps[len(steps)-1].At.Sub(steps[0].At)))
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.weight, a.weight) })
	return findings[:min(len(findings), mostLulls)]
}

func (h history) lull(before, after Arrival, total time.Duration) Finding {
	span := after.At.Sub(before.At)
	previous := cmp.Or(before.Component, "the apiserver's start")
	place := fmt.Sprintf("between %s and %s", previous, after.Component)
	if before.Component == after.Component {
		place = "in the middle of " + after.Component
	}
	f := Finding{
		Topic: Pace, Severity: Notice, From: before.At, To: after.At, weight: span.Seconds(),
		Title: fmt.Sprintf("Nothing new appeared for %s, %s", phrase.Duration(span), place),
		Evidence: fmt.Sprintf("From %s until %s %s: %d%% of the time to the last install. Image pulls, Jobs and rollouts do not show here.",
			h.clock.When(before.At, after.At), after.Kind, after.Name, 100*span/total),
		Remedy: fmt.Sprintf("See what the installer waited for after %s. Pull those images ahead, or start %s sooner if it does not depend on that.", previous, after.Component),
	}
	if before.Component == after.Component {
		f.Remedy = fmt.Sprintf("See what %s waited for, such as a hook Job, a volume or an image.", after.Component)
	}
	if h.holeIn(before.At, after.At) || h.blindTo(v1alpha1.BlindAPIGroupsNotLogged) || h.Omitted.Components+h.Omitted.Evidence > 0 {
		f.Evidence += " Some installs may be missing from this evidence."
	} else if span >= longLull && span >= total/5 {
		f.Severity = Warning
	}
	return f
}

// restarts are the starts of an apiserver that had run before.
func (h history) restarts() []Finding {
	var findings []Finding
	for i, server := range h.APIServers {
		old, ranBefore := predecessor(h.APIServers[:i], server)
		if !ranBefore {
			continue
		}
		start := server.StartedAt.Time
		f := Finding{
			Topic: APIServer, Severity: Warning, From: start, To: start,
			Title:    ServerLabel(server.Name) + " restarted with no shutdown in the log",
			Evidence: fmt.Sprintf("It started again at %s. It may have crashed or been killed, or the end of its log is lost.", h.clock.When(start, start)),
			Remedy:   "Look at the container's last state for an OOM kill or a failed liveness probe.",
		}
		if old.StoppedAt != nil {
			f.Severity, f.From = Notice, old.StoppedAt.Time
			f.Title = ServerLabel(old.Name) + " was restarted"
			f.Evidence = fmt.Sprintf("It began to shut down at %s", h.clock.When(f.From, f.From))
			f.Remedy = "If a changed manifest caused it, set those flags before the first start. Otherwise check its liveness probe."
			if server.ServingAt != nil {
				f.To = server.ServingAt.Time
				f.Evidence += fmt.Sprintf(" and served again %s later", phrase.Duration(f.To.Sub(f.From)))
			}
			f.Evidence += "."
		}
		findings = append(findings, f)
	}
	return findings
}

// predecessor is the process that a server took over from: the last of its name, or else the last to stop if all had
// stopped. Saved logs of one apiserver can go by different names.
func predecessor(earlier []v1alpha1.APIServer, server v1alpha1.APIServer) (last v1alpha1.APIServer, found bool) {
	if server.StartedAt == nil || len(earlier) == 0 {
		return last, false
	}
	for _, old := range slices.Backward(earlier) {
		if old.Name == server.Name {
			return old, true
		}
	}
	if slices.ContainsFunc(earlier, func(old v1alpha1.APIServer) bool { return !old.StoppedAt.Before(server.StartedAt) }) {
		return last, false
	}
	return slices.MaxFunc(earlier, func(a, b v1alpha1.APIServer) int { return a.StoppedAt.Compare(b.StoppedAt.Time) }), true
}

// ServerLabel says that a name is an apiserver's, which a name taken from a file may not.
func ServerLabel(name string) string {
	if strings.Contains(name, "apiserver") {
		return name
	}
	return "apiserver " + name
}
