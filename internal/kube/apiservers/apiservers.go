// Package apiservers reaches the apiservers of a cluster one by one. Each has counters of its own, and its own way to a
// webhook, and the configured host may be a load balancer that hides them.
package apiservers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/rest"
)

// SlicePath is where the apiservers list themselves: the EndpointSlice of the Service default/kubernetes.
const SlicePath = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"

// maxListed is more than any control plane has. It bounds the connections that a wrong slice can cause.
const maxListed = 64

// Listed returns the addresses in the slice at SlicePath, each with its port. A managed control plane may list only its load
// balancer, which then counts as one apiserver.
func Listed(slice *discoveryv1.EndpointSlice) []string {
	if len(slice.Ports) == 0 || slice.Ports[0].Port == nil {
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

// The reasons for which an apiserver's own address is not dialled.
var (
	ErrNotIP      = errors.New("an apiserver's own address is dialled only if it is an IP")
	ErrUnverified = errors.New("an apiserver's own address is dialled only with verified TLS")
	ErrProxy      = errors.New("an apiserver's own address is not dialled if there is a proxy")
)

// CheckDial returns nil if address is an IP:port at which a server would have to show the apiserver's certificate. The
// address comes from the cluster's objects, and from outside the cluster it may be a stranger's, who must not be sent the
// caller's credentials.
func CheckDial(config *rest.Config, address string) error {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return ErrNotIP
	}
	host, _, err := rest.DefaultServerUrlFor(config)
	// There is no telling what a custom transport verifies.
	if err != nil || host.Scheme != "https" || config.Insecure || config.Transport != nil {
		return ErrUnverified
	}
	// With a proxy, the dialer is used to reach that, and the address would be sent the proxy's credentials.
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: host}); config.Proxy != nil || proxy != nil || err != nil {
		return ErrProxy
	}
	return nil
}

// ErrNoConnection marks a failure to connect to an apiserver's own address.
var ErrNoConnection = errors.New("no connection")

// Config returns a configuration whose client shares no connection with another. It connects to address, or to the
// configured host if that is empty, and verifies the certificate as for that host. An address must pass CheckDial.
func Config(shared *rest.Config, address string, dialTimeout time.Duration) (*rest.Config, error) {
	if err := CheckDial(shared, address); address != "" && err != nil {
		return nil, err
	}
	config, dial := rest.CopyConfig(shared), shared.Dial
	if dial == nil {
		dial = (&net.Dialer{}).DialContext
	}
	// client-go shares one transport between equal configurations, unless they have a dialer.
	config.Dial = func(ctx context.Context, network, host string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if address == "" {
			return dial(ctx, network, host)
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoConnection, err)
		}
		return conn, nil
	}
	return config, nil
}
