package logs

import (
	"testing"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/audit"
)

func TestTooManyAnswersMatterOnlyBesideAFailure(t *testing.T) {
	for failures := range 2 {
		var warnings []input.Damage
		out := startRelay(func(evidence.Origin, evidence.Fact) {})
		r := newReader(Options{Warn: func(d input.Damage) { warnings = append(warnings, d) }}, out)
		r.audits.summaries["a"] = &audit.Summary{}
		for range maxAnswers + 1 {
			r.calls.addAnswer("a", evidence.CallAnswered{At: evidence.At(now), Webhook: "a.example.com"})
		}
		for range failures {
			r.calls.addWarning("a", &evidence.CallFailed{At: evidence.At(now), Webhook: "a.example.com"})
		}
		r.finishAudits()
		out.close()
		if len(warnings) != failures || (failures > 0 && !warnings[0].Harmless) {
			t.Errorf("with %d failures: got %+v, want as many harmless warnings", failures, warnings)
		}
	}
}
