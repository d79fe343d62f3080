package gate

import (
	"flag"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

var (
	seeds  = flag.Int("seeds", 0, "play this many start-ups for each failure policy and client, and print a table")
	atOnce = flag.Int("at-once", 8, "play this many start-ups side by side")
)

type raceClient string

const (
	noWait          raceClient = "no wait"
	waitEndpoints   raceClient = "wait for ready endpoints"
	namingGate      raceClient = "a gate that only names its webhook"
	recommendedGate raceClient = "the recommended gate"
	waitManifest    raceClient = "`wait -f` with no flag"
)

const (
	recommendedStableFor = 5 * time.Second
	recommendedSpec      = `{readyWhen: [ComponentsInstalled, WebhooksReady], latch: true, revision: "1", stableFor: %s,
  webhooks: {expected: [%s]}}`
)

// isControl is true for the clients that do without bootreport.
func (c raceClient) isControl() bool { return c == noWait || c == waitEndpoints }

type raceRow struct {
	policy v1alpha1.FailurePolicy
	client raceClient
}

type raceResult struct {
	failed, skipped bool
	// late is how long after the webhook worked the client went ahead, less stableFor. It is negative if that was early.
	late time.Duration
}

func (r raceResult) lost() bool { return r.failed || r.skipped }

// race plays one start-up for one client, which makes a single call as soon as its wait is over.
func race(t *testing.T, c *rig.Cluster, name string, s startUp, row raceRow) raceResult {
	ctx := t.Context()
	w := newWebhook(t, c, rig.WebhookOptions{Name: name, FailOpen: row.policy == v1alpha1.PolicyIgnore, Replicas: 2})
	if row.client == waitManifest {
		_, err := w.RunPods(ctx)
		must(t, err)
	}
	s.setFaults(w)
	must(t, w.SetRegistered(ctx, true))

	var working time.Time
	var playErr error
	var player sync.WaitGroup
	defer player.Wait()
	routed, over := make(chan struct{}), make(chan struct{})
	player.Go(func() { working, playErr = s.play(ctx, w, routed, over) })

	var stableFor time.Duration
	switch row.client {
	case noWait:
		time.Sleep(200 * time.Millisecond) // For the apiserver to take up the configuration, as while kubectl starts.
	case waitEndpoints:
		<-routed
	case namingGate:
		expecting(t, c, name).opens()
	case recommendedGate:
		stableFor = recommendedStableFor
		newGate(t, c, name, fmt.Sprintf(recommendedSpec, stableFor, name)).opens()
	case waitManifest:
		waitForManifest(t, c, w)
	}
	wentAhead := time.Now()
	err := w.Call(ctx)

	close(over)
	player.Wait()
	must(t, playErr, w.Down(ctx))
	return raceResult{skipped: err == nil, failed: err != nil && !apierrors.IsForbidden(err), late: wentAhead.Sub(working) - stableFor}
}

// waitForManifest runs wait -f on an object that the webhook guards.
func waitForManifest(t *testing.T, c *rig.Cluster, w *rig.Webhook) {
	t.Helper()
	manifest, err := yaml.Marshal(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app", Labels: w.CallLabels()},
	})
	must(t, err)
	binary, err := rig.Binary(t.Context(), "kubectl-bootreport")
	must(t, err)
	cmd := c.Command(t.Context(), binary, "wait", "-f", "-", "--timeout=2m")
	cmd.Stdin = strings.NewReader(string(manifest))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("wait -f: %v\n%s", err, out)
	}
}

// lane is the rows that share clusters, one cluster after another.
type lane struct {
	name     string
	rows     []raceRow
	operator bool
	atOnce   int
}

// webhooksPerCluster keeps a cluster's history to that of a very large bootstrap.
const webhooksPerCluster = 120

func (l lane) play(t *testing.T, table *raceTable) {
	seedCount := max(*seeds, 4)
	seedsPerCluster := webhooksPerCluster / len(l.rows)
	for first := 0; first < seedCount; first += seedsPerCluster {
		t.Run(l.name, func(t *testing.T) {
			c := rig.ForTest(t, rig.Options{NoInstall: !l.operator, Untuned: *seeds > 0})
			if l.operator {
				startManager(t, c)
				_, err := c.WaitReport(t.Context(), "cluster", rig.Condition(v1alpha1.ConditionLogsAvailable, metav1.ConditionTrue, ""))
				must(t, err)
			}
			runAtOnce(t, c, l.atOnce, table.races(l.rows, first, min(first+seedsPerCluster, seedCount)))
		})
	}
}

func rowsOf(clients ...raceClient) []raceRow {
	var rows []raceRow
	for _, policy := range []v1alpha1.FailurePolicy{v1alpha1.PolicyFail, v1alpha1.PolicyIgnore} {
		for _, client := range clients {
			rows = append(rows, raceRow{policy, client})
		}
	}
	return rows
}

func TestRace(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() {
		if t.Skipped() && *seeds > 0 {
			t.Error("nothing was measured")
		}
	})
	if !rig.InOwnNetwork(t) {
		return
	}
	table := &raceTable{results: map[raceRow][]raceResult{}}
	// Each wait -f reads the apiserver's counters for itself, which is costly. Many at once would only measure the queue.
	waitsAtOnce := max(1, *atOnce/4)
	var playing sync.WaitGroup
	for _, l := range []lane{
		{name: "with the operator", operator: true, rows: rowsOf(noWait, waitEndpoints, namingGate, recommendedGate), atOnce: max(1, *atOnce-waitsAtOnce)},
		{name: "without it", rows: rowsOf(waitManifest), atOnce: waitsAtOnce},
	} {
		playing.Go(func() { l.play(t, table) })
	}
	playing.Wait()

	// Unless the others lose the race, winning it shows nothing.
	for row, played := range table.results {
		if row.client.isControl() && !slices.ContainsFunc(played, raceResult.lost) {
			t.Errorf("%+v never lost the race", row)
		}
	}
	if *seeds > 0 {
		fmt.Print(table)
	}
	// With fewer seeds, or beside other tests, the figure would be that of one slow start-up.
	for row, played := range table.results {
		if late := lateness(played); !row.client.isControl() && *seeds >= 20 && len(late) > 0 && percentile(late, 95) > maxLate {
			t.Errorf("%+v is late by %v at p95, want at most %v", row, percentile(late, 95), maxLate)
		}
	}
}

const maxLate = 2 * time.Second

// lateness is sorted, and leaves out the clients that were early.
func lateness(results []raceResult) []time.Duration {
	var late []time.Duration
	for _, r := range results {
		if r.late >= 0 {
			late = append(late, r.late)
		}
	}
	slices.Sort(late)
	return late
}

func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1]
}

type raceTable struct {
	mu      sync.Mutex
	results map[raceRow][]raceResult
}

// races has one scenario for each row and each seed from first up to end.
func (table *raceTable) races(rows []raceRow, first, end int) iter.Seq2[string, scenario] {
	return func(yield func(string, scenario) bool) {
		for seed := first; seed < end; seed++ {
			for i, row := range rows {
				name := fmt.Sprintf("r%d-%d.race.example.com", seed, i)
				if !yield(fmt.Sprint(seed, row), table.race(name, newStartUp(seed), row)) {
					return
				}
			}
		}
	}
}

func (table *raceTable) race(name string, s startUp, row raceRow) scenario {
	return func(t *testing.T, c *rig.Cluster) {
		result := race(t, c, name, s, row)
		t.Logf("late by %v after %v", result.late, s)
		if !row.client.isControl() && (result.lost() || result.late < 0) {
			failures, err := c.APIServer.FailureLines(name)
			must(t, err)
			t.Errorf("it went ahead early, or lost its call: failed %t, skipped %t. The apiserver logged:\n%s",
				result.failed, result.skipped, strings.Join(failures, ""))
		}
		table.mu.Lock()
		defer table.mu.Unlock()
		table.results[row] = append(table.results[row], result)
	}
}

func (table *raceTable) String() string {
	var b strings.Builder
	b.WriteString("| failurePolicy | client | start-ups | calls failed | calls skipped | early | late by: median | p95 | worst |\n")
	b.WriteString("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n")
	for _, row := range rowsOf(noWait, waitEndpoints, namingGate, recommendedGate, waitManifest) {
		results := table.results[row]
		var failed, skipped int
		for _, r := range results {
			if r.failed {
				failed++
			}
			if r.skipped {
				skipped++
			}
		}
		late := lateness(results)
		fmt.Fprintf(&b, "| %s | %s | %d | %d | %d | %d |", row.policy, row.client, len(results), failed, skipped, len(results)-len(late))
		for _, percent := range []int{50, 95, 100} {
			if !row.client.isControl() && len(late) > 0 {
				fmt.Fprintf(&b, " %.2f s", percentile(late, percent).Seconds())
			}
			b.WriteString(" |")
		}
		b.WriteString("\n")
	}
	b.WriteString("\nEarly: the client went ahead before every replica worked. Late by: the time from then until the others went ahead,\n" +
		"not counting stableFor.\n")
	return b.String()
}
