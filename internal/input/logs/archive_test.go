package logs

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bootreport/bootreport/internal/input"
)

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := io.WriteString(w, content); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return out.String()
}

func tarred(t testing.TB, files map[string]string) string {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}); err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(w, files[name]); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func zipped(t testing.TB, files map[string]string) string {
	t.Helper()
	folder := fstest.MapFS{}
	for name, content := range files {
		folder[name] = &fstest.MapFile{Data: []byte(content)}
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	if err := errors.Join(w.AddFS(folder), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestATruncatedArchiveGivesWhatItHas(t *testing.T) {
	log := string(load(t, "1.29").APIServer)
	whole := readText(log).mustBeClean(t).facts
	archive := gzipped(t, tarred(t, map[string]string{"a.log": log}))
	inFolder(t, map[string]string{"cut.tgz": archive[:len(archive)*2/3]})
	r := read(Options{}, "cut.tgz")
	if r.err != nil || len(r.facts) < 10 || len(r.facts) >= len(whole) {
		t.Fatalf("got %v, and %d of %d facts", r.err, len(r.facts), len(whole))
	}
	expect(t, "facts", whole[:len(r.facts)-1], r.facts[:len(r.facts)-1])
	if !slices.ContainsFunc(r.warnings, func(w string) bool {
		return strings.HasPrefix(w, "cut.tgz/a.log:") && strings.HasSuffix(w, "it is truncated")
	}) {
		t.Errorf("warnings: %q", r.warnings)
	}
}

func TestADamagedMemberLeavesTheOthers(t *testing.T) {
	archive := []byte(gzipped(t, failure("0304 05:06:01")))
	archive[10] |= 0b110 // No block has this type.
	r := readText(zipped(t, map[string]string{"a.gz": string(archive), "b.log": failure("0304 05:06:02")}))
	if r.err != nil || len(r.failures()) != 1 || len(r.warnings) != 1 || !strings.HasPrefix(r.warnings[0], "standard input/a.gz: ") {
		t.Errorf("got %v, %v and %q", r.err, r.failures(), r.warnings)
	}
}

func TestNesting(t *testing.T) {
	content := failure("0304 05:06:07")
	for range input.MaxNesting / 2 {
		content = gzipped(t, zipped(t, map[string]string{"inner": content}))
	}
	expect(t, "failures", 1, len(readText(content).mustBeClean(t).failures()))
	if r := readText(gzipped(t, content)); !errors.Is(r.err, input.ErrLimit) {
		t.Errorf("got %v", r.err)
	}
}

func TestABombIsRefused(t *testing.T) {
	// gzip members follow one another, so this unpacks without end.
	bomb := &endless{text: []byte(gzipped(t, strings.Repeat("a", 8<<20)))}
	if r := read(Options{Stdin: bomb}, input.Stdin); !errors.Is(r.err, input.ErrLimit) || !strings.Contains(r.err.Error(), "times its size") {
		t.Errorf("got %v", r.err)
	}
}

func TestInputWithNoNewlineStreams(t *testing.T) {
	const size, budget = 128 << 20, 16 << 20
	last := strings.Join(strings.Fields(failure("0304 05:06:08")), " ")
	for name, filler := range map[string]string{"records": "I0304 05:06:08.000001 1 httplog.go:1] " + strings.Repeat("x", 217) + " ", "one word": "x"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := read(Options{Stdin: io.MultiReader(strings.NewReader(last+" "+last+" "), repeated(filler, size), strings.NewReader(" "+last))}, input.Stdin)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; r.err != nil || len(r.failures()) != 3 || allocated > budget {
			t.Errorf("%s: got %v and %v, with %d bytes allocated", name, r.err, r.failures(), allocated)
		}
	}
}
