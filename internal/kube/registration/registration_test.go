package registration

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestWhichWebhooksGetReviews(t *testing.T) {
	service := admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "shop", Name: "web"}}
	for name, tc := range map[string]struct {
		config      admissionv1.WebhookClientConfig
		sideEffects admissionv1.SideEffectClass
		versions    []string
		want        string
	}{
		"no side effects":         {service, "None", []string{"v1"}, "admission.k8s.io/v1"},
		"none on a dry run":       {service, "NoneOnDryRun", []string{"v1"}, "admission.k8s.io/v1"},
		"the first known version": {service, "None", []string{"v9", "v1beta1", "v1"}, "admission.k8s.io/v1beta1"},
		"no known version":        {service, "None", []string{"v9"}, ""},
		"some side effects":       {service, "Some", []string{"v1"}, ""},
		"unknown side effects":    {service, "Unknown", []string{"v1"}, ""},
		"a URL":                   {admissionv1.WebhookClientConfig{URL: new("https://example.org")}, "None", []string{"v1"}, ""},
	} {
		got := Validating(&admissionv1.ValidatingWebhookConfiguration{Webhooks: []admissionv1.ValidatingWebhook{
			{ClientConfig: tc.config, SideEffects: &tc.sideEffects, AdmissionReviewVersions: tc.versions},
		}})[0]
		if got.Review.APIVersion != tc.want || !got.Unused {
			t.Errorf("%s: got %+v, want the review %q, and unused for lack of rules", name, got, tc.want)
		}
	}
}

func TestWhichConversionsAreUnused(t *testing.T) {
	type version = apiextensionsv1.CustomResourceDefinitionVersion
	current := version{Name: "v2", Served: true, Storage: true}
	for name, tc := range map[string]struct {
		versions []version
		stored   []string
		want     bool
	}{
		"one version":                {[]version{current}, []string{"v2"}, true},
		"another that is not served": {[]version{{Name: "v1"}, current}, []string{"v2"}, true},
		"another that is served":     {[]version{{Name: "v1", Served: true}, current}, []string{"v2"}, false},
		"another that is stored":     {[]version{{Name: "v1"}, current}, []string{"v1", "v2"}, false},
	} {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		crd.Spec.Versions, crd.Status.StoredVersions = tc.versions, tc.stored
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Webhook: &apiextensionsv1.WebhookConversion{ClientConfig: &apiextensionsv1.WebhookClientConfig{}},
		}
		if got := Conversion(crd)[0].Unused; got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}

func manifestOf(t *testing.T, kind, webhook string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := "{apiVersion: admissionregistration.k8s.io/v1, kind: " + kind + ", metadata: {name: shop}, webhooks: [" + webhook + "]}"
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestEveryFormGivesTheSameRegistration(t *testing.T) {
	key := evidence.WebhookKey{Configuration: "shop", Name: "a.example.com"}
	for name, tc := range map[string]struct {
		webhook string
		want    evidence.Registration
	}{
		"the defaults": {
			`{name: a.example.com, clientConfig: {service: {namespace: shop, name: web}}}`,
			evidence.Registration{
				WebhookKey: key, FailurePolicy: v1alpha1.PolicyFail, Timeout: 10 * time.Second, Unused: true, RefusesDryRun: true,
				Scope:   evidence.Scope{Filters: &evidence.Filters{MatchesEquivalents: true}},
				Service: "shop/web", ServerName: "web.shop.svc", Port: 443,
			},
		},
		"every field": {
			`{name: a.example.com, clientConfig: {url: "https://example.org"}, failurePolicy: Ignore, timeoutSeconds: 3,
			  sideEffects: None, matchPolicy: Exact, rules: [{operations: [CREATE]}], matchConditions: [{name: c, expression: "true"}],
			  namespaceSelector: {matchLabels: {a: b}}, objectSelector: {matchLabels: {c: d}}}`,
			evidence.Registration{
				WebhookKey: key, FailurePolicy: v1alpha1.PolicyIgnore, Timeout: 3 * time.Second, URL: "https://example.org",
				Scope: evidence.Scope{
					Rules: []admissionv1.RuleWithOperations{{Operations: []admissionv1.OperationType{admissionv1.Create}}}, Selective: true,
					Filters: &evidence.Filters{
						NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}},
						ObjectSelector:    metav1.LabelSelector{MatchLabels: map[string]string{"c": "d"}},
						Conditions:        []admissionv1.MatchCondition{{Name: "c", Expression: "true"}},
					},
				},
			},
		},
	} {
		for _, kind := range []v1alpha1.WebhookKind{v1alpha1.KindMutating, v1alpha1.KindValidating} {
			object := manifestOf(t, string(kind)+"WebhookConfiguration", tc.webhook)
			var mutating admissionv1.MutatingWebhookConfiguration
			var validating admissionv1.ValidatingWebhookConfiguration
			convert := runtime.DefaultUnstructuredConverter.FromUnstructured
			untyped, err := Manifest(object)
			if err := errors.Join(err, convert(object.Object, &mutating), convert(object.Object, &validating)); err != nil {
				t.Fatal(err)
			}
			typed := Validating(&validating)
			if kind == v1alpha1.KindMutating {
				typed = Mutating(&mutating)
			}
			tc.want.Kind = kind
			if diff := cmp.Diff(tc.want, typed[0].Registration) + cmp.Diff(typed, untyped); diff != "" {
				t.Errorf("%s, %s:\n%s", name, kind, diff)
			}
		}
	}
}

func TestManifest(t *testing.T) {
	const kind = "ValidatingWebhookConfiguration"
	for name, tc := range map[string]struct {
		kind, webhook string
		want          int
		wantErr       bool
	}{
		"a placeholder for the CA": {kind: kind, webhook: `{name: a, clientConfig: {caBundle: "${CA_BUNDLE}"}}`, want: 1},
		"no webhook":               {kind: kind},
		"another kind":             {kind: "ConfigMap", webhook: `{name: a}`},
		"a wrong type":             {kind: kind, webhook: `{name: a, rules: all}`, wantErr: true},
		"a webhook that is text":   {kind: kind, webhook: `a`, wantErr: true},
	} {
		object := manifestOf(t, tc.kind, tc.webhook)
		if got, err := Manifest(object); len(got) != tc.want || (err != nil) != tc.wantErr {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		// wait -f sends the same object in a dry run.
		if diff := cmp.Diff(manifestOf(t, tc.kind, tc.webhook), object); diff != "" {
			t.Errorf("%s: the manifest was changed:\n%s", name, diff)
		}
	}
}
