// Package signal turns log lines into typed facts. All knowledge of how kube-apiserver and etcd word their messages
// lives here.
package signal

import (
	"bytes"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// State is what a Parser remembers between two lines. It is small, holds no log text and survives JSON. The zero value
// is the start of a log.
type State struct {
	// Zone is the distance east of UTC of the log's own clock.
	Zone time.Duration `json:"zone,omitempty"`
	// Process is the state of the process that is writing the log.
	Process process `json:"process,omitzero"`
	// Verbose is set by flags that turn traces on. They are logged before the line that starts a process.
	Verbose bool `json:"verbose,omitempty"`
	// Record is a record whose last line is still to come.
	Record record `json:"record,omitzero"`
}

type record struct {
	Kind  recordKind `json:"kind,omitempty"`
	At    instant    `json:"at,omitempty"`
	Trace trace      `json:"trace,omitzero"`
}

type recordKind string

const (
	traceRecord       recordKind = "Trace"
	dialAddressRecord recordKind = "DialAddress"
	dialErrorRecord   recordKind = "DialError"
	openAPIRecord     recordKind = "OpenAPI"
	lastWordsRecord   recordKind = "LastWords"
)

func (s State) clone() State {
	s.Process.BuiltIn = slices.Clone(s.Process.BuiltIn)
	s.Process.EarlyFailures = slices.Clone(s.Process.EarlyFailures)
	s.Process.EarlyMembers = slices.Clone(s.Process.EarlyMembers)
	return s
}

// Parser turns the lines of one log into facts.
type Parser struct {
	origin evidence.Origin
	state  State
	emit   func(evidence.Fact)

	// now is the time of the record being read, and pid the ID of its process, or 0.
	now   instant
	pid   int
	clock logfmt.Clock
	entry logfmt.Entry

	groups  memo[*knownGroup]
	leases  memo[string]
	causes  memo[v1alpha1.WebhookReason]
	refused int

	// saved is true for a parser of a saved log. The rest is what only such a parser remembers.
	saved                      bool
	lastSkip, lastShutdownLine instant
}

// NewParser returns a Parser that goes on from state. It calls emit with each fact as soon as the fact's last line has
// been read. It emits no Read: that is for whoever owns the stream.
func NewParser(origin evidence.Origin, state State, emit func(evidence.Fact)) *Parser {
	return &Parser{origin: origin, state: state.clone(), emit: emit, clock: logfmt.Clock{Zone: state.Zone}}
}

// NewSavedParser returns a Parser for a log that is read once and to its end, and may have been cut down to its last
// lines or its errors. It also reads the later lines of a shutdown and the second line of a skipped call,
// and leaves out a group's lines after InstallBurst. Its State is not enough to restore it.
func NewSavedParser(origin evidence.Origin, emit func(evidence.Fact)) *Parser {
	return &Parser{origin: origin, emit: emit, saved: true}
}

// State returns a copy of the parser's state, which is valid between any two lines.
func (p *Parser) State() State { return p.state.clone() }

// Line reads one line, without its newline. The stamp is when it was received, and gives the year and the zone. The
// text is not retained.
func (p *Parser) Line(stamp time.Time, text []byte) {
	text = bytes.TrimSuffix(text, []byte("\r"))
	if !p.entry.Parse(text) {
		if ending, dies := DeathIn(text); dies {
			p.Ends(ending, stamp.UnixMicro(), 0)
		}
		p.Continue(text)
		return
	}
	if p.clock.Sync(p.entry.Stamp, stamp) {
		p.state.Zone = p.clock.Zone
	}
	p.Entry(&p.entry, p.clock.UnixMicro(p.entry.Stamp))
}

// Entry reads the first line of a record, for a caller that has parsed it and knows its Unix time in microseconds.
// It reports whether the record Matters.
func (p *Parser) Entry(e *logfmt.Entry, unixMicro int64) bool {
	read := readerOf(e, p.origin.Etcd)
	if read == nil {
		return false
	}
	// klog writes a record whole, so one that is still open has lost its end. The other formats have their own loggers.
	if e.IsKlog() && p.state.Record.Kind != "" {
		p.state.Record = record{}
	}
	p.now, p.pid = instant(unixMicro), e.PID
	read(p, e)
	return true
}

// Continue reads a line that does not begin a record.
func (p *Parser) Continue(text []byte) {
	if p.state.Record.Kind == "" {
		return
	}
	text = trimSpace(text)
	if len(text) == 0 {
		return
	}
	p.now = p.state.Record.At
	switch p.state.Record.Kind {
	case traceRecord:
		p.traceLine(text)
	case dialAddressRecord, dialErrorRecord:
		p.dialLine(text)
	case openAPIRecord:
		p.state.Record = record{}
		p.openAPIError(text)
	case lastWordsRecord:
		p.state.Record = record{}
		p.ends(endingIn(text, false))
	}
}

// Unfinished reports whether the last record that matters still lacks its end.
func (p *Parser) Unfinished() bool { return p.state.Record.Kind != "" }

// Refused counts the records that were passed over because the name in them is not a name.
func (p *Parser) Refused() int { return p.refused }

// name is ValidName, for a name that the record must have.
func (p *Parser) name(text []byte) bool {
	ok := ValidName(text)
	if !ok {
		p.refused++
	}
	return ok
}

func (p *Parser) at() evidence.At { return evidence.At(p.now.time()) }

func (p *Parser) await(kind recordKind) { p.state.Record = record{Kind: kind, At: p.now} }

// readerOf picks the function that reads a record, or nil. Going by the source file is cheap, and keeps a message that
// another component merely quotes from counting. Each reader then matches from the start of the message, so that a URL
// or a user agent further on cannot pass for one.
func readerOf(e *logfmt.Entry, etcd bool) func(*Parser, *logfmt.Entry) {
	switch {
	case e.IsKlog() && etcd:
		return nil
	case e.IsKlog():
	case e.Format == logfmt.Logrus:
		return logrusReaderOf(e, etcd)
	case etcd:
		return (*Parser).etcdServer
	case e.Format == logfmt.Zap && string(e.File) == "retry_interceptor.go":
		return (*Parser).etcdClientError
	default:
		return nil
	}
	if e.Fatal() {
		return (*Parser).fatal
	}
	switch string(e.File) {
	case "flags.go":
		return (*Parser).flag
	case "options.go", "server.go":
		return (*Parser).startUp
	case "run.go", "hooks.go":
		return (*Parser).fatalMessage
	case "secure_serving.go":
		return (*Parser).serving
	case "storage_scheduling.go":
		return (*Parser).priorityClasses
	case "storage_rbac.go", "repair.go", "repairip.go":
		return (*Parser).hookError
	case "reflector.go":
		// Every component has these lines, by the thousand.
		if e.Mentions(notServed) || e.Mentions(undecryptable) {
			return (*Parser).hookError
		}
	case "aggregator.go":
		return (*Parser).crdSync
	case "handler.go":
		return (*Parser).groupAdded
	case "alloc.go":
		return (*Parser).serviceCreated
	case "controller.go":
		return (*Parser).controller
	case "dispatcher.go":
		return (*Parser).admission
	case "cacher.go":
		return (*Parser).cacherError
	case "status.go":
		return (*Parser).requestError
	case "available_controller.go", "remote_available_controller.go":
		return (*Parser).availability
	case "trace.go":
		return (*Parser).traceHeader
	case "logging.go", "clientconn.go":
		return (*Parser).dialFailure
	case "watcher.go":
		return (*Parser).watchError
	case "instance.go":
		return (*Parser).instance
	}
	if e.MessageBegins(shuttingDown) {
		return (*Parser).shutdownLine
	}
	return nil
}

// controller reads the lines of the several files that are named controller.go.
func (p *Parser) controller(e *logfmt.Entry) {
	message := errorText(e)
	if resource, ok := cutPrefix(message, "quota admission added evaluator for: "); ok {
		p.groupUsed(resource)
		return
	}
	switch {
	case hasPrefix(message, "Shutting down kubernetes service endpoint reconciler"):
		p.stopping()
	case hasPrefix(message, shuttingDown):
		p.shutdownLine(e)
	case e.Continues():
		p.await(openAPIRecord)
	default:
		p.openAPIError(message)
	}
}

// errorText is the message, or the error in it: from 1.31, errors that were plain lines are wrapped.
func errorText(e *logfmt.Entry) []byte {
	message := e.Message()
	if string(message) == "Unhandled Error" {
		return e.Value("err")
	}
	return message
}
