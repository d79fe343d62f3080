package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadsSpec sets what WorkloadsReady waits for.
type WorkloadsSpec struct {
	// expected lists the Deployments, StatefulSets and DaemonSets that must be
	// rolled out, and the Jobs that must be complete. An entry is a glob on
	// namespace/name or Kind/namespace/name, or a component's name. It needs at
	// least one match, and all its matches must be ready. If the list is set,
	// WorkloadsReady is part of Ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	Expected []string `json:"expected,omitempty"`
}

// Workload is a Deployment, StatefulSet, DaemonSet or Job.
type Workload struct {
	// name is Kind/namespace/name.
	// +required
	// +kubebuilder:validation:MaxLength=340
	Name string `json:"name"`

	// component is what it was installed with, if that is known.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Component string `json:"component,omitempty"`

	// createdAt is when it was created.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	CreatedAt metav1.MicroTime `json:"createdAt"`

	// readyAt is when it was first rolled out, or when a Job was complete. It is
	// also unset if that was too long ago for the evidence to show.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	ReadyAt *metav1.MicroTime `json:"readyAt,omitempty"`

	// state is Ready, Progressing, Blocked (something fails), Removed, or Started
	// (Events or a kubelet's log show that its pods ran, but not whether they were
	// ready).
	// +required
	State WorkloadState `json:"state"`

	// cause is what it waits for now, or what it waited for when it was removed.
	// +optional
	Cause WaitCause `json:"cause,omitempty"`

	// subcause narrows the cause, where the evidence does.
	// +optional
	Subcause Subcause `json:"subcause,omitempty"`

	// detail names the image, Secret, container or webhook behind the cause.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Detail string `json:"detail,omitempty"`

	// savingSeconds is how much sooner the bootstrap would have ended, had this
	// workload taken no time. It allows for what ran beside it.
	// +optional
	SavingSeconds int64 `json:"savingSeconds,omitempty"`

	// savingIsUpperBound is true if savingSeconds rests on a guess, such as an
	// inferred step.
	// +optional
	SavingIsUpperBound bool `json:"savingIsUpperBound,omitempty"`

	// phases are what it waited for until it was first ready, and in its latest
	// rollout.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Phases []WorkloadPhase `json:"phases,omitempty"`
}

// WorkloadState says whether a workload runs.
// +kubebuilder:validation:MaxLength=64
type WorkloadState string

// The values of WorkloadState.
const (
	WorkloadReady       WorkloadState = "Ready"
	WorkloadProgressing WorkloadState = "Progressing"
	WorkloadBlocked     WorkloadState = "Blocked"
	WorkloadRemoved     WorkloadState = "Removed"
	WorkloadStarted     WorkloadState = "Started"
)

// WorkloadPhase is a stretch in which a workload waited for one thing.
type WorkloadPhase struct {
	// from is when it began.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	From metav1.MicroTime `json:"from"`

	// to is when it ended. It is unset while it lasts.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	To *metav1.MicroTime `json:"to,omitempty"`

	// cause is what it waited for.
	// +required
	Cause WaitCause `json:"cause"`
}
