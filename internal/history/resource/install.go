package resource

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Install is what an object went through until it was first ready. Its status forgets most of that.
type Install struct {
	// BeganAt is when a release began the try that first succeeded, or the one that runs now. It is zero if nothing shows that.
	BeganAt time.Time `json:"beganAt,omitzero"`
	// SyncedAt is when an Application's first sync ended, with all its hooks.
	SyncedAt time.Time `json:"syncedAt,omitzero"`
	// IsTimed is true if the object's ReadyAt is known to be its first.
	IsTimed bool `json:"timed,omitempty"`
	// Setbacks are oldest first.
	Setbacks []Setback `json:"setbacks,omitempty"`
	// DependencyPoll is how often Flux said that it looks at the dependencies.
	DependencyPoll time.Duration `json:"dependencyPoll,omitempty"`
	// RetryPause is how long a release sleeps after a failure, and RetrySetting the field that says so.
	RetryPause   time.Duration `json:"retryPause,omitempty"`
	RetrySetting string        `json:"retrySetting,omitempty"`
}

// Setback is the tries that failed in one way.
type Setback struct {
	Cause  v1alpha1.StuckCause `json:"cause"`
	Detail string              `json:"detail,omitempty"`
	// Blamed is the object that it names as its cause, or zero. If Webhook is set, it is the Service of that.
	Blamed  Key    `json:"blamed,omitzero"`
	Webhook string `json:"webhook,omitempty"`
	// Since and Last are the first and the last of the tries.
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
}

func (i *Install) equal(other *Install) bool {
	return i.sameOutline(other) && slices.Equal(i.Setbacks, other.Setbacks) && i.RetryPause == other.RetryPause && i.SyncedAt.Equal(other.SyncedAt)
}

// sameOutline leaves out what changes with each try.
func (i *Install) sameOutline(other *Install) bool {
	return i.IsTimed == other.IsTimed && (!i.IsTimed || i.BeganAt.Equal(other.BeganAt)) && i.DependencyPoll == other.DependencyPoll &&
		len(i.Setbacks) == len(other.Setbacks)
}

// installMemory gathers an Install from the versions of an object and from its Events, which come in any order.
type installMemory struct {
	// read is from the last version that was still about the first install.
	read    Install
	readyAt time.Time
	// seen are the setbacks that a status or an Event has shown. They say more than those that read has worked out.
	seen         []Setback
	firstSuccess *Event
	poll         time.Duration
	// isUnderWay is true once the object has been seen in its first install, and isTimeless if its status has no time of readiness.
	isUnderWay, isTimeless bool
}

func (m *installMemory) noteObject(r *Resource) {
	if r.State == Gone && m.seen == nil {
		m.seen = r.Install.Setbacks
	}
	if m.readyAt.IsZero() || (!r.ReadyAt.IsZero() && r.ReadyAt.Before(m.readyAt)) {
		began := cmp.Or(r.Install.BeganAt, m.read.BeganAt)
		if r.State == AwaitingInputs {
			began = time.Time{} // That try ended at its first look at them.
		}
		m.read, m.readyAt = r.Install, r.ReadyAt
		m.read.BeganAt, m.read.IsTimed = began, r.Install.IsTimed || (m.isUnderWay && r.State == Ready)
		m.isUnderWay, m.isTimeless = r.State != Gone && r.IsFirstInstall(), r.Kind == KindClaim
	}
	m.poll = cmp.Or(m.poll, r.Install.DependencyPoll)
}

func (m *installMemory) noteEvent(e *Event) {
	switch {
	case e.DependencyPoll > 0:
		if m.poll == 0 || m.readyAt.IsZero() || !e.First.After(m.readyAt) {
			m.poll = e.DependencyPoll
		}
	case e.Took > 0 && (m.firstSuccess == nil || e.First.Before(m.firstSuccess.First)):
		m.firstSuccess = e
	}
}

// end is the latest time that can belong to the first install, or zero.
func (m *installMemory) end() time.Time {
	if m.isTimeless && !m.readyAt.IsZero() {
		// A claim's readyAt is only its creation, and its Events come later. They last an hour.
		return m.readyAt.Add(time.Hour)
	}
	return m.readyAt
}

// maxSetbacks bounds those of one object. The first and the latest are kept.
const maxSetbacks = 6

func (m *installMemory) noteFailure(f *Failure) {
	if f == nil || (!m.end().IsZero() && f.Since.After(m.end())) {
		return
	}
	next := Setback{f.Cause, f.Detail, f.Blamed(), f.Webhook, f.Since, evidence.Earliest(f.Last, m.end())}
	m.seen = slices.Clone(m.seen) // A snapshot may have it.
	i := slices.IndexFunc(m.seen, func(s Setback) bool {
		isVague := s.Cause == v1alpha1.StuckFailed || !f.isRecognised()
		return s.Detail == f.Detail || (isVague && s.Last.Sub(f.Last).Abs() <= sameTry)
	})
	if i < 0 {
		m.seen = append(m.seen, next)
	} else {
		old := m.seen[i]
		if f.isRecognised() {
			m.seen[i] = next
		}
		m.seen[i].Since, m.seen[i].Last = evidence.Earliest(old.Since, next.Since), evidence.Latest(old.Last, next.Last)
	}
	slices.SortFunc(m.seen, func(a, b Setback) int { return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Detail, b.Detail)) })
	if len(m.seen) > maxSetbacks {
		m.seen = slices.Delete(m.seen, maxSetbacks/2, maxSetbacks/2+1)
	}
}

// install leaves out what Events say of an earlier object of the same name, and of the time after the first install.
func (m *installMemory) install(created time.Time) Install {
	install := m.read
	install.DependencyPoll = m.poll
	if e := m.firstSuccess; e != nil && install.IsTimed && install.BeganAt.IsZero() && e.First.Sub(m.readyAt).Abs() <= sameTry {
		install.BeganAt = m.readyAt.Add(-e.Took).Round(time.Second)
	}
	var seen []Setback
	for _, s := range m.seen {
		if !s.Last.Before(created) && (m.end().IsZero() || !s.Since.After(m.end())) {
			s.Since, s.Last = evidence.Latest(s.Since, created), evidence.Earliest(s.Last, m.end())
			seen = append(seen, s)
		}
	}
	if seen != nil {
		install.Setbacks = seen
	}
	return install
}
