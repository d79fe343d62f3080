package conditions

import (
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// plain makes a message safe to print and short enough for an Event. Messages quote errors from other programs.
func plain(message string) string { return phrase.Plain(message, v1alpha1.MaxMessageLength) }

// listOf names the first few of a list.
func listOf(names []string) string {
	const shown = 4
	return phrase.List(names, shown)
}

// span writes a duration as a person would in a spec: 1m, not 1m0s.
func span(d time.Duration) string {
	s := d.String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(s, zero) {
			s = s[:len(s)-2]
		}
	}
	return s
}

// suggestion says what to do about entries of a spec that match nothing.
func (j *Judgement) suggestion(missing, existing []string, field string) string {
	if near := phrase.Nearest(missing[0], existing); len(near) > 0 {
		return "Install it, or fix the name. The nearest that exist: " + listOf(near) + "." + j.blameAnyRoot()
	}
	if j.IsLatchedGate() {
		field += " in a report with no latch: kubectl bootreport show " + v1alpha1.DefaultReportName + " -o yaml"
	}
	return "Install it, or check the name against " + field + "." + j.blameAnyRoot()
}
