// Package phrase words durations, counts and lists the same way in every view.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration gives d in at most two units. It rounds toward zero, so that a lower bound stays one.
func Duration(d time.Duration) string {
	switch d = d.Abs(); {
	case d == 0:
		return "0s"
	case d < time.Millisecond:
		return "<1ms"
	case d < 100*time.Millisecond:
		return d.Truncate(time.Millisecond).String()
	case d < 10*time.Second:
		return strconv.FormatFloat(float64(d/(100*time.Millisecond))/10, 'f', -1, 64) + "s"
	case d < time.Minute:
		return d.Truncate(time.Second).String()
	case d < time.Hour:
		return twoUnits(d/time.Minute, "m", d%time.Minute/time.Second, "s")
	case d < day:
		return twoUnits(d/time.Hour, "h", d%time.Hour/time.Minute, "m")
	default:
		return twoUnits(d/day, "d", d%day/time.Hour, "h")
	}
}

func twoUnits(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s%02d%s", large, largeUnit, small, smallUnit)
}

// Signed is Duration with a sign.
func Signed(d time.Duration) string {
	if d < 0 {
		return "-" + Duration(d)
	}
	return "+" + Duration(d)
}

// Millis is Duration for a field of the API that counts milliseconds.
func Millis(ms int64) string {
	return Duration(time.Duration(ms) * time.Millisecond)
}

// Count gives "1 gap" or "2 gaps".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List gives "a, b and c". Past limit names it counts the rest.
func List(names []string, limit int) string {
	switch n := len(names); {
	case n > limit:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), n-limit)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	default:
		return strings.Join(names, "")
	}
}

// Input names a path from a command line, where "-" stands for standard input.
func Input(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
