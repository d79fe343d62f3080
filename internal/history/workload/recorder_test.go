package workload

import (
	"encoding/json"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

func (s story) restarted(savedAt int) story {
	s.t.Helper()
	var history History
	text, err := json.Marshal(s.History(at(savedAt)))
	if err == nil {
		err = json.Unmarshal(text, &history)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	next := newStory(s.t)
	next.Restore(history, at(savedAt+1))
	return next
}

func TestHistoryOutlivesPodsEventsAndRestarts(t *testing.T) {
	s := newStory(t)
	broken := KeepPod(pod("a", 0, waiting("ImagePullBackOff", "not found")))
	s.at(5, KeepDeployment(deployment(0)), broken)
	s.Remove(broken, at(60))
	s.at(62, KeepPod(pod("b", 60)), event("Pod/b", 61, 61, "FailedMount", noSecret))

	// The Event is gone when the next operator looks, and nothing shows the time in which none ran.
	s = s.restarted(100)
	fixed := []Object{KeepDeployment(deployment(200)), KeepPod(pod("b", 60, running(198), ready(200)))}
	const want = "0 ImageUnavailable 61 MissingObject 100 Unknown 198 Starting 200"
	s.want(s.at(300, fixed...).Install, want)

	s = s.restarted(400)
	s.want(s.at(90_000, KeepDeployment(deployment(80_000)), KeepPod(pod("c", 79_990, running(79_991), ready(80_000)))).Install, want)
	if s.Revision() != 0 {
		t.Errorf("a restart made %d pieces of news", s.Revision())
	}
}

func TestAHookIsKeptAfterItIsDeleted(t *testing.T) {
	s := newStory(t)
	s.at(0)
	complete, done := job(batchv1.JobComplete, 20), jobPod("a", 0, 18, 0)
	s.Set(complete, at(20))
	s.Set(done, at(20))
	s.Remove(complete, at(20))
	s.Remove(done, at(20))
	for _, s := range []story{s, s.restarted(30)} {
		snapshot, _ := s.Step(at(30), ListedAll)
		if len(snapshot.Workloads) != 0 || len(snapshot.Removed) != 1 {
			t.Fatalf("%d workloads and %d removed ones, want 0 and 1", len(snapshot.Workloads), len(snapshot.Removed))
		}
		s.want(snapshot.Removed[0].Install, "0 Job 20")
	}
}

func TestARollbackKeepsTheCause(t *testing.T) {
	s := newStory(t)
	owner := KeepDeployment(deployment(0))
	s.at(5, owner, KeepPod(pod("a", 0)), event("Pod/a", 1, 1, "FailedMount", noSecret))
	s.Remove(KeepPod(pod("a", 0)), at(290))
	s.at(290)
	s.Remove(owner, at(300))
	snapshot, _ := s.Step(at(300), ListedAll)
	s.want(snapshot.Removed[0].Install, "0 MissingObject 290 Unknown 300")
	if got := snapshot.Removed[0].Now; got.State != v1alpha1.WorkloadRemoved || got.Cause != v1alpha1.WaitMissingObject {
		t.Errorf("it is %+v", got)
	}
}

func TestAnOldWorkloadHasNoInventedHistory(t *testing.T) {
	const month = 30 * 24 * 3600
	for name, objects := range map[string][]Object{
		"ready":    {KeepDeployment(deployment(month - 50)), KeepPod(pod("a", month-60, running(month-59), ready(month-50)))},
		"crashing": {KeepDeployment(deployment(10, degraded)), KeepPod(pod("a", 0, crashed(9, month-60), waiting("CrashLoopBackOff", "")))},
	} {
		if w := newStory(t).at(month, objects...); len(w.Attempts()) > 0 || !w.Install.ReadyAt.IsZero() {
			t.Errorf("%s: its install is %q", name, told(w.Install))
		}
	}
}

func TestARolloutIsASpanOfItsOwn(t *testing.T) {
	upgraded := func(d *appsv1.Deployment) {
		d.Generation, d.Status.ObservedGeneration, d.Spec.Template.Spec.ServiceAccountName = 2, 2, "new"
	}
	revision := func(p *corev1.Pod) {
		p.OwnerReferences[0].Name, p.Labels = "web-new", map[string]string{"pod-template-hash": "new"}
	}
	s := newStory(t)
	s.at(10, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, running(1), ready(5))))
	s.at(1000, KeepDeployment(deployment(0, upgraded)))
	w := s.at(1005, KeepPod(pod("b", 1000, revision)), event("Pod/b", 1001, 1001, "FailedMount", noSecret))
	if !w.RollingOut || w.Now.Cause != v1alpha1.WaitMissingObject {
		t.Errorf("during the rollout it is %+v", w.Now)
	}
	w = s.at(1060, KeepDeployment(deployment(1060, upgraded)), KeepPod(pod("b", 1000, revision, running(1058), ready(1060))))
	s.want(w.Install, "0 Starting 5")
	s.want(w.Rollout, "1000 MissingObject 1058 Starting 1060")
}

// A container without a readiness probe is ready between its crashes.
func TestACrashLoopIsNewsOnlyAtItsEnds(t *testing.T) {
	s := newStory(t)
	s.at(10, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, running(1), ready(5))))
	before := s.Revision()
	var w *Workload
	for i := range 50 {
		now := 1000 + 60*i
		s.at(now, KeepDeployment(deployment(5, degraded)), KeepPod(pod("a", 0, crashed(int32(i), now), waiting("CrashLoopBackOff", ""))))
		w = s.at(now+50, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, crashed(int32(i+1), now), running(now+50), ready(now+50))))
	}
	if news := s.Revision() - before; news != 1 || w.Now.State != v1alpha1.WorkloadReady || w.Steady.State != v1alpha1.WorkloadBlocked {
		t.Errorf("%d pieces of news; it is %s and listed as %s", news, w.Now.State, w.Steady.State)
	}
	_, due := s.Step(at(4000), ListedAll)
	snapshot, next := s.Step(due, ListedAll)
	if w = snapshot.Workloads[0]; w.Steady.State != v1alpha1.WorkloadReady || s.Revision()-before != 2 || !next.IsZero() {
		t.Errorf("at %v it is listed as %s, after %d pieces of news, and is due again at %v", due, w.Steady.State, s.Revision()-before, next)
	}
	s.want(w.Install, "0 Starting 5")
}

func TestAPodThatCrashesEveryFewMinutesStopsBeingNews(t *testing.T) {
	s := newStory(t)
	s.at(10, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, running(1), ready(5))))
	before := s.Revision()
	for i := range 100 {
		now := 1000 + 300*i
		s.at(now, KeepDeployment(deployment(5, degraded)), KeepPod(pod("a", 0, crashed(int32(i), now), waiting("CrashLoopBackOff", ""))))
		s.at(now+10, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, crashed(int32(i+1), now), running(now+10), ready(now+10))))
		s.at(now + 299)
	}
	if news := s.Revision() - before; news != 7 {
		t.Errorf("100 crashes made %d pieces of news, want 7", news)
	}
}

func TestADaemonSetThatComesBeforeItsNodes(t *testing.T) {
	s, owned := newStory(t), ownedBy(resource.KindDaemonSet, "web")
	s.at(1, daemonSet(0, 0))
	s.at(60, daemonSet(1, 0), KeepPod(pod("a", 60, owned)), event("Pod/a/main", 60, 60, "Pulling", `Pulling image "cni"`))
	s.want(s.at(365, daemonSet(1, 1), KeepPod(pod("a", 60, owned, running(361), ready(365)))).Rollout, "60 ImagePull 361 Starting 365")
}

func TestHooksComeAroundTheWaves(t *testing.T) {
	wave := func(key, value string) int { return resource.OriginOf(nil, map[string]string{key: value}).Wave }
	early, late := wave("helm.sh/hook", "pre-install,pre-upgrade"), wave("argocd.argoproj.io/hook", "PostSync")
	if low := wave("argocd.argoproj.io/sync-wave", "-5"); low != -5 || early >= low || late <= 0 {
		t.Errorf("the waves are %d, %d and %d", early, low, late)
	}
}

func TestAMomentOfReadinessBeforeACrashDoesNotEndTheInstall(t *testing.T) {
	s := newStory(t)
	s.at(0, KeepDeployment(deployment(0)), KeepPod(pod("a", 0)))
	s.at(2, KeepDeployment(deployment(2)), KeepPod(pod("a", 0, running(1), ready(2))))
	s.want(s.at(5, KeepDeployment(deployment(2, degraded)), KeepPod(pod("a", 0, crashed(1, 1), waiting("CrashLoopBackOff", "")))).Install, "0 Starting 1 CrashLoop")
	s.want(s.at(50, KeepDeployment(deployment(2)), KeepPod(pod("a", 0, crashed(1, 1), running(49), ready(50)))).Install, "0 Starting 1 CrashLoop 49 Starting 50")
}

func TestAShortDipIsNoNewsAndALongOneIs(t *testing.T) {
	s := newStory(t)
	up, down := KeepDeployment(deployment(5)), KeepDeployment(deployment(5, degraded))
	s.at(10, up, KeepPod(pod("a", 0, running(1), ready(5))))
	before := s.Revision()
	s.at(100, down)
	s.at(110, up)
	if s.at(200, down); s.Revision() != before {
		t.Errorf("ten seconds made %d pieces of news", s.Revision()-before)
	}
	if s.at(231); s.Revision() != before+1 {
		t.Errorf("half a minute made %d pieces of news, want 1", s.Revision()-before)
	}
}

func TestEventsAreBounded(t *testing.T) {
	s := newStory(t)
	for i := range 2 * maxOrphans {
		s.Set(event(fmt.Sprint("Pod/gone", i), 0, 0, "FailedMount", noSecret), at(0))
	}
	if len(s.events) != maxOrphans {
		t.Errorf("%d pods have events, want %d", len(s.events), maxOrphans)
	}
	if s.at(200); len(s.events) != 0 {
		t.Errorf("%d pods still have events", len(s.events))
	}
}

func FuzzMessages(f *testing.F) {
	for _, reason := range []string{"FailedMount", "FailedScheduling", "Failed", "Pulled"} {
		f.Add(reason, noSecret+` pulled image "a" in 1s (2m3s including waiting). Image size: 5 bytes`)
	}
	f.Add("FailedCreate", webhookDown)
	f.Fuzz(func(t *testing.T, reason, message string) {
		w := newStory(t).at(60, KeepDeployment(deployment(0)), KeepPod(pod("a", 0, waiting(reason, message))),
			event("Pod/a/main", 9, 9, reason, message), event("ReplicaSet/web-5d8b9", 9, 9, reason, message))
		for i, phase := range w.Install.Track {
			if len(phase.Detail) > v1alpha1.MaxDetailLength || (i > 0 && !phase.From.After(w.Install.Track[i-1].From)) {
				t.Errorf("phase %d of %+v", i, w.Install.Track)
			}
		}
	})
}
