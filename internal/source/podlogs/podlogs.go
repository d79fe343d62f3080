// Package podlogs finds the control plane's pods and follows their logs, each line exactly once.
package podlogs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// Position is how far one container's log has been read. It is saved together with the facts found up to there.
//
// It names a line by its timestamp. A container ID would not do: pod status lags, and goes on showing the old ID
// while pods/log serves the new container.
type Position struct {
	Origin evidence.Origin `json:"origin"`
	PodUID string          `json:"podUID,omitempty"`
	// Stamp and Count name the last line read, the anchor: it is the Count-th line with that stamp.
	Stamp time.Time `json:"stamp,omitzero"`
	Count int       `json:"count,omitempty"`
	// Peak is the highest stamp read. It is after Stamp if the node's clock went back.
	Peak   time.Time    `json:"peak,omitzero"`
	Parser signal.State `json:"parser,omitzero"`
	// Hole is a declared hole that lines still to come may withdraw or lengthen.
	Hole *evidence.Hole `json:"hole,omitempty"`
	// Bridged is true if the previous container was read to its end, so that a process start withdraws Hole.
	Bridged bool `json:"bridged,omitempty"`
}

// Batch is what some lines showed, and the position after them.
type Batch struct {
	Key      string
	Position Position
	Lines    int
	Facts    []evidence.Fact
	// Skew, added to a time in this log, gives that time on our clock.
	Skew time.Duration
	// SkewMeasured is true if Skew comes from the arrival of this log's lines, and false if from Sink.ServerSkew.
	SkewMeasured bool
	Holes        []HoleChange
}

// HoleChange declares or revises a hole, or withdraws it.
type HoleChange struct {
	evidence.Hole
	Withdrawn bool
}

// Sink takes what is read. Its methods must not block for long: a kubelet drops lines for a slow reader.
type Sink interface {
	// Commit stores a batch as a whole.
	Commit(Batch)
	// Positions returns the last committed position of each key.
	Positions() map[string]Position
	// ServerSkew is how far our clock is ahead of the apiserver's, as far as is known without a log.
	ServerSkew() time.Duration
	// Changed says that Health or ControlPlane may have changed.
	Changed()
}

// Follower keeps one stream for each control-plane container.
type Follower struct {
	client  typedcorev1.PodsGetter
	sink    Sink
	layouts []*layout
	wake    chan struct{}

	// found is the result of the last matchPods. Reading it takes no lock, so a sink may do so under its own.
	found atomic.Pointer[found]

	// mu is held while streams start and stop, which calls the sink.
	mu      sync.Mutex
	ctx     context.Context
	streams map[string]*stream
}

// New returns a follower of the pods that selector names.
func New(client typedcorev1.PodsGetter, meta metadata.Interface, selector Selector, sink Sink) *Follower {
	f := &Follower{client: client, sink: sink, wake: make(chan struct{}, 1), streams: map[string]*stream{}}
	f.found.Store(&found{})
	f.layouts = layouts(client, meta, selector, func() {
		select {
		case f.wake <- struct{}{}:
		default:
		}
	})
	return f
}

// Run follows logs until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	f.mu.Lock()
	f.ctx = ctx
	f.mu.Unlock()
	var watches sync.WaitGroup
	for _, l := range f.layouts {
		watches.Go(func() { l.run(ctx) })
	}
	for ctx.Err() == nil {
		select {
		case <-f.wake:
			f.matchPods()
			f.sink.Changed()
		case <-ctx.Done():
		}
	}
	watches.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		s.stop()
	}
}

// matchPods starts and stops streams until there is one for each pod.
func (f *Follower) matchPods() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx == nil || f.ctx.Err() != nil {
		return
	}
	// The health is read first, so that it is never newer than the pods.
	health := f.listHealth()
	pods, complete := map[string]pod{}, true
	for _, l := range f.layouts {
		listed := l.pods.Health()
		complete = complete && (listed.Working || l.refused(listed.Err))
		l.pods.Each(func(p pod) {
			if p.container != "" && !p.finished {
				pods[p.key()] = p
			}
		})
	}
	for key, s := range f.streams {
		if p, exists := pods[key]; !exists || p.uid != s.pod.uid {
			s.stop()
			delete(f.streams, key)
		}
	}
	positions := f.sink.Positions()
	for key, p := range pods {
		if f.streams[key] == nil {
			f.streams[key] = startStream(f.ctx, f.client.Pods(p.namespace), p, positions[key], f.sink)
		}
	}
	for key, position := range positions {
		if complete && f.streams[key] == nil {
			f.abandon(key, position)
		}
	}
	now := &found{health: health}
	for _, key := range slices.Sorted(maps.Keys(pods)) {
		now.pods = append(now.pods, followedPod{pods[key], f.streams[key]})
	}
	f.found.Store(now)
}

// abandon declares that a pod may have logged more before it went. If it comes back with its log, as a static pod's
// mirror does, the hole is withdrawn.
func (f *Follower) abandon(key string, position Position) {
	if position.Stamp.IsZero() || (position.Hole != nil && position.Hole.Reason == v1alpha1.HolePodGone && position.Hole.From.Equal(position.Stamp)) {
		return
	}
	to := evidence.Latest(time.Now().UTC(), position.Stamp)
	hole := evidence.Hole{Source: position.Origin.Name, From: position.Stamp, To: to, Reason: v1alpha1.HolePodGone}
	position.Hole, position.Bridged = &hole, false
	f.sink.Commit(Batch{Key: key, Position: position, Holes: []HoleChange{{Hole: hole}}})
}
