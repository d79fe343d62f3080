package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Gap is one webhook's gaps across the runs.
type Gap struct {
	Webhook   string           `json:"webhook"`
	Type      v1alpha1.GapType `json:"type"`
	Component string           `json:"component,omitempty"`
	// Runs has null for a run without a gap.
	Runs []*Failures `json:"runs"`
	// Seen counts the runs that had the gap, and Possible those that had it or installed its component.
	Seen      int       `json:"seen"`
	Possible  int       `json:"possible"`
	Frequency Frequency `json:"frequency,omitempty"`
	Change    Change    `json:"change,omitempty"`
	// NotInstalled is true for a run that lacks the component, and so says nothing about the race.
	NotInstalled []bool `json:"notInstalled"`
}

// Failures are a webhook's failed calls in one run.
type Failures struct {
	At           Seconds `json:"atSeconds"`
	FailedClosed int64   `json:"failedClosed"`
	FailedOpen   int64   `json:"failedOpen"`
}

// Frequency tells a race that is built into the order of installs from one that depends on luck. It is empty if only
// one run could have had the race.
type Frequency string

// The values of Frequency.
const (
	EveryTime  Frequency = "EveryTime"
	Occasional Frequency = "Occasional"
)

func compareGaps(runs []run, components []Component) []Gap {
	gaps := []Gap{}
	for r, run := range runs {
		for _, g := range run.Status.WebhookGaps {
			i := slices.IndexFunc(gaps, func(have Gap) bool { return have.Webhook == g.Webhook && have.Type == g.Type })
			if i < 0 {
				i, gaps = len(gaps), append(gaps, Gap{Webhook: g.Webhook, Type: g.Type, Runs: make([]*Failures, len(runs))})
			}
			gap := &gaps[i]
			gap.Component = cmp.Or(gap.Component, g.Component)
			if gap.Runs[r] == nil {
				gap.Runs[r] = &Failures{At: run.offset(g.FirstFailure.Time)}
			}
			gap.Runs[r].FailedClosed += g.FailedClosed
			gap.Runs[r].FailedOpen += g.FailedOpen
		}
	}
	for i := range gaps {
		gaps[i].classify(runs, components)
	}
	slices.SortStableFunc(gaps, func(a, b Gap) int { return cmp.Compare(b.Seen, a.Seen) })
	return gaps
}

func (g *Gap) classify(runs []run, components []Component) {
	owner := slices.IndexFunc(components, func(c Component) bool {
		return slices.ContainsFunc(c.Runs, func(i *Install) bool { return i != nil && i.Name == g.Component })
	})
	g.NotInstalled = make([]bool, len(g.Runs))
	for r, failures := range g.Runs {
		if failures != nil {
			g.Seen++
		}
		g.NotInstalled[r] = failures == nil && owner >= 0 && components[owner].Runs[r] == nil && runs[r].knowsInstalls()
		if failures != nil || (!g.NotInstalled[r] && runs[r].seesGaps()) {
			g.Possible++
		}
	}
	switch {
	case g.Seen < g.Possible:
		g.Frequency = Occasional
	case g.Seen > 1:
		g.Frequency = EveryTime
	}
	switch earlier, last := presence(g.Runs); {
	case earlier == 0 && slices.ContainsFunc(runs[:len(runs)-1], run.seesGaps):
		g.Change = New
	case !last && runs[len(runs)-1].seesGaps() && !g.NotInstalled[len(g.Runs)-1] && earlier == g.Possible-1:
		g.Change = Gone
	}
}

// Episode is an etcd episode, with those at the same point of the other runs.
type Episode struct {
	Kind       v1alpha1.EpisodeKind `json:"kind"`
	Partial    bool                 `json:"partial,omitempty"`
	Installing []string             `json:"installing,omitempty"`
	// Runs has null for a run without it.
	Runs   []*Wait `json:"runs"`
	Change Change  `json:"change,omitempty"`
}

// Wait is an episode in one run.
type Wait struct {
	At               Seconds `json:"atSeconds"`
	Lasted           Seconds `json:"lastedSeconds"`
	MaxLatencyMillis int64   `json:"maxLatencyMillis"`
}

// samePoint is how close in time two episodes of different runs must be to match, if nothing was being installed.
const samePoint = Seconds(15 * time.Second)

func compareEpisodes(runs []run) []Episode {
	episodes := []Episode{}
	for r, run := range runs {
		for _, e := range run.Status.Etcd.Episodes {
			wait := &Wait{run.offset(e.Start.Time), Seconds(e.End.Sub(e.Start.Time)), e.MaxLatencyMillis}
			i := slices.IndexFunc(episodes, func(have Episode) bool { return have.Runs[r] == nil && have.matches(e, wait.At) })
			if i < 0 {
				i, episodes = len(episodes), append(episodes, Episode{Kind: e.Kind, Partial: e.Partial, Installing: e.Installing, Runs: make([]*Wait, len(runs))})
			}
			episodes[i].Runs[r] = wait
		}
	}
	before, latest := runs[:len(runs)-1], runs[len(runs)-1]
	for i, e := range episodes {
		// A run that could not have shown it proves neither that one is new nor that one is gone.
		sees := func(r run) bool { return r.seesStalls() || (e.Kind == v1alpha1.EpisodeOutage && r.complete()) }
		switch earlier, last := presence(e.Runs); {
		case earlier == 0 && slices.ContainsFunc(before, sees):
			episodes[i].Change = New
		case earlier == len(before) && !last && sees(latest):
			episodes[i].Change = Gone
		}
	}
	slices.SortStableFunc(episodes, func(a, b Episode) int { return cmp.Compare(a.at(), b.at()) })
	return episodes
}

func (e Episode) matches(other v1alpha1.EtcdEpisode, at Seconds) bool {
	sameInstall := slices.ContainsFunc(other.Installing, func(name string) bool { return slices.Contains(e.Installing, name) })
	sameTime := len(e.Installing)+len(other.Installing) == 0 && max(e.at()-at, at-e.at()) <= samePoint
	return e.Kind == other.Kind && e.Partial == other.Partial && (sameInstall || sameTime)
}

func (e Episode) at() Seconds { return cmp.Or(e.Runs...).At }
