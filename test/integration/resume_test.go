package integration_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

func TestNothingIsLostOrDoubled(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"SIGKILL", killedOperator}, // First: it needs the first boot.
		{"a stream that misbehaves", misbehavingStream},
		{"a rotation is declared as a hole", declaredHole(v1alpha1.HoleRotated, rotateLog)},
		{"a replaced pod is declared as a hole", declaredHole(v1alpha1.HolePodGone, replacePod)},
	})
}

func TestALogThatGivesErrors(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"HTTP 500 turns LogsAvailable False", deadStream(kubelet.ServerError)},
		{"error text with HTTP 200 turns LogsAvailable False", deadStream(kubelet.ErrorText)},
	})
}

func TestALogThatIsOutOfReach(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"no answer turns LogsAvailable False", deadStream(kubelet.Hang)},
		{"two restarts are declared as a hole", declaredHole(v1alpha1.HoleRestarted, restartTwice)}, // Last: it leaves a previous container.
	})
}

func killedOperator(t *testing.T, c *cluster) {
	hook := c.deadWebhook()
	manager := c.manager()
	c.wait(following)

	// These three survive only in the checkpoint.
	c.fail(hook, 3)
	c.wait(failed(hook, 3))
	c.APIServer.Pod.Log.Rotate()
	// These two are in the checkpoint and in the log.
	c.fail(hook, 2)
	c.waitCheckpointed(5)
	// These four are in the log alone, and the last five were never seen.
	c.fail(hook, 4)
	manager.Kill()
	c.fail(hook, 5)

	c.manager()
	if r := c.settle(failed(hook, 14), starts(1), noHoles); !r.Status.Coverage.FirstBoot || r.Status.Summary.WebhookGaps != 1 {
		t.Errorf("want the first boot and one gap, got %+v and %+v", r.Status.Coverage, r.Status.Summary)
	}
}

func TestThePreviousContainerIsReadAfterARestartThatTheOperatorMissed(t *testing.T) {
	c := start(t)
	hook := c.deadWebhook()
	manager := c.manager()
	c.fail(hook, 2)
	c.wait(failed(hook, 2))
	c.must(manager.Stop(t.Context()))

	c.fail(hook, 3)
	c.must(c.APIServer.Restart(t.Context()))
	c.fail(hook, 4)
	c.manager()
	c.settle(failed(hook, 9), starts(2), noHoles)
}

func rotateLog(c *cluster) { c.APIServer.Pod.Log.Rotate() }

func replacePod(c *cluster) { c.must(c.APIServer.Replace(c.t.Context())) }

func restartTwice(c *cluster) {
	c.must(c.APIServer.Restart(c.t.Context()))
	c.must(c.APIServer.Restart(c.t.Context()))
}

func declaredHole(reason v1alpha1.HoleReason, lose func(*cluster)) func(*testing.T, *cluster) {
	return func(t *testing.T, c *cluster) {
		hook := c.deadWebhook()
		manager := c.manager()
		c.fail(hook, 2)
		c.wait(failed(hook, 2))
		c.must(manager.Stop(t.Context()))

		from := time.Now()
		c.fail(hook, 3)
		to := time.Now()
		lose(c)
		c.fail(hook, 4)
		c.manager()

		holes := c.settle(failed(hook, 6)).Status.Coverage.Holes
		if !slices.ContainsFunc(holes, func(h v1alpha1.Hole) bool {
			return h.Reason == reason && h.Source == c.APIServer.Pod.Name && !h.From.After(from) && h.To.After(to)
		}) {
			t.Errorf("the calls from %s to %s are lost, but the holes are %+v", from, to, holes)
		}
	}
}

// followedOneFailure starts a manager that has read one failed call, and so has a place in the log to resume from.
func (c *cluster) followedOneFailure() *rig.Webhook {
	c.t.Helper()
	hook := c.deadWebhook()
	c.manager()
	c.fail(hook, 1)
	c.wait(following, failed(hook, 1))
	return hook
}

func misbehavingStream(t *testing.T, c *cluster) {
	hook := c.followedOneFailure()
	log := c.APIServer.Pod.Log
	faults := []func(){log.Rotate, func() { log.BreakAfter(1) }, func() { log.Replay(3) }, log.Silence}
	for i, fault := range faults {
		c.must(c.APIServer.WaitFollowed(t.Context()))
		fault()
		c.fail(hook, 3)
		// Not settle, whose new report would prompt the operator to look.
		c.wait(failed(hook, int64(1+3*(i+1))))
	}
	c.settle(failed(hook, int64(1+3*len(faults))), noHoles)
}

func deadStream(fault kubelet.Fault) func(*testing.T, *cluster) {
	return func(_ *testing.T, c *cluster) {
		hook := c.followedOneFailure()
		c.APIServer.Pod.Log.SetFault(fault)
		c.fail(hook, 3)
		c.wait(
			rig.Condition(v1alpha1.ConditionLogsAvailable, no, v1alpha1.ReasonLogUnreadable),
			rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonLogUnreadable),
			says(v1alpha1.ConditionLogsAvailable, c.APIServer.Pod.Name),
		)
		c.APIServer.Pod.Log.SetFault(kubelet.Healthy)
		c.settle(following, failed(hook, 4), noHoles)
	}
}

func TestTwoManagersWithLeaderElectionDoNotDoubleCount(t *testing.T) {
	c := start(t)
	hook := c.deadWebhook()
	leader := c.manager("--leader-elect")
	c.wait(following)
	holder := c.leaseHolder()
	c.manager("--leader-elect")

	c.fail(hook, 3)
	c.settle(failed(hook, 3))

	leader.Kill()
	c.fail(hook, 4)
	c.must(rig.Eventually(t.Context(), func(context.Context) error {
		if c.leaseHolder() == holder {
			return fmt.Errorf("the killed manager %s still holds the lease", holder)
		}
		return nil
	}))
	c.fail(hook, 5)
	c.settle(failed(hook, 12), starts(1), noHoles)
}

func (c *cluster) leaseHolder() string {
	var lease coordinationv1.Lease
	c.must(c.Client.Get(c.t.Context(), client.ObjectKey{Namespace: rig.OperatorNamespace, Name: "bootreport"}, &lease))
	return *lease.Spec.HolderIdentity
}
