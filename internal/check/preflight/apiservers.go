package preflight

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/rest"
)

const (
	// A load balancer hides its apiservers, so they are looked for on a batch of new connections. More batches follow
	// while the cluster lists apiservers that were not met.
	connectionsPerBatch = 8
	maxBatches          = 4
	// maxUnidentified connections are kept if there is no telling where they lead.
	maxUnidentified = 4
	maxListed       = 64
)

// apiservers has a connection to each apiserver that was met. Each has counters of its own, and its own way to a webhook.
type apiservers struct {
	connections []*connection
	// listed is how many the Service default/kubernetes has, or zero if that is not known.
	listed int
}

func (a *apiservers) identified() bool { return a.connections[0].started != 0 }

func (a *apiservers) close() {
	for _, c := range a.connections {
		c.close()
	}
}

func findAPIServers(ctx context.Context, config *rest.Config) (apiservers, error) {
	first, err := connect(ctx, config, "")
	if err != nil {
		return apiservers{}, err
	}
	addresses := listedAddresses(ctx, first)
	found := apiservers{connections: []*connection{first}, listed: len(addresses)}
	if !found.identified() {
		found.connectTo(ctx, config, make([]string, maxUnidentified-1))
		return found, nil
	}
	for range maxBatches {
		found.connectTo(ctx, config, make([]string, connectionsPerBatch))
		if len(found.connections) >= found.listed {
			return found, nil
		}
	}
	if mayDialAddresses(config) {
		found.connectTo(ctx, config, addresses)
	}
	return found, nil
}

// connectTo makes a connection for each address, where an empty one stands for the configured server. It drops those
// that lead to a known apiserver, and those that fail: an apiserver that is down takes no manifests.
func (a *apiservers) connectTo(ctx context.Context, config *rest.Config, addresses []string) {
	batch := make([]*connection, len(addresses))
	var running sync.WaitGroup
	for i, address := range addresses {
		running.Go(func() { batch[i], _ = connect(ctx, config, address) })
	}
	running.Wait()
	for _, c := range batch {
		switch {
		case c == nil:
		case c.started != 0 && slices.ContainsFunc(a.connections, func(known *connection) bool { return known.started == c.started }):
			c.close()
		default:
			a.connections = append(a.connections, c)
		}
	}
}

func listedAddresses(ctx context.Context, c *connection) []string {
	var slice discoveryv1.EndpointSlice
	err := c.read(ctx, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes", &slice)
	if err != nil || len(slice.Ports) == 0 || slice.Ports[0].Port == nil {
		return nil
	}
	var addresses []string
	for _, endpoint := range slice.Endpoints {
		if len(endpoint.Addresses) > 0 && len(addresses) < maxListed {
			addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[0].Port))))
		}
	}
	return addresses
}

// mayDialAddresses is false unless the server at an address has to show the apiserver's certificate. From outside the
// cluster the address may be a stranger's, who must not be sent the caller's credentials.
func mayDialAddresses(config *rest.Config) bool {
	return rest.IsConfigTransportTLS(*config) && !config.Insecure && !usesProxy(config)
}

// usesProxy is true if the dialer is used to reach a proxy, and not the apiserver.
func usesProxy(config *rest.Config) bool {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil || config.Proxy != nil {
		return true
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: server})
	return proxy != nil || err != nil
}
