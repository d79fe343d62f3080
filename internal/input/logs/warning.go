package logs

import (
	"errors"
	"fmt"

	"github.com/bootreport/bootreport/internal/input"
)

// maxWarnings is how many warnings a Read gives. The rest are counted, so that a folder of damaged files does not bury the report.
const maxWarnings = 50

func (r *reader) warn(damage input.Damage) {
	r.warnings++
	if r.warnings <= maxWarnings && r.opts.Warn != nil {
		r.opts.Warn(damage)
	}
}

func (r *reader) warnAt(path string, line int, text string) {
	r.warn(input.Damage{Path: path, Line: line, Cause: errors.New(text)})
}

func (r *reader) closeWarnings() {
	if r.warnings > maxWarnings && r.opts.Warn != nil {
		r.opts.Warn(input.Damage{Cause: fmt.Errorf("%d more warnings are not shown", r.warnings-maxWarnings)})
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
		r.warnAt(path, t.line, text)
	}
}
