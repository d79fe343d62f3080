package kubetext

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

const kindReplicaSet = "ReplicaSet"

// description is what kubectl describe prints of one object.
type description struct {
	name string
	// indent is that of its own fields. section is the last of them, under which the present line stands.
	indent  int
	section string
	// fields has the first value of each of keptFields.
	fields map[string]string

	labels     map[string]string
	conditions []row
	containers []*container
	claims     []string
	events     []workload.PrintedEvent
	// latest is the latest time in it. It was not printed before that.
	latest time.Time
}

// kindFields are the fields by which a built-in kind is known, since only custom kinds name themselves. The first that is there decides.
var kindFields = []struct{ field, kind string }{
	{"Schedule", "CronJob"},
	{"Parallelism", resource.KindJob},
	{"StrategyType", resource.KindDeployment},
	{"Desired Number of Nodes Scheduled", resource.KindDaemonSet},
	{"Update Strategy", resource.KindStatefulSet},
	{"Pods Status", kindReplicaSet},
	{"Node", resource.KindPod},
	{"Taints", resource.KindNode},
	{"Session Affinity", resource.KindService},
	{"Default backend", "Ingress"},
	{"Volume", resource.KindClaim},
}

// keptFields are the fields of an object that are read, and sections the others that begin or end lines which are.
var keptFields, sections = map[string]bool{}, map[string]bool{}

func init() {
	for _, t := range kindFields {
		keptFields[t.field] = true
	}
	for _, field := range []string{
		"Namespace", "API Version", "Kind", "Type", "Status", "Reason", "Message", "Start Time", "CreationTimestamp", "Controlled By",
		"NominatedNodeName", "StorageClass",
	} {
		keptFields[field] = true
	}
	for _, field := range []string{
		"Labels", "Annotations", "Init Containers", "Containers", "Ephemeral Containers", "Readiness Gates", "Conditions", "Volumes", "QoS Class",
		"Lease", "Addresses", "Pod Template", "Metadata", "Events",
	} {
		sections[field] = true
	}
}

// isOwnField tells the object's fields from those of its parts. Where the indentation is lost, only their order does.
func (d *description) isOwnField(l line, key string) bool {
	if l.indent > d.indent {
		return false
	}
	switch d.section {
	case "Init Containers", "Containers", "Ephemeral Containers", "Volumes":
		return sections[key]
	case "Pod Template", "Metadata", "Events":
		return key == "Events"
	}
	return sections[key] || keptFields[key]
}

func (r *Reader) describe(l line) {
	d := r.described
	key, value := l.field()
	if d.isOwnField(l, key) {
		if _, isSet := d.fields[key]; keptFields[key] && !isSet {
			d.fields[key] = value
		}
		if d.section, l.text = key, value; value == "" {
			return
		}
	}
	isKept := false
	switch d.section {
	case "Labels":
		isKept = d.takeLabel(l.text)
	case "Init Containers", "Containers":
		isKept = d.takeContainerLine(r.previous, l)
	case "Lease":
		if key == "RenewTime" {
			d.time(value)
		}
	case "Conditions":
		words := strings.Split(l.text, " ")
		if isKept = len(words) > 1 && (words[1] == "True" || words[1] == "False" || words[1] == "Unknown"); isKept {
			d.conditions = append(d.conditions, words)
		}
	case "Volumes":
		if isKept = key == "ClaimName"; isKept {
			d.claims = append(d.claims, value)
		}
	case "Events":
		var event workload.PrintedEvent
		if event, isKept = describedEvent(strings.Split(l.text, " ")); isKept {
			d.events = append(d.events, event)
			r.entries++
		} else if l.text == "<none>" || (len(d.events) > 0 && l.afterBlank) {
			r.endPrintout()
		}
	}
	if isKept {
		const overhead = 256 // So that the limit on bytes is one on memory, however short the lines are.
		r.bytes += len(l.text) + overhead
	}
}

func (d *description) takeLabel(text string) bool {
	name, value, isLabel := strings.Cut(text, "=")
	if !isLabel || strings.Contains(text, " ") {
		return false
	}
	if d.labels == nil {
		d.labels = map[string]string{}
	}
	d.labels[name] = value
	return true
}

// time returns zero for what is none. kubectl prints its own machine's zone, and the year 1 for a time that is not set.
func (d *description) time(text string) metav1.Time {
	at, err := time.Parse(time.RFC1123Z, text)
	if err != nil || at.Unix() <= 0 {
		return metav1.Time{}
	}
	d.latest = evidence.Latest(d.latest, at.UTC())
	return metav1.NewTime(at.UTC())
}

func (d *description) kind() string {
	if d.fields["API Version"] != "" {
		return d.fields["Kind"]
	}
	for _, t := range kindFields {
		if _, isSet := d.fields[t.field]; isSet {
			return t.kind
		}
	}
	if len(d.containers) > 0 {
		return resource.KindPod // Its node was taken out before it was pasted.
	}
	return ""
}

// printout returns nil for a kind that is not known.
func (d *description) printout() *workload.Printout {
	about := corev1.ObjectReference{APIVersion: d.fields["API Version"], Kind: d.kind(), Namespace: d.fields["Namespace"], Name: d.name}
	if about.Kind == "" || !objectName.MatchString(about.Name) {
		return nil
	}
	p := &workload.Printout{Events: d.events}
	for i := range p.Events {
		about.FieldPath = p.Events[i].About.FieldPath
		p.Events[i].About = about
	}
	meta := metav1.ObjectMeta{Name: d.name, Namespace: about.Namespace, Labels: d.labels}
	switch {
	case about.APIVersion != "":
	case about.Kind == resource.KindPod:
		p.Pod = d.pod(meta)
	case about.Kind == resource.KindNode:
		p.Other = d.node(meta)
	case about.Kind == resource.KindClaim:
		p.Other = &corev1.PersistentVolumeClaim{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: resource.KindClaim}, ObjectMeta: meta,
			Spec:   corev1.PersistentVolumeClaimSpec{StorageClassName: new(d.fields["StorageClass"])},
			Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.PersistentVolumeClaimPhase(d.fields["Status"])},
		}
	}
	p.NotBefore = d.latest
	return p
}

// node returns nil unless it shows the condition Ready.
func (d *description) node(meta metav1.ObjectMeta) workload.PrintedObject {
	const wordsOfTime = 6
	meta.CreationTimestamp = d.time(d.fields["CreationTimestamp"])
	node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: resource.KindNode}, ObjectMeta: meta}
	hasReady := false
	for _, r := range d.conditions {
		c := corev1.NodeCondition{Type: corev1.NodeConditionType(r.next()), Status: corev1.ConditionStatus(r.next())}
		if len(r) < 2*wordsOfTime {
			continue
		}
		c.LastHeartbeatTime = d.time(strings.Join(r[:wordsOfTime], " "))
		c.LastTransitionTime = d.time(strings.Join(r[wordsOfTime:2*wordsOfTime], " "))
		r = r[2*wordsOfTime:]
		c.Reason = r.next()
		c.Message = r.rest()
		node.Status.Conditions, hasReady = append(node.Status.Conditions, c), hasReady || c.Type == corev1.NodeReady
	}
	if !hasReady {
		return nil
	}
	return node
}
