package logfmt

import (
	"bytes"
	"slices"
)

// JSON that is indented, or all on one long line, cannot be read a line at a time. The Scanner stops before such a
// document, hands the input to whoever can decode it, and then goes on with lines.

// opensDocument reports whether a line begins JSON that goes on past it. long means that text is only the line's start.
func opensDocument(text []byte, long bool) bool {
	text = bytes.Trim(text, " \r")
	switch {
	case hasPrefix(text, "["):
		inside := bytes.TrimLeft(text[1:], " \t")
		return len(inside) == 0 || inside[0] == '{' || inside[0] == '[' || inside[0] == '"'
	case !hasPrefix(text, "{") || startsLine(text):
		return false
	}
	last := text[len(text)-1]
	return long || last == '{' || last == '[' || (last == ',' && text[len(text)-2] != '}')
}

func mayOpenDocument(text []byte) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[' || text[0] == ' ')
}

// beforeDocument reports whether the pending text is known to begin with a document.
func (s *Scanner) beforeDocument(pending []byte) bool {
	if s.flattened || s.documentsOff {
		return false
	}
	start := pending[:min(len(pending), sampleSize)]
	line, _, ended := bytes.Cut(start, []byte("\n"))
	long := !ended && len(start) == sampleSize
	return (ended || long || s.err != nil) && opensDocument(line, long)
}

// AtDocument reports whether Scan has stopped before a document. Read it, and then call Resume.
func (s *Scanner) AtDocument() bool { return s.atDocument }

// Read gives the text that no line has been taken from.
func (s *Scanner) Read(p []byte) (n int, err error) {
	for s.start == s.end && s.err == nil {
		s.fill()
	}
	if n = copy(p, s.buffer[s.start:s.end]); n > 0 {
		s.start += n
		return n, nil
	}
	return 0, s.err
}

// Resume puts back what was read beyond a document, which begins in the given line.
func (s *Scanner) Resume(unread []byte, line int) {
	s.buffer = slices.Concat(unread, s.buffer[s.start:s.end])
	s.start, s.end, s.newlines, s.atDocument = 0, len(s.buffer), line-1, false
}

// IgnoreDocuments makes the Scanner give the rest of the input as lines, whatever they hold.
func (s *Scanner) IgnoreDocuments() { s.documentsOff = true }
