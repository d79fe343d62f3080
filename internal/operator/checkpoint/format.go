// Package checkpoint keeps an observer's state in a ConfigMap, so that history outlives the operator's process and
// the logs that it came from.
package checkpoint

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/observer"
)

const (
	// version changes whenever a stored field changes its meaning.
	version    = "1"
	versionKey = "version"
	stateKey   = "state.json.gz"

	// maxStored leaves room below the 1 MiB that a ConfigMap may hold.
	maxStored = 900 << 10
	// maxUnpacked is twice the JSON of a ledger that is full of the longest names.
	maxUnpacked = 48 << 20
)

func pack(state []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(state) // A bytes.Buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	state, err := io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	if len(state) > maxUnpacked {
		return nil, fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	}
	return state, err
}

func fill(cm *corev1.ConfigMap, packed []byte) {
	cm.Data, cm.BinaryData = map[string]string{versionKey: version}, map[string][]byte{stateKey: packed}
}

func isEmpty(cm *corev1.ConfigMap) bool { return len(cm.Data)+len(cm.BinaryData) == 0 }

// encode packs a state. It sheds workloads, and then installs, from the state until that fits in a ConfigMap and
// unpack would take it.
func encode(state observer.State) ([]byte, error) {
	for {
		data, err := json.Marshal(state)
		if err != nil {
			return nil, fmt.Errorf("encoding the checkpoint: %w", err)
		}
		packed := pack(data)
		if len(packed) <= maxStored && len(data) <= maxUnpacked {
			return packed, nil
		}
		if state.Workloads.Shed() {
			continue
		}
		if len(state.Ledger.Installs) == 0 {
			return nil, fmt.Errorf("the checkpoint takes %d KiB, more than a ConfigMap holds", len(packed)>>10)
		}
		state.Ledger.Shed()
	}
}

func decode(cm *corev1.ConfigMap) (observer.State, error) {
	if found := cm.Data[versionKey]; found != version {
		return observer.State{}, fmt.Errorf("its format is %.20q, and this operator reads %q", found, version)
	}
	data, err := unpack(cm.BinaryData[stateKey])
	if err != nil {
		return observer.State{}, fmt.Errorf("it is corrupt: %w", err)
	}
	state, err := parse(data)
	if err != nil {
		return observer.State{}, fmt.Errorf("it is corrupt: %w", err)
	}
	return state, nil
}

func parse(data []byte) (state observer.State, err error) {
	if err := json.Unmarshal(data, &state); err != nil {
		return state, err
	}
	if state.Ledger == nil {
		return state, errors.New("it has no ledger")
	}
	for key, position := range state.Positions {
		if position.Bridged && position.Hole == nil {
			return state, fmt.Errorf("position %.80q bridges no hole", key)
		}
	}
	if err := migrate.Checkpoint(&state, data); err != nil {
		return state, err
	}
	return state, state.Ledger.Check()
}
