package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// hasPodObjectsIn reports whether saved objects show which pods a namespace has. Other evidence of its pods is then not needed.
func (s *Saved) hasPodObjectsIn(namespace string) bool {
	return s.hasPodObjects && s.savedNamespaces[namespace]
}

// skipsNamespace reports whether pods or workloads were saved, but only from other namespaces. No list says whether it was made
// with -A, so this goes by the cluster's own namespaces. After -A, one with no objects is empty, and its Events are of deleted pods.
func (s *Saved) skipsNamespace(namespace string) bool {
	saved := s.savedNamespaces
	isWholeCluster := len(saved) > 1 && (saved[metav1.NamespaceSystem] || saved["openshift-dns"]) // OpenShift has no pod in the first.
	return namespace != "" && len(saved) > 0 && !saved[namespace] && !isWholeCluster
}

// acceptFailureIn reports whether a failure in a namespace counts although the saved objects lack it. If only kube-system has
// objects, that may be all of a new cluster, and what failed may have been deleted. The failure is then only noted as a doubt.
func (s *Saved) acceptFailureIn(namespace string) bool {
	if !s.skipsNamespace(namespace) {
		return len(s.savedNamespaces) == 0
	}
	if s.savedNamespaces[metav1.NamespaceSystem] {
		s.DoubtfulNamespace = min(cmp.Or(s.DoubtfulNamespace, namespace), namespace)
		return false
	}
	return true
}

// inferPods adds the pods that were not saved. If others of its namespace were, one that is not among them has been deleted.
func (s *Saved) inferPods() {
	outcomes := map[resource.Key]podOutcome{}
	for key, steps := range s.mentions.pods {
		// A table may show a namespace that the objects do not.
		isOnlyListed := steps.row != nil && key.Namespace != "" && !s.savedNamespaces[key.Namespace]
		if s.hasPodObjects && !isOnlyListed && !s.skipsNamespace(key.Namespace) {
			continue
		}
		workload := steps.workloadOf(key)
		if s.describedPods[key] != nil || s.mentions.isOver(key, workload) {
			continue
		}
		pod, outcome := steps.infer(key, s.End, s.mentions.hasNormal)
		// Of a namespace that the objects skip, only what is held up counts. A pod that merely started would make the rest unknown.
		isBeyondObjects := isOnlyListed || (outcome == isHeldUp && s.skipsNamespace(key.Namespace) && s.acceptFailureIn(key.Namespace))
		hasOwners := s.HasOwners && !isBeyondObjects
		owner, sibling := s.owners[workload], s.describedPods[workload]
		switch {
		case outcome == outcomeUnknown, s.hasPodObjects && !isBeyondObjects:
			continue
		case workload == key && (!steps.isOnlyLogged || hasOwners):
			// It is a stray pod. But a kubelet's log has the pulls of DaemonSets' pods, whose names do not show their workload.
		case hasOwners, sibling != nil:
			// Better evidence shows the workload, so the pod can only add a cause.
			if outcome != isHeldUp || (hasOwners && (owner == nil || owner.Unfinished == "")) {
				continue
			}
			if sibling != nil {
				pod.Revision = sibling.Revision
			}
		default:
			owner = cmp.Or(owner, &Owner{Identity: Identity{Key: workload}})
			owner.Created = evidence.Earliest(owner.Created, cmp.Or(steps.created, steps.first))
			s.owners[workload], outcomes[workload] = owner, max(outcomes[workload], outcome)
		}
		s.HasInferredPods, s.HasLoggedPods = s.HasInferredPods || !steps.isOnlyLogged, s.HasLoggedPods || steps.isOnlyLogged
		if pod != nil {
			s.pods[key] = pod
		}
	}
	s.completeOwners(outcomes)
}

// completeOwners sets the state of the workloads that are known only from their inferred pods.
func (s *Saved) completeOwners(outcomes map[resource.Key]podOutcome) {
	for key, outcome := range outcomes {
		owner := s.owners[key]
		if owner.Basis = FromPods; outcome == hasStarted || !s.HasInferredPods {
			owner.Basis = FromPodStarts
		}
		if outcome == isHeldUp {
			owner.Unfinished = notReady
		}
	}
}

// isOver reports whether a pod is gone from the table of pods, or is that of a CronJob or of a complete Job. The recorder
// lists such a Job from its Events.
func (m *mentions) isOver(key, workload resource.Key) bool {
	steps := m.pods[key]
	end, hasEnded := m.jobEnds[workload]
	return (steps.row == nil && m.listed[key.Namespace]) || isOfCronJob(workload) ||
		(hasEnded && end.failure == "" && !end.at.Before(steps.created))
}

// inferFailedOwners adds the workloads whose pods are still rejected, and the Jobs that have failed.
func (s *Saved) inferFailedOwners() {
	fail := func(key resource.Key, since time.Time, why string) *Owner {
		owner := cmp.Or(s.owners[key], &Owner{Identity: Identity{Key: key}})
		owner.Basis, owner.Unfinished, owner.Created = FromPods, why, evidence.Earliest(owner.Created, since)
		s.owners[key], s.HasInferredPods = owner, true
		return owner
	}
	for _, object := range s.others {
		ev, isEvent := object.(*Event)
		if isEvent && ev.Kind == podRejected && s.describedPods[ev.About] == nil && !isOfCronJob(ev.About) &&
			s.mentions.lastCreation[ev.About].Before(ev.Last) && s.End.Sub(ev.Last) <= controllerSilence && s.acceptFailureIn(ev.About.Namespace) {
			fail(ev.About, ev.First, notCreated)
		}
	}
	for key, end := range s.mentions.jobEnds {
		if created := s.mentions.lastCreation[key]; end.failure != "" && !end.at.Before(created) && s.acceptFailureIn(key.Namespace) {
			owner := fail(key, cmp.Or(created, end.at), "it has failed ("+name(end.failure)+")")
			owner.Overdue, owner.FailedAt = true, end.at
		}
	}
}

// inferFailedReleases adds the releases whose last Event tells of a failure, unless releases were saved.
func (s *Saved) inferFailedReleases() {
	if s.showsInstalls {
		return
	}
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
		if at.After(succeeded[key]) && (s.mentions.hasNormal || s.End.Sub(at) <= kubeletSilence) && (!s.hasPodObjects || s.acceptFailureIn(key.Namespace)) {
			s.add(&resource.Resource{Key: key, Created: first[key], Present: resource.Present{State: resource.Working, Since: first[key]}})
			s.HasInferredPods = true
		}
	}
}

// podOutcome is how far a pod is known to have come.
type podOutcome int

const (
	// outcomeUnknown is also that of a pod that is gone.
	outcomeUnknown podOutcome = iota
	// hasStarted does not say whether it became ready.
	hasStarted
	isReady
	isHeldUp
)

func (p *podSteps) workloadOf(key resource.Key) resource.Key {
	if !p.workload.IsZero() {
		return p.workload
	}
	return workloadByName(key)
}

// infer returns the pod as its object would show it, or nil if too little is known.
func (p *podSteps) infer(key resource.Key, end time.Time, hasNormal bool) (*Pod, podOutcome) {
	pod := &Pod{Name: key.Name, Workload: p.workloadOf(key), Created: cmp.Or(p.created, p.first), Scheduled: p.scheduled}
	t := p.present(end, hasNormal)
	if pod.Scheduled.IsZero() && (t == nil || t.Kind != notScheduled) {
		pod.Scheduled = pod.Created
	}
	held := Container{}
	switch {
	case p.row != nil:
		var known podOutcome
		if held, known = p.row.container(t); known != isHeldUp {
			return p.running(pod), known
		}
		if p.row.Status == "Pending" && p.scheduled.IsZero() {
			pod.Scheduled, pod.Unschedulable = time.Time{}, new(noNodeYet)
		}
		p.limitCrashLoop(&held)
	case p.stopped.After(evidence.Latest(p.created, p.scheduled, p.run)), t == nil && p.run.IsZero():
		return nil, outcomeUnknown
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
	case t != nil && t.Kind == notScheduled:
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

// limitCrashLoop keeps a row's few restarts from filling all of an old pod's age. The loop is dated as far back as they reach.
func (p *podSteps) limitCrashLoop(c *Container) {
	// The back-off stops growing at five minutes, after five restarts. podTrack.crashes adds the time of those.
	const longestBackOff, growingBackOffs = 5 * time.Minute, 5
	restarts := time.Duration(min(p.row.Restarts, 100_000))
	if c.Waiting != nil && c.Waiting.Cause == v1alpha1.WaitCrashLoop && p.row.Age.Least > (restarts+1)*(maxLoopRun+longestBackOff) {
		c.Restarts, c.FirstStart = max(p.row.Restarts, 1), p.listedAt.Add(-max(restarts-growingBackOffs, 0)*longestBackOff)
	}
}

// running returns nil if no Event says when the pod started.
func (p *podSteps) running(pod *Pod) *Pod {
	if p.run.IsZero() || evidence.Latest(p.created, p.scheduled).IsZero() {
		return nil
	}
	pod.ReadySince, pod.Containers = p.run.Truncate(time.Second), p.containers()
	return pod
}

func (p *podSteps) hasStartedMain() bool {
	for _, s := range p.started {
		if !s.isInit {
			return true
		}
	}
	return false
}

// containers returns those that have started, in that order. An init container has ended when the next one starts.
func (p *podSteps) containers() (all []Container) {
	for _, container := range slices.SortedFunc(maps.Keys(p.started), func(a, b string) int { return p.started[a].at.Compare(p.started[b].at) }) {
		at := p.started[container].at.Truncate(time.Second)
		c := Container{Name: container, IsInit: p.started[container].isInit, FirstStart: at, LastStart: at}
		if last := len(all) - 1; last >= 0 && all[last].IsInit {
			all[last].Finished = at
		}
		if slices.ContainsFunc(p.troubles, func(t trouble) bool { return t.Kind == restartDelayed && t.Container == container }) {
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
func (row *PodRow) container(t *trouble) (Container, podOutcome) {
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
			return c, outcomeUnknown // It has ended, and its owner may have gone on.
		}
		status = "CrashLoopBackOff"
	}
	c.Waiting = c.troubleOf(&corev1.ContainerStateWaiting{Reason: status}, "an image", row.Namespace)
	isStarting := isInit || status == "Pending" || status == "ContainerCreating" || status == "PodInitializing"
	switch {
	case c.Waiting == nil && !isStarting:
		return c, outcomeUnknown
	case t != nil && (c.Waiting == nil || c.Waiting.Cause == t.Cause || t.Kind == creationFailed):
		return t.container(), isHeldUp
	case c.Waiting == nil && isInit:
		c.Waiting = &Wait{Cause: v1alpha1.WaitInitContainer, Detail: "its init containers have not finished"}
	}
	return c, isHeldUp
}
