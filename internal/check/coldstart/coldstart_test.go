package coldstart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/present/finding"
)

func workload(kind, namespace, name, spec string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s, namespace: "%s"}
spec: {template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: example.org/main}], %[4]s}}}
`, kind, name, namespace, spec)
}

func service(namespace, name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Service\nmetadata: {name: %s, namespace: %q}\nspec: {selector: {app: %[1]s}}\n", name, namespace)
}

// app is a server in a namespace of its name.
func app(name, podSpec string) string {
	return service(name, name) + workload("Deployment", name, name, podSpec)
}

func configuration(kind, name, server, resources string, more ...string) string {
	return fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: %sWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: %[2]s.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: %s
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s]}]
  %s
`, kind, name, server, resources, strings.Join(more, "\n  "))
}

func servedBy(name string) string {
	return fmt.Sprintf("{service: {namespace: %s, name: %[1]s}}", name)
}

// hook is a mutating webhook of the app of its name.
func hook(name, resources string, more ...string) string {
	return configuration("Mutating", name, servedBy(name), resources, more...)
}

func except(namespaces string) string {
	return "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [" + namespaces + "]}]}"
}

func only(namespace string) string {
	return "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " + namespace + "}}"
}

func when(expression string) string {
	return "matchConditions: [{name: c, expression: '" + expression + "'}]"
}

func failOpen(seconds int) string {
	return fmt.Sprintf("failurePolicy: Ignore\n  timeoutSeconds: %d", seconds)
}

const (
	hostNetwork = "hostNetwork: true"
	anywhere    = hostNetwork + ", tolerations: [{operator: Exists}]"
	notOwnPods  = "objectSelector: {matchExpressions: [{key: app, operator: NotIn, values: [a, cilium]}]}"
)

var (
	ab  = app("a", "") + app("b", "")
	cni = workload("DaemonSet", "net", "cilium", anywhere+", volumes: [{name: cni, hostPath: {path: /opt/cni/bin}}]")
)

// The manifests and their deadlocks, each as "WEBHOOKS (BLOCKED RESOURCE): FIXES".
var cases = map[string]struct{ manifests, want string }{
	"its own pods":                    {cni + ab + hook("a", "pods", except("net")), "a (pods): a-a"},
	"its own pods, in two ways":       {cni + ab + hook("a", "pods", `namespaceSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}`), "a (pods): a-a,net"},
	"exempt namespaces":               {cni + ab + hook("a", "pods", except("a, net")), ""},
	"exempt labels":                   {cni + ab + hook("a", "pods", notOwnPods), ""},
	"a binding has no labels":         {cni + ab + hook("a", "pods, pods/binding", notOwnPods), "a (pods/binding): a-a,net"},
	"the status of its pods":          {cni + ab + hook("a", "pods/status", except("net")), "a (pods/status): a-a"},
	"their tokens":                    {cni + ab + hook("a", "serviceaccounts/token", except("net")), "a (serviceaccounts/token): a-a"},
	"its endpoints":                   {cni + ab + hook("a", "endpointslices"), "a (endpointslices): a-a"},
	"other kinds":                     {cni + ab + hook("a", "configmaps, deployments"), ""},
	"namespaces must opt in":          {ab + hook("a", "pods", "namespaceSelector: {matchLabels: {inject: 'yes'}}"), ""},
	"the CNI":                         {cni + ab + hook("a", "pods", except("a")), "a (pods): a-net"},
	"a CNI that is not there":         {ab + hook("a", "pods", except("a")), "a (pods): a-kube-system"},
	"kube-proxy":                      {cni + ab + workload("DaemonSet", "kube-system", "kube-proxy", anywhere) + hook("a", "pods", except("a, net")), "a (pods): a-kube-system"},
	"a server that needs no CNI":      {cni + app("a", anywhere) + hook("a", "pods", except("a")), ""},
	"one that needs a ready node":     {cni + app("a", hostNetwork) + hook("a", "pods", except("a")), "a (pods): a-net"},
	"nodes":                           {cni + ab + hook("a", "nodes", except("a, net")), "a (nodes): a-nodes"},
	"leases":                          {cni + ab + hook("a", "leases", except("kube-system")), "a (leases): a-kube-node-lease"},
	"everything":                      {cni + ab + hook("a", `"*/*"`), "a (pods): a-nodes,a,kube-node-lease,kube-system,net"},
	"each other":                      {cni + ab + hook("a", "pods", only("b")) + hook("b", "pods", only("a")), "a b (pods): b-a"},
	"one after the other":             {cni + ab + hook("a", "pods", only("b")) + hook("b", "pods", only("shop")), ""},
	"a victim is not blamed":          {cni + ab + hook("a", "pods", except("net")) + hook("b", "configmaps"), "a (pods): a-a"},
	"nor is a harmless twin":          {cni + ab + hook("a", "pods", except("net")) + configuration("Validating", "twin", servedBy("a"), "secrets"), "a (pods): a-a"},
	"two deadlocks":                   {cni + ab + hook("a", "pods", only("a")) + hook("b", "pods", only("b")), "a (pods): a-a; b (pods): b-b"},
	"a server outside":                {cni + configuration("Mutating", "a", "{url: 'https://127.0.0.1:1'}", `"*"`), ""},
	"one fails open":                  {cni + ab + hook("a", `"*"`, failOpen(30)), ""},
	"timeouts add up":                 {cni + ab + hook("a", "pods", failOpen(30), except("net")) + hook("b", "pods", failOpen(5), except("net")), "a b (pods): a-a"},
	"but not enough":                  {cni + ab + hook("a", "pods", failOpen(20)) + hook("b", "pods", failOpen(13)), ""},
	"nor if one comes up":             {cni + ab + hook("a", "pods", failOpen(20), except("b, net")) + hook("b", "pods", failOpen(20)), ""},
	"validating webhooks run at once": {cni + ab + configuration("Validating", "a", servedBy("a"), "pods", failOpen(20)) + configuration("Validating", "b", servedBy("b"), "pods", failOpen(20)), ""},
	"a condition exempts":             {cni + ab + hook("a", "pods", when(`!(request.namespace in ["a", "net"])`)), ""},
	"by the object's namespace":       {ab + hook("a", "pods", when(`!(object.metadata.namespace in ["a", "kube-system"])`)), ""},
	"by a default of the pod":         {cni + ab + hook("a", "pods", when(`object.spec.serviceAccountName != "default"`)), ""},
	"the token's volume":              {cni + ab + hook("a", "pods", except("net"), when(`has(object.spec.volumes)`)), "a (pods): a-a"},
	"a default of the container":      {cni + ab + hook("a", "pods", except("net"), when(`object.spec.containers.exists(c, has(c.imagePullPolicy))`)), "a (pods): a-a"},
	"the nodes of a zone":             {cni + ab + hook("a", "nodes", "objectSelector: {matchLabels: {zone: a}}"), "undecided a (nodes): a-nodes"},
	"nodes by their name":             {cni + ab + hook("a", "nodes", when(`request.name.startsWith("ip-")`)), "undecided a (nodes): a-nodes"},
	"anything that opts in":           {cni + ab + hook("a", `"*"`, "objectSelector: {matchLabels: {check: 'yes'}}"), ""},
	"by who sends it":                 {cni + ab + hook("a", "nodes", when(`!request.userInfo.username.startsWith("system:")`)), ""},
	"a condition that is true":        {cni + ab + hook("a", "pods", when(`!has(object.spec.hostNetwork)`)), "a (pods): a-a"},
	"a condition asks the authorizer": {cni + ab + hook("a", "pods", except("net"), when(`!authorizer.path("/").check("get").allowed()`)), "undecided a (pods): a-a"},
	"a pod has no name yet":           {cni + ab + hook("a", "pods", except("net"), when(`!request.name.startsWith("a")`)), "undecided a (pods): a-a"},
	"its controller adds a label":     {cni + ab + hook("a", "pods", "objectSelector: {matchExpressions: [{key: pod-template-hash, operator: Exists}]}"), "a (pods): a-a"},
	"a CNI that needs kube-proxy":     {ab + workload("DaemonSet", "net", "kube-flannel-ds", anywhere) + hook("a", "pods", except("a, net")), "a (pods): a-kube-system"},
	"a mesh's plugin is no CNI": {
		ab + strings.ReplaceAll(cni, "cilium", "istio-cni-node") + hook("a", "pods", except("a, net")), "a (pods): a-kube-system",
	},
	"only the workload lacks a namespace": {cni + service("a", "a") + workload("Deployment", "", "a", anywhere) + hook("a", "pods", except("a")), ""},
	"the release's namespace is found":    {cni + service("", "a") + workload("Deployment", "", "a", "") + hook("a", "pods", notOwnPods), ""},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func objectsOf(t *testing.T, manifests string) []manifest.Object {
	t.Helper()
	objects, err := input.Manifests(t.Context(), []string{input.Stdin}, false, strings.NewReader(manifests))
	must(t, err)
	return objects
}

func predict(t *testing.T, manifests string) *Result {
	t.Helper()
	in := inventory.New()
	for _, object := range objectsOf(t, manifests) {
		must(t, in.Add(object.Unstructured))
	}
	return Predict(t.Context(), in, Options{Kubectl: []string{"kubectl"}})
}

func summary(result *Result) string {
	var deadlocks []string
	for _, d := range result.Deadlocks {
		text := fmt.Sprintf("%s (%s):", strings.Join(d.Webhooks, " "), d.Cycles[0][0].Request.Resource)
		if d.Undecided {
			text = "undecided " + text
		}
		for _, fix := range d.Fixes {
			exempt := fix.Namespaces
			if fix.Nodes {
				exempt = append([]string{"nodes"}, exempt...)
			}
			text += " " + fix.Webhook + "-" + strings.Join(exempt, ",")
		}
		deadlocks = append(deadlocks, strings.ReplaceAll(text, ".example.com", ""))
	}
	return strings.Join(deadlocks, "; ")
}

func TestDeadlocks(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if got := summary(predict(t, c.manifests)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestACycleIsAClosedChain(t *testing.T) {
	ring := ab + app("c", "") + cni + hook("a", "pods", only("b")) + hook("b", "pods", only("c")) + hook("c", "pods", only("a"))
	deadlock := predict(t, ring).Deadlocks[0]
	cycle := deadlock.Cycles[0]
	if len(deadlock.Cycles) != 1 || len(cycle) != 3 || len(deadlock.Fixes) != 1 {
		t.Fatalf("got %+v", deadlock)
	}
	for i, link := range cycle {
		if next := cycle[(i+1)%len(cycle)]; link.BlockedBy != next.Webhook || !strings.HasPrefix(link.Service, link.Request.Namespace+"/") {
			t.Errorf("%+v does not lead to %+v", link, next)
		}
	}
}

func TestAConditionThatFailsRefusesWhereverTheServerIs(t *testing.T) {
	result := predict(t, cni+configuration("Validating", "far", "{url: 'https://example.com'}", "pods", when(`object.metadata.labels["team"] == "x"`)))
	if len(result.Refusals) != 1 || !strings.Contains(result.Refusals[0].Needs, "CNI") || result.Summary("").Severity != finding.Critical {
		t.Errorf("got %+v", result)
	}
}

func TestAssumptionsAreSaid(t *testing.T) {
	got := strings.Join(predict(t, hook("a", "pods, leases", failOpen(10))+configuration("Mutating", "far", "{url: 'https://example.com'}", "pods")).Assumptions, "\n")
	for _, want := range []string{"No CNI was found", "No kube-proxy", "Exempt the leases from: a.example.com", "stay up: far.example.com", "ordinary pod in its namespace: a/a", "no label but their name: a, "} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not among:\n%s", want, got)
		}
	}
}
