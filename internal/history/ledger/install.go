package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Install is all that is known of one API group, Service or webhook configuration.
type Install struct {
	Kind evidence.ItemKind `json:"kind"`
	Name string            `json:"name"`

	// Logged is the time of its first line in a log, and LastLogged the end of that burst.
	Logged     time.Time `json:"logged,omitzero"`
	LastLogged time.Time `json:"lastLogged,omitzero"`
	// Replayed is the first time that a starting apiserver listed it.
	Replayed time.Time `json:"replayed,omitzero"`
	// Used is the first write of an object in the group.
	Used time.Time `json:"used,omitzero"`

	// Audited is its creation in an audit log, LastAudited the end of that burst, and By who made it.
	Audited     time.Time          `json:"-"`
	LastAudited time.Time          `json:"-"`
	By          evidence.Installer `json:"-"`
	// Resource is one of the group's that tells which project it is from, if a saved log shows any.
	Resource string `json:"-"`

	// The rest comes from live objects, but for the hints and the backend, which an audit log may have.
	Created time.Time      `json:"created,omitzero"`
	Removed time.Time      `json:"removed,omitzero"`
	Hints   evidence.Hints `json:"hints,omitzero"`
	Backend string         `json:"backend,omitempty"`
}

// Installs is an immutable list by kind and name. A ledger returns the same pointer until an install changes, so that
// work done on it can be kept.
type Installs struct {
	All []Install
	// Live is true once objects have been taken in. From then on only they show what is installed.
	Live bool
}

// lineLag is the most by which a line follows its object. That takes moments, but a creationTimestamp is cut to seconds.
const lineLag = 3 * time.Second

// Installer returns who created it, unless it was there before the audit log shows.
func (i *Install) Installer() evidence.Installer {
	if i.Audited.Sub(i.firstSeen()) > lineLag {
		return evidence.Installer{}
	}
	return i.By
}

// First returns the best evidence of when it appeared. The source is empty if only its use is known.
func (i *Install) First() (time.Time, v1alpha1.EvidenceSource) {
	replayedFirst := !i.Replayed.IsZero() && (i.Logged.IsZero() || i.Replayed.Before(i.Logged))
	loggedLate := !i.Created.IsZero() && i.Logged.Sub(i.Created) > lineLag
	seenOtherwise := evidence.Earliest(i.Logged, i.Replayed, i.Used)
	switch {
	case !i.Audited.IsZero() && (seenOtherwise.IsZero() || seenOtherwise.After(i.Audited)) && (i.Logged.IsZero() || i.Logged.Sub(i.Audited) > lineLag):
		return i.Audited, v1alpha1.FromAudit
	case !i.Logged.IsZero() && !replayedFirst && !loggedLate:
		return i.Logged, v1alpha1.FromLog
	case !i.Created.IsZero():
		return i.Created, v1alpha1.FromObject
	case replayedFirst:
		return i.Replayed, v1alpha1.FromReplay
	}
	return i.Used, ""
}

func (i *Install) firstSeen() time.Time {
	at, _ := i.First()
	return at
}

func (i *Install) present() bool { return !i.Created.IsZero() && i.Removed.IsZero() }

func installKey(kind evidence.ItemKind, name string) string { return string(kind) + ":" + name }

// update applies change to an install, and notes whether that changed anything. It adds the install if there is room.
func (l *Ledger) update(kind evidence.ItemKind, name string, change func(*Install)) {
	install := l.Installs[installKey(kind, name)]
	if install == nil {
		if len(l.Installs) >= maxInstalls {
			l.Evicted.Installs = max(l.Evicted.Installs, 1)
			return
		}
		if l.Installs == nil {
			l.Installs = map[string]*Install{}
		}
		install = &Install{Kind: kind, Name: name}
		l.Installs[installKey(kind, name)] = install
	}
	before := *install
	change(install)
	if *install != before {
		l.installs = nil
		l.revision++
	}
}

// updateFromLog also makes room, since a log never says that something was removed.
func (l *Ledger) updateFromLog(kind evidence.ItemKind, name string, change func(*Install)) {
	l.update(kind, name, change)
	if len(l.Installs) >= maxInstalls {
		l.evictInstalls(maxRemoved, func(i *Install) bool { return !i.present() })
	}
}

func (l *Ledger) addGroup(f evidence.GroupAdded) {
	l.updateFromLog(evidence.ItemAPIGroup, f.Group, func(i *Install) {
		if f.Replay {
			i.Replayed = evidence.Earliest(i.Replayed, f.Time())
		} else {
			i.noteLogged(f.Time())
		}
	})
}

func (l *Ledger) useGroup(f evidence.GroupUsed) {
	l.updateFromLog(evidence.ItemAPIGroup, f.Group, func(i *Install) { i.Used = evidence.Earliest(i.Used, f.Time()) })
}

func (l *Ledger) addService(f evidence.ServiceCreated) {
	l.updateFromLog(evidence.ItemService, f.Service, func(i *Install) { i.noteLogged(f.Time()) })
}

func (i *Install) noteLogged(at time.Time) {
	i.Logged = evidence.Earliest(i.Logged, at)
	end := i.Logged.Add(evidence.InstallBurst)
	if i.LastLogged.After(end) {
		i.LastLogged = i.Logged
	}
	if !at.After(end) {
		i.LastLogged = evidence.Latest(i.LastLogged, at)
	}
}

// watchLag is how long the log may be ahead of the objects.
const watchLag = 30 * time.Second

// SyncObjects takes in all the objects that exist now, with their creation times, and notes which are gone.
func (l *Ledger) SyncObjects(objects []evidence.Item, now time.Time) {
	if !l.live {
		l.live, l.installs = true, nil
	}
	exists := make(map[string]bool, len(objects))
	for _, o := range objects {
		if o.Kind == evidence.ItemCluster {
			if !o.At.Equal(l.counted.ClusterCreatedAt) {
				l.counted.ClusterCreatedAt = o.At
				l.quietChanges++
			}
			continue
		}
		exists[installKey(o.Kind, o.Name)] = true
		l.update(o.Kind, o.Name, func(i *Install) {
			i.Created, i.Removed = evidence.Earliest(i.Created, o.At), time.Time{}
			i.Hints, i.Backend = o.Hints, o.Backend
		})
	}
	removed := 0
	for key, install := range l.Installs {
		if !exists[key] && install.Removed.IsZero() && (install.present() || now.Sub(install.firstSeen()) > watchLag) {
			l.update(install.Kind, install.Name, func(i *Install) { i.Removed = now })
		}
		if !install.Removed.IsZero() {
			removed++
		}
	}
	if removed > maxRemoved {
		l.evictInstalls(maxRemoved*3/4, func(i *Install) bool { return !i.Removed.IsZero() })
	}
}

// Shed halves the installs, for a checkpoint that would not fit. Those that still exist come back from their objects.
func (l *Ledger) Shed() {
	l.evictInstalls(len(l.Installs)/2, func(*Install) bool { return true })
}

func (l *Ledger) evictInstalls(keep int, eligible func(*Install) bool) {
	var list []*Install
	for _, install := range l.Installs {
		if eligible(install) {
			list = append(list, install)
		}
	}
	slices.SortFunc(list, func(a, b *Install) int {
		return cmp.Or(a.firstSeen().Compare(b.firstSeen()), compareInstalls(a, b))
	})
	from, to := middle(list, keep, (*Install).firstSeen)
	for _, install := range list[from:to] {
		delete(l.Installs, installKey(install.Kind, install.Name))
		l.Evicted.Installs++
		l.installs = nil
	}
}

func compareInstalls(a, b *Install) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

func (l *Ledger) sortedInstalls() *Installs {
	if l.installs == nil {
		all := make([]Install, 0, len(l.Installs))
		for _, install := range l.Installs {
			all = append(all, *install)
		}
		slices.SortFunc(all, func(a, b Install) int { return compareInstalls(&a, &b) })
		l.installs = &Installs{All: all, Live: l.live}
	}
	return l.installs
}
