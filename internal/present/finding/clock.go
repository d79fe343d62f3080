package finding

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Clock counts time from the beginning of a bootstrap.
type Clock struct {
	// Zero is the zero time if the report has no history at all.
	Zero time.Time
	// AtStart is true if Zero is the start of an apiserver, and false if it is that of a command or merely the earliest evidence.
	AtStart bool
}

// ClockOf counts from the start of the recorded command. Without one it counts from the first apiserver's start, unless that is
// missing or the history reaches back beyond it.
func ClockOf(status *v1alpha1.ClusterBootstrapReportStatus) Clock {
	if status.Command != nil {
		return Clock{Zero: status.Command.StartedAt.Time}
	}
	var times []time.Time
	for _, component := range status.Components {
		if !component.Preexisting {
			times = append(times, component.FirstSeen.Time)
		}
	}
	for _, gap := range status.WebhookGaps {
		times = append(times, gap.FirstFailure.Time)
	}
	for _, stretch := range status.WebhookDowntime {
		times = append(times, stretch.From.Time)
	}
	for _, episode := range status.Etcd.Episodes {
		times = append(times, episode.End.Time)
	}
	hasPath := len(status.CriticalPath) > 0
	if hasPath {
		times = append(times, status.CriticalPath[0].From.Time)
	}
	// The path of a later install has nothing to do with when the apiserver started, or with where its log begins.
	longBefore := func(t time.Time) bool {
		return hasPath && evidence.EndsBootstrap(evidence.Earliest(times...).Sub(t), 0)
	}
	if len(status.APIServers) > 0 && status.APIServers[0].StartedAt != nil {
		start := status.APIServers[0].StartedAt.Time
		// An object's creation time is cut to the second, so it can seem older than the apiserver that stored it.
		if !slices.ContainsFunc(times, start.Truncate(time.Second).After) && !longBefore(start) {
			return Clock{Zero: start, AtStart: true}
		}
	}
	for _, episode := range status.Etcd.Episodes {
		times = append(times, episode.Start.Time)
	}
	if status.Coverage.From != nil && !longBefore(status.Coverage.From.Time) {
		times = append(times, status.Coverage.From.Time)
	}
	if len(times) == 0 {
		for _, w := range status.Workloads {
			times = append(times, w.CreatedAt.Time)
		}
	}
	if len(times) == 0 {
		return Clock{}
	}
	return Clock{Zero: slices.MinFunc(times, time.Time.Compare)}
}

// Offset gives t as "+16m26s".
func (c Clock) Offset(t time.Time) string { return phrase.Signed(t.Sub(c.Zero)) }

// When places a stretch both on the timeline and on the wall clock, by which other logs can be searched.
func (c Clock) When(from, to time.Time) string {
	if evidence.IsUndated(from) {
		return c.Offset(from)
	}
	first, last := c.wall(from), c.wall(to)
	if first != last {
		first += " to " + last
	}
	return c.Offset(from) + " (" + first + " UTC)"
}

func (c Clock) wall(t time.Time) string {
	if t.Sub(c.Zero).Abs() >= 24*time.Hour {
		return t.UTC().Format("Jan 2 15:04:05")
	}
	return t.UTC().Format(time.TimeOnly)
}

// Arrival is the moment at which a part of a component appeared.
type Arrival struct {
	At        time.Time
	Component string
	Kind      ArrivalKind
	Name      string
}

// ArrivalKind is what appeared.
type ArrivalKind string

// The kinds of arrival.
const (
	APIGroup      ArrivalKind = "API group"
	Service       ArrivalKind = "Service"
	Configuration ArrivalKind = "webhook configuration"
	FirstWrite    ArrivalKind = "first write to"
)

// Arrivals lists the parts of a component whose time is known, in order. What a restart replayed is left out, since
// it is older than its time says.
func Arrivals(component v1alpha1.Component) []Arrival {
	var arrivals []Arrival
	add := func(kind ArrivalKind, evidence []v1alpha1.Evidence) {
		for _, e := range evidence {
			if e.Source != v1alpha1.FromReplay {
				arrivals = append(arrivals, Arrival{e.FirstSeen.Time, component.Name, kind, e.Name})
			}
		}
	}
	add(APIGroup, component.APIGroups)
	add(Service, component.Services)
	add(Configuration, component.WebhookConfigurations)
	if !component.Preexisting {
		add(FirstWrite, component.UsedAPIGroups)
	}
	slices.SortStableFunc(arrivals, func(a, b Arrival) int { return a.At.Compare(b.At) })
	return arrivals
}
