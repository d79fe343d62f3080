package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// crashLoop is a container that crashes, although its workload may look ready. It is read from the pod's status alone, so
// a process that starts in the middle of the loop sees it too.
type crashLoop struct {
	Wait
	container string
	// until is when the container has run for long enough to count as recovered. It is zero while it does not run.
	until time.Time
}

const (
	// maxLoopRun is how long a container must run for the kubelet to forget its crashes.
	maxLoopRun = 10 * time.Minute
	// maxFirstRun is the longest run after which a single crash may be the beginning of a loop.
	maxFirstRun = time.Minute
	// A container that crashed at once must run this long after its first crash, and after a later one.
	minRunAfterCrash, minRunAfterLoop = 10 * time.Second, 30 * time.Second
)

// crashLoop takes the container's last run, if that is known. To have recovered, it must run twice as long as it did then.
func (c *Container) crashLoop(last *corev1.ContainerStateTerminated) *crashLoop {
	if c.Waiting != nil && c.Waiting.Cause == v1alpha1.WaitCrashLoop {
		return &crashLoop{Wait: *c.Waiting, container: c.Name}
	}
	if c.Restarts == 0 || c.LastStart.IsZero() || !c.Finished.IsZero() {
		return nil
	}
	var ran time.Duration
	if last != nil && last.StartedAt.Unix() > 0 { // One that could not be started has the year 1970.
		ran = last.FinishedAt.Sub(last.StartedAt.Time)
	}
	longest, least := maxLoopRun, minRunAfterLoop
	if c.Restarts == 1 {
		longest, least = maxFirstRun, minRunAfterCrash
	}
	if ran >= longest {
		return nil
	}
	return &crashLoop{c.crash(), c.Name, c.LastStart.Add(min(max(2*ran, least), maxLoopRun))}
}

// longer returns the loop that lasts longer. Either may be nil.
func longer(a, b *crashLoop) *crashLoop {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.until.Equal(b.until) && b.Detail < a.Detail: // Pods come in any order, and each new detail is a write.
		return b
	case !a.until.IsZero() && before(a.until, b.until):
		return b
	}
	return a
}

// crashLoop returns the loop that one of the entry's pods is in now, or nil.
func (r *Recorder) crashLoop(e *entry, now time.Time) *crashLoop {
	// Neither is ready before its end, and the pods that a rollout replaces say nothing of the new ones.
	if e.key.Kind == resource.KindJob || (e.owner != nil && e.owner.RollingOut) {
		return nil
	}
	var loop *crashLoop
	for _, pod := range e.pods {
		if !pod.loopsAt(now) {
			continue
		}
		own := *pod.loop
		if i := slices.IndexFunc(pod.Containers, func(c Container) bool { return c.Name == own.container }); i >= 0 {
			own.Wait = pod.Containers[i].crashGiven(r.events[pod.key()].of(pod))
		}
		loop = longer(loop, &own)
	}
	return loop
}

func (p *Pod) loopsAt(now time.Time) bool { return p.loop != nil && before(now, p.loop.until) }

// crashGiven says why a container ended. Only Events show that the kubelet killed it for a probe. They are rationed, so the
// last kill may have none: then two of an earlier kill, a failed probe and the exit status must agree.
func (c *Container) crashGiven(known eventList) Wait {
	if c.Waiting != nil && c.Waiting.Cause == v1alpha1.WaitCrashLoop && c.Waiting.Subcause != "" {
		return *c.Waiting
	}
	inLastRun := func(at time.Time) bool { return !at.IsZero() && at.After(c.FirstStart) }
	startup, liveness := known.last(c.Name, startupProbeGaveUp), known.last(c.Name, livenessProbeGaveUp)
	killed, failed := !liveness.IsZero(), inLastRun(known.last(c.Name, livenessProbeFailed))
	switch {
	case c.exitCause != "":
	case startup.After(liveness) && (inLastRun(startup) || c.signalled):
		return c.failure(v1alpha1.SubStartupProbe, "fails its startup probe, and is killed")
	case inLastRun(liveness), killed && failed, c.signalled && (killed || failed):
		return c.failure(v1alpha1.SubLivenessProbe, "fails its liveness probe, and is killed")
	}
	return c.crash()
}

// InCrashLoop is true from a crash of one of its containers until that has run for long enough.
func (w *Workload) InCrashLoop() bool {
	return w.Steady.Fails && w.Steady.Cause == v1alpha1.WaitCrashLoop
}
