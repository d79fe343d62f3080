package workload

import (
	"slices"

	"github.com/bootreport/bootreport/internal/history/resource"
)

// maxGates bounds the gates, which are kept after they are deleted, since they explain the past.
const maxGates = 200

// setGate is no news by itself: the operator's own write would bring on the next.
func (r *Recorder) setGate(gate *resource.Gate) {
	// A gate that is armed again while it is shut goes on being shut.
	i := slices.IndexFunc(r.gates, func(old resource.Gate) bool {
		return old.Name == gate.Name && (old.OpenedAt.IsZero() || old.ArmedAt.Equal(gate.ArmedAt) || old.OpenedAt.Equal(gate.OpenedAt))
	})
	switch {
	case i >= 0 && r.gates[i].OpenedAt.Equal(gate.OpenedAt):
		return
	case i >= 0:
		r.gates[i].OpenedAt = gate.OpenedAt
	case len(r.gates) < maxGates:
		r.gates = append(r.gates, *gate)
	default:
		r.gates = append(slices.Delete(r.gates, maxGates/2, maxGates/2+1), *gate)
	}
	r.changed = true
}
