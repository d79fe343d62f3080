package observer

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestServerClock(t *testing.T) {
	for _, behind := range []time.Duration{-time.Hour, 0, time.Hour} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(-behind).UTC().Format(http.TimeFormat))
		}))
		defer server.Close()
		var clock serverClock
		response, err := (&http.Client{Transport: clock.wrap(http.DefaultTransport)}).Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if got := clock.ahead(); got.Round(time.Minute) != behind {
			t.Errorf("the server is %v behind, not %v", behind, got)
		}
	}
}
