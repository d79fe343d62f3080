package grouping

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

var epoch = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// installed has the components billing and search, which share a namespace, and policy, which has one of its own.
func installed() *ledger.Ledger {
	item := func(kind evidence.ItemKind, name, partOf string) evidence.Item {
		return evidence.Item{Kind: kind, Name: name, At: epoch, Hints: evidence.Hints{PartOf: partOf}}
	}
	l := ledger.New()
	l.SyncObjects([]evidence.Item{
		item(evidence.ItemService, "shop/invoices", "billing"), item(evidence.ItemService, "shop/index", "search"),
		item(evidence.ItemService, "guard/hook", "policy"), item(evidence.ItemAPIGroup, "rules.example.com", "policy"),
		item(evidence.ItemWebhookConfiguration, "checks", "policy"),
	}, epoch)
	return l
}

func TestTheOwnerOfAWebhook(t *testing.T) {
	g := group(installed().History(), nil)
	for name, tc := range map[string]struct{ webhook, service, configuration, want string }{
		"its Service comes first": {"v.rules.example.com", "shop/index", "checks", "search"},
		"its configuration":       {"v.other.io", "", "checks", "policy"},
		"the end of its name":     {"v.rules.example.com", "", "", "policy"},
		"nothing is known":        {"v.other.io", "other/hook", "other", ""},
	} {
		if got := g.OwnerOf(tc.webhook, tc.service, tc.configuration); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestTheComponentOfAWorkload(t *testing.T) {
	g := group(installed().History(), nil)
	for name, tc := range map[string]struct {
		namespace, name string
		hints           evidence.Hints
		want            string
	}{
		"a Service of its name":           {"shop", "index", evidence.Hints{PartOf: "billing"}, "search"},
		"a label":                         {"shop", "worker", evidence.Hints{PartOf: "billing"}, "billing"},
		"a namespace of one component":    {"guard", "worker", evidence.Hints{}, "policy"},
		"but not in a release of its own": {"guard", "worker", evidence.Hints{Release: "extra"}, "extra"},
		"a shared namespace":              {"shop", "worker", evidence.Hints{}, ""},
	} {
		w := &workload.Workload{}
		w.Namespace, w.Name, w.Hints = tc.namespace, tc.name, tc.hints
		if got := g.ComponentOf(w); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestTheCacheKeepsAGroupingUntilTheInstallsChange(t *testing.T) {
	var cache Cache
	l := installed()
	first := cache.Of(l.History(), nil)
	if cache.Of(l.History(), nil) != first {
		t.Error("the same installs were grouped again")
	}
	if g := cache.Of(l.History(), []v1alpha1.ComponentRule{{Name: "store", Services: []string{"shop/*"}}}); g.OwnerOf("", "shop/index", "") != "store" {
		t.Error("other rules gave the cached grouping")
	}
	l.SyncObjects(nil, epoch.Add(time.Minute))
	if present := cache.Of(l.History(), nil).Present; len(present) > 0 {
		t.Errorf("after their removal, %q are present", present)
	}
}
