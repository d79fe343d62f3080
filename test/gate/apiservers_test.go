package gate

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// The operator is connected to the first apiserver. What happens in the second counts just as much.
func twoAPIServers(t *testing.T, c *rig.Cluster) {
	second, err := c.AddAPIServer(t.Context())
	must(t, err)
	startManager(t, c)
	must(t, second.WaitFollowed(t.Context()))
	withSecond := func(play func(*testing.T, *rig.Cluster, *rig.APIServer)) scenario {
		return func(t *testing.T, c *rig.Cluster) { play(t, c, second) }
	}
	sideBySide(t, c, map[string]scenario{
		"the first is cut off":                withSecond(oneCutOff(c.APIServer, second)),
		"the second is cut off":               withSecond(oneCutOff(second, c.APIServer)),
		"a probe that failed too clears both": withSecond(bothRefused),
		"a call by the second is proof":       withSecond(calledBySecond),
	})
	t.Run("the second's clock is behind", func(t *testing.T) { failureStampedEarlier(t, c, second) })
	t.Run("the second's node is off", func(t *testing.T) { nodeOff(t, c, second) })
}

// knownToBoth is a working webhook that both apiservers have called.
func knownToBoth(t *testing.T, c *rig.Cluster, other *rig.APIServer, options rig.WebhookOptions) *rig.Webhook {
	t.Helper()
	w := workingWebhook(t, c, options)
	before := w.Calls()
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		if err := w.CallThrough(ctx, other); w.Calls() == before {
			return errors.Join(errors.New("the other apiserver does not call it"), err)
		}
		return nil
	}))
	return w
}

func oneCutOff(cutOff, sound *rig.APIServer) func(*testing.T, *rig.Cluster, *rig.APIServer) {
	return func(t *testing.T, c *rig.Cluster, second *rig.APIServer) {
		w := knownToBoth(t, c, second, rig.WebhookOptions{Name: cutOff.Pod.Name + ".example.com", FailOpen: true})
		lift := w.Filter(t, cutOff.Sender, rig.Reset)
		must(t, w.CallThrough(t.Context(), cutOff))
		keepDoing(t, func(ctx context.Context) error { return w.CallThrough(ctx, sound) })
		g := expectingWith(t, c, w.Name, "quietPeriod: 1s, unverified: Block")
		// This is longer than the time between two scrapes.
		g.holdsFor(2*aWhile, naming(w.Name), unverifiedAs(w, v1alpha1.WebhookLastCallFailed))

		lift()
		must(t, w.CallThrough(t.Context(), cutOff))
		g.opens(gapIs(w.Name, v1alpha1.GapRecovered, v1alpha1.ProofMetrics))
	}
}

func bothRefused(t *testing.T, c *rig.Cluster, second *rig.APIServer) {
	w := neverListened(t, c, rig.WebhookOptions{Name: "both.example.com"})
	untilRejected(t, w.Call)
	untilRejected(t, func(ctx context.Context) error { return w.CallThrough(ctx, second) })
	g := expectingWith(t, c, w.Name, "quietPeriod: 5m, unverified: Block")
	g.holds("", notReady(w, v1alpha1.CauseConnectionRefused))
	must(t, w.SetListening(true))
	if gap := lastGap(g.opens(gapIs(w.Name, v1alpha1.GapRecovered, v1alpha1.ProofHandshake)), w.Name); gap.FailedClosed != 2 {
		t.Errorf("each apiserver failed one call, got %+v", gap)
	}
}

func calledBySecond(t *testing.T, c *rig.Cluster, second *rig.APIServer) {
	w := knownToBoth(t, c, second, rig.WebhookOptions{Name: "elsewhere.example.com"})
	g := expectingWith(t, c, w.Name, "verify: Call")
	g.holds("", unverifiedAs(w, v1alpha1.WebhookNotCalled))
	must(t, w.CallThrough(t.Context(), second))
	g.opens(readyBy(w, v1alpha1.WebhookCallsSucceeding))
}

// By the stamps, the second's failure is ten minutes older than the recovery that came before it.
func failureStampedEarlier(t *testing.T, c *rig.Cluster, second *rig.APIServer) {
	second.Pod.Log.StepClock(-10 * time.Minute)
	w := knownToBoth(t, c, second, rig.WebhookOptions{Name: "skewed.example.com", URL: true, FailOpen: true})
	g := expectingWith(t, c, w.Name, "quietPeriod: 5m")
	for _, server := range []*rig.APIServer{c.APIServer, second} {
		must(t, w.SetListening(false), w.CallThrough(t.Context(), server))
		g.closes(v1alpha1.ReasonWebhookFailing, openGaps(w.Name, 1))
		g.stillHolds(v1alpha1.ReasonWebhookFailing)
		must(t, w.SetListening(true), w.CallThrough(t.Context(), server))
		g.opens(openGaps(w.Name, 0))
	}
}

func nodeOff(t *testing.T, c *rig.Cluster, second *rig.APIServer) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "survivor.example.com"})
	must(t, second.PowerOff(t.Context()))
	g := expectingWith(t, c, w.Name, "verify: Answer, unverified: Block")
	g.opens(rig.Condition(v1alpha1.ConditionLogsAvailable, metav1.ConditionTrue, ""))

	// The apiserver that is left is still heard.
	w.SetBehavior(rig.Behavior{ServerError: true, Only: rig.FromAPIServer})
	failCall(t, w)
	g.closes(v1alpha1.ReasonWebhookFailing, gapIs(w.Name, v1alpha1.GapOpen))
}
