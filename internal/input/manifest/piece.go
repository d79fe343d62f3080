package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	yamlnode "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// piece is a part of a file that can be parsed alone.
type piece struct {
	role role
	text []byte
	// line is the number of its first line in the file.
	line int
	// TypeMeta may have its Kind from the cutter. The rest is set by parse.
	metav1.TypeMeta
	json []byte
	keys keys
	// hasLostData is true of a Secret that is not read whole.
	hasLostData bool
	// hasAnchor and brokeOff are about the items of a list.
	hasAnchor, brokeOff bool
	// err says why it cannot be used.
	err error
}

// role is what a piece is. A list gives an opening, its items and a closing.
type role int

const (
	wholeDocument role = iota
	// listOpening is the text before the items.
	listOpening
	listItem
	// listClosing is the whole list, without the items that were cut out.
	listClosing
)

func (p *piece) isObject() bool { return p.role == wholeDocument || p.role == listItem }

// cannotBeList is false for a kind that is not known yet.
func cannotBeList(kind string) bool { return kind != "" && !strings.HasSuffix(kind, "List") }

// mayBeList is for a document whose key items has been reached.
func (p *piece) mayBeList() bool {
	return p.role == wholeDocument && !cannotBeList(p.Kind)
}

// maxUncut is how much of a list is kept in one piece once it has an anchor, to which a later item may refer. Only
// programs write larger lists.
const maxUncut = 1 << 20

// keeps leaves an item in its list if it may need, or be needed by, another.
func (p *piece) keeps(item *piece) bool {
	// A password can look like an anchor.
	if item.err != nil || (!p.hasAnchor && item.mayBeSecret() && len(item.keys.data) > 0) {
		return false
	}
	if p.hasAnchor = p.hasAnchor || mayHaveAnchor(item.text); !p.hasAnchor || len(p.text) >= maxUncut {
		return false
	}
	p.text = append(p.text, item.text...)
	return true
}

// lenient accepts what kubectl does. Charts repeat keys.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// parse sets json or err. aliased counts what aliases have added so far.
func (p *piece) parse(aliased *atomic.Int64) {
	if len(p.text) > MaxValues && countValues(p.text) > MaxValues {
		p.err = fmt.Errorf("the document has more than %d values", MaxValues)
	}
	if p.err != nil {
		return
	}
	// JSON is nearly YAML, but the YAML parser is slow, and refuses some of its escapes. An item that reads as JSON up to
	// its kind is checked when it is decoded, which saves a pass over nearly all of a large file.
	p.json, p.TypeMeta = p.text, typeOf(p.text)
	isItem := p.role == listItem && cannotBeList(p.Kind)
	if p.text[0] == '{' && (isItem || jsontext.Value(p.text).IsValid(lenient)) {
		return
	}
	p.parseYAML(aliased)
}

func (p *piece) parseYAML(aliased *atomic.Int64) {
	if p.err = cmp.Or(p.checkAliases(aliased), p.checkEnd()); p.err != nil {
		return
	}
	var err error
	if p.json, err = yaml.YAMLToJSON(p.text); err != nil {
		p.err = p.locate(err)
	}
	p.TypeMeta = typeOf(p.json)
}

// checkEnd makes sure that the piece is one document, since the parser reads the first and drops the rest. Unlike the cutter,
// it takes three characters of Unicode for line ends too.
func (p *piece) checkEnd() error {
	if !bytes.Contains(p.text, []byte("\u0085")) && !bytes.Contains(p.text, []byte("\u2028")) && !bytes.Contains(p.text, []byte("\u2029")) &&
		!opensFlow.Match(p.text) {
		return nil
	}
	decoder := yamlnode.NewDecoder(bytes.NewReader(p.text))
	if decoder.Decode(new(yamlnode.Node)) != nil || errors.Is(decoder.Decode(new(yamlnode.Node)), io.EOF) {
		return nil
	}
	return errors.New("a second document begins within this one; put a line of --- between them, and end lines with LF or CRLF")
}

// opensFlow matches brackets that the cutter has not followed to their end: behind an anchor or a tag, or in an item of a YAML list.
var opensFlow = regexp.MustCompile(`^(\s+\{|\s*[&!])`)

// countValues counts what can begin a value. Commas can only within brackets, and a ConfigMap may hold a table.
func countValues(text []byte) (count int) {
	for _, start := range []string{"\n", "[", "{", "- ", "? ", "-\t", "?\t"} {
		count += bytes.Count(text, []byte(start))
	}
	if bytes.ContainsAny(text, "[{") {
		count += bytes.Count(text, []byte(","))
	}
	return count
}

var helmAction = regexp.MustCompile(`\{\{.*(\.Values\b|\.Release\.|\binclude ")`)

// yamlError leaves out what follows the problem, which quotes the document and so may hold a credential.
var yamlError = regexp.MustCompile("(?s)^(?:yaml: )?(?:line (\\d+): )?(.*?)(?:$|: |`|'\\w)")

// locate turns the parser's line number, which counts from the start of the piece, into the file's.
func (p *piece) locate(err error) error {
	if helmAction.Match(p.text) {
		return errors.New("it seems to be a Helm template; render the chart with: helm template CHART")
	}
	found := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(found[1])
	return lineError{p.line + max(line-1, 0), errors.New("not valid YAML: " + strings.TrimSpace(found[2]))}
}

// anchor also matches some text that only looks like one.
var anchor = regexp.MustCompile(`(^|[\s\[{,:])&[\w-]`)

func mayHaveAnchor(text []byte) bool {
	for i := bytes.IndexByte(text, '&'); i >= 0; i = bytes.IndexByte(text, '&') {
		if anchor.Match(text[max(i-1, 0):min(i+2, len(text))]) {
			return true
		}
		text = text[i+1:]
	}
	return false
}

// checkAliases measures a document before its aliases are written out. The parser's own limit counts values, and so
// misses many aliases of one long string.
func (p *piece) checkAliases(aliased *atomic.Int64) error {
	if !mayHaveAnchor(p.text) {
		return nil
	}
	var root yamlnode.Node
	if err := yamlnode.Unmarshal(p.text, &root); err != nil {
		return p.locate(err)
	}
	// bytesOfValue stands for the memory that even an empty value takes.
	const bytesOfValue = 32
	sizes, added := map[*yamlnode.Node]int64{}, int64(0)
	var measure func(*yamlnode.Node) int64
	measure = func(node *yamlnode.Node) int64 {
		if node.Kind == yamlnode.AliasNode {
			added += sizes[node.Alias]
			return sizes[node.Alias]
		}
		size := int64(bytesOfValue + len(node.Value))
		for _, child := range node.Content {
			size = min(size+measure(child), MaxAliased+1)
		}
		if node.Anchor != "" {
			sizes[node] = size
		}
		return size
	}
	measure(&root)
	if added > 0 && aliased.Add(added) > MaxAliased {
		return fmt.Errorf("%w of %d MiB that YAML aliases may add in all", ErrLimit, MaxAliased>>20)
	}
	return nil
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// typeOf reads JSON only as far as it must. A field that is no string stays empty.
func typeOf(text []byte) (found metav1.TypeMeta) {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(text), lenient)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return found
	}
	for (found.Kind == "" || found.APIVersion == "") && decoder.PeekKind() == '"' {
		var field *string
		switch name, _ := decoder.ReadValue(); string(name) {
		case `"kind"`:
			field = &found.Kind
		case `"apiVersion"`:
			field = &found.APIVersion
		}
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		if field != nil && value.Kind() == '"' {
			unquoted, _ := jsontext.AppendUnquote(nil, value)
			*field = string(unquoted)
		}
	}
	return found
}

// isList is false for a kind such as AllowList, which has no items.
func (p *piece) isList() bool {
	var list struct {
		Items jsontext.Value `json:"items"`
	}
	return strings.HasSuffix(p.Kind, "List") && json.Unmarshal(p.json, &list, lenient) == nil && list.Items != nil
}

func (p *piece) items() ([]jsontext.Value, error) {
	var list struct {
		Items []jsontext.Value `json:"items"`
	}
	if json.Unmarshal(p.json, &list, lenient) != nil {
		return nil, fmt.Errorf("the items of the %s are not a list", p.Kind)
	}
	return list.Items, nil
}
