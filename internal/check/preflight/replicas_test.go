package preflight

import (
	"slices"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestJudgeReplicas(t *testing.T) {
	handshake := func(outcome evidence.ProbeOutcome, cause v1alpha1.WebhookReason) replicaProbe {
		return replicaProbe{ProbeResult: evidence.ProbeResult{Outcome: outcome, Cause: cause}}
	}
	review := func(outcome evidence.ProbeOutcome, cause v1alpha1.WebhookReason) replicaProbe {
		p := handshake(outcome, cause)
		p.reviewed = true
		return p
	}
	replies := func(status, code int) replicaProbe {
		p := review(evidence.ProbeFailed, v1alpha1.CauseBadResponse)
		p.HTTPStatus, p.ReplyCode = status, code
		return p
	}
	const unknown = "no replica answers a review, and a made-up object may not be the only cause: "
	var (
		answers     = review(evidence.ProbePassed, "")
		hangs       = review(evidence.ProbeFailed, v1alpha1.CauseTimeout)
		wrong       = replies(400, 0)
		diesMidway  = review(evidence.ProbeFailed, v1alpha1.CauseConnectionRefused)
		onlyTLS     = handshake(evidence.ProbePassed, "")
		stalledTLS  = handshake(evidence.ProbeFailed, v1alpha1.CauseTimeout)
		wantsClient = handshake(evidence.ProbeNeedsClientCertificate, "")
		refuses     = handshake(evidence.ProbeFailed, v1alpha1.CauseConnectionRefused)
		untrusted   = handshake(evidence.ProbeFailed, v1alpha1.CauseUntrustedCertificate)
		outOfReach  = handshake(evidence.ProbeDropped, "")
	)
	for name, test := range map[string]struct {
		probes   []replicaProbe
		want     []string
		wantNote bool
		// change makes the webhook other than one with a caBundle and all its endpoints listed.
		change    func(*guard)
		forwarded bool
	}{
		"both answer":                {probes: []replicaProbe{answers, answers}},
		"no review can be sent":      {probes: []replicaProbe{onlyTLS, onlyTLS}, wantNote: true},
		"both want a certificate":    {probes: []replicaProbe{wantsClient, wantsClient}, wantNote: true},
		"both fail the review alike": {probes: []replicaProbe{wrong, wrong}, wantNote: true},
		"both hang on the review":    {probes: []replicaProbe{hangs, hangs}, want: []string{unknown + "timed out at a"}},
		"two HTTP statuses":          {probes: []replicaProbe{wrong, replies(500, 0)}, want: []string{unknown + "HTTP 400 at a, HTTP 500 at b"}},
		"two codes in a reply": {probes: []replicaProbe{replies(200, 500), replies(200, 503)},
			want: []string{unknown + "a reply with code 500 at a, a reply with code 503 at b"}},
		"one hangs":                     {probes: []replicaProbe{hangs, answers}, want: []string{"timed out at its endpoint a"}},
		"one answers wrongly":           {probes: []replicaProbe{answers, wrong}, want: []string{"bad response at its endpoint b"}},
		"one fails it, the other hangs": {probes: []replicaProbe{wrong, hangs}, want: []string{unknown + "HTTP 400 at a, timed out at b"}},
		"a handshake is never excused":  {probes: []replicaProbe{hangs, stalledTLS}, want: []string{unknown + "timed out at a", "timed out at its endpoint b"}},
		"both stop listening":           {probes: []replicaProbe{diesMidway, diesMidway}, want: []string{"connection refused at its endpoint a"}},
		"one refuses a forwarded port":  {probes: []replicaProbe{onlyTLS, refuses}, forwarded: true, want: []string{"connection refused at its endpoint b"}},
		"both refuse a forwarded port": {probes: []replicaProbe{refuses, refuses}, forwarded: true,
			want: []string{"no replica listens on its pod's loopback address, where a forwarded port leads"}},
		"a forwarded port is lost": {probes: []replicaProbe{onlyTLS, outOfReach}, forwarded: true,
			want: []string{"its replica at b cannot be checked: the forwarded port was lost"}},
		"no caBundle": {probes: []replicaProbe{untrusted, untrusted}, change: func(g *guard) { g.CABundle = "" },
			want: []string{"without a caBundle, the certificates of its replicas cannot be verified"}},
		"no address to probe": {change: func(g *guard) { g.pods.count = 2 }, want: []string{"only 0 of its 2 endpoints can be probed"}},
		"too many to probe": {
			change: func(g *guard) {
				g.Backend.Endpoints, g.Backend.HasMoreEndpoints, g.pods.count = make([]string, evidence.MaxEndpoints), true, 70
			},
			want: []string{"only 64 of its 70 endpoints can be probed"},
		},
		"one is out of reach, one hangs": {
			probes: []replicaProbe{outOfReach, answers, hangs},
			want:   []string{"its endpoint a cannot be reached from here", "timed out at its endpoint c"},
		},
	} {
		for i := range test.probes {
			test.probes[i].address, test.probes[i].forwarded = "abc"[i:i+1], test.forwarded
		}
		g := &guard{}
		g.CABundle, g.Backend.Endpoints = "a bundle", make([]string, len(test.probes))
		if test.change != nil {
			test.change(g)
		}
		outcome := judgeReplicas(g, assignBlame(test.probes))
		var got []string
		for _, b := range outcome.Blockers {
			got = append(got, b.Problem)
		}
		if !slices.Equal(got, test.want) || (len(outcome.Notes) > 0) != test.wantNote {
			t.Errorf("%s: got %q with the notes %q, want %q and a note: %t", name, got, outcome.Notes, test.want, test.wantNote)
		}
	}
}
