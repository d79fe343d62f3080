package gate

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func historyIsTrue(t *testing.T, c *rig.Cluster) {
	manager := startManager(t, c)
	sideBySide(t, c, map[string]scenario{
		"downtime tells each step of a start-up":       downtimeOfAStartUp,
		"downtime ends at removal":                     downtimeUntilRemoval,
		"a recovered gap is not reopened":              gapAfterRecovery,
		"a removed gap is not reopened":                gapAfterRemoval,
		"a gap lists the resources that exist":         realResources,
		"a gap lists the resources of its own webhook": resourcesOfANamesake,
	})

	t.Run("downtime outlasts the operator", func(t *testing.T) {
		w := newWebhook(t, c, rig.WebhookOptions{Name: "lasting.example.com"})
		must(t, w.SetRegistered(t.Context(), true))
		g := expecting(t, c, w.Name)
		before := downtimeOf(g.holds("", isDownFor(w.Name, v1alpha1.CauseServiceNotFound)), w.Name)
		must(t, manager.Stop(t.Context()))
		startManager(t, c)
		g.stillHolds("", isDownFor(w.Name, v1alpha1.CauseServiceNotFound))
		must(t, w.SetRegistered(t.Context(), false))
		after := downtimeOf(g.holds(v1alpha1.ReasonWebhookMissing, downtimeHasEnded(w.Name)), w.Name)
		if !after[0].From.Equal(&before[0].From) {
			t.Errorf("it was down from %v before the restart, and from %v after it", before[0].From, after[0].From)
		}
	})
}

func downtimeOf(r *report, webhook string) []v1alpha1.WebhookDowntime {
	return slices.DeleteFunc(slices.Clone(r.Status.WebhookDowntime), func(d v1alpha1.WebhookDowntime) bool { return d.Webhook != webhook })
}

// isDownFor checks that a webhook's newest downtime has a reason, and still lasts.
func isDownFor[Reason ~string](webhook string, reason Reason) rig.ReportCheck {
	return func(r *report) error {
		stretches := downtimeOf(r, webhook)
		if last := len(stretches) - 1; last < 0 || string(stretches[last].Reason) != string(reason) || stretches[last].To != nil {
			return fmt.Errorf("%s has no lasting downtime for %s", webhook, reason)
		}
		return nil
	}
}

func downtimeHasEnded(webhook string) rig.ReportCheck {
	return func(r *report) error {
		stretches := downtimeOf(r, webhook)
		if len(stretches) == 0 || slices.ContainsFunc(stretches, func(d v1alpha1.WebhookDowntime) bool { return d.To == nil }) {
			return fmt.Errorf("%s has no downtime, or some that lasts", webhook)
		}
		return nil
	}
}

// downtimeWas checks that a webhook was down for just these reasons in turn, and is no longer.
func downtimeWas(webhook string, want ...v1alpha1.WebhookReason) rig.ReportCheck {
	return func(r *report) error {
		var got []v1alpha1.WebhookReason
		for _, stretch := range downtimeOf(r, webhook) {
			if stretch.To == nil {
				return fmt.Errorf("%s is still down for %s", webhook, stretch.Reason)
			}
			got = append(got, stretch.Reason)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s was down for %v, want %v", webhook, got, want)
		}
		return nil
	}
}

func downtimeOfAStartUp(t *testing.T, c *rig.Cluster) {
	ctx := t.Context()
	w := newWebhook(t, c, rig.WebhookOptions{Name: "stepwise.example.com"})
	w.SetBehavior(rig.Behavior{Transport: rig.UntrustedTLS})
	g := expecting(t, c, w.Name)
	must(t, w.SetCABundle(ctx, true))
	steps := []struct {
		take   func() error
		leaves v1alpha1.WebhookReason
	}{
		{func() error { return w.SetRegistered(ctx, true) }, v1alpha1.CauseServiceNotFound},
		{func() error { return w.SetService(ctx, true) }, v1alpha1.CauseNoEndpoints},
		{func() error { return w.SetEndpoints(ctx, true) }, v1alpha1.CauseConnectionRefused},
		{func() error { return w.SetListening(true) }, v1alpha1.CauseUntrustedCertificate},
	}
	var reasons []v1alpha1.WebhookReason
	var stepTimes []time.Time
	for _, step := range steps {
		reasons, stepTimes = append(reasons, step.leaves), append(stepTimes, time.Now())
		must(t, step.take())
		g.holds("", isDownFor(w.Name, step.leaves))
	}
	stepTimes = append(stepTimes, time.Now())
	w.SetBehavior(rig.Behavior{})
	r := g.opens(downtimeWas(w.Name, reasons...))

	stepTimes = append(stepTimes, time.Now())
	follows := func(at time.Time, step int) bool { return at.After(stepTimes[step]) && at.Before(stepTimes[step+1]) }
	for i, stretch := range downtimeOf(r, w.Name) {
		if !follows(stretch.From.Time, i) || !follows(stretch.To.Time, i+1) || stretch.Service != w.Namespace+"/"+w.Service {
			t.Errorf("the steps were at %v and %v, yet the downtime is %+v", stepTimes[i], stepTimes[i+1], stretch)
		}
	}
	if gap := lastGap(r, w.Name); gap.State != "" {
		t.Errorf("nobody called, yet there is the gap %+v", gap)
	}
}

func downtimeUntilRemoval(t *testing.T, c *rig.Cluster) {
	sound := newWebhook(t, c, rig.WebhookOptions{Name: "sound.leftover.example.com"})
	switchOnWithoutDowntime(t, c, sound)
	w := newWebhook(t, c, rig.WebhookOptions{Name: "orphan.leftover.example.com"})
	g := newGate(t, c, "leftover.example.com", `webhooks: {expected: ["*.leftover.example.com"]}`)
	var reasons []v1alpha1.WebhookReason
	g.opens()
	for range 2 {
		must(t, w.SetRegistered(t.Context(), true))
		g.closes("", isDownFor(w.Name, v1alpha1.CauseServiceNotFound))
		must(t, w.SetRegistered(t.Context(), false))
		reasons = append(reasons, v1alpha1.CauseServiceNotFound)
		g.opens(downtimeWas(w.Name, reasons...), downtimeWas(sound.Name))
	}
}

// gapsAre checks the states of all gaps of a webhook, each of which has one failed call.
func gapsAre(webhook string, want ...v1alpha1.GapState) rig.ReportCheck {
	return func(r *report) error {
		var got []v1alpha1.GapState
		for _, gap := range r.Status.WebhookGaps {
			if gap.Webhook != webhook {
				continue
			}
			if calls := gap.FailedClosed + gap.FailedOpen; calls != 1 {
				return fmt.Errorf("a gap of %s has %d failed calls", webhook, calls)
			}
			got = append(got, gap.State)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the gaps of %s are %v, want %v", webhook, got, want)
		}
		return nil
	}
}

func gapAfterRecovery(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "restarting.example.com"})
	g := expecting(t, c, w.Name)
	var ended []v1alpha1.GapState
	for range 3 {
		must(t, w.SetListening(false))
		failCall(t, w)
		// A handshake ends a gap only if a probe has failed too, which the downtime shows.
		g.stillHolds("", isDownFor(w.Name, v1alpha1.CauseConnectionRefused), gapsAre(w.Name, append(ended, v1alpha1.GapOpen)...))
		must(t, w.SetListening(true))
		ended = append(ended, v1alpha1.GapRecovered)
		g.opens(gapsAre(w.Name, ended...))
	}
}

// It never works in between, so only the removal parts the two.
func gapAfterRemoval(t *testing.T, c *rig.Cluster) {
	w := refusingWebhook(t, c, rig.WebhookOptions{Name: "reinstalled.example.com"})
	failCall(t, w)
	g := expecting(t, c, w.Name)
	g.holds("", gapsAre(w.Name, v1alpha1.GapOpen))
	must(t, w.SetRegistered(t.Context(), false))
	g.holds(v1alpha1.ReasonWebhookMissing, gapsAre(w.Name, v1alpha1.GapRemoved))

	must(t, w.SetRegistered(t.Context(), true))
	g.holds("", notReady(w, v1alpha1.CauseConnectionRefused), gapsAre(w.Name, v1alpha1.GapRemoved))
	untilRejected(t, w.Call)
	g.holds("", gapsAre(w.Name, v1alpha1.GapRemoved, v1alpha1.GapOpen))
}

func guarding(webhook string, want ...string) rig.ReportCheck {
	return func(r *report) error {
		if got := slices.Sorted(slices.Values(lastGap(r, webhook).Resources)); !slices.Equal(got, want) {
			return fmt.Errorf("the gap of %s lists %v, want %v", webhook, got, want)
		}
		return nil
	}
}

// failSecret waits until a webhook rejects a Secret in a new namespace.
func failSecret(t *testing.T, c *rig.Cluster, namespace string) {
	t.Helper()
	must(t, c.EnsureNamespace(t.Context(), namespace))
	untilRejected(t, func(ctx context.Context) error {
		return c.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "call"}}, client.DryRunAll)
	})
}

func realResources(t *testing.T, c *rig.Cluster) {
	rules := rig.Guard("", "secrets", "jobs", "daemonsets")
	rules[0].APIGroups = []string{"", "batch", "apps"}
	w := newWebhook(t, c, rig.WebhookOptions{Name: "product.example.com", Rules: rules, Namespaces: []string{"product"}})
	must(t, w.SetRegistered(t.Context(), true))
	failSecret(t, c, "product")
	expecting(t, c, w.Name).holds("", guarding(w.Name, "daemonsets.apps", "jobs.batch", "secrets"))
}

// The two share a name and a Service, as cert-manager's do. Only the path in the log tells them apart.
func resourcesOfANamesake(t *testing.T, c *rig.Cluster) {
	const name = "sibling.example.com"
	namespaces := []string{"sibling"}
	mutating := newWebhook(t, c, rig.WebhookOptions{
		Name: name, Configuration: "sibling-mutating", Mutating: true, Rules: rig.Guard("batch", "jobs"), Namespaces: namespaces,
	})
	validating := newWebhook(t, c, rig.WebhookOptions{Name: name, Rules: rig.Guard("", "secrets"), Namespaces: namespaces})
	must(t, mutating.SetRegistered(t.Context(), true), validating.SetService(t.Context(), true), validating.SetRegistered(t.Context(), true))
	reconfigure(t, c, validating, func(config *admissionregistrationv1.WebhookClientConfig) { config.Service.Path = new("/validate") })
	g := expecting(t, c, name)
	g.holds("", notReady(validating, v1alpha1.CauseNoEndpoints))
	failSecret(t, c, "sibling")
	g.holds("", guarding(name, "secrets"))
}
