package chaos_test

import (
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
)

type fault struct {
	name string
	// weight is how often it is chosen. The slow ones are rarer.
	weight int
	// erases is true if the kubelet drops some log, and lossy if that can be lines which nobody could have read.
	erases, lossy bool
	cause         func(*driver)
}

var faults = []fault{
	{name: "operator killed", weight: 10, cause: func(d *driver) {
		d.linger(time.Second)
		d.killManager()
		d.call()
		d.startManager()
	}},
	{name: "operator stopped", weight: 4, cause: func(d *driver) {
		d.stopManager()
		d.call()
		d.startManager()
	}},
	{name: "log rotated", weight: 8, erases: true, cause: func(d *driver) { d.log().Rotate() }},
	{name: "log rotated while the operator is down", weight: 4, erases: true, lossy: true, cause: func(d *driver) {
		d.killManager()
		d.call()
		d.log().Rotate()
		d.call()
		d.startManager()
	}},
	{name: "apiserver killed", weight: 2, erases: true, cause: (*driver).restart},
	{name: "apiserver killed while the operator is down", weight: 2, erases: true, cause: func(d *driver) {
		d.stopManager()
		d.call()
		d.restart()
		d.call()
		d.startManager()
	}},
	{name: "apiserver killed twice while the operator is down", weight: 1, erases: true, lossy: true, cause: func(d *driver) {
		d.stopManager()
		for range 2 {
			d.call()
			d.restart()
		}
		d.startManager()
	}},
	{name: "pod replaced", weight: 2, erases: true, lossy: true, cause: func(d *driver) {
		d.must(d.cluster.APIServer.Replace(d.t.Context()))
		d.starts++
	}},
	{name: "replica joins or leaves", weight: 3, erases: true, lossy: true, cause: (*driver).toggleReplica},
	{name: "stream breaks inside a line", weight: 12, cause: func(d *driver) {
		d.log().BreakAfter(d.random.IntN(3))
		for range 3 {
			d.round().calls = append(d.round().calls, d.callThrough(d.cluster.APIServer))
		}
	}},
	{name: "stream replays", weight: 12, cause: func(d *driver) { d.log().Replay(1 + d.random.IntN(50)) }},
	{name: "stream goes silent", weight: 2, cause: func(d *driver) { d.log().Silence() }},
	{name: "error text with HTTP 200", weight: 6, cause: func(d *driver) { d.failKubelet(kubelet.ErrorText) }},
	{name: "HTTP 500", weight: 6, cause: func(d *driver) { d.failKubelet(kubelet.ServerError) }},
	{name: "etcd outage", weight: 2, cause: (*driver).cutEtcd},
	{name: "a webhook blocks the operator's writes", weight: 4, cause: func(d *driver) {
		blocker, err := d.cluster.BlockOperator(d.t.Context())
		d.must(err)
		d.call()
		d.linger(2 * time.Second)
		d.must(blocker.SetRegistered(d.t.Context(), false))
	}},
}

func (d *driver) log() *kubelet.Log {
	return d.cluster.APIServer.Pod.Log
}

func (d *driver) stopManager() {
	d.must(d.manager.Stop(d.t.Context()))
}

func (d *driver) failKubelet(fault kubelet.Fault) {
	d.log().SetFault(fault)
	d.call()
	d.linger(time.Second)
	d.log().SetFault(kubelet.Healthy)
}

func (d *driver) cutEtcd() {
	d.cluster.Etcd.Cut()
	// A request that fails open goes on to etcd, and waits there.
	during := make(chan call)
	go func() { during <- d.callThrough(d.cluster.APIServer) }()
	time.Sleep(time.Second)
	d.linger(time.Second)
	d.must(d.cluster.Etcd.Restore())
	d.round().calls = append(d.round().calls, <-during)
	d.must(d.cluster.APIServer.WaitReady(d.t.Context()))
}

func (d *driver) toggleReplica() {
	if d.replica == nil {
		replica, err := d.cluster.AddAPIServer(d.t.Context())
		d.must(err)
		d.must(replica.WaitFollowed(d.t.Context()))
		d.replica, d.servers, d.joined = replica, append(d.servers, replica), time.Now()
		d.starts++
		return
	}
	// Nothing could tell a killed operator of a pod that came and went between two checkpoints.
	time.Sleep(time.Until(d.joined.Add(saveTime)))
	d.must(d.replica.WaitFollowed(d.t.Context()))
	d.round().calls = append(d.round().calls, d.callThrough(d.replica))
	d.replica.Kill()
	d.must(d.replica.Pod.Delete(d.t.Context(), d.cluster.Client))
	d.replica = nil
}
