package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func secret(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n"
}

func secretJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "` + name + `"}}`
}

func places(objects []Object) []string {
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
		"documents":                     {secret("a") + "---\n" + secret("b"), []string{"Secret a (stdin:1)", "Secret b (stdin:5)"}},
		"empty documents":               {"---\n# nothing\n---\n" + secret("a") + "---\n", []string{"Secret a (stdin:4)"}},
		"a comment on the separator":    {secret("a") + "--- # next\n" + secret("b"), []string{"Secret a (stdin:1)", "Secret b (stdin:4)"}},
		"an end marker":                 {secret("a") + "...\n" + secret("b"), []string{"Secret a (stdin:1)", "Secret b (stdin:5)"}},
		"dashes in a value":             {secret("a") + "stringData:\n  x: |\n    ---\n    y\n", []string{"Secret a (stdin:1)"}},
		"CRLF":                          {strings.ReplaceAll(secret("a")+"---\n"+secret("b"), "\n", "\r\n"), []string{"Secret a (stdin:1)", "Secret b (stdin:5)"}},
		"UTF-16":                        {utf16, []string{"Secret a (stdin:1)"}},
		"a JSON stream":                 {secretJSON("a") + "\n\n" + secretJSON("b"), []string{"Secret a (stdin:1)", "Secret b (stdin:3)"}},
		"a list":                        {`{"apiVersion": "v1", "kind": "List", "items": [` + secretJSON("a") + "]}", []string{"Secret a (stdin:1)"}},
		"a typed list":                  {"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", []string{"Pod a (stdin:1)"}},
		"a kind that only ends in List": {"apiVersion: a.example.com/v1\nkind: AllowList\nmetadata: {name: a}\n", []string{"AllowList a (stdin:1)"}},
		"generateName":                  {"apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: run-}\n", []string{"Job run-* (stdin:1)"}},
	} {
		objects, err := Read([]string{Stdin}, false, strings.NewReader(test.input))
		if diff := cmp.Diff(test.want, places(objects)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	for name, test := range map[string]struct{ input, want string }{
		"nothing":             {"# only a comment\n", "stdin has no Kubernetes object"},
		"bad YAML":            {secret("a") + "---\n" + secret("b") + "data: a: b\n", "stdin:8: not valid YAML"},
		"no separator":        {secret("a") + secret("b"), "stdin:1: the document has two kinds"},
		"a tab":               {secret("a") + "data:\n\tx: y\n", "stdin:5: not valid YAML"},
		"broken JSON":         {secretJSON("a") + "\n" + `{"apiVersion": `, "stdin:2: not valid YAML"},
		"plain text":          {"Error: chart not found", "stdin:1: the object has no kind"},
		"a scalar":            {secret("a") + "---\nhello\n", "stdin:5: not a Kubernetes object"},
		"no apiVersion":       {"kind: Secret\nmetadata: {name: a}\n", "the Secret has no valid apiVersion"},
		"a path as version":   {"apiVersion: ../v1\nkind: Secret\nmetadata: {name: a}\n", "the Secret has no valid apiVersion"},
		"no name":             {"apiVersion: v1\nkind: Secret\n", "the Secret has no metadata.name"},
		"a path as name":      {secret("a/b"), `"a/b" cannot be the name of a Secret`},
		"a path as namespace": {secret("a, namespace: x/y"), `"x/y" cannot be the name of a namespace`},
		"a boolean label":     {secret("a, labels: {inject: true}"), "metadata.labels of the Secret is not valid; numbers and booleans need quotes"},
		"a bad item":          {`{"apiVersion": "v1", "kind": "List", "items": [` + secretJSON("a") + ", 3]}", "stdin:1: item 2: not a Kubernetes object"},
		"too many objects":    {strings.Repeat(secretJSON("a"), MaxObjects+1), "more than 10000 objects"},
	} {
		_, err := Read([]string{Stdin}, false, strings.NewReader(test.input))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestEndlessInputIsCutOff(t *testing.T) {
	_, err := Read([]string{Stdin}, false, endless{})
	if err == nil || !strings.Contains(err.Error(), "larger than 64 MiB") {
		t.Errorf("got %v", err)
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
		objects, err := Read([]string{"apps"}, recursive, nil)
		if diff := cmp.Diff(want, places(objects)); diff != "" || err != nil {
			t.Errorf("recursive %t: %v\n%s", recursive, err, diff)
		}
	}
	for path, want := range map[string]string{"empty": "empty has no Kubernetes object", "absent": "no such file", "https://example.com/a.yaml": "is a URL"} {
		if _, err := Read([]string{"apps", path}, false, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(secret("a") + "--- # x\n" + secretJSON("b") + secretJSON("c") + "\n...\n")
	f.Add("apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a, labels: {x: }}\n")
	f.Fuzz(func(t *testing.T, input string) {
		objects, err := Read([]string{Stdin}, false, strings.NewReader(input))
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
