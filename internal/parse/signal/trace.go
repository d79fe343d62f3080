package signal

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// A slow request is not a slow etcd, and neither is a slow "etcd3" span: admission webhooks run inside it. So only the
// steps that are calls to etcd count, and the reads, which have no steps.

// trace adds up the time that one request waited on etcd. Its times are offsets from Start.
type trace struct {
	ID    int64     `json:"id"`
	Kind  traceKind `json:"kind"`
	Start instant   `json:"start"`
	// Clock is Start as the trace's own lines write it: the time since midnight in the server's zone.
	Clock time.Duration `json:"clock"`
	Total time.Duration `json:"total"`
	Lease string        `json:"lease,omitempty"`
	// Read is a wait with no step to end it. A span's printed duration runs to the end of the whole trace, so the wait
	// lasts only until the next item begins.
	Read stretch `json:"read,omitzero"`
	// Waited is the sum of the waits so far, which lie within Span.
	Waited time.Duration `json:"waited,omitempty"`
	Span   stretch       `json:"span,omitzero"`
	// Called is true if a wait long enough to count was a bare call to etcd, in which no webhook can have run.
	Called bool `json:"called,omitempty"`
}

type stretch struct {
	From time.Duration `json:"from,omitempty"`
	To   time.Duration `json:"to,omitempty"`
}

type traceKind string

const (
	traceGet    traceKind = "Get"
	traceCreate traceKind = "Create"
	traceDelete traceKind = "Delete"
	// traceOther waits on etcd only in its storage spans. Up to 1.25 it has none: they are traces of their own.
	traceOther traceKind = "Other"
	// traceStorage has no request around it.
	traceStorage traceKind = "Storage"
	// traceOldUpdate is 1.24's GuaranteedUpdate, which has no step for encoding or for a failed call.
	traceOldUpdate traceKind = "OldUpdate"
)

// overlaps are the latest stretches that had a trace of their own, though they were part of a request whose trace
// comes next. Conversion webhooks are always traced so; admission webhooks and storage are up to 1.25.
type overlaps struct {
	Admission  period `json:"admission,omitzero"`
	Conversion period `json:"conversion,omitzero"`
	Update     period `json:"update,omitzero"`
}

type period struct {
	Start instant `json:"start"`
	End   instant `json:"end"`
}

// sameRequest is the most that lies between two parts of one request.
const sameRequest = 50 * time.Millisecond

// extend adds a period that has just ended. It replaces one that was over by then.
func (p *period) extend(next period) {
	if next.Start.since(p.End) > sameRequest || next.Start < p.Start {
		p.Start = next.Start
	}
	p.End = next.End
}

func (p period) within(start, end instant) time.Duration {
	return max(0, min(p.End, end).since(max(p.Start, start)))
}

// traceHeader reads the first line of a trace. In the JSON format that is all of it.
func (p *Parser) traceHeader(e *logfmt.Entry) {
	var header traceItem
	id, rest, ok := header.parseHeader(e)
	if !ok || !header.fromAPIServer() {
		return
	}
	p.tracing()

	// The header's clock is exact but has no zone. The line's time has one, and is a little later than the trace's end.
	began := p.now.add(-header.took)
	late := began.since(0)%(24*time.Hour) - header.clock
	start := began.add(min(late.Round(logfmt.ZoneStep)-late, time.Millisecond))

	switch overlaps, whole := &p.state.Process.Overlaps, (period{start, p.now}); {
	case string(header.name) == "Call conversion webhook":
		overlaps.Conversion.extend(whole)
	case hasSuffix(header.name, " webhook"):
		overlaps.Admission.extend(whole)
	case !hasSuffix(header.fields, ",verb:WATCH"):
		p.await(traceRecord)
		t := &p.state.Record.Trace
		t.ID, t.Start, t.Clock, t.Total = id, start, header.clock, header.took
		t.open(&header, &p.leases)
	}
	for len(rest) > 0 {
		var line []byte
		line, rest, _ = cutByte(rest, '\n')
		p.Continue(line)
	}
}

// fromAPIServer tells requests and storage from what other components trace: reflectors, queues, iptables.
func (header *traceItem) fromAPIServer() bool {
	switch string(header.name) {
	case "Get", "List", "Create", "Update", "Patch", "Delete", "DeleteCollection":
		return header.url != nil
	case "Call mutating webhook", "Call validating webhook", "Call conversion webhook", "SerializeObject", "cacher list":
		return true
	}
	return hasSuffix(header.name, " etcd3") || hasPrefix(header.name, "cacher.")
}

func isListSpan(name []byte) bool { return hasPrefix(name, "List") && hasSuffix(name, " etcd3") }

func (t *trace) open(header *traceItem, leases *memo[string]) {
	whole := stretch{To: header.took}
	if hasSuffix(header.name, " etcd3") {
		t.Kind, t.Lease = traceStorage, leaseOfStorage(header.fields)
		if isListSpan(header.name) {
			t.Read = whole
		} else if string(header.name) == "GuaranteedUpdate etcd3" && !contains(header.fields, "key:") {
			t.Kind, t.Read = traceOldUpdate, whole
		}
		return
	}
	t.Kind = traceOther
	kind, isLease := traceKindOf(header.name), hasPrefix(header.url, leasePrefix)
	if kind == traceOther && !isLease {
		return
	}
	path, ok := onlyURL(header.url)
	if !ok {
		return
	}
	if isLease {
		t.Lease = leases.get(path, leaseOfPath)
	} else if !stored(path) {
		return
	}
	t.Kind = kind
	if kind == traceGet {
		t.Read = whole
	}
}

func traceKindOf(name []byte) traceKind {
	for _, kind := range [...]traceKind{traceGet, traceCreate, traceDelete} {
		if string(name) == string(kind) {
			return kind
		}
	}
	return traceOther
}

func (p *Parser) traceLine(line []byte) {
	t := &p.state.Record.Trace
	id, text, ok := cutTraceID(line)
	if !ok || id != t.ID {
		return
	}
	if isTraceEnd(text) {
		p.traceEnd(t)
		p.state.Record = record{}
		return
	}
	var item traceItem
	if !item.parseStep(text) {
		return
	}
	at := item.clock - t.Clock
	if at < -time.Hour {
		at += 24 * time.Hour
	}
	if item.span {
		t.span(&item, stretch{at, at + item.took})
	} else {
		t.step(item.name, stretch{at - item.took, at})
	}
}

func (t *trace) span(item *traceItem, s stretch) {
	switch {
	case string(item.name) == "cacher.Get" && !hasSuffix(item.fields, "resource-version:"):
		// With a resourceVersion it waits for the cache, not for etcd.
		t.Read = stretch{}
	case string(item.name) == "cacher.Get", string(item.name) == "Get etcd3":
	default:
		t.endRead(s.From)
		if isListSpan(item.name) {
			t.Read = s
		}
	}
}

func (t *trace) step(name []byte, s stretch) {
	switch {
	case t.Kind == traceGet && hasPrefix(name, "About to Get"):
		t.Read.From = max(t.Read.From, s.To)
	case t.Kind == traceGet && string(name) == "About to write a response":
		t.endRead(s.To)
	case hasPrefix(name, "watchCache "):
		// From 1.38 a Get asks etcd only for its revision, and then waits for the cache to catch up.
		t.endRead(s.From)
	case t.Kind == traceOldUpdate && string(name) == "Transaction prepared":
		t.Read.From = s.To
	case t.Kind == traceOldUpdate && string(name) == "initial value restored":
		t.wait(s)
	default:
		t.endRead(s.From)
		if call := isEtcdCall(name); call || t.isStorageStep(name) {
			t.wait(s)
			t.Called = t.Called || (call && s.To-s.From >= evidence.MinEtcdWait)
		}
	}
}

// isEtcdCall reports whether the time up to a step was a call to etcd and nothing else.
func isEtcdCall(name []byte) bool {
	switch string(name) {
	case "Transaction committed", "getCurrentRV success", "GetCurrentResourceVersion succeed":
		return true
	}
	return hasPrefix(name, "Txn call ") || hasPrefix(name, "Get call ")
}

// isStorageStep reports whether the time up to a step was etcd's, but for any webhook that has a trace of its own.
func (t *trace) isStorageStep(name []byte) bool {
	switch string(name) {
	case "initial value restored":
		return true
	case "Transaction prepared":
		// All that is left to prepare after encoding is the grant of an etcd lease.
		return true
	case "Object stored in database":
		// Only up to 1.24 does a Create have this step, and then it has no storage trace.
		return t.Kind == traceCreate
	case "Object deleted from database":
		return t.Kind == traceDelete
	}
	return false
}

func (t *trace) endRead(at time.Duration) {
	t.wait(stretch{t.Read.From, min(t.Read.To, at)})
	t.Read = stretch{}
}

// wait counts the part of s that has not been counted yet.
func (t *trace) wait(s stretch) {
	// Times are cut to milliseconds, so the last step may seem to end just after the trace.
	s.From, s.To = max(s.From, t.Span.To), min(s.To, t.Total+time.Millisecond)
	if s.To <= s.From {
		return
	}
	if t.Waited == 0 {
		t.Span.From = s.From
	}
	t.Span.To = s.To
	t.Waited += s.To - s.From
}

func (p *Parser) traceEnd(t *trace) {
	t.endRead(t.Read.To)
	if t.Waited < evidence.MinEtcdWait {
		return
	}
	start, end := t.Start.add(t.Span.From), t.Start.add(t.Span.To)
	overlaps := &p.state.Process.Overlaps
	latency := t.Waited
	if !t.Called {
		latency -= overlaps.Conversion.within(start, end)
		if t.Kind == traceCreate || t.Kind == traceDelete || t.Kind == traceOldUpdate {
			latency -= overlaps.Admission.within(start, end)
		}
	}
	// A graceful deletion is an update in storage.
	if t.Kind == traceDelete && overlaps.Update.Start.since(t.Start).Abs() < sameRequest {
		latency -= overlaps.Update.within(start, end)
	}
	if latency < evidence.MinEtcdWait {
		return
	}
	if t.Kind == traceStorage || t.Kind == traceOldUpdate {
		overlaps.Update = period{t.Start, p.now}
	}
	if latency >= minHookDelay {
		p.noteObstacle(obstacle{Cause: v1alpha1.CrashByEtcd})
	}
	p.emit(evidence.EtcdWait{At: p.at(), Start: start.time(), End: end.time(), Latency: latency.Truncate(time.Microsecond), Lease: t.Lease})
}
