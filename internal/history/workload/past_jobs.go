package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// JobEvent says that a Job has created a pod, or else that it has ended.
type JobEvent struct {
	jobRun
	At     time.Time
	Pod    string
	Failed bool
}

// jobRun tells the runs of a hook apart, which all have one name.
type jobRun struct {
	Job resource.Key
	UID types.UID
}

func (j jobRun) is(other Identity) bool {
	return j.Job == other.Key && (j.UID == other.UID || j.UID == "" || other.UID == "")
}

func keepJobEvent(job resource.Key, event *corev1.Event) Object {
	e := &JobEvent{jobRun: jobRun{job, event.InvolvedObject.UID}}
	switch event.Reason {
	case "SuccessfulCreate":
		if e.Pod = name(podNamedIn(event.Message)); e.Pod == "" {
			return nil
		}
	case "Completed":
	case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded":
		e.Failed = true
	default:
		return nil
	}
	if e.At, _ = timesOf(event); e.At.IsZero() || isOfCronJob(job) {
		return nil
	}
	return e
}

// pastJobs are the Jobs that were deleted before the recorder's first look, as hooks are. They are kept apart from the
// removed workloads, so that they never push out one that was seen.
type pastJobs struct {
	shown []*Workload
	// events are those that have come since the last step.
	events        map[jobRun][]*JobEvent
	firstListedAt time.Time
}

// maxPastJobs bounds them. The oldest are kept, since they are the bootstrap's.
const maxPastJobs = 200

func (p *pastJobs) show(record Record) {
	if len(p.shown) < maxPastJobs {
		removed := Condition{State: v1alpha1.WorkloadRemoved}
		p.shown = append(p.shown, &Workload{Record: record, CreatedAt: record.Created(), Basis: FromEvents, Now: removed, Steady: removed})
	}
}

// forget is for a Job whose Events came before it did.
func (p *pastJobs) forget(job Identity) {
	p.shown = slices.DeleteFunc(p.shown, func(w *Workload) bool { return jobRun{w.Key, w.UID}.is(job) })
}

// addJobEvent reports whether a step is due.
func (r *Recorder) addJobEvent(event *JobEvent) bool {
	p := &r.past
	known := p.events[event.jobRun]
	isFull := (known == nil && len(p.events) >= maxOrphans) || (event.Pod != "" && len(known) >= maxPodsExplained)
	if isFull || !before(event.At, p.firstListedAt) || r.knowsJob(event.jobRun) {
		return false
	}
	if p.events == nil {
		p.events = map[jobRun][]*JobEvent{}
	}
	p.events[event.jobRun] = append(known, event)
	return true
}

func (r *Recorder) knowsJob(run jobRun) bool {
	if e := r.entries[run.Job]; e != nil && e.owner != nil && run.is(e.owner.Identity) {
		return true
	}
	isRun := func(w *Workload) bool { return run.is(w.Identity) }
	return slices.ContainsFunc(r.removed, isRun) || slices.ContainsFunc(r.past.shown, isRun)
}

// recordPastJobs needs all Jobs, pods and Events to have been listed, and the records of a checkpoint to have been judged.
func (r *Recorder) recordPastJobs(now time.Time) {
	var found []Record
	for run := range r.past.events {
		if record, ok := r.recordOfEvents(run); ok && !r.knowsJob(run) {
			found = append(found, record)
		}
	}
	r.past.events, r.past.firstListedAt = nil, cmp.Or(r.past.firstListedAt, now)
	if len(found) == 0 || len(r.past.shown) == maxPastJobs {
		return
	}
	slices.SortFunc(found, func(a, b Record) int {
		return cmp.Or(a.Created().Compare(b.Created()), a.Compare(b.Key), cmp.Compare(a.UID, b.UID))
	})
	for _, record := range found[:min(len(found), maxPastJobs)] {
		completedLater := func(other Record) bool {
			return other.Key == record.Key && other.Install.ReadyAt.After(record.FailedAt)
		}
		record.Retried = record.NeedsRetry() && (slices.ContainsFunc(found, completedLater) ||
			slices.ContainsFunc(r.removed, func(w *Workload) bool { return completedLater(w.Record) }))
		if !record.Install.ReadyAt.IsZero() {
			markRetried(r.past.shown, record.Key) // A checkpoint may have the failure.
		}
		r.past.show(record)
	}
	r.changed = true
	r.revision++
}

// recordOfEvents returns false unless the Events show both the beginning and the end.
func (r *Recorder) recordOfEvents(run jobRun) (Record, bool) {
	var attempt Attempt
	e := &entry{key: run.Job, owner: &Owner{}, pods: map[string]*Pod{}}
	for _, event := range r.past.events[run] {
		key := resource.Key{Kind: resource.KindPod, Namespace: run.Job.Namespace, Name: event.Pod}
		switch owner := r.podOwner[key]; {
		case owner != nil && owner.key == run.Job:
			return Record{}, false // It exists, and was left out as a CronJob's.
		case event.Pod != "":
			attempt.From = evidence.Earliest(attempt.From, event.At)
			if known := r.events[key]; len(known) > 0 {
				e.pods[event.Pod] = podOfEvents(event, known)
			}
		case event.Failed:
			attempt.GaveUpAt = evidence.Earliest(attempt.GaveUpAt, event.At)
		default:
			attempt.ReadyAt = evidence.Earliest(attempt.ReadyAt, event.At)
		}
	}
	for _, ev := range r.events[run.Job] {
		if ev.UID == run.UID {
			attempt.From = evidence.Earliest(attempt.From, ev.First)
		}
	}
	if attempt.From.IsZero() || attempt.Open() || attempt.End().Before(attempt.From) {
		return Record{}, false
	}
	r.explainAttempt(e, &attempt, time.Time{})
	return Record{Identity: Identity{Key: run.Job, UID: run.UID}, Install: attempt, FailedAt: attempt.GaveUpAt, RemovedAt: attempt.End()}, true
}

// podOfEvents makes up the status that a Job's pod had.
func podOfEvents(created *JobEvent, known eventList) *Pod {
	pod := &Pod{Name: created.Pod, Workload: created.Job, Created: created.At, Over: true}
	for _, ev := range known {
		if ev.Kind != notScheduled {
			pod.Scheduled = evidence.Earliest(pod.Scheduled, ev.First)
		}
		if ev.Kind < pullBegan {
			continue
		}
		if !ev.IsInit {
			pod.Initialized = evidence.Earliest(pod.Initialized, ev.First)
		}
		i := slices.IndexFunc(pod.Containers, func(other Container) bool { return other.Name == ev.Container })
		if i < 0 {
			i, pod.Containers = len(pod.Containers), append(pod.Containers, Container{Name: ev.Container, IsInit: ev.IsInit})
		}
		if ev.Kind == containerStarted && ev.Last.After(ev.First) {
			pod.Containers[i].Restarts, pod.Containers[i].LastStart = 1, ev.Last
		}
	}
	if known.earliest(notScheduled).IsZero() {
		pod.Scheduled = pod.Created
	}
	return pod
}
