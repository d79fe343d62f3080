// Package steps says which program a command is running, from samples of its processes.
package steps

import (
	"context"
	"sync"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// A step that is shorter than samplePause may be missed.
const samplePause = 250 * time.Millisecond

// Sampler follows one command. Its zero value is ready to use.
type Sampler struct {
	mu  sync.Mutex
	log log
}

// Run samples the process pid and its descendants until ctx ends.
func (s *Sampler) Run(ctx context.Context, pid int32, startedAt time.Time) {
	var processes table
	for from := startedAt; ctx.Err() == nil; {
		awaited := processes.sample(ctx, pid).awaited()
		select {
		case <-ctx.Done():
		case <-time.After(samplePause):
		}
		// Steps are compared with the cluster's times, so they go by the wall clock, but never backwards.
		to := evidence.Latest(from, time.Now().Round(0))
		s.mu.Lock()
		s.log = s.log.add(run{evidence.Step{Name: awaited.Step, From: from, To: to}, awaited.pid})
		s.mu.Unlock()
		from = to
	}
}

// Steps returns what the command has done so far, oldest first.
func (s *Sampler) Steps() (steps []evidence.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.log.folded() {
		if r.Name != "" {
			steps = append(steps, r.Step)
		}
	}
	return steps
}
