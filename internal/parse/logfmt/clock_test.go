package logfmt

import (
	"testing"
	"time"
)

func stampOf(t *testing.T, klogTime string) Stamp {
	t.Helper()
	var e Entry
	if !e.Parse([]byte("I" + klogTime + ".000000 1 a.go:1] ")) {
		t.Fatalf("not a klog time: %s", klogTime)
	}
	return e.Stamp
}

func TestSync(t *testing.T) {
	for name, c := range map[string]struct{ written, received, want string }{
		"UTC":                      {"0304 05:06:07", "2025-03-04T05:06:07.1Z", "2025-03-04T05:06:07Z"},
		"east, already New Year":   {"0101 05:44:07", "2025-12-31T23:59:07.1Z", "2025-12-31T23:59:07Z"},
		"west, still the old year": {"1231 16:00:07", "2026-01-01T00:00:07.1Z", "2026-01-01T00:00:07Z"},
		"received much later":      {"0304 05:06:07", "2025-03-04T05:15:00Z", "2025-03-04T05:06:07Z"},
		"received days later":      {"1230 05:06:07", "2026-01-02T05:06:07Z", "2025-12-30T05:06:07Z"},
	} {
		received, err := time.Parse(time.RFC3339, c.received)
		if err != nil {
			t.Fatal(err)
		}
		var clock Clock
		stamp := stampOf(t, c.written)
		clock.Sync(stamp, received)
		if got := time.UnixMicro(clock.UnixMicro(stamp)).UTC().Format(time.RFC3339); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestClockCrossesNewYearInDisorder(t *testing.T) {
	var clock Clock
	clock.Near(time.Date(2023, 12, 31, 0, 0, 0, 0, time.UTC))
	for _, step := range []struct{ written, want string }{
		{"1231 23:59:59", "2023-12-31"},
		{"0101 00:00:00", "2024-01-01"},
		{"1231 23:59:59", "2023-12-31"},
		{"0229 00:00:00", "2024-02-29"},
		{"0801 00:00:00", "2024-08-01"},
		{"1231 23:59:59", "2024-12-31"},
	} {
		if got := time.UnixMicro(clock.UnixMicro(stampOf(t, step.written))).UTC().Format(time.DateOnly); got != step.want {
			t.Errorf("%s: got %s, want %s", step.written, got, step.want)
		}
	}
}

func TestWholeSecondsAgreesWithTheStandardLibrary(t *testing.T) {
	for _, valid := range []string{"00:00:00", "19:09:49", "23:59:59"} {
		for i := range valid {
			for c := range 256 {
				text := []byte(valid)
				text[i] = byte(c)
				want, err := time.Parse(time.TimeOnly, string(text))
				leapSecond := string(text) == "00:00:60"
				got, ok := wholeSeconds(text)
				if !leapSecond && (ok != (err == nil) || (ok && got != want.Sub(want.Truncate(24*time.Hour)))) {
					t.Errorf("%q gives %v and %t, want %v and %v", text, got, ok, want, err)
				}
			}
		}
	}
}
