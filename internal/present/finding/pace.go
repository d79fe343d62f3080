package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// A pause shorter than minPause is the ordinary wait for a pod.
	minPause = time.Minute
	// A pause of longPause that is also a fifth of the bootstrap is worth a warning.
	longPause  = 3 * time.Minute
	mostPauses = 3
	// A step is named if it took a twentieth of a pause.
	minStepShare     = 20
	mostStepsInPause = 5
)

// BootstrapEnd returns the last install that belongs to the bootstrap, or its beginning if none does.
func BootstrapEnd(report *v1alpha1.ClusterBootstrapReport) time.Time {
	return historyOf(report).bootstrapEnd()
}

func (h history) bootstrapEnd() time.Time {
	start := h.clock.Zero
	if h.spec.Since != nil && len(h.arrivals) > 0 {
		start = h.arrivals[0].At
	}
	end := start
	for _, arrival := range h.arrivals {
		// Time in which a webhook was down was not idle.
		pause := arrival.At.Sub(end) - h.downtime.lengthWithin(end, arrival.At)
		if evidence.EndsBootstrap(pause, end.Sub(start)) {
			break
		}
		end = arrival.At
	}
	return end
}

// pauses are the longest stretches of the bootstrap in which nothing was installed, unless the critical path explains them.
func (h history) pauses() []Finding {
	if h.Coverage.ListsOnlyJudged() {
		return nil
	}
	end := h.bootstrapEnd()
	steps := slices.DeleteFunc(slices.Clone(h.arrivals), func(a Arrival) bool { return a.At.After(end) })
	if h.clock.AtStart && h.Coverage.FirstBoot && h.spec.Since == nil {
		steps = slices.Concat([]Arrival{{At: h.firstGoodStart()}}, steps)
	}
	var findings []Finding
	for i := 1; i < len(steps); i++ {
		if pause := steps[i].At.Sub(steps[i-1].At); pause >= minPause && h.explainedWithin(steps[i-1].At, steps[i].At) < pause/2 {
			findings = append(findings, h.pause(steps[i-1], steps[i], steps[len(steps)-1].At.Sub(steps[0].At)))
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.weight, a.weight) })
	if len(findings) > 0 && findings[0].Topic == Pace && len(h.Steps) == 0 && h.saved() {
		findings[0].Steps[0].Advice += " To name the installer's steps, give analyze the CI job's log too."
	}
	findings = findings[:min(len(findings), mostPauses)]
	var given givenAdvice
	for i := range findings {
		if findings[i].Topic == Pace {
			h.nameSteps(&findings[i], &given)
		}
	}
	return findings
}

// firstGoodStart passes over the starts that died before they served. Their own finding explains that time.
func (h history) firstGoodStart() time.Time {
	for _, server := range h.APIServers {
		if server.CrashedAt != nil && server.ServingAt == nil {
			continue
		}
		if server.StartedAt != nil {
			return server.StartedAt.Time
		}
		break
	}
	return h.clock.Zero
}

func (h history) pause(before, after Arrival, total time.Duration) Finding {
	span := after.At.Sub(before.At)
	if h.downtime.lengthWithin(before.At, after.At) >= span/2 {
		return h.pauseInDowntime(before, after)
	}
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
		Steps: Advise(fmt.Sprintf("See what the installer waited for after %s. Pull those images ahead, or start %s sooner if it does not depend on that.", previous, after.Component)),
	}
	if before.Component == after.Component {
		f.Steps = Advise(fmt.Sprintf("See what %s waited for, such as a hook Job, a volume or an image.", after.Component))
	}
	if h.Coverage.HasHole(before.At, after.At) || h.Coverage.HasBlindSpot(v1alpha1.BlindAPIGroupsNotLogged) || h.Omitted.Components+h.Omitted.Evidence > 0 {
		f.Evidence += " Some installs may be missing from this evidence."
	} else if span >= longPause && span >= total/5 {
		f.Severity = Warning
	}
	return f
}

// stepTime is how much of a pause went to the steps of one name.
type stepTime struct {
	name   string
	length time.Duration
}

// stepsWithin returns the longest first.
func (h history) stepsWithin(from, to time.Time) []stepTime {
	var times []stepTime
	for _, group := range groupBy(h.Steps, func(s v1alpha1.Step) string { return s.Name }) {
		total := stepTime{name: group[0].Name}
		for _, s := range group {
			total.length += max(0, evidence.Earliest(s.To.Time, to).Sub(evidence.Latest(s.From.Time, from)))
		}
		times = append(times, total)
	}
	slices.SortStableFunc(times, func(a, b stepTime) int { return cmp.Compare(b.length, a.length) })
	return times
}

// nameSteps adds what the installer did in a pause. If a few steps fill most of it, the advice is about the longest.
func (h history) nameSteps(f *Finding, given *givenAdvice) {
	span, steps := f.To.Sub(f.From), h.stepsWithin(f.From, f.To)
	steps = slices.DeleteFunc(steps, func(s stepTime) bool { return s.length < span/minStepShare })
	var named time.Duration
	for _, s := range steps[:min(len(steps), mostStepsInPause)] {
		f.Details = append(f.Details, fmt.Sprintf(`%s in the step "%s"`, phrase.Duration(s.length), s.name))
		named += s.length
	}
	if named < span/2 {
		return
	}
	longest := steps[0]
	if longest.length >= span/2 {
		f.Title += fmt.Sprintf(`, while the installer ran "%s"`, longest.name)
		if len(f.Details) == 1 {
			f.Details = nil
		}
	}
	advice := phrase.IdleAdvice(longest.name)
	if earlier, isRepeat := given.add("the pause of "+phrase.Duration(span), advice, "“"+longest.name+"”"); isRepeat {
		advice = sameFixAs(earlier)
	}
	f.Steps = Advise(fmt.Sprintf("The longest step can save up to %s. %s", phrase.Duration(longest.length), advice))
}

// pauseInDowntime has the severity of a notice, because the downtime has a finding of its own with the remedy.
func (h history) pauseInDowntime(before, after Arrival) Finding {
	span, downtime := after.At.Sub(before.At), h.downtime.lengthWithin(before.At, after.At)
	webhooks := slices.DeleteFunc(h.downtime.Webhooks(), func(name string) bool {
		return h.downtime.Of(name).lengthWithin(before.At, after.At) == 0
	})
	return Finding{
		Topic: Webhooks, Severity: Notice, From: before.At, To: after.At, weight: span.Seconds(),
		Title: fmt.Sprintf("%s came after a pause of %s, with a webhook down for %s of it", after.Component, phrase.Duration(span), phrase.Duration(downtime)),
		Evidence: fmt.Sprintf("From %s until %s %s. Down in that time: %s.",
			h.clock.When(before.At, after.At), after.Kind, after.Name, phrase.List(webhooks, 3)),
		Steps: Advise("The installer probably waited for that. Shorten the downtime first."),
	}
}
