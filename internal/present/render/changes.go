package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// news is one line of a watch. It is shown when its key first appears, so a count that moves is no news.
type news struct {
	key  string
	at   time.Time
	tone tone
	text string
}

// Changes writes a line of text for each thing that a report says and its previous version did not.
func Changes(w io.Writer, before, after *v1alpha1.ClusterBootstrapReport, opts Options) error {
	known := map[string]bool{}
	for _, n := range viewOf(printable(before), "").news() {
		known[n.key] = true
	}
	t, v := newTerminal(opts), viewOf(printable(after), "")
	for _, n := range v.news() {
		if known[n.key] {
			continue
		}
		known[n.key] = true
		at := ""
		if !n.at.IsZero() && !v.clock.Zero.IsZero() {
			at = v.clock.Offset(n.at)
		}
		t.item(n.tone, padLeft(at, atColumns)+" "+n.tone.Symbol()+" ", plain, n.text)
	}
	return t.flush(w)
}

func (v view) news() []news {
	var all []news
	add := func(at time.Time, tone tone, text string, key ...any) {
		all = append(all, news{fmt.Sprintln(key...), at, tone, text})
	}
	status := &v.report.Status
	for _, s := range status.APIServers {
		if s.StartedAt != nil {
			add(s.StartedAt.Time, info, s.Name+" started", "start", s.Name, s.StartedAt.UnixMicro())
		}
	}
	for _, c := range status.Components {
		switch {
		case c.RemovedAt != nil:
			add(c.RemovedAt.Time, info, c.Name+" was removed", "removed", c.Name)
		case c.Preexisting:
			add(time.Time{}, info, c.Name+" was there already", "component", c.Name)
		default:
			add(c.FirstSeen.Time, info, c.Name+" appeared: "+parts(c), "component", c.Name)
		}
	}
	all = slices.Concat(all, v.downtimeNews(), v.workloadNews())
	for _, g := range status.WebhookGaps {
		at, tone := g.LastFailure.Time, warn
		if g.State == v1alpha1.GapOpen {
			tone = bad
		} else if g.RecoveredAt != nil {
			at, tone = g.RecoveredAt.Time, good
		}
		text := fmt.Sprintf("Gap of %s is %s: %s; %s", g.Webhook, strings.ToLower(string(g.State)), calls(g.FailedClosed, g.FailedOpen), finding.Causes(g))
		add(at, tone, text, "gap", g.Webhook, g.FirstFailure.UnixMicro(), g.State)
	}
	for _, e := range status.Etcd.Episodes {
		name := finding.EpisodeName(e)
		add(e.Start.Time, warn, name+": "+episodeCounts(e), name, e.Start.Unix())
	}
	slices.SortStableFunc(all, func(a, b news) int { return a.at.Compare(b.at) })
	for _, c := range v.Conditions {
		add(time.Time{}, c.Tone, c.Type+": "+c.Message, "condition", c.Type, c.Status, c.Message)
	}
	add(time.Time{}, v.Tone, v.Headline, "verdict", v.Verdict)
	return all
}
