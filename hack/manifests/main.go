// Command manifests writes the role that follows from the table of kinds, and then the files under config/ that follow from
// the kustomize sources: install.yaml, and the Helm templates that differ from those sources only in their namespaces.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var templates = map[string]string{
	// Not in the chart's crds/, which Helm neither upgrades nor removes.
	"crd.yaml":             "config/crd/bases/*.yaml",
	"rbac.yaml":            "config/rbac/*.yaml",
	"metrics-service.yaml": "config/manager/metrics-service.yaml",
}

const (
	knownKindsPath = "config/rbac/known-kinds.yaml"
	// helm upgrade --reuse-values gives no value that an older chart lacked, hence dig.
	workloadsEnabled = `dig "workloads" "enabled" true .Values.AsMap`
)

// optional has the condition of each source that a value of the chart can leave out.
var optional = map[string]string{
	"config/rbac/workloads.yaml":     workloadsEnabled,
	"config/rbac/installs.yaml":      workloadsEnabled,
	knownKindsPath:                   workloadsEnabled,
	"config/rbac/control-plane.yaml": `dig "controlPlane" "readLogs" true .Values.AsMap`,
}

var toTemplate = strings.NewReplacer(
	"namespace: bootreport-system", "namespace: {{ .Release.Namespace | quote }}",
	"namespace: kube-system", "namespace: {{ .Values.controlPlane.namespace | quote }}",
	"{{", `{{ "{{" }}`,
)

func main() {
	if err := generate(); err != nil {
		fmt.Fprintln(os.Stderr, "manifests:", err)
		os.Exit(1)
	}
}

func generate() error {
	if err := write(knownKindsPath, "internal/history/resource/kinds.go", knownKindsRole()); err != nil {
		return err
	}
	for name, sources := range templates {
		text, err := concatenate(sources)
		if err != nil {
			return err
		}
		if err := write(filepath.Join("config/chart/templates", name), sources, text); err != nil {
			return err
		}
	}

	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy // The Namespace first, as kubectl apply needs it.
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), "config/default")
	if err != nil {
		return err
	}
	text, err := resources.AsYaml()
	if err != nil {
		return err
	}
	return write("config/install.yaml", "config/default", string(text))
}

// concatenate returns some sources as one template.
func concatenate(glob string) (string, error) {
	paths, err := filepath.Glob(glob)
	if err != nil {
		return "", err
	}
	var documents []string
	for _, path := range paths {
		if filepath.Base(path) == "kustomization.yaml" {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		document := toTemplate.Replace(strings.TrimPrefix(string(content), "---\n"))
		if condition := optional[filepath.ToSlash(path)]; condition != "" {
			document = "{{- if " + condition + " }}\n" + document + "{{- end }}\n"
		}
		documents = append(documents, document)
	}
	if len(documents) == 0 {
		return "", fmt.Errorf("no file matches %s: run this from the repository's root", glob)
	}
	return strings.Join(documents, "---\n"), nil
}

func write(path, source, text string) error {
	return os.WriteFile(path, fmt.Appendf(nil, "# Generated from %s by \"make generate\". DO NOT EDIT.\n%s", source, text), 0o644)
}
