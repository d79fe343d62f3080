package observer

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
	"github.com/bootreport/bootreport/internal/source/podlogs"
)

// State is what an observer needs to go on where another stopped: the history, and how far each source was read.
type State struct {
	Ledger     *ledger.Ledger              `json:"ledger"`
	Positions  map[string]podlogs.Position `json:"positions,omitempty"`
	Baselines  []apimetrics.Baseline       `json:"baselines,omitempty"`
	BlindSpots []v1alpha1.BlindSpot        `json:"blindSpots,omitempty"`
	Webhooks   []webhookhealth.Memory      `json:"webhooks,omitempty"`
	Workloads  workload.History            `json:"workloads,omitzero"`
}

// Restore takes over a saved state. It must come before Run.
func (o *Observer) Restore(state State) {
	o.metrics.Restore(state.Baselines)
	o.workloadSink.restore(state.Workloads)
	state.Workloads = workload.History{}
	o.stepping.Lock()
	o.mu.Lock()
	o.state, o.history = state, nil
	o.tracker.Restore(state.Webhooks)
	o.reopenGaps()
	o.mu.Unlock()
	o.stepping.Unlock()
	o.step()
}

// reopenGaps tells the tracker of the failures that no proof follows. Its own memory is bounded, and has only those of
// registered webhooks. It needs mu.
func (o *Observer) reopenGaps() {
	for _, gap := range o.state.Ledger.History().Gaps {
		remembered := func(m webhookhealth.Memory) bool { return m.Name == gap.Webhook && len(m.Failures) > 0 }
		if gap.Ended() || gap.Superseded || slices.ContainsFunc(o.state.Webhooks, remembered) {
			continue
		}
		for _, run := range gap.Unproven {
			if fault, found := run.LastFault(); found {
				line := webhookhealth.Line{Pod: run.Server, At: fault.OperatorTime(), LogTime: fault.At}
				call := evidence.CallFailed{Type: gap.Type, Webhook: gap.Webhook, Service: gap.Service, Path: run.Paths, Cause: fault.Cause}
				o.tracker.CallFailed(call, line, o.clock.Now())
			}
		}
	}
}

// Revision grows whenever the state is worth saving. A moved read position alone is not.
func (o *Observer) Revision() uint64 {
	workloads := o.workloadSink.revision()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.state.Ledger.Revision() + o.tracker.Revision() + workloads
}

// State returns a copy that shares nothing that changes with the observer. All reading stops while the state is encoded.
func (o *Observer) State() (State, error) {
	o.mu.Lock()
	o.state.Webhooks = o.tracker.Memories()
	data, err := json.Marshal(&o.state)
	o.mu.Unlock()
	var state State
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil {
		return State{}, fmt.Errorf("copying the observer's state: %w", err)
	}
	state.Workloads = o.workloadSink.history()
	return state, nil
}

// SetBlindSpots replaces what the state says about history that a checkpoint should have held.
func (o *Observer) SetBlindSpots(spots []v1alpha1.BlindSpot) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Equal(o.state.BlindSpots, spots) {
		o.state.BlindSpots = spots
		o.requestStep()
	}
}
