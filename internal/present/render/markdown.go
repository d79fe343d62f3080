package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

var emoji = map[tone]string{good: "✅", bad: "❌", warn: "⚠️", info: "ℹ️", muted: "❔"}

func reportMarkdown(w io.Writer, v view) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s %s\n\n%s · %s\n\n", emoji[v.Tone], v.Headline, literal(strings.Join(v.Facts, " · ")), literal(v.Source))
	for _, c := range v.Conditions {
		fmt.Fprintf(&out, "- %s **%s**: %s\n", emoji[c.Tone], literal(c.Type), literal(c.Message))
	}
	markdownFindings(&out, "Stuck", v.Stuck)
	markdownCosts(&out, v)
	markdownFindings(&out, "Findings", v.Findings)
	markdownFindings(&out, "Not in this evidence", v.Unseen)

	v.brief = true
	if timeline := v.Timeline(); len(timeline.Rows) > 0 {
		t := newTerminal(Options{})
		t.timeline(timeline)
		// An indented block has no closing fence for a name to imitate.
		block := strings.ReplaceAll("\n"+strings.TrimRight(t.String(), "\n"), "\n", "\n    ")
		fmt.Fprintf(&out, "\n### Timeline\n\nIn %s.\n%s\n", v.AxisTitle(), block)
	}
	for _, t := range v.Tables() {
		fmt.Fprintf(&out, "\n<details><summary>%s (%d)</summary>\n\n| %s |\n|%s\n", t.Title, len(t.Rows),
			strings.Join(t.Columns, " | "), strings.Repeat(" --- |", len(t.Columns)))
		for _, row := range t.Rows {
			for _, cell := range row {
				fmt.Fprintf(&out, "| %s ", literal(cell.Text))
			}
			out.WriteString("|\n")
		}
		out.WriteString("\n</details>\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownFindings(out *strings.Builder, title string, findings []finding.Finding) {
	if len(findings) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n", title)
	}
	for _, f := range findings {
		fmt.Fprintf(out, "- %s **%s**", emoji[toneOf(f.Severity)], literal(f.Title))
		if f.Evidence != "" {
			fmt.Fprintf(out, "<br>%s", literal(f.Evidence))
		}
		fmt.Fprintf(out, "<br>→ %s\n", literal(f.Remedy))
	}
}

func markdownCosts(out *strings.Builder, v view) {
	if len(v.Costs) == 0 {
		return
	}
	fmt.Fprintf(out, "\n### Where the time went\n\n%s. %s\n\n| Time | Share | Cause | What to change |\n| ---: | ---: | --- | --- |\n",
		literal(v.PathSummary()), v.PathCaveat())
	for _, c := range v.Costs {
		fmt.Fprintf(out, "| %s | %d%% | **%s**", phrase.Duration(c.Length), c.Percent, literal(c.Title()))
		for _, example := range c.Examples() {
			fmt.Fprintf(out, "<br>%s", literal(example))
		}
		fmt.Fprintf(out, " | %s |\n", literal(c.Remedy()))
	}
}

// literal keeps Markdown from acting on text. GitHub also makes links of bare addresses and mentions, after it has
// resolved escapes, so those are split by a comment.
func literal(text string) string { return markdownEscaper.Replace(text) }

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "&", "&amp;",
	"|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`, "@", "@<!---->", "www.", "www<!---->.", "://", ":<!---->//",
)
