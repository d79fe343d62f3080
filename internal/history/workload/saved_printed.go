package workload

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Printout is one table or one description from kubectl. It has ages where the objects have times.
type Printout struct {
	// File is the same for the printouts of one file.
	File int
	// PrintedAt is the time before its lines in a CI job's log, or zero.
	PrintedAt time.Time
	// NotBefore is the latest time in it, or zero.
	NotBefore time.Time
	// Pod has no creation time, and its conditions have no times.
	Pod *corev1.Pod
	// Other is a Node or a claim.
	Other  PrintedObject
	Events []PrintedEvent
	// ListsPods is true for the table of kubectl get pods, which has Rows.
	ListsPods bool
	Rows      []PodRow
	// ListsNodes is true for the table of kubectl get nodes, which has Nodes.
	ListsNodes bool
	Nodes      []NodeRow
}

// PrintedObject is a typed object that has its kind set.
type PrintedObject interface {
	metav1.Object
	runtime.Object
}

// PrintedEvent is one row of Events.
type PrintedEvent struct {
	// About has no namespace if the text does not show it.
	About                 corev1.ObjectReference
	Type, Reason, Message string
	First, Last           Age
	// Count is 0 if the table has no such column. First is then the same as Last.
	Count int32
}

// PodRow is one row of kubectl get pods.
type PodRow struct {
	Namespace, Name, Status string
	AllReady                bool
	Restarts                int32
	Age                     Age
}

// NamesDependencies reports whether an init container's variable says what it waits for. Any other may hold a credential.
func NamesDependencies(variable string) bool {
	_, found := dependencyKinds[variable]
	return found
}

// AddPrintouts takes all of kubectl's text, after all objects. Where both show the same, the object counts. logsEnd may be zero.
func (s *Saved) AddPrintouts(printouts []*Printout, logsEnd time.Time) {
	// Saved pods and workloads show what an unready node does to them. A later table of nodes must not make them look older.
	printouts = slices.DeleteFunc(slices.Clone(printouts), func(p *Printout) bool { return p.ListsNodes && len(s.savedNamespaces) > 0 })
	if len(printouts) == 0 {
		return
	}
	hasEvents, hasObject := map[resource.Key]bool{}, map[resource.Key]bool{}
	for _, object := range s.others {
		switch o := object.(type) {
		case *Event:
			hasEvents[o.About] = true
		case *resource.Resource:
			hasObject[o.Key] = true
		}
	}
	s.fillNamespaces(printouts)
	s.dropOutdatedPods(printouts, logsEnd)
	known := s.timesOfPods(printouts)
	printedAt := datePrintouts(printouts, known, s.End, evidence.Latest(logsEnd, s.kubeletsEnd()))
	// Of two descriptions of one object, the later counts.
	slices.Reverse(printouts)
	slices.SortStableFunc(printouts, func(a, b *Printout) int { return printedAt[b].Compare(printedAt[a]) })

	for _, p := range printouts {
		at := printedAt[p]
		events := placeEvents(p.Events, at, known)
		for _, event := range events {
			if about := &event.InvolvedObject; about.Kind != resource.KindNode && !hasEvents[keyOfSubject(about)] {
				s.add(s.keepWholeEvent(event))
				s.HasAges = true
			}
		}
		if p.Pod != nil && s.pods[keyOfPod(p.Pod)] == nil {
			pod := s.keepWholePod(completePod(p.Pod, events, at))
			s.add(pod)
			s.describedPods[pod.key()], s.describedPods[pod.Workload], s.HasDescribedPods = pod, pod, true
		}
		if r := completeResource(p.Other, events, at); r != nil && !hasObject[r.Key] {
			hasObject[r.Key] = true
			s.add(r)
		}
		for _, row := range p.Rows {
			s.mentions.addRow(row, at)
		}
		s.End, s.HasAges = evidence.Latest(s.End, at), s.HasAges || len(p.Rows) > 0
	}
	s.addListedNodes(printouts, printedAt, hasObject)
}

func keyOfPod(pod *corev1.Pod) resource.Key {
	return resource.KeyOf(resource.KindPod, pod.Namespace, pod.Name)
}

// keyOfSubject returns the workload in place of one of its ReplicaSets.
func keyOfSubject(about *corev1.ObjectReference) resource.Key {
	if key, isWorkload := controllerKey(about.Kind, about.Namespace, about.Name, nil); isWorkload {
		return key
	}
	return resource.KeyIn(about.APIVersion, about.Kind, about.Namespace, about.Name)
}

// fillNamespaces gives a table that names no namespace that of its pods, if other input has them in only one.
func (s *Saved) fillNamespaces(printouts []*Printout) {
	namespaces := map[string]string{}
	note := func(namespace, pod string) {
		if other, isKnown := namespaces[pod]; !isKnown && namespace != "" {
			namespaces[pod] = namespace
		} else if namespace != "" && other != namespace {
			namespaces[pod] = ""
		}
	}
	for key := range s.pods {
		note(key.Namespace, key.Name)
	}
	for _, p := range printouts {
		if p.Pod != nil {
			note(p.Pod.Namespace, p.Pod.Name)
		}
		p.eachName(func(namespace *string, name string) { note(*namespace, name) })
	}
	for _, p := range printouts {
		found := ""
		p.eachName(func(_ *string, name string) { found = cmp.Or(found, namespaces[name]) })
		p.eachName(func(namespace *string, _ string) { *namespace = cmp.Or(*namespace, found) })
	}
}

func (p *Printout) eachName(visit func(namespace *string, name string)) {
	for i := range p.Events {
		visit(&p.Events[i].About.Namespace, p.Events[i].About.Name)
	}
	for i := range p.Rows {
		visit(&p.Rows[i].Namespace, p.Rows[i].Name)
	}
}

// completeResource returns nil if there is no object. A claim's description has no time, so it dates from its first Event.
func completeResource(object PrintedObject, events []*corev1.Event, printedAt time.Time) *resource.Resource {
	if object == nil {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil
	}
	whole := &unstructured.Unstructured{Object: fields}
	if !wasApplied(whole) {
		for _, event := range events {
			printedAt = evidence.Earliest(printedAt, event.FirstTimestamp.Time)
		}
		whole.SetCreationTimestamp(metav1.NewTime(printedAt))
	}
	return resource.Read(whole)
}
