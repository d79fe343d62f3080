package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/phrase"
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
Otherwise read an audit log, which confirms the objects, or else an apiserver's log or a saved
report together with saved objects, which gives suspects. -n leaves out all other namespaces.`,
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
	cmd.Flags().BoolVar(&s.fail, "fail", false, "Exit 1 if an object that still exists skipped a webhook, or may have")
	cmd.Flags().BoolVar(&s.fromLog, "from-log", false, "In a cluster, read the apiserver's log even if the operator has a report")
	return cmd
}

func (s *skippedCommand) run(cmd *cobra.Command, paths []string) error {
	read := s.readCluster
	if len(paths) > 0 {
		read = func(cmd *cobra.Command) (skipped.Evidence, string, error) { return s.readFiles(cmd, paths) }
	}
	evidence, source, err := read(cmd)
	if err != nil {
		return err
	}
	evidence.Namespace, evidence.Kubectl = *s.live.cluster.flags.Namespace, s.live.cluster.kubectl()
	result := skipped.Find(cmd.Context(), evidence)
	if err := render.Result(cmd.OutOrStdout(), result, result.Summary(source), s.layout.options(cmd.OutOrStdout())); err != nil {
		return err
	}
	switch left := result.Existing(); {
	case s.fail && left > 0:
		return negative{fmt.Errorf("%s skipped a webhook, or may have", phrase.Count(left, "object"))}
	case s.fail && len(result.Unchecked) > 0:
		say(cmd.ErrOrStderr(), "warning: --fail passes, but not everything could be checked")
	}
	return nil
}

func isNarrowed(report *v1alpha1.ClusterBootstrapReport) bool {
	return report.Spec.Since != nil || report.Spec.Until != nil
}

func hasHistory(report *v1alpha1.ClusterBootstrapReport) bool {
	return !report.Status.Coverage.ListsOnlyJudged()
}

func (s *skippedCommand) readCluster(cmd *cobra.Command) (e skipped.Evidence, source string, err error) {
	config, err := s.live.cluster.config()
	if err != nil {
		return e, "", err
	}
	live, err := inventory.Connect(cmd.Context(), config)
	if err != nil {
		return e, "", err
	}
	live.ReadReport(cmd.Context())
	e = skipped.Evidence{Inventory: live.Inventory}
	if reports := live.Reports(); len(reports) > 0 && !isNarrowed(reports[0]) && hasHistory(reports[0]) && !s.fromLog {
		migrate.Report(reports[0])
		e.Status, e.FromOperator, source = &reports[0].Status, true, config.Host+", with the operator's report"
	} else {
		judged, err := s.live.judge(cmd, defaultQuestion())
		if err != nil {
			return e, "", err
		}
		e.Status, source = &judged.report.Status, config.Host+", with the apiserver's log"
	}
	if windows := e.Windows(); len(windows) > 0 {
		live.ReadMetadata(cmd.Context(), windows)
	}
	return e, source, nil
}
