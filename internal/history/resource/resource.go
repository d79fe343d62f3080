// Package resource reads objects of any kind but pods and their owners: whether each is ready, how it fails, and what it needs
// and provides. It has no lock, I/O or clock. A controller's message can hold credentials, so only names and recognised
// words are stored.
package resource

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Resource is what is kept of one object. It is never changed.
type Resource struct {
	Key
	// Origin is the release that applied it.
	Origin
	DependsOn []Key `json:"dependsOn,omitempty"`
	// Needs are its inputs, and Provides what its controller makes of it.
	Needs    []Key     `json:"needs,omitempty"`
	Provides []Key     `json:"provides,omitempty"`
	Created  time.Time `json:"created"`
	// ReadyAt is the earliest time at which it is known to have been ready.
	ReadyAt time.Time `json:"readyAt,omitzero"`
	Install Install   `json:"install,omitzero"`
	// Failure is nil unless its last try failed.
	Failure *Failure `json:"failure,omitempty"`

	Present `json:"-"`
}

// Present is the part of a Resource that is read from the object again after a restart.
type Present struct {
	State State
	// Since is when it came into that state.
	Since time.Time
	// Delay is set unless it is ready or gone.
	Delay Delay
	// WasReady is true if its status shows an earlier success, so that this is not its first install.
	WasReady bool

	Owner Key
	// References are what the spec of an unready object refers to. It may or may not wait for those.
	References []Key
	// Parts are what an unready release has applied and waits for, and Planned what it has yet to apply.
	Parts, Planned []Key
	// Unmarked are the Jobs and CRDs that a release has applied. A deleted Job has no mark, and Argo CD puts none on a CRD.
	Unmarked []Key
	// Checks are the objects that its spec names for a health check, which must also exist.
	Checks []Key
	// AwaitsAddresses is true if it waits for a LoadBalancer or an Ingress, which kstatus takes for ready at once.
	AwaitsAddresses bool
	// Syncing is true if it will not apply what is planned before its present wait has ended.
	Syncing bool
	// AppliedAt is when its present try got past applying, if its status shows that.
	AppliedAt time.Time
	// Named is the one of its parts that it says it is waiting for.
	Named Key
	// AwaitsMarked is true if it also waits for whatever has it as its Origin.
	AwaitsMarked bool
	// AwaitsInstalls is true for a report that names InstallsHealthy, and so waits for every release and workload.
	AwaitsInstalls bool
	// Remote is true for a release that installs into another cluster.
	Remote bool
	// Targets are the namespaces that a release installs into, as far as they are known.
	Targets []string
	// Controller has the names that the workload which serves it may have, the likeliest first.
	Controller []string

	// NodeTrouble is set for a Node that is not ready, and KubeletExit if a log says why its kubelet died.
	NodeTrouble, KubeletExit v1alpha1.Subcause
	// Selector is set for a Service, Definition for a CustomResourceDefinition, and Gate for a report that expects something.
	Selector   labels.Set
	Definition *Definition
	Gate       *Gate
}

// State says how far an object is.
type State int

// The values of State.
const (
	// Gone is for an object that is kept only because it explains the past.
	Gone State = iota
	Ready
	// Working means that its controller is at it, or has failed at it.
	Working
	// AwaitingInputs means that its controller will not begin before what it needs or depends on is ready.
	AwaitingInputs
	// Unobserved means that no controller has seen its latest spec.
	Unobserved
	// Suspended means that nothing is meant to happen, also because it is being deleted.
	Suspended
)

// Trouble is what is wrong with an object.
type Trouble struct {
	Cause  v1alpha1.StuckCause `json:"cause"`
	Detail string              `json:"detail,omitempty"`
	// Quote is the controller's own message. It is for a terminal only, and is never stored.
	Quote string `json:"-"`
}

// Delay is the trouble that an object has if it stays unready for too long, although nothing fails.
type Delay struct {
	Trouble
	Patience time.Duration
}

// How long it may take before an object that does not fail is called stuck.
const (
	// ShortPatience is for what will not change by itself, but may be seen in passing.
	ShortPatience = 30 * time.Second
	// Patience is for what takes seconds when all is well.
	Patience = 2 * time.Minute
	// LongPatience is for what says that it is making progress. It is a Deployment's default deadline.
	LongPatience = 10 * time.Minute
	// EndlessPatience is for what may have begun a moment ago.
	EndlessPatience = 100 * 365 * 24 * time.Hour
)

func delay(cause v1alpha1.StuckCause, detail string, patience time.Duration) Delay {
	return Delay{Trouble{Cause: cause, Detail: detail}, patience}
}

// Failure is a try that failed.
type Failure struct {
	Trouble
	// Since and Last are the first and the latest time at which it failed in this way.
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`

	// Own is true if the fault is in the object itself, whatever else is not ready.
	Own bool `json:"own,omitempty"`
	// Missing is an object, or the definition of a kind, that it did not find.
	Missing Key `json:"missing,omitzero"`
	// Version is that of a missing kind.
	Version string `json:"version,omitempty"`
	// Webhook is one that could not be called, and Service the one behind that.
	Webhook string `json:"webhook,omitempty"`
	Service Key    `json:"service,omitzero"`
	// Awaited are the objects that it names as not ready.
	Awaited []Key `json:"awaited,omitempty"`
	// Target is the namespace of the object that it could not apply.
	Target string `json:"target,omitempty"`

	// GaveUp is true if its controller will not try again. RetryAt is when it will, if that is known.
	GaveUp  bool      `json:"-"`
	RetryAt time.Time `json:"-"`
	// RolledBack is true if the release has been undone since, and Derived if it only sums up the health of its objects.
	RolledBack, Derived bool `json:"-"`
	// Retrying is true while the next try runs, in which the status may no longer show this one.
	Retrying bool `json:"-"`
}

// StoppedEarly reports whether it failed before it came to wait for anything else.
func (f *Failure) StoppedEarly() bool {
	return f.Own || (!f.Missing.IsZero() && len(f.Awaited) == 0) || f.Webhook != ""
}

// Blamed returns the first object that it names as its cause, or the zero key.
func (f *Failure) Blamed() Key {
	if len(f.Awaited) > 0 {
		return cmp.Or(f.Missing, f.Awaited[0])
	}
	return cmp.Or(f.Service, f.Missing)
}

// TimedOut reports whether it failed only because something else was not ready.
func (f *Failure) TimedOut() bool { return f.Cause == v1alpha1.StuckOverdue }

// isRecognised reports whether the message said more than the reason.
func (f *Failure) isRecognised() bool { return f.Cause != v1alpha1.StuckFailed }

// Definition is a kind that a CustomResourceDefinition serves.
type Definition struct {
	Type
	// Versions are those that are served.
	Versions                 []string
	ClusterScoped, HasStatus bool
}

// Type says how to list a kind.
type Type struct {
	// Kind is as in a Key.
	Kind     string
	Resource schema.GroupVersionResource
}

// Gate is the time for which a ClusterBootstrapReport was shut.
type Gate struct {
	Name     string    `json:"name"`
	ArmedAt  time.Time `json:"armedAt"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
}

// IsRelease reports whether it installs other objects.
func (k Key) IsRelease() bool { return KindOf(k.Kind).Role == Release }

// IsFirstInstall reports whether it has never been ready.
func (r *Resource) IsFirstInstall() bool { return r.ReadyAt.IsZero() && !r.WasReady }

func (r *Resource) setReady(since time.Time) {
	r.State, r.Since, r.ReadyAt, r.Failure, r.Delay = Ready, since, since, nil, Delay{}
}

func (r *Resource) suspend(detail string) {
	r.State, r.Failure, r.Delay = Suspended, nil, delay(v1alpha1.StuckSuspended, detail, ShortPatience)
}

// Kept marks it as something that a recorder of workloads takes.
func (*Resource) Kept() {}
