package logs

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Consoles, gcloud, Loki and journalctl -r give the newest line first. Until a section is known to run forward, its
// lines are spooled, and if it turns out to run backward, they are read from the end.

const (
	// longStep is more than lines that were written together are apart, and more than a console's sort key hides.
	longStep = 2 * time.Second
	// sureSteps is how many long steps forward, with none back, settle the order.
	sureSteps = 5
)

// order gathers what shows whether a section runs forward or backward.
type order struct {
	// forward is true once lines are read as they come.
	forward bool
	// The steps are those between records of one writer and format.
	steps, longSteps votes
	// records has a vote for each record of several lines, whose first line comes either before or after the others.
	records votes
	// opener is what the last line would share with the next line of its record, and continuation with the one before.
	opener, continuation link
}

type votes struct{ forward, backward int }

func (v *votes) add(forward bool) {
	if forward {
		v.forward++
	} else {
		v.backward++
	}
}

// link is the number of a trace, or blockLink for a value of several lines. It is empty for any other line.
type link string

const blockLink link = "block"

func traceLink(text []byte) link {
	rest, isTrace := bytes.CutPrefix(text, []byte("Trace["))
	number, _, _ := bytes.Cut(rest[:min(len(rest), len("4294967295]"))], []byte("]"))
	if !isTrace {
		return ""
	}
	return link(number)
}

func (o *order) sawRecord(from *stream, e *logfmt.Entry) {
	at := wallClock(e.Stamp)
	if last := from.lastTimes[e.Format]; last != 0 && at != last {
		// A step of more than half a year is a short one across New Year.
		step := at - last
		forward := (step > 0) == (step.Abs() < 6*31*day)
		o.steps.add(forward)
		if step.Abs() >= longStep {
			o.longSteps.add(forward)
		}
	}
	from.lastTimes[e.Format] = at

	var opener link
	if e.Continues() {
		opener = blockLink
	} else if e.Format == logfmt.Klog && string(e.File) == "trace.go" {
		opener = traceLink(e.Message())
	}
	if opener != "" && opener == o.continuation {
		o.records.backward++
	}
	o.opener, o.continuation = opener, ""
}

func (o *order) sawLooseText(text []byte) {
	// journalctl indents the further lines of a message, and keeps them in order.
	indented := bytes.TrimLeft(text, " ")
	continuation := traceLink(indented)
	if bytes.HasPrefix(indented, []byte("\t")) {
		continuation = blockLink
	}
	if continuation != "" && continuation == o.opener {
		o.records.forward++
	}
	o.opener, o.continuation = "", continuation
}

// wallClock gives stamps of one format an order, except across New Year, without the cost of a calendar.
func wallClock(s logfmt.Stamp) time.Duration {
	return time.Duration(s.Month*31+s.Day)*day + s.Clock
}

// backward also takes lines that were sorted by a coarse time, and so run forward within each second or minute.
func (o *order) backward() bool {
	const few = 3
	return o.steps.backward > o.steps.forward || (o.longSteps.backward >= few && o.longSteps.backward > 2*o.longSteps.forward)
}

// shuffled reports whether the lines go far back about as often as they go far ahead.
func (o *order) shuffled() bool {
	fewer, more := min(o.longSteps.forward, o.longSteps.backward), max(o.longSteps.forward, o.longSteps.backward)
	return fewer >= sureSteps && 2*fewer > more
}

// postpone spools a line. It leads if it is the first of its record, or stands alone.
func (s *section) postpone(from *stream, wrapper *logfmt.Line, text []byte, number int, leads bool) {
	full := s.spool.add(spooledLine{stream: from.index, number: number, leads: leads, text: text, wrapper: *wrapper})
	o := &s.order
	switch sure := o.longSteps.forward >= sureSteps && o.longSteps.backward == 0; {
	case (sure || (full && s.spool.inMemory())) && !o.backward():
		s.settleOrder()
	case full:
		if err := s.spool.spill(); err != nil {
			s.stop(fmt.Errorf("it has the newest line first, and cannot be turned round: %w", err))
		}
	}
}

// settleOrder reads the spooled lines.
func (s *section) settleOrder() {
	o := &s.order
	if o.forward {
		return
	}
	o.forward = true
	var err error
	switch {
	case !o.backward():
		err = s.spool.replay(false, s.read)
	case o.records.forward > o.records.backward:
		err = s.readRecordsBackward()
	default:
		err = s.spool.replay(true, s.read)
	}
	if err != nil {
		s.stop(fmt.Errorf("reading back a temporary file: %w", err))
	}
	if o.shuffled() && slices.ContainsFunc(s.streams, (*stream).hasLog) {
		s.warnAt(s.path, 0, "its lines are in no order of time, so restarts and slow requests may be misread; export it sorted by time")
	}
}

// hasLog reports whether it seems to be an apiserver's or an etcd's.
func (s *stream) hasLog() bool {
	return s.etcd != nil || (s.apiServer != nil && s.apiServer.author.likely())
}

// readRecordsBackward is for records that come newest first, but have their own lines in order.
func (s *section) readRecordsBackward() error {
	const longestRecord = 1000
	var further []spooledLine
	return s.spool.replay(true, func(line *spooledLine) {
		if !line.leads {
			line.text = bytes.Clone(line.text)
			further = append(further, *line)
			if len(further) > 2*longestRecord {
				further = slices.Delete(further, 0, longestRecord)
			}
			return
		}
		s.read(line)
		for i := range slices.Backward(further) {
			s.read(&further[i])
		}
		further = further[:0]
	})
}

func (s *section) read(line *spooledLine) {
	if from := s.streams[line.stream]; line.leads && s.entry.Parse(line.text) {
		s.readRecord(from, &line.wrapper, line.text, line.number)
	} else {
		s.readLooseText(from, &line.wrapper, line.text, line.number)
	}
}
