package signal

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/test/recorded"
)

// noon is when the logs in these tests begin.
var noon = time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)

func second(s float64) time.Time { return noon.Add(time.Duration(s*1000+0.5) * time.Millisecond) }

func at(s float64) evidence.At { return evidence.At(second(s)) }

// klog writes a line as file would, s seconds after noon.
func klog(s float64, file, message string) string {
	return fmt.Sprintf("I%s       1 %s:1] %s", second(s).Format("0102 15:04:05.000000"), file, message)
}

// unhandled is how 1.31 and later log an error.
func unhandled(file, err string) string {
	return klog(0, file, fmt.Sprintf(`"Unhandled Error" err=%q logger="UnhandledError"`, err))
}

// zap writes a line as etcd or its client would.
func zap(s float64, caller, message string, pairs ...string) string {
	line := fmt.Sprintf(`{"level":"warn","ts":%q,"caller":"%s:1","msg":%q`, second(s).Format(time.RFC3339Nano), caller, message)
	for i := 0; i < len(pairs); i += 2 {
		line += fmt.Sprintf(",%q:%q", pairs[i], pairs[i+1])
	}
	return line + "}"
}

func parse(origin evidence.Origin, stamp time.Time, log string) (facts []evidence.Fact) {
	p := NewParser(origin, State{}, func(f evidence.Fact) { facts = append(facts, f) })
	for line := range strings.SplitSeq(log, "\n") {
		p.Line(stamp, []byte(line))
	}
	return facts
}

// parseRestoring is parse with a trip through JSON before each line for which restore is true.
func parseRestoring(t rapid.TB, origin evidence.Origin, stamp time.Time, log string, restore func(line int) bool) (facts []evidence.Fact) {
	emit := func(f evidence.Fact) { facts = append(facts, f) }
	p := NewParser(origin, State{}, emit)
	for i, line := range strings.Split(log, "\n") {
		if restore(i) {
			var state State
			encoded, err := json.Marshal(p.State())
			if err != nil || json.Unmarshal(encoded, &state) != nil || len(encoded) > 8<<10 {
				t.Fatalf("the state does not survive JSON: %s: %v", encoded, err)
			}
			p = NewParser(origin, state, emit)
		}
		p.Line(stamp, []byte(line))
	}
	return facts
}

func always(int) bool { return true }

var compareTimes = cmp.Transformer("Time", evidence.At.Time)

type logCase struct {
	lines []string
	want  []evidence.Fact
}

// daysLater stamps lines too late to say anything of their zone.
var daysLater = noon.Add(48 * time.Hour)

// runCases also holds each case to the same facts when the state is saved and restored after every line.
func runCases(t *testing.T, origin evidence.Origin, cases map[string]logCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			log := strings.Join(c.lines, "\n")
			if diff := cmp.Diff(c.want, parse(origin, daysLater, log), compareTimes); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(c.want, parseRestoring(t, origin, daysLater, log, always), compareTimes); diff != "" {
				t.Errorf("with the state restored (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheStampGivesTheZone(t *testing.T) {
	var facts []evidence.Fact
	emit := func(f evidence.Fact) { facts = append(facts, f) }
	const east = 5*time.Hour + 30*time.Minute
	lines := traced(1, `"Get" url:/api/v1/nodes/a`, 0, 1000, step("About to write a response", 1000, 1))
	p := NewParser(evidence.Origin{}, State{}, emit)
	p.Line(second(1.01).Add(-east), []byte(lines[0]))
	p = NewParser(evidence.Origin{}, p.State(), emit)
	for _, line := range append(lines[1:], klog(2, "secure_serving.go", "Serving securely on [::]:6443")) {
		p.Line(second(400).Add(-east), []byte(line))
	}
	start, end := noon.Add(-east), second(1).Add(-east)
	want := []evidence.Fact{evidence.Tracing{At: evidence.At(end)}, evidence.EtcdWait{At: evidence.At(end), Start: start, End: end, Latency: time.Second}, evidence.Serving{At: evidence.At(second(2).Add(-east))}}
	if diff := cmp.Diff(want, facts, compareTimes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStateIsACopy(t *testing.T) {
	state := State{Process: process{BuiltIn: []string{"a.example"}}}
	p := NewParser(evidence.Origin{}, state, func(evidence.Fact) {})
	state.Process.BuiltIn[0] = "given"
	p.State().Process.BuiltIn[0] = "taken"
	if got := p.State().Process.BuiltIn[0]; got != "a.example" {
		t.Errorf("the parser shares memory with a state that was %s", got)
	}
}

func TestNoiseDoesNotAllocate(t *testing.T) {
	p := NewParser(evidence.Origin{}, State{}, func(f evidence.Fact) { t.Errorf("unexpected %v", f) })
	for _, text := range []string{
		klog(0, "httplog.go", `"HTTP" verb="GET" URI="/healthz"`),
		unhandled("dispatcher.go", `failed calling webhook "a.example.com"`),
		`{"ts":1741089600000,"caller":"openapi/controller.go:1","msg":"Starting \"it\"","v":0}`,
		"\ta stack",
	} {
		line := []byte(text)
		if n := testing.AllocsPerRun(10, func() { p.Line(noon, line) }); n > 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}

func TestWhereTheStateIsSavedNeverChangesTheFacts(t *testing.T) {
	all := recordings(t)
	rapid.Check(t, func(t *rapid.T) {
		r := all[rapid.IntRange(0, len(all)-1).Draw(t, "recording")]
		origin, log := evidence.Origin{}, string(r.APIServer)
		if rapid.Bool().Draw(t, "etcd") {
			origin, log = evidence.Origin{Etcd: true}, string(r.Etcd)
		}
		every := rapid.IntRange(2, 40).Draw(t, "every")
		offset := rapid.IntRange(0, every-1).Draw(t, "offset")
		got := parseRestoring(t, origin, stampFor(r), log, func(line int) bool { return line%every == offset })
		if diff := cmp.Diff(parse(origin, stampFor(r), log), got, compareTimes); diff != "" {
			t.Fatalf("%s (-straight +restored):\n%s", r.Name, diff)
		}
	})
}

func stampFor(r recorded.Recording) time.Time { return r.Script.Restart.To.Add(24 * time.Hour) }
