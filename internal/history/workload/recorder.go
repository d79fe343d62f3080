package workload

import (
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Recorder keeps the history of workloads as their objects change. Conditions keep only their last change, Events last an
// hour, and hooks take their pods with them, so much of it cannot be had afterwards. All times are on the cluster's clock.
type Recorder struct {
	entries   map[resource.Key]*entry
	events    map[resource.Key]eventList
	podOwner  map[resource.Key]*entry
	removed   []*Workload
	past      pastJobs
	resources *resource.Register
	nodes     nodes
	gates     []resource.Gate
	everRead  Readable
	// restoredAt is when it took over a history.
	restoredAt time.Time

	// dirty are the entries to judge in the next step, and timed those that time alone will change.
	dirty, timed map[*entry]bool
	listed       Listed
	sweptAt      time.Time
	// changed is true if the snapshot is out of date.
	changed  bool
	snapshot *Snapshot
	revision uint64
}

// Listed says how much of the cluster the recorder has been given.
type Listed int

// The values of Listed.
const (
	ListedNothing Listed = iota
	// ListedOwners is enough to say what is rolled out.
	ListedOwners
	// ListedAll means that the pods and Events are there too, as far as they can be read.
	ListedAll
)

// NewRecorder returns one with no history.
func NewRecorder() *Recorder {
	return &Recorder{
		entries: map[resource.Key]*entry{}, events: map[resource.Key]eventList{}, podOwner: map[resource.Key]*entry{}, resources: resource.NewRegister(),
		nodes: nodes{byName: map[string]*resource.Resource{}},
		dirty: map[*entry]bool{}, timed: map[*entry]bool{}, snapshot: &Snapshot{},
	}
}

func (r *Recorder) entryOf(key resource.Key) *entry {
	e := r.entries[key]
	if e == nil {
		e = &entry{key: key, pods: map[string]*Pod{}}
		r.entries[key] = e
	}
	return e
}

// Set takes a new or changed object. It reports whether a step is due.
func (r *Recorder) Set(object Object, now time.Time) bool {
	switch o := object.(type) {
	case *Owner:
		r.setOwner(o, now)
	case *Pod:
		if other := r.podOwner[o.key()]; other != nil && other.key != o.Workload {
			r.Remove(other.pods[o.Name], now)
		}
		e := r.entryOf(o.Workload)
		e.pods[o.Name], r.podOwner[o.key()], r.dirty[e] = o, e, true
	case *Event:
		r.addEvent(o, now)
	case *JobEvent:
		return r.addJobEvent(o)
	case *resource.Resource:
		r.note(r.resources.Set(o))
		if o.Gate != nil {
			r.setGate(o.Gate)
		}
		if o.Kind == resource.KindNode {
			r.nodes.set(o)
		}
	case *resource.Event:
		r.note(r.resources.Note(o))
	}
	return r.changed || len(r.dirty) > 0
}

func (r *Recorder) note(change resource.Change) {
	r.changed = r.changed || change != resource.NoChange
	if change == resource.News {
		r.revision++
	}
}

func (r *Recorder) setOwner(owner *Owner, now time.Time) {
	e := r.entryOf(owner.Key)
	if e.record != nil && e.record.UID != owner.UID {
		r.retire(e, now)
	}
	if e.owner == nil && owner.Kind == resource.KindJob {
		r.past.forget(owner.Identity)
	}
	old := e.owner
	owner = owner.after(old)
	if old != nil && old.Unfinished == "" && owner.Unfinished != "" && r.dirty[e] {
		r.judge(e, now) // That it was ready must not be lost between two steps.
	}
	if old != nil && (!owner.wantsSamePods(old) || (old.Unfinished == "") != (owner.Unfinished == "")) {
		e.disturbedAt = now
	}
	if old != nil && old.TemplateHash != owner.TemplateHash {
		e.debounce.forgetCrashes()
	}
	e.owner, r.dirty[e] = owner, true
}

// Remove takes an object that was deleted.
func (r *Recorder) Remove(object Object, now time.Time) {
	switch o := object.(type) {
	case *Owner:
		if e := r.entries[o.Key]; e != nil && e.owner != nil && e.owner.UID == o.UID {
			r.retire(e, now)
		}
	case *Pod:
		e := r.podOwner[o.key()]
		if e == nil || e.pods[o.Name].UID != o.UID {
			return
		}
		if r.dirty[e] && len(e.pods) <= maxPodsExplained {
			r.judge(e, now) // The pod takes its evidence with it.
		}
		if gone := e.pods[o.Name]; !gone.deleteBy.IsZero() && gone.Node != "" {
			e.placeFreedAt = now
		}
		delete(e.pods, o.Name)
		delete(r.podOwner, o.key())
		delete(r.events, o.key())
		r.dirty[e] = true
	case *resource.Resource:
		r.note(r.resources.Remove(o))
		if o.Kind == resource.KindNode {
			r.nodes.remove(o)
		}
	}
}

// maxOrphans bounds the Events about objects that have not been seen. An Event can arrive before its pod.
const maxOrphans = 5000

func (r *Recorder) addEvent(ev *Event, now time.Time) {
	e, wanted := r.wantsEvents(ev.About, now)
	// A probe kills a container whose pod may still look ready.
	wanted = wanted || (e != nil && ev.Kind == livenessProbeGaveUp)
	if !wanted && (e != nil || len(r.events) >= maxOrphans+len(r.podOwner)) {
		return
	}
	var news bool
	r.events[ev.About], news = r.events[ev.About].with(ev)
	if news && e != nil {
		r.dirty[e] = true
	}
}

// wantsEvents returns the entry of a pod or workload, or nil, and whether Events about it can still explain anything.
func (r *Recorder) wantsEvents(about resource.Key, now time.Time) (*entry, bool) {
	if e := r.podOwner[about]; e != nil {
		pod := e.pods[about.Name]
		return e, (!pod.ready() && !pod.Over) || pod.loopsAt(now) || e.isRecording(now)
	}
	e := r.entries[about]
	return e, e != nil
}

const sweepPeriod = time.Minute

func (r *Recorder) sweep(now time.Time) {
	if now.Sub(r.sweptAt).Abs() < sweepPeriod {
		return
	}
	r.sweptAt = now
	maps.DeleteFunc(r.events, func(about resource.Key, known eventList) bool {
		e, wanted := r.wantsEvents(about, now)
		if e != nil && about.Kind != resource.KindPod {
			wanted = e.isRecording(now) || (e.owner != nil && e.owner.Unfinished != "")
		}
		return !wanted && now.Sub(known[len(known)-1].Last).Abs() > sweepPeriod
	})
}

// Step judges what has changed. It returns the same snapshot as before if nothing has, and when to step again at the latest.
func (r *Recorder) Step(now time.Time, listed Listed) (snapshot *Snapshot, next time.Time) {
	if listed > r.listed {
		r.listed, r.changed = listed, true
		for _, e := range r.entries {
			r.dirty[e] = true
		}
	}
	if r.listed == ListedNothing {
		return r.snapshot, next
	}
	if r.nodes.refresh() {
		for _, e := range r.entries {
			if e.shown != nil && (e.shown.Now.State != v1alpha1.WorkloadReady || e.isRecording(now)) {
				r.dirty[e] = true
			}
		}
	}
	for e := range r.timed {
		if !now.Before(e.debounce.dueAt) {
			r.dirty[e] = true
		}
	}
	for e := range r.dirty {
		if e.owner == nil && e.record != nil {
			r.retire(e, now)
		}
		r.judge(e, now)
		if e.owner == nil && len(e.pods) == 0 {
			delete(r.entries, e.key)
			delete(r.timed, e)
		}
	}
	r.dirty = map[*entry]bool{}
	for e := range r.timed {
		next = evidence.Earliest(next, e.debounce.dueAt)
	}
	if r.listed == ListedAll {
		r.recordPastJobs(now)
	}
	r.sweep(now)
	if r.changed {
		r.snapshot, r.changed = r.takeSnapshot(), false
	}
	return r.snapshot, next
}

// NoteReadable takes what can be read now. It is remembered, to tell a permission that was lost from one that was never given.
func (r *Recorder) NoteReadable(now Readable) {
	if ever := (Readable{Owners: r.everRead.Owners || now.Owners, Pods: r.everRead.Pods || now.Pods}); ever != r.everRead {
		r.everRead, r.changed = ever, true
		r.revision++
	}
}

// Revision grows whenever there is news that is worth a write.
func (r *Recorder) Revision() uint64 { return r.revision }

func (r *Recorder) takeSnapshot() *Snapshot {
	s := &Snapshot{Resources: r.resources.All(), Gates: slices.Clone(r.gates), EverRead: r.everRead}
	s.Removed = slices.Concat(r.past.shown, r.removed)
	s.HasReadyStrays = map[string]bool{}
	for _, e := range r.entries {
		switch {
		case e.shown == nil:
			if pod := e.pods[e.key.Name]; e.key.Kind == resource.KindPod && pod != nil && pod.ready() {
				s.HasReadyStrays[e.key.Namespace] = true
			}
		case e.owner == nil:
			s.StrayPods = append(s.StrayPods, e.shown)
		default:
			s.Workloads = append(s.Workloads, e.shown)
		}
	}
	byKey := func(a, b *Workload) int { return a.Compare(b.Key) }
	slices.SortFunc(s.Workloads, byKey)
	slices.SortFunc(s.StrayPods, byKey)
	return s
}
