package signal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

const traceClock = "15:04:05.000"

// traced writes a trace that began at start, took ms and was logged at logged.
func traced(logged float64, head string, start float64, ms int, items ...string) []string {
	lines := []string{klog(logged, "trace.go", fmt.Sprintf("Trace[7]: %s (%s) (total time: %dms):", head, second(start).Format("02-Jan-2006 "+traceClock), ms))}
	for _, item := range append(items, "[1s] [1s] END") {
		lines = append(lines, "Trace[7]: "+item)
	}
	return lines
}

func step(name string, ms int, end float64) string {
	return fmt.Sprintf("---%q %dms (%s)", name, ms, second(end).Format(traceClock))
}

func span(head string, ms int, start float64) string {
	return fmt.Sprintf("[%s %dms (%s)", head, ms, second(start).Format(traceClock))
}

func wait(logged, start, end float64, ms time.Duration, lease string) evidence.Fact {
	return evidence.EtcdWait{At: at(logged), Start: second(start), End: second(end), Latency: ms * time.Millisecond, Lease: lease}
}

const (
	configMap = " accept:application/json, */*,url:/api/v1/namespaces/shop/configmaps/a,user-agent:helm"
	lease     = " url:/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/scheduler,user-agent:x"
	update    = `"GuaranteedUpdate etcd3" key:/configmaps/shop/a`
	oldUpdate = `"GuaranteedUpdate etcd3" type:*core.ConfigMap`
	webhook   = `"Call validating webhook" webhook:a`
)

// traceCases are all logged from two seconds after noon on.
var traceCases = map[string]logCase{
	"a write": {
		traced(2, `"Update"`+lease, 0, 2000, span(update, 1900, 0.1), " "+step("About to Encode", 700, 0.8), " "+step("Txn call completed", 1200, 2)+"]"),
		[]evidence.Fact{wait(2, 0.8, 2, 1200, "kube-system/scheduler")},
	},
	"a write that failed": {
		traced(2, `"Create"`+configMap, 0, 2000, span(`"Create etcd3"`, 2000, 0), ` ---"Txn call failed" err:deadline 5ms (1) 2000ms (12:00:02.000)]`),
		[]evidence.Fact{wait(2, 0, 2, 2000, "")},
	},
	"several short waits": {
		traced(2, update, 0, 2000, step("initial value restored", 300, 0.3), step("About to Encode", 1300, 1.6), step("Txn call completed", 400, 2)),
		[]evidence.Fact{wait(2, 0, 2, 700, "")},
	},
	"a webhook inside the storage span": {
		traced(2, `"Update"`+configMap, 0, 2000, span(update, 2000, 0), step("About to Encode", 1990, 1.99), step("Txn call completed", 9, 2)+"]",
			span(webhook, 2000, 0), step("Request completed", 1990, 1.99)+"]"),
		nil,
	},
	"a webhook that failed inside the storage span": {
		traced(2, `"Update"`+configMap, 0, 2000, span(update, 2000, 0)+"]", span(webhook, 2000, 0)+"]"), nil,
	},
	"a slow body":   {traced(2, `"Create"`+configMap, 0, 2000, step("limitedReadBody succeeded", 1990, 1.99)), nil},
	"a slow reader": {traced(2, `"Get"`+configMap, 0, 2000, step("Writing http response done", 1990, 2)), nil},
	"a list, and then a slow reader": {
		traced(2, `"List"`+configMap, 0, 2000, span(`"List(recursive=true) etcd3"`, 2000, 0)+"]", span(`"SerializeObject"`, 1400, 0.6), step("Write call succeeded", 1400, 2)+"]"),
		[]evidence.Fact{wait(2, 0, 0.6, 600, "")},
	},
	"a quick list at -v=4, and then a slow reader": {
		traced(2, `"List"`+configMap, 0, 2000, span(`"List(recursive=true) etcd3"`, 2000, 0)+"]", step("Listing from storage done", 0, 0.01)), nil,
	},
	"a get":                  {traced(2, `"Get"`+lease, 0, 2000, step("About to write a response", 2000, 2)), []evidence.Fact{wait(2, 0, 2, 2000, "kube-system/scheduler")}},
	"a get that has no step": {traced(2, `"Get"`+configMap, 0, 2000), []evidence.Fact{wait(2, 0, 2, 2000, "")}},
	"a get with two spans": {
		traced(2, `"Get"`+configMap, 0, 2000, span(`"cacher.Get" resource-version:`, 2000, 0), span(`"Get etcd3"`, 2000, 0), step("Get call succeeded", 1900, 1.9)+"]]"),
		[]evidence.Fact{wait(2, 0, 1.9, 1900, "")},
	},
	"a get from the cache": {traced(2, `"Get"`+configMap, 0, 2000, span(`"cacher.Get" resource-version:9`, 2000, 0)+"]"), nil},
	"gets that etcd does not answer": {
		slices.Concat(
			traced(2, `"Get" url:/api/v1/namespaces/shop/pods/a/log`, 0, 2000),
			traced(2, `"Get" url:/api/v1/nodes/a/proxy/metrics`, 0, 2000),
			traced(2, `"Get" url:/apis/metrics.k8s.io/v1beta1/nodes/a`, 0, 2000),
			traced(2, `"Get" accept:a,url:/api/v1/nodes/a,url:/api/v1/namespaces/shop/pods/a/log`, 0, 2000),
		), nil,
	},
	"a watch":  {traced(2, `"List"`+configMap+",verb:WATCH", 0, 2000, span(`"List(recursive=true) etcd3"`, 2000, 0)+"]"), nil},
	"a delete": {traced(2, `"Delete"`+configMap, 0, 2000, span(webhook, 2000, 0)+"]", step("Object deleted from database", 800, 2)), []evidence.Fact{wait(2, 1.2, 2, 800, "")}},
	"a list through a slow conversion webhook": {
		slices.Concat(traced(2, `"Call conversion webhook"`, 0.1, 1900), traced(2, `"List(recursive=true) etcd3"`, 0, 2000)), nil,
	},
	"a user agent that imitates a step": {
		traced(2, `"Patch"`+configMap+" Trace[7]: "+step("Txn call completed", 2000, 2), 0, 2000), nil,
	},
	"another trace's line": {
		slices.Insert(traced(2, `"Patch"`+configMap, 0, 2000), 1, "Trace[8]: "+step("Txn call completed", 2000, 2)), nil,
	},
	"an error joined to the last line": {
		append(traced(2, `"Get"`+configMap, 0, 2000)[:1], "Trace[7]: [2s] [2s] ENDerror: unexpected EOF"), []evidence.Fact{wait(2, 0, 2, 2000, "")},
	},
	"the etcd client cuts in": {
		slices.Insert(traced(2, update, 0, 2000, step("Txn call completed", 2000, 2)), 1, zap(3, "v3/retry_interceptor.go", "other")),
		[]evidence.Fact{wait(2, 0, 2, 2000, "")},
	},

	"flat: a request and its storage count once": {
		slices.Concat(
			traced(2, oldUpdate, 0, 2000, step("Transaction committed", 2000, 2)), traced(2, `"Patch"`+configMap, 0, 2000, step("Object stored in database", 2000, 2)),
			traced(2, `"Delete"`+configMap, 0, 2000, step("Object deleted from database", 2000, 2)),
			traced(5, `"List etcd3"`, 4, 1000), traced(5, `"List"`+configMap, 4, 1000, step("Listing from storage done", 1000, 5)),
		),
		[]evidence.Fact{wait(2, 0, 2, 2000, ""), wait(5, 4, 5, 1000, "")},
	},
	"flat: a create":              {traced(2, `"Create"`+configMap, 0, 2000, step("Object stored in database", 2000, 2)), []evidence.Fact{wait(2, 0, 2, 2000, "")}},
	"flat: an update that failed": {traced(2, oldUpdate, 0, 2000), []evidence.Fact{wait(2, 0, 2, 2000, "")}},
	"flat: a token review": {
		traced(2, `"Create" url:/apis/authentication.k8s.io/v1/tokenreviews`, 0, 2000, step("Object stored in database", 2000, 2)), nil,
	},
	"flat: two webhooks in a row": {
		slices.Concat(
			traced(2, webhook, 1, 1000), traced(3, webhook, 2.01, 990),
			traced(3, `"Create"`+configMap, 1, 2000, step("Object stored in database", 2000, 3)),
			traced(3, oldUpdate, 1, 2000), traced(3, oldUpdate, 1, 2000, step("Transaction prepared", 1990, 2.99)),
		), nil,
	},
}

func TestTraces(t *testing.T) {
	cases := map[string]logCase{
		"other components": {slices.Concat(traced(2, `"Reflector ListAndWatch" name:a`, 0, 2000), traced(2, `"iptables restore"`, 0, 2000)), nil},
		"over midnight": {
			traced(43201, update, 43199, 2000, step("Txn call completed", 2000, 43201)),
			[]evidence.Fact{evidence.Tracing{At: at(43201)}, wait(43201, 43199, 43201, 2000, "")},
		},
	}
	for name, c := range traceCases {
		want := append([]evidence.Fact{evidence.Tracing{At: at(2)}}, c.want...)
		cases[name] = logCase{c.lines, want}
		cases[name+", in JSON"] = logCase{asJSON(t, c.lines), want}
	}
	runCases(t, evidence.Origin{}, cases)
}

// asJSON writes traces again in the JSON format, from a server that is eight hours ahead of UTC.
func asJSON(t *testing.T, lines []string) (out []string) {
	var zaps []string
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		if line[0] == '{' {
			zaps = append(zaps, line)
		}
		return line[0] == '{'
	})
	for record := range strings.SplitSeq(strings.Join(lines, "\n")[1:], "\nI") {
		header, message, _ := strings.Cut(record, "] ")
		logged, err := time.Parse("20060102 15:04:05.000000", "2025"+header[:20])
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, fmt.Sprintf(`{"ts":%d,"caller":"trace/trace.go:1","msg":%q}`, logged.UnixMilli(), strings.ReplaceAll(message, "12:00:", "20:00:")))
	}
	return append(out, zaps...)
}
