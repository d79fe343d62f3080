package workload

import (
	"cmp"
	"reflect"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// entry is one workload with its pods, or one pod that has no workload.
type entry struct {
	key Key
	// owner is nil while only pods or a saved record are known.
	owner *Owner
	pods  map[string]*Pod
	// record is nil until the owner has first been judged.
	record *Record
	shown  *Workload

	// readySeenAt is when the latest attempt was found to have ended.
	readySeenAt time.Time
	// witnessed is true if the recorder has seen the latest attempt open.
	witnessed bool
	// knownUntil is set for a record from a checkpoint, until it is judged: nothing is known of the time after it.
	knownUntil  time.Time
	disturbedAt time.Time
	pace        pace
}

const (
	// settleTime is how long an attempt stays open to evidence after its end. Pods, owners and Events come by separate watches.
	// A container that crashes in that time had only looked ready.
	settleTime = 30 * time.Second
	// memorySpan is how long Events last. Of an older workload, the objects cannot show when it was first ready.
	memorySpan = time.Hour
)

// isRecording reports whether evidence can still change the history of the workload.
func (e *entry) isRecording(now time.Time) bool {
	if e.record == nil || e.record.Created().IsZero() {
		return e.key.Kind != KindPod || e.owner != nil
	}
	return e.record.latest().Open() || now.Sub(e.readySeenAt) < settleTime
}

// judge brings an entry's record and its place in the snapshot up to date.
func (r *Recorder) judge(e *entry, now time.Time) {
	if e.owner == nil {
		r.show(e, r.strayPod(e))
		delete(r.timed, e)
		return
	}
	condition, last := r.conditionOf(e), e.shown
	if e.record == nil {
		e.record = &Record{}
	}
	recorded := *e.record
	e.record.Identity = e.owner.Identity
	if r.sight == SeesAll {
		r.record(e, condition, now)
	}

	steady, news := e.pace.steady(condition, now)
	delete(r.timed, e)
	if !e.pace.dueAt.IsZero() {
		r.timed[e] = true
	}
	if news || (!e.pace.flaps() && !recorded.sameHistory(e.record)) || (last == nil && condition.State != v1alpha1.WorkloadReady) {
		r.revision++
		r.changed = true
	}
	r.show(e, &Workload{
		Record: *e.record, Now: condition, Steady: steady, Basis: e.owner.Basis, CreatedAt: e.owner.Created,
		RollingOut: e.owner.RollingOut, PodLabels: e.owner.PodLabels, DisturbedAt: e.disturbedAt,
	})
}

func (r *Recorder) show(e *entry, w *Workload) {
	if !reflect.DeepEqual(w, e.shown) {
		e.shown, r.changed = w, true
	}
}

// strayPod returns a pod with no workload if it is not ready, since it may be behind a webhook.
func (r *Recorder) strayPod(e *entry) *Workload {
	pod := e.pods[e.key.Name]
	if e.key.Kind != KindPod || pod == nil || pod.ready() || pod.Over {
		return nil
	}
	w := &Workload{PodLabels: pod.Labels, Now: conditionIn(explainPod(pod, r.clues[e.key], time.Time{}).Last())}
	w.Key = e.key
	return w
}

func conditionIn(wait Wait) Condition {
	if wait.Fails {
		return Condition{v1alpha1.WorkloadBlocked, wait}
	}
	return Condition{v1alpha1.WorkloadProgressing, wait}
}

func (r *Recorder) conditionOf(e *entry) Condition {
	owner := e.owner
	if owner.Unfinished == "" {
		return Condition{State: v1alpha1.WorkloadReady}
	}
	wait := r.explain(e, owner.Created, time.Time{}).Last()
	// If no pod is to blame, the owner's own status says the most.
	if wait == noPod || (wait == starting && e.allPodsReady()) || (!wait.Fails && !owner.FailedAt.IsZero()) {
		wait = Wait{Cause: v1alpha1.WaitUnknown, Detail: owner.Unfinished}
		if owner.Kind == KindJob {
			wait.Cause = v1alpha1.WaitJob
		}
	}
	wait.Fails = wait.Fails || owner.Overdue
	return conditionIn(wait)
}

func (e *entry) allPodsReady() bool {
	for _, pod := range e.pods {
		if !pod.Over && !pod.ready() {
			return false
		}
	}
	return true
}

// record opens, explains and closes the attempts of a workload.
func (r *Recorder) record(e *entry, condition Condition, now time.Time) {
	record, owner, ready := e.record, e.owner, condition.State == v1alpha1.WorkloadReady
	knownUntil := cmp.Or(e.knownUntil, now).Truncate(time.Second)
	switch attempt := record.latest(); {
	case record.Created().IsZero():
		record.Install = Attempt{From: owner.Created, Forgotten: e.isTooOld(now)}
	case (record.TemplateHash != owner.TemplateHash || (record.NoNodes && !owner.NoNodes)) && !attempt.Open() && e.knownUntil.IsZero():
		record.Rollout = Attempt{From: now.Truncate(time.Second)}
		e.witnessed = true
	case condition.Cause == v1alpha1.WaitCrashLoop && e.witnessed && e.isRecording(now):
		attempt.ReadyAt = time.Time{}
	}
	record.TemplateHash, record.NoNodes, e.knownUntil = owner.TemplateHash, owner.NoNodes, time.Time{}
	attempt := record.latest()
	if attempt.Forgotten || !e.isRecording(now) {
		return
	}

	if attempt.Open() && (ready || !owner.FailedAt.IsZero()) {
		e.readySeenAt = now
	}
	if ready {
		attempt.ReadyAt = e.readyTime(attempt, now)
		attempt.Forgotten = attempt.ReadyAt.IsZero()
	} else {
		attempt.GaveUpAt, e.witnessed = owner.FailedAt, e.witnessed || attempt.Open()
	}
	if !attempt.Forgotten {
		attempt.Track = r.explain(e, attempt.From, attempt.End()).fillUnknown(attempt.Track, knownUntil).tidy(attempt.End())
	}
}

// isTooOld reports whether a workload that is seen for the first time had its first rollout before all evidence.
func (e *entry) isTooOld(now time.Time) bool {
	owner := e.owner
	if now.Sub(owner.Created) <= memorySpan {
		return false
	}
	if owner.Unfinished == "" {
		return cmp.Or(owner.FinishedAt, e.lastPodReady()).Sub(owner.Created) > memorySpan
	}
	// One that has never worked is still in its first rollout, however long ago that began.
	original := len(e.pods) == 0
	for _, pod := range e.pods {
		original = original || pod.Created.Sub(owner.Created) <= memorySpan
	}
	return !original || !owner.FinishedAt.IsZero() || !e.lastPodReady().IsZero() || owner.Generation > 1
}

func (e *entry) lastPodReady() (last time.Time) {
	for _, pod := range e.pods {
		last = evidence.Latest(last, pod.doneAt())
	}
	return last
}

// readyTime returns when a workload that is ready now became so, or zero if nothing shows that.
func (e *entry) readyTime(attempt *Attempt, now time.Time) time.Time {
	owner := e.owner
	at := owner.FinishedAt
	if e.witnessed && owner.Kind != KindJob {
		at = evidence.Latest(at, owner.ChangedAt)
	}
	if at.IsZero() || (e.witnessed && owner.Kind != KindJob) {
		if e.allPodsReady() {
			at = evidence.Latest(at, e.lastPodReady())
		}
	}
	if e.witnessed && (at.IsZero() || at.Before(attempt.From)) {
		at = cmp.Or(attempt.ReadyAt, now.Truncate(time.Second))
	}
	if at.IsZero() {
		return at
	}
	return evidence.Latest(at, attempt.From) // A node's clock may be behind.
}
