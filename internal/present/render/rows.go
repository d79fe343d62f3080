package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

func (v view) serverRows() []row {
	var rows []row
	servers := v.report.Status.APIServers
	for i, server := range servers {
		name := finding.ServerLabel(server.Name)
		r := slices.IndexFunc(rows, func(r row) bool { return r.Label == name })
		if r < 0 {
			r, rows = len(rows), append(rows, row{Label: name})
		}
		start, marks := v.clock.Zero, []mark{{}}
		if server.StartedAt != nil {
			start = server.StartedAt.Time
			ready := ""
			if server.ServingAt != nil {
				ready = "serving " + phrase.Duration(server.ServingAt.Sub(start)) + " later"
			}
			marks = append(marks, v.mark(markStart, start, start, name+" started", server.Version, ready))
		}
		marks[0] = mark{Kind: markServing, From: v.offset(start), To: openEnded}
		if next := slices.IndexFunc(servers[i+1:], func(s v1alpha1.APIServer) bool { return s.Name == server.Name }); next >= 0 {
			if restart := servers[i+1+next].StartedAt; restart != nil {
				marks[0].To = v.offset(restart.Time)
			}
		}
		if stop := server.StoppedAt; stop != nil {
			marks[0].To = v.offset(stop.Time)
			marks = append(marks, v.mark(markStop, stop.Time, stop.Time, name+" began to shut down"))
		}
		// Lines go under the marks of earlier starts too.
		rows[r].Marks = slices.Concat(marks[:1], rows[r].Marks, marks[1:])
		rows[r].Note = server.Version
	}
	if len(rows) == 1 {
		rows[0].Label = "apiserver"
	}
	return rows
}

func (v view) holeRow() []row {
	r := row{Label: "log lost", Tone: muted}
	for _, hole := range v.report.Status.Coverage.Holes {
		r.Marks = append(r.Marks, v.mark(markHole, hole.From.Time, hole.To.Time, "Log lost: "+string(hole.Reason), hole.Source))
	}
	if r.Marks == nil {
		return nil
	}
	return []row{r}
}

func (v view) pauseRow() []row {
	r := row{Label: "nothing new", Tone: muted}
	for _, f := range v.Findings {
		if f.Topic == finding.Pace {
			r.Marks = append(r.Marks, v.mark(markPause, f.From, f.To, f.Title))
			r.Note = cmp.Or(r.Note, "longest "+phrase.Duration(f.To.Sub(f.From)))
		}
	}
	if r.Marks == nil {
		return nil
	}
	return []row{r}
}

func (v view) etcdRow() row {
	status := &v.report.Status
	r := row{Label: "etcd", Note: "no stall seen"}
	var stalls, outages []mark
	for _, e := range status.Etcd.Episodes {
		m := v.mark(markStall, e.Start.Time, e.End.Time, finding.EpisodeName(e), episodeCounts(e), labelled("unreachable", e.UnreachableMembers),
			labelled("installing", e.Installing), labelled("leases delayed", e.DelayedLeases))
		if e.Approximate {
			m.Kind = markApproximate
		}
		if e.Kind == v1alpha1.EpisodeOutage {
			m.Kind = markOutage
			if e.Partial {
				m.Kind = markPartial
			}
			outages = append(outages, m)
		} else {
			stalls = append(stalls, m)
		}
	}
	r.Marks = slices.Concat(stalls, outages)
	if len(r.Marks) > 0 {
		r.Note = phrase.Count(status.Summary.EtcdEpisodes, "episode")
	}
	if worst := status.Summary.WorstEtcdLatencyMillis; worst > 0 {
		r.Note += ", worst wait " + phrase.Millis(worst)
	} else if len(status.Coverage.EtcdLatencySources) == 0 {
		r.Label, r.Note = "etcd (errors only)", "latency cannot be seen"
	}
	return r
}

func episodeCounts(e v1alpha1.EtcdEpisode) string {
	var parts []string
	if e.SlowRequests > 0 {
		parts = append(parts, phrase.Count(e.SlowRequests, "slow request"), "worst "+finding.Latency(e))
	}
	if e.Errors > 0 {
		parts = append(parts, phrase.Count(e.Errors, "error"))
	}
	if e.Approximate {
		parts = append(parts, "somewhere in this stretch")
	}
	return strings.Join(parts, ", ")
}

func labelled(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return label + ": " + phrase.List(names, 6)
}

func (v view) componentRow(c v1alpha1.Component) row {
	r := row{Label: c.Name, At: v.clock.Offset(c.FirstSeen.Time), Note: parts(c)}
	arrivals := finding.Arrivals(c)
	if c.Preexisting {
		r.At, r.Tone = "earlier", muted
	} else {
		r.Marks = append(r.Marks, v.mark(markSpan, c.FirstSeen.Time, c.LastSeen.Time, c.Name, r.Note))
		if len(arrivals) == 0 {
			r.Marks[0].Kind = markArrival
		}
	}
	// Parts that arrive within a second share a mark, or they would hide each other.
	for len(arrivals) > 0 {
		first := arrivals[0].At
		var names []string
		for len(arrivals) > 0 && arrivals[0].At.Sub(first) < time.Second {
			names, arrivals = append(names, fmt.Sprintf("%s %s", arrivals[0].Kind, arrivals[0].Name)), arrivals[1:]
		}
		r.Marks = append(r.Marks, v.mark(markArrival, first, first, c.Name, names...))
	}
	if c.RemovedAt != nil {
		r.Marks = append(r.Marks, v.mark(markRemoved, c.RemovedAt.Time, c.RemovedAt.Time, c.Name+" was found removed"))
	}
	return r
}

func parts(c v1alpha1.Component) string {
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, phrase.Count(n, noun))
		}
	}
	add(len(c.APIGroups)+len(c.UsedAPIGroups), "API group")
	add(len(c.Services), "Service")
	add(len(c.WebhookConfigurations), "webhook configuration")
	if by := installer(c); by != "" {
		parts = append(parts, "by "+by)
	}
	return strings.Join(parts, ", ")
}

// webhookRows gives a row to each webhook that had a gap or downtime, if its component passes the filter.
func (v view) webhookRows(wanted func(component string) bool, nested bool) []row {
	gaps := slices.DeleteFunc(slices.Clone(v.report.Status.WebhookGaps), func(g v1alpha1.WebhookGap) bool { return !wanted(g.Component) })
	downtime := slices.DeleteFunc(slices.Clone(v.downtime), func(s v1alpha1.WebhookDowntime) bool { return !wanted(s.Component) })
	rows := v.gapRows(gaps, nested)
	for _, webhook := range downtime.Webhooks() {
		i := slices.IndexFunc(rows, func(r row) bool { return r.Label == webhook })
		if i < 0 {
			i = len(rows)
			rows = append(rows, row{Label: webhook, Nested: nested})
		}
		v.addDowntime(&rows[i], downtime.Of(webhook))
	}
	return rows
}

func (v view) gapRows(gaps []v1alpha1.WebhookGap, nested bool) []row {
	var rows []row
	totals := map[string]v1alpha1.WebhookGap{}
	for _, gap := range gaps {
		i := slices.IndexFunc(rows, func(r row) bool { return r.Label == gap.Webhook })
		if i < 0 {
			i, rows = len(rows), append(rows, row{Label: gap.Webhook, Nested: nested, Tone: warn, At: v.clock.Offset(gap.FirstFailure.Time)})
		}
		r, kind := &rows[i], markSkipped
		if gap.FailedClosed > 0 {
			r.Tone, kind = bad, markRejected
		}
		if gap.RecoveredAt != nil {
			r.Marks = append(r.Marks, v.mark(markUnproven, gap.LastFailure.Time, gap.RecoveredAt.Time,
				gap.Webhook+" recovered somewhere in here", "proof: "+string(gap.RecoveryEvidence)))
		}
		r.Marks = append(r.Marks, v.mark(kind, gap.FirstFailure.Time, gap.LastFailure.Time, gap.Webhook,
			calls(gap.FailedClosed, gap.FailedOpen), finding.Causes(gap), labelled("Service", strings.Fields(gap.Service)), "state: "+string(gap.State)))

		total := totals[gap.Webhook]
		total.FailedClosed, total.FailedOpen = total.FailedClosed+gap.FailedClosed, total.FailedOpen+gap.FailedOpen
		totals[gap.Webhook] = total
		r.Note = calls(total.FailedClosed, total.FailedOpen) + ", " + strings.ToLower(string(gap.State))
	}
	return rows
}

func calls(closed, open int64) string {
	var parts []string
	if closed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", closed))
	}
	if open > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped", open))
	}
	return cmp.Or(strings.Join(parts, ", "), "no calls counted")
}
