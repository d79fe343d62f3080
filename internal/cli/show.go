package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/render"
)

type show struct {
	cluster cluster
	output  reportOutput
	watch   bool
}

func newShow(cluster cluster) *cobra.Command {
	s := show{cluster: cluster}
	cmd := &cobra.Command{
		Use:   "show [NAME|FILE|-]",
		Short: "Show a report that the operator keeps, or a saved one",
		Long: `Show a report that the operator keeps (by default "cluster"), or a saved one.
An argument that has a slash, or ends in .json, .yaml or .yml, is a file.

A stored report goes stale when the operator stops. So before --fail-on passes on one that has not
latched, show reads the cluster as analyze does. It exits 3 if it finds a fault that the report
lacks, or if it can neither confirm the report nor see that the operator runs.`,
		Example: `  # Follow a bootstrap as it runs
  kubectl bootreport show --watch

  # Save the report, and look at it when the cluster is gone
  kubectl bootreport show -o json > report.json
  kubectl bootreport show report.json -o markdown >> "$GITHUB_STEP_SUMMARY"`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if strings.ContainsAny(typed, `/\`) {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return cluster.completeName(cmd, args, typed)
		},
		RunE: s.run,
	}
	s.output.addFlags(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "Keep running, and print each change (text, json or yaml)")
	cmd.MarkFlagsMutuallyExclusive("watch", "print-gate")
	cmd.MarkFlagsMutuallyExclusive("watch", "fail-on")
	return cmd
}

// isFile goes by spelling alone: a repository often has a folder named like a report, such as "cluster".
func isFile(arg string) bool {
	return arg == input.Stdin || strings.ContainsAny(arg, `/\`) || input.IsManifestName(arg)
}

func (s *show) run(cmd *cobra.Command, args []string) error {
	if s.watch && !slices.Contains([]render.Format{render.Text, render.JSON, render.YAML}, render.Format(s.output.format.value)) {
		return errors.New("--watch prints text, json or yaml")
	}
	if len(args) > 0 && filepath.Ext(args[0]) == ".log" {
		return fmt.Errorf(`%s looks like a log: use "analyze" for those`, args[0])
	}
	if cmd.Flags().Changed("namespace") {
		say(cmd.ErrOrStderr(), `warning: a report is about the whole cluster, so -n has no effect; "analyze -n" narrows it`)
	}
	if len(args) > 0 && isFile(args[0]) {
		if s.watch {
			return errors.New("--watch follows a report in a cluster, not a file")
		}
		judged, err := readReport(cmd, args[0])
		if err != nil {
			return err
		}
		return s.output.write(cmd, judged)
	}

	name, err := reportName(args)
	if err != nil {
		return err
	}
	reports, err := s.cluster.reports()
	if err != nil {
		return err
	}
	if s.watch {
		return s.follow(cmd, reports, name)
	}
	list, err := reports.list(cmd.Context(), named(name))
	if err != nil {
		return err
	}
	if report := only(list); report != nil {
		s.extendToNow(report)
		return s.output.write(cmd, answer{report: s.markIfStale(cmd, report), source: "report " + name})
	}
	if others := reports.names(cmd.Context()); len(others) > 0 {
		return fmt.Errorf("there is no report %q, only %s", name, phrase.List(others, 8))
	}
	return fmt.Errorf("there is no report %q", name)
}

func (s *show) asStored() bool {
	return slices.Contains([]render.Format{render.JSON, render.YAML}, render.Format(s.output.format.value))
}

func (s *show) markIfStale(cmd *cobra.Command, report *v1alpha1.ClusterBootstrapReport) *v1alpha1.ClusterBootstrapReport {
	if why := s.whyStale(cmd, report); why != "" {
		return outOfDate(report, v1alpha1.ReasonStale, why)
	}
	return report
}

// whyStale says why a stored report may no longer be true. The operator writes only on a change, so a report's age says nothing.
// A check passes on it only if a look at the cluster passes too, or if that look cannot tell and the operator runs.
func (s *show) whyStale(cmd *cobra.Command, report *v1alpha1.ClusterBootstrapReport) string {
	const fresh = ` Run "kubectl bootreport wait --fresh", or analyze the cluster.`
	isCheck, ready := len(s.output.failOn) > 0, meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionReady)
	if report.Verdict() == v1alpha1.VerdictPending || ready.Reason == v1alpha1.ReasonLatched || (s.asStored() && !isCheck) {
		return ""
	}
	operator := s.cluster.operator(cmd.Context())
	if !isCheck || s.output.failOn.check(answer{report: report}) != nil {
		if operator == operatorDown {
			return "The operator's Deployment has no available pod, so nothing keeps this report current." + fresh
		}
		return ""
	}
	q := question{report: newReport(report.Name), hasOwnSpec: true}
	q.report.Spec = *report.Spec.DeepCopy()
	q.report.Spec.Default()
	seen, err := (&clusterReader{cluster: s.cluster}).judge(cmd, q)
	if err == nil {
		err = s.output.failOn.check(seen)
	}
	switch {
	case err == nil:
		return ""
	case errors.As(err, new(negative)) && (!report.Spec.Expects() || s.showsFault(seen.report)):
		return fmt.Sprintf("The cluster shows what this report does not (%v). Check the operator's log.%s", err, fresh)
	case operator == operatorRuns:
		return ""
	}
	return "The operator is not seen to run, and a look at the cluster does not confirm this report." + fresh
}

// showsFault reports whether a look at the cluster fails a gate's check on a fault. It may also fail for lack of what only
// the operator has: an earlier proof, a Job that has been deleted, or time in which to settle.
func (s *show) showsFault(seen *v1alpha1.ClusterBootstrapReport) bool {
	faults := []string{
		v1alpha1.ReasonWebhookMissing, v1alpha1.ReasonWebhookFailing, v1alpha1.ReasonWebhookNotReady, v1alpha1.ReasonWebhookRollingOut,
		v1alpha1.ReasonWorkloadProgressing, v1alpha1.ReasonWorkloadBlocked, v1alpha1.ReasonStuck,
		v1alpha1.ReasonEtcdSlow, v1alpha1.ReasonEtcdOutage, v1alpha1.ReasonAPIServerCrashed,
	}
	return slices.ContainsFunc(s.output.failOn, func(word string) bool {
		if word == onNotReady {
			return slices.ContainsFunc(seen.Blockers(), func(c metav1.Condition) bool { return slices.Contains(faults, c.Reason) })
		}
		failure, _ := checkFor(word, seen)
		return failure != ""
	})
}

// extendToNow lets a wait that goes on reach the present. The operator does not write a report only because time passes.
func (s *show) extendToNow(report *v1alpha1.ClusterBootstrapReport) {
	path := report.Status.CriticalPath
	if last := len(path) - 1; !s.asStored() && last >= 0 && path[last].Ongoing && report.Spec.Until == nil && time.Now().After(path[last].To.Time) {
		path[last].To.Time = time.Now()
	}
}

// follow prints the whole view once and then a line for each change, which reads the same on a terminal and in a CI
// log. JSON and YAML give each version of the object.
func (s *show) follow(cmd *cobra.Command, reports reports, name string) error {
	out, notices := cmd.OutOrStdout(), narrator{out: cmd.ErrOrStderr()}
	var shown *v1alpha1.ClusterBootstrapReport
	var last reportState
	for last = range reports.follow(cmd.Context(), name) {
		if last.report == nil {
			notices.tell(last.absence(name))
			continue
		}
		notices.forget()
		report := s.markIfStale(cmd, last.report)
		var err error
		switch opts := s.output.options(out); {
		case shown != nil && opts.Format != render.Text && shown.ResourceVersion == report.ResourceVersion:
		case shown != nil && opts.Format == render.Text:
			err = render.Changes(out, shown, report, opts)
		default:
			err = render.Report(out, report, opts)
			fmt.Fprint(out, map[render.Format]string{render.Text: "\n", render.YAML: "---\n"}[opts.Format])
		}
		if err != nil {
			return err
		}
		shown = report
	}
	return last.err
}
