package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// These scenarios are about what counts from the moment at which a report is armed.
func arming(t *testing.T, c *rig.Cluster) {
	manager := startManager(t, c)
	sideBySide(t, c, map[string]scenario{
		"verify Call needs a call to each webhook":          callToEach,
		"verify Call takes no skipped call for a success":   skippedCall,
		"Block takes no success from before the arming":     successBeforeArming,
		"a request arms a latched report":                   requestArmsLatch,
		"only a new value is a request":                     whatIsARequest,
		"a request starts the timeout again":                requestRestartsTimeout,
		"stableFor counts from each arming":                 stableSinceArming,
		"stableFor starts again after a fault":              unstableBy("fault", briefFault),
		"stableFor starts again after a change that works":  unstableBy("change", addedCA),
		"stableFor starts again when a webhook is added":    unstableBy("addition", addedWebhook),
		"stableFor takes no notice of an unrelated webhook": unrelatedChurn,
	})

	t.Run("stableFor does not count the time without an operator", func(t *testing.T) {
		unstableBy("absence", func(t *testing.T, c *rig.Cluster, _ *rig.Webhook) {
			manager.Kill()
			startManager(t, c)
		})(t, c)
	})
}

func callToEach(t *testing.T, c *rig.Cluster) {
	ctx := t.Context()
	first := workingWebhook(t, c, rig.WebhookOptions{Name: "first.call.example.com", Mutating: true})
	second := workingWebhook(t, c, rig.WebhookOptions{Name: "second.call.example.com"})
	second.SetBehavior(rig.Behavior{Deny: true})
	g := newGate(t, c, "call.example.com", `webhooks: {expected: ["*.call.example.com"], verify: Call}`)
	for _, request := range []string{"again", "and again"} {
		g.holds("", unverifiedAs(first, v1alpha1.WebhookNotCalled), unverifiedAs(second, v1alpha1.WebhookNotCalled))
		must(t, first.Call(ctx))
		g.holds("", naming(second.Name), readyBy(first, v1alpha1.WebhookCallsSucceeding))
		if err := second.Call(ctx); !apierrors.IsForbidden(err) {
			t.Fatalf("want a denial, got %v", err)
		}
		g.opens(readyBy(second, v1alpha1.WebhookCallsSucceeding))
		g.requestAgain(request)
	}
}

func skippedCall(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "skipped.example.com", FailOpen: true})
	w.SetBehavior(rig.Behavior{Garbage: true, Only: rig.FromAPIServer})
	g := expectingWith(t, c, w.Name, "verify: Call, quietPeriod: 1s")
	g.holds("", unverifiedAs(w, v1alpha1.WebhookNotCalled))
	must(t, w.Call(t.Context()))
	g.holds("", gapIs(w.Name, v1alpha1.GapQuiet))

	// One call is not enough: the counters cannot show that it came after a failure in the same scrape interval.
	w.SetBehavior(rig.Behavior{})
	keepDoing(t, w.Call)
	g.opens(readyBy(w, v1alpha1.WebhookCallsSucceeding))
}

// The last success is not counted until the scrape that the arming itself brings about.
func successBeforeArming(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "earlier.example.com", URL: true})
	g := expectingWith(t, c, w.Name, "unverified: Block")
	g.holds(v1alpha1.ReasonWebhookUnverified)
	must(t, w.Call(t.Context()))
	g.opens(readyBy(w, v1alpha1.WebhookCallsSucceeding))

	must(t, w.Call(t.Context()), w.SetListening(false))
	g.holdsFor(aWhile, ready(metav1.ConditionFalse, v1alpha1.ReasonWebhookUnverified))
}

func requestArmsLatch(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "requested.example.com"})
	g := newGate(t, c, w.Name, "{latch: true, webhooks: {expected: [requested.example.com]}}")
	g.opens()

	must(t, w.SetListening(false))
	requestedAt := time.Now()
	g.requestAgain("before the rollout")
	r := g.holds(v1alpha1.ReasonWebhookNotReady, naming(w.Name))
	if r.Generation != 1 || r.Status.FirstReadyAt != nil || r.Status.ArmedAt.Time.Before(requestedAt) {
		t.Errorf("requested at %v, yet generation %d was armed at %v and first Ready at %v",
			requestedAt, r.Generation, r.Status.ArmedAt, r.Status.FirstReadyAt)
	}
	must(t, w.SetListening(true))
	g.opens()
}

func whatIsARequest(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "annotated.example.com"})
	g := newGate(t, c, w.Name, "{latch: true, webhooks: {expected: [annotated.example.com]}}")
	long := strings.Repeat("é", 200)
	g.requestAgain(long)
	armedAt := g.opens(handled(fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(long))))).Status.ArmedAt

	g.patch("metadata: {annotations: {example.com/note: changed}}")
	g.patch("metadata: {annotations: {" + v1alpha1.RequestedAtAnnotation + ": null}}")
	must(t, w.SetEndpoints(t.Context(), false))
	if r := g.await(open, notReady(w, v1alpha1.CauseNoEndpoints)); !r.Status.ArmedAt.Equal(armedAt) {
		t.Errorf("armed at %v, and again at %v without a request", armedAt, r.Status.ArmedAt)
	}
}

func requestRestartsTimeout(t *testing.T, c *rig.Cluster) {
	const limit = 3 * time.Second
	g := newGate(t, c, "retried", fmt.Sprintf("{timeout: %s, webhooks: {expected: [never.example.com]}}", limit))
	g.holds(v1alpha1.ReasonWebhookMissing, timedOut)
	requestedAt := time.Now()
	g.requestAgain("retry")
	g.holds(v1alpha1.ReasonWebhookMissing, timedOut)
	if waited := time.Since(requestedAt); waited < limit {
		t.Errorf("Stalled %v after the request", waited)
	}
}

// stablePeriod leaves a busy machine several seconds in which to disturb a gate.
const stablePeriod = 9 * time.Second

func stableGate(t *testing.T, c *rig.Cluster, domain string) *gate {
	t.Helper()
	return newGate(t, c, domain, fmt.Sprintf(`{latch: true, stableFor: %s, webhooks: {expected: ["*.%s"]}}`, stablePeriod, domain))
}

func (g *gate) opensAPeriodAfter(moment time.Time) {
	g.t.Helper()
	if waited := g.opens().Status.FirstReadyAt.Sub(moment); waited < stablePeriod {
		g.fail(fmt.Errorf("the gate opened after %v of %v", waited, stablePeriod))
	}
}

func stableSinceArming(t *testing.T, c *rig.Cluster) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "hook.steady.example.com"})
	armedAt := time.Now()
	g := stableGate(t, c, "steady.example.com")
	g.opensAPeriodAfter(armedAt)

	armedAt = time.Now()
	g.requestAgain("again")
	g.opensAPeriodAfter(armedAt)

	g.change("{stableFor: 1h}")
	g.holds(v1alpha1.ReasonStabilizing, rig.Condition(v1alpha1.ConditionWebhooksReady, metav1.ConditionTrue, ""))
}

// unstableBy disturbs a gate in the middle of its period.
func unstableBy(name string, disturb func(*testing.T, *rig.Cluster, *rig.Webhook)) scenario {
	return func(t *testing.T, c *rig.Cluster) {
		domain := name + ".stable.example.com"
		w := workingWebhook(t, c, rig.WebhookOptions{Name: "hook." + domain})
		g := stableGate(t, c, domain)
		// Stalled marks a time within the period.
		g.holdsFor(2*time.Second, ready(metav1.ConditionFalse, v1alpha1.ReasonStabilizing))
		disturbedAt := time.Now()
		disturb(t, c, w)
		g.opensAPeriodAfter(disturbedAt)
	}
}

func briefFault(t *testing.T, _ *rig.Cluster, w *rig.Webhook) {
	must(t, w.SetEndpoints(t.Context(), false), w.SetEndpoints(t.Context(), true))
}

// The first step of a CA rotation breaks nothing.
func addedCA(t *testing.T, c *rig.Cluster, w *rig.Webhook) {
	next := newWebhook(t, c, rig.WebhookOptions{Name: "next." + w.Name})
	reconfigure(t, c, w, func(config *admissionregistrationv1.WebhookClientConfig) {
		config.CABundle = slices.Concat(w.Certificate(), next.Certificate())
	})
}

func addedWebhook(t *testing.T, c *rig.Cluster, w *rig.Webhook) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "next." + w.Name})
}

func unrelatedChurn(t *testing.T, c *rig.Cluster) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "hook.calm.example.com"})
	restless := workingWebhook(t, c, rig.WebhookOptions{Name: "restless.example.com"})
	keepDoing(t, func(ctx context.Context) error {
		if err := restless.SetEndpoints(ctx, false); err != nil {
			return err
		}
		return restless.SetEndpoints(ctx, true)
	})
	stableGate(t, c, "calm.example.com").opens()
}

// keepDoing runs an action once a second in the background, until the test ends.
func keepDoing(t *testing.T, action func(context.Context) error) {
	ctx := t.Context()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := action(ctx); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}, time.Second)
	})
}
