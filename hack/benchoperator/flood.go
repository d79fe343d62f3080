package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

const (
	streams        = 3
	linesPerSecond = 20_000
	// One line in this many is a failed call.
	failureEvery = 100

	klogTime = "0102 15:04:05.000000"
)

// flood writes apiserver logs faster than a real apiserver on this machine could. They still reach the operator through
// the real one's pods/log.
type flood struct {
	hooks           []*rig.Webhook
	lines, failures atomic.Int64
}

// failuresByWebhook returns how often each webhook has failed. They take turns.
func (f *flood) failuresByWebhook() map[string]int64 {
	counts := map[string]int64{}
	for n := range int(f.failures.Load()) {
		counts[f.hooks[n%len(f.hooks)].Name]++
	}
	return counts
}

// write keeps one log at linesPerSecond until ctx ends.
func (f *flood) write(ctx context.Context, log *kubelet.Log) {
	var batch []byte
	began, written := time.Now(), 0
	for pause(ctx, 10*time.Millisecond) == nil {
		now, due := time.Now().Format(klogTime), int(time.Since(began).Seconds()*linesPerSecond)
		f.lines.Add(int64(due - written))
		for batch = batch[:0]; written < due; written++ {
			if written%failureEvery == 0 {
				batch = appendFailure(batch, now, f.hooks[int(f.failures.Add(1)-1)%len(f.hooks)])
			} else {
				batch = appendRequest(batch, now)
			}
		}
		_, _ = log.Write(batch)
	}
}

// appendRequest adds the line that an apiserver at -v=3 logs for every request.
func appendRequest(batch []byte, now string) []byte {
	batch = append(append(batch, 'I'), now...)
	return append(batch, `       1 httplog.go:134] "HTTP" verb="GET" URI="/api/v1/namespaces/addon1/configmaps/settings" latency="1.3ms" `+
		`userAgent="controller/v1.0.0" audit-ID="0c6e1f0a-52b7-4c1d-9a3e-7d5b8f2a6c41" srcIP="127.0.0.1:40112" resp=200`+"\n"...)
}

func appendFailure(batch []byte, now string, hook *rig.Webhook) []byte {
	policy := "closed"
	if hook.FailOpen {
		policy = "open"
	}
	return fmt.Appendf(batch, `W%s       1 dispatcher.go:217] Failed calling webhook, failing %s %s: failed calling webhook %[3]q: `+
		`failed to call webhook: Post "https://%s.%s.svc:9443/admit?timeout=10s": context deadline exceeded`+"\n",
		now, policy, hook.Name, hook.Service, hook.Namespace)
}
