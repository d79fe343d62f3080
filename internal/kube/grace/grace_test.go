package grace

import (
	"errors"
	"net"
	"testing"
	"time"
)

func TestTracker(t *testing.T) {
	broken, other := errors.New("broken"), errors.New("broken in other words")
	refused := &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	type attempt struct {
		second int
		err    error
	}
	for name, tc := range map[string]struct {
		attempts []attempt
		want     error
	}{
		"what never worked has no grace":  {[]attempt{{0, broken}}, broken},
		"a hiccup":                        {[]attempt{{0, nil}, {1, broken}, {20, broken}}, nil},
		"a lasting failure":               {[]attempt{{0, nil}, {1, broken}, {21, broken}}, broken},
		"the first words stay":            {[]attempt{{0, broken}, {1, other}}, broken},
		"a success clears it":             {[]attempt{{0, broken}, {1, nil}}, nil},
		"a restart does not use up grace": {[]attempt{{0, nil}, {1, refused}, {60, refused}, {61, broken}}, nil},
	} {
		var tracker Tracker
		for _, a := range tc.attempts {
			tracker.Note(a.err, time.Unix(1e9+int64(a.second), 0))
		}
		if got := tracker.Health().Err; !errors.Is(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
