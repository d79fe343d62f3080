package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/bootreport/bootreport/internal/kube/grace"
)

const (
	relistPause    = 100 * time.Millisecond
	retryPause     = time.Second
	forbiddenPause = 5 * time.Second
	// maxOptionalPause is how long a new permission for an optional resource may take to have an effect.
	maxOptionalPause = time.Minute

	watchSeconds      = 600
	watchStartTimeout = 10 * time.Second
	// minWatch is how long a watch without events must stay open to count as working. If the connection breaks or times
	// out, client-go returns no error but a watch that has ended.
	minWatch = 100 * time.Millisecond
)

var (
	errWatchNotStarted = errors.New("the watch got no answer, so check that a proxy on the way allows streaming")
	errWatchCut        = errors.New("the watch ended at once, so check that a proxy on the way allows streaming")
)

// Run keeps the mirror current until ctx ends.
func (m *Mirror[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		pause := m.prepareRetry(m.follow(ctx))
		select {
		case <-ctx.Done():
		case <-time.After(pause - time.Since(began)):
		}
	}
}

// prepareRetry takes the result of one attempt, and returns the least time from its start to that of the next.
func (m *Mirror[T]) prepareRetry(err error) time.Duration {
	switch {
	case err == nil:
		return retryPause
	case apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, context.Canceled):
		m.listAgain()
		return relistPause
	}
	// An apiserver that was down may come back on a restored etcd. It would accept a watch from a resourceVersion that
	// it has yet to reach, and send nothing.
	// Whoever may list but not watch sees the changes of an optional resource with each new list.
	if grace.IsOutage(err) || (m.Optional && apierrors.IsForbidden(err)) {
		m.listAgain()
	}
	refusedBefore := apierrors.IsForbidden(err) && !m.Health().Working
	m.note(err)
	if !refusedBefore {
		m.refusals = 0
		return retryPause
	}
	m.refusals++
	if m.Optional {
		return min(time.Duration(m.refusals)*forbiddenPause, maxOptionalPause)
	}
	return forbiddenPause
}

// follow lists if it must, and then applies the events of one watch.
func (m *Mirror[T]) follow(ctx context.Context) error {
	if _, watchable := m.position(); !watchable {
		if err := m.relist(ctx); err != nil {
			return err
		}
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	at, _ := m.position()
	timeout := time.AfterFunc(watchStartTimeout, func() { end(errWatchNotStarted) })
	w, err := m.watch(ctx, metav1.ListOptions{
		LabelSelector: m.Selector, ResourceVersion: strconv.FormatUint(at, 10),
		AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds)),
	})
	timeout.Stop()
	if err == nil {
		defer w.Stop()
		m.setOpenWatch(func() { end(nil) })
		defer m.setOpenWatch(func() {})
		err = m.applyAll(w)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (m *Mirror[T]) setOpenWatch(end context.CancelFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endWatch = end
	if m.mustList {
		end()
	}
}

func (m *Mirror[T]) relist(ctx context.Context) error {
	entries := map[types.UID]entry[T]{}
	at, err := eachObject(ctx, m.list, metav1.ListOptions{LabelSelector: m.Selector, Limit: m.PageSize}, func(o metav1.Object) {
		if value := m.take(o); !m.KeepNothing {
			entries[o.GetUID()] = entryOf(o, value)
		}
	})
	if err == nil {
		m.replace(entries, at)
		return nil
	}
	// The next list must be able to say that these are gone too.
	if m.Remove != nil {
		maps.Copy(entries, m.halfListed)
		m.halfListed = entries
	}
	if m.Optional && m.Health().Err != nil && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
		m.clear()
	}
	return err
}

func (m *Mirror[T]) applyAll(w watch.Interface) error {
	stayedOpen, err := time.After(minWatch), errWatchCut
	for {
		select {
		case <-stayedOpen:
		case event, open := <-w.ResultChan():
			if !open {
				return err
			}
			object, ok := event.Object.(metav1.Object)
			if !ok || event.Type == watch.Error {
				// A watch that cannot go on from here may not be able to from the same place again.
				m.mu.Lock()
				m.mustList = true
				m.mu.Unlock()
				return apierrors.FromObject(event.Object)
			}
			m.apply(event.Type, object)
		}
		err = nil
		m.note(nil)
	}
}
