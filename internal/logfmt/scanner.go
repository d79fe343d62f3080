package logfmt

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// MaxLine is the longest line that is read whole. The longest seen in real logs have 23 KB.
	MaxLine = 1 << 20

	// sampleSize is how much of an input decides what kind it is.
	sampleSize = 64 << 10
	// readSize fits a core's cache, so that lines are scanned where the kernel has just put them.
	readSize = 128 << 10
)

// Scanner splits text into lines, in constant memory. It takes UTF-8 and, after a byte order mark, UTF-16; any line
// ending; text whose newlines have become spaces; and indented JSON, of which it gives an object at a time. A Scanner
// can be reused.
type Scanner struct {
	source io.Reader
	err    error
	buffer []byte
	// buffer[start:end] has been read but not returned.
	start, end int

	line     []byte
	newlines int
	number   int
	cut      bool

	binary, blank bool
	layout        layout
}

// layout is how an input keeps its records apart.
type layout int

const (
	byNewline layout = iota
	// flattened records must be looked for within lines.
	flattened
	// objects are JSON that is indented, or in an array.
	objects
)

// Reset starts on a new input, and reads its beginning.
func (s *Scanner) Reset(source io.Reader) {
	if s.buffer == nil {
		s.buffer = make([]byte, MaxLine+readSize)
	}
	*s = Scanner{source: source, buffer: s.buffer}
	switch sample := s.sample(); {
	case hasPrefix(sample, "\ufeff"):
		s.start = len("\ufeff")
	case hasPrefix(sample, "\xff\xfe"), hasPrefix(sample, "\xfe\xff"):
		s.decode(unicode.BOMOverride(transform.Nop))
	}
	if bytes.Contains(s.sample(), []byte(noBreakSpace)) {
		s.decode(runes.If(runes.Predicate(func(r rune) bool { return r == '\u00a0' }), runes.Map(func(rune) rune { return ' ' }), nil))
	}
	sample := s.sample()
	census := takeCensus(sample)
	switch {
	case beginsWithIndentedRecord(sample):
		s.layout = objects
	case census.flattened():
		s.layout = flattened
	}
	s.binary = census.starts == 0 && bytes.IndexByte(sample, 0) >= 0
	s.blank = s.err != nil && len(bytes.TrimSpace(s.buffer[s.start:s.end])) == 0
}

func (s *Scanner) sample() []byte {
	for s.end < sampleSize && s.err == nil {
		s.fill()
	}
	return s.buffer[s.start:min(s.end, sampleSize)]
}

// decode starts again, with the input passed through a transformer.
func (s *Scanner) decode(t transform.Transformer) {
	unread := s.source
	if s.err != nil {
		unread = failedReader{s.err}
	}
	s.source = transform.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer[s.start:s.end])), unread), t)
	s.start, s.end, s.err = 0, 0, nil
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// Binary reports whether the input's beginning is not text.
func (s *Scanner) Binary() bool { return s.binary }

// Blank reports whether the input is empty, or only white space.
func (s *Scanner) Blank() bool { return s.blank }

// Line returns the line that Scan found, without its ending.
func (s *Scanner) Line() []byte { return s.line }

// Number returns the line's number in the input, from 1. Records that share a line share its number.
func (s *Scanner) Number() int { return s.number }

// Cut reports whether the line was longer than MaxLine and has lost the rest.
func (s *Scanner) Cut() bool { return s.cut }

// Err returns the error that ended the input, unless it simply ran out.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Scan moves to the next line, and reports whether there is one.
func (s *Scanner) Scan() bool {
	s.number, s.cut = s.newlines+1, false
	// Nearly every line is short, and is in the buffer already.
	if pending := s.buffer[s.start:min(s.end, s.start+sampleSize)]; s.layout == byNewline {
		if n := bytes.IndexByte(pending, '\n'); n > 0 && pending[n-1] != '\r' {
			s.line, s.start, s.newlines = pending[:n], s.start+n+1, s.number
			return true
		}
	}
	return s.scanAny()
}

func (s *Scanner) scanAny() bool {
	for {
		pending := s.buffer[s.start:s.end]
		if n := s.lineLength(pending); n >= 0 {
			s.take(pending[:n])
			s.pass(n)
			return true
		}
		switch {
		case len(pending) > MaxLine:
			s.skipLongLine()
			return true
		case s.err == nil:
			s.fill()
		case len(pending) == 0 || s.Err() != nil:
			// What comes just before an error is no whole line.
			return false
		default:
			s.take(pending)
			s.start = s.end
			return true
		}
	}
}

// lineLength returns the length of the first line in text, or -1 if its end is not there.
func (s *Scanner) lineLength(text []byte) int {
	switch s.layout {
	case flattened:
		return nextBreak(text)
	case objects:
		return objectLength(text)
	}
	n := bytes.IndexByte(text, '\n')
	// A flattened log may also follow something else.
	if (n >= sampleSize || (n < 0 && len(text) >= sampleSize)) && takeCensus(text[:sampleSize]).collapsed() {
		s.layout = flattened
		return nextBreak(text)
	}
	return n
}

func (s *Scanner) take(line []byte) {
	for len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	s.line, s.cut = line[:min(len(line), MaxLine)], len(line) > MaxLine
}

// pass moves past n bytes and the separator after them.
func (s *Scanner) pass(n int) {
	if s.layout == objects {
		s.newlines += bytes.Count(s.buffer[s.start:s.start+n+1], []byte("\n"))
	} else if s.buffer[s.start+n] != ' ' {
		s.newlines++
	}
	s.start += n + 1
}

func (s *Scanner) fill() {
	if s.start > 0 {
		s.start, s.end = 0, copy(s.buffer, s.buffer[s.start:s.end])
	}
	var n int
	n, s.err = s.source.Read(s.buffer[s.end:min(s.end+readSize, len(s.buffer))])
	s.end += n
}

// skipLongLine keeps the beginning of the pending line, and discards the rest as it comes.
func (s *Scanner) skipLongLine() {
	s.line, s.cut = bytes.Clone(s.buffer[s.start:s.start+MaxLine]), true
	for s.err == nil {
		s.start = max(s.start, s.end-maxStartLength)
		s.fill()
		pending := s.buffer[s.start:s.end]
		n := bytes.IndexByte(pending, '\n')
		if s.layout == flattened {
			n = nextBreak(pending)
		}
		if n >= 0 {
			s.pass(n)
			return
		}
	}
	s.start = s.end
}
