package status

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

func TestWebhooksReady(t *testing.T) {
	failOpen := func(w *world) { w.down("w").FailurePolicy = v1alpha1.PolicyIgnore }
	external := func(w *world) {
		hook, notProbed := w.up("w"), webhookhealth.Check{State: webhookhealth.CheckImpossible, Reason: v1alpha1.WebhookExternalAddress}
		hook.Service, hook.Handshake, hook.Answer = "", notProbed, notProbed
	}
	behindPolicy := func(calledAt time.Time) func(*world) {
		return func(w *world) {
			hook, dropped := w.up("w"), webhookhealth.Check{State: webhookhealth.CheckBlocked, Reason: v1alpha1.WebhookProbeInconclusive}
			hook.Handshake, hook.Answer, hook.SucceededAt = dropped, dropped, calledAt
		}
	}
	dormant := func(w *world) { w.up("mine"); w.down("w").Dormant = true }
	conversion := func(w *world) {
		w.up("mine")
		hook := w.down("w")
		hook.Kind, hook.Service = v1alpha1.KindConversion, "ns/mine"
	}
	unused := func(caBundle string) func(*world) {
		return func(w *world) {
			hook := w.down("w")
			hook.Unused, hook.CABundle = true, caBundle
		}
	}
	noAnswer := func(w *world) { w.up("mine"); w.up("w").Answer.State = webhookhealth.CheckFailed }
	apiService := func(w *world) { w.down("w").Kind = v1alpha1.KindAPIService }
	neighbour := func(w *world) { w.up("mine"); w.down("other") }
	for name, tc := range map[string]struct {
		spec    string
		arrange func(*world)
		want    string
	}{
		"nobody has called it yet":                      {``, func(w *world) { w.down("w") }, "False WebhookNotReady"},
		"not probed yet":                                {``, func(w *world) { w.up("w").Handshake = webhookhealth.Check{} }, "Unknown Probing"},
		"fail-open blocks":                              {``, failOpen, "False WebhookNotReady"},
		"fail-open only reported":                       {`failOpen: Report`, failOpen, "True WebhooksReady"},
		"ignored by configuration":                      {`ignore: ["w-*"]`, failOpen, "True WebhooksReady"},
		"an overview passes a URL":                      {``, external, "True WebhooksReady"},
		"a gate does not":                               {`expected: [w]`, external, "False WebhookUnverified"},
		"unless it allows that":                         {`expected: [w], unverified: Allow`, external, "True WebhooksReady"},
		"an overview cannot tell behind a policy":       {``, behindPolicy(time.Time{}), "Unknown WebhookUnverified"},
		"any call is proof for it":                      {``, behindPolicy(at(1)), "True WebhooksReady"},
		"a gate needs one since its arming":             {`expected: [w]`, behindPolicy(at(1)), "False WebhookUnverified"},
		"an overview does not overlook a failed review": {``, noAnswer, "Unknown WebhookUnverified"},
		"a gate asks for an answer":                     {`expected: [w]`, noAnswer, "False WebhookUnverified"},
		"unless it is told not to":                      {`expected: [w], verify: Handshake`, noAnswer, "True WebhooksReady"},
		"a dormant webhook is not judged":               {`expected: ["*-config"]`, dormant, "True WebhooksReady"},
		"unless an entry matches nothing else":          {`expected: [mine, w]`, dormant, "False WebhookNotReady"},
		"a conversion on the same Service counts":       {`expected: [mine]`, conversion, "False WebhookNotReady"},
		"but can be ignored":                            {`expected: [mine], ignore: [w]`, conversion, "True WebhooksReady"},
		"unverified blocks":                             {`unverified: Block`, external, "False WebhookUnverified"},
		"an APIService is not judged":                   {`expected: ["*"]`, apiService, "True WebhooksReady"},
		"unless it is named":                            {`expected: [w]`, apiService, "False WebhookNotReady"},
		"only the expected are judged":                  {`expected: [ns/mine]`, neighbour, "True WebhooksReady"},
		"a star adds the others":                        {`expected: [mine, "*"]`, neighbour, "False WebhookNotReady"},
		"every match must be ready":                     {`expected: [w]`, func(w *world) { w.up("w"); w.down("w") }, "False WebhookNotReady"},
		"a star needs no match":                         {`expected: ["*"]`, func(*world) {}, "True WebhooksReady"},
		"objects that cannot be read":                   {``, func(w *world) { w.Cluster.Health[evidence.Objects] = evidence.Health{Err: forbidden} }, "Unknown Forbidden"},
		"saved logs go by gaps":                         {``, func(w *world) { w.Cluster = nil }, "True NoOpenGaps"},
		"and cannot show an expected hook":              {`expected: [w]`, func(w *world) { w.Cluster = nil }, "Unknown NotInEvidence"},
		"nor give any proof":                            {`verify: Answer`, func(w *world) { w.Cluster = nil }, "Unknown NotInEvidence"},
		"a missing answer holds the gate":               {`verify: Answer`, noAnswer, "False WebhookUnverified"},
		"but not that of another webhook":               {`verify: Answer, expected: [mine]`, noAnswer, "True WebhooksReady"},
		"an unused webhook is not judged":               {`expected: [w], unverified: Block`, unused("CA"), "True WebhooksReady"},
		"unless its pod has yet to fill it in":          {`expected: [w]`, unused(""), "False WebhookNotReady"},
		"also if no entry names it":                     {`expected: ["*"]`, unused(""), "False WebhookNotReady"},
		"but not in an overview":                        {``, unused(""), "True WebhooksReady"},
		"counters stand in for a log": {``, func(w *world) {
			w.up("w").Failures = []webhookhealth.Failure{{At: at(5), SeenAt: at(5)}}
		}, "False WebhookFailing"},
		"a webhook from a file fails": {``, func(w *world) {
			w.log("a", evidence.CallFailed{At: evidence.At(at(2)), Type: v1alpha1.GapAdmission, Webhook: "static", Cause: v1alpha1.CauseTimeout})
		}, "False WebhookFailing"},
		"no setting passes a failed call": {`expected: [w], verify: Handshake, unverified: Allow, quietPeriod: 0s`, func(w *world) {
			w.up("w")
			w.log("a", failure(2, "w", v1alpha1.CauseTimeout))
		}, "False WebhookUnverified"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "webhooks: {"+tc.spec+"}")
			tc.arrange(w)
			w.expect(10, "WebhooksReady", tc.want)
		})
	}
}

func TestAGateThatLacksProofSaysWhatWouldGiveIt(t *testing.T) {
	w := newWorld(t, `webhooks: {expected: [w]}`)
	hook, dropped := w.up("w"), webhookhealth.Check{State: webhookhealth.CheckBlocked, Reason: v1alpha1.WebhookProbeInconclusive}
	hook.Handshake, hook.Answer, hook.Resources, hook.Backend.Endpoints = dropped, dropped, []string{"widgets.example.com"}, []string{"10.0.0.1:9443"}
	w.expect(1, "Ready", "False WebhookUnverified", "NetworkPolicy", "TCP port 9443 of the pods behind Service ns/w", "wait -f FILE with one of the widgets.example.com")
}

func TestOnlyAGateOnWebhooksAsksForReviews(t *testing.T) {
	for spec, want := range map[string]bool{
		``: false, `webhooks: {verify: Answer}`: true, `webhooks: {expected: [w]}`: true, `components: {expected: [c]}`: true,
		`{readyWhen: [ComponentsInstalled], components: {expected: [c]}}`: false, `webhooks: {expected: [w], verify: Call}`: false,
	} {
		w := newWorld(t, spec)
		key := w.up("w").WebhookKey
		if got := w.judge(1).Wants[key].Review; got != want {
			t.Errorf("%s: reviews are wanted: %t", spec, got)
		}
	}
}

func TestAnOpenGateStaysOpenWhileItIsCheckedAgain(t *testing.T) {
	w := newWorld(t, ``)
	hook := w.up("w")
	w.expect(1, "Ready", "True NothingExpected")
	hook.Handshake.Rechecking = true
	w.expect(2, "Ready", "True NothingExpected")
	w.Generation++
	w.expect(3, "Ready", "Unknown Probing")
}

func TestGapStates(t *testing.T) {
	up := func(w *world) { w.up("w") }
	nothing := func(*world) {}
	ends := func(by v1alpha1.RecoveryEvidence) func(*world) {
		return func(w *world) {
			w.Webhooks[0].Failures = nil
			w.ledger.EndGap(failure(0, "w", "").Target(), by, at(11))
		}
	}
	for name, tc := range map[string]struct {
		before, after func(*world)
		cause         v1alpha1.WebhookReason
		second        int
		want          v1alpha1.GapState
	}{
		"a handshake does not outweigh a 404": {up, nothing, "BadResponse", 39, v1alpha1.GapOpen},
		"silence":                             {up, nothing, "BadResponse", 40, v1alpha1.GapQuiet},
		"silence while it is down":            {func(w *world) { w.down("w") }, nothing, "BadResponse", 4000, v1alpha1.GapOpen},
		"a cancelled call":                    {up, nothing, "Canceled", 10, v1alpha1.GapQuiet},
		"a cancelled call in a saved log":     {func(w *world) { w.Cluster = nil }, nothing, "Canceled", 10, v1alpha1.GapQuiet},
		"its registration may be on its way":  {nothing, nothing, "Timeout", 10, v1alpha1.GapOpen},
		"it is not registered":                {nothing, nothing, "Timeout", 11, v1alpha1.GapRemoved},
		"pointed at another Service":          {func(w *world) { w.up("w").Service = "ns/new" }, nothing, "Timeout", 13, v1alpha1.GapRemoved},
		"removed and registered again":        {up, ends(ledger.Removal), "Timeout", 13, v1alpha1.GapRemoved},
		"recovered":                           {up, ends(v1alpha1.ProofAnswer), "Timeout", 12, v1alpha1.GapRecovered},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `readyWhen: [WebhooksReady]`)
			tc.before(w)
			w.log("a", failure(10, "w", tc.cause))
			tc.after(w)
			status := w.judge(tc.second).Status
			gap, ready := status.WebhookGaps[0], status.Conditions[0].Status == "True"
			// Silence ends a gap, and not the failure.
			held := gap.State == v1alpha1.GapOpen || name == "silence"
			if gap.State != tc.want || ready == held || (gap.RecoveredAt != nil) != (gap.State == v1alpha1.GapRecovered) {
				t.Errorf("the gap is %s, recovered at %v, and Ready is %t; want %s", gap.State, gap.RecoveredAt, ready, tc.want)
			}
		})
	}
}

func TestAGapListsWhatTheWebhooksThatWereCalledGuard(t *testing.T) {
	for path, want := range map[string][]string{"/mutate": {"jobs"}, "/validate": {"secrets"}, "/unknown": {"jobs", "secrets"}} {
		w := newWorld(t, ``)
		mutating := w.up("w")
		mutating.Path, mutating.Resources = "/mutate", []string{"jobs"}
		validating := w.up("w")
		validating.Path, validating.Resources = "/validate", []string{"secrets"}
		call := failure(1, "w", v1alpha1.CauseTimeout)
		call.Path = evidence.PathsOf([]byte(path))
		w.log("a", call)
		if got := w.judge(2).Status.WebhookGaps[0].Resources; !slices.Equal(got, want) {
			t.Errorf("%s: got %q", path, got)
		}
	}
}

func TestACallIsAskedForOnlyOnceItWouldCount(t *testing.T) {
	w := newWorld(t, `webhooks: {verify: Call}`)
	hook := w.up("w")
	w.Unconfirmed = true
	w.History, w.Now = w.ledger.History(), at(1)
	if c := meta.FindStatusCondition(Evaluate(w.Input).Status.Conditions, "WebhooksReady"); c.Reason != v1alpha1.ReasonProbing {
		t.Errorf("before the resync it says %q", c.Message)
	}
	w.Unconfirmed = false
	if w.expect(2, "WebhooksReady", "False WebhookUnverified", "NotCalled"); !w.judge(2).Wants[hook.WebhookKey].Call {
		t.Error("the counters are not hurried")
	}
}

// The operator skips the probes of a resync while webhooks fail. If a withheld True counted as that, no resync would ever do.
func TestAWithheldRecoveryIsNoFailure(t *testing.T) {
	w := newWorld(t, "{}")
	w.up("hook")
	w.log("a", failure(1, "hook", v1alpha1.CauseTimeout))
	if !w.judge(2).WebhooksFail {
		t.Error("a failed call is no failure")
	}
	w.Webhooks[0].Failures, w.Unconfirmed = nil, true
	if result := w.judge(100); result.WebhooksFail || !result.Withheld {
		t.Errorf("after the recovery, WebhooksFail is %v and Withheld %v", result.WebhooksFail, result.Withheld)
	}
}
