package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	itemsKey = regexp.MustCompile(`^["']?items["']?[ \t]*:[ \t]*(\[|[\r\n#])`)
	kindKey  = regexp.MustCompile(`^["']?kind["']?[ \t]*:[ \t]*(?:["']?([A-Za-z0-9]+)["']?[ \t]*[\r\n])?`)
)

// block is a document in YAML's usual style, which indentation holds together.
type block struct {
	*cutter
	// document is what has been read of it, but for the items that were cut out.
	document piece
	// indent is that of its own keys.
	indent int
	kinds  int
}

// cutBlock cuts a document whose first lines, which are empty, have been read.
func (c *cutter) cutBlock(start int, text []byte) error {
	b := &block{cutter: c, document: piece{line: start, text: text}}
	b.indent, _ = c.peekLine()
	for !c.atDocumentEnd() {
		indent, rest := c.peekLine()
		if kind, found := kindIn(rest); found && indent == b.indent {
			b.document.Kind, b.kinds = kind, b.kinds+1
		}
		var err error
		if indent == b.indent && b.document.mayBeList() && itemsKey.Match(rest) {
			err = b.cutItems(indent, itemsKey.Find(rest))
		} else {
			err = b.takeLine(&b.document)
		}
		if err != nil {
			return err
		}
	}
	// The YAML parser would let the second object overwrite the first. Charts repeat other keys, and kubectl accepts that.
	if b.kinds > 1 {
		b.document.Kind, b.document.err = "", errors.New("the document has two kinds; put a line of --- between the objects")
	}
	if c.failure() != nil && len(c.peek(1)) == 0 {
		return c.failure()
	}
	return c.emit(b.document)
}

// kindIn reports whether a line has the key kind, and returns its value if that is plain to see.
func kindIn(line []byte) (kind string, found bool) {
	if !bytes.Contains(line[:min(len(line), len(`"kind`))], []byte("kind")) {
		return "", false
	}
	match := kindKey.FindSubmatch(line)
	if match == nil {
		return "", false
	}
	return string(match[1]), true
}

func (b *block) takeLine(into *piece) error {
	if into.text = b.readLine(into.text); len(into.text) > MaxDocument {
		return lineError{into.line, errTooLarge}
	}
	return nil
}

// cutItems reads from the key of a list's items to their end.
func (b *block) cutItems(indent int, key []byte) error {
	list := &b.document
	list.role, list.hasAnchor = listClosing, mayHaveAnchor(list.text)
	if err := b.emit(piece{role: listOpening, line: list.line, text: slices.Clone(list.text)}); err != nil {
		return err
	}
	if bytes.HasSuffix(key, []byte("[")) {
		b.discard(indent + len(key))
		list.text = append(list.text, strings.Repeat(" ", indent)+"items: "...)
		first := b.line
		err := b.cutFlowItems(list)
		list.line += b.line - first
		return errors.Join(err, b.takeLine(list))
	}
	err := b.takeLine(list)
	for err == nil && !b.atDocumentEnd() && b.atEmptyLine() {
		err = b.takeLine(list)
	}
	dashIndent, _ := b.peekLine()
	for err == nil && !b.atDocumentEnd() {
		if indent, rest := b.peekLine(); indent != dashIndent || !opensItem(rest) {
			break
		}
		err = b.cutItem(dashIndent)
	}
	return err
}

func opensItem(rest []byte) bool { return len(rest) > 1 && rest[0] == '-' && isSpace(rest[1]) }

func (b *block) cutItem(dashIndent int) error {
	item := piece{role: listItem, line: b.line}
	// keyIndent is that of its own keys, if the first stands beside the dash.
	_, withDash := b.peekLine()
	first := bytes.TrimLeft(withDash[1:], " ")
	keyIndent := dashIndent + len(withDash) - len(first)
	for indent, rest := keyIndent, first; len(item.text) == 0 || (!b.atDocumentEnd() && (indent > dashIndent || isEmpty(rest))); indent, rest = b.peekLine() {
		if kind, found := kindIn(rest); found && indent == keyIndent {
			item.Kind = kind
		}
		if err := b.takeLine(&item); err != nil {
			return err
		}
	}
	list := &b.document
	if len(b.peek(1)) == 0 {
		// The text may have broken off within this item. Parsing it can show that, whatever its kind.
		if item.Kind = ""; b.kinds == 0 || b.failure() != nil {
			list.brokeOff = true
			return nil
		}
	}
	if list.keeps(item.text) {
		return nil
	}
	list.line += b.line - item.line
	item.text[dashIndent] = ' ' // What is left is an indented mapping.
	return b.emit(item)
}
