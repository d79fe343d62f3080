package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

func TestReadyCarriesTheKnownBlockerFirst(t *testing.T) {
	w := newWorld(t, ``)
	w.expect(5, "Ready", "True NothingExpected")
	*w.podLog() = evidence.Health{}
	w.expect(6, "Ready", "Unknown CatchingUp")
	w.down("w")
	w.expect(7, "Ready", "False WebhookNotReady", "ns/w", "NoEndpoints")
}

func TestLatchHoldsForOneGeneration(t *testing.T) {
	w := newWorld(t, `{latch: true, timeout: 1m, webhooks: {expected: [w]}}`)
	w.expect(0, "Ready", "False WebhookMissing", "for w.")
	w.expect(59, "Stalled", "absent")
	w.expect(60, "Stalled", "True Timeout", "1m", "for w.")
	hook := w.up("w")
	w.expect(70, "Ready", "True Latched")
	hook.Obstacle = v1alpha1.WebhookMissingCABundle
	*w.podLog() = evidence.Health{Err: forbidden}
	w.expect(500, "Ready", "True Latched")
	w.expect(500, "WebhooksReady", "False WebhookNotReady")
	w.Generation++
	w.expect(501, "Stalled", "True Forbidden")
}

func TestMissingPodsStallAfterAGracePeriod(t *testing.T) {
	w := newWorld(t, ``)
	w.Cluster.ControlPlane.APIServers = nil
	w.expect(0, "Stalled", "absent")
	w.expect(60, "Stalled", "True NoAPIServerPods")
	w.Spec.ReadyWhen, w.Generation = []string{v1alpha1.ConditionWebhooksReady}, 2
	w.expect(61, "Ready", "True NothingExpected")
}

func TestUnconfirmedEvidenceClosesButNeverOpens(t *testing.T) {
	w := newWorld(t, ``)
	w.Unconfirmed = true
	w.expect(0, "Ready", "Unknown Pending")
	w.Unconfirmed = false
	w.expect(1, "Ready", "True NothingExpected")
	w.Unconfirmed = true
	w.down("w")
	w.expect(2, "Ready", "False WebhookNotReady")
	w.Webhooks = nil
	w.expect(3, "Ready", "False WebhookNotReady")
	if !w.judge(3).Withheld {
		t.Error("the result does not say that it withheld an opening")
	}
}

func TestComponentsInstalled(t *testing.T) {
	group := evidence.GroupAdded{At: evidence.At(at(10)), Group: "cert-manager.io"}
	w := newWorld(t, `components: {expected: [cert-manager], settlePeriod: 30s}`)
	w.Cluster = nil
	w.expect(5, "ComponentsInstalled", "False ComponentsMissing", "cert-manager")
	w.log("a", group)
	w.expect(39, "ComponentsInstalled", "False Settling")
	w.expect(40, "ComponentsInstalled", "True Installed")

	// In a cluster, only objects say what is installed.
	w = newWorld(t, `components: {expected: [cert-manager]}`)
	w.log("a", group)
	w.ledger.SyncObjects(nil, at(11))
	w.expect(11, "ComponentsInstalled", "False ComponentsMissing")

	w = newWorld(t, `components: {expected: [cert-manager]}`)
	w.Cluster, w.ledger = nil, ledger.New()
	w.expect(5, "ComponentsInstalled", "Unknown NotInEvidence")
}

func TestACRDThatIsNotEstablishedHoldsOnlyItsComponent(t *testing.T) {
	for expected, want := range map[string]string{"cert-manager": "False ComponentsMissing", "cert-manager.io": "False ComponentsMissing", "ns/other": "True Installed"} {
		w := newWorld(t, `components: {expected: [`+expected+`]}`)
		w.ledger.SyncObjects([]evidence.Item{
			{Kind: evidence.ItemAPIGroup, Name: "cert-manager.io", At: at(1)}, {Kind: evidence.ItemService, Name: "ns/other", At: at(100)},
		}, at(100))
		w.Cluster.Unestablished = []evidence.CRD{{Name: "issuers.cert-manager.io", Group: "cert-manager.io"}}
		w.expect(101, "ComponentsInstalled", want)
	}
}

func TestARequestArmsALatchedReportAgain(t *testing.T) {
	w := newWorld(t, `{latch: true, webhooks: {expected: [w]}}`)
	hook := w.up("w")
	w.expect(1, "Ready", "True Latched")
	w.Request, w.ArmingSeenAt, w.Unconfirmed = "again", at(9), true
	w.expect(10, "Ready", "Unknown Pending")
	hook.Obstacle, w.Unconfirmed = v1alpha1.WebhookMissingCABundle, false
	w.expect(11, "Ready", "False WebhookNotReady")
	if s := w.Previous; s.LastHandledRequest != "again" || !s.ArmedAt.Time.Equal(at(9)) || s.FirstReadyAt != nil {
		t.Errorf("it handled %q, was armed at %v, and first Ready at %v", s.LastHandledRequest, s.ArmedAt, s.FirstReadyAt)
	}
}

func TestStableFor(t *testing.T) {
	w := newWorld(t, `{stableFor: 10s, webhooks: {expected: [w]}}`)
	w.up("other")
	hook := w.up("w")
	w.Unconfirmed = true
	w.expect(98, "Ready", "Unknown Pending")
	w.Unconfirmed = false
	if w.expect(100, "Ready", "False Stabilizing", "10s"); !w.StableSince.Equal(at(98)) {
		t.Errorf("the period began at %v, and not with the first good evidence", w.StableSince)
	}
	if !w.judge(100).Wants[hook.WebhookKey].Watch {
		t.Error("the webhook is not watched while the report stabilizes")
	}
	// A fault between two evaluations starts the period again, and one of a webhook that is not judged does not.
	hook.DisturbedAt, w.Webhooks[0].DisturbedAt = at(105), at(112)
	w.expect(114, "Ready", "False Stabilizing")
	w.Unconfirmed = true
	if w.judge(114).Withheld {
		t.Error("it asks for a resync before the period has ended")
	}
	if w.expect(115, "Ready", "False Stabilizing"); !w.judge(115).Withheld {
		t.Error("the opening does not ask for a resync")
	}
	w.Unconfirmed = false
	w.expect(115, "Ready", "True ExpectationsMet")
	hook.DisturbedAt = at(120)
	w.expect(121, "Ready", "True ExpectationsMet")

	hook.Obstacle = v1alpha1.WebhookMissingCABundle
	w.expect(130, "Ready", "False WebhookNotReady")
	hook.Obstacle = ""
	w.expect(140, "Ready", "False Stabilizing")
	w.expect(150, "Ready", "True ExpectationsMet")
}

func TestDowntimeIsListed(t *testing.T) {
	w := newWorld(t, ``)
	w.ledger.SyncObjects([]evidence.Item{{Kind: evidence.ItemService, Name: "policy/webhook", At: at(1)}}, at(1))
	w.ledger.SyncDowntime([]ledger.Downtime{{Webhook: "w", Service: "policy/webhook", Reason: "NoEndpoints"}}, at(2))
	w.ledger.SyncDowntime([]ledger.Downtime{{Webhook: "w", Service: "policy/webhook", Reason: "MissingCABundle"}}, at(9))
	want := []v1alpha1.WebhookDowntime{
		{Webhook: "w", Service: "policy/webhook", Component: "policy", Reason: "NoEndpoints", From: apitime.Of(at(2)), To: apitime.Optional(at(9))},
		{Webhook: "w", Service: "policy/webhook", Component: "policy", Reason: "MissingCABundle", From: apitime.Of(at(9))},
	}
	if diff := cmp.Diff(want, w.judge(20).Status.WebhookDowntime); diff != "" {
		t.Error(diff)
	}
	w.Spec.Since = new(metav1.NewTime(at(15)))
	if diff := cmp.Diff(want[1:], w.judge(20).Status.WebhookDowntime); diff != "" {
		t.Errorf("since 15 s: %s", diff)
	}
}

func TestSinceCutsAGapButNotTheConditions(t *testing.T) {
	w := newWorld(t, ``)
	w.up("w")
	w.log("a", failure(10, "w", v1alpha1.CauseTimeout), failure(20, "w", v1alpha1.CauseOther))
	for since, want := range map[int]int64{5: 2, 15: 1, 21: 0} {
		w.Spec.Since = new(metav1.NewTime(at(since)))
		w.expect(22, "Ready", "False WebhookFailing")
		if got := w.Previous.Summary.FailedWebhookCalls; got != want {
			t.Errorf("since %d s: %d failed calls, want %d", since, got, want)
		}
	}
}

func TestAFullStatusFitsAndKeepsOpenGapsAndCounts(t *testing.T) {
	const n = 900
	w := newWorld(t, ``)
	w.Cluster = nil
	long := strings.Repeat("x", 200)
	for i := range n {
		name := fmt.Sprint(long, i)
		w.log("a", failure(10*i, name, v1alpha1.CauseOther), evidence.ServiceCreated{At: evidence.At(at(10 * i)), Service: name + "/" + name[190:]},
			evidence.EtcdFailed{At: evidence.At(at(20 * i)), Cause: v1alpha1.EtcdNoLeader})
	}
	// One gap from the middle of the list never stops failing.
	for i := n / 2; i < n; i += 20 {
		w.log("a", failure(10*i, "open", v1alpha1.CauseOther))
	}
	w.log("a", failure(10*n+100, "open", v1alpha1.CauseOther))

	s := w.judge(10*n + 101).Status
	if size := Size(&s); size > DefaultMaxBytes || size < DefaultMaxBytes*9/10 {
		t.Errorf("the status has %d bytes, with room for %d", size, DefaultMaxBytes)
	}
	got := []int64{
		s.Summary.FailedWebhookCalls, s.Summary.OpenWebhookGaps, int64(len(s.WebhookGaps)) + s.Omitted.WebhookGaps,
		int64(len(s.Etcd.Episodes)) + s.Omitted.EtcdEpisodes, int64(len(s.Components)) + s.Omitted.Components,
	}
	if diff := cmp.Diff([]int64{n + 24, 1, n + 1, n, s.Summary.Components}, got); diff != "" {
		t.Error(diff)
	}
	if !slices.ContainsFunc(s.WebhookGaps, func(g v1alpha1.WebhookGap) bool { return g.Webhook == "open" }) {
		t.Error("the open gap was cut")
	}
}

func TestMessagesArePlainAndShort(t *testing.T) {
	w := newWorld(t, ``)
	w.Cluster.Health[evidence.Logs] = evidence.Health{Err: errors.New("\x1b[2J\n\u202e" + strings.Repeat("é", 2000))}
	got := w.judge(1).Status.Conditions[0].Message
	if want := "The operator  [2J  " + strings.Repeat("é", 501) + "..."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestOpenGapsGoInFirstButLeaveRoomForTheOtherLists(t *testing.T) {
	w := newWorld(t, ``)
	for i := range 450 {
		name := fmt.Sprint(strings.Repeat("x", 100), i)
		w.down(name)
		w.log("a", failure(1, name, v1alpha1.CauseOther))
	}
	if s := w.judge(2).Status; len(s.WebhookGaps) < 5*len(s.Webhooks) || len(s.Webhooks) < 20 || Size(&s) > DefaultMaxBytes {
		t.Errorf("%d gaps and %d webhooks are listed in %d bytes", len(s.WebhookGaps), len(s.Webhooks), Size(&s))
	}
}

// BenchmarkEvaluate judges a cluster with 500 webhooks, each with a gap, a Service and a Deployment.
func BenchmarkEvaluate(b *testing.B) {
	for name, spec := range map[string]string{"overview": ``, "latched gate": `{latch: true, webhooks: {expected: [w7]}}`} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, spec)
			var services []evidence.Item
			for i := range 500 {
				name := fmt.Sprint("w", i)
				services = append(services, evidence.Item{Kind: evidence.ItemService, Name: "ns/" + name, At: at(2), Hints: evidence.Hints{PartOf: name}})
				w.run("ns", name, rolledOut)
				w.up(name)
				w.log("a", failure(5, name, v1alpha1.CauseOther))
			}
			w.ledger.SyncObjects(services, at(2))
			w.Groupings = &Groupings{}
			bytes := w.judge(10).Bytes
			for b.Loop() {
				Evaluate(w.Input)
			}
			b.ReportMetric(float64(bytes), "status-bytes")
		})
	}
}
