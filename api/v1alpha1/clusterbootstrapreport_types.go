package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterBootstrapReport tells how a cluster came up: which components were
// installed in what order, which webhooks were called before they could
// answer, and when etcd was slow. The lists in its status are history. Its
// conditions are the present, and a rollout can wait on them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cbr
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Components",type=integer,JSONPath=`.status.summary.components`,description="A latched gate counts only what it judges."
// +kubebuilder:printcolumn:name="Webhook gaps",type=integer,JSONPath=`.status.summary.webhookGaps`,description="A latched gate counts only what it judges."
// +kubebuilder:printcolumn:name="Open gaps",type=integer,JSONPath=`.status.summary.openWebhookGaps`,description="A latched gate counts only what it judges.",priority=1
// +kubebuilder:printcolumn:name="Etcd episodes",type=integer,JSONPath=`.status.summary.etcdEpisodes`,description="A latched gate counts only what it judges."
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Stuck on",type=string,JSONPath=`.status.stuck[0].root`,description="The root that blocks most.",priority=1
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterBootstrapReport struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what Ready means for this report. An empty spec gives an
	// overview of the whole cluster.
	// +optional
	// +kubebuilder:default={}
	Spec ClusterBootstrapReportSpec `json:"spec"`

	// status is what the evidence shows. Until the operator has judged the
	// report it says Ready=Unknown, so that no tool takes a new report for a
	// healthy one.
	// +optional
	// +kubebuilder:default={observedGeneration:-1,conditions:{{type:"Ready",status:"Unknown",reason:"Pending",message:"Waiting for the bootreport operator to judge this report.",lastTransitionTime:"1970-01-01T00:00:00Z"}}}
	Status ClusterBootstrapReportStatus `json:"status,omitzero"`
}

// ClusterBootstrapReportList is a list of reports.
//
// +kubebuilder:object:root=true
type ClusterBootstrapReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterBootstrapReport `json:"items"`
}
