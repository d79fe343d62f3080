package signal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func dialTo(s float64, target, failure string) string {
	return klog(s, "logging.go", fmt.Sprintf(
		"[core] [Channel #1 SubChannel #2] grpc: addrConn.createTransport failed to connect to {%s}. Err: connection error: desc = %q", target, failure))
}

func dial(s float64) string {
	return dialTo(s, `Addr: "127.0.0.1:2379", ServerName: "etcd", `, refused)
}

func unreachable(seconds ...float64) (facts []Fact) {
	for _, s := range seconds {
		facts = append(facts, EtcdFailed{at(s), Unreachable})
	}
	return facts
}

func TestEtcdConnections(t *testing.T) {
	started := []Fact{Started{at(0), "v1.33.0"}}
	multiline := func(address string) string { return "\n  \"Addr\": \"" + address + "\",\n  \"Type\": 0\n" }
	runCases(t, Origin{}, map[string]logCase{
		"each release's address": {
			[]string{
				dialTo(0, "127.0.0.1:4001 localhost <nil> 0 <nil>", refused), dialTo(1, multiline("[::1]:2379"), refused), dial(2),
				dialTo(3, strings.ReplaceAll(multiline("etcd:2379"), "\n", " "), "i/o timeout"), dialTo(4, `Addr: "unix://kine.sock", `, "no such file"),
			},
			unreachable(0, 1, 2, 3, 4),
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
			slices.Concat(started, []Fact{Serving{at(7)}}, unreachable(60)),
		},
		"etcd stays away": {
			[]string{version(0, "v1.33.0"), dial(1), dial(1.1), dial(2), dial(6), dial(10), dial(10.1)},
			slices.Concat(started, unreachable(1, 2, 6, 10, 10.1)),
		},
		"the apiserver gives up": {
			[]string{version(0, "v1.33.0"), dial(1), klog(21, "instance.go", "Error creating leases: error creating storage factory: context deadline exceeded")},
			slices.Concat(started, unreachable(1, 21)),
		},
		"shutdown": {[]string{dial(0), shutdown(1), dial(2)}, append(unreachable(0), Stopping{at(1)})},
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
	troubles := func(all ...Trouble) (facts []Fact) {
		for _, trouble := range all {
			facts = append(facts, EtcdFailed{at(0), trouble})
		}
		return facts
	}
	runCases(t, Origin{}, map[string]logCase{
		"relayed": {
			[]string{
				klog(0, "status.go", relayed("etcdserver: request timed out, possibly due to connection lost")),
				unhandled("status.go", relayed("etcdserver: mvcc: database space exceeded")),
				klog(0, "status.go", status+"&status.Error{s:(*status.Status)(0xc0)}: rpc error: code = Unknown desc = etcdserver: too many requests"),
				klog(0, "watcher.go", "watch chan error: etcdserver: no leader"),
			},
			troubles(TimedOut, OutOfSpace, Overloaded, NoLeader),
		},
		"from the client": {
			[]string{
				retry("rpc error: code = DeadlineExceeded desc = context deadline exceeded"),
				retry(`rpc error: code = DeadlineExceeded desc = latest balancer error: connection error: desc = "` + refused + `"`),
				retry("rpc error: code = Unavailable desc = etcdserver: leader changed"),
			},
			troubles(TimedOut, Unreachable, LeaderChanged),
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
