package workload

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Links are the other objects that an unready pod may be waiting for.
type Links struct {
	// UnreadySince is when it was created, or stopped being ready.
	UnreadySince time.Time
	Node         string
	// Parent is the object that controls it.
	Parent resource.Key
	Claims []resource.Key
	// Awaited are what its init containers say that they wait for, and AwaitedPods the pods that they select.
	Awaited     []resource.Key
	AwaitedPods []Selection
	// Hosts are the Services that an init container's command may mean by a host's name.
	Hosts []resource.Key
}

// maxLinks bounds each of those lists.
const maxLinks = 32

func linksOf(pod *corev1.Pod, initialized bool) *Links {
	l := &Links{UnreadySince: utc(pod.CreationTimestamp), Node: name(pod.Spec.NodeName), Parent: ownerKey(pod)}
	if hash := pod.Labels["rollouts-pod-template-hash"]; hash != "" { // Argo Rollouts names its ReplicaSets as a Deployment does.
		l.Parent = resource.KeyOf("Rollout", pod.Namespace, strings.TrimSuffix(l.Parent.Name, "-"+hash))
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			l.UnreadySince = cmp.Or(utc(c.LastTransitionTime), l.UnreadySince)
		}
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			l.Claims = withKey(l.Claims, resource.KindClaim, pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			l.Claims = withKey(l.Claims, resource.KindClaim, pod.Namespace, pod.Name+"-"+volume.Name)
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; !initialized && !hasFinished(pod, c.Name) {
			l.readCommand(c, pod.Namespace)
			for _, variable := range c.Env {
				l.readDependency(variable, pod.Namespace)
			}
		}
	}
	return l
}

func hasFinished(pod *corev1.Pod, initContainer string) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.Name == initContainer && s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
	})
}

var objectName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)

// withKey refuses what is not a name, such as a shell's variable.
func withKey(keys []resource.Key, kind, namespace, name string) []resource.Key {
	key := resource.KeyOf(kind, namespace, name)
	if kind == "" || !objectName.MatchString(name) || (namespace != "" && !objectName.MatchString(namespace)) || len(keys) == maxLinks || slices.Contains(keys, key) {
		return keys
	}
	return append(keys, key)
}

// dependencyKinds has the variables in which kubernetes-entrypoint is told what to wait for. Any other may hold a credential.
var dependencyKinds = map[string]string{
	"DEPENDENCY_JOBS": resource.KindJob, "DEPENDENCY_JOBS_JSON": resource.KindJob, "DEPENDENCY_SERVICE": resource.KindService,
	"DEPENDENCY_DAEMONSET": resource.KindDaemonSet, "DEPENDENCY_POD_JSON": resource.KindPod, "DEPENDENCY_CUSTOM_RESOURCE": "",
}

func (l *Links) readDependency(variable corev1.EnvVar, namespace string) {
	kind, isDependency := dependencyKinds[variable.Name]
	if !isDependency {
		return
	}
	var listed []struct {
		APIVersion, Kind, Namespace, Name string
		Labels                            map[string]string
	}
	if json.Unmarshal([]byte(variable.Value), &listed) != nil {
		for entry := range strings.SplitSeq(variable.Value, ",") {
			parts := append([]string{namespace}, strings.Split(strings.TrimSpace(entry), ":")...)
			l.Awaited = withKey(l.Awaited, kind, parts[len(parts)-2], parts[len(parts)-1])
		}
		return
	}
	for _, d := range listed[:min(len(listed), maxLinks)] {
		if kind == resource.KindPod {
			l.AwaitedPods = append(l.AwaitedPods, Selection{Namespace: cmp.Or(d.Namespace, namespace), Selector: d.Labels})
			continue
		}
		key := resource.KeyIn(d.APIVersion, cmp.Or(kind, d.Kind), cmp.Or(d.Namespace, namespace), d.Name)
		l.Awaited = withKey(l.Awaited, key.Kind, key.Namespace, key.Name)
	}
}

var (
	kubectlWait   = regexp.MustCompile(`kubectl\b[^;&|\n]* (?:wait|rollout status) [^;&|\n]*`)
	kindAndName   = regexp.MustCompile(`\s([A-Za-z]+)(?:\.[a-z0-9.]+)?/(\S+)`)
	namespaceFlag = regexp.MustCompile(`\s(?:-n|--namespace)[ =]([a-z0-9-]+)`)
	polledHost    = regexp.MustCompile(`\b(?:nslookup|nc(?: -[a-zA-Z]+ ?\d*)+|pg_isready -h|getent hosts) ([a-z][a-z0-9-]*)(?:\.([a-z0-9-]+))?`)
	reportWait    = regexp.MustCompile(`bootreport\S* wait\b([^;&|\n]*)`)
	// flagsOfWait are those that are not the report's name, with the values that they take.
	flagsOfWait = regexp.MustCompile(`\s(?:--(?:timeout|context|kubeconfig|namespace|request-timeout)|-n) \S+|\s-\S+`)
	shortKinds  = map[string]string{"deploy": resource.KindDeployment, "sts": resource.KindStatefulSet, "ds": resource.KindDaemonSet, "cbr": v1alpha1.Kind, "pvc": resource.KindClaim}
)

// readCommand knows the usual ways to wait in a command: for a report, with kubectl, and for a host.
func (l *Links) readCommand(c *corev1.Container, namespace string) {
	const maxCommand = 8 << 10
	command := strings.Join(slices.Concat([]string{c.Image}, c.Command, c.Args), " ")
	command = command[:min(len(command), maxCommand)]
	if found := reportWait.FindStringSubmatch(command); found != nil && !strings.Contains(found[1], " -f") && !strings.Contains(found[1], " --filename") {
		names := append(strings.Fields(flagsOfWait.ReplaceAllString(found[1], "")), v1alpha1.DefaultReportName)
		l.Awaited = withKey(l.Awaited, v1alpha1.Kind, "", names[0])
	}
	for _, wait := range kubectlWait.FindAllString(command, maxLinks) {
		in := namespace
		if flag := namespaceFlag.FindStringSubmatch(wait); flag != nil {
			in = flag[1]
		}
		for _, object := range kindAndName.FindAllStringSubmatch(wait, maxLinks) {
			l.Awaited = withKey(l.Awaited, cmp.Or(shortKinds[object[1]], resource.KindCalled(object[1])), in, object[2])
		}
	}
	for _, host := range polledHost.FindAllStringSubmatch(command, maxLinks) {
		l.Hosts = withKey(l.Hosts, resource.KindService, cmp.Or(host[2], namespace), host[1])
	}
}

// awaitedReport returns the report that some containers wait for, or "".
func awaitedReport(containers []corev1.Container) string {
	var l Links
	for i := range containers {
		l.readCommand(&containers[i], "")
	}
	if i := slices.IndexFunc(l.Awaited, func(key resource.Key) bool { return key.Kind == v1alpha1.Kind }); i >= 0 {
		return l.Awaited[i].Name
	}
	return ""
}
