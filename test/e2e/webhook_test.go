//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// The two webhooks, each called for the ConfigMaps that carry its name as a label.
const (
	guard = "guard.e2e.bootreport.dev" // Fails closed until its pod runs.
	noisy = "noisy.e2e.bootreport.dev" // Always fails, and fails open.
)

// webhook drives the two webhooks and counts the failures that it causes.
type webhook struct {
	*cluster
	cert, key         []byte
	rejected, skipped int64
}

var webhookLabels = map[string]string{"app": "webhook"}

func newWebhook(t *testing.T, c *cluster) *webhook {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("webhook."+testNamespace+".svc", nil, nil)
	must(t, err)
	return &webhook{cluster: c, cert: chain, key: key}
}

func (w *webhook) expose(t *testing.T) {
	t.Helper()
	_, err := w.api.CoreV1().Services(testNamespace).Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "webhook"},
		Spec:       corev1.ServiceSpec{Selector: webhookLabels, Ports: []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(8443)}}},
	}, metav1.CreateOptions{})
	must(t, err)
}

// register puts both webhooks in one configuration: a skipped call is invisible to its caller, but once guard has
// rejected a request, noisy is known to be in force too.
func (w *webhook) register(t *testing.T) {
	t.Helper()
	w.expose(t)
	hook := func(name, path string, policy admissionv1.FailurePolicyType) admissionv1.ValidatingWebhook {
		return admissionv1.ValidatingWebhook{
			Name: name, FailurePolicy: &policy, AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: w.cert, Service: &admissionv1.ServiceReference{Namespace: testNamespace, Name: "webhook", Path: &path},
			},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{name: "call"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}
	}
	_, err := w.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: testNamespace},
		Webhooks:   []admissionv1.ValidatingWebhook{hook(guard, "/admit", admissionv1.Fail), hook(noisy, "/fail", admissionv1.Ignore)},
	}, metav1.CreateOptions{})
	must(t, err)
}

func (w *webhook) serve(t *testing.T) {
	t.Helper()
	pod := fixturePod("webhook")
	main := &pod.Spec.Containers[0]
	main.Env = []corev1.EnvVar{{Name: "CERT", Value: string(w.cert)}, {Name: "KEY", Value: string(w.key)}}
	main.ReadinessProbe, pod.Spec.RestartPolicy = listens("", 8443), corev1.RestartPolicyAlways
	_, err := w.api.AppsV1().Deployments(testNamespace).Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "webhook"},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: webhookLabels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: webhookLabels}, Spec: pod.Spec},
		},
	}, metav1.CreateOptions{})
	must(t, err)
}

func (w *webhook) call(t *testing.T, name string) error {
	_, err := w.api.CoreV1().ConfigMaps(testNamespace).Create(t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "trial", Labels: map[string]string{name: "call"}}},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

// reject makes requests until guard's failure has rejected n of them.
func (w *webhook) reject(t *testing.T, n int) {
	t.Helper()
	for range n {
		eventually(t, func() error {
			if err := w.call(t, guard); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
				return fmt.Errorf("the request ended with %q, want a failed webhook call", fmt.Sprint(err))
			}
			return nil
		})
		w.rejected++
	}
}

// skip makes n requests for which the apiserver calls noisy in vain.
func (w *webhook) skip(t *testing.T, n int) {
	t.Helper()
	for range n {
		must(t, w.call(t, noisy))
		w.skipped++
	}
}

// counted checks that the report has exactly the failures caused so far.
func (w *webhook) counted(s status) error {
	var rejected, skipped int64
	for _, gap := range s.WebhookGaps {
		if gap.Webhook == guard || gap.Webhook == noisy {
			rejected += gap.FailedClosed
			skipped += gap.FailedOpen
		}
	}
	if rejected != w.rejected || skipped != w.skipped {
		return fmt.Errorf("the report has %d rejected and %d skipped calls, want %d and %d", rejected, skipped, w.rejected, w.skipped)
	}
	return nil
}

func guardGap(want v1alpha1.GapState) func(status) error {
	return func(s status) error {
		for _, gap := range s.WebhookGaps {
			if gap.Webhook == guard && gap.State == want && gap.Service == testNamespace+"/webhook" {
				return nil
			}
		}
		return fmt.Errorf("%s has no gap that is %s: %+v", guard, want, s.WebhookGaps)
	}
}
