package preflight

import (
	"testing"
	"time"
)

func TestWhenAWebhookFlaps(t *testing.T) {
	// Each character is a second, with a failure, an answer or no call.
	for calls, want := range map[string]bool{
		"xxxx+":                 false,
		"++x+":                  false,
		"x+x+":                  true,
		"x+xxxxxxx+":            true,
		"x+x+++++":              false,
		"x+++++x+++++":          true,
		"x+++++x++++++++++++":   false,
		"x+++++x+x++++++":       true,
		"x...................+": false,
	} {
		var history callHistory
		now := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
		for _, call := range calls {
			now = now.Add(time.Second)
			if call == 'x' {
				history.noteFailure(now)
			}
			history.answeredSince = history.answeredSince || call == '+'
		}
		if got := history.flaps(now); got != want {
			t.Errorf("%s: got %t", calls, got)
		}
	}
}
