package logs

import (
	"bytes"
	"cmp"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// held is the lines of a log that cannot be read yet.
type held struct {
	lines []heldLine
	size  int
	// matters is true if the last record was kept.
	matters bool
	// first and last are the stamps of all records, kept or not.
	first, last logfmt.Stamp
}

type heldLine struct {
	text []byte
	// number is 0 for a line that continues a record.
	number int
	pid    int
	// mark stands in for a line.
	mark *mark
	// zone is what a wrapper had told by then, if zoned. Summer time may change it before the line is read.
	zone  time.Duration
	zoned bool
}

func (h *heldLine) setZone(clock *logfmt.Clock) {
	if h.zoned {
		clock.Zone = h.zone
	}
}

// mark is a record that matters only for its time: the last before a pause, or before the process ended.
type mark struct {
	stamp logfmt.Stamp
	// ending, if there is one, came after this much more time.
	ending *signal.Ending
	after  time.Duration
	pid    int
}

func (l *log) hold(e *logfmt.Entry, text []byte, number int) {
	h := &l.held
	if h.last.Month != 0 && wallClock(e.Stamp)-wallClock(h.last) > startBurst {
		// Of several pauses with nothing between them that matters, only the last can be the one before a start.
		if n := len(h.lines); n > 0 && h.lines[n-1].mark != nil && h.lines[n-1].mark.ending == nil {
			h.lines[n-1].mark.stamp = h.last
		} else {
			l.keep(heldLine{mark: &mark{stamp: h.last}})
		}
	}
	if service := signal.ServiceIn(e); service != "" && len(l.dating.services) < maxServiceLines {
		l.dating.services = append(l.dating.services, serviceLine{service, e.Stamp})
	}
	h.first, h.last = cmp.Or(h.first, e.Stamp), e.Stamp
	h.matters = signal.Matters(e, l.origin.Etcd)
	if h.matters {
		l.keep(heldLine{text: text, number: number, pid: e.PID})
	}
}

func (l *log) keep(line heldLine) {
	const overhead = 64
	line.text, line.zone, line.zoned = bytes.Clone(line.text), l.dating.clock.Zone, l.dating.zoned
	l.held.lines = append(l.held.lines, line)
	l.held.size += len(line.text) + overhead
	l.calendar.held += len(line.text) + overhead
}

func (l *log) drop() {
	l.calendar.held -= l.held.size
	l.held.lines, l.held.size = nil, 0
}

// stopWaiting releases the log if all is known, and gives up waiting if there is no more room.
func (l *log) stopWaiting() {
	d := &l.dating
	zoneKnown := d.zoned || d.local || l.origin.Etcd || (l.held.size > maxHeldForZone && !l.awaitsObjects())
	if l.author.proven && d.known && zoneKnown {
		l.release()
		return
	}
	if l.calendar.held <= maxHeld {
		return
	}
	switch l.settleParked(); {
	case l.calendar.held <= maxHeld:
	case l.author.likely():
		l.release()
	default:
		l.drop()
	}
}

// release reads the held lines, in the best year that is known by now.
func (l *log) release() {
	l.settleZone()
	l.settleYear(&l.dating, l.origin.Name, l.held.first, l.held.last)
	clock, latestZone := &l.dating.clock, l.dating.clock.Zone
	if len(l.held.lines) > 0 {
		l.held.lines[0].setZone(clock)
	}
	l.begin(clock.UnixMicro(l.held.first))
	var e logfmt.Entry
	for _, line := range l.held.lines {
		line.setZone(clock)
		switch {
		case line.mark != nil:
			l.reach(clock.UnixMicro(line.mark.stamp))
			if line.mark.ending != nil {
				l.endsAfter(*line.mark.ending, line.mark.after, line.mark.pid)
			}
		case line.number > 0 && e.Parse(line.text):
			e.PID = line.pid
			l.parse(&e, line.number)
		default:
			l.parser.Continue(line.text)
		}
	}
	clock.Zone = latestZone
	l.reach(clock.UnixMicro(l.held.last))
	l.drop()
}
