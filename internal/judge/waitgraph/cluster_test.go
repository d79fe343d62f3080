package waitgraph

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Times in these tests are seconds since zero. In an object, @30 stands for such a time.
var zero = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return zero.Add(time.Duration(seconds) * time.Second) }

var timeInObject = regexp.MustCompile(`@\d+`)

// object is one in YAML. It is created at 0 in the namespace shop, unless its name or its metadata says otherwise.
func object(kind, name, body string) string {
	apiVersion := strings.TrimPrefix(resource.KindOf(kind).Group+"/v1", "/")
	if !resource.KindOf(kind).IsKnown() && kind != "Event" {
		apiVersion = "example.com/v1"
	}
	key := resource.KeyOf(kind, "shop", name)
	if namespace, rest, found := strings.Cut(name, "/"); found {
		key = resource.KeyOf(kind, namespace, rest)
	}
	metadata := fmt.Sprintf("metadata: {name: %q, namespace: %q, generation: 1, ", key.Name, key.Namespace)
	if !strings.Contains(body, "creationTimestamp") {
		metadata += "creationTimestamp: @0, "
	}
	if !strings.Contains(body, "metadata: {") {
		body = "metadata: {}, " + body
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersion, kind, strings.Replace(body, "metadata: {", metadata, 1))
}

func condition(kind, status, reason, message string, since int) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: %q, message: %q, lastTransitionTime: @%d}", kind, status, reason, message, since)
}

// ready, fails and works are what a status holds, and more is added to it.
func ready(since int) string {
	return "status: {conditions: [" + condition("Ready", "True", "Succeeded", "", since) + "]}"
}

func fails(reason, message string, more ...string) string {
	return fmt.Sprintf("status: {conditions: [%s], %s}", condition("Ready", "False", reason, message, 10), strings.Join(more, ", "))
}

func works(more ...string) string {
	return fmt.Sprintf("status: {conditions: [%s], %s}", condition("Ready", "Unknown", "Progressing", "", 10), strings.Join(more, ", "))
}

func gaveUp(message string) string {
	return fmt.Sprintf("status: {conditions: [%s, %s]}", condition("Ready", "False", "InstallFailed", message, 10), condition("Stalled", "True", "RetriesExceeded", "", 10))
}

func dependsOn(name, dependency string) string {
	return object("Kustomization", name, "spec: {dependsOn: [{name: "+dependency+"}]}, "+fails("DependencyNotReady", "dependency is not ready"))
}

// awaits is a Kustomization that waits for the objects with some inventory IDs.
func awaits(name string, ids ...string) string {
	return object("Kustomization", name, "spec: {wait: true}, "+works("inventory: {entries: [{id: "+strings.Join(ids, "}, {id: ")+"}]}"))
}

func definition(kind, metadata string) string {
	return object(resource.KindCRD, strings.ToLower(kind)+"s.example.com", fmt.Sprintf(`metadata: {%s}, spec: {group: example.com, names: {kind: %s, plural: %ss},
		versions: [{name: v1, served: true, storage: true, subresources: {status: {}}}]}, status: {conditions: [{type: Established, status: "True"}]}`,
		metadata, kind, strings.ToLower(kind)))
}

func event(about, kind, reason, message string, last int) string {
	kindAndName := strings.Split(about, "/")
	return object("Event", "e", fmt.Sprintf("involvedObject: {kind: %s, namespace: shop, name: %s}, type: %s, reason: %s, message: %q, lastTimestamp: @%d",
		kindAndName[0], kindAndName[1], kind, reason, message, last))
}

// The states of a pod, with its spec.
const (
	cannotPull = `spec: {nodeName: a}, status: {containerStatuses: [{name: app, image: "app:9", state: {waiting: {reason: ErrImagePull, message: not found}}}]}`
	crashes    = `spec: {nodeName: a}, status: {containerStatuses: [{name: app, state: {terminated: {exitCode: 1, startedAt: @2, finishedAt: @3}}}]}`
	starts     = `spec: {nodeName: a}, status: {containerStatuses: [{name: app, state: {running: {startedAt: @2}}}]}`
)

func lacksSecret(name string) string {
	return `spec: {nodeName: a}, status: {containerStatuses: [{name: app, state: {waiting: {reason: CreateContainerConfigError, message: 'secret "` + name + `" not found'}}}]}`
}

func mounts(claim string) string {
	return `spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: ` + claim + `}}]},
		status: {conditions: [{type: PodScheduled, status: "False", message: pod has unbound immediate PersistentVolumeClaims}]}`
}

func initializes(container string) string {
	return `spec: {nodeName: a, initContainers: [{name: wait, ` + container + `}]},
		status: {initContainerStatuses: [{name: wait, state: {running: {startedAt: @2}}}], containerStatuses: [{name: app}]}`
}

// unready is a workload with one pod, whose label app is its name.
func unready(kind, name, metadata, pod string) string {
	return owner(kind, name, metadata, "replicas: 1", "") + "\n---\n" + podOf(kind, name, pod)
}

func podOf(kind, name, state string) string {
	return object("Pod", name+"-0", "metadata: {ownerReferences: [{kind: "+kind+", name: "+name+", controller: true}]}, "+state)
}

func owner(kind, name, metadata, spec, status string) string {
	return object(kind, name, fmt.Sprintf("metadata: {%s}, spec: {template: {metadata: {labels: {app: %s}}}, %s}, status: {observedGeneration: 1, %s}",
		metadata, name, spec, status))
}

// running is a StatefulSet that became ready at some time.
func running(name, metadata string, since int) string {
	return owner("StatefulSet", name, metadata, "replicas: 1", "replicas: 1, readyReplicas: 1, currentReplicas: 1") + "\n---\n" +
		podOf("StatefulSet", name, "spec: {nodeName: a}, status: {conditions: ["+condition("Ready", "True", "", "", since)+"]}")
}

func failedJob(name, metadata, command string) string {
	return object("Job", name, fmt.Sprintf("metadata: {%s}, spec: {template: {spec: {containers: [{name: app, command: [%s]}]}}}, status: {conditions: [%s]}",
		metadata, command, condition("Failed", "True", "BackoffLimitExceeded", "", 40))) + "\n---\n" + podOf("Job", name, crashes)
}

func service(name, spec string) string {
	return object("Service", name, "spec: {selector: {app: "+name+"}, "+spec+"}")
}

type savedObject struct{ unstructured.Unstructured }

func (o *savedObject) Decode(into any) error {
	text, _ := json.Marshal(o.Object)
	return json.Unmarshal(text, into)
}

func snapshotOf(t testing.TB, objects ...string) *workload.Snapshot {
	t.Helper()
	saved := workload.NewSaved()
	for text := range strings.SplitSeq(strings.Join(objects, "\n---\n"), "\n---\n") {
		text = timeInObject.ReplaceAllStringFunc(text, func(mark string) string {
			seconds, _ := strconv.Atoi(mark[1:])
			return strconv.Quote(at(seconds).Format(time.RFC3339))
		})
		var o savedObject
		if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		if _, err := saved.Add(&o); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
	}
	if snapshot := saved.Snapshot(); snapshot != nil {
		return snapshot
	}
	return &workload.Snapshot{}
}

// told gives each root as "a > b > root (Cause)", or says "installing" or "healthy". It leaves out the namespace shop.
func told(v *Verdict) string {
	var roots []string
	for _, root := range v.Roots {
		s := v.Describe(root)
		roots = append(roots, fmt.Sprintf("%s (%s)", strings.Join(append(s.Chain, s.Root), " > "), s.Cause))
	}
	switch {
	case len(roots) > 0:
		return strings.ReplaceAll(strings.Join(roots, "; "), "/shop/", "/")
	case len(v.Installing) > 0:
		return "installing"
	}
	return "healthy"
}
