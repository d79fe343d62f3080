package preflight

import (
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/kube/registration"
)

func parse(t *testing.T, text string) manifest.Object {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return manifest.Object{Unstructured: object, File: "app.yaml", Line: 1}
}

// These are fields of a webhook.
const (
	onCreate     = `rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]`
	onUpdate     = `rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]`
	onSecrets    = `rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: ["*"]}]`
	ifRed        = onCreate + `, objectSelector: {matchLabels: {colour: red}}`
	ifOptedIn    = onCreate + `, namespaceSelector: {matchLabels: {opt: in}}`
	ifItHasData  = onCreate + `, matchConditions: [{name: c, expression: "has(object.data)"}]`
	ifAdminSends = onCreate + `, matchConditions: [{name: c, expression: "request.userInfo.username == 'admin'"}]`
)

// configurationOf has one webhook, which is in the configuration NAME-config and behind the Service hooks/NAME.
func configurationOf(t *testing.T, kind, name, fields string) manifest.Object {
	t.Helper()
	return parse(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s-config},
		webhooks: [{name: %[2]s, clientConfig: {service: {namespace: hooks, name: %[2]s}}, %s}]}`, kind, name, fields))
}

func guardOf(t *testing.T, kind, name, fields string) *guard {
	t.Helper()
	webhooks, err := registration.Manifest(configurationOf(t, kind, name, fields).Unstructured)
	if err != nil {
		t.Fatal(err)
	}
	return newGuards(webhooks, 1)[0]
}

// visitOf has read the cluster already. It has no connection.
func visitOf(guards ...*guard) *visit {
	return &visit{waiter: &waiter{}, configurations: configurations{guards: guards}, caller: func() *authenticationv1.UserInfo { return nil }}
}

func labelledNamespace(name string, set labels.Set) *namespace {
	meta := &metav1.ObjectMeta{Labels: set}
	return &namespace{name: name, now: meta, applied: meta}
}

// configMapIn returns an examined target. It has only a generateName, so the cluster is not asked whether it exists.
func configMapIn(t *testing.T, v *visit, in *namespace, labels string) *target {
	t.Helper()
	version := corev1.SchemeGroupVersion
	examined := &target{
		Object: parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-, labels: {"+labels+"}}}"), namespace: in,
		kind: &kind{GroupVersionKind: version.WithKind("ConfigMap"), resource: version.WithResource("configmaps"), namespaced: true, served: true},
	}
	if err := v.examine(t.Context(), examined); err != nil {
		t.Fatal(err)
	}
	return examined
}

// toldNeeds names the webhooks. One in doubt has a ?, and one that counts only if it is called has a *.
func toldNeeds(needs []need) string {
	var words []string
	for _, n := range needs {
		word := n.guard.Name
		if n.doubt != "" {
			word += "?"
		}
		if n.onlyIfCalled {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestExamine(t *testing.T) {
	plain, optedIn := labelledNamespace("shop", nil), labelledNamespace("shop", labels.Set{"opt": "in"})
	for name, test := range map[string]struct {
		mutating, validating string
		in                   *namespace
		labels               string

		needs                  string
		exposed, unpredictable bool
	}{
		"another resource":            {validating: onSecrets, in: plain},
		"its creation":                {validating: onCreate, in: plain, needs: "v", exposed: true},
		"only its update":             {validating: onUpdate, in: plain, exposed: true},
		"its label":                   {validating: ifRed, in: plain, labels: "colour: red", needs: "v", exposed: true},
		"a label that it lacks":       {validating: ifRed, in: plain, exposed: true},
		"a label that it may get":     {mutating: onCreate, validating: ifRed, in: plain, needs: "m", exposed: true, unpredictable: true},
		"a mutator's own selector":    {mutating: ifRed, in: plain, labels: "colour: red", needs: "m", exposed: true},
		"a condition on its content":  {validating: ifItHasData, in: plain, exposed: true, unpredictable: true},
		"a caller who is not known":   {validating: ifAdminSends, in: plain, needs: "v?", exposed: true},
		"a namespace that is out":     {validating: ifOptedIn, in: plain},
		"a namespace that is in":      {validating: ifOptedIn, in: optedIn, needs: "v", exposed: true},
		"a namespace that will be in": {validating: ifOptedIn, in: &namespace{name: "shop", now: plain.now, applied: optedIn.now}, needs: "v", exposed: true},
		"a namespace that is in now":  {validating: ifOptedIn, in: &namespace{name: "shop", now: optedIn.now, applied: plain.now}, needs: "v", exposed: true},
		"a namespace that is unread":  {validating: ifOptedIn, in: &namespace{name: "shop"}, needs: "v?", exposed: true},
	} {
		v := visitOf(guardOf(t, "Mutating", "m", test.mutating), guardOf(t, "Validating", "v", test.validating))
		got := configMapIn(t, v, test.in, test.labels)
		if toldNeeds(got.needs) != test.needs || got.exposed != test.exposed || got.unpredictable != test.unpredictable {
			t.Errorf("%s: it needs %q, exposed: %t, unpredictable: %t", name, toldNeeds(got.needs), got.exposed, got.unpredictable)
		}
	}
}

func TestADryRunCorrectsWhatIsKnownOfAnObject(t *testing.T) {
	for name, test := range map[string]struct {
		known  storedObject
		sentAs admissionmatch.Operation
		want   any
	}{
		"one that was read is read again": {storedObject{exists: true}, admissionmatch.Update, nil},
		"an unread one exists after all":  {storedObject{unread: true}, admissionmatch.Create, storedObject{exists: true, unread: true}},
		"an unread one has gone":          {storedObject{exists: true, unread: true}, admissionmatch.Update, storedObject{unread: true}},
	} {
		v, request := visitOf(), &admissionmatch.Request{Operation: test.sentAs, Name: "a"}
		v.stored.Store(objectPath(request), test.known)
		v.correctStored(request)
		if got, _ := v.stored.Load(objectPath(request)); got != test.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
