package coldstart

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// This file finds the pods that stand between a new node and a webhook that answers.

// platform has the needs that many servers share.
type platform struct {
	// always are those of every server.
	always []*need
	// readyNode are those of a server that has to wait for a node with a pod network.
	readyNode []*need
}

// knownCNI is what is known of a CNI from the name of its DaemonSet.
type knownCNI struct {
	replacesProxy bool
	// helper is a Deployment in the same namespace, without which the DaemonSet's pods do not get ready.
	helper string
	// writes are the kinds without a namespace that it must write before a new node has a pod network.
	writes []target
	// undecided says why it may not have to.
	undecided string
}

var (
	cilium = knownCNI{replacesProxy: true, helper: "cilium-operator", writes: []target{
		targetOf("cilium.io/v2", "ciliumnodes", "CiliumNode"), targetOf("cilium.io/v2", "ciliumidentities", "CiliumIdentity"),
	}}
	calico = knownCNI{
		helper: "calico-typha", undecided: "Calico writes these only if it assigns the pods' addresses",
		// It keeps them in one group or the other, depending on which of its two sets of CRDs is installed.
		writes: slices.Concat(calicoAddresses("crd.projectcalico.org/v1"), calicoAddresses("projectcalico.org/v3")),
	}
	knownCNIs = map[string]knownCNI{
		"cilium": cilium, "anetd": cilium, "calico-node": calico, "canal": {helper: calico.helper},
		"ovnkube-node": {replacesProxy: true, helper: "ovnkube-control-plane"}, "kube-router": {replacesProxy: true},
		"antrea-agent": {helper: "antrea-controller"}, "aws-node": {}, "kube-flannel-ds": {}, "kindnet": {}, "weave-net": {},
	}

	// chainedPlugin mounts a CNI's folders, but gives no pod its network.
	chainedPlugin = regexp.MustCompile(`istio|linkerd|kuma|multus|whereabouts|sriov`)
	// tunnel carries the apiserver's calls into the cluster, where the control plane is on another network.
	tunnel = regexp.MustCompile(`(^|-)(konnectivity-agent|vpn-shoot)$`)
	// cloudController takes the "uninitialized" taint off a new node.
	cloudController = regexp.MustCompile(`(^|-)cloud-(controller|node)-manager$`)

	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
)

func calicoAddresses(apiVersion string) []target {
	return []target{
		targetOf(apiVersion, "ipamblocks", "IPAMBlock"), targetOf(apiVersion, "ipamhandles", "IPAMHandle"),
		targetOf(apiVersion, "blockaffinities", "BlockAffinity"),
	}
}

// otherNamespace stands for a namespace that no selector names.
const otherNamespace = "any-other-namespace"

func (m *model) findPlatform() platform {
	p := platform{always: clusterNeeds()}
	var cnis, proxies, tunnels []*inventory.Object
	for _, o := range m.objects {
		if o.Pod == nil || o.Kind.Kind == "Pod" || o.ScaledToZero {
			continue
		}
		_, isKnownCNI := knownCNIs[o.Name]
		switch {
		case o.Namespace != metav1.NamespaceSystem && m.in.Find(deploymentKind, o.Namespace, "kube-apiserver") != nil:
			// It belongs to the hosted control plane of another cluster.
		case tunnel.MatchString(o.Name) || tunnel.MatchString(o.Pod.Labels["k8s-app"]):
			tunnels = append(tunnels, o)
		case cloudController.MatchString(o.Name):
			p.readyNode = append(p.readyNode, podNeeds("a pod of the cloud's node controller ("+o.String()+")", o)...)
		case o.Kind.Kind != "DaemonSet" || chainedPlugin.MatchString(o.Name):
		case strings.HasPrefix(o.Name, "kube-proxy"):
			proxies = append(proxies, o)
		case isKnownCNI || o.Pod.HostNetwork && o.Pod.MountsCNI:
			cnis = append(cnis, o)
		}
	}
	cnis = append(cnis, m.madeByOperators(cnis)...)
	p.readyNode = append(m.cniNeeds(cnis), p.readyNode...)
	p.always = slices.Concat(m.proxyNeeds(proxies, cnis), p.always, m.tunnelNeeds(tunnels))
	if slices.ContainsFunc(tunnels, needsReadyNode) {
		p.always, p.readyNode = append(p.readyNode, p.always...), nil
	}
	return p
}

// needsReadyNode holds for a pod on the host's network too, since a node is not ready until it has a pod network.
func needsReadyNode(workload *inventory.Object) bool {
	return !workload.Pod.HostNetwork || !workload.Pod.RunsOnUnreadyNode
}

// madeByOperators returns the DaemonSets that are not there yet, and that an operator will make.
func (m *model) madeByOperators(cnis []*inventory.Object) (made []*inventory.Object) {
	for _, o := range m.objects {
		var namespace, name string
		switch kind := o.Kind.GroupKind(); {
		case kind.String() == "Installation.operator.tigera.io", kind == deploymentKind && o.Name == "tigera-operator":
			namespace, name = "calico-system", "calico-node"
		case kind.String() == "CiliumConfig.cilium.io" && o.Namespace != "":
			namespace, name = o.Namespace, "cilium"
		default:
			continue
		}
		if !slices.ContainsFunc(slices.Concat(cnis, made), func(cni *inventory.Object) bool { return cni.Name == name }) {
			daemonSet := m.assumedPod("DaemonSet", namespace, name, map[string]string{"k8s-app": name})
			m.notes = append(m.notes, "An operator makes the CNI's pods. They are assumed to be those of "+daemonSet.String()+".")
			made = append(made, daemonSet)
		}
	}
	return made
}

func (m *model) cniNeeds(cnis []*inventory.Object) (needs []*need) {
	elsewhere := func(made assumption) []*need {
		return onlyIfWrong(made, podNeeds("a pod of the CNI", m.assumedPod("DaemonSet", otherNamespace, "cni", nil)))
	}
	for _, o := range cnis {
		needs = slices.Concat(needs, podNeeds("a pod of the CNI ("+o.String()+")", o), m.knownCNINeeds(o))
		if m.placedByGuess.Has(o) {
			m.assumed.add(cniPlacedRight, o.String())
			needs = append(needs, elsewhere(cniPlacedRight)...)
		}
	}
	switch {
	case len(cnis) > 0:
	case m.isComplete():
		m.assumed.add(cniHasNoPod)
		for _, o := range m.objects {
			if o.Kind.Kind == "DaemonSet" && o.Pod != nil && o.Pod.HostNetwork && !chainedPlugin.MatchString(o.Name) {
				needs = append(needs, onlyIfWrong(cniHasNoPod, podNeeds("a pod of "+o.String(), o))...)
			}
		}
	default:
		m.assumed.add(cniInKubeSystem)
		needs = podNeeds("a pod of the CNI (assumed to be in kube-system)", m.assumedPod("DaemonSet", metav1.NamespaceSystem, "cni", nil))
		needs = append(needs, elsewhere(cniInKubeSystem)...)
	}
	return needs
}

func (m *model) knownCNINeeds(daemonSet *inventory.Object) (needs []*need) {
	known := knownCNIs[daemonSet.Name]
	helper := m.in.Find(deploymentKind, daemonSet.Namespace, known.helper)
	if helper == nil && m.assumedPods.Has(daemonSet) {
		helper = m.assumedPod("Deployment", daemonSet.Namespace, known.helper, map[string]string{"k8s-app": known.helper})
	}
	if helper != nil && !helper.ScaledToZero {
		needs = podNeeds("a pod of the CNI ("+helper.String()+")", helper)
	}
	for _, kind := range known.writes {
		for _, operation := range []admissionmatch.Operation{create, update} {
			// The sender is left open: it is the agent, the helper or the plugin on the node.
			n := newNeed("the CNI to write its "+kind.kind.Kind, nil, operation, kind, metav1.ObjectMeta{Name: anyNode})
			n.undecided = known.undecided
			needs = append(needs, n)
		}
	}
	return needs
}

func (m *model) proxyNeeds(proxies, cnis []*inventory.Object) (needs []*need) {
	for _, o := range proxies {
		needs = append(needs, podNeeds("a pod of "+o.String(), o)...)
	}
	if len(proxies) > 0 || m.isComplete() {
		return needs
	}
	proxy := m.assumedPod("DaemonSet", metav1.NamespaceSystem, "kube-proxy", map[string]string{"k8s-app": "kube-proxy"})
	if at := slices.IndexFunc(cnis, func(cni *inventory.Object) bool { return knownCNIs[cni.Name].replacesProxy }); at >= 0 {
		m.assumed.add(proxyReplaced, cnis[at].Name)
		return onlyIfWrong(proxyReplaced, podNeeds("a pod of kube-proxy", proxy))
	}
	m.notes = append(m.notes, "No kube-proxy was found. It is assumed to be a DaemonSet in kube-system.")
	return podNeeds("a pod of kube-proxy (assumed to be in kube-system)", proxy)
}

func (m *model) tunnelNeeds(tunnels []*inventory.Object) (needs []*need) {
	for _, o := range tunnels {
		needs = append(needs, podNeeds("a pod of the apiserver's tunnel ("+o.String()+")", o)...)
	}
	if len(tunnels) > 0 || m.isComplete() {
		return needs
	}
	const name = "konnectivity-agent"
	m.assumed.add(noTunnel)
	// GKE's pods have the first label, and AKS's the second.
	agent := m.assumedPod("Deployment", metav1.NamespaceSystem, name, map[string]string{"k8s-app": name, "app": name})
	return onlyIfWrong(noTunnel, podNeeds("a pod of "+name, agent))
}

func onlyIfWrong(made assumption, needs []*need) []*need {
	for _, n := range needs {
		n.unless = made
	}
	return needs
}
