package criticalpath

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// This file has what a release waits for before its first try: its controller, its source and its dependencies.

// defaultDependencyPoll is the default of Flux's --requeue-dependency.
const defaultDependencyPoll = 30 * time.Second

// begun returns the moment at which a parent began its first try.
func (b *builder) begun(p *part) *moment {
	cursor := b.created(p)
	if !p.isWhole || !p.isRelease() {
		return cursor
	}
	install := &p.object.Install
	at := evidence.Earliest(install.BeganAt, p.end)
	if len(p.members) > 0 {
		at = evidence.Earliest(at, p.members[0].from)
	}
	failsFirst := len(install.Setbacks) > 0 && install.Setbacks[0].Since.Before(at)
	if failsFirst {
		at = install.Setbacks[0].Since
	}
	for _, w := range b.controllersOf(p) {
		firstRollout := slices.DeleteFunc(slices.Clone(b.byKey[w.Key]), func(other *part) bool { return other.attempt != &w.Install })
		if controller := b.awaiting(firstRollout, at); lastAt(cursor, controller).After(cursor.at) {
			cursor = b.add(&moment{at: lastAt(cursor, controller), after: cursor, awaits: controller})
		}
	}
	for _, source := range p.object.Needs {
		if r := b.graph.Resources[source]; r != nil && !cursor.isOpen() {
			roots, fetchedAt := b.rootsOf(source, cursor.at, at, 0)
			if !fetchedAt.IsZero() || r.IsFirstInstall() {
				cursor = b.follow(cursor, roots, cmp.Or(fetchedAt, at))
			}
		}
	}
	dependencies, untimed := b.dependencies(p, at)
	if len(dependencies) > 0 {
		cursor = b.polled(p, cursor, dependencies, at)
	}
	wait := p.working()
	switch input := b.unseenInput(p.object); {
	case at.Sub(cursor.at) <= 2*reaction:
	case !input.IsZero() && p.isOpen():
		wait = workload.Wait{Cause: v1alpha1.WaitResource, Subcause: v1alpha1.SubObjectUnseen, On: input}
		wait.Detail = p.String() + " waits for " + input.String() + ", which is not in the evidence"
	case !untimed.IsZero():
		wait = workload.Wait{Cause: v1alpha1.WaitUnknown, On: untimed}
		wait.Detail = p.String() + " depends on " + untimed.Name + ", which no longer shows when it was first ready"
	case failsFirst:
		return cursor // Only the end of that try is known.
	case !install.BeganAt.IsZero():
		wait.Subcause, wait.Detail = v1alpha1.SubControllerLate, p.String()+" waited for its controller to get to it"
	}
	return b.after(cursor, at, wait)
}

// unseenInput returns a dependency or a source that a release says it waits for, and that the evidence lacks. It may be zero.
func (b *builder) unseenInput(r *resource.Resource) resource.Key {
	for _, key := range slices.Concat(r.DependsOn, r.Needs) {
		if r.State == resource.AwaitingInputs && b.graph.Resources[key] == nil {
			return key
		}
	}
	return resource.Key{}
}

func (b *builder) controllersOf(p *part) []*workload.Workload {
	if _, known := b.controllers[p.Kind]; !known {
		b.controllers[p.Kind] = b.graph.ControllersOf(p.Kind)
	}
	return b.controllers[p.Kind]
}

// dependencies returns those that a release waited for until a time. It looks through the ones that are no part of this install,
// or whose time of readiness has moved. It also returns one of the latter, or zero.
func (b *builder) dependencies(p *part, until time.Time) (found []*part, untimed resource.Key) {
	if p.object == nil {
		return nil, untimed
	}
	const maxLookedThrough = 64
	keys := slices.Clone(p.object.DependsOn)
	for i := 0; i < len(keys); i++ {
		before := len(found)
		for _, dependency := range b.byKey[keys[i]] {
			if dependency != p && dependency.wasDoneBy(until) {
				found = append(found, dependency)
			}
		}
		if r := b.graph.Resources[keys[i]]; r != nil && len(found) == before && i < maxLookedThrough {
			keys = append(keys, r.DependsOn...)
			if r.ReadyAt.After(until) || (r.ReadyAt.IsZero() && r.WasReady) {
				untimed = cmp.Or(untimed, r.Key)
			}
		}
	}
	return found, untimed
}

// dependencyPoll goes by Events, and else by the controller's flag, unless that may have been changed since.
func (b *builder) dependencyPoll(p *part) time.Duration {
	poll := cmp.Or(p.object.Install.DependencyPoll, b.polls[p.Kind])
	for _, w := range b.controllersOf(p) {
		if w.Rollout.From.Before(p.end) {
			poll = cmp.Or(poll, w.DependencyPoll)
		}
	}
	return cmp.Or(poll, defaultDependencyPoll)
}

// polled returns the moment at which Flux found a release's dependencies ready. It first looked at cursor, which may be nil.
func (b *builder) polled(p *part, cursor *moment, dependencies []*part, begunAt time.Time) *moment {
	period := b.dependencyPoll(p)
	m := &moment{after: cursor, awaits: b.awaiting(dependencies, begunAt), timerFrom: cursor, period: period}
	m.at = lastAt(cursor, m.awaits)
	if cursor == nil && len(m.awaits) == 0 {
		return b.add(&moment{at: p.from, begins: p})
	}
	last := slices.MaxFunc(dependencies, func(x, y *part) int { return x.end.Compare(y.end) })
	if last.isOpen() && m.at.Before(never) {
		m.at, m.wait = never, workload.Wait{Cause: v1alpha1.WaitRelease, On: p.Key, Detail: p.String() + " depends on a release that waits for it", Fails: true}
		return b.add(m)
	}
	if cursor == nil || m.at.After(cursor.at) {
		if begunAt.Sub(m.at) <= period+reaction {
			m.at = begunAt
		} else {
			m.at = m.at.Add(period)
		}
	}
	m.wait = workload.Wait{
		Cause: v1alpha1.WaitRetryBackoff, Timer: v1alpha1.TimerFluxDependencyPoll, On: p.Key,
		Detail: fmt.Sprintf("%.160s was ready, but Flux checks the dependencies of %.160s only every %s", last.Name, p.Name, phrase.Duration(period)),
	}
	return b.add(m)
}
