package rig

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// patience bounds a wait whose context has no deadline. It allows for a machine that is busy with other tests.
const patience = 2 * time.Minute

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}

// Eventually calls check until it passes or ctx ends, which without a deadline is after two minutes. The error wraps
// the last thing that check had to say.
func Eventually(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	var last error
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", last)
		case <-time.After(pause):
		}
	}
}

// ReportCheck says what is wrong with a report, or nil.
type ReportCheck func(*v1alpha1.ClusterBootstrapReport) error

// Report reads a report.
func (c *Cluster) Report(ctx context.Context, name string) (*v1alpha1.ClusterBootstrapReport, error) {
	report := &v1alpha1.ClusterBootstrapReport{}
	return report, c.Client.Get(ctx, client.ObjectKey{Name: name}, report)
}

// WaitReport waits until the report's current generation has been judged and passes all checks at once. Even with an
// error it returns the last report that it saw, which may be empty.
func (c *Cluster) WaitReport(ctx context.Context, name string, checks ...ReportCheck) (*v1alpha1.ClusterBootstrapReport, error) {
	last := &v1alpha1.ClusterBootstrapReport{}
	err := Eventually(ctx, func(ctx context.Context) error {
		report, err := c.Report(ctx, name)
		if err != nil {
			return err
		}
		last = report
		for _, check := range append([]ReportCheck{judged}, checks...) {
			if err := check(report); err != nil {
				c.awaitChange(ctx, report)
				return err
			}
		}
		return nil
	})
	if err != nil {
		return last, fmt.Errorf("report %s: %w", name, err)
	}
	return last, nil
}

func judged(report *v1alpha1.ClusterBootstrapReport) error {
	if report.Status.ObservedGeneration != report.Generation {
		return fmt.Errorf("generation %d has not been judged", report.Generation)
	}
	return nil
}

// awaitChange saves the CPU that polling would take. It returns after two seconds at most, since a check may depend on
// more than the report.
func (c *Cluster) awaitChange(ctx context.Context, report *v1alpha1.ClusterBootstrapReport) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	changes, err := c.Client.Watch(ctx, &v1alpha1.ClusterBootstrapReportList{}, client.MatchingFields{"metadata.name": report.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: report.ResourceVersion}})
	if err != nil {
		return
	}
	defer changes.Stop()
	<-changes.ResultChan()
}

// FreshReport creates a report, waits until it passes the checks with LogsAvailable True, and deletes it. A new report
// is judged on reads made after it, so this is how a test learns that something has not been counted.
func (c *Cluster) FreshReport(ctx context.Context, spec v1alpha1.ClusterBootstrapReportSpec, checks ...ReportCheck) (*v1alpha1.ClusterBootstrapReport, error) {
	created := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{GenerateName: "fresh-"}, Spec: spec}
	if err := c.Client.Create(ctx, created); err != nil {
		return created, err
	}
	report, err := c.WaitReport(ctx, created.Name, append(checks, Condition(v1alpha1.ConditionLogsAvailable, metav1.ConditionTrue, ""))...)
	return report, errors.Join(err, c.Client.Delete(ctx, created))
}

// FailedCalls sums a webhook's gaps.
func FailedCalls(report *v1alpha1.ClusterBootstrapReport, webhook string) (closed, open int64) {
	for _, gap := range report.Status.WebhookGaps {
		if gap.Webhook == webhook {
			closed, open = closed+gap.FailedClosed, open+gap.FailedOpen
		}
	}
	return closed, open
}

// Condition checks a condition's status, and its reason unless that is empty.
func Condition(conditionType string, status metav1.ConditionStatus, reason string) ReportCheck {
	return func(report *v1alpha1.ClusterBootstrapReport) error {
		got := meta.FindStatusCondition(report.Status.Conditions, conditionType)
		if got == nil {
			return fmt.Errorf("no condition %s", conditionType)
		}
		if got.Status != status || (reason != "" && got.Reason != reason) {
			return fmt.Errorf("want %s=%s %s, got %s %s: %s", conditionType, status, reason, got.Status, got.Reason, got.Message)
		}
		return nil
	}
}
