package logs

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/export"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/joblog"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// file takes the wrappers off the lines of one text file, and gives each line to the section that it is in.
type file struct {
	*reader
	path string
	// number is that of the line being read.
	number  int
	section *section

	fragments []byte
	// inRow is true while the text is that of a row, in which no further envelope is looked for.
	inRow       bool
	hasHeadings bool
	// logs counts the logs in it that were an apiserver's or an etcd's.
	logs         int
	long, broken tally
	// These count the audit events that are left out.
	undecoded, undated, flattened tally
}

func (r *reader) readText(text *input.Text) {
	id := r.pathIdentity(text.Path)
	if id.role == roleOther {
		r.outcome.others++
		return
	}
	lines := &r.splitter.scanner
	lines.Reset(text, text.FirstLine)
	r.unwrapper, r.rowUnwrapper = logfmt.Unwrapper{}, logfmt.Unwrapper{}
	switch {
	// A job prints whatever its programs do, also a NUL.
	case lines.Binary() && !joblog.BeginsWithTime(lines.Sample()):
		if r.outcome.binary++; input.IsManifestName(text.Path) {
			text.LostObjects(manifest.ErrNotText)
		}
		return
	case lines.Blank():
		text.BrokeOff(0, lines.Err())
		return
	}
	r.outcome.text++
	meantAsObjects := input.IsManifestName(text.Path) && mayBeMeantAsObjects(lines.Sample())

	f := &file{reader: r, path: text.Path}
	f.section, r.envelopes.Sink = f.newSection(id), f
	r.splitter.run(f.batch)
	if len(f.fragments) > 0 {
		f.broken.add(f.number)
	}
	f.section.end()
	f.endJobLog()
	if f.logs == 0 && meantAsObjects {
		text.LostObjects(errors.New("it is neither a log nor objects as kubectl prints them; save them again with: kubectl get KINDS -A -o json"))
	}
	if f.logs > 0 {
		r.warnOf(f.long, f.path, fmt.Sprintf("a line is longer than %d MiB, and only its beginning was read", logfmt.MaxLine>>20))
		r.warnOf(f.broken, f.path, "a line is damaged or cut short")
		for _, damage := range r.splitter.overLimit {
			f.OverLimit(damage.Line, damage.Cause)
		}
	}
	r.warnOf(f.undecoded, f.path, "an audit event is damaged, cut short or has a value of the wrong type, and is left out")
	r.warnOf(f.undated, f.path, "an audit event has no time in RFC 3339's format, and is left out")
	r.warnOf(f.flattened, f.path, "an audit event has been flattened into names such as user.username, and is left out; export the raw event")
	text.BrokeOff(lines.Reached(), lines.Err())
}

func (f *file) batch(b *batch) {
	if f.stopped() != nil {
		return
	}
	var bare logfmt.Line
	lines, events := b.Lines, b.events
	for i := range lines {
		line := &lines[i]
		f.number = line.Number
		if line.Cut {
			f.long.add(f.number)
		}
		switch whole := len(f.fragments) == 0; {
		case whole && f.entry.Take(line):
			f.section.record(f.section.plain, &bare, line.Text, f.number)
		case line.Damaged:
			f.broken.add(f.number)
		case line.Row != nil:
			f.Row(line.Row, f.number)
		case whole && logfmt.IsContinuation(line.Text):
			f.section.looseText(f.section.plain, &bare, line.Text, f.number)
		case whole && events != nil && events[i] != nil:
			f.auditEvent(f.section.plain, events[i])
		case whole && logfmt.Bare(line.Text):
			f.text(f.section.plain, &bare, line.Text)
		case export.IsEnvelope(line.Text):
			f.envelope(&bare, line.Text)
		default:
			unwrapped := f.unwrapper.Unwrap(line.Text)
			if f.opts.Job != nil && (f.jobLog.Began() || !logfmt.Bare(unwrapped.Text)) {
				f.jobLog.Line(line.Text)
			}
			f.wrapped(unwrapped)
		}
	}
}

func (f *file) envelope(wrapper *logfmt.Line, text []byte) {
	line := *wrapper
	line.Text = text
	if !f.envelopes.Line(&line, f.number) {
		f.broken.add(f.number)
	}
}

// Damaged implements export.Sink.
func (f *file) Damaged(line int) { f.broken.add(line) }

// OverLimit implements export.Sink.
func (f *file) OverLimit(line int, limit error) {
	f.warn(input.Damage{Path: f.path, Line: line, Cause: limit})
}

// Row implements export.Sink.
func (f *file) Row(row *logfmt.Line, _ int) {
	if row.Audit {
		f.auditEvent(f.section.streamOf(&row.Source), decode(row.Text))
		return
	}
	f.inRow = true
	f.wrapped(f.rowUnwrapper.UnwrapRow(row))
	f.inRow = false
}

func (f *file) wrapped(line *logfmt.Line) {
	if line.Partial || len(f.fragments) > 0 {
		room := logfmt.MaxLine - len(f.fragments)
		if room > 0 && len(line.Text) >= room {
			f.long.add(f.number)
		}
		f.fragments = append(f.fragments, line.Text[:min(room, len(line.Text))]...)
		if line.Partial {
			return
		}
		line.Text, f.fragments = f.fragments, f.fragments[:0]
	}
	if !line.Several {
		f.text(f.section.streamOf(&line.Source), line, line.Text)
		return
	}
	for text := range bytes.Lines(line.Text) {
		f.text(f.section.streamOf(&line.Source), line, bytes.TrimRight(text, "\r\n"))
	}
}

func (f *file) text(s *stream, wrapper *logfmt.Line, text []byte) {
	switch {
	case isAuditLine(text):
		f.auditEvent(s, decode(text))
		return
	case f.entry.Parse(text):
		f.section.record(s, wrapper, text, f.number)
		return
	case !f.inRow && bytes.HasPrefix(text, []byte(`{"`)):
		f.envelope(wrapper, text)
		return
	}
	if id, ok := f.headingIdentity(text); ok {
		f.beginSection(id)
	} else {
		f.section.looseText(s, wrapper, text, f.number)
	}
}

func (f *file) beginSection(id identity) {
	f.section.end()
	// A webhook's error can hold any text, so a heading in a log that began without one may be none.
	if !f.hasHeadings && f.logs > 0 && id.role == roleOther {
		f.warnAt(f.path, f.number, "this line looks like the heading of another program's log, so what follows it is left out")
	}
	f.section, f.hasHeadings = f.newSection(id), true
}
