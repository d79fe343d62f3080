package mirror

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// A page of metadata holds this many times the objects of a whole page, and at least minMetadataPage.
	metadataPageFactor, minMetadataPage = 4, 250
	// maxOnePage is the most metadata, in bytes, that is listed in one page instead.
	maxOnePage = 6 << 20
	syncPoll   = 5 * time.Millisecond
	// maxWatchLag is how long a watch may lag before it is given up for a new list.
	maxWatchLag = 2 * time.Second
	// syncTimeout allows for a new list of thousands of CRDs.
	syncTimeout = 2 * time.Minute
)

// Sync returns once the mirror holds every change that was stored before the call. It fails as soon as Health has an
// error.
func (m *Mirror[T]) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	before, _ := m.position()
	listed := map[types.UID]uint64{}
	opts := metav1.ListOptions{LabelSelector: m.Selector, Limit: m.metadataPageSize()}
	at, err := eachObject(ctx, m.Metadata.List, opts, func(o metav1.Object) {
		listed[o.GetUID()] = number(o.GetResourceVersion())
	})
	if err != nil {
		return fmt.Errorf("cannot list %s: %w", m.Resource, err)
	}
	if at < before {
		m.listAgain() // etcd was restored from a backup.
	}
	relist := time.AfterFunc(maxWatchLag, m.listAgain)
	defer relist.Stop()
	err = wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		health := m.Health()
		return health.Working && m.holds(listed, at), health.Err
	})
	if err != nil {
		return fmt.Errorf("the watch of %s has not caught up: %w", m.Resource, err)
	}
	return nil
}

// metadataPageSize saves round trips where that takes little memory. A gate waits for each, and a busy apiserver makes them slow.
func (m *Mirror[T]) metadataPageSize() int64 {
	size := max(metadataPageFactor*m.PageSize, minMetadataPage)
	m.mu.Lock()
	defer m.mu.Unlock()
	total := 0
	for _, e := range m.entries {
		total += e.metadataBytes
	}
	if total > maxOnePage {
		return size
	}
	return size + int64(len(m.entries))
}

// holds reports whether the entries are those of a list, apart from changes after it. Comparing the resourceVersions of
// list and mirror would not do: a quiet watch never reaches that of the list, and after a restore of etcd the same
// number can stand for other objects.
func (m *Mirror[T]) holds(listed map[types.UID]uint64, at uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.mustList {
		return false
	}
	missing := len(listed)
	for uid, e := range m.entries {
		version, isListed := listed[uid]
		if e.at != version && e.at <= at {
			return false
		}
		if isListed {
			missing--
		}
	}
	return missing == 0 || m.removedAt > at
}
