package grouping

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// Placement is the workloads with their components. It depends on neither a spec nor the time, so reports share it.
type Placement struct {
	// All is sorted by creation.
	All []Placed
	// ReadyAt is when the first workloads of each component were all ready. It is zero if they have not been.
	ReadyAt map[string]time.Time

	graph *waitgraph.Graph
	// bootstrap is the schedule of the whole history with these outages, or nil.
	bootstrap *criticalpath.Schedule
	outages   criticalpath.Outages
}

// Schedule returns that of a period. It is found on demand, since a latched gate has no path.
func (p *Placement) Schedule(period criticalpath.Period, outages criticalpath.Outages) *criticalpath.Schedule {
	if period != (criticalpath.Period{}) {
		return criticalpath.ScheduleOf(p.graph, period, outages)
	}
	if p.bootstrap == nil || !slices.Equal(p.outages, outages) {
		p.bootstrap, p.outages = criticalpath.ScheduleOf(p.graph, period, outages), outages
	}
	return p.bootstrap
}

// Placed is a workload with its component.
type Placed struct {
	*workload.Workload
	FullName, Component string
}

// Place gives each workload its component.
func (g *Grouping) Place(workloads *snapshot.Workloads) *Placement {
	if workloads == nil {
		return &Placement{}
	}
	if g.placement != nil && g.placement.graph.Snapshot == workloads.Snapshot {
		return g.placement
	}
	p := &Placement{graph: workloads.Graph, ReadyAt: map[string]time.Time{}}
	for _, w := range slices.Concat(workloads.Removed, workloads.Workloads) {
		p.All = append(p.All, Placed{w, w.String(), g.ComponentOf(w)})
	}
	slices.SortStableFunc(p.All, func(a, b Placed) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, w := range p.All {
		sofar, begun := p.ReadyAt[w.Component]
		switch {
		case w.Basis == workload.FromPodStarts, w.Basis == workload.FromEvents, !w.RemovedAt.IsZero() && w.Install.ReadyAt.IsZero():
		case begun && (sofar.IsZero() || w.CreatedAt.After(sofar.Add(evidence.InstallBurst))): // It was added later.
		case w.Install.ReadyAt.IsZero():
			p.ReadyAt[w.Component] = time.Time{}
		default:
			p.ReadyAt[w.Component] = evidence.Latest(sofar, w.Install.ReadyAt)
		}
	}
	g.placement = p
	return p
}
