package saved

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/bootreport/bootreport/internal/logfmt"
	"github.com/bootreport/bootreport/internal/signal"
)

const (
	// MaxOrigins is how many apiservers and etcd members one Read may find.
	MaxOrigins = 256

	// disorder is how far back a line may step because concurrent requests wrote it. A longer step may begin a second
	// copy of what has been read.
	disorder = 250 * time.Millisecond
	// jump is a step back so long that what the parser knows of the process no longer holds.
	jump = time.Minute

	maxWaitingFacts = 20_000
)

// log is the lines of one apiserver or etcd member in one file. Until it is known to be one, and the year is known, the
// lines that matter are held.
type log struct {
	*reader
	path   string
	origin signal.Origin
	// pod is true if the origin's name is a pod's.
	pod bool
	// unconfirmed is true while it may yet turn out to be a copy of an earlier log, whose name its facts must then bear.
	unconfirmed bool
	waiting     []signal.Fact

	// proven is true once the log is known to be an apiserver's or an etcd's. The parser is nil until it is dated too.
	proven bool
	dating dating
	held   held
	parser *signal.Parser

	// The times are Unix microseconds.
	first, last, previous int64
	// keys are those of the facts since the last step back.
	keys keys
	// recordLine is where the last record that matters began.
	recordLine           int
	unfinished, misnamed tally
}

func (f *file) newLog(id identity, etcd bool) *log {
	name := cmp.Or(id.name, apiServerContainer)
	if etcd {
		name = cmp.Or(id.name, etcdContainer)
	}
	return &log{
		reader: f.reader, path: f.path, origin: signal.Origin{Name: name, Etcd: etcd}, pod: id.pod,
		proven: etcd || id.role == roleAPIServer,
		first:  math.MaxInt64, last: math.MinInt64, previous: math.MinInt64,
	}
}

// record takes the first line of a record.
func (l *log) record(e *logfmt.Entry, text []byte, wrapper *logfmt.Line, number int) {
	if wrapper.Stamp.Year != 0 {
		l.dating.fromWrapper(e, wrapper)
	}
	if l.parser != nil {
		if l.dating.guessed {
			l.checkGuess(e, number)
		}
		l.parse(e, number)
		return
	}
	l.dating.fromRecord(e)
	l.proven = l.proven || signal.FromAPIServer(e)
	l.hold(e, text, number)
	switch {
	case l.proven && l.dating.known:
		l.release()
	case l.calendar.held > maxHeld:
		l.makeRoom()
	}
}

// more takes a line that continues a record.
func (l *log) more(text []byte) {
	if l.parser != nil {
		l.parser.Continue(text)
	} else if l.held.matters {
		if l.keep(text, 0); l.calendar.held > maxHeld {
			l.makeRoom()
		}
	}
}

func (l *log) parse(e *logfmt.Entry, number int) {
	at := l.dating.time(e)
	l.first, l.last = min(l.first, at), max(l.last, at)
	// The etcd client's lines have their own logger, and say nothing of the order of the apiserver's.
	if e.Format != logfmt.Zap || l.origin.Etcd {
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
		l.parser = signal.NewParser(l.origin, signal.State{}, l.emit).SkipRepeats()
	}
}

func (l *log) emit(fact signal.Fact) {
	switch {
	case l.seen.repeats(l, fact):
		l.confirmName()
	case l.unconfirmed && l.waitingFacts < maxWaitingFacts:
		l.waiting = append(l.waiting, fact)
		l.waitingFacts++
	default:
		l.confirmName()
		l.out.add(l.origin, fact)
	}
}

// confirmName passes on the facts that were waiting for it.
func (l *log) confirmName() {
	for _, fact := range l.waiting {
		l.out.add(l.origin, fact)
	}
	l.waitingFacts -= len(l.waiting)
	l.unconfirmed, l.waiting = false, nil
}

// end is called at the end of the log's file or section. It reports whether it was an apiserver's or an etcd's.
func (l *log) end() bool {
	switch {
	case !l.proven:
		l.drop()
	case l.parser == nil:
		l.calendar.parked = append(l.calendar.parked, l)
		if l.opts.Year != 0 || !l.calendar.anchor.IsZero() || len(l.calendar.parked) > MaxOrigins {
			l.settleParked()
		}
	default:
		l.finish()
	}
	return l.proven
}

func (l *log) finish() {
	if l.parser.Unfinished() {
		l.unfinished.add(l.recordLine)
	}
	l.warnOf(l.unfinished, l.path, "a record of several lines has lost its end, and is left out")
	l.warnOf(l.misnamed, l.path, "a line names something that Kubernetes would not accept, and is left out")
	l.confirmName()
	l.seen.commit(l)
	if l.origins[l.origin] = true; len(l.origins) > MaxOrigins {
		l.stop(fmt.Errorf("%w of %d apiservers and etcd members; read one cluster's logs at a time", ErrLimit, MaxOrigins))
	}
	l.out.add(l.origin, signal.Read{At: signal.At(time.UnixMicro(l.last).UTC()), From: time.UnixMicro(l.first).UTC()})
}

// held is the lines of a log that cannot be read yet.
type held struct {
	lines []heldLine
	size  int
	// matters is true if the last record was kept.
	matters bool
	// first and last are the stamps of the first and last klog records, kept or not.
	first, last logfmt.Stamp
}

type heldLine struct {
	text []byte
	// number is 0 for a line that continues a record.
	number int
}

func (l *log) hold(e *logfmt.Entry, text []byte, number int) {
	if l.held.last = e.Stamp; l.held.first.Month == 0 {
		l.held.first = e.Stamp
	}
	if l.held.matters = signal.Matters(e, l.origin.Etcd); l.held.matters {
		l.keep(text, number)
	}
}

func (l *log) keep(text []byte, number int) {
	const overhead = 48
	l.held.lines = append(l.held.lines, heldLine{bytes.Clone(text), number})
	l.held.size += len(text) + overhead
	l.calendar.held += len(text) + overhead
}

func (l *log) drop() {
	l.calendar.held -= l.held.size
	l.held.lines, l.held.size = nil, 0
}

// makeRoom gives up waiting.
func (l *log) makeRoom() {
	if l.settleParked(); l.calendar.held <= maxHeld {
		return
	}
	if l.proven {
		l.release()
	} else {
		l.drop()
	}
}

// release reads the held lines, in the best year that is known by now.
func (l *log) release() {
	l.settleYear()
	l.unconfirmed = len(l.origins) > 0
	l.parser = signal.NewParser(l.origin, signal.State{}, l.emit).SkipRepeats()
	l.first = l.dating.clock.UnixMicro(l.held.first)
	var e logfmt.Entry
	for _, line := range l.held.lines {
		if line.number > 0 && e.Parse(line.text) {
			l.parse(&e, line.number)
		} else {
			l.parser.Continue(line.text)
		}
	}
	l.last = max(l.first, l.last, l.dating.clock.UnixMicro(l.held.last))
	l.drop()
}
