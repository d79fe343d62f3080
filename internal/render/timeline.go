package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/finding"
	"github.com/bootreport/bootreport/internal/phrase"
)

// timeline is rows of marks on one axis. Times are offsets from the report's clock.
type timeline struct {
	From, To time.Duration
	Rows     []row
}

type row struct {
	Label string
	// Nested is true for a webhook under its component.
	Nested bool
	Tone   tone
	// At is when the row begins, in words. Note is what else there is room to say about it.
	At, Note string
	// Marks are drawn in order, so a later one covers an earlier one.
	Marks []mark
}

type mark struct {
	Kind     markKind
	From, To time.Duration
	Title    string
	Details  []string
	// Run is the index of the run, in a comparison.
	Run int
}

// markKind is how a mark is drawn. Its values are also the page's class names.
type markKind string

const (
	markServing  markKind = "serving"
	markStart    markKind = "start"
	markStop     markKind = "stop"
	markHole     markKind = "hole"
	markSpan     markKind = "span"
	markArrival  markKind = "arrival"
	markRemoved  markKind = "removed"
	markUnproven markKind = "unproven"
	markSkipped  markKind = "skipped"
	markRejected markKind = "rejected"
	markStall    markKind = "stall"
	markOutage   markKind = "outage"
)

// key is an entry of the legend.
type key struct {
	Kind  markKind
	Words string
}

// Legend explains the marks that the timeline has.
func (t timeline) Legend() []key {
	keys := []key{
		{markArrival, "API group or Service"}, {markRemoved, "removed"}, {markRejected, "calls failed"},
		{markSkipped, "calls skipped"}, {markUnproven, "until proof of recovery"}, {markStall, "etcd stall"},
		{markOutage, "etcd outage"}, {markStart, "start"}, {markStop, "shutdown"}, {markHole, "log lost"},
	}
	return slices.DeleteFunc(keys, func(k key) bool {
		return !slices.ContainsFunc(t.Rows, func(r row) bool {
			return slices.ContainsFunc(r.Marks, func(m mark) bool { return m.Kind == k.Kind })
		})
	})
}

func (v view) mark(kind markKind, from, to time.Time, title string, details ...string) mark {
	if to.Before(from) {
		to = from
	}
	details = slices.DeleteFunc(append([]string{v.clock.When(from, to)}, details...), func(s string) bool { return s == "" })
	return mark{Kind: kind, From: from.Sub(v.clock.Zero), To: to.Sub(v.clock.Zero), Title: title, Details: details}
}

// Timeline has the apiservers and etcd on top, then each component with its webhooks under it.
func (v view) Timeline() timeline {
	if v.clock.Zero.IsZero() {
		return timeline{}
	}
	status := &v.report.Status
	rows := slices.Concat(v.holeRow(), []row{v.etcdRow()})
	gaps := slices.Clone(status.WebhookGaps)
	for _, component := range status.Components {
		rows = append(rows, v.componentRow(component))
		var own []v1alpha1.WebhookGap
		gaps = slices.DeleteFunc(gaps, func(gap v1alpha1.WebhookGap) bool {
			if gap.Component == component.Name {
				own = append(own, gap)
			}
			return gap.Component == component.Name
		})
		rows = append(rows, v.gapRows(own, true)...)
	}
	t := timeline{Rows: append(rows, v.gapRows(gaps, false)...)}

	if status.Coverage.To != nil {
		t.To = status.Coverage.To.Sub(v.clock.Zero)
	}
	t.Rows = slices.Concat(v.serverRows(), t.Rows)
	t.fit()
	if since := v.report.Spec.Since; since != nil {
		t.From = max(t.From, since.Sub(v.clock.Zero))
	}
	if until := v.report.Spec.Until; until != nil {
		t.To = min(t.To, until.Sub(v.clock.Zero))
	}
	t.To = max(t.To, t.From+time.Second)
	for _, r := range t.Rows {
		for i, m := range r.Marks {
			if m.To == openEnded {
				r.Marks[i].To = t.To
			}
		}
	}
	return t
}

// openEnded is the end of a mark that lasts to the end of the axis, until that is known.
const openEnded = time.Duration(1<<63 - 1)

// fit extends the axis to the last mark.
func (t *timeline) fit() {
	for _, r := range t.Rows {
		for _, m := range r.Marks {
			if t.To = max(t.To, m.From); m.To != openEnded {
				t.To = max(t.To, m.To)
			}
		}
	}
}

func (v view) serverRows() []row {
	var rows []row
	servers := v.report.Status.APIServers
	for i, server := range servers {
		r := slices.IndexFunc(rows, func(r row) bool { return r.Label == server.Name })
		if r < 0 {
			r, rows = len(rows), append(rows, row{Label: server.Name})
		}
		start, marks := v.clock.Zero, []mark{{}}
		if server.StartedAt != nil {
			start = server.StartedAt.Time
			ready := ""
			if server.ServingAt != nil {
				ready = "serving " + phrase.Duration(server.ServingAt.Sub(start)) + " later"
			}
			marks = append(marks, v.mark(markStart, start, start, server.Name+" started", server.Version, ready))
		}
		marks[0] = mark{Kind: markServing, From: start.Sub(v.clock.Zero), To: openEnded}
		if next := slices.IndexFunc(servers[i+1:], func(s v1alpha1.APIServer) bool { return s.Name == server.Name }); next >= 0 {
			if restart := servers[i+1+next].StartedAt; restart != nil {
				marks[0].To = restart.Sub(v.clock.Zero)
			}
		}
		if stop := server.StoppedAt; stop != nil {
			marks[0].To = stop.Sub(v.clock.Zero)
			marks = append(marks, v.mark(markStop, stop.Time, stop.Time, server.Name+" began to shut down"))
		}
		// Lines go under the marks of earlier starts too.
		rows[r].Marks = slices.Concat(marks[:1], rows[r].Marks, marks[1:])
		rows[r].Note = server.Version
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

func (v view) etcdRow() row {
	status := &v.report.Status
	r := row{Label: "etcd", Note: "no stall seen"}
	var stalls, outages []mark
	for _, e := range status.Etcd.Episodes {
		m := v.mark(markStall, e.Start.Time, e.End.Time, "etcd "+strings.ToLower(string(e.Kind)),
			episodeCounts(e), labelled("installing", e.Installing), labelled("leases delayed", e.DelayedLeases))
		if e.Kind == v1alpha1.EpisodeOutage {
			m.Kind = markOutage
			outages = append(outages, m)
		} else {
			stalls = append(stalls, m)
		}
	}
	if r.Marks = append(stalls, outages...); len(r.Marks) > 0 {
		r.Note = phrase.Count(status.Summary.EtcdEpisodes, "episode")
	}
	if worst := status.Summary.WorstEtcdLatencyMillis; worst > 0 {
		r.Note += ", worst wait " + phrase.Millis(worst)
	} else if len(status.Coverage.EtcdLatencySources) == 0 {
		r.Label, r.Note = "etcd (outages only)", "stalls cannot be seen"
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
	return strings.Join(parts, ", ")
}

// gapRows gives a row to each webhook.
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
