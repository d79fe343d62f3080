package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The limits of status.stuck.
const (
	MaxStuck        = 50
	MaxChain        = 16
	MaxBlocks       = 100
	MaxObjectLength = 640
)

// Stuck is one root, with all that waits for it. An object is written as
// Kind/namespace/name or Kind/name, and a kind that is not served as
// CustomResourceDefinition/Kind.group.
type Stuck struct {
	// root is the deepest object that fails or is absent.
	// +required
	// +kubebuilder:validation:MaxLength=640
	Root string `json:"root"`

	// cause is the kind of trouble that the root has.
	// +required
	Cause StuckCause `json:"cause"`

	// subcause narrows the cause, where the evidence does.
	// +optional
	Subcause Subcause `json:"subcause,omitempty"`

	// detail says what is wrong with the root. It holds reasons, names and
	// recognised facts, and never a controller's whole message.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Detail string `json:"detail,omitempty"`

	// since is the earliest time at which the evidence shows this trouble.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	Since *metav1.MicroTime `json:"since,omitempty"`

	// chain leads to the root: each object waits for the next, and the last one
	// for the root. In a deadlock the root waits for the first one, or for itself
	// if there is none. A longer chain keeps the part next to the root.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=640
	Chain []string `json:"chain,omitempty"`

	// blocks is all that waits for the root, directly or not, the nearest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=640
	Blocks []string `json:"blocks,omitempty"`

	// moreBlocks is at least how many objects blocks leaves out.
	// +optional
	MoreBlocks int64 `json:"moreBlocks,omitempty"`

	// deadlock is true if the chain is a loop.
	// +optional
	Deadlock bool `json:"deadlock"`
}

// StuckCause is the trouble of a root. For a workload or a pod it is the cause
// that status.workloads gives, or ScaledToZero. For other objects it is one of
// Absent, HookTooEarly, KindNotServed, Deadlock, GaveUp, RolledBack, Asleep,
// Suspended, SourceUnavailable, SourceMissing, AccessDenied, BuildFailed,
// ApplyRejected, NoController, NoAddress, NoPods, WebhookFails, NoVolume,
// NoConsumer, NodeNotReady, KubeletExits, GateShut, Unreadable, Overdue and
// Failed.
// +kubebuilder:validation:MaxLength=64
type StuckCause string

// The values of StuckCause, besides those of WaitCause.
const (
	StuckAbsent            StuckCause = "Absent"
	StuckHookTooEarly      StuckCause = "HookTooEarly"
	StuckKindNotServed     StuckCause = "KindNotServed"
	StuckDeadlock          StuckCause = "Deadlock"
	StuckGaveUp            StuckCause = "GaveUp"
	StuckRolledBack        StuckCause = "RolledBack"
	StuckAsleep            StuckCause = "Asleep"
	StuckSuspended         StuckCause = "Suspended"
	StuckSourceUnavailable StuckCause = "SourceUnavailable"
	StuckSourceMissing     StuckCause = "SourceMissing"
	StuckAccessDenied      StuckCause = "AccessDenied"
	StuckBuildFailed       StuckCause = "BuildFailed"
	StuckApplyRejected     StuckCause = "ApplyRejected"
	StuckNoController      StuckCause = "NoController"
	StuckScaledToZero      StuckCause = "ScaledToZero"
	StuckNoAddress         StuckCause = "NoAddress"
	StuckNoPods            StuckCause = "NoPods"
	StuckWebhookFails      StuckCause = "WebhookFails"
	StuckNoVolume          StuckCause = "NoVolume"
	StuckNoConsumer        StuckCause = "NoConsumer"
	StuckNodeNotReady      StuckCause = "NodeNotReady"
	StuckKubeletExits      StuckCause = "KubeletExits"
	StuckGateShut          StuckCause = "GateShut"
	StuckUnreadable        StuckCause = "Unreadable"
	StuckOverdue           StuckCause = "Overdue"
	StuckFailed            StuckCause = "Failed"
)

// AggregateLabel marks a ClusterRole whose rules the operator gets too, so that it can follow more kinds.
const AggregateLabel = "bootreport.dev/aggregate-to-installs"
