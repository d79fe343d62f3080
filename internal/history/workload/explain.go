package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

var (
	noPod       = Wait{Cause: v1alpha1.WaitUnknown, Detail: "no pod from that time is in the evidence"}
	betweenPods = Wait{Cause: v1alpha1.WaitUnknown, Detail: "one pod is ready, and the next has not been created"}
)

// maxEvictionLag is how much later than its replacement an evicted pod may be marked unready.
const maxEvictionLag = time.Minute

// maxPodsExplained bounds the work for a workload with thousands of pods.
const maxPodsExplained = 64

// explain says what a workload waited for between two times, and which pods it waited for, the last one first.
func (r *Recorder) explain(e *entry, from, end time.Time) (track Track, awaited []*Pod) {
	pods := slices.SortedFunc(maps.Values(e.pods), func(a, b *Pod) int {
		// Times are whole seconds. Of two pods from one second, the one that is not ready is taken for the newer.
		if a.Created.Equal(b.Created) && a.ready() != b.ready() {
			return a.ReadySince.Compare(b.ReadySince)
		}
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name))
	})
	// The pods from before a rollout are not what it waits for.
	pods = slices.DeleteFunc(pods, func(p *Pod) bool {
		return p.Created.Before(from.Add(-MaxUnexplained)) || !before(p.Created.Add(-time.Second), end)
	})

	track = Track{{from, noPod}}
	pod, until := r.lastAwaited(pods, end), end
	for pod != nil && len(awaited) < maxPodsExplained {
		awaited = append(awaited, pod)
		track = track.Overlay(r.explainPod(pod, end), pod.Created, until)
		if len(awaited) > 1 && pod.ready() && e.key.Kind != resource.KindJob {
			if from := pod.ReadySince.Add(e.owner.minReady); until.Sub(from) > MaxUnexplained {
				track = track.With(from, until, betweenPods)
			}
		}
		pod, until = predecessor(pods, pod), pod.Created
	}
	if len(pods) > 0 && from.Equal(e.owner.Created) {
		track = r.explainFirstPod(track, e, pods[len(pods)-1])
	}
	for _, ev := range r.events[e.key] {
		if ev.Kind == podRejected && !ev.Last.Before(from) {
			track = explainRejection(track, ev, pods)
		}
	}
	return track, awaited
}

// explainAttempt brings an attempt's track and needs up to date. What it had of pods that are gone is kept, until some time.
func (r *Recorder) explainAttempt(e *entry, attempt *Attempt, knownUntil time.Time) {
	track, awaited := r.explain(e, attempt.From, attempt.End())
	needs := Needs{Polled: e.owner.Polled}
	if len(awaited) == 0 || awaited[len(awaited)-1].Created.Sub(attempt.From) > MaxUnexplained {
		needs = attempt.Needs.with(needs) // There may have been an earlier pod.
	}
	for _, pod := range slices.Backward(awaited) {
		needs = needs.with(Needs{Claims: pod.Claims})
		if pod.Init != nil {
			needs = needs.with(*pod.Init)
		}
	}
	for _, pod := range e.pods {
		if len(e.pods) > 1 && e.key.Kind != resource.KindJob && !pod.Created.Before(attempt.From.Add(-MaxUnexplained)) {
			attempt.FirstPodReadyAt = evidence.Earliest(attempt.FirstPodReadyAt, pod.ReadySince)
		}
	}
	attempt.Track, attempt.Needs = track.fillUnknown(attempt.Track, knownUntil).tidy(attempt.End()), needs
}

// lastAwaited returns the pod that set a workload's end, or that holds it up now. The pods are sorted newest first.
func (r *Recorder) lastAwaited(pods []*Pod, end time.Time) *Pod {
	if len(pods) == 0 {
		return nil
	}
	if !end.IsZero() {
		return cmp.Or(lastDone(pods, end), pods[0])
	}
	// A broken pod of an old template says nothing of the fix that is being rolled out.
	unready := slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool {
		return p.Over || (p.ready() && p.Workload.Kind != resource.KindJob) || p.Revision != pods[0].Revision
	})
	for _, pod := range slices.Backward(unready[max(0, len(unready)-maxPodsExplained):]) {
		if r.explainPod(pod, end).Last().Fails {
			return pod
		}
	}
	if len(unready) > 0 {
		return unready[len(unready)-1]
	}
	if i := slices.IndexFunc(pods, r.nodes.isStuckTerminating); i >= 0 {
		return pods[i]
	}
	// Any pod that came after an eviction has taken that pod's place.
	for _, pod := range pods {
		if pod.evicted != nil && (pod.Created.Equal(pods[0].Created) || pods[0].Created.Before(pod.evicted.From.Add(-maxEvictionLag))) {
			return pod
		}
	}
	// How a Job's last pod ended is its cause. Any other pod that has ended was told to.
	if i := slices.IndexFunc(pods, func(p *Pod) bool { return !p.Over || p.Workload.Kind == resource.KindJob }); i >= 0 {
		return pods[i]
	}
	return nil
}

// lastDone returns the pod that was done last, but no later than a time, or nil.
func lastDone(pods []*Pod, by time.Time) (last *Pod) {
	for _, pod := range pods {
		if at := pod.doneAt(); !at.IsZero() && !at.After(by.Add(time.Second)) && (last == nil || at.After(last.doneAt())) {
			last = pod
		}
	}
	return last
}

// predecessor returns the pod that the controller waited for before it created another, as a StatefulSet's does, or the
// one that never worked and was replaced by it.
func predecessor(pods []*Pod, next *Pod) *Pod {
	first := slices.IndexFunc(pods, func(p *Pod) bool { return p.Created.Before(next.Created) })
	if first < 0 {
		return nil
	}
	return cmp.Or(lastDone(pods[first:], next.Created), pods[first])
}

// explainFirstPod gives the controller manager the time until a workload's first pod, unless there may have been an earlier pod or a
// rejection whose Events are gone. At a cluster's first start it takes many seconds to become the leader and start its controllers.
func (r *Recorder) explainFirstPod(track Track, e *entry, oldest *Pod) Track {
	known, from := r.events[e.key], e.owner.Created
	created := evidence.Earliest(known.earliest(podCreated), oldest.Created)
	isSystem := e.key.Namespace == metav1.NamespaceSystem
	wait := Wait{
		Cause: v1alpha1.WaitControlPlane, Subcause: v1alpha1.SubControllerManagerLate, Detail: "the controller manager had not created its first pod",
	}
	switch late := created.Sub(from); {
	case late <= MaxUnexplained, late > longAfter, !known.earliest(podRejected).IsZero():
		return track
	case e.record != nil && e.record.Install.Track.hadPodBefore(created):
		return track
	case !isSystem && (known.earliest(podCreated).IsZero() || e.owner.Generation > 1 || e.key.Kind == resource.KindDaemonSet):
		return track // It may have been suspended or scaled to zero, or have had no node.
	case e.key.Kind == resource.KindDaemonSet:
		wait.Detail += ", or it had no node"
	}
	return track.With(from, created, wait)
}

// explainRejection covers the time in which a controller could not create a pod. It tries again after twice the time, so
// the stretch from its last failure to its next pod is its back-off.
func explainRejection(track Track, ev Event, pods []*Pod) Track {
	var created time.Time
	for _, pod := range pods {
		if !pod.Created.Before(ev.Last) {
			created = evidence.Earliest(created, pod.Created)
		}
	}
	track = track.With(ev.First, created, ev.Wait)
	// Past its first 25, a controller sends an Event only every five minutes. Then a longer wait is no single back-off.
	if created.IsZero() || created.Sub(ev.Last) > 2*ev.Last.Sub(ev.First)+MaxUnexplained {
		return track
	}
	backOff := Wait{
		Cause: v1alpha1.WaitRetryBackoff, Timer: v1alpha1.TimerControllerRetry, Webhook: ev.Webhook,
		Detail: "from the last rejected pod until its controller tried again",
	}
	return track.With(ev.Last, created, backOff)
}
