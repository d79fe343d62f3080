package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/history/resource"
)

// History is what a recorder needs to go on where another stopped.
type History struct {
	SavedAt  time.Time           `json:"savedAt"`
	Records  []Record            `json:"records,omitempty"`
	Releases []resource.Resource `json:"releases,omitempty"`
	Gates    []resource.Gate     `json:"gates,omitempty"`
}

// maxSaved bounds the records in a checkpoint. The others are read from their objects again.
const maxSaved = 1500

// History returns the records, oldest first.
func (r *Recorder) History(now time.Time) History {
	h := History{SavedAt: now, Releases: r.resources.Stored(), Gates: slices.Clone(r.gates)}
	for _, w := range r.removed {
		h.Records = append(h.Records, w.Record)
	}
	for _, e := range r.entries {
		if e.record != nil && len(e.record.Attempts()) > 0 {
			h.Records = append(h.Records, *e.record)
		}
	}
	slices.SortFunc(h.Records, func(a, b Record) int { return cmp.Or(a.Created().Compare(b.Created()), a.Compare(b.Key)) })
	h.keep(maxSaved)
	return h
}

// keep drops records from the middle. The bootstrap and the present matter most.
func (h *History) keep(n int) {
	if over := len(h.Records) - n; over > 0 {
		h.Records = slices.Delete(h.Records, n*3/4, n*3/4+over)
	}
}

// Shed halves the history. It reports whether there was anything left to drop.
func (h *History) Shed() bool {
	if len(h.Records)+len(h.Releases) == 0 {
		return false
	}
	h.keep(len(h.Records) / 2)
	h.Releases = h.Releases[:len(h.Releases)/2]
	return true
}

// Restore takes over a history. It must come before any object.
func (r *Recorder) Restore(h History) {
	r.gates = h.Gates
	for _, release := range h.Releases {
		r.resources.Set(&release)
	}
	for _, record := range h.Records {
		if !record.RemovedAt.IsZero() {
			r.removed = append(r.removed, record.asRemoved())
			continue
		}
		e := r.entryOf(record.Key)
		e.record, e.knownUntil, e.witnessed = &record, h.SavedAt, record.latest().Open()
	}
	r.removed = r.removed[:min(len(r.removed), maxRemoved)]
}
