package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
	// margin is the indentation of the document that is being cut.
	margin int

	emit    func(piece) error
	between func(firstLine int, text io.Reader, isPodLog bool)
}

var (
	errTruncated = errors.New("it is truncated")
	errTooLarge  = fmt.Errorf("a document or list item is larger than %d MiB", MaxDocument>>20)
)

func (c *cutter) cutAll() error {
	for len(c.peek(1)) > 0 {
		var err error
		c.margin, _ = c.peekLine()
		switch {
		case c.at(byteOrderMark):
			c.discard(len(byteOrderMark))
		case c.at(dumpLogStart):
			err = c.passLog()
		case c.atSeparator():
			c.discard(c.margin + len("---"))
			if c.atEmptyLine() {
				c.readLine(nil)
			}
			err = c.cutDocument(false)
		case c.atText():
			err = c.passText()
		default:
			err = c.cutDocument(c.line == 1)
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

func (c *cutter) cutDocument(mayBeText bool) error {
	// The comments before a document count as its first lines. A directive such as %YAML stands before a separator.
	start, comments := c.line, []byte(nil)
	for len(c.peek(1)) > 0 && (c.atEmptyLine() || c.at("%YAML") || c.at("%TAG")) && len(comments) <= MaxDocument {
		comments = c.readLine(comments)
	}
	indent, rest := c.peekLine()
	switch c.margin = indent; {
	case c.atDocumentEnd():
		return c.emit(piece{})
	case mayBeText && !opensDocument.Match(rest):
		return c.passText()
	case bytes.HasPrefix(rest, []byte("{")):
		c.discard(indent)
		c.margin = 0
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
	_, rest := c.peekLine()
	return (bytes.HasPrefix(rest, []byte("---")) || bytes.HasPrefix(rest, []byte("..."))) && (len(rest) == len("---") || isSpace(rest[len("---")]))
}

// atText is true of a line that is no part of a document, and that another text may follow.
func (c *cutter) atText() bool {
	line := bytes.TrimLeft(c.peekText(), " \t")
	return mayBeAside(line) && (klogLine.Match(line) || isAside(line) || opensPrintout.Match(c.peekText()))
}

// atDocumentEnd is for the start of a line. The YAML parser would drop a line that is left of the margin, and all after it.
func (c *cutter) atDocumentEnd() bool {
	if ahead := c.peek(1); len(ahead) == 0 || (ahead[0] == ' ' && c.margin == 0) {
		return len(ahead) == 0
	}
	indent, rest := c.peekLine()
	if indent > c.margin || isEmpty(rest) {
		return false
	}
	return indent < c.margin || c.atSeparator() || c.at(dumpLogStart) || c.at(byteOrderMark) || c.atText()
}

// peekText returns the beginning of the next line, without its end.
func (c *cutter) peekText() []byte {
	ahead := c.peek(lookAhead)
	line, _, _ := bytes.Cut(ahead[:min(len(ahead), lookAhead)], []byte("\n"))
	return line
}

// lookAhead is enough to tell what a line is.
const lookAhead = 1 << 10

// peekLine returns the indentation of the next line, and the beginning of the rest.
func (c *cutter) peekLine() (indent int, rest []byte) {
	ahead := c.peek(lookAhead)
	ahead = ahead[:min(len(ahead), lookAhead)]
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

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' }

// readLine appends the next line. It passes over the rest of it once text is over MaxDocument.
func (c *cutter) readLine(text []byte) []byte {
	for ahead := c.peek(1); len(ahead) > 0; ahead = c.peek(1) {
		line, _, ended := bytes.Cut(ahead, []byte("\n"))
		if len(text) <= MaxDocument {
			text = append(text, line...)
		}
		if c.discard(len(line)); ended {
			c.discard(1)
			c.line++
			return append(text, '\n')
		}
	}
	return text
}
