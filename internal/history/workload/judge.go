package workload

import (
	"cmp"
	"reflect"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// entry is one workload with its pods, or one pod that has no workload.
type entry struct {
	key resource.Key
	// owner is nil while only pods or a saved record are known.
	owner *Owner
	pods  map[string]*Pod
	// record is nil until the owner has first been judged.
	record *Record
	shown  *Workload

	// readySeenAt is when the latest attempt was found to have ended.
	readySeenAt time.Time
	// wasSeenOpen is true if the recorder has seen the latest attempt open.
	wasSeenOpen bool
	// endIsFinal is true once something has happened after the latest attempt, so that the objects no longer show its end.
	endIsFinal bool
	// knownUntil is set for a record from a checkpoint, until it is judged: nothing is known of the time after it.
	knownUntil  time.Time
	disturbedAt time.Time
	debounce    debounce
	// placeFreedAt is when a terminating pod of it was last seen to go.
	placeFreedAt time.Time
}

const (
	// settleTime is how long an attempt stays open to evidence after its end. Pods, owners and Events come by separate watches.
	// A container that crashes in that time had only looked ready.
	settleTime = 30 * time.Second
	// eventTTL is how long Events last. Of an older workload, the objects cannot show when it was first ready.
	eventTTL = time.Hour
)

// isRecording reports whether evidence can still change the history of the workload.
func (e *entry) isRecording(now time.Time) bool {
	if e.record == nil || e.record.Created().IsZero() {
		return e.key.Kind != resource.KindPod || e.owner != nil
	}
	return e.record.latest().Open() || now.Sub(e.readySeenAt) < settleTime
}

// judge brings an entry's record and its place in the snapshot up to date.
func (r *Recorder) judge(e *entry, now time.Time) {
	if e.owner == nil {
		r.show(e, r.strayPod(e, now))
		return
	}
	condition, since, pod := r.conditionOf(e, now)
	last := e.shown
	if e.record == nil {
		e.record = &Record{}
	}
	recorded := *e.record
	e.record.Identity, e.record.FailedAt = e.owner.Identity, e.owner.FailedAt
	if r.listed == ListedAll {
		r.record(e, condition, now)
	}

	steady, news := r.steady(e, condition, now)
	if news || (!e.debounce.flaps() && !recorded.sameHistory(e.record)) || (last == nil && condition.State != v1alpha1.WorkloadReady) {
		r.revision++
		r.changed = true
	}
	w := &Workload{
		Record: *e.record, Now: condition, Steady: steady, Basis: e.owner.Basis, CreatedAt: e.owner.Created,
		RollingOut: e.owner.RollingOut, PodLabels: e.owner.PodLabels, DisturbedAt: e.disturbedAt,
		Parent: e.owner.Parent, NoPods: e.owner.NoPods, Idle: e.owner.Idle, Report: reportIn(e.owner.Polled), DependencyPoll: e.owner.DependencyPoll,
	}
	// The record has these only once the pods and Events are known.
	w.TemplateHash, w.NoNodes = e.owner.TemplateHash, e.owner.NoNodes
	e.setSince(w, evidence.Latest(since, e.record.latest().From), pod)
	r.show(e, w)
}

// steady returns the condition to list and whether that is news, and notes when time alone will change it.
func (r *Recorder) steady(e *entry, condition Condition, now time.Time) (Condition, bool) {
	steady, news := e.debounce.steady(condition, r.crashLoop(e, now), now)
	if condition.Wait == waitsForOldPod {
		e.debounce.dueAt = evidence.Earliest(e.debounce.dueAt, e.oldPodsGoneBy())
	}
	delete(r.timed, e)
	if !e.debounce.dueAt.IsZero() {
		r.timed[e] = true
	}
	return steady, news
}

// setSince says since when a workload has been as it is, and what its pod may wait for. A failure keeps its time while its pods come and go.
func (e *entry) setSince(w *Workload, since time.Time, pod *Pod) {
	if w.Steady.State == v1alpha1.WorkloadReady {
		w.Since = evidence.Latest(w.latest().ReadyAt, e.owner.FinishedAt, e.owner.ChangedAt)
		if len(e.pods) <= maxPodsExplained {
			w.Since = evidence.Latest(w.Since, e.lastPodReady())
		}
		return
	}
	w.Since, w.LacksPods = since, pod == nil
	if pod != nil && pod.Links != nil {
		w.Links, w.Since = pod.Links, evidence.Latest(since, pod.Links.UnreadySince)
	}
	switch last := e.shown; {
	case !w.Steady.Fails:
		w.Since = evidence.Latest(w.Since, e.disturbedAt.Truncate(time.Second))
	case last != nil && last.Steady.Fails && last.Steady.Cause == w.Steady.Cause && last.Steady.On == w.Steady.On:
		w.Since = evidence.Earliest(w.Since, last.Since)
	}
}

func (r *Recorder) show(e *entry, w *Workload) {
	if !reflect.DeepEqual(w, e.shown) {
		e.shown, r.changed = w, true
	}
}

// strayPod returns a pod with no workload if it is not ready, or keeps crashing.
func (r *Recorder) strayPod(e *entry, now time.Time) *Workload {
	pod := e.pods[e.key.Name]
	if e.key.Kind != resource.KindPod || pod == nil || (pod.Over && (pod.evicted == nil || !pod.isBare)) {
		e.debounce = debounce{}
		delete(r.timed, e)
		return nil
	}
	w := &Workload{PodLabels: pod.Labels, CreatedAt: pod.Created, Now: Condition{State: v1alpha1.WorkloadReady}}
	var since time.Time
	if !pod.ready() {
		track := r.explainPod(pod, time.Time{})
		w.Now, w.Parent, since = conditionIn(track.Last()), cmp.Or(pod.Links, &Links{}).Parent, track[len(track)-1].From
	}
	if w.Steady, _ = r.steady(e, w.Now, now); w.Steady.State == v1alpha1.WorkloadReady {
		return nil
	}
	w.Key = e.key
	e.setSince(w, since, pod)
	return w
}

func conditionIn(wait Wait) Condition {
	if wait.Fails {
		return Condition{v1alpha1.WorkloadBlocked, wait}
	}
	return Condition{v1alpha1.WorkloadProgressing, wait}
}

// conditionOf also says since when it has been so, and which pod holds it up, if any does.
func (r *Recorder) conditionOf(e *entry, now time.Time) (_ Condition, since time.Time, pod *Pod) {
	owner := e.owner
	if owner.Unfinished == "" {
		return Condition{State: v1alpha1.WorkloadReady}, since, nil
	}
	track, awaited := r.explain(e, owner.Created, time.Time{})
	if len(awaited) > 0 {
		pod = awaited[0]
	}
	wait := track.Last()
	// If no pod is to blame, the owner's own status says the most.
	if wait == noPod || (wait == starting && e.allPodsReady()) || (!wait.Fails && !owner.FailedAt.IsZero()) {
		wait = Wait{Cause: v1alpha1.WaitUnknown, Detail: owner.Unfinished}
		if owner.Kind == resource.KindJob {
			wait.Cause = v1alpha1.WaitJob
		}
	}
	if wait.needsAPlace() && now.Before(e.oldPodsGoneBy()) && !owner.Overdue && !e.hasLongLackedAPlace(now) {
		wait = waitsForOldPod
	}
	wait.Fails = wait.Fails || owner.Overdue
	return conditionIn(wait), track[len(track)-1].From, pod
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
	e.endIsFinal = e.endIsFinal || (!record.latest().ReadyAt.IsZero() && e.isRecording(now) && e.hasPodAfter(e.readySeenAt))
	switch attempt := record.latest(); {
	case record.Created().IsZero():
		record.Install = Attempt{From: owner.Created}
		r.closePastInstall(e, condition, now)
		// One that is old and not ready may have been through anything.
		if e.isTooOld(now) && (!ready || record.Install.Open() || record.Install.ReadyAt.Sub(owner.Created) > eventTTL) {
			record.Install = Attempt{From: owner.Created, Forgotten: true}
		}
	case !e.knownUntil.IsZero() && attempt == &record.Install && attempt.Open():
		r.closePastInstall(e, condition, now)
	case (record.TemplateHash != owner.TemplateHash || (record.NoNodes && !owner.NoNodes)) && !attempt.Open() && e.knownUntil.IsZero():
		record.Rollout = Attempt{From: now.Truncate(time.Second)}
		e.wasSeenOpen, e.endIsFinal = true, false
	case condition.Cause == v1alpha1.WaitCrashLoop && e.wasSeenOpen && !e.endIsFinal && e.isRecording(now):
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
	switch {
	case e.endIsFinal:
	case ready:
		attempt.ReadyAt = e.readyTime(attempt, now)
		attempt.Forgotten = attempt.ReadyAt.IsZero()
	default:
		attempt.GaveUpAt, e.wasSeenOpen = owner.FailedAt, e.wasSeenOpen || attempt.Open()
	}
	if !attempt.Forgotten {
		r.explainAttempt(e, attempt, knownUntil)
	}
}

// isTooOld reports whether a workload that is seen for the first time had its first rollout before all evidence.
func (e *entry) isTooOld(now time.Time) bool {
	owner := e.owner
	if now.Sub(owner.Created) <= eventTTL {
		return false
	}
	if owner.Unfinished == "" {
		return cmp.Or(owner.FinishedAt, e.lastPodReady()).Sub(owner.Created) > eventTTL
	}
	// One that has never worked is still in its first rollout, however long ago that began.
	original := len(e.pods) == 0
	for _, pod := range e.pods {
		// Without the workload's own status, a long run is the only evidence that it has worked.
		if owner.Basis != FromOwner && owner.Kind != resource.KindJob && pod.hasRestartedLate(nil) {
			return true
		}
		original = original || pod.Created.Sub(owner.Created) <= eventTTL
	}
	return !original || !owner.FinishedAt.IsZero() || !e.lastPodReady().IsZero() || owner.Generation > 1
}

func (e *entry) hasPodAfter(at time.Time) bool {
	for _, pod := range e.pods {
		if pod.Created.After(at) {
			return true
		}
	}
	return false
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
	if e.wasSeenOpen && owner.Kind != resource.KindJob {
		at = evidence.Latest(at, owner.ChangedAt)
	}
	if at.IsZero() || (e.wasSeenOpen && owner.Kind != resource.KindJob) {
		if e.allPodsReady() {
			at = evidence.Latest(at, e.lastPodReady())
		}
	}
	if e.wasSeenOpen && (at.IsZero() || at.Before(attempt.From)) {
		at = cmp.Or(attempt.ReadyAt, now.Truncate(time.Second))
	}
	if at.IsZero() {
		return at
	}
	return evidence.Latest(at, attempt.From) // A node's clock may be behind.
}
