package observer

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// workloadSink feeds the recorder. It has a lock of its own, so that a flood of Events never holds up the logs.
type workloadSink struct {
	// now is the cluster's time.
	now                    func() time.Time
	requestStep, hurryStep func()

	mu       sync.Mutex
	recorder *workload.Recorder
}

func (s *workloadSink) Set(object workload.Object) {
	if object == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.recorder.Set(object, s.now())
	switch _, isOwner := object.(*workload.Owner); {
	case changed && isOwner:
		s.hurryStep()
	case changed:
		s.requestStep()
	}
}

func (s *workloadSink) Remove(object workload.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorder.Remove(object, s.now())
	s.requestStep()
}

func (s *workloadSink) HealthChanged() { s.requestStep() }

func (s *workloadSink) revision() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recorder.Revision()
}

func (s *workloadSink) history() workload.History {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recorder.History(s.now())
}

func (s *workloadSink) restore(history workload.History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorder.Restore(history, s.now())
}

// stepWorkloads brings o.workloadsNow up to date, and returns the recorder's revision and when to step again. It needs stepping.
func (o *Observer) stepWorkloads(cluster *evidence.Cluster, news objectNews) (revision uint64, next time.Time) {
	listed := workload.ListedNothing
	switch {
	case !cluster.Health[evidence.Workloads].Working:
	case cluster.Pods.Starting():
		listed = workload.ListedOwners
	default:
		listed = workload.ListedAll
	}
	if news.changed {
		o.selections = o.objects.Selections(news.webhooks)
	}

	access, pods := o.workloads.Access(), o.workloads.Pods()
	var podsUnread *evidence.Health
	if !pods.Working {
		podsUnread = &pods
	}
	last := cmp.Or(o.workloadsNow, &snapshot.Workloads{Graph: &waitgraph.Graph{}})
	sink, graph, behind := &o.workloadSink, last.Graph, last.Behind
	sink.mu.Lock()
	sink.recorder.NoteReadable(workload.Readable{Owners: listed != workload.ListedNothing, Pods: pods.Working})
	recorded, next := sink.recorder.Step(sink.now(), listed)
	if last.Snapshot != recorded || news.changed {
		behind = map[string][]*workload.Workload{}
		for service, selection := range o.selections {
			if found := sink.recorder.Behind(selection); len(found) > 0 {
				behind[service] = found
			}
		}
	}
	revision = sink.recorder.Revision()
	sink.mu.Unlock()

	if last.Snapshot != recorded || !reflect.DeepEqual(access, o.access) {
		graph, o.access = waitgraph.Build(recorded, access), access
	}
	if graph != last.Graph || !maps.EqualFunc(last.Behind, behind, slices.Equal) || !reflect.DeepEqual(last.PodsUnread, podsUnread) {
		o.workloadsNow = &snapshot.Workloads{Graph: graph, Behind: behind, PodsUnread: podsUnread}
	}
	nextWanted := o.followChains(cluster, graph)

	cluster.OperatorAhead = o.serverClock.ahead().Round(time.Second)
	if next = evidence.Earliest(next, nextWanted); !next.IsZero() {
		next = next.Add(o.serverClock.ahead())
	}
	return revision, next
}
