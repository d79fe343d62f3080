package cli

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func TestAStoredReportPassesOnlyWhileItIsCurrent(t *testing.T) {
	c, ctx := rig.ForTest(t, rig.Options{}), t.Context()
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: "label.example.com", FailOpen: true})
	check(t, errors.Join(err, hook.Up(ctx)))
	reader := account(t, c, "reader", "list")
	manager, err := c.StartManager(ctx)
	check(t, err)
	_, err = c.WaitReport(ctx, v1alpha1.DefaultReportName, func(r *v1alpha1.ClusterBootstrapReport) error {
		return (&failOn{onFailOpen}).check(answer{report: r})
	})
	check(t, errors.Join(err, manager.Stop(ctx)))
	show := func(kubeconfig string) *process { return start(t, kubeconfig, "show", "--fail-on", "fail-open") }
	show(c.Kubeconfig).exits(t, 0)
	show(reader).exits(t, 3, "cannot tell: The operator is not seen to run")

	check(t, errors.Join(hook.SetListening(false), hook.Call(ctx)))
	show(c.Kubeconfig).exits(t, 3, "The cluster shows what this report does not", "skipped webhook call")
	start(t, c.Kubeconfig, "skipped", "--fail").exits(t, 3, "cannot be traced")

	// Nothing in this cluster would start its pod.
	for _, command := range []string{"create deployment operator --image example.org/operator", "label deployment operator app.kubernetes.io/name=bootreport"} {
		_, err := c.Kubectl(ctx, strings.Fields(command)...)
		check(t, err)
	}
	start(t, c.Kubeconfig, "show").exits(t, 0, `^\? Readiness unknown.*may be stale`, "has no available pod")
	start(t, c.Kubeconfig, "show", "--watch").prints(t, `^\? Readiness unknown.*may be stale`)
}

// An operator whose status writes are rejected leaves the same behind: a Ready gate, and a Deployment that is available.
func TestAStoredGateDoesNotPassBesideABrokenWebhook(t *testing.T) {
	c, ctx := rig.ForTest(t, rig.Options{}), t.Context()
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: "check.example.com"})
	check(t, errors.Join(err, hook.Up(ctx), c.Client.Create(ctx, gate("shop", hook.Name))))
	operator, err := c.NewDeployment(ctx, "bootreport-system", "operator", 1, map[string]string{"app.kubernetes.io/name": "bootreport"})
	check(t, errors.Join(err, operator.RolledOut(ctx)))
	manager, err := c.StartManager(ctx)
	check(t, err)
	_, err = c.WaitReport(ctx, "shop", rig.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))
	check(t, errors.Join(err, manager.Stop(ctx)))
	show := func() *process { return start(t, c.Kubeconfig, "show", "shop", "--fail-on", "not-ready") }
	show().exits(t, 0) // One look has no proof, since no port can be forwarded. That is no fault.

	check(t, hook.SetEndpoints(ctx, false))
	show().exits(t, 3, "The cluster shows what this report does not")
}
