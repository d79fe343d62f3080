package preflight

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/kube/apiservers"
	"github.com/bootreport/bootreport/internal/kube/portforward"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// A load balancer hides its apiservers, so they are looked for on a batch of new connections. More batches follow
	// while the cluster lists apiservers that were not met. One that picks among three at random then hides one in
	// about one search of 200,000.
	connectionsPerBatch = 8
	maxBatches          = 4
	// maxUnidentified connections are kept if there is no telling where they lead.
	maxUnidentified = 4

	// The search is repeated for an apiserver that has joined, and sooner while one is missing: it may be starting, or
	// have died, and then it leaves the list within half a minute.
	searchInterval        = time.Minute
	missingSearchInterval = 5 * time.Second

	// apiServerPods are the static pods of kubeadm and RKE2.
	apiServerPods = "/api/v1/namespaces/kube-system/pods?labelSelector=component%3Dkube-apiserver"
)

// pool has a connection to each apiserver that was met.
type pool struct {
	connections []*connection
	// listed is how many the Service default/kubernetes has, or zero if that is not known.
	listed int
	// unreached are the listed addresses that gave no connection. It is empty if all apiservers were met in some way.
	unreached []string
	// notDialled is why those were not even tried, if so.
	notDialled error
}

func (p *pool) identified() bool { return p.connections[0].started != 0 }

// metAll counts the apiservers that are known to differ.
func (p *pool) metAll() bool {
	return p.listed <= 1 || (p.identified() && len(p.connections) >= p.listed)
}

func (p *pool) count() APIServers {
	if !p.identified() {
		return APIServers{Checked: max(1, p.listed-len(p.unreached)), Listed: p.listed, AtLeast: true}
	}
	return APIServers{Checked: len(p.connections), Listed: p.listed}
}

// lifetime is how long the pool is used before the next search.
func (p *pool) lifetime() time.Duration {
	if len(p.unreached) > 0 {
		return missingSearchInterval
	}
	return searchInterval
}

// noteCoverage adds to an outcome what the missing apiservers leave open. Each has its own way to a webhook, which can be broken
// while the others work. All else that was checked is the same for all of them.
func (p *pool) noteCoverage(outcome *Outcome) {
	outcome.APIServers = p.count()
	if len(p.unreached) == 0 {
		return
	}
	lists, checked := phrase.Count(p.listed, "apiserver"), outcome.APIServers.Checked
	if !outcome.guarded {
		outcome.note(fmt.Sprintf("The cluster lists %s, and only %d could be reached and checked.", lists, checked))
		return
	}
	b := Blocker{
		Outlook: Unverifiable, Subject: "the other apiservers",
		Problem: fmt.Sprintf("the cluster lists %s, and only %d could be reached and checked", lists, checked),
		Advice:  "Their calls to a webhook may fail. " + p.wayToUnreached(),
	}
	if !p.identified() {
		b.Problem = fmt.Sprintf("the cluster lists %s, and they cannot be told apart without their /metrics", lists)
		b.Advice = "Ask for get on the non-resource URL /metrics."
	}
	outcome.block(b)
}

func (p *pool) wayToUnreached() string {
	addresses := phrase.List(p.unreached, 3)
	switch {
	case errors.Is(p.notDialled, apiservers.ErrProxy):
		return "They are not dialled while a proxy is in use. Run where the cluster can be reached without HTTPS_PROXY or proxy-url."
	case errors.Is(p.notDialled, apiservers.ErrUnverified):
		return "They are dialled only with verified TLS. Use a kubeconfig with https and the cluster's CA, and without insecure-skip-tls-verify."
	case p.notDialled != nil:
		return "Only IP addresses are dialled, and the cluster lists " + addresses + ". Use a server address that leads to all of them in turn."
	}
	return "Run where " + addresses + " can be reached, " +
		"or ask for list on pods and create on pods/portforward in kube-system, if they run as pods there."
}

func (p *pool) close() {
	for _, c := range p.connections {
		c.close()
	}
}

// findAPIServers tries the cheapest way first, and stops when it has met all that are listed.
func findAPIServers(ctx context.Context, config *rest.Config, forwarder *portforward.Forwarder) (pool, error) {
	first, err := connect(ctx, config, "", dialTimeout)
	if err != nil {
		return pool{}, err
	}
	var slice discoveryv1.EndpointSlice
	// The permission is optional, since an account that deploys to one namespace rarely has it. The last line then says that the
	// cluster may have more. A control plane need not list itself either. Any other failure could hide an apiserver.
	if err := first.read(ctx, apiservers.SlicePath, &slice); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		first.close()
		return pool{}, fmt.Errorf("the list of apiservers cannot be read: %w", err)
	}
	addresses := apiservers.Listed(&slice)
	found := pool{connections: []*connection{first}, listed: len(addresses)}
	found.searchBalancer(ctx, config)
	if found.metAll() {
		return found, nil
	}
	unreached := found.connectTo(ctx, config, addresses, directDialTimeout)
	if len(unreached) > 0 && !found.metAll() {
		unreached = found.connectTo(ctx, throughPods(ctx, config, first, forwarder), unreached, dialTimeout)
	}
	if len(unreached) > 0 && !found.metAll() {
		found.unreached, found.notDialled = unreached, apiservers.CheckDial(config, unreached[0])
	}
	return found, nil
}

// searchBalancer meets the apiservers behind the configured server.
func (p *pool) searchBalancer(ctx context.Context, config *rest.Config) {
	if !p.identified() {
		p.connectTo(ctx, config, make([]string, maxUnidentified-1), dialTimeout)
		return
	}
	for range maxBatches {
		p.connectTo(ctx, config, make([]string, connectionsPerBatch), dialTimeout)
		if p.metAll() {
			return
		}
	}
	// A cloud's load balancer has an address in each zone, which may lead only to that zone's apiserver. A client keeps to
	// the first that answers.
	p.connectTo(ctx, config, addressesOfHost(ctx, config, net.DefaultResolver.LookupHost), dialTimeout)
}

// addressesOfHost returns what the configured server's name resolves to, if that is more than one address.
func addressesOfHost(ctx context.Context, config *rest.Config, lookUp func(context.Context, string) ([]string, error)) []string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	ips, err := lookUp(ctx, server.Hostname())
	if err != nil || len(ips) < 2 {
		return nil
	}
	port := server.Port()
	if port == "" {
		port = "443"
	}
	var addresses []string
	for _, ip := range ips[:min(len(ips), connectionsPerBatch)] {
		addresses = append(addresses, net.JoinHostPort(ip, port))
	}
	return addresses
}

// throughPods returns a configuration that reaches a listed address through a port forwarded to the apiserver's pod. That
// gets past a virtual IP, which leads to one apiserver only.
func throughPods(ctx context.Context, shared *rest.Config, reader *connection, forwarder *portforward.Forwarder) *rest.Config {
	var pods corev1.PodList
	_ = reader.read(ctx, apiServerPods, &pods) // The permission is optional, and a managed cluster has none.
	config := rest.CopyConfig(shared)
	config.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		ip, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.PodIP == ip })
		if i < 0 {
			return nil, fmt.Errorf("no apiserver's pod has the address %s", ip)
		}
		return forwarder.DialPod(ctx, corev1.ObjectReference{Namespace: pods.Items[i].Namespace, Name: pods.Items[i].Name}, port)
	}
	return config
}

// connectTo makes a connection for each address, where an empty one stands for the configured server. It drops those
// that lead to a known apiserver, and returns the addresses that failed or may not be dialled.
func (p *pool) connectTo(ctx context.Context, config *rest.Config, addresses []string, timeout time.Duration) (failed []string) {
	batch := make([]*connection, len(addresses))
	var running sync.WaitGroup
	for i, address := range addresses {
		running.Go(func() { batch[i], _ = connect(ctx, config, address, timeout) })
	}
	running.Wait()
	for i, c := range batch {
		switch {
		case c == nil:
			failed = append(failed, addresses[i])
		case c.started != 0 && slices.ContainsFunc(p.connections, func(known *connection) bool { return known.started == c.started }):
			c.close()
		default:
			p.connections = append(p.connections, c)
		}
	}
	return failed
}
