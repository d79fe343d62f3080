package preflight

import (
	"slices"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestProbesOfReplicas(t *testing.T) {
	type all = []evidence.ProbeResult
	var (
		ok       = evidence.ProbeResult{Outcome: evidence.ProbePassed}
		refused  = evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: v1alpha1.CauseConnectionRefused}
		timedOut = evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: v1alpha1.CauseTimeout}
		wrong    = evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: v1alpha1.CauseBadResponse}
		dropped  = evidence.ProbeResult{Outcome: evidence.ProbeDropped}
	)
	g := &guard{}
	g.Name, g.Backend.Endpoints = "hook", []string{"a", "b"}
	for name, test := range map[string]struct {
		results   probeResults
		want      []string
		wantNotes int
	}{
		"both answer":           {results: probeResults{all{ok, ok}, all{ok, ok}}},
		"no review can be sent": {results: probeResults{all{ok, ok}, nil}},
		"one does not listen":   {results: probeResults{all{ok, refused}, nil}, want: []string{"connection refused at its endpoint b"}},
		"one is out of reach":   {results: probeResults{all{dropped, ok}, nil}, want: []string{"its endpoint a cannot be reached from here"}},
		"one hangs":             {results: probeResults{all{ok, ok}, all{timedOut, ok}}, want: []string{"timed out at its endpoint a"}},
		"both fail the review":  {results: probeResults{all{ok, ok}, all{wrong, wrong}}, wantNotes: 1},
	} {
		outcome := test.results.judge(g)
		var got []string
		for _, b := range outcome.Blockers {
			got = append(got, b.Problem)
		}
		if !slices.Equal(got, test.want) || len(outcome.Notes) != test.wantNotes {
			t.Errorf("%s: got %q with the notes %q, want %q with %d", name, got, outcome.Notes, test.want, test.wantNotes)
		}
	}
}
