// Package cli is the command line of kubectl-bootreport.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/version"
)

// The exit statuses.
const (
	exitDone       = 0
	exitNegative   = 1
	exitBadInput   = 2
	exitCannotTell = 3
)

// Main runs the command that os.Args names and returns the exit status.
func Main() int {
	// client-go logs the errors that it retries. The commands say what matters of them in their own words.
	klog.SetLogger(logr.Discard())

	root := newRoot()
	// kubectl completes a plugin's arguments by running a program of this name, which can be a link to this one.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	err := root.Execute()
	var passedOn exitStatus
	switch {
	case errors.As(err, &passedOn):
		return int(passedOn)
	case err == nil:
		return exitDone
	case errors.As(err, new(negative)):
		say(os.Stderr, "%v", err)
		return exitNegative
	case errors.As(err, new(undecided)):
		say(os.Stderr, "%v", err)
		return exitCannotTell
	default:
		say(os.Stderr, "error: %v", err)
		return exitBadInput
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-bootreport",
		Short: "Explain how a Kubernetes cluster came up",
		Long: `Explain how a Kubernetes cluster came up: what it is stuck on, where the time went,
which webhooks were called before they could answer, and when etcd was slow.

Exit status: 0 done, 1 a check fails or wait ran out, 2 bad usage or input, 3 a check cannot tell.
analyze, show, skipped and diff check nothing without their --fail flag: they exit 0 whatever
they report. record exits with the status of its command.`,
		Example: `  # Explain a saved log, or the current cluster
  kubectl bootreport analyze kube-apiserver.log
  kubectl bootreport analyze

  # Watch an install, and say where its time went
  kubectl bootreport record -- ./install.sh

  # See what changed since the last good run
  kubectl bootreport diff good.log bad.log`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl bootreport"},
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("kubectl-bootreport {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
	})
	// The twenty connection flags would bury a command's own, so only the root lists them.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(),
		"Global Flags:\n{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}",
		`kubectl's connection flags apply too: see "kubectl bootreport --help".`, 1))

	cluster := cluster{genericclioptions.NewConfigFlags(false)}
	cluster.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(newAnalyze(cluster), newRecord(cluster), newShow(cluster), newWait(cluster), newDiff(), newSkipped(cluster), newColdstart(cluster), &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(cmd *cobra.Command, _ []string) { say(cmd.OutOrStdout(), "kubectl-bootreport %s", root.Version) },
	})
	return root
}

// say writes a message that may quote a file or a server. Its lines after the first are indented, so that none can
// pass for a message of its own.
func say(w io.Writer, format string, args ...any) {
	lines := strings.Split(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n")
	for i, line := range lines {
		lines[i] = phrase.Printable(phrase.WithoutCredentials(strings.TrimLeft(line, "\t")))
	}
	fmt.Fprintln(w, strings.Join(lines, "\n  "))
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
