package observer

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bootreport/bootreport/internal/source/podlogs"
)

// serverClock compares our clock with the Date header of the apiserver's responses. Nodes are often minutes off until
// NTP has run, and a failure of a moment ago must not pass for an old one.
type serverClock struct {
	// measured is true once there has been a header.
	measured atomic.Bool

	mu   sync.Mutex
	skew podlogs.Skew
}

func (c *serverClock) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			c.mu.Lock()
			c.skew.Observe(date, time.Now())
			c.mu.Unlock()
			c.measured.Store(true)
		}
		return response, nil
	})
}

// ahead returns how far our clock is ahead. The header has whole seconds, so a small difference counts as none.
func (c *serverClock) ahead() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.skew.Least.Abs() < 2*time.Second {
		return 0
	}
	return c.skew.Least
}
