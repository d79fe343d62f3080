package coldstart

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// This file lists the requests that must be admitted for a server to run.

// need is one such request.
type need struct {
	// purpose completes "The server needs ...".
	purpose string
	request admissionmatch.Request
	// unnamed is the request as a mutating webhook gets it, if that is before its name is generated.
	unnamed *admissionmatch.Request
	// guards are the webhooks that may be called for it and are down at first.
	guards   []guard
	refusals []Refusal
}

// anyNode stands for the name of a node.
const anyNode = "node"

var (
	kubelet           = user("system:node:"+anyNode, "system:nodes")
	scheduler         = user("system:kube-scheduler")
	controllerManager = user("system:kube-controller-manager")
)

func user(name string, groups ...string) *authenticationv1.UserInfo {
	return &authenticationv1.UserInfo{Username: name, Groups: append(groups, "system:authenticated")}
}

func controller(name string) *authenticationv1.UserInfo {
	return user("system:serviceaccount:kube-system:"+name+"-controller", "system:serviceaccounts", "system:serviceaccounts:kube-system")
}

// target is where a request goes, and the kind of what it sends.
type target struct {
	resource    schema.GroupVersionResource
	subresource string
	kind        schema.GroupVersionKind
}

func targetOf(group, resource, kind string) target {
	version := schema.GroupVersion{Group: group, Version: "v1"}
	return target{resource: version.WithResource(resource), kind: version.WithKind(kind)}
}

func (t target) sub(subresource string, kind schema.GroupVersionKind) target {
	return target{t.resource, subresource, kind}
}

var (
	nodes          = targetOf("", "nodes", "Node")
	leases         = targetOf("coordination.k8s.io", "leases", "Lease")
	pods           = targetOf("", "pods", "Pod")
	endpointSlices = targetOf(discoveryv1.GroupName, "endpointslices", "EndpointSlice")
	bindings       = pods.sub("binding", corev1.SchemeGroupVersion.WithKind("Binding"))
	tokens         = targetOf("", "serviceaccounts", "").sub("token", authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"))
)

// newNeed is for a request of whose object only the metadata is known.
func newNeed(purpose string, by *authenticationv1.UserInfo, operation admissionmatch.Operation, to target, metadata metav1.ObjectMeta) *need {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(to.kind)
	object.SetNamespace(metadata.Namespace)
	object.SetName(metadata.Name)
	object.SetLabels(metadata.Labels)
	n := &need{purpose: purpose, request: admissionmatch.Request{
		Operation: operation, Resource: to.resource, Subresource: to.subresource, Kind: to.kind,
		Namespace: metadata.Namespace, Name: metadata.Name, Object: object, MetadataOnly: true, User: by,
	}}
	if operation == admissionmatch.Update {
		n.request.OldObject = object
	}
	return n
}

// clusterNeeds are those of any pod: a node that is ready, and controllers that work.
func clusterNeeds() []*need {
	const create, update = admissionmatch.Create, admissionmatch.Update
	node := metav1.ObjectMeta{Name: anyNode, Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelHostname: anyNode}}
	heartbeat := metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: anyNode}
	leader := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
	}
	return []*need{
		newNeed("a node to register", kubelet, create, nodes, node),
		newNeed("a node to report that it is ready", kubelet, update, nodes.sub("status", nodes.kind), node),
		newNeed("a new node to lose its not-ready taint", controller("node"), update, nodes, node),
		newNeed("a node to get its lease", kubelet, create, leases, heartbeat),
		newNeed("a node to renew its lease", kubelet, update, leases, heartbeat),
		newNeed("kube-controller-manager to become leader", controllerManager, update, leases, leader("kube-controller-manager")),
		newNeed("kube-scheduler to become leader", scheduler, update, leases, leader("kube-scheduler")),
	}
}

// maker is how the pods of a kind of workload are made.
type maker struct {
	owner, controller, revisionLabel string
	generatesName                    bool
}

var makers = map[string]maker{
	"Deployment":  {"ReplicaSet", "replicaset", appsv1.DefaultDeploymentUniqueLabelKey, true},
	"DaemonSet":   {"DaemonSet", "daemon-set", appsv1.ControllerRevisionHashLabelKey, true},
	"StatefulSet": {"StatefulSet", "statefulset", appsv1.ControllerRevisionHashLabelKey, false},
}

// podNeeds are those of one pod of a workload. subject names it, as in "a pod of DaemonSet kube-system/cilium".
func podNeeds(subject string, workload *inventory.Object) []*need {
	const create, update = admissionmatch.Create, admissionmatch.Update
	made := cmp.Or(makers[workload.Kind.Kind], makers["Deployment"])
	pod := metav1.ObjectMeta{
		Namespace: workload.Namespace, Name: workload.Name + "-0", Labels: labels.Merge(workload.Pod.Labels, labels.Set{made.revisionLabel: "0"}),
	}
	creation := newNeed(subject+" to be created", controller(made.controller), create, pods, pod)
	account := "default"
	if template := workload.Pod.Template(); template != nil {
		creation.request.Object, creation.request.MetadataOnly = podFrom(template, pod, made.owner), false
		account, _, _ = unstructured.NestedString(creation.request.Object.Object, "spec", "serviceAccountName")
	}
	if made.generatesName {
		unnamed := creation.request
		unnamed.Name, unnamed.Object = "", unnamed.Object.DeepCopy()
		unnamed.Object.SetName("")
		creation.unnamed = &unnamed
	}
	return []*need{
		creation,
		newNeed(subject+" to be bound to a node", scheduler, create, bindings, metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}),
		newNeed(subject+" to get its token", kubelet, create, tokens, metav1.ObjectMeta{Namespace: pod.Namespace, Name: account}),
		newNeed(subject+" to report that it is ready", kubelet, update, pods.sub("status", pods.kind), pod),
	}
}

func endpointNeed(service *inventory.Object) *need {
	sliceLabels := labels.Merge(service.Labels, labels.Set{
		discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: "endpointslice-controller.k8s.io",
	})
	return newNeed("its pod to become an endpoint", controller("endpointslice"), admissionmatch.Update, endpointSlices,
		metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name + "-0", Labels: sliceLabels})
}
