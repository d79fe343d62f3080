package logs

import (
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/manifest"
)

func TestYearAndZone(t *testing.T) {
	trace := func(date string) string {
		return `I0101 00:00:09.000001       1 trace.go:1] Trace[1]: "iptables" (` + date + " 00:00:08.000) (total time: 999ms):\n"
	}
	newYear := failure("1231 23:59:59") + failure("0101 00:00:01")
	const etcdClient = `{"level":"warn","ts":"2019-03-04T13:06:08.000+0800","caller":"v3/retry_interceptor.go:1","msg":"other"}` + "\n"
	for name, c := range map[string]struct {
		log  string
		year int
		want []string
	}{
		"this year":                   {log: failure("0304 05:06:07"), want: []string{"2025-03-04 05:06:07"}},
		"not in the future":           {log: failure("0704 05:06:07"), want: []string{"2024-07-04 05:06:07"}},
		"today, in a zone ahead":      {log: failure("0601 09:00:00"), want: []string{"2025-06-01 09:00:00"}},
		"a leap day":                  {log: failure("0229 05:06:07"), want: []string{"2024-02-29 05:06:07"}},
		"over New Year":               {log: newYear, want: []string{"2024-12-31 23:59:59", "2025-01-01 00:00:01"}},
		"the given year is the first": {log: newYear, year: 2020, want: []string{"2020-12-31 23:59:59", "2021-01-01 00:00:01"}},
		"a later trace beats it":      {log: newYear + trace("01-Jan-2023"), year: 2020, want: []string{"2022-12-31 23:59:59", "2023-01-01 00:00:01"}},
		"so does a wrapper":           {log: "2019-01-01T00:09:00.0000000Z " + failure("1231 23:59:59"), year: 2020, want: []string{"2018-12-31 23:59:59"}},
		"the kubelet tells the zone":  {log: "2019-03-04T05:06:07.000100000Z " + failure("0304 13:06:07"), want: []string{"2019-03-04 05:06:07"}},
		"so does the etcd client":     {log: failure("0304 13:06:07") + etcdClient, want: []string{"2019-03-04 05:06:07"}},
		"summer time begins": {
			log:  "2019-03-31T00:59:00.1Z stderr F " + failure("0331 01:59:00") + "2019-03-31T01:01:00.1Z stderr F " + failure("0331 03:01:00"),
			want: []string{"2019-03-31 00:59:00", "2019-03-31 01:01:00"},
		},
	} {
		expect(t, name, c.want, read(Options{Year: c.year, Stdin: strings.NewReader(c.log)}, input.Stdin).mustBeClean(t).failures())
	}

	t.Run("another file names the year", func(t *testing.T) {
		inFolder(t, map[string]string{"a.log": failure("1231 23:00:00"), "b.log": failure("0101 00:00:01") + trace("01-Jan-2023")})
		for _, paths := range [][]string{{"a.log", "b.log"}, {"b.log", "a.log"}} {
			expect(t, "failures", []string{"2022-12-31 23:00:00", "2023-01-01 00:00:01"}, read(Options{}, paths...).mustBeClean(t).failures())
		}
	})

	t.Run("the year is named too late", func(t *testing.T) {
		line := failure("0101 00:00:01")
		r := readText(strings.Repeat(line, maxHeld/len(line)) + trace("01-Jan-2023"))
		if len(r.warnings) != 1 || !strings.HasSuffix(r.warnings[0], "from 2023, but the log had been taken to be from 2025; give its first year with --year") {
			t.Errorf("got %q", r.warnings)
		}
	})
}

// anyObjects takes every object, and keeps none.
type anyObjects struct{}

func (anyObjects) Wants(string) bool                      { return true }
func (anyObjects) AddObject(*manifest.Item) (bool, error) { return true, nil }
func (anyObjects) AddKubeletLog(*evidence.KubeletLog)     {}
func (anyObjects) Damaged(damage input.Damage) error      { return damage }

func TestALongLogNeedsTheObjectsFirstForItsZone(t *testing.T) {
	call := failure("0304 05:06:08")
	inFolder(t, map[string]string{
		"long.log": `I0304 05:06:07.000001       1 alloc.go:330] "allocated clusterIPs" service="shop/cart" clusterIPs={"IPv4":"10.96.0.9"}` + "\n" +
			strings.Repeat(call, maxHeld/len(call)+1),
		"service.json": `{"apiVersion":"v1","kind":"Service","metadata":{"name":"cart","namespace":"shop","creationTimestamp":"2022-03-04T12:06:07Z"}}`,
	})
	opts := Options{Objects: anyObjects{}}
	expect(t, "warnings", []string{"long.log: saved objects or an audit log show that it was read in the wrong time zone or year; name those before it"},
		read(opts, "long.log", "service.json").warnings)
	first := factsOf[evidence.CallFailed](read(opts, "service.json", "long.log").mustBeClean(t))[0]
	expect(t, "time", "2022-03-04T12:06:08Z", first.Time().Format(time.RFC3339))
}

func TestAnAuditLogTellsTheZone(t *testing.T) {
	const created = `"objectRef":{"resource":"services","namespace":"shop","name":"cart"},"responseStatus":{"code":201}`
	event := func(id, at, rest string) string {
		return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"` + id + `","stage":"ResponseComplete","verb":"create",` +
			`"requestReceivedTimestamp":"2022-03-04T` + at + `.000000Z","stageTimestamp":"2022-03-04T` + at + `.010000Z",` + rest + "}\n"
	}
	inFolder(t, map[string]string{
		"local.log": `I0304 05:06:07.000001       1 alloc.go:330] "allocated clusterIPs" service="shop/cart" clusterIPs={"IPv4":"10.96.0.9"}` + "\n" +
			failure("0304 05:06:08"),
		// The first creation is from before the log begins, and by chance fits another zone.
		"quarterly.log": event("3", "04:51:07", created) + event("4", "05:06:07", created),
		"audit.log": event("0", "11:58:30", created) + event("1", "12:06:07", created) +
			event("2", "12:06:08", `"responseStatus":{"code":500,"message":"failed calling webhook \"a.example.com\": EOF"}`),
	})
	for _, paths := range [][]string{{"local.log", "audit.log"}, {"audit.log", "local.log"}} {
		expect(t, "failures", []string{"2022-03-04 12:06:08"}, read(Options{Objects: anyObjects{}}, paths...).mustBeClean(t).failures())
	}
	expect(t, "failures in UTC", []string{"2022-03-04 05:06:08"},
		read(Options{Objects: anyObjects{}}, "local.log", "quarterly.log").mustBeClean(t).failures())
}
