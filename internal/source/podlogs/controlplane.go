package podlogs

import (
	"slices"

	"github.com/bootreport/bootreport/internal/evidence"
)

// found is the pods in the order of their keys, and how well they could be listed.
type found struct {
	health evidence.Health
	pods   []followedPod
}

// followedPod is a pod as it is now. Its stream has only the pod as it was at the start.
type followedPod struct {
	pod
	stream *stream
}

// Health says whether it is known which apiserver pods there are. Once it is working, ControlPlane lists them.
func (f *Follower) Health() evidence.Health { return f.found.Load().health }

// listHealth is that of the worst list of apiserver pods.
func (f *Follower) listHealth() evidence.Health {
	working := true
	for _, l := range f.layouts {
		health := l.pods.Health()
		if l.etcd || l.refused(health.Err) || (health.Starting() && l.syncRefused.Load()) {
			continue
		}
		if health.Err != nil {
			return health
		}
		working = working && health.Working
	}
	return evidence.Health{Working: working}
}

// ControlPlane lists the pods whose logs are followed. It leaves their Reachability unknown.
func (f *Follower) ControlPlane() evidence.ControlPlane {
	plane := evidence.ControlPlane{Namespace: f.layouts[0].Namespace, Container: f.layouts[0].Container}
	for _, l := range f.layouts {
		if !l.etcd && l.Namespace == plane.Namespace && !slices.Contains(plane.Labels, l.Labels) {
			plane.Labels = append(plane.Labels, l.Labels)
		}
	}
	pods := f.found.Load().pods
	podsAt := map[string]int{}
	for _, p := range pods {
		podsAt[p.flags.Address]++
	}
	for _, p := range pods {
		shown := evidence.Pod{
			Namespace: p.namespace, Name: p.name, Log: p.stream.health(),
			Stopped: p.stopped, NotReady: p.notReady, Flags: p.flags,
		}
		if podsAt[p.flags.Address] > 1 {
			shown.Flags.Address = "" // They advertise their load balancer.
		}
		if p.etcd {
			plane.Etcd = append(plane.Etcd, shown)
		} else {
			plane.APIServers = append(plane.APIServers, shown)
		}
	}
	return plane
}
