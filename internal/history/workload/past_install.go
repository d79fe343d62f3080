package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// This file finds the end of a first rollout that nothing watched. The objects show only when they last became ready, which
// a scale-up, a new node, a new pod or a restart moves.

const (
	// longAfter is the time after which a container that exits, or a first pod that nothing explains, is no part of a start.
	longAfter = 2 * time.Minute
	// A controller creates the pods that it wants at once, and a StatefulSet's next one when the last is ready. These allow for
	// a controller that is busy.
	maxPodGap, maxOrderedPodGap = 10 * time.Second, 30 * time.Second
	// longPull is what a pull is allowed to have taken, where no Event shows a container's first start.
	longPull = 8 * time.Minute
	// eventInterval is how seldom a controller sends an Event about one object, once it has sent 25.
	eventInterval = 5 * time.Minute
)

// closePastInstall ends the install of a workload that is seen for the first time, or again after a restart, if its objects
// show that it is over and that more has happened since.
func (r *Recorder) closePastInstall(e *entry, condition Condition, now time.Time) {
	if e.key.Kind == resource.KindJob {
		return
	}
	install, owner := &e.record.Install, e.owner
	openUntil := evidence.Latest(install.From, e.knownUntil.Truncate(time.Second))
	first := r.firstPodsOf(e, openUntil, now)
	var end time.Time
	switch finished := owner.FinishedAt; {
	case !finished.IsZero() && (owner.Generation <= 1 || len(first.later) == 0 || !finished.After(first.later[0].Created)):
		// A Deployment keeps this time. But without a readiness probe it is also complete for a moment before a crash.
		if first.crashed {
			return
		}
		end = evidence.Latest(finished, install.From)
	case first.unready, len(first.later) == 0 && !first.disturbed:
		return
	case owner.Unfinished != "" && first.mayBeIncomplete(owner):
		if !condition.Fails || !first.hasLongGap(openUntil) || !r.events[e.key].earliest(podRejected).IsZero() {
			return
		}
	case !first.endUnknown && !first.lacksLastPod(owner):
		end = first.readyAt
	}
	if !end.IsZero() && end.Before(openUntil) {
		if !e.knownUntil.IsZero() {
			return // It was seen to go on after that.
		}
		end = openUntil // A node's clock may be behind.
	}
	install.ReadyAt, install.Forgotten = end, end.IsZero()
	e.readySeenAt, e.endIsFinal = now, true
}

// firstPods divides a workload's pods into those of its first rollout and those that came later. Both are sorted by creation.
type firstPods struct {
	pods, later []*Pod
	// readyAt is when the last of them was first ready, unless endUnknown is true.
	readyAt    time.Time
	endUnknown bool
	// unready is true if one may never have been ready, and crashed if one crashed in its start. disturbed is true if one was
	// restarted or stopped being ready later, and unproven if nothing shows that this one had been ready.
	unready, crashed, disturbed, unproven bool
}

// mayBeIncomplete reports whether a workload that is not rolled out may never have been. A StatefulSet's later pod can be a
// scale-up only if the spec has changed.
func (f *firstPods) mayBeIncomplete(owner *Owner) bool {
	if owner.Kind == resource.KindStatefulSet && owner.Generation <= 1 && (len(f.later) > 0 || owner.Unfinished != notReady) {
		return true
	}
	return len(f.pods) == 0 || f.unproven
}

// hasLongGap reports whether the later pods came so long after the first that they must replace some.
func (f *firstPods) hasLongGap(openUntil time.Time) bool {
	return len(f.later) > 0 && !f.unproven && f.later[0].Created.Sub(evidence.Latest(openUntil, f.readyAt)) > resource.LongPatience
}

func (r *Recorder) firstPodsOf(e *entry, openUntil, now time.Time) (first firstPods) {
	pods := make([]*Pod, 0, len(e.pods))
	for _, pod := range e.pods {
		if !pod.Over || pod.isMarkedUnready() {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	ordered, gap, ofOwner := e.key.Kind == resource.KindStatefulSet, maxPodGap, r.events[e.key]
	if ordered {
		gap = maxOrderedPodGap + e.owner.minReady
	}
	if len(pods) == 0 || replacesAPod(pods[0], ofOwner, openUntil) {
		return firstPods{later: pods}
	}
	// A pod that is created by dueBy belongs to the rollout. unknownFrom is the start of one whose first readiness is lost.
	var unknownFrom time.Time
	dueBy := openUntil.Add(longAfter)
	if now.Sub(e.owner.Created) < eventTTL {
		dueBy = evidence.Latest(dueBy, ofOwner.earliest(podCreated).Add(MaxUnexplained)) // Any earlier pod would still have its Event.
	}
	for i, pod := range pods {
		if !first.unready && pod.Created.After(dueBy) && !isRetry(pod, pods[:i], ofOwner, dueBy) {
			first.later = pods[i:]
			break
		}
		if i == 0 {
			dueBy = evidence.Latest(openUntil, pod.Created).Add(gap)
		}
		if ordered && pod.Created.After(unknownFrom) {
			unknownFrom = time.Time{} // The pod before it was ready by then.
		}
		first.pods = pods[:i+1]
		known := r.events[pod.key()]
		readyAt, disturbed := pod.lapse()
		if pod.hasRestartedLate(known) {
			readyAt, disturbed = pod.firstReady(), true
		}
		if !disturbed {
			readyAt, first.unready, first.crashed = pod.ReadySince, first.unready || !pod.ready(), first.crashed || pod.loop != nil
		} else if readyAt.IsZero() {
			unknownFrom = evidence.Latest(unknownFrom, cmp.Or(known.of(pod).earliest(containerStarted), pod.Scheduled, pod.Created))
			dueBy = evidence.Latest(dueBy, unknownFrom.Add(longAfter))
		}
		first.disturbed, first.unproven = first.disturbed || disturbed, first.unproven || (disturbed && !pod.wasReady())
		first.readyAt = evidence.Latest(first.readyAt, readyAt)
		dueBy = evidence.Latest(dueBy, first.readyAt.Add(gap))
	}
	first.endUnknown = !unknownFrom.IsZero()
	return first
}

// replacesAPod reports whether an Event shows a pod well before the oldest one that is left.
func replacesAPod(oldest *Pod, ofOwner eventList, openUntil time.Time) bool {
	created := ofOwner.earliest(podCreated)
	return !created.IsZero() && oldest.Created.Sub(evidence.Latest(created, openUntil)) > maxOrderedPodGap
}

// isRetry reports whether a pod is the first since rejections that began when one was due.
func isRetry(pod *Pod, older []*Pod, ofOwner eventList, dueBy time.Time) bool {
	return slices.ContainsFunc(ofOwner, func(ev Event) bool {
		isFirst := len(older) == 0 || !older[len(older)-1].Created.After(ev.Last)
		retriedBy := ev.Last.Add(2*ev.Last.Sub(ev.First) + eventInterval)
		return ev.Kind == podRejected && isFirst && !ev.First.After(dueBy) && !pod.Created.After(retriedBy)
	})
}

// lacksLastPod reports whether the pod that ended a StatefulSet's first rollout has been replaced. Its successor is no scale-up
// if the spec has never changed, or if it has another template.
func (f *firstPods) lacksLastPod(owner *Owner) bool {
	if owner.Kind != resource.KindStatefulSet || len(f.pods) == 0 {
		return false
	}
	byOrdinal := func(a, b *Pod) int { return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name)) }
	last := slices.MaxFunc(f.pods, byOrdinal)
	return slices.ContainsFunc(f.later, func(pod *Pod) bool {
		return byOrdinal(pod, last) > 0 && (owner.Generation == 1 || pod.Revision != last.Revision)
	})
}

// hasRestartedLate reports whether a container has exited after a long run, so that the pod's Ready time is not its first.
func (p *Pod) hasRestartedLate(known eventList) bool {
	return slices.ContainsFunc(p.Containers, func(c Container) bool {
		return (!c.IsInit || c.IsSidecar) && p.restartedLate(&c, known.of(p))
	})
}

// restartedLate reports whether a container's last run was long, or else the mean of those before it.
func (p *Pod) restartedLate(c *Container, known eventList) bool {
	// One that could not be started has the year 1970.
	if (c.Restarts == 0 && c.LastExit.IsZero()) || c.FirstStart.Unix() <= 0 || !known.first(c.Name, startupProbeGaveUp).IsZero() {
		return false
	}
	if c.lastRun() >= p.longRun() {
		return true
	}
	// A reboot leaves a last state with no exit status. With CRI-O it leaves none at all.
	rebooted := c.LastExit.IsZero() || c.exitCause == v1alpha1.SubNodeRestarted
	began, runs := known.first(c.Name, containerStarted), c.earlierRuns()
	if backOff := known.first(c.Name, restartDelayed); !began.IsZero() && backOff.Sub(began) >= maxLoopRun {
		return true
	}
	switch {
	case !began.IsZero() && began.Before(c.FirstStart.Add(-MaxUnexplained)):
	case rebooted:
		began = p.Scheduled
	case began.IsZero():
		began = p.Scheduled.Add(longPull)
	}
	return runs > 0 && (c.FirstStart.Sub(began)-crashBackOff(runs))/time.Duration(runs) >= p.longRun()
}

// longRun is the length of a run whose end is no part of the pod's start.
func (p *Pod) longRun() time.Duration {
	if p.Probed {
		return longAfter
	}
	return maxFirstRun // It was ready all that time.
}

// lastRun is the length of the run before the present one, or zero.
func (c *Container) lastRun() time.Duration {
	if c.LastExit.IsZero() {
		return 0
	}
	return c.LastExit.Sub(c.FirstStart)
}

// earlierRuns counts those before the one that began at FirstStart.
func (c *Container) earlierRuns() int32 {
	// The restart that is due is not counted yet, and with no last state FirstStart is that of the present run.
	if c.LastStart.IsZero() || c.LastExit.IsZero() {
		return c.Restarts
	}
	return max(c.Restarts-1, 0)
}

// wasReady reports whether it is ready or has been. Ready is False from when the kubelet takes the pod, and keeps that time until
// it has been True.
func (p *Pod) wasReady() bool {
	return p.ready() || !p.containersReady.IsZero() || p.unreadySince.Sub(evidence.Latest(p.Scheduled, p.taken)) > maxPodGap
}

// lapse reports whether a pod that never crashed has stopped being ready long after its start, and may be ready again. readyAt
// is when it first was, or zero if that is lost.
func (p *Pod) lapse() (readyAt time.Time, hasLapsed bool) {
	// The node controller changes Ready alone when it loses a node.
	if !p.containersReady.IsZero() {
		return p.containersReady, cmp.Or(p.ReadySince, p.unreadySince).Sub(p.containersReady) > maxPodGap
	}
	var started time.Time
	for _, c := range p.Containers {
		if c.Restarts > 0 || c.Waiting != nil || c.LastStart.IsZero() {
			return readyAt, false
		}
		started = evidence.Latest(started, c.LastStart)
	}
	return readyAt, !started.IsZero() && p.unreadySince.Sub(started) >= longAfter
}

// crashBackOff is the longest that the kubelet waits in all after so many crashes: 10 s, doubling up to 5 minutes.
func crashBackOff(crashes int32) time.Duration {
	const doublings = 5
	return 10*time.Second*(1<<min(crashes, doublings)-1) + 5*time.Minute*time.Duration(min(max(crashes-doublings, 0), 1e6))
}

// firstReady is known for a pod without probes whose status still shows each container's first start. Otherwise it is zero.
func (p *Pod) firstReady() (at time.Time) {
	for i := range p.Containers {
		switch c := &p.Containers[i]; {
		case c.IsInit && !c.IsSidecar:
		case p.Probed, c.earlierRuns() > 0:
			return time.Time{}
		default:
			at = evidence.Latest(at, c.FirstStart)
		}
	}
	return at
}
