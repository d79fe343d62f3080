package workload

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func unreadySince(seconds int) podChange {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions,
			corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: stamp(seconds)})
	}
}

func refused(why string) podChange {
	return func(p *corev1.Pod) {
		p.Spec.NodeName, p.Status.ContainerStatuses = "", nil
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/2 nodes are available: " + why}}
	}
}

func terminating(by int) podChange {
	return func(p *corev1.Pod) { p.DeletionTimestamp = new(stamp(by)) }
}

func evictedAt(seconds int) podChange {
	return func(p *corev1.Pod) {
		p.Status.Phase, p.Status.Reason, p.Status.Message = corev1.PodFailed, "Evicted", "The node was low on resource: memory. "
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, StartedAt: stamp(1), FinishedAt: stamp(seconds)},
		}
		unreadySince(seconds)(p)
	}
}

func restarts(n int32) podChange {
	return func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount = n }
}

func stateOf(w *Workload) string {
	if w.Now.Cause == "" {
		return string(w.Now.State)
	}
	return fmt.Sprintf("%s %s/%s", w.Now.State, w.Now.Cause, w.Now.Subcause)
}

// oneLook is some objects that are first seen at 2000 s.
type oneLook struct {
	objects      []Object
	install, now string
}

func checkLooks(t *testing.T, looks map[string]oneLook) {
	t.Helper()
	for name, c := range looks {
		for seed := range uint64(4) {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(c.objects), func(i, j int) { c.objects[i], c.objects[j] = c.objects[j], c.objects[i] })
			w := newStory(t).at(2000, c.objects...)
			install := told(w.Install)
			if w.Install.Forgotten {
				install = "forgotten"
			}
			if install != c.install || stateOf(w) != c.now {
				t.Errorf("%s: the install is %q and it is %q, want %q and %q", name, install, stateOf(w), c.install, c.now)
				break
			}
		}
	}
}

func TestEvictions(t *testing.T) {
	old, short := KeepPod(pod("a", 0, evictedAt(500))), KeepDeployment(deployment(20, degraded))
	checkLooks(t, map[string]oneLook{
		"not replaced":   {[]Object{short, old}, "0 Starting 20", "Blocked Evicted/NodeLowMemory"},
		"beside another": {[]Object{short, old, KeepPod(pod("b", 0, running(1), ready(20)))}, "0 Starting 20", "Blocked Evicted/NodeLowMemory"},
		"being replaced": {[]Object{short, old, KeepPod(pod("b", 500, running(501)))}, "0 Starting 20", "Progressing Starting/"},
		"replaced":       {[]Object{KeepDeployment(deployment(20)), old, KeepPod(pod("b", 500, running(501), ready(510)))}, "0 Starting 20", "Ready"},
	})
}

func TestARestartAfterALongRunIsNoCrashLoop(t *testing.T) {
	up, down := daemonSet(1, 1), daemonSet(1, 0)
	checkLooks(t, map[string]oneLook{
		"a reboot that left no last state": {[]Object{up, podOf(daemons, 0, 0, 1640, running(1630), restarts(1)),
			event("Pod/web-0/main", 1, 1630, "Started", "")}, "forgotten", "Ready"},
		"the same with no Event":   {[]Object{up, podOf(daemons, 0, 0, 410, running(400), restarts(1))}, "forgotten", "Ready"},
		"a lease that was lost":    {[]Object{up, podOf(daemons, 0, 0, 0, restartedAt(1500, 4, 20))}, "forgotten", "Ready"},
		"a slow pull, then a loop": {[]Object{up, podOf(daemons, 0, 0, 0, restartedAt(500, 3, 1))}, "0 Unknown 489 CrashLoop 500", "Ready"},
		"starting after a second reboot": {
			[]Object{down, podOf(daemons, 0, 0, 0, crashed(2, 1490), startedAt(700), running(1500), unreadySince(1490))}, "forgotten", "Progressing Starting/"},
		"a loop that began late": {[]Object{down, KeepPod(pod("web-0", 0, ownedBy(daemons, "web"), crashed(4, 1490), waiting("CrashLoopBackOff", ""),
			unreadySince(1490)))}, "forgotten", "Blocked CrashLoop/"},
		"a readiness probe that began to fail": {[]Object{down, podOf(daemons, 0, 0, 0, unreadySince(900))}, "forgotten", "Progressing Starting/"},
	})
}

func TestWhatKilledAContainer(t *testing.T) {
	unfinished := KeepDeployment(deployment(0))
	exits := func(code int32, reason string) Object {
		return KeepPod(pod("a", 0, crashed(2, 90), startedAt(60), waiting("CrashLoopBackOff", ""), func(p *corev1.Pod) {
			end := p.Status.ContainerStatuses[0].LastTerminationState.Terminated
			end.ExitCode, end.Reason = code, reason
		}))
	}
	killed := func(probe string, last int) Object {
		return event("Pod/a/main", 20, last, "Killing", "Container main failed "+probe+" probe, will be restarted")
	}
	started, failed := event("Pod/a/main", 1, 60, "Started", ""), event("Pod/a/main", 10, 90, "Unhealthy", "Liveness probe failed: refused")
	const loop, liveness = "0 CrashLoop", "Blocked CrashLoop/LivenessProbe"
	checkLooks(t, map[string]oneLook{
		"a liveness probe":          {[]Object{unfinished, started, exits(2, "Error"), killed("liveness", 90)}, loop, liveness},
		"whose Events are rationed": {[]Object{unfinished, started, exits(2, "Error"), killed("liveness", 20), failed}, loop, liveness},
		"a startup probe":           {[]Object{unfinished, started, exits(137, "Error"), killed("startup", 90)}, loop, "Blocked CrashLoop/StartupProbe"},
		"a kill long ago":           {[]Object{unfinished, started, exits(2, "Error"), killed("liveness", 20)}, loop, "Blocked CrashLoop/"},
		"a probe of one that dies":  {[]Object{unfinished, started, exits(2, "Error"), failed}, loop, "Blocked CrashLoop/"},
		"memory":                    {[]Object{unfinished, started, exits(137, "OOMKilled"), failed}, loop, "Blocked CrashLoop/OutOfMemory"},
	})
}

func TestTheWaitForAFirstPod(t *testing.T) {
	done, late := KeepDeployment(deployment(25)), KeepPod(pod("a", 17, running(18), ready(25)))
	created := event("ReplicaSet/web-5d8b9", 17, 17, "SuccessfulCreate", "Created pod: a")
	checkLooks(t, map[string]oneLook{
		"is the controller manager's": {[]Object{done, late, created}, "0 ControlPlane 18 Starting 25", "Ready"},
		"unless Events may be gone":   {[]Object{done, late}, "0 Unknown 18 Starting 25", "Ready"},
		"or it was scaled up":         {[]Object{changedDeployment("1", 25, 25), late, created}, "0 Unknown 18 Starting 25", "Ready"},
	})
}

func TestAPodThatGoesDoesNotUnblockAnOldWait(t *testing.T) {
	s, gone := newStory(t), KeepPod(pod("a", 0, evictedAt(50), terminating(900)))
	s.at(100, KeepDeployment(deployment(0)), KeepPod(pod("b", 100, refused("2 Insufficient cpu."))))
	s.at(900, gone)
	s.Remove(gone, at(900))
	if got, want := stateOf(s.at(901)), "Blocked Unschedulable/NoRoom"; got != want {
		t.Errorf("it is %q, want %q", got, want)
	}
}

func TestANewPodWaitsItsTurn(t *testing.T) {
	const turn, blocked = "Progressing Unschedulable/PodTerminating", "Blocked Unschedulable/PodConflict"
	old := KeepPod(pod("a", 0, running(1), ready(5), terminating(130)))
	begin := func(why string) (story, *Workload) {
		s := newStory(t)
		return s, s.at(100, KeepDeployment(deployment(0)), old, KeepPod(pod("b", 100, refused(why))))
	}
	want := func(w *Workload, state string) {
		t.Helper()
		if got := stateOf(w); got != state {
			t.Errorf("it is %q, want %q", got, state)
		}
	}
	s, w := begin("2 node(s) didn't match pod anti-affinity rules.")
	want(w, turn)
	want(s.at(160), blocked) // The old pod has outstayed its grace period.

	s, _ = begin("2 node(s) didn't have free ports for the requested pod ports.")
	s.Remove(old, at(110))
	want(s.at(111), turn)
	want(s.at(140), blocked)

	_, w = begin("2 node(s) didn't match Pod's node affinity/selector.")
	want(w, "Blocked Unschedulable/NodeSelector")
}
