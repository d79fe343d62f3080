package resource

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Register keeps the resources, with what their objects no longer show. Flux resets Ready at each try and moves its time with
// each reconciliation, and a claim's trouble is only in Events.
type Register struct {
	entries map[Key]*entry
	// shown is not changed once All has returned it.
	shown    map[Key]*Resource
	isShared bool
	// gone are the keys of the entries that have no object, oldest first. Some may have one again.
	gone []Key
}

type entry struct {
	// object is as it was read. It is Gone after a deletion or a restart, and nil while only Events are known.
	object *Resource
	// failure is the latest that the status or an Event has shown, and succeededAt the latest success.
	failure     *Failure
	succeededAt time.Time
	past        installMemory
	delay       *Event
	isInGone    bool
}

// maxGone bounds the deleted releases, which explain the past, and the Events about objects that have not been listed.
const maxGone = 5000

// NewRegister returns an empty one.
func NewRegister() *Register {
	return &Register{entries: map[Key]*entry{}, shown: map[Key]*Resource{}}
}

// Change says how much has changed.
type Change int

// The values of Change.
const (
	NoChange Change = iota
	// Changed needs a new snapshot.
	Changed
	// News is also worth storing.
	News
)

// All returns the resources. The map is never changed.
func (g *Register) All() map[Key]*Resource {
	g.isShared = true
	return g.shown
}

func (g *Register) entryOf(key Key) *entry {
	if g.entries[key] == nil {
		g.entries[key] = &entry{}
	}
	return g.entries[key]
}

// Set takes a new or changed object, or one that Stored has returned.
func (g *Register) Set(r *Resource) Change {
	e := g.entryOf(r.Key)
	if e.object != nil && !e.object.Created.Equal(r.Created) {
		*e = entry{isInGone: e.isInGone}
	}
	e.object = r
	e.past.noteObject(r)
	if r.Kind == KindApplication && r.Namespace != "" {
		g.joinStoredApplication(r, e)
	}
	if r.State == Ready {
		e.failure, e.delay, e.succeededAt = nil, nil, evidence.Latest(e.succeededAt, r.Since)
	}
	e.remember(r.Failure)
	if r.State == Gone {
		g.noteGone(r.Key, e)
	}
	return g.show(r.Key, e.current())
}

// joinStoredApplication joins an Application with what 958ce86 stored of it, under a key with no namespace. The
// package migrate cannot add the namespace, since only the object shows it.
func (g *Register) joinStoredApplication(r *Resource, e *entry) {
	key := Key{Kind: r.Kind, Name: r.Name}
	stored := g.entries[key]
	if stored == nil || stored.object == nil || stored.object.State != Gone || !stored.object.Created.Equal(r.Created) {
		return
	}
	// 958ce86 went by health alone, which does not show that a first install has ended.
	if !r.IsFirstInstall() && !stored.past.readyAt.IsZero() {
		e.past.readyAt = evidence.Earliest(e.past.readyAt, evidence.Latest(stored.past.readyAt, r.Install.SyncedAt))
	}
	*stored = entry{isInGone: stored.isInGone}
	g.show(key, nil)
}

// Remove takes an object that was deleted.
func (g *Register) Remove(r *Resource) Change {
	e := g.entries[r.Key]
	if e == nil || e.object == nil || !e.object.Created.Equal(r.Created) {
		return NoChange
	}
	gone := *e.object
	gone.Present, gone.Failure, e.failure = Present{}, nil, nil
	if r.IsRelease() {
		return g.Set(&gone)
	}
	if *e = (entry{isInGone: e.isInGone}); !e.isInGone {
		delete(g.entries, r.Key)
	}
	return g.show(r.Key, nil)
}

// Note takes an Event, before or after its object.
func (g *Register) Note(event *Event) Change {
	e := g.entryOf(event.About)
	e.past.noteEvent(event)
	switch {
	case event.Failure != nil:
		e.remember(event.Failure)
	case event.DependencyPoll > 0:
	case event.Delay.Cause == "":
		e.succeededAt = evidence.Latest(e.succeededAt, event.Last)
	case e.delay == nil || !event.Last.Before(e.delay.Last):
		e.delay = event
	}
	if e.object == nil {
		g.noteGone(event.About, e)
		return NoChange
	}
	return g.show(event.About, e.current())
}

// noteGone makes room by dropping the oldest entry that still has no object.
func (g *Register) noteGone(key Key, e *entry) {
	if e.isInGone {
		return
	}
	e.isInGone, g.gone = true, append(g.gone, key)
	if len(g.gone) <= maxGone {
		return
	}
	oldest := g.gone[0]
	old := g.entries[oldest]
	g.gone, old.isInGone = g.gone[1:], false
	if old.object == nil || old.object.State == Gone {
		delete(g.entries, oldest)
		g.show(oldest, nil)
	}
}

// remember keeps the later of two failures, or the one that says more, with the first time at which it was seen.
func (e *entry) remember(f *Failure) {
	e.past.noteFailure(f)
	old := e.failure
	switch {
	case f == nil:
	case old == nil || !old.Last.After(e.succeededAt):
		e.failure = f
	case old.Cause == f.Cause && old.Detail == f.Detail:
		merged := *f
		if f.Last.Before(old.Last) {
			merged = *old
		}
		merged.Since = evidence.Earliest(old.Since, f.Since)
		e.failure = &merged
	case !f.Last.Before(old.Last) && (f.isRecognised() || !old.isRecognised() || f.Last.Sub(old.Last) > sameTry):
		e.failure = f
	case f.isRecognised() && !old.isRecognised() && old.Last.Sub(f.Last) <= sameTry:
		e.failure = f
	}
}

// sameTry is how far apart a status and an Event may be that tell of one failure.
const sameTry = 5 * time.Second

// current joins the object and what is remembered of it.
func (e *entry) current() *Resource {
	object, remembered := e.object, e.failure
	if remembered != nil && remembered.Last.Before(object.Created) {
		remembered = nil // It is about an earlier object of that name.
	}
	install := e.past.install(object.Created)
	if object.State == Ready && object.ReadyAt.Equal(e.past.readyAt) && install.equal(&object.Install) {
		return object
	}
	r := *object
	r.ReadyAt, r.Install = e.past.readyAt, install
	if e.delay != nil && r.State == Working && !e.delay.Last.Before(r.Created) {
		r.Delay = e.delay.Delay
	}
	switch {
	case remembered == nil:
	case object.Failure != nil:
		r.Failure = joined(object.Failure, remembered)
	case !mayStillFail(object) || !remembered.Last.After(e.succeededAt):
	case KindOf(r.Kind).Role != Dependency:
		r.Failure = new(*remembered)
		r.Failure.GaveUp, r.Failure.RetryAt, r.Failure.Retrying = false, time.Time{}, true
	case !remembered.Last.Before(r.Since):
		r.Failure = remembered
	}
	return &r
}

// mayStillFail is false if an object's status shows that an earlier failure is not what it waits for now.
func mayStillFail(r *Resource) bool {
	return r.State == Working || r.State == Gone || (r.State == Unobserved && !r.WasReady)
}

// joined gives the failure in a status an earlier start, or the real error, which some controllers give only in an Event.
func joined(inStatus, remembered *Failure) *Failure {
	f := *inStatus
	switch {
	case f.Detail == remembered.Detail:
	case !f.isRecognised() && remembered.isRecognised() && !remembered.Last.Before(f.Since.Add(-sameTry)):
		f = *remembered
		f.GaveUp, f.RetryAt, f.Retrying = inStatus.GaveUp, inStatus.RetryAt, inStatus.Retrying
	default:
		return inStatus
	}
	f.Since = evidence.Earliest(inStatus.Since, remembered.Since)
	return &f
}

func (g *Register) show(key Key, r *Resource) Change {
	old := g.shown[key]
	if reflect.DeepEqual(old, r) {
		return NoChange
	}
	if g.isShared {
		g.shown, g.isShared = maps.Clone(g.shown), false
	}
	if r == nil {
		delete(g.shown, key)
		return Changed
	}
	g.shown[key] = r
	if isStored(r) && (old == nil || !sameHistory(old, r)) {
		return News
	}
	return Changed
}

// isStored is true of releases, and of what they or a pod may have waited for.
func isStored(r *Resource) bool {
	role := KindOf(r.Kind).Role
	wasSlow := r.Install.IsTimed && r.ReadyAt.Sub(r.Created) > sameTry
	if role == Source {
		return r.Failure != nil || len(r.Install.Setbacks) > 0 || wasSlow
	}
	return role == Release || (len(r.Provides) > 0 && wasSlow) || (r.Kind == KindClaim && !r.ReadyAt.IsZero() && len(r.Install.Setbacks) > 0)
}

func sameHistory(a, b *Resource) bool {
	detailOf := func(r *Resource) string { return cmp.Or(r.Failure, &Failure{}).Detail }
	return a.Created.Equal(b.Created) && a.ReadyAt.Equal(b.ReadyAt) && a.Origin == b.Origin && slices.Equal(a.DependsOn, b.DependsOn) &&
		detailOf(a) == detailOf(b) && a.Install.sameOutline(&b.Install)
}

// Stored returns what must outlast a restart, the most needed first: what fails, the releases that exist, and then the rest.
func (g *Register) Stored() []Resource {
	var stored []*Resource
	for _, r := range g.shown {
		if isStored(r) {
			stored = append(stored, r)
		}
	}
	rank := func(r *Resource) int {
		switch {
		case r.Failure != nil:
			return 0
		case !r.IsRelease():
			return 3
		case r.State != Gone:
			return 1
		}
		return 2
	}
	slices.SortFunc(stored, func(a, b *Resource) int {
		return cmp.Or(rank(a)-rank(b), b.Created.Compare(a.Created), a.Compare(b.Key))
	})
	var copies []Resource
	for _, r := range stored[:min(len(stored), maxGone)] {
		copies = append(copies, *r)
		copies[len(copies)-1].Present = Present{}
	}
	return copies
}
