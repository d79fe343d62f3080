package coldstart

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	hostNetwork  = "hostNetwork: true"
	anywhere     = hostNetwork + ", tolerations: [{operator: Exists}]"
	installation = "---\n{apiVersion: operator.tigera.io/v1, kind: Installation, metadata: {name: default}}\n"
	notOwnPods   = "objectSelector: {matchExpressions: [{key: app, operator: NotIn, values: [a, cilium]}]}"
)

var (
	ab      = app("a", "") + app("b", "")
	cni     = workload("DaemonSet", "net", "cilium", anywhere+", volumes: [{name: cni, hostPath: {path: /opt/cni/bin}}]")
	flannel = workload("DaemonSet", "net", "kube-flannel-ds", anywhere)
)

// The manifests and their deadlocks, each as "WEBHOOKS (BLOCKED RESOURCE): FIXES".
var cases = map[string]struct{ manifests, want string }{
	"its own pods":                   {cni + ab + hook("a", "pods", except("net")), "a (pods): a-a"},
	"its own pods, in two ways":      {cni + ab + hook("a", "pods", `namespaceSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}`), "a (pods): a-a,net"},
	"exempt namespaces":              {cni + ab + hook("a", "pods", except("a, net")), ""},
	"exempt labels":                  {cni + ab + hook("a", "pods", notOwnPods), ""},
	"a binding has no labels":        {cni + ab + hook("a", "pods, pods/binding", notOwnPods), "a (pods/binding): a-a,net"},
	"the status of its pods":         {cni + ab + hook("a", "pods/status", except("net")), "a (pods/status): a-a"},
	"their tokens":                   {cni + ab + hook("a", "serviceaccounts/token", except("net, kube-system")), "a (serviceaccounts/token): a-a"},
	"the controllers' tokens":        {cni + ab + hook("a", "serviceaccounts/token", except("a, net")), "a (serviceaccounts/token): a-kube-system"},
	"its endpoints":                  {cni + ab + hook("a", "endpointslices"), "a (endpointslices): a-a"},
	"other kinds":                    {cni + ab + hook("a", "configmaps, deployments"), ""},
	"namespaces must opt in":         {ab + hook("a", "pods", "namespaceSelector: {matchLabels: {inject: 'yes'}}"), ""},
	"the CNI":                        {cni + ab + hook("a", "pods", except("a")), "a (pods): a-net"},
	"a CNI that is not there":        {ab + hook("a", "pods", except("a")), "a (pods): a-kube-system"},
	"kube-proxy":                     {cni + ab + workload("DaemonSet", "kube-system", "kube-proxy", anywhere) + hook("a", "pods", except("a, net")), "a (pods): a-kube-system"},
	"a server that needs no CNI":     {cni + app("a", anywhere) + hook("a", "pods", except("a")), ""},
	"one that needs a ready node":    {cni + app("a", hostNetwork) + hook("a", "pods", except("a")), "a (pods): a-net"},
	"nodes":                          {cni + ab + hook("a", "nodes", except("a, net")), "a (nodes): a-nodes"},
	"a node's CSINode":               {cni + ab + hook("a", "csinodes"), "a (csinodes): a-nodes"},
	"a node's certificate":           {cni + ab + hook("a", "certificatesigningrequests"), "a (certificatesigningrequests): a-nodes"},
	"its approval":                   {cni + ab + hook("a", "certificatesigningrequests/approval"), "a (certificatesigningrequests/approval): a-nodes"},
	"its issue":                      {cni + ab + hook("a", "certificatesigningrequests/status"), "a (certificatesigningrequests/status): a-nodes"},
	"the review before its approval": {cni + ab + hook("a", "subjectaccessreviews"), "undecided a (subjectaccessreviews): a-nodes"},
	"only nodes are exempt": {
		flannel + ab + hook("a", `"*"`, except("a, net, kube-system, kube-node-lease"),
			`matchConditions: [{name: except-nodes, expression: 'request.resource.resource != "nodes"'}]`),
		"a (csinodes): a-nodes",
	},
	"the CNI's own kinds": {cni + ab + hook("a", "ciliumnodes"), "a (ciliumnodes): a-nodes"},
	"Calico's, in either group": {
		ab + installation + strings.Replace(hook("a", "ipamblocks"), `apiGroups: ["*"]`, "apiGroups: [projectcalico.org]", 1),
		"undecided a (ipamblocks): a-nodes",
	},
	"the CNI's helper":             {cni + ab + workload("Deployment", "net", "cilium-operator", anywhere) + hook("a", "pods", notOwnPods), "a (pods): a-net"},
	"a CNI that an operator makes": {ab + installation + hook("a", "pods", except("a, kube-system")), "a (pods): a-calico-system"},
	"known by the operator alone": {
		ab + workload("Deployment", "ops", "tigera-operator", anywhere) + hook("a", "pods", except("a, kube-system")), "a (pods): a-calico-system",
	},
	"or already made": {ab + installation + workload("DaemonSet", "net", "calico-node", anywhere) + hook("a", "pods", except("a, net, kube-system")), ""},
	"konnectivity":    {cni + ab + workload("DaemonSet", "b", "konnectivity-agent", anywhere) + hook("a", "pods", except("a, net")), "a (pods): a-b"},
	"which may need the CNI": {
		cni + app("a", anywhere) + workload("Deployment", "a", "konnectivity-agent", "") + hook("a", "pods", except("a")), "a (pods): a-net",
	},
	"another cluster's konnectivity": {
		cni + ab + workload("Deployment", "b", "konnectivity-agent", "") + workload("Deployment", "b", "kube-apiserver", "") + hook("a", "pods", except("a, net")), "",
	},
	"the cloud's controller":          {cni + ab + workload("DaemonSet", "b", "aws-cloud-controller-manager", anywhere) + hook("a", "pods", except("a, net")), "a (pods): a-b"},
	"leases":                          {cni + ab + hook("a", "leases", except("kube-system")), "a (leases): a-kube-node-lease"},
	"everything":                      {cni + ab + hook("a", `"*/*"`), "a (pods): a-nodes,a,kube-node-lease,kube-system,net"},
	"each other":                      {cni + ab + hook("a", "pods", only("b")) + hook("b", "pods", only("a")), "a b (pods): b-a"},
	"one after the other":             {cni + ab + hook("a", "pods", only("b")) + hook("b", "pods", only("shop")), ""},
	"a victim is not blamed":          {cni + ab + hook("a", "pods", except("net")) + hook("b", "configmaps"), "a (pods): a-a"},
	"nor is a harmless twin":          {cni + ab + hook("a", "pods", except("net")) + configuration("Validating", "twin", servedBy("a"), "secrets"), "a (pods): a-a"},
	"two deadlocks":                   {cni + ab + hook("a", "pods", only("a")) + hook("b", "pods", only("b")), "a (pods): a-a; b (pods): b-b"},
	"a server outside":                {cni + configuration("Mutating", "a", "{url: 'https://127.0.0.1:1'}", `"*"`), ""},
	"one fails open":                  {cni + ab + hook("a", "pods, nodes", failOpen(30)), ""},
	"a lease is given up sooner":      {cni + ab + hook("a", "leases", failOpen(10)), "hanging a (leases): a-kube-node-lease,kube-system"},
	"but not at once":                 {cni + ab + hook("a", "leases", failOpen(9)), ""},
	"timeouts add up":                 {cni + ab + hook("a", "pods", failOpen(30), except("net")) + hook("b", "pods", failOpen(5), except("net")), "hanging a b (pods): a-a"},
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func objectsOf(t testing.TB, manifests string) []manifest.Object {
	t.Helper()
	objects, err := input.Manifests(t.Context(), []string{input.Stdin}, false, strings.NewReader(manifests))
	must(t, err)
	return objects
}

func inventoryOf(t testing.TB, manifests string) *inventory.Inventory {
	t.Helper()
	in := inventory.New()
	for _, object := range objectsOf(t, manifests) {
		must(t, in.Add(object.Unstructured))
	}
	return in
}

func predict(t *testing.T, manifests string) *Result {
	t.Helper()
	result, err := Predict(t.Context(), inventoryOf(t, manifests), Options{Kubectl: []string{"kubectl"}})
	must(t, err)
	return result
}

// withHanging returns the deadlocks, and then those that there are only if calls hang.
func withHanging(result *Result) []Deadlock {
	all := slices.Clone(result.Deadlocks)
	for _, warning := range result.Warnings {
		if warning.IfCallsHang != nil {
			all = append(all, *warning.IfCallsHang)
		}
	}
	return all
}

func summary(result *Result) string {
	var deadlocks []string
	for i, d := range withHanging(result) {
		text := fmt.Sprintf("%s (%s):", strings.Join(d.Webhooks, " "), d.Cycles[0][0].Request.Resource)
		if d.Undecided {
			text = "undecided " + text
		}
		if i >= len(result.Deadlocks) {
			text = "hanging " + text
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

func TestWebhooksOfOneNameAreToldApart(t *testing.T) {
	namesakes := hook("a", "pods", only("b")) + strings.Replace(hook("b", "pods", only("a")), "b.example.com", "a.example.com", 1)
	result := predict(t, cni+ab+namesakes)
	want := []string{"mutatingwebhookconfiguration/a", "mutatingwebhookconfiguration/b"}
	if d := result.Deadlocks[0]; !slices.Equal(d.Configurations, want) || len(d.Webhooks) != 2 || d.Cycles[0][0].Configuration == d.Cycles[0][1].Configuration {
		t.Errorf("got %+v", d)
	}
	f := result.Summary("").Findings[0]
	if want := "a.example.com of " + want[0] + " and a.example.com of " + want[1] + " block what their own servers need"; f.Title != want {
		t.Errorf("got %q, want %q", f.Title, want)
	}
}

func TestOwnersUndoAPatch(t *testing.T) {
	wrote := func(manager, field string) string {
		return fmt.Sprintf(`managedFields: [{manager: %s, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:webhooks": {'k:{"name":"a"}': {"f:%s": {}}}}}]`,
			manager, field)
	}
	const nobody = "Make the same change in the manifest"
	for metadata, want := range map[string]string{
		"labels: {helm.sh/chart: owl-1.0.0}":                                            "Helm will undo this change at the next upgrade, or fail",
		"labels: {helm.sh/chart: owl-1.0.0}, creationTimestamp: '2026-01-02T03:04:05Z'": nobody,
		"labels: {}":                                     nobody,
		wrote("cainjector", "caBundle"):                  nobody,
		wrote("kubectl-client-side-apply", "rules"):      nobody,
		wrote("admissionsenforcer", "namespaceSelector"): nobody,
		wrote("warden", "rules"):                         "next write by warden will undo this change",
		wrote("helm", "rules"):                           "Helm will undo",
		wrote("argocd-controller", "rules") + ", labels: {app.kubernetes.io/instance: policy}":                                     "Argo CD .* the Application policy",
		"annotations: {argocd.argoproj.io/tracking-id: 'policy:a/B:c/d'}":                                                          "Argo CD .* the Application policy",
		"labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux}":                           "Flux .* next reconcile.* the Kustomization flux/infra",
		"labels: {helm.toolkit.fluxcd.io/name: policy, helm.toolkit.fluxcd.io/namespace: ops, app.kubernetes.io/managed-by: Helm}": "Flux .* HelmRelease ops/policy",
		"annotations: {meta.helm.sh/release-name: policy, meta.helm.sh/release-namespace: ops}":                                    "Helm .* the release ops/policy",
		"labels: {webhook.kyverno.io/managed-by: kyverno}":                                                                         "write by kyverno ",
		"ownerReferences: [{apiVersion: x/v1, kind: Policy, name: p, uid: '1', controller: true}]":                                 "write by the controller of Policy p ",
		wrote("warden", "rules") + ", labels: {kustomize.toolkit.fluxcd.io/name: infra}":                                           "write by warden .*Flux will undo",
	} {
		owned := strings.Replace(hook("a", "pods"), "{name: a}", "{name: a, "+metadata+"}", 1)
		got := predict(t, cni+ab+owned).Summary("").Findings[0].Remedy()
		if !regexp.MustCompile(want).MatchString(got) || want != nobody && strings.Contains(got, nobody) {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
}

func TestEachOwnerIsNamedOnce(t *testing.T) {
	owned := func(name, release string) string {
		metadata := fmt.Sprintf("{name: %s, annotations: {meta.helm.sh/release-name: %s, meta.helm.sh/release-namespace: a}}", name, release)
		return strings.Replace(configuration("Mutating", name, servedBy("a"), "pods"), "{name: "+name+"}", metadata, 1)
	}
	for second, want := range map[string][]string{
		"owl":  {"this change"},
		"wren": {"the change to mutatingwebhookconfiguration/x", "the change to mutatingwebhookconfiguration/z"},
	} {
		remedy := predict(t, cni+ab+owned("x", "owl")+owned("z", second)).Summary("").Findings[0].Remedy()
		var got []string
		for _, match := range regexp.MustCompile(`Helm will undo (.*?) at`).FindAllStringSubmatch(remedy, -1) {
			got = append(got, match[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// many has webhooks that each have a server of their own.
func many(count int, webhook func(name, next string) string) string {
	var all strings.Builder
	for i := range count {
		name := fmt.Sprint("n", i)
		all.WriteString(app(name, "") + webhook(name, fmt.Sprint("n", (i+1)%count)))
	}
	return cni + all.String()
}

func TestOnlyWebhooksThatMatterAreLimited(t *testing.T) {
	onPods := many(MaxWebhooks+1, func(name, _ string) string { return hook(name, "pods") })
	if _, err := Predict(t.Context(), inventoryOf(t, onPods), Options{}); !errors.Is(err, input.ErrLimit) {
		t.Errorf("got %v, want the limit", err)
	}
	if result := predict(t, strings.ReplaceAll(onPods, "[pods]", "[widgets]")); result.Summary("").Severity != finding.Fine {
		t.Errorf("got %+v", result)
	}
}

func BenchmarkPredict(b *testing.B) {
	for shape, webhook := range map[string]func(name, next string) string{
		"own kinds": func(name, _ string) string { return hook(name, "widgets") },
		"opt-in": func(name, _ string) string {
			return hook(name, "pods", "namespaceSelector: {matchLabels: {"+name+": 'yes'}}")
		},
		"ring":      func(name, next string) string { return hook(name, "pods", only(next)) },
		"catch-all": func(name, _ string) string { return hook(name, `"*/*"`) },
	} {
		for _, count := range []int{MaxWebhooks / 10, MaxWebhooks} {
			b.Run(fmt.Sprint(shape, "/", count), func(b *testing.B) {
				manifests := many(count, webhook)
				for b.Loop() {
					_, err := Predict(b.Context(), inventoryOf(b, manifests), Options{})
					must(b, err)
				}
			})
		}
	}
}
