package integration_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

func noStreams(pod *kubelet.Pod) error {
	if n := pod.Log.Streams(); n > 0 {
		return fmt.Errorf("%d streams are open on %s", n, pod.Name)
	}
	return nil
}

func nothingLeaks(t *testing.T, c *cluster) {
	manager := c.manager()
	c.wait(following)

	var gone []*kubelet.Pod
	comeAndGo := func() {
		// The container never exits, so only the operator can end its stream.
		pod := c.NewNode().AddPod("kube-apiserver", kubelet.NewLog(0))
		fmt.Fprintf(pod.Log, "I%s       1 cacher.go:100] Nothing of interest\n", time.Now().Format("0102 15:04:05.000000"))
		c.must(pod.Publish(t.Context(), c.Client))
		c.must(rig.Eventually(t.Context(), func(context.Context) error {
			if !pod.Log.Followed() {
				return fmt.Errorf("%s is not followed", pod.Name)
			}
			return nil
		}))
		_, err := c.FreshReport(t.Context(), v1alpha1.ClusterBootstrapReportSpec{})
		c.must(err)
		c.must(pod.Delete(t.Context(), c.Client))
		gone = append(gone, pod)
	}
	released := func(context.Context) (err error) {
		for _, pod := range gone {
			err = errors.Join(err, noStreams(pod))
		}
		return err
	}

	// The first round starts whatever is started on first use.
	comeAndGo()
	c.must(rig.Eventually(t.Context(), released))
	before, series := c.metric(manager, "go_goroutines"), c.metric(manager, "bootreport_report_condition")

	const rounds = 16
	for range rounds {
		comeAndGo()
	}
	c.must(rig.Eventually(t.Context(), released))
	c.must(rig.Eventually(t.Context(), func(context.Context) error {
		if now := c.metric(manager, "go_goroutines"); now-before >= rounds/2 {
			return fmt.Errorf("%d rounds took the manager from %.0f goroutines to %.0f", rounds, before, now)
		}
		if now := c.metric(manager, "bootreport_report_condition"); now > series {
			return fmt.Errorf("deleted reports still have metrics: %.0f conditions, from %.0f", now, series)
		}
		if streams := c.APIServer.Pod.Log.Streams(); streams != 1 {
			return fmt.Errorf("%d streams are open on the remaining apiserver", streams)
		}
		return nil
	}))
}
