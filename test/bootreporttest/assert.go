package bootreporttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// T is the part of testing.T, and of Ginkgo's GinkgoT, that Guard uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Cleanup(func())
}

// Check returns an error if any call to an admission or conversion webhook has failed since the apiserver started,
// or if its log cannot be read. A call that failed open counts; a denial does not.
func (r *Recorder) Check(ctx context.Context) error {
	now, err := r.failures(ctx)
	if err != nil {
		return err
	}
	return now.since(failures{})
}

// Guard fails t at its end if a call to a webhook failed between now and then, or if the log cannot be read. The log
// does not say which test made a call, so tests that run in parallel share the blame.
func (r *Recorder) Guard(t T) {
	t.Helper()
	read := func() (failures, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return r.failures(ctx)
	}
	before, err := read()
	if err != nil {
		t.Errorf("bootreporttest: %v", err)
		return
	}
	t.Cleanup(func() {
		t.Helper()
		after, err := read()
		if err == nil {
			err = after.since(before)
		}
		if err != nil {
			t.Errorf("bootreporttest: %v", err)
		}
	})
}

// failures counts failed calls. The total also has the admission calls of gaps that a full report leaves out.
type failures struct {
	total  int64
	listed map[failure]int64
}

type failure struct {
	webhook string
	cause   v1alpha1.WebhookReason
}

func (r *Recorder) failures(ctx context.Context) (failures, error) {
	status, err := r.Status(ctx, v1alpha1.ClusterBootstrapReportSpec{})
	f := failures{total: status.Summary.FailedWebhookCalls, listed: map[failure]int64{}}
	for _, gap := range status.WebhookGaps {
		if gap.Type == v1alpha1.GapAPIService {
			continue
		}
		if gap.Type == v1alpha1.GapConversion {
			f.total += gap.FailedClosed
		}
		for _, cause := range gap.Causes {
			f.listed[failure{gap.Webhook, cause.Reason}] += cause.Count
		}
	}
	return f, err
}

func (f failures) since(before failures) error {
	if f.total == before.total {
		return nil
	}
	var lines []string
	for key, count := range f.listed {
		count -= before.listed[key]
		if count > 0 {
			lines = append(lines, fmt.Sprintf("  %s: %d (%s)", key.webhook, count, key.cause))
		}
	}
	slices.Sort(lines)
	heading := fmt.Sprintf("webhooks were called before they were ready; failed calls: %d", f.total-before.total)
	return errors.New(strings.Join(append([]string{heading}, lines...), "\n"))
}
