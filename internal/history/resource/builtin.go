package resource

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func readClaim(r *Resource, f fields) {
	switch f.text("status.phase") {
	case "Bound":
		r.setReady(r.Created)
	case "Lost":
		r.fail(condition{})
		r.Failure.Own, r.Failure.Trouble = true, Trouble{Cause: v1alpha1.StuckNoVolume, Detail: "has lost its volume"}
	default:
		r.State, r.Delay = Working, delay(v1alpha1.StuckNoVolume, "is not bound to a volume", Patience)
		if class := f.text("spec.storageClassName"); class != "" {
			r.Delay.Detail += " of StorageClass " + short(class)
		}
		// A provisioner is named like ebs.csi.aws.com or rancher.io/local-path, and its workload begins with one of those words.
		if provisioner := f.texts("metadata.annotations")["volume.kubernetes.io/storage-provisioner"]; provisioner != "" {
			name, _, _ := strings.Cut(provisioner[strings.LastIndex(provisioner, "/")+1:], ".")
			r.Controller = []string{short(name)}
		}
	}
}

func readIngress(r *Resource, f fields) {
	if len(f.list("status.loadBalancer.ingress")) > 0 {
		r.setReady(r.Created)
		return
	}
	r.State, r.Since, r.ReadyAt = Working, r.Created, time.Time{}
	r.Delay = delay(v1alpha1.StuckNoAddress, "has no address from an ingress controller", Patience)
	if class := f.text("spec.ingressClassName"); class != "" {
		r.Delay.Detail += " of class " + short(class)
		r.Controller = []string{"ingress-" + short(class), short(class)}
	}
}

// networkPlugins begin the names of the usual DaemonSets that give a node its network.
var networkPlugins = []string{"cilium", "calico-node", "canal", "kube-flannel", "kindnet", "aws-node", "antrea-agent", "kube-router", "weave-net", "ovnkube-node"}

func readNode(r *Resource, f fields) {
	switch ready := conditionsOf(f).find("Ready"); ready.status {
	case "True":
		r.setReady(ready.since)
	case "Unknown":
		r.fail(ready)
		r.NodeTrouble = v1alpha1.SubNodeLost
		r.Failure.Own, r.Failure.Cause, r.Failure.Detail = true, v1alpha1.StuckNodeNotReady, "is lost: its kubelet has stopped reporting"
	default:
		r.State, r.Failure, r.NodeTrouble = Working, nil, v1alpha1.SubNodeNotReady
		r.Delay = Delay{Trouble{v1alpha1.StuckNodeNotReady, "is not ready (" + cmp.Or(ready.reason, "no status") + ")", quote(ready.message)}, Patience}
		if strings.Contains(ready.message, "NetworkReady=false") || strings.Contains(strings.ToLower(ready.message), "cni") {
			r.NodeTrouble = v1alpha1.SubNoCNI
			r.Delay.Detail, r.Controller = "is not ready: it has no working CNI plugin", networkPlugins
		}
	}
}

// LastHeartbeat is when a Node's kubelet last reported or Argo CD last compared an Application, and zero for any other object. In a
// cluster where nothing starts, these are the only times that move.
func LastHeartbeat(object *unstructured.Unstructured) (last time.Time) {
	if object.GetKind() == KindApplication {
		return fields(object.Object).time("status.reconciledAt")
	}
	if object.GetKind() != KindNode {
		return last
	}
	for _, c := range fields(object.Object).list("status.conditions") {
		last = evidence.Latest(last, c.time("lastHeartbeatTime"))
	}
	return last
}

func ofMeta(key Key, meta *metav1.ObjectMeta) *Resource {
	r := &Resource{Key: key, Origin: OriginOf(meta.Labels, meta.Annotations), Created: meta.CreationTimestamp.UTC()}
	r.setReady(r.Created)
	return r
}

// OfService is unready if it is a LoadBalancer with no address. Whether it has pods is a question for its selector.
func OfService(service *corev1.Service) *Resource {
	r := ofMeta(KeyOf(KindService, service.Namespace, service.Name), &service.ObjectMeta)
	r.Selector = service.Spec.Selector
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		r.State, r.ReadyAt = Working, time.Time{}
		r.Delay = delay(v1alpha1.StuckNoAddress, "is a LoadBalancer that nothing has given an address", Patience)
		r.Controller = []string{"metallb", "aws-load-balancer-controller", "cloud-controller-manager"}
	}
	return r
}

// OfCRD gives the kind that it serves, under DefinitionKey.
func OfCRD(crd *apiextensionsv1.CustomResourceDefinition) *Resource {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	r := ofMeta(DefinitionKey(kind), &crd.ObjectMeta)
	// Any served version will do, and the stored one needs no conversion webhook.
	served := slices.DeleteFunc(slices.Clone(crd.Spec.Versions), func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Served })
	if len(served) == 0 || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		r.State, r.ReadyAt = Working, time.Time{}
		r.Delay = delay(v1alpha1.StuckKindNotServed, "exists, but is not established or serves no version", ShortPatience)
		return r
	}
	version := served[max(0, slices.IndexFunc(served, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage }))]
	r.Definition = &Definition{
		Type:          Type{KindName(kind), schema.GroupVersionResource{Group: kind.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}},
		ClusterScoped: crd.Spec.Scope == apiextensionsv1.ClusterScoped, HasStatus: version.Subresources != nil && version.Subresources.Status != nil,
	}
	for _, v := range served {
		r.Definition.Versions = append(r.Definition.Versions, v.Name)
	}
	// No field links a kind to its controller, but the two are mostly installed together and labelled alike.
	hints := evidence.HintsOf(crd.Labels, crd.Annotations)
	project, _, _ := strings.Cut(kind.Group, ".")
	r.Controller = slices.DeleteFunc([]string{hints.App, cmp.Or(hints.Release, hints.Instance), hints.PartOf, project}, func(name string) bool { return name == "" })
	return r
}
