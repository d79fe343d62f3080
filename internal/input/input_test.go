package input

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
	"sigs.k8s.io/yaml/kyaml"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

// walked is all that a Walk gave.
type walked struct {
	objects []map[string]any
	// texts begin with the number of their first line.
	texts, damage []string
	err           error
}

func walkOver(t *testing.T, content io.Reader) (got walked) {
	got.err = Walk(t.Context(), []string{Stdin}, Options{Stdin: content}, Visitor{
		Objects: &manifest.Scanner{Visit: func(item *manifest.Item) error {
			object, err := item.Object()
			if err == nil {
				got.objects = append(got.objects, object.Object)
			}
			return err
		}},
		Text: func(text *Text) {
			all, _ := io.ReadAll(text)
			got.texts = append(got.texts, fmt.Sprintf("%d %s", text.FirstLine, all))
		},
		Damaged: func(damage Damage) error {
			got.damage = append(got.damage, damage.Error())
			return nil
		},
	})
	return got
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func asYAML(value any) string { return string(must(yaml.Marshal(value))) }
func asJSON(value any) string { return string(must(json.Marshal(value))) }

func indented(text, by string) string {
	return regexp.MustCompile(`(?m)^.`).ReplaceAllString(text, by+"$0")
}

// listForms write a list's items and its kind.
var listForms = map[string]func(items []any, kind string) string{
	"JSON": func(items []any, kind string) string { return asJSON(listOf(items, kind)) },
	"indented JSON": func(items []any, kind string) string {
		return string(must(json.MarshalIndent(listOf(items, kind), "", "\t")))
	},
	"JSON with the items last": func(items []any, kind string) string {
		return fmt.Sprintf(`{"kind": %q, "apiVersion": "v1", "items": %s}`, kind, asJSON(items))
	},
	"JSON with the items first": func(items []any, kind string) string {
		return fmt.Sprintf(`{"items": %s, "kind": %q, "apiVersion": "v1"}`, asJSON(items), kind)
	},
	"YAML": func(items []any, kind string) string { return asYAML(listOf(items, kind)) },
	"YAML with the items first": func(items []any, kind string) string {
		return "# A comment\n---\nitems: # and another\n\n" + indented(asYAML(items), "  ") + "apiVersion: v1\nkind: " + kind
	},
	"YAML with the items last": func(items []any, kind string) string {
		return "kind: " + kind + "\napiVersion: v1\nitems:\n" + asYAML(items)
	},
	"YAML that is all indented": func(items []any, kind string) string { return indented(asYAML(listOf(items, kind)), "   ") },
	"YAML with four spaces":     func(items []any, kind string) string { return string(must(yamlv3.Marshal(listOf(items, kind)))) },
	"YAML with lone dashes": func(items []any, kind string) string {
		return strings.ReplaceAll(asYAML(listOf(items, kind)), "\n- ", "\n-\n  ")
	},
	"YAML with items in brackets": func(items []any, kind string) string {
		return "apiVersion: v1\nitems: " + asJSON(items) + "\nkind: " + kind + "\n"
	},
	"KYAML": func(items []any, kind string) string {
		return string(must(new(kyaml.Encoder).Marshal(listOf(items, kind))))
	},
}

func listOf(items []any, kind string) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": kind, "items": items, "metadata": map[string]any{"kind": "no"}}
}

var encodings = map[string]func(string) string{
	"plain":           func(text string) string { return text },
	"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"no-break spaces": func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
	"CR":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"CR twice":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r\r\n") },
	"UTF-8 mark":      func(text string) string { return "\ufeff" + text },
	"UTF-16": func(text string) string {
		return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text))
	},
	"gzip": gzipped,
}

func TestEveryFormOfAListGivesItsItems(t *testing.T) {
	misleading := rapid.SampledFrom([]string{
		"- a", "items:", "kind: List", "---", "...", "\n", " ", "#", `"`, "'", `\`, "{", "}", "[", "]", ",", ": ", "&a", "*a", "ä", strings.Repeat("x", 1100),
	})
	rapid.Check(t, func(rt *rapid.T) {
		var want []map[string]any
		var typed, untyped []any
		for i := range rapid.IntRange(1, 4).Draw(rt, "items") {
			// The libraries that write these forms do not all keep space at either end.
			note := "a" + strings.Join(rapid.SliceOfN(misleading, 0, 8).Draw(rt, "note"), "") + "z"
			metadata, spec := map[string]any{"name": fmt.Sprint("p", i)}, map[string]any{"items": []any{note}, "kind": note}
			want = append(want, map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
			typed, untyped = append(typed, want[i]), append(untyped, map[string]any{"metadata": metadata, "spec": spec})
		}
		encoding := rapid.SampledFrom(slices.Sorted(maps.Keys(encodings))).Draw(rt, "encoding")
		for form, write := range listForms {
			for kind, items := range map[string][]any{"List": typed, "PodList": untyped} {
				text := write(items, kind)
				got := walkOver(t, iotest.OneByteReader(strings.NewReader(encodings[encoding](text))))
				if diff := cmp.Diff(walked{objects: want}, got, cmp.AllowUnexported(got)); diff != "" {
					rt.Fatalf("%s, %s:\n%s\n%s", form, kind, text, diff)
				}
			}
		}
	})
}

// A reader that fails before its end shows that the first objects came before the rest was read.
func TestAListIsStreamed(t *testing.T) {
	pod := map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "a"}, "spec": map[string]any{"x": strings.Repeat("x", 10_000)}}
	items := slices.Repeat([]any{pod}, 100)
	for form, write := range listForms {
		text := strings.NewReader(write(items, "List"))
		enough := errors.New("enough")
		err := Objects(t.Context(), []string{Stdin}, Options{Stdin: text}, &manifest.Scanner{Visit: func(*manifest.Item) error { return enough }})
		if !errors.Is(err, enough) || text.Len() < int(text.Size())/2 {
			t.Errorf("%s: got %v with %d of %d bytes left", form, err, text.Len(), text.Size())
		}
	}
}

func TestATruncatedListGivesOnlyWholeItems(t *testing.T) {
	pod := map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "a"}, "status": map[string]any{"phase": "Running"}}
	for _, form := range []string{"JSON", "indented JSON", "YAML", "KYAML"} {
		text := listForms[form]([]any{pod, pod, pod}, "List")
		cut := text[:strings.LastIndex(text, "Running")+len("Run")]
		for how, content := range map[string]io.Reader{
			"cut": strings.NewReader(cut), "failing": io.MultiReader(strings.NewReader(cut), iotest.ErrReader(io.ErrUnexpectedEOF)),
		} {
			got := walkOver(t, content)
			if got.err != nil || !cmp.Equal(got.objects, []map[string]any{pod, pod}) || len(got.damage) != 1 || !strings.Contains(got.damage[0], "truncated") {
				t.Errorf("%s, %s: got %+v", form, how, got)
			}
		}
	}
}

func TestObjectsAreToldFromLogs(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for text, want := range map[string]bool{
		`{"spec": {"a": "` + long + `"}, "metadata": {"name": "a"}, "kind": "Pod", "apiVersion": "v1"}`:                true,
		"data:\n  a: " + long + "\nmetadata: {name: a}\nkind: ConfigMap\napiVersion: v1\n":                             true,
		strings.Repeat("# A licence\n", 5000) + secret("a"):                                                            true,
		"%YAML 1.1\n---\n" + secret("a"):                                                                               true,
		`{"items": [{"data": {}, "metadata": {"resourceVersion": "1"}}], "kind": "ConfigMapList", "apiVersion": "v1"}`: true,
		secret("a") + "\tdamaged: true\n":                                                                              true,

		`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a"}`:                        false,
		`{"items":[{"annotations":{},"apiVersion":"audit.k8s.io/v1"}],"kind":"EventList"}`:     false,
		`{"ts":1,"caller":"a.go:1","msg":"Event occurred","kind":"Pod","apiVersion":"v1"}`:     false,
		`{"items": [{"metadata": {"pod": "a"}, "message": "I0304 05:06:07 apiVersion"}]}`:      false,
		"Name: a\nNamespace: b\nLabels: <none>\n\nData\n====\npod.yaml:\n----\n" + secret("a"): false,
		"$ kubectl logs a\nI0304 05:06:07.000001       1 a.go:1] metadata\n":                   false,
		"apiVersion: audit.k8s.io/v1\nkind: Policy\n":                                          false,
		strings.Repeat("node: I0304 05:06:07.000001 1 a.go:1] A message\n", 200) + secret("a"): false,
	} {
		got := walkOver(t, strings.NewReader(text))
		if holdsObjects := len(got.texts) == 0; holdsObjects != want || (!want && got.texts[0] != "1 "+text) {
			t.Errorf("%.80q: holds objects: %t, want %t and the whole text", text, holdsObjects, want)
		}
	}
}

func TestADumpGivesItsObjectsAndItsLogs(t *testing.T) {
	const tail = " logs for container a of pod b/c ====\n"
	first, second := "==== START"+tail+"kind: Pod\n{\n==== END"+tail, "==== START"+tail+"no newline==== END"+tail
	for form, test := range map[string]struct{ a, b, damaged string }{
		"JSON": {secretJSON("a") + "\n\n\n", secretJSON("b") + "\n", `{"kind": "Secret", "x": [` + "\n"},
		"YAML": {secret("a"), "---\n" + secret("b"), "a: b: c\n"},
	} {
		got := walkOver(t, strings.NewReader(test.a+first+test.damaged+second+test.b+"Cluster info dumped to standard output\n"))
		if diff := cmp.Diff([]string{"4 " + first, "9 " + second}, got.texts); diff != "" || len(got.objects) != 2 || got.err != nil {
			t.Errorf("%s: got %v and %v\n%s", form, got.objects, got.err, diff)
		}
		if len(got.damage) != 1 || !strings.HasPrefix(got.damage[0], "standard input:8: ") {
			t.Errorf("%s: the damage is %q", form, got.damage)
		}
	}
}

func TestAFileOfNothingButDamageIsRefused(t *testing.T) {
	got := walkOver(t, strings.NewReader(`{"apiVersion": "v1", "kind": "PodList", "items": [`+strings.Repeat("{},", 20_000)+"{}]}"))
	if !errors.Is(got.err, ErrLimit) || !strings.Contains(got.err.Error(), "has no metadata.name") || len(got.damage) != 10_000 {
		t.Errorf("got %v after %d warnings", got.err, len(got.damage))
	}
}
