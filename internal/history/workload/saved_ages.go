package workload

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Age is how long ago something was when kubectl printed it: from Least, to just under Precision more. Past ten minutes
// that is a whole minute. The zero value is an age that is not known.
type Age struct{ Least, Precision time.Duration }

func (a Age) isKnown() bool { return a.Precision > 0 }

// near returns the time that fits the age and is nearest to a likely one. If that is zero, it returns the latest that fits.
func (a Age) near(likely, printedAt time.Time) time.Time {
	// The time of printing is itself known only from such ages.
	latest := printedAt.Add(-a.Least)
	earliest, slack := latest.Add(time.Second-a.Precision), max(a.Precision, 2*time.Second)
	switch {
	case likely.IsZero(), likely.After(latest.Add(slack)):
		return latest
	case likely.Before(earliest.Add(-time.Second)):
		return earliest
	}
	return evidence.Earliest(likely, printedAt)
}

// podTimes has the pods whose exact times are known from an object or a description.
type podTimes map[resource.Key]*Pod

func (s *Saved) timesOfPods(printouts []*Printout) podTimes {
	known := podTimes{}
	for _, p := range printouts {
		if p.Pod != nil && p.Pod.Status.StartTime != nil {
			pod := keepPod(p.Pod, nil)
			pod.Created, pod.Scheduled = time.Time{}, p.Pod.Status.StartTime.Time
			known[pod.key()] = pod
		}
	}
	maps.Copy(known, s.pods)
	return known
}

func (e *PrintedEvent) subject() resource.Key {
	return resource.KeyOf(e.About.Kind, e.About.Namespace, e.About.Name)
}

// exactTime returns when an Event happened, if it can happen only once and a pod shows that moment too. Otherwise it returns zero.
func (known podTimes) exactTime(e *PrintedEvent) time.Time {
	pod := known[e.subject()]
	switch {
	case e.Count > 1:
	case e.Reason == "SuccessfulCreate" && e.About.Kind != resource.KindStatefulSet:
		if made := known[resource.KeyOf(resource.KindPod, e.About.Namespace, podNamedIn(e.Message))]; made != nil {
			return made.Created
		}
	case pod == nil:
	case e.Reason == "Scheduled":
		return pod.Scheduled
	case e.Reason == "Started":
		if c := pod.containerCalled(containerNamedIn(e)); c != nil && c.Restarts == 0 {
			return c.FirstStart
		}
	}
	return time.Time{}
}

// containerInMessage has the kubelet's messages that name their container.
var containerInMessage = regexp.MustCompile(
	`^(?:(?:Created|Started|Stopping|Back-off restarting failed) container:?|Container) ([a-z0-9-]+)(?:$| in pod | failed )`)

func containerNamedIn(e *PrintedEvent) string {
	if found := containerPath.FindStringSubmatch(e.About.FieldPath); found != nil {
		return found[1]
	}
	if found := containerInMessage.FindStringSubmatch(e.Message); found != nil {
		return found[1]
	}
	return ""
}

// containerCalled returns the only one if the name is empty. It looks at no more than a pod can reasonably have.
func (p *Pod) containerCalled(name string) *Container {
	for i := range p.Containers[:min(len(p.Containers), maxPodsExplained)] {
		if p.Containers[i].Name == name || (name == "" && len(p.Containers) == 1) {
			return &p.Containers[i]
		}
	}
	return nil
}

// datePrintouts returns when each was printed. A CI job's stamp or an Event whose exact time is known dates a printout. The others take
// the time of their file, or else the latest of all objects, or else of the logs. Without any time at all, they take evidence.Undated.
func datePrintouts(printouts []*Printout, known podTimes, objectsEnd, logsEnd time.Time) map[*Printout]time.Time {
	printedAt, ofFile := map[*Printout]time.Time{}, map[int]time.Time{}
	latest := objectsEnd
	for _, p := range printouts {
		if at := cmp.Or(p.PrintedAt, known.date(p)); !at.IsZero() {
			printedAt[p] = evidence.Latest(at, p.NotBefore)
			ofFile[p.File] = evidence.Latest(ofFile[p.File], printedAt[p])
		}
		latest = evidence.Latest(latest, printedAt[p], p.NotBefore)
	}
	for _, p := range printouts {
		if printedAt[p].IsZero() {
			printedAt[p] = evidence.Latest(cmp.Or(ofFile[p.File], latest, logsEnd, evidence.Undated), p.NotBefore)
		}
	}
	return printedAt
}

// date returns zero if no Event of the printout has an exact time.
func (known podTimes) date(p *Printout) time.Time {
	var notBefore, notAfter time.Time
	// The Events of an earlier pod of the same name would give too late a time, so the earliest upper bound counts.
	for i := range p.Events {
		e := &p.Events[i]
		if at := known.exactTime(e); !at.IsZero() && e.Last.isKnown() {
			notBefore = evidence.Latest(notBefore, at.Add(e.Last.Least))
			notAfter = evidence.Earliest(notAfter, at.Add(e.Last.Least+e.Last.Precision))
		}
	}
	return evidence.Earliest(notBefore, notAfter)
}

// withFirstAges fills in when Events were first seen. The plain table has only their last time, so what the kubelet has been
// retrying is taken to have begun right after the pod's last step that it did not retry.
func withFirstAges(printed []PrintedEvent) []PrintedEvent {
	type podAges struct {
		// scheduled and setUpFailed are the youngest of their kind.
		oldest, scheduled, setUpFailed Age
		isRetried                      bool
	}
	younger := func(a, b Age) Age {
		if !a.isKnown() || (b.isKnown() && b.Least < a.Least) {
			return b
		}
		return a
	}
	all := map[resource.Key]podAges{}
	for i := range printed {
		e := &printed[i]
		ages := all[e.subject()]
		ages.oldest = Age{max(ages.oldest.Least, e.First.Least), time.Second}
		switch {
		case e.Reason == "Scheduled":
			ages.scheduled = younger(ages.scheduled, e.Last)
		case isSetUpFailure(e.Reason):
			ages.setUpFailed = younger(ages.setUpFailed, e.Last)
		case e.Reason == "Failed", e.Reason == "BackOff":
			ages.isRetried = true
		}
		all[e.subject()] = ages
	}
	printed = slices.Clone(printed)
	for i := range printed {
		e := &printed[i]
		var began Age
		switch ages := all[e.subject()]; {
		case !e.First.isKnown(): // Some releases do not print the age of the scheduler's Events, which are a pod's first.
			began = ages.oldest
		case e.Count > 0, !ages.scheduled.isKnown():
		case isSetUpFailure(e.Reason):
			began = ages.scheduled
		case ages.isRetried && slices.Contains([]string{"Pulling", "Failed", "Created", "Started"}, e.Reason),
			ages.isRetried && e.Reason == "Pulled" && !pulledIn.MatchString(e.Message):
			began = younger(ages.scheduled, ages.setUpFailed)
		}
		if began.isKnown() && began.Least >= e.First.Least {
			e.First = began
		}
	}
	return printed
}

func isSetUpFailure(reason string) bool {
	return reason == "FailedMount" || reason == "FailedAttachVolume" || reason == "NetworkNotReady" || reason == "FailedCreatePodSandBox"
}

// placeEvents gives times to the Events of a printout. Within what its age allows, each goes where its pod's own times put it.
func placeEvents(printed []PrintedEvent, printedAt time.Time, known podTimes) []*corev1.Event {
	printed = withFirstAges(printed)
	nameContainers(printed, known)
	pulls := map[corev1.ObjectReference]time.Duration{}
	for i := range printed {
		if e := &printed[i]; e.Reason == "Pulled" && pulls[e.About] == 0 {
			var pulled Event
			pulled.readPulled(e.Message)
			pulls[e.About] = pulled.Pull + pulled.Queue
		}
	}
	events := make([]*corev1.Event, len(printed))
	for i := range printed {
		e := &printed[i]
		likely, notBefore := known.bounds(e, pulls[e.About])
		first := e.First.near(likely, printedAt)
		// If it is older than rounding can explain, it is about an earlier pod of that name.
		if first.Before(notBefore) && notBefore.Sub(first) <= 2*e.First.Precision {
			first = notBefore
		}
		last := first
		if e.Last.isKnown() && (e.Count > 1 || e.Last != e.First) {
			last = evidence.Latest(first, printedAt.Add(-e.Last.Least))
		}
		events[i] = &corev1.Event{
			InvolvedObject: e.About, Type: e.Type, Reason: e.Reason, Message: e.Message, Count: e.Count,
			FirstTimestamp: metav1.NewTime(first), LastTimestamp: metav1.NewTime(last),
		}
	}
	return events
}

// bounds returns when an Event probably first happened, and the earliest time at which it can have. Either may be zero.
func (known podTimes) bounds(e *PrintedEvent, pull time.Duration) (likely, notBefore time.Time) {
	pod := known[e.subject()]
	switch {
	case pod == nil, e.Reason == "Scheduled":
		return known.exactTime(e), notBefore
	case e.Reason == "FailedScheduling":
		return cmp.Or(pod.Created, pod.Scheduled), pod.Created
	case isSetUpFailure(e.Reason):
		return pod.Scheduled, pod.Scheduled
	}
	c := pod.containerCalled(containerNamedIn(e))
	if notBefore = pod.Scheduled; c == nil || notBefore.IsZero() {
		return likely, notBefore
	}
	for i := 0; &pod.Containers[i] != c; i++ {
		if earlier := &pod.Containers[i]; earlier.IsInit && !earlier.IsSidecar && earlier.Restarts == 0 {
			notBefore = evidence.Latest(notBefore, earlier.Finished)
		}
	}
	start := c.FirstStart
	if c.Restarts > 1 || start.IsZero() { // The status has only the last two runs.
		start = notBefore.Add(pull)
	}
	switch e.Reason {
	case "Pulling":
		return start.Add(-pull), notBefore
	case "Pulled", "Created", "Started":
		return start, notBefore
	}
	return likely, start
}

// nameContainers fills in the field path, which kubectl mostly leaves out. A pull is that of the container which is created next.
func nameContainers(printed []PrintedEvent, known podTimes) {
	next := map[resource.Key]string{}
	for i := range slices.Backward(printed) {
		e := &printed[i]
		container := containerNamedIn(e)
		switch e.Reason {
		case "Created", "Started":
			next[e.subject()] = container
		case "Pulling", "Pulled":
			container = cmp.Or(container, next[e.subject()])
		}
		list := "containers"
		if c := cmp.Or(known[e.subject()], &Pod{}).containerCalled(container); c != nil {
			if container = c.Name; c.IsInit {
				list = "initContainers"
			}
		}
		if container != "" && e.About.FieldPath == "" {
			e.About.FieldPath = "spec." + list + "{" + container + "}"
		}
	}
}
