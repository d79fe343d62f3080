package workload

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// eventOfRun is about the Job that run makes.
func eventOfRun(job string, created, seconds int, reason, message string) *corev1.Event {
	about := corev1.ObjectReference{Kind: "Job", Namespace: "shop", Name: job, UID: types.UID(fmt.Sprint(job, created))}
	return &corev1.Event{InvolvedObject: about, Reason: reason, Message: message, FirstTimestamp: stamp(seconds)}
}

// eventsOfRun are those of a Job whose one pod started after a second.
func eventsOfRun(job string, created int, end string, endedAt int) []Object {
	pod := fmt.Sprint(job, "-", created)
	return []Object{
		KeepEvent(eventOfRun(job, created, endedAt, end, "")), event("Pod/"+pod+"/main", created+1, created+1, "Started", ""),
		KeepEvent(eventOfRun(job, created, created, "SuccessfulCreate", "Created pod: "+pod)),
	}
}

func (s story) removedAt(seconds int, objects ...Object) (attempts []string) {
	s.at(seconds, objects...)
	for _, w := range s.snapshot.Removed {
		if w.Basis == FromEvents && w.Now.Cause != "" {
			s.t.Errorf("%s could explain a root: %+v", w, w)
		}
		attempts = append(attempts, told(w.Install))
	}
	return attempts
}

func TestAJobThatOnlyEventsShow(t *testing.T) {
	hook := eventsOfRun("hook", 0, "Completed", 60)
	with := func(more ...Object) []Object { return slices.Concat(hook, more) }
	for name, c := range map[string]struct {
		objects []Object
		want    []string
	}{
		"it completed":           {hook, []string{"0 Job 60"}},
		"it ran out of time":     {eventsOfRun("hook", 0, "DeadlineExceeded", 60), []string{"0 Job 60"}},
		"it ran twice":           {with(eventsOfRun("hook", 100, "BackoffLimitExceeded", 130)...), []string{"0 Job 60", "100 Job 130"}},
		"a later run exists":     {with(run("hook", 100, "", 0)), []string{"0 Job 60"}},
		"it exists":              {with(run("hook", 0, batchv1.JobComplete, 60)), nil},
		"its end is not shown":   {hook[1:], nil},
		"its start is not shown": {hook[:2], nil},
		"its pod is not shown":   {[]Object{hook[0], hook[2]}, []string{"0 Unknown 60"}},
		"a CronJob's":            {eventsOfRun("backup-29539200", 0, "Completed", 60), nil},
		"an old CronJob's":       {eventsOfRun("backup-1600000020", 0, "Completed", 60), nil},
		"named after a day":      {eventsOfRun("migrate-20260301", 0, "Completed", 60), []string{"0 Job 60"}},
		"named after a second":   {eventsOfRun("migrate-1772352000", 0, "Completed", 60), []string{"0 Job 60"}},
		"a CronJob's, by hand":   {with(KeepPod(pod("hook-0", 0, ownedBy("Job", "hook")))), nil},
		"it restarted":           {with(event("Pod/hook-0/main", 1, 40, "Started", "")), []string{"0 CrashLoop 40 Job 60"}},
		"a pull": {[]Object{hook[0], hook[2], event("Pod/hook-0/main", 21, 21, "Started", ""),
			event("Pod/hook-0/main", 20, 20, "Pulled", `Successfully pulled image "a" in 19s`)}, []string{"0 ImagePull 21 Job 60"}},
		"its pods were rejected": {[]Object{hook[0], KeepEvent(eventOfRun("hook", 0, 0, "FailedCreate", webhookDown)),
			KeepEvent(eventOfRun("hook", 0, 30, "SuccessfulCreate", "Created pod: a")), event("Pod/a/main", 31, 31, "Started", ""),
		}, []string{"0 Webhook 31 Job 60"}},
	} {
		s := newStory(t)
		first := s.removedAt(600, c.objects...)
		listedAgain, restarted := s.removedAt(610, c.objects...), s.restarted(610).removedAt(700, c.objects...)
		if !slices.Equal(first, c.want) || !slices.Equal(listedAgain, c.want) || !slices.Equal(restarted, c.want) {
			t.Errorf("%s: got %q, then %q, and %q after a restart, want %q", name, first, listedAgain, restarted, c.want)
		}
	}
}

func TestAFailureThatOnlyEventsShowLastsUntilASuccess(t *testing.T) {
	failure, success := eventsOfRun("hook", 100, "BackoffLimitExceeded", 130), eventsOfRun("hook", 200, "Completed", 230)
	needsRetry := func(s story) bool {
		s.at(900)
		return slices.ContainsFunc(s.snapshot.Removed, func(w *Workload) bool { return w.NeedsRetry() })
	}
	s := newStory(t)
	if s.at(150, slices.Concat(eventsOfRun("hook", 0, "Completed", 60), failure)...); !needsRetry(s) || !needsRetry(s.restarted(150)) {
		t.Error("the failure does not count, or not after a restart")
	}
	next := s.restarted(150)
	if next.at(300, success...); needsRetry(next) {
		t.Error("it counts after a success while nothing watched")
	}
	if s.comesAndGoes(300, run("hook", 200, batchv1.JobComplete, 230)); needsRetry(s) {
		t.Error("it counts after a success that was seen")
	}
	s = newStory(t)
	if s.at(300, slices.Concat(success, failure)...); needsRetry(s) {
		t.Error("it counts beside the Events of a later success")
	}
}

func TestEventsDoNotRepeatAJobThatWasSeen(t *testing.T) {
	hook := eventsOfRun("hook", 0, "Completed", 60)
	s := newStory(t)
	s.at(30, run("hook", 0, "", 0))
	next := s.restarted(30)
	if got := next.removedAt(100, hook...); len(got) != 1 || !next.snapshot.Removed[0].NeedsRetry() {
		t.Errorf("of a Job in the checkpoint there are %q, or it counts as complete", got)
	}
	s = newStory(t)
	s.at(100, hook...)
	if got := s.removedAt(101, run("hook", 0, batchv1.JobComplete, 60)); got != nil {
		t.Errorf("a Job that came after its Events is also removed: %q", got)
	}
	if got := s.removedAt(300, eventsOfRun("other", 200, "Completed", 260)...); got != nil {
		t.Errorf("the Events of a Job that ran after the first look gave %q", got)
	}
	if s = newStory(t); s.removedAt(100, hook...) == nil || s.restarted(100).removedAt(9000) == nil {
		t.Error("a Job did not outlast its Events")
	}
}

func TestSavedEventsOfAJobAreNoOwner(t *testing.T) {
	saved := NewSaved()
	for _, object := range []asSaved{
		{schema.GroupKind{Kind: "Pod"}, pod("a", 0)},
		{schema.GroupKind{Kind: "Event"}, eventOfRun("hook", 0, 0, "SuccessfulCreate", "Created pod: b")},
		{schema.GroupKind{Kind: "Event"}, eventOfRun("hook", 0, 60, "Completed", "")},
	} {
		if _, err := saved.Add(object); err != nil {
			t.Fatal(err)
		}
	}
	if removed := saved.Snapshot().Removed; len(removed) != 1 || saved.HasOwners {
		t.Errorf("%d are removed, and HasOwners is %v", len(removed), saved.HasOwners)
	}
}
