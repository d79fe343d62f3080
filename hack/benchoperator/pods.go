package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/bootreport/bootreport/test/rig"
)

const (
	podsEach        = 10
	eventsPerSecond = 100
)

// deploy creates Deployments that are rolled out, and returns their pods.
func deploy(ctx context.Context, c *rig.Cluster, s size) ([]*rig.Pod, error) {
	pods := make([]*rig.Pod, s.pods)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range s.pods / podsEach {
		group.Go(func() error {
			name, labels := s.owner(i)
			d, err := c.NewDeployment(ctx, name, fmt.Sprint("server", i), podsEach, labels)
			for j := i * podsEach; err == nil && j < (i+1)*podsEach; j++ {
				if pods[j], err = d.NewPod(ctx); err == nil {
					err = pods[j].Ready(ctx)
				}
			}
			if err != nil {
				return err
			}
			return d.RolledOut(ctx)
		})
	}
	return pods, group.Wait()
}

var eventTexts = [][2]string{
	{"Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"},
	{"Pulled", `Successfully pulled image "example.com/server:1" in 1.2s (3.4s including waiting). Image size: 41200000 bytes.`},
	{"BackOff", "Back-off restarting failed container main in pod server"},
	{"FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`},
}

// churn writes Events about the pods, and restarts one every second, until ctx ends. It returns the number of Events.
func churn(ctx context.Context, pods []*rig.Pod) (int64, error) {
	var group errgroup.Group
	var written atomic.Int64
	limiter := rate.NewLimiter(eventsPerSecond, eventsPerSecond)
	restarted, talkedOf := pods[:len(pods)/2], pods[len(pods)/2:]
	for range 8 {
		group.Go(func() (err error) {
			for err == nil && limiter.Wait(ctx) == nil {
				n := int(written.Add(1))
				err = talkedOf[n*7%len(talkedOf)].Emit(context.WithoutCancel(ctx), eventTexts[n%len(eventTexts)][0], eventTexts[n%len(eventTexts)][1])
			}
			return err
		})
	}
	group.Go(func() (err error) {
		for i := 0; err == nil && pause(ctx, time.Second) == nil; i++ {
			pod := restarted[i*podsEach%len(restarted)]
			if err = pod.Crash(context.WithoutCancel(ctx), 1); err == nil {
				err = pod.Ready(context.WithoutCancel(ctx))
			}
		}
		return err
	})
	err := group.Wait()
	return written.Load(), err
}
