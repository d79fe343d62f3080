package podlogs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrNoPods is the error of Sync on a cluster that shows no apiserver pod.
var ErrNoPods = errors.New("no kube-apiserver pod was found")

// Sync returns nil once every line that an apiserver logged before the call is committed.
//
// Some logs get only a moment, and failing to read them is no error: those of etcd, of a stopped container, and those
// that ControlPlane shows with an error. But nil always means that at least one apiserver's log was read to its end.
func (f *Follower) Sync(ctx context.Context) error {
	readable := func(s *stream) bool { return s.ofRunningAPIServer() && s.health().Err == nil }
	return f.drainAll(ctx, readable, (*stream).ofRunningAPIServer, (*stream).ofAPIServer)
}

// drainAll needs the streams of the first choice that has any. Pod status lags, so even a container that is said to be
// stopped is worth a try if there is no other.
func (f *Follower) drainAll(ctx context.Context, choices ...func(*stream) bool) error {
	for _, l := range f.layouts {
		if err := l.sync(ctx); err != nil {
			return err
		}
	}
	f.matchPods()
	streams := f.running()
	var needed []*stream
	for _, chosen := range choices {
		if len(needed) == 0 {
			needed = slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return !chosen(s) })
		}
	}
	if len(needed) == 0 {
		return ErrNoPods
	}

	briefly, cancel := context.WithTimeout(ctx, optionalDrain)
	defer cancel()
	errs := make([]error, len(streams))
	var drains sync.WaitGroup
	for i, s := range streams {
		drains.Go(func() {
			if !slices.Contains(needed, s) {
				_ = s.drain(briefly)
			} else if err := s.drain(ctx); err != nil {
				errs[i] = fmt.Errorf("the log of pod %s/%s cannot be read: %w", s.pod.namespace, s.pod.name, err)
			}
		})
	}
	drains.Wait()
	return errors.Join(errs...)
}
