package component

import (
	"flag"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// itemGenerator draws from few words, so that names collide.
func itemGenerator() *rapid.Generator[evidence.Item] {
	word := rapid.SampledFrom([]string{"tern", "skua", "keda", "cert-manager", "webhook", "tern-api", "default", "k8s"})
	hint := rapid.OneOf(rapid.Just(""), rapid.Just(""), word)
	service := rapid.Custom(func(t *rapid.T) string { return word.Draw(t, "namespace") + "/" + word.Draw(t, "name") })
	return rapid.Custom(func(t *rapid.T) evidence.Item {
		second := float64(rapid.SampledFrom([]int{0, 1, 60, 900}).Draw(t, "second"))
		backend := rapid.OneOf(rapid.Just(""), service)
		var item evidence.Item
		switch rapid.SampledFrom([]evidence.ItemKind{evidence.ItemAPIGroup, evidence.ItemService, evidence.ItemWebhookConfiguration}).Draw(t, "kind") {
		case evidence.ItemAPIGroup:
			item = at(second, word.Draw(t, "domain")+rapid.SampledFrom([]string{".io", ".sh", ".tern.io", ""}).Draw(t, "end"))
			item.Backend = backend.Draw(t, "backend")
		case evidence.ItemService:
			item = at(second, service.Draw(t, "service"))
		case evidence.ItemWebhookConfiguration:
			item = configuration(second, word.Draw(t, "name"), backend.Draw(t, "backend"))
		}
		item.Preexisting = rapid.Bool().Draw(t, "preexisting")
		if rapid.Bool().Draw(t, "labelled") {
			item.Hints = evidence.Hints{Release: hint.Draw(t, "release"), PartOf: hint.Draw(t, "partOf"), App: hint.Draw(t, "app"),
				Operator: hint.Draw(t, "operator"), Owner: hint.Draw(t, "owner")}
		}
		return item
	})
}

func TestGroupIsAPartitionWhateverTheOrder(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rules := []v1alpha1.ComponentRule{{Name: "skua", Services: []string{"skua/tern*"}}}
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfNDistinct(itemGenerator(), 0, 30, func(i evidence.Item) string { return string(i.Kind) + i.Name }).Draw(t, "items")
		components := Group(items, rules)

		var placed []int
		names := map[string]bool{"": true}
		for _, c := range components {
			if names[c.Name] {
				t.Fatalf("the name %q is empty or used twice", c.Name)
			}
			names[c.Name] = true
			placed = append(placed, c.Items...)
		}
		slices.Sort(placed)
		if len(placed) != len(items) || len(slices.Compact(placed)) != len(items) {
			t.Fatalf("%d items were placed as %v", len(items), placed)
		}

		shuffled := rapid.Permutation(items).Draw(t, "shuffled")
		if diff := cmp.Diff(describe(items, components), describe(shuffled, Group(shuffled, rules))); diff != "" {
			t.Fatalf("the order matters:\n%s", diff)
		}
	})
}
