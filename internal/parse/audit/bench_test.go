package audit

import (
	"bytes"
	"errors"
	"testing"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/test/recorded"
)

func BenchmarkRecording(b *testing.B) {
	r, err := recorded.Load("1.33-audit")
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(r.Audit)))
	var facts []evidence.Fact
	for b.Loop() {
		var summary Summary
		for line := range bytes.Lines(r.Audit) {
			event, err := Parse(line)
			if errors.Is(err, ErrNoEvent) {
				continue
			}
			if err != nil {
				b.Fatal(err)
			}
			summary.Add(&event)
			facts = event.AppendFacts(facts[:0])
		}
	}
}
