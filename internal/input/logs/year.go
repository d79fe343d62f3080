package logs

import (
	"fmt"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

const (
	// maxHeld is how many bytes of evidence may wait for something to name the year.
	maxHeld = 4 << 20
	// maxHeldForZone is how many may wait for the zone in one log.
	maxHeldForZone = 256 << 10
	// zoneSlack is how far in the future a line may seem to be, because its zone is not known.
	zoneSlack = 24 * time.Hour
)

// calendar is what the inputs together know about the year.
type calendar struct {
	// anchor is a time that one of them named in full.
	anchor time.Time
	// jobStart is when a CI job began. It counts only if no log of the cluster names a year.
	jobStart time.Time
	// parked are logs that ended without naming a year. Another may yet do so.
	parked []*log
	// held is the size of all lines that are waiting.
	held int
}

// dating is what one log knows about its year and its zone.
type dating struct {
	clock logfmt.Clock
	// known is true once the log or its wrapper has named a time, which is then near.
	known bool
	near  time.Time
	// guessed is true if the log is being read without.
	guessed bool
	// zoned is true if a wrapper has told the zone, and local if another logger of the same process has.
	zoned, local bool
	// text is true once a klog text line has been seen.
	text bool
	// minute is that of the last wrapper looked at.
	minute logfmt.Stamp
}

// fromWrapper follows a wrapper's stamps, once a minute: that is often enough for a change to summer time.
func (d *dating) fromWrapper(e *logfmt.Entry, wrapper *logfmt.Line) {
	minute := logfmt.Stamp{Date: wrapper.Stamp.Date, Clock: wrapper.Stamp.Clock.Truncate(time.Minute)}
	if minute == d.minute || e.Stamp.Zoned {
		return
	}
	d.minute, d.known, d.near = minute, true, wrapper.Stamp.In(wrapper.Stamp.Year)
	if wrapper.Stamp.Month == 0 {
		d.near = e.Stamp.In(wrapper.Stamp.Year)
	}
	d.clock.Near(d.near)
	if wrapper.Prompt && d.clock.Sync(e.Stamp, d.near) {
		d.zoned = true
	}
}

// fromRecord looks for the year in a record: a JSON line has it, and so has a trace.
func (d *dating) fromRecord(e *logfmt.Entry) {
	if !d.known {
		d.near, d.known = dateOf(e)
	}
}

// namesZone reports whether a record gives its process's local time together with the zone, as klog does not.
func namesZone(e *logfmt.Entry) bool {
	const epoch = 1970
	return (e.Format == logfmt.Zap || e.Format == logfmt.Logrus) && e.Stamp.Zoned && e.Stamp.Year != epoch
}

// fromLocalTime takes the year and the zone from a record that namesZone. A log that is being read without a zone goes
// on so, or its times would jump.
func (l *log) fromLocalTime(stamp logfmt.Stamp) {
	d := &l.dating
	if d.zoned || (l.parser != nil && !d.local) {
		return
	}
	d.local, d.clock.Zone = true, stamp.Zone
	if !d.known {
		d.known, d.near = true, stamp.In(stamp.Year)
	}
}

func dateOf(e *logfmt.Entry) (time.Time, bool) {
	if e.Stamp.Year != 0 {
		return e.Stamp.In(e.Stamp.Year), true
	}
	return signal.DateIn(e)
}

// time returns a record's Unix time in microseconds.
func (d *dating) time(e *logfmt.Entry) int64 {
	switch {
	case e.Format == logfmt.Klog:
		d.text = true
	case d.text && !d.zoned && !d.local && namesZone(e):
		// The lines of the etcd client and of k3s are on the same wall clock as the klog lines around them, and must stay among them even
		// if those are being read in the wrong zone or year.
		stamp := e.Stamp
		stamp.Year, stamp.Zoned = 0, false
		return d.clock.UnixMicro(stamp)
	}
	return d.clock.UnixMicro(e.Stamp)
}

// settleYear sets the clock for a log's first line.
func (r *reader) settleYear(d *dating, first, last logfmt.Stamp) {
	switch {
	case d.known:
		r.calendar.anchor = d.near
	case r.opts.Year != 0:
		d.near = first.In(r.opts.Year)
	case !r.calendar.anchor.IsZero():
		d.near = r.calendar.anchor
	case !r.calendar.jobStart.IsZero():
		d.near = r.calendar.jobStart
	default:
		year := latestYear(last, r.opts.Now)
		if first.Month > last.Month+1 {
			year--
		}
		d.near = first.In(year)
	}
	d.guessed = !d.known
	d.clock.Near(d.near)
}

// latestYear returns the last year in which the stamp has been. For 29 February that is a leap year.
func latestYear(stamp logfmt.Stamp, now time.Time) int {
	year := now.Year() + 1
	for stamp.In(year).After(now.Add(zoneSlack)) || (stamp.Month == 2 && stamp.Day == 29 && year%4 != 0) {
		year--
	}
	return year
}

// checkGuess warns if a log names its year only after a guess had to be made, and the guess was wrong.
func (l *log) checkGuess(e *logfmt.Entry, number int) {
	named, ok := dateOf(e)
	if !ok {
		return
	}
	l.dating.guessed = false
	if assumed := time.UnixMicro(l.last).UTC(); assumed.Sub(named).Abs() > 180*24*time.Hour {
		l.warnAt(l.path, number, fmt.Sprintf(
			"this line is from %d, but the log had been taken to be from %d; give its first year with --year", named.Year(), assumed.Year()))
	}
}

func (r *reader) settleParked() {
	parked := r.calendar.parked
	r.calendar.parked = nil
	for _, l := range parked {
		l.release()
		l.finish()
	}
}
