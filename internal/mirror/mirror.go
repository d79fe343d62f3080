// Package mirror keeps a few fields of every object of one resource.
//
// It differs from an informer in the three ways that a gate needs. It holds no more than a page of whole objects, even
// while listing thousands of CRDs. It says when it cannot read. And it can prove that it has caught up.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/bootreport/bootreport/internal/grace"
)

// Lister is the part of a typed client that lists.
type Lister[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
}

// Client is the part of a typed client that a mirror uses.
type Client[L runtime.Object] interface {
	Lister[L]
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Options says what to mirror.
type Options struct {
	// Resource names the objects in errors.
	Resource string
	Selector string
	// PageSize bounds the number of whole objects in memory.
	PageSize int64
	// Metadata lists the same objects cheaply.
	Metadata Lister[*metav1.PartialObjectMetadataList]
	// Changed is called when what is kept, or the ability to read it, has changed.
	Changed func()
}

// Mirror holds a T for each object.
type Mirror[T any] struct {
	Options
	list  func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	keep  func(metav1.Object) T

	mu      sync.Mutex
	entries map[types.UID]entry[T]
	// at is the resourceVersion up to which the entries are complete, or zero if they must be listed again.
	at      uint64
	version uint64
	health  grace.Tracker
	// abort ends the watch in progress.
	abort context.CancelFunc
}

type entry[T any] struct {
	value T
	at    uint64
}

// New returns a mirror that keeps what keep takes from each object.
func New[O metav1.Object, L runtime.Object, T any](client Client[L], keep func(O) T, opts Options) *Mirror[T] {
	return &Mirror[T]{
		Options: opts,
		list:    func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) },
		watch:   client.Watch,
		keep:    func(o metav1.Object) T { return keep(o.(O)) },
		abort:   func() {},
	}
}

const (
	retryPause     = time.Second
	forbiddenPause = 5 * time.Second
	pageTimeout    = 30 * time.Second
	watchSeconds   = 600
)

// Run keeps the mirror current until ctx ends.
func (m *Mirror[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		err := m.follow(ctx)
		pause := retryPause
		switch {
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, context.Canceled):
			m.mu.Lock()
			m.at = 0
			m.mu.Unlock()
			pause /= 10
		case apierrors.IsForbidden(err) && m.Problem() != nil:
			pause = forbiddenPause
			fallthrough
		case err != nil:
			m.note(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause - time.Since(began)):
		}
	}
}

func (m *Mirror[T]) follow(ctx context.Context) error {
	m.mu.Lock()
	at := m.at
	m.mu.Unlock()
	if at == 0 {
		var err error
		if at, err = m.relist(ctx); err != nil {
			return err
		}
	}

	ctx, abort := context.WithCancel(ctx)
	defer abort()
	m.mu.Lock()
	m.abort = abort
	m.mu.Unlock()
	w, err := m.watch(ctx, metav1.ListOptions{
		LabelSelector: m.Selector, ResourceVersion: strconv.FormatUint(at, 10),
		AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds)),
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	m.note(nil)
	for event := range w.ResultChan() {
		object, ok := event.Object.(metav1.Object)
		if !ok || event.Type == watch.Error {
			// A watch that cannot go on from here may not be able to from the same place again.
			m.mu.Lock()
			m.at = 0
			m.mu.Unlock()
			return errors.Join(ctx.Err(), apierrors.FromObject(event.Object))
		}
		m.apply(event.Type, object)
	}
	return ctx.Err()
}

func (m *Mirror[T]) relist(ctx context.Context) (uint64, error) {
	entries := map[types.UID]entry[T]{}
	at, err := eachObject(ctx, m.list, metav1.ListOptions{LabelSelector: m.Selector, Limit: m.PageSize}, func(o metav1.Object) {
		entries[o.GetUID()] = entry[T]{m.keep(o), number(o.GetResourceVersion())}
	})
	if err != nil {
		return 0, err
	}
	m.mu.Lock()
	changed := !maps.EqualFunc(m.entries, entries, func(a, b entry[T]) bool { return reflect.DeepEqual(a.value, b.value) })
	m.entries, m.at = entries, at
	m.unlock(changed)
	return at, nil
}

func (m *Mirror[T]) apply(event watch.EventType, object metav1.Object) {
	m.mu.Lock()
	m.at = number(object.GetResourceVersion())
	old, existed := m.entries[object.GetUID()]
	switch event {
	case watch.Bookmark:
		m.unlock(false)
	case watch.Deleted:
		delete(m.entries, object.GetUID())
		m.unlock(existed)
	default:
		value := m.keep(object)
		m.entries[object.GetUID()] = entry[T]{value, m.at}
		m.unlock(!existed || !reflect.DeepEqual(old.value, value))
	}
}

func (m *Mirror[T]) note(err error) {
	if err != nil {
		err = fmt.Errorf("cannot list and watch %s: %w", m.Resource, err)
	}
	m.mu.Lock()
	m.unlock(m.health.Note(err, time.Now()))
}

func (m *Mirror[T]) unlock(changed bool) {
	if changed {
		m.version++
	}
	m.mu.Unlock()
	if changed {
		m.Changed()
	}
}

// Each visits what is kept, in no order. visit must not call the mirror.
func (m *Mirror[T]) Each(visit func(T)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entries {
		visit(e.value)
	}
}

// Version grows with every change.
func (m *Mirror[T]) Version() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.version
}

// ErrNotListed is the problem of a mirror that has only just started.
var ErrNotListed = errors.New("the first list has not arrived")

// Problem says why the mirror cannot be trusted, or is nil.
func (m *Mirror[T]) Problem() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.health.Problem() == nil && !m.health.Worked() {
		return fmt.Errorf("%s: %w", m.Resource, ErrNotListed)
	}
	return m.health.Problem()
}

// eachObject lists page by page, and returns the resourceVersion of the list.
func eachObject[L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error),
	opts metav1.ListOptions, visit func(metav1.Object),
) (uint64, error) {
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := list(pageCtx, opts)
		cancel()
		if err != nil {
			return 0, err
		}
		if err := meta.EachListItem(page, func(o runtime.Object) error {
			visit(o.(metav1.Object))
			return nil
		}); err != nil {
			return 0, err
		}
		listMeta := runtime.Object(page).(metav1.ListInterface)
		if opts.Continue = listMeta.GetContinue(); opts.Continue == "" {
			return number(listMeta.GetResourceVersion()), nil
		}
	}
}

// number reads a resourceVersion. Those of kube-apiserver's own resources are increasing integers.
func number(resourceVersion string) uint64 {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return n
}
