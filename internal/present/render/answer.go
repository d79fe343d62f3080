package render

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/bootreport/bootreport/internal/phrase"
)

// Verdict is how an answer, or one of its items, has turned out.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Fine
	Doubtful
	Wrong
)

func (v Verdict) tone() tone { return [...]tone{muted, good, warn, bad}[v] }

// Answer is the words for the result of a command that asks one question.
type Answer struct {
	Verdict  Verdict
	Headline string
	Facts    []string
	Items    []Item
	// Notes stand under NotesTitle.
	NotesTitle string
	Notes      []string
}

// Item is one thing that was found.
type Item struct {
	Verdict Verdict
	Title   string
	Details []string
	Steps   []Step
}

// Step is advice, perhaps with a command that follows it.
type Step struct{ Advice, Command string }

// itemsShown is how many items the text has without --all.
const itemsShown = 20

// Result writes a result as JSON, or else its answer. It makes the text of either printable in place.
func Result[T any](w io.Writer, result *T, answer Answer, opts Options) error {
	if opts.Format == JSON {
		makePrintable(reflect.ValueOf(result))
		return encode(w, result, JSON)
	}
	makePrintable(reflect.ValueOf(&answer))
	if opts.Format == Markdown {
		return answerMarkdown(w, answer)
	}
	return answerText(w, answer, opts)
}

func answerText(w io.Writer, a Answer, opts Options) error {
	t := newTerminal(opts)
	t.item(a.Verdict.tone(), a.Verdict.tone().Symbol()+" ", heading, a.Headline)
	t.item(plain, "  ", muted, strings.Join(a.Facts, " · "))
	for i, item := range a.Items {
		t.line()
		if i == itemsShown && !opts.All {
			t.item(plain, "  ", muted, "and "+phrase.Count(len(a.Items)-i, "other")+"; --all shows them")
			break
		}
		t.item(item.Verdict.tone(), item.Verdict.tone().Symbol()+" ", heading, item.Title)
		for _, detail := range item.Details {
			t.item(muted, "  · ", plain, detail)
		}
		for _, step := range item.Steps {
			t.item(good, "  → ", plain, step.Advice)
			if step.Command != "" {
				t.line("    ", step.Command) // It is not wrapped, so that it can be copied.
			}
		}
	}
	if len(a.Notes) > 0 {
		t.section(a.NotesTitle, "")
	}
	for _, note := range a.Notes {
		t.item(muted, "? ", plain, note)
	}
	return t.flush(w)
}

func answerMarkdown(w io.Writer, a Answer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s %s\n\n%s\n", emoji[a.Verdict.tone()], literal(a.Headline), literal(strings.Join(a.Facts, " · ")))
	for _, item := range a.Items {
		fmt.Fprintf(&out, "\n### %s %s\n\n", emoji[item.Verdict.tone()], literal(item.Title))
		for _, detail := range item.Details {
			fmt.Fprintf(&out, "- %s\n", literal(detail))
		}
		for _, step := range item.Steps {
			fmt.Fprintf(&out, "\n→ %s\n", literal(step.Advice))
			if step.Command != "" {
				// An indented block has no closing fence for a name to imitate.
				fmt.Fprintf(&out, "\n    %s\n", step.Command)
			}
		}
	}
	if len(a.Notes) > 0 {
		fmt.Fprintf(&out, "\n### %s\n\n", a.NotesTitle)
	}
	for _, note := range a.Notes {
		fmt.Fprintf(&out, "- %s\n", literal(note))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
