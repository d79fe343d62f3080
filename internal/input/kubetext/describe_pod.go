package kubetext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// container is one of a described pod.
type container struct {
	spec   corev1.Container
	status corev1.ContainerStatus
	isInit bool
	// indent is that of its own fields, and field the last of them.
	indent int
	field  string
}

// containerFields are in the order in which kubectl prints them.
var containerFields = []string{
	"Container ID", "Image", "Image ID", "Port", "Ports", "Host Port", "Host Ports", "Command", "Args", "State", "Last State", "Ready",
	"Restart Count", "Limits", "Requests", "Liveness", "Readiness", "Startup", "Environment Variables from", "Environment", "Mounts",
}

var (
	containerHeading = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}:$`)
	probeTimes       = regexp.MustCompile(`\bdelay=(\d+)s timeout=\d+s period=(\d+)s`)
)

// takeContainerLine reports whether it has kept anything. A command or a variable can hold any text. So a field counts only
// if it is not indented further than the first, and comes after the last in kubectl's order.
func (d *description) takeContainerLine(previous, l line) bool {
	key, value := l.field()
	var c *container
	if len(d.containers) > 0 {
		c = d.containers[len(d.containers)-1]
	}
	isNested := c != nil && l.indent > c.indent
	if (key == "Container ID" || key == "Image") && !isNested && containerHeading.MatchString(previous.text) {
		c = &container{isInit: d.section == "Init Containers", indent: l.indent}
		c.spec.Name = strings.TrimSuffix(previous.text, ":")
		d.containers = append(d.containers, c)
	}
	switch {
	case c == nil:
		return false
	case !isNested && slices.Index(containerFields, key) > slices.Index(containerFields, c.field):
		c.takeField(key, value)
	case c.field == "State":
		d.takeState(&c.status.State, key, value)
	case c.field == "Last State":
		d.takeState(&c.status.LastTerminationState, key, value)
	case c.isInit && (c.field == "Command" || c.field == "Args"):
		c.spec.Args = append(c.spec.Args, l.text) // It may say what it waits for.
	case c.isInit && c.field == "Environment" && workload.NamesDependencies(key):
		c.spec.Env = append(c.spec.Env, corev1.EnvVar{Name: key, Value: value})
	default:
		return false
	}
	return true
}

func (c *container) takeField(key, value string) {
	switch c.field = key; key {
	case "Image":
		c.spec.Image = value
	case "State":
		c.status.State = stateCalled(value)
	case "Last State":
		c.status.LastTerminationState = stateCalled(value)
	case "Ready":
		c.status.Ready = value == "True"
	case "Restart Count":
		c.status.RestartCount = count(value)
	case "Liveness":
		c.spec.LivenessProbe = probe(value)
	case "Readiness":
		c.spec.ReadinessProbe = probe(value)
	case "Startup":
		c.spec.StartupProbe = probe(value)
	}
}

func probe(text string) *corev1.Probe {
	if found := probeTimes.FindStringSubmatch(text); found != nil {
		return &corev1.Probe{InitialDelaySeconds: count(found[1]), PeriodSeconds: count(found[2])}
	}
	return &corev1.Probe{}
}

func stateCalled(word string) corev1.ContainerState {
	switch word {
	case "Running":
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	case "Terminated":
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
	}
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
}

// takeState leaves out the message, which is the end of the container's log. The reason comes before that, and the rest after it.
func (d *description) takeState(state *corev1.ContainerState, key, value string) {
	switch ended := state.Terminated; {
	case state.Waiting != nil && key == "Reason":
		state.Waiting.Reason = value
	case state.Running != nil && key == "Started":
		state.Running.StartedAt = d.time(value)
	case ended == nil:
	case key == "Reason" && ended.Reason == "":
		ended.Reason = value
	case key == "Exit Code":
		code, _ := strconv.ParseInt(value, 10, 32)
		ended.ExitCode = int32(code)
	case key == "Started":
		ended.StartedAt = d.time(value)
	case key == "Finished":
		ended.FinishedAt = d.time(value)
	}
}

// maxContainers keeps the work for one pod small. No real one comes near it.
const maxContainers = 200

// pod returns nil if the text is cut off before it shows whether the pod is ready.
func (d *description) pod(meta metav1.ObjectMeta) *corev1.Pod {
	if len(d.containers) > maxContainers {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: meta}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPhase(d.fields["Status"]), Reason: d.fields["Reason"], Message: d.fields["Message"]}
	if start := d.time(d.fields["Start Time"]); !start.IsZero() {
		pod.Status.StartTime = &start
	}
	pod.Status.NominatedNodeName, pod.Spec.RestartPolicy = d.fields["NominatedNodeName"], corev1.RestartPolicyAlways
	if phase := pod.Status.Phase; phase == corev1.PodSucceeded || (phase == corev1.PodFailed && pod.Status.Reason == "") {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever // kubectl does not print it, but no other pod ends by itself.
	}
	if strings.HasPrefix(d.fields["Status"], "Terminating") {
		pod.DeletionTimestamp = new(metav1.NewTime(d.latest))
	}
	if node, _, _ := strings.Cut(d.fields["Node"], "/"); node != "<none>" {
		pod.Spec.NodeName = node
	}
	if kind, name, found := strings.Cut(d.fields["Controlled By"], "/"); found {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
	}
	for _, claim := range d.claims {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{VolumeSource: source})
	}
	hasUnready := d.addContainers(pod)
	isKnown := hasUnready || pod.Status.Phase != corev1.PodRunning
	for _, r := range d.conditions {
		c := corev1.PodCondition{Type: corev1.PodConditionType(r[0]), Status: corev1.ConditionStatus(r[1])}
		if c.Type == corev1.PodReady {
			if isKnown = true; hasUnready {
				c.Status = corev1.ConditionFalse
			}
		}
		pod.Status.Conditions = append(pod.Status.Conditions, c)
	}
	if !isKnown || pod.Status.Phase == "" {
		return nil
	}
	return pod
}

// addContainers reports whether one of them shows that the pod is not ready.
func (d *description) addContainers(pod *corev1.Pod) (hasUnready bool) {
	for _, c := range d.containers {
		c.status.Name, c.status.Image = c.spec.Name, c.spec.Image
		specs, statuses := &pod.Spec.Containers, &pod.Status.ContainerStatuses
		if c.isInit {
			specs, statuses = &pod.Spec.InitContainers, &pod.Status.InitContainerStatuses
		}
		*specs = append(*specs, c.spec)
		if c.status.State == (corev1.ContainerState{}) {
			continue
		}
		*statuses = append(*statuses, c.status)
		saysReady := slices.Index(containerFields, c.field) >= slices.Index(containerFields, "Ready")
		hasUnready = hasUnready || (!c.isInit && (c.status.State.Running == nil || (saysReady && !c.status.Ready)))
	}
	return hasUnready
}
