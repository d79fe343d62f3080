package inventory

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(text), object))
	return object
}

func inventoryOf(t *testing.T, objects ...string) *Inventory {
	t.Helper()
	in := New()
	for _, text := range objects {
		must(t, in.Add(parse(t, text)))
	}
	return in
}

func object(version, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", version, kind, metadata, rest)
}

func configurationOf(kind, name string, webhooks ...string) string {
	return object("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", "name: "+name, "webhooks: ["+strings.Join(webhooks, ", ")+"]")
}

func deployment(namespace, name, app, spec string) string {
	return object("apps/v1", "Deployment", fmt.Sprintf("namespace: %q, name: %s", namespace, name),
		"spec: {template: {metadata: {labels: {app: "+app+"}}}, "+spec+"}")
}

func TestWhatIsKept(t *testing.T) {
	const note = "annotations: {note: hunter2}"
	in := inventoryOf(t,
		object("v1", "Secret", "namespace: shop, name: key, labels: {a: old}", ""),
		object("v1", "Secret", "namespace: shop, name: key, labels: {a: new}, "+note+
			", ownerReferences: [{kind: Other, name: b}, {kind: Certificate, name: c, controller: true}]", "stringData: {key: hunter2}"),
		object("v1", "Pod", "namespace: shop, name: web", "spec: {containers: [{env: [{name: KEY, value: hunter2}]}]}"),
		object("v1", "Event", "namespace: shop, name: e", ""),
		object("events.k8s.io/v1", "Event", "namespace: shop, name: f", ""),
		object("example.com/v1", "Event", "namespace: shop, name: party", ""),
	)
	if got, want := fmt.Sprint(in.Objects()), "[Secret shop/key Event shop/party Pod shop/web]"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	secret := in.Objects()[0]
	if owners := secret.OwnerReferences; secret.Labels["a"] != "new" || len(owners) != 1 || owners[0].Name != "c" {
		t.Errorf("got %+v, want the later labels and only the controller", secret.ObjectMeta)
	}
	kept, err := json.Marshal(in.Objects())
	must(t, err)
	if strings.Contains(string(kept), "hunter2") || in.Objects()[2].Pod.Template() != nil {
		t.Errorf("too much is kept: %s", kept)
	}
}

func TestAWrongTypeIsAnError(t *testing.T) {
	for _, text := range []string{
		object("v1", "Service", "name: a", "spec: {selector: [a]}"),
		object("v1", "Pod", "name: a", "spec: {hostNetwork: maybe}"),
		object("apps/v1", "DaemonSet", "name: a", "spec: {template: {metadata: {labels: a}}}"),
		object("apps/v1", "DaemonSet", "name: a", "spec: {template: {spec: {tolerations: a}}}"),
		object("bootreport.dev/v1alpha1", "ClusterBootstrapReport", "name: a", "status: {conditions: a}"),
		configurationOf("Mutating", "a", "{timeoutSeconds: long}"),
	} {
		if err := New().Add(parse(t, text)); err == nil || !strings.Contains(err.Error(), "wrong type") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestPods(t *testing.T) {
	type traits struct{ hostNetwork, runsOnUnreadyNode, mountsCNI bool }
	for spec, want := range map[string]traits{
		"":                                  {},
		"hostNetwork: true":                 {hostNetwork: true},
		"tolerations: [{operator: Exists}]": {runsOnUnreadyNode: true},
		"tolerations: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]": {runsOnUnreadyNode: true},
		"tolerations: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]":  {},
		"volumes: [{emptyDir: {}}, {hostPath: {path: /opt/cni}}]":                {mountsCNI: true},
		"volumes: [{hostPath: {path: /var/cnidarian}}]":                          {},
	} {
		in := inventoryOf(t, object("v1", "Pod", "name: a", "spec: {"+spec+"}"),
			object("apps/v1", "StatefulSet", "name: b", "spec: {template: {spec: {"+spec+"}}}"))
		for _, o := range in.Objects() {
			if got := (traits{o.Pod.HostNetwork, o.Pod.RunsOnUnreadyNode, o.Pod.MountsCNI}); got != want {
				t.Errorf("%s with %q: got %+v", o, spec, got)
			}
		}
	}
}

func TestTemplateIsAnExactCopy(t *testing.T) {
	in := inventoryOf(t, object("apps/v1", "Deployment", "name: a", "spec: {template: {spec: {priority: 7, hostname: <a>}}}"),
		object("apps/v1", "Deployment", "name: b", ""))
	pod := in.Objects()[0].Pod
	clear(pod.Template())
	// A match condition tells an integer from a float.
	if diff := cmp.Diff(map[string]any{"spec": map[string]any{"priority": int64(7), "hostname": "<a>"}}, pod.Template()); diff != "" {
		t.Error(diff)
	}
	if got := in.Objects()[1].Pod.Template(); got != nil {
		t.Errorf("with no template: got %v", got)
	}
}

func TestBehind(t *testing.T) {
	pod := object("v1", "Pod", "namespace: shop, name: a, labels: {app: web}", "")
	for name, test := range map[string]struct {
		selector string
		objects  []string
		want     string
	}{
		"a workload before a pod": {"app: web", []string{pod, deployment("shop", "web", "web", "")}, "Deployment shop/web"},
		"only a pod":              {"app: web", []string{pod, deployment("shop", "db", "db", "")}, "Pod shop/a"},
		"scaled to zero":          {"app: web", []string{deployment("shop", "web", "web", "replicas: 0")}, "<nil>"},
		"another namespace":       {"app: web", []string{deployment("ops", "web", "web", "")}, "<nil>"},
		"no selector":             {"", []string{pod}, "<nil>"},
	} {
		in := inventoryOf(t, append(test.objects, object("v1", "Service", "namespace: shop, name: web", "spec: {selector: {"+test.selector+"}}"))...)
		if got := fmt.Sprint(Behind(in.Find(ServiceKind, "shop", "web"), in.Objects())); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestPlaceIn(t *testing.T) {
	in := inventoryOf(t, object("v1", "Service", "name: a", ""), deployment("", "b", "web", ""), deployment("ops", "c", "web", ""),
		object("v1", "Namespace", "name: shop", ""))
	placed := in.PlaceIn("shop")
	const want = "[Namespace shop Deployment ops/c Service shop/a Deployment shop/b]"
	if got := fmt.Sprint(in.Objects()); got != want || len(placed) != 2 || in.Find(ServiceKind, "shop", "a") == nil {
		t.Errorf("placed %d and got %s, want 2 and %s", len(placed), got, want)
	}
}

func TestANamespaceIsFoundThoughKustomizeGaveItOne(t *testing.T) {
	in := inventoryOf(t, object("v1", "Namespace", "namespace: ops, name: shop, labels: {a: b}", ""))
	if got := in.Namespace("shop"); got == nil || got.Labels["a"] != "b" || in.Namespace("ops") != nil {
		t.Errorf("got %+v", got)
	}
}

func TestResource(t *testing.T) {
	in := inventoryOf(t, object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: mice.example.com",
		"spec: {group: example.com, names: {kind: Mouse, plural: mice}}"))
	for kind, want := range map[string]string{"Mouse": "mice", "Policy": "policies", "Gateway": "gateways", "Ingress": "ingresses"} {
		if got := in.Resource(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: kind}).Resource; got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestTheDefaultReportComesFirst(t *testing.T) {
	report := func(name, conditions string) string {
		return object("bootreport.dev/v1alpha1", "ClusterBootstrapReport", "name: "+name, "status: {conditions: ["+conditions+"]}")
	}
	var names []string
	for _, r := range inventoryOf(t, report("gate", "{type: Ready}"), report("unjudged", ""), report("cluster", "{type: Ready}")).Reports() {
		names = append(names, r.Name)
	}
	if diff := cmp.Diff([]string{"cluster", "gate"}, names); diff != "" {
		t.Error(diff)
	}
}
