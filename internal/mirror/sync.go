package mirror

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	metadataPageSize = 250
	syncPoll         = 5 * time.Millisecond
	// syncPatience is how long a watch may lag before it is given up for a new list.
	syncPatience = 2 * time.Second
)

// Sync returns once the mirror holds every change that was stored before the call. The resourceVersion of a list
// alone cannot show that, because a quiet watch never reaches it.
func (m *Mirror[T]) Sync(ctx context.Context) error {
	listed := map[types.UID]uint64{}
	opts := metav1.ListOptions{LabelSelector: m.Selector, Limit: metadataPageSize}
	at, err := eachObject(ctx, m.Metadata.List, opts, func(o metav1.Object) {
		listed[o.GetUID()] = number(o.GetResourceVersion())
	})
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", m.Resource, err)
	}
	patience := time.AfterFunc(syncPatience, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.abort()
	})
	defer patience.Stop()
	if err := wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		if err := m.Problem(); apierrors.IsForbidden(err) {
			return false, err
		}
		return m.holds(listed, at), nil
	}); err != nil {
		return fmt.Errorf("the watch of %s has not caught up: %w", m.Resource, err)
	}
	return nil
}

func (m *Mirror[T]) holds(listed map[types.UID]uint64, at uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.health.Worked() {
		return false
	}
	if m.at >= at {
		return true
	}
	for uid, e := range m.entries {
		if listed[uid] != e.at {
			return false
		}
	}
	return len(listed) == len(m.entries)
}
