package render

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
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
	// Cause is set for a workload's bar.
	Cause v1alpha1.WaitCause
	// Run is the index of the run, in a comparison.
	Run int
}

// markKind is how a mark is drawn. Its values are also the page's class names.
type markKind string

const (
	markServing     markKind = "serving"
	markStart       markKind = "start"
	markStop        markKind = "stop"
	markHole        markKind = "hole"
	markPause       markKind = "pause"
	markSpan        markKind = "span"
	markArrival     markKind = "arrival"
	markRemoved     markKind = "removed"
	markUnproven    markKind = "unproven"
	markDown        markKind = "down"
	markStillDown   markKind = "still-down"
	markSkipped     markKind = "skipped"
	markRejected    markKind = "rejected"
	markStall       markKind = "stall"
	markApproximate markKind = "vague"
	markOutage      markKind = "outage"
	markPartial     markKind = "partial"
	markPhase       markKind = "phase"
	markOnPath      markKind = "on-path"
)

// key is an entry of the legend.
type key struct {
	Kind  markKind
	Words string
	Cause v1alpha1.WaitCause
}

var markWords = []struct {
	kind  markKind
	words string
}{
	{markOnPath, "on the critical path"}, {markPhase, "off the path"},
	{markArrival, "API group or Service"}, {markRemoved, "removed"}, {markRejected, "calls failed"},
	{markSkipped, "calls skipped"}, {markDown, "webhook down"}, {markStillDown, "still down"},
	{markUnproven, "until proof of recovery"}, {markStall, "etcd stall"},
	{markApproximate, "etcd stall somewhere here"}, {markOutage, "etcd outage"}, {markPartial, "part of etcd unreachable"},
	{markStart, "start"}, {markStop, "shutdown"}, {markHole, "log lost"},
}

// Legend explains the causes and marks that the timeline has.
func (t timeline) Legend() (keys []key) {
	drawn := map[markKind]bool{}
	for _, r := range t.Rows {
		for _, m := range r.Marks {
			drawn[m.Kind] = true
			if k := (key{markOnPath, phrase.WaitTitle(m.Cause), m.Cause}); m.Cause != "" && !slices.Contains(keys, k) {
				keys = append(keys, k)
			}
		}
	}
	for _, m := range markWords {
		if drawn[m.kind] {
			keys = append(keys, key{Kind: m.kind, Words: m.words})
		}
	}
	return keys
}

// offset is bounded, so that arithmetic on the axis cannot overflow whatever times a report has.
func (v view) offset(t time.Time) time.Duration {
	const limit = 50 * 365 * 24 * time.Hour
	return min(max(t.Sub(v.clock.Zero), -limit), limit)
}

func (v view) mark(kind markKind, from, to time.Time, title string, details ...string) mark {
	if to.Before(from) {
		to = from
	}
	details = slices.DeleteFunc(append([]string{v.clock.When(from, to)}, details...), func(s string) bool { return s == "" })
	return mark{Kind: kind, From: v.offset(from), To: v.offset(to), Title: title, Details: details}
}

// Timeline has the apiservers, etcd and the critical path on top, then each component with its workloads and webhooks.
func (v view) Timeline() timeline {
	if v.clock.Zero.IsZero() {
		return timeline{}
	}
	status := &v.report.Status
	var rows []row
	switch {
	case status.Coverage.ListsOnlyJudged() && len(status.Etcd.Episodes) == 0: // An empty row would say that etcd was well.
	case finding.ObjectsAlone(status) && len(status.Coverage.EtcdLatencySources) == 0:
		rows = v.pauseRow()
	default:
		rows = slices.Concat(v.holeRow(), []row{v.etcdRow()}, v.pauseRow())
	}
	rows = append(rows, v.pathRow()...)
	listed, workloads := map[string]bool{}, v.workloadsByComponent()
	loose := workloads[""]
	for _, component := range status.Components {
		earlier := 0
		for earlier < len(loose) && loose[earlier].CreatedAt.Before(&component.FirstSeen) && !component.Preexisting {
			earlier++
		}
		rows, loose = append(rows, v.workloadRows(loose[:earlier], false)...), loose[earlier:]
		rows = append(rows, v.withWorkloads(v.componentRow(component), workloads[component.Name])...)
		rows = append(rows, v.webhookRows(func(name string) bool { return name == component.Name }, true)...)
		listed[component.Name] = true
	}
	rows = append(rows, v.workloadRows(loose, false)...)
	t := timeline{Rows: append(rows, v.webhookRows(func(name string) bool { return !listed[name] }, false)...)}

	if status.Coverage.To != nil {
		t.To = v.offset(status.Coverage.To.Time)
	}
	t.Rows = slices.Concat(v.serverRows(), t.Rows)
	if status.Command != nil {
		t.cutTo(v.offset(status.Command.EndedAt.Time))
		return t
	}
	t.fit()
	if v.downtime.Ongoing() && status.Coverage.To == nil {
		// The report does not say when it was read. Without a margin, downtime that began last would have no width.
		t.To += t.To / 20
	}
	if since := v.report.Spec.Since; since != nil {
		t.From = max(t.From, v.offset(since.Time))
	}
	if until := v.report.Spec.Until; until != nil {
		t.To = min(t.To, v.offset(until.Time))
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
			t.To = max(t.To, m.From)
			if m.To != openEnded {
				t.To = max(t.To, m.To)
			}
		}
	}
}
