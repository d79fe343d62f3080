package ledger

import (
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// The bounds of a ledger. They keep its checkpoint well inside one ConfigMap.
const (
	maxLogs        = 256
	maxMilestones  = 1024
	maxInstalls    = 16384
	maxRemoved     = 1024
	maxCallEntries = 4096
	maxSpans       = 2048
	maxSlow        = 4096
	maxHoles       = 512
	maxDowntime    = 1024

	// bootstrap is the stretch at the beginning that newer history never pushes out.
	bootstrap = time.Hour
)

// Evicted totals what a full ledger has dropped, so that counts of events stay exact.
type Evicted struct {
	// From and To span the dropped gaps and episodes.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	Processes    int64         `json:"processes,omitempty"`
	Installs     int64         `json:"installs,omitempty"`
	Gaps         int64         `json:"gaps,omitempty"`
	FailedClosed int64         `json:"failedClosed,omitempty"`
	FailedOpen   int64         `json:"failedOpen,omitempty"`
	Episodes     int64         `json:"episodes,omitempty"`
	WorstLatency time.Duration `json:"worstLatency,omitempty"`
	Holes        int64         `json:"holes,omitempty"`
	Downtime     int64         `json:"downtime,omitempty"`
}

func (e *Evicted) cover(from, to time.Time) {
	e.From, e.To = evidence.Earliest(e.From, from), evidence.Latest(e.To, to)
}

// middle returns the part of a list in time order that must go for keep entries to remain. Up to half of the room is
// for the first hour, and the rest for the newest entries.
func middle[T any](list []T, keep int, at func(T) time.Time) (from, to int) {
	if len(list) <= keep {
		return 0, 0
	}
	end := at(list[0]).Add(bootstrap)
	for from < keep/2 && !at(list[from]).After(end) {
		from++
	}
	return from, len(list) - (keep - from)
}
