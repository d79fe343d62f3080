package input

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

func secret(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n"
}

func secretJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "` + name + `"}}`
}

func places(objects []manifest.Object) []string {
	var found []string
	for _, object := range objects {
		found = append(found, object.String())
	}
	return found
}

func TestObjectsKeepTheirPlace(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret("a"))
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		input string
		want  []string
	}{
		"documents":                        {secret("a") + "---\n" + secret("b"), []string{"Secret a (standard input:1)", "Secret b (standard input:5)"}},
		"empty documents":                  {"---\n# nothing\n---\n" + secret("a") + "---\n", []string{"Secret a (standard input:4)"}},
		"a comment on the separator":       {secret("a") + "--- # next\n" + secret("b"), []string{"Secret a (standard input:1)", "Secret b (standard input:5)"}},
		"an end marker":                    {secret("a") + "...\n" + secret("b"), []string{"Secret a (standard input:1)", "Secret b (standard input:5)"}},
		"dashes in a value":                {secret("a") + "stringData:\n  x: |\n    ---\n    y\n", []string{"Secret a (standard input:1)"}},
		"CRLF":                             {strings.ReplaceAll(secret("a")+"---\n"+secret("b"), "\n", "\r\n"), []string{"Secret a (standard input:1)", "Secret b (standard input:5)"}},
		"UTF-16":                           {utf16, []string{"Secret a (standard input:1)"}},
		"a JSON stream":                    {secretJSON("a") + "\n\n" + secretJSON("b"), []string{"Secret a (standard input:1)", "Secret b (standard input:3)"}},
		"a list":                           {`{"apiVersion": "v1", "kind": "List", "items": [` + secretJSON("a") + "]}", []string{"Secret a (standard input:1)"}},
		"a typed list":                     {"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", []string{"Pod a (standard input:4)"}},
		"a kind that only ends in List":    {"apiVersion: a.example.com/v1\nkind: AllowList\nmetadata: {name: a}\n", []string{"AllowList a (standard input:1)"}},
		"lone CR":                          {strings.ReplaceAll(secret("a")+"---\n"+secret("b"), "\n", "\r"), []string{"Secret a (standard input:1)", "Secret b (standard input:5)"}},
		"JSON between separators":          {"---\n" + secretJSON("a") + "\n---\n# b\n" + secretJSON("b"), []string{"Secret a (standard input:2)", "Secret b (standard input:5)"}},
		"flow style":                       {"{apiVersion: v1, kind: Secret, # it's }\n metadata: {name: a, annotations: {x: 'it''s }', y: it's}}}", []string{"Secret a (standard input:1)"}},
		"an anchor in another item":        {"apiVersion: v1\nitems:\n- &base {apiVersion: v1, kind: Secret, metadata: {name: a}}\n- <<: *base\n  metadata: {name: b}\nkind: List\n", []string{"Secret a (standard input:1)", "Secret b (standard input:1)"}},
		"a list in a list":                 {`{"kind": "List", "items": [{"kind": "List", "items": [` + secretJSON("a") + "]}]}", []string{"Secret a (standard input:1)"}},
		"an empty list":                    {"apiVersion: v1\nitems: []\nkind: List\n---\napiVersion: v1\nitems: null\nkind: List\n---\n" + secret("a"), []string{"Secret a (standard input:9)"}},
		"a quoted kind before the items":   {`"kind" : "List"` + "\nitems:\n- " + secretJSON("a") + "\n", []string{"Secret a (standard input:3)"}},
		"an anchor in a flow list":         {"{items: [&a {apiVersion: v1, kind: Secret, metadata: {name: a}}, {<<: *a, metadata: {name: b}}], kind: List}", []string{"Secret a (standard input:1)", "Secret b (standard input:1)"}},
		"an item that only begins as JSON": {`{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a",}}]}`, []string{"Secret a (standard input:1)"}},
		"items in another kind":            {"apiVersion: a.example.com/v1\nkind: Menu\nmetadata: {name: a}\nitems:\n- soup\n---\n" + `{"apiVersion": "a.example.com/v1", "kind": "Menu", "metadata": {"name": "b"}, "items": ["soup"]}`, []string{"Menu a (standard input:1)", "Menu b (standard input:7)"}},
		"a directive":                      {"%YAML 1.1\n---\n" + secret("a"), []string{"Secret a (standard input:3)"}},
		"generateName":                     {"apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: run-}\n", []string{"Job run-* (standard input:1)"}},
	} {
		objects, err := Manifests(t.Context(), []string{Stdin}, false, strings.NewReader(test.input))
		if diff := cmp.Diff(test.want, places(objects)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	for name, test := range map[string]struct{ input, want string }{
		"nothing":                      {"# only a comment\n", "standard input has no Kubernetes object"},
		"bad YAML":                     {secret("a") + "---\n" + secret("b") + "data: a: b\n", "standard input:8: not valid YAML"},
		"no separator":                 {secret("a") + secret("b"), "standard input:1: the document has two kinds"},
		"a tab":                        {secret("a") + "data:\n\tx: y\n", "standard input:5: not valid YAML"},
		"broken JSON":                  {secretJSON("a") + "\n" + `{"apiVersion": `, "standard input:2: it is truncated"},
		"plain text":                   {"Error: chart not found", "standard input:1: this is an error from kubectl or a similar tool"},
		"a scalar":                     {secret("a") + "---\nhello\n", "standard input:5: not a Kubernetes object"},
		"no apiVersion":                {"kind: Secret\nmetadata: {name: a}\n", "the Secret has no valid apiVersion"},
		"a path as version":            {"apiVersion: ../v1\nkind: Secret\nmetadata: {name: a}\n", "the Secret has no valid apiVersion"},
		"no name":                      {"apiVersion: v1\nkind: Secret\n", "the Secret has no metadata.name"},
		"a path as name":               {secret("a/b"), `"a/b" cannot be the name of a Secret`},
		"a path as namespace":          {secret("a, namespace: x/y"), `"x/y" cannot be the name of a namespace`},
		"a boolean label":              {secret("a, labels: {inject: true}"), "metadata.labels of the Secret is not valid; numbers and booleans need quotes"},
		"a bad item":                   {`{"apiVersion": "v1", "kind": "List", "items": [` + secretJSON("a") + ", 3]}", "standard input:1: not a Kubernetes object"},
		"a bad line in an item":        {"kind: List\nitems:\n- " + secretJSON("a") + "\n- kind: Pod\n  spec: a: b\n", "standard input:5: not valid YAML"},
		"a bad line after the items":   {"items:\n- " + secretJSON("a") + "\n- " + secretJSON("b") + "\nkind: List\nx: a: b\n", "standard input:5: not valid YAML"},
		"a truncated YAML list":        {"apiVersion: v1\nitems:\n- " + secretJSON("a") + "\n- kind: Pod\n", "the list has no kind; it may be truncated"},
		"a truncated JSON list":        {`{"kind": "List", "items": [` + secretJSON("a") + ",\n", "standard input:2: it is truncated"},
		"a bad JSON item":              {`{"kind": "List", "items": [` + "\n" + `{"apiVersion": "v1", "kind": "Pod", "metadata": "a" "b"}]}`, "standard input:2: not valid YAML"},
		"a control character in a key": {"{\"a\x00\": 1}", "not valid YAML"},
		"a missing comma":              {`{"kind": "List", "items": [` + secretJSON("a") + secretJSON("b") + "]}", "a comma is missing"},
		"two quoted kinds":             {strings.ReplaceAll(secret("a")+secret("b"), "kind", `"kind"`), "two kinds"},
		"items before another kind":    {"items: [" + secretJSON("a") + "]\nkind: Menu\n", "the Menu has items"},
		"a dump cut within a log":      {secret("a") + "==== START logs for a\nb\n", "standard input:6: it is truncated"},
		"items that are no list":       {"kind: List\nitems: 3\n", "the items of the List are not a list"},
		"too many objects":             {strings.Repeat(secretJSON("a"), MaxManifests+1), "limit of 10000 objects"},
	} {
		_, err := Manifests(t.Context(), []string{Stdin}, false, strings.NewReader(test.input))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestEndlessInputIsCutOff(t *testing.T) {
	_, err := Manifests(t.Context(), []string{Stdin}, false, endless{})
	if !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	many := strings.Repeat
	doubling := secret("a") + "x0: &x0 [a, a]\n"
	for i := range 70 {
		doubling += fmt.Sprintf("x%d: &x%[1]d [*x%d, *x%[2]d]\n", i+1, i)
	}
	for name, test := range map[string]struct{ input, want string }{
		"aliases of a long string":  {secret("a") + "a: &a " + many("x", 100_000) + "\nb: [" + many("*a,", 10_000) + "]", "16 MiB that YAML aliases may add"},
		"aliases of aliases":        {doubling, "16 MiB that YAML aliases may add"},
		"aliases in many documents": {many(secret("a")+"a: &a "+many("x", 10_000)+"\nb: ["+many("*a,", 100)+"]\n---\n", 20), "16 MiB that YAML aliases may add"},
		"empty documents":           {secret("a") + many("---\n", manifest.MaxDocuments+1), "1000000 documents"},
		"many values":               {secret("a") + "x: [" + many("1,", manifest.MaxValues) + "]", "more than 300000 values"},
		"one key many times":        {"{" + many(`"items":[],`, manifest.MaxValues) + "}", "more than 300000 values"},
		"many brackets":             {secret("a") + "x: [" + many("[[[[]]]],", manifest.MaxValues/4) + "]", "more than 300000 values"},
		"many dashes":               {secret("a") + "x:\n" + many("- - - - a\n", manifest.MaxValues/4), "more than 300000 values"},
		"one large item":            {`{"items": [{"a": "` + many("x", manifest.MaxDocument) + `"}]}`, "larger than 16 MiB"},
		"deep YAML":                 {secret("a") + "x: " + many("[", 10_001), "exceeded max depth of 10000"},
		"deep JSON":                 {`{"x":` + many("[", 10_001) + many("]", 10_001) + "}", "exceeded max depth of 10000"},
		"lists in lists":            {many(`{"kind":"List","items":[`, 4) + secretJSON("a") + many("]}", 4), "more than 3 lists"},
		"nothing but space":         {`{"items": [` + many(many(" ", 1000)+"\n", 70_000), "64 MiB of objects"},
	} {
		_, err := Manifests(t.Context(), []string{Stdin}, false, strings.NewReader(test.input))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestAFileThatIsTooLargeIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.yaml")
	if err := errors.Join(os.WriteFile(path, []byte("not: valid: YAML\n---\n"), 0o644), os.Truncate(path, MaxManifestBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Manifests(t.Context(), []string{path}, false, nil); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorQuotesNoValue(t *testing.T) {
	for _, text := range []string{"data: {x: !!int hunter2}\n", "data: {{a: hunter2}: b}\n", "data: {null: hunter2}\n", "data: *hunter2\n"} {
		_, err := Manifests(t.Context(), []string{Stdin}, false, strings.NewReader(secret("a")+text))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"apps/a.yaml": secret("a"), "apps/b.json": secretJSON("b"), "apps/README.md": "# Apps", "apps/more/c.yml": secret("c"), "empty/README.md": "",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	top := []string{"Secret a (apps/a.yaml:1)", "Secret b (apps/b.json:1)"}
	for recursive, want := range map[bool][]string{false: top, true: append(top, "Secret c (apps/more/c.yml:1)")} {
		objects, err := Manifests(t.Context(), []string{"apps"}, recursive, nil)
		if diff := cmp.Diff(want, places(objects)); diff != "" || err != nil {
			t.Errorf("recursive %t: %v\n%s", recursive, err, diff)
		}
	}
	for path, want := range map[string]string{"empty": "empty has no Kubernetes object", "absent": "no such file", "https://example.com/a.yaml": "is a URL"} {
		if _, err := Manifests(t.Context(), []string{"apps", path}, false, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(secret("a") + "--- # x\n" + secretJSON("b") + secretJSON("c") + "\n...\n")
	f.Add("apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a, labels: {x: }}\n")
	pod := map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "a"}}
	for _, write := range listForms {
		f.Add(write([]any{pod, pod}, "List") + "\n==== START logs for a\nb\n==== END logs for a\n---\na: &a [b]\nc: *a\n")
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, damage := range walkOver(t, strings.NewReader(input)).damage {
			if strings.ContainsFunc(damage, func(r rune) bool { return r < ' ' }) {
				t.Errorf("unsafe text %q", damage)
			}
		}
		objects, err := Manifests(t.Context(), []string{Stdin}, false, strings.NewReader(input))
		if (err == nil) == (len(objects) == 0) {
			t.Errorf("%d objects, and the error %v", len(objects), err)
		}
		for _, object := range objects {
			if object.GetKind() == "" || object.Line < 1 || object.Line > 1+len(input) {
				t.Errorf("read %s", object)
			}
		}
	})
}
