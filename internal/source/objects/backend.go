package objects

import (
	"hash/fnv"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

const apiServerService = "default/kubernetes"

type service struct {
	install
	name string
	// clusterIP is not valid for a headless Service.
	clusterIP    netip.Addr
	ports        []port
	externalName bool
	// selector is pairs of key and value, which take a fraction of a map's memory.
	selector [][2]string
}

type port struct {
	name   string
	number int32
}

func keepService(s *corev1.Service) service {
	name := s.Namespace + "/" + s.Name
	kept := service{install: installOf(s, evidence.ItemService, name), name: name, externalName: s.Spec.Type == corev1.ServiceTypeExternalName}
	kept.clusterIP, _ = netip.ParseAddr(s.Spec.ClusterIP) // "None" leaves it invalid.
	for _, key := range slices.Sorted(maps.Keys(s.Spec.Selector)) {
		kept.selector = append(kept.selector, [2]string{key, s.Spec.Selector[key]})
	}
	if name == apiServerService {
		kept.Kind = evidence.ItemCluster
	}
	for _, p := range s.Spec.Ports {
		if p.Protocol != corev1.ProtocolUDP && p.Protocol != corev1.ProtocolSCTP {
			kept.ports = append(kept.ports, port{p.Name, p.Port})
		}
	}
	return kept
}

type endpointSlice struct {
	service string
	family  discoveryv1.AddressType
	ports   []port
	// ready holds the first addresses of ready endpoints: one more than are probed, to show that there are more. readyHash
	// covers them all.
	ready     []netip.Addr
	readyHash uint64
	changedAt time.Time
	// pods are kept only for a slice that no selector has made, since nothing else then says what is behind the Service.
	pods []string
}

func keepSlice(s *discoveryv1.EndpointSlice) endpointSlice {
	kept := endpointSlice{service: s.Namespace + "/" + s.Labels[discoveryv1.LabelServiceName], family: s.AddressType}
	kept.changedAt = tookEffectAt(s)
	for _, p := range s.Ports {
		if p.Port != nil {
			kept.ports = append(kept.ports, port{ptr.Deref(p.Name, ""), *p.Port})
		}
	}
	bySelector := s.Labels[discoveryv1.LabelManagedBy] == "endpointslice-controller.k8s.io"
	for _, endpoint := range s.Endpoints {
		if target := endpoint.TargetRef; !bySelector && target != nil && target.Kind == resource.KindPod && len(kept.pods) < evidence.MaxEndpoints {
			kept.pods = append(kept.pods, target.Name)
		}
		if len(endpoint.Addresses) == 0 || !ptr.Deref(endpoint.Conditions.Ready, true) {
			continue
		}
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(endpoint.Addresses[0]))
		kept.readyHash += 1 + uint64(hash.Sum32())
		// A host name, or an address on the operator's own node, is never dialled.
		if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil && address.IsGlobalUnicast() {
			kept.ready = append(kept.ready, address)
		}
	}
	slices.SortFunc(kept.ready, netip.Addr.Compare)
	kept.ready = slices.Clone(kept.ready[:min(len(kept.ready), evidence.MaxEndpoints+1)])
	return kept
}

// updateLag covers the second that a timestamp leaves out, and the moment that kube-proxy takes to follow an update.
const updateLag = 3 * time.Second

func tookEffectAt(s *discoveryv1.EndpointSlice) time.Time {
	at := s.CreationTimestamp.Time
	for _, write := range s.ManagedFields {
		if s.Generation > 1 && write.Time != nil {
			at = evidence.Latest(at, write.Time.Add(updateLag))
		}
	}
	return at
}

// wiring is a Service, or nil, with its EndpointSlices.
type wiring struct {
	service *service
	slices  []endpointSlice
	// revisions are the resourceVersions at which the Service and each slice with a ready endpoint last changed.
	revisions []uint64
}

// Backend says what a webhook's Service, which is nil if there is none, and its EndpointSlices show.
func Backend(w *evidence.Webhook, s *corev1.Service, endpointSlices []discoveryv1.EndpointSlice) evidence.Backend {
	var wired wiring
	if s != nil {
		wired.service = new(keepService(s))
	}
	for i := range endpointSlices {
		wired.slices = append(wired.slices, keepSlice(&endpointSlices[i]))
	}
	return wired.backend(w.Port)
}

func (w *wiring) backend(number int32) evidence.Backend {
	if w.service == nil {
		return evidence.Backend{}
	}
	b := evidence.Backend{ServiceFound: true, ExternalName: w.service.externalName}
	i := slices.IndexFunc(w.service.ports, func(p port) bool { return p.number == number })
	if i < 0 {
		return b
	}
	b.PortFound = true
	clusterIP := w.service.clusterIP
	if clusterIP.IsValid() {
		b.Address = netip.AddrPortFrom(clusterIP, uint16(number)).String()
	}
	for _, slice := range w.slices {
		// Traffic goes only to slices that have a port of the same name, and from a ClusterIP only to its own family.
		j := slices.IndexFunc(slice.ports, func(p port) bool { return p.name == w.service.ports[i].name })
		if j < 0 || (clusterIP.IsValid() && slice.family != familyOf(clusterIP)) {
			continue
		}
		b.EndpointsHash += slice.readyHash
		for _, address := range slice.ready {
			b.Endpoints = append(b.Endpoints, netip.AddrPortFrom(address, uint16(slice.ports[j].number)).String())
		}
	}
	slices.Sort(b.Endpoints)
	b.Endpoints = slices.Compact(b.Endpoints)
	b.HasMoreEndpoints = len(b.Endpoints) > evidence.MaxEndpoints
	b.Endpoints = b.Endpoints[:min(len(b.Endpoints), evidence.MaxEndpoints)]
	return b
}

func (w *wiring) selection() workload.Selection {
	selection := workload.Selection{Selector: labels.Set{}}
	selection.Namespace, _, _ = strings.Cut(w.service.name, "/")
	for _, pair := range w.service.selector {
		selection.Selector[pair[0]] = pair[1]
	}
	for _, slice := range w.slices {
		selection.Pods = append(selection.Pods, slice.pods...)
	}
	slices.Sort(selection.Pods)
	return selection
}

func familyOf(address netip.Addr) discoveryv1.AddressType {
	if address.Is4() {
		return discoveryv1.AddressTypeIPv4
	}
	return discoveryv1.AddressTypeIPv6
}
