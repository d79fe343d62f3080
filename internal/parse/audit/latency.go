package audit

import (
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// A slow request has an annotation for its total time, and one for each layer that it spent time in.
const (
	latencyPrefix = "apiserver.latency.k8s.io/"
	totalLatency  = latencyPrefix + "total"
	etcdLatency   = latencyPrefix + "etcd"
)

// etcdWait reads the sum of a request's calls to etcd. That of a watch or of a mass deletion adds up many quick ones.
func (e *Event) etcdWait() (evidence.EtcdWait, bool) {
	if e.verb == "watch" || e.verb == "deletecollection" {
		return evidence.EtcdWait{}, false
	}
	latency := e.timeIn(etcdLatency)
	if e.annotations[totalLatency] != "" && e.onlyStores() {
		latency = max(latency, e.unexplained())
	}
	if !signal.IsSlow(latency) {
		return evidence.EtcdWait{}, false
	}
	wait := evidence.EtcdWait{At: evidence.At(e.Ended), Start: e.Ended.Add(-latency), End: e.Ended, Latency: latency}
	if o := e.object; o.Resource == "leases" {
		wait.Lease = signal.Namespaced(o.Namespace, o.Name)
	}
	return wait, true
}

// onlyStores reports whether a request has nothing to wait for but etcd and the layers that are timed. A custom
// resource may wait for its conversion, and a review or a subresource for another server.
func (e *Event) onlyStores() bool {
	o := e.object
	return e.writes() && !e.dryRun && o.Resource != "" && !e.isReview() &&
		(o.APIGroup == "" || evidence.BuiltIn(o.APIGroup)) && (o.Subresource == "" || o.Subresource == "status")
}

// unexplained is the time that no layer but etcd accounts for. The apiserver times its reads of etcd, but not the
// transactions by which it writes, so a write that waited for etcd's disk shows only here. Before 1.31, so does the time
// in a priority-and-fairness queue.
func (e *Event) unexplained() time.Duration {
	rest := e.timeIn(totalLatency)
	for key := range e.annotations {
		if strings.HasPrefix(key, latencyPrefix) && key != totalLatency && key != etcdLatency {
			rest -= e.timeIn(key)
		}
	}
	return rest.Truncate(time.Microsecond)
}

func (e *Event) timeIn(key string) time.Duration {
	text, has := e.annotations[key]
	if !has {
		return 0
	}
	d, _ := time.ParseDuration(text) // What is no duration counts as none.
	return d.Truncate(time.Microsecond)
}
