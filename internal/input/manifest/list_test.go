package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestALargeListGivesWhatASmallOneDoes(t *testing.T) {
	const count = 40
	var items []map[string]any
	for i := range count {
		note := "- a line that looks like an item\nitems:\n\n" + strings.Repeat("x", largeList/count)
		items = append(items, map[string]any{"metadata": map[string]any{"name": fmt.Sprint("p", i), "annotations": map[string]any{"note": note}}})
	}
	list := map[string]any{"apiVersion": "v1", "kind": "PodList", "items": items, "metadata": map[string]any{"kind": "no"}}
	asJSON, _ := json.MarshalIndent(list, "", "    ")
	asYAML, _ := yaml.Marshal(list)
	for name, text := range map[string]string{
		"JSON": string(asJSON), "YAML": string(asYAML), "YAML from Windows": strings.ReplaceAll(string(asYAML), "\n", "\r\n"),
		"YAML with a dash on a line of its own": strings.ReplaceAll(string(asYAML), "\n- ", "\n-\n  "),
	} {
		objects, err := Read([]string{Stdin}, false, strings.NewReader(text))
		if err != nil || len(objects) != count {
			t.Fatalf("%s: got %d objects and %v", name, len(objects), err)
		}
		for i, object := range objects {
			if object.GetKind() != "Pod" || object.GetAPIVersion() != "v1" || !reflect.DeepEqual(object.Object["metadata"], items[i]["metadata"]) {
				t.Errorf("%s: item %d is %s", name, i, object)
			}
		}
		last := objects[count-1]
		if from := strings.Join(strings.Split(text, "\n")[last.Line-1:], "\n"); strings.Count(from, "annotations") != 1 {
			t.Errorf("%s: the last item is not in line %d", name, last.Line)
		}

		for what, damaged := range map[string]string{"cut": text[:len(text)/2] + "\n\t{", "without a name": strings.Replace(text, "p7", "", 1)} {
			if _, err := Read([]string{Stdin}, false, strings.NewReader(damaged)); err == nil || !strings.HasPrefix(err.Error(), "stdin:") {
				t.Errorf("%s, %s: got %v", name, what, err)
			}
		}
	}
}
