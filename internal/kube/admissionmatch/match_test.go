package admissionmatch

import (
	"context"
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/kube/registration"
)

const everything = `rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]` + "\n"

func when(expressions ...string) string {
	text := everything + "matchConditions:\n"
	for _, expression := range expressions {
		text += "- name: c\n  expression: |\n    " + expression + "\n"
	}
	return text
}

func webhookOf(t *testing.T, text string) *Matcher {
	t.Helper()
	var hook admissionv1.ValidatingWebhook
	if err := yaml.UnmarshalStrict([]byte(text), &hook); err != nil {
		t.Fatal(err)
	}
	return New(&registration.Validating(&admissionv1.ValidatingWebhookConfiguration{Webhooks: []admissionv1.ValidatingWebhook{hook}})[0].Registration)
}

func labelled(labels map[string]string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"size": int64(3)}}}
	object.SetName("red")
	object.SetLabels(labels)
	return object
}

// kiteCreation is known in full, except for the sender's rights.
func kiteCreation() *Request {
	version := schema.GroupVersion{Group: "toys.example.com", Version: "v2"}
	return &Request{
		Operation: Create, Resource: version.WithResource("kites"), Kind: version.WithKind("Kite"),
		Equivalents: []schema.GroupVersionResource{{Group: version.Group, Version: "v1", Resource: "kites"}},
		Namespace:   "shop", Name: "red", Object: labelled(map[string]string{"app": "web"}),
		NamespaceObject: &metav1.ObjectMeta{Labels: map[string]string{"team": "a"}},
		User:            &authenticationv1.UserInfo{Username: "ada"},
	}
}

func authorizing(allowed bool, err error) func(*Request) {
	return func(r *Request) {
		r.Authorize = func(context.Context, authorizationv1.SelfSubjectAccessReviewSpec) (bool, error) { return allowed, err }
	}
}

func TestMatch(t *testing.T) {
	rule := func(fields string) string { return `rules: [{apiGroups: [toys.example.com], ` + fields + "}]\n" }
	olderVersion := rule(`operations: [CREATE], apiVersions: [v1], resources: [kites]`)
	const mayBreakGlass = `authorizer.group("toys.example.com").resource("kites").check("breakglass").allowed()`
	unknownNamespace := func(r *Request) { r.NamespaceObject = nil }
	ofNamespace := func(r *Request) {
		r.Resource, r.Namespace, r.NamespaceObject = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, "", nil
	}

	for name, test := range map[string]struct {
		webhook string
		change  func(*Request)
		want    Answer
		reason  string
	}{
		"no rules":                          {webhook: "{}", want: No},
		"wildcards":                         {webhook: everything, want: Yes},
		"another operation":                 {webhook: rule(`operations: [UPDATE], apiVersions: [v2], resources: [kites]`), want: No},
		"another scope":                     {webhook: rule(`operations: [CREATE], apiVersions: [v2], resources: [kites], scope: Cluster`), want: No},
		"a subresource":                     {webhook: everything, change: func(r *Request) { r.Subresource = "status" }, want: No},
		"an equivalent version, by default": {webhook: olderVersion, want: Yes},
		"an equivalent version under Exact": {webhook: olderVersion + "matchPolicy: Exact", want: No},
		"a webhook configuration is exempt": {webhook: everything, want: No, change: func(r *Request) {
			r.Kind = admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration")
		}},

		"the object's label": {webhook: everything + "objectSelector: {matchLabels: {app: web}}", want: Yes},
		"another label":      {webhook: everything + "objectSelector: {matchLabels: {app: db}}", want: No},
		"the old object's label": {webhook: everything + "objectSelector: {matchLabels: {app: db}}", want: Yes, change: func(r *Request) {
			r.Operation, r.OldObject = Update, labelled(map[string]string{"app": "db"})
		}},
		"a selector that is not valid": {webhook: everything + "objectSelector: {matchExpressions: [{key: a, operator: Near}]}", reason: "not valid"},

		"the namespace's label":       {webhook: everything + "namespaceSelector: {matchLabels: {team: a}}", want: Yes},
		"another namespace's label":   {webhook: everything + "namespaceSelector: {matchLabels: {team: b}}", want: No},
		"an unknown namespace":        {webhook: everything + "namespaceSelector: {matchLabels: {team: a}}", change: unknownNamespace, reason: "labels of namespace shop"},
		"an unknown namespace's name": {webhook: everything + "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}", change: unknownNamespace, want: Yes},
		"a No beats what is unknown": {
			webhook: everything + "namespaceSelector: {matchLabels: {team: a}}\nobjectSelector: {matchLabels: {app: db}}", change: unknownNamespace, want: No},
		"a Namespace, by its own labels": {webhook: everything + "namespaceSelector: {matchLabels: {app: web, kubernetes.io/metadata.name: red}}", change: ofNamespace, want: Yes},
		"a Namespace without the label":  {webhook: everything + "namespaceSelector: {matchLabels: {team: a}}", change: ofNamespace, want: No},
		"a cluster-scoped object":        {webhook: everything + "namespaceSelector: {matchLabels: {team: b}}", change: func(r *Request) { r.Namespace = "" }, want: Yes},

		"true conditions":               {webhook: when("object.spec.size > 2", `request.userInfo.username == "ada"`), want: Yes},
		"one false condition":           {webhook: when("true", "object.spec.size > 3"), want: No},
		"false beats an error":          {webhook: when("object.spec.absent", "false"), want: No},
		"false beats undecided":         {webhook: when(mayBreakGlass, "false"), want: No},
		"an error, failing open":        {webhook: when("object.spec.absent == 1") + "failurePolicy: Ignore", want: No},
		"an error, failing closed":      {webhook: when("object.spec.absent == 1"), want: No, reason: "no such key"},
		"an unknown function":           {webhook: when("object.fromTheFuture()"), reason: "does not compile"},
		"an unknown sender":             {webhook: when(`request.userInfo.username != "ada"`), change: func(r *Request) { r.User = nil }, reason: "who sends"},
		"the sender is not read":        {webhook: when(`request.namespace == "shop"`), change: func(r *Request) { r.User = nil }, want: Yes},
		"the request's options":         {webhook: when("has(request.options.fieldManager)"), reason: "options"},
		"an object known by its labels": {webhook: when("object.spec.size > 3"), change: func(r *Request) { r.MetadataOnly = true }, reason: "not known in full"},
		"an object that is converted":   {webhook: olderVersion + "matchConditions: [{name: c, expression: object.spec.size > 3}]", reason: "conversion"},
		"the resource after conversion": {webhook: olderVersion + `matchConditions: [{name: c, expression: 'request.kind.version == "v1"'}]`, want: Yes},
		"no authorizer":                 {webhook: when(mayBreakGlass), reason: "authorizer"},
		"an authorizer's error":         {webhook: when(mayBreakGlass), change: authorizing(false, errors.New("down")), reason: "authorizer"},
		"allowed":                       {webhook: when(mayBreakGlass), change: authorizing(true, nil), want: Yes},
		"not allowed":                   {webhook: when(mayBreakGlass), change: authorizing(false, nil), want: No},
		"another account's rights": {
			webhook: when(`authorizer.serviceAccount("a", "b").path("/").check("get").allowed()`), change: authorizing(true, nil), reason: "authorizer"},
	} {
		request := kiteCreation()
		if test.change != nil {
			test.change(request)
		}
		got := webhookOf(t, test.webhook).Match(t.Context(), request)
		if got.Answer != test.want || !strings.Contains(got.Reason, test.reason) || (got.Reason == "") != (test.reason == "") {
			t.Errorf("%s: got %+v, want %s with %q", name, got, test.want, test.reason)
		}
		if wantRejected := test.want == No && test.reason != ""; got.Rejected != wantRejected {
			t.Errorf("%s: Rejected is %t", name, got.Rejected)
		}
	}
}

func TestCoversIgnoresWhatAChangeToTheObjectCanAlter(t *testing.T) {
	for webhook, want := range map[string]bool{
		everything + "objectSelector: {matchLabels: {app: db}}": true,
		when("false"): true,
		everything + "namespaceSelector: {matchLabels: {team: b}}": false,
		"{}": false,
	} {
		if got := webhookOf(t, webhook).Covers(kiteCreation()); got != want {
			t.Errorf("got %t for %s", got, webhook)
		}
	}
}
