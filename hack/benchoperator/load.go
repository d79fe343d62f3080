package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

const (
	gateCount = 49
	// settleLimit allows for the operator's write budget, under which fifty unlatched reports take minutes to write.
	settleLimit = 10 * time.Minute
)

var huge = size{components: 250, crds: 2000, services: 5000, webhooks: 300, pods: 10_000}

type loadRun struct {
	cluster *rig.Cluster
	manager *rig.Manager
	flood   flood
	logs    []*kubelet.Log
	pods    []*rig.Pod
	// working is a webhook that the flood leaves alone.
	working      *rig.Webhook
	gates        []gate
	latch        bool
	floodEndedAt time.Time
	results      *table
}

func measureLoad(ctx context.Context, c *rig.Cluster, period time.Duration, latch bool, results *table) error {
	run := &loadRun{cluster: c, latch: latch, results: results}
	if err := run.prepare(ctx); err != nil {
		return err
	}
	results.note("**Under load**", "%s, an overview and %d gates with latch: %t, %d logs of %d lines a second, for %s",
		huge, gateCount, latch, streams, linesPerSecond, period)
	if err := run.load(ctx, period); err != nil {
		return err
	}
	return errors.Join(run.checkCounts(ctx), run.measureSizes(ctx))
}

func (r *loadRun) prepare(ctx context.Context) (err error) {
	c := r.cluster
	if r.flood.hooks, err = populate(ctx, c, huge); err != nil {
		return err
	}
	r.gates = dealGates(huge, r.flood.hooks)
	r.working, r.flood.hooks = r.flood.hooks[0], r.flood.hooks[1:]
	if r.pods, err = deploy(ctx, c, huge); err != nil {
		return err
	}
	for range streams {
		pod := c.NewNode().AddPod("kube-apiserver", kubelet.NewLog(10<<20))
		_, _ = pod.Log.Write(appendRequest(nil, time.Now().Format(klogTime)))
		if err := pod.Publish(ctx, c.Client); err != nil {
			return err
		}
		r.logs = append(r.logs, pod.Log)
	}
	for _, g := range r.gates {
		if err := c.Client.Create(ctx, g.report(r.latch)); err != nil {
			return err
		}
	}
	progress("Starting the operator, and waiting for %d gates to open", gateCount)
	if r.manager, err = c.StartManager(ctx); err != nil {
		return err
	}
	err = r.await(ctx, overview, following)
	for _, g := range r.gates {
		if err == nil {
			err = r.await(ctx, g.name, following, rig.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""))
		}
	}
	return err
}

// load floods the logs, and samples how far behind the operator is.
func (r *loadRun) load(ctx context.Context, period time.Duration) error {
	progress("Flooding the logs for %s", period)
	metrics, metricsErr := r.manager.Metrics(ctx)
	before, usageErr := usageOf(r.manager)
	if err := errors.Join(metricsErr, usageErr); err != nil {
		return err
	}

	flooding, stop := context.WithTimeout(ctx, period)
	var writers errgroup.Group
	defer func() { _ = writers.Wait() }()
	defer stop()
	for _, log := range r.logs {
		writers.Go(func() error { r.flood.write(flooding, log); return nil })
	}
	var events int64
	var opening, closing []float64
	writers.Go(func() (err error) { events, err = churn(flooding, r.pods); return err })
	writers.Go(func() (err error) { opening, closing, err = timeGates(flooding, r.cluster, r.working); return err })
	const linesTotal, bytesTotal = "bootreport_log_lines_total", "bootreport_written_bytes_total"
	var backlog float64
	for pause(flooding, time.Second) == nil {
		written := float64(r.flood.lines.Load())
		read, err := metric(ctx, r.manager, linesTotal)
		if err != nil {
			return err
		}
		backlog = max(backlog, written-(read-metrics[linesTotal]))
	}
	r.floodEndedAt = time.Now()

	bytes, metricsErr := metric(ctx, r.manager, bytesTotal)
	after, usageErr := usageOf(r.manager)
	if err := errors.Join(metricsErr, usageErr, writers.Wait()); err != nil {
		return err
	}
	r.results.note("Lines written", "%d", r.flood.lines.Load())
	r.results.note("Events written, a second", "%.0f", float64(events)/period.Seconds())
	r.results.addTimes("End of a rollout to an open gate", opening)
	r.results.addTimes("Loss of a workload to a False condition", closing)
	r.results.note("Furthest behind the logs", "%.2f s", backlog/(streams*linesPerSecond))
	r.results.add("CPU, of one core", 100*(after.cpuSeconds-before.cpuSeconds)/period.Seconds(), 60, "%.0f%%")
	r.results.add("Written to the API, a minute", (bytes-metrics[bytesTotal])/mebibyte/period.Minutes(), 10, "%.1f MiB")
	return nil
}

// checkCounts waits until the overview counts every failed call, and each gate those of its own webhooks.
func (r *loadRun) checkCounts(ctx context.Context) error {
	total, byWebhook := r.flood.failures.Load(), r.flood.failuresByWebhook()
	progress("Waiting for the reports to count %d failed calls", total)
	if err := r.await(ctx, overview, counts(total)); err != nil {
		return err
	}
	for _, g := range r.gates {
		checks := []rig.ReportCheck{counts(total)}
		if r.latch {
			checks = g.listsItsOwn(byWebhook)
		}
		if err := r.await(ctx, g.name, checks...); err != nil {
			return err
		}
	}
	r.results.add(fmt.Sprintf("Last of %d failed calls to exact counts in all reports", total), time.Since(r.floodEndedAt).Seconds(), 30, "%.0f s")
	return nil
}

// await polls slowly, since a report may be large.
func (r *loadRun) await(ctx context.Context, name string, checks ...rig.ReportCheck) error {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	for {
		report, err := r.cluster.Report(ctx, name)
		for _, check := range checks {
			if err == nil {
				err = check(report)
			}
		}
		if err == nil {
			return nil
		}
		if pause(ctx, time.Second) != nil {
			return fmt.Errorf("report %s: %w", name, err)
		}
	}
}

func (r *loadRun) measureSizes(ctx context.Context) error {
	var list v1alpha1.ClusterBootstrapReportList
	checkpoint, checkpointErr := r.cluster.Checkpoint(ctx)
	used, err := usageOf(r.manager)
	if err := errors.Join(err, checkpointErr, r.cluster.Client.List(ctx, &list)); err != nil {
		return err
	}
	largest := 0
	for _, report := range list.Items {
		text, err := json.Marshal(report)
		if err != nil {
			return err
		}
		largest = max(largest, len(text))
	}
	r.results.add("Peak resident memory, since the operator started", used.peakMiB, 175, "%.1f MiB")
	r.results.add("Largest report", float64(largest)/1024, 256, "%.0f KiB")
	r.results.add("Checkpoint", float64(checkpoint.Size())/1024, 1024, "%.0f KiB")
	return nil
}
