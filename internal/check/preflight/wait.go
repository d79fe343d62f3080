// Package preflight waits until a cluster can take a set of manifests: their kinds are served, and every webhook that
// guards them has answered a dry run. It needs no operator and stores nothing.
//
// Each attempt visits every apiserver that it can reach. A visit reads the cluster (guards.go, policies.go, kinds.go,
// namespaces.go), adds what controllers will make (made.go), plans dry runs (plan.go), sends them (prove.go, round.go),
// and judges the replies together with that apiserver's counters (judge.go) and earlier failures (flapping.go). It also
// checks the pods behind each webhook (rollout.go, replicas.go), and the conversion webhooks on its Service (conversions.go).
package preflight

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/kube/portforward"
)

const (
	// The pause between attempts grows by this share of the time waited, within the bounds.
	pauseShare = 60
	minPause   = 150 * time.Millisecond
	maxPause   = 750 * time.Millisecond
)

// Options say what to wait for.
type Options struct {
	Objects []manifest.Object
	// Namespace is for the objects that name none.
	Namespace string
	// Expected are entries as in webhooks.expected. Each must match a webhook that guards one of the objects.
	Expected []string
	// AllowUnverified lets the gate open if nothing is failing, but a webhook or an apiserver cannot be verified.
	AllowUnverified bool
	// ProbeEndpoints sends probes straight to the addresses of pods, and not through pods/portforward. Outside the
	// cluster those lead nowhere, or to strangers.
	ProbeEndpoints bool
}

// waiter is what the attempts of one wait share.
type waiter struct {
	Options
	config     *rest.Config
	apiservers pool
	searchedAt time.Time
	// stored maps an object's path to its storedObject. Reading thousands again would slow every attempt, so an entry
	// stands until a dry run contradicts it.
	stored sync.Map
	// mutated maps the description of a workload or a Namespace to what its dry run returned, if that brings the workload's
	// pods or the namespace's objects to more webhooks.
	mutated sync.Map
	// conversions maps a CRD's name and resourceVersion to its conversion webhooks.
	conversions sync.Map
	// faulty maps a probe's target to the cause for which its review last kept the gate shut.
	faulty    sync.Map
	histories callHistories
	forwarder *portforward.Forwarder

	mu       sync.Mutex
	last     Outcome
	progress func(Outcome) bool
}

// Wait makes attempts until one finds the gate open, ctx ends, or progress returns false. It passes each outcome that
// is not open to progress, and returns the last one.
func Wait(ctx context.Context, config *rest.Config, options Options, progress func(Outcome) bool) Outcome {
	forwarder, err := portforward.New(config)
	if err != nil {
		return blockedBy(err)
	}
	w := &waiter{Options: options, config: config, forwarder: forwarder, progress: progress}
	w.histories.byPath = map[callPath]callHistory{}
	w.last.block(Blocker{Subject: "the apiserver", Problem: "no answer yet"})
	defer func() { w.apiservers.close() }()
	began := time.Now()
	for {
		outcome := w.attempt(ctx)
		if ctx.Err() != nil {
			return w.last
		}
		if outcome.Open() || !w.report(outcome) {
			return outcome
		}
		select {
		case <-ctx.Done():
			return w.last
		case <-time.After(min(max(time.Since(began)/pauseShare, minPause), maxPause)):
		}
	}
}

func (w *waiter) report(outcome Outcome) (goOn bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last = outcome
	return w.progress(outcome)
}

func (w *waiter) attempt(ctx context.Context) Outcome {
	if time.Since(w.searchedAt) > w.apiservers.lifetime() {
		found, err := findAPIServers(ctx, w.config, w.forwarder)
		if err != nil {
			return blockedBy(err)
		}
		w.apiservers.close()
		w.apiservers, w.searchedAt = found, time.Now()
	}
	connections := w.apiservers.connections
	outcomes := make([]Outcome, len(connections))
	var replicas memo[Outcome]
	err := each(ctx, connections, func(ctx context.Context, i int, c *connection) error {
		v := &visit{waiter: w, connection: c, replicas: &replicas}
		var err error
		outcomes[i], err = v.run(ctx)
		return err
	})
	if err != nil {
		// Without an answer from the apiserver, the connections may now lead elsewhere.
		if apierrors.ReasonForError(err) == "" {
			w.searchedAt = time.Time{}
		}
		return blockedBy(err)
	}
	outcome := combine(outcomes)
	w.apiservers.noteCoverage(&outcome)
	if w.AllowUnverified {
		outcome.allowUnverified()
	}
	return outcome
}

// combine confirms a webhook only if every apiserver did.
func combine(outcomes []Outcome) Outcome {
	all := Outcome{Confirmed: slices.Clone(outcomes[0].Confirmed)}
	for _, one := range outcomes {
		all.add(one)
		all.Confirmed = slices.DeleteFunc(all.Confirmed, func(name string) bool { return !slices.Contains(one.Confirmed, name) })
	}
	return all
}
