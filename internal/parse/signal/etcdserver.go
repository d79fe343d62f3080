package signal

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// electionGrace is how long a member may be without a leader before that is an outage. One election takes a second or two.
	electionGrace = 3 * time.Second
	// twinDistance is the most that lies between two of etcd's lines about one write.
	twinDistance = 100 * time.Millisecond
	// memberReplay is how long after its start etcd lists the members that it has as if they were being added.
	memberReplay = 10 * time.Second
	// memberJoin is how long a new member may take to join. If it was the second, there is no quorum until then.
	memberJoin = 2 * time.Minute
)

// member is the state of etcd's own log.
type member struct {
	// Leaderless is when it lost its leader or first stood for election, if it has no leader now.
	Leaderless instant `json:"leaderless,omitempty"`
	// Lost is true if it had one before.
	Lost bool `json:"lost,omitempty"`
	// Added is when a member was last added to the running cluster.
	Added instant `json:"added,omitempty"`
	// Alarm is the cause of an alarm that has not been disarmed, and Raised when it was first seen.
	Alarm  v1alpha1.EtcdCause `json:"alarm,omitempty"`
	Raised instant            `json:"raised,omitempty"`
	// Writes is how many slow writes, up to LastWrite, may still be logged a second time.
	Writes    int     `json:"writes,omitempty"`
	LastWrite instant `json:"lastWrite,omitempty"`
}

// etcdServer reads etcd's own log, in either format.
func (p *Parser) etcdServer(e *logfmt.Entry) {
	message := e.Message()
	switch {
	case hasPrefix(message, "starting an etcd server"), hasPrefix(message, "etcd Version: "):
		p.state.Process = process{Since: p.now}
	case hasPrefix(message, "received signal; shutting down"),
		hasPrefix(message, "received ") && hasSuffix(message, " signal, shutting down..."):
		p.enter(phaseStopping)
		p.emit(evidence.EtcdStopping{At: p.at()})
	case hasPrefix(message, "timed out waiting for read index response"):
		p.failed(evidence.EtcdFailed{Cause: v1alpha1.EtcdTimedOut, Waited: etcdTimeout})
	case hasPrefix(message, "failed to publish local member"):
		p.etcdError(e.Value("error"))
	case p.alarm(message, e):
	case outOfSpace(message, e):
		p.etcdFailed(v1alpha1.EtcdOutOfSpace)
	case e.Fatal():
		p.crashed(evidence.Crash{Reason: v1alpha1.CrashFatalError})
	case hasPrefix(message, "added member"):
		if p.now.since(p.state.Process.Since) > memberReplay {
			p.state.Process.Member.Added = p.now
		}
	case hasPrefix(message, "serving /health false; no leader"), hasPrefix(message, "/health error; no leader"):
		p.leaderless()
	case p.election(message):
	case e.Format == logfmt.Zap:
		p.slowZap(message, e)
	default:
		p.slowCapnslog(message)
	}
}

// alarm reads a line about an alarm. While one is raised, etcd refuses all writes.
func (p *Parser) alarm(message []byte, e *logfmt.Entry) bool {
	member := &p.state.Process.Member
	kind := e.Value("alarm")
	if hasPrefix(message, "alarm ") || hasPrefix(message, "/health error due to memberID") {
		kind = slices.Concat(kind, message)
	}
	var cause v1alpha1.EtcdCause
	switch {
	case hasPrefix(message, "alarm disarmed"):
		member.Alarm, member.Raised = "", 0
		return true
	case contains(kind, "NOSPACE"):
		cause = v1alpha1.EtcdOutOfSpace
	case contains(kind, "CORRUPT"):
		cause = v1alpha1.EtcdCorrupt
	default:
		return false
	}
	member.Alarm, member.Raised = cause, cmp.Or(member.Raised, p.now)
	p.etcdFailed(cause)
	return true
}

// outOfSpace reports whether the database has reached its quota, or its disk is full.
func outOfSpace(message []byte, e *logfmt.Entry) bool {
	failure := e.Value("error")
	return hasPrefix(message, "message exceeded backend quota") || hasPrefix(message, "applying raft message exceeded backend quota") ||
		hasSuffix(failure, "etcdserver: no space") || hasSuffix(failure, "database space exceeded") ||
		hasSuffix(failure, "no space left on device")
}

// election reads "raft.node: ID lost leader ..." and "ID is starting a new election ...".
func (p *Parser) election(message []byte) bool {
	message, _ = cutPrefix(message, "raft.node: ")
	_, event, _ := cutByte(message, ' ')
	member := &p.state.Process.Member
	switch {
	case hasPrefix(event, "elected leader "):
		// A member that others depose may log nothing in between. A longer time may be one whose end is not in the log.
		if lasted := p.now.since(member.Leaderless); member.Lost && lasted >= electionGrace && lasted < memberJoin {
			p.failed(evidence.EtcdFailed{Cause: member.whyLeaderless(), Waited: lasted})
		}
		member.Leaderless, member.Lost = 0, false
	case hasPrefix(event, "changed leader from "):
		member.Leaderless, member.Lost = 0, false
		p.etcdFailed(v1alpha1.EtcdLeaderChanged)
	case hasPrefix(event, "lost leader "):
		member.Leaderless, member.Lost = p.now, true
		p.etcdFailed(v1alpha1.EtcdLeaderChanged)
	case hasPrefix(event, "is starting a new election"), hasPrefix(event, "no leader at term"):
		p.leaderless()
	default:
		return false
	}
	return true
}

// leaderless reads a line that only a member without a leader writes.
func (p *Parser) leaderless() {
	switch member := &p.state.Process.Member; {
	case member.Leaderless == 0:
		member.Leaderless = p.now
	case p.now.since(member.Leaderless) >= electionGrace:
		p.etcdFailed(member.whyLeaderless())
	}
}

func (m *member) whyLeaderless() v1alpha1.EtcdCause {
	if m.Added != 0 && m.Leaderless.since(m.Added).Abs() < memberJoin {
		return v1alpha1.EtcdMemberAdded
	}
	return v1alpha1.EtcdNoLeader
}

// End reads the end of a saved log. A member that has no leader then, or an alarm, has not been seen to recover.
func (p *Parser) End() {
	if p.state.Process.Phase != "" {
		return
	}
	member := p.state.Process.Member
	if member.Leaderless != 0 {
		p.etcdFailed(v1alpha1.EtcdNoLeader)
	}
	if lasted := p.now.since(member.Raised); member.Alarm != "" && lasted > 0 {
		p.failed(evidence.EtcdFailed{Cause: member.Alarm, Waited: lasted})
	}
}

// slowZap reads the slow requests of etcd 3.5 and later. A read always has an "apply" line. A write that waited for
// the disk or for its peers, and not in being applied, has only "request stats".
func (p *Parser) slowZap(message []byte, e *logfmt.Entry) {
	switch string(message) {
	case "apply request took too long":
		p.slowInEtcd(e.Value("took"), e.Value("request"), !hasPrefix(e.Value("prefix"), "read-only"))
	case "slow fdatasync":
		p.slowInEtcd(e.Value("took"), nil, true)
	case "request stats":
		method := e.Value("response type")
		if !hasPrefix(method, "/etcdserverpb.KV/") || hasSuffix(method, "/Range") || hasSuffix(method, "/Compact") {
			return
		}
		took, member := e.Value("time spent"), &p.state.Process.Member
		if _, slow := slowDuration(took); slow && member.Writes > 0 && p.now.since(member.LastWrite) < twinDistance {
			member.Writes--
			return
		}
		p.slowInEtcd(took, e.Value("request content"), false)
	}
}

// slowCapnslog reads the slow requests of etcd 3.4.
func (p *Parser) slowCapnslog(message []byte) {
	const tookTooLong = " took too long ("
	if rest, ok := cutPrefix(message, "sync duration of "); ok {
		took, _, _ := cutByte(rest, ',')
		p.slowInEtcd(took, nil, false)
	} else if i := bytes.LastIndex(message, []byte(tookTooLong)); i >= 0 && (hasPrefix(message, "request ") || hasPrefix(message, "read-only ")) {
		took, _, _ := cutByte(message[i+len(tookTooLong):], ')')
		p.slowInEtcd(took, message, false)
	}
}

func (p *Parser) slowInEtcd(took, request []byte, mayRepeat bool) {
	latency, slow := slowDuration(took)
	if !slow {
		return
	}
	if member := &p.state.Process.Member; mayRepeat {
		if p.now.since(member.LastWrite) >= twinDistance {
			member.Writes = 0
		}
		member.Writes, member.LastWrite = member.Writes+1, p.now
	}
	p.emit(evidence.EtcdWait{At: p.at(), Start: p.now.add(-latency).time(), End: p.now.time(), Latency: latency, Lease: leaseOfKey(request)})
}

func slowDuration(text []byte) (time.Duration, bool) {
	d, err := time.ParseDuration(string(text))
	return d.Truncate(time.Microsecond), err == nil && IsSlow(d)
}

// leaseOfKey finds the Lease in `... key:"/registry/leases/kube-system/name" ...`, whose quotes may be escaped.
func leaseOfKey(request []byte) string {
	_, key, _ := cut(request, "key:")
	key, ok := cutPrefix(bytes.TrimLeft(key, `\"`), "/registry/leases/")
	end := bytes.IndexAny(key, `\"`)
	if !ok || end < 0 {
		return ""
	}
	namespace, name, _ := cutByte(key[:end], '/')
	return Namespaced(namespace, name)
}
