package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/bootreport/bootreport/internal/phrase"
)

// Damage is a part of the input that could not be used. It holds no text from a log, and of an object only its name.
type Damage struct {
	// Path is the file, followed by the member if it is an archive. It is empty if no one file is concerned.
	Path string
	// Line is the first line concerned, or 0.
	Line  int
	Cause error
	// BrokeOff is true if the rest of the file is lost too.
	BrokeOff bool
	// InObjects is true if objects are lost, or may be.
	InObjects bool
	// Harmless is true if it could be read, and is only of no use.
	Harmless bool
}

// Error is safe to print on a terminal.
func (d Damage) Error() string {
	text := d.Cause.Error()
	if d.BrokeOff {
		text = "not read from here on: " + text
	}
	switch {
	case d.Line > 0:
		text = fmt.Sprintf("%s:%d: %s", phrase.Input(d.Path), d.Line, text)
	case d.Path != "":
		text = phrase.Input(d.Path) + ": " + text
	}
	return printable(text)
}

func (d Damage) Unwrap() error { return d.Cause }

// printable defuses a file's name, which an archive may have chosen.
func printable(text string) string {
	const limit = 1000
	return phrase.Printable(text[:min(len(text), limit)])
}

func (w *walk) damaged(damage Damage) {
	if w.stopped() != nil {
		return
	}
	if damage.Cause = withoutPath(damage.Cause); errors.Is(damage.Cause, io.ErrUnexpectedEOF) {
		damage.Cause = errors.New("it is truncated")
	}
	if err := w.Damaged(damage); err != nil {
		w.stop(err)
	}
}

func (w *walk) brokeOff(path string, line int, err error, inObjects bool) {
	if err != nil {
		w.damaged(Damage{Path: path, Line: line, Cause: err, BrokeOff: true, InObjects: inObjects || IsManifestName(path)})
	}
}
