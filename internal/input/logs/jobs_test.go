package logs

import (
	"errors"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/joblog"
)

func TestJobLogsAsTheyAreSaved(t *testing.T) {
	const log = "2026-03-01T10:00:00.0000000Z ##[group]Run make e2e\n2026-03-01T10:00:09.0000000Z done\n"
	for name, text := range map[string]string{
		"with a BOM and CRLF": "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n"),
		"as UTF-16":           "\xff\xfe" + strings.Join(strings.Split(log, ""), "\x00") + "\x00",
		"in colour":           strings.Replace(log, "##[group]Run make e2e", "\x1b[0;32mTASK [Pull]\x1b[0m", 1),
		"with a NUL":          strings.Replace(log, "done", "a\x00b", 1),
	} {
		jobs := 0
		r := read(Options{Stdin: strings.NewReader(text), Job: func(joblog.Job) { jobs++ }}, input.Stdin)
		if jobs != 1 || !errors.Is(r.err, errOnlyJobLog) {
			t.Errorf("%s: got %d jobs and %v", name, jobs, r.err)
		}
	}
}
