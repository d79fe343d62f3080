package cli

import (
	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/internal/check/coldstart"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/render"
)

type coldstartCommand struct {
	cluster cluster
	layout  layout
}

func newColdstart(cluster cluster) *cobra.Command {
	c := coldstartCommand{cluster: cluster}
	cmd := &cobra.Command{
		Use:   "coldstart [FILE|DIR|-]...",
		Short: "Predict whether webhooks would keep the cluster from coming back",
		Long: `Predict whether the cluster would come back with every pod and node gone. It would not if a
webhook guards something that its own server needs. Each such deadlock is printed with a patch
that breaks it, and the exit status is 1. It is 3 if the objects cannot tell, as when an
add-on registers its webhooks at run time, or when the answer depends on a CNI that is not given.

With no argument, read the current cluster. Nothing needs to be installed, and nothing is written.
Otherwise read manifests; -n gives the namespace of those that name none.`,
		Example: `  # Before a cluster is stopped for the night
  kubectl bootreport coldstart

  # In a pull request
  helm template policy ./chart -n policy | kubectl bootreport coldstart - -o markdown`,
		RunE: c.run,
	}
	c.layout.addFlags(cmd, "text", "json", "markdown")
	return cmd
}

func (c *coldstartCommand) run(cmd *cobra.Command, paths []string) error {
	in, source, err := c.read(cmd, paths)
	if err != nil {
		return err
	}
	result, err := coldstart.Predict(cmd.Context(), in, coldstart.Options{Namespace: *c.cluster.flags.Namespace, Kubectl: c.cluster.kubectl()})
	if err != nil {
		return err
	}
	opts := c.layout.options(cmd.OutOrStdout())
	if err := render.Result(cmd.OutOrStdout(), result, result.Summary(source), opts); err != nil {
		return err
	}
	var o outcome
	if n := result.Certain(); n > 0 {
		o.fail(phrase.Count(n, "deadlock") + " found")
	}
	if n := len(result.Refusals); n > 0 {
		o.fail(phrase.Count(n, "broken match condition") + " found")
	}
	o.doubt(result.Unchecked...)
	if len(result.Deadlocks) > 0 {
		o.doubt("A deadlock depends on a match that cannot be decided. Apply the patch that is printed to rule it out.")
	}
	return o.err("coldstart")
}

func (c *coldstartCommand) read(cmd *cobra.Command, paths []string) (in *inventory.Inventory, source string, err error) {
	if len(paths) > 0 {
		in, err := readInventory(cmd, paths)
		return in, displayNames(paths), err
	}
	config, err := c.cluster.config()
	if err != nil {
		return nil, "", err
	}
	live, err := inventory.Connect(cmd.Context(), config)
	if err != nil {
		return nil, "", err
	}
	live.ReadServers(cmd.Context())
	return live.Inventory, config.Host, nil
}
