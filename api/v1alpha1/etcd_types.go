package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InstallLead is how long before an etcd episode an install still counts as its possible cause.
const InstallLead = 10 * time.Second

// EtcdStatus is etcd's history as the evidence shows it.
type EtcdStatus struct {
	// episodes are the stalls and outages, by start.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Episodes []EtcdEpisode `json:"episodes,omitempty"`
}

// EtcdEpisode is a stretch in which requests waited 500 ms or more on etcd,
// or could not use it at all.
type EtcdEpisode struct {
	// kind is Stall (etcd was slow) or Outage (it was unreachable, had no leader
	// or was full). Failed connections do not count while an apiserver shuts
	// down, nor while it starts unless they go on for 7 s.
	// +required
	Kind EpisodeKind `json:"kind"`

	// start is when the first request began to wait.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	Start metav1.MicroTime `json:"start"`

	// end is the time of the last evidence.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	End metav1.MicroTime `json:"end"`

	// slowRequests counts the requests that waited. Where several sources saw
	// the episode, it is the highest of their counts.
	// +optional
	SlowRequests int64 `json:"slowRequests"`

	// errors counts failed connections and errors from etcd.
	// +optional
	Errors int64 `json:"errors"`

	// maxLatencyMillis is the longest wait. From Metrics it is the lower edge of
	// a histogram bucket.
	// +optional
	MaxLatencyMillis int64 `json:"maxLatencyMillis"`

	// causes are what those errors said: Unreachable, NoLeader, MemberAdded (no
	// leader or no service, just after a member was added), OutOfSpace, Corrupt,
	// Crashed, TimedOut, Overloaded, LeaderChanged.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Causes []EtcdCause `json:"causes,omitempty"`

	// sources are the evidence: Traces, Metrics, EtcdLog, KineLog, AuditLog, and
	// ClientErrors for the apiserver's own complaints.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Sources []LatencySource `json:"sources,omitempty"`

	// approximate is true if only metrics timed it. It then happened somewhere
	// between start and end.
	// +optional
	Approximate bool `json:"approximate,omitempty"`

	// partial is true for an outage through which the cluster kept working:
	// another apiserver did not see it, or only a minority of --etcd-servers was
	// unreachable. Where that list is not known, a write must have succeeded
	// while the same members were unreachable. It leaves EtcdHealthy True.
	// +optional
	Partial bool `json:"partial,omitempty"`

	// unreachableMembers are the etcd addresses that apiservers could not
	// connect to.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=320
	UnreachableMembers []string `json:"unreachableMembers,omitempty"`

	// apiServers are the apiservers that saw it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=320
	APIServers []string `json:"apiServers,omitempty"`

	// installing are the components that were being installed during it or in
	// the 10 s before. An approximate episode has none, since its time is not
	// known.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=320
	Installing []string `json:"installing,omitempty"`

	// delayedLeases are the Leases, as namespace/name, whose requests waited.
	// Their holders risked losing leadership.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=320
	DelayedLeases []string `json:"delayedLeases,omitempty"`
}

// EpisodeKind tells slow from down.
// +kubebuilder:validation:MaxLength=64
type EpisodeKind string

// The values of EpisodeKind.
const (
	EpisodeStall  EpisodeKind = "Stall"
	EpisodeOutage EpisodeKind = "Outage"
)

// EtcdCause is a kind of etcd failure.
// +kubebuilder:validation:MaxLength=64
type EtcdCause string

// The values of EtcdCause. The first six make an episode an outage.
const (
	EtcdUnreachable   EtcdCause = "Unreachable"
	EtcdNoLeader      EtcdCause = "NoLeader"
	EtcdMemberAdded   EtcdCause = "MemberAdded"
	EtcdOutOfSpace    EtcdCause = "OutOfSpace"
	EtcdCorrupt       EtcdCause = "Corrupt"
	EtcdCrashed       EtcdCause = "Crashed"
	EtcdTimedOut      EtcdCause = "TimedOut"
	EtcdOverloaded    EtcdCause = "Overloaded"
	EtcdLeaderChanged EtcdCause = "LeaderChanged"
)
