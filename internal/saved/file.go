package saved

import (
	"bytes"
	"fmt"
	"io"

	"github.com/bootreport/bootreport/internal/logfmt"
	"github.com/bootreport/bootreport/internal/signal"
)

// maxStreams is how many writers of any kind one file, or one section of it, may hold.
const maxStreams = 10_000

// file sorts the lines of one text file by who wrote them.
type file struct {
	*reader
	path string
	// number is that of the line being read.
	number int
	// section holds the lines that name no source of their own.
	section *stream
	streams map[string]*stream
	// order lists the streams as they appeared, so that the result does not depend on a map's order.
	order []*stream
	// key is the last line's source, and keyed its stream.
	key, nextKey []byte
	keyed        *stream

	fragments []byte
	// logs counts the logs in it that were an apiserver's or an etcd's.
	logs         int
	long, broken tally
}

// stream is the lines of one writer.
type stream struct {
	identity
	apiServer, etcd *log
	// open is the log that got the last record, and so gets the lines that continue it.
	open *log
}

func (r *reader) readText(at place, source io.Reader) {
	id := r.pathIdentity(at.path)
	if id.role == roleOther {
		r.outcome.others++
		return
	}
	lines := &r.scanner
	lines.Reset(source)
	r.unwrapper = logfmt.Unwrapper{}
	switch {
	case lines.Binary():
		r.outcome.binary++
		return
	case lines.Blank():
		r.damaged(at, 0, lines.Err())
		return
	}
	r.outcome.text++

	f := &file{reader: r, path: at.path}
	f.beginSection(id)
	r.scanAhead(f.batch)
	if len(f.fragments) > 0 {
		f.broken.add(f.number)
	}
	f.endSection()
	if f.logs > 0 {
		r.warnOf(f.long, f.path, fmt.Sprintf("a line is longer than %d MiB, and only its beginning was read", logfmt.MaxLine>>20))
		r.warnOf(f.broken, f.path, "a line is damaged or cut short")
	}
	r.damaged(at, lines.Reached(), lines.Err())
}

func (f *file) beginSection(id identity) {
	f.section = &stream{identity: id}
	f.streams, f.order, f.key, f.keyed = map[string]*stream{}, []*stream{f.section}, f.key[:0], nil
}

func (f *file) endSection() {
	for _, s := range f.order {
		for _, l := range []*log{s.apiServer, s.etcd} {
			if l != nil && l.end() {
				f.logs++
				f.outcome.logs++
			}
		}
	}
}

func (f *file) batch(lines []logfmt.RawLine) {
	var bare logfmt.Line
	for i := range lines {
		line := &lines[i]
		if f.number = line.Number; line.Cut {
			f.long.add(f.number)
		}
		switch whole := len(f.fragments) == 0; {
		case whole && f.entry.Take(line):
			f.record(f.section, &bare, line.Text)
		case whole && logfmt.Bare(line.Text):
			f.text(f.section, &bare, line.Text)
		default:
			f.wrapped(f.unwrapper.Unwrap(line.Text))
		}
	}
}

func (f *file) wrapped(line *logfmt.Line) {
	if line.Partial || len(f.fragments) > 0 {
		room := logfmt.MaxLine - len(f.fragments)
		if room > 0 && len(line.Text) >= room {
			f.long.add(f.number)
		}
		if f.fragments = append(f.fragments, line.Text[:min(room, len(line.Text))]...); line.Partial {
			return
		}
		line.Text, f.fragments = f.fragments, f.fragments[:0]
	}
	s := f.streamOf(&line.Source)
	if !line.Several {
		f.text(s, line, line.Text)
		return
	}
	for text := range bytes.Lines(line.Text) {
		f.text(s, line, bytes.TrimRight(text, "\r\n"))
	}
}

func (f *file) text(s *stream, wrapper *logfmt.Line, text []byte) {
	if f.entry.Parse(text) {
		f.record(s, wrapper, text)
	} else if respaced := logfmt.Respaced(text); respaced != nil && f.entry.Parse(respaced) {
		f.record(s, wrapper, respaced)
	} else {
		f.looseText(s, text)
	}
}

// record reads the line that f.entry has parsed.
func (f *file) record(s *stream, wrapper *logfmt.Line, text []byte) {
	e := &f.entry
	f.outcome.records = true
	l := f.logOf(s, e)
	switch {
	case l == nil:
	case e.Cut():
		f.broken.add(f.number)
	default:
		// etcd's lines are whole, and may fall between those of an apiserver's record.
		if !l.origin.Etcd {
			s.open = l
		}
		l.record(e, text, wrapper, f.number)
	}
}

// looseText reads a line that begins no record.
func (f *file) looseText(s *stream, text []byte) {
	if mayBeHeading(text) {
		if id, ok := f.headingIdentity(text); ok {
			f.endSection()
			f.beginSection(id)
			return
		}
	}
	// journalctl puts its prefix on only the first line of a message.
	if s == f.section && s.open == nil && f.keyed != nil {
		s = f.keyed
	}
	if s.open == nil {
		return
	}
	if logfmt.Damaged(text) {
		f.broken.add(f.number)
	}
	s.open.more(text)
}

func (f *file) streamOf(source *logfmt.Source) *stream {
	if len(source.Pod)+len(source.Container)+len(source.Program) == 0 {
		return f.section
	}
	key := f.nextKey[:0]
	for _, part := range [...][]byte{source.Pod, source.Container, source.Host, source.Program} {
		const longestName = 253
		key = append(append(key, part[:min(len(part), longestName)]...), 0)
	}
	if f.nextKey = key; bytes.Equal(key, f.key) {
		return f.keyed
	}
	s, ok := f.streams[string(key)]
	if !ok {
		s = &stream{identity: programIdentity(string(source.Host), string(source.Program))}
		if len(source.Pod)+len(source.Container) > 0 {
			s.identity = containerIdentity("", string(source.Pod), string(source.Container))
		}
		if len(f.streams) == maxStreams {
			f.stop(fmt.Errorf("%w of %d pods or programs in one file; save only the apiserver's log", ErrLimit, maxStreams))
		}
		f.streams[string(key)], f.order = s, append(f.order, s)
	}
	f.key, f.nextKey, f.keyed = key, f.key, s
	return s
}

// logOf returns the log that a record belongs in, or nil.
func (f *file) logOf(s *stream, e *logfmt.Entry) *log {
	etcdFormat := e.Format == logfmt.Capnslog || (e.Format == logfmt.Zap && !signal.Matters(e, false))
	switch {
	case !etcdFormat && e.Format == logfmt.Zap && s.etcd != nil && s.apiServer == nil:
		// etcd has a client of its own.
	case !etcdFormat && (s.role == roleUnknown || s.role == roleAPIServer):
		if s.apiServer == nil {
			s.apiServer = f.newLog(s.identity, false)
		}
		return s.apiServer
	case etcdFormat && (s.role == roleEtcd || (s.role == roleUnknown && signal.FromEtcd(e))):
		if s.etcd == nil {
			s.etcd = f.newLog(s.identity, true)
		}
		return s.etcd
	}
	return nil
}
