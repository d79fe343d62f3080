package preflight

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

func TestDefinitionOf(t *testing.T) {
	crd := func(name, spec string) manifest.Object {
		return parse(t, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "+name+"}, spec: {"+spec+"}}")
	}
	manifests := []manifest.Object{
		parse(t, "{apiVersion: v1, kind: Other, metadata: {name: lookalike}, spec: {group: a.io, names: {kind: Kite}, versions: [{name: v1, served: true}]}}"),
		crd("broken", "group: a.io, names: {kind: Kite}, versions: all"),
		crd("kites.b.io", "group: b.io, names: {kind: Kite}, versions: [{name: v1, served: true}]"),
		crd("kites.a.io", "group: a.io, names: {kind: Kite}, versions: [{name: v0}, {name: v1, served: true}, {name: v2, served: true}]"),
	}
	for name, want := range map[string]string{
		"Kite.v1.a.io": "kites.a.io", "Kite.v2.a.io": "kites.a.io", "Kite.v1.b.io": "kites.b.io",
		"Kite.v0.a.io": "", "Kite.v3.a.io": "", "Kite.v1.c.io": "", "Boat.v1.a.io": "",
	} {
		wanted, _ := schema.ParseKindArg(name)
		var got string
		if object, _ := definitionOf(*wanted, manifests); object != nil {
			got = object.GetName()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}

	// A webhook for a version that is not served still gets the requests for the others.
	_, definition := definitionOf(schema.GroupVersionKind{Group: "a.io", Version: "v1", Kind: "Kite"}, manifests)
	kites := schema.GroupResource{Group: "a.io", Resource: "kites"}
	want := []schema.GroupVersionResource{kites.WithVersion("v0"), kites.WithVersion("v2")}
	if diff := cmp.Diff(want, otherVersions(definition, kites.WithVersion("v1"))); diff != "" {
		t.Error(diff)
	}
}
