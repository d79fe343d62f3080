package gate

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// These scenarios judge the whole cluster or restart something, so none run side by side.
func specFields(t *testing.T, c *rig.Cluster) {
	manager := startManager(t, c)
	t.Run("an empty spec", func(t *testing.T) { emptySpec(t, c) })
	t.Run("settlePeriod", func(t *testing.T) { settlePeriod(t, c) })
	t.Run("expected components", func(t *testing.T) { expectedComponents(t, c) })
	t.Run("a removed operator", func(t *testing.T) { removedOperator(t, c) })
	t.Run("rules", func(t *testing.T) { rules(t, c) })
	t.Run("since and until", func(t *testing.T) { sinceAndUntil(t, c) })
	t.Run("timeout", func(t *testing.T) { timeout(t, c) })
	t.Run("a new generation", func(t *testing.T) { newGeneration(t, c) })
	t.Run("latch", func(t *testing.T) { latch(t, c, manager) })
}

func emptySpec(t *testing.T, c *rig.Cluster) {
	// A broken APIService, such as a metrics-server that has not started, is judged only where it is expected.
	applyYAML(t, c, `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.absent.example.com}
spec: {group: absent.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
  insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}
`)
	g := newGate(t, c, "empty", "{}")
	g.opens(ready(metav1.ConditionTrue, v1alpha1.ReasonNothingExpected), webhookIs("v1.absent.example.com", v1alpha1.WebhookNotReady, ""))
	// Any entry needs a match, or this would latch on a cluster that has no webhook yet.
	newGate(t, c, "star", `{latch: true, webhooks: {expected: ["*"]}}`).holds(v1alpha1.ReasonWebhookMissing)
	_, err := c.Kubectl(t.Context(), "delete", "apiservice", "v1.absent.example.com")
	must(t, err)

	w := newWebhook(t, c, rig.WebhookOptions{Name: "any.example.com"})
	must(t, w.SetRegistered(t.Context(), true))
	g.closes(v1alpha1.ReasonWebhookNotReady, naming(w.Name))
	must(t, w.SetRegistered(t.Context(), false))
	g.opens()
}

func settlePeriod(t *testing.T, c *rig.Cluster) {
	must(t, c.Client.Create(t.Context(), rig.Service("default", "first", nil)))
	g := newGate(t, c, "settle", "components: {settlePeriod: 1h}")
	g.holds(v1alpha1.ReasonSettling)

	const period = 3 * time.Second
	g.change(fmt.Sprintf("{components: {settlePeriod: %s}}", period))
	g.opens()
	// A second CRD adds no API group, but it shows that the install is still going on.
	for _, object := range []client.Object{
		rig.Service("default", "straggler", nil), rig.CRD("slow.example.com", "First", nil), rig.CRD("slow.example.com", "Second", nil),
	} {
		installedAt := time.Now()
		must(t, c.Client.Create(t.Context(), object))
		// A slow operator may never store Settling. It cannot be early, and it must open with nothing new in the log.
		g.change("{revision: " + object.GetName() + "}")
		if waited := g.opens().Status.FirstReadyAt.Sub(installedAt); waited < period {
			t.Errorf("opened %v after the install of %s", waited, object.GetName())
		}
	}
}

func expectedComponents(t *testing.T, c *rig.Cluster) {
	ctx := t.Context()
	g := newGate(t, c, "components", "components: {expected: [cnpg, tides.example.com, default/harbour-*, lighthouse]}")
	g.holds(v1alpha1.ReasonComponentsMissing, naming("cnpg", "tides.example.com", "default/harbour-*", "lighthouse"))

	must(t, c.Client.Create(ctx, rig.CRD("tides.example.com", "Tide", nil)),
		c.Client.Create(ctx, rig.Service("default", "harbour-api", nil)),
		c.Client.Create(ctx, rig.Service("default", "beam", map[string]string{"app.kubernetes.io/part-of": "lighthouse"})),
		// A database that was restored before its operator.
		c.Client.Create(ctx, rig.Service("default", "cnpg-rw", map[string]string{"app.kubernetes.io/managed-by": "cloudnative-pg"})))
	g.stillHolds(v1alpha1.ReasonComponentsMissing, naming("cnpg"), componentIs("lighthouse", v1alpha1.NamedByLabel, 0, 1))

	must(t, c.Client.Create(ctx, rig.CRD("postgresql.cnpg.io", "Cluster", nil)))
	g.opens(ready(metav1.ConditionTrue, v1alpha1.ReasonExpectationsMet), componentIs("cloudnative-pg", v1alpha1.NamedByCatalogue, 1, 0))
}

// What is left of a component after an uninstall must not stand in for it.
func removedOperator(t *testing.T, c *rig.Cluster) {
	ctx := t.Context()
	crd := rig.CRD("ceph.rook.io", "CephCluster", nil)
	must(t, c.Client.Create(ctx, crd), c.Client.Create(ctx, rig.Service("default", "rook-ceph-mon-a", nil)))
	g := newGate(t, c, "removed", "components: {expected: [rook]}")
	g.opens(componentIs("rook", v1alpha1.NamedByCatalogue, 1, 1))
	must(t, c.Client.Delete(ctx, crd))
	g.closes(v1alpha1.ReasonComponentsMissing, naming("rook"))
}

func rules(t *testing.T, c *rig.Cluster) {
	must(t, c.Client.Create(t.Context(), rig.CRD("carts.shop.example.com", "Cart", nil)),
		c.Client.Create(t.Context(), rig.Service("default", "till", map[string]string{"app.kubernetes.io/part-of": "payments"})))
	g := newGate(t, c, "rules", "components: {expected: [checkout]}")
	g.holds(v1alpha1.ReasonComponentsMissing, componentIs("payments", v1alpha1.NamedByLabel, 0, 1))
	g.change(`{components: {rules: [{name: checkout, apiGroups: ["*.shop.example.com"], services: ["*/till"]}]}}`)
	g.opens(componentIs("checkout", v1alpha1.NamedByRule, 1, 1))
}

func sinceAndUntil(t *testing.T, c *rig.Cluster) {
	// The spec's times are whole seconds.
	nextSecond := func() string {
		next := time.Now().Add(1200 * time.Millisecond).Truncate(time.Second)
		time.Sleep(time.Until(next))
		return next.UTC().Format(time.RFC3339)
	}
	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "hook.window.example.com"})
	must(t, c.Client.Create(t.Context(), rig.Service("default", "before", nil)))
	since := nextSecond()
	must(t, c.Client.Create(t.Context(), rig.Service("default", "during", nil)))
	until := nextSecond()
	nextSecond()
	must(t, c.Client.Create(t.Context(), rig.Service("default", "after", nil)))
	failCall(t, w)

	// Conditions are about the present, whatever stretch is listed.
	g := newGate(t, c, "window", fmt.Sprintf(`{since: %q, until: %q, components: {expected: [before, after]},
  webhooks: {expected: [%s]}}`, since, until, w.Name))
	r := g.holds("", naming(w.Name), rig.Condition(v1alpha1.ConditionComponentsInstalled, metav1.ConditionTrue, ""))
	if s := r.Status; len(s.Components) != 1 || findComponent(r, "during") == nil || len(s.WebhookGaps) != 0 ||
		s.Summary.Components != 1 || s.Summary.FailedWebhookCalls != 0 {
		t.Errorf("want only the component during, got %+v, %+v and %+v", s.Summary, s.Components, s.WebhookGaps)
	}
	g.change("{until: null}")
	g.holds("", gapIs(w.Name, v1alpha1.GapOpen), componentIs("after", v1alpha1.NamedByInference, 0, 1))
	must(t, w.Down(t.Context()))
}

func timeout(t *testing.T, c *rig.Cluster) {
	const limit = 3 * time.Second
	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "overdue.example.com"})
	began := time.Now()
	g := newGate(t, c, "timeout", fmt.Sprintf("{timeout: %s, webhooks: {expected: [%s]}}", limit, w.Name))
	stallsInTime := func() {
		t.Helper()
		g.holds(v1alpha1.ReasonWebhookNotReady, timedOut)
		// Kubernetes cuts times to whole seconds.
		if waited := time.Since(began); waited < limit-time.Second {
			t.Errorf("Stalled after %v", waited)
		}
	}
	stallsInTime()
	began = time.Now()
	g.change("{revision: again}")
	stallsInTime()

	must(t, w.SetListening(true))
	g.opens()
	// The timeout is for becoming Ready the first time.
	must(t, w.SetEndpoints(t.Context(), false))
	if r := g.closes(v1alpha1.ReasonWebhookNotReady); meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionStalled) != nil {
		t.Errorf("a later fault is no timeout:\n%s", describe(r))
	}
	must(t, w.Down(t.Context()))
}

// A sync applies a webhook and then the report, with no pause. The operator's caches must not answer from before.
func newGeneration(t *testing.T, c *rig.Cluster) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "old.generation.example.com"})
	const spec = `{latch: true, webhooks: {expected: ["*.generation.example.com"]}}`
	g := newGate(t, c, "generation", spec)
	w := newWebhook(t, c, rig.WebhookOptions{Name: "new.generation.example.com"})
	for i := range 10 {
		g.opens()
		must(t, w.SetRegistered(t.Context(), true))
		if i%2 == 0 {
			g.stillHolds(v1alpha1.ReasonWebhookNotReady, naming(w.Name))
		} else {
			g = newGate(t, c, fmt.Sprint("generation-", i), spec)
			g.holds(v1alpha1.ReasonWebhookNotReady, naming(w.Name))
		}
		must(t, w.SetRegistered(t.Context(), false))
	}
}

func latch(t *testing.T, c *rig.Cluster, manager *rig.Manager) {
	ctx := t.Context()
	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "latched.example.com"})
	g := newGate(t, c, "latch", "{latch: true, timeout: 1s, webhooks: {expected: [latched.example.com]}}")
	g.holds(v1alpha1.ReasonWebhookNotReady)
	must(t, w.SetListening(true))
	first := g.opens().Status.FirstReadyAt

	staysReady := func(r *report) error {
		if !isOpen(r) || !r.Status.FirstReadyAt.Equal(first) {
			return fmt.Errorf("the latch slipped: it was first Ready at %v, now at %v", first, r.Status.FirstReadyAt)
		}
		return nil
	}
	faulty := all(ready(metav1.ConditionTrue, v1alpha1.ReasonLatched), rig.Condition(v1alpha1.ConditionWebhooksReady, metav1.ConditionFalse, ""))
	must(t, w.SetListening(false))
	failCall(t, w)
	g.await(staysReady, faulty, gapIs(w.Name, v1alpha1.GapOpen))

	manager.Kill()
	must(t, w.SetEndpoints(ctx, false))
	startManager(t, c)
	g.await(staysReady, faulty, webhookIs(w.Name, v1alpha1.WebhookNotReady, v1alpha1.CauseNoEndpoints))

	g.change("{revision: v2}")
	if r := g.holds("", naming(w.Name)); r.Status.FirstReadyAt != nil {
		t.Errorf("the new revision has never been Ready, yet firstReadyAt is %v", r.Status.FirstReadyAt)
	}
	must(t, w.SetListening(true), w.SetEndpoints(ctx, true))
	g.opens()
}
