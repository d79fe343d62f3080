package integration_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

const resyncEnded = "A resync ended"

func falseBeforeResync(t *testing.T, c *cluster) {
	hook := c.workingWebhook(rig.WebhookOptions{Name: "unready.example.com"})
	manager := c.manager()
	c.wait(ready)
	manager.Kill()

	c.must(hook.SetEndpoints(t.Context(), false))
	// A log that hangs makes the first resync last until its timeout.
	c.APIServer.Pod.Log.SetFault(kubelet.Hang)
	manager = c.manager("-v=1")
	c.wait(rig.Condition(v1alpha1.ConditionReady, no, ""), says(v1alpha1.ConditionReady, hook.Name))
	if c.logged(manager, resyncEnded) > 0 {
		t.Error("Ready stayed True until a resync had ended")
	}
	c.waitLogged(manager, `"condition":"WebhooksReady","from":"True","to":"False","reason":"WebhookNotReady"`, 1)
}

func healthyRestart(t *testing.T, c *cluster) {
	c.workingWebhook(rig.WebhookOptions{Name: "healthy.example.com"})
	manager := c.manager()
	c.wait(ready)
	c.must(manager.Stop(t.Context()))

	manager = c.manager("-v=1")
	c.settle(ready)
	if n := c.logged(manager, `"from":"True","to":"False"`) + c.logged(manager, `"from":"True","to":"Unknown"`); n > 0 {
		t.Errorf("%d conditions stopped being True", n)
	}
}

func handled(request string) rig.ReportCheck {
	return func(r *report) error {
		if r.Status.LastHandledRequest != request {
			return fmt.Errorf("want the request %q to be handled, got %q", request, r.Status.LastHandledRequest)
		}
		return nil
	}
}

func newRequest(t *testing.T, c *cluster) {
	const name = "gate"
	hook := c.workingWebhook(rig.WebhookOptions{Name: "latched.example.com"})
	manager := c.manager("-v=1", "--default-report=")
	c.create(&report{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ClusterBootstrapReportSpec{
		Latch: true, ReadyWhen: []string{v1alpha1.ConditionWebhooksReady}, Webhooks: v1alpha1.WebhooksSpec{Expected: []string{hook.Name}},
	}})
	request := func(value string) *report {
		c.kubectl("annotate", "--overwrite", "cbr", name, v1alpha1.RequestedAtAnnotation+"="+value)
		return c.waitFor(name, handled(value))
	}
	first := c.waitFor(name, ready, following, rig.Condition(v1alpha1.ConditionEtcdHealthy, yes, ""))

	resyncs := c.logged(manager, resyncEnded)
	second := request("healthy")
	if c.logged(manager, resyncEnded) == resyncs {
		t.Error("the request was answered without a resync")
	}
	if !first.Status.ArmedAt.Before(second.Status.ArmedAt) {
		t.Errorf("the report was armed at %v, and after the request at %v", first.Status.ArmedAt, second.Status.ArmedAt)
	}
	c.waitFor(name, ready)

	c.must(hook.SetEndpoints(t.Context(), false))
	c.waitFor(name, ready, rig.Condition(v1alpha1.ConditionWebhooksReady, no, ""))
	c.must(rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonWebhookNotReady)(request("broken")))
}
