package observer

import (
	"net"
	"slices"
	"sync"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
)

// replicas joins the apiserver pods with the endpoints of default/kubernetes, which also lists apiservers without a pod.
func (o *Observer) replicas() []apimetrics.Replica {
	return joinReplicas(o.logs.ControlPlane().APIServers, o.objects.APIServerAddresses())
}

func joinReplicas(pods []evidence.Pod, endpoints []string) []apimetrics.Replica {
	var replicas, withoutAddress []apimetrics.Replica
	endpoints = slices.Clone(endpoints)
	for _, pod := range pods {
		replica := apimetrics.Replica{Pod: pod.Name, Address: pod.Flags.Address}
		if replica.Address == "" {
			withoutAddress = append(withoutAddress, replica)
			continue
		}
		replicas = append(replicas, replica)
		endpoints = slices.DeleteFunc(endpoints, func(address string) bool { return address == replica.Address })
	}
	switch {
	case len(endpoints) == 0:
		return append(replicas, withoutAddress...)
	case len(endpoints) == 1 && len(withoutAddress) == 1:
		return append(replicas, apimetrics.Replica{Pod: withoutAddress[0].Pod, Address: endpoints[0]})
	}
	for _, address := range endpoints {
		replicas = append(replicas, apimetrics.Replica{Address: address})
	}
	return replicas
}

// withReachability adds what scrapes and endpoints say of each apiserver. One that is listed still renews its lease,
// even if the operator cannot reach it.
func withReachability(plane evidence.ControlPlane, servers []apimetrics.Server, endpoints []string) evidence.ControlPlane {
	for i := range plane.APIServers {
		pod := &plane.APIServers[i]
		if j := slices.IndexFunc(servers, func(s apimetrics.Server) bool { return s.Pod == pod.Name }); j >= 0 {
			pod.Reachability = servers[j].Reachability
		}
		if slices.Contains(endpoints, pod.Flags.Address) {
			pod.Reachability = evidence.Answers
		}
	}
	return plane
}

// describePlane returns what the apiservers mean for calls to webhooks.
func (o *Observer) describePlane(pods *evidence.ControlPlane, servers []apimetrics.Server) webhookhealth.ControlPlane {
	var plane webhookhealth.ControlPlane
	for _, pod := range pods.APIServers {
		if pod.IsOff() {
			continue
		}
		plane.Servers = append(plane.Servers, webhookhealth.Server{Pod: pod.Name})
		// Replicas differ only while the flag is being changed. The default fails more Services, so it counts.
		if plane.Routing != evidence.RoutingByClusterIP && pod.Flags.Routing != evidence.RoutingUnknown {
			plane.Routing = pod.Flags.Routing
		}
		plane.SharesNetwork = plane.SharesNetwork ||
			(pod.Flags.HostIP != "" && pod.Flags.Routing != evidence.RoutingByEndpoint && slices.Contains(ownAddresses(), pod.Flags.HostIP))
	}
	for _, s := range servers {
		if s.Reachability == evidence.Answers {
			plane.Servers = append(plane.Servers, webhookhealth.Server{Pod: s.Pod, Process: s.Process})
			plane.OperatorAhead = append(plane.OperatorAhead, -s.ServerAhead)
		}
	}
	if len(plane.OperatorAhead) == 0 {
		plane.OperatorAhead = append(plane.OperatorAhead, o.serverClock.ahead())
	}
	return plane
}

// ownAddresses are the IPs of this process's network, which is a node's if the pod has hostNetwork.
var ownAddresses = sync.OnceValue(func() []string {
	addresses, _ := net.InterfaceAddrs() // Without them, the network is taken to be the operator's alone.
	var ips []string
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			ips = append(ips, network.IP.String())
		}
	}
	return ips
})
