package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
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

func neverShutWhenHealthy(t *testing.T, c *rig.Cluster) {
	startManager(t, c)
	sideBySide(t, c, map[string]scenario{
		"a cancelled call that fails closed":          cancelledCall(rig.WebhookOptions{Name: "closed.cancel.example.com"}),
		"a cancelled call that fails open":            cancelledCall(rig.WebhookOptions{Name: "open.cancel.example.com", FailOpen: true, Mutating: true}),
		"a cancelled call to a URL":                   cancelledCall(rig.WebhookOptions{Name: "url.cancel.example.com", URL: true}),
		"a webhook is judged once it has rules":       webhookWithoutRules,
		"a converter is judged once it has two forms": unservedVersion,
		"one failed call to a webhook that works":     strayFailure,
	})
}

func cancelledCall(options rig.WebhookOptions) scenario {
	return func(t *testing.T, c *rig.Cluster) {
		w := workingWebhook(t, c, options)
		g := expectingWith(t, c, w.Name, "quietPeriod: 5m, unverified: Allow")
		g.opens()

		w.SetBehavior(rig.Behavior{Hang: true, Only: rig.FromAPIServer})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		before, ended := w.Calls(), make(chan error, 1)
		go func() { ended <- w.Call(ctx) }()
		must(t, rig.Eventually(ctx, func(context.Context) error {
			if w.Calls() == before {
				return errors.New("the call has not arrived")
			}
			return nil
		}))
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Fatalf("the call ended by itself: %v", err)
		}
		if w.FailOpen {
			// The apiserver logs this one with a line of its own, and not as a failed call.
			awaitLogged(t, c.APIServer, w.Name)
		} else {
			g.await(open, causedBy(w.Name, once(v1alpha1.CauseCanceled)))
		}
		// A new report is judged on the counters too.
		newGate(t, c, "later."+w.Name, "webhooks: {expected: ["+w.Name+"], quietPeriod: 5m, unverified: Allow}").opensAtOnce()
		g.change("{revision: next}")
		g.opensAtOnce()
	}
}

func awaitLogged(t *testing.T, server *rig.APIServer, text string) {
	t.Helper()
	must(t, rig.Eventually(t.Context(), func(context.Context) error {
		output, err := os.ReadFile(server.LogPath)
		if !bytes.Contains(output, []byte(text)) {
			return errors.Join(fmt.Errorf("the apiserver has not logged %q", text), err)
		}
		return nil
	}))
}

// opensAtOnce waits for Ready, and fails if any webhook is blamed until then.
func (g *gate) opensAtOnce(checks ...rig.ReportCheck) {
	g.t.Helper()
	blameless := func(r *report) error {
		for _, reason := range []string{v1alpha1.ReasonWebhookFailing, v1alpha1.ReasonWebhookNotReady} {
			if ready(metav1.ConditionFalse, reason)(r) == nil {
				return errors.New("a healthy webhook holds the gate")
			}
		}
		return nil
	}
	g.await(blameless, open, all(checks...))
}

// Operators such as Kyverno register with no rules, and add one for each policy.
func webhookWithoutRules(t *testing.T, c *rig.Cluster) {
	w := newWebhook(t, c, rig.WebhookOptions{
		Name: "ruleless.example.com", Rules: []admissionregistrationv1.RuleWithOperations{}, Namespaces: []string{"ruleless"},
	})
	must(t, w.SetCABundle(t.Context(), true), w.SetRegistered(t.Context(), true))
	g := expectingWith(t, c, w.Name, "verify: Call, unverified: Block")
	g.holds(v1alpha1.ReasonWebhookNotReady, notReady(w, v1alpha1.CauseServiceNotFound))
	must(t, w.SetService(t.Context(), true))
	g.opens(unverifiedAs(w, v1alpha1.WebhookUnused), downtimeWas(w.Name))

	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{}
	must(t, c.Client.Get(t.Context(), client.ObjectKey{Name: w.Configuration}, configuration))
	configuration.Webhooks[0].Rules = rig.Guard("", "secrets")
	must(t, c.Client.Update(t.Context(), configuration))
	g.closes(v1alpha1.ReasonWebhookNotReady, notReady(w, v1alpha1.CauseNoEndpoints))
}

func unservedVersion(t *testing.T, c *rig.Cluster) {
	crd := convertedCRD(newBackend(t, c, "idle-converter"), "unserved.example.com", "Oar", "v2")
	crd.Spec.Versions[1].Served = false
	must(t, c.Client.Create(t.Context(), crd))
	g := expecting(t, c, "Oar.unserved.example.com")
	g.opensAtOnce(webhookIs(crd.Name, v1alpha1.WebhookUnverified, v1alpha1.WebhookUnused))

	before := crd.DeepCopy()
	crd.Spec.Versions[1].Served = true
	must(t, c.Client.Patch(t.Context(), crd, client.MergeFrom(before)))
	g.closes(v1alpha1.ReasonWebhookNotReady, webhookIs(crd.Name, v1alpha1.WebhookNotReady, v1alpha1.CauseConnectionRefused))
}

// No probe ever fails, so only a call can end it.
func strayFailure(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "hiccup.example.com"})
	w.SetBehavior(rig.Behavior{WrongUID: true, Only: rig.FromAPIServer})
	failCall(t, w)
	w.SetBehavior(rig.Behavior{})
	g := expectingWith(t, c, w.Name, "quietPeriod: 2s")
	g.holds(v1alpha1.ReasonWebhookUnverified, naming("wait -f"), unverifiedAs(w, v1alpha1.WebhookLastCallFailed))
	must(t, w.Call(t.Context()))
	g.opens(causedBy(w.Name, once(v1alpha1.CauseBadResponse)))
}

func TestAnEtcdMemberIsLost(t *testing.T) {
	t.Parallel()
	c := startOperator(t, rig.Options{EtcdMembers: 3})
	const window = 10 * time.Second
	// Three requests that time out would hold these gates.
	spec := fmt.Sprintf("etcd: {maxLatency: 1m, window: %s}", window)
	newGate(t, c, "before", spec).opens()

	lost := c.EtcdMembers[2]
	lost.Kill()
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error { return c.EnsureNamespace(ctx, "written") }))
	// Requests that were under way may fail, which is an outage. After that, the apiserver only goes on logging that it
	// cannot connect to the member.
	newGate(t, c, "minority", spec).opens(func(r *report) error {
		if !slices.ContainsFunc(r.Status.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) bool {
			return time.Since(e.End.Time) < window && slices.Equal(e.UnreachableMembers, []string{lost.Address()})
		}) {
			return fmt.Errorf("no recent episode names %s alone: %+v", lost.Address(), r.Status.Etcd.Episodes)
		}
		return nil
	})

	for _, member := range c.EtcdMembers[:2] {
		member.Cut()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "unwritten"}}) == nil {
		t.Fatal("a write succeeded without etcd")
	}
	must(t, c.EtcdMembers[0].Restore(), c.EtcdMembers[1].Restore(), c.APIServer.WaitReady(t.Context()))
	newGate(t, c, "all", "etcd: {window: 1h}").holds(v1alpha1.ReasonEtcdOutage)
}
