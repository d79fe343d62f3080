package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

// Item is a document or an item of a list, not yet decoded. Its type may be empty.
type Item struct {
	metav1.TypeMeta
	File string
	// Line is where it begins.
	Line int
	// Listed is true if it stands in a list.
	Listed bool

	piece   *piece
	aliased *atomic.Int64
}

var decoding = json.JoinOptions(lenient, json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(decodeTime), json.UnmarshalFromFunc(decodeWhole[int32]), json.UnmarshalFromFunc(decodeWhole[int64]),
)))

// decodeTime takes one step. The type's own method starts a second decoder, and times are a third of an Event.
func decodeTime(decoder *jsontext.Decoder, into *metav1.Time) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	parsed, err := time.Parse(time.RFC3339, token.String())
	into.Time = parsed.Local()
	return err
}

// decodeWhole also takes 1.0, as programs write that have only one type of number.
func decodeWhole[N int32 | int64](decoder *jsontext.Decoder, into *N) error {
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(string(value), ".0"), 10, reflect.TypeFor[N]().Bits())
	*into = N(n)
	return err
}

// Decode sets the fields that into has, and passes over the rest.
func (i *Item) Decode(into any) error {
	err := json.Unmarshal(i.piece.json, into, decoding)
	// It only began like JSON.
	if errors.As(err, new(*jsontext.SyntacticError)) {
		if i.piece.parseYAML(i.aliased); i.piece.err != nil {
			return i.piece.err
		}
		err = json.Unmarshal(i.piece.json, into, decoding)
	}
	// The error itself may quote the value.
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		field := strings.ReplaceAll(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "/", ".")
		if errors.As(err, new(*time.ParseError)) {
			return fmt.Errorf("a time of the %s is not written as in 2026-01-31T08:00:00Z: %s", i.Kind, field)
		}
		return fmt.Errorf("a field of the %s has the wrong type: %s", i.Kind, field)
	}
	return err
}

// Mentions reports whether plain words stand anywhere in it. That is much cheaper than to decode it.
func (i *Item) Mentions(words string) bool { return bytes.Contains(i.piece.json, []byte(words)) }

// StrictJSON returns it as JSON, unless its YAML repeats a key.
func (i *Item) StrictJSON() ([]byte, error) {
	if text := i.piece.text; text != nil && !jsontext.Value(text).IsValid(lenient) {
		return yaml.YAMLToJSONStrict(text)
	}
	return i.piece.json, nil
}

// Object is one object of a manifest.
type Object struct {
	*unstructured.Unstructured
	File string
	// Line is where it begins.
	Line int
}

// String names the object and its place, as in "Secret app (app.yaml:3)".
func (o Object) String() string {
	name := o.GetName()
	if name == "" {
		name = o.GetGenerateName() + "*"
	}
	return fmt.Sprintf("%s %s (%s:%d)", o.GetKind(), name, o.File, o.Line)
}

// Object decodes some of its fields, or all of them if none is named. It fails unless an apiserver
// could tell where the object goes.
func (i *Item) Object(only ...string) (Object, error) {
	var fields map[string]jsontext.Value
	if err := i.Decode(&fields); err != nil {
		return Object{}, err
	}
	object := &unstructured.Unstructured{Object: map[string]any{}}
	for name, text := range fields {
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		// This decoder keeps whole numbers apart from the others, as the apiserver's does.
		var value any
		if err := utiljson.Unmarshal(text, &value); err != nil {
			return Object{}, fmt.Errorf("%s is not valid: %w", name, err)
		}
		object.Object[name] = value
	}
	if i.Kind != "" {
		object.SetKind(i.Kind)
		object.SetAPIVersion(i.APIVersion)
	}
	return Object{Unstructured: object, File: i.File, Line: i.Line}, check(object)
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
