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

// timeSpent is the section "Where the time went".
type timeSpent struct {
	Summary string
	// All is the whole path, ranked by saving. A brief view explains the large part of it, and adds up the small.
	All, large, small []finding.Saving
}

// A cost is large if it is among the first fixesInFull and saves minPercent of the path, or if it takes longPercent of it.
const fixesInFull, minPercent, longPercent = 4, 5, 20

// TimeSpent is nil if there is no path.
func (v view) TimeSpent() *timeSpent {
	path := v.report.Status.CriticalPath
	if len(path) == 0 {
		return nil
	}
	savings := finding.Savings(v.report, v.Costs)
	spent := &timeSpent{Summary: pathSummary(path), All: finding.WithAdviceOnce(savings)}
	for i, s := range savings {
		isTopFix := i == 0 || (i < fixesInFull && finding.Percent(s.Amount, path) >= minPercent)
		isLarge := isTopFix || s.Percent >= longPercent
		if len(v.Roots) > 0 { // Advice on speed would compete with the fix for the root.
			isLarge = s.Cause != v1alpha1.WaitIdle && (s.IsOngoing() || s.Percent >= longPercent)
		}
		if isLarge {
			spent.large = append(spent.large, s)
		} else {
			spent.small = append(spent.small, s)
		}
	}
	spent.large = finding.WithAdviceOnce(spent.large)
	return spent
}

// IsLarge reports whether a brief view explains a cost.
func (s timeSpent) IsLarge(cost finding.Saving) bool {
	return slices.ContainsFunc(s.large, func(large finding.Saving) bool { return large.Delay == cost.Delay })
}

// pathSummary says how long a path is, and where it ends.
func pathSummary(path []v1alpha1.PathSegment) string {
	last, summary, link := path[len(path)-1], phrase.Duration(finding.PathLength(path)), ", ending with "
	if last.Ongoing {
		summary, link = summary+" so far", ", waiting for "
	}
	if end := cmp.Or(last.Workload, last.Object); end != "" {
		summary += link + end
	}
	return summary
}

// Footnote says once how to read all the savings.
func (s timeSpent) Footnote() string { return footnote(s.All) }

func footnote(savings []finding.Saving) string {
	has := func(test func(finding.Saving) bool) bool {
		return slices.ContainsFunc(savings, func(s finding.Saving) bool { return s.Amount > 0 && test(s) })
	}
	var sentences []string
	if has(func(s finding.Saving) bool { return s.Basis != finding.TimeOnPath }) {
		sentences = append(sentences, "Each saving is for one fix alone, and allows for parallel work and retries.")
	}
	if has(func(s finding.Saving) bool { return s.Basis != finding.Simulated }) {
		sentences = append(sentences, "“Up to” is an upper bound: the evidence does not show all that the install waited for.")
	}
	return strings.Join(sentences, " ")
}

// adviceLine leads with the saving, if there is one.
func adviceLine(s finding.Saving) string {
	if saves := s.Saves(); saves != "" {
		return strings.ToUpper(saves[:1]) + saves[1:] + ". " + s.Advice
	}
	return s.Advice
}

// byKind adds costs up by their step, timer or cause, the longest first.
func byKind(savings []finding.Saving) (total time.Duration, parts []string) {
	var kinds []string
	lengths := map[string]time.Duration{}
	for _, s := range savings {
		kind := phrase.DelayKind(s.Delay)
		if s.Step != "" {
			kind = s.Title()
		}
		if _, found := lengths[kind]; !found {
			kinds = append(kinds, kind)
		}
		lengths[kind] += s.Length
		total += s.Length
	}
	slices.SortStableFunc(kinds, func(a, b string) int { return cmp.Compare(lengths[b], lengths[a]) })
	const kindsNamed = 8
	others := total
	for _, kind := range kinds[:min(len(kinds), kindsNamed)] {
		parts, others = append(parts, kind+" "+phrase.Duration(lengths[kind])), others-lengths[kind]
	}
	if others > 0 {
		parts = append(parts, "others "+phrase.Duration(others))
	}
	return total, parts
}

// costIndent is as wide as a cost's figures.
const costIndent = "             "

func (t *terminal) costs(v view, all bool) {
	spent := v.TimeSpent()
	if spent == nil {
		return
	}
	t.section("Where the time went", spent.Summary)
	explained, rest := spent.large, spent.small
	if all {
		explained, rest = spent.All, nil
	}
	for _, s := range explained {
		t.cost(s)
	}
	if total, parts := byKind(rest); len(rest) > 0 {
		figures := costFigures(total, finding.Percent(total, v.report.Status.CriticalPath))
		t.item(heading, figures, muted, "the rest: "+strings.Join(parts, "; ")+". --all explains it.")
	}
	t.item(plain, "  ", muted, footnote(explained))
}

func costFigures(length time.Duration, percent int) string {
	return padLeft(phrase.Duration(length), 7) + padLeft(fmt.Sprintf("%d%%", percent), 5) + " "
}

func (t *terminal) cost(s finding.Saving) {
	const fullBar = 20
	figures, title := costFigures(s.Length, s.Percent), s.Title()
	// A bar that is cut would mislead, so one that does not fit is left out.
	if bar := max(1, s.Percent*fullBar/100); columns(figures+title)+1+bar <= t.width {
		t.line(t.colored(heading, figures+title), " ", t.colored(cellOf(s.Cause).tone, strings.Repeat("█", bar)))
	} else {
		t.item(heading, figures, heading, title)
	}
	for _, example := range s.Examples {
		t.item(plain, costIndent, muted, example)
	}
	if s.Amount > 0 {
		t.item(good, costIndent[2:]+"→ ", plain, adviceLine(s))
	} else {
		t.item(plain, costIndent, muted, s.Advice)
	}
}

func markdownCosts(out *strings.Builder, v view) {
	spent := v.TimeSpent()
	if spent == nil {
		return
	}
	fmt.Fprintf(out, "\n### Where the time went\n\nThe critical path is %s.\n\n", literal(spent.Summary))
	out.WriteString("| Time | Share | Wait | A fix saves | What to change |\n| ---: | ---: | --- | ---: | --- |\n")
	for _, s := range spent.large {
		fmt.Fprintf(out, "| %s | %d%% | **%s**", phrase.Duration(s.Length), s.Percent, literal(s.Title()))
		for _, example := range s.Examples {
			fmt.Fprintf(out, "<br>%s", literal(example))
		}
		fmt.Fprintf(out, " | %s | %s |\n", strings.TrimPrefix(s.Saves(), "saves "), literal(s.Advice))
	}
	if total, parts := byKind(spent.small); len(parts) > 0 {
		fmt.Fprintf(out, "| %s | %d%% | the rest: %s | | |\n",
			phrase.Duration(total), finding.Percent(total, v.report.Status.CriticalPath), literal(strings.Join(parts, "; ")))
	}
	if note := footnote(spent.large); note != "" {
		fmt.Fprintf(out, "\n%s\n", note)
	}
}

// plainText is all but the summary.
func (s timeSpent) plainText() string {
	var out strings.Builder
	for _, saving := range s.All {
		fmt.Fprintf(&out, "%s (%d%%) %s\n", phrase.Duration(saving.Length), saving.Percent, saving.Title())
		for _, line := range slices.Concat(saving.Examples, []string{adviceLine(saving)}) {
			if line != "" {
				out.WriteString("  " + line + "\n")
			}
		}
	}
	return out.String() + s.Footnote()
}
