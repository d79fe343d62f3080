package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Coverage says what the evidence reaches.
type Coverage struct {
	// firstBoot is true if the cluster's first start is in the evidence. It is
	// never true in a latched gate.
	// +optional
	FirstBoot bool `json:"firstBoot"`

	// from is the time of the earliest log line.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From *metav1.MicroTime `json:"from,omitempty"`

	// to is the time of the latest evidence. Only a report made from saved files
	// has it.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To *metav1.MicroTime `json:"to,omitempty"`

	// callsCounted is true if there is no log, and the apiservers' counters cover
	// the whole period instead. Only the CLI reads them that way.
	// +optional
	CallsCounted bool `json:"callsCounted,omitempty"`

	// etcdLatencySources are the sources that can show slow etcd requests:
	// Traces, Metrics, EtcdLog, KineLog, AuditLog. Empty means that latency
	// cannot be seen.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	EtcdLatencySources []LatencySource `json:"etcdLatencySources,omitempty"`

	// holes are the stretches in which evidence may be lost.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Holes []Hole `json:"holes,omitempty"`

	// blindSpots say what this evidence cannot show, and how to change that.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	BlindSpots []BlindSpot `json:"blindSpots,omitempty"`
}

// LatencySource is a kind of evidence about etcd.
// +kubebuilder:validation:MaxLength=64
type LatencySource string

// The values of LatencySource.
const (
	SourceTraces       LatencySource = "Traces"
	SourceMetrics      LatencySource = "Metrics"
	SourceEtcdLog      LatencySource = "EtcdLog"
	SourceClientErrors LatencySource = "ClientErrors"
	SourceAuditLog     LatencySource = "AuditLog"

	// SourceKineLog is the log of kine, which puts an SQL database in etcd's place on k3s, k0s and MicroK8s.
	SourceKineLog LatencySource = "KineLog"
)

// Hole is a stretch in which evidence may be lost.
type Hole struct {
	// from is the time of the last line before the hole.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From metav1.MicroTime `json:"from"`

	// to is the time of the first line after it.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To metav1.MicroTime `json:"to"`

	// reason is Rotated (the kubelet had dropped the lines), Restarted (the
	// container's log was gone), PodGone (the pod was replaced or deleted),
	// ClockStepped (the node's clock went back) or Evicted (the operator's
	// history was full).
	// +required
	Reason HoleReason `json:"reason"`

	// source is the pod whose log has the hole.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Source string `json:"source,omitempty"`
}

// HoleReason says why evidence is lost.
// +kubebuilder:validation:MaxLength=64
type HoleReason string

// The values of HoleReason.
const (
	HoleRotated      HoleReason = "Rotated"
	HoleRestarted    HoleReason = "Restarted"
	HolePodGone      HoleReason = "PodGone"
	HoleClockStepped HoleReason = "ClockStepped"
	HoleEvicted      HoleReason = "Evicted"
)

// BlindSpot is something that the evidence cannot show.
type BlindSpot struct {
	// reason is one of EtcdLatencyInvisible, APIGroupsNotLogged,
	// FirstBootMissing, NoAPIServerLog, OnlyAuditLog, WebhooksNotProbed,
	// UnknownRelease, HistoryFull, CheckpointUnusable, WorkloadsInvisible,
	// WorkloadsIncomplete, KindsUnreadable, RolloutsForgotten, InputDamaged,
	// OnlyJudgedListed, LogBeginsLate, CallsNotCounted, OutOfDate and
	// OtherClusters.
	// +required
	Reason BlindSpotReason `json:"reason"`

	// message says what is missing and how to get it.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// BlindSpotReason names a blind spot.
// +kubebuilder:validation:MaxLength=64
type BlindSpotReason string

// The values of BlindSpotReason.
const (
	BlindEtcdLatencyInvisible BlindSpotReason = "EtcdLatencyInvisible"
	BlindAPIGroupsNotLogged   BlindSpotReason = "APIGroupsNotLogged"
	BlindFirstBootMissing     BlindSpotReason = "FirstBootMissing"
	BlindNoAPIServerLog       BlindSpotReason = "NoAPIServerLog"
	BlindOnlyAuditLog         BlindSpotReason = "OnlyAuditLog"
	BlindUnknownRelease       BlindSpotReason = "UnknownRelease"
	BlindWebhooksNotProbed    BlindSpotReason = "WebhooksNotProbed"
	BlindHistoryFull          BlindSpotReason = "HistoryFull"
	BlindCheckpointUnusable   BlindSpotReason = "CheckpointUnusable"
	BlindWorkloadsInvisible   BlindSpotReason = "WorkloadsInvisible"
	BlindWorkloadsIncomplete  BlindSpotReason = "WorkloadsIncomplete"
	BlindRolloutsForgotten    BlindSpotReason = "RolloutsForgotten"
	BlindKindsUnreadable      BlindSpotReason = "KindsUnreadable"
	BlindInputDamaged         BlindSpotReason = "InputDamaged"
	BlindOnlyJudgedListed     BlindSpotReason = "OnlyJudgedListed"
	BlindLogBeginsLate        BlindSpotReason = "LogBeginsLate"
	BlindCallsNotCounted      BlindSpotReason = "CallsNotCounted"
	BlindOutOfDate            BlindSpotReason = "OutOfDate"
	BlindOtherClusters        BlindSpotReason = "OtherClusters"
)
