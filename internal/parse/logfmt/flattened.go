package logfmt

import "bytes"

// A log that was copied from a web page is one line: its newlines, and klog's padding, have become single spaces.
// Splitting every line at whatever looks like a record would let a URL or a user agent forge one, so only an input that
// is flattened as a whole is split.

// maxStartLength is enough to recognise the start of a record, with a stamp before it.
const maxStartLength = 256

// startCount counts the places in a sample where a line of a log starts.
type startCount struct {
	starts int
	// lines is how many of the sample's own lines hold any.
	lines int
	// padded is true if a line's first klog header still has its padding.
	padded bool
}

func countStarts(sample []byte) startCount {
	var c startCount
	for line := range bytes.Lines(sample) {
		before := c.starts
		for i := 0; i < len(line); i++ {
			if i > 0 && !isSeparator(line[i-1]) && line[i-1] != 0 {
				continue
			}
			if n := startLength(line[i:]); n > 0 {
				c.padded = c.padded || (c.starts == before && hasPadding(line[i+n-1:]))
				c.starts++
				i += n
			}
		}
		if c.starts > before {
			c.lines++
		}
	}
	return c
}

// collapsed reports whether records share lines, and white space has been squeezed.
func (c startCount) collapsed() bool { return c.starts > 0 && c.starts >= 2*c.lines && !c.padded }

// flattened also takes padded records, as tr or a lone carriage return leaves them, if there are too many to be chance.
func (c startCount) flattened() bool {
	const many = 8
	return c.collapsed() || (c.starts >= 2*c.lines && c.starts-c.lines >= many)
}

func hasPadding(header []byte) bool {
	return new(klogHeader).parseStamp(header) && len(header) > klogStampLength+1 && header[klogStampLength+1] == ' '
}

func isSeparator(c byte) bool { return c == ' ' || c == '\r' }

// nextBreak returns the index of the newline or separator that ends the first line of a flattened log, or -1.
func nextBreak(text []byte) int {
	for i := startLength(text); i < len(text); i++ {
		if c := text[i]; c == '\n' || (isSeparator(c) && startLength(text[i+1:]) > 0) {
			return i
		}
	}
	return -1
}

// startLength is 0 unless a line of a log starts here. It then reaches into the line's first word, past any stamp that
// kubectl put before it.
func startLength(text []byte) int {
	if startsLine(text) {
		return 1
	}
	if _, rest, ok := CutStamp(text); ok && len(rest) > 0 && rest[0] == ' ' && startsLine(rest[1:]) {
		return len(text) - len(rest) + 2
	}
	return 0
}

// startsLine reports whether text begins with a record or with a further line of a trace.
func startsLine(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case 'I', 'W', 'E', 'F', '2':
		if len(text) <= klogStampLength || !isDigit(text[1]) {
			return false
		}
		text = text[:min(len(text), maxStartLength/2)]
		if end := bytes.IndexByte(text, '\n'); end >= 0 {
			text = text[:end]
		}
		var e Entry
		return e.Parse(text)
	case 'r':
		return hasPrefix(text, "raft20")
	case '{':
		return hasPrefix(text, `{"ts":`) || hasPrefix(text, `{"level":`)
	case 'T':
		if !hasPrefix(text, "Trace[") {
			return false
		}
		// A trace's first line goes on with its quoted name, and belongs to the klog header before it.
		_, rest, _ := CutNumber(text[len("Trace["):])
		return hasPrefix(rest, "]: ") && len(rest) > 3 && rest[3] != '"'
	}
	return false
}
