package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const (
	onWebhookGap  = "webhook-gap"
	onFailOpen    = "fail-open"
	onEtcdEpisode = "etcd-episode"
	onNotReady    = "not-ready"
)

var failOnWords = []string{onWebhookGap, onFailOpen, onEtcdEpisode, onNotReady}

var errLatchedGate = errors.New(`a latched gate lists only what it judges; use a report with no latch, such as "cluster"`)

// failOn is the flag that turns findings into an exit status.
type failOn []string

func (f *failOn) String() string { return strings.Join(*f, ",") }
func (f *failOn) Type() string   { return "list" }

func (f *failOn) Set(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		c := choice{allowed: failOnWords}
		if err := c.Set(strings.TrimSpace(word)); err != nil {
			return err
		}
		*f = append(*f, c.value)
	}
	return nil
}

func (f *failOn) addFlag(cmd *cobra.Command) {
	cmd.Flags().Var(f, "fail-on", "Exit 1 on any of: "+strings.Join(failOnWords, ", "))
	complete(cmd, "fail-on", failOnWords...)
}

// check warns where it passes only because the evidence could not show the trouble.
func (f *failOn) check(report *v1alpha1.ClusterBootstrapReport, warnings io.Writer) error {
	summary, verdict := report.Status.Summary, report.Verdict()
	var found []string
	var cannotTell error
	for _, word := range *f {
		n, noun, topic := summary.WebhookGaps, "webhook gap", finding.Webhooks
		switch word {
		case onNotReady:
			if verdict != v1alpha1.VerdictReady {
				found = append(found, "the verdict is "+string(verdict))
			}
			continue
		case onFailOpen:
			n, noun = summary.FailedOpenWebhookCalls, "skipped webhook call"
		case onEtcdEpisode:
			n, noun, topic = summary.EtcdEpisodes, "etcd episode", finding.Etcd
		}
		switch {
		case n > 0:
			found = append(found, phrase.Count(n, noun))
		case report.Status.Coverage.ListsOnlyJudged():
			cannotTell = fmt.Errorf("--fail-on %s: %w", word, errLatchedGate)
		case verdict == v1alpha1.VerdictPending || !finding.Sees(report, topic) || report.Status.Coverage.HasBlindSpot(v1alpha1.BlindInputDamaged):
			say(warnings, "warning: --fail-on %s found none, but this evidence cannot show every %s", word, noun)
		}
	}
	if len(found) > 0 {
		return negative{fmt.Errorf("--fail-on: %s", strings.Join(found, "; "))}
	}
	return cannotTell
}
