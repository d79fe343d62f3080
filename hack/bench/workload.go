package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bootreport/bootreport/test/recorded"
)

// workload is a recording, played again and again with its clock moved on.
type workload struct {
	name, recording string
	// without drops the lines that hold it.
	without string
	wrap    func(at time.Time, line string) string
}

var workloads = []workload{
	{name: "text, -v=4", recording: "1.34-v4"},
	{name: "text, default", recording: "1.29"},
	{name: "text, traces and webhook failures only", recording: "1.29", without: "createTransport"},
	{name: "JSON, -v=2", recording: "1.34-json-v2"},
	{name: "CRI file, -v=4", recording: "1.34-v4", wrap: func(at time.Time, line string) string {
		return at.Format(time.RFC3339Nano) + " stderr F " + line + "\n"
	}},
	{name: "journald, -v=4", recording: "1.34-v4", wrap: func(at time.Time, line string) string {
		return at.Format(time.Stamp) + " cp1 kube-apiserver[812]: " + line + "\n"
	}},
	{name: "Docker json-file, -v=4", recording: "1.34-v4", wrap: func(at time.Time, line string) string {
		text, _ := json.Marshal(line + "\n") // A string always encodes.
		return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`+"\n", text, at.Format(time.RFC3339Nano))
	}},
	{name: "newlines lost, -v=4", recording: "1.34-v4", wrap: func(_ time.Time, line string) string {
		return strings.Join(strings.Fields(line), " ") + " "
	}},
}

// period is longer than a recording, and a whole number of minutes, so that seconds need no change.
const period = 2 * time.Minute

// write makes a log of about size bytes, and returns the number of failed webhook calls in it.
func (w workload) write(path string, size int) (calls int64, err error) {
	r, err := recorded.Load(w.recording)
	if err != nil {
		return 0, err
	}
	// The start is written once, and what follows it up to the shutdown again and again.
	head, rest, _ := strings.Cut(string(r.APIServer), "all system priority classes")
	line, rest, _ := strings.Cut(rest, "\n")
	head += "all system priority classes" + line + "\n"
	rest, _, _ = strings.Cut(rest, "Shutting down kubernetes service endpoint")
	began := r.Script.Stall.From
	body := w.save(rest[:strings.LastIndexByte(rest, '\n')+1], began)

	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	_, _ = out.WriteString(w.save(head, began)) // Flush reports any error.
	times := minutePattern.FindAllStringSubmatchIndex(body, -1)
	copies := max(1, size/len(body))
	for n := range copies {
		moved, from := map[string]string{}, 0
		for _, match := range times {
			start, end, layout := matchedMinute(match)
			text := body[start:end]
			if moved[text] == "" {
				moved[text] = move(text, layout, began.Year(), time.Duration(n)*period)
			}
			_, _ = out.WriteString(body[from:start])
			_, _ = out.WriteString(moved[text])
			from = end
		}
		_, _ = out.WriteString(body[from:])
	}
	return int64(copies * len(r.Script.Failures)), errors.Join(out.Flush(), file.Close())
}

func (w workload) save(log string, at time.Time) string {
	var out strings.Builder
	for line := range strings.Lines(log) {
		if len(line) > 21 {
			if t, err := time.Parse("20060102 15:04:05.000000", strconv.Itoa(at.Year())+line[1:21]); err == nil {
				at = t
			}
		}
		switch {
		case w.without != "" && strings.Contains(line, w.without):
		case w.wrap != nil:
			out.WriteString(w.wrap(at, strings.TrimSuffix(line, "\n")))
		default:
			out.WriteString(line)
		}
	}
	return out.String()
}

// minutePattern has one group for each of minuteLayouts.
var minutePattern = regexp.MustCompile(`[IWEF](\d{4} \d\d:\d\d):|(\d\d-\w{3}-\d{4} \d\d:\d\d):|\((\d\d:\d\d):|` +
	`(\d{4}-\d\d-\d\dT\d\d:\d\d):|(?m:^)(\w{3} [ \d]\d \d\d:\d\d):|"ts":(\d{10})`)

const epochSeconds = ""

var minuteLayouts = []string{"0102 15:04", "02-Jan-2006 15:04", "15:04", "2006-01-02T15:04", "Jan _2 15:04", epochSeconds}

func matchedMinute(match []int) (start, end int, layout string) {
	group := 1
	for match[2*group] < 0 {
		group++
	}
	return match[2*group], match[2*group+1], minuteLayouts[group-1]
}

// move returns text as it is if it only looks like a time.
func move(text, layout string, year int, by time.Duration) string {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil && layout == epochSeconds {
		return strconv.FormatInt(seconds+int64(by.Seconds()), 10)
	}
	t, err := time.Parse(layout, text)
	if err != nil {
		return text
	}
	if t.Year() == 0 {
		t = t.AddDate(year, 0, 0)
	}
	return t.Add(by).Format(layout)
}
