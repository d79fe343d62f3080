package input

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns a file that begins with head as UTF-8, with \n for every line end, plain spaces for no-break ones, and none of a
// terminal's control sequences.
func decode(head []byte, content io.Reader) io.Reader {
	// PowerShell's > writes UTF-16 with a byte order mark. Other text is left alone, since the decoder copies it in small parts.
	if startsWith(string(head), "\ufeff", "\xff\xfe", "\xfe\xff") {
		content = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	}
	// The buffer is only for looking ahead. A larger read passes it by.
	return &plainText{source: bufio.NewReaderSize(content, 16)}
}

// plainText rewrites what it reads in place. Most text needs no change, and is not copied.
type plainText struct {
	source *bufio.Reader
	state  escapeState
}

// escapeState says where in a control sequence of ECMA-48 the next byte stands.
type escapeState int

const (
	inText escapeState = iota
	afterEscape
	// inCommand is within a colour or a move of the cursor, and inTitle within the title that a prompt gives its window.
	inCommand
	inTitle
)

const escape = 0x1b

func (t *plainText) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		n, err = t.source.Read(p)
		n = len(t.withoutEscapes(t.withNewlines(t.withSpaces(p[:n]))))
	}
	return n, err
}

// withSpaces undoes what a web page or a mail program does to indentation.
func (t *plainText) withSpaces(text []byte) []byte {
	const noBreakSpace = "\u00a0"
	if last := len(text) - 1; last >= 0 && text[last] == noBreakSpace[0] {
		if ahead, _ := t.source.Peek(1); string(ahead) == noBreakSpace[1:] {
			_, _ = t.source.Discard(1)
			text[last] = ' '
		}
	}
	if !bytes.Contains(text, []byte(noBreakSpace)) {
		return text
	}
	return text[:copy(text, bytes.ReplaceAll(text, []byte(noBreakSpace), []byte(" ")))]
}

// withNewlines also takes \r\r\n as one line end. Windows writes that when it converts a text twice.
func (t *plainText) withNewlines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	kept := text[:0]
	for {
		line, rest, found := bytes.Cut(text, []byte("\r"))
		if kept, text = append(kept, line...), rest; !found {
			return kept
		}
		next := rest
		if len(rest) < len("\r\n") {
			ahead, _ := t.source.Peek(len("\r\n")) // Any error comes again.
			next = append(bytes.Clone(rest), ahead...)
		}
		if !bytes.HasPrefix(next, []byte("\n")) && !bytes.HasPrefix(next, []byte("\r\n")) {
			kept = append(kept, '\n')
		}
	}
}

func (t *plainText) withoutEscapes(text []byte) []byte {
	if t.state == inText && bytes.IndexByte(text, escape) < 0 {
		return text
	}
	kept := text[:0]
	for _, b := range text {
		switch {
		case b == escape:
			t.state = afterEscape
		case t.state == inText, b == '\n':
			t.state, kept = inText, append(kept, b)
		case t.state == afterEscape && b == '[':
			t.state = inCommand
		case t.state == afterEscape && b == ']':
			t.state = inTitle
		case t.state == afterEscape && b >= '0', t.state == inCommand && b >= '@', t.state == inTitle && b == '\a':
			t.state = inText
		}
	}
	return kept
}
