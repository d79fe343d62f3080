package kubelet_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
)

func read(log *kubelet.Log, query string) (int, string) {
	response := httptest.NewRecorder()
	log.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/?"+query, nil))
	return response.Code, response.Body.String()
}

func TestRead(t *testing.T) {
	restart := func(l *kubelet.Log) { l.Restart(); fmt.Fprintln(l, "four") }
	tests := map[string]struct {
		then   func(*kubelet.Log)
		query  string
		status int
		body   string
	}{
		"an unfinished line is held back":  {status: 200, body: "one\ntwo\n"},
		"tailLines":                        {query: "tailLines=1", status: 200, body: "two\n"},
		"limitBytes cuts inside a line":    {query: "limitBytes=6", status: 200, body: "one\ntw"},
		"sinceTime in the future":          {query: "sinceTime=2999-01-01T00:00:00Z", status: 200},
		"a bad parameter":                  {query: "tailLines=-1", status: 400, body: "invalid tailLines \"-1\"\n"},
		"rotation hides the old file":      {then: (*kubelet.Log).Rotate, status: 200},
		"a restart begins a new log":       {then: restart, status: 200, body: "four\n"},
		"previous has the last words":      {then: restart, query: "previous=true", status: 200, body: "one\ntwo\nthr\n"},
		"only one previous is kept":        {then: func(l *kubelet.Log) { restart(l); restart(l) }, query: "previous=true", status: 200, body: "four\n"},
		"a replaced pod has no previous":   {then: func(l *kubelet.Log) { restart(l); l.Replace() }, query: "previous=true", status: 400, body: "previous terminated container not found\n"},
		"a follow ends with the container": {then: (*kubelet.Log).Exit, query: "follow=true", status: 200, body: "one\ntwo\nthr\n"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			log := kubelet.NewLog(0)
			fmt.Fprint(log, "one\ntwo\nthr")
			if test.then != nil {
				test.then(log)
			}
			if status, body := read(log, test.query); status != test.status || body != test.body {
				t.Errorf("got %d %q, want %d %q", status, body, test.status, test.body)
			}
		})
	}
}

func TestResumingAtALinesStampReplaysItsSecond(t *testing.T) {
	log := kubelet.NewLog(0)
	fmt.Fprintln(log, "one")
	_, body := read(log, "timestamps=true")
	if !regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z one\n$`).MatchString(body) {
		t.Fatalf("got %q, want a UTC stamp with nine decimals", body)
	}
	if _, again := read(log, "timestamps=true&sinceTime="+body[:19]+".999999999Z"); again != body {
		t.Errorf("got %q, want %q", again, body)
	}
}

func TestFaultsAnswerEveryRequest(t *testing.T) {
	log := kubelet.NewLog(0)
	log.SetFault(kubelet.ErrorText)
	if status, body := read(log, "timestamps=true"); status != 200 || !strings.HasPrefix(body, "unable to retrieve") || strings.Contains(body, "\n") {
		t.Errorf("ErrorText gave %d %q", status, body)
	}
	log.SetFault(kubelet.ServerError)
	if status, _ := read(log, ""); status != 500 {
		t.Errorf("ServerError gave %d", status)
	}
}

func TestFeedLeavesNothingInTransit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	log := kubelet.NewLog(0)
	defer log.Feed(file)()
	if err := os.WriteFile(path, []byte("one\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, body := read(log, ""); body != "one\n" {
		t.Errorf("got %q", body)
	}
}

func TestFollow(t *testing.T) {
	tests := map[string]struct {
		fault  func(*kubelet.Log)
		rest   string
		broken bool
	}{
		"crosses a rotation":  {fault: (*kubelet.Log).Rotate, rest: "second\nthird\n"},
		"replays":             {fault: func(l *kubelet.Log) { l.Replay(1) }, rest: "first\nsecond\nthird\n"},
		"breaks inside lines": {fault: func(l *kubelet.Log) { l.BreakAfter(1) }, rest: "second\nthi", broken: true},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			log, stream := follow(t)
			test.fault(log)
			fmt.Fprint(log, "second\nthird\n")
			log.Exit()
			rest, err := io.ReadAll(stream)
			if string(rest) != test.rest || errors.Is(err, io.ErrUnexpectedEOF) != test.broken {
				t.Errorf("got %q and %v, want %q", rest, err, test.rest)
			}
		})
	}
}

func TestASilentFollowMissesWhatAFreshReadSees(t *testing.T) {
	log, stream := follow(t)
	log.Silence()
	fmt.Fprintln(log, "second")
	if _, body := read(log, "tailLines=1"); body != "second\n" || log.Streams() != 1 {
		t.Errorf("a fresh read gave %q, with %d streams open", body, log.Streams())
	}
	log.SetFault(kubelet.ServerError)
	if rest, _ := io.ReadAll(stream); len(rest) > 0 {
		t.Errorf("the silent stream delivered %q", rest)
	}
}

// follow returns a log of one line, and a stream that has delivered it.
func follow(t *testing.T) (*kubelet.Log, io.Reader) {
	log := kubelet.NewLog(0)
	fmt.Fprintln(log, "first")
	server := httptest.NewServer(log)
	t.Cleanup(server.Close)
	response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL + "?follow=true")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	stream := bufio.NewReader(response.Body)
	if line, err := stream.ReadString('\n'); line != "first\n" {
		t.Fatalf("got %q and %v", line, err)
	}
	return log, stream
}
