package workload

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

var (
	// Generated parts of names have no vowels.
	generatedPod   = regexp.MustCompile(`^(.+)-[b-df-hj-np-tv-xz24-9]{5}$`)
	statefulSetPod = regexp.MustCompile(`^(.+)-\d{1,4}$`)
	staticPod      = regexp.MustCompile(`^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)-`)
)

// AddKubeletLog takes what a kubelet's log shows.
func (s *Saved) AddKubeletLog(log *evidence.KubeletLog) { s.kubelets = append(s.kubelets, log) }

// addKubeletLogs gives the pods their pulls and failures, where no Event has, and notes the steps of those that were not saved.
func (s *Saved) addKubeletLogs() {
	if len(s.kubelets) == 0 {
		return
	}
	type podAndKind struct {
		pod  resource.Key
		kind EventKind
	}
	hasEvent := map[podAndKind]bool{}
	for _, object := range s.others {
		if ev, isEvent := object.(*Event); isEvent {
			hasEvent[podAndKind{ev.About, ev.Kind}] = true
		}
	}
	s.addNodesOfKubelets()
	for _, up := range s.startUps() {
		key := podKey(up.Pod)
		s.End = evidence.Latest(s.End, up.Running)
		if !s.hasPodObjectsIn(key.Namespace) && !isStatic(key) {
			s.mentions.loggedPod(key).addStartUp(up)
		}
		if up.Pull > 0 && !hasEvent[podAndKind{key, pullEnded}] {
			hasEvent[podAndKind{key, pullEnded}] = true
			s.others = append(s.others, &Event{
				About: key, Kind: pullEnded, First: up.PullEnded, Last: up.PullEnded, Pull: up.Pull,
				Wait: Wait{Cause: v1alpha1.WaitImagePull, Detail: "its images, with any time behind other pulls"},
			})
		}
	}
	for _, log := range s.kubelets {
		// Beside objects, times in an unknown zone would explain the wrong stretch.
		if len(s.pods)+len(s.owners) > 0 && !log.Zoned {
			continue
		}
		for _, failure := range log.Failures {
			ev := eventOf(&failure)
			if ev == nil || isOfNode(failure) {
				continue
			}
			if !s.hasPodObjects {
				s.End = evidence.Latest(s.End, log.End)
			}
			if !s.hasPodObjectsIn(ev.About.Namespace) {
				s.mentions.loggedPod(ev.About).addLoggedFailure(ev, failure.GoesOn, log.End)
			}
			if !hasEvent[podAndKind{ev.About, ev.Kind}] {
				s.others = append(s.others, ev)
			}
		}
	}
}

// kubeletsEnd is zero if there is no log of a kubelet.
func (s *Saved) kubeletsEnd() (end time.Time) {
	for _, log := range s.kubelets {
		end = evidence.Latest(end, log.End)
	}
	return end
}

// startUps returns the oldest first. A kubelet that restarts logs its pods again.
func (s *Saved) startUps() (all []evidence.PodStartUp) {
	for _, log := range s.kubelets {
		all = append(all, log.StartUps...)
	}
	slices.SortStableFunc(all, func(a, b evidence.PodStartUp) int { return a.Running.Compare(b.Running) })
	return all
}

func podKey(pod evidence.PodName) resource.Key {
	return resource.KeyOf(resource.KindPod, pod.Namespace, pod.Name)
}

func isStatic(pod resource.Key) bool {
	return pod.Namespace == "kube-system" && staticPod.MatchString(pod.Name)
}

// eventOf reads a failure as the Event or the container's status that would tell of it. It returns nil for one that is not known.
func eventOf(f *evidence.PodFailure) *Event {
	ev := &Event{About: podKey(f.Pod), Container: name(f.Container), First: f.First, Last: f.Last}
	if f.Container == "" {
		if !ev.readPodEvent(f.Reason, f.Message) {
			return nil
		}
		return ev
	}
	container := Container{Name: ev.Container}
	wait := container.troubleOf(&corev1.ContainerStateWaiting{Reason: f.Reason, Message: f.Message}, imageIn(f), f.Pod.Namespace)
	switch {
	case wait == nil:
		return nil
	case wait.Cause == v1alpha1.WaitImageUnavailable:
		ev.Kind = pullFailed
	case strings.HasPrefix(f.Reason, "Create"):
		ev.Kind = creationFailed
	default:
		ev.Kind = restartDelayed
	}
	ev.Wait = *wait
	return ev
}

var quotedImage = regexp.MustCompile(`(?:image|reference) "([^"]+)"`)

func imageIn(f *evidence.PodFailure) string {
	if found := quotedImage.FindStringSubmatch(f.Message); found != nil {
		return imageName(found[1])
	}
	return "the image of container " + name(f.Container)
}

func (m *mentions) loggedPod(key resource.Key) *podSteps {
	isNew := m.pods[key] == nil
	p := m.pod(key.Namespace, key.Name)
	p.isOnlyLogged = p.isOnlyLogged || isNew
	return p
}

// addStartUp leaves a pod's first start as it is.
func (p *podSteps) addStartUp(up evidence.PodStartUp) {
	if p.run.IsZero() {
		p.created, p.run, p.started[""] = cmp.Or(p.created, up.Created), up.Running, start{at: up.Running}
		p.setUp = evidence.Latest(p.setUp, up.Running)
	}
}

func (p *podSteps) addLoggedFailure(ev *Event, goesOn bool, logEnd time.Time) {
	p.first = evidence.Earliest(p.first, ev.First)
	t := trouble{Event: *ev}
	switch {
	case goesOn:
		t.Last = logEnd
		p.addTrouble(t)
	case ev.Kind == restartDelayed && p.isOnlyLogged && !p.run.IsZero() && ev.First.Sub(p.run) < settleTime:
		// It crashed as soon as it ran, and started again after its last back-off.
		p.addTrouble(t)
		p.run = evidence.Latest(p.run, ev.Last)
		p.started[ev.Container] = start{at: p.run}
	}
}

// workloadByName returns the pod itself where its name does not show its owner. Those of DaemonSets and Jobs look alike.
func workloadByName(pod resource.Key) resource.Key {
	if isStatic(pod) {
		return pod
	}
	if found := generatedPod.FindStringSubmatch(pod.Name); found != nil {
		if deployment, isOne := controllerKey("ReplicaSet", pod.Namespace, found[1], nil); isOne {
			return deployment
		}
	}
	if found := statefulSetPod.FindStringSubmatch(pod.Name); found != nil {
		return resource.Key{Kind: resource.KindStatefulSet, Namespace: pod.Namespace, Name: strings.Clone(found[1])}
	}
	return pod
}
