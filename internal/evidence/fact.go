// Package evidence holds the types in which sources report what they saw, and how well they can see. It judges
// nothing.
package evidence

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Fact is one thing that a log shows. Its times are UTC, cut to microseconds. Its strings are valid names of at most
// v1alpha1.MaxNameLength bytes, never free text from the log.
type Fact interface {
	// Time is when the line was logged.
	Time() time.Time
}

// At is the time of a fact.
type At time.Time

// Time is when the line was logged.
func (a At) Time() time.Time { return time.Time(a) }

// Origin says whose log a fact is from.
type Origin struct {
	// Name is the pod's name, or the best that a saved log gives. One name can have many process starts.
	Name string `json:"name"`
	// Etcd is true for etcd's own log, and for kine's.
	Etcd bool `json:"etcd,omitempty"`
	// Kine is true for kine's.
	Kine bool `json:"kine,omitempty"`
	// Audit is true for an apiserver's audit log.
	Audit bool `json:"audit,omitempty"`
}

// Read says that the log has lines from From to At, whether or not any of them was a fact.
type Read struct {
	At
	From time.Time
}

// Hole is a stretch of one log that could not be read.
type Hole struct {
	Source string              `json:"source"`
	From   time.Time           `json:"from"`
	To     time.Time           `json:"to"`
	Reason v1alpha1.HoleReason `json:"reason"`
}

// CaptureEnded is the last line of any log that was saved together with that of a running apiserver, which was
// therefore silent until then.
type CaptureEnded struct{ At }

// GroupAdded shows that an API group which is not built in is being served. It repeats for each CRD of the group.
type GroupAdded struct {
	At
	Group string
	// Replay is true while a starting apiserver lists the groups that exist already.
	Replay bool
}

// InstallBurst is how long after its first line a group's lines still mean that it is being installed. Later ones follow
// updates, and an aggregated API repeats its line for as long as it lives, so a parser may leave them out.
const InstallBurst = time.Minute

// GroupUsed is a process's first write of a kind, in a group that is not built in, that got past admission.
type GroupUsed struct {
	At
	Group    string
	Resource string
}

// ServiceCreated is the allocation of a ClusterIP to a Service other than default/kubernetes.
type ServiceCreated struct {
	At
	// Service is namespace/name.
	Service string
}

// CallFailed is one failed call to an admission webhook, a conversion webhook or an APIService.
type CallFailed struct {
	At
	Type v1alpha1.GapType
	// Webhook is the webhook's name, Kind.group for a conversion, or the APIService's name.
	Webhook string
	// Service is namespace/name. It is empty for a URL webhook, and when the line does not say.
	Service string
	// Path is that of the URL, if the line names a Service.
	Path  Paths
	Cause v1alpha1.WebhookReason
	// Open is true if the request was admitted unchecked.
	Open bool
	// Twin is true if it is known only from the second of the two lines that a skipped call leaves.
	Twin bool
}

// Target is what the call was made to.
func (c CallFailed) Target() Target { return Target{c.Type, c.Webhook, c.Service} }

// Target is a webhook as a log names it. Its fields are those of CallFailed.
type Target struct {
	Type             v1alpha1.GapType
	Webhook, Service string
}

// CallAnswered proves that a webhook or an APIService works: a denial, a change to available, or a mutating call in
// an audit log.
type CallAnswered struct {
	At
	Type    v1alpha1.GapType
	Webhook string
}

// EtcdWait is one request that waited on etcd for MinEtcdWait or more.
type EtcdWait struct {
	At
	// Start and End bound the wait. Latency is less than their distance if the request did other work in between.
	Start, End time.Time
	Latency    time.Duration
	// Lease is namespace/name if the request was for a Lease.
	Lease string
}

// MinEtcdWait is the shortest wait that counts. The apiserver traces no faster request.
const MinEtcdWait = 500 * time.Millisecond

// EtcdFailed is a failed connection to etcd or an error from it. Noise at start-up and shutdown is not one.
type EtcdFailed struct {
	At
	Cause v1alpha1.EtcdCause
	// Waited is how long the request must have waited to fail in this way.
	Waited time.Duration
	// Member is the address, as host:port, if a connection to one member failed. Requests may still reach the others.
	Member string
}

// EtcdStopping is etcd's receipt of a signal to shut down.
type EtcdStopping struct{ At }

// EtcdListed is an apiserver's --etcd-servers, as host:port. Its time is zero if it is from a saved pod.
type EtcdListed struct {
	At
	Members []string
}
