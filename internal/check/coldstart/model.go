package coldstart

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/phrase"
)

// server is a Service that runs in the cluster and answers for one or more webhooks.
type server struct {
	index   int
	service types.NamespacedName
	needs   []*need
}

type webhook struct {
	*inventory.Webhook
	// server is nil if it is outside the cluster.
	server *server
}

// guard is a webhook that may be called for a need.
type guard struct {
	*webhook
	// undecided says why that is not known, if it is not.
	undecided string
}

// model is what each server needs, and which webhooks guard that.
type model struct {
	in       *inventory.Inventory
	objects  []*inventory.Object
	servers  []*server
	webhooks []*webhook
	// needs has each need once.
	needs []*need

	assumptions []string
	// The names of what was assumed, by the kind of assumption.
	outside, unseenServers, unseenNamespaces sets.Set[string]
}

func newModel(ctx context.Context, in *inventory.Inventory) *model {
	m := &model{in: in, objects: in.Objects(), outside: sets.New[string](), unseenServers: sets.New[string](), unseenNamespaces: sets.New[string]()}
	shared := m.sharedNeeds()
	byService := map[types.NamespacedName]*server{}
	for _, w := range in.Webhooks() {
		s, known := byService[w.ServedBy]
		if !known {
			s = m.addServer(w.ServedBy, shared)
			byService[w.ServedBy] = s
		}
		if s == nil {
			m.outside.Insert(w.Name)
		}
		m.webhooks = append(m.webhooks, &webhook{w, s})
	}
	m.findGuards(ctx, slices.Concat(shared.cluster, shared.cni, shared.proxy))

	m.assumeOf(slowOnLeases(shared.cluster), "These fail-open webhooks guard the leases of nodes or leaders, which give up after 10s. "+
		"Their calls are assumed to fail at once; if they hang, the cluster locks up. Exempt the leases from: %s.")
	m.assumeOf(m.outside, "These webhooks are served from outside the cluster's pods, and are assumed to stay up: %s.")
	m.assumeOf(m.unseenServers, "No pod or running workload was found behind these Services. Each is assumed to have an ordinary pod in its namespace: %s.")
	m.assumeOf(m.unseenNamespaces, "These namespaces were not found, and are assumed to have no label but their name: %s.")
	return m
}

func (m *model) assumeOf(names sets.Set[string], format string) {
	const namesShown = 10
	if len(names) > 0 {
		m.assume(fmt.Sprintf(format, phrase.List(sets.List(names), namesShown)))
	}
}

// sharedNeeds are those that many servers have.
type sharedNeeds struct{ cluster, cni, proxy []*need }

// These are the names of DaemonSets.
var (
	// proxyReplacers are the CNIs that can do without kube-proxy.
	proxyReplacers = []string{"cilium", "anetd", "ovnkube-node", "kube-router"}
	// cniNames are for the CNIs that do not mount the usual folders.
	cniNames = append([]string{"calico-node", "canal", "aws-node", "kube-flannel-ds", "kindnet", "antrea-agent", "weave-net"}, proxyReplacers...)
	// chainedPlugin mounts those folders, but gives no pod its network.
	chainedPlugin = regexp.MustCompile(`istio|linkerd|kuma|multus|whereabouts|sriov`)
)

func (m *model) sharedNeeds() sharedNeeds {
	shared := sharedNeeds{cluster: clusterNeeds()}
	var replacer string
	for _, o := range m.objects {
		switch {
		case o.Pod == nil || o.Kind.Kind != "DaemonSet" || chainedPlugin.MatchString(o.Name):
		case strings.HasPrefix(o.Name, "kube-proxy"):
			shared.proxy = append(shared.proxy, podNeeds("a pod of "+o.String(), o)...)
		case (o.Pod.HostNetwork && o.Pod.MountsCNI) || slices.Contains(cniNames, o.Name):
			shared.cni = append(shared.cni, podNeeds("a pod of the CNI ("+o.String()+")", o)...)
			if slices.Contains(proxyReplacers, o.Name) {
				replacer = o.Name
			}
		}
	}
	complete := m.in.Live && len(m.in.Unread) == 0
	switch {
	case shared.cni != nil:
	case complete:
		m.assume("The cluster has no DaemonSet of a CNI. The pod network is assumed to need no pod, as on k3s.")
	default:
		m.assume("No CNI was found. It is assumed to be a DaemonSet in kube-system, with no label that a webhook selects. Add its manifests to be sure.")
		shared.cni = podNeeds("a pod of the CNI (assumed to be in kube-system)", assumedPod("DaemonSet", metav1.NamespaceSystem, "cni", nil))
	}
	switch {
	case shared.proxy != nil || complete:
	case replacer != "":
		m.assume("No kube-proxy was found. It is assumed that " + replacer + " replaces it.")
	default:
		m.assume("No kube-proxy was found. It is assumed to be a DaemonSet in kube-system.")
		proxy := assumedPod("DaemonSet", metav1.NamespaceSystem, "kube-proxy", map[string]string{"k8s-app": "kube-proxy"})
		shared.proxy = podNeeds("a pod of kube-proxy (assumed to be in kube-system)", proxy)
	}
	return shared
}

func (m *model) assume(text string) { m.assumptions = append(m.assumptions, text) }

// leasePatience is how long the kubelet and the leaders wait for a write of their lease, at most.
const leasePatience = 10 * time.Second

// slowOnLeases returns the fail-open webhooks that would cost a node or a leader its lease if their calls hung.
func slowOnLeases(needs []*need) sets.Set[string] {
	names := sets.New[string]()
	for _, n := range needs {
		open := slices.DeleteFunc(slices.Clone(n.guards), func(g guard) bool { return !g.FailsOpen() })
		if n.request.Resource == leases.resource && delay(open) >= leasePatience {
			for _, g := range open {
				names.Insert(g.Name)
			}
		}
	}
	return names
}

func assumedPod(kind, namespace, name string, labels map[string]string) *inventory.Object {
	return &inventory.Object{
		Kind: schema.GroupVersionKind{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Pod: &inventory.Pod{Labels: labels},
	}
}

// addServer returns nil if no pod of the cluster is behind the Service.
func (m *model) addServer(name types.NamespacedName, shared sharedNeeds) *server {
	service := m.in.Find(inventory.ServiceKind, name.Namespace, name.Name)
	if name.Name == "" || name.String() == "default/kubernetes" || (service != nil && len(service.Selector) == 0) {
		return nil
	}
	var workload *inventory.Object
	if service == nil {
		service = &inventory.Object{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	} else {
		workload = inventory.Behind(service, m.objects)
	}
	subject := "its pod"
	if workload == nil {
		m.unseenServers.Insert(name.String())
		workload = assumedPod("Deployment", name.Namespace, name.Name, service.Selector)
	} else if workload.Kind.Kind != "Pod" {
		subject = "a pod of " + workload.String()
	}
	s := &server{index: len(m.servers), service: name, needs: podNeeds(subject, workload)}
	// A node is not ready until it has a pod network, even for pods that would not use it.
	if !workload.Pod.HostNetwork || !workload.Pod.RunsOnUnreadyNode {
		s.needs = append(s.needs, shared.cni...)
	}
	s.needs = slices.Concat(s.needs, shared.proxy, shared.cluster, []*need{endpointNeed(service)})
	m.servers = append(m.servers, s)
	return s
}

func (m *model) findGuards(ctx context.Context, shared []*need) {
	seen := sets.New(shared...)
	m.needs = shared
	for _, s := range m.servers {
		for _, n := range s.needs {
			if !seen.Has(n) {
				seen.Insert(n)
				m.needs = append(m.needs, n)
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range m.needs {
		n.request.NamespaceObject = m.namespace(n.request.Namespace)
		if n.unnamed != nil {
			n.unnamed.NamespaceObject = n.request.NamespaceObject
		}
		group.Go(func() error {
			m.match(ctx, n)
			return nil
		})
	}
	_ = group.Wait() // Nothing in it fails.
}

func (m *model) namespace(name string) *metav1.ObjectMeta {
	found := m.in.Namespace(name)
	// A cluster's namespaces have labels, whether or not we may read them.
	if found != nil || name == "" || m.in.Live && len(m.in.Unread) > 0 {
		return found
	}
	m.unseenNamespaces.Insert(name)
	return &metav1.ObjectMeta{Name: name}
}

// match sets a need's guards and refusals.
func (m *model) match(ctx context.Context, n *need) {
	for _, w := range m.webhooks {
		request := n.request
		if n.unnamed != nil && w.Mutates() {
			request = *n.unnamed
		}
		result := w.Match(ctx, &request)
		// A webhook that picks among the nodes may pick any of them, whatever it makes of our example.
		if request.Resource == nodes.resource && w.Names(nodes.resource.Resource) && result.Answer == admissionmatch.No {
			request.Anonymous = true
			result = w.Match(ctx, &request)
		}
		if result.Rejected {
			n.refusals = append(n.refusals, Refusal{Webhook: w.Name, Needs: n.purpose, Reason: result.Reason})
		}
		if (result.Answer != admissionmatch.No || result.Rejected) && w.server != nil {
			n.guards = append(n.guards, guard{w, result.Reason})
		}
	}
}

// refusals has the first of each webhook.
func (m *model) refusals() []Refusal {
	all, named := []Refusal{}, sets.New[string]()
	for _, n := range m.needs {
		for _, refusal := range n.refusals {
			if !named.Has(refusal.Webhook) {
				named.Insert(refusal.Webhook)
				all = append(all, refusal)
			}
		}
	}
	return all
}
