package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
)

// JSON, and YAML in its flow style as kubectl -o kyaml writes it, are held together by brackets.

var flowItemsKey = regexp.MustCompile(`^["']?items["']?\s*:\s*\[`)

// cutFlow cuts a document from its opening brace.
func (c *cutter) cutFlow() error {
	document := piece{line: c.line}
	if err := c.readFlowObject(&document); err != nil {
		return err
	}
	// Another JSON value may follow, as jq prints them.
	c.skipSpace(nil)
	return c.emit(document)
}

// readFlowObject reads from an opening brace to behind its closing one. It cuts out the items of a list.
func (c *cutter) readFlowObject(object *piece) error {
	c.discard(1)
	object.text = append(object.text, '{')
	for end := byte(','); end == ','; {
		object.text = c.skipSpace(object.text)
		_, rest := c.peekLine()
		if object.mayBeList() && flowItemsKey.Match(rest) {
			c.discard(len(flowItemsKey.Find(rest)))
			object.role, object.text = listClosing, append(object.text, `"items": `...)
			if err := c.emit(piece{role: listOpening, line: object.line, text: slices.Concat(object.text, []byte("[]}"))}); err != nil {
				return err
			}
			if err := c.cutFlowItems(object); err != nil {
				return err
			}
		}
		start := len(object.text)
		var err error
		if end, err = c.readFlowValue(object); err != nil {
			return err
		}
		object.sawKey(object.text[start:], start)
		object.text = append(object.text, end)
	}
	object.sawKey(nil, len(object.text)-len("}"))
	return nil
}

// cutFlowItems cuts a list's items, from behind its opening bracket to behind its closing one.
func (c *cutter) cutFlowItems(list *piece) error {
	list.text = append(list.text, '[')
	var scratch []byte
	for end := byte(','); end == ','; {
		c.skipSpace(nil)
		item := list.newItem(c.line)
		item.text = scratch[:0]
		var err error
		if end, err = c.readFlowItem(&item); err != nil {
			return err
		}
		switch scratch = item.text; {
		case len(scratch) == 0 && item.err == nil:
		case !opensJSON.Match(scratch) && list.keeps(&item):
			list.text = append(list.text, ',')
		default:
			item.text = slices.Clone(scratch)
			if err := c.emit(item); err != nil {
				return err
			}
		}
	}
	list.text = append(list.text, ']')
	return nil
}

// readFlowItem reads an item and the comma or bracket behind it, which it returns.
func (c *cutter) readFlowItem(item *piece) (end byte, err error) {
	if !c.at("{") {
		return c.readFlowValue(item)
	}
	if err := c.readFlowObject(item); err != nil {
		return 0, err
	}
	c.skipSpace(nil)
	surplus := piece{line: item.line}
	if end, err = c.readFlowValue(&surplus); len(surplus.text) > 0 {
		item.Kind, item.err = "", errLacksComma
	}
	return end, err
}

var errLacksComma = errors.New("a comma is missing between two values")

// skipSpace also skips comments. It appends only the line endings, so that the lines of text keep their numbers.
func (c *cutter) skipSpace(text []byte) []byte {
	for len(text) <= MaxDocument {
		indent, rest := c.peekLine()
		if c.discard(indent); indent+len(rest) == 0 || !isEmpty(rest) {
			break
		}
		if len(rest) > 0 {
			c.readLine(nil)
			c.skipWarnings()
			if text != nil {
				text = append(text, '\n')
			}
		}
	}
	return text
}

// readFlowValue appends the text up to the next comma or closing bracket that belongs to none of its own brackets, and
// returns that byte.
func (c *cutter) readFlowValue(into *piece) (end byte, err error) {
	value, start := flowValue{last: ','}, len(into.text)
	defer func() { c.line += value.newlines }()
	for end == 0 {
		if value.atLineStart {
			c.skipWarnings()
		}
		if len(c.peek(1)) == 0 || (value.atLineStart && c.atDocumentEnd()) {
			return 0, lineError{into.line, errTruncated}
		}
		var n int
		into.text, n, end = value.take(into.text, c.peek(1))
		c.discard(n)
		into.limit(start)
	}
	if value.lacksComma {
		into.err = errLacksComma
	}
	return end, nil
}

// flowValue says where in a value the next byte stands.
type flowValue struct {
	depth, newlines int
	// until is the byte that ends the string or comment, or 0 outside of those.
	until   byte
	escaped bool
	// last is the latest byte outside of strings and comments that was no space.
	last byte
	// lacksComma is true if a second value follows the first.
	lacksComma bool
	// atLineStart is true if take has stopped before a line that may end the document.
	atLineStart bool
}

// take appends to text as much of ahead as belongs to the value, and returns how much of it has been used. It leaves out
// indentation, which is half of what kubectl prints.
func (v *flowValue) take(text, ahead []byte) (_ []byte, n int, end byte) {
	v.atLineStart = false
	copied := 0
	for n < len(ahead) {
		if v.until != 0 && !v.escaped {
			n += plainLength(ahead[n : len(ahead)-1])
		}
		b := ahead[n]
		n++
		switch {
		case b == '\n':
			if v.newlines, v.escaped = v.newlines+1, false; v.until == '\n' {
				v.until = 0
			}
			if n == len(ahead) || ahead[n] != ' ' {
				v.atLineStart = true
				return append(text, ahead[copied:n]...), n, 0
			}
			// One space stays, since text in the first column could be taken for a separator.
			text = append(text, ahead[copied:n+1]...)
			n = len(ahead) - len(bytes.TrimLeft(ahead[n:], " "))
			copied = n
		case v.until != 0:
			if b == v.until && !v.escaped {
				v.until = 0
			}
			v.escaped = b == '\\' && v.until == '"' && !v.escaped
		case isSpace(b):
		case b == '#' && (n == 1 || isSpace(ahead[n-2])):
			v.until = '\n'
		case v.endsAt(b):
			return append(text, ahead[copied:n-1]...), n, b
		}
	}
	return append(text, ahead[copied:]...), n, 0
}

// plainLength returns how many bytes of a string or comment cannot end it.
func plainLength(text []byte) int {
	for i, b := range text {
		if endsText[b] {
			return i
		}
	}
	return len(text)
}

// endsText has the bytes that matter within a string or comment.
var endsText = [256]bool{'"': true, '\'': true, '\\': true, '\n': true}

// endsAt takes a byte that is no space, and in no string or comment.
func (v *flowValue) endsAt(b byte) (ends bool) {
	switch b {
	case '{', '[':
		v.lacksComma = v.lacksComma || v.last == '}'
		v.depth++
	case '}', ']':
		ends = v.depth == 0
		v.depth--
	case ',':
		ends = v.depth == 0
	case '"', '\'':
		// A quote within a word begins no string. Two single quotes stand for one.
		if v.last == ':' || v.last == ',' || v.last == '{' || v.last == '[' || v.last == '\'' {
			v.until = b
		}
	}
	v.last = b
	return ends
}
