package controller

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

const (
	// A webhook can hold a write, and with it a worker, for half a minute. So writes that change no condition may use
	// only half of the workers, and a gate always finds a free one. Each write holds several copies of a status in memory.
	workers, maxRoutineWrites = 16, 8
	routineWriteRetry         = 500 * time.Millisecond

	// reservedForNews is the part of the budget that counts alone may not use. It holds an overview and dozens of gates.
	reservedForNews = burstBytes / 2

	// minInstalling lets a series of short installs shut a report once. Each opening costs a list of every pod and release.
	minInstalling = 5 * time.Second

	budgetUsedUp = "the write budget is used up"
)

// situation is everything that a plan depends on.
type situation struct {
	now time.Time
	// stored is the status that the report has, and judged is the one that the evidence supports.
	stored, judged *reportStatus
	judgedBytes    int

	// firstVerdict is true until this process has judged the report's current generation and request after a resync.
	firstVerdict bool
	// resynced is true if a resync confirms the evidence.
	resynced bool
	// withheld is true if a condition would have turned True after a resync.
	withheld bool
	// sameHistory is true if the stored status is our own, and the history has had no news since we wrote it.
	sameHistory bool
	// waitsForInstalls is true if the report's readyWhen names InstallsHealthy.
	waitsForInstalls bool
	// readingInstalls is true until this process has followed every chain to its end.
	readingInstalls bool

	pacing         pacing
	budgetBalance  float64
	writesInFlight int
}

type action string

const (
	doNothing     action = "do nothing"
	waitForResync action = "wait for a resync"
	writeLater    action = "write later"
	writeNow      action = "write now"
)

// decision is what to do about one report.
type decision struct {
	action action
	change change
	// why says why a change is not written now.
	why string
	// writeAt is the time for writeLater.
	writeAt time.Time
	// needsResync can go with any action: a False is written while another condition waits to turn True.
	needsResync bool
	// paidAt is set if the budget must be charged for this write. It is when the budget has earned those bytes.
	paidAt time.Time
}

// plan decides whether and when to write a status. It is pure.
func plan(s situation) decision {
	d := decision{change: s.change(), needsResync: !s.resynced && (s.firstVerdict || s.withheld)}
	switch {
	case d.needsResync && s.mustWaitForBudget(d.change):
		// A resync now would be too old by the time of the write.
		d.action, d.writeAt, d.why, d.needsResync = writeLater, s.pacing.paidAt, budgetUsedUp, false
	case d.needsResync && d.change <= countChange && s.now.Before(s.installingUntil()):
		d.action, d.writeAt, d.why, d.needsResync = writeLater, s.installingUntil(), "an install has just ended, and another may follow", false
	case d.needsResync && !s.mustCorrectNow():
		d.action, d.why = waitForResync, "a first verdict, and any condition that turns True, need a fresh resync"
	case d.change == noChange:
		d.action = doNothing
	case d.change < conditionChange && s.readingInstalls && len(s.stored.Stuck) > 0:
		d.action, d.why = doNothing, "its messages would lose their root while the installs are being read"
	case d.change == countChange && s.sameHistory && !workloadRecovered(s.stored, s.judged) && !onlyInstallBeganOrEnded(s.stored, s.judged):
		d.action, d.why = doNothing, "the history has no news, so counts and times go out with the next change"
	default:
		return s.schedule(d)
	}
	return d
}

// change paces the beginning and the end of an install like a count, unless the report waits for installs. On a busy cluster
// they would otherwise rewrite every report, and use up the budget that a gate needs to open again.
func (s situation) change() change {
	if !s.waitsForInstalls && onlyInstallBeganOrEnded(s.stored, s.judged) {
		return max(countChange, classify(s.stored, withInstallsOf(s.judged, s.stored)))
	}
	return classify(s.stored, s.judged)
}

// mustWaitForBudget reports whether a write is waiting for the budget, and no result of a resync could make it urgent.
func (s situation) mustWaitForBudget(c change) bool {
	return s.pacing.paidAt.After(s.now) && c < urgentChange && s.stored.FirstReadyAt != nil
}

// installingUntil is when a report that an install has shut may be Ready again. It is zero for any other report.
func (s situation) installingUntil() time.Time {
	installs := installsHealthy(s.stored)
	if s.firstVerdict || !s.waitsForInstalls || s.stored.FirstReadyAt == nil || installs.Reason != v1alpha1.ReasonInstalling {
		return time.Time{}
	}
	return installs.LastTransitionTime.Add(minInstalling)
}

// mustCorrectNow reports whether the stored status must be corrected without waiting for a resync.
func (s situation) mustCorrectNow() bool {
	if s.firstVerdict {
		// Unknown may only mean that the sources have just started, and a restart must not shut a healthy gate.
		return turnsFalse(s.stored, s.judged)
	}
	return stopsBeingTrue(s.stored, s.judged)
}

// schedule gives a change that is worth writing its time. The first delay that applies wins.
func (s situation) schedule(d decision) decision {
	later := func(at time.Time, why string) decision {
		d.action, d.writeAt, d.why = writeLater, at, why
		return d
	}
	// A webhook that refuses our write logs a failure, which must not bring on the next try.
	if s.pacing.retryAt.After(s.now) {
		return later(s.pacing.retryAt, "the last write failed")
	}

	paidAt := s.pacing.paidAt
	if paidAt.IsZero() {
		if at := s.pacing.nextCountWriteAt(); d.change == countChange && at.After(s.now) {
			return later(at, "only counts changed, and the last write was recent")
		}
		if d.change == countChange && s.budgetBalance < reservedForNews {
			return later(s.now.Add(minCountSpacing), "only counts changed, and the write budget is kept for news")
		}
		missingBytes := max(float64(s.judgedBytes)-s.budgetBalance, 0)
		paidAt = s.now.Add(time.Duration(missingBytes / bytesPerSecond * float64(time.Second)))
		d.paidAt = paidAt
	}
	if d.change < urgentChange && paidAt.After(s.now) {
		return later(paidAt, budgetUsedUp)
	}
	if d.change < conditionChange && s.writesInFlight >= maxRoutineWrites {
		return later(s.now.Add(routineWriteRetry), "other writes are slow, and the remaining workers are kept for conditions")
	}
	d.action = writeNow
	return d
}
