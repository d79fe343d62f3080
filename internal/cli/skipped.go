package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
	"github.com/bootreport/bootreport/internal/present/render"
)

type skippedCommand struct {
	layout        layout
	logs          logReader
	live          clusterReader
	fail, fromLog bool
}

func newSkipped(cluster cluster) *cobra.Command {
	s := skippedCommand{live: clusterReader{cluster: cluster}}
	cmd := &cobra.Command{
		Use:   "skipped [FILE|DIR|-]...",
		Short: "List the objects that were stored while a fail-open webhook was down",
		Long: `List the objects that were stored while a fail-open webhook that guards them was down, with the
commands that would send them through it again. The commands are printed, never run.

With no argument, read the current cluster. Nothing needs to be installed, and nothing is written.
Otherwise read files. An audit log shows which objects skipped a webhook. An apiserver's log or a
saved report, with saved objects, shows only which may have. -n leaves out all other namespaces.`,
		Example: `  # The current cluster
  kubectl bootreport skipped

  # An audit log, and the objects that complete its names
  kubectl get pods,namespaces,mutatingwebhookconfigurations,validatingwebhookconfigurations \
    -A -o json > objects.json
  kubectl bootreport skipped audit.log objects.json`,
		RunE: s.run,
	}
	s.layout.addFlags(cmd, "text", "json", "markdown")
	s.logs.addFlags(cmd)
	s.live.addPodFlags(cmd)
	cmd.Flags().BoolVar(&s.fail, "fail", false, "Exit 1 if an object that still exists skipped a webhook, or may have; exit 3 if the evidence cannot tell")
	cmd.Flags().BoolVar(&s.fromLog, "from-log", false, "In a cluster, leave out the operator's report")
	return cmd
}

func (s *skippedCommand) run(cmd *cobra.Command, paths []string) error {
	read := s.readCluster
	if len(paths) > 0 {
		read = func(cmd *cobra.Command) ([]skipped.Evidence, string, error) { return s.readFiles(cmd, paths) }
	}
	clusters, source, err := read(cmd)
	if err != nil {
		return err
	}
	var result *skipped.Result
	for _, evidence := range clusters {
		evidence.Namespace = *s.live.cluster.flags.Namespace
		if evidence.Kubectl == nil {
			evidence.Kubectl = s.live.cluster.kubectl()
		}
		if found := skipped.Find(cmd.Context(), evidence); result == nil {
			result = found
		} else {
			result.Add(found)
		}
	}
	if err := render.Result(cmd.OutOrStdout(), result, result.Summary(source), s.layout.options(cmd.OutOrStdout())); err != nil || !s.fail {
		return err
	}
	var o outcome
	if left := result.Existing(); left > 0 {
		o.fail(phrase.Count(left, "object") + " skipped a webhook, or may have")
	}
	o.doubt(result.Unchecked...)
	return o.err("--fail")
}

// isNarrowed is true of a report that has only a part of the gaps.
func isNarrowed(report *v1alpha1.ClusterBootstrapReport) bool {
	return report.Spec.Since != nil || report.Spec.Until != nil
}

func hasHistory(report *v1alpha1.ClusterBootstrapReport) bool {
	return !report.Status.Coverage.ListsOnlyJudged()
}

// readCluster looks at the cluster even if the operator has a report, which may be stale. The report adds the older history.
func (s *skippedCommand) readCluster(cmd *cobra.Command) (_ []skipped.Evidence, source string, err error) {
	config, err := s.live.cluster.config()
	if err != nil {
		return nil, "", err
	}
	live, err := inventory.Connect(cmd.Context(), config)
	if err != nil {
		return nil, "", err
	}
	if !s.fromLog {
		live.ReadReport(cmd.Context())
	}
	e := skipped.Evidence{Inventory: live.Inventory}
	seen, err := s.live.judge(cmd, defaultQuestion())
	reports := live.Reports()
	hasStored := len(reports) > 0 && !isNarrowed(reports[0]) && hasHistory(reports[0])
	switch {
	case err == nil:
		e.Status, e.Doubt, source = &seen.report.Status, finding.WebhookDoubt(seen.report), config.Host+", with the apiserver's log"
		if e.Status.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) {
			source = config.Host + ", with the apiserver's counters"
		}
	case hasStored:
		e.Status, e.Doubt = &v1alpha1.ClusterBootstrapReportStatus{}, fmt.Sprintf("The operator's report may be stale, and cannot be confirmed: %v.", err)
	default:
		return nil, "", err
	}
	if hasStored {
		stored := reports[0]
		migrate.Report(stored)
		e.AddReport(&stored.Status)
		source = config.Host + ", with the operator's report"
		if finding.WebhookDoubt(stored) == "" && s.live.cluster.operator(cmd.Context()) == operatorRuns {
			e.Doubt = ""
		}
	}
	if windows := e.Windows(); len(windows) > 0 {
		live.ReadMetadata(cmd.Context(), windows)
	}
	return []skipped.Evidence{e}, source, nil
}
