package signal

import (
	"bytes"
	"time"

	"github.com/bootreport/bootreport/internal/logfmt"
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
	span bool
}

// cutTraceID takes "Trace[7]: " from the start of a line.
func cutTraceID(line []byte) (id int64, rest []byte, ok bool) {
	if rest, ok = cutPrefix(line, "Trace["); !ok {
		return 0, nil, false
	}
	id, rest, _ = cutNumber(rest)
	rest, ok = cutPrefix(rest, "]: ")
	return id, bytes.TrimLeft(rest, " "), ok
}

func parseTraceHeader(text []byte) (item traceItem, ok bool) {
	const dateLength, clockLength = len("25-Dec-2026"), len("11:39:38.082")
	text, item.took, ok = cutMillis(bytes.TrimRight(text, "): "))
	text, found := bytes.CutSuffix(text, []byte(") (total time: "))
	date := len(text) - clockLength - 1 - dateLength
	if !ok || !found || date < 1 || item.took < 0 {
		return item, false
	}
	item.date = text[date : date+dateLength]
	if item.clock, _, ok = logfmt.CutClock(text[len(text)-clockLength:]); !ok {
		return item, false
	}
	item.name, item.fields, ok = cutTraceName(text[:date-1])
	return item, ok
}

func parseTraceItem(text []byte) (item traceItem, ok bool) {
	const clockLength = len(" (11:39:39.428)")
	if text, item.span = cutPrefix(text, "["); !item.span {
		if text, ok = cutPrefix(text, "---"); !ok {
			return item, false
		}
	}
	text = bytes.TrimRight(text, "]")
	end := len(text) - clockLength
	if end < 0 || text[end+1] != '(' {
		return item, false
	}
	if item.clock, _, ok = logfmt.CutClock(text[end+2:]); !ok {
		return item, false
	}
	if text, item.took, ok = cutMillis(text[:end]); !ok {
		return item, false
	}
	item.name, item.fields, ok = cutTraceName(text)
	return item, ok
}

func isTraceEnd(text []byte) bool {
	return len(text) > 1 && text[0] == '[' && text[1] != '"' && contains(text, "] END")
}

func cutTraceName(text []byte) (name, fields []byte, ok bool) {
	if text, ok = cutPrefix(text, `"`); !ok {
		return nil, nil, false
	}
	name, fields, ok = cut(text, `"`)
	return name, bytes.TrimSpace(fields), ok
}

// cutMillis takes "1343ms" from the end of text. A step that is printed after a span that held it is negative.
func cutMillis(text []byte) (rest []byte, d time.Duration, ok bool) {
	text, ok = bytes.CutSuffix(text, []byte("ms"))
	start := len(text)
	for start > 0 && text[start-1]-'0' <= 9 {
		start--
	}
	n, _, number := cutNumber(text[start:])
	if !ok || !number || n > maxWait.Milliseconds() {
		return nil, 0, false
	}
	if start > 0 && text[start-1] == '-' {
		start, n = start-1, -n
	}
	return text[:start], time.Duration(n) * time.Millisecond, true
}

// request is what a trace's url field says.
type request struct {
	group, namespace, resource, name, subresource []byte
}

// parseRequest reads the url field. It fails if there seem to be two, since one is then a client's own text.
func parseRequest(fields []byte) (r request, ok bool) {
	_, url, ok := cut(fields, "url:/")
	if !ok || contains(url, ",url:/") {
		return r, false
	}
	url, _, _ = cut(url, ",")
	next := func() (segment []byte) {
		segment, url, _ = cut(url, "/")
		return segment
	}
	if string(next()) == "apis" {
		r.group = next()
	}
	next()
	r.resource, r.name = next(), next()
	if string(r.resource) == "namespaces" && len(url) > 0 {
		r.namespace, r.resource, r.name = r.name, next(), next()
	}
	r.subresource = next()
	return r, true
}

// stored reports whether the request is served from etcd alone. Logs and proxies wait for a kubelet or a pod, reviews
// for an authenticator or an authorizer, and metrics for an aggregated server.
func (r request) stored() bool {
	switch string(r.subresource) {
	case "", "status", "scale":
	default:
		return false
	}
	switch string(r.group) {
	case "authentication.k8s.io", "authorization.k8s.io":
		return false
	}
	return !hasSuffix(r.group, "metrics.k8s.io") && string(r.resource) != "componentstatuses"
}

func (r request) lease() string {
	if string(r.group) != "coordination.k8s.io" || string(r.resource) != "leases" {
		return ""
	}
	return namespaced(r.namespace, r.name)
}

// leaseOfStorage finds the Lease in the fields of a storage trace.
func leaseOfStorage(fields []byte) string {
	_, key, _ := cut(fields, "key:/leases/")
	key, _, _ = cut(key, ",")
	namespace, name, _ := cut(key, "/")
	return namespaced(namespace, name)
}
