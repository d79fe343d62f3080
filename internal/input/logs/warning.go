package logs

import (
	"fmt"

	"github.com/bootreport/bootreport/internal/phrase"
)

// maxWarnings is how many warnings a Read gives. The rest are counted.
const maxWarnings = 50

// Warning is a part of the input that could not be used. It holds no text from a log.
type Warning struct {
	// Path is the file, followed by the member if it is an archive.
	Path string
	// Line is the first line concerned, or 0.
	Line int
	Text string
}

// String is safe to print on a terminal.
func (w Warning) String() string {
	switch {
	case w.Line > 0:
		return printable(fmt.Sprintf("%s:%d: %s", phrase.Input(w.Path), w.Line, w.Text))
	case w.Path != "":
		return printable(phrase.Input(w.Path) + ": " + w.Text)
	}
	return printable(w.Text)
}

// printable defuses a file's name, which an archive may have chosen.
func printable(text string) string {
	const limit = 1000
	return phrase.Printable(text[:min(len(text), limit)])
}

func (r *reader) warn(w Warning) {
	r.warnings++
	if r.warnings <= maxWarnings && r.opts.Warn != nil {
		r.opts.Warn(w)
	}
}

func (r *reader) closeWarnings() {
	if r.warnings > maxWarnings && r.opts.Warn != nil {
		r.opts.Warn(Warning{Text: fmt.Sprintf("%d more warnings are not shown", r.warnings-maxWarnings)})
	}
}

// tally gathers one kind of damage in a file, so that it makes one warning.
type tally struct{ line, count int }

func (t *tally) add(line int) {
	t.count++
	if t.count == 1 {
		t.line = line
	}
}

func (r *reader) warnOf(t tally, path, text string) {
	if t.count > 1 {
		text += fmt.Sprintf(" (and %d more like it)", t.count-1)
	}
	if t.count > 0 {
		r.warn(Warning{Path: path, Line: t.line, Text: text})
	}
}
