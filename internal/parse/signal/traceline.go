package signal

import (
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// This file is the syntax of k8s.io/utils/trace:
//
//	Trace[7]: "Create" url:/api/v1/secrets,verb:POST (25-Dec-2026 11:39:38.082) (total time: 1345ms):
//	Trace[7]: ["Create etcd3" key:/secrets/a/b 1344ms (11:39:38.084)
//	Trace[7]:  ---"Txn call succeeded" 1343ms (11:39:39.428)]
//	Trace[7]: [1.345381379s] [1.345381379s] END
//
// Fields hold whatever a client sent, so names are read from the start of a line and times from its end.

// maxWait is far beyond any request's deadline. A longer time is damage.
const maxWait = 24 * time.Hour

// traceItem is a trace's header, one of its steps, or the first line of a span within it.
type traceItem struct {
	name, fields []byte
	took         time.Duration
	// clock is the time of day at which a step ended, or at which a trace or a span began.
	clock time.Duration
	// date is a header's "25-Dec-2026".
	date []byte
	// url is a header's fields from the url on, without its first slash.
	url  []byte
	span bool
}

// cutTraceID takes "Trace[7]: " from the start of a line.
func cutTraceID(line []byte) (id int64, rest []byte, ok bool) {
	rest, ok = cutPrefix(line, "Trace[")
	if !ok {
		return 0, nil, false
	}
	id, rest, _ = logfmt.CutNumber(rest)
	rest, ok = cutPrefix(rest, "]: ")
	return id, trimSpace(rest), ok
}

// parseHeader reads the first line of a trace. It returns the trace's ID and, in the JSON format, its other lines.
func (item *traceItem) parseHeader(e *logfmt.Entry) (id int64, rest []byte, ok bool) {
	const dateLength, clockLength = len("25-Dec-2026"), len("11:39:38.082")
	text := e.Message()
	if e.Format != logfmt.Klog {
		text, rest, _ = cutByte(text, '\n')
	}
	id, text, ok = cutTraceID(text)
	text, closed := cutSuffix(text, "):")
	text, took, timed := cutMillis(text)
	text, labelled := cutSuffix(text, ") (total time: ")
	date := len(text) - clockLength - 1 - dateLength
	if !ok || !closed || !timed || !labelled || date < 1 || took < 0 {
		return 0, nil, false
	}
	item.took, item.date = took, text[date:date+dateLength]
	item.clock, _, ok = logfmt.CutClock(text[len(text)-clockLength:])
	if !ok || !item.parseName(text[:date-1]) {
		return 0, nil, false
	}
	item.url = afterURLKey(item.fields)
	return id, rest, true
}

// parseStep reads a step, or the first line of a span.
func (item *traceItem) parseStep(text []byte) (ok bool) {
	const clockLength = len(" (11:39:39.428)")
	text, item.span = cutPrefix(text, "[")
	if !item.span {
		text, ok = cutPrefix(text, "---")
		if !ok {
			return false
		}
	}
	for hasSuffix(text, "]") {
		text = text[:len(text)-1]
	}
	end := len(text) - clockLength
	if end < 0 || text[end+1] != '(' {
		return false
	}
	item.clock, _, ok = logfmt.CutClock(text[end+2:])
	if !ok {
		return false
	}
	text, item.took, ok = cutMillis(text[:end])
	return ok && item.parseName(text)
}

func (item *traceItem) parseName(text []byte) (ok bool) {
	if text, ok = cutPrefix(text, `"`); ok {
		item.name, text, ok = cutByte(text, '"')
		item.fields = trimSpace(text)
	}
	return ok
}

// isTraceEnd recognises "[1.3s] [1.3s] END". A span's bracket is followed by a quote. Where a log lacks its last
// newline, other text may follow.
func isTraceEnd(text []byte) bool {
	return len(text) > 1 && text[0] == '[' && text[1] != '"' && (hasSuffix(text, "] END") || contains(text, "] END"))
}

// cutMillis takes "1343ms" from the end of text. A step that is printed after a span that held it is negative.
func cutMillis(text []byte) (rest []byte, d time.Duration, ok bool) {
	text, ok = cutSuffix(text, "ms")
	start := len(text)
	for start > 0 && text[start-1]-'0' <= 9 {
		start--
	}
	n, _, number := logfmt.CutNumber(text[start:])
	if !ok || !number || n > maxWait.Milliseconds() {
		return nil, 0, false
	}
	if start > 0 && text[start-1] == '-' {
		start, n = start-1, -n
	}
	return text[:start], time.Duration(n) * time.Millisecond, true
}

// afterURLKey returns what follows "url:/", or nil. It goes from slash to slash, of which fields have few.
func afterURLKey(fields []byte) []byte {
	for {
		before, after, found := cutByte(fields, '/')
		if !found || hasSuffix(before, "url:") {
			return after
		}
		fields = after
	}
}

// onlyURL takes the url field's value. It fails if another follows, since one of the two is then a client's own text.
func onlyURL(fields []byte) (path []byte, ok bool) {
	path, rest, _ := cutByte(fields, ',')
	return path, len(path) > 0 && afterURLKey(rest) == nil
}

// stored reports whether a request is served from etcd alone. Logs and proxies wait for a kubelet or a pod, reviews for
// an authenticator or an authorizer, and metrics for an aggregated server.
func stored(path []byte) bool {
	// The path is api or apis/GROUP, the version, perhaps namespaces/NAMESPACE, and RESOURCE/NAME/SUBRESOURCE.
	path, grouped := cutPrefix(path, "apis/")
	group, path, _ := cutByte(path, '/')
	if grouped && (string(group) == "authentication.k8s.io" || string(group) == "authorization.k8s.io" || hasSuffix(group, "metrics.k8s.io")) {
		return false
	}
	_, path, _ = cutByte(path, '/')
	if namespace, ok := cutPrefix(path, "namespaces/"); ok {
		_, path, _ = cutByte(namespace, '/')
	}
	resource, path, _ := cutByte(path, '/')
	_, subresource, _ := cutByte(path, '/')
	return string(resource) != "componentstatuses" && (len(subresource) == 0 || string(subresource) == "status" || string(subresource) == "scale")
}

const leasePrefix = "apis/coordination.k8s.io/v1/namespaces/"

func leaseOfPath(path []byte) string {
	namespace, name, _ := cut(path[len(leasePrefix):], "/leases/")
	return Namespaced(namespace, name)
}

// leaseOfStorage finds the Lease in the fields of a storage trace.
func leaseOfStorage(fields []byte) string {
	_, key, _ := cut(fields, "key:/leases/")
	key, _, _ = cutByte(key, ',')
	namespace, name, _ := cutByte(key, '/')
	return Namespaced(namespace, name)
}
