package evidence

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// KubeletLog is what one kubelet's log shows.
type KubeletLog struct {
	// Node is empty if nothing names it.
	Node string
	// End is the time of its last line. Zoned is false if its times were taken as UTC for want of a zone.
	End   time.Time
	Zoned bool

	StartUps []PodStartUp
	Failures []PodFailure
	// Exit is nil unless the kubelet has died, and did not come back to stay.
	Exit *KubeletExit
}

// PodName is that of a pod, in a kubelet's log.
type PodName struct{ Namespace, Name string }

// PodStartUp is what a kubelet logs once all containers of a pod run, from Kubernetes 1.26.
type PodStartUp struct {
	Pod              PodName
	Created, Running time.Time
	// Pull is the time that its images took, until PullEnded. From 1.36 the log no longer says when that was.
	Pull      time.Duration
	PullEnded time.Time
}

// PodFailure is the tries to start a pod, or one of its containers, that failed in one way.
type PodFailure struct {
	Pod       PodName
	Container string
	// Reason is one that a container's status or an Event would give, such as ErrImagePull or FailedMount.
	Reason string
	// Message is untrusted, and may hold credentials.
	Message     string
	First, Last time.Time
	// GoesOn is true if nothing shows that it was over when the log ended.
	GoesOn bool
}

// KubeletExit is the latest deaths of a kubelet, with no long run between them. Its times are zero if the log has no date.
type KubeletExit struct {
	// Reason is empty if its last words are not known.
	Reason v1alpha1.Subcause
	First  time.Time
	Count  int
}
