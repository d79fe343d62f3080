package preflight

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

func TestGroupAlike(t *testing.T) {
	v := visitOf(guardOf(t, "Validating", "red", ifRed))
	red := configMapIn(t, v, labelledNamespace("shop", nil), "colour: red")
	redBut := func(change func(*target)) *target {
		changed := *red
		change(&changed)
		return &changed
	}
	unpredictable := redBut(func(c *target) { c.unpredictable = true })
	for name, test := range map[string]struct {
		targets   []*target
		wantSizes []int
	}{
		"alike":             {[]*target{red, red}, []int{2}},
		"many":              {slices.Repeat([]*target{red}, 50), []int{maxAlternatives}},
		"not exposed":       {[]*target{redBut(func(c *target) { c.exposed = false })}, nil},
		"other webhooks":    {[]*target{red, configMapIn(t, v, red.namespace, ""), red}, []int{2, 1}},
		"another namespace": {[]*target{red, configMapIn(t, v, labelledNamespace("ops", nil), "colour: red")}, []int{1, 1}},
		"an update":         {[]*target{red, redBut(func(c *target) { c.request.Operation = admissionmatch.Update })}, []int{1, 1}},
		"a doubt":           {[]*target{red, redBut(func(c *target) { c.needs = []need{{guard: v.guards[0], doubt: "who knows"}} })}, []int{1, 1}},
		"unpredictable":     {[]*target{unpredictable, unpredictable}, []int{1, 1}},
	} {
		var sizes []int
		for _, group := range groupAlike(test.targets) {
			sizes = append(sizes, len(group))
		}
		if !slices.Equal(sizes, test.wantSizes) {
			t.Errorf("%s: got groups of %v, want %v", name, sizes, test.wantSizes)
		}
	}
}

func TestOwnRoute(t *testing.T) {
	for name, test := range map[string]struct {
		change                  func(*target)
		wantWrites, wantReaches int
	}{
		"as it is":                {func(*target) {}, 1, 1},
		"a namespace to create":   {func(c *target) { c.namespace.absent = true }, 0, 0},
		"a namespace to label":    {func(c *target) { c.namespace.now = labelledNamespace("shop", nil).now }, 1, 0},
		"a kind yet to be served": {func(c *target) { c.kind.served = false }, 0, 0},
		"an aggregated API":       {func(c *target) { c.kind.aggregated = true }, 0, 0},
	} {
		v := visitOf(guardOf(t, "Validating", "v", ifOptedIn))
		object := configMapIn(t, v, labelledNamespace("shop", labels.Set{"opt": "in"}), "")
		test.change(object)
		if r := v.ownRoute(t.Context(), []*target{object}); len(r.writes) != test.wantWrites || len(r.reaches) != test.wantReaches || toldNeeds(r.needs) != "v" {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestCheckExpected(t *testing.T) {
	const missing, elsewhere = "it is not registered", "it guards none of the objects"
	needed, other := guardOf(t, "Validating", "policy", onCreate), guardOf(t, "Validating", "vault", onSecrets)
	for entry, want := range map[string]string{
		"policy": "", "policy-config": "", "hooks/policy": "", "hooks/*": "", "hoo*cy": "", "p?licy": "", "*": "",
		"vault": elsewhere, "vault-config": elsewhere, "hooks/vault": elsewhere,
		"pol": missing, "hooks": missing, "other/policy": missing,
	} {
		v := visitOf(needed, other)
		v.Expected = []string{entry}
		v.checkExpected([]*guard{needed})
		var got string
		for _, b := range v.outcome.Blockers {
			got += b.Problem
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}

	v := visitOf()
	v.Expected, v.unlisted = []string{"*"}, errors.New("forbidden")
	if v.checkExpected(nil); !v.outcome.Has(Forbidden) {
		t.Errorf("without the list of webhooks: got %+v", v.outcome)
	}
}

func TestOnlyANewWebhookForTheObjectsIsNoted(t *testing.T) {
	v := visitOf(guardOf(t, "Validating", "registered", onCreate))
	v.Objects = []manifest.Object{
		configurationOf(t, "Validating", "registered", onCreate), configurationOf(t, "Validating", "elsewhere", onSecrets),
		configurationOf(t, "Mutating", "new", onCreate), configurationOf(t, "Mutating", "broken", "rules: all"),
	}
	v.notePlannedGuards(t.Context(), []*target{configMapIn(t, v, labelledNamespace("shop", nil), "")})
	var noted []string
	for _, note := range v.outcome.Notes {
		beginning, _, _ := strings.Cut(note, ":")
		noted = append(noted, beginning)
	}
	if diff := cmp.Diff([]string{"Webhook new was not checked"}, noted); diff != "" {
		t.Error(diff)
	}
}
