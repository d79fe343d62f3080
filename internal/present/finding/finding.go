// Package finding reads a report the way an experienced engineer would: what went wrong, what shows it, and what to
// change. It needs nothing but the report, so a stored one gives the same findings as the log that it came from.
package finding

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Finding is one thing worth knowing about a bootstrap.
type Finding struct {
	Topic    Topic
	Severity Severity
	// Title says what happened, and Evidence what shows it and how far that goes.
	Title, Evidence string
	// Details are the parts of the evidence that read best as a list.
	Details []string
	// Steps say what to change.
	Steps []Step
	// From and To bound the evidence. They are zero if it has no place in time.
	From, To time.Time

	// weight ranks the findings of one severity and topic, and turn is the resulting place among them.
	weight float64
	turn   int
}

// Step is advice, perhaps with a command that carries it out.
type Step struct{ Advice, Command string }

// Advise returns one step that has no command.
func Advise(sentences ...string) []Step { return []Step{{Advice: strings.Join(sentences, " ")}} }

// Remedy is all the steps as one paragraph.
func (f Finding) Remedy() string {
	var words []string
	for _, step := range f.Steps {
		words = append(words, strings.TrimSpace(step.Advice+" "+step.Command))
	}
	return strings.Join(words, " ")
}

// Summary is what a check found, such as skipped or coldstart.
type Summary struct {
	Severity Severity
	Headline string
	Facts    []string
	Findings []Finding
	// Limits say how far the result holds. They stand under LimitsTitle.
	LimitsTitle string
	Limits      []string
}

// Topic is what a finding is about. Among findings of one severity, the earlier topic has the first turn.
type Topic int

// The topics.
const (
	Workloads Topic = iota
	Webhooks
	APIServer
	Pace
	Etcd
	Coverage
)

func (t Topic) String() string {
	return [...]string{"workloads", "webhooks", "apiserver", "pace", "etcd", "coverage"}[t]
}

// Severity is how much a finding matters, most first.
type Severity int

// The severities.
const (
	// Critical is broken at the end of the evidence, or took etcd away.
	Critical Severity = iota
	// Warning did harm: requests were rejected or went unchecked, or much time was lost.
	Warning
	// Notice did no harm that the evidence shows.
	Notice
	// Unseen is something that the evidence cannot show or decide.
	Unseen
	// Fine is for a summary that has found nothing, and had the evidence to tell.
	Fine
)

func (s Severity) String() string {
	return [...]string{"critical", "warning", "notice", "unseen", "fine"}[s]
}

// Of returns the findings of a report, the most important first.
func Of(report *v1alpha1.ClusterBootstrapReport) []Finding {
	h := historyOf(report)
	aroundGaps, untold := h.splitDowntime()
	findings := slices.Concat(h.unready(), h.gaps(aroundGaps), h.brokenWebhooks(untold), h.downtimeFindings(untold),
		h.crashes(), h.restarts(), h.pauses(), h.outages(), h.stalls(), h.unseen())
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Topic, b.Topic), cmp.Compare(b.weight, a.weight))
	})
	// Topics take turns, so that a dozen webhook races cannot push the one long wait off the screen.
	for i := 1; i < len(findings); i++ {
		if previous := findings[i-1]; previous.Severity == findings[i].Severity && previous.Topic == findings[i].Topic {
			findings[i].turn = previous.turn + 1
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.turn, b.turn))
	})
	h.referToEarlierAdvice(findings)
	return findings
}

// referToEarlierAdvice replaces advice that an earlier finding of the same topic gives.
func (h history) referToEarlierAdvice(findings []Finding) {
	var byTopic [Coverage + 1]givenAdvice
	for i, f := range findings {
		name := ""
		if !f.From.IsZero() && f.Severity < Unseen {
			name = "the finding at " + h.clock.Offset(f.From)
		}
		if earlier, isRepeat := byTopic[f.Topic].add(name, f.Remedy(), ""); isRepeat {
			findings[i].Steps = Advise(sameFixAs(earlier))
		}
	}
}

// history is a report with what several kinds of finding need to know about it.
type history struct {
	*v1alpha1.ClusterBootstrapReportStatus
	spec     *v1alpha1.ClusterBootstrapReportSpec
	clock    Clock
	arrivals []Arrival
	downtime Downtime
}

func historyOf(report *v1alpha1.ClusterBootstrapReport) history {
	h := history{ClusterBootstrapReportStatus: &report.Status, spec: report.Spec.DeepCopy(), clock: ClockOf(&report.Status)}
	h.spec.Default()
	h.downtime = DowntimeOf(&report.Status)
	for _, component := range h.Components {
		h.arrivals = append(h.arrivals, Arrivals(component)...)
	}
	slices.SortStableFunc(h.arrivals, func(a, b Arrival) int { return a.At.Compare(b.At) })
	return h
}

// saved reports whether the evidence is a saved log, whose present is its last line.
func (h history) saved() bool { return h.Coverage.To != nil }

// union adds the names that are not there yet.
func union(have []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(have, name) {
			have = append(have, name)
		}
	}
	return have
}

// groupBy gathers the items that have the same key. The groups come in the order of their first items.
func groupBy[S ~[]T, T any, K comparable](items S, key func(T) K) []S {
	var groups []S
	for _, item := range items {
		if i := slices.IndexFunc(groups, func(group S) bool { return key(group[0]) == key(item) }); i >= 0 {
			groups[i] = append(groups[i], item)
		} else {
			groups = append(groups, S{item})
		}
	}
	return groups
}
