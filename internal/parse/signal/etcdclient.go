package signal

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// startGrace is how long a starting apiserver may fail to reach etcd. They start together on most nodes, and gRPC's
	// first four tries fall within this time.
	startGrace = 7 * time.Second
	// shutdownGrace is how long after the start of a shutdown errors are put down to it.
	shutdownGrace = 5 * time.Minute
	// etcdTimeout is how long etcd works on a request before it says that it timed out: 5 s and two elections.
	etcdTimeout = 7 * time.Second
)

// etcdErrors are the errors of etcd's that mean trouble. A compacted revision or a missing lease is routine.
var etcdErrors = []struct {
	prefix  string
	failure evidence.EtcdFailed
}{
	{"etcdserver: request timed out", evidence.EtcdFailed{Cause: v1alpha1.EtcdTimedOut, Waited: etcdTimeout}},
	{"etcdserver: leader changed", evidence.EtcdFailed{Cause: v1alpha1.EtcdLeaderChanged}},
	{"etcdserver: no leader", evidence.EtcdFailed{Cause: v1alpha1.EtcdNoLeader}},
	{"etcdserver: rpc not supported for learner", evidence.EtcdFailed{Cause: v1alpha1.EtcdMemberAdded}},
	{"etcdserver: mvcc: database space exceeded", evidence.EtcdFailed{Cause: v1alpha1.EtcdOutOfSpace}},
	{"etcdserver: too many requests", evidence.EtcdFailed{Cause: v1alpha1.EtcdOverloaded}},
}

// etcdError reads text that begins with one of etcd's own errors, perhaps as a gRPC status.
func (p *Parser) etcdError(text []byte) {
	if hasPrefix(text, "rpc error: code = ") {
		_, text, _ = cut(text, " desc = ")
	}
	for _, known := range etcdErrors {
		if hasPrefix(text, known.prefix) {
			p.failed(known.failure)
			return
		}
	}
}

// relayedError reads the Go value of an error that ended a request.
func (p *Parser) relayedError(value []byte) {
	switch {
	case hasPrefix(value, "rpctypes.EtcdError{"), hasPrefix(value, `&errors.errorString{s:"`):
		_, text, _ := cut(value, `:"`)
		p.etcdError(text)
	case hasPrefix(value, "&status.Error{"):
		_, text, _ := cut(value, "}: ")
		p.etcdError(text)
	}
}

func (p *Parser) watchError(e *logfmt.Entry) {
	message := e.Message()
	if text, ok := cutPrefix(message, "watch chan error: "); ok {
		p.etcdError(text)
	} else if text, ok := cutPrefix(message, "failed to prepare current and previous objects: "); ok {
		p.storageError(text)
	}
}

// etcdClientError reads a failed call, as etcd's client logs it up to Kubernetes 1.26 and from 1.34.
func (p *Parser) etcdClientError(e *logfmt.Entry) {
	if string(e.Message()) == "retrying of unary invoker failed" {
		p.failedCallToEtcd(e.Value("error"))
	}
}

// failedCallToEtcd reads an error that can only be from etcd's client.
func (p *Parser) failedCallToEtcd(failure []byte) {
	status, _ := cutPrefix(failure, "rpc error: code = ")
	code, description, _ := cut(status, " desc = ")
	switch {
	case hasPrefix(failure, "etcdserver: "), hasPrefix(description, "etcdserver: "):
		p.etcdError(failure)
	case string(code) == "DeadlineExceeded" && !contains(description, "connection error"):
		p.etcdFailed(v1alpha1.EtcdTimedOut)
	case string(code) == "DeadlineExceeded", string(code) == "Unavailable":
		p.connectionFailed(description, "")
	}
}

// dialFailure reads gRPC's "addrConn.createTransport failed to connect to {ADDRESS ...}. Err: cause". In 1.25 and 1.26
// the address is JSON on lines of its own.
func (p *Parser) dialFailure(e *logfmt.Entry) {
	target, ok := dialTarget(e.Message())
	if !ok {
		return
	}
	if len(trimSpace(target)) == 0 {
		p.await(dialAddressRecord)
	} else if _, failure, ok := cut(target, "}. Err"); ok && isEtcdAddress(dialAddress(target)) {
		p.connectionFailed(failure, memberAddress(dialAddress(target)))
	}
}

func dialTarget(message []byte) ([]byte, bool) {
	before, target, _ := cutByte(message, '{')
	before, ok := cutSuffix(before, "grpc: addrConn.createTransport failed to connect to ")
	return target, ok && (len(before) == 0 || hasPrefix(before, "[core]"))
}

func (p *Parser) dialLine(text []byte) {
	if p.state.Record.Kind == dialAddressRecord {
		p.state.Record = record{}
		if isEtcdAddress(dialAddress(text)) {
			p.await(dialErrorRecord)
		}
	} else if failure, ok := cutPrefix(text, "}. Err"); ok {
		p.state.Record = record{}
		// The address was on an earlier line, and the error gives it again.
		_, dialed, _ := cut(failure, "dial tcp ")
		address, _, _ := cut(dialed, ": ")
		p.connectionFailed(failure, memberAddress(address))
	}
}

// memberAddress returns an address if it is host:port, and fit to be kept.
func memberAddress(address []byte) string {
	host, port, err := net.SplitHostPort(string(address))
	_, notIP := netip.ParseAddr(host)
	if err != nil || len(address) > v1alpha1.MaxNameLength || !ValidName(port) || len(port) > len("65535") ||
		(!ValidName(host) && (notIP != nil || strings.Contains(host, "%"))) {
		return ""
	}
	return string(address)
}

// dialAddress takes the address from `Addr: "host:port", ...`, `"Addr": "host:port", ...` or `host:port ...`.
func dialAddress(target []byte) []byte {
	address, rest, _ := cutByte(trimSpace(target), ' ')
	if string(address) == "Addr:" || string(address) == `"Addr":` {
		address, _, _ = cutByte(rest, ' ')
	}
	address, _ = cutPrefix(address, `"`)
	address, _, _ = cutByte(address, '"')
	return address
}

// isEtcdAddress tells etcd, which may be on any port, from gRPC's other users: KMS plugins, konnectivity, tracing
// collectors and, where the kubelet shares the log, container runtimes and CSI drivers.
func isEtcdAddress(address []byte) bool {
	port := address[bytes.LastIndexByte(address, ':')+1:]
	n, rest, ok := logfmt.CutNumber(port)
	if !ok || len(rest) > 0 {
		return contains(address, "kine.sock") || contains(address, "etcd")
	}
	const otlp, konnectivity, konnectivityAgent = 4317, 8131, 8132
	return n != otlp && n != konnectivity && n != konnectivityAgent
}

// connectionFailed passes over connections that the apiserver gave up itself: a healthy 1.34 logs dozens.
func (p *Parser) connectionFailed(failure []byte, member string) {
	if hasSuffix(failure, `connection refused"`) ||
		(!contains(failure, "canceled") && !contains(failure, "use of closed network connection") && !contains(failure, "connection is closing")) {
		if p.state.Process.Phase != phaseServing {
			p.noteObstacle(dialObstacle(failure, member))
		}
		p.failed(evidence.EtcdFailed{Cause: v1alpha1.EtcdUnreachable, Member: member})
	}
}

func (p *Parser) etcdFailed(cause v1alpha1.EtcdCause) { p.failed(evidence.EtcdFailed{Cause: cause}) }

// failed emits a failure, at the time of the line, unless it is the noise of a start or a shutdown.
func (p *Parser) failed(failure evidence.EtcdFailed) {
	process := &p.state.Process
	switch {
	case process.Phase == phaseStopping && p.now.since(process.Since).Abs() < shutdownGrace:
		return
	case process.Phase == phaseStarting && failure.Cause != v1alpha1.EtcdOutOfSpace && !process.EtcdLate:
		early := process.EarlyFailures
		if len(early) == 0 || p.now.since(early[0]) < startGrace {
			if len(early) == 0 || p.now.since(early[len(early)-1]) >= time.Second {
				process.EarlyFailures = append(process.EarlyFailures, p.now)
				process.EarlyMembers = append(process.EarlyMembers, failure.Member)
			}
			return
		}
		p.admitEarlyFailures()
	}
	p.noteObstacle(obstacle{Cause: v1alpha1.CrashByEtcd})
	failure.At = p.at()
	p.emit(failure)
}

// admitEarlyFailures emits what was held back as noise, so that the outage begins when it did.
func (p *Parser) admitEarlyFailures() {
	process := &p.state.Process
	for i, at := range process.EarlyFailures {
		failure := evidence.EtcdFailed{At: evidence.At(at.time()), Cause: v1alpha1.EtcdUnreachable}
		if len(process.EarlyMembers) == len(process.EarlyFailures) {
			failure.Member = process.EarlyMembers[i]
		}
		p.emit(failure)
	}
	process.EarlyFailures, process.EarlyMembers, process.EtcdLate = nil, nil, true
}
