package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const overview = "cluster"

var following = rig.Condition(v1alpha1.ConditionLogsAvailable, metav1.ConditionTrue, "")

// measureLatency times each gap from before the request that fails until a watch delivers a status that lists it.
func measureLatency(ctx context.Context, c *rig.Cluster, gaps int, results *table) error {
	progress("Timing %d new gaps", gaps)
	hooks, err := c.DeadWebhooks(ctx, gaps)
	if err != nil {
		return err
	}
	if _, err := c.StartManager(ctx); err != nil {
		return err
	}
	current, err := c.WaitReport(ctx, overview, following)
	if err != nil {
		return err
	}
	// With no resourceVersion, the watch waits for a cache that an old etcd never brings up to date.
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: current.ResourceVersion}}
	changes, err := c.Client.Watch(ctx, &v1alpha1.ClusterBootstrapReportList{}, from)
	if err != nil {
		return err
	}
	defer changes.Stop()

	var millis []float64
	for i, hook := range hooks {
		// Uneven pauses keep the calls from falling in step with any timer of the operator.
		if err := pause(ctx, time.Duration(i*137%1000)*time.Millisecond); err != nil {
			return err
		}
		began := time.Now()
		_ = hook.Call(ctx)
		if err := awaitGap(changes, hook); err != nil {
			return err
		}
		millis = append(millis, time.Since(began).Seconds()*1000)
	}
	slices.Sort(millis)
	results.note(fmt.Sprintf("New gap to status, median of %d", gaps), "%.0f ms", millis[gaps/2])
	results.add("New gap to status, p95", millis[(gaps*95+99)/100-1], 1000, "%.0f ms")
	return nil
}

func awaitGap(changes watch.Interface, hook *rig.Webhook) error {
	timeout := time.After(time.Minute)
	for {
		select {
		case event := <-changes.ResultChan():
			report, ok := event.Object.(*v1alpha1.ClusterBootstrapReport)
			if !ok {
				return fmt.Errorf("the watch of reports ended: %v", event.Object)
			}
			if closed, open := rig.FailedCalls(report, hook.Name); closed+open > 0 {
				return nil
			}
		case <-timeout:
			return fmt.Errorf("the gap of %s did not reach the report", hook.Name)
		}
	}
}
