package evidence

import (
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Sample is what one apiserver counted between two scrapes. Its times are on the operator's clock.
type Sample struct {
	// Pod is the apiserver's pod, if that is known. Process tells it from other replicas in any case.
	Pod, Process string
	From, To     time.Time
	Slow         []Bucket
	Calls        map[CounterKey]Calls
	// Earlier is set at the first scrape of a process that is not new. It has the calls at unknown times since StartedAt.
	Earlier map[CounterKey]Calls
	// StartedAt is when the process started.
	StartedAt time.Time
	// CountedFrom is the estimated start of the newest apiserver so far. It is zero while a replica has not been reached.
	CountedFrom time.Time
	// LostUntil is when an apiserver was last found to be gone, with its last counts. It is zero if none has been.
	LostUntil time.Time
}

// Bucket is a number of requests to etcd that took longer than Over.
type Bucket struct {
	Over  time.Duration
	Count int64
}

// CounterKey names a webhook as the apiserver's metrics do: by its name, or by its CRD's for a conversion.
type CounterKey struct {
	Kind v1alpha1.WebhookKind
	Name string
}

// MarshalText lets it be the key of a JSON object.
func (k CounterKey) MarshalText() ([]byte, error) { return []byte(string(k.Kind) + ":" + k.Name), nil }

// UnmarshalText reverses MarshalText.
func (k *CounterKey) UnmarshalText(text []byte) error {
	kind, name, _ := strings.Cut(string(text), ":")
	*k = CounterKey{v1alpha1.WebhookKind(kind), name}
	return nil
}

// Calls counts the calls to one webhook. A denial is a success: the webhook answered.
type Calls struct {
	Succeeded int64 `json:"succeeded,omitempty"`
	Failed    int64 `json:"failed,omitempty"`
	// Skipped is the part of Failed that failed open.
	Skipped int64 `json:"skipped,omitempty"`
}
