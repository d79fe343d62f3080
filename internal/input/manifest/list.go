package manifest

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// largeList is the size from which a list is cut into its items, since decoding takes many times the memory of the text.
// Only programs write such lists, so no item refers to a YAML anchor in another.
const largeList = 1 << 20

// newDecoder reads text in place.
func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// splitList returns the items of a large list, and any other document as it is.
func splitList(whole document) []document {
	if len(whole.text) < largeList {
		return []document{whole}
	}
	split := yamlItems
	if whole.text[0] == '{' {
		split = jsonItems
	}
	items, listType := split(whole)
	itemKind, isList := strings.CutSuffix(listType.Kind, "List")
	if !isList || len(items) == 0 {
		return []document{whole}
	}
	for i := range items {
		items[i].itemType = metav1.TypeMeta{Kind: itemKind, APIVersion: listType.APIVersion}
	}
	return items
}

// jsonItems returns no type if the document is not valid.
func jsonItems(whole document) (items []document, listType metav1.TypeMeta) {
	decoder := newDecoder(whole.text)
	line, counted := whole.line, 0
	var key string
	for {
		if decoder.StackDepth() == 2 && key == "items" && decoder.PeekKind() == '{' {
			value, err := decoder.ReadValue()
			if err != nil {
				return nil, metav1.TypeMeta{}
			}
			end := int(decoder.InputOffset())
			start := end - len(value)
			line, counted = line+bytes.Count(whole.text[counted:start], []byte("\n")), start
			items = append(items, document{text: whole.text[start:end], line: line})
			continue
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, metav1.TypeMeta{}
		}
		switch _, position := decoder.StackIndex(decoder.StackDepth()); {
		case decoder.StackDepth() == 0:
			return items, listType
		case decoder.StackDepth() > 1:
		case position%2 == 1:
			key = token.String()
		case key == "kind":
			listType.Kind = token.String()
		case key == "apiVersion":
			listType.APIVersion = token.String()
		}
	}
}

// yamlItems splits a list as kubectl writes it, with each item's dash in the first column.
func yamlItems(whole document) (items []document, listType metav1.TypeMeta) {
	var header []byte
	inItems, offset, start, number := false, 0, 0, whole.line
	for line := range bytes.Lines(whole.text) {
		switch {
		case inItems && opensItem(line):
			line[0] = ' ' // What is left is an indented mapping.
			items, start = append(items, document{line: number}), offset
			fallthrough
		case inItems && len(items) > 0 && bytes.ContainsAny(line[:1], " #\r\n"):
			items[len(items)-1].text = whole.text[start : offset+len(line)]
		default:
			inItems = string(bytes.TrimRight(line, " \r\n")) == "items:"
			if bytes.HasPrefix(line, []byte("kind:")) || bytes.HasPrefix(line, []byte("apiVersion:")) {
				header = append(header, line...)
			}
		}
		offset, number = offset+len(line), number+1
	}
	if yaml.Unmarshal(header, &listType) != nil || !strings.HasSuffix(listType.Kind, "List") {
		for _, item := range items {
			item.text[0] = '-'
		}
	}
	return items, listType
}

func opensItem(line []byte) bool {
	return len(line) > 1 && line[0] == '-' && bytes.ContainsAny(line[1:2], " \r\n")
}
