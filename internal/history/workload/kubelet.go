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
	"github.com/bootreport/bootreport/internal/phrase"
)

var (
	// Generated parts of names have no vowels.
	deploymentPod  = regexp.MustCompile(`^(.+)-[b-df-hj-np-tv-xz24-9]{6,10}-[b-df-hj-np-tv-xz24-9]{5}$`)
	statefulSetPod = regexp.MustCompile(`^(.+)-\d{1,4}$`)
	staticPod      = regexp.MustCompile(`^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)-`)
)

// AddKubeletLog takes what a kubelet's log shows.
func (s *Saved) AddKubeletLog(log *evidence.KubeletLog) { s.kubelets = append(s.kubelets, log) }

// addKubeletLogs gives the pods their pulls and failures, where no Event has. If no pod was saved, it makes them up, and says so.
func (s *Saved) addKubeletLogs() Basis {
	basis := FromPods
	if len(s.pods)+len(s.owners) == 0 {
		basis = FromKubelet
	}
	type told struct {
		pod  resource.Key
		sign Sign
	}
	isTold := map[told]bool{}
	for _, object := range s.others {
		if c, isClue := object.(*Clue); isClue {
			isTold[told{c.About, c.Sign}] = true
		}
	}
	s.addDeadKubelets()
	for _, up := range s.startUps() {
		key := podKey(up.Pod)
		s.End = evidence.Latest(s.End, up.Running)
		if basis == FromKubelet && s.pods[key] == nil && !isStatic(key) {
			s.pods[key] = &Pod{
				Name: key.Name, Workload: workloadByName(key), Created: up.Created, Scheduled: up.Created, ReadySince: up.Running,
				Containers: []Container{{FirstStart: up.Running, LastStart: up.Running}},
			}
		}
		if up.Pull > 0 && !isTold[told{key, pullEnded}] {
			isTold[told{key, pullEnded}] = true
			s.others = append(s.others, &Clue{
				About: key, Sign: pullEnded, First: up.PullEnded, Last: up.PullEnded, Pull: up.Pull,
				Wait: Wait{Cause: v1alpha1.WaitImagePull, Detail: "its images, with any time behind other pulls"},
			})
		}
	}
	for _, log := range s.kubelets {
		// Beside objects, times in an unknown zone would explain the wrong stretch.
		if basis != FromKubelet && !log.Zoned {
			continue
		}
		for _, failure := range log.Failures {
			c := clueOf(&failure)
			if c == nil {
				continue
			}
			if basis == FromKubelet {
				s.End = evidence.Latest(s.End, log.End)
				s.addFailureToPod(c, failure.GoesOn)
			}
			if !isTold[told{c.About, c.Sign}] {
				s.others = append(s.others, c)
			}
		}
	}
	return basis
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

// clueOf reads a failure as the Event or the container's status that would tell of it. It returns nil for one that is not known.
func clueOf(f *evidence.PodFailure) *Clue {
	c := &Clue{About: podKey(f.Pod), Container: name(f.Container), First: f.First, Last: f.Last}
	if f.Container == "" {
		if !c.readPodEvent(f.Reason, f.Message) {
			return nil
		}
		return c
	}
	container := Container{Name: c.Container}
	wait := container.troubleOf(&corev1.ContainerStateWaiting{Reason: f.Reason, Message: f.Message}, imageIn(f), f.Pod.Namespace)
	switch {
	case wait == nil:
		return nil
	case wait.Cause == v1alpha1.WaitImageUnavailable:
		c.Sign = pullFailed
	case strings.HasPrefix(f.Reason, "Create"):
		c.Sign = creationFailed
	default:
		c.Sign = restartDelayed
	}
	c.Wait = *wait
	return c
}

var quotedImage = regexp.MustCompile(`(?:image|reference) "([^"]+)"`)

func imageIn(f *evidence.PodFailure) string {
	if found := quotedImage.FindStringSubmatch(f.Message); found != nil {
		return imageName(found[1])
	}
	return "the image of container " + name(f.Container)
}

// addFailureToPod changes a made-up pod. One that no longer fails and was not seen to start may have been deleted, and is left out.
func (s *Saved) addFailureToPod(c *Clue, goesOn bool) {
	pod := s.pods[c.About]
	switch {
	case pod == nil && !goesOn:
		return
	case pod == nil:
		pod = &Pod{Name: c.About.Name, Workload: workloadByName(c.About), Created: c.First, Scheduled: c.First}
		s.pods[c.About] = pod
	}
	container := Container{Name: c.Container}
	switch {
	case goesOn:
		pod.ReadySince, container.Waiting = time.Time{}, &c.Wait
	case c.Sign == restartDelayed && pod.ready() && c.First.Sub(pod.ReadySince) < settleTime:
		// It crashed as soon as it ran, and was last in a back-off then.
		container.FirstStart, container.LastStart, container.Restarts = evidence.Earliest(pod.ReadySince, c.First), c.Last, 2
		pod.ReadySince = evidence.Latest(pod.ReadySince, c.Last)
	default:
		return
	}
	pod.Containers = append(pod.Containers, container)
}

// addDeadKubelets makes a failing Node of each. Of two logs of one kubelet, the one that ends later counts.
func (s *Saved) addDeadKubelets() {
	latest := map[string]*evidence.KubeletLog{}
	for _, log := range s.kubelets {
		if other := latest[log.Node]; other == nil || log.End.After(other.End) || (log.Node == "" && other.Exit == nil) {
			latest[log.Node] = log
		}
	}
	// A kubelet that is back reports its node within this time.
	const statusPeriod = 40 * time.Second
	for _, object := range s.others {
		if r, isResource := object.(*resource.Resource); isResource && r.Kind == resource.KindNode && r.State == resource.Ready {
			if log := latest[r.Name]; log != nil && s.End.Sub(log.End) > statusPeriod {
				delete(latest, r.Name)
			}
		}
	}
	for _, log := range s.kubelets {
		exit := log.Exit
		if exit == nil || latest[log.Node] != log {
			continue
		}
		node := &resource.Resource{Key: resource.KeyOf(resource.KindNode, "", cmp.Or(log.Node, "unnamed")), Created: exit.First}
		node.State, node.Since, node.NodeTrouble, node.KubeletExit = resource.Working, exit.First, v1alpha1.SubNodeLost, exit.Reason
		node.Failure = &resource.Failure{
			Trouble: resource.Trouble{Cause: v1alpha1.StuckKubeletExits, Detail: phrase.KubeletExit(exit.Reason, exit.Count)},
			Since:   exit.First, Last: log.End, Own: true,
		}
		s.others, s.showsInstalls = append(s.others, node), true
		s.End = cmp.Or(s.End, log.End)
	}
}

// workloadByName returns the pod itself where its name does not show its owner. Those of DaemonSets and Jobs look alike.
func workloadByName(pod resource.Key) resource.Key {
	if isStatic(pod) {
		return pod
	}
	if found := deploymentPod.FindStringSubmatch(pod.Name); found != nil {
		return resource.Key{Kind: resource.KindDeployment, Namespace: pod.Namespace, Name: strings.Clone(found[1])}
	}
	if found := statefulSetPod.FindStringSubmatch(pod.Name); found != nil {
		return resource.Key{Kind: resource.KindStatefulSet, Namespace: pod.Namespace, Name: strings.Clone(found[1])}
	}
	return pod
}
