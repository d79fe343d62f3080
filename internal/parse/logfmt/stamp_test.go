package logfmt

import (
	"testing"
	"time"
)

func TestCutClock(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"00:00:00":    0,
		"03:04:05.25": 3*time.Hour + 4*time.Minute + 5250*time.Millisecond,
		"23:59:60":    24 * time.Hour,
	} {
		if got, rest, ok := CutClock([]byte(text + " rest")); !ok || got != want || string(rest) != " rest" {
			t.Errorf("%s: got %v, %q and %v, want %v", text, got, rest, ok, want)
		}
	}
	for _, text := range []string{"24:00:00", "00:60:00", "00:00:61", "03-04:05", "03:04-05", "/3:04:05", "03:0::05", "03:04: 5", "03:04:0"} {
		if got, _, ok := CutClock([]byte(text)); ok {
			t.Errorf("%s was read as %v", text, got)
		}
	}
}
