package inventory

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWebhooksComeInTheOrderOfTheirCalls(t *testing.T) {
	in := inventoryOf(t, configurationOf("Validating", "a", "{name: replaced}"), configurationOf("Validating", "a", "{name: fourth}"),
		configurationOf("Mutating", "c", "{name: third}"), configurationOf("Mutating", "b", "{name: z-first}", "{name: a-second}"))
	var names []string
	for _, w := range in.Webhooks() {
		names = append(names, w.Name)
	}
	if diff := cmp.Diff([]string{"z-first", "a-second", "third", "fourth"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestWhichServiceServesAWebhook(t *testing.T) {
	for client, want := range map[string]string{
		`service: {namespace: ops, name: hook}`:             "ops/hook",
		`url: "https://hook.ops.svc"`:                       "ops/hook",
		`url: "https://hook.ops.svc.cluster.local:8443/in"`: "ops/hook",
		`url: "https://web.shop"`:                           "shop/web",
		`url: "https://example.org"`:                        "/",
		`url: "https://web.shop.example.org"`:               "/",
		`url: "https://[::1"`:                               "/",
	} {
		in := inventoryOf(t, configurationOf("Validating", "a", "{clientConfig: {"+client+"}}"), object("v1", "Service", "namespace: shop, name: web", ""))
		if got := in.Webhooks()[0].ServedBy.String(); got != want {
			t.Errorf("%s: got %s, want %s", client, got, want)
		}
	}
}

func TestWhatRulesName(t *testing.T) {
	for rule, want := range map[string]struct {
		created    []string
		namesNodes bool
	}{
		`operations: [CREATE], resources: [pods, nodes/status]`: {[]string{"pods"}, true},
		`operations: ["*"], resources: [nodes/*]`:               {[]string{"nodes"}, true},
		`operations: [CREATE], resources: ["*/*", nodesets]`:    {[]string{"*", "nodesets"}, false},
		`operations: [UPDATE], resources: [nodes]`:              {nil, true},
	} {
		w := inventoryOf(t, configurationOf("Validating", "a", "{rules: [{"+rule+"}]}")).Webhooks()[0]
		if !slices.Equal(w.CreatedResources(), want.created) || w.Names("nodes") != want.namesNodes {
			t.Errorf("%s: got %q and %t", rule, w.CreatedResources(), w.Names("nodes"))
		}
	}
}

func TestExportKeepsTheWebhooksAndNoCredential(t *testing.T) {
	const metadata = `namespace: shop, name: a, creationTimestamp: "2026-03-01T08:00:00Z", labels: {a: b}, annotations: {note: hunter2}`
	in := inventoryOf(t,
		object("v1", "Secret", metadata, "stringData: {key: hunter2}"),
		object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "name: a, annotations: {note: hunter2}",
			`webhooks: [{name: a, failurePolicy: Ignore, objectSelector: {matchLabels: {a: b}}, clientConfig: {url: "https://example.org/hunter2", caBundle: hunter2}}]`),
	)
	var texts []string
	for _, exported := range in.Export() {
		text, err := json.Marshal(exported)
		must(t, err)
		if strings.Contains(string(text), "hunter2") {
			t.Errorf("a credential is in %s", text)
		}
		texts = append(texts, string(text))
	}
	again, want := inventoryOf(t, texts...), *in.Webhooks()[0].Registration
	want.URL = ""
	if diff := cmp.Diff(in.Objects(), again.Objects()) + cmp.Diff(&want, again.Webhooks()[0].Registration); diff != "" {
		t.Error(diff)
	}
}
