package workload

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

const (
	// maxRemoved bounds the history of workloads that are gone. The oldest half stays, since it is the bootstrap's, and so does
	// the newest quarter. A completed Job therefore counts for an unlatched gate only until 100 to 200 more workloads have gone.
	maxRemoved = 400
	// maxFailedJobs is the room between those two, in which Jobs that may hold a gate outlast all others.
	maxFailedJobs = maxRemoved / 4
)

// retire moves a workload that is gone to the history.
func (r *Recorder) retire(e *entry, now time.Time) {
	if e.owner != nil {
		r.judge(e, now)
	} else {
		now = e.knownUntil // It went while nobody was watching.
	}
	if e.owner != nil && e.record.NeedsRetry() && e.record.Created().IsZero() {
		e.record.Install = Attempt{From: e.owner.Created, Forgotten: true} // It went before the pods were listed.
	}
	if e.record != nil && !e.record.Created().IsZero() {
		gone := *e.record
		gone.RemovedAt = now.Truncate(time.Second)
		attempt := gone.latest()
		unfinished := attempt.Open()
		if unfinished {
			attempt.GaveUpAt = evidence.Latest(gone.RemovedAt, attempt.From)
			if len(attempt.Track) > 1 {
				attempt.Track = attempt.Track.tidy(attempt.GaveUpAt)
			}
		}
		removed := gone.asRemoved()
		switch {
		case gone.Kind != resource.KindJob, gone.NeedsRetry():
		case !attempt.ReadyAt.IsZero():
			markRetried(r.removed, gone.Key)
			markRetried(r.past.shown, gone.Key)
		case unfinished && e.owner == nil:
			removed.MissedAt = r.restoredAt
		case unfinished && attempt.lastKnown().Fails:
			removed.FailedAt = attempt.lastKnown().From
		}
		r.addRemoved(removed)
	}
	*e = entry{key: e.key, pods: e.pods}
	delete(r.events, e.key)
	r.dirty[e], r.changed = true, true
	r.revision++
}

func (r *Recorder) addRemoved(w *Workload) {
	r.removed = append(r.removed, w)
	if len(r.removed) <= maxRemoved {
		return
	}
	const oldest = maxRemoved / 2
	i := oldest + leastNeeded(r.removed[oldest:oldest+maxFailedJobs])
	dropped := r.removed[i]
	r.removed = slices.Delete(r.removed, i, i+1)
	// Without the last run of a Job, an earlier success would count again, and could open a gate.
	isSameJob := func(other *Workload) bool { return other.Key == dropped.Key }
	if dropped.isIncompleteJob() && !slices.ContainsFunc(r.removed[i:], isSameJob) {
		r.removed = slices.DeleteFunc(r.removed, func(other *Workload) bool { return isSameJob(other) && !other.Install.ReadyAt.IsZero() })
	}
}

// leastNeeded takes the oldest first. If all are failed Jobs, it picks one that has failed again since, or else one from the
// namespace with the most. So a hook that is tried again and again, or a CI system's Jobs, push out no other failure.
func leastNeeded(removed []*Workload) int {
	if i := slices.IndexFunc(removed, func(w *Workload) bool { return !w.NeedsRetry() }); i >= 0 {
		return i
	}
	ofName, inNamespace := map[resource.Key]int{}, map[string]int{}
	for _, w := range removed {
		ofName[w.Key]++
		inNamespace[w.Namespace]++
	}
	least := 0
	for i, w := range removed {
		if ofName[w.Key] > 1 {
			return i
		}
		if inNamespace[w.Namespace] > inNamespace[removed[least].Namespace] {
			least = i
		}
	}
	return least
}

// markRetried notes a Job's success in the failures before it, which may be kept for longer.
func markRetried(removed []*Workload, job resource.Key) {
	for i, w := range removed {
		if w.Key == job && w.NeedsRetry() {
			retried := *w
			retried.Retried, removed[i] = true, &retried
		}
	}
}

func (r Record) asRemoved() *Workload {
	w := &Workload{Record: r, CreatedAt: r.Created(), Now: Condition{State: v1alpha1.WorkloadRemoved}}
	if attempt := r.latest(); !attempt.GaveUpAt.IsZero() {
		w.Now.Wait = attempt.lastKnown().Wait
	}
	w.Steady = w.Now
	return w
}
