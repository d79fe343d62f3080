package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/internal/history/resource"
)

// restartedAt is a ready pod whose container has run since a time, after a last run of so many seconds.
func restartedAt(since int, restarts int32, ran int) podChange {
	return func(p *corev1.Pod) {
		crashed(restarts, since)(p)
		p.Status.ContainerStatuses[0].LastTerminationState.Terminated.StartedAt = stamp(since - ran)
		running(since)(p)
		ready(since)(p)
	}
}

// Each recorder is new, and so has seen no crash itself.
func TestHowLongACrashCounts(t *testing.T) {
	const restart = 5000
	neverStarted := func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].LastTerminationState.Terminated.StartedAt = metav1.Unix(0, 0)
	}
	sidecar := func(p *corev1.Pod) {
		p.Status.InitContainerStatuses, p.Status.ContainerStatuses = p.Status.ContainerStatuses, nil
	}
	finished := func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: stamp(restart), FinishedAt: stamp(restart)}}
	}
	for name, c := range map[string]struct {
		pod     []podChange
		seconds int
	}{
		"one crash at its start":          {[]podChange{restartedAt(restart, 1, 1)}, 10},
		"one crash after a short run":     {[]podChange{restartedAt(restart, 1, 20)}, 40},
		"one crash after a long run":      {[]podChange{restartedAt(restart, 1, 300)}, 0},
		"many crashes at its start":       {[]podChange{restartedAt(restart, 6, 1)}, 30},
		"a slow loop":                     {[]podChange{restartedAt(restart, 3, 90)}, 180},
		"the slowest loop":                {[]podChange{restartedAt(restart, 3, 590)}, 600},
		"crashes that are hours apart":    {[]podChange{restartedAt(restart, 9, 4000)}, 0},
		"it could not be started":         {[]podChange{restartedAt(restart, 3, 0), neverStarted}, 30},
		"a sidecar":                       {[]podChange{restartedAt(restart, 3, 1), sidecar}, 30},
		"an init container that finished": {[]podChange{restartedAt(restart, 3, 1), finished, sidecar}, 0},
		"a pod that is being deleted":     {[]podChange{restartedAt(restart, 3, 1), func(p *corev1.Pod) { p.DeletionTimestamp = new(stamp(restart)) }}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			w := s.at(restart, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, c.pod...)), KeepPod(pod("b", 0, running(1), ready(5))))
			if c.seconds > 0 {
				if _, due := s.Step(at(restart), ListedAll); !due.Equal(at(restart + c.seconds)) {
					t.Errorf("the next step is due %v after the restart, want %d s", due.Sub(at(restart)), c.seconds)
				}
				if !s.at(restart + c.seconds - 1).InCrashLoop() {
					t.Error("it has recovered early")
				}
				w = s.at(restart + c.seconds)
			}
			if w.InCrashLoop() {
				t.Errorf("it is still %+v after %d s", w.Steady, c.seconds)
			}
		})
	}
}

func TestACrashCountsBeforeTheOwnersStatusShowsIt(t *testing.T) {
	if w := newStory(t).at(60, KeepDeployment(deployment(5)), KeepPod(pod("a", 0, crashed(1, 59), waiting("CrashLoopBackOff", "")))); !w.InCrashLoop() {
		t.Errorf("it is %+v", w.Steady)
	}
}

func TestAPodWithNoWorkloadIsBehindItsServiceBetweenCrashes(t *testing.T) {
	s := newStory(t)
	s.at(101, KeepPod(pod("a", 0, restartedAt(100, 3, 5), func(p *corev1.Pod) { p.OwnerReferences, p.Labels = nil, map[string]string{"app": "web"} })))
	if behind := s.Behind(Selection{Namespace: "shop", Selector: map[string]string{"app": "web"}}); len(behind) != 1 || !behind[0].InCrashLoop() {
		t.Errorf("behind the Service are %+v", behind)
	}
}

func TestOnlyAChangeToItsPodsDisturbsAWorkload(t *testing.T) {
	type change = func(*appsv1.Deployment)
	nothing := func(*appsv1.Deployment) {}
	template := func(d *appsv1.Deployment) { d.Spec.Template.Spec.ServiceAccountName = "new" }
	// versions has a generation for each change, of which the controller has seen only the first.
	versions := func(changes ...change) (all []Object) {
		for i, c := range append([]change{nothing}, changes...) {
			all = append(all, KeepDeployment(deployment(5, func(d *appsv1.Deployment) { d.Generation += int64(i) }, c)))
		}
		return all
	}
	set := func(generation int64, partition int32) Object {
		return KeepStatefulSet(&appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Name: "db", Generation: generation},
			Spec:       appsv1.StatefulSetSpec{UpdateStrategy: appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}}},
			Status:     appsv1.StatefulSetStatus{ObservedGeneration: 1, Replicas: 1, ReadyReplicas: 1, UpdatedReplicas: 1},
		})
	}
	daemons := func(generation int64, strategy appsv1.DaemonSetUpdateStrategyType) Object {
		return KeepDaemonSet(&appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Name: "agent", Generation: generation},
			Spec:       appsv1.DaemonSetSpec{UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: strategy}}, Status: appsv1.DaemonSetStatus{ObservedGeneration: 1},
		})
	}
	for name, c := range map[string]struct {
		versions []Object
		disturbs bool
	}{
		"annotations":                     {versions(nothing, nothing), false},
		"the history limit":               {versions(func(d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = new(int32(1)) }), false},
		"the template":                    {versions(template), true},
		"an annotation after a template":  {versions(template, template), true},
		"a template that is taken back":   {versions(template, nothing), true},
		"a generation that was not seen":  {versions(func(d *appsv1.Deployment) { d.Generation++ }), true},
		"the replicas":                    {versions(func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(2)) }), true},
		"another field of a StatefulSet":  {[]Object{set(1, 1), set(2, 1)}, false},
		"the partition of a StatefulSet":  {[]Object{set(1, 1), set(2, 0)}, true},
		"another field of a DaemonSet":    {[]Object{daemons(1, "OnDelete"), daemons(2, "OnDelete")}, false},
		"a DaemonSet that begins to roll": {[]Object{daemons(1, "OnDelete"), daemons(2, "RollingUpdate")}, true},
	} {
		w := newStory(t).at(100, c.versions...)
		if w.RollingOut != c.disturbs || w.DisturbedAt.IsZero() == c.disturbs || (w.Now.Cause != "") != c.disturbs {
			t.Errorf("%s: it is %+v, RollingOut is %v and DisturbedAt %v", name, w.Now, w.RollingOut, w.DisturbedAt)
		}
	}
}

// run is one run of a Job, which ended in a condition unless that is empty.
func run(name string, created int, end batchv1.JobConditionType, endedAt int) Object {
	j := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(fmt.Sprint(name, created)), CreationTimestamp: stamp(created)}}
	if end != "" {
		j.Status.Conditions = []batchv1.JobCondition{{Type: end, Status: corev1.ConditionTrue, LastTransitionTime: stamp(endedAt)}}
	}
	return KeepJob(j)
}

func (s story) comesAndGoes(seconds int, object Object) {
	s.at(seconds, object)
	s.Remove(object, at(seconds))
}

func (s story) needRetry(seconds int) (jobs []string) {
	snapshot, _ := s.Step(at(seconds), ListedAll)
	for _, w := range snapshot.Removed {
		switch {
		case !w.NeedsRetry():
		case w.FailedAt.IsZero():
			jobs = append(jobs, fmt.Sprint(w.Name, " missed at ", w.MissedAt.Sub(zero)))
		default:
			jobs = append(jobs, fmt.Sprint(w.Name, " failed at ", w.FailedAt.Sub(zero)))
		}
	}
	return jobs
}

func TestWhatIsRememberedOfADeletedJob(t *testing.T) {
	failed := run("db", 0, batchv1.JobFailed, 10)
	for name, c := range map[string]struct {
		play func(story)
		want []string
	}{
		"it failed":            {func(s story) { s.comesAndGoes(20, failed) }, []string{"db failed at 10s"}},
		"it was about to fail": {func(s story) { s.comesAndGoes(20, run("db", 0, batchv1.JobFailureTarget, 10)) }, []string{"db failed at 10s"}},
		"it completed":         {func(s story) { s.comesAndGoes(20, run("db", 0, batchv1.JobComplete, 10)) }, nil},
		"it was cancelled":     {func(s story) { s.comesAndGoes(20, run("db", 0, "", 0)) }, nil},
		"it was blocked": {func(s story) {
			s.Set(KeepPod(pod("a", 0, ownedBy("Job", "db"), waiting("ImagePullBackOff", ""))), at(5))
			s.comesAndGoes(20, run("db", 0, "", 0))
		}, []string{"db failed at 0s"}},
		"its successor completed": {func(s story) { s.comesAndGoes(20, failed); s.comesAndGoes(40, run("db", 30, batchv1.JobComplete, 35)) }, nil},
		"its successor was cancelled": {
			func(s story) { s.comesAndGoes(20, failed); s.comesAndGoes(40, run("db", 30, "", 0)) }, []string{"db failed at 10s"},
		},
		"it went before the pods were listed": {func(s story) {
			s.Set(failed, at(20))
			s.Step(at(20), ListedOwners)
			s.Remove(failed, at(20))
		}, []string{"db failed at 10s"}},
		"a thousand others followed": {func(s story) {
			for i := range 1000 {
				if s.comesAndGoes(20, run(fmt.Sprint("other", i), 0, batchv1.JobComplete, 10)); i == 300 {
					s.comesAndGoes(20, failed)
				}
			}
		}, []string{"db failed at 10s"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			c.play(s)
			if now, later := s.needRetry(50), s.restarted(50).needRetry(60); !slices.Equal(now, c.want) || !slices.Equal(later, c.want) {
				t.Errorf("got %q, and %q after a restart, want %q", now, later, c.want)
			}
		})
	}
}

// churn has as many Jobs come and go as the history holds.
func (s story) churn(job func(i int) Object) {
	for i := range maxRemoved {
		s.comesAndGoes(20, job(i))
	}
}

func completeJob(i int) Object { return run(fmt.Sprint("other", i), 0, batchv1.JobComplete, 10) }

func TestOtherFailuresDoNotPushOutAFailedJob(t *testing.T) {
	for name, job := range map[string]func(int) Object{
		"of one name": func(i int) Object { return run("hook", -i, batchv1.JobFailed, 10) },
		"in another namespace": func(i int) Object {
			owner := run(fmt.Sprint("build", i), 0, batchv1.JobFailed, 10).(*Owner)
			owner.Namespace = "ci"
			return owner
		},
	} {
		s := newStory(t)
		s.churn(completeJob)
		s.comesAndGoes(20, run("db", 0, batchv1.JobFailed, 10))
		if s.churn(job); !slices.Contains(s.needRetry(50), "db failed at 10s") {
			t.Errorf("%s: it is forgotten", name)
		}
	}
}

func TestAnEarlierSuccessIsForgottenWithAJobsLastRun(t *testing.T) {
	for end, isKept := range map[batchv1.JobConditionType]bool{"": false, batchv1.JobFailed: false, batchv1.JobComplete: true} {
		s := newStory(t)
		s.comesAndGoes(20, run("db", 0, batchv1.JobComplete, 5))
		s.churn(completeJob)
		s.comesAndGoes(20, run("db", 8, end, 10))
		s.churn(func(i int) Object { return run(fmt.Sprint("build", i), 0, batchv1.JobFailed, 10) })
		if got := slices.ContainsFunc(s.removed, func(w *Workload) bool { return w.Name == "db" }); got != isKept {
			t.Errorf("after a run that ended in %q, the first is kept: %v", end, got)
		}
	}
}

// Without its record, its deletion during a restart would go unnoticed.
func TestAShortenedHistoryKeepsARunningJob(t *testing.T) {
	h := History{Records: make([]Record, 100)}
	h.Records[60].Kind = resource.KindJob
	if h.Shed(); !slices.ContainsFunc(h.Records, func(r Record) bool { return r.Kind == resource.KindJob }) {
		t.Error("it is gone")
	}
}

func TestJobsThatGoWhileNothingWatches(t *testing.T) {
	s := newStory(t)
	s.at(20, run("a", 0, "", 0), run("b", 0, batchv1.JobFailed, 10), run("c", 0, batchv1.JobComplete, 10))
	got := s.restarted(29).needRetry(40)
	if slices.Sort(got); !slices.Equal(got, []string{"a missed at 30s", "b failed at 10s"}) {
		t.Errorf("got %q", got)
	}
}

func TestAShortenedHistoryKeepsAFailedJob(t *testing.T) {
	h := History{Records: make([]Record, 100)}
	h.Records[60].FailedAt = at(1)
	if h.Shed(); !slices.ContainsFunc(h.Records, func(r Record) bool { return r.NeedsRetry() }) {
		t.Error("it is gone")
	}
	for i := range h.Records {
		h.Records[i].FailedAt = at(1)
	}
	for i := 0; h.Shed(); i++ {
		if i == 20 {
			t.Fatalf("%d records cannot be shed", len(h.Records))
		}
	}
}

func TestWhatCouldBeReadIsRemembered(t *testing.T) {
	s := newStory(t)
	s.NoteReadable(Readable{Owners: true})
	if s.Revision() == 0 {
		t.Error("it would not be saved")
	}
	s = s.restarted(10)
	s.NoteReadable(Readable{})
	if snapshot, _ := s.Step(at(20), ListedNothing); snapshot.EverRead != (Readable{Owners: true}) {
		t.Errorf("after a restart with no permission, it has read %+v", snapshot.EverRead)
	}
}

func TestAnImagesPasswordIsNotKept(t *testing.T) {
	for _, password := range []string{"SECRET", "SECRET\n", "SECRET SECRET", `SECRET"SECRET`, strings.Repeat("SECRET/", 100)} {
		image := "robot:" + password + "@registry.test/app:1"
		for _, object := range []Object{
			KeepPod(pod("a", 0, waiting("InvalidImageName", image), func(p *corev1.Pod) { p.Status.ContainerStatuses[0].Image = image })),
			event("Pod/a/main", 1, 1, "Pulling", fmt.Sprintf("Pulling image %q", image)),
			event("Pod/a/main", 1, 1, "InspectFailed", fmt.Sprintf("Failed to apply default image tag %q: invalid reference format", image)),
		} {
			if text, _ := json.Marshal(object); strings.Contains(string(text), "SECRET") || !strings.Contains(string(text), `"registry.test/app:1`) {
				t.Errorf("with the password %.20q it keeps %s", password, text)
			}
		}
	}
}
