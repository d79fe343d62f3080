package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	main := func() { os.Exit(Main()) }
	testscript.Main(m, map[string]func(){"kubectl-bootreport": main, "kubectl_complete-bootreport": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			// Scripts compare whole sentences, so nothing may wrap unless they ask for it.
			env.Setenv("COLUMNS", "240")
			logs, err := filepath.Abs("testdata")
			env.Setenv("LOGS", logs)
			env.Setenv("RELEASED", filepath.Join(logs, "../../migrate/testdata"))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "pack": pack, "halve": halve, "shorten": shorten},
	})
}

// exits is "exits STATUS ARG...": it runs kubectl-bootreport and checks its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec("kubectl-bootreport", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// pack is "pack ARCHIVE FILE...": it compresses one file, or several into a .tar.gz.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	if strings.HasSuffix(args[0], ".tar.gz") {
		files, archive := fstest.MapFS{}, tar.NewWriter(compressed)
		for _, name := range args[1:] {
			files[name] = &fstest.MapFile{Data: []byte(ts.ReadFile(name))}
		}
		ts.Check(errors.Join(archive.AddFS(files), archive.Close()))
	} else {
		_, err := io.WriteString(compressed, ts.ReadFile(args[1]))
		ts.Check(err)
	}
	ts.Check(errors.Join(compressed.Close(), os.WriteFile(ts.MkAbs(args[0]), packed.Bytes(), 0o644)))
}

// halve is "halve FILE": it cuts off the second half.
func halve(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// shorten is "shorten FILE BYTES": it cuts off that many at the end.
func shorten(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(errors.Join(err, os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-n))))
}

func TestProgressIsRareInALog(t *testing.T) {
	var out strings.Builder
	now := time.Now()
	p := newProgress(&out, func() time.Time { return now })
	for second := range int64(12) {
		p.update(second<<20, 20<<20)
		now = now.Add(time.Second)
	}
	p.clear()
	if want := "Read 5 MiB of 20 (25%)\nRead 10 MiB of 20 (50%)\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestNamesInALogStayText(t *testing.T) {
	log, err := os.ReadFile("testdata/raced.log")
	check(t, err)
	const attack = "<img src=x>\x1b[2J"
	path := filepath.Join(t.TempDir(), attack+".log")
	check(t, os.WriteFile(path, append(log, strings.ReplaceAll(string(log), "shop", "shop"+attack)...), 0o644))
	for _, format := range []string{"text", "json", "yaml", "html", "markdown", "junit"} {
		var warnings strings.Builder
		cmd := exec.Command("kubectl-bootreport", "analyze", "-o", format, path)
		cmd.Stderr = &warnings
		out, err := cmd.Output()
		check(t, err)
		if strings.Contains(warnings.String(), "\x1b") {
			t.Errorf("a warning has an escape: %q", &warnings)
		}
		rendersMarkup := format == "html" || format == "markdown" || format == "junit"
		for line := range strings.Lines(string(out)) {
			inCodeBlock := format == "markdown" && strings.HasPrefix(line, "    ")
			if strings.Contains(line, "\x1b") || rendersMarkup && !inCodeBlock && strings.Contains(line, "<img") {
				t.Errorf("-o %s has %q", format, line)
			}
		}
		if !strings.Contains(string(out), "check.shop.example.com") {
			t.Errorf("-o %s lacks the real gap:\n%s", format, out)
		}
	}
}
