// Benchoperator measures the real manager on a real control plane, and prints a Markdown table. A missed target shows
// in the table; a wrong count is an error.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/test/rig"
)

func main() {
	idle := flag.Duration("idle", 2*time.Minute, "how long to measure an idle operator; 0 leaves it out")
	gaps := flag.Int("gaps", 60, "how many new gaps to time; 0 leaves it out")
	load := flag.Duration("load", 2*time.Minute, "how long to load a huge cluster; 0 leaves it out")
	applications := flag.Duration("applications", 2*time.Minute, "how long to add Deployments beside 1,000 Applications; 0 leaves it out")
	only := flag.String("only", "", "the one scenario to run: gaps, idle, load or applications")
	latch := flag.Bool("latch", true, "whether the gates under load are latched; if not, each lists the whole history")
	etcd := flag.String("etcd", "", "the etcd binary to run in place of the one beside kube-apiserver")
	flag.Parse()
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)

	var results table
	var err error
	measure := func(name string, wanted bool, scenario func(*rig.Cluster) error) {
		if wanted && err == nil && (*only == "" || *only == name) {
			err = onCluster(ctx, rig.Options{EtcdBinary: *etcd}, scenario)
		}
	}
	measure("gaps", *gaps > 0, func(c *rig.Cluster) error { return measureLatency(ctx, c, *gaps, &results) })
	measure("idle", *idle > 0, func(c *rig.Cluster) error { return measureIdle(ctx, c, *idle, &results) })
	measure("load", *load > 0, func(c *rig.Cluster) error { return measureLoad(ctx, c, *load, *latch, &results) })
	measure("applications", *applications > 0, func(c *rig.Cluster) error { return measureApplications(ctx, c, *applications, &results) })
	stop()
	if err == nil && len(results) == 0 {
		fmt.Fprintln(os.Stderr, "benchoperator: the flags leave no scenario to run")
		flag.Usage()
		os.Exit(2)
	}

	results.print()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchoperator:", err)
		os.Exit(1)
	}
}

func onCluster(ctx context.Context, options rig.Options, scenario func(*rig.Cluster) error) error {
	cluster, err := rig.Start(ctx, options)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	return scenario(cluster)
}

func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// metric reads one of the manager's metrics.
func metric(ctx context.Context, manager *rig.Manager, name string) (float64, error) {
	metrics, err := manager.Metrics(ctx)
	value, ok := metrics[name]
	if !ok {
		return 0, errors.Join(fmt.Errorf("the manager has no metric %s", name), err)
	}
	return value, nil
}

type table []string

// add adds a figure whose target is at most limit.
func (t *table) add(name string, value, limit float64, format string) {
	verdict := "met"
	if value > limit {
		verdict = "**missed**"
	}
	*t = append(*t, fmt.Sprintf("| %s | "+format+" | "+format+" | %s |", name, value, limit, verdict))
}

// addTimes adds the median and the 95th percentile of some seconds. Only the percentile has a target.
func (t *table) addTimes(name string, seconds []float64) {
	const limit = 2
	if n := len(seconds); n > 0 {
		slices.Sort(seconds)
		t.note(fmt.Sprintf("%s, median of %d", name, n), "%.2f s", seconds[n/2])
		t.add(name+", p95", seconds[(n*95+99)/100-1], limit, "%.2f s")
	}
}

// note adds a figure that has no target.
func (t *table) note(name, format string, args ...any) {
	*t = append(*t, fmt.Sprintf("| %s | %s | | |", name, fmt.Sprintf(format, args...)))
}

func (t *table) print() {
	fmt.Printf("\n%s/%s, %d cores shared with etcd, kube-apiserver and the load.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| figure | measured | at most | target |\n| --- | ---: | ---: | --- |")
	for _, row := range *t {
		fmt.Println(row)
	}
}
