package logs

import (
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
)

// rows joins what wrap makes of each line.
func rows(before, separator, after string, wrap func(at time.Time, text string) string) func([]stampedLine) string {
	return func(lines []stampedLine) string {
		wrapped := make([]string, len(lines))
		for i, line := range lines {
			wrapped[i] = wrap(line.at, line.text)
		}
		return before + strings.Join(wrapped, separator) + after
	}
}

func table(separator rune, header []string, row func(at time.Time, text string) []string) func([]stampedLine) string {
	return func(lines []stampedLine) string {
		var out strings.Builder
		w := csv.NewWriter(&out)
		w.Comma, w.UseCRLF = separator, true
		records := [][]string{header}
		for _, line := range lines {
			records = append(records, row(line.at, line.text))
		}
		_ = w.WriteAll(records) // A Builder does not fail.
		return out.String()
	}
}

func newestFirst(save func([]stampedLine) string) func([]stampedLine) string {
	return func(lines []stampedLine) string {
		lines = slices.Clone(lines)
		slices.Reverse(lines)
		return save(lines)
	}
}

// wholeRecords joins the lines of each record, as a journal or a collector's multi-line parser does.
func wholeRecords(lines []stampedLine) (records []stampedLine) {
	for _, line := range lines {
		if last := len(records) - 1; last >= 0 && !klogHeader.MatchString(line.text) && !strings.HasPrefix(line.text, `{"`) {
			records[last].text += "\n" + line.text
		} else {
			records = append(records, line)
		}
	}
	return records
}

var klogHeader = regexp.MustCompile(`^([IWEF])\d{4} \S+ +\d+ ([\w.-]+):(\d+)\] `)

func rfc3339(at time.Time) string { return quoted(at.Format(time.RFC3339Nano)) }

// gkeEntry has the parts of klog's header in fields.
func gkeEntry(at time.Time, text string) string {
	const resource = `"resource":{"type":"k8s_control_plane_component","labels":{"component_name":"apiserver","cluster_name":"a"}}`
	header := klogHeader.FindStringSubmatch(text)
	if header == nil {
		return fmt.Sprintf(`{"jsonPayload":{"message":%s},%s,"timestamp":%s}`, quoted(text), resource, rfc3339(at))
	}
	severity := map[string]string{"I": "INFO", "W": "WARNING", "E": "ERROR", "F": "CRITICAL"}[header[1]]
	return fmt.Sprintf(`{"jsonPayload":{"message":%s,"pid":"1"},%s,"severity":%q,"sourceLocation":{"file":%q,"line":%q},"timestamp":%s}`,
		quoted(text[len(header[0]):]), resource, severity, header[2], header[3], rfc3339(at.Add(-runtimeDelay)))
}

// exports are written from the providers' documentation. None is a recording.
var exports = map[string]func([]stampedLine) string{
	"gcloud logging read": newestFirst(rows("[\n  ", ",\n  ", "\n]\n", gkeEntry)),
	"GKE's sink":          each(gkeEntry),
	"aws logs filter-log-events": rows("{\n \"events\": [\n", ",\n", "\n ],\n \"searchedLogStreams\": []\n}\n", func(at time.Time, text string) string {
		return fmt.Sprintf(`{"logStreamName":"kube-apiserver-0a","timestamp":%d,"message":%s,"ingestionTime":1}`, at.UnixMilli(), quoted(text))
	}),
	"aws logs get-query-results": newestFirst(rows(`{"results":[`, ",", `],"status":"Complete"}`, func(at time.Time, text string) string {
		return fmt.Sprintf(`[{"field":"@timestamp","value":%q},{"field":"@message","value":%s}]`, at.Format("2006-01-02 15:04:05.000"), quoted(text))
	})),
	"CloudWatch's console": table(',', []string{"timestamp", "message"}, func(at time.Time, text string) []string {
		return []string{strconv.FormatInt(at.UnixMilli(), 10), text}
	}),
	"Azure's console": newestFirst(table(',', []string{"\ufeffTimeGenerated [UTC]", "Category", "Message", "PodName"}, func(at time.Time, text string) []string {
		return []string{at.Format("1/2/2006, 3:04:05.000 PM"), "kube-apiserver", text, "kube-apiserver-a"}
	})),
	"a spreadsheet with semicolons and headings of its own": table(';', []string{"Zeit", "Meldung"}, func(at time.Time, text string) []string {
		return []string{at.Format(time.RFC3339), text}
	}),
	"Event Hub": rows(`{"records":[`, ",", "]}\n", func(at time.Time, text string) string {
		return fmt.Sprintf(`{"category":"kube-apiserver","time":%s,"properties":{"log":%s,"pod":"kube-apiserver-a"}}`, rfc3339(at), quoted(text+"\n"))
	}),
	"Loki's API": newestFirst(rows(`{"data":{"result":[{"stream":{"container":"kube-apiserver","pod":"kube-apiserver-a"},"values":[`, ",", "]}]}}",
		func(at time.Time, text string) string { return fmt.Sprintf(`["%d",%s]`, at.UnixNano(), quoted(text)) })),
	"Elasticsearch, with whole records": func(lines []stampedLine) string {
		return newestFirst(rows(`{"took":3,"hits":{"hits":[`, ",", "]}}", func(at time.Time, text string) string {
			return fmt.Sprintf(`{"_id":"1","_source":{"@timestamp":%s,"kubernetes":{"pod":{"name":"kube-apiserver-a"}},"message":%s}}`, rfc3339(at), quoted(text))
		}))(wholeRecords(lines))
	},
	"a key that no vendor uses": each(func(_ time.Time, text string) string {
		return `{"a":{"b":{"kind":"entry","eintrag":` + quoted(text) + `}}}`
	}),
	"journalctl -o json": each(func(at time.Time, text string) string {
		return fmt.Sprintf(`{"__REALTIME_TIMESTAMP":"%d","_HOSTNAME":"node","MESSAGE":%s,"SYSLOG_IDENTIFIER":"kube-apiserver"}`, at.UnixMicro(), quoted(text))
	}),
	"journalctl -r": func(lines []stampedLine) string {
		return newestFirst(each(func(at time.Time, text string) string {
			return at.Format(time.Stamp) + " node kube-apiserver[7]: " + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 40))
		}))(wholeRecords(lines))
	},
	"AKS's union of tables": each(func(at time.Time, text string) string {
		return fmt.Sprintf(`{"AuditId":"None","Category":"kube-apiserver","Message":%s,"PodName":"kube-apiserver-a","TimeGenerated":%s}`, quoted(text), rfc3339(at))
	}),
	"Docker's name for the container": each(func(_ time.Time, text string) string {
		return `{"container_name":"/k8s_kube-apiserver_kube-apiserver-a_kube-system_0a_0","log":` + quoted(text) + `}`
	}),
	"a container's ID, and a category": each(func(_ time.Time, text string) string {
		return `{"pod":"kube-apiserver-a","container":"3f2a1b9c0d12","category":"error","log":` + quoted(text) + `}`
	}),
	"tac": newestFirst(plain),
	"MicroShift": each(func(at time.Time, text string) string {
		if klogHeader.MatchString(text) {
			text = "kube-apiserver " + text
		}
		return at.Format(time.Stamp) + " node microshift[7]: " + text
	}),
}

func TestEveryExportGivesTheFactsOfThePlainLog(t *testing.T) {
	for _, name := range []string{"1.25", "1.29-json", "1.34"} {
		r := load(t, name)
		opts := Options{Now: r.Script.Restart.To, Stdin: strings.NewReader(string(r.APIServer))}
		want := read(opts, input.Stdin).mustBeClean(t)
		lines := stampLines(t, string(r.APIServer), r.Script.Stall.From.Year())
		for export, save := range exports {
			t.Run(name+"/"+export, func(t *testing.T) {
				opts.Stdin = strings.NewReader(save(lines))
				got := read(opts, input.Stdin).mustBeClean(t)
				expect(t, "facts", want.facts, got.facts)
				if len(got.origins) != 1 {
					t.Errorf("origins: %q", got.origins)
				}
			})
		}
	}
}

// failuresEachSecond is a log of n failed calls.
func failuresEachSecond(n int) (lines []string) {
	for i := range n {
		lines = append(lines, failure(now.Add(time.Duration(i-n)*time.Second).Format("0102 15:04:05")))
	}
	return lines
}

func TestALongLogThatRunsBackward(t *testing.T) {
	lines := failuresEachSecond(3 * spoolBlock / len(failure("0102 15:04:05")))
	want := readText(strings.Join(lines, "")).mustBeClean(t)
	slices.Reverse(lines)
	backward := strings.Join(lines, "")

	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for name, content := range map[string]io.Reader{
		"a pipe":     io.MultiReader(strings.NewReader(backward)),
		"an archive": strings.NewReader(gzipped(t, tarred(t, map[string]string{"a.log": backward}))),
	} {
		if got := read(Options{Stdin: content}, input.Stdin).mustBeClean(t); !slices.Equal(want.facts, got.facts) {
			t.Errorf("%s: got %d facts, which are not the %d of the log in order", name, len(got.facts), len(want.facts))
		}
	}
	if left, _ := filepath.Glob(filepath.Join(scratch, "*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}

	t.Setenv("TMPDIR", filepath.Join(scratch, "missing"))
	if err := readText(backward).err; err == nil || !strings.Contains(err.Error(), "newest line first") {
		t.Errorf("with nowhere to turn it round: got %v", err)
	}
}

func TestLinesInNoOrderAreWarnedOf(t *testing.T) {
	lines := failuresEachSecond(101)
	var shuffled string
	for i := range lines {
		shuffled += lines[i*47%len(lines)]
	}
	r := readText(shuffled)
	if len(r.failures()) != len(lines) || len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "sorted by time") {
		t.Errorf("got %d failures and %q", len(r.failures()), r.warnings)
	}
}

func TestDamageInAnExportIsWarnedOfWithItsPlace(t *testing.T) {
	lines := failuresEachSecond(3)
	object := func(i int) string { return `{"message":` + quoted(lines[i]) + "}" }
	row := func(i int) string { return `1,"` + strings.ReplaceAll(strings.TrimSpace(lines[i]), `"`, `""`) + "\"\n" }
	for name, content := range map[string]string{
		"an array that is cut":     "[\n" + object(0) + "," + object(1) + ",\n" + object(2)[:40],
		"a line that is cut":       object(0) + "\n" + object(1) + "\n" + object(2)[:40],
		"a table that is cut":      "time,message\n" + row(0) + row(1)[:40],
		"a comma that is unquoted": "time,message\n" + row(0) + "1,a,b\n",
	} {
		r := readText(content)
		if r.err != nil || len(r.failures()) == 0 {
			t.Errorf("%s: got %v and %v", name, r.err, r.failures())
		}
		expect(t, name, []string{"standard input:3: a line is damaged or cut short"}, r.warnings)
	}
}

func TestAnExportOfSeveralPodsKeepsThemApart(t *testing.T) {
	var export string
	for _, source := range [][2]string{{"kube-apiserver-a", "kube-apiserver"}, {"kube-apiserver-b", "kube-apiserver"}, {"calico-apiserver-1", "calico-apiserver"}} {
		export += fmt.Sprintf(`{"log":%s,"kubernetes":{"pod_name":%q,"container_name":%q}}`+"\n", quoted(failure("0304 05:06:07")), source[0], source[1])
	}
	r := readText(export).mustBeClean(t)
	expect(t, "origins", []string{"kube-apiserver-a", "kube-apiserver-b"}, r.origins)
	expect(t, "failures", 2, len(factsOf[evidence.CallFailed](r)))
}

func TestAFlattenedAuditEventIsWarnedOf(t *testing.T) {
	r := readText(failure("0304 05:06:07") + `{"auditID":"a","stage":"ResponseComplete","verb":"create","user.username":"ada","responseStatus.code":500}`)
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "export the raw event") {
		t.Errorf("got %q", r.warnings)
	}
}

func TestAPodsStatusIsNoLog(t *testing.T) {
	pod := `{"apiVersion":"v1","kind":"Pod","status":{"containerStatuses":[{"lastState":{"terminated":{"message":` + quoted(failure("0304 05:06:07")) + `}}}]}}`
	if r := readText(pod); r.err == nil {
		t.Errorf("got %v", r.facts)
	}
}

func factsOf[F evidence.Fact](r result) (facts []F) {
	for _, fact := range r.facts {
		if f, ok := fact.(F); ok {
			facts = append(facts, f)
		}
	}
	return facts
}

func TestAnAnswerAtAzuresLimitIsDamage(t *testing.T) {
	const warning = "later rows may be missing, since Azure ends an answer at 64 MB or 500000 rows"
	megabyte := `"Padding": "` + strings.Repeat("x", 1_000_000) + `"`
	for name, c := range map[string]struct {
		row      string
		rows     int
		mayBeCut bool
	}{
		"under the size":   {`{"TableName": "PrimaryResult", ` + megabyte + `}`, 63, false},
		"at the size":      {`{"TableName": "PrimaryResult", ` + megabyte + `}`, 64, true},
		"at the last row":  {`{"TableName": "PrimaryResult"}`, 500_000, true},
		"from another CLI": {`{` + megabyte + `}`, 64, false},
	} {
		r := readText("[\n" + strings.Repeat(c.row+",\n", c.rows) + `{"Message": ` + quoted(failure("0304 05:06:07")) + "}\n]\n")
		if r.err != nil || len(r.failures()) != 1 {
			t.Errorf("%s: got %v and %v", name, r.err, r.failures())
		}
		if got := strings.Join(r.warnings, "\n"); (got != "") != c.mayBeCut || strings.Contains(got, warning) != c.mayBeCut {
			t.Errorf("%s: got the warnings %q", name, got)
		}
	}
}
