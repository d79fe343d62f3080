package gate

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// One name is often both a mutating and a validating webhook, and the line of a 404 says neither which nor where.
func namesakesSuccess(t *testing.T, c *rig.Cluster) {
	startManager(t, c)
	ctx := t.Context()
	const name = "namesake.example.com"
	good, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: name, Configuration: "good", Service: "good", Mutating: true})
	must(t, err)
	bad, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: name, Configuration: "bad", Service: "bad"})
	must(t, err, good.Up(ctx), bad.Up(ctx))
	g := newGate(t, c, "namesakes", `webhooks: {expected: [namesake.example.com], quietPeriod: 5m}`)
	g.opens()

	bad.SetBehavior(rig.Behavior{NotFound: true, Only: rig.FromAPIServer})
	if bad.Call(ctx) == nil {
		t.Fatal("a request got past a webhook that answers 404")
	}
	g.closes(v1alpha1.ReasonWebhookFailing)
	// Each new generation takes a scrape, so the success has an interval to itself.
	g.stillHolds(v1alpha1.ReasonWebhookFailing)
	must(t, good.Call(ctx))
	g.stillHolds(v1alpha1.ReasonWebhookFailing)

	bad.SetBehavior(rig.Behavior{})
	must(t, rig.Eventually(ctx, bad.Call))
	g.opens()
}
