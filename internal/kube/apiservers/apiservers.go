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

const maxListed = 64

// Listed returns the addresses in the slice at SlicePath, each with its port.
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

// MayDial reports whether address is an IP:port at which a server would have to show the apiserver's certificate. The
// address comes from the cluster's objects, and from outside the cluster it may be a stranger's, who must not be sent the
// caller's credentials.
func MayDial(config *rest.Config, address string) bool {
	host, _, hostErr := rest.DefaultServerUrlFor(config)
	_, addressErr := netip.ParseAddrPort(address)
	// There is no telling what a custom transport verifies.
	if hostErr != nil || addressErr != nil || host.Scheme != "https" || config.Insecure || config.Transport != nil {
		return false
	}
	// With a proxy, the dialer is used to reach that, and the address would be sent the proxy's credentials.
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: host})
	return config.Proxy == nil && proxy == nil && err == nil
}

// ErrNoConnection marks a failure to connect to an apiserver's own address.
var ErrNoConnection = errors.New("no connection")

// Config returns a configuration whose client shares no connection with another. It connects to address, or to the
// configured host if that is empty, and verifies the certificate as for that host. It fails for an address unless MayDial.
func Config(shared *rest.Config, address string, dialTimeout time.Duration) (*rest.Config, error) {
	if address != "" && !MayDial(shared, address) {
		return nil, errors.New("an apiserver's own address is dialled only if it is an IP, with verified TLS and no proxy")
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
