// Package migrate brings what an earlier release stored to its present form, so that no other package needs to know of
// earlier releases. It is applied to each checkpoint and report as that is read.
//
// Stored data does not name the release that wrote it. So each step knows old data by its shape, and leaves all other
// data alone.
//
// testdata has a folder for each release, with what its programs stored. Those files stand for what users have, so they
// are never edited or recorded again.
package migrate

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/parse/signal"
	"github.com/bootreport/bootreport/internal/source/apimetrics"
)

// Report migrates a report in place.
func Report(report *v1alpha1.ClusterBootstrapReport) {
	// 1c314ee blamed installs even for an episode whose time is not known.
	for i := range report.Status.Etcd.Episodes {
		if episode := &report.Status.Etcd.Episodes[i]; episode.Approximate {
			episode.Installing = nil
		}
	}
	findRoots(&report.Status)
}

// findRoots completes a status of 958ce86, which had neither stuck nor InstallsHealthy, and was stuck on each blocked workload.
func findRoots(status *v1alpha1.ClusterBootstrapReportStatus) {
	if len(status.Stuck) > 0 || status.Coverage.ListsOnlyJudged() || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionInstallsHealthy) != nil {
		return
	}
	for _, w := range status.Workloads {
		if w.State != v1alpha1.WorkloadBlocked {
			continue
		}
		root := v1alpha1.Stuck{Root: w.Name, Cause: v1alpha1.StuckCause(w.Cause), Detail: w.Detail}
		if n := len(w.Phases); n > 0 && w.Phases[n-1].Cause == w.Cause && w.Phases[n-1].To == nil {
			root.Since = new(w.Phases[n-1].From)
		}
		if len(status.Stuck) < v1alpha1.MaxStuck {
			status.Stuck = append(status.Stuck, root)
		} else {
			status.Omitted.Stuck++
		}
	}
}

// Checkpoint migrates the state in a checkpoint in place.
func Checkpoint(state *observer.State) {
	state.BlindSpots = slices.DeleteFunc(state.BlindSpots, isFalseAlarm)
	for i := range state.Baselines {
		nameProcess(&state.Baselines[i])
	}
	for key, position := range state.Positions {
		setStartStep(&position.Parser)
		state.Positions[key] = position
	}
}

// isFalseAlarm finds the blind spot that 1c314ee saved if it got its permissions late on a first install. Where history
// really was missing, it saved another message.
func isFalseAlarm(spot v1alpha1.BlindSpot) bool {
	return strings.HasPrefix(spot.Message, "The history from before the operator's last start is missing")
}

// nameProcess completes a baseline of 1c314ee, which knew a process only by its start time. Nor did it save whether the
// slow requests so far had a time, so they are taken to have none.
func nameProcess(b *apimetrics.Baseline) {
	if b.Process == "" {
		b.Process = strconv.FormatFloat(b.Started, 'f', -1, 64)
		b.StartedAt = time.UnixMilli(int64(math.Round(b.Started * 1000))).UTC()
		b.BlindUntil = b.At
	}
}

// setStartStep says how far a starting apiserver's log had been read. For 1c314ee every start began with the line of the
// version. Without the step, the next line of the same start would count as a second start.
func setStartStep(parser *signal.State) {
	const versionLine = 3 // As signal stores it.
	if parser.Process.Phase == "Starting" && parser.Process.Step == 0 {
		parser.Process.Step = versionLine
	}
}
