package ledger

import (
	"fmt"
	"slices"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Check finds what no ledger can hold, in one that was loaded from outside.
func (l *Ledger) Check() error {
	for key, install := range l.Installs {
		if install == nil || key != installKey(install.Kind, install.Name) || install.firstSeen().IsZero() {
			return fmt.Errorf("install %.80q is incomplete", key)
		}
	}
	for key, calls := range l.Calls {
		if calls == nil || slices.ContainsFunc(calls.Runs, func(r Run) bool { return r.First.IsZero() || r.Last.At.IsZero() }) {
			return fmt.Errorf("the calls to %.80q are incomplete", key)
		}
	}
	if slices.ContainsFunc(l.Spans, func(s Span) bool { return s.Start.IsZero() || s.End.IsZero() }) ||
		slices.ContainsFunc(l.Holes, func(h evidence.Hole) bool { return h.From.IsZero() || h.To.IsZero() }) {
		return fmt.Errorf("one of its %d spans and holes has no time", len(l.Spans)+len(l.Holes))
	}
	if slices.ContainsFunc(l.Downtime, func(d Downtime) bool { return d.From.IsZero() || d.Reason == "" }) {
		return fmt.Errorf("one of its %d stretches of downtime is incomplete", len(l.Downtime))
	}
	return nil
}
