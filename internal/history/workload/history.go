package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/history/resource"
)

// History is what a recorder needs to go on where another stopped.
type History struct {
	SavedAt time.Time `json:"savedAt"`
	Records []Record  `json:"records,omitempty"`
	// PastJobs are those that only Events showed.
	PastJobs []Record            `json:"pastJobs,omitempty"`
	Releases []resource.Resource `json:"releases,omitempty"`
	Gates    []resource.Gate     `json:"gates,omitempty"`
	EverRead Readable            `json:"everRead,omitzero"`
}

// maxSaved bounds the records in a checkpoint. The others are read from their objects again.
const maxSaved = 1500

// History returns the records, oldest first.
func (r *Recorder) History(now time.Time) History {
	h := History{SavedAt: now, Releases: r.resources.Stored(), Gates: slices.Clone(r.gates), EverRead: r.everRead}
	for _, w := range r.past.shown {
		h.PastJobs = append(h.PastJobs, w.Record)
	}
	for _, w := range r.removed {
		h.Records = append(h.Records, w.Record)
	}
	for _, e := range r.entries {
		if e.record != nil && (len(e.record.Attempts()) > 0 || (e.record.NeedsRetry() && !e.record.Created().IsZero())) {
			h.Records = append(h.Records, *e.record)
		}
	}
	slices.SortFunc(h.Records, func(a, b Record) int { return cmp.Or(a.Created().Compare(b.Created()), a.Compare(b.Key)) })
	h.keep(maxSaved)
	return h
}

// keep drops records from the middle. The bootstrap and the present matter most, and so do the Jobs that may hold a gate.
func (h *History) keep(n int) {
	over := len(h.Records) - n
	if over <= 0 {
		return
	}
	from, to := n*3/4, n*3/4+over
	jobs := slices.DeleteFunc(slices.Clone(h.Records[from:to]), func(r Record) bool { return !r.isIncompleteJob() })
	jobs = jobs[max(0, len(jobs)-n/4):]
	h.Records = slices.Replace(h.Records, from, to, jobs...)
}

// Shed halves the history. It reports whether there was anything left to drop.
func (h *History) Shed() bool {
	if len(h.PastJobs) > 0 {
		h.PastJobs = nil // They must not take the room of a record that a gate needs.
		return true
	}
	if len(h.Records)+len(h.Releases) == 0 {
		return false
	}
	h.keep(len(h.Records) / 2)
	h.Releases = h.Releases[:len(h.Releases)/2]
	return true
}

// Restore takes over a history. It must come before any object.
func (r *Recorder) Restore(h History, now time.Time) {
	r.gates, r.everRead, r.restoredAt = h.Gates, h.EverRead, now
	r.snapshot = &Snapshot{EverRead: h.EverRead}
	for _, release := range h.Releases {
		r.resources.Set(&release)
	}
	for _, record := range h.PastJobs {
		r.past.show(record)
	}
	for _, record := range h.Records {
		if !record.RemovedAt.IsZero() {
			r.removed = append(r.removed, record.asRemoved())
			continue
		}
		e := r.entryOf(record.Key)
		e.record, e.knownUntil, e.wasSeenOpen = &record, h.SavedAt, record.latest().Open()
	}
	r.removed = r.removed[:min(len(r.removed), maxRemoved)]
}
