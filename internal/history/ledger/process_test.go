package ledger

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestAPanicThatAFollowedLogOutlivesIsNoCrash(t *testing.T) {
	l, witness, start := New(), Witness{Origin: evidence.Origin{Name: "a"}}, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	l.FoldLive(witness, evidence.Crashed{At: evidence.At(start), Crash: evidence.Crash{Reason: v1alpha1.CrashPanic}})
	for _, read := range []time.Duration{time.Second, time.Minute} {
		l.FoldLive(witness, evidence.Read{At: evidence.At(start.Add(read)), From: start})
		if crashed := !l.History().Processes[0].Crashed.IsZero(); crashed != (read == time.Second) {
			t.Errorf("read for %v more: crashed is %t", read, crashed)
		}
	}
}
