package workload

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// This file gathers what Events, kubelets' logs and the rows of kubectl get pods say of pods that were not saved. No Event says
// that a pod is ready. So a failure counts until a later step shows that it is over, or until it would have been reported again.

const (
	// A source may send one Event about an object every five minutes, once it has sent 25.
	kubeletSilence = 6 * time.Minute
	// The scheduler updates a series of Events every half hour, and a controller's back-off grows to 17 minutes.
	controllerSilence = 35 * time.Minute
)

// mentions is what other evidence says of objects that were not saved.
type mentions struct {
	pods map[resource.Key]*podSteps
	// lastCreation has when each workload last made a pod, and jobEnds the Event with which each Job ended.
	lastCreation map[resource.Key]time.Time
	jobEnds      map[resource.Key]jobEnd
	// hasNormal is false if only Warnings were saved. The step that ends a failure is then missing.
	hasNormal bool
	// events counts those that were added.
	events int
	// listed has the namespaces whose pods are in a table. One that is not in it is gone.
	listed map[string]bool
}

type jobEnd struct {
	at time.Time
	// failure is the reason, or empty if it is complete.
	failure string
}

// podSteps has the latest time of each step. Events have whole seconds, and kubectl get events --watch prints each new one as 0s
// old. So the nanoseconds of these times are the Event's place in the input.
type podSteps struct {
	workload                                resource.Key
	first                                   time.Time
	created, scheduled, setUp, stopped, run time.Time
	// pulled is by image, and started by container.
	pulled  map[string]time.Time
	started map[string]start
	// troubles are its failures and unfinished pulls.
	troubles []trouble
	row      *PodRow
	listedAt time.Time
	// isOnlyLogged is true if nothing but a kubelet's log has the pod.
	isOnlyLogged bool
}

type start struct {
	at     time.Time
	isInit bool
}

type trouble struct {
	Event
	image string
}

func newMentions() *mentions {
	return &mentions{
		pods: map[resource.Key]*podSteps{}, lastCreation: map[resource.Key]time.Time{}, jobEnds: map[resource.Key]jobEnd{}, listed: map[string]bool{},
	}
}

func (m *mentions) pod(namespace, podName string) *podSteps {
	key := resource.KeyOf(resource.KindPod, namespace, podName)
	if m.pods[key] == nil {
		m.pods[key] = &podSteps{pulled: map[string]time.Time{}, started: map[string]start{}}
	}
	return m.pods[key]
}

func (m *mentions) addRow(row PodRow, printedAt time.Time) {
	if p := m.pod(row.Namespace, row.Name); p.row == nil {
		p.row, p.listedAt, p.created, m.listed[row.Namespace] = &row, printedAt, printedAt.Add(-row.Age.Least), true
	}
}

// addEvent also takes what KeepEvent has made of it.
func (m *mentions) addEvent(event *corev1.Event, kept Object) {
	about := &event.InvolvedObject
	first, last := timesOf(event)
	m.events++
	last = last.Add(time.Duration(m.events))
	if about.Kind == resource.KindPod {
		kept, _ := kept.(*Event)
		m.pod(about.Namespace, about.Name).addEvent(event, kept, first, last)
		return
	}
	workload, isWorkload := controllerKey(about.Kind, about.Namespace, about.Name, nil)
	job, _ := kept.(*JobEvent)
	switch pod := podNamedIn(event.Message); {
	case !isWorkload:
	case job != nil && job.Pod == "" && !last.Before(m.jobEnds[workload].at):
		end := jobEnd{at: last.Truncate(time.Second)}
		if job.Failed {
			end.failure = event.Reason
		}
		m.jobEnds[workload] = end
	case pod != "" && event.Reason == "SuccessfulCreate":
		p := m.pod(about.Namespace, pod)
		p.workload, m.lastCreation[workload] = workload, evidence.Latest(m.lastCreation[workload], last.Truncate(time.Second))
		if p.row == nil {
			p.created = evidence.Latest(p.created, last.Truncate(time.Second))
		}
	case pod != "" && event.Reason == "SuccessfulDelete":
		p := m.pod(about.Namespace, pod)
		p.stopped = evidence.Latest(p.stopped, last.Truncate(time.Second))
	}
}

func (p *podSteps) addEvent(event *corev1.Event, kept *Event, first, last time.Time) {
	p.first = evidence.Earliest(p.first, first)
	t := trouble{Event: Event{Container: containerIn(event), First: first, Last: last}, image: quoted(event.Message)}
	if kept != nil {
		t.Event, t.Last = *kept, last
	}
	switch reason, message := event.Reason, event.Message; {
	case reason == "Scheduled":
		p.scheduled = evidence.Latest(p.scheduled, last.Truncate(time.Second))
	case reason == "Killing" && strings.HasPrefix(message, "Stopping container"), reason == "Evicted", reason == "Preempted",
		reason == "FailedScheduling" && strings.HasPrefix(message, "skip schedule deleting pod"):
		p.stopped = evidence.Latest(p.stopped, last)
	case reason == "Pulled":
		p.pulled[t.image], p.setUp = evidence.Latest(p.pulled[t.image], last), evidence.Latest(p.setUp, last)
	case reason == "Started":
		p.started[t.Container] = start{evidence.Latest(p.started[t.Container].at, last), t.IsInit}
		p.run, p.setUp = evidence.Latest(p.run, last), evidence.Latest(p.setUp, last)
	case reason == "BackOff" && strings.HasPrefix(message, "Back-off pulling image"):
		t.Kind, t.Wait = pullFailed, pullFailure(t.image, "")
		p.addTrouble(t)
	case reason == "Unhealthy" && !strings.HasPrefix(message, "Liveness"):
		if event.Count > 1 && failsSteadily(event) {
			t.Kind, t.Wait = containerStarted, starting
			p.addTrouble(t)
		}
	case t.Kind == restartDelayed:
		t.Wait = (&Container{Name: t.Container, IsInit: t.IsInit}).crash()
		p.addTrouble(t)
	case kept != nil && (t.Fails || t.Kind == pullBegan):
		p.addTrouble(t)
	}
}

// failsSteadily tells a probe that fails each time from one that fails now and then.
func failsSteadily(event *corev1.Event) bool {
	const longestPeriod = 30 * time.Second
	first, last := timesOf(event)
	return last.Sub(first) <= time.Duration(event.Count)*longestPeriod
}

func (p *podSteps) addTrouble(t trouble) {
	if t.Kind >= pullBegan {
		p.setUp = evidence.Latest(p.setUp, t.Last)
	}
	i := slices.IndexFunc(p.troubles, func(old trouble) bool {
		return old.Kind == t.Kind && old.Cause == t.Cause && (old.Container == t.Container || t.Kind == pullFailed) &&
			(old.image == t.image || t.Cause != v1alpha1.WaitImageUnavailable && t.Kind != pullBegan)
	})
	if i < 0 {
		p.troubles = append(p.troubles[max(0, len(p.troubles)+1-maxEvents):], t)
		return
	}
	old := &p.troubles[i]
	// A back-off does not say why the pull failed.
	if (t.Kind == pullFailed && len(t.Detail) > len(old.Detail)) || (t.Kind != pullFailed && t.Last.After(old.Last)) {
		old.Wait = t.Wait
	}
	old.First, old.Last = evidence.Earliest(old.First, t.First), evidence.Latest(old.Last, t.Last)
}

// endedAt returns the latest step that cannot be taken while a trouble lasts.
func (p *podSteps) endedAt(t *trouble) time.Time {
	started := p.started[t.Container].at
	if t.Container == "" || (started.IsZero() && !p.started[""].at.IsZero()) {
		started = p.run
	}
	switch t.Kind {
	case notScheduled:
		if !p.scheduled.IsZero() && !p.scheduled.Before(t.Last.Truncate(time.Second)) {
			return t.Last
		}
		return p.setUp
	case setUpFailed:
		if t.Cause == v1alpha1.WaitVolume && !p.run.IsZero() {
			return t.Last // A kubelet mounts the volumes of running pods again, and that can fail without harm.
		}
		return p.setUp
	case pullBegan, pullFailed:
		return evidence.Latest(p.pulled[t.image], p.started[t.Container].at)
	}
	return started
}

// present returns the trouble that the pod has at the end, or nil.
func (p *podSteps) present(end time.Time, hasNormal bool) (worst *trouble) {
	for i := range p.troubles {
		t := &p.troubles[i]
		// Any of the kubelet's Events may be the one that it is allowed to send.
		lastSeen, silence := evidence.Latest(t.Last, p.setUp), kubeletSilence
		if hasNormal && (t.Kind == notScheduled || t.Kind == pullBegan) {
			silence = controllerSilence
		} else if t.Kind == containerStarted {
			lastSeen = t.Last
		}
		isOver := !p.endedAt(t).Before(t.Last) || t.Last.Before(p.scheduled) || (p.row == nil && end.Sub(lastSeen) > silence)
		if !isOver && (worst == nil || t.outranks(worst)) {
			worst = t
		}
	}
	return worst
}

func (t *trouble) outranks(other *trouble) bool {
	if t.Fails != other.Fails {
		return t.Fails
	}
	if t.Kind == setUpFailed && other.Kind == setUpFailed {
		return slices.Index(troubleRank, t.Cause) > slices.Index(troubleRank, other.Cause)
	}
	return t.Last.After(other.Last)
}
