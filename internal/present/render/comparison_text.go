package render

import (
	"fmt"
	"io"

	"github.com/bootreport/bootreport/internal/present/diff"
)

// rowsListed is where a table stops without --all.
const rowsListed = 12

func comparisonText(w io.Writer, comparison *diff.Comparison, opts Options) error {
	t, c := newTerminal(opts), comparisonView{comparison, opts.All}
	t.item(c.Tone(), c.Tone().Symbol()+" ", heading, c.Headline())
	for _, regression := range c.Regressions {
		t.item(bad, "  • ", plain, regression)
	}
	for _, caveat := range c.Doubts() {
		t.item(muted, "  ? ", muted, caveat)
	}
	for _, table := range c.LeadingTables() {
		t.section(table.Title, table.Remark)
		t.table(table)
	}
	for _, table := range c.Tables() {
		t.section(table.Title, table.Remark)
		hidden := len(table.Rows) - rowsListed
		if hidden < 2 || opts.All {
			t.table(table)
			continue
		}
		table.Rows = table.Rows[:rowsListed]
		t.table(table)
		t.item(plain, "", muted, fmt.Sprintf("and %d more; --all lists them", hidden))
	}
	return t.flush(w)
}

// table gives each column the room that it needs, and the first one what is left. A name that does not fit there is
// wrapped, since its end may be all that tells it from the next.
func (t *terminal) table(tbl table) {
	const gutter, leastFirst = 2, 16
	header := make([]value, len(tbl.Columns))
	for i, title := range tbl.Columns {
		header[i] = words(title).in(muted)
	}
	rows := append([][]value{header}, tbl.Rows...)
	widths, rest := make([]int, len(header)), 0
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], columns(row[i].Text))
		}
		if i > 0 {
			rest += gutter + widths[i]
		}
	}
	widths[0] = min(widths[0], max(t.width-rest, leastFirst))

	for _, row := range rows {
		first := []string{row[0].Text}
		if columns(row[0].Text) > widths[0] {
			first = append(wrap(row[0].Text, widths[0]-2), "")
		}
		line := []string{t.colored(row[0].Tone, padRight(first[0], widths[0]))}
		for i := 1; i < len(row); i++ {
			text := row[i].Text
			if tbl.Numeric(i) {
				text = padLeft(text, widths[i])
			}
			line = append(line, padRight("", gutter), t.colored(row[i].Tone, text), padRight("", widths[i]-columns(text)))
		}
		t.line(line...)
		for _, more := range first[1:] {
			if more != "" {
				t.line("  ", more)
			}
		}
	}
}
