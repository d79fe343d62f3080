package diff

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// regressions lists only what no earlier run had, so that a known flake does not fail a build.
func regressions(c *Comparison, runs []run, tolerance Seconds) []string {
	out := []string{}
	add := func(format string, args ...any) { out = append(out, fmt.Sprintf(format, args...)) }
	before, last := runs[:len(runs)-1], runs[len(runs)-1]
	onlyLast := func(has func(run) bool) bool { return has(last) && !slices.ContainsFunc(before, has) }

	if onlyLast(run.commandFailed) {
		add("Its command exited with %d.", *last.Status.Command.ExitStatus)
	}
	// If both are stuck, their roots are compared, whatever their specs make of those.
	if bothStuck := last.stuck() && slices.ContainsFunc(before, run.stuck); onlyLast(run.failed) && !bothStuck {
		add("It ended not ready.")
	} else {
		for _, blocker := range newBlockers(before, last) {
			if anyHas(before, blocker.Type, metav1.ConditionTrue) {
				add("%s is False: %s", blocker.Type, blocker.Message)
			}
		}
	}
	var missing []string
	for _, component := range c.Components {
		if slices.Contains(component.Changes, Missing) {
			missing = append(missing, component.Name)
		}
	}
	if len(missing) > 0 {
		add("It lacks %s: %s.", phrase.Count(len(missing), "component"), phrase.List(missing, 5))
	}
	for _, gap := range c.WebhookGaps {
		if gap.Change == New {
			add("The gap of %s is new.", gap.Webhook)
		}
	}
	baselineIsComplete := slices.ContainsFunc(before, run.complete)
	switch {
	case onlyLast(run.hadFullOutage) && baselineIsComplete:
		add("etcd had an outage.")
	case onlyLast(run.hadOutage) && baselineIsComplete:
		add("Part of etcd was unreachable.")
	case onlyLast(run.stalledBadly) && slices.ContainsFunc(before, run.seesStalls):
		add("etcd stalled for %s.", phrase.Millis(last.Status.Summary.WorstEtcdLatencyMillis))
	}
	if delay := delay(c.Components, runs); delay > tolerance {
		add("It took %s longer to install the same components.", phrase.Duration(time.Duration(delay)))
	}
	return out
}

// newBlockers are the conditions that make the last run fail, and that were False in no run before it. A baseline that fails
// for one reason must not excuse another. InstallsHealthy is compared by its roots.
func newBlockers(before []run, last run) []metav1.Condition {
	return slices.DeleteFunc(last.Blockers(), func(c metav1.Condition) bool {
		return c.Type == v1alpha1.ConditionInstallsHealthy || c.Status != metav1.ConditionFalse || anyHas(before, c.Type, metav1.ConditionFalse)
	})
}

func anyHas(runs []run, condition string, status metav1.ConditionStatus) bool {
	return slices.ContainsFunc(runs, func(r run) bool { return meta.IsStatusConditionPresentAndEqual(r.Status.Conditions, condition, status) })
}

func (r run) failed() bool { return isFailure(r.Verdict()) }

// Failed reports whether the run ended not ready.
func (r Run) Failed() bool { return isFailure(r.Verdict) }

func isFailure(verdict v1alpha1.Verdict) bool {
	return verdict == v1alpha1.VerdictNotReady || verdict == v1alpha1.VerdictStalled
}

func (r run) stuck() bool { return len(r.Status.Stuck) > 0 }

func (r run) hadOutage() bool {
	return slices.ContainsFunc(r.Status.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) bool { return e.Kind == v1alpha1.EpisodeOutage })
}

func (r run) hadFullOutage() bool {
	return slices.ContainsFunc(r.Status.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) bool { return e.Kind == v1alpha1.EpisodeOutage && !e.Partial })
}

func (r run) stalledBadly() bool {
	spec := r.Spec.DeepCopy()
	spec.Default()
	return r.Status.Summary.WorstEtcdLatencyMillis >= spec.Etcd.MaxLatency.Milliseconds()
}

// delay is how much later than the slowest earlier run the last one had the components that it shares with them. A
// run that stopped early thus neither hides a delay nor makes one.
func delay(components []Component, runs []run) Seconds {
	last := len(runs) - 1
	var was, is Seconds
	for r, run := range runs[:last] {
		if !run.timed() || !runs[last].timed() {
			continue
		}
		for _, c := range sharedBy(components, r, last) {
			was, is = max(was, c.Runs[r].At), max(is, c.Runs[last].At)
		}
	}
	return is - was
}
