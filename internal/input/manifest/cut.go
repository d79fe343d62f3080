package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
)

// cutter cuts a file into pieces, by its indentation and brackets alone. The libraries that can split YAML or JSON count
// no lines, and hold a whole list in memory.
type cutter struct {
	text *bufio.Reader
	// line is the number of the line that the next byte is in.
	line int
	// err ended the text. It is io.EOF if the text simply ran out.
	err error
	// room is how many bytes may still be read. After them, the text ends with errNoRoom, if that is set.
	room      int64
	errNoRoom error

	emit func(piece) error
	log  func(firstLine int, log io.Reader)
}

// These lines are in the output of kubectl cluster-info dump, beside the objects.
const (
	dumpLogStart = "==== START logs for "
	dumpLogEnd   = "==== END logs for "
	dumpEnd      = "Cluster info dumped to "
)

var (
	errTruncated = errors.New("it is truncated")
	errTooLarge  = fmt.Errorf("a document or list item is larger than %d MiB", MaxDocument>>20)
)

func (c *cutter) cutAll() error {
	for len(c.peek(1)) > 0 {
		var err error
		switch {
		case c.at(dumpLogStart):
			err = c.lendLog()
		case c.at(dumpEnd):
			c.readLine(nil)
		case c.atSeparator():
			c.discard(len("---"))
			if c.atEmptyLine() {
				c.readLine(nil)
			}
			err = c.cutDocument()
		default:
			err = c.cutDocument()
		}
		// A document that is only cut short does not hide the next.
		if located, ok := errors.AsType[lineError](err); ok && errors.Is(located.cause, errTruncated) && c.failure() == nil {
			err = c.emit(piece{line: located.line, err: located.cause})
		}
		if failure := c.failure(); failure != nil && c.text.Buffered() == 0 && (err == nil || errors.As(err, new(lineError))) {
			return failure
		} else if err != nil {
			return err
		}
	}
	return c.failure()
}

// failure is the error with which the text broke off, if it did.
func (c *cutter) failure() error {
	if c.err == nil || c.err == io.EOF { //nolint:errorlint // A reader returns io.EOF as it is.
		return nil
	}
	return lineError{c.line, c.err}
}

func (c *cutter) cutDocument() error {
	// The comments before a document count as its first lines. A directive such as %YAML stands before a separator.
	start, comments := c.line, []byte(nil)
	for !c.atDocumentEnd() && (c.atEmptyLine() || c.at("%")) && len(comments) <= MaxDocument {
		comments = c.readLine(comments)
	}
	if c.atDocumentEnd() {
		return c.emit(piece{})
	}
	if indent, rest := c.peekLine(); bytes.HasPrefix(rest, []byte("{")) {
		c.discard(indent)
		return c.cutFlow()
	}
	return c.cutBlock(start, comments)
}

// peek returns what has been read ahead, which is at least n bytes unless the text ends sooner.
func (c *cutter) peek(n int) []byte {
	if c.text.Buffered() < n && c.err == nil {
		if _, c.err = c.text.Peek(n); c.room < 0 && c.errNoRoom != nil {
			c.err = c.errNoRoom
		}
	}
	ahead, _ := c.text.Peek(c.text.Buffered())
	return ahead
}

// discard passes over bytes that have been read ahead.
func (c *cutter) discard(n int) {
	n, _ = c.text.Discard(n)
	c.room -= int64(n)
}

func (c *cutter) at(prefix string) bool {
	ahead := c.peek(len(prefix))
	return len(ahead) >= len(prefix) && string(ahead[:len(prefix)]) == prefix
}

func (c *cutter) atSeparator() bool {
	ahead := c.peek(len("--- "))
	return (c.at("---") || c.at("...")) && (len(ahead) == len("---") || isSpace(ahead[len("---")]))
}

// atDocumentEnd is for the start of a line.
func (c *cutter) atDocumentEnd() bool {
	ahead := c.peek(1)
	return len(ahead) == 0 || (ahead[0] != ' ' && (c.atSeparator() || c.at(dumpLogStart) || c.at(dumpEnd)))
}

// peekLine returns the indentation of the next line, and the beginning of the rest.
func (c *cutter) peekLine() (indent int, rest []byte) {
	const enough = 1 << 10
	ahead := c.peek(enough)
	ahead = ahead[:min(len(ahead), enough)]
	for indent < len(ahead) && (ahead[indent] == ' ' || ahead[indent] == '\t') {
		indent++
	}
	return indent, ahead[indent:]
}

// atEmptyLine is also true of a comment.
func (c *cutter) atEmptyLine() bool {
	_, rest := c.peekLine()
	return isEmpty(rest)
}

func isEmpty(rest []byte) bool { return len(rest) == 0 || rest[0] == '#' || isSpace(rest[0]) }

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// readLine appends the next line, with \n for any line ending. It stops early once text is over MaxDocument.
func (c *cutter) readLine(text []byte) []byte {
	for ahead := c.peek(1); len(ahead) > 0 && len(text) <= MaxDocument; ahead = c.peek(1) {
		line, _, ended := bytes.Cut(ahead[:min(len(ahead), 1<<10)], []byte("\n"))
		line, _, hasReturn := bytes.Cut(line, []byte("\r"))
		text = append(text, line...)
		c.discard(len(line))
		if ended || hasReturn {
			if c.at("\r\n") {
				c.discard(1)
			}
			c.discard(1)
			c.line++
			return append(text, '\n')
		}
	}
	return text
}

// lendLog hands on one log of a dump.
func (c *cutter) lendLog() error {
	room, log := c.room, &dumpedLog{cutter: c}
	c.room = math.MaxInt64
	defer func() { c.room = room }()
	if c.log != nil {
		c.log(c.line, log)
	}
	_, _ = io.Copy(io.Discard, log) // The cutter has any error too.
	if !log.ended {
		return lineError{c.line, errTruncated}
	}
	return nil
}

// dumpedLog reads up to and with the line that ends a log.
type dumpedLog struct {
	*cutter
	buffer, unread []byte
	ended          bool
}

func (l *dumpedLog) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(l.unread) > 0 || (!l.ended && len(l.peek(1)) > 0)) {
		if len(l.unread) == 0 {
			l.buffer = l.readLine(l.buffer[:0])
			// A log need not end in a newline.
			l.unread, l.ended = l.buffer, bytes.Contains(l.buffer, []byte(dumpLogEnd))
		}
		copied := copy(p[n:], l.unread)
		l.unread, n = l.unread[copied:], n+copied
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
