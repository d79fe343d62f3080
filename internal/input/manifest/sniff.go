package manifest

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// HoldsObjects tells objects from a log or its export by the keys of the first document, or of its first item if it is a
// list. They may come in any order, so it reads on until one decides, up to the size of the largest object.
func HoldsObjects(text io.Reader) bool {
	const largestObject = 4 << 20
	buffered := bufio.NewReader(io.LimitReader(text, largestObject))
	keys := yamlKeys
	if head, _ := buffered.Peek(256); opensJSON.Match(head) {
		keys = jsonKeys
	}
	// In a log whose lines have a prefix and a colon, each line looks like a key.
	const maxKeys = 100
	hasMetadata, hasBody, seen := false, false, 0
	for key, value := range keys(buffered) {
		if seen++; seen > maxKeys {
			break
		}
		switch key {
		case "apiVersion":
			return !strings.HasPrefix(value, "audit.k8s.io/")
		case "msg", "auditID":
			// A record of a JSON log can name an object's apiVersion, after its message.
			return false
		case "metadata":
			hasMetadata, hasBody = true, hasBody || strings.Contains(value, `"resourceVersion"`) || strings.Contains(value, `"creationTimestamp"`)
		case "spec", "involvedObject", "regarding":
			hasBody = true
		}
		// The items of a typed list have no apiVersion.
		if hasMetadata && hasBody {
			return true
		}
	}
	return false
}

var opensJSON = regexp.MustCompile(`^\s*\{\s*"`)

// jsonKeys gives each key with its value, if that is a string or metadata.
func jsonKeys(text *bufio.Reader) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		decoder := jsontext.NewDecoder(text, lenient)
		for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
			name, _ := decoder.ReadToken()
			key, value := name.String(), ""
			switch kind := decoder.PeekKind(); {
			case kind == '[' && key == "items":
				// Go into the first item, or past an empty list.
				_, _ = decoder.ReadToken()
				_, err = decoder.ReadToken()
			case kind == '"':
				var token jsontext.Token
				token, err = decoder.ReadToken()
				value = token.String()
			case key == "metadata":
				var text jsontext.Value
				text, err = decoder.ReadValue()
				value = string(text)
			default:
				err = decoder.SkipValue()
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

var (
	// yamlKey has the indentation with any dash or brace, the key, and the first word of its value.
	yamlKey = regexp.MustCompile(`^([\s{-]*)["']?([\w./-]+)["']?:(?:(?:\s+|")["']?(\S*)|$)`)
	// betweenKeys matches what may stand before and between the keys of a document.
	betweenKeys = regexp.MustCompile(`^\s*((---\s*)?\{?\s*(#.*)?|-|%.*)$`)
)

// yamlKeys ends at the first line that cannot be part of a mapping.
func yamlKeys(text *bufio.Reader) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		lines := &cutter{text: text}
		// keyIndent is -1 before the first key of the document, and of its first item.
		keyIndent := -1
		for skipped := []byte(nil); len(lines.peek(1)) > 0; skipped = lines.readLine(skipped[:0]) {
			content := lines.peek(256)
			content = content[:min(len(content), 256)]
			if end := bytes.IndexAny(content, "\r\n"); end >= 0 {
				content = content[:end]
			}
			indent := len(content) - len(bytes.TrimLeft(content, " -"))
			if (keyIndent >= 0 && indent > keyIndent && !bytes.HasPrefix(content, []byte("---"))) || betweenKeys.Match(content) {
				continue
			}
			found := yamlKey.FindSubmatch(content)
			if found == nil || !yield(string(found[2]), string(found[3])) {
				return
			}
			if keyIndent = len(found[1]); string(found[2]) == "items" {
				keyIndent = -1
			}
		}
	}
}
