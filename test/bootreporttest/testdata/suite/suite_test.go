// This is a controller's envtest suite in miniature. To run it from the top of the checkout:
//
//	KUBEBUILDER_ASSETS=$(hack/assets.sh) go test ./test/bootreporttest/testdata/suite
//
// With -args -race-the-webhook it does not wait for its webhook server, and fails.
package suite

import (
	"context"
	"errors"
	"flag"
	"log"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/bootreport/bootreport/test/bootreporttest"
)

var (
	race = flag.Bool("race-the-webhook", false, "send a request before the webhook server listens")

	env      = &envtest.Environment{}
	recorder *bootreporttest.Recorder
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	env.WebhookInstallOptions.ValidatingWebhooks = []*admissionv1.ValidatingWebhookConfiguration{policy()}

	var err error
	if recorder, err = bootreporttest.Start(env); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := errors.Join(recorder.Check(context.Background()), recorder.Stop()); err != nil {
		log.Fatal(err)
	}
}

// The webhook fails open, so without the guard this test would pass even if the webhook never saw the object.
func TestAValidConfigMapIsAdmitted(t *testing.T) {
	recorder.Guard(t)

	if !*race {
		serveWebhook(t)
	}
	c, err := client.New(env.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "valid"}}); err != nil {
		t.Fatal(err)
	}
}
