// Package criticalpath finds what set the end time of an install, and what each fix would save. It is pure.
//
// It turns the wait graph's past into a schedule: moments, each of which came some time after the last of those that it
// waited for. The path is a walk back from the last moment. A saving is a walk forward with some waits left out.
package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// Schedule is the moments of one install. It is never changed.
type Schedule struct {
	// moments has each one after all that it waited for.
	moments []*moment
	// ends are the moments at which a rollout or a release was done, and last is the one from which the path runs back.
	ends []*moment
	last *moment
	// outlasting is the end of something that the installer went on without, and that is still not ready when all else is.
	outlasting *moment
	gates      []resource.Gate
	outages    Outages
	// forgotten are the workloads of which only the creation is known, oldest first.
	forgotten []*workload.Workload
	// isFirst is true if nothing was installed before it.
	isFirst bool
}

// Period selects an install: the first one that began in it. Either time may be zero.
type Period struct {
	Since, Until time.Time
	// IsOneInstall is true if no pause ends it, as while a command runs.
	IsOneInstall bool
	// WaitedOnlyUntil is true if the installer ended well at Until, and so did not wait for what was not done by then.
	WaitedOnlyUntil bool
}

func (p Period) has(t time.Time) bool {
	return !t.Before(p.Since.Truncate(time.Second)) && (p.Until.IsZero() || !t.After(p.Until))
}

const (
	// slack allows for whole seconds, and for a node's clock.
	slack = time.Second
	// reaction is how soon an installer goes on after what it waited for.
	reaction = 5 * time.Second
)

// builder makes each moment when it is first asked for.
type builder struct {
	*Schedule
	*parts
	timing *timing
	// controllers has the workloads that serve each kind of release, once they have been looked for.
	controllers map[string][]*workload.Workload
}

// ScheduleOf takes time in proportion to the install.
func ScheduleOf(graph *waitgraph.Graph, period Period, outages Outages) *Schedule {
	all := partsOf(graph, period)
	b := &builder{
		Schedule: &Schedule{gates: graph.Gates, outages: outages, forgotten: forgottenIn(graph), isFirst: period.Since.IsZero()},
		parts:    all, timing: timingOf(all.installed), controllers: map[string][]*workload.Workload{},
	}
	candidates := slices.DeleteFunc(slices.Clone(all.installed), func(p *part) bool {
		return !p.canBeLast() || (period.WaitedOnlyUntil && !p.wasDoneBy(period.Until.Add(reaction)))
	})
	if len(candidates) == 0 {
		return b.Schedule
	}
	for _, p := range candidates {
		if ready := b.ready(p); !ready.isOpen() {
			b.ends = append(b.ends, ready)
		}
	}
	last := b.lastOf(candidates)
	b.last = last.ready
	if i := slices.IndexFunc(candidates, (*part).isOpen); i >= 0 && !last.isOpen() && !last.gaveUp() {
		b.outlasting = candidates[i].ready
	}
	return b.Schedule
}

func forgottenIn(graph *waitgraph.Graph) []*workload.Workload {
	forgotten := slices.DeleteFunc(slices.Concat(graph.Removed, graph.Workloads), func(w *workload.Workload) bool { return !w.Install.Forgotten })
	slices.SortStableFunc(forgotten, func(a, b *workload.Workload) int { return a.Created().Compare(b.Created()) })
	return forgotten
}

// canBeLast is false for a release that adds nothing to what its members show.
func (p *part) canBeLast() bool {
	switch {
	case p.workload != nil:
		return true
	case !p.isWhole:
		return false
	case p.isOpen():
		return p.object.Failure != nil || len(p.members) == 0 || slices.ContainsFunc(p.members, func(m *part) bool { return m.isOpen() && m.workload == nil })
	}
	return p.object.Install.IsTimed || len(p.members) > 0
}

// lastOf returns the part from which the path runs back.
func (b *builder) lastOf(candidates []*part) *part {
	lastInstall := candidates[len(candidates)-1].from
	rank := func(p *part) int {
		switch w := p.workload; {
		case p.isOpen() && w != nil && w.Steady.State == v1alpha1.WorkloadBlocked:
			return 6
		case p.gaveUp() && !p.end.Before(lastInstall) && w.Steady.Fails && (!w.RemovedAt.IsZero() || b.graph.Counts(w.Key)):
			return 5 // The installer failed on it, and did not try again.
		case p.isOpen() && w == nil && p.object.Failure != nil:
			return 4
		case p.isOpen() && w != nil && (lastInstall.Sub(p.from) <= 2*reaction || (p.parent != nil && p.parent.isWhole && p.parent.isOpen())):
			return 3
		case p.isOpen() && w == nil:
			return 2
		case p.isOpen():
			return 0 // The installer went on without it.
		}
		return 1
	}
	return slices.MaxFunc(candidates, func(x, y *part) int {
		// Of those that one command installed, the first is the likeliest to hold up the others.
		later := x.from.Sub(y.from)
		if later.Abs() <= reaction {
			later = -later
		}
		return cmp.Or(rank(x)-rank(y), x.end.Compare(y.end), cmp.Compare(later, 0))
	})
}

// ready returns the moment at which a part was done. It is nil if that is being worked out, as in a deadlock.
func (b *builder) ready(p *part) *moment {
	if p.ready != nil || p.isEnding {
		return p.ready
	}
	p.isEnding = true
	switch {
	case p.startOf != nil:
		p.ready = b.firstServed(p)
		p.isEnding = p.ready != nil
	case p.workload != nil:
		p.ready = b.rolledOut(p)
	case p.isRelease(), p.lastStage != nil:
		p.ready = b.finished(p)
	default:
		p.ready = b.reconciled(p)
	}
	return p.ready
}

// created returns the moment at which a part was applied.
func (b *builder) created(p *part) *moment {
	switch {
	case p.created != nil:
		return p.created
	case p.isBeginning:
		return b.add(&moment{at: p.from})
	}
	p.isBeginning = true
	if p.stage != nil {
		p.created = b.after(b.applied(p.stage), p.from, p.parent.working())
	} else {
		p.created = b.installedByHand(p)
	}
	return p.created
}

// installedByHand is for a part that no release has applied: a script did, or a person.
func (b *builder) installedByHand(p *part) *moment {
	if dependencies, _ := b.dependencies(p, p.from); !p.isWhole && len(dependencies) > 0 {
		return b.after(b.polled(p, nil, dependencies, p.from), p.from, p.working())
	}
	awaited := b.timing.awaitedBefore(p)
	if awaited == nil || b.ready(awaited) == nil {
		return b.add(&moment{at: p.from, begins: p})
	}
	cursor := b.add(&moment{at: awaited.end, awaits: []edge{{to: awaited.ready, inferred: true}}})
	track := b.between(awaited.from, awaited.end, p)
	for phase, to := range track.Until(p.from) {
		cursor = b.add(&moment{at: to, after: cursor, wait: phase.Wait, isGuess: isGuess(phase.Wait)})
	}
	return b.after(cursor, p.from, track.Last())
}

// awaiting returns the edges to those of some parts that were done by a time, which may be never.
func (b *builder) awaiting(parts []*part, by time.Time) (edges []edge) {
	for _, p := range parts {
		if p.wasDoneBy(by) && b.ready(p) != nil {
			edges = append(edges, edge{to: p.ready})
		}
	}
	return edges
}

// between explains the time from the end of what was installed at lastInstall to the next install.
func (s *Schedule) between(lastInstall, from time.Time, next *part) workload.Track {
	idle := workload.Wait{Cause: v1alpha1.WaitIdle, Detail: "before " + next.String()}
	if next.workload != nil && next.workload.Basis == workload.FromPodStarts {
		idle = workload.Wait{Cause: v1alpha1.WaitUnknown, Detail: "the evidence does not show when a pod became ready"}
	}
	track := workload.Track{{From: from, Wait: idle}}
	if next.from.Sub(from) <= workload.MaxUnexplained {
		return track
	}
	explain := func(begin, end time.Time, wait workload.Wait) {
		if next.from.Sub(end) <= workload.MaxUnexplained {
			end = next.from
		}
		if begin.Sub(from) <= workload.MaxUnexplained {
			begin = from
		}
		if end.Sub(from) > slack {
			track = track.With(begin, end, wait)
		}
	}
	// The installer may have waited for a workload whose first rollout is no longer known.
	i, _ := slices.BinarySearchFunc(s.forgotten, lastInstall.Add(-workload.MaxUnexplained), func(w *workload.Workload, t time.Time) int { return w.Created().Compare(t) })
	if i < len(s.forgotten) && next.from.Sub(s.forgotten[i].Created()) > workload.MaxUnexplained {
		w := s.forgotten[i]
		explain(w.Created(), next.from, workload.Wait{Cause: v1alpha1.WaitUnknown, On: w.Key, Detail: w.String() + " no longer shows when it was first ready"})
	}
	// Rejections that go on after the next install cannot be what kept it back.
	for _, o := range s.outages {
		if !o.Probed && !o.To.IsZero() && !o.To.After(next.from.Add(slack)) && o.To.Sub(o.From) > slack {
			explain(o.From, o.To, workload.Wait{Cause: v1alpha1.WaitWebhook, On: o.Service, Detail: "requests were rejected because webhook " + o.Webhook + " failed"})
		}
	}
	for _, gate := range s.gates {
		if late := next.from.Sub(gate.OpenedAt); !gate.OpenedAt.IsZero() && late >= -slack && late <= defaultDependencyPoll+reaction {
			explain(gate.ArmedAt, gate.OpenedAt, behind(gate.Name))
		}
	}
	return track
}

// isGuess is true of what between finds by timing alone.
func isGuess(wait workload.Wait) bool {
	return wait.Cause == v1alpha1.WaitWebhook || wait.Cause == v1alpha1.WaitGate
}

func behind(report string) workload.Wait {
	return workload.Wait{Cause: v1alpha1.WaitGate, On: resource.Key{Kind: v1alpha1.Kind, Name: report}, Detail: "behind the report " + report}
}
