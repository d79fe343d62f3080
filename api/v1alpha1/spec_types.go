package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterBootstrapReportSpec says what Ready means, and which stretch of
// history is listed.
//
// +kubebuilder:validation:XValidation:rule="!has(self.latch) || !self.latch || (has(self.components.expected) && size(self.components.expected) > 0) || (has(self.webhooks.expected) && size(self.webhooks.expected) > 0) || (has(self.workloads) && has(self.workloads.expected) && size(self.workloads.expected) > 0) || duration(self.components.settlePeriod) > duration('0s')",message="latch needs components.expected, webhooks.expected, workloads.expected or components.settlePeriod: otherwise the report would become Ready, and stay Ready, before anything is installed"
// +kubebuilder:validation:XValidation:rule="!has(self.since) || !has(self.until) || self.since < self.until",message="since must be before until"
// +kubebuilder:validation:XValidation:rule="!has(self.readyWhen) || !('WorkloadsReady' in self.readyWhen) || (has(self.workloads) && has(self.workloads.expected) && size(self.workloads.expected) > 0)",message="WorkloadsReady in readyWhen needs workloads.expected"
type ClusterBootstrapReportSpec struct {
	// readyWhen lists the conditions that must all be True for Ready. Leave
	// LogsAvailable out on clusters that have no kube-apiserver pod, such as
	// EKS, GKE, AKS and k3s. A condition whose expected list or settlePeriod is
	// set counts, listed here or not. InstallsHealthy is about every install in
	// the cluster, so only the default report has it without being asked.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=6
	// +kubebuilder:validation:items:Enum=LogsAvailable;ComponentsInstalled;WebhooksReady;WorkloadsReady;InstallsHealthy;EtcdHealthy
	// +kubebuilder:default={LogsAvailable,ComponentsInstalled,WebhooksReady,EtcdHealthy}
	ReadyWhen []string `json:"readyWhen,omitempty"`

	// latch keeps Ready True once it has been True, until the report is armed
	// again. It arms itself when a judged webhook is registered anew, or the pod
	// template behind one changes. The other conditions go on showing the
	// present. It needs an expected list or a settlePeriod. The status then lists
	// and counts only what this report judges; a report with no latch has the
	// cluster's history.
	// +optional
	Latch bool `json:"latch,omitempty"`

	// revision is any text, such as a chart version. A change to it, as to any
	// part of the spec, arms the report again: earlier verdicts no longer count.
	// So does a new value of the annotation bootreport.dev/requestedAt.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Revision string `json:"revision,omitempty"`

	// stableFor is how long everything that is judged must have been ready and
	// unchanged, since the report was armed, before it becomes Ready. It covers
	// the moments in which a rollout has been applied but has not begun. At most
	// 1h.
	// +optional
	// +kubebuilder:default="0s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('1h')",message="stableFor must be at most 1h"
	StableFor *metav1.Duration `json:"stableFor,omitempty"`

	// timeout is how long the report may take to become Ready after it is
	// armed. After that the report is Stalled until what holds it has ended.
	// Unset means no limit.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="timeout must be more than 0s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// since leaves history that ended before this time out of the lists and
	// counts. It does not affect conditions.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])$`
	Since *metav1.Time `json:"since,omitempty"`

	// until leaves history that began after this time out of the lists and
	// counts. It does not affect conditions.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=35
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])$`
	Until *metav1.Time `json:"until,omitempty"`

	// components sets how components are named and what ComponentsInstalled
	// waits for.
	// +optional
	// +kubebuilder:default={}
	Components ComponentsSpec `json:"components,omitzero"`

	// webhooks sets what WebhooksReady judges.
	// +optional
	// +kubebuilder:default={}
	Webhooks WebhooksSpec `json:"webhooks,omitzero"`

	// workloads sets what WorkloadsReady waits for.
	// +optional
	Workloads WorkloadsSpec `json:"workloads,omitzero"`

	// etcd sets the limits of EtcdHealthy.
	// +optional
	// +kubebuilder:default={}
	Etcd EtcdSpec `json:"etcd,omitzero"`
}

// ComponentsSpec sets how components are named and what ComponentsInstalled
// waits for.
type ComponentsSpec struct {
	// expected lists what must be installed. An entry is any of a component's
	// names, an API group, or a Service as namespace/name; * and ? are
	// wildcards. Installed means registered with the apiserver, not running.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	Expected []string `json:"expected,omitempty"`

	// settlePeriod is how long nothing new must have been installed.
	// +optional
	// +kubebuilder:default="0s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	SettlePeriod *metav1.Duration `json:"settlePeriod,omitempty"`

	// rules name components. They beat labels and the built-in grouping, and the
	// first rule that matches wins.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Rules []ComponentRule `json:"rules,omitempty"`
}

// ComponentRule gathers API groups and Services under one name.
//
// +kubebuilder:validation:XValidation:rule="(has(self.apiGroups) && size(self.apiGroups) > 0) || (has(self.services) && size(self.services) > 0)",message="a rule needs apiGroups or services"
type ComponentRule struct {
	// name is the component's name in the report.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
	Name string `json:"name"`

	// apiGroups are globs on API group names, such as *.example.com.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	APIGroups []string `json:"apiGroups,omitempty"`

	// services are globs on namespace/name, such as shop/*.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	Services []string `json:"services,omitempty"`
}

// FailOpenPolicy says whether a webhook with failurePolicy Ignore can hold
// the gate.
// +kubebuilder:validation:Enum=Block;Report
type FailOpenPolicy string

// The values of FailOpenPolicy.
const (
	FailOpenBlock  FailOpenPolicy = "Block"
	FailOpenReport FailOpenPolicy = "Report"
)

// UnverifiedPolicy says whether a webhook that cannot be probed blocks the
// gate.
// +kubebuilder:validation:Enum=Allow;Block
type UnverifiedPolicy string

// The values of UnverifiedPolicy.
const (
	UnverifiedAllow UnverifiedPolicy = "Allow"
	UnverifiedBlock UnverifiedPolicy = "Block"
)

// Verification is the least proof that makes a webhook Ready.
// +kubebuilder:validation:Enum=Handshake;Answer;Call
type Verification string

// The values of Verification, from the weakest to the strongest.
const (
	VerifyHandshake Verification = "Handshake"
	VerifyAnswer    Verification = "Answer"
	VerifyCall      Verification = "Call"
)

// WebhooksSpec sets what WebhooksReady judges.
type WebhooksSpec struct {
	// expected lists the webhooks that must be registered and ready. If it is
	// set, only these are judged; add "*" to judge the others too. An entry is a
	// glob on a webhook's name, its configuration's name, its Service as
	// namespace/name, or its component. It needs at least one match, and all its
	// matches must be ready. An APIService is judged only if an entry other than
	// "*" matches it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	Expected []string `json:"expected,omitempty"`

	// ignore lists webhooks that never block the gate, as globs like those of
	// expected, but not on components. A report with no latch still lists them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9*?._:/-]+$`
	Ignore []string `json:"ignore,omitempty"`

	// failOpen is Block if a broken webhook with failurePolicy Ignore blocks the
	// gate, since objects would be admitted unchecked, or Report if it does not.
	// A report with no latch lists it either way.
	// +optional
	// +kubebuilder:default=Block
	FailOpen FailOpenPolicy `json:"failOpen,omitempty"`

	// verify is the least proof that makes a webhook Ready. Handshake: verified
	// TLS with its Service and each endpoint. Answer: it also answers a dry-run
	// review of a made-up object, which the operator sends. Call: the apiserver
	// has called it with success since the report was armed. Unset means Answer
	// in a report that expects something, and otherwise Handshake.
	// +optional
	Verify Verification `json:"verify,omitempty"`

	// unverified is Block or Allow for a webhook that the operator cannot check,
	// such as one with a URL or behind a NetworkPolicy. With Block it needs a
	// successful call. Unset means Block in a report that expects something. In
	// any other, such a webhook makes WebhooksReady Unknown, unless it has a URL.
	// Allow passes neither a fault nor a failed call: only ignore does.
	// +optional
	Unverified UnverifiedPolicy `json:"unverified,omitempty"`

	// quietPeriod is how long a failed call that the operator cannot repeat makes
	// a webhook NotReady. After that it is Unverified, and still blocks the gate.
	// At most 5m.
	// +optional
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('5m')",message="quietPeriod must be at most 5m"
	QuietPeriod *metav1.Duration `json:"quietPeriod,omitempty"`
}

// EtcdSpec sets the limits of EtcdHealthy.
type EtcdSpec struct {
	// maxLatency is the wait on etcd from which a request counts as slow. The
	// default is Kubernetes' own objective for a call on a single object. At
	// least 600ms, because faster requests leave no evidence.
	// +optional
	// +kubebuilder:default="1s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('600ms')",message="maxLatency must be at least 600ms"
	MaxLatency *metav1.Duration `json:"maxLatency,omitempty"`

	// minSlowRequests is how many slow requests within the window make etcd
	// unhealthy. A request that timed out counts, whatever maxLatency is.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MinSlowRequests int64 `json:"minSlowRequests,omitempty"`

	// window is how far back EtcdHealthy looks. From 1s to 1h.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m|h)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="window must be from 1s to 1h"
	Window *metav1.Duration `json:"window,omitempty"`
}
