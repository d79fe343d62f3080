package resource

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// fields is an object of any kind, or a part of one. A field that is absent or has another type reads as empty.
type fields map[string]any

// get follows a path such as spec.sourceRef.name.
func (f fields) get(path string) any {
	var value any = map[string]any(f)
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

func (f fields) text(path string) string {
	text, _ := f.get(path).(string)
	return text
}

func (f fields) isTrue(path string) bool { return f.get(path) == true }

func (f fields) number(path string) (_ int64, found bool) {
	switch n := f.get(path).(type) {
	case int64:
		return n, true
	case float64:
		return int64(n), true
	}
	return 0, false
}

func (f fields) time(path string) time.Time {
	t, _ := time.Parse(time.RFC3339, f.text(path))
	if t.Unix() <= 0 {
		return time.Time{} // The default of some schemas is dated 1970.
	}
	return t.UTC()
}

func (f fields) part(path string) fields {
	part, _ := f.get(path).(map[string]any)
	return part
}

func (f fields) list(path string) []fields {
	items, _ := f.get(path).([]any)
	var parts []fields
	for _, item := range items {
		if part, isObject := item.(map[string]any); isObject {
			parts = append(parts, part)
		}
	}
	return parts
}

func (f fields) texts(path string) map[string]string {
	texts := map[string]string{}
	for name, value := range f.part(path) {
		texts[name], _ = value.(string)
	}
	return texts
}

// key reads a reference with a name, and perhaps a kind, a group and a namespace. It is zero if that names nothing.
func (f fields) key(defaultKind, defaultNamespace string) Key {
	kind, namespace, name := cmp.Or(f.text("kind"), defaultKind), cmp.Or(f.text("namespace"), defaultNamespace), f.text("name")
	if kind == "" || name == "" {
		return Key{}
	}
	if group := cmp.Or(f.text("apiGroup"), f.text("group")); group != "" {
		return KeyOf(KindName(schema.GroupKind{Group: group, Kind: kind}), namespace, name)
	}
	return KeyIn(f.text("apiVersion"), kind, namespace, name)
}

// keys returns the objects that some references name.
func (f fields) keys(references []reference, own Key) (keys []Key) {
	for _, ref := range references {
		switch name := f.text(ref.path); {
		case name != "":
			keys = appendKey(keys, KeyOf(ref.kind, own.Namespace, name))
		case ref.orOwnName:
			keys = appendKey(keys, KeyOf(ref.kind, own.Namespace, own.Name))
		default:
			keys = appendKey(keys, f.part(ref.path).key(ref.kind, own.Namespace))
		}
	}
	return keys
}

// maxLinks bounds each list of an object's links. A release's own objects are all kept, since any one may be what it waits for.
const maxLinks = 64

func appendKey(keys []Key, key Key) []Key {
	if key.IsZero() || len(keys) == maxLinks || slices.Contains(keys, key) {
		return keys
	}
	return append(keys, key)
}

// references finds the fields whose names end in Ref or Refs, and that say which kind they mean.
func (f fields) references(namespace string, depth int, found []Key) []Key {
	const maxDepth = 6
	if depth == maxDepth {
		return found
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		isReference := strings.HasSuffix(name, "Ref") || strings.HasSuffix(name, "Refs")
		kind := ""
		if strings.Contains(strings.ToLower(name), "secret") {
			kind = KindSecret
		}
		for _, part := range append(f.list(name), f.part(name)) {
			switch {
			case name == connectionSecret:
			case isReference:
				found = appendKey(found, part.key(kind, namespace))
			default:
				found = part.references(namespace, depth+1, found)
			}
		}
	}
	return found
}

// connectionSecret is the field in which every Crossplane resource names the Secret that it makes.
const connectionSecret = "writeConnectionSecretToRef"
