package signal

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Matters reports whether a record could give a fact or change a Parser's state. A caller may drop any other, but not
// the lines that continue one that matters.
func Matters(e *logfmt.Entry, etcd bool) bool { return readerOf(e, etcd) != nil }

// Author is what a record shows of the program that wrote it.
type Author int

// The values of Author.
const (
	// AnyProgram is for most lines. "Serving securely" and gRPC's complaints are said by every component.
	AnyProgram Author = iota
	// NotKubeAPIServer is a line that only a server which delegates to kube-apiserver writes.
	NotKubeAPIServer
	// AnyAPIServer is kube-apiserver, or an aggregated one with storage of its own.
	AnyAPIServer
	KubeAPIServer
)

type signature struct {
	author Author
	// begins are the beginnings of messages.
	begins []string
}

// signatures go by source file.
var signatures = map[string]signature{
	"alloc.go":                       {KubeAPIServer, []string{"allocated clusterIPs"}},
	"available_controller.go":        {KubeAPIServer, []string{""}},
	"controller.go":                  {KubeAPIServer, []string{"quota admission ", "Shutting down quota", "quota evaluator", "OpenAPI AggregationController", "loading OpenAPI spec", "Shutting down kubernetes service endpoint"}},
	"handler_proxy.go":               {KubeAPIServer, []string{"no RequestInfo"}},
	"instance.go":                    {KubeAPIServer, []string{"Using reconciler", "Error creating leases"}},
	"lease.go":                       {KubeAPIServer, []string{"Resetting endpoints for master service"}},
	"options.go":                     {KubeAPIServer, []string{"external host was not specified"}},
	"remote_available_controller.go": {KubeAPIServer, []string{""}},
	"server.go":                      {KubeAPIServer, []string{"external host was not specified"}},
	"storage_rbac.go":                {KubeAPIServer, []string{""}},
	"storage_scheduling.go":          {KubeAPIServer, []string{""}},

	"cacher.go":     {AnyAPIServer, []string{"cacher (", "Terminating all watchers"}},
	"dispatcher.go": {AnyAPIServer, []string{"Failed calling webhook", failedCalling, "rejected by webhook"}},
	"hooks.go":      {AnyAPIServer, []string{"PostStartHook "}},
	"watcher.go":    {AnyAPIServer, []string{"watch chan error", "failed to prepare current and previous objects"}},

	"configmap_cafile_content.go": {NotKubeAPIServer, []string{""}},
	"requestheader_controller.go": {NotKubeAPIServer, []string{""}},
}

// AuthorOf says what a record shows of its program.
func AuthorOf(e *logfmt.Entry) Author {
	if author := authorByContent(e); author != AnyProgram {
		return author
	}
	known := signatures[string(e.File)]
	if slices.ContainsFunc(known.begins, func(words string) bool { return hasPrefix(errorText(e), words) }) {
		return known.author
	}
	return AnyProgram
}

func authorByContent(e *logfmt.Entry) Author {
	shows := func(author Author, ok bool) Author {
		if !ok {
			return AnyProgram
		}
		return author
	}
	switch string(e.File) {
	case "":
		return shows(KubeAPIServer, e.MessageBegins(k3sStart))
	case "server.go":
		_, unmistakable := versionIn(e)
		return shows(KubeAPIServer, unmistakable)
	case "secure_serving.go":
		// These are the ports of Calico's apiserver and of metrics-server.
		if message := e.Message(); hasSuffix(message, ":5443") || hasSuffix(message, ":4443") || hasSuffix(message, ":10250") {
			return NotKubeAPIServer
		}
		return shows(AnyAPIServer, hasSuffix(e.Message(), ":6443"))
	case "serving.go":
		// k3s generates certificates for its other components too, but in memory.
		return shows(NotKubeAPIServer, e.MessageBegins("Generated self-signed cert (") && !contains(e.Message(), "/var/run/kubernetes"))
	case "status.go":
		// Any aggregated apiserver logs its timeouts here.
		message := errorText(e)
		return shows(AnyAPIServer, contains(message, "etcdserver: ") || contains(message, conversionPrefix))
	case "trace.go":
		var header traceItem
		_, _, ok := header.parseHeader(e)
		storage := contains(e.Message(), ` etcd3"`) // Also in the traces of 1.18, which are not read.
		return shows(AnyAPIServer, storage || (ok && header.fromAPIServer() && string(header.name) != "SerializeObject"))
	case "handler.go":
		// metrics-server and its like announce their own groups.
		rest, ok := cutPrefix(e.Message(), "Adding GroupVersion ")
		return shows(AnyAPIServer, ok && !contains(rest, "metrics.k8s.io "))
	case "logging.go", "clientconn.go":
		target, ok := dialTarget(e.Message())
		return shows(AnyAPIServer, ok && hasSuffix(dialAddress(target), ":2379"))
	case "httplog.go":
		return shows(AnyAPIServer, hasPrefix(e.Value("URI"), "/api"))
	case "retry_interceptor.go":
		return shows(AnyAPIServer, e.Format == logfmt.Zap)
	}
	return AnyProgram
}

// etcdPackages are those of etcd's that no other program logs from.
var etcdPackages = []string{
	"etcdmain", "etcdserver", "etcdhttp", "embed", "mvcc", "wal", "txn", "read", "traceutil", "v3rpc", "rafthttp", "apply", "membership",
}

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
	layout := "02-Jan-2006"
	if _, _, ok := header.parseHeader(e); !ok {
		_, started, _ := cut(e.Message(), " (started: ") // Up to 1.18.
		header.date, _, _ = cutByte(started, ' ')
		layout = time.DateOnly
	}
	date, err := time.Parse(layout, string(header.date))
	return date, err == nil && date.Year() >= 1970 && date.Year() < 2200
}

// ServiceIn returns the Service whose creation a record shows, as namespace/name, or "".
func ServiceIn(e *logfmt.Entry) string {
	if string(e.File) != "alloc.go" || string(e.Message()) != "allocated clusterIPs" {
		return ""
	}
	namespace, name, _ := cutByte(e.Value("service"), '/')
	return Namespaced(namespace, name)
}
