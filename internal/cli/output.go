package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/finding"
	"github.com/bootreport/bootreport/internal/present/render"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// addTo makes the first allowed word the default.
func (c *choice) addTo(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) {
	c.value, c.allowed = allowed[0], allowed
	cmd.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	complete(cmd, name, allowed...)
}

// layout holds the flags that say how anything is shown.
type layout struct {
	format, color choice
	width         uint16
	all           bool
}

func (l *layout) addFlags(cmd *cobra.Command, formats ...string) {
	l.format.addTo(cmd, "output", "o", "Format", formats...)
	l.color.addTo(cmd, "color", "", "When to colour text", "auto", "always", "never")
	cmd.Flags().Uint16Var(&l.width, "width", 0, "Columns of text (default: $COLUMNS, the terminal's, or 100)")
	cmd.Flags().BoolVar(&l.all, "all", false, "Leave nothing out of the text view")
}

func (l *layout) options(out io.Writer) render.Options {
	opts := render.Options{Format: render.Format(l.format.value), Width: int(l.width), All: l.all}
	terminalWidth, isTerminal := terminal(out)
	if opts.Width == 0 {
		opts.Width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
		if opts.Width <= 0 {
			opts.Width = terminalWidth
		}
	}
	opts.Color = l.color.value == "always" || l.color.value == "auto" && isTerminal && os.Getenv("NO_COLOR") == ""
	return opts
}

func (l *layout) render(out io.Writer, judged answer) error {
	opts := l.options(out)
	opts.Source, opts.Quotes = judged.source, judged.quotes
	if len(judged.others) == 0 || (opts.Format != render.Text && opts.Format != render.Markdown) {
		return render.Report(out, judged.alone(), opts)
	}
	for i, one := range append([]answer{judged}, judged.others...) {
		if i > 0 {
			fmt.Fprintln(out)
		}
		opts.Cluster, opts.Quotes = contextOf(one.report), one.quotes
		if err := render.Report(out, one.report, opts); err != nil {
			return err
		}
	}
	return nil
}

// terminal reports whether w is a terminal that understands escapes, and its width.
func terminal(w io.Writer) (width int, ok bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil && os.Getenv("TERM") != "dumb"
}

// reportOutput is what analyze and show do with a report.
type reportOutput struct {
	layout
	gate   string
	failOn failOn
}

func (o *reportOutput) addFlags(cmd *cobra.Command) {
	o.layout.addFlags(cmd, "text", "json", "yaml", "html", "markdown", "junit", "trace")
	o.failOn.addFlag(cmd)
	cmd.Flags().StringVar(&o.gate, "print-gate", "", "Print a gate, a report to wait on, that would have prevented the failed webhook calls; =COMPONENT for one component's")
	cmd.Flags().Lookup("print-gate").NoOptDefVal = finding.AllComponents
	cmd.MarkFlagsMutuallyExclusive("print-gate", "output")
}

func (o *reportOutput) write(cmd *cobra.Command, judged answer) error {
	var err error
	if cmd.Flags().Changed("print-gate") {
		err = o.writeGate(cmd, judged.report)
	} else {
		err = o.render(cmd.OutOrStdout(), judged)
	}
	if err != nil {
		return err
	}
	return o.failOn.check(judged)
}

func (o *reportOutput) writeGate(cmd *cobra.Command, report *v1alpha1.ClusterBootstrapReport) error {
	if report.Status.Coverage.ListsOnlyJudged() {
		return fmt.Errorf("--print-gate: %w", errLatchedGate)
	}
	gate, notes, err := finding.Gate(report, o.gate)
	if errors.Is(err, finding.ErrNoGaps) {
		say(cmd.ErrOrStderr(), "%v", err)
		return nil
	}
	if err != nil {
		return err
	}
	return render.Manifest(cmd.OutOrStdout(), gate, notes)
}
