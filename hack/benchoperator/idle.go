package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bootreport/bootreport/test/rig"
)

// size is what a cluster has installed.
type size struct{ components, crds, services, webhooks, pods int }

func (s size) String() string {
	return fmt.Sprintf("%d CRDs, %d Services, %d webhooks, %d pods", s.crds, s.services, s.webhooks, s.pods)
}

// owner returns the namespace and the labels of the component that an object is dealt to.
func (s size) owner(i int) (string, map[string]string) {
	name := fmt.Sprint("addon", i%s.components)
	return name, map[string]string{"app.kubernetes.io/name": name}
}

// populate deals the objects out among the components, each of which has a namespace. All webhooks work.
func populate(ctx context.Context, c *rig.Cluster, s size) ([]*rig.Webhook, error) {
	progress("Installing %s", s)
	for i := range s.components {
		name, _ := s.owner(i)
		if err := c.EnsureNamespace(ctx, name); err != nil {
			return nil, err
		}
	}
	// These come first because their ClusterIPs are fixed.
	hooks := make([]*rig.Webhook, s.webhooks)
	for i := range hooks {
		name, labels := s.owner(i)
		hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: fmt.Sprintf("hook%d.%s.example.com", i, name), Namespace: name, Labels: labels, FailOpen: i%2 == 1})
		if err != nil {
			return nil, err
		}
		if err := hook.Up(ctx); err != nil {
			return nil, err
		}
		hooks[i] = hook
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range s.services {
		name, labels := s.owner(i)
		group.Go(func() error { return c.Client.Create(ctx, rig.Service(name, fmt.Sprint("service", i), labels)) })
	}
	for i := range s.crds {
		name, labels := s.owner(i)
		group.Go(func() error { return c.Client.Create(ctx, rig.CRD(name+".example.com", fmt.Sprint("Kind", i), labels)) })
	}
	return hooks, group.Wait()
}

func measureIdle(ctx context.Context, c *rig.Cluster, period time.Duration, results *table) error {
	ordinary := size{components: 30, crds: 100, services: 100, webhooks: 15, pods: 500}
	manager, err := c.StartManager(ctx)
	if err != nil {
		return err
	}
	if _, err := populate(ctx, c, ordinary); err != nil {
		return err
	}
	if _, err := deploy(ctx, c, ordinary); err != nil {
		return err
	}
	if _, err := c.WaitReport(ctx, overview, following); err != nil {
		return err
	}
	used, err := usageWhenIdle(ctx, c, manager, period)
	if err != nil {
		return err
	}
	results.note("**Idle**", "%s, for %s", ordinary, period)
	results.add("Resident memory", used.residentMiB, 55, "%.1f MiB")
	results.add("CPU, of one core", used.cpuPercent, 1, "%.2f%%")
	results.add("Writes", float64(used.writes), 0, "%.0f")
	return nil
}

func usageWhenIdle(ctx context.Context, c *rig.Cluster, manager *rig.Manager, period time.Duration) (periodUsage, error) {
	const settle = time.Minute
	progress("Letting the operator settle for %s, and then watching it for %s", settle, period)
	if err := pause(ctx, settle); err != nil {
		return periodUsage{}, err
	}
	return usageDuring(c, manager, func() error { return pause(ctx, period) })
}
