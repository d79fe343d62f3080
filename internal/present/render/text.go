package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// room is how many findings the text has without --all. It shows the first in full, and the next by their titles.
type room struct{ inFull, listed int }

var (
	roomInReport = room{inFull: 3, listed: 8}
	// A summary has little but its findings.
	roomInSummary = room{inFull: 20, listed: 20}
)

func reportText(w io.Writer, v view, opts Options) error {
	t := newTerminal(opts)
	if c := v.Command; c != nil {
		t.item(c.Tone, c.Tone.Symbol()+" ", heading, c.Text)
	}
	t.title(v.Tone, v.Symbol(), v.Headline, v.HeadlineDetail())
	t.roots(v, opts)
	t.facts(v.Facts)
	t.item(warn, "  "+warn.Symbol()+" ", plain, v.NotHeldBack())
	t.conditions(v.Conditions())
	t.findings("Workloads that are not ready", v.Unready, roomInReport, opts.All)
	t.costs(v, opts.All)
	t.findings("Findings", v.Findings, roomInReport, opts.All)
	t.unseen("Not in this evidence", v.Unseen)
	t.steps(v, opts.All)
	v.brief = !opts.All
	if timeline := v.Timeline(); len(timeline.Rows) > 0 {
		t.section("Timeline", v.AxisTitle())
		t.timeline(timeline)
	}
	return t.flush(w)
}

func (t *terminal) facts(facts []string) { t.item(plain, "  ", muted, strings.Join(facts, " · ")) }

func (t *terminal) conditions(conditions []condition) {
	var holding []entry
	for _, c := range conditions {
		if c.Tone == good {
			holding = append(holding, entry{good, good.Symbol(), c.Type})
		}
	}
	t.entries("  ", holding, plain)
	for _, c := range conditions {
		if c.Tone != good {
			t.item(c.Tone, "  "+c.Tone.Symbol()+" ", plain, c.Type+": "+c.Message)
		}
	}
}

func (t *terminal) findings(title string, findings []finding.Finding, room room, all bool) {
	if len(findings) == 0 {
		return
	}
	remark := ""
	if !all && len(findings) > room.inFull {
		remark = fmt.Sprintf("--all explains all %d", len(findings))
	}
	t.section(title, remark)
	for i, f := range findings {
		tone := toneOf(f.Severity)
		if i > 0 && (all || i <= room.inFull) {
			t.line()
		}
		switch {
		case all || i < room.inFull:
			t.finding(f)
		case i < room.listed:
			t.item(tone, tone.Symbol()+" ", plain, f.Title)
		default:
			t.item(plain, "  ", muted, "and "+phrase.Count(len(findings)-i, "more finding"))
			return
		}
	}
}

func (t *terminal) finding(f finding.Finding) {
	tone := toneOf(f.Severity)
	t.item(tone, tone.Symbol()+" ", heading, f.Title)
	t.item(plain, "  ", muted, f.Evidence)
	for _, detail := range f.Details {
		t.item(muted, "  · ", plain, detail)
	}
	for _, step := range f.Steps {
		t.step("  ", step)
	}
}

func (t *terminal) step(indent string, step finding.Step) {
	t.item(good, indent+"→ ", plain, step.Advice)
	if step.Command != "" {
		t.line(indent, "  ", step.Command) // It is not wrapped, so that it can be copied.
	}
}

// unseen writes each finding as one paragraph.
func (t *terminal) unseen(title string, findings []finding.Finding) {
	if len(findings) > 0 {
		t.section(title, "")
	}
	for _, f := range findings {
		text := f.Evidence + " " + f.Remedy()
		if f.Title != "" {
			text = f.Title + ". " + text
		}
		t.item(muted, "? ", plain, text)
	}
}

// entry is a symbol with its words.
type entry struct {
	tone          tone
	symbol, words string
}

// entries writes as many entries on a line as fit.
func (t *terminal) entries(indent string, entries []entry, wordsTone tone) {
	line, used := "", 0
	for _, e := range entries {
		words := clip(e.words, t.width-len(indent)-2)
		if used > 0 && len(indent)+used+2+columns(words) > t.width {
			t.line(indent, line)
			line, used = "", 0
		}
		line += t.colored(e.tone, e.symbol) + " " + t.colored(wordsTone, words) + "  "
		used += columns(words) + 4
	}
	if used > 0 {
		t.line(indent, line)
	}
}

// cell is one column of a row. Every kind of mark has a shape of its own, so that nothing depends on colour.
type cell struct {
	shape string
	tone  tone
}

var cells = map[markKind]cell{
	markServing: {"─", muted}, markStart: {"▶", good}, markStop: {"■", muted}, markHole: {"░", muted},
	markPause: {"═", muted}, markSpan: {"━", info}, markArrival: {"●", info}, markRemoved: {"○", info},
	markUnproven: {"╌", muted}, markSkipped: {"▒", warn}, markRejected: {"█", bad},
	markOnPath: {"━", plain}, markPhase: {"─", plain},
	markDown: {"▄", warn}, markStillDown: {"»", bad}, markPartial: {"▽", warn},
	markStall: {"▲", etcd}, markApproximate: {"△", etcd}, markOutage: {"▼", bad},
}

const (
	atColumns   = 8
	noteColumns = 30
	// From this width on, rows have their notes.
	notesFrom = 120
)

func (t *terminal) timeline(tl timeline) {
	label := func(r row) string {
		if r.Nested {
			return "└ " + r.Label
		}
		return r.Label
	}
	labels := 0
	for _, r := range tl.Rows {
		labels = max(labels, columns(label(r)))
	}
	labels = min(labels, t.width*3/10)
	track, notes := t.width-labels-atColumns-2, 0
	if t.width >= notesFrom {
		track, notes = track-noteColumns-2, noteColumns
	}

	axis := axisOf(tl, track)
	scale, blank := "", slices.Repeat([]cell{{" ", plain}}, track)
	for _, tick := range axis.ticks() {
		blank[tick.column] = cell{"·", muted}
		if room := tick.column - len(scale); (room > 0 || scale == "") && tick.column+len(tick.label) <= track+notes {
			scale += strings.Repeat(" ", room) + tick.label
		}
	}
	for _, p := range axis[1:] {
		blank[p.first-2] = cell{"≈", muted}
	}

	t.line(strings.Repeat(" ", labels+atColumns+2), t.colored(muted, scale))
	for _, r := range tl.Rows {
		drawn := slices.Clone(blank)
		for _, m := range r.Marks {
			if m.To < tl.From || m.From > tl.To {
				continue
			}
			if first, last := axis.column(m.From), axis.column(m.To); first <= last {
				draw(drawn[first:last+1], m)
			}
		}
		t.line(t.colored(r.Tone, padRight(label(r), labels)), " ", t.colored(muted, padLeft(r.At, atColumns)), " ",
			t.cells(drawn), "  ", t.colored(muted, clip(r.Note, notes)))
	}

	var legend []entry
	for _, k := range tl.Legend() {
		c := cells[k.Kind]
		if k.Cause != "" {
			c = cellOf(k.Cause)
		}
		legend = append(legend, entry{c.tone, c.shape, k.Words})
	}
	if len(axis) > 1 {
		legend = append(legend, entry{muted, "≈", "idle time cut out"})
	}
	if len(legend) > 0 {
		t.line()
		t.entries("", legend, muted)
	}
}

// draw fills the columns of a mark. A bar begins with the letter of its cause, which is small off the critical path.
func draw(span []cell, m mark) {
	fill := cells[m.Kind]
	if m.Cause != "" {
		fill.tone = cellOf(m.Cause).tone
	}
	for i := range span {
		span[i] = fill
	}
	switch m.Kind {
	case markOnPath:
		span[0].shape = cellOf(m.Cause).shape
	case markPhase:
		span[0].shape = strings.ToLower(cellOf(m.Cause).shape)
	}
}

// cells colours each run of one tone at once.
func (t *terminal) cells(cells []cell) string {
	var out, run strings.Builder
	for i, c := range cells {
		run.WriteString(c.shape)
		if i == len(cells)-1 || cells[i+1].tone != c.tone {
			out.WriteString(t.colored(c.tone, run.String()))
			run.Reset()
		}
	}
	return out.String()
}
