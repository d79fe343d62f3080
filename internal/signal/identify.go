package signal

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/logfmt"
)

// Matters reports whether a record could give a fact or change a Parser's state. A caller may drop any other, but not
// the lines that continue one that matters.
func Matters(e *logfmt.Entry, etcd bool) bool { return readerOf(e, etcd) != nil }

// signatures are the beginnings of messages that show a log to be kube-apiserver's, by source file. "Serving securely"
// and gRPC's complaints are not among them: every component says those.
var signatures = map[string][]string{
	"alloc.go":                       {"allocated clusterIPs"},
	"available_controller.go":        {""},
	"cacher.go":                      {"cacher (", "Terminating all watchers"},
	"controller.go":                  {"quota admission ", "OpenAPI AggregationController", "loading OpenAPI spec", "Shutting down kubernetes service endpoint"},
	"dispatcher.go":                  {"Failed calling webhook", "rejected by webhook"},
	"handler_proxy.go":               {"no RequestInfo"},
	"instance.go":                    {"Using reconciler", "Error creating leases"},
	"lease.go":                       {"Resetting endpoints for master service"},
	"options.go":                     {"external host was not specified"},
	"remote_available_controller.go": {""},
	"status.go":                      {"apiserver received an error"},
	"storage_rbac.go":                {""},
	"storage_scheduling.go":          {""},
	"watcher.go":                     {"watch chan error"},
}

// FromAPIServer reports whether a record shows that its log is kube-apiserver's.
func FromAPIServer(e *logfmt.Entry) bool {
	switch string(e.File) {
	case "server.go":
		_, _, ok := parseVersion(e.Message())
		return ok
	case "trace.go":
		var header traceItem
		_, _, ok := header.parseHeader(e)
		return ok && header.fromAPIServer() && string(header.name) != "SerializeObject"
	case "handler.go":
		// metrics-server and its like announce their own groups.
		rest, ok := cutPrefix(e.Message(), "Adding GroupVersion ")
		return ok && !contains(rest, "metrics.k8s.io ")
	case "logging.go", "clientconn.go":
		target, ok := dialTarget(e.Message())
		return ok && hasSuffix(dialAddress(target), ":2379")
	case "httplog.go":
		return hasPrefix(e.Value("URI"), "/api")
	case "retry_interceptor.go":
		return e.Format == logfmt.Zap
	}
	for _, prefix := range signatures[string(e.File)] {
		if hasPrefix(errorText(e), prefix) {
			return true
		}
	}
	return false
}

// etcdPackages are those of etcd's that no other program logs from.
var etcdPackages = []string{"etcdmain", "etcdserver", "embed", "mvcc", "wal", "txn", "traceutil", "v3rpc", "rafthttp", "apply"}

// FromEtcd reports whether a record was written by the etcd server. Many controllers use zap too.
func FromEtcd(e *logfmt.Entry) bool {
	var pkg []byte
	switch e.Format {
	case logfmt.Capnslog:
		pkg, _, _ = cutByte(e.File, '/')
		if string(pkg) == "raft" || string(e.File) == "pkg/osutil" {
			return true
		}
	case logfmt.Zap:
		pkg, _, _ = cutByte(e.Value("caller"), '/')
		if string(pkg) == "osutil" || string(e.Value("logger")) == "raft" {
			return true
		}
	default:
		return false
	}
	return slices.Contains(etcdPackages, string(pkg))
}

// DateIn returns the day that a record's text names, which a trace does. klog's header has no year.
func DateIn(e *logfmt.Entry) (time.Time, bool) {
	if string(e.File) != "trace.go" {
		return time.Time{}, false
	}
	var header traceItem
	if _, _, ok := header.parseHeader(e); !ok {
		return time.Time{}, false
	}
	date, err := time.Parse("02-Jan-2006", string(header.date))
	return date, err == nil && date.Year() >= 1970 && date.Year() < 2200
}
