package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PathSegment is one stretch of the critical path.
type PathSegment struct {
	// from is the end of the segment before it.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From metav1.MicroTime `json:"from"`

	// to is when it ended, or the time of the status if it is ongoing.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To metav1.MicroTime `json:"to"`

	// cause is what was awaited.
	// +required
	Cause WaitCause `json:"cause"`

	// subcause narrows the cause, where the evidence does.
	// +optional
	Subcause Subcause `json:"subcause,omitempty"`

	// timer is the one that ran, if the time went to one.
	// +optional
	Timer Timer `json:"timer,omitempty"`

	// workload is the one that waited, as Kind/namespace/name. Time between two
	// workloads has none.
	// +optional
	// +kubebuilder:validation:MaxLength=340
	Workload string `json:"workload,omitempty"`

	// object is the root of this wait, of any kind, as Kind/namespace/name or
	// Kind/name. It is unset if that is the workload itself.
	// +optional
	// +kubebuilder:validation:MaxLength=620
	Object string `json:"object,omitempty"`

	// step is what the installer was doing, if that is known.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Step string `json:"step,omitempty"`

	// component is that of the workload.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Component string `json:"component,omitempty"`

	// detail names the image, Secret, container, webhook or gate behind the cause.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Detail string `json:"detail,omitempty"`

	// inferred is true if only the timing shows that what comes next waited for
	// this segment.
	// +optional
	Inferred bool `json:"inferred,omitempty"`

	// ongoing is true if it has not ended.
	// +optional
	Ongoing bool `json:"ongoing,omitempty"`
}

// Delay returns what the segment shares with all others that the same fix would remove.
func (s *PathSegment) Delay() Delay {
	d := Delay{Cause: s.Cause, Timer: s.Timer}
	switch s.Cause {
	case WaitImagePull, WaitImagePullQueue, WaitControlPlane, WaitApply, WaitUnknown:
	case WaitIdle:
		d.Step = s.Step
	default:
		if s.Timer != TimerFluxDependencyPoll && s.Timer != TimerFluxHealthCheckPoll {
			d.Object = cmp.Or(s.Object, s.Workload)
		}
	}
	return d
}

// Delay names the waits that one fix would remove.
type Delay struct {
	// cause is that of its segments of the critical path.
	// +required
	Cause WaitCause `json:"cause"`

	// timer is that of its segments.
	// +optional
	Timer Timer `json:"timer,omitempty"`

	// object is the object of its segments, or else their workload. It is unset if
	// one fix serves all objects, as for image pulls and Flux's polls.
	// +optional
	// +kubebuilder:validation:MaxLength=620
	Object string `json:"object,omitempty"`

	// step is that of its segments, if they are Idle.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Step string `json:"step,omitempty"`
}

// Saving says what one fix would save.
type Saving struct {
	Delay `json:",inline"`

	// savingSeconds is how much sooner the bootstrap would have ended without
	// this delay. It allows for what ran beside it, and for the retries that it
	// caused.
	// +optional
	SavingSeconds int64 `json:"savingSeconds"`

	// savingIsUpperBound is true if savingSeconds rests on a guess, such as an
	// inferred step, or that a missing object could exist in time.
	// +optional
	SavingIsUpperBound bool `json:"savingIsUpperBound,omitempty"`
}

// Step is a stretch in which the installer did one thing.
type Step struct {
	// name is a program with its subcommand, an Ansible task, or a group of a CI
	// job's log.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// from is when it began.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From metav1.MicroTime `json:"from"`

	// to is when it ended.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To metav1.MicroTime `json:"to"`
}

// A step that is a poll loop is named after its check, with StepPollSuffix. It is StepPollLoop if the check was not seen.
const (
	StepPollSuffix = " + sleep"
	StepPollLoop   = "poll loop"
)

// WaitCause is what time was spent on: ControlPlane, Source (it was being
// fetched, or could not be), Apply (a GitOps controller was at work), Release
// (it failed), Resource (an object of another kind was not ready),
// Unschedulable, Node (the pod's node was lost or not ready), Evicted,
// Network, Volume, MissingObject, ImagePull, ImagePullQueue,
// ImageUnavailable, InitContainer, CrashLoop, Starting (running, but not ready),
// Job, Webhook, Rejected (by a quota or a policy), Gate, RetryBackoff (the cause
// was gone, and a timer ran on), Idle (nothing that can be seen was awaited) or
// Unknown (the evidence is missing).
// +kubebuilder:validation:MaxLength=64
type WaitCause string

// The values of WaitCause.
const (
	WaitControlPlane     WaitCause = "ControlPlane"
	WaitSource           WaitCause = "Source"
	WaitApply            WaitCause = "Apply"
	WaitRelease          WaitCause = "Release"
	WaitResource         WaitCause = "Resource"
	WaitUnschedulable    WaitCause = "Unschedulable"
	WaitNode             WaitCause = "Node"
	WaitEvicted          WaitCause = "Evicted"
	WaitNetwork          WaitCause = "Network"
	WaitVolume           WaitCause = "Volume"
	WaitMissingObject    WaitCause = "MissingObject"
	WaitImagePull        WaitCause = "ImagePull"
	WaitImagePullQueue   WaitCause = "ImagePullQueue"
	WaitImageUnavailable WaitCause = "ImageUnavailable"
	WaitInitContainer    WaitCause = "InitContainer"
	WaitCrashLoop        WaitCause = "CrashLoop"
	WaitStarting         WaitCause = "Starting"
	WaitJob              WaitCause = "Job"
	WaitWebhook          WaitCause = "Webhook"
	WaitRejected         WaitCause = "Rejected"
	WaitGate             WaitCause = "Gate"
	WaitRetryBackoff     WaitCause = "RetryBackoff"
	WaitIdle             WaitCause = "Idle"
	WaitUnknown          WaitCause = "Unknown"
)

// Timer is one of KubeletRetry, ControllerRetry, FluxRetryInterval,
// FluxDependencyPoll, FluxHealthCheckPoll and ArgoCDBackoff, which have the cause
// RetryBackoff, or ProbeDelay (initialDelaySeconds), which has the cause Starting.
// +kubebuilder:validation:MaxLength=64
type Timer string

// The values of Timer.
const (
	TimerKubeletRetry        Timer = "KubeletRetry"
	TimerControllerRetry     Timer = "ControllerRetry"
	TimerFluxRetryInterval   Timer = "FluxRetryInterval"
	TimerFluxDependencyPoll  Timer = "FluxDependencyPoll"
	TimerFluxHealthCheckPoll Timer = "FluxHealthCheckPoll"
	TimerArgoCDBackoff       Timer = "ArgoCDBackoff"
	TimerProbeDelay          Timer = "ProbeDelay"
)
