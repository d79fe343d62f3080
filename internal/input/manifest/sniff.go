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

// Content is what a file holds.
type Content int

// The values of Content.
const (
	// OtherText may be a log, in any form.
	OtherText Content = iota
	Objects
	// LogEntries are those of Cloud Logging in YAML, as gcloud prints them unless it is told otherwise.
	LogEntries
)

// Sniff reads the beginning of a text. Objects may stand behind an aside or a few lines of prose. Anywhere else, unless they
// are a list of kubectl's, they are taken as quoted: by a log, or by kubectl describe of a ConfigMap.
func Sniff(text io.Reader) Content {
	// Every log is sniffed too, so these keep the search short. More prose than a note above a paste is taken for a log.
	const window, maxProse, maxTries = 64 << 10, 5, 20
	head, _ := io.ReadAll(io.LimitReader(text, window))
	head = bytes.TrimPrefix(head, []byte(byteOrderMark))
	from := func(offset int) Content { return sniffDocument(io.MultiReader(bytes.NewReader(head[offset:]), text)) }
	mayComeLater := bytes.Contains(head, []byte("metadata")) || bytes.Contains(head, []byte("insertId"))
	if content := from(0); content != OtherText || !mayComeLater {
		return content
	}
	var before passage
	offset, tries, afterAside := 0, 0, false
	for line := range bytes.Lines(head) {
		line = line[:min(len(line), lookAhead)]
		isLikely := afterAside || before.textLines <= maxProse || opensList.Match(head[offset:])
		if before.endsAt(bytes.TrimSuffix(line, []byte("\n"))) && offset > 0 && isLikely {
			if tries++; tries > maxTries {
				break
			}
			if content := from(offset); content != OtherText {
				return content
			}
		}
		if rest := bytes.TrimSpace(line); !isEmpty(rest) && string(rest) != "---" {
			afterAside = isAside(rest)
		}
		offset += bytes.IndexByte(head[offset:], '\n') + 1
	}
	return OtherText
}

var opensList = regexp.MustCompile(`^(apiVersion: v1\nitems:|\{\s*("(apiVersion|kind)": ?"\w+",\s*){1,2}"items":)`)

// sniffDocument goes by the keys of a document, or of its first item if it is a list. They may come in any order, so it reads
// on until one decides, up to the size of the largest object.
func sniffDocument(text io.Reader) Content {
	const largestObject = 4 << 20
	buffered := bufio.NewReaderSize(io.LimitReader(text, largestObject), 2*lookAhead)
	head, _ := buffered.Peek(256)
	keys, isJSON := yamlKeys, opensJSON.Match(head)
	if isJSON {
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
			if strings.HasPrefix(value, "audit.k8s.io/") {
				return OtherText
			}
			return Objects
		case "msg", "auditID":
			// A record of a JSON log can name an object's apiVersion, after its message.
			return OtherText
		case "insertId", "protoPayload", "jsonPayload", "textPayload":
			if isJSON {
				return OtherText
			}
			return LogEntries
		case "metadata":
			hasMetadata, hasBody = true, hasBody || strings.Contains(value, `"resourceVersion"`) || strings.Contains(value, `"creationTimestamp"`)
		case "spec", "webhooks", "involvedObject", "regarding":
			hasBody = true
		}
		// The items of a typed list have no apiVersion.
		if hasMetadata && hasBody {
			return Objects
		}
	}
	return OtherText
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
			content := lines.peekText()
			content = content[:min(len(content), 256)]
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
