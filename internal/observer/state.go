package observer

import (
	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/live"
	"github.com/bootreport/bootreport/internal/podlogs"
)

// State is what an observer needs to go on where another stopped: the history, and how far each source was read.
type State struct {
	Ledger     *ledger.Ledger              `json:"ledger"`
	Positions  map[string]podlogs.Position `json:"positions,omitempty"`
	Baselines  []live.Baseline             `json:"baselines,omitempty"`
	BlindSpots []v1alpha1.BlindSpot        `json:"blindSpots,omitempty"`
}

// Restore takes over a saved state. It must come before Run.
func (o *Observer) Restore(state State) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.state, o.history = state, nil
	o.sampler.Restore(state.Baselines)
}

// Revision grows whenever the state is worth saving. A moved read position alone is not.
func (o *Observer) Revision() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.state.Ledger.Revision()
}

// WithState holds the state still while use runs, which stops all reading for that long.
func (o *Observer) WithState(use func(*State)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	use(&o.state)
}
