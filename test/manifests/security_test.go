package manifests

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/test/rig"
)

// Pod Security judges pods, not Deployments, and a cluster without controllers makes none. So the test does.
func TestPodSecurity(t *testing.T) {
	t.Parallel()
	cluster := rig.ForTest(t, rig.Options{NoInstall: true})
	admit := func(all objects) error {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "bootreport-system", Name: "trial"},
			Spec:       decode[appsv1.Deployment](t, all["Deployment/bootreport-system/bootreport"]).Spec.Template.Spec,
		}
		return cluster.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	apply := func(args ...string) {
		_, err := cluster.Kubectl(t.Context(), append([]string{"apply", "--warnings-as-errors"}, args...)...)
		must(t, err)
	}
	hostNetwork := kustomize(t, "testdata/host-network")

	apply("-f", config+"install.yaml")
	must(t, admit(installYAML(t)))
	if err := admit(hostNetwork); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("a pod on the host network got %v, so the namespace does not enforce the restricted level", err)
	}

	apply("-k", "testdata/host-network")
	must(t, admit(hostNetwork))
}
