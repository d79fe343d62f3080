package wait

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/test/rig"
)

// In each of these cases only a label that admission adds brings an object to a broken webhook. They take turns, since
// the webhooks of one could make the objects of another be sent.
func TestAddedLabels(t *testing.T) {
	t.Parallel()
	options := withoutOperator
	options.APIServerFlags = slices.Concat(options.APIServerFlags, []string{
		"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
	})
	c := rig.ForTest(t, options)
	for name, run := range map[string]func(scene){
		"by a policy, to one of two objects": policyLabelsOneObject,
		"by a policy, to a template":         policyLabelsATemplate,
		"by a webhook, to a namespace":       webhookLabelsANamespace,
	} {
		t.Run(name, func(t *testing.T) { run(scene{t, c}) })
	}
}

// policy adds the label that guarded(tag) selects to the objects named tag, and waits until it changes the example.
func (s scene) policy(tag, group, resource, labelsPath, example string) {
	s.Helper()
	const version = "apiVersion: admissionregistration.k8s.io/v1beta1"
	s.create(fmt.Sprintf(`{%s, kind: MutatingAdmissionPolicy, metadata: {name: %s}, spec: {reinvocationPolicy: Never,
		matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], resources: [%s], resourceNames: [%[2]s], operations: [CREATE]}]},
		mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "replace", path: "%[5]s/test", value: "%[2]s"}]'}}]}}`,
		version, tag, group, resource, labelsPath),
		fmt.Sprintf("{%s, kind: MutatingAdmissionPolicyBinding, metadata: {name: %s}, spec: {policyName: %[2]s}}", version, tag))
	must(s, rig.Eventually(s.Context(), func(ctx context.Context) error {
		object := s.decode(example)
		if err := s.cluster.Client.Create(ctx, object, client.DryRunAll); err != nil || !strings.Contains(s.toJSON(object), `"test":"`+tag) {
			return errors.Join(errors.New("the policy is not in force"), err)
		}
		return nil
	}))
}

func policyLabelsOneObject(s scene) {
	hook, second := s.backend("second"), configMap("default", "second", "plain")
	s.policy("second", "", "configmaps", "/metadata/labels", second)
	s.validating(hook, guarded("second"), failOpen)
	apps := join(configMap("default", "first", "plain"), second)
	s.awaits(hook, apps)
	// This user may not list the policies.
	s.awaits(hook, apps, s.user("second", `{apiGroups: [""], resources: [configmaps], verbs: [get, create]}`, mayListWebhooks, mayReadCounters, maySeeServers))
}

func policyLabelsATemplate(s scene) {
	hook, app := s.backend("template"), workload("Deployment", "template", "plain")
	s.policy("template", "apps", "deployments", "/spec/template/metadata/labels", app)
	s.validating(hook, onPods, guarded("template"), failOpen)
	s.awaits(hook, app)

	// A policy that only may exist is no reason to ask for the right to create pods.
	user := s.user("template", `{apiGroups: [batch], resources: [jobs], verbs: [get, create]}`, mayListWebhooks)
	s.waitFor(workload("Job", "unguarded", "plain"), user).exits(0)
}

func webhookLabelsANamespace(s scene) {
	labeller := s.serve(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if review.Request.Name == "meshed" {
			review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			review.Response.Patch = []byte(`[{"op": "add", "path": "/metadata/labels/mesh", "value": "in"}]`)
		}
		respond(out, review)
	})
	hook := s.backend("mesh")
	s.validating(hook, rules("", "secrets", "CREATE"), "namespaceSelector: {matchLabels: {mesh: in}}", failOpen)
	s.create(namespace("in-the-mesh", "mesh: in"), s.configuration("Mutating", "labeller.example.com", labeller, rules("", "namespaces", "CREATE"),
		"namespaceSelector: {matchLabels: {team: shop}}"))
	const secret = "{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: app}}"
	s.awaits(hook, join(namespace("plain", "team: shop"), namespace("meshed", "team: shop"), fmt.Sprintf(secret, "plain"), fmt.Sprintf(secret, "meshed")))
	// A second document for the same Namespace does not undo what the first has shown.
	s.awaits(hook, join(namespace("meshed", "team: shop"), namespace("meshed", "app: other"), fmt.Sprintf(secret, "meshed")))
}
