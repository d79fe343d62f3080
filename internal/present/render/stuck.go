package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// Without --all, the text explains rootsInFull roots, and gives the others a line each. Every view but that of --all names
// at most blockedNamed of the objects that a root blocks besides its chain.
const rootsInFull, blockedNamed = 6, 5

// root is a root as a view lays it out.
type root struct {
	finding.Root
	// InHeadline is true if the headline has its title, which is then not said again.
	InHeadline bool
}

// branch is one line of a root's tree. The page draws its own lines in place of Lines.
type branch struct {
	Lines, Text string
	Depth       int
}

// Tree has what the root blocks, each object under the one that it waits for. A deadlock is a loop from the root to the root.
func (r root) Tree() []branch {
	var tree []branch
	if !r.Deadlock {
		for depth, name := range r.Chain {
			tree = append(tree, branch{strings.Repeat("  ", depth) + "└ ", name, depth})
		}
		return tree
	}
	tree = append(tree, branch{Lines: "┌→ ", Text: r.Name})
	for _, name := range r.Chain {
		tree = append(tree, branch{Lines: "│  ", Text: "waits for " + name})
	}
	if len(r.Chain) == v1alpha1.MaxChain { // The status may have left out the beginning of the loop.
		tree[1].Text = "waits, perhaps through others, for " + r.Chain[0]
	}
	return append(tree, branch{Lines: "└─ ", Text: "waits for " + r.Name})
}

// Detail is the end of its title.
func (r root) Detail() string { return strings.TrimPrefix(r.Title, r.Name+": ") }

// Others is the sentence that follows the tree.
func (r root) Others() string { return r.AlsoBlocks(blockedNamed) }

// drawn is the tree as plain text, with a margin before each line.
func (r root) drawn(margin string) string {
	var out strings.Builder
	for _, b := range r.Tree() {
		out.WriteString(margin + b.Lines + b.Text + "\n")
	}
	return out.String()
}

// stuckHeadline never has the word Ready, whatever the spec makes of the roots.
func (v view) stuckHeadline() string {
	lead := "Stuck on "
	if v.namespace != "" {
		lead = "Namespace " + v.namespace + " is stuck on "
	}
	if v.Roots[0].InHeadline {
		return lead + v.Roots[0].Title
	}
	return fmt.Sprintf("%s%s and %s", lead, v.Roots[0].Name, phrase.Count(int64(len(v.Roots)-1)+v.report.Status.Omitted.Stuck, "other root"))
}

// HeadlineDetail is the end of the headline, if that is the detail of a root.
func (v view) HeadlineDetail() string {
	if len(v.Roots) > 0 && v.Roots[0].InHeadline {
		return v.Roots[0].Detail()
	}
	return ""
}

// NotHeldBack warns those who gate on a report that is Ready although something is stuck.
func (v view) NotHeldBack() string {
	switch {
	case len(v.Roots) == 0 || v.Verdict != v1alpha1.VerdictReady:
		return ""
	case v.report.Spec.Latch && v.report.Generation > 0:
		return "This report is latched, so it does not hold back what waits for it."
	}
	return "This report does not require InstallsHealthy, so it does not hold back what waits for it."
}

// title begins a new line for the detail at its end if the whole does not fit on one, so that the name stands out.
func (t *terminal) title(tone tone, symbol, title, detail string) {
	if 2+columns(title) <= min(t.width, maxProse) {
		detail = ""
	}
	t.item(tone, symbol+" ", heading, strings.TrimSuffix(title, detail))
	t.item(plain, "  ", heading, detail)
}

func (t *terminal) roots(v view, opts Options) {
	limit := blockedNamed
	if opts.All {
		limit = v1alpha1.MaxBlocks
	}
	for i, r := range v.Roots {
		if !r.InHeadline && (opts.All || i <= rootsInFull) {
			t.line()
		}
		if !opts.All && i >= rootsInFull {
			t.item(bad, bad.Symbol()+" ", plain, r.Title)
			continue
		}
		if !r.InHeadline {
			t.title(bad, bad.Symbol(), r.Title, r.Detail())
		}
		if quote := opts.Quotes[r.Name]; quote != "" {
			t.item(plain, "  ", muted, "The error: “"+phrase.Printable(quote)+"”")
		}
		t.item(plain, "  ", muted, r.Lead)
		for _, b := range r.Tree() {
			t.item(muted, "  "+b.Lines, plain, b.Text)
		}
		t.item(plain, "  ", muted, r.AlsoBlocks(limit))
		t.step("  ", r.Fix)
	}
	if !opts.All && len(v.Roots) > rootsInFull {
		t.item(plain, "  ", muted, fmt.Sprintf("--all explains all %d.", len(v.Roots)))
	}
	if len(v.Roots) > 0 {
		t.line()
	}
}

// markdownRoots uses indented blocks, which have no closing fence for a name to imitate.
func markdownRoots(out *strings.Builder, roots []root) {
	paragraph := func(text string) {
		if text != "" {
			out.WriteString("\n" + literal(text) + "\n")
		}
	}
	for _, r := range roots {
		if !r.InHeadline {
			fmt.Fprintf(out, "\n### %s %s\n", emoji[bad], literal(r.Title))
		}
		paragraph(r.Lead)
		if tree := r.drawn("    "); tree != "" {
			out.WriteString("\n" + tree)
		}
		paragraph(r.Others())
		fmt.Fprintf(out, "\n→ **%s**\n", literal(r.Fix.Advice))
		if r.Fix.Command != "" {
			fmt.Fprintf(out, "\n    %s\n", r.Fix.Command)
		}
	}
}

// plainText is all but the title.
func (r root) plainText() string {
	lines := []string{r.Lead, strings.TrimSuffix(r.drawn(""), "\n"), r.Others(), r.Fix.Advice, r.Fix.Command}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// rootNews has a line for each root that has come, and for each that an earlier version had and that is gone.
func (v view) rootNews(earlier []root) (all []news) {
	for _, r := range earlier {
		if finding.ListsAllRoots(&v.report.Status) && !slices.ContainsFunc(v.Roots, func(now root) bool { return now.Name == r.Name }) {
			all = append(all, news{key: "unstuck " + r.Name, tone: info, text: "No longer stuck on " + r.Name})
		}
	}
	for _, r := range v.Roots {
		all = append(all, news{key: "stuck " + r.Title, at: r.Since, tone: bad, text: "Stuck on " + r.Title, step: r.Fix})
	}
	return all
}
