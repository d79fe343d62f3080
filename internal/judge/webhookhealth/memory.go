package webhookhealth

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Memory is the bad news about one webhook, which must outlive a restart of the operator. Good news does not: it has to
// be proven again.
type Memory struct {
	evidence.WebhookKey
	UID types.UID `json:"uid"`
	// Fingerprint changes with the webhook's address, trust and endpoints.
	Fingerprint string `json:"fingerprint"`
	// Down is true if its objects or handshakes showed a fault. Fault is why its handshakes failed, if they did.
	Down     bool                   `json:"down,omitempty"`
	Fault    v1alpha1.WebhookReason `json:"fault,omitempty"`
	Failures []Failure              `json:"failures,omitempty"`
}

// maxRemembered bounds the failures in a checkpoint. Those that a log shows are in its ledger too.
const maxRemembered = 1024

// Revision grows whenever Memories has changed in a way that is worth a write.
func (t *Tracker) Revision() uint64 { return t.revision }

// Memories returns what is to be saved.
func (t *Tracker) Memories() []Memory {
	if t.listedAt.IsZero() {
		return t.restored
	}
	var memories []Memory
	room := maxRemembered
	for _, w := range slices.SortedFunc(maps.Values(t.webhooks), compareTracked) {
		m := Memory{WebhookKey: w.WebhookKey, UID: w.UID, Down: w.fault() != "", Failures: slices.Clone(w.failures)}
		if w.Handshake.State == CheckFailed {
			m.Fault = w.Handshake.Reason
		}
		if (m.Fault != "" || len(m.Failures) > 0) && room > 0 {
			m.Fingerprint = w.fingerprint()
			memories = append(memories, m)
			room -= max(len(m.Failures), 1)
		}
	}
	return memories
}

// Restore takes the memories of an earlier run. It must come before the first SetWebhooks.
func (t *Tracker) Restore(memories []Memory) { t.restored = memories }

func (t *Tracker) recall(now time.Time) {
	for _, m := range t.restored {
		w := t.webhooks[m.WebhookKey]
		if w == nil || w.UID != m.UID {
			continue
		}
		unchanged := m.Fingerprint == w.fingerprint()
		w.failures = slices.Clone(m.Failures[:min(len(m.Failures), maxFailures)])
		for i := range w.failures {
			f := &w.failures[i]
			f.SeenAt, f.Outdated = now, f.Outdated || !unchanged
		}
		if m.Down {
			w.FaultEndedAt = now // As far as the operator can know.
		}
		if m.Fault != "" && unchanged {
			for p := range w.handshakes.all() {
				p.fault, p.troubleSince, p.brokeAt, p.fromTheStart = m.Fault, now, now, true
			}
		}
	}
	t.restored = nil
}

func (w *tracked) fingerprint() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q %q %q %d",
		w.URL, w.Service, w.Port, w.Path, w.CABundle, w.Backend.Address, w.Backend.EndpointsHash))
	return hex.EncodeToString(sum[:8])
}
