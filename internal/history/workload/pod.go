package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Pod is how far a pod has come. A time is zero until it has got there.
type Pod struct {
	Name string
	UID  types.UID
	// Workload is its owner, or the pod itself if it has none of the four kinds.
	Workload resource.Key
	// Revision tells the pods of one template from those of another.
	Revision string
	Node     string
	// Labels are kept only for a pod that has no workload, and is not ready or has crashed.
	Labels labels.Set

	Created, Scheduled, SandboxReady, Initialized time.Time
	// ReadySince is zero unless it is ready now.
	ReadySince time.Time
	// Over is true if it has ended or is being deleted.
	Over bool
	// Links is nil once it is ready or over.
	Links  *Links
	Claims []resource.Key
	// Init is what its init containers wait for. It is nil if they took no time to speak of.
	Init *Needs
	// Unschedulable is what the scheduler says now.
	Unschedulable *Wait
	Containers    []Container
	// Probed is false if it is ready as soon as its containers run.
	Probed bool
	// loop is nil unless a container has crashed, and may be about to do so again.
	loop *crashLoop

	// unreadySince is when Ready turned False. containersReady is when its containers became ready, if nothing but its node
	// can keep it from being ready then.
	unreadySince, containersReady time.Time
	// taken is when its kubelet first saw it.
	taken time.Time
	// deleteBy is the end of its grace period, while it is terminating.
	deleteBy time.Time
	// evicted is set if its node has ended or refused it.
	evicted *Phase
	// isBare is true if it is meant to keep running, and nothing would replace it.
	isBare, hostNetwork bool
}

// Container is how far a container has come.
type Container struct {
	Name string
	// A sidecar is an init container that goes on running.
	IsInit, IsSidecar bool
	// FirstStart is as early as the status can show. LastStart is zero while it waits for a restart.
	FirstStart, LastStart, Finished time.Time
	Restarts                        int32
	// LastExit is the end of the run that began at FirstStart, if there has been a later one or one is due.
	LastExit time.Time
	// delay is nil unless a probe has a long initialDelaySeconds.
	delay *probeDelay
	// Exit says how it last failed, as in "exits with 3".
	Exit      string
	exitCause v1alpha1.Subcause
	// signalled is true if its last exit status is what a stop by the kubelet mostly gives.
	signalled bool
	// Waiting is the trouble that keeps it from starting now.
	Waiting *Wait
}

func (p *Pod) key() resource.Key {
	return resource.Key{Kind: resource.KindPod, Namespace: p.Workload.Namespace, Name: p.Name}
}

func (p *Pod) ready() bool { return !p.ReadySince.IsZero() }

// doneAt is when nothing more had to be awaited of it: it became ready or, in a Job, it ended.
func (p *Pod) doneAt() time.Time {
	if p.Workload.Kind != resource.KindJob {
		return p.ReadySince
	}
	var last time.Time
	for _, c := range p.Containers {
		if p.Over {
			last = evidence.Latest(last, c.Finished)
		}
	}
	return last
}

// KeepPod returns a *Pod.
func KeepPod(pod *corev1.Pod) Object { return keepPod(pod, nil) }

func keepPod(pod *corev1.Pod, known initNeeds) *Pod {
	self := resource.KeyOf(resource.KindPod, pod.Namespace, pod.Name)
	p := &Pod{
		Name: self.Name, UID: pod.UID, Workload: self, Created: utc(pod.CreationTimestamp),
		Revision: cmp.Or(pod.Labels["pod-template-hash"], pod.Labels["controller-revision-hash"]),
		Node:     name(pod.Spec.NodeName), hostNetwork: pod.Spec.HostNetwork, taken: utc(ptr.Deref(pod.Status.StartTime, metav1.Time{})),
		isBare: len(pod.OwnerReferences) == 0 && cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways,
		Over:   pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil && isBuiltIn(controller.APIVersion) {
		if key, isWorkload := controllerKey(controller.Kind, pod.Namespace, controller.Name, pod.Labels); isWorkload {
			p.Workload = key
		}
	}
	if pod.Spec.NodeName != "" {
		p.Scheduled = p.Created
	}
	for i := range pod.Status.Conditions {
		p.takeCondition(&pod.Status.Conditions[i])
	}
	if len(pod.Spec.ReadinessGates) > 0 {
		p.containersReady = time.Time{}
	}
	if p.Unschedulable != nil && pod.Status.NominatedNodeName != "" {
		p.Unschedulable = new(preempting)
	}
	p.Claims = claimsOf(pod)
	if !p.ready() && !p.Over {
		p.Links = linksOf(pod, p.Claims, !p.Initialized.IsZero())
	}
	p.takeContainers(pod)
	p.takeEnd(pod)
	if p.hasSlowInit() {
		p.Init = known.of(pod, podTemplate{p.Workload, p.Revision})
	}
	if p.Workload == self && (p.Links != nil || p.loop != nil) {
		p.Labels = pod.Labels
	}
	return p
}

// takeEnd reads why a pod is over.
func (p *Pod) takeEnd(pod *corev1.Pod) {
	if pod.DeletionTimestamp != nil {
		p.deleteBy = utc(*pod.DeletionTimestamp)
		return
	}
	if pod.Status.Phase != corev1.PodFailed {
		return
	}
	if wait, isEvicted := eviction(pod.Status.Reason, pod.Status.Message); isEvicted {
		p.evicted = &Phase{From: evidence.Latest(p.Created, p.unreadySince), Wait: wait}
	}
}

// hasSlowInit reports whether its init containers have begun, and were not done within MaxUnexplained.
func (p *Pod) hasSlowInit() bool {
	return slices.ContainsFunc(p.Containers, func(c Container) bool {
		return c.IsInit && !c.FirstStart.IsZero() && before(c.FirstStart.Add(MaxUnexplained), p.Initialized)
	})
}

func (p *Pod) takeContainers(pod *corev1.Pod) {
	p.Probed = len(pod.Spec.ReadinessGates) > 0
	workHasEnded := p.Over || (pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && allHaveExited(pod.Status.ContainerStatuses))
	take := func(statuses []corev1.ContainerStatus, specs []corev1.Container, isInit bool) {
		for i := range statuses {
			status := &statuses[i]
			c := Container{Name: name(status.Name), IsInit: isInit, Restarts: status.RestartCount}
			if spec := containerCalled(status.Name, specs); spec != nil {
				c.IsSidecar = isInit && ptr.Deref(spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
				c.delay, p.Probed = probeDelayOf(spec), p.Probed || spec.ReadinessProbe != nil || spec.StartupProbe != nil
			}
			// The kubelet stops a sidecar once the pod's work has ended, and any exit status is normal then.
			c.takeStatus(status, p.Workload.Namespace, c.IsSidecar && workHasEnded)
			p.Containers = append(p.Containers, c)
			if !p.Over {
				p.loop = longer(p.loop, c.crashLoop(status.LastTerminationState.Terminated))
			}
		}
	}
	p.Containers = slices.Grow(p.Containers, len(pod.Status.InitContainerStatuses)+len(pod.Status.ContainerStatuses))
	take(pod.Status.InitContainerStatuses, pod.Spec.InitContainers, true)
	take(pod.Status.ContainerStatuses, pod.Spec.Containers, false)
}

func allHaveExited(statuses []corev1.ContainerStatus) bool {
	return len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil })
}

func containerCalled(name string, specs []corev1.Container) *corev1.Container {
	for i := range specs {
		if specs[i].Name == name {
			return &specs[i]
		}
	}
	return nil
}

func (p *Pod) takeCondition(c *corev1.PodCondition) {
	if c.Status != corev1.ConditionTrue {
		if c.Type == corev1.PodScheduled {
			p.Scheduled, p.Unschedulable = time.Time{}, new(schedulingWait(cmp.Or(c.Message, c.Reason), p.Workload.Namespace))
			if c.Reason == corev1.PodReasonSchedulingGated {
				p.Unschedulable = new(Queued)
			}
		}
		if c.Type == corev1.PodReady {
			p.unreadySince = utc(c.LastTransitionTime)
		}
		return
	}
	at := cmp.Or(utc(c.LastTransitionTime), p.Created)
	switch c.Type {
	case corev1.PodScheduled:
		p.Scheduled = at
	case corev1.PodReadyToStartContainers:
		p.SandboxReady = at
	case corev1.PodInitialized:
		p.Initialized = at
	case corev1.ContainersReady:
		p.containersReady = at
	case corev1.PodReady:
		p.ReadySince = at
	}
}

func (c *Container) takeStatus(status *corev1.ContainerStatus, namespace string, wasStopped bool) {
	if last := status.LastTerminationState.Terminated; last != nil {
		c.FirstStart, c.LastExit = utc(last.StartedAt), utc(last.FinishedAt)
		c.takeExit(last)
	}
	switch state := status.State; {
	case state.Running != nil:
		c.LastStart = utc(state.Running.StartedAt)
	case state.Terminated != nil:
		c.LastStart, c.Finished = utc(state.Terminated.StartedAt), utc(state.Terminated.FinishedAt)
		if state.Terminated.ExitCode != 0 && !wasStopped {
			c.takeExit(state.Terminated)
			c.Waiting = new(c.crash())
		}
	case state.Waiting != nil:
		c.Waiting = c.troubleOf(state.Waiting, imageName(status.Image), namespace)
	}
	c.FirstStart = evidence.Earliest(c.FirstStart, c.LastStart)
}

func (c *Container) takeExit(end *corev1.ContainerStateTerminated) {
	const sigkill, sigterm = 128 + 9, 128 + 15
	c.exitCause, c.Exit = "", fmt.Sprintf("exits with %d", end.ExitCode)
	c.signalled = end.ExitCode == 0 || end.ExitCode == sigkill || end.ExitCode == sigterm
	switch end.Reason {
	case "OOMKilled":
		c.exitCause, c.Exit = v1alpha1.SubOutOfMemory, "runs out of memory"
	case "StartError", "ContainerCannotRun":
		why := cmp.Or(firstMatch(startRules, end.Message), rule{subcause: v1alpha1.SubNeverRan, words: "cannot be started"})
		c.exitCause, c.Exit = why.subcause, why.words
	case "Unknown": // containerd's word for a container that it finds gone when it starts.
		c.exitCause, c.Exit = v1alpha1.SubNodeRestarted, "was stopped by a restart of its node"
	}
}

func (c *Container) crash() Wait { return c.failure(c.exitCause, cmp.Or(c.Exit, "keeps restarting")) }

func (c *Container) failure(subcause v1alpha1.Subcause, words string) Wait {
	noun := "container "
	if c.IsInit {
		noun = "init container "
	}
	if c.Name == "" { // kubectl's tables do not name it.
		noun = "its " + strings.TrimSpace(noun)
	}
	return Wait{Cause: v1alpha1.WaitCrashLoop, Subcause: subcause, Detail: noun + c.Name + " " + words, Fails: true}
}

func (c *Container) troubleOf(waiting *corev1.ContainerStateWaiting, image, namespace string) *Wait {
	switch waiting.Reason {
	case "CrashLoopBackOff":
		return new(c.crash())
	case "RunContainerError":
		c.takeExit(&corev1.ContainerStateTerminated{Reason: "StartError", Message: waiting.Message})
		return new(c.crash())
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable",
		"SignatureValidationFailed":
		return new(pullFailure(image, waiting.Reason+" "+waiting.Message))
	case "CreateContainerConfigError", "CreateContainerError":
		return new(creationFailure(c.Name, waiting.Message, namespace))
	}
	return nil
}
