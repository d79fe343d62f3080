// Package kubeletlog reads a kubelet's log: which pods started, which could not, and why the kubelet itself died.
package kubeletlog

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// MaxPods bounds the start-ups, the failures and the pods with volumes that are kept of one log. A node has far fewer.
const MaxPods = 50_000

// Reader gathers what the records of one log say, oldest first. They have no year, so it works on their stamps.
type Reader struct {
	// IsKubelet is true if the program is known by its name. Otherwise only an exit message that names the kubelet counts.
	IsKubelet bool
	// First and Last are the stamps of its records.
	First, Last logfmt.Stamp
	// LocalTime is the latest time that a record gave in full, in the kubelet's zone, or zero.
	LocalTime time.Time
	// IsFull is true if something was left out for MaxPods.
	IsFull bool

	// previous is the stamp of the record before the last.
	previous logfmt.Stamp
	startUps []evidence.PodStartUp
	// pods has those that have failed or have volumes, and byUID some of the same.
	pods     map[evidence.PodName]*pod
	byUID    map[string]*pod
	failures []*failure
	network  networkOutage
	runs     runs
}

// Matters reports whether a record may be one that a Reader uses. It is cheap enough to ask of every record.
func Matters(e *logfmt.Entry) bool { return readerOf(e) != nil }

// Wrote reports whether a record is one of those with which a kubelet fills its log, and no other program.
func Wrote(e *logfmt.Entry) bool {
	switch string(e.File) {
	case "kubelet.go", "kubelet_node_status.go", "pod_workers.go", "kuberuntime_manager.go", "reconciler_common.go":
		return true
	}
	return false
}

func readerOf(e *logfmt.Entry) func(*Reader, *logfmt.Entry) {
	switch string(e.File) {
	case "pod_startup_latency_tracker.go":
		return (*Reader).startUp
	case "pod_workers.go":
		return (*Reader).syncError
	case "nestedpendingoperations.go":
		return (*Reader).mountError
	case "reconciler.go", "reconciler_common.go":
		if e.MessageBegins("operationExecutor.") {
			return (*Reader).volumeOfPod
		}
	case "kubelet_volumes.go":
		return (*Reader).podRemoved
	case "kubelet.go", "run.go", "server.go", "csi_plugin.go":
		if isExitMessage(e) {
			return (*Reader).exitMessage
		}
		if e.MessageBegins("Container runtime network not ready") {
			return (*Reader).networkNotReady
		}
	}
	return nil
}

// Record takes any record of the log.
func (r *Reader) Record(e *logfmt.Entry) {
	if !e.IsKlog() {
		return
	}
	if r.First.Month == 0 {
		r.First = e.Stamp
	}
	r.previous, r.Last = r.Last, e.Stamp
	r.runs.runsAt(e.Stamp)
	if read := readerOf(e); read != nil {
		read(r, e)
	}
}

// Found reports whether the log shows a pod that has started or is failing, a node with no network, or a dead kubelet.
func (r *Reader) Found() bool {
	isFailing := func(f *failure) bool { return f.isWorthTelling() && f.goesOnAt(r.Last) }
	return len(r.startUps) > 0 || r.runs.isDead || r.network.goesOnAt(r.Last) || slices.ContainsFunc(r.failures, isFailing)
}

// Log returns what was read. The clock must be near the first record.
func (r *Reader) Log(clock logfmt.Clock) evidence.KubeletLog {
	at := func(stamp logfmt.Stamp) time.Time {
		if stamp.Month == 0 {
			return time.Time{}
		}
		own := clock
		return time.UnixMicro(own.UnixMicro(stamp)).UTC().Truncate(time.Second)
	}
	log := evidence.KubeletLog{End: at(r.Last), StartUps: r.startUps}
	for _, f := range r.failures {
		if f.isWorthTelling() {
			log.Failures = append(log.Failures, evidence.PodFailure{
				Pod: f.pod.name, Container: f.container, Reason: f.reason, Message: f.message,
				First: at(f.first), Last: at(f.last), GoesOn: f.goesOnAt(r.Last),
			})
		}
	}
	if n := &r.network; n.goesOnAt(r.Last) {
		// It names no pod, since it is the whole node's.
		log.Failures = append(log.Failures, evidence.PodFailure{Reason: reasonNetwork, First: at(n.first), Last: at(n.last), GoesOn: true})
	}
	if l := &r.runs; l.isDead {
		log.Exit = &evidence.KubeletExit{Reason: l.reason, First: at(l.firstDeath), Count: l.deaths}
	}
	return log
}

// between returns the time from one stamp to another, also across New Year.
func between(from, to logfmt.Stamp) time.Duration {
	const anyLeapYear = 2028
	var clock logfmt.Clock
	clock.Near(from.In(anyLeapYear))
	begin := clock.UnixMicro(from)
	return time.Duration(clock.UnixMicro(to)-begin) * time.Microsecond
}
