package signal

import (
	"bytes"
	"time"

	"github.com/bootreport/bootreport/internal/logfmt"
)

const (
	// electionPatience is how long a member may be without a leader before that is an outage. One election takes a second or two.
	electionPatience = 3 * time.Second
	// twinDistance is the most that lies between two of etcd's lines about one write.
	twinDistance = 100 * time.Millisecond
)

// member is the state of etcd's own log.
type member struct {
	// Leaderless is when it lost its leader or first stood for election, if it has no leader now.
	Leaderless instant `json:"leaderless,omitempty"`
	// Writes is how many slow writes, up to LastWrite, may still be logged a second time.
	Writes    int     `json:"writes,omitempty"`
	LastWrite instant `json:"lastWrite,omitempty"`
}

// etcdServer reads etcd's own log, in either format.
func (p *Parser) etcdServer(e *logfmt.Entry) {
	message := e.Message()
	switch {
	case hasPrefix(message, "starting an etcd server"), hasPrefix(message, "etcd Version: "):
		p.state.Process = process{}
	case hasPrefix(message, "received signal; shutting down"),
		hasPrefix(message, "received ") && hasSuffix(message, " signal, shutting down..."):
		p.enter(phaseStopping)
	case hasPrefix(message, "timed out waiting for read index response"):
		p.etcdFailed(TimedOut)
	case hasPrefix(message, "message exceeded backend quota"), hasPrefix(message, "applying raft message exceeded backend quota"),
		hasPrefix(message, "alarm NOSPACE raised"), string(message) == "alarm raised" && string(e.Value("alarm")) == "NOSPACE":
		p.etcdFailed(OutOfSpace)
	case p.election(message):
	case e.Format == logfmt.Zap:
		p.slowZap(message, e)
	default:
		p.slowCapnslog(message)
	}
}

// election reads "raft.node: ID lost leader ..." and "ID is starting a new election ...".
func (p *Parser) election(message []byte) bool {
	message, _ = cutPrefix(message, "raft.node: ")
	_, event, _ := cutByte(message, ' ')
	member := &p.state.Process.Member
	switch {
	case hasPrefix(event, "elected leader "):
		member.Leaderless = 0
	case hasPrefix(event, "changed leader from "):
		member.Leaderless = 0
		p.etcdFailed(LeaderChanged)
	case hasPrefix(event, "lost leader "):
		member.Leaderless = p.now
		p.etcdFailed(LeaderChanged)
	case !hasPrefix(event, "is starting a new election"):
		return false
	case member.Leaderless == 0:
		member.Leaderless = p.now
	case p.now.since(member.Leaderless) >= electionPatience:
		p.etcdFailed(NoLeader)
	}
	return true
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
	p.emit(EtcdWait{At: p.at(), Start: p.now.add(-latency).time(), End: p.now.time(), Latency: latency, Lease: leaseOfKey(request)})
}

func slowDuration(text []byte) (time.Duration, bool) {
	d, err := time.ParseDuration(string(text))
	return d.Truncate(time.Microsecond), err == nil && d >= MinEtcdWait && d <= maxWait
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
	return namespaced(namespace, name)
}
