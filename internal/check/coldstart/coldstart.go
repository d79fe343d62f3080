// Package coldstart predicts whether a cluster would come back with every pod and node gone. A webhook's server needs
// some requests to be admitted before it can run. If those wait for the webhook itself, or for one that waits for it,
// that is a deadlock.
//
// It does not read admission policies or the webhooks in an apiserver's own files, and does not apply one webhook's changes
// before it matches the next.
package coldstart

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/check/inventory"
)

// Result is the prediction.
type Result struct {
	// Checked is the number of admission webhooks.
	Checked   int        `json:"webhooksChecked"`
	Deadlocks []Deadlock `json:"deadlocks"`
	Refusals  []Refusal  `json:"refusals"`
	// Unchecked says what is missing for an answer, and how to get it.
	Unchecked []string  `json:"unchecked"`
	Warnings  []Warning `json:"warnings"`
	// Assumptions say what stands in for objects that were not found.
	Assumptions []string `json:"assumptions"`

	// worthReading are the Assumptions that may change the answer, and that no finding states.
	worthReading []string
}

// Deadlock is a group of webhooks that wait for one another.
type Deadlock struct {
	// Webhooks can have one name twice. Configurations has the configuration of each, in the same order.
	Webhooks       []string `json:"webhooks"`
	Configurations []string `json:"configurations"`
	// Undecided is true if it depends on a match that cannot be decided. Its links say why.
	Undecided bool `json:"undecided,omitempty"`
	// Cycles has a shortest cycle through each of the webhooks, up to MaxCycles.
	Cycles [][]Link `json:"cycles"`
	// Fixes break all its cycles, if they are applied together.
	Fixes []Fix `json:"fixes"`

	labels []string
}

// Refusal is a request that the apiserver refuses even while the webhook is up, because the webhook fails closed and one of its
// match conditions ends in an error.
type Refusal struct {
	Webhook       string `json:"webhook"`
	Configuration string `json:"configuration"`
	Needs         string `json:"needs"`
	Reason        string `json:"reason"`

	label string
}

// Warning is an assumption that usually holds, and on which the answer rests.
type Warning struct {
	Reason string `json:"reason"`
	Advice string `json:"advice,omitempty"`
	// IfCallsHang is set if the assumption is that calls to fail-open webhooks fail at once.
	IfCallsHang *Deadlock `json:"ifCallsHang,omitempty"`
}

// MaxCycles is how many cycles of one deadlock are listed.
const MaxCycles = 10

// Link is one step of a cycle: a webhook's Service needs a request, which the next webhook blocks.
type Link struct {
	Webhook                string  `json:"webhook"`
	Configuration          string  `json:"configuration"`
	Service                string  `json:"service"`
	Needs                  string  `json:"needs"`
	Request                Request `json:"request"`
	BlockedBy              string  `json:"blockedBy"`
	BlockedByConfiguration string  `json:"blockedByConfiguration"`
	// Hanging is set if BlockedBy fails open. It has all the webhooks whose timeouts add up to HangSeconds, and they block
	// the request only if their calls hang.
	Hanging     []string `json:"hanging,omitempty"`
	HangSeconds int      `json:"hangSeconds,omitempty"`
	// Undecided says why it is not known whether BlockedBy is called.
	Undecided string `json:"undecided,omitempty"`

	waiting, blocker *webhook
	need             *need
	unless           assumption
}

// Request is a write to the apiserver.
type Request struct {
	Operation string `json:"operation"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
}

// Options are from the command line.
type Options struct {
	// Namespace is that of objects that name none. If it is empty, it is guessed.
	Namespace string
	// Kubectl begins each printed command.
	Kubectl []string
}

// Predict judges an inventory. It fails if that has more than MaxWebhooks that matter.
func Predict(ctx context.Context, in *inventory.Inventory, opts Options) (*Result, error) {
	webhooks := in.Webhooks()
	m, err := newModel(ctx, in, webhooks, opts.Namespace)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Checked: len(webhooks), Refusals: m.refusals(),
		Deadlocks: []Deadlock{}, Unchecked: []string{}, Warnings: []Warning{}, Assumptions: []string{},
	}
	r.noteUnchecked(m, webhooks)
	if len(m.webhooks) == 0 {
		return r, nil
	}

	unpatched := newStart(m.servers, premises{}, nil)
	var patched *start
	r.Deadlocks, patched = deadlocksOf(unpatched, opts.Kubectl)
	reported := r.weighAssumptions(m, patched)
	hanging, _ := deadlocksOf(patched.again(premises{wrong: callsFailAtOnce}), opts.Kubectl)
	for i := range hanging {
		r.Warnings = append(r.Warnings, Warning{IfCallsHang: &hanging[i], Reason: "Calls to a webhook that is down are assumed to fail at once, " +
			"as they do to a Service with no endpoints. They hang if packets are dropped, as to a pod on a node that was lost."})
	}

	r.Assumptions, r.worthReading = slices.Clone(m.notes), slices.Clone(m.notes)
	for _, made := range m.assumed.among(anyStated) {
		r.Assumptions = append(r.Assumptions, made.text)
		// A pass holds whether or not this is right. A deadlock may not, as when a Namespace has a label that exempts it.
		if len(r.Deadlocks) > 0 && made.assumption&reported == 0 {
			r.worthReading = append(r.worthReading, made.text)
		}
	}
	const nothingElse = "Pods are assumed to start without DNS, a volume, an operator or any further write."
	r.Assumptions, r.worthReading = append(r.Assumptions, nothingElse), append(r.worthReading, nothingElse)
	return r, nil
}

// deadlocksOf returns those of a start, and the same start with their fixes applied.
func deadlocksOf(s *start, kubectl []string) ([]Deadlock, *start) {
	deadlocks, patched := []Deadlock{}, s.again(s.premises)
	certain := sets.New(slices.Concat(s.again(premises{wrong: s.wrong, onlyDecided: true}).deadlocked()...)...)
	for _, group := range s.deadlocked() {
		deadlock := describe(s, group)
		deadlock.Undecided = !certain.HasAny(group...)
		deadlock.Fixes = fixesOf(patched.exemptUntilUp(group), patched.exempt, kubectl)
		deadlocks = append(deadlocks, deadlock)
	}
	return deadlocks, patched
}

// Certain counts the deadlocks that depend on no undecided match.
func (r *Result) Certain() (count int) {
	for _, d := range r.Deadlocks {
		if !d.Undecided {
			count++
		}
	}
	return count
}
