package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// part is one thing that was installed: a workload's rollout, a release, or another object.
type part struct {
	resource.Key
	resource.Origin
	// end is never while it goes on.
	from, end time.Time

	// workload and attempt are set for a rollout. Otherwise object is, if only with its key.
	workload *workload.Workload
	attempt  *workload.Attempt
	object   *resource.Resource
	// isWhole is true if the object's own times are those of this part. They are not for an upgrade, or for a release that
	// only the marks on its members show.
	isWhole bool

	// parent is the release or the owner that applied it, in a stage. Its members are sorted by their beginning.
	parent    *part
	stage     *stage
	members   []*part
	lastStage *stage

	// serving is the start of a rollout, as far as its first ready pod. startOf is set in that part.
	serving, startOf *part

	created, ready        *moment
	isBeginning, isEnding bool
}

// kindPlainHelm is in the key of a release of Helm itself, which has no object that may be read.
const kindPlainHelm = "Helm release"

func (p *part) isOpen() bool { return !p.end.Before(never) }

func (p *part) gaveUp() bool { return p.attempt != nil && p.attempt.ReadyAt.IsZero() && !p.isOpen() }

// mayBeHook is also true of a Job that only Events show, since hooks are the Jobs that get deleted.
func (p *part) mayBeHook() bool {
	return p.IsHook() || (p.workload != nil && p.workload.Basis == workload.FromEvents)
}

func (p *part) isRelease() bool { return p.IsRelease() || p.Kind == kindPlainHelm }

// wasDoneBy is true of every part if the time is never.
func (p *part) wasDoneBy(t time.Time) bool { return !p.end.After(t.Add(slack)) }

// String names a release that has no object by its first member.
func (p *part) String() string {
	if p.Kind == kindPlainHelm {
		return p.members[0].String()
	}
	return p.Key.String()
}

// parts are those of one install.
type parts struct {
	graph *waitgraph.Graph
	// installed are the rollouts and the releases, sorted by their beginning. byKey has the other objects too.
	installed []*part
	byKey     map[resource.Key][]*part
	// helmReleases has the release behind each of Helm's names, and providers what makes each Secret.
	helmReleases, providers map[resource.Key]resource.Key
	// listedBy has the release that lists each Job and CRD, and hookRunners those that may run hooks in each namespace.
	listedBy    map[resource.Key]resource.Key
	hookRunners map[string][]*part
	// byPodLabel is filled on demand.
	byPodLabel map[podLabel][]*workload.Workload
	// polls has the dependency poll that Events have shown for each kind.
	polls map[string]time.Duration
}

func partsOf(graph *waitgraph.Graph, period Period) *parts {
	all := &parts{
		graph: graph, byKey: map[resource.Key][]*part{}, polls: map[string]time.Duration{},
		helmReleases: map[resource.Key]resource.Key{}, providers: map[resource.Key]resource.Key{},
		listedBy: map[resource.Key]resource.Key{}, hookRunners: map[string][]*part{},
	}
	var objects []*part
	for _, r := range graph.Resources {
		all.index(r)
	}
	for _, r := range graph.Resources {
		if !period.has(r.Created) || all.needsNoPart(r) {
			continue
		}
		if p := partOf(r); p != nil {
			objects = append(objects, p)
		}
	}
	var candidates []*part
	for _, w := range slices.Concat(graph.Removed, graph.Workloads) {
		for _, attempt := range w.Attempts() {
			if period.has(attempt.From) {
				candidates = append(candidates, &part{Key: w.Key, Origin: w.Origin, from: attempt.From, end: cmp.Or(attempt.End(), never), workload: w, attempt: attempt})
			}
		}
	}
	var firstRollout time.Time
	for _, p := range candidates {
		firstRollout = evidence.Earliest(firstRollout, p.from)
	}
	for _, p := range objects {
		// A release outlives the evidence of its first rollouts.
		if p.isRelease() && (p.isOpen() || !firstRollout.IsZero() || p.object.Install.IsTimed) && !evidence.EndsBootstrap(firstRollout.Sub(p.busyUntil()), 0) {
			candidates = append(candidates, p)
		}
	}
	if len(candidates) == 0 {
		return all
	}
	slices.SortFunc(candidates, byBeginning)
	all.installed = candidates
	if !period.IsOneInstall {
		all.installed = slices.Clip(firstBurst(candidates))
	}
	objects = slices.DeleteFunc(objects, func(p *part) bool {
		return p.isRelease() || (len(all.installed) < len(candidates) && !p.from.Before(candidates[len(all.installed)].from))
	})
	all.join(slices.SortedFunc(slices.Values(slices.Concat(all.installed, objects)), byBeginning))
	return all
}

func byBeginning(a, b *part) int {
	if order := a.from.Compare(b.from); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Wave, b.Wave), a.Compare(b.Key), a.end.Compare(b.end))
}

func (all *parts) index(r *resource.Resource) {
	claim := func(index map[resource.Key]resource.Key, keys []resource.Key) {
		for _, key := range keys {
			if other, found := index[key]; !found || r.Compare(other) < 0 {
				index[key] = r.Key
			}
		}
	}
	claim(all.providers, r.Provides)
	claim(all.listedBy, r.Unmarked)
	all.polls[r.Kind] = max(all.polls[r.Kind], r.Install.DependencyPoll)
	if r.Kind == resource.KindHelmRelease {
		all.helmReleases[resource.Key{Namespace: r.Namespace, Name: r.Name}] = r.Key
	}
}

// needsNoPart is true of a Service or a CRD that no release has applied. A cluster has thousands, and they need no part.
func (all *parts) needsNoPart(r *resource.Resource) bool {
	return (r.Kind == resource.KindService || r.Kind == resource.KindCRD) && r.State == resource.Ready && all.releaseOf(r).IsZero()
}

func (all *parts) releaseOf(r *resource.Resource) resource.Key {
	if r.Release.IsZero() && r.Definition != nil && len(all.listedBy) > 0 {
		return all.listedBy[resource.Key{Kind: resource.KindCRD, Name: r.Definition.Resource.GroupResource().String()}]
	}
	return all.graph.Resolve(r.Release)
}

// partOf returns nil for an object of which it is not known when it was first ready, or which nothing is at work on.
func partOf(r *resource.Resource) *part {
	p := &part{Key: r.Key, Origin: r.Origin, from: r.Created, end: r.ReadyAt, object: r, isWhole: true}
	switch {
	case r.Created.IsZero():
		return nil
	case !r.ReadyAt.IsZero():
		p.end = evidence.Latest(p.from, p.end)
	case r.WasReady, r.State == resource.Gone, r.State == resource.Suspended, r.State == resource.Unobserved && !r.IsRelease():
		return nil
	default:
		p.end = never
	}
	return p
}

// firstBurst leaves out what belongs to the cluster's later life.
func firstBurst(all []*part) []*part {
	busyUntil := all[0].from
	for i, p := range all {
		if evidence.EndsBootstrap(p.from.Sub(busyUntil), busyUntil.Sub(all[0].from)) {
			return all[:i]
		}
		busyUntil = evidence.Latest(busyUntil, p.busyUntil())
	}
	return all
}

// busyUntil is the last time at which it is known to have got on.
func (p *part) busyUntil() time.Time {
	if p.isOpen() || p.gaveUp() || (p.workload == nil && !p.object.Install.IsTimed) {
		return p.from
	}
	return p.end
}
