package joblog

import (
	"bytes"
	"regexp"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// precision is how much a line says of its time.
type precision int

const (
	noTime precision = iota
	// timeOfDay has neither a date nor a zone.
	timeOfDay
	noZone
	exact
)

// moment is a line's time. What the line leaves out is taken as UTC, and as the first day of firstYear.
type moment struct {
	time.Time
	precision precision
}

const firstYear = 2000

// prefix is what stands before the text of a line.
type prefix struct {
	at moment
	// job tells apart the jobs that share a file: gh's first column, or the process in Ansible's log_path.
	job []byte
	// step is gh's second column.
	step []byte
	// nested is true for output that Zuul relays from a node. Its time is in the node's zone, which it does not name.
	nested bool
}

const zuulTime = "2026-01-02 03:04:05.678901 "

func cutPrefix(line []byte) (p prefix, text []byte) {
	if p.at, text = cutTime(line); p.at.precision == noTime {
		return cutColumns(line)
	}
	switch {
	case bytes.HasPrefix(text, []byte("| ")) && p.at.precision == noZone && len(line)-len(text) == len(zuulTime):
		// Zuul's executors keep UTC.
		text = text[len("| "):]
		if host := bytes.IndexByte(text, ' '); host > 0 && bytes.HasPrefix(text[host:], []byte(" |")) {
			p.nested, text = true, bytes.TrimLeft(text[host+len(" |"):], " ")
		} else {
			p.at.precision = exact
		}
	case bytes.HasPrefix(text, []byte("p=")):
		if fields, rest, ok := bytes.Cut(text, []byte("| ")); ok {
			p.job, _, _ = bytes.Cut(fields, []byte(" "))
			text = bytes.TrimLeft(rest, " ")
		}
	}
	return p, text
}

// BeginsWithTime reports whether a text's first line has a prefix with a time, as those of a job's log have.
func BeginsWithTime(text []byte) bool {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	p, _ := cutPrefix(line)
	return p.at.precision != noTime
}

// WithoutPrefix returns the text of a line with its indentation, and the line's time if that has a known zone.
func WithoutPrefix(line []byte) (text []byte, at time.Time, hasPrefix bool) {
	p, text := cutPrefix(line)
	if p.at.precision == exact {
		at = p.at.UTC()
	}
	return line[len(bytes.TrimRight(line[:len(line)-len(text)], " ")):], at, p.at.precision != noTime
}

// cutColumns takes the "JOB\tSTEP\tTIME " of gh run view --log.
func cutColumns(line []byte) (p prefix, text []byte) {
	job, rest, _ := bytes.Cut(line, []byte("\t"))
	step, rest, _ := bytes.Cut(rest, []byte("\t"))
	if at, text := cutTime(rest); at.precision == exact {
		return prefix{at: at, job: job, step: step}, text
	}
	return prefix{}, line
}

// cutTime takes a time from the start of a line, with any brackets around it.
func cutTime(line []byte) (at moment, rest []byte) {
	// Each part of a log that GitHub has joined begins with a byte order mark.
	line = bytes.TrimPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("["))
	if stamp, after, ok := logfmt.CutStamp(line); ok {
		at, rest = moment{stamp.In(stamp.Year), noZone}, after
		if stamp.Zoned {
			at.precision = exact
		}
	} else if clock, after, ok := logfmt.CutClock(withoutSyslogDate(line)); ok {
		at, rest = moment{time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC).Add(clock), timeOfDay}, after
	} else {
		return moment{}, nil
	}
	// Python writes its milliseconds after a comma.
	if len(rest) > 0 && rest[0] == ',' {
		if millis, after, _ := logfmt.CutNumber(rest[1:]); len(rest)-len(after) == len(",123") {
			at.Time, rest = at.Add(time.Duration(millis)*time.Millisecond), after
		}
	}
	if len(rest) > 0 && rest[0] == ']' {
		rest = rest[1:]
	}
	for len(rest) > 0 && rest[0] == ' ' {
		rest = rest[1:]
	}
	return at, rest
}

// withoutSyslogDate drops the "May  1 " of syslog and ts(1). Without a year it adds little to the time of day.
func withoutSyslogDate(line []byte) []byte {
	const length = len("May 01 ")
	if len(line) > length && line[3] == ' ' && line[length-1] == ' ' {
		return line[length:]
	}
	return line
}

// profileLine is what Ansible's profile_tasks prints as a task begins, and at the end of a playbook.
var profileLine = regexp.MustCompile(`day (\d\d \w+ \d{4}) +(\d\d:\d\d:\d\d [+-]\d{4}) \(\d+:\d\d:\d\d`)

func profileTime(text []byte) (time.Time, bool) {
	const longest = 400
	if end := bytes.TrimRight(text, " "); len(end) == 0 || end[len(end)-1] != '*' {
		return time.Time{}, false
	}
	found := profileLine.FindSubmatch(text[:min(len(text), longest)])
	if found == nil {
		return time.Time{}, false
	}
	at, err := time.Parse("02 January 2006 15:04:05 -0700", string(found[1])+" "+string(found[2]))
	return at, err == nil
}
