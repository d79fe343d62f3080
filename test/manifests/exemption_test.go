package manifests

import (
	"context"
	"errors"
	"os"
	"regexp"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// The exemption is taken from the manual, so that it is the text that people paste which is tested.
func exemptionFromAWebhookOnEverything(t *testing.T, cluster *rig.Cluster) {
	manual, err := os.ReadFile("../../docs/install.md")
	must(t, err)
	hook := admissionv1.ValidatingWebhook{
		Name: "policy.example.com", Rules: rig.Guard("*", "*/*"), FailurePolicy: new(admissionv1.Fail),
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "default", Name: "absent"}},
	}
	must(t, yaml.UnmarshalStrict(regexp.MustCompile("(?m)^matchConditions:[^`]+").Find(manual), &hook))

	must(t, cluster.Client.Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Webhooks: []admissionv1.ValidatingWebhook{hook},
	}))
	createIn := func(ctx context.Context, namespace string) error {
		return cluster.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "trial"}}, client.DryRunAll)
	}
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		if createIn(ctx, "default") == nil {
			return errors.New("the webhook blocks nothing")
		}
		return nil
	}))

	must(t, createIn(t.Context(), rig.OperatorNamespace))
	_, err = cluster.StartManager(t.Context())
	must(t, err)
	_, err = cluster.WaitReport(t.Context(), "cluster", rig.Condition(v1alpha1.ConditionWebhooksReady, metav1.ConditionFalse, ""))
	must(t, err)
}
