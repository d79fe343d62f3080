package waitgraph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// builder has the indexes that are needed only while a graph is built.
type builder struct {
	*Graph
	access *resource.Access

	// unready are the resources that are not ready, and the reports, by key.
	unready []*resource.Resource
	// marked and owned have the unready objects of each release and of each owner.
	marked, owned map[resource.Key][]resource.Key
	// providers has what makes each object, and planners the releases that have yet to apply it.
	providers, planners map[resource.Key][]resource.Key
	// plannedKinds has the releases that have yet to apply a CustomResourceDefinition, by its group.
	plannedKinds map[string][]plannedKind
	// consumers has the unready workloads that mount each claim.
	consumers map[resource.Key][]resource.Key
	// lastRollout has when each release last created or changed a workload other than a hook.
	lastRollout map[resource.Key]time.Time
	// servedGroups are the API groups that have a definition, and savedGroups those of which saved objects have an object.
	servedGroups, savedGroups map[string]bool
	// savedIn has the namespaces in which saved objects show each kind.
	savedIn map[string]map[string]bool

	// These are filled on demand.
	controllers map[string][]*workload.Workload
	// podsOf has a node for each Service that is awaited for its pods, which is another matter than its address.
	podsOf map[resource.Key]*node
	jobs   *jobHistory
}

type plannedKind struct {
	plural  string
	release resource.Key
}

func (b *builder) index() {
	b.marked, b.owned, b.consumers = map[resource.Key][]resource.Key{}, map[resource.Key][]resource.Key{}, map[resource.Key][]resource.Key{}
	b.providers, b.planners, b.plannedKinds = map[resource.Key][]resource.Key{}, map[resource.Key][]resource.Key{}, map[string][]plannedKind{}
	b.savedIn, b.controllers, b.podsOf = map[string]map[string]bool{}, map[string][]*workload.Workload{}, map[resource.Key]*node{}
	b.lastRollout, b.servedGroups, b.savedGroups = map[resource.Key]time.Time{}, map[string]bool{}, map[string]bool{}
	b.indexResources()
	b.indexKinds()
	for _, r := range b.unready {
		b.indexMember(r.Key, b.Resolve(r.Release), r.Owner)
		for _, key := range r.Planned {
			b.planners[key] = append(b.planners[key], r.Key)
			if plural, group, _ := strings.Cut(key.Name, "."); key.Kind == resource.KindCRD {
				b.plannedKinds[group] = append(b.plannedKinds[group], plannedKind{plural, r.Key})
			}
		}
	}
	for _, w := range slices.Concat(b.Workloads, b.StrayPods) {
		b.noteSaved(w.Key)
		release := b.ReleaseOf(w)
		if r := b.Resources[release]; r != nil && r.Failure != nil && !w.IsHook() {
			b.lastRollout[release] = evidence.Latest(b.lastRollout[release], w.CreatedAt, w.Rollout.From)
			if w.RollingOut {
				b.lastRollout[release] = evidence.Latest(b.lastRollout[release], w.Since)
			}
		}
		if w.Steady.State == v1alpha1.WorkloadReady {
			continue
		}
		b.indexMember(w.Key, release, w.Parent)
		for _, claim := range cmp.Or(w.Links, &workload.Links{}).Claims {
			b.consumers[claim] = append(b.consumers[claim], w.Key)
		}
	}
}

func (b *builder) indexResources() {
	for key, r := range b.Resources {
		if key.Kind == resource.KindApplication && isLikelier(r, b.Resources[b.applications[key.Name]]) {
			b.applications[key.Name] = key
		}
		if r.State == resource.Gone {
			continue
		}
		b.noteSaved(key)
		if r.Definition != nil {
			b.types[r.Definition.Kind] = append(b.types[r.Definition.Kind], r.Definition)
		}
		for _, made := range r.Provides {
			b.providers[made] = append(b.providers[made], key)
		}
		if r.State != resource.Ready || key.Kind == v1alpha1.Kind {
			b.unready = append(b.unready, r)
		}
	}
	slices.SortFunc(b.unready, func(x, y *resource.Resource) int { return x.Compare(y.Key) })
	for _, keys := range b.providers {
		slices.SortFunc(keys, resource.Key.Compare)
	}
}

// isLikelier reports whether a mark with no namespace means one Application rather than another of the same name.
func isLikelier(r, other *resource.Resource) bool {
	if other == nil || (r.State == resource.Gone) != (other.State == resource.Gone) {
		return other == nil || other.State == resource.Gone
	}
	if isOwn := strings.Contains(r.Namespace, "argo"); isOwn != strings.Contains(other.Namespace, "argo") {
		return isOwn
	}
	return r.Compare(other.Key) < 0
}

func (b *builder) indexKinds() {
	for kind, definitions := range b.types {
		for _, d := range definitions {
			b.servedGroups[d.Resource.Group] = true
			b.savedGroups[d.Resource.Group] = b.savedGroups[d.Resource.Group] || b.savedIn[kind] != nil
		}
	}
	for i := range resource.Kinds {
		row := &resource.Kinds[i]
		if listed, isBuiltIn := row.BuiltIn(); isBuiltIn {
			b.types[row.Kind] = []*resource.Definition{{Type: listed}}
		}
		if row.IsAlwaysListed() {
			b.wantedFrom[row.Kind] = time.Time{}
		}
	}
	for kind := range cmp.Or(b.access, &resource.Access{}).Listed {
		b.wantedFrom[kind] = time.Time{}
	}
}

func (b *builder) indexMember(key, release, owner resource.Key) {
	if !release.IsZero() {
		b.marked[release] = append(b.marked[release], key)
	}
	// An owner in between may have no readiness of its own.
	const maxOwners = 4
	for range maxOwners {
		if owner = b.Normal(owner); owner.IsZero() {
			return
		}
		b.owned[owner] = append(b.owned[owner], key)
		r := b.Resources[owner]
		if r == nil || r.State == resource.Working {
			return
		}
		owner = r.Owner
	}
}

func (b *builder) noteSaved(key resource.Key) {
	if !b.isSaved {
		return
	}
	if b.savedIn[key.Kind] == nil {
		b.savedIn[key.Kind] = map[string]bool{}
	}
	b.savedIn[key.Kind][key.Namespace] = true
}

// workloadAt returns nil if there is none, or if it is a pod that is ready.
func (b *builder) workloadAt(key resource.Key) *workload.Workload {
	list := b.Workloads
	if key.Kind == resource.KindPod {
		list = b.StrayPods
	}
	if i, found := slices.BinarySearchFunc(list, key, func(w *workload.Workload, key resource.Key) int { return w.Compare(key) }); found {
		return list[i]
	}
	return nil
}
