package chaos_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// saveTime is how long a fact may live only in the operator's memory, with a margin for a busy machine.
const saveTime = 15 * time.Second

// driver causes faults and failed calls, and remembers them.
type driver struct {
	t       *testing.T
	random  *rand.Rand
	cluster *rig.Cluster
	manager *rig.Manager

	// servers are all that there have been. replica is the second one, while there is one.
	servers []*rig.APIServer
	replica *rig.APIServer
	joined  time.Time
	starts  int

	rounds []*round
	// erased is when the kubelet last dropped some log.
	erased time.Time
}

type round struct {
	fault        fault
	hook         *rig.Webhook
	began, ended time.Time
	calls        []call
	// mayLose is true if some of the calls may have been gone from both the kubelet and the operator.
	mayLose bool
}

// call is one failed call, whose line the kubelet stamped between from and to.
type call struct {
	pod      string
	from, to time.Time
}

func (c call) inside(hole v1alpha1.Hole) bool {
	return hole.Source == c.pod && hole.From.Time.Before(c.to) && hole.To.After(c.from)
}

func (d *driver) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("round %d: %v", len(d.rounds), err)
	}
}

// play makes calls before and after the fault. Most faults make some in their midst too.
func (d *driver) play(f fault, hook *rig.Webhook) {
	r := &round{fault: f, hook: hook, began: time.Now(), mayLose: f.lossy}
	d.rounds = append(d.rounds, r)
	// Sometimes lines are dropped while the operator may still be recovering from the fault before.
	if f.erases && d.random.IntN(3) > 0 {
		d.drain()
	} else if f.erases {
		for _, recent := range d.rounds[max(0, len(d.rounds)-2):] {
			recent.mayLose = true
		}
	}
	// A fault of the stream needs a stream to hit, and so does the promise that a rotation loses nothing.
	d.must(d.cluster.APIServer.WaitFollowed(d.t.Context()))
	d.call()
	f.cause(d)
	if f.erases {
		d.erased = time.Now()
	}
	d.call()
	r.ended = time.Now()
	d.t.Logf("%s %s: %s, %s", r.began.Format(time.TimeOnly), hook.Name, f.name, r.ended.Sub(r.began).Round(time.Millisecond))
}

func (d *driver) round() *round {
	return d.rounds[len(d.rounds)-1]
}

// call makes a few failed calls, through any apiserver that is up.
func (d *driver) call() {
	for range 1 + d.random.IntN(4) {
		server := d.cluster.APIServer
		if d.replica != nil && d.random.IntN(3) == 0 {
			server = d.replica
		}
		d.round().calls = append(d.round().calls, d.callThrough(server))
	}
}

// callThrough ignores the answer: a call counts whatever became of its request, and judge checks that it was logged.
func (d *driver) callThrough(server *rig.APIServer) call {
	from := time.Now()
	_ = d.round().hook.CallThrough(d.t.Context(), server)
	server.Pod.Log.Sync()
	return call{pod: server.Pod.Name, from: from, to: time.Now()}
}

func (d *driver) startManager() {
	var err error
	d.manager, err = d.cluster.StartManager(d.t.Context())
	d.must(err)
}

// killManager takes with it whatever was read but not yet saved, which is lost if the kubelet has dropped it too.
func (d *driver) killManager() {
	d.manager.Kill()
	if d.round().fault.erases || time.Since(d.erased) < saveTime {
		d.excuseRecentRounds()
	}
}

// drain returns when the operator has read every line.
func (d *driver) drain() {
	_, err := d.cluster.FreshReport(d.t.Context(), v1alpha1.ClusterBootstrapReportSpec{})
	d.must(err)
}

func (d *driver) excuseRecentRounds() {
	for _, r := range slices.Backward(d.rounds) {
		if !r.ended.IsZero() && time.Since(r.ended) > saveTime {
			return
		}
		r.mayLose = true
	}
}

func (d *driver) restart() {
	d.must(d.cluster.APIServer.Restart(d.t.Context()))
	d.starts++
}

// linger holds a fault for up to limit.
func (d *driver) linger(limit time.Duration) {
	time.Sleep(time.Duration(d.random.Int64N(int64(limit))))
}
