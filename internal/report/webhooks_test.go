package report

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/signal"
)

func TestWebhooksReady(t *testing.T) {
	failOpen := func(w *world) { w.down("w").FailurePolicy = v1alpha1.PolicyIgnore }
	external := func(w *world) { w.register("w", v1alpha1.WebhookUnverified, v1alpha1.WebhookExternalAddress) }
	apiService := func(w *world) { w.down("w").Kind = v1alpha1.KindAPIService }
	neighbour := func(w *world) { w.up("mine"); w.down("other") }
	for name, tc := range map[string]struct {
		spec    string
		arrange func(*world)
		want    string
	}{
		"nobody has called it yet":         {``, func(w *world) { w.down("w") }, "False WebhookNotReady"},
		"not probed yet":                   {``, func(w *world) { w.register("w", v1alpha1.WebhookPending, "") }, "Unknown Probing"},
		"fail-open blocks":                 {``, failOpen, "False WebhookNotReady"},
		"fail-open only reported":          {`failOpen: Report`, failOpen, "True WebhooksReady"},
		"ignored by configuration":         {`ignore: ["w-*"]`, failOpen, "True WebhooksReady"},
		"unverified is allowed":            {``, external, "True WebhooksReady"},
		"unverified blocks":                {`unverified: Block`, external, "False WebhookUnverified"},
		"an APIService is not judged":      {`expected: ["*"]`, apiService, "True WebhooksReady"},
		"unless it is named":               {`expected: [w]`, apiService, "False WebhookNotReady"},
		"only the expected are judged":     {`expected: [ns/mine]`, neighbour, "True WebhooksReady"},
		"a star adds the others":           {`expected: [mine, "*"]`, neighbour, "False WebhookNotReady"},
		"every match must be ready":        {`expected: [w]`, func(w *world) { w.up("w"); w.down("w") }, "False WebhookNotReady"},
		"a star needs no match":            {`expected: ["*"]`, func(*world) {}, "True WebhooksReady"},
		"objects that cannot be read":      {``, func(w *world) { w.Cluster.ObjectsProblem = new(CannotTell("Forbidden", "No.")) }, "Unknown Forbidden"},
		"saved logs go by gaps":            {``, func(w *world) { w.Cluster = nil }, "True NoOpenGaps"},
		"and cannot show an expected hook": {`expected: [w]`, func(w *world) { w.Cluster = nil }, "Unknown NotInEvidence"},
		"counters stand in for a log": {``, func(w *world) {
			w.up("w").Counted = &CountedFailures{From: at(0), To: at(5)}
		}, "False WebhookFailing"},
		"but the log says when it recovered": {``, func(w *world) {
			w.up("w").Counted = &CountedFailures{From: at(0), To: at(5)}
			w.log("a", failure(2, "w", v1alpha1.CauseOther), signal.CallAnswered{At: signal.At(at(3)), Type: v1alpha1.GapAdmission, Webhook: "w"})
		}, "True WebhooksReady"},
		"a handshake does not clear a timeout": {`unverified: Block, quietPeriod: 1s`, func(w *world) {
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

func TestGapStates(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*world)
		second  int
		want    v1alpha1.GapState
	}{
		"a handshake does not outweigh a 404": {func(w *world) { w.up("w") }, 39, v1alpha1.GapOpen},
		"silence":                             {func(w *world) { w.up("w") }, 40, v1alpha1.GapQuiet},
		"silence while it is down":            {func(w *world) { w.down("w") }, 4000, v1alpha1.GapOpen},
		"its registration may be on its way":  {func(*world) {}, 10, v1alpha1.GapOpen},
		"removed":                             {func(*world) {}, 11, v1alpha1.GapRemoved},
		"registered anew":                     {func(w *world) { w.up("w").Created = at(12) }, 13, v1alpha1.GapRemoved},
		"pointed at another Service":          {func(w *world) { w.up("w").Service = "ns/new" }, 13, v1alpha1.GapRemoved},
		"denied": {func(w *world) {
			w.up("w")
			w.log("a", signal.CallAnswered{At: signal.At(at(11)), Type: v1alpha1.GapAdmission, Webhook: "w"})
		}, 12, v1alpha1.GapRecovered},
		"on a node whose clock is behind": {func(w *world) {
			w.up("w")
			w.ledger.FoldLive(ledger.Witness{Origin: signal.Origin{Name: "a"}, Skew: at(600).Sub(epoch)}, failure(11, "w", v1alpha1.CauseOther))
		}, 620, v1alpha1.GapOpen},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, ``)
			w.log("a", failure(10, "w", v1alpha1.CauseBadResponse))
			tc.arrange(w)
			status := w.judge(tc.second).Status
			ready := status.Conditions[0].Status == "True"
			if got := status.WebhookGaps[0].State; got != tc.want || ready == (got == v1alpha1.GapOpen) {
				t.Errorf("the gap is %s and Ready is %t, want %s", got, ready, tc.want)
			}
		})
	}
}
