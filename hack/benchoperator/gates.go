package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// gate is a report that stands throughout the load, and expects some components and their webhooks.
type gate struct {
	name                 string
	components, webhooks []string
}

// dealGates deals the components out among the gates, so that every webhook is judged by one of them.
func dealGates(s size, hooks []*rig.Webhook) []gate {
	gates := make([]gate, gateCount)
	for i := range gates {
		gates[i].name = fmt.Sprint("gate", i)
	}
	for i := range s.components {
		component, _ := s.owner(i)
		g := &gates[i%gateCount]
		g.components = append(g.components, component)
		for _, hook := range hooks {
			if hook.Namespace == component {
				g.webhooks = append(g.webhooks, hook.Name)
			}
		}
	}
	return gates
}

func (g gate) report(latch bool) *v1alpha1.ClusterBootstrapReport {
	return &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: g.name}, Spec: v1alpha1.ClusterBootstrapReportSpec{
		ReadyWhen: []string{v1alpha1.ConditionComponentsInstalled, v1alpha1.ConditionWebhooksReady}, Latch: latch,
		Components: v1alpha1.ComponentsSpec{Expected: g.components}, Webhooks: v1alpha1.WebhooksSpec{Expected: g.webhooks},
	}}
}

// listsItsOwn checks that the gate lists the failed calls of each of its webhooks, and counts no others.
func (g gate) listsItsOwn(failures map[string]int64) (checks []rig.ReportCheck) {
	var total int64
	for _, webhook := range g.webhooks {
		total += failures[webhook]
		checks = append(checks, func(report *v1alpha1.ClusterBootstrapReport) error {
			if closed, open := rig.FailedCalls(report, webhook); closed+open != failures[webhook] {
				return fmt.Errorf("lists %d failed calls to %s of %d", closed+open, webhook, failures[webhook])
			}
			return nil
		})
	}
	return append(checks, counts(total))
}

func counts(want int64) rig.ReportCheck {
	return func(report *v1alpha1.ClusterBootstrapReport) error {
		if got := report.Status.Summary.FailedWebhookCalls; got != want {
			return fmt.Errorf("counts %d failed calls of %d, with the holes %+v", got, want, report.Status.Coverage.Holes)
		}
		return nil
	}
}

// timeGates arms a gate on a webhook that works and on a Deployment, again and again until ctx ends. It returns the seconds
// from the end of each rollout until a watch shows the gate open, and from the Deployment's deletion until it shows that.
func timeGates(ctx context.Context, c *rig.Cluster, hook *rig.Webhook) (opening, closing []float64, err error) {
	const spacing = 3 * time.Second
	for i := 0; pause(ctx, spacing) == nil; i++ {
		name := fmt.Sprint("timed", i)
		opened, closed, err := timeGate(context.WithoutCancel(ctx), c, hook, name)
		if err != nil {
			return nil, nil, fmt.Errorf("the gate %s: %w", name, err)
		}
		opening, closing = append(opening, opened.Seconds()), append(closing, closed.Seconds())
	}
	return opening, closing, nil
}

func timeGate(ctx context.Context, c *rig.Cluster, hook *rig.Webhook, name string) (opened, closed time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	d, err := c.NewDeployment(ctx, metav1.NamespaceDefault, name, 1, nil)
	if err != nil {
		return 0, 0, err
	}
	report := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ClusterBootstrapReportSpec{
		ReadyWhen: []string{v1alpha1.ConditionWebhooksReady}, Latch: true,
		Webhooks: v1alpha1.WebhooksSpec{Expected: []string{hook.Name}}, Workloads: v1alpha1.WorkloadsSpec{Expected: []string{"default/" + name}},
	}}
	if err := c.Client.Create(ctx, report); err != nil {
		return 0, 0, err
	}
	changes, err := c.Client.Watch(ctx, &v1alpha1.ClusterBootstrapReportList{}, client.MatchingFields{"metadata.name": name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: report.ResourceVersion}})
	if err != nil {
		return 0, 0, err
	}
	defer changes.Stop()

	first, err := nextReport(changes)
	if err != nil {
		return 0, 0, err
	}
	if first.Verdict() == v1alpha1.VerdictReady {
		return 0, 0, errors.New("it opened before its Deployment was rolled out")
	}
	opened, err = timeUntil(changes, rig.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, ""), func() error { return d.RolledOut(ctx) })
	if err != nil {
		return 0, 0, err
	}
	closed, err = timeUntil(changes, rig.Condition(v1alpha1.ConditionWorkloadsReady, metav1.ConditionFalse, ""),
		func() error { return c.Client.Delete(ctx, d.Deployment) })
	return opened, closed, errors.Join(err, c.Client.Delete(ctx, report))
}

// timeUntil makes a change, and returns the time until the watch delivers a report that passes the check.
func timeUntil(changes watch.Interface, check rig.ReportCheck, change func() error) (time.Duration, error) {
	began := time.Now()
	if err := change(); err != nil {
		return 0, err
	}
	var failed error
	for {
		report, err := nextReport(changes)
		if err != nil {
			return 0, errors.Join(err, failed)
		}
		if failed = check(report); failed == nil {
			return time.Since(began), nil
		}
	}
}

func nextReport(changes watch.Interface) (*v1alpha1.ClusterBootstrapReport, error) {
	event := <-changes.ResultChan()
	report, ok := event.Object.(*v1alpha1.ClusterBootstrapReport)
	if !ok {
		return nil, fmt.Errorf("the watch of reports ended: %v", event.Object)
	}
	return report, nil
}
