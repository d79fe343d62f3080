package wait

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// Nothing in this cluster starts a pod, so the operator's Deployment has none.
func TestTheShippedRolesShowThatTheOperatorIsDown(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{})
	must(t, c.Authorize(t.Context()))
	for _, command := range [][]string{
		{"apply", "--validate=false", "--filename=../../config/manager/deployment.yaml", "--filename=../../config/gitops/hook/wait.yaml"},
		{"create", "clusterrolebinding", "viewer", "--clusterrole=bootreport-viewer", "--user=viewer"},
	} {
		_, err := c.Kubectl(t.Context(), command...)
		must(t, err)
	}
	as := func(user, report string) func(scene) {
		return func(s scene) {
			s.newReport(report)
			s.judge(report, "", metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonExpectationsMet})
			s.start("", report, "--as="+user).holds("its Deployment has no available pod")
			if _, err := c.Kubectl(s.Context(), "get", "deployments", "--all-namespaces", "--as="+user); err == nil {
				s.Error("it may list every Deployment")
			}
		}
	}
	runAll(t, c, map[string]func(scene){
		"bootreport-viewer": as("viewer", "viewed"),
		"the hook Job":      as("system:serviceaccount:"+rig.OperatorNamespace+":wait-for-platform", "platform"),
	})
}
