package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	itemsKey = regexp.MustCompile(`^["']?items["']?[ \t]*:[ \t]*(\[|[\n#])`)
	// rootPrompt looks like a comment.
	rootPrompt = regexp.MustCompile(`^# *(kubectl|oc) `)
)

// block is a document in YAML's usual style, which indentation holds together.
type block struct {
	*cutter
	// document is what has been read of it, but for the items that were cut out.
	document piece
}

// cutBlock cuts a document whose first lines, which are empty, have been read.
func (c *cutter) cutBlock(start int, text []byte) error {
	b := &block{cutter: c, document: piece{line: start, text: text}}
	document, afterPrompt := &b.document, false
	for !c.atDocumentEnd() {
		indent, rest := c.peekLine()
		isOwn := indent == c.margin && !isEmpty(rest)
		// kubectl puts no separator before its output, which may be appended to more of it.
		if isOwn && document.keys.kinds > 0 && document.keys.hasVersion && (afterPrompt || document.role == listClosing) &&
			bytes.HasPrefix(rest, []byte("apiVersion:")) {
			break
		}
		if isOwn {
			document.sawKey(rest, len(document.text))
		}
		afterPrompt = isEmpty(rest) && (afterPrompt || rootPrompt.Match(rest))
		if !isOwn || !document.mayBeList() || !itemsKey.Match(rest) {
			b.takeLine(document)
		} else if err := b.cutItems(indent, itemsKey.Find(rest)); err != nil {
			return err
		}
	}
	if c.failure() != nil && len(c.peek(1)) == 0 {
		return c.failure()
	}
	// A list of kubectl's ends with its kind, and one that was saved without types with its metadata.
	document.brokeOff = document.brokeOff || (document.role == listClosing && document.keys.kinds+document.keys.metadata == 0)
	return c.emit(b.document)
}

func (b *block) takeLine(into *piece) {
	before := len(into.text)
	into.text = b.readLine(into.text)
	into.limit(before)
	b.skipWarnings()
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
		b.takeLine(list)
		return err
	}
	for b.takeLine(list); !b.atDocumentEnd() && b.atEmptyLine(); {
		b.takeLine(list)
	}
	dashIndent, _ := b.peekLine()
	for !b.atDocumentEnd() {
		if indent, rest := b.peekLine(); indent != dashIndent || !opensItem(rest) {
			break
		}
		if err := b.cutItem(dashIndent); err != nil {
			return err
		}
	}
	return nil
}

func opensItem(rest []byte) bool { return len(rest) > 1 && rest[0] == '-' && isSpace(rest[1]) }

func (b *block) cutItem(dashIndent int) error {
	item := b.document.newItem(b.line)
	// keyIndent is that of its own keys. The first stands beside the dash, or else on a later line.
	_, withDash := b.peekLine()
	keyIndent, strayLine := -1, 0
	if first := bytes.TrimLeft(withDash[1:], " "); !isEmpty(first) {
		keyIndent = dashIndent + len(withDash) - len(first)
		item.sawKey(first, keyIndent)
	}
	for b.takeLine(&item); !b.atDocumentEnd(); b.takeLine(&item) {
		indent, rest := b.peekLine()
		if isEmpty(rest) {
			continue
		}
		if indent <= dashIndent {
			break
		}
		if keyIndent < 0 || indent == keyIndent {
			keyIndent = indent
			item.sawKey(rest, len(item.text))
		}
		if indent < keyIndent && strayLine == 0 {
			strayLine = b.line
		}
	}
	// The YAML parser would drop the rest of the item, which may be the next one.
	if strayLine > 0 {
		item.Kind, item.err = "", lineError{strayLine, errors.New("not valid YAML: the line is indented less than the first key of its item")}
	}
	list := &b.document
	if len(b.peek(1)) == 0 {
		// The text may have broken off within this item. Parsing it can show that, unless it is a Secret.
		if item.Kind != secretKind {
			item.Kind = ""
		}
		if b.failure() != nil || (list.keys.kinds == 0 && (list.keys.hasVersion || list.keys.metadata == 0)) {
			list.brokeOff = true
			return nil
		}
	}
	if len(item.text) == 0 {
		return b.emit(item)
	}
	if list.keeps(&item) {
		return nil
	}
	list.line += b.line - item.line
	item.text[dashIndent] = ' ' // What is left is an indented mapping.
	return b.emit(item)
}
