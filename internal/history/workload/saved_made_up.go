package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// addHearsay makes up what was not saved. If pods were, one that is not among them has been deleted, and so with workloads.
func (s *Saved) addHearsay() {
	if s.hasPodObjects {
		return
	}
	s.makeUpPods()
	if !s.HasOwners {
		s.makeUpFailedOwners()
	}
	if !s.showsInstalls {
		s.makeUpFailedReleases()
	}
}

func (s *Saved) makeUpPods() {
	fates := map[resource.Key]fate{}
	for key, told := range s.told.pods {
		workload := told.workloadOf(key)
		if s.describedPods[key] != nil || s.told.isOver(key, workload) {
			continue
		}
		pod, fate := told.makeUp(key, s.End, s.told.hasNormal)
		owner, sibling := s.owners[workload], s.describedPods[workload]
		switch {
		case fate == unknownFate:
			continue
		case workload == key:
		case s.HasOwners, sibling != nil:
			// Better evidence shows the workload, so the pod can only add a cause.
			if fate != isHeldUp || (s.HasOwners && (owner == nil || owner.Unfinished == "")) {
				continue
			}
			if sibling != nil {
				pod.Revision = sibling.Revision
			}
		default:
			owner = cmp.Or(owner, &Owner{Identity: Identity{Key: workload}})
			owner.Created = evidence.Earliest(owner.Created, cmp.Or(told.created, told.first))
			s.owners[workload], fates[workload] = owner, max(fates[workload], fate)
		}
		if s.HasMadeUpPods = true; pod != nil {
			s.pods[key] = pod
		}
	}
	for key, fate := range fates {
		owner := s.owners[key]
		switch owner.Basis = FromPods; fate {
		case hasStarted:
			owner.Basis = FromKubelet
		case isHeldUp:
			owner.Unfinished = notReady
		}
	}
}

// isOver reports whether a pod is gone from the table of pods, or is that of a CronJob or of a complete Job. The recorder
// lists such a Job from its Events.
func (h *hearsay) isOver(key, workload resource.Key) bool {
	told := h.pods[key]
	end, hasEnded := h.jobEnds[workload]
	return (told.row == nil && h.listed[key.Namespace]) || (workload.Kind == resource.KindJob && cronJobSuffix.MatchString(workload.Name)) ||
		(hasEnded && end.failure == "" && !end.at.Before(told.created))
}

// makeUpFailedOwners adds the workloads whose pods are still rejected, and the Jobs that have failed.
func (s *Saved) makeUpFailedOwners() {
	fail := func(key resource.Key, since time.Time, why string) *Owner {
		owner := cmp.Or(s.owners[key], &Owner{Identity: Identity{Key: key}})
		owner.Basis, owner.Unfinished, owner.Created = FromPods, why, evidence.Earliest(owner.Created, since)
		s.owners[key], s.HasMadeUpPods = owner, true
		return owner
	}
	for _, object := range s.others {
		c, isClue := object.(*Clue)
		if isClue && c.Sign == podRejected && s.describedPods[c.About] == nil && !cronJobSuffix.MatchString(c.About.Name) &&
			s.told.lastCreation[c.About].Before(c.Last) && s.End.Sub(c.Last) <= controllerSilence {
			fail(c.About, c.First, notCreated)
		}
	}
	for key, end := range s.told.jobEnds {
		if created := s.told.lastCreation[key]; end.failure != "" && !end.at.Before(created) {
			owner := fail(key, cmp.Or(created, end.at), "it has failed ("+name(end.failure)+")")
			owner.Overdue, owner.FailedAt = true, end.at
		}
	}
}

// makeUpFailedReleases adds the releases whose last Event tells of a failure.
func (s *Saved) makeUpFailedReleases() {
	first, failed, succeeded := map[resource.Key]time.Time{}, map[resource.Key]time.Time{}, map[resource.Key]time.Time{}
	for _, object := range s.others {
		e, isEvent := object.(*resource.Event)
		if !isEvent || resource.KindOf(e.About.Kind).Role != resource.Release {
			continue
		}
		first[e.About] = evidence.Earliest(first[e.About], e.First)
		if e.Failure != nil {
			failed[e.About] = evidence.Latest(failed[e.About], e.Last)
		} else if e.DependencyPoll == 0 {
			succeeded[e.About] = evidence.Latest(succeeded[e.About], e.Last)
		}
	}
	for key, at := range failed {
		if at.After(succeeded[key]) && (s.told.hasNormal || s.End.Sub(at) <= kubeletSilence) {
			s.add(&resource.Resource{Key: key, Created: first[key], Present: resource.Present{State: resource.Working, Since: first[key]}})
			s.HasMadeUpPods = true
		}
	}
}

// fate is how far a pod is known to have come.
type fate int

const (
	// unknownFate is also that of a pod that is gone.
	unknownFate fate = iota
	// hasStarted does not say whether it became ready.
	hasStarted
	isReady
	isHeldUp
)

func (p *toldPod) workloadOf(key resource.Key) resource.Key {
	if !p.workload.IsZero() {
		return p.workload
	}
	return workloadByName(key)
}

// makeUp returns the pod as its object would show it, or nil if too little is known.
func (p *toldPod) makeUp(key resource.Key, end time.Time, hasNormal bool) (*Pod, fate) {
	pod := &Pod{Name: key.Name, Workload: p.workloadOf(key), Created: cmp.Or(p.created, p.first), Scheduled: p.scheduled}
	t := p.present(end, hasNormal)
	if pod.Scheduled.IsZero() && (t == nil || t.Sign != notScheduled) {
		pod.Scheduled = pod.Created
	}
	held := Container{}
	switch {
	case p.row != nil:
		var known fate
		if held, known = p.row.container(t); known != isHeldUp {
			return p.running(pod), known
		}
		if p.row.Status == "Pending" && p.scheduled.IsZero() {
			pod.Scheduled = time.Time{}
		}
	case p.stopped.After(evidence.Latest(p.created, p.scheduled, p.run)), t == nil && p.run.IsZero():
		return nil, unknownFate
	case t == nil && p.hasStartedMain():
		return p.running(pod), hasStarted
	case t == nil:
		// Its main containers have yet to start.
		pod.Containers, pod.Links = append(p.containers(), Container{Name: "main"}), &Links{UnreadySince: pod.Created}
		return pod, isHeldUp
	default:
		held = t.container()
	}
	switch {
	case t != nil && t.Sign == notScheduled:
		pod.Scheduled, pod.Unschedulable = time.Time{}, &t.Wait
	case !pod.Scheduled.IsZero():
		if held.Waiting == nil && (t != nil && t.Wait == starting || p.row != nil && p.row.Status == "Running") {
			held.FirstStart = cmp.Or(p.run.Truncate(time.Second), pod.Scheduled)
			held.LastStart = held.FirstStart
		}
		pod.Containers = []Container{held}
	}
	pod.Links = &Links{UnreadySince: pod.Created}
	if t != nil && t.Wait == starting {
		pod.Links.UnreadySince = t.First
	}
	return pod, isHeldUp
}

// running returns nil if no Event says when the pod started.
func (p *toldPod) running(pod *Pod) *Pod {
	if p.run.IsZero() || evidence.Latest(p.created, p.scheduled).IsZero() {
		return nil
	}
	pod.ReadySince, pod.Containers = p.run.Truncate(time.Second), p.containers()
	return pod
}

func (p *toldPod) hasStartedMain() bool {
	for _, s := range p.started {
		if !s.isInit {
			return true
		}
	}
	return false
}

// containers returns those that have started, in that order. An init container has ended when the next one starts.
func (p *toldPod) containers() (all []Container) {
	for _, container := range slices.SortedFunc(maps.Keys(p.started), func(a, b string) int { return p.started[a].at.Compare(p.started[b].at) }) {
		at := p.started[container].at.Truncate(time.Second)
		c := Container{Name: container, IsInit: p.started[container].isInit, FirstStart: at, LastStart: at}
		if last := len(all) - 1; last >= 0 && all[last].IsInit {
			all[last].Finished = at
		}
		if slices.ContainsFunc(p.troubles, func(t trouble) bool { return t.Sign == restartDelayed && t.Container == container }) {
			c.Restarts = 2 // The kubelet backs off from the second crash on.
		}
		all = append(all, c)
	}
	return all
}

func (t *trouble) container() Container {
	c := Container{Name: t.Container, IsInit: t.IsInit}
	if t.Fails {
		c.Waiting = &t.Wait
	}
	return c
}

// container returns the one that holds up the pod. The status is the latest word, and the trouble in its Events, if any, has the details.
func (row *PodRow) container(t *trouble) (Container, fate) {
	status, isInit := strings.CutPrefix(row.Status, "Init:")
	c := Container{IsInit: isInit}
	switch status {
	case "Running":
		if row.AllReady {
			return c, isReady
		}
		return c, isHeldUp
	case "Error", "OOMKilled", "StartError":
		if row.Restarts == 0 {
			return c, unknownFate // It has ended, and its owner may have gone on.
		}
		status = "CrashLoopBackOff"
	}
	c.Waiting = c.troubleOf(&corev1.ContainerStateWaiting{Reason: status}, "an image", row.Namespace)
	isStarting := isInit || status == "Pending" || status == "ContainerCreating" || status == "PodInitializing"
	switch {
	case c.Waiting == nil && !isStarting:
		return c, unknownFate
	case t != nil && (c.Waiting == nil || c.Waiting.Cause == t.Cause || t.Sign == creationFailed):
		return t.container(), isHeldUp
	case c.Waiting == nil && isInit:
		c.Waiting = &Wait{Cause: v1alpha1.WaitInitContainer, Detail: "its init containers have not finished"}
	}
	return c, isHeldUp
}
