package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

func podNamed(name string) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": name}, "spec": map[string]any{"note": "$ a\n```\nError: b\n"}}
}

// namesIn reads as the commands do that take nothing but objects.
func namesIn(t *testing.T, text string) (names string, err error) {
	err = Objects(t.Context(), []string{Stdin}, Options{Stdin: strings.NewReader(text)}, &manifest.Scanner{Visit: func(item *manifest.Item) error {
		object, err := item.Object()
		if err == nil {
			names += object.GetKind() + "/" + object.GetName() + " "
		}
		return err
	}})
	return strings.TrimSpace(names), err
}

func TestWhatSurroundsObjectsDoesNoHarm(t *testing.T) {
	const discovery = "E0304 05:06:07.000001   4242 memcache.go:287] couldn't get resource list for metrics.k8s.io/v1beta1: it is down\n"
	surroundings := map[string]string{
		"bash":               "me@host:~/a$ kubectl get pods -o yaml\n%sme@host:~/a$ kubectl get pods -n b -o yaml\n%sme@host:~/a$ ",
		"a script":           "[root@host ~]# ./save\n%s[root@host ~]# cat more\n%s[root@host ~]#",
		"root":               "# kubectl get pods -o yaml\n%s# kubectl get pods -n b -o yaml\n%s#",
		"zsh":                "me@mac a %% cat a\n%s%% cat b\n%s%%",
		"PowerShell":         "PS C:\\Users\\me> cat a\n%sPS C:\\Users\\me> cat b\n%sC:\\Users\\me>",
		"in colour":          "\x1b]0;me@host\a\x1b[01;32mme@host\x1b[00m$ k get po\n%s\x1b[32m❯\x1b[0m k get po\n%s\x1b(B\x1b[m",
		"set -x":             "+ kubectl get pods\n%s+ kubectl get pods\n%s",
		"warnings":           "Warning: v1 Endpoints is deprecated\n%sNo resources found in b namespace.\n%sError from server (NotFound): pods \"c\" not found\n",
		"discovery":          strings.Repeat(discovery, 8) + "%s" + discovery + "%s" + discovery,
		"Markdown":           "# What happened\n\nMy pods:\n\n```yaml\n%s```\nOutput:\n- and more\n\n---\n~~~\n%s~~~\nThanks!\n",
		"tables":             "$ kubectl get pods\nNAME   READY\n" + strings.Repeat("a      0/1\n", 9) + "$ cat a\n%s$ date\nMon Mar  4\n$ cat b\n%s",
		"prose":              "Here is what I get\n\n%s---\n%s",
		"a here document":    "$ kubectl apply -f - <<EOF\n%s---\n%sEOF\npod/a created\n",
		"joined with a mark": "\ufeff%s\ufeff%s",
	}
	forms := map[string]func(string) string{
		"one object":      func(name string) string { return asYAML(podNamed(name)) },
		"one JSON object": func(name string) string { return asJSON(podNamed(name)) + "\n" },
	}
	for form, write := range listForms {
		forms[form] = func(name string) string { return strings.TrimSuffix(write([]any{podNamed(name)}, "List"), "\n") + "\n" }
	}
	for around, layout := range surroundings {
		for form, write := range forms {
			if around == "root" && !strings.HasPrefix(strings.TrimSpace(write("a")), "apiVersion") {
				continue // Between other forms, a comment divides nothing.
			}
			for encoding, encode := range encodings {
				text := encode(fmt.Sprintf(layout, write("a"), write("b")))
				got := walkOver(t, strings.NewReader(text))
				if diff := cmp.Diff([]map[string]any{podNamed("a"), podNamed("b")}, got.objects); diff != "" || got.damage != nil || got.err != nil {
					t.Fatalf("%s, %s, %s, among logs: %q, %v\n%s", around, form, encoding, got.damage, got.err, diff)
				}
				if names, err := namesIn(t, text); names != "Pod/a Pod/b" || err != nil {
					t.Fatalf("%s, %s, %s: got %q, %v", around, form, encoding, names, err)
				}
			}
		}
	}
}

func TestNoObjectIsLostInSilence(t *testing.T) {
	a, b := asYAML(podNamed("a")), asYAML(podNamed("b"))
	listA, listB := listForms["YAML"]([]any{podNamed("a")}, "List"), listForms["YAML"]([]any{podNamed("b")}, "List")
	both := listForms["YAML"]([]any{podNamed("a"), podNamed("b")}, "List")
	beforeB := func(text, part, with string) string {
		at := strings.LastIndex(text, part)
		return text[:at] + with + text[at+len(part):]
	}
	for name, test := range map[string]struct{ input, wantError string }{
		"lone CR behind a comment":     {strings.ReplaceAll("{kind: List, # a\nitems: ["+asJSON(podNamed("a"))+", # b\n"+asJSON(podNamed("b"))+"]}", "\n", "\r"), ""},
		"less indented than the first": {indented(a, "  ") + b, ""},
		"all indented":                 {indented("```\n"+a+"---\n"+b+"```\n", "   "), ""},
		"appended lists":               {listA + listB, ""},
		"a warning between items":      {beforeB(both, "- apiVersion", "Warning: a\n- apiVersion"), ""},
		"a warning within JSON":        {beforeB(listForms["JSON"]([]any{podNamed("a"), podNamed("b")}, "List"), `"name"`, "\nWarning: a\n \"name\""), ""},
		"Helm's status before":         {"NAME: a\nLAST DEPLOYED: Mon\nMANIFEST:\n---\n# Source: a\n" + a + "---\n" + b, ""},

		"a Unicode line end":     {a + "x: y\u2028---\u2028" + secretJSON("b"), "a second document begins"},
		"an item without a dash": {beforeB(both, "- apiVersion", "  apiVersion"), "the item has two kinds"},
		"a dash too far right":   {"kind: List\nitems:\n" + asYAML([]any{podNamed("a")}) + indented(asYAML([]any{podNamed("b")}), " "), "indented less"},
		"two values in an item":  {"kind: List\nitems:\n- " + secretJSON("a") + " " + secretJSON("b") + "\n", "a second document begins"},
		"a refused request":      {a + "Error from server (Forbidden): no\n", "standard input:10: this is an error from kubectl"},
		"a lost beginning":       {"$ kubectl get pods -o yaml | tail\n    name: a\n" + asYAML([]any{podNamed("b")}), "standard input:2"},
		"quoted in a mail":       {a + "$ cat b\n" + indented(b, "> "), "standard input:11"},
		"a key with a capital":   {"Verify: Answer\nwebhooks: {}\n", "standard input:1: the object has no kind"},
	} {
		names, err := namesIn(t, test.input)
		if test.wantError == "" && (err != nil || names != "Pod/a Pod/b") || test.wantError != "" && !strings.Contains(fmt.Sprint(err), test.wantError) {
			t.Errorf("%s: got %q and %v, want the error %q", name, names, err, test.wantError)
		}
	}
}

func TestTextIsDecodedToo(t *testing.T) {
	const table = "$ kubectl get events\nLAST SEEN   TYPE\n\n5m          Normal\n"
	for encoding, encode := range encodings {
		for input, want := range map[string]string{table: "1 " + table, secret("a") + table: "4 " + table} {
			for _, content := range []io.Reader{strings.NewReader(encode(input)), iotest.OneByteReader(strings.NewReader(encode(input)))} {
				if got := walkOver(t, content); !cmp.Equal(got.texts, []string{want}) || got.damage != nil {
					t.Errorf("%s: got %q and %q", encoding, got.texts, got.damage)
				}
			}
		}
	}
}

func TestObjectsWithoutAType(t *testing.T) {
	const stored = `"metadata": {"name": "a", "resourceVersion": "7"}`
	for fields, want := range map[string]string{
		`"spec": {"containers": []}`:                                           "Pod/a",
		`"spec": {}, "status": {"nodeInfo": {}}`:                               "Node/a",
		`"spec": {"template": {}, "progressDeadlineSeconds": 600}`:             "Deployment/a",
		`"spec": {"template": {}}, "status": {"desiredNumberScheduled": 0}`:    "DaemonSet/a",
		`"spec": {"template": {}, "backoffLimit": 6}`:                          "Job/a",
		`"involvedObject": {"kind": "Pod"}`:                                    "Event/a",
		`"webhooks": [{"clientConfig": {}, "reinvocationPolicy": "Never"}]`:    "MutatingWebhookConfiguration/a",
		`"webhooks": [{"clientConfig": {}}]`:                                   "ValidatingWebhookConfiguration/a",
		`"spec": {"accessModes": [], "resources": {}}, "status": {"phase": 1}`: "PersistentVolumeClaim/a",
	} {
		object := "{" + stored + ", " + fields + "}"
		for _, text := range []string{
			object, `{"metadata": {}, "items": [` + object + "]}", `{"items": [` + object + `], "kind": "List"}`,
			"items:\n- " + object + "\nmetadata: {}\n", "metadata: {}\nitems:\n- " + object + "\n",
		} {
			if names, err := namesIn(t, text); names != want || err != nil {
				t.Errorf("%s: got %q and %v", text, names, err)
			}
			if got := walkOver(t, strings.NewReader(object)); len(got.objects) != 1 {
				t.Errorf("%s, among logs: got %+v", object, got)
			}
		}
	}
	for text, want := range map[string]string{
		`{"metadata": {"name": "a"}, "spec": {"containers": []}}`:       "the object has no kind",
		"items:\n- {" + stored + `, "spec": {"containers": []}}` + "\n": "it may be truncated",
	} {
		if _, err := namesIn(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestASecretsDataIsNeverRead(t *testing.T) {
	huge := strings.Repeat("hunter2", manifest.MaxDocument/6)
	pod := asJSON(podNamed("b"))
	for name, text := range map[string]string{
		"YAML":           "apiVersion: v1\ndata: {a: hunter2}\nkind: Secret\nmetadata: {name: a}\nstringData:\n  b: hunter2\n---\n" + pod,
		"JSON":           `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "hunter2"}}` + pod,
		"malformed YAML": "apiVersion: v1\ndata:\n  a: *hunter2: {\n\tb\nkind: Secret # a\nmetadata: [\n---\n" + pod,
		"malformed JSON": `{"items": [{"apiVersion": "v1", "data": {"a" "hunter2" 3}, "kind": "Secret", "metadata": {"name": "a"}}, ` + pod + `], "kind": "List"}`,
		"like an anchor": "kind: List\nitems:\n- stringData:\n    a: x &hunter2 b: c\n  apiVersion: v1\n  kind: Secret\n  metadata: {name: a}\n- " + pod + "\n",
		"a typed list":   "apiVersion: v1\nitems:\n- data: {a: *hunter2}\n  metadata: {name: a}\nkind: SecretList\n---\n" + pod,
		"huge YAML":      "apiVersion: v1\ndata:\n  a: " + huge + "\nkind: Secret\n---\n" + pod,
		"huge in a list": "apiVersion: v1\nitems:\n- data:\n    a: " + huge + "\n  kind: Secret\n- " + pod + "\nkind: List\n",
		"huge JSON":      `{"apiVersion": "v1", "items": [{"data": {"a": "` + huge + `"}, "kind": "Secret"}, ` + pod + `], "kind": "List"}`,
	} {
		got := walkOver(t, strings.NewReader(text))
		if all := fmt.Sprint(got); strings.Contains(all, "hunter2") || !strings.Contains(all, "name:b") || got.damage != nil || got.err != nil {
			t.Errorf("%s: got %.500s", name, all)
		}
	}
}

func TestARefusalSaysWhatTheFileSeemsToBe(t *testing.T) {
	for text, want := range map[string]string{
		"<!DOCTYPE html>\n<html>":                                            "it seems to be a web page; download",
		"\x89PNG\r\n\x1a\n\x00\x00":                                          "it seems to be an image",
		"a\x00p\x00i\x00V\x00e\x00r\x00s\x00i\x00":                           "it seems to be UTF-16 without a byte order mark",
		"NAME: a\nLAST DEPLOYED: Mon\n":                                      "it seems to be Helm's output",
		"NAME   READY\na      1/1\n":                                         "it seems to be a table from kubectl get",
		"\xfd7zXZ\x00\x00":                                                   "xz --decompress",
		"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Values.name }}\n": "it seems to be a Helm template",
	} {
		if _, err := namesIn(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzPasted(f *testing.F) {
	f.Add("\x1b[1m$ kubectl get pods\r\r\nWarning: a\r" + secret("a") + "```\nprose\n" + secretJSON("b") + "\nError: c\n")
	f.Add("---\ninsertId: a\ntextPayload: b\n$ c\n---\n- [\n")
	f.Add("items:\n- data: {}\n  metadata: {uid: a, name: a}\n  spec: {containers: []}\nWarning: a\n- {}\nmetadata: {}\n")
	f.Fuzz(func(t *testing.T, input string) {
		whole := walkOver(t, strings.NewReader(input))
		inParts := walkOver(t, iotest.OneByteReader(strings.NewReader(input)))
		if fmt.Sprint(whole) != fmt.Sprint(inParts) {
			t.Errorf("got %v at once, and %v in parts", whole, inParts)
		}
		for _, text := range whole.texts {
			if strings.ContainsAny(text, "\r\x1b") {
				t.Errorf("%q is not decoded", text)
			}
		}
	})
}

func TestAFileWithNULsAmongObjectsIsNotPassedOver(t *testing.T) {
	folder, pod := t.TempDir(), asYAML(podNamed("a"))
	withoutMark := strings.Join(strings.Split(pod, ""), "\x00") + "\x00"
	for name, text := range map[string]string{"a.yaml": pod, "b.yaml": withoutMark} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := Manifests(t.Context(), []string{folder}, false, nil); !errors.Is(err, manifest.ErrNotText) {
		t.Errorf("in a folder: got %v", err)
	}
	if _, err := namesIn(t, pod+"$ cat b\n"+withoutMark); !errors.Is(err, manifest.ErrNotText) {
		t.Errorf("after a prompt: got %v", err)
	}
}
