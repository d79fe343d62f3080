package workload

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Snapshot is the workloads at one moment. Nothing in it is ever changed.
type Snapshot struct {
	// Workloads are those that exist, and StrayPods the pods without one that are not ready. Both are sorted by key.
	Workloads, StrayPods []*Workload
	Removed              []*Workload
	// HasReadyStrays has the namespaces with a pod that is ready and has no workload. Nothing else is kept of those.
	HasReadyStrays map[string]bool
	// Resources are the objects of all other kinds, and the releases that are gone.
	Resources map[resource.Key]*resource.Resource
	Gates     []resource.Gate
	// IsExcerpt is true if it comes from Events or kubectl's text. An object that is not in it may then exist all the same.
	IsExcerpt bool
	// EverRead is what this recorder or an earlier one has been able to read.
	EverRead Readable
}

// Readable says which objects can be read.
type Readable struct {
	Owners bool `json:"owners,omitempty"`
	Pods   bool `json:"pods,omitempty"`
}

// Workload is a workload's history and its present.
type Workload struct {
	Record
	CreatedAt time.Time
	Now       Condition
	// Steady is Now, but stays Blocked between the crashes of a crash loop.
	Steady     Condition
	RollingOut bool
	Basis      Basis
	PodLabels  labels.Set
	// DisturbedAt is when its readiness, or the pods that its spec asks for, were last seen to change.
	DisturbedAt time.Time

	// These are as in an Owner.
	Parent         resource.Key
	DependencyPoll time.Duration
	NoPods, Idle   bool
	// Report is the ClusterBootstrapReport for which a Job's command waits.
	Report string

	// Since is when it began to wait for what Steady says, or when it last became ready.
	Since time.Time
	// Links are those of the pod that holds it up, or nil.
	Links *Links
	// LacksPods is true if it is not ready, and the evidence has no pod of it that runs or starts.
	LacksPods bool
}

// Condition is a state with its cause.
type Condition struct {
	State v1alpha1.WorkloadState
	Wait
}

// Record is the history of one workload.
type Record struct {
	Identity
	TemplateHash uint64 `json:"template,omitempty"`
	// NoNodes is true while a DaemonSet has no node. What it waits for once it has one is a rollout.
	NoNodes bool `json:"noNodes,omitempty"`
	// Install is its first rollout, and Rollout the latest one after that which was seen to begin.
	Install   Attempt   `json:"install"`
	Rollout   Attempt   `json:"rollout,omitzero"`
	RemovedAt time.Time `json:"removedAt,omitzero"`

	// FailedAt is when a Job failed for good, or since when it had been blocked when it was deleted.
	FailedAt time.Time `json:"failedAt,omitzero"`
	// MissedAt is set for a Job that ended and was deleted while no recorder ran. It is when the next one began.
	MissedAt time.Time `json:"missedAt,omitzero"`
	// Retried is true if a later Job of the same name has completed, and is gone too.
	Retried bool `json:"retried,omitempty"`
}

// NeedsRetry reports whether it is a Job that has failed, or may have, and is not known to have been run again with success.
func (r *Record) NeedsRetry() bool {
	return (!r.FailedAt.IsZero() || !r.MissedAt.IsZero()) && !r.Retried
}

// isIncompleteJob also covers a Job that still runs, or was cancelled.
func (r *Record) isIncompleteJob() bool {
	return r.NeedsRetry() || (r.Kind == resource.KindJob && r.Install.ReadyAt.IsZero() && !r.Retried)
}

// Attempt is one rollout, however it ended.
type Attempt struct {
	From    time.Time `json:"from"`
	ReadyAt time.Time `json:"readyAt,omitzero"`
	// GaveUpAt is when the workload was removed, or its Job failed, without having become ready.
	GaveUpAt time.Time `json:"gaveUpAt,omitzero"`
	// FirstPodReadyAt is set if it has several pods. From then on its Service has an endpoint.
	FirstPodReadyAt time.Time `json:"firstPodReadyAt,omitzero"`
	// Forgotten is true if it ended at a time that the evidence cannot show.
	Forgotten bool  `json:"forgotten,omitempty"`
	Track     Track `json:"track,omitempty"`
	// Needs are those of the pods that the track explains. Init containers count unless they were done within MaxUnexplained.
	Needs Needs `json:"needs,omitzero"`
}

// End is zero if the attempt is open or forgotten.
func (s *Attempt) End() time.Time { return cmp.Or(s.ReadyAt, s.GaveUpAt) }

// Open reports whether it is still going on.
func (s *Attempt) Open() bool { return s.End().IsZero() && !s.Forgotten }

// lastKnown returns the last phase that has a cause. A workload's pods may go before it does, and leave one that has none.
func (s *Attempt) lastKnown() (last Phase) {
	for _, phase := range s.Track {
		if phase.Cause != v1alpha1.WaitUnknown || last.Cause == "" {
			last = phase
		}
	}
	return last
}

// Created is zero until the history of the workload has begun.
func (r *Record) Created() time.Time { return r.Install.From }

// Attempts returns those of which it is known what they waited for.
func (r *Record) Attempts() []*Attempt {
	return slices.DeleteFunc([]*Attempt{&r.Install, &r.Rollout}, func(s *Attempt) bool { return len(s.Track) == 0 || s.Forgotten })
}

func (r *Record) latest() *Attempt {
	if r.Rollout.From.IsZero() {
		return &r.Install
	}
	return &r.Rollout
}

func (r *Record) sameHistory(other *Record) bool {
	same := func(a, b *Attempt) bool {
		return a.From.Equal(b.From) && a.End().Equal(b.End()) && a.Track.equal(b.Track) && a.Needs.equal(b.Needs)
	}
	return same(&r.Install, &other.Install) && same(&r.Rollout, &other.Rollout) && r.FailedAt.Equal(other.FailedAt)
}

// Selection is the pods behind a Service, or those that an init container waits for.
type Selection struct {
	Namespace string `json:"namespace"`
	// Selector is empty if the Service has none. Its endpoints may then still name their pods.
	Selector labels.Set `json:"selector,omitempty"`
	Pods     []string   `json:"pods,omitempty"`
}

func (s Selection) equal(other Selection) bool {
	return s.Namespace == other.Namespace && labels.Equals(s.Selector, other.Selector) && slices.Equal(s.Pods, other.Pods)
}

// Selects reports whether the selector picks the pods of a namespace that have these labels.
func (s Selection) Selects(namespace string, podLabels labels.Set) bool {
	return namespace == s.Namespace && len(s.Selector) > 0 && labels.ValidatedSetSelector(s.Selector).Matches(podLabels)
}

// In returns those of some sorted workloads that are in a namespace.
func In(namespace string, sorted []*Workload) []*Workload {
	first := sort.Search(len(sorted), func(i int) bool { return sorted[i].Namespace >= namespace })
	return sorted[first:sort.Search(len(sorted), func(i int) bool { return sorted[i].Namespace > namespace })]
}

// Selected returns the workloads and stray pods that a selector picks.
func (s *Snapshot) Selected(selection Selection) (found []*Workload) {
	for _, list := range [][]*Workload{s.Workloads, s.StrayPods} {
		for _, w := range In(selection.Namespace, list) {
			if selection.Selects(w.Namespace, w.PodLabels) {
				found = append(found, w)
			}
		}
	}
	return found
}

// Behind returns the workloads and stray pods of a Service, as of the last step.
func (r *Recorder) Behind(service Selection) []*Workload {
	found := r.snapshot.Selected(service)
	for _, pod := range service.Pods {
		if e := r.podOwner[resource.Key{Kind: resource.KindPod, Namespace: service.Namespace, Name: pod}]; e != nil && e.shown != nil && !slices.Contains(found, e.shown) {
			found = append(found, e.shown)
		}
	}
	return found
}

// Worst returns the first that is blocked, or else the first that is not ready, or nil.
func Worst(workloads []*Workload) (worst *Workload) {
	for _, w := range workloads {
		if w.Now.State != v1alpha1.WorkloadReady && (worst == nil || (w.Now.Fails && !worst.Now.Fails)) {
			worst = w
		}
	}
	return worst
}
