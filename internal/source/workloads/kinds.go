package workloads

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/kube/mirror"
)

// followedKind is a kind that the wait graph has asked for.
type followedKind struct {
	*objectMirror
	// name is as in a Key. Kinds of two groups can share it.
	name   string
	client *kindClient
}

// kindClient reads a kind in the version that is served now. All versions share their resourceVersions, so a mirror goes
// on from one to the next, and its objects are never missing in between.
type kindClient struct {
	Clients
	served atomic.Pointer[schema.GroupVersionResource]
}

func (c *kindClient) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return c.Dynamic.Resource(*c.served.Load()).List(ctx, opts)
}

func (c *kindClient) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return c.Dynamic.Resource(*c.served.Load()).Watch(ctx, opts)
}

type kindMetadata struct{ client *kindClient }

func (m kindMetadata) List(ctx context.Context, opts metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	return m.client.Metadata.Resource(*m.client.served.Load()).List(ctx, opts)
}

func (s *Source) newKind(kind resource.Type) *followedKind {
	const pageSize = 50 // An inventory or a status can be large.
	client := &kindClient{Clients: s.clients}
	m := mirror.New(client, workload.KeepResource, mirror.Options{
		Resource: kind.Resource.GroupResource().String(), PageSize: pageSize, Metadata: kindMetadata{client}, Changed: s.changed, Optional: true,
	})
	m.Set, m.Remove = s.sink.Set, s.sink.Remove
	return &followedKind{objectMirror: m, name: kind.Kind, client: client}
}

// Follow takes the kinds that a graph wants, and the access with which that graph was built.
func (s *Source) Follow(wanted []resource.Type, known *resource.Access) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kinds := make(map[schema.GroupResource]*followedKind, len(s.kinds))
	for name, kind := range s.kinds {
		// A graph asks for a kind when it misses an object of it, and again once it is listed. In between it does not.
		noLongerServed, refusedAndEmpty := known.Listed[kind.name], known.Refused[kind.name] != nil && kind.Len() == 0
		if kind.Health().Starting() || (!noLongerServed && !refusedAndEmpty) {
			kinds[name] = kind
		}
	}
	for _, kind := range wanted {
		name := kind.Resource.GroupResource()
		if kinds[name] = s.kinds[name]; kinds[name] == nil {
			kinds[name] = s.newKind(kind)
		}
		kinds[name].client.served.Store(&kind.Resource)
	}
	if !maps.Equal(kinds, s.kinds) {
		s.kinds = kinds
		s.changed()
	}
}

func (s *Source) followed() []*followedKind {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.kinds))
}

// Access says which of the followed kinds can be read. A name that two groups share is in neither map until both have
// answered, and can then be in both.
func (s *Source) Access() *resource.Access {
	byName := map[string][]*followedKind{}
	for _, kind := range s.followed() {
		byName[kind.name] = append(byName[kind.name], kind)
	}
	access := &resource.Access{Listed: map[string]bool{}, Refused: map[string]error{}}
	for name, kinds := range byName {
		if slices.ContainsFunc(kinds, func(kind *followedKind) bool { return kind.Health().Starting() }) {
			continue
		}
		if slices.ContainsFunc(kinds, func(kind *followedKind) bool { return kind.Health().Working }) {
			access.Listed[name] = true
		}
		if err := mirror.WorstHealth(kinds).Err; err != nil {
			access.Refused[name] = err
		}
	}
	return access
}

// alwaysListed returns the kinds of releases, sources and reports. The others only explain, so they never hold a report.
func (s *Source) alwaysListed() []*followedKind {
	kinds := slices.DeleteFunc(s.followed(), func(kind *followedKind) bool { return !resource.KindOf(kind.name).IsAlwaysListed() })
	slices.SortFunc(kinds, func(a, b *followedKind) int { return cmp.Compare(a.Resource, b.Resource) }) // Each new error would be a write.
	return kinds
}

// Releases is the health of the kinds that are always listed.
func (s *Source) Releases() evidence.Health { return mirror.WorstHealth(s.alwaysListed()) }

// SyncInstalls is Sync for the pods and the kinds that are always listed.
func (s *Source) SyncInstalls(ctx context.Context) error {
	kinds := s.alwaysListed()
	errs := make([]error, len(kinds))
	var syncs sync.WaitGroup
	for i, kind := range kinds {
		syncs.Go(func() {
			// A kind whose CRD was deleted meanwhile has no objects to catch up with.
			if err := kind.Sync(ctx); slices.Contains(s.followed(), kind) {
				errs[i] = err
			}
		})
	}
	podsErr := s.pods.Sync(ctx)
	syncs.Wait()
	return cmp.Or(podsErr, cmp.Or(errs...))
}
