package logfmt

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// MaxLine is the longest line that is read whole. The longest seen in real logs have 23 KB.
	MaxLine = 1 << 20

	// sampleSize is how much of an input decides what kind it is.
	sampleSize = 64 << 10
	// readSize fits a core's cache, and makes a batch worth the cost of handing it to another core.
	readSize = 128 << 10
	maxBatch = 4096
)

// Scanner splits text into lines, in constant memory. It takes UTF-8 with any line ending, and
// text whose newlines have become spaces. A Scanner can be reused.
type Scanner struct {
	source io.Reader
	err    error
	buffer []byte
	// first is the buffer for the beginning of each input. Scan leaves it for that of a batch.
	first []byte
	// buffer[start:end] has been read but not returned.
	start, end int

	newlines int

	binary, blank bool
	// flattened is true if records must be looked for within lines.
	flattened bool

	atDocument, documentsOff bool
}

// Reset starts on a new input, whose first line has the given number, and reads its beginning.
func (s *Scanner) Reset(source io.Reader, firstLine int) {
	*s = Scanner{source: source, newlines: firstLine - 1, buffer: s.first}
	sample := s.Sample()
	s.first = s.buffer
	counted := countStarts(sample)
	s.flattened = counted.flattened() && !opensDocument(bytes.TrimSpace(sample), true)
	s.binary = counted.starts == 0 && bytes.IndexByte(sample, 0) >= 0
	s.blank = s.err != nil && len(bytes.TrimSpace(s.buffer[s.start:s.end])) == 0
}

// Sample returns the beginning of the input. It is valid until the first Scan or Read.
func (s *Scanner) Sample() []byte {
	for s.end < sampleSize && s.err == nil {
		s.fill()
	}
	return s.buffer[s.start:min(s.end, sampleSize)]
}

// Binary reports whether the input's beginning is not text.
func (s *Scanner) Binary() bool { return s.binary }

// Blank reports whether the input is empty, or only white space.
func (s *Scanner) Blank() bool { return s.blank }

// Reached returns the number of the line that the input has been read up to.
func (s *Scanner) Reached() int { return s.newlines + 1 }

// Err returns the error that ended the input, unless it simply ran out.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Batch is a run of lines with the memory that holds them, so that one can be used while the next is scanned.
type Batch struct {
	Lines  []RawLine
	buffer []byte
}

// RawLine is a line of the input.
type RawLine struct {
	// Text has no line ending.
	Text []byte
	// Number counts from 1. Records that share a line share its number.
	Number int
	// Cut is true if the line was longer than MaxLine and has lost the rest.
	Cut bool
	// Damaged is true if this stands for something that is lost: a part of an export, or the end of the last line.
	Damaged bool
	// Row is set for a row of an export, and then stands for Text. The Scanner never sets it.
	Row *Line
	// header is parsed here, where there is time to spare.
	header klogHeader
}

// Scan replaces a batch's lines with the next ones, and reports whether there were any.
func (s *Scanner) Scan(b *Batch) bool {
	s.buffer, s.start, s.end = append(b.buffer[:0], s.buffer[s.start:s.end]...), 0, s.end-s.start
	defer func() { b.buffer = s.buffer }()
	for b.Lines = b.Lines[:0]; len(b.Lines) < maxBatch; {
		pending, number := s.buffer[s.start:s.end], s.Reached()
		if mayOpenDocument(pending) && s.beforeDocument(pending) {
			s.atDocument = len(b.Lines) == 0
			return !s.atDocument
		}
		switch n := s.lineLength(pending); {
		case n >= 0:
			b.add(pending[:n], number)
			s.pass(n)
		case len(b.Lines) > 0:
			// Reading on would move the text of the lines so far.
			return true
		case len(pending) > MaxLine:
			b.Lines = append(b.Lines, RawLine{Text: bytes.Clone(pending[:MaxLine]), Number: number, Cut: true})
			s.skipLine()
		case s.err == nil:
			s.fill()
		case len(pending) == 0 || s.Err() != nil:
			// What comes just before an error is no whole line.
			return false
		default:
			b.add(pending, number)
			if endsMidRecord(pending) {
				b.Lines = append(b.Lines, RawLine{Damaged: true, Number: number})
			}
			s.start = s.end
		}
	}
	return true
}

func (b *Batch) add(text []byte, number int) {
	for len(text) > 0 && text[len(text)-1] == '\r' {
		text = text[:len(text)-1]
	}
	b.Lines = append(b.Lines, RawLine{})
	line := &b.Lines[len(b.Lines)-1]
	line.Text, line.Number, line.Cut = text[:min(len(text), MaxLine)], number, len(text) > MaxLine
	line.header.parse(text)
}

// lineLength returns the length of the first line in text, or -1 if its end is not there.
func (s *Scanner) lineLength(text []byte) int {
	if s.flattened {
		return nextBreak(text)
	}
	n := bytes.IndexByte(text, '\n')
	// A flattened log may also follow something else.
	if (n >= sampleSize || (n < 0 && len(text) >= sampleSize)) && countStarts(text[:sampleSize]).collapsed() {
		s.flattened = true
		return nextBreak(text)
	}
	return n
}

// pass moves past n bytes and the separator after them.
func (s *Scanner) pass(n int) {
	if s.buffer[s.start+n] != ' ' {
		s.newlines++
	}
	s.start += n + 1
}

func (s *Scanner) fill() {
	if s.start > 0 {
		s.start, s.end = 0, copy(s.buffer, s.buffer[s.start:s.end])
	}
	if cap(s.buffer) < s.end+readSize/2 {
		s.buffer = slices.Grow(s.buffer[:s.end], readSize)
	}
	s.buffer = s.buffer[:cap(s.buffer)]
	var n int
	n, s.err = s.source.Read(s.buffer[s.end:min(s.end+readSize, len(s.buffer))])
	s.end += n
}

// skipLine discards the pending line as it comes.
func (s *Scanner) skipLine() {
	for s.err == nil {
		s.start = max(s.start, s.end-maxStartLength)
		s.fill()
		pending := s.buffer[s.start:s.end]
		n := bytes.IndexByte(pending, '\n')
		if s.flattened {
			n = nextBreak(pending)
		}
		if n >= 0 {
			s.pass(n)
			return
		}
	}
	s.start = s.end
}
