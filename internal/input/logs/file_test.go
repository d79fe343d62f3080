package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/test/recorded"
)

type stampedLine struct {
	at   time.Time
	text string
}

const runtimeDelay = 40 * time.Microsecond

// stampLines gives each line the time at which a container runtime would have received it.
func stampLines(t testing.TB, log string, year int) (lines []stampedLine) {
	t.Helper()
	var e logfmt.Entry
	var clock logfmt.Clock
	var at time.Time
	for text := range strings.Lines(log) {
		text = strings.TrimSuffix(text, "\n")
		if e.Parse([]byte(text)) {
			if at.IsZero() {
				clock.Near(e.Stamp.In(year))
			}
			at = time.UnixMicro(clock.UnixMicro(e.Stamp)).UTC().Add(runtimeDelay)
		}
		lines = append(lines, stampedLine{at, text})
	}
	return lines
}

func each(wrap func(at time.Time, text string) string) func([]stampedLine) string {
	return func(lines []stampedLine) string {
		var out strings.Builder
		for _, line := range lines {
			out.WriteString(wrap(line.at, line.text) + "\n")
		}
		return out.String()
	}
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return string(encoded)
}

const kubeletTime = "2006-01-02T15:04:05.000000000Z "

var plain = each(func(_ time.Time, text string) string { return text })

// forms save a log as each tool would.
var forms = map[string]func([]stampedLine) string{
	"terminal": func(lines []stampedLine) string {
		return "$ kubectl logs kube-apiserver-a\r\n" + strings.ReplaceAll(plain(lines), "\n", "\r\n") + "error: unexpected EOF"
	},
	"web page":                       func(lines []stampedLine) string { return strings.Join(strings.Fields(plain(lines)), " ") },
	"web page, with no-break spaces": func(lines []stampedLine) string { return strings.ReplaceAll(plain(lines), " ", "\u00a0") },
	"prefix": each(func(at time.Time, text string) string {
		return "[pod/kube-apiserver-a/kube-apiserver] " + at.Format(kubeletTime) + text + "\n[pod/calico-apiserver-1/calico-apiserver] " + text
	}),
	"stern": each(func(_ time.Time, text string) string { return "\x1b[31mkube-apiserver-a\x1b[0m kube-apiserver " + text }),
	"CRI, in fragments": each(func(at time.Time, text string) string {
		stamp := at.In(time.FixedZone("", -7*3600)).Format(time.RFC3339Nano)
		return stamp + " stderr P " + text[:len(text)/2] + "\n" + stamp + " stderr F " + text[len(text)/2:]
	}),
	"Docker": each(func(at time.Time, text string) string {
		return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`, quoted(text+"\n"), at.Format(time.RFC3339Nano))
	}),
	"AKS, indented": func(lines []stampedLine) string {
		return "[\n" + strings.TrimSuffix(each(func(at time.Time, text string) string {
			properties := `{"log":` + quoted(text+"\n") + `,"pod":"kube-apiserver-a"}`
			return fmt.Sprintf("  {\n    \"category\": \"kube-apiserver\",\n    \"properties\": %s,\n    \"time\": %q\n  },", quoted(properties), at.Format(time.RFC3339))
		})(lines), ",\n") + "\n]\n"
	},
	"journald": each(func(at time.Time, text string) string {
		prefix := at.Add(3*time.Hour).Format(time.Stamp) + " node "
		return prefix + "kube-apiserver[7]: " + text + "\n" + prefix + "kubelet[8]: " + strings.Split(scheduler, "\n")[0]
	}),
	"journald, with whole records": each(func(at time.Time, text string) string {
		if strings.HasPrefix(text, "Trace[") {
			return strings.Repeat(" ", 40) + text
		}
		return at.Format(time.Stamp) + " node kube-apiserver[7]: " + text
	}),
	"k0s": each(func(at time.Time, text string) string {
		return at.Format(time.Stamp+` node k0s: time="`+time.DateTime) + `" level=info msg=` + strconv.Quote(text) + " component=kube-apiserver"
	}),
	"CI job, a quarter of an hour later": each(func(at time.Time, text string) string {
		return at.Add(15*time.Minute).Format("2006-01-02T15:04:05.0000000Z ") + text
	}),
	"cluster-info dump": func(lines []stampedLine) string {
		section := func(container, pod, body string) string {
			where := " logs for container " + container + " of pod " + pod + " ====\n"
			return "==== START" + where + body + "==== END" + where
		}
		return "{\n  \"kind\": \"PodList\"\n}\n" + section("server", "calico/api-1", failure("0304 05:06:07")) +
			section("kube-apiserver", "kube-system/kube-apiserver-a", plain(lines)) + scheduler
	},
	"minikube": func(lines []stampedLine) string {
		return "==> kube-apiserver [0a1b] <==\n" + plain(lines) + "\n==> kubelet <==\n" + scheduler
	},
}

func TestEveryFormGivesTheFactsOfThePlainLog(t *testing.T) {
	names, err := recorded.Names()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		r := load(t, name)
		opts := Options{Now: r.Script.Restart.To, Stdin: bytes.NewReader(r.APIServer)}
		want := read(opts, input.Stdin).mustBeClean(t)
		if len(want.failures()) < len(r.Script.Failures) || want.facts[0].Time().Year() != r.Script.Stall.From.Year() {
			t.Fatalf("%s: the plain log gives %v", name, want.facts)
		}
		lines := stampLines(t, string(r.APIServer), r.Script.Stall.From.Year())
		for form, save := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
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

func TestOneJournalHoldsAnAPIServerAndAnEtcd(t *testing.T) {
	r := load(t, "1.34")
	year := r.Script.Stall.From.Year()
	lines := slices.Concat(stampLines(t, string(r.APIServer), year), stampLines(t, string(r.Etcd), year))
	slices.SortStableFunc(lines, func(a, b stampedLine) int { return a.at.Compare(b.at) })
	got := readText(each(func(at time.Time, text string) string { return at.Format(time.Stamp) + " node k3s[9]: " + text })(lines)).mustBeClean(t)
	expect(t, "origins", []string{"k3s-node", "k3s-node (etcd)"}, got.origins)

	const ownClient = `{"level":"warn","ts":"2025-03-04T05:06:07Z","caller":"v3/retry_interceptor.go:1","msg":"retrying of unary invoker failed"}`
	etcd := readText(string(r.Etcd) + ownClient).mustBeClean(t)
	if !slices.ContainsFunc(etcd.facts, func(f evidence.Fact) bool { _, ok := f.(evidence.EtcdWait); return ok }) {
		t.Error("etcd's log alone shows no wait")
	}
	expect(t, "origins", []string{"etcd (etcd)"}, etcd.origins)
	if want := len(readText(string(r.APIServer)).facts) + len(etcd.facts); len(got.facts) != want {
		t.Errorf("got %d facts, want %d", len(got.facts), want)
	}
}

func TestChunksNeverChangeTheFacts(t *testing.T) {
	r := load(t, "1.29")
	lines := stampLines(t, string(r.APIServer), r.Script.Stall.From.Year())
	want := readText(string(r.APIServer)).mustBeClean(t)
	var inputs []string
	for _, save := range forms {
		inputs = append(inputs, save(lines))
	}
	slices.Sort(inputs)
	rapid.Check(t, func(rt *rapid.T) {
		content := inputs[rapid.IntRange(0, len(inputs)-1).Draw(rt, "form")]
		cuts := rapid.SliceOf(rapid.IntRange(0, len(content))).Draw(rt, "cuts")
		slices.Sort(cuts)
		var chunks []io.Reader
		from := 0
		for _, to := range append(cuts, len(content)) {
			chunks, from = append(chunks, strings.NewReader(content[from:to])), to
		}
		if got := read(Options{Stdin: io.MultiReader(chunks...)}, input.Stdin); !slices.Equal(want.facts, got.facts) {
			rt.Fatalf("got %d facts, want %d: %v", len(got.facts), len(want.facts), got.err)
		}
	})
}

func TestNoBreakSpacesLateInALog(t *testing.T) {
	late := strings.ReplaceAll(failure("0304 05:06:07"), " ", "\u00a0")
	for _, form := range []string{late, "[\n{\"log\": \"" + strings.ReplaceAll(strings.TrimSpace(late), `"`, `\"`) + "\"}\n]\n"} {
		content := io.MultiReader(strings.NewReader(strings.Repeat("\n", 1<<20)), iotest.OneByteReader(strings.NewReader(form)))
		expect(t, "failures", []string{"2025-03-04 05:06:07"}, read(Options{Stdin: content}, input.Stdin).mustBeClean(t).failures())
	}
}
