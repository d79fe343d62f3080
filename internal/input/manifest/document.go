package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value, with the number of its first line in the file.
type document struct {
	text []byte
	line int
	// itemType is set for an item that was cut out of a list.
	itemType metav1.TypeMeta
}

// lineError is a syntax error with the number of its line in the file.
type lineError struct {
	line    int
	problem string
}

func (e lineError) Error() string { return e.problem }

var (
	separator     = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	yamlErrorLine = regexp.MustCompile(`(?s)line (\d+): (.*)`)
)

// documents splits a file. The splitter of apimachinery would do, but it does not count lines.
func documents(text []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		for _, part := range splitYAML(text) {
			for _, value := range splitJSON(part) {
				for _, item := range splitList(value) {
					if !yield(item) {
						return
					}
				}
			}
		}
	}
}

func splitYAML(text []byte) []document {
	var parts []document
	start, startLine, offset, number := 0, 1, 0, 0
	for line := range bytes.Lines(text) {
		number++
		if (line[0] == '-' || line[0] == '.') && separator.Match(line) {
			parts = append(parts, document{text: text[start:offset], line: startLine})
			start, startLine = offset+len("---"), number
			if len(bytes.TrimSpace(line)) == len("---") {
				start, startLine = offset+len(line), number+1
			}
		}
		offset += len(line)
	}
	return append(parts, document{text: text[start:], line: startLine})
}

// splitJSON splits JSON objects that follow each other, as jq prints them. The YAML parser would read the first and
// silently drop the rest.
func splitJSON(whole document) []document {
	var values []document
	decoder := newDecoder(whole.text)
	line := whole.line
	for rest := whole.text; ; rest = whole.text[decoder.InputOffset():] {
		trimmed := bytes.TrimLeft(rest, " \t\r\n")
		line += bytes.Count(rest[:len(rest)-len(trimmed)], []byte("\n"))
		value, err := decoder.ReadValue()
		switch {
		case errors.Is(err, io.EOF):
			return values
		case err == nil && value[0] == '{':
			values = append(values, document{text: rest[len(rest)-len(trimmed):][:len(value)], line: line})
			line += bytes.Count(value, []byte("\n"))
		case len(values) == 0:
			return []document{whole}
		default:
			return append(values, document{text: trimmed, line: line})
		}
	}
}

// decoded is a document with its objects, or with the reason why it has none.
type decoded struct {
	document
	objects []*unstructured.Unstructured
	err     error
}

// decodeAll decodes a few documents at a time, side by side, and yields them in order.
func decodeAll(all []document) iter.Seq[decoded] {
	const atOnce = 64
	return func(yield func(decoded) bool) {
		for some := range slices.Chunk(all, atOnce) {
			results := make([]decoded, len(some))
			var decoding sync.WaitGroup
			for i, d := range some {
				decoding.Go(func() {
					objects, err := d.decode()
					results[i] = decoded{d, objects, err}
				})
			}
			decoding.Wait()
			for _, result := range results {
				if !yield(result) {
					return
				}
			}
		}
	}
}

func (d document) decode() ([]*unstructured.Unstructured, error) {
	// The YAML parser would let the second object overwrite the first. Charts repeat other keys, and kubectl accepts that.
	if bytes.Count(d.text, []byte("\nkind:")) > 1 || (bytes.HasPrefix(d.text, []byte("kind:")) && bytes.Contains(d.text, []byte("\nkind:"))) {
		return nil, errors.New("the document has two kinds; put a line of --- between the objects")
	}
	text, err := d.asJSON()
	if err != nil {
		return nil, d.locate(err)
	}
	var value any
	if err := utiljson.Unmarshal(text, &value); err != nil || value == nil {
		return nil, err
	}
	return flatten(value, d.itemType)
}

func (d document) asJSON() ([]byte, error) {
	// JSON is nearly YAML, but the YAML parser refuses some of its escapes.
	if json.Valid(d.text) {
		return d.text, nil
	}
	return yaml.YAMLToJSON(d.text)
}

// locate turns the parser's line number, which counts from the start of the document, into the file's.
func (d document) locate(err error) error {
	found := yamlErrorLine.FindStringSubmatch(err.Error())
	if found == nil {
		return fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	line, _ := strconv.Atoi(found[1])
	return lineError{d.line + line - 1, "not valid YAML: " + found[2]}
}

// flatten returns an object, or the items of a list. The items of a typed list, such as a PodList, may leave out their
// type, and then get itemType.
func flatten(value any, itemType metav1.TypeMeta) ([]*unstructured.Unstructured, error) {
	fields, isMap := value.(map[string]any)
	if !isMap {
		return nil, errors.New("not a Kubernetes object: it needs the fields apiVersion, kind and metadata")
	}
	object := &unstructured.Unstructured{Object: fields}
	if object.GetKind() == "" && object.GetAPIVersion() == "" && itemType.Kind != "" {
		object.SetKind(itemType.Kind)
		object.SetAPIVersion(itemType.APIVersion)
	}
	items, hasItems := fields["items"]
	itemKind, isList := strings.CutSuffix(object.GetKind(), "List")
	if !isList || !hasItems {
		return []*unstructured.Unstructured{object}, check(object)
	}
	list, isSlice := items.([]any)
	if !isSlice && items != nil {
		return nil, fmt.Errorf("the items of the %s are not a list", object.GetKind())
	}
	var objects []*unstructured.Unstructured
	for i, item := range list {
		inner, err := flatten(item, metav1.TypeMeta{Kind: itemKind, APIVersion: object.GetAPIVersion()})
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

// check makes sure of the fields that say where an object goes and which webhooks select it.
func check(object *unstructured.Unstructured) error {
	kind := object.GetKind()
	if kind == "" {
		return errors.New("the object has no kind")
	}
	version, err := schema.ParseGroupVersion(object.GetAPIVersion())
	validGroup := version.Group == "" || len(validation.IsDNS1123Subdomain(version.Group)) == 0
	if err != nil || !validGroup || len(validation.IsDNS1123Label(version.Version)) > 0 {
		return fmt.Errorf("the %s has no valid apiVersion", kind)
	}
	fields, _ := object.Object["metadata"].(map[string]any)
	var meta metav1.ObjectMeta
	for _, field := range []string{"name", "generateName", "namespace", "labels"} {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{field: fields[field]}, &meta); err != nil {
			return fmt.Errorf("metadata.%s of the %s is not valid; numbers and booleans need quotes: %w", field, kind, err)
		}
		if field == "labels" && len(meta.Labels) > 0 {
			// The apiserver reads a null value as empty, where GetLabels would return no labels at all.
			object.SetLabels(meta.Labels)
		}
	}
	switch {
	case object.GetName() == "" && version.Group == "kustomize.config.k8s.io":
		return errors.New("this is the input of kustomize; pipe in the output of kustomize build")
	case object.GetName() == "" && object.GetGenerateName() == "":
		return fmt.Errorf("the %s has no metadata.name", kind)
	case len(content.IsPathSegmentName(object.GetName())) > 0:
		return fmt.Errorf("%q cannot be the name of a %s", object.GetName(), kind)
	case object.GetNamespace() != "" && len(validation.IsDNS1123Label(object.GetNamespace())) > 0:
		return fmt.Errorf("%q cannot be the name of a namespace", object.GetNamespace())
	}
	return nil
}
