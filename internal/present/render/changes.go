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
	// step is the fix of a root.
	step finding.Step
}

// Changes writes a line of text for each thing that a report says and its previous version did not.
func Changes(w io.Writer, before, after *v1alpha1.ClusterBootstrapReport, opts Options) error {
	known, earlier := map[string]bool{}, viewOf(printable(before), "")
	for _, n := range earlier.news(nil) {
		known[n.key] = true
	}
	t, v := newTerminal(opts), viewOf(printable(after), "")
	for _, n := range v.news(earlier.Roots) {
		if known[n.key] {
			continue
		}
		known[n.key] = true
		at := ""
		if !n.at.IsZero() && !v.clock.Zero.IsZero() {
			at = v.clock.Offset(n.at)
		}
		t.item(n.tone, padLeft(at, atColumns)+" "+n.tone.Symbol()+" ", plain, n.text)
		t.step(strings.Repeat(" ", atColumns+3), n.step)
	}
	return t.flush(w)
}

func (v view) news(earlierRoots []root) []news {
	var all []news
	add := func(at time.Time, tone tone, text string, key ...any) {
		all = append(all, news{key: fmt.Sprintln(key...), at: at, tone: tone, text: text})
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
	all = append(all, v.rootNews(earlierRoots)...)
	for _, c := range v.Conditions() {
		add(time.Time{}, c.Tone, c.Type+": "+c.Message, "condition", c.Type, c.Status, c.Message)
	}
	if len(v.Roots) == 0 || v.Verdict == v1alpha1.VerdictPending {
		add(time.Time{}, v.Tone, v.Headline, "verdict", v.Verdict)
	}
	if warning := v.NotHeldBack(); warning != "" {
		add(time.Time{}, warn, warning, warning)
	}
	return all
}
