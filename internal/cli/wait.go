package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/finding"
	"github.com/bootreport/bootreport/internal/phrase"
)

func newWait(cluster cluster) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait [NAME]",
		Short: "Block until a report is Ready",
		Long: `Block until a report (by default "cluster") is Ready for its current spec, and say
what it waits for. It waits for the report to be created, and rides out apiserver
restarts. It needs only the right to list and watch reports.

Exit status: 0 Ready, 1 Stalled or timed out, 2 bad usage or not allowed.`,
		Example: `  # Hold a script until the platform's webhooks answer
  kubectl apply -f gate.yaml
  kubectl bootreport wait platform --timeout 5m
  kubectl apply -f apps/`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cluster.completeName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if timeout < 0 {
				return errors.New("--timeout must not be negative")
			}
			name, err := reportName(args)
			if err != nil {
				return err
			}
			reports, err := cluster.reports()
			if err != nil {
				return err
			}
			return wait(cmd.Context(), reports, name, timeout, cmd.OutOrStdout())
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "Give up after this long; 0 for never")
	return cmd
}

func wait(ctx context.Context, reports reports, name string, timeout time.Duration, out io.Writer) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	story := narrator{out: out, began: time.Now()}
	last := sighting{err: errors.New("the apiserver did not answer")}
	for last = range reports.follow(ctx, name) {
		if report := last.report; report != nil && report.DeletionTimestamp == nil {
			switch finding.VerdictOf(report) {
			case finding.Ready:
				story.tell(fmt.Sprintf("Report %s is Ready: %s", name, message(report, v1alpha1.ConditionReady)))
				return nil
			case finding.Stalled:
				return negative{fmt.Errorf("report %s is Stalled: %s\n%s", name, message(report, v1alpha1.ConditionStalled), last.explain(name))}
			}
		}
		story.tell(last.awaited(name)...)
	}
	if refused(last.err) {
		return last.err
	}
	return negative{fmt.Errorf("report %s is not Ready after %s\n%s", name, phrase.Duration(timeout), last.explain(name))}
}

func message(report *v1alpha1.ClusterBootstrapReport, condition string) string {
	return meta.FindStatusCondition(report.Status.Conditions, condition).Message
}

// absence says why a sighting has no report.
func (s sighting) absence(name string) string {
	var failed *url.Error
	switch {
	case s.err == nil:
		return fmt.Sprintf("Waiting for report %s to be created", name)
	case errors.Is(s.err, errNoCRD):
		return "Waiting for the ClusterBootstrapReport resource to be installed"
	case refused(s.err):
		return fmt.Sprintf("Waiting for permission: %v", s.err)
	case errors.As(s.err, &failed):
		return fmt.Sprintf("Waiting for the apiserver: %v", failed.Err)
	default:
		return fmt.Sprintf("Waiting for the apiserver: %v", s.err)
	}
}

// awaited has a line for each thing that stands between a sighting and Ready.
func (s sighting) awaited(name string) []string {
	switch {
	case s.report == nil:
		return []string{s.absence(name)}
	case s.report.DeletionTimestamp != nil:
		return []string{fmt.Sprintf("Waiting for report %s, which is being deleted, to be created again", name)}
	case finding.VerdictOf(s.report) == finding.Pending:
		return []string{fmt.Sprintf("Waiting for the operator to judge generation %d", s.report.Generation)}
	}
	var lines []string
	for _, c := range finding.Blockers(s.report) {
		lines = append(lines, fmt.Sprintf("Waiting for %s: %s", c.Type, c.Message))
	}
	if len(lines) == 0 {
		lines = append(lines, "Waiting for Ready: "+message(s.report, v1alpha1.ConditionReady))
	}
	return lines
}

// explain is the last word of a wait that failed: what it still waited for, and what to do.
func (s sighting) explain(name string) string {
	lines := s.awaited(name)
	switch {
	case s.report == nil:
	case finding.VerdictOf(s.report) == finding.Pending:
		lines = append(lines, "Check that the bootreport operator is running, and that no webhook rejects its status writes.")
	default:
		lines = append(lines, fmt.Sprintf("For the findings and their remedies: kubectl bootreport show %s", name))
	}
	return strings.Join(lines, "\n")
}

// narrator prints the lines that it did not print the time before.
type narrator struct {
	out io.Writer
	// If began is set, each line starts with the time since.
	began time.Time
	told  []string
}

func (n *narrator) tell(lines ...string) {
	stamp := ""
	if !n.began.IsZero() {
		stamp = "[" + phrase.Duration(time.Since(n.began).Truncate(time.Second)) + "] "
	}
	for _, line := range lines {
		if !slices.Contains(n.told, line) {
			say(n.out, "%s%s", stamp, line)
		}
	}
	n.told = lines
}

func (n *narrator) forget() { n.told = nil }
