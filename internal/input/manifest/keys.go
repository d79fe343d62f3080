package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

const secretKind = "Secret"

// plainWord matches a value that is plain to see.
var plainWord = regexp.MustCompile(`^\s*["']?([A-Za-z0-9]+)["']?[ \t]*(#|\n|$)`)

// keys is what the cutter has seen of a piece's own keys. That is enough to pass over an object, or a Secret's data, unparsed.
type keys struct {
	kinds, metadata int
	hasVersion      bool
	// data has the parts of the text with the keys data and stringData. The last has no end while it is being read.
	data []span
}

type span struct{ from, to int }

// newItem begins an item of the list. It is of a typed list's kind, unless it names its own.
func (p *piece) newItem(line int) piece {
	item := piece{role: listItem, line: line}
	item.Kind = strings.TrimSuffix(p.Kind, "List")
	return item
}

// sawKey takes the text from one of the piece's own keys on, and the offset of that in the piece.
func (p *piece) sawKey(text []byte, offset int) {
	k := &p.keys
	if last := len(k.data) - 1; last >= 0 && k.data[last].to == 0 {
		k.data[last].to = offset
	}
	const longestKey = len(`"apiVersion" :`)
	key, _, found := bytes.Cut(text[:min(len(text), longestKey)], []byte(":"))
	if !found {
		return
	}
	switch string(bytes.Trim(key, `"' `)) {
	case "apiVersion":
		k.hasVersion = true
	case "kind":
		p.Kind, k.kinds = "", k.kinds+1
		if match := plainWord.FindSubmatch(text[len(key)+1:]); match != nil {
			p.Kind = string(match[1])
		}
	case "metadata":
		k.metadata++
	case "data", "stringData":
		k.data = append(k.data, span{from: offset})
	}
}

// limit drops the text from an offset on if there is too much. The cutter goes on to the end of the piece, where its kind may stand.
func (p *piece) limit(offset int) {
	if len(p.text) > MaxDocument {
		p.text, p.err = p.text[:offset], errTooLarge
	}
}

// checkKeys finds two objects in one piece, of which the parser would keep only the second. Charts repeat other keys than kind,
// and kubectl accepts that.
func (p *piece) checkKeys() {
	switch k := p.keys; {
	case k.kinds > 1 && p.role == listItem:
		p.Kind, p.err = "", errors.New("the item has two kinds; begin each object of a list with a dash")
	case k.kinds > 1, k.kinds == 0 && k.metadata > 1:
		p.Kind, p.err = "", errors.New("the document has two kinds; put a line of --- between the objects")
	}
}

// mayBeSecret is also true of a ConfigMap that does not name its kind.
func (p *piece) mayBeSecret() bool {
	return p.isObject() && (p.Kind == secretKind || (p.err == nil && p.keys.kinds == 0 && p.keys.metadata == 1 && len(p.keys.data) > 0))
}

// dropData blanks out a Secret's data. The lines keep their numbers.
func (p *piece) dropData() {
	p.hasLostData = true
	for _, part := range p.keys.data {
		if part.to == 0 {
			part.to = len(p.text)
		}
		for i := part.from; i < min(part.to, len(p.text)); i++ {
			if p.text[i] != '\n' {
				p.text[i] = ' '
			}
		}
	}
}
