package workload

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/bootreport/bootreport/internal/history/resource"
)

// asSaved is an object as a file would have it.
type asSaved struct {
	kind   schema.GroupKind
	object any
}

func (a asSaved) GroupVersionKind() schema.GroupVersionKind { return a.kind.WithVersion("v1") }

func (a asSaved) Decode(into any) error {
	text, err := json.Marshal(a.object)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// This fails if KeepPod or KeepEvent comes to read a field that podFields or eventFields lacks.
func TestASavedObjectGivesWhatALiveOneDoes(t *testing.T) {
	moment := func(c randfill.Continue) time.Time { return time.Unix(1e9+c.Int63n(1000), 0) }
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(1, 2).Funcs(
		func(s *string, c randfill.Continue) {
			words := []string{"a", "b-bcdf4", resource.KindPod, resource.KindJob, "ReplicaSet", "Pulling", "FailedMount", "FailedCreate", "Started", "CrashLoopBackOff",
				"DEPENDENCY_JOBS", "kubectl wait job/a", corev1.EventTypeWarning, string(corev1.RestartPolicyAlways)}
			*s = words[c.Intn(len(words))]
		},
		func(t *metav1.Time, c randfill.Continue) { t.Time = moment(c) },
		func(t *metav1.MicroTime, c randfill.Continue) { t.Time = moment(c) },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*apiresource.Quantity, randfill.Continue) {},
		func(*intstr.IntOrString, randfill.Continue) {},
	)
	events := 0
	for i := range 600 {
		var pod corev1.Pod
		var event corev1.Event
		filler.Fill(&pod)
		filler.Fill(&event)
		pod.Name, event.InvolvedObject.Kind = "a", []string{resource.KindPod, resource.KindJob, resource.KindClaim}[i%3]
		newer := eventsv1.Event{
			ObjectMeta: event.ObjectMeta, Regarding: event.InvolvedObject, Type: event.Type, Reason: event.Reason, Note: event.Message,
			DeprecatedFirstTimestamp: event.FirstTimestamp, DeprecatedLastTimestamp: event.LastTimestamp, EventTime: event.EventTime,
		}
		if event.Series != nil {
			newer.Series = &eventsv1.EventSeries{LastObservedTime: event.Series.LastObservedTime}
		}
		kept := KeepEvent(&event)
		if kept != nil {
			events++
		}
		for saved, want := range map[asSaved]Object{
			{schema.GroupKind{Kind: resource.KindPod}, &pod}:                  KeepPod(&pod),
			{schema.GroupKind{Kind: "Event"}, &event}:                         kept,
			{schema.GroupKind{Group: "events.k8s.io", Kind: "Event"}, &newer}: kept,
		} {
			got, err := savedKinds[saved.kind](NewSaved(), saved)
			if diff := cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" || err != nil {
				t.Fatalf("%s: %v\n%s", saved.kind, err, diff)
			}
		}
	}
	if events < 30 {
		t.Errorf("only %d Events said anything", events)
	}
}
