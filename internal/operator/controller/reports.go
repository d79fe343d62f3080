package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/kube/mirror"
)

const reportPageSize = 50

// reportCache holds the newest known version of every report. Its objects are shared, and must not be changed.
//
// An informer would not do. After etcd is restored from a backup, it resumes its watch from a resourceVersion that
// now lies in the future, gets neither events nor an error, and keeps the old reports.
type reportCache struct {
	client   client.WithWatch
	metadata mirror.Lister[*metav1.PartialObjectMetadataList]

	mu     sync.Mutex
	byName map[string]*v1alpha1.ClusterBootstrapReport
}

type reportMirror = mirror.Mirror[*v1alpha1.ClusterBootstrapReport]

// run keeps the cache current until ctx ends, and calls changed with the reports that are new, different or gone.
func (c *reportCache) run(ctx context.Context, changed func(names ...string)) {
	var m *reportMirror
	update := func(afterList bool) { changed(c.copyFrom(m, afterList)...) }
	source := &reportSource{client: c.client, logger: log.FromContext(ctx), listApplied: func() { update(true) }}
	m = mirror.New(source, withoutManagedFields, mirror.Options{
		Resource: v1alpha1.Resource, PageSize: reportPageSize, Metadata: c.metadata, Changed: func() { update(false) },
	})
	m.Run(ctx)
}

// copyFrom takes over the mirror's reports, and returns the names of those that changed. What remember was given
// stays while the watch is behind it. A list replaces it, because resourceVersions may have gone back.
func (c *reportCache) copyFrom(m *reportMirror, afterList bool) (changed []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.byName
	c.byName = make(map[string]*v1alpha1.ClusterBootstrapReport, len(before))
	m.Each(func(mirrored *v1alpha1.ClusterBootstrapReport) {
		known := before[mirrored.Name]
		delete(before, mirrored.Name)
		if !afterList && known != nil && known.UID == mirrored.UID && !isNewer(mirrored, known) {
			if !isNewer(known, mirrored) {
				known = mirrored // The watch has caught up, and one copy is enough.
			}
			c.byName[known.Name] = known
			return
		}
		c.byName[mirrored.Name] = mirrored
		changed = append(changed, mirrored.Name)
	})
	return slices.AppendSeq(changed, maps.Keys(before))
}

// remember takes a report from a write or a direct read, which may be ahead of the watch.
func (c *reportCache) remember(object *v1alpha1.ClusterBootstrapReport) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byName[object.Name]; known != nil && known.UID == object.UID && isNewer(object, known) {
		c.byName[object.Name] = withoutManagedFields(object)
	}
}

// readable asks the apiserver whether reports can be listed now.
func (c *reportCache) readable(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := c.metadata.List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil
}

// get returns nil if there is no such report.
func (c *reportCache) get(name string) *v1alpha1.ClusterBootstrapReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

func (c *reportCache) names(wanted func(*v1alpha1.ClusterBootstrapReport) bool) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.byName)), func(name string) bool { return !wanted(c.byName[name]) })
}

func withoutManagedFields(object *v1alpha1.ClusterBootstrapReport) *v1alpha1.ClusterBootstrapReport {
	// The copy also lets go of the page that a listed object is part of.
	kept := *object
	kept.ManagedFields = nil
	return &kept
}

func isNewer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order > 0
}

// reportSource lists and watches reports for one mirror. It never resumes a watch: a restore cannot always be told
// from the resourceVersions, and there are few reports to list again.
type reportSource struct {
	client client.WithWatch
	logger logr.Logger
	// listApplied is called when the mirror holds a new list.
	listApplied func()
	justListed  bool
}

func (s *reportSource) List(ctx context.Context, opts metav1.ListOptions) (*v1alpha1.ClusterBootstrapReportList, error) {
	list := &v1alpha1.ClusterBootstrapReportList{}
	err := s.client.List(ctx, list, client.Limit(opts.Limit), client.Continue(opts.Continue))
	if err != nil && ctx.Err() == nil {
		s.logger.Error(err, "Could not list the reports; trying again")
	}
	s.justListed = err == nil
	return list, err
}

func (s *reportSource) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	if !s.justListed {
		return nil, apierrors.NewResourceExpired("each watch of reports starts from a new list")
	}
	s.justListed = false
	s.listApplied()
	w, err := s.client.Watch(ctx, &v1alpha1.ClusterBootstrapReportList{}, &client.ListOptions{Raw: &opts})
	if err != nil && ctx.Err() == nil {
		s.logger.Error(err, "Could not watch the reports; trying again")
	}
	return w, err
}
