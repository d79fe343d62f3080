package observer

import (
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// The observers are never run, so they dial nothing.
func TestARestartKeepsTheFailuresThatStand(t *testing.T) {
	hook := evidence.Webhook{Registration: evidence.Registration{
		WebhookKey: evidence.WebhookKey{Kind: v1alpha1.KindMutating, Configuration: "c", Name: "w"}, UID: "1", URL: "https://w.invalid",
	}}
	start := func(state State) *Observer {
		o, err := New(&rest.Config{Host: "https://127.0.0.1:1"}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		o.Restore(state)
		o.tracker.SetControlPlane(webhookhealth.ControlPlane{Servers: []webhookhealth.Server{{Pod: "a"}, {Pod: "b"}}})
		o.tracker.SetWebhooks([]evidence.Webhook{hook}, time.Now())
		return o
	}
	expect := func(when string, o *Observer, want ...string) {
		t.Helper()
		var pods []string
		for _, f := range o.tracker.Observations()[0].Failures {
			pods = append(pods, f.Server.Pod)
		}
		if slices.Sort(pods); !slices.Equal(pods, want) {
			t.Errorf("%s, the calls of %q fail, want %q", when, pods, want)
		}
	}

	o := start(State{Ledger: ledger.New()})
	for _, pod := range []string{"a", "b"} {
		call := evidence.CallFailed{At: evidence.At(time.Now().UTC()), Type: v1alpha1.GapAdmission, Webhook: "w", Cause: v1alpha1.CauseTimeout}
		o.fold(ledger.Witness{Origin: evidence.Origin{Name: pod}}, true, call)
	}
	calls := map[evidence.CounterKey]evidence.Calls{hook.CounterKey(): {Succeeded: 1}}
	o.takeSample(&evidence.Sample{Pod: "a", From: time.Now(), To: time.Now(), Calls: calls}, nil)
	state, err := o.State()
	if err != nil {
		t.Fatal(err)
	}
	expect("after a restart", start(state), "b")
	state.Webhooks = nil
	expect("if the tracker's memory had no room for the webhook", start(state), "a", "b")
}
