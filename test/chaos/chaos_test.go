// Package chaos_test puts the real manager through a seeded series of faults, and holds its counts against what
// happened. Each round has a dead webhook of its own, so a call lost in one round cannot hide a call counted twice in
// another, nor be excused by a hole somewhere else.
package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

var (
	faultCount = flag.Int("faults", len(faults), "how many faults to cause; the default is each kind once")
	seed       = flag.Uint64("seed", 1, "chooses the faults and their order")
)

// roundsPerReport keeps the lists of the report that judges them from being cut.
const roundsPerReport = 20

func TestChaos(t *testing.T) {
	log.SetLogger(logr.Discard())
	random := rand.New(rand.NewPCG(*seed, 0))
	d := &driver{t: t, random: random, cluster: rig.ForTest(t, rig.Options{})}
	hooks, err := d.cluster.DeadWebhooks(t.Context(), *faultCount)
	d.must(err)
	d.servers = []*rig.APIServer{d.cluster.APIServer}
	d.starts = 1
	d.startManager()
	// An operator that has never saved anything cannot tell a hole from a log that began before it.
	d.drain()
	d.must(rig.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := d.cluster.Checkpoint(ctx)
		return err
	}))

	began := time.Now()
	for i, fault := range schedule(random, *faultCount) {
		d.play(fault, hooks[i])
	}
	took := time.Since(began)

	totals := map[string]*tally{}
	for rounds := range slices.Chunk(d.rounds, roundsPerReport) {
		report := d.reportOn(rounds)
		for _, r := range rounds {
			if totals[r.fault.name] == nil {
				totals[r.fault.name] = &tally{}
			}
			totals[r.fault.name].add(d.judge(r, report))
		}
	}
	d.judgeStarts()
	t.Logf("Seed %d, %s of faults:\n%s", *seed, took.Round(time.Second), table(totals))
}

// schedule has each kind of fault once, and then more of them by weight, shuffled.
func schedule(random *rand.Rand, n int) []fault {
	var weighted []fault
	for _, f := range faults {
		weighted = append(weighted, slices.Repeat([]fault{f}, f.weight)...)
	}
	chosen := slices.Clone(faults)
	for len(chosen) < n {
		chosen = append(chosen, weighted[random.IntN(len(weighted))])
	}
	random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return chosen[:n]
}

func (d *driver) reportOn(rounds []*round) *v1alpha1.ClusterBootstrapReport {
	since, until := metav1.NewTime(rounds[0].began.Add(-time.Second)), metav1.NewTime(rounds[len(rounds)-1].ended.Add(2*time.Second))
	report, err := d.cluster.FreshReport(d.t.Context(), v1alpha1.ClusterBootstrapReportSpec{Since: &since, Until: &until})
	d.must(err)
	if omitted := report.Status.Omitted; omitted.WebhookGaps+omitted.Holes > 0 {
		d.t.Fatalf("the report cannot be judged, as it omits %+v", omitted)
	}
	return report
}

func (d *driver) judge(r *round, report *v1alpha1.ClusterBootstrapReport) tally {
	closed, open := rig.FailedCalls(report, r.hook.Name)
	got := tally{rounds: 1, caused: int64(len(r.calls)), counted: closed + open}
	for _, call := range r.calls {
		if slices.ContainsFunc(report.Status.Coverage.Holes, call.inside) {
			got.inHoles++
		}
	}
	var logged int64
	for _, server := range d.servers {
		lines, err := server.FailureLines(r.hook.Name)
		d.must(err)
		logged += int64(len(lines))
	}

	problem := ""
	switch {
	case logged != got.caused:
		problem = fmt.Sprintf("the driver is wrong: the apiservers logged %d", logged)
	case got.counted > got.caused:
		problem = "calls were counted twice"
	case got.caused-got.counted > got.inHoles:
		problem = "calls are lost outside any hole"
	case got.counted < got.caused && !r.mayLose:
		problem = "calls are lost that the kubelet still had"
	case (r.hook.FailOpen && closed > 0) || (!r.hook.FailOpen && open > 0):
		problem = "calls were counted under the wrong policy"
	default:
		return got
	}
	d.t.Errorf("%s, %s (%s to %s): %s: %+v\nholes: %+v", r.hook.Name, r.fault.name, r.began.Format(time.StampMilli), r.ended.Format(time.StampMilli), problem, got, report.Status.Coverage.Holes)
	return got
}

// judgeStarts holds the report's apiserver starts against the real ones. A start's line can be lost in a hole.
func (d *driver) judgeStarts() {
	report, err := d.cluster.FreshReport(d.t.Context(), v1alpha1.ClusterBootstrapReportSpec{})
	d.must(err)
	status := report.Status
	counted := len(status.APIServers) + int(status.Omitted.APIServers)
	holes := len(status.Coverage.Holes) + int(status.Omitted.Holes)
	if counted > d.starts || d.starts-counted > holes {
		d.t.Errorf("apiservers started %d times, but the report has %d starts and %d holes", d.starts, counted, holes)
	}
	d.t.Logf("The report has %d of %d apiserver starts, and %d holes.", counted, d.starts, holes)
}

type tally struct{ rounds, caused, counted, inHoles int64 }

func (t *tally) add(other tally) {
	*t = tally{t.rounds + other.rounds, t.caused + other.caused, t.counted + other.counted, t.inHoles + other.inHoles}
}

func table(totals map[string]*tally) string {
	var out strings.Builder
	out.WriteString("| fault | times | failed calls | counted | inside a declared hole |\n| --- | ---: | ---: | ---: | ---: |\n")
	row := func(name string, t *tally) {
		fmt.Fprintf(&out, "| %s | %d | %d | %d | %d |\n", name, t.rounds, t.caused, t.counted, t.inHoles)
	}
	var all tally
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		row(name, totals[name])
		all.add(*totals[name])
	}
	row("all", &all)
	return out.String()
}
