package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/diff"
	"github.com/bootreport/bootreport/internal/present/render"
)

type compare struct {
	layout           layout
	logs             logReader
	tolerance        time.Duration
	failOnRegression bool
}

func newDiff() *cobra.Command {
	var c compare
	cmd := &cobra.Command{
		Use:   "diff A B...",
		Short: "Compare bootstraps",
		Long: `Compare the last run with those before it. Each is a log, a folder or archive of logs and objects,
a recording, or a saved report.

A regression is something that no earlier run had:
  - failed calls to a webhook, an etcd outage, or an etcd stall over the latency limit
  - a missing component, an object that the install is stuck on, or a condition that fails Ready
  - a recorded command that failed
  - a longer command, critical path or time to install the same components

Without a regression, --fail-on-regression exits 3 if the last run is incomplete, or cannot show
something that an earlier one shows. What no run shows, such as etcd on a managed cluster, is not
compared.`,
		Example: `  # What changed since the last good run
  kubectl bootreport diff good.log bad.log

  # Which races happen every time, and where the time varies
  kubectl bootreport diff run-*.log -o html > runs.html

  # Fail a build that is worse than its baseline
  kubectl bootreport diff baseline.json ./logs --fail-on-regression`,
		RunE: c.run,
	}
	c.layout.addFlags(cmd, "text", "json", "html")
	c.logs.addFlags(cmd)
	cmd.Flags().DurationVar(&c.tolerance, "tolerance", 30*time.Second, "Differences in time up to this are noise")
	cmd.Flags().BoolVar(&c.failOnRegression, "fail-on-regression", false, "Exit 1 if the last run has a regression, and 3 if the runs cannot tell")
	return cmd
}

func (c *compare) run(cmd *cobra.Command, paths []string) error {
	if len(paths) < 2 {
		return errors.New("diff needs at least two runs, each a log or a saved report")
	}
	if c.tolerance < 0 {
		return errors.New("--tolerance must not be negative")
	}
	var inputs []diff.Input
	for _, path := range paths {
		judged, _, err := c.logs.judge(cmd, []string{path}, defaultQuestion())
		if err != nil {
			return err
		}
		report := judged.alone()
		if report.Verdict() == v1alpha1.VerdictPending {
			return unusable(fmt.Errorf("%s: the operator had not judged this report when it was saved; save it again", phrase.Input(path)), c.failOnRegression)
		}
		if report.Status.Coverage.ListsOnlyJudged() {
			return unusable(fmt.Errorf("%s: %w", phrase.Input(path), errLatchedGate), c.failOnRegression)
		}
		inputs = append(inputs, diff.Input{Name: phrase.Input(path), Report: report})
	}
	comparison := diff.Compare(inputs, c.tolerance)
	if err := render.Comparison(cmd.OutOrStdout(), comparison, c.layout.options(cmd.OutOrStdout())); err != nil {
		return err
	}
	if !c.failOnRegression {
		return nil
	}
	var o outcome
	if n := len(comparison.Regressions); n > 0 {
		o.fail(inputs[len(inputs)-1].Name + " has " + phrase.Count(n, "regression"))
	}
	o.doubt(comparison.Undecided...)
	return o.err("--fail-on-regression")
}
