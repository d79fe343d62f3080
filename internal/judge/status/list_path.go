package status

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/judge/criticalpath"
	"github.com/bootreport/bootreport/internal/phrase"
)

// findPath also returns a simulator if the path has ended.
func (l lister) findPath() ([]criticalpath.Segment, *criticalpath.Simulator) {
	if l.Workloads == nil {
		return nil, nil
	}
	period := criticalpath.Period{Since: cmp.Or(l.Spec.Since, &metav1.Time{}).Time, Until: cmp.Or(l.Spec.Until, &metav1.Time{}).Time}
	if c := l.Command; c != nil {
		period.Until, period.IsOneInstall, period.WaitedOnlyUntil = c.EndedAt.Time, true, c.ExitStatus != nil && *c.ExitStatus == 0
	}
	schedule := l.Placement.Schedule(period, l.WebhookOutages)
	around := criticalpath.ClusterTimes{Now: evidence.Earliest(l.ClusterNow.Truncate(time.Second), period.Until)}
	if processes := l.History.Processes; len(processes) > 0 && processes[0].FirstBoot {
		around.Started, around.Serving = processes[0].Started, processes[0].Serving
	}
	path := schedule.Path(around)
	return path, schedule.Simulator(path, period.Until)
}

// noteForgotten says so if the path leaves out most of the workloads that were created by its end.
func (l lister) noteForgotten(path []criticalpath.Segment) {
	if len(path) == 0 || l.Command != nil || l.Workloads.IsExcerpt {
		return
	}
	var all, forgotten int
	for _, w := range l.Workloads.Workloads {
		if l.InPeriod(w.CreatedAt, w.CreatedAt) && !w.CreatedAt.After(path[len(path)-1].To) {
			all++
			if w.Install.Forgotten {
				forgotten++
			}
		}
	}
	if 2*forgotten > all {
		// Counts would make each new workload a change that is written at once.
		l.addBlindSpot(v1alpha1.BlindRolloutsForgotten, "For most workloads the objects no longer show the first rollout, as "+
			"after a reboot or a restart of their pods. The path has only the others, so it may not be that of the cluster's bootstrap.")
	}
}

func (l lister) listSavings(path []criticalpath.Segment, simulator *criticalpath.Simulator) {
	if simulator == nil {
		return
	}
	for _, s := range simulator.Savings(path, v1alpha1.MaxSavings) {
		l.Status.Savings = append(l.Status.Savings, v1alpha1.Saving{Delay: s.Delay, SavingSeconds: wholeSeconds(s.Length), SavingIsUpperBound: s.IsUpperBound})
	}
}

func wholeSeconds(d time.Duration) int64 { return int64(d.Round(time.Second) / time.Second) }

// listPath gives the path at most about a quarter of the status. It cannot be cut like the other lists, since it has no holes.
func (l lister) listPath(path []criticalpath.Segment) {
	const bytesPerSegment = 4 * 250
	path = criticalpath.NameSteps(l.coverCommand(path), l.Steps)
	short := criticalpath.Shorten(path, min(v1alpha1.MaxPathSegments, DefaultMaxBytes/bytesPerSegment+2))
	l.Status.Omitted.CriticalPath = int64(len(path) - len(short))
	for _, s := range short {
		out := s.Described()
		out.From, out.To, out.Detail = apitime.Of(s.From), apitime.Of(s.To), phrase.Plain(s.Detail, v1alpha1.MaxDetailLength)
		if s.Workload != nil {
			out.Component = l.Grouping.ComponentOf(s.Workload)
		}
		if out.To.After(out.From.Time) {
			l.Status.CriticalPath = append(l.Status.CriticalPath, out)
		}
	}
}
