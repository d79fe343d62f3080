package component

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/evidence"
)

func TestCatalogueIsConsistent(t *testing.T) {
	var projects []project
	if err := yaml.UnmarshalStrict(catalogueYAML, &projects); err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, p := range projects {
		for _, name := range append([]string{p.Name}, p.Aliases...) {
			if evidence.HintsOf(map[string]string{"app.kubernetes.io/name": name}, nil).App == "" || names[name] {
				t.Errorf("the name %q is invalid or used twice", name)
			}
			names[name] = true
		}
		if len(p.Proof) == 0 {
			t.Errorf("nothing proves %s", p.Name)
		}
		for _, glob := range slices.Concat(p.Proof, p.Brings) {
			if strings.ContainsAny(keyWord(glob), "*?") {
				t.Errorf("%s: %q needs a word without a wildcard", p.Name, glob)
			}
		}
		for _, glob := range p.Proof {
			example := strings.ReplaceAll(glob, "*", "x")
			if got := builtInCatalogue().provenBy(example); got == nil || got.Name != p.Name || evidence.BuiltIn(example) {
				t.Errorf("%s should prove %s, but proves %v", example, p.Name, got)
			}
		}
	}
}
