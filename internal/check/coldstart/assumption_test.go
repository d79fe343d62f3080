package coldstart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/present/finding"
)

// answer is the severity of a result, and a part of its one finding.
type answer struct {
	manifests string
	severity  finding.Severity
	says      string
}

func (a answer) check(t *testing.T, result *Result) {
	t.Helper()
	summary := result.Summary("")
	if summary.Severity != a.severity || len(summary.Findings) != min(1, len(a.says)) {
		t.Fatalf("got %+v, want %v and %q", summary, a.severity, a.says)
	}
	if a.says != "" && !strings.Contains(summary.Findings[0].Evidence, a.says) {
		t.Errorf("got %q, want %q", summary.Findings[0].Evidence, a.says)
	}
}

func TestAnAssumptionThatDecidesIsNoTick(t *testing.T) {
	const optIn = "{matchExpressions: [{key: inject, operator: In, values: ['yes']}]}"
	system, ours := except("a, net, kube-system"), workload("DaemonSet", "kube-system", "kube-proxy", anywhere)+workload("Deployment", "kube-system", "konnectivity-agent", "")
	var namespaces string
	for _, name := range []string{"a", "net", "kube-system"} {
		namespaces += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", name)
	}
	for name, c := range map[string]answer{
		"none decides":              {cni + ab + hook("a", "pods", system), finding.Fine, ""},
		"no CNI":                    {ab + hook("a", "pods", system), finding.Unseen, "No CNI was found"},
		"no CNI, but one namespace": {ab + hook("a", "pods", only("shop")), finding.Fine, ""},
		"no CNI, but it fails open": {ab + hook("a", "pods", failOpen(5)), finding.Fine, ""},
		"a CNI with no namespace": {
			service("", "a") + workload("Deployment", "", "a", "") + workload("DaemonSet", "", "kindnet", anywhere) + hook("a", "pods", system),
			finding.Unseen, "assumed to run as DaemonSet a/kindnet",
		},
		"kube-proxy may be replaced": {cni + ab + workload("Deployment", "net", "konnectivity-agent", "") + hook("a", "pods", except("a, net")), finding.Unseen, "cilium replaces it"},
		"no konnectivity": {
			cni + ab + workload("DaemonSet", "net", "kube-proxy", anywhere) + hook("a", "pods", except("a, net")), finding.Warning, "No konnectivity-agent",
		},
		"namespaces may opt in": {cni + ab + hook("a", "pods", "namespaceSelector: "+optIn), finding.Warning, "only the standard labels"},
		"but these do not":      {cni + ab + namespaces + hook("a", "pods", "namespaceSelector: "+optIn), finding.Fine, ""},
		"a pod may opt in":      {cni + ours + hook("a", "pods", "objectSelector: "+optIn), finding.Warning, "a.example.com needs its pod to be created, and would block that (CREATE pods in a)."},
		"also by a condition":   {cni + ours + hook("a", "pods", when(`"inject" in object.metadata.labels`)), finding.Warning, "a.example.com needs its pod to be created, and would block that (CREATE pods in a)."},
		"but this one does not": {cni + ours + ab + hook("a", "pods", "objectSelector: "+optIn), finding.Fine, ""},
		"a node may opt in":     {cni + ours + ab + hook("a", `"*"`, "objectSelector: "+optIn), finding.Warning, "Nodes are assumed"},
		"two are wrong at once": {cni + ours + hook("a", "pods", "objectSelector: "+optIn, "namespaceSelector: "+optIn), finding.Warning, "a.example.com needs its pod to be created, and would block that (CREATE pods in a)."},
		"either may opt in, as with Istio": {
			cni + ours + hook("a", "pods", "objectSelector: "+optIn) + configuration("Mutating", "b", servedBy("a"), "pods", "namespaceSelector: "+optIn),
			finding.Warning, "only the standard labels",
		},
		"a URL may lead back":   {cni + configuration("Mutating", "a", "{url: 'https://example.com'}", "nodes"), finding.Warning, "to stay up: a.example.com"},
		"but not from loopback": {cni + configuration("Mutating", "a", "{url: 'https://[::1]:8443'}", "nodes"), finding.Fine, ""},
		"an aggregated API": {
			cni + configuration("Mutating", "a", "{service: {namespace: default, name: kubernetes}}", "pods"), finding.Unseen, "aggregated API",
		},
		"calls may hang": {cni + ab + hook("a", "pods", failOpen(20)) + hook("b", "pods", failOpen(20)), finding.Warning, "fail at once"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, predict(t, c.manifests)) })
	}
}

func TestTheTextListsOnlyAssumptionsThatMayChangeTheAnswer(t *testing.T) {
	const noCNI, noLabels = "No CNI was found", "only the standard labels"
	pass, deadlock := predict(t, ab+hook("a", "pods", only("shop"))), predict(t, ab+hook("a", "pods"))
	for _, c := range []struct {
		listed []string
		text   string
		want   bool
	}{
		{pass.Assumptions, noCNI, true},
		{pass.Summary("").Limits, noCNI, false},
		{deadlock.Summary("").Limits, noLabels, true},
		{deadlock.Summary("").Limits, noCNI, false},
		{deadlock.Unchecked, noCNI, true},
	} {
		if strings.Contains(strings.Join(c.listed, " "), c.text) != c.want {
			t.Errorf("%q in %q: want %v", c.text, c.listed, c.want)
		}
	}
}

func TestAClusterMayHaveACNIThatIsNotKnown(t *testing.T) {
	for _, c := range []answer{
		{workload("DaemonSet", "net", "agent", ""), finding.Fine, ""},
		{workload("DaemonSet", "net", "agent", anywhere), finding.Warning, "needs a pod of DaemonSet net/agent"},
	} {
		in := inventoryOf(t, c.manifests+ab+hook("a", "pods", except("a")))
		in.Live = true
		result, err := Predict(t.Context(), in, Options{})
		must(t, err)
		c.check(t, result)
	}
}

func TestWebhooksThatComeAtRunTime(t *testing.T) {
	const rbac = "---\napiVersion: rbac.authorization.k8s.io/v1\n"
	role := func(metadata, rule string) string {
		return rbac + "kind: ClusterRole\nmetadata: {name: " + metadata + "}\nrules: [{" + rule + "}]\n"
	}
	bind := func(role, namespace string) string {
		return rbac + fmt.Sprintf("kind: ClusterRoleBinding\nmetadata: {name: b}\nroleRef: {name: %s}\n"+
			"subjects: [{kind: ServiceAccount, namespace: %s, name: default}]\n", role, namespace)
	}
	const (
		group    = "apiGroups: [admissionregistration.k8s.io], "
		mutating = group + "resources: [mutatingwebhookconfigurations], "
		creates  = mutating + "verbs: [create, update]"
		anything = "apiGroups: ['*'], resources: ['*'], verbs: ['*']"
	)
	unnamed := service("b", "b-webhook") + workload("Deployment", "b", "b-webhook", "")
	for name, c := range map[string]answer{
		"only the right":           {role("'owl:admission'", creates), finding.Unseen, "the add-on owl register"},
		"named by its chart":       {role("r, labels: {helm.sh/chart: owl-1.2.3}", creates) + bind("r", "b"), finding.Unseen, "the add-on owl register"},
		"the whole group":          {role("r", group+"resources: ['*'], verbs: ['*']"), finding.Unseen, "the add-on r register"},
		"saved from a cluster":     {role("r, creationTimestamp: '2026-01-02T03:04:05Z'", creates), finding.Fine, ""},
		"patches a caBundle":       {role("r", mutating+"verbs: [get, patch, update]"), finding.Fine, ""},
		"only its own":             {role("r", creates+", resourceNames: [a]"), finding.Fine, ""},
		"ships what it keeps":      {role("r", creates) + bind("r", "a"), finding.Warning, "none besides"},
		"ships the other kind":     {role("r", strings.Replace(creates, "mutating", "validating", 1)) + bind("r", "a"), finding.Unseen, "add-on r register"},
		"an administrator":         {bind("cluster-admin", "b"), finding.Fine, ""},
		"with a webhook's Service": {bind("cluster-admin", "b") + unnamed, finding.Unseen, "has Service b/b-webhook"},
		"by a role of its own":     {role("r", anything) + bind("r", "b") + unnamed, finding.Unseen, "has Service b/b-webhook"},
		"that Service alone":       {unnamed, finding.Fine, ""},
		"two roles of one add-on":  {role("'owl:a'", creates) + role("'owl:b'", creates), finding.Unseen, "the add-on owl register"},
		"a chart that Flux installs": {
			"---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: owl, namespace: b}}\n", finding.Unseen, "HelmRelease b/owl",
		},
		"no rules": {strings.Replace(hook("b", "x"), "rules:", "#", 1), finding.Unseen, "lacks rules until the add-on b runs"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, predict(t, cni+ab+hook("a", "widgets")+c.manifests)) })
	}
}
