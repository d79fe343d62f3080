package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/signal"
)

var epoch = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

// world is a healthy cluster with one apiserver, which a test then disturbs.
type world struct {
	*testing.T
	ledger *ledger.Ledger
	Input
}

func newWorld(t *testing.T, spec string) *world {
	w := &world{T: t, ledger: ledger.New(), Input: Input{Generation: 1, Cluster: &Cluster{
		Logs: Holds(v1alpha1.ReasonFollowing, "Following."), APIServers: []string{"a"}, LastInstall: epoch,
	}}}
	if err := yaml.UnmarshalStrict([]byte(spec), &w.Spec); err != nil {
		t.Fatal(err)
	}
	w.log("a", signal.Read{At: signal.At(epoch), From: epoch}, signal.Started{At: signal.At(epoch), Version: "v1.34.0"},
		signal.FirstBoot{At: signal.At(at(1))})
	return w
}

func (w *world) log(server string, facts ...signal.Fact) {
	for _, fact := range facts {
		w.ledger.Fold(signal.Origin{Name: server}, fact)
	}
}

func failure(seconds int, webhook string, cause v1alpha1.Cause) signal.CallFailed {
	return signal.CallFailed{At: signal.At(at(seconds)), Type: v1alpha1.GapAdmission, Webhook: webhook, Service: "ns/" + webhook, Cause: cause}
}

func (w *world) register(name string, state v1alpha1.WebhookState, reason v1alpha1.WebhookReason) *Webhook {
	w.Cluster.Webhooks = append(w.Cluster.Webhooks, Webhook{Webhook: v1alpha1.Webhook{
		Name: name, Configuration: name + "-config", Kind: v1alpha1.KindValidating, FailurePolicy: v1alpha1.PolicyFail,
		Service: "ns/" + name, State: state, Reason: reason,
	}})
	return &w.Cluster.Webhooks[len(w.Cluster.Webhooks)-1]
}

func (w *world) up(name string) *Webhook {
	return w.register(name, v1alpha1.WebhookReady, v1alpha1.WebhookHandshakeVerified)
}

func (w *world) down(name string) *Webhook {
	return w.register(name, v1alpha1.WebhookNotReady, v1alpha1.WebhookReason(v1alpha1.CauseNoEndpoints))
}

// judge evaluates at a time, checks what must hold of every status, and keeps the status for the next call.
func (w *world) judge(seconds int) Result {
	w.Helper()
	w.History, w.Now = w.ledger.History(), at(seconds)
	result := Evaluate(w.Input)
	status := result.Status
	for _, name := range append(v1alpha1.Gates(), v1alpha1.ConditionReady) {
		c := meta.FindStatusCondition(status.Conditions, name)
		if c == nil || c.ObservedGeneration != w.Generation || c.Reason == "" || c.Message == "" {
			w.Fatalf("condition %s is incomplete: %+v", name, c)
		}
	}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) &&
		meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled) != nil {
		w.Error("it is both Ready and Stalled")
	}
	w.Previous = status
	// The same evidence must give the same status until it expires, or the operator would write, or fail to.
	later := w.Input
	if later.Now = later.Now.Add(24 * time.Hour); !result.Expires.IsZero() {
		later.Now = result.Expires.Add(-time.Millisecond)
	}
	if diff := cmp.Diff(status, Evaluate(later).Status); diff != "" && w.Cluster != nil {
		w.Errorf("the status changed before it expired at %v: %s", result.Expires, diff)
	}
	return result
}

// expect takes a condition as "Status Reason", and words that its message must have.
func (w *world) expect(seconds int, condition, want string, words ...string) {
	w.Helper()
	got, message := "absent", ""
	if c := meta.FindStatusCondition(w.judge(seconds).Status.Conditions, condition); c != nil {
		got, message = string(c.Status)+" "+c.Reason, c.Message
	}
	if got != want || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(message, word) }) {
		w.Errorf("at %d s, %s is %s (%s), want %s with %q", seconds, condition, got, message, want, words)
	}
}

func TestReadyCarriesTheKnownBlockerFirst(t *testing.T) {
	w := newWorld(t, ``)
	w.expect(5, "Ready", "True NothingExpected")
	w.Cluster.Logs = CannotTell(v1alpha1.ReasonCatchingUp, "Reading.")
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
	hook.State = v1alpha1.WebhookNotReady
	w.Cluster.Logs = Fails(v1alpha1.ReasonForbidden, "Forbidden.")
	w.expect(500, "Ready", "True Latched")
	w.expect(500, "WebhooksReady", "False WebhookNotReady")
	w.Generation++
	w.expect(501, "Stalled", "True Forbidden")
}

func TestMissingPodsStallAfterAGracePeriod(t *testing.T) {
	w := newWorld(t, ``)
	w.Cluster.Logs = Fails(v1alpha1.ReasonNoAPIServerPods, "None.")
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
	w.Cluster.Webhooks = nil
	w.expect(3, "Ready", "False WebhookNotReady")
	if !w.judge(3).Withheld {
		t.Error("the result does not say that it withheld an opening")
	}
}

func TestComponentsInstalled(t *testing.T) {
	group := signal.GroupAdded{At: signal.At(at(10)), Group: "cert-manager.io"}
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

func TestEtcdHealthy(t *testing.T) {
	wait := func(end int, latency time.Duration) signal.Fact {
		return signal.EtcdWait{At: signal.At(at(end)), Start: at(end).Add(-latency), End: at(end), Latency: latency}
	}
	w := newWorld(t, ``)
	w.log("a", wait(10, 2*time.Second), wait(20, 900*time.Millisecond), wait(30, 2*time.Second))
	w.ledger.AddSample(at(25), at(35), []ledger.Bucket{{Over: time.Second, Count: 1}})
	w.expect(35, "EtcdHealthy", "True WithinLimits")
	w.log("a", wait(40, 2*time.Second))
	w.expect(69, "EtcdHealthy", "False EtcdSlow")
	w.expect(70, "EtcdHealthy", "True WithinLimits")
	w.Cluster.MetricsProblem = "no metrics"
	w.expect(71, "EtcdHealthy", "Unknown LatencyInvisible", "no metrics", "--vmodule=trace=2")

	w = newWorld(t, ``)
	lost := signal.EtcdFailed{At: signal.At(at(10)), Trouble: signal.Unreachable}
	w.log("a", lost)
	w.expect(11, "EtcdHealthy", "False EtcdOutage")
	w.log("b", signal.Read{At: signal.At(at(2)), From: at(2)})
	w.Cluster.APIServers = []string{"a", "b", "c"}
	w.log("c", signal.Read{At: signal.At(at(2)), From: at(2)}, signal.Started{At: signal.At(at(2))}) // It never serves.
	w.expect(12, "EtcdHealthy", "True WithinLimits")
	w.log("b", lost)
	w.expect(69, "EtcdHealthy", "False EtcdOutage")
	w.expect(70, "EtcdHealthy", "True WithinLimits")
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
	for _, maxBytes := range []int{40 << 10, DefaultMaxBytes} {
		w := newWorld(t, ``)
		w.Cluster, w.MaxBytes = nil, maxBytes
		long := strings.Repeat("x", 200)
		for i := range n {
			name := fmt.Sprint(long, i)
			w.log("a", failure(10*i, name, v1alpha1.CauseOther), signal.ServiceCreated{At: signal.At(at(10 * i)), Service: name + "/" + name[190:]},
				signal.EtcdFailed{At: signal.At(at(20 * i)), Trouble: signal.NoLeader})
		}
		// One gap from the middle of the list never stops failing.
		for i := n / 2; i < n; i += 20 {
			w.log("a", failure(10*i, "open", v1alpha1.CauseOther))
		}
		w.log("a", failure(10*n+100, "open", v1alpha1.CauseOther))

		s := w.judge(10*n + 101).Status
		if size := Size(&s); size > maxBytes || size < maxBytes*9/10 {
			t.Errorf("the status has %d bytes, with room for %d", size, maxBytes)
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
}

func TestMessagesArePlainAndShort(t *testing.T) {
	w := newWorld(t, ``)
	w.Cluster.Logs = Fails(v1alpha1.ReasonLogUnreadable, "\x1b[2J\n\u202e%s", strings.Repeat("é", 2000))
	got := w.judge(1).Status.Conditions[0].Message
	if want := " [2J  " + strings.Repeat("é", 507) + "..."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestASmallStatusStillListsEveryOpenGap(t *testing.T) {
	w := newWorld(t, ``)
	w.MaxBytes = 40 << 10
	for i := range 300 {
		name := fmt.Sprint("webhook-", i)
		w.down(name)
		w.log("a", failure(1, name, v1alpha1.CauseOther))
	}
	if s := w.judge(2).Status; len(s.WebhookGaps) != 300 || len(s.Webhooks) < 50 {
		t.Errorf("%d gaps and %d webhooks are listed", len(s.WebhookGaps), len(s.Webhooks))
	}
}
