package manifest

import (
	"bufio"
	"bytes"
	"io"
	"sync/atomic"
)

// AsJSON turns the documents of a YAML stream into JSON objects, one at a time. Each ends in the line in which its document
// does. One that cannot be read becomes a line of JSON that is cut short.
func AsJSON(text io.Reader) io.Reader {
	return &converter{cutter: cutter{text: bufio.NewReaderSize(text, 32<<10), line: 1}, written: 1}
}

type converter struct {
	cutter
	unread bytes.Buffer
	// written is the number of the line that the output has reached.
	written int
	// afterAside is true in the text that follows a prompt or a fence.
	afterAside bool
	aliased    atomic.Int64
}

func (c *converter) Read(p []byte) (int, error) {
	for c.unread.Len() < len(p) && len(c.peek(1)) > 0 {
		c.afterAside = c.atText() || (c.afterAside && !opensDocument.Match(c.peekText()))
		if c.afterAside || c.atDocumentEnd() || c.atEmptyLine() {
			c.readLine(nil)
		} else {
			c.convert()
		}
	}
	if c.unread.Len() == 0 {
		return 0, c.err
	}
	return c.unread.Read(p)
}

func (c *converter) convert() {
	document := piece{line: c.line}
	for !c.atDocumentEnd() {
		before := len(document.text)
		document.text = c.readLine(document.text)
		document.limit(before)
	}
	newlines := bytes.Repeat([]byte("\n"), max(c.line-c.written, 1))
	c.written += len(newlines)
	if document.parse(&c.aliased); document.err != nil || document.json[0] != '{' {
		c.unread.WriteString(`{"cut":"`)
		c.unread.Write(newlines)
		return
	}
	c.unread.WriteByte('{')
	c.unread.Write(newlines[1:])
	c.unread.Write(document.json[1:])
	c.unread.WriteByte('\n')
}
