package webhookhealth

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Memory is the fault and the failures of one webhook, which must outlive a restart of the operator and the webhook's own
// registration. Proof does not: it has to be given again.
type Memory struct {
	evidence.WebhookKey
	// Fingerprint changes with the webhook's address, trust and endpoints.
	Fingerprint string    `json:"fingerprint"`
	Known       Endpoints `json:"known,omitzero"`
	// Down is true if its objects or handshakes showed a fault. Fault is why its handshakes failed, if they did.
	Down     bool                   `json:"down,omitempty"`
	Fault    v1alpha1.WebhookReason `json:"fault,omitempty"`
	Failures []Failure              `json:"failures,omitempty"`
}

// Endpoints are those of a webhook when it last got a new one. To lose one, or to get it back, fixes nothing.
type Endpoints struct {
	Addresses []string `json:"addresses,omitempty"`
	Hash      uint64   `json:"hash,string"`
}

// maxRemembered bounds the failures in a checkpoint. Those that a log shows are in its ledger too.
const maxRemembered = 1024

// Revision grows whenever Memories has changed in a way that is worth a write.
func (t *Tracker) Revision() uint64 { return t.revision }

// Memories returns what is to be saved, first that of the registered webhooks.
func (t *Tracker) Memories() []Memory {
	var memories []Memory
	for _, w := range slices.SortedFunc(maps.Values(t.webhooks), compareTracked) {
		if m, worthKeeping := w.memory(); worthKeeping {
			memories = append(memories, m)
		}
	}
	room := maxRemembered
	return slices.DeleteFunc(append(memories, t.remembered...), func(m Memory) bool {
		room -= max(len(m.Failures), 1)
		return room < 0
	})
}

func (w *tracked) memory() (m Memory, worthKeeping bool) {
	m = Memory{WebhookKey: w.WebhookKey, Fingerprint: w.fingerprint, Known: w.known, Down: w.fault() != "", Failures: slices.Clone(w.failures)}
	if w.Handshake.State == CheckFailed {
		m.Fault = w.Handshake.Reason
	}
	return m, m.Fault != "" || len(m.Failures) > 0
}

// Restore takes the memories of an earlier run. It must come before the first SetWebhooks.
func (t *Tracker) Restore(memories []Memory) { t.remembered = slices.Clone(memories) }

// recall gives a webhook that is seen for the first time what is remembered of it, also under another configuration.
func (t *Tracker) recall(w *tracked, now time.Time) {
	i := slices.IndexFunc(t.remembered, func(m Memory) bool {
		return m.Kind == w.Kind && m.Name == w.Name && (m.Configuration == w.Configuration || m.Fingerprint == w.fingerprint)
	})
	if i < 0 {
		return
	}
	m := t.remembered[i]
	t.remembered, w.known = slices.Delete(t.remembered, i, i+1), m.Known
	w.takeFingerprint()
	w.failures = slices.Clone(m.Failures[:min(len(m.Failures), maxFailures)])
	for i := range w.failures {
		w.failures[i].SeenAt, w.failures[i].FirstSeenAt = now, evidence.Earliest(w.failures[i].At, now)
	}
	if m.Down {
		w.faultEndedAt = now // As far as the operator can know.
	}
	// The endpoints behind a ClusterIP may be out of reach, and could then never be seen to recover.
	for p := range w.handshakes.all() {
		if m.Fault != "" && m.Fingerprint == w.fingerprint && p == cmp.Or(w.handshakes.clusterIP, p) {
			p.fault, p.troubleSince, p.brokeAt = m.Fault, now, now
		}
	}
}

func (w *tracked) takeFingerprint() string {
	isNew := func(address string) bool { return !slices.Contains(w.known.Addresses, address) }
	if len(w.known.Addresses) == 0 || slices.ContainsFunc(w.Backend.Endpoints, isNew) {
		w.known = Endpoints{w.Backend.Endpoints, w.Backend.EndpointsHash}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %q %q %d", w.URL, w.Service, w.Port, w.Path, w.CABundle, w.Backend.Address, w.known.Hash))
	w.fingerprint = hex.EncodeToString(sum[:8])
	return w.fingerprint
}
