package render

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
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
	markLull     markKind = "lull"
	markSpan     markKind = "span"
	markArrival  markKind = "arrival"
	markRemoved  markKind = "removed"
	markUnproven markKind = "unproven"
	markSkipped  markKind = "skipped"
	markRejected markKind = "rejected"
	markStall    markKind = "stall"
	markVague    markKind = "vague"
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
		{markVague, "etcd stall somewhere here"}, {markOutage, "etcd outage"}, {markStart, "start"}, {markStop, "shutdown"}, {markHole, "log lost"},
	}
	return slices.DeleteFunc(keys, func(k key) bool {
		return !slices.ContainsFunc(t.Rows, func(r row) bool {
			return slices.ContainsFunc(r.Marks, func(m mark) bool { return m.Kind == k.Kind })
		})
	})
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

// Timeline has the apiservers and etcd on top, then each component with its webhooks under it.
func (v view) Timeline() timeline {
	if v.clock.Zero.IsZero() {
		return timeline{}
	}
	status := &v.report.Status
	rows := slices.Concat(v.holeRow(), []row{v.etcdRow()}, v.lullRow())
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
		t.To = v.offset(status.Coverage.To.Time)
	}
	t.Rows = slices.Concat(v.serverRows(), t.Rows)
	t.fit()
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
			if t.To = max(t.To, m.From); m.To != openEnded {
				t.To = max(t.To, m.To)
			}
		}
	}
}
