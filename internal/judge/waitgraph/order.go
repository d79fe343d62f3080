package waitgraph

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// This file has the declared order of releases, which also holds for those that are ready or gone.

// resolve gives an Application the namespace that Argo CD's marks leave out.
func (g *Graph) resolve(release resource.Key) resource.Key {
	if known, found := g.applications[release.Name]; found && release.Kind == resource.KindApplication && release.Namespace == "" {
		return known
	}
	return release
}

// ReleaseOf returns the release of a workload, or the zero key.
func (g *Graph) ReleaseOf(w *workload.Workload) resource.Key {
	if w.Release.IsZero() {
		// Before 3.0, Argo CD marks objects only with a label that every Helm chart sets too.
		return g.applications[w.Hints.Instance]
	}
	return g.resolve(w.Release)
}

// maxLineage bounds how deep releases are nested.
const maxLineage = 32

// Lineage returns a release, the one that applied it, and so on. Flux's root applies itself.
func (g *Graph) Lineage(key resource.Key) (keys []resource.Key) {
	for !key.IsZero() && !slices.Contains(keys, key) && len(keys) < maxLineage {
		keys = append(keys, key)
		key = g.resolve(g.release(key).Release)
	}
	return keys
}

// release returns an empty one if it is not in the evidence.
func (g *Graph) release(key resource.Key) *resource.Resource {
	if r := g.Resources[key]; r != nil {
		return r
	}
	return &noRelease
}

var noRelease resource.Resource

// AppliedAt returns when the outermost known release around this one was created.
func (g *Graph) AppliedAt(key resource.Key) (at time.Time) {
	for _, outer := range g.Lineage(key) {
		at = evidence.Earliest(at, g.release(outer).Created)
	}
	return at
}

// Predecessors is all that a release waits for, directly or not. It looks only as far as it is asked to.
type Predecessors struct {
	graph *Graph
	// named are what a dependsOn names, and belowWave has the wave up to which each Application's children come first.
	named     map[resource.Key]bool
	belowWave map[resource.Key]int
	queue     []resource.Key
}

// PredecessorsOf takes constant time.
func (g *Graph) PredecessorsOf(release resource.Key) *Predecessors {
	return &Predecessors{graph: g, named: map[resource.Key]bool{}, belowWave: map[resource.Key]int{}, queue: []resource.Key{release}}
}

// Include reports whether a release, or one around it, is among them.
func (p *Predecessors) Include(lineage []resource.Key) bool {
	for !slices.ContainsFunc(lineage, p.has) {
		if len(p.queue) == 0 {
			return false
		}
		p.expand()
	}
	return true
}

func (p *Predecessors) has(key resource.Key) bool {
	if p.named[key] || len(p.belowWave) == 0 {
		return p.named[key]
	}
	r := p.graph.release(key)
	wave, isOrdered := p.belowWave[p.graph.resolve(r.Release)]
	return isOrdered && r.Wave < wave
}

func (p *Predecessors) expand() {
	for _, outer := range p.graph.Lineage(p.queue[0]) {
		r := p.graph.release(outer)
		for _, dependency := range r.DependsOn {
			if !p.named[dependency] {
				p.named[dependency], p.queue = true, append(p.queue, dependency)
			}
		}
		// An application of applications syncs them in waves.
		parent := p.graph.resolve(r.Release)
		if wave, known := p.belowWave[parent]; parent.Kind == resource.KindApplication && (!known || r.Wave > wave) {
			p.belowWave[parent] = r.Wave
		}
	}
	p.queue = p.queue[1:]
}

// Poll is a stretch in which a dependency was ready, and Flux had not looked again.
type Poll struct {
	From, To           time.Time
	Waiter, Dependency resource.Key
}

// MaxPoll is Flux's default of 30 s, and the time that it takes to apply a release.
const MaxPoll = 35 * time.Second

// PollsBetween follows dependsOn back from a release that was applied at some time, as far as an earlier one. Each level has
// a poll of its own, also one with no workload.
func (g *Graph) PollsBetween(since time.Time, key resource.Key, applied time.Time) (polls []Poll) {
	for applied.After(since) {
		last := g.lastPoll(key, applied)
		if last.From.IsZero() {
			break
		}
		polls, key, applied = append(polls, last), last.Dependency, last.From
	}
	return polls
}

func (g *Graph) lastPoll(key resource.Key, applied time.Time) (last Poll) {
	for _, waiter := range g.Lineage(key) {
		for _, dependency := range g.release(waiter).DependsOn {
			ready := g.release(dependency).ReadyAt
			if ready.After(last.From) && ready.Before(applied) && ready.After(g.release(waiter).Created) {
				last = Poll{ready, evidence.Earliest(applied, ready.Add(MaxPoll)), waiter, dependency}
			}
		}
	}
	return last
}
