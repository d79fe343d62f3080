package resource

import (
	"encoding/json"
	"strings"
	"testing"
)

// Each message holds the word hunter2, which must reach nothing that is stored.
var messages = map[string]string{
	`failed to checkout: unable to clone 'https://ci:hunter2@git.example.com/a': couldn't find remote ref "refs/heads/next"`:   "SourceMissing the repository has no branch, tag or commit next",
	`rpc error: desc = unable to resolve 'v9' to a commit SHA hunter2`:                                                         "SourceMissing the repository has no branch, tag or commit v9",
	`invalid chart reference: no 'api' chart with version matching '>=9.0' found hunter2`:                                      "SourceMissing the repository has no chart api in version >=9.0",
	`unable to clone 'https://git.example.com/a?token=hunter2': authentication required`:                                       "AccessDenied access is denied",
	`Get "https://hunter2@charts.example.com": dial tcp: lookup charts.example.com on 10.0.0.10:53: no such host`:              "SourceUnavailable host charts.example.com is not found",
	`install failed: execution error at (api/templates/db.yaml:4:13): hunter2 is too short`:                                    "BuildFailed its chart does not render, at template api/templates/db.yaml:4",
	"helm template failed: api/templates/db.yaml:1:17\n  executing at <.Values.hunter2>":                                       "BuildFailed its chart does not render, at template api/templates/db.yaml:1",
	`YAML parse error on api/templates/db.yaml: error converting YAML to JSON: hunter2`:                                        "BuildFailed its chart does not render, at template api/templates/db.yaml",
	`kustomize build failed: accumulating resources from 'db.yaml': open /tmp/hunter2/db.yaml: no such file or directory`:      "BuildFailed kustomize build fails: db.yaml not found",
	`accumulating resources from '/tmp/kustomization-1045/apps': hunter2`:                                                      "BuildFailed its manifests do not build, at apps",
	`post build failed for 'hunter2': variable not set (strict mode): "REGION"`:                                                "BuildFailed variable REGION is not set for its substitution",
	`Secret/shop/db dry-run failed (Forbidden): admission webhook "policy.example.com" denied the request: hunter2`:            "ApplyRejected cannot apply Secret/shop/db: webhook policy.example.com denies it",
	`Job/shop/a dry-run failed (Invalid): Job.batch "a" is invalid: spec.template: Invalid value: hunter2: field is immutable`: "ApplyRejected cannot apply Job/shop/a: field spec.template is immutable",
	`Widget/a dry-run failed: hunter2`: "ApplyRejected cannot apply Widget/a: fails with Failed",
	`Role/shop/a dry-run failed: hunter2 is forbidden: User "system:serviceaccount:shop:ci" cannot patch resource "roles"`: "AccessDenied cannot apply Role/shop/a: it is forbidden: system:serviceaccount:shop:ci may not patch roles",
	`hunter2: no matches for kind "PodSecurityPolicy" in version "policy/v1beta1"`:                                         "ApplyRejected this Kubernetes does not serve PodSecurityPolicy.policy v1beta1",
	`hunter2: no matches for kind "Widget" in version "example.com/v1"`:                                                    "KindNotServed CustomResourceDefinition/Widget.example.com",
	`Service/mail/a not found: namespaces "mail" not found hunter2`:                                                        "Absent Namespace/mail",
	`could not resolve Secret chart values reference 'shop/values' with key 'hunter2': secrets "values" not found`:         "Absent Secret/shop/values",
	`cannot get ProviderConfig.example.com "default" not found hunter2`:                                                    "Absent ProviderConfig/shop/default",
	`failed calling webhook "a.example.com": Post "https://guard.policy.svc:443/hunter2": EOF`:                             "WebhookFails Service/policy/guard",
	`timeout waiting for: [Job/shop/b status: 'InProgress', Job/shop/a status: 'Failed': hunter2]`:                         "Overdue Job/shop/a",
	`client rate limiter Wait returned an error for hunter2: context deadline exceeded`:                                    "Overdue timed out",
	`execution error at (api/templates/a.yaml:1:2): secret "hunter2" not found`:                                            "BuildFailed its chart does not render, at template api/templates/a.yaml:1",
	`hunter2: context deadline exceeded`:                                                                                   "Overdue timed out",
	"it broke: hunter2\x1b[2J":                                                                                             "Failed fails with Failed",
}

func TestRecognise(t *testing.T) {
	r := &Resource{Key: KeyOf(KindKustomization, "shop", "apps")}
	for message, want := range messages {
		f := r.recognise("Failed", message)
		got := string(f.Cause) + " " + f.Detail
		if !f.Blamed().IsZero() {
			got = string(f.Cause) + " " + f.Blamed().String()
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", message, got, want)
		}
		if stored, _ := json.Marshal(f); strings.Contains(string(stored), "hunter2") {
			t.Errorf("%s is stored as %s", message, stored)
		}
	}
}

func TestQuoteDropsWhatAURLMayHide(t *testing.T) {
	for message, want := range map[string]string{
		`clone 'https://ci:p@ss@git.example.com/a.git': denied`: `clone 'https://git.example.com/a.git': denied`,
		`Get "https://u:p@example.com/a?sig=s3cret&b=1": EOF`:   `Get "https://example.com/a": EOF`,
		"two\nlines \x1b[2J":                        "two lines  [2J",
		"oci://example.com/chart@sha256:12 is gone": "oci://example.com/chart@sha256:12 is gone",
	} {
		if got := quote(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzRecognise(f *testing.F) {
	for message := range messages {
		f.Add(message)
	}
	r := &Resource{Key: KeyOf(KindKustomization, "shop", "apps")}
	f.Fuzz(func(t *testing.T, message string) {
		failure := r.recognise("Failed", message)
		if text := failure.Detail + failure.Quote + failure.Blamed().String(); len(text) > 3000 || strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("it gives %q", text)
		}
	})
}
