package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/test/recorded"
)

var now = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)

// result is all that a Read gave.
type result struct {
	facts    []evidence.Fact
	origins  []string
	warnings []string
	err      error
}

var compareTimes = cmp.Transformer("Time", evidence.At.Time)

func read(opts Options, paths ...string) (r result) {
	if opts.Now.IsZero() {
		opts.Now = now
	}
	opts.Warn = func(d input.Damage) { r.warnings = append(r.warnings, d.Error()) }
	r.err = Read(context.Background(), paths, opts, func(origin evidence.Origin, fact evidence.Fact) {
		switch fact.(type) {
		case evidence.FirstLine, evidence.LastLine:
			// Only some forms show where a container's log begins, and where one breaks off is known to a few seconds.
			return
		}
		name := origin.Name
		if origin.Etcd {
			name += " (etcd)"
		}
		if r.facts = append(r.facts, fact); !slices.Contains(r.origins, name) {
			r.origins = append(r.origins, name)
		}
	})
	slices.Sort(r.origins)
	return r
}

func readText(text string) result {
	return read(Options{Stdin: strings.NewReader(text)}, input.Stdin)
}

// failures returns the times of the failed calls.
func (r result) failures() (times []string) {
	for _, fact := range r.facts {
		if _, ok := fact.(evidence.CallFailed); ok {
			times = append(times, fact.Time().Format(time.DateTime))
		}
	}
	slices.Sort(times)
	return times
}

func (r result) mustBeClean(t *testing.T) result {
	t.Helper()
	if r.err != nil || len(r.warnings) > 0 {
		t.Fatalf("error %v, warnings %q", r.err, r.warnings)
	}
	return r
}

// inFolder writes files to a new folder, and makes that the working one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func load(t testing.TB, name string) recorded.Recording {
	t.Helper()
	r, err := recorded.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// failure is a failed call at a time such as "0304 05:06:07".
func failure(at string) string {
	return "W" + at + `.000001       1 dispatcher.go:1] Failed calling webhook, failing closed a.example.com: failed calling webhook "a.example.com": EOF` + "\n"
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, compareTimes); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

const scheduler = `I0304 05:06:07.000001       1 secure_serving.go:1] Serving securely on [::]:443
I0304 05:06:07.000002       1 handler.go:1] Adding GroupVersion metrics.k8s.io v1beta1 to ResourceManager
E0304 05:06:07.000003       1 replica_set.go:1] sync failed: failed calling webhook "a.example.com": EOF
{"level":"info","ts":"2025-03-04T05:06:07Z","caller":"controller/main.go:1","msg":"apply request took too long","took":"2s"}
`

func TestInputsThatGiveNoReport(t *testing.T) {
	inFolder(t, map[string]string{
		"empty": "", "blank": "\ufeff \r\n", "binary": "\x7fELF\x02\x01\x00\x00", "prose": "Error from server (Forbidden)\n", "other": scheduler,
		"folder/notes": "hello\n", "empty.gz": gzipped(t, ""), "cut.gz": gzipped(t, failure("0304 05:06:07"))[:20], "log.xz": "\xfd7zXZ\x00\x00",
	})
	for path, want := range map[string]error{
		"missing": fs.ErrNotExist, "empty": ErrEmpty, "blank": ErrEmpty, "empty.gz": ErrEmpty, "binary": ErrUnusable,
		"prose": ErrUnusable, "other": ErrUnusable, "folder": ErrUnusable,
	} {
		r := read(Options{}, path)
		if !errors.Is(r.err, want) || !strings.HasPrefix(r.err.Error(), path+": ") || len(r.facts) > 0 {
			t.Errorf("%s: got %v and %d facts, want %v", path, r.err, len(r.facts), want)
		}
	}
	for path, want := range map[string]string{"cut.gz": "cut.gz: it is truncated", "log.xz": "unpack it first"} {
		if r := read(Options{}, path); r.err == nil || !strings.Contains(r.err.Error(), want) || len(r.warnings) > 0 {
			t.Errorf("%s: got %v and %q, want %q", path, r.err, r.warnings, want)
		}
	}
}

func TestOneUnusableInputAmongOthersIsAWarning(t *testing.T) {
	inFolder(t, map[string]string{"previous.log": "", "a.log": failure("0304 05:06:07")})
	r := read(Options{}, "previous.log", "a.log")
	if r.err != nil || len(r.failures()) != 1 {
		t.Errorf("got %v and %v", r.err, r.failures())
	}
	expect(t, "warnings", []string{"previous.log: it is empty"}, r.warnings)
}

func TestDamageIsWarnedOfWithItsPlace(t *testing.T) {
	first, last := failure("0304 05:06:07"), failure("0304 05:06:09")
	for damage, want := range map[string]string{
		"W0304 05:06:08.0\nW0304 05:06:\n":                                        "a line is damaged or cut short (and 1 more like it)",
		`{"ts":1741064768000,"caller":"a/dispatcher.go:1","msg":"Failed c` + "\n": "a line is damaged or cut short",
		"abc\x00\x00\x00\n":                      "a line is damaged or cut short",
		strings.Repeat("x", 3<<20) + "\n":        "a line is longer than 1 MiB, and only its beginning was read",
		strings.ReplaceAll(first, "a.ex", "ä.e"): "a line names something that Kubernetes would not accept, and is left out",
		`I0304 05:06:08.000001       1 trace.go:1] Trace[1]: "Get" url:/api/v1/nodes/a (04-Mar-2025 05:06:07.000) (total time: 999ms):` + "\n": "a record of several lines has lost its end, and is left out",
	} {
		r := readText(first + damage + last)
		if r.err != nil || len(r.failures()) != 2 {
			t.Errorf("%s: got %v and %v", want, r.err, r.failures())
		}
		expect(t, "warnings", []string{"standard input:2: " + want}, r.warnings)
	}
}

func TestALogThatEndsWithinALine(t *testing.T) {
	const header = "W0304 05:06:08.000001       1 dispatcher.go:1] "
	const denial = header + `rejected by webhook "a.example.com": &errors.StatusError{ErrStatus:v1.Status{Message:"denied the request: \"(\"", Code:500}}`
	cut := []string{"standard input:2: a line is damaged or cut short"}
	for last, want := range map[string][]string{
		denial:                              nil,
		strings.TrimSuffix(denial, "500}}"): cut,
		header + `"Unhandled Error" err="failed calling webhook \"a.example.com\": `: cut,
		"2025-03-04T05:06:08.000001000Z stderr F " + header + `"Unhandled Er`:        cut,
		header + `a 5" disk` + "\n": nil,
		`$ echo "`:                  nil,
	} {
		expect(t, last, want, readText(failure("0304 05:06:07")+last).warnings)
	}
}

func TestAHeadingInAPlainLogIsWarnedOf(t *testing.T) {
	r := readText(failure("0304 05:06:07") + "==> sidecar [abc] <==\n" + failure("0304 05:06:09"))
	expect(t, "warnings", []string{"standard input:2: this line looks like the heading of another program's log, so what follows it is left out"}, r.warnings)
}

func TestWarningsAreFewAndSafe(t *testing.T) {
	files := map[string]string{}
	for i := range maxWarnings + 7 {
		files[fmt.Sprintf("\x1b[2J%03d", i)] = failure("0304 05:06:07") + "W0304 05:06:\n"
	}
	r := readText(tarred(t, files))
	if len(r.warnings) != maxWarnings+1 || r.warnings[maxWarnings] != "7 more warnings are not shown" || strings.Contains(r.warnings[0], "\x1b") {
		t.Errorf("got %q", r.warnings)
	}
	expect(t, "origins", []string{"2J000"}, r.origins)
}

func TestProgressReachesTheTotal(t *testing.T) {
	log := string(load(t, "1.29").APIServer)
	archive := zipped(t, map[string]string{"a.log": log})
	inFolder(t, map[string]string{"logs/a.log": log, "logs/b.zip": archive, "logs/core": strings.Repeat("\x00", 1<<20)})
	var done, total int64
	read(Options{Progress: func(d, t int64) { done, total = d, t }}, "logs").mustBeClean(t)
	if want := int64(len(log) + len(archive) + 1<<20); done != want || total != want {
		t.Errorf("got %d of %d, want %d", done, total, want)
	}
}

// endless repeats its text for ever.
type endless struct {
	text   []byte
	offset int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.offset:])
	e.offset = (e.offset + n) % len(e.text)
	return n, nil
}

func repeated(text string, size int64) io.Reader {
	return io.LimitReader(&endless{text: bytes.Repeat([]byte(text), 1+(64<<10)/len(text))}, size)
}

func TestCancelEndsTheRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	opts := Options{Stdin: &endless{text: []byte(failure("0304 05:06:07"))}, Progress: func(int64, int64) { cancel() }}
	if err := Read(ctx, []string{input.Stdin}, opts, func(evidence.Origin, evidence.Fact) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead gives Read any bytes. It must account for whatever it passes on.
func FuzzRead(f *testing.F) {
	log := failure("1231 23:59:59") + scheduler + failure("0101 00:00:00")
	for _, save := range forms {
		f.Add([]byte(save(stampLines(f, log, 2024))))
	}
	for _, save := range exports {
		f.Add([]byte(save(stampLines(f, log, 2024))))
	}
	f.Add([]byte(gzipped(f, tarred(f, map[string]string{"a.zip": zipped(f, map[string]string{"a.log": log})}))))
	f.Fuzz(func(t *testing.T, content []byte) {
		r := read(Options{Stdin: bytes.NewReader(content)}, input.Stdin)
		covered := slices.ContainsFunc(r.facts, func(f evidence.Fact) bool {
			read, isLog := f.(evidence.Read)
			audit, isAudit := f.(evidence.Audited)
			return (isLog && !read.From.After(read.Time())) || (isAudit && !audit.From.After(audit.Time()))
		})
		if !errors.Is(r.err, input.ErrLimit) && covered != (r.err == nil) {
			t.Errorf("error %v with the facts %v", r.err, r.facts)
		}
		for _, text := range slices.Concat(r.warnings, r.origins, []string{fmt.Sprint(r.err)}) {
			if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
				t.Errorf("unsafe text %q", text)
			}
		}
	})
}
