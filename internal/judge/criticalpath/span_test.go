package criticalpath

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

var spanZero = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func spanTime(seconds float64) time.Time {
	return spanZero.Add(time.Duration(seconds * float64(time.Second)))
}

// stretches reads "0 10 Idle, 10 20 Job".
func stretches(t *testing.T, text string) (all []evidence.Step) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		var from, to float64
		var name string
		if _, err := fmt.Sscan(entry, &from, &to, &name); err != nil {
			t.Fatal(err)
		}
		all = append(all, evidence.Step{Name: name, From: spanTime(from), To: spanTime(to)})
	}
	return all
}

// readSegments takes a cause that ends in "+" as ongoing.
func readSegments(t *testing.T, text string) (segments []Segment) {
	for _, s := range stretches(t, text) {
		segment := Segment{From: s.From, To: s.To, Ongoing: strings.HasSuffix(s.Name, "+")}
		segment.Cause = v1alpha1.WaitCause(strings.TrimSuffix(s.Name, "+"))
		segments = append(segments, segment)
	}
	return segments
}

func writeSegments(segments []Segment) string {
	var entries []string
	for _, s := range segments {
		entry := fmt.Sprintf("%g %g %s", s.From.Sub(spanZero).Seconds(), s.To.Sub(spanZero).Seconds(), s.Cause)
		if s.Ongoing {
			entry += "+"
		}
		entries = append(entries, strings.TrimSpace(entry+" "+s.Step))
	}
	return strings.Join(entries, ", ")
}

func TestNameSteps(t *testing.T) {
	for name, test := range map[string]struct{ path, steps, want string }{
		"no steps":             {"0 10 Idle", "", "0 10 Idle"},
		"no path":              {"", "0 10 a", ""},
		"idle time is split":   {"5 30 Idle", "0 10 a, 10 20 b, 20 40 c", "5 10 Idle a, 10 20 Idle b, 20 30 Idle c"},
		"time between steps":   {"0 30 Idle", "5 10 a, 20 25 b", "0 5 Idle, 5 10 Idle a, 10 20 Idle, 20 25 Idle b, 25 30 Idle"},
		"brief steps":          {"0 20 Idle", "0 0.5 a, 0.5 10 b, 10 10.5 c, 10.5 19.5 b, 19.5 30 d", "0 20 Idle b"},
		"only brief steps":     {"0 1.5 Idle", "0 0.5 a, 0.5 1 b, 1 1.5 a", "0 1.5 Idle a"},
		"brief steps in a row": {"0 12 Idle", "0 10 a, 10 10.75 b, 10.75 11.5 c, 11.5 12 d", "0 10 Idle a, 10 12 Idle"},
		"others stay whole":    {"0 30 Job", "0 8 a, 8 20 b, 20 30 a", "0 30 Job a"},
		"mostly no step":       {"0 30 Job", "0 5 a", "0 30 Job"},
		"steps outside":        {"10 20 Idle", "0 10 a, 20 30 b", "10 20 Idle"},
		"the last goes on":     {"0 20 Idle+", "0 10 a, 10 20 b", "0 10 Idle a, 10 20 Idle+ b"},
		"one step, two waits":  {"0 10 Job, 10 20 Idle", "0 20 a", "0 10 Job a, 10 20 Idle a"},
	} {
		if got := writeSegments(NameSteps(readSegments(t, test.path), stretches(t, test.steps))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCover(t *testing.T) {
	for path, want := range map[string]string{
		"":                                     "10 60 Idle",
		"0 10 Job, 60 70 Job":                  "10 60 Idle",
		"20 30 Job, 30 40 Starting":            "10 20 Idle, 20 30 Job, 30 40 Starting, 40 60 Idle",
		"0 5 Volume, 5 30 Job, 30 90 Starting": "10 30 Job, 30 60 Starting",
		"10.5 59.5 Job":                        "10 60 Job",
		"20 58 Job+":                           "10 20 Idle, 20 60 Job+",
	} {
		if got := writeSegments(Cover(readSegments(t, path), spanTime(10), spanTime(60))); got != want {
			t.Errorf("%q: got %q, want %q", path, got, want)
		}
	}
}
