package signal

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestEtcdLog(t *testing.T) {
	const leaseKey = `key:"/registry/leases/kube-system/scheduler" `
	capnslog := func(s float64, text string) string { return second(s).Format("2006-01-02 15:04:05.000000 W | ") + text }
	raft := func(s float64, text string) string { return zap(s, "etcdserver/zap_raft.go", text) }
	apply := func(s float64, took, prefix, request string) string {
		return zap(s, "txn/util.go", "apply request took too long", "took", took, "prefix", prefix, "request", request)
	}
	stats := func(s float64, took, method string) string {
		return zap(s, "v3rpc/interceptor.go", "request stats", "time spent", took, "response type", "/etcdserverpb.KV/"+method)
	}
	runCases(t, evidence.Origin{Etcd: true}, map[string]logCase{
		"a read counts once": {
			[]string{apply(1, "499ms", "read-only range ", ""), apply(2, "750.0004ms", "read-only range ", leaseKey), stats(2, "751ms", "Range")},
			[]evidence.Fact{wait(2, 1.25, 2, 750, "kube-system/scheduler")},
		},
		"a write counts once, where it was slow to apply or not": {
			[]string{apply(1, "1s", "", ""), stats(1.001, "1s", "Txn"), stats(1.002, "1s", "Txn")},
			[]evidence.Fact{wait(1, 0, 1, 1000, ""), wait(1.002, 0.002, 1.002, 1000, "")},
		},
		"a slow disk": {
			[]string{zap(2, "wal/wal.go", "slow fdatasync", "took", "2s"), capnslog(9, "wal: sync duration of 1.5s, expected less than 1s")},
			[]evidence.Fact{wait(2, 0, 2, 2000, ""), wait(9, 7.5, 9, 1500, "")},
		},
		"3.4": {
			[]string{capnslog(1, `etcdserver: read-only range request "key:\"/registry/leases/a/b\" took too long (9s)" with result "size:4" took too long (600ms) to execute`)},
			[]evidence.Fact{wait(1, 0.4, 1, 600, "a/b")},
		},
		"the first election": {[]string{raft(0, "8e9e is starting a new election at term 1"), raft(0.1, "raft.node: 8e9e elected leader 8e9e at term 2")}, nil},
		"a quick election, and then a lost quorum": {
			[]string{
				raft(0, "raft.node: 8e9e lost leader 11ff at term 2"), raft(1, "8e9e is starting a new election at term 2"), raft(1, "raft.node: 8e9e elected leader 8e9e at term 3"),
				raft(60, "8e9e is starting a new election at term 3"), second(64).Format("raft2006/01/02 15:04:05") + " INFO: 8e9e is starting a new election at term 4",
			},
			[]evidence.Fact{evidence.EtcdFailed{At: at(0), Cause: v1alpha1.EtcdLeaderChanged}, evidence.EtcdFailed{At: at(64), Cause: v1alpha1.EtcdNoLeader}},
		},
		"full": {
			[]string{zap(0, "etcdserver/apply.go", "alarm raised", "alarm", "NOSPACE")}, []evidence.Fact{evidence.EtcdFailed{At: at(0), Cause: v1alpha1.EtcdOutOfSpace}},
		},
		"handing over at shutdown": {
			[]string{zap(0, "osutil/interrupt_unix.go", "received signal; shutting down"), raft(1, "raft.node: 8e9e lost leader 8e9e at term 3")},
			[]evidence.Fact{evidence.EtcdStopping{At: at(0)}},
		},
	})
}
