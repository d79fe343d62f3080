// Package manifests checks what config/ ships: that its three forms agree, and what they allow the operator to do.
package manifests

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

const config = "../../config/"

// objects are keyed by kind, namespace and name, joined by slashes.
type objects map[string]unstructured.Unstructured

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text []byte) objects {
	t.Helper()
	all := objects{}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		var object unstructured.Unstructured
		must(t, yaml.UnmarshalStrict(document, &object.Object))
		if object.Object != nil {
			all[path.Join(object.GetKind(), object.GetNamespace(), object.GetName())] = object
		}
	}
}

func decode[T any](t *testing.T, object unstructured.Unstructured) (typed T) {
	t.Helper()
	text, err := json.Marshal(object.Object)
	must(t, err)
	must(t, json.Unmarshal(text, &typed))
	return typed
}

func installYAML(t *testing.T) objects {
	t.Helper()
	text, err := os.ReadFile(config + "install.yaml")
	must(t, err)
	return parse(t, text)
}

func kustomize(t *testing.T, dir string) objects {
	t.Helper()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	must(t, err)
	text, err := resources.AsYaml()
	must(t, err)
	return parse(t, text)
}

func helm(t *testing.T, args ...string) ([]byte, error) {
	t.Helper()
	const program = "../../bin/helm"
	if _, err := os.Stat(program); err != nil {
		t.Skip(`bin/helm is missing: "make test" fetches it`)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	return cmd.CombinedOutput()
}

func chart(t *testing.T, namespace string, flags ...string) objects {
	t.Helper()
	text, err := helm(t, append([]string{"template", "bootreport", config + "chart", "--namespace", namespace}, flags...)...)
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return parse(t, text)
}
