package gate

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

var seeds = flag.Int("seeds", 0, "play this many start-ups for each failure policy and client, and print a table")

// The parts of a webhook, which arrive in any order after its configuration.
const (
	partService = iota
	partEndpoints
	partListener
	partCABundle
	partCount
)

type arrival struct {
	part  int
	after time.Duration
}

// startUp is what a seed stands for.
type startUp struct {
	arrivals []arrival
	// busy means that others call the webhook while it is down, so that it has a gap to recover from.
	busy bool
}

func newStartUp(seed int) startUp {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	s := startUp{busy: seed%2 == 0}
	for _, part := range random.Perm(partCount) {
		limit := time.Second
		if random.IntN(20) == 0 {
			limit = 15 * time.Second // An image pull. It would show a probe that backs off too far.
		}
		s.arrivals = append(s.arrivals, arrival{part, time.Duration(random.Int64N(int64(limit)))})
	}
	return s
}

// play brings the webhook up, unless over is closed first. It closes routed once Service and endpoints exist, and
// returns a time just before the webhook began to work.
func (s startUp) play(ctx context.Context, w *rig.Webhook, routed chan<- struct{}, over <-chan struct{}) (working time.Time, err error) {
	switchOn := [partCount]func() error{
		partService:   func() error { return w.SetService(ctx, true) },
		partEndpoints: func() error { return w.SetEndpoints(ctx, true) },
		partListener:  func() error { return w.SetListening(true) },
		partCABundle:  func() error { return w.SetCABundle(ctx, true) },
	}
	markRouted := sync.OnceFunc(func() { close(routed) })
	defer markRouted()
	var on [partCount]bool
	for _, a := range s.arrivals {
		select {
		case <-time.After(a.after):
		case <-over:
			return time.Now(), nil
		}
		if s.busy {
			_ = w.Call(ctx) // It fails, or is skipped.
		}
		working = time.Now()
		if err := switchOn[a.part](); err != nil {
			return working, err
		}
		if on[a.part] = true; on[partService] && on[partEndpoints] {
			markRouted()
		}
	}
	return working, nil
}

type raceClient string

const (
	noWait        raceClient = "no wait"
	waitEndpoints raceClient = "wait for ready endpoints"
	waitGate      raceClient = "wait for the gate"
)

type raceRow struct {
	failOpen bool
	client   raceClient
}

type raceResult struct {
	failed, skipped bool
	// late is how long after the webhook worked the client went ahead.
	late time.Duration
}

// race plays one start-up for one client, which makes a single call as soon as its wait is over.
func race(t *testing.T, c *rig.Cluster, name string, s startUp, row raceRow) raceResult {
	ctx := t.Context()
	w := newWebhook(t, c, rig.WebhookOptions{Name: name, FailOpen: row.failOpen})
	// A denial is the one answer that tells a checked call from a skipped one.
	w.SetBehavior(rig.Behavior{Deny: true})
	must(t, w.SetRegistered(ctx, true))

	var working time.Time
	var playErr error
	var player sync.WaitGroup
	defer player.Wait()
	routed, over := make(chan struct{}), make(chan struct{})
	player.Go(func() { working, playErr = s.play(ctx, w, routed, over) })

	switch row.client {
	case noWait:
		time.Sleep(200 * time.Millisecond) // For the apiserver to take up the configuration, as while kubectl starts.
	case waitEndpoints:
		<-routed
	case waitGate:
		expecting(t, c, name).opens()
	}
	wentAhead := time.Now()
	err := w.Call(ctx)

	close(over)
	player.Wait()
	must(t, playErr, w.Down(ctx))
	return raceResult{skipped: err == nil, failed: err != nil && !apierrors.IsForbidden(err), late: wentAhead.Sub(working)}
}

// seedsPerCluster keeps a cluster's history to that of a very large bootstrap: 120 webhooks, most with a gap.
const seedsPerCluster = 20

func TestRace(t *testing.T) {
	var rows []raceRow
	for _, failOpen := range []bool{false, true} {
		for _, client := range []raceClient{noWait, waitEndpoints, waitGate} {
			rows = append(rows, raceRow{failOpen, client})
		}
	}
	var mu sync.Mutex
	results := map[raceRow][]raceResult{}
	playSeed := func(t *testing.T, c *rig.Cluster, seed int) {
		for i, row := range rows {
			t.Run(fmt.Sprintf("%d %+v", seed, row), func(t *testing.T) {
				t.Parallel()
				result := race(t, c, fmt.Sprintf("r%d-%d.race.example.com", seed, i), newStartUp(seed), row)
				if row.client == waitGate && (result.failed || result.skipped || result.late < 0) {
					t.Errorf("the gate opened early: %+v in %+v", result, newStartUp(seed))
				}
				mu.Lock()
				defer mu.Unlock()
				results[row] = append(results[row], result)
			})
		}
	}
	total := max(*seeds, 4)
	for first := 0; first < total; first += seedsPerCluster {
		t.Run("cluster", func(t *testing.T) {
			c, _ := startOperator(t, rig.Options{})
			_, err := c.WaitReport(t.Context(), "cluster", rig.Condition(v1alpha1.ConditionLogsAvailable, metav1.ConditionTrue, ""))
			must(t, err)
			for seed := first; seed < min(first+seedsPerCluster, total); seed++ {
				playSeed(t, c, seed)
			}
		})
	}

	// Unless the others lose the race, winning it shows nothing.
	for row, played := range results {
		if row.client != waitGate && !slices.ContainsFunc(played, func(r raceResult) bool { return r.failed || r.skipped }) {
			t.Errorf("%+v never lost the race", row)
		}
	}
	if *seeds > 0 {
		fmt.Print(raceTable(rows, results))
	}
}

func raceTable(rows []raceRow, results map[raceRow][]raceResult) string {
	var b strings.Builder
	b.WriteString("| failurePolicy | client | start-ups | calls failed | calls skipped | opens after the webhook works: median | p95 | worst |\n")
	b.WriteString("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |\n")
	for _, row := range rows {
		var failed, skipped int
		var late []time.Duration
		for _, r := range results[row] {
			if r.failed {
				failed++
			}
			if r.skipped {
				skipped++
			}
			late = append(late, r.late)
		}
		slices.Sort(late)
		policy := "Fail"
		if row.failOpen {
			policy = "Ignore"
		}
		fmt.Fprintf(&b, "| %s | %s | %d | %d | %d |", policy, row.client, len(late), failed, skipped)
		for _, percent := range []int{50, 95, 100} {
			if row.client == waitGate && len(late) > 0 {
				fmt.Fprintf(&b, " %.2f s", late[(len(late)*percent+99)/100-1].Seconds())
			}
			b.WriteString(" |")
		}
		b.WriteString("\n")
	}
	return b.String()
}
