package coldstart

import (
	"cmp"
	"time"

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
	// workload is set if the request is for its pod.
	workload *inventory.Object
	// undecided says why the request may not be needed, or may go to no webhook.
	undecided string
	// unless is set if it is needed only if this assumption is wrong.
	unless assumption
	// namespaceLabels is nil if there is no namespace, or its labels are not known.
	objectLabels, namespaceLabels labels.Set
	// guessedLabels has the assumptions from which those come.
	guessedLabels assumption

	// guards are the webhooks that may be called for it and are down at first.
	guards   []guard
	refusals []Refusal
}

// action is all that a webhook's rules see of a request.
type action struct {
	operation   admissionmatch.Operation
	resource    schema.GroupVersionResource
	subresource string
}

func (n *need) action() action {
	return action{n.request.Operation, n.request.Resource, n.request.Subresource}
}

// deadline is how long the sender waits. The kubelet and the leaders give up on a lease sooner than the apiserver does.
func (n *need) deadline() time.Duration {
	if n.request.Resource == leases.resource {
		return 10 * time.Second
	}
	return admissionmatch.RequestDeadline
}

const create, update = admissionmatch.Create, admissionmatch.Update

// anyNode stands for the name of a node.
const anyNode = "node"

var (
	kubelet           = user("system:node:"+anyNode, "system:nodes")
	joiningKubelet    = user("system:bootstrap:000000", "system:bootstrappers")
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

func targetOf(apiVersion, resource, kind string) target {
	versioned := schema.FromAPIVersionAndKind(apiVersion, kind)
	return target{resource: versioned.GroupVersion().WithResource(resource), kind: versioned}
}

func (t target) sub(subresource string, kind schema.GroupVersionKind) target {
	return target{t.resource, subresource, kind}
}

var (
	nodes           = targetOf("v1", "nodes", "Node")
	csiNodes        = targetOf("storage.k8s.io/v1", "csinodes", "CSINode")
	signingRequests = targetOf("certificates.k8s.io/v1", "certificatesigningrequests", "CertificateSigningRequest")
	accessReviews   = targetOf("authorization.k8s.io/v1", "subjectaccessreviews", "SubjectAccessReview")
	leases          = targetOf("coordination.k8s.io/v1", "leases", "Lease")
	pods            = targetOf("v1", "pods", "Pod")
	endpointSlices  = targetOf("discovery.k8s.io/v1", "endpointslices", "EndpointSlice")
	bindings        = pods.sub("binding", corev1.SchemeGroupVersion.WithKind("Binding"))
	tokens          = targetOf("v1", "serviceaccounts", "").sub("token", authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"))
)

// newNeed is for a request of whose object only the metadata is known.
func newNeed(purpose string, by *authenticationv1.UserInfo, operation admissionmatch.Operation, to target, metadata metav1.ObjectMeta) *need {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(to.kind)
	object.SetNamespace(metadata.Namespace)
	object.SetName(metadata.Name)
	object.SetLabels(metadata.Labels)
	n := &need{purpose: purpose, objectLabels: metadata.Labels, request: admissionmatch.Request{
		Operation: operation, Resource: to.resource, Subresource: to.subresource, Kind: to.kind,
		Namespace: metadata.Namespace, Name: metadata.Name, Object: object, MetadataOnly: true, User: by,
	}}
	if to.resource == nodes.resource {
		n.guessedLabels = nodeNotOptedIn
	}
	if operation == update {
		n.request.OldObject = object
	}
	return n
}

// clusterNeeds are those of any pod: a node that is ready, and controllers that work.
func clusterNeeds() []*need {
	node := metav1.ObjectMeta{Name: anyNode, Labels: map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelHostname: anyNode,
	}}
	heartbeat := metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: anyNode}
	csiNode, signingRequest := metav1.ObjectMeta{Name: anyNode}, metav1.ObjectMeta{Name: "csr-00000"}
	system := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
	}
	signer := controller("certificate")
	// kube-controller-manager approves a node's certificate only after it has asked whether the sender may have one.
	review := newNeed("a node's right to a certificate to be checked", signer, create, accessReviews, metav1.ObjectMeta{})
	review.undecided = "from Kubernetes 1.37, the apiserver by default keeps this request from all webhooks"
	return []*need{
		newNeed("a node to register", kubelet, create, nodes, node),
		newNeed("a node to report that it is ready", kubelet, update, nodes.sub("status", nodes.kind), node),
		newNeed("a new node to lose its not-ready taint", controller("node"), update, nodes, node),
		// The kubelet reports NotReady until it has written this, and exits if that keeps failing.
		newNeed("a node to create its CSINode", kubelet, create, csiNodes, csiNode),
		newNeed("a node to update its CSINode", kubelet, update, csiNodes, csiNode),
		newNeed("a node to ask for its certificate", joiningKubelet, create, signingRequests, signingRequest),
		newNeed("a node's certificate to be approved", signer, update, signingRequests.sub("approval", signingRequests.kind), signingRequest),
		newNeed("a node's certificate to be issued", signer, update, signingRequests.sub("status", signingRequests.kind), signingRequest),
		review,
		newNeed("a node to get its lease", kubelet, create, leases, heartbeat),
		newNeed("a node to renew its lease", kubelet, update, leases, heartbeat),
		newNeed("kube-controller-manager to become leader", controllerManager, update, leases, system("kube-controller-manager")),
		newNeed("kube-controller-manager to get its controllers' tokens", controllerManager, create, tokens, system("replicaset-controller")),
		newNeed("kube-scheduler to become leader", scheduler, update, leases, system("kube-scheduler")),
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
	made := cmp.Or(makers[workload.Kind.Kind], makers["Deployment"])
	pod := metav1.ObjectMeta{
		Namespace: workload.Namespace, Name: workload.Name + "-0", Labels: labels.Merge(workload.Pod.Labels, labels.Set{made.revisionLabel: "0"}),
	}
	creation := newNeed(subject+" to be created", controller(made.controller), create, pods, pod)
	if template := workload.Pod.Template(); template != nil {
		creation.request.Object, creation.request.MetadataOnly = podFrom(template, pod, made.owner), false
	}
	if made.generatesName {
		unnamed := creation.request
		unnamed.Name, unnamed.Object = "", unnamed.Object.DeepCopy()
		unnamed.Object.SetName("")
		creation.unnamed = &unnamed
	}
	status := newNeed(subject+" to report that it is ready", kubelet, update, pods.sub("status", pods.kind), pod)
	creation.workload, status.workload = workload, workload
	account := metav1.ObjectMeta{Namespace: pod.Namespace, Name: cmp.Or(workload.Pod.Account, "default")}
	return []*need{
		creation,
		newNeed(subject+" to be bound to a node", scheduler, create, bindings, metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}),
		newNeed(subject+" to get its token", kubelet, create, tokens, account),
		status,
	}
}

func endpointNeed(service *inventory.Object) *need {
	sliceLabels := labels.Merge(service.Labels, labels.Set{
		discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: "endpointslice-controller.k8s.io",
	})
	return newNeed("its pod to become an endpoint", controller("endpointslice"), update, endpointSlices,
		metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name + "-0", Labels: sliceLabels})
}
