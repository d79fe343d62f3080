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
	for _, l := range f.layouts {
		if err := l.sync(ctx); err != nil {
			return err
		}
	}
	f.matchPods()
	pods := f.found.Load().pods
	needed := neededOf(pods)
	if len(needed) == 0 {
		return ErrNoPods
	}

	briefly, cancel := context.WithTimeout(ctx, optionalDrain)
	defer cancel()
	errs := make([]error, len(pods))
	var drains sync.WaitGroup
	for i, p := range pods {
		drains.Go(func() {
			if !slices.Contains(needed, p.stream) {
				_ = p.stream.drain(briefly)
			} else if err := p.stream.drain(ctx); err != nil {
				errs[i] = fmt.Errorf("the log of pod %s/%s cannot be read: %w", p.namespace, p.name, err)
			}
		})
	}
	drains.Wait()
	return errors.Join(errs...)
}

// neededOf returns the streams that Sync must read to their end. Pod status lags, so even a container that is said to be
// stopped is worth a try if there is no other.
func neededOf(pods []followedPod) []*stream {
	var readable, failing, stopped []*stream
	for _, p := range pods {
		switch {
		case p.etcd:
		case p.stopped:
			stopped = append(stopped, p.stream)
		case p.stream.health().Err != nil:
			failing = append(failing, p.stream)
		default:
			readable = append(readable, p.stream)
		}
	}
	switch {
	case len(readable) > 0:
		return readable
	case len(failing) > 0:
		return failing
	}
	return stopped
}
