package logs

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

const (
	// MaxOrigins is how many apiservers and etcd members one Read may find. No one cluster has more, and the ledger keeps no more logs.
	MaxOrigins = 256

	// disorder is how far back a line may step because concurrent requests wrote it. A longer step may begin a second
	// copy of what has been read.
	disorder = 250 * time.Millisecond
	// jump is a step back so long that what the parser knows of the process no longer holds.
	jump = time.Minute
	// startBurst is the longest that a process logs before the line by which its start is known.
	startBurst = 5 * time.Second

	// maxWaitingFacts bounds the memory of the facts that wait to learn whether their log is a copy of another.
	maxWaitingFacts = 20_000
)

// log is the lines of one apiserver or etcd member in one file. Until it is known to be one, and the year is known, the
// lines that matter are held.
type log struct {
	*reader
	path   string
	stream *stream
	// capture is that of the input that it is in.
	capture *capture
	origin  evidence.Origin
	// pod is true if the origin's name is a pod's.
	pod bool
	// unconfirmed is true while it may yet turn out to be a copy of an earlier log, whose name its facts must then bear.
	unconfirmed bool
	waiting     []evidence.Fact

	// The parser is nil until the author and the dating are known.
	author author
	dating dating
	held   held
	parser *signal.Parser

	// The times are Unix microseconds.
	first, last, previous int64
	// burst is the first of the latest lines, which may be a new process's, and beforeBurst is the line before them, or 0.
	burst, beforeBurst, reached int64
	// wrapperClock is the time of day that the last record's wrapper gave, or 0.
	wrapperClock time.Duration
	// keys are those of the facts since the last step back.
	keys []uint64
	// recordLine is where the last record that matters began.
	recordLine           int
	unfinished, misnamed tally
}

// newLog returns a log for an origin whose name is the one to use if the stream has none.
func (s *section) newLog(from *stream, origin evidence.Origin) *log {
	origin.Name = cmp.Or(from.name, origin.Name)
	l := &log{
		reader: s.reader, path: s.path, stream: from, capture: s.capture, origin: origin, pod: from.pod,
		author: author{
			proven: origin.Etcd || from.role == roleAPIServer, allInOne: allInOne(from.name), named: strings.Contains(from.name, "apiserver"),
			foreign: from.doubtful,
		},
		first: math.MaxInt64, last: math.MinInt64, previous: math.MinInt64,
	}
	if !origin.Etcd && from.localTime.Zoned {
		l.fromLocalTime(from.localTime)
	}
	return l
}

// record takes the first line of a record.
func (l *log) record(e *logfmt.Entry, text []byte, wrapper *logfmt.Line, number int) {
	if wrapper.Stamp.Year != 0 {
		l.dating.fromWrapper(e, wrapper)
	}
	l.wrapperClock = timeOfDay(wrapper)
	// Only syslog gives an ID to the lines of all loggers, and to those with no header.
	e.PID = cmp.Or(wrapper.PID, e.PID)
	if l.parser != nil {
		if l.dating.guessed {
			l.checkGuess(e, number)
		}
		l.parse(e, number)
		return
	}
	l.dating.fromRecord(e)
	if !l.author.proven {
		l.author.saw(e)
	}
	l.hold(e, text, number)
	l.stopWaiting()
}

// more takes a line that continues a record.
func (l *log) more(text []byte) {
	if l.parser != nil {
		l.parser.Continue(text)
	} else if l.held.matters {
		l.keep(heldLine{text: text})
		l.stopWaiting()
	}
}

const day = 24 * time.Hour

func timeOfDay(wrapper *logfmt.Line) time.Duration {
	if wrapper.SyslogClock != 0 || wrapper.Stamp.Month == 0 {
		return wrapper.SyslogClock
	}
	return wrapper.Stamp.Clock % day
}

// ends takes the end of the process, from a line that has no time but its wrapper's.
func (l *log) ends(ending signal.Ending, wrapper *logfmt.Line) {
	var after time.Duration
	if clock := timeOfDay(wrapper); clock != 0 && l.wrapperClock != 0 {
		// The wrapper's clock may have passed midnight, or stepped back a little.
		after = max(0, (clock-l.wrapperClock+day+jump)%day-jump)
	}
	switch {
	case l.parser != nil:
		l.endsAfter(ending, after, wrapper.PID)
	case l.held.last.Month != 0:
		l.keep(heldLine{mark: &mark{l.held.last, &ending, after, wrapper.PID}})
		l.stopWaiting()
	}
}

// beginWithEnding is for a log that has no record, as when every start refuses a flag. The wrapper's time stands in for one.
func (l *log) beginWithEnding(wrapper *logfmt.Line) {
	l.dating.known, l.dating.near = true, wrapper.Stamp.In(wrapper.Stamp.Year)
	l.held.first, l.held.last, l.wrapperClock = wrapper.Stamp, wrapper.Stamp, timeOfDay(wrapper)
}

// endsAfter takes an ending that came some time after the last record.
func (l *log) endsAfter(ending signal.Ending, after time.Duration, pid int) {
	at := l.reached + after.Microseconds()
	l.last = max(l.last, at)
	l.parser.Ends(ending, at, pid)
}

// begin starts to read a log whose first line is at the given time.
func (l *log) begin(first int64) {
	l.unconfirmed = len(l.origins) > 0
	l.parser = signal.NewSavedParser(l.origin, l.emit)
	l.first, l.last, l.burst, l.reached = first, first, first, first
	if l.stream.container && !l.origin.Etcd {
		l.pass(evidence.FirstLine{At: factTime(first)})
	}
}

func factTime(unixMicro int64) evidence.At { return evidence.At(time.UnixMicro(unixMicro).UTC()) }

// reach notes the time of a record.
func (l *log) reach(at int64) {
	l.first, l.last = min(l.first, at), max(l.last, at)
	if elapsed := at - l.burst; elapsed > startBurst.Microseconds() || elapsed < -jump.Microseconds() {
		l.burst, l.beforeBurst = at, l.reached
	}
	l.reached = at
}

func (l *log) parse(e *logfmt.Entry, number int) {
	at := l.dating.time(e)
	l.reach(at)
	// The etcd client and k3s have their own loggers, whose lines say nothing of the order of the apiserver's.
	if e.IsKlog() || (l.origin.Etcd && !l.origin.Kine) {
		if at+disorder.Microseconds() < l.previous {
			l.stepBack(at)
		}
		l.previous = at
	}

	if l.parser.Unfinished() && e.Format == logfmt.Klog && signal.Matters(e, false) {
		l.unfinished.add(l.recordLine)
	}
	refused := l.parser.Refused()
	if l.parser.Entry(e, at) && e.Format != logfmt.Zap {
		l.recordLine = number
	}
	if l.parser.Refused() > refused {
		l.misnamed.add(number)
	}
}

func (l *log) stepBack(to int64) {
	l.seen.commit(l)
	if to+jump.Microseconds() < l.previous {
		l.parser = signal.NewSavedParser(l.origin, l.emit)
	}
}

func (l *log) emit(fact evidence.Fact) {
	if l.seen.repeats(l, fact) {
		l.confirmName()
		return
	}
	switch fact.(type) {
	case evidence.Launched, evidence.Started:
		if l.beforeBurst != 0 {
			l.pass(evidence.LastLine{At: factTime(l.beforeBurst)})
			l.beforeBurst = 0
		}
	}
	l.pass(fact)
}

// pass hands on a fact, or keeps it until the log's name is confirmed.
func (l *log) pass(fact evidence.Fact) {
	if l.unconfirmed && l.waitingFacts < maxWaitingFacts {
		l.waiting = append(l.waiting, fact)
		l.waitingFacts++
		return
	}
	if l.unconfirmed {
		l.confirmName()
	}
	l.deliver(fact)
}

func (l *log) deliver(fact evidence.Fact) {
	if call, failed := fact.(evidence.CallFailed); failed && call.Type != v1alpha1.GapAPIService {
		if call.Twin {
			l.calls.addTwin(l.out, l.origin.Name, call)
			return
		}
		l.calls.addWarning(l.origin.Name, &call)
	}
	l.out.add(l.origin, fact)
}

// confirmName passes on the facts that were waiting for it.
func (l *log) confirmName() {
	for _, fact := range l.waiting {
		l.deliver(fact)
	}
	l.waitingFacts -= len(l.waiting)
	l.unconfirmed, l.waiting = false, nil
}

// end is called at the end of the log's file or section. It reports whether it was an apiserver's or an etcd's.
func (l *log) end() bool {
	switch {
	case !l.author.likely():
		l.drop()
	case l.parser == nil && l.awaitsObjects() && len(l.calendar.parked) < MaxOrigins:
		if l.dating.known {
			l.calendar.anchor = l.dating.near
		}
		l.calendar.parked = append(l.calendar.parked, l)
	case l.parser == nil && l.dating.known:
		l.release()
		l.finish()
	case l.parser == nil:
		l.calendar.parked = append(l.calendar.parked, l)
		if len(l.calendar.parked) > MaxOrigins {
			l.settleParked()
		}
	default:
		l.finish()
	}
	return l.author.likely()
}

func (l *log) finish() {
	if l.parser.Unfinished() {
		l.unfinished.add(l.recordLine)
	}
	l.warnOf(l.unfinished, l.path, "a record of several lines has lost its end, and is left out")
	l.warnOf(l.misnamed, l.path, "a line names something that Kubernetes would not accept, and is left out")
	l.parser.End()
	l.confirmName()
	l.seen.commit(l)
	l.addOrigin(l.origin)
	// kine logs only its slow queries, and would have logged one at any time in its process's log.
	if host := l.stream.apiServer; l.origin.Kine && host != nil && host.parser != nil {
		l.first, l.last = min(l.first, host.first), max(l.last, host.last)
	}
	if !l.origin.Etcd {
		l.out.add(l.origin, evidence.LastLine{At: factTime(l.reached)})
	}
	l.out.add(l.origin, evidence.Read{At: factTime(l.last), From: factTime(l.first).Time()})
	l.capture.add(l)
}
