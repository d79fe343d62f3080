package objects

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/bootreport/bootreport/internal/evidence"
)

type endpointSlices = []discoveryv1.EndpointSlice

func sliceOf(family discoveryv1.AddressType, portName string, addresses ...string) discoveryv1.EndpointSlice {
	s := discoveryv1.EndpointSlice{AddressType: family, Ports: []discoveryv1.EndpointPort{{Name: &portName, Port: new(int32(9443))}}}
	for _, address := range addresses {
		s.Endpoints = append(s.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	return s
}

func serviceOf(clusterIP string, protocol corev1.Protocol) *corev1.Service {
	return &corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: clusterIP, Ports: []corev1.ServicePort{{Name: "https", Port: 443, Protocol: protocol}}}}
}

func backendOf(s *corev1.Service, slices endpointSlices) evidence.Backend {
	return Backend(&evidence.Webhook{Registration: evidence.Registration{Port: 443}}, s, slices)
}

func TestBackend(t *testing.T) {
	service := serviceOf("198.51.100.1", corev1.ProtocolTCP)
	with := func(endpoints ...string) evidence.Backend {
		return evidence.Backend{ServiceFound: true, PortFound: true, Address: "198.51.100.1:443", Endpoints: endpoints}
	}
	one, v6 := sliceOf("IPv4", "https", "192.0.2.1"), sliceOf("IPv6", "https", "2001:db8::1")
	notReady := sliceOf("IPv4", "https", "192.0.2.1")
	notReady.Endpoints[0].Conditions.Ready = new(false)
	for name, tc := range map[string]struct {
		service  *corev1.Service
		slices   endpointSlices
		want     evidence.Backend
		anyReady bool
	}{
		"no Service":       {slices: endpointSlices{one}},
		"only a UDP port":  {service: serviceOf("198.51.100.1", corev1.ProtocolUDP), want: evidence.Backend{ServiceFound: true}},
		"no slices":        {service: service, want: with()},
		"not ready":        {service, endpointSlices{notReady}, with(), false},
		"another port":     {service, endpointSlices{sliceOf("IPv4", "metrics", "192.0.2.1")}, with(), false},
		"the other family": {service, endpointSlices{v6}, with(), false},
		"host names":       {service, endpointSlices{sliceOf("FQDN", "https", "example.org")}, with(), false},
		"sorted, each once": {
			service, endpointSlices{sliceOf("IPv4", "https", "192.0.2.2", "192.0.2.1"), one, v6}, with("192.0.2.1:9443", "192.0.2.2:9443"), true,
		},
		"local addresses are not listed": {service, endpointSlices{sliceOf("IPv4", "https", "127.0.0.1", "169.254.0.1")}, with(), true},
		"headless": {
			serviceOf("None", corev1.ProtocolTCP), endpointSlices{v6},
			evidence.Backend{ServiceFound: true, PortFound: true, Endpoints: []string{"[2001:db8::1]:9443"}}, true,
		},
		"ExternalName": {
			service: &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName}},
			want:    evidence.Backend{ServiceFound: true, ExternalName: true},
		},
	} {
		got := backendOf(tc.service, tc.slices)
		if diff := cmp.Diff(tc.want, got, cmpopts.IgnoreFields(got, "EndpointsHash")); diff != "" || (got.EndpointsHash != 0) != tc.anyReady {
			t.Errorf("%s: the hash is %d\n%s", name, got.EndpointsHash, diff)
		}
	}
}

func TestTheHashCoversEndpointsThatAreNotListed(t *testing.T) {
	var addresses []string
	for i := range 2 * evidence.MaxEndpoints {
		addresses = append(addresses, fmt.Sprint("192.0.2.", i+1))
	}
	service := serviceOf("198.51.100.1", corev1.ProtocolTCP)
	before := backendOf(service, endpointSlices{sliceOf("IPv4", "https", addresses...)})
	addresses[len(addresses)-1] = "192.0.2.254"
	after := backendOf(service, endpointSlices{sliceOf("IPv4", "https", addresses...)})
	if len(after.Endpoints) != evidence.MaxEndpoints || !cmp.Equal(before.Endpoints, after.Endpoints) || before.EndpointsHash == after.EndpointsHash {
		t.Errorf("got %+v, then %+v", before, after)
	}
	for count, want := range map[int]bool{evidence.MaxEndpoints: false, evidence.MaxEndpoints + 1: true} {
		one := endpointSlices{sliceOf("IPv4", "https", addresses[:count]...)}
		overlapping := endpointSlices{sliceOf("IPv4", "https", addresses[:40]...), sliceOf("IPv4", "https", addresses[30:count]...)}
		if backendOf(service, one).HasMoreEndpoints != want || backendOf(service, overlapping).HasMoreEndpoints != want {
			t.Errorf("of %d endpoints, some are left out: want %t", count, want)
		}
	}
}
