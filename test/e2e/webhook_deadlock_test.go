//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"
)

// TestColdstartPatchLetsANodeJoin is in the last file, since the node loses its labels and may get another range of addresses.
func TestColdstartPatchLetsANodeJoin(t *testing.T) {
	restartKubelet := os.Getenv("E2E_RESTART_KUBELET")
	if restartKubelet == "" {
		t.Skip("E2E_RESTART_KUBELET is not set")
	}
	c := connect(t)
	defer c.explainFailure(t)
	c.prepare(t)
	c.needNetwork(t)
	// kubeadm has such a binding too, but the private node leaves out that phase.
	c.kubectl(t, "create", "clusterrolebinding", testNamespace, "--group=system:nodes",
		"--clusterrole=system:certificates.k8s.io:certificatesigningrequests:selfnodeclient")
	w := newWebhook(t, c)
	w.expose(t)
	w.guardEverything(t)
	w.reject(t, 1)

	output, err := c.try("kubectl-bootreport", "coldstart")
	patches := regexp.MustCompile(`(?m)^ +kubectl .*patch .*$`).FindAllString(output, -1)
	if exit, failed := errors.AsType[*exec.ExitError](err); !failed || exit.ExitCode() != 1 || len(patches) != 1 {
		t.Fatalf("want status 1 and one patch, got %v\n%s", err, output)
	}
	t.Log(output)
	c.run(t, "sh", "-c", patches[0])
	eventually(t, func() error { return w.call(t, guard) })
	t.Log(c.run(t, "kubectl-bootreport", "coldstart"))

	node := c.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[0].metadata.name}")
	c.kubectl(t, "delete", "--ignore-not-found", "node/"+node, "csinode/"+node)
	c.run(t, "sh", "-c", restartKubelet)
	c.awaitJoined(t, node)
	c.awaitCertificate(t, node)

	// The webhook was down all that time, and still guards the rest of the cluster. Its server can start now.
	elsewhere := func() error {
		_, err := c.try("kubectl", "create", "configmap", "trial", "--namespace=default", "--dry-run=server")
		return err
	}
	if err := elsewhere(); !strings.Contains(fmt.Sprint(err), "failed calling webhook") {
		t.Fatalf("a request in another namespace ended with %v, want a failed webhook call", err)
	}
	w.serve(t)
	eventually(t, elsewhere)
}

// guardEverything registers a webhook that fails closed on every creation and update.
func (w *webhook) guardEverything(t *testing.T) {
	t.Helper()
	_, err := w.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: testNamespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: guard, AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: w.cert, Service: &admissionv1.ServiceReference{Namespace: testNamespace, Name: "webhook", Path: new("/admit")},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
			}},
		}},
	}, metav1.CreateOptions{})
	must(t, err)
	// The namespace cannot be removed while the webhook is there.
	t.Cleanup(func() { w.kubectl(t, "delete", "validatingwebhookconfiguration", testNamespace) })
}

// awaitJoined waits until a node is Ready and has lost the taint with which it registered.
func (c *cluster) awaitJoined(t *testing.T, name string) {
	t.Helper()
	eventually(t, func() error {
		state, err := c.try("kubectl", "get", "node", name, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")]} {.spec.taints}`)
		if err == nil && (!strings.Contains(state, `"status":"True"`) || strings.Contains(state, corev1.TaintNodeNotReady)) {
			return fmt.Errorf("the node has not joined: %s", state)
		}
		return err
	})
}

// awaitCertificate asks for one as a kubelet does. The kubelet that was restarted still has its own.
func (c *cluster) awaitCertificate(t *testing.T, node string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}, nil, nil)
	must(t, err)
	manifest, err := yaml.Marshal(certificatesv1.CertificateSigningRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: certificatesv1.SchemeGroupVersion.String(), Kind: "CertificateSigningRequest"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: request, SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	})
	must(t, err)
	file := filepath.Join(t.TempDir(), "request.yaml")
	must(t, os.WriteFile(file, manifest, 0o600))
	name := strings.TrimSpace(c.kubectl(t, "create", "-f", file, "-o", "name", "--as=system:node:"+node, "--as-group=system:nodes"))
	c.kubectl(t, "wait", name, "--for=jsonpath={.status.certificate}", "--timeout="+patience.String())
}
