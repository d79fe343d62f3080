package logs

import (
	"fmt"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

const (
	// maxHeld is how many bytes of evidence may wait for something to name the year. They wait in memory.
	maxHeld = 4 << 20
	// maxHeldForZone is how many may wait for the zone in one log.
	maxHeldForZone = 256 << 10
	// maxServiceLines is how many of a log's Services are compared with saved objects.
	maxServiceLines = 256
	// zoneSlack is how far in the future a line may seem to be, because its zone is not known.
	zoneSlack = 24 * time.Hour
)

// calendar is what the inputs together know about the year.
type calendar struct {
	// anchor is a time that one of them named in full.
	anchor time.Time
	// jobStart is when a CI job began. It counts only if no log of the cluster names a year.
	jobStart time.Time
	// parked are logs that ended without naming a year or a zone. Another input may yet do so.
	parked []*log
	// held is the size of all lines that are waiting.
	held int
	// placings has what saved objects have told of each origin. unplaced are the logs that were read as UTC for lack of that.
	placings map[string]placing
	unplaced []*log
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
	// services are the first that the log shows.
	services []serviceLine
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

// awaitsObjects reports whether objects or audit logs that are still to come could tell the log's zone.
func (l *log) awaitsObjects() bool {
	d := &l.dating
	return l.opts.Objects != nil && !d.zoned && !d.local && !l.origin.Etcd && !l.held.last.Zoned
}

// placeByObjects notes what the objects tell of the log. That holds for the other files of its origin too.
func (l *log) placeByObjects() {
	if found, ok := l.beside.place(l.dating.services); ok && l.awaitsObjects() && len(l.calendar.placings) < MaxOrigins {
		if l.calendar.placings == nil {
			l.calendar.placings = map[string]placing{}
		}
		l.calendar.placings[l.origin.Name] = found
	}
}

// settleZone takes the zone from saved objects, if the log has not told it.
func (l *log) settleZone() {
	l.placeByObjects()
	d := &l.dating
	switch found, ok := l.calendar.placings[l.origin.Name]; {
	case d.zoned || d.local:
	case ok:
		d.zoned, d.clock.Zone = true, found.zone
	case l.awaitsObjects() && len(d.services) > 0 && len(l.calendar.unplaced) < MaxOrigins:
		l.calendar.unplaced = append(l.calendar.unplaced, l)
	}
}

// checkZones warns of the logs that were too long to wait for the objects that tell their zone.
func (r *reader) checkZones() {
	for _, l := range r.calendar.unplaced {
		if found, ok := r.beside.place(l.dating.services); ok && (found.zone != 0 || found.near.Sub(l.dating.near).Abs() > halfYear) {
			r.warnAt(l.path, 0, "saved objects or an audit log show that it was read in the wrong time zone or year; name those before it")
		}
	}
}

const halfYear = 180 * day

// settleYear sets the clock for a log's first line. What the log or its wrapper says outranks --year, and that outranks the other
// inputs, which may be from another day. A CI job is the last of those, since it may have printed an old log. With none of them, it is
// the latest year in which the log is not in the future: a file's own time says only when it was copied.
func (r *reader) settleYear(d *dating, origin string, first, last logfmt.Stamp) {
	switch placed, isPlaced := r.calendar.placings[origin]; {
	case d.known:
		r.calendar.anchor = d.near
	case r.opts.Year != 0:
		d.near = first.In(r.opts.Year)
	case isPlaced:
		d.near = placed.near
	case !r.calendar.anchor.IsZero():
		d.near = r.calendar.anchor
	case !r.beside.latest.IsZero():
		d.near = r.beside.latest
		d.clock.Near(d.near)
		if at := time.UnixMicro(d.clock.UnixMicro(first)); at.After(r.opts.Now.Add(zoneSlack)) {
			d.near = at.AddDate(-1, 0, 0)
		}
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
	if assumed := time.UnixMicro(l.last).UTC(); assumed.Sub(named).Abs() > halfYear {
		l.warnAt(l.path, number, fmt.Sprintf(
			"this line is from %d, but the log had been taken to be from %d; give its first year with --year", named.Year(), assumed.Year()))
	}
}

func (r *reader) settleParked() {
	parked := r.calendar.parked
	r.calendar.parked = nil
	for _, l := range parked {
		l.placeByObjects()
	}
	for _, l := range parked {
		l.release()
		l.finish()
	}
}
