package gate

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func throughFaults(t *testing.T, c *rig.Cluster) {
	manager := startManager(t, c)
	ctx := t.Context()

	t.Run("slow etcd holds the gate for its window", func(t *testing.T) {
		g := newGate(t, c, "etcd", "etcd: {maxLatency: 600ms, minSlowRequests: 3, window: 1h}")
		g.await(nil)
		must(t, c.UnderWrites(ctx, func() error {
			c.Etcd.Stall(2 * time.Second)
			return nil
		}))
		g.stillHolds(v1alpha1.ReasonEtcdSlow)
		g.change("{etcd: {minSlowRequests: 1000}}")
		g.opens()
		g.change("{etcd: {minSlowRequests: 3, window: 4s}}")
		g.opens()
	})

	// Only the log and the checkpoint know of this fault: handshakes and reviews are good throughout.
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "lost.example.com"})
	w.SetBehavior(rig.Behavior{NotFound: true, Only: rig.FromAPIServer})
	failCall(t, w)
	g := newGate(t, c, "restarts", "{latch: true, webhooks: {expected: [lost.example.com], quietPeriod: 5m}}")
	g.holds(v1alpha1.ReasonWebhookFailing)

	manager.Kill()
	startManager(t, c)
	g.stillHolds(v1alpha1.ReasonWebhookFailing)

	must(t, c.APIServer.Restart(ctx), c.APIServer.WaitReady(ctx))
	g.stillHolds(v1alpha1.ReasonWebhookFailing)

	// The new process counts from zero.
	w.SetBehavior(rig.Behavior{})
	must(t, w.Call(ctx))
	g.opens(gapIs(w.Name, v1alpha1.GapRecovered, v1alpha1.ProofMetrics))
}
