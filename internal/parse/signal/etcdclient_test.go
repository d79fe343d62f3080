package signal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func dialTo(s float64, target, failure string) string {
	return klog(s, "logging.go", fmt.Sprintf(
		"[core] [Channel #1 SubChannel #2] grpc: addrConn.createTransport failed to connect to {%s}. Err: connection error: desc = %q", target, failure))
}

func dial(s float64) string {
	return dialTo(s, `Addr: "127.0.0.1:2379", ServerName: "etcd", `, refused)
}

func unreachable(member string, seconds ...float64) (facts []evidence.Fact) {
	for _, s := range seconds {
		facts = append(facts, evidence.EtcdFailed{At: at(s), Cause: v1alpha1.EtcdUnreachable, Member: member})
	}
	return facts
}

func TestEtcdConnections(t *testing.T) {
	const local = "127.0.0.1:2379"
	started := []evidence.Fact{evidence.Started{At: at(0), Version: "v1.33.0"}}
	multiline := func(address string) string { return "\n  \"Addr\": \"" + address + "\",\n  \"Type\": 0\n" }
	gaveUp := []evidence.Fact{evidence.Crashed{At: at(21), Crash: evidence.Crash{Reason: v1alpha1.CrashEtcdUnreachable}}}
	refusedToTheEnd := []evidence.Fact{evidence.Crashed{At: at(21), Crash: evidence.Crash{
		Reason: v1alpha1.CrashEtcdUnreachable, Cause: v1alpha1.CrashByConnectionRefused, Subject: local,
	}}}
	runCases(t, evidence.Origin{}, map[string]logCase{
		"each release's address": {
			[]string{
				dialTo(0, "127.0.0.1:4001 localhost <nil> 0 <nil>", refused), dialTo(1, multiline("[::1]:2379"), "dial tcp [::1]:2379: i/o timeout"), dial(2),
				dialTo(3, strings.ReplaceAll(multiline("etcd:2379"), "\n", " "), "i/o timeout"), dialTo(4, `Addr: "unix://kine.sock", `, "no such file"),
			},
			slices.Concat(unreachable("127.0.0.1:4001", 0), unreachable("[::1]:2379", 1), unreachable(local, 2),
				unreachable("etcd:2379", 3), unreachable("", 4)),
		},
		"connections that the apiserver gave up": {
			[]string{
				dialTo(0, `Addr: "127.0.0.1:2379", `, "dial tcp 127.0.0.1:2379: operation was canceled"),
				dialTo(0, `Addr: "127.0.0.1:2379", `, "authentication handshake failed: context canceled"),
				dialTo(0, multiline("127.0.0.1:2379"), "error reading server preface: use of closed network connection"),
			}, nil,
		},
		"other servers": {
			[]string{dialTo(0, `Addr: "/run/kms.sock", `, refused), dialTo(0, multiline("/run/csi.sock"), refused), dialTo(0, `Addr: "localhost:4317", `, refused)}, nil,
		},
		"etcd starts a moment later": {
			[]string{version(0, "v1.33.0"), dial(1), dial(2), dial(3.6), serving(7), dial(60)},
			slices.Concat(started, []evidence.Fact{evidence.Serving{At: at(7)}}, unreachable(local, 60)),
		},
		"etcd stays away": {
			[]string{version(0, "v1.33.0"), dial(1), dial(1.1), dial(2), dial(6), dial(10), dial(10.1)},
			slices.Concat(started, unreachable(local, 1, 2, 6, 10, 10.1)),
		},
		"the apiserver gives up": {
			[]string{version(0, "v1.33.0"), dial(1), klog(21, "instance.go", "Error creating leases: error creating storage factory: context deadline exceeded")},
			slices.Concat(started, unreachable(local, 1), unreachable("", 21), refusedToTheEnd),
		},
		"1.37 gives up, with no dial in its log": {
			[]string{
				version(0, "v1.33.0"),
				klog(21, "instance.go", "Error creating leases: error creating storage factory: etcd grpc connection not ready: context deadline exceeded"),
			},
			slices.Concat(started, unreachable("", 21), gaveUp),
		},
		"shutdown": {[]string{dial(0), shutdown(1), dial(2)}, append(unreachable(local, 0), evidence.Stopping{At: at(1)})},
	})
}

func TestEtcdErrors(t *testing.T) {
	const status = "apiserver received an error that is not an metav1.Status: "
	relayed := func(text string) string {
		return fmt.Sprintf("%srpctypes.EtcdError{code:0xe, desc:%q}: %s", status, text, text)
	}
	retry := func(failure string) string {
		return zap(0, "v3/retry_interceptor.go", "retrying of unary invoker failed", "error", failure)
	}
	troubles := func(all ...v1alpha1.EtcdCause) (facts []evidence.Fact) {
		for _, trouble := range all {
			facts = append(facts, evidence.EtcdFailed{At: at(0), Cause: trouble})
		}
		return facts
	}
	runCases(t, evidence.Origin{}, map[string]logCase{
		"relayed": {
			[]string{
				klog(0, "status.go", relayed("etcdserver: request timed out, possibly due to connection lost")),
				unhandled("status.go", relayed("etcdserver: mvcc: database space exceeded")),
				klog(0, "status.go", status+"&status.Error{s:(*status.Status)(0xc0)}: rpc error: code = Unknown desc = etcdserver: too many requests"),
				klog(0, "watcher.go", "watch chan error: etcdserver: no leader"),
			},
			append([]evidence.Fact{evidence.EtcdFailed{At: at(0), Cause: v1alpha1.EtcdTimedOut, Waited: etcdTimeout}},
				troubles(v1alpha1.EtcdOutOfSpace, v1alpha1.EtcdOverloaded, v1alpha1.EtcdNoLeader)...),
		},
		"from the client": {
			[]string{
				retry("rpc error: code = DeadlineExceeded desc = context deadline exceeded"),
				retry(`rpc error: code = DeadlineExceeded desc = latest balancer error: connection error: desc = "` + refused + `"`),
				retry("rpc error: code = Unavailable desc = etcdserver: leader changed"),
			},
			troubles(v1alpha1.EtcdTimedOut, v1alpha1.EtcdUnreachable, v1alpha1.EtcdLeaderChanged),
		},
		"routine": {
			[]string{
				klog(0, "watcher.go", "watch chan error: etcdserver: mvcc: required revision has been compacted"),
				klog(0, "status.go", status+`&errors.errorString{s:"context canceled"}: context canceled`),
				klog(0, "status.go", status+`&errors.errorString{s:"bad field etcdserver: no leader"}`),
				retry("rpc error: code = Canceled desc = context canceled"),
				retry("rpc error: code = Unimplemented desc = unknown service"),
			}, nil,
		},
	})
}
