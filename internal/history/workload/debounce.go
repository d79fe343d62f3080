package workload

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// debounce decides which changes of a workload's state are news. On an old cluster pods restart and scale all day, and each
// write is a new revision of every report in etcd.
type debounce struct {
	last, reported Condition
	// since is when its state last changed.
	since time.Time
	// crashes counts how often it has begun to crash, with no long calm in between.
	crashes int
	// hold is how long it must stop crashing to be listed as it is. It is zero unless it flaps.
	hold time.Duration
	// nextHold grows each time that a hold was too short.
	nextHold time.Duration
	// trouble is what it was last blocked on.
	trouble Condition
	// dueAt is when time alone will change what is listed.
	dueAt time.Time
}

const (
	// calmTime is how long a state must last to be news, unless it is a failure or the end of one.
	calmTime = 30 * time.Second
	// longCalm makes the next crash a first one.
	longCalm = 15 * time.Minute
)

// flaps reports whether it keeps failing and recovering.
func (p *debounce) flaps() bool { return p.hold > 0 }

// forgetCrashes is for a workload that has a new template, which may be the fix.
func (p *debounce) forgetCrashes() { p.crashes, p.hold, p.nextHold = 0, 0, 0 }

// steady takes the present condition, and the crash loop that the pods show, or nil. It returns the condition to list,
// which stays Blocked between crashes, and whether that is news.
func (p *debounce) steady(condition Condition, loop *crashLoop, now time.Time) (listed Condition, news bool) {
	if p.last.State == "" {
		p.reported = condition
	}
	p.follow(condition, now)
	listed = condition
	var listedUntil time.Time
	switch {
	case p.flaps():
		listed, listedUntil = p.trouble, p.since.Add(p.hold)
	case loop != nil && !condition.Fails:
		listed, listedUntil = conditionIn(loop.Wait), loop.until
	}
	failure := listed.State == v1alpha1.WorkloadBlocked || p.reported.State == v1alpha1.WorkloadBlocked
	news = listed != p.reported && (failure || now.Sub(p.since) >= calmTime)
	if news {
		p.reported = listed
	}
	switch {
	case listed != p.reported:
		p.dueAt = p.since.Add(calmTime)
	case listed != condition:
		p.dueAt = listedUntil
	default:
		p.dueAt = time.Time{}
	}
	return listed, news
}

func (p *debounce) follow(condition Condition, now time.Time) {
	blocked, wasBlocked := condition.State == v1alpha1.WorkloadBlocked, p.last.State == v1alpha1.WorkloadBlocked
	crashing := blocked && condition.Cause == v1alpha1.WaitCrashLoop
	switch calm := now.Sub(p.since); {
	case blocked && !crashing, !wasBlocked && calm >= longCalm:
		p.forgetCrashes()
	case !wasBlocked && p.flaps() && calm >= p.hold:
		p.hold, p.nextHold = 0, min(4*p.hold, longCalm)
	}
	if crashing && !wasBlocked {
		p.crashes++
		if p.crashes > 1 {
			p.hold = max(p.hold, p.nextHold, calmTime)
		}
	}
	if blocked {
		p.trouble = condition
	}
	if condition.State != p.last.State {
		p.since = now
	}
	p.last = condition
}
