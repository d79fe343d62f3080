package integration_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// The default spans two scrapes of the metrics and two turns of the checkpoint.
var idle = flag.Duration("idle", 22*time.Second, "how long the operator must write nothing")

func (c *cluster) writes() []rig.Request {
	c.t.Helper()
	writes, err := c.APIServer.OperatorWrites()
	c.must(err)
	return writes
}

// silence waits until the operator has tried no write for d. It fails if that has not begun within the time allowed.
func (c *cluster) silence(d, allowed time.Duration) {
	c.t.Helper()
	began, before := time.Now(), len(c.writes())
	for last := began; time.Since(last) < d; time.Sleep(200 * time.Millisecond) {
		if writes := c.writes()[before:]; len(writes) > 0 {
			if last = writes[len(writes)-1].At; last.Sub(began) > allowed {
				c.t.Fatalf("the operator is still writing after %s: %+v", allowed, writes)
			}
		}
	}
}

func TestNoNeedlessWrites(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"an idle cluster", idleCluster},
		{"a dead fail-open Service on our own writes", deadWebhookOnOwnWrites("service.example.com", false)},
		{"a dead fail-open URL on our own writes", deadWebhookOnOwnWrites("url.example.com", true)},
		{"an etcd outage is one episode and loses nothing", outage},
	})
}

func TestWritesUnderStrain(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"a webhook that blocks them costs no history", blockedWrites},
		{"a fail-open webhook that hangs them does not freeze the status", hangingWrites},
		{"slow writes of other reports do not starve a gate", slowWritesOfOthers},
		{"gates close and open again when the budget is used up", usedUpBudget},
		{"after an etcd restore, reports are kept as they now are", etcdRestore}, // Last: its etcd ends with it.
	})
}

func idleCluster(t *testing.T, c *cluster) {
	c.manager()
	c.create(rig.CRD("shop.example.com", "Cart", nil))
	hook := c.workingWebhook(rig.WebhookOptions{Name: "validate.shop.example.com"})
	c.must(hook.SetListening(false))
	c.fail(hook, 2)
	c.settle(gapIs(hook, v1alpha1.GapOpen))
	c.must(hook.SetListening(true))
	c.wait(ready, gapIs(hook, v1alpha1.GapRecovered))
	c.silence(checkpointWithin+2*time.Second, time.Minute)

	before := len(c.writes())
	if before == 0 {
		t.Fatal("the audit log does not show the operator's writes")
	}
	// Lines that hold no fact move the read position, which is no reason to write.
	for end := time.Now().Add(*idle); time.Now().Before(end); time.Sleep(time.Second) {
		fmt.Fprintf(c.APIServer.Pod.Log, "I%s       1 cacher.go:100] Nothing of interest\n", time.Now().Format("0102 15:04:05.000000"))
	}
	if writes := c.writes()[before:]; len(writes) > 0 {
		t.Errorf("in %s on an idle cluster the operator wrote %+v", *idle, writes)
	}
	c.wait(ready)
}

// Each of our writes makes the apiserver log a failed call, which is a new fact, which would be a reason to write.
func deadWebhookOnOwnWrites(name string, url bool) func(*testing.T, *cluster) {
	return func(t *testing.T, c *cluster) {
		c.manager()
		c.wait(following)
		hook, err := c.NewWebhook(t.Context(), rig.WebhookOptions{
			Name: name, FailOpen: true, URL: url, Rules: rig.Guard("*", "*/*"),
			// Not kube-system: there the apiserver renews a Lease every ten seconds, and those failures are news.
			Namespaces: []string{rig.OperatorNamespace, "default"},
		})
		c.must(err)
		c.must(errors.Join(hook.SetService(t.Context(), true), hook.SetCABundle(t.Context(), true), hook.SetRegistered(t.Context(), true)))
		// The quiet period is short so that the test sees it end, which is a change to write and so one more failure.
		_, err = c.Kubectl(t.Context(), "patch", "cbr", overview, "--type=merge", `--patch={"spec":{"webhooks":{"quietPeriod":"5s"}}}`)
		c.must(err)
		c.wait(func(r *report) error {
			if _, open := rig.FailedCalls(r, hook.Name); open == 0 {
				return errors.New("no failed call is listed")
			}
			return nil
		})
		c.silence(*idle, time.Minute)
	}
}

func blockedWrites(t *testing.T, c *cluster) {
	hook := c.deadWebhook()
	manager := c.manager()
	c.fail(hook, 2)
	c.wait(failed(hook, 2))

	blocker, err := c.BlockOperator(t.Context())
	c.must(err)
	c.fail(hook, 3)
	c.must(rig.Eventually(t.Context(), func(ctx context.Context) error {
		if metrics, err := manager.Metrics(ctx); metrics["bootreport_write_errors_total"] < 2 {
			return errors.Join(errors.New("the operator has not counted refused writes"), err)
		}
		return nil
	}))
	// From here the operator's memory is the only place that has those calls.
	c.must(c.APIServer.WaitFollowed(t.Context()))
	c.APIServer.Pod.Log.Rotate()

	c.must(blocker.SetRegistered(t.Context(), false))
	c.settle(failed(hook, 5), gapIs(blocker, v1alpha1.GapRemoved), noHoles)
}

func hangingWrites(_ *testing.T, c *cluster) {
	c.manager()
	hang := c.workingWebhook(rig.WebhookOptions{
		Name: "hang.example.com", FailOpen: true, Rules: rig.Guard(v1alpha1.GroupVersion.Group, v1alpha1.Resource+"/status"),
	})
	hook := c.workingWebhook(rig.WebhookOptions{Name: "validate.shop.example.com"})
	c.wait(ready)
	hang.SetBehavior(rig.Behavior{Delay: time.Minute})
	c.must(hook.SetListening(false))
	c.fail(hook, 1)
	c.wait(failed(hook, 1))
}

func slowWritesOfOthers(t *testing.T, c *cluster) {
	const others = 40 // More than the operator has workers.
	hook := c.deadWebhook()
	// Each write takes longer than a resync stays valid.
	hang := c.workingWebhook(rig.WebhookOptions{
		Name: "slow.example.com", FailOpen: true, TimeoutSeconds: 7, Rules: rig.Guard(v1alpha1.GroupVersion.Group, v1alpha1.Resource+"/status"),
	})
	c.fail(hook, 1)
	for i := range others {
		c.create(&report{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("busy-", i)}})
	}
	manager := c.manager("-v=1")
	for i := range others {
		c.waitFor(fmt.Sprint("busy-", i), failed(hook, 1))
	}

	hang.SetBehavior(rig.Behavior{Delay: time.Minute})
	ctx, stop := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	defer calling.Wait()
	defer stop()
	calling.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = hook.Call(ctx) }, time.Second)
	})
	c.waitLogged(manager, "other writes are slow", 1)

	c.create(&report{
		ObjectMeta: metav1.ObjectMeta{Name: "gate"},
		Spec:       v1alpha1.ClusterBootstrapReportSpec{ReadyWhen: []string{v1alpha1.ConditionComponentsInstalled}},
	})
	c.waitFor("gate", ready)
}

func usedUpBudget(t *testing.T, c *cluster) {
	const gates = 12
	each := func(checks ...rig.ReportCheck) {
		t.Helper()
		for i := range gates {
			c.waitFor(fmt.Sprint("gate-", i), checks...)
		}
	}
	for i := range gates {
		c.create(&report{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("gate-", i)},
			Spec:       v1alpha1.ClusterBootstrapReportSpec{Webhooks: v1alpha1.WebhooksSpec{QuietPeriod: &metav1.Duration{Duration: 5 * time.Second}}},
		})
	}
	manager := c.manager("-v=1")
	each(ready)

	// These webhooks have no object, like those that an apiserver loads from a file. So silence ends their gaps.
	var calls int64
	ctx, stop := context.WithCancel(t.Context())
	var failing sync.WaitGroup
	defer failing.Wait()
	defer stop()
	failing.Go(func() {
		webhooks := 300
		wait.Until(func() {
			webhooks++ // Each new gap is a reason to write every large status again.
			for i := range webhooks {
				fmt.Fprintf(c.APIServer.Pod.Log, `W%s       1 dispatcher.go:217] Failed calling webhook, failing closed %[2]s: `+
					`failed calling webhook %[2]q: failed to call webhook: Post "https://hooks.example.com/admit": context deadline exceeded`+"\n",
					time.Now().Format("0102 15:04:05.000000"), fmt.Sprintf("%d.%sexample.com", i, strings.Repeat("long-name.", 20)))
				calls++
			}
		}, time.Second, ctx.Done())
	})
	each(rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonWebhookFailing))
	c.waitLogged(manager, "the write budget is used up", 1)
	stop()
	failing.Wait()

	c.create(&report{
		ObjectMeta: metav1.ObjectMeta{Name: "new"},
		Spec:       v1alpha1.ClusterBootstrapReportSpec{ReadyWhen: []string{v1alpha1.ConditionComponentsInstalled}},
	})
	c.waitFor("new", ready)
	each(ready, func(r *report) error {
		if got := r.Status.Summary.FailedWebhookCalls; got != calls {
			return fmt.Errorf("it counts %d failed calls, want %d", got, calls)
		}
		return nil
	})
}
