// Package v1alpha1 holds the ClusterBootstrapReport API.
//
// +kubebuilder:object:generate=true
// +groupName=bootreport.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Kind is the kind of a report.
	Kind = "ClusterBootstrapReport"
	// Resource is the name of reports in API paths and RBAC rules.
	Resource = "clusterbootstrapreports"
	// DefaultReportName is the overview that the manager creates.
	DefaultReportName = "cluster"
)

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "bootreport.dev", Version: "v1alpha1"}

// AddToScheme registers the types of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ClusterBootstrapReport{}, &ClusterBootstrapReportList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
