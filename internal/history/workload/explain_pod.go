package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

var (
	starting    = Wait{Cause: v1alpha1.WaitStarting, Detail: "running, but not ready"}
	jobRuns     = Wait{Cause: v1alpha1.WaitJob, Detail: "the Job runs"}
	unscheduled = Wait{Cause: v1alpha1.WaitUnschedulable, Subcause: v1alpha1.SubSchedulerLate, Detail: "waiting for the scheduler"}
	noNodeYet   = Wait{Cause: v1alpha1.WaitUnschedulable, Detail: "its pod is Pending, and no Event says why"}
	// Queued is the wait of a pod that a queue such as Kueue has yet to admit.
	Queued     = Wait{Cause: v1alpha1.WaitUnschedulable, Subcause: v1alpha1.SubSchedulingGate, Detail: "held by a scheduling gate"}
	preempting = Wait{
		Cause: v1alpha1.WaitUnschedulable, Subcause: v1alpha1.SubPodTerminating, Detail: "waits for the place of a pod that it preempts",
	}
	restartedSince = Wait{Cause: v1alpha1.WaitUnknown, Detail: "a container has restarted, and no longer shows its first start"}
	notStarted     = Wait{Cause: v1alpha1.WaitUnknown, Detail: "a container has not started, and no Event says why"}
)

// podTrack builds what one pod waited for, from the vaguest evidence to the most exact.
type podTrack struct {
	*Pod
	events eventList
	// end is when its workload was ready, or zero.
	end   time.Time
	track Track
}

func (r *Recorder) explainPod(pod *Pod, end time.Time) Track {
	s := &podTrack{Pod: pod, events: r.events[pod.key()].of(pod), end: end, track: Track{{pod.Created, notStarted}}}
	if slices.ContainsFunc(pod.Containers, func(c Container) bool { return c.earlierRuns() > 0 }) {
		s.track[0].Wait = restartedSince
	}
	s.scheduling()
	s.track = r.nodes.explainPast(s.track, pod)
	s.setUp()
	s.creation()
	s.running()
	s.troubles()
	s.finishedPulls()
	if end.IsZero() {
		s.present()
		s.track = r.nodes.explain(s.track, pod)
	}
	s.eviction()
	return s.track
}

func (s *podTrack) set(from, to time.Time, wait Wait) {
	if !from.IsZero() {
		s.track = s.track.With(from, to, wait)
	}
}

func (s *podTrack) scheduling() {
	switch late := s.Scheduled.IsZero() || s.Scheduled.Sub(s.Created) > MaxUnexplained; {
	case late && len(s.Claims) > 0:
		// The scheduler binds a pod only once its volume is provisioned, and says nothing meanwhile.
		s.set(s.Created, s.Scheduled, Wait{Cause: v1alpha1.WaitVolume, Detail: "not scheduled yet, probably because its volume is being provisioned"})
	case late:
		s.set(s.Created, s.Scheduled, unscheduled)
	}
	for _, ev := range s.events {
		if ev.Kind == notScheduled {
			s.set(s.Created, s.Scheduled, ev.Wait)
		}
	}
	if s.Unschedulable != nil {
		s.set(s.Created, s.Scheduled, *s.Unschedulable)
	}
}

// setUp covers the time until the kubelet first looked for an image. Until then it mounts the volumes and makes the sandbox,
// and sends no Event while all goes well.
func (s *podTrack) setUp() {
	var done time.Time
	for _, ev := range s.events {
		switch ev.Kind {
		case setUpFailed:
			return
		case pullBegan, imagePresent:
			done = evidence.Earliest(done, ev.First)
		}
	}
	// The Event may be that of a restart, or of a later container.
	isLater := slices.ContainsFunc(s.Containers, func(c Container) bool {
		start := s.firstStart(&c)
		return (!start.IsZero() && start.Add(time.Second).Before(done)) || c.Restarts > 1
	})
	switch {
	case isLater, done.Sub(s.Scheduled) <= MaxUnexplained:
	case len(s.Claims) > 0:
		s.set(s.Scheduled, done, Wait{Cause: v1alpha1.WaitVolume, Detail: "its node sets up its volumes and its sandbox, with no error"})
	default:
		s.set(s.Scheduled, done, Wait{Cause: v1alpha1.WaitNetwork, Detail: "its node sets up its sandbox and network, with no error"})
	}
}

// creation covers the time from a container's image to its start. After a failure the kubelet would have looked for the image again.
func (s *podTrack) creation() {
	for _, ev := range s.events {
		if (ev.Kind != imagePresent && ev.Kind != pullEnded) || ev.Last.After(ev.First) {
			continue
		}
		if start := s.events.first(ev.Container, containerStarted); start.Sub(ev.First) > MaxUnexplained {
			s.set(ev.First, start, Wait{Cause: v1alpha1.WaitStarting, Detail: "its node creates and starts a container"})
		}
	}
}

// firstStart is zero if the container has never run.
func (s *podTrack) firstStart(c *Container) time.Time {
	return evidence.Earliest(c.FirstStart, s.events.first(c.Name, containerStarted, restartDelayed))
}

func (s *podTrack) running() {
	var lastToStart time.Time
	allStarted := true
	for i := range s.Containers {
		c := &s.Containers[i]
		start := s.firstStart(c)
		if c.IsInit {
			// A sidecar never finishes. It holds the pod until the pod is initialised.
			s.set(start, evidence.Earliest(c.Finished, s.Initialized), Wait{Cause: v1alpha1.WaitInitContainer, Detail: "init container " + c.Name + " runs"})
		} else {
			lastToStart, allStarted = evidence.Latest(lastToStart, start), allStarted && !start.IsZero()
		}
	}
	switch {
	case allStarted && s.Workload.Kind == resource.KindJob:
		s.set(lastToStart, time.Time{}, jobRuns)
	case allStarted:
		s.set(cmp.Or(lastToStart, s.ReadySince), time.Time{}, starting)
		s.probeDelay(lastToStart)
	}
	for i := range s.Containers {
		s.crashes(&s.Containers[i])
	}
}

func (s *podTrack) crashes(c *Container) {
	const loop = 2
	failsNow := c.Waiting != nil && c.Waiting.Cause == v1alpha1.WaitCrashLoop && s.evicted == nil
	if c.Restarts == 0 && !failsNow {
		return
	}
	first, crash := s.firstStart(c), c.crashGiven(s.events)
	// One that has never been ready may run for long each time, and is still in a loop.
	late := s.Workload.Kind != resource.KindJob && s.restartedLate(c, s.events) && (s.wasReady() || (c.Restarts == 1 && !failsNow))
	settled := late && c.lastRun() >= s.longRun()
	switch {
	case settled, late && c.LastExit.IsZero():
		first = c.LastExit
	case late:
		first = c.FirstStart // An earlier run was long, and nothing shows when it ended.
	case s.events.first(c.Name, containerStarted).IsZero() && c.Restarts > loop && !first.IsZero():
		// The status has only the last two runs. The kubelet waited 10 s, 20 s and so on between those before.
		first = evidence.Latest(first.Add(-crashBackOff(min(c.Restarts-loop, 5))), s.Scheduled)
	}
	switch recovered := s.ready() || !c.Finished.IsZero() || (c.IsInit && !s.Initialized.IsZero()) || settled || first.IsZero(); {
	case !s.end.IsZero() && (failsNow || c.LastStart.After(s.end)) && s.Workload.Kind != resource.KindJob:
		// It has crashed since its workload was ready. Only an Event can show that it did before.
		s.set(s.events.first(c.Name, restartDelayed), s.end, crash)
	case failsNow, s.end.IsZero() && c.Restarts >= loop && !recovered:
		s.set(first, time.Time{}, crash)
	case late || !c.LastStart.IsZero():
		s.set(first, cmp.Or(c.LastStart, s.end), crash)
	}
}

// troubleRank says which of two failures at one time is the cause. A missing Secret also makes a mount time out.
var troubleRank = []v1alpha1.WaitCause{
	v1alpha1.WaitImagePull, v1alpha1.WaitVolume, v1alpha1.WaitNetwork, v1alpha1.WaitImageUnavailable, v1alpha1.WaitMissingObject,
}

// troubles lets each failure last until the step that it prevented, since Events are rationed and their last time proves little.
func (s *podTrack) troubles() {
	setUp := evidence.Earliest(s.SandboxReady, s.ReadySince)
	started := map[string]time.Time{}
	for i := range s.Containers {
		c := &s.Containers[i]
		started[c.Name] = s.firstStart(c)
		started[""] = evidence.Earliest(started[""], started[c.Name])
	}
	for _, ev := range s.events {
		if ev.Kind >= pullBegan {
			setUp = evidence.Earliest(setUp, ev.First)
		}
	}
	slices.SortStableFunc(s.events, func(a, b Event) int {
		return cmp.Compare(slices.Index(troubleRank, a.Cause), slices.Index(troubleRank, b.Cause))
	})
	for _, ev := range s.events {
		start := evidence.Earliest(started[ev.Container], s.ReadySince)
		pulled := evidence.Earliest(start, s.events.first(ev.Container, pullEnded, imagePresent, creationFailed))
		switch ev.Kind {
		case setUpFailed:
			s.set(ev.First, evidence.Earliest(setUp, started[""]), ev.Wait)
		case pullBegan:
			s.set(ev.First, pulled, ev.Wait)
		case pullFailed:
			s.set(evidence.Earliest(ev.First, s.events.first(ev.Container, pullBegan)), pulled, ev.Wait)
		case creationFailed:
			s.set(ev.First, start, ev.Wait)
		}
	}
}

func (s *podTrack) finishedPulls() {
	for _, ev := range s.events {
		again := slices.ContainsFunc(s.Containers, func(container Container) bool {
			return container.Name == ev.Container && before(s.firstStart(&container).Add(time.Second), ev.First) && container.Restarts > 0
		})
		if ev.Kind == pullEnded && !again {
			began := ev.First.Add(-ev.Pull)
			if asked := s.events.first(ev.Container, pullBegan); ev.Queue == 0 && began.Sub(asked) <= MaxUnexplained {
				began = evidence.Earliest(asked, began) // The rounding of three times must not split one pull.
			}
			s.set(began.Add(-ev.Queue), began, Wait{Cause: v1alpha1.WaitImagePullQueue, Detail: "behind other pulls on its node"})
			s.set(began, ev.First, ev.Wait)
		}
	}
}

// present ends the track in what the pod's status says now, where no Event has said it. The status does not say since when.
func (s *podTrack) present() {
	i := slices.IndexFunc(s.Containers, func(c Container) bool { return c.Waiting != nil })
	if i < 0 {
		return
	}
	last, now := s.track[len(s.track)-1], *s.Containers[i].Waiting
	if now.Cause == v1alpha1.WaitCrashLoop {
		now = s.Containers[i].crashGiven(s.events)
	}
	switch last.Cause {
	case now.Cause:
		if now.Cause == v1alpha1.WaitImageUnavailable && now.Subcause != "" && now.Subcause != last.Subcause {
			s.set(last.From, time.Time{}, now)
		}
	case v1alpha1.WaitUnknown, v1alpha1.WaitImagePull:
		s.set(last.From, time.Time{}, now)
	default:
		s.set(last.From.Add(time.Second), time.Time{}, now)
	}
}

// eviction comes last, since the exits of an evicted pod's containers are no crashes.
func (s *podTrack) eviction() {
	if s.evicted != nil {
		s.set(s.evicted.From, time.Time{}, s.evicted.Wait)
	}
	for _, ev := range s.events {
		// The Event comes before the status. A static pod outlives it.
		if ev.Kind == podEvicted && (s.evicted != nil || (s.Over && ev.UID != "")) {
			s.set(ev.First, time.Time{}, ev.Wait)
		}
	}
}
