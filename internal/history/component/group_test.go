package component

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

var start = time.Date(2025, 3, 1, 9, 0, 0, 0, time.UTC)

// at is an API group, or a Service if the name has a slash, that appeared this many seconds into the bootstrap.
func at(seconds float64, name string) evidence.Item {
	item := evidence.Item{Kind: evidence.ItemAPIGroup, Name: name, At: start.Add(time.Duration(seconds * float64(time.Second)))}
	if strings.Contains(name, "/") {
		item.Kind = evidence.ItemService
	}
	return item
}

func configuration(seconds float64, name, backend string) evidence.Item {
	item := servedBy(at(seconds, name), backend)
	item.Kind = evidence.ItemWebhookConfiguration
	return item
}

func replayed(name string) evidence.Item {
	item := at(0, name)
	item.Preexisting = true
	return item
}

func with(i evidence.Item, h evidence.Hints) evidence.Item {
	i.Hints = h
	return i
}

func servedBy(i evidence.Item, service string) evidence.Item {
	i.Backend = service
	return i
}

// describe gives "name (source) [aliases]: items" for each component.
func describe(items []evidence.Item, components []Component) []string {
	var lines []string
	for _, c := range components {
		var names []string
		for _, i := range c.Items {
			names = append(names, items[i].Name)
		}
		slices.Sort(names)
		lines = append(lines, fmt.Sprintf("%s (%s) %v: %s", c.Name, c.NamedBy, c.Aliases, strings.Join(names, " ")))
	}
	return lines
}

func TestGroup(t *testing.T) {
	tests := map[string]struct {
		items []evidence.Item
		rules []v1alpha1.ComponentRule
		want  []string
	}{
		"a rule beats labels and the catalogue, and the first rule wins": {
			items: []evidence.Item{with(at(0, "cilium.io"), evidence.Hints{Release: "cni"}), at(1, "shop/cart"), at(2, "shop/till")},
			rules: []v1alpha1.ComponentRule{
				{Name: "edge", APIGroups: []string{"*.io"}, Services: []string{"*/cart"}},
				{Name: "store", Services: []string{"shop/*"}},
			},
			want: []string{"edge (Rule) [cilium]: cilium.io shop/cart", "store (Rule) []: shop/till"},
		},
		"a rule can add to a well-known project": {
			items: []evidence.Item{at(0, "cilium.io"), at(90, "net/bgp")},
			rules: []v1alpha1.ComponentRule{{Name: "cilium", Services: []string{"net/bgp"}}},
			want:  []string{"cilium (Rule) []: cilium.io net/bgp"},
		},
		"a release takes the unlabelled CRDs of its chart": {
			items: []evidence.Item{at(0, "kyverno.io"), with(at(4, "sec/guard-kyverno-svc"), evidence.Hints{Release: "guard", Chart: "kyverno"})},
			want:  []string{"guard (Label) [kyverno]: kyverno.io sec/guard-kyverno-svc"},
		},
		"so does the release of an unknown chart": {
			items: []evidence.Item{at(0, "db.tern.dev"), with(at(4, "ops/hooks"), evidence.Hints{Release: "tern"})},
			want:  []string{"tern (Label) []: db.tern.dev ops/hooks"},
		},
		"releases of one name in two namespaces are two": {
			items: []evidence.Item{
				with(at(0, "a/db"), evidence.Hints{Release: "db", ReleaseNamespace: "a"}),
				with(at(1, "b/db"), evidence.Hints{Release: "db", ReleaseNamespace: "b"}),
			},
			want: []string{"db (Label) []: a/db", "db.b (Label) [db]: b/db"},
		},
		"the workloads of a well-known project stay together": {
			items: []evidence.Item{
				with(at(0, "cert-manager/cert-manager-cainjector"), evidence.Hints{App: "cainjector"}),
				with(at(0, "cert-manager/cert-manager-webhook"), evidence.Hints{App: "webhook"}),
				with(at(0, "cert-manager.io"), evidence.Hints{App: "cert-manager"}),
			},
			want: []string{"cert-manager (Catalogue) [cainjector]: cert-manager.io " +
				"cert-manager/cert-manager-cainjector cert-manager/cert-manager-webhook"},
		},
		"an owner names what the catalogue does not know": {
			items: []evidence.Item{
				with(at(0, "keda.sh"), evidence.Hints{Owner: "billing"}),
				with(at(1, "pay/ledger"), evidence.Hints{Owner: "billing"}), with(at(2, "pay/invoices"), evidence.Hints{Owner: "billing"}),
			},
			want: []string{"keda (Catalogue) []: keda.sh", "billing (Owner) []: pay/invoices pay/ledger"},
		},
		"an owner that is a folder of many things names nothing": {
			items: []evidence.Item{
				with(at(0, "a/wiki"), evidence.Hints{Owner: "team"}), with(at(1, "b/chat"), evidence.Hints{Owner: "team"}),
				with(at(2, "c/mail"), evidence.Hints{Owner: "infra-controllers"}),
			},
			want: []string{"wiki (Inference) []: a/wiki", "chat (Inference) []: b/chat", "mail (Inference) []: c/mail"},
		},
		"groups and configurations go with the Service that serves them": {
			items: []evidence.Item{
				servedBy(at(0, "gadgets.example.org"), "ops/tern-webhook"), at(500, "ops/tern-webhook"),
				configuration(900, "checks", "ops/tern-webhook"),
			},
			want: []string{"tern (Inference) []: checks gadgets.example.org ops/tern-webhook"},
		},
		"a configuration with a URL goes by its name": {
			items: []evidence.Item{configuration(0, "tern-validating-webhook-configuration", "")},
			want:  []string{"tern (Inference) []: tern-validating-webhook-configuration"},
		},
		"an unknown operator is gathered by its name": {
			items: []evidence.Item{
				at(0, "db.tern.io"), at(1, "backup.tern.io"),
				at(40, "tern-system/tern-controller-manager-metrics-service"), at(200, "tern-system/webhook-service"),
			},
			want: []string{"tern (Inference) []: backup.tern.io db.tern.io " +
				"tern-system/tern-controller-manager-metrics-service tern-system/webhook-service"},
		},
		"a vendor's products stay apart": {
			items: []evidence.Item{at(0, "tern.acme.com"), at(0, "skua.acme.com"), at(2, "ops/tern-operator"), at(2, "ops/skua-operator")},
			want: []string{
				"skua (Inference) []: ops/skua-operator skua.acme.com", "tern (Inference) []: ops/tern-operator tern.acme.com",
			},
		},
		"a domain can dress the name up": {
			items: []evidence.Item{at(0, "projecttern.io"), at(3, "ops/tern"), at(9, "seagull.io"), at(12, "ops/sea-gull-api")},
			want:  []string{"tern (Inference) []: ops/tern projecttern.io", "sea-gull (Inference) []: ops/sea-gull-api seagull.io"},
		},
		"a namespace of its own holds what was applied with it": {
			items: []evidence.Item{at(0, "tern/tern-api"), at(0.2, "tern/scheduler"), at(600, "tern/wiki")},
			want:  []string{"tern (Inference) []: tern/scheduler tern/tern-api", "wiki (Inference) []: tern/wiki"},
		},
		"a shared namespace and a parallel install make nothing one": {
			items: []evidence.Item{
				at(0, "monitoring/monitoring-portal"), at(0, "monitoring/skua"), at(0, "gadgets.io"),
				at(0, "monitoring/kube-tern"), at(0, "monitoring/kube-auk"),
			},
			want: []string{
				"gadgets (Inference) []: gadgets.io", "kube-auk (Inference) []: monitoring/kube-auk",
				"kube-tern (Inference) []: monitoring/kube-tern",
				"monitoring-portal (Inference) []: monitoring/monitoring-portal", "skua (Inference) []: monitoring/skua",
			},
		},
		"replayed groups go by their domain": {
			items: []evidence.Item{replayed("a.tern.io"), replayed("b.tern.io"), replayed("skua.example.com")},
			want:  []string{"tern (Inference) []: a.tern.io b.tern.io", "skua (Inference) []: skua.example.com"},
		},
		"a shared group goes to the provider that came with it": {
			items: []evidence.Item{
				at(0, "capa-system/capa-webhook-service"), at(60, "infrastructure.cluster.x-k8s.io"),
				at(61, "capv-system/capv-webhook-service"),
			},
			want: []string{
				"cluster-api-provider-aws (Catalogue) [capa]: capa-system/capa-webhook-service",
				"cluster-api-provider-vsphere (Catalogue) [capv]: capv-system/capv-webhook-service infrastructure.cluster.x-k8s.io",
			},
		},
		"a bundle answers to the projects in it": {
			items: []evidence.Item{at(0, "monitoring.coreos.com"), at(30, "mon/kube-prometheus-stack-operator")},
			want: []string{
				"kube-prometheus-stack (Catalogue) [prometheus-operator]: mon/kube-prometheus-stack-operator monitoring.coreos.com",
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, describe(test.items, Group(test.items, test.rules))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestNothingPassesForAProjectThatIsMissing(t *testing.T) {
	tests := []struct {
		missing string
		item    evidence.Item
	}{
		{"cert-manager", at(0, "trust.cert-manager.io")},
		{"cert-manager", at(0, "issuers.cert-manager.example.com")},
		{"cert-manager", at(0, "cert-manager/cert-manager-webhook-route53")},
		{"cert-manager", at(0, "cert-manager/webhook")},
		{"cert-manager", with(at(0, "dns/solver"), evidence.Hints{Owner: "cert-manager"})},
		{"cert-manager", with(at(0, "dns/solver"), evidence.Hints{PartOf: "cert-manager"})},
		{"cert-manager", with(at(0, "dns/solver"), evidence.Hints{Release: "cert-manager", Chart: "dns-solver"})},
		{"cloudnative-pg", with(at(0, "db/orders-rw"), evidence.Hints{Operator: "cloudnative-pg", App: "cloudnative-pg"})},
		{"prometheus-operator", with(at(0, "mon/prometheus-operated"), evidence.Hints{Operator: "prometheus-operator"})},
		{"kube-prometheus-stack", at(0, "monitoring.coreos.com")},
		{"rabbitmq-operator", at(0, "shop/rabbitmq-orders")},
		{"rook-ceph", at(0, "rook-ceph/rook-ceph-rgw-store")},
		{"metrics-server", at(0, "metrics.k8s.io")},
		{"metrics-server", at(0, "shop/shop-metrics-server")},
		{"argocd", at(0, "argoproj.io")},
		{"cluster-api", at(0, "infrastructure.cluster.x-k8s.io")},
		{"keda", at(0, "http.keda.sh")},
		{"keda", configuration(0, "keda", "")},
	}
	for _, test := range tests {
		if builtInCatalogue().projects[test.missing] == nil {
			t.Fatalf("%s is not in the catalogue", test.missing)
		}
		c := Group([]evidence.Item{test.item}, nil)[0]
		if c.Name == test.missing || slices.Contains(c.Aliases, test.missing) {
			t.Errorf("%s with %+v passes for %s", test.item.Name, test.item.Hints, test.missing)
		}
	}
}

func TestNamesLeft(t *testing.T) {
	items := []evidence.Item{at(0, "ceph.rook.io"), at(1, "data/rook-ceph-mon-a")}
	c := Group(items, nil)[0]
	if got := c.NamesLeft(items[:1]); !slices.Equal(got, []string{"rook", "rook-ceph"}) {
		t.Errorf("with its API group, it answers to %q", got)
	}
	if got := c.NamesLeft(items[1:]); len(got) != 0 {
		t.Errorf("without its API group, it answers to %q", got)
	}
}

func BenchmarkGroup(b *testing.B) {
	var items []evidence.Item
	for i := range 1000 {
		name, second := fmt.Sprintf("bird%d", i), float64(i)
		items = append(items, at(second, name+".io"), at(second, "db."+name+".io"),
			at(second, name+"-system/"+name+"-webhook-service"), at(second, name+"-system/"+name+"-metrics"),
			at(second, name+"/web"), with(at(second, "apps/"+name+"-cache"), evidence.Hints{Release: name + "-cache"}),
			configuration(second, name, name+"-system/"+name+"-webhook-service"))
	}
	for b.Loop() {
		Group(items, nil)
	}
}
