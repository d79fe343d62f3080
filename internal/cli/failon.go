package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const (
	onWebhookGap  = "webhook-gap"
	onFailOpen    = "fail-open"
	onEtcdEpisode = "etcd-episode"
	onNotReady    = "not-ready"
	onStuck       = "stuck"
)

var failOnWords = []string{onWebhookGap, onFailOpen, onEtcdEpisode, onNotReady, onStuck}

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
	cmd.Flags().Var(f, "fail-on", "Exit 1 on any of: "+strings.Join(failOnWords, ", ")+"; exit 3 if it cannot tell whether anything is stuck")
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
		case onStuck:
			if roots := report.Status.Stuck; len(roots) > 0 {
				found = append(found, "stuck on "+rootNames(roots))
			} else if why := whyNotHealthy(report); why != "" && cannotTell == nil {
				cannotTell = undecided{errors.New("--fail-on stuck cannot tell: " + why)}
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

func rootNames(roots []v1alpha1.Stuck) string {
	var names []string
	for _, s := range roots {
		names = append(names, s.Root)
	}
	return phrase.List(names, 3)
}

// whyNotHealthy is empty only if InstallsHealthy is True for the present spec.
func whyNotHealthy(report *v1alpha1.ClusterBootstrapReport) string {
	switch installs := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionInstallsHealthy); {
	case report.Verdict() == v1alpha1.VerdictPending:
		return "the operator has not judged this report yet"
	case installs != nil && installs.Status == metav1.ConditionTrue:
		return ""
	case installs != nil:
		return cmp.Or(installs.Message, "InstallsHealthy is not True")
	case report.Status.Coverage.ListsOnlyJudged():
		return errLatchedGate.Error()
	case report.Status.Coverage.To != nil && report.Status.Coverage.HasBlindSpot(v1alpha1.BlindWorkloadsInvisible):
		return `logs do not show what installs wait for; add saved objects, as "analyze --help" shows`
	}
	return "this report has no condition InstallsHealthy; make it again with this version of bootreport"
}
