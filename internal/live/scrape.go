package live

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// CounterKey names a webhook as the apiserver's metrics do: by its name, or by its CRD's for a conversion.
type CounterKey struct {
	Kind v1alpha1.WebhookKind
	Name string
}

// Calls counts the calls to one webhook. A denial is a success: the webhook answered.
type Calls struct {
	Succeeded, Failed int64
	// First is true if the process had counted no call to it before.
	First bool
}

// scrape is the part of one /metrics response that is used.
type scrape struct {
	// started is process_start_time_seconds, which tells replicas and restarts apart.
	started float64
	// atMost counts requests to etcd, other than lists, by the upper edge of their bucket in seconds.
	atMost map[float64]int64
	calls  map[CounterKey]Calls
}

// slowEdge is the lowest bucket edge above the 500 ms from which a wait counts.
const slowEdge = 0.6

// readScrape streams a response of many megabytes and allocates only for the few series that it keeps, which a general
// parser cannot do.
func readScrape(body io.Reader) (*scrape, error) {
	s := &scrape{atMost: map[float64]int64{}, calls: map[CounterKey]Calls{}}
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 64<<10), 1<<20)
	for lines.Scan() {
		line := lines.Bytes()
		end := bytes.IndexByte(line, '{')
		if end < 0 {
			end = max(0, bytes.IndexByte(line, ' '))
		}
		s.add(line[:end], line[end:])
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if _, ok := s.atMost[math.Inf(1)]; !ok {
		return nil, errors.New("they have no etcd_request_duration_seconds")
	}
	return s, nil
}

// series is the labels and the value of one line.
type series []byte

func (s *scrape) add(name []byte, rest series) {
	switch string(name) {
	case "process_start_time_seconds":
		s.started = rest.value()
	case "etcd_request_duration_seconds_bucket":
		// A list of many objects is slow on a healthy etcd.
		if edge := number(rest.label(`le="`)); edge >= slowEdge && !bytes.HasPrefix(rest.label(`operation="`), []byte("list")) {
			s.atMost[edge] += int64(rest.value())
		}
	case "apiserver_admission_webhook_request_total":
		// rejected="false" would not do: calls that fail open have it too.
		if string(rest.label(`code="`)) == "200" {
			s.count(rest.admission(), true, rest)
		}
	case "apiserver_admission_webhook_rejection_count":
		if kind := string(rest.label(`error_type="`)); kind == "no_error" || kind == "calling_webhook_error" {
			s.count(rest.admission(), kind == "no_error", rest)
		}
	case "apiserver_admission_webhook_fail_open_count":
		s.count(rest.admission(), false, rest)
	case "apiserver_crd_conversion_webhook_duration_seconds_count":
		key := CounterKey{v1alpha1.KindConversion, string(rest.label(`crd_name="`))}
		s.count(key, string(rest.label(`succeeded="`)) == "true", rest)
	}
}

func (s *scrape) count(key CounterKey, succeeded bool, from series) {
	calls := s.calls[key]
	if succeeded {
		calls.Succeeded += int64(from.value())
	} else {
		calls.Failed += int64(from.value())
	}
	s.calls[key] = calls
}

func (s series) admission() CounterKey {
	key := CounterKey{v1alpha1.KindValidating, string(s.label(`name="`))}
	if string(s.label(`type="`)) == "admit" {
		key.Kind = v1alpha1.KindMutating
	}
	return key
}

// label returns the value after an opening such as `le="`. The values that are read hold no quotes.
func (s series) label(opening string) []byte {
	for rest := []byte(s); ; {
		before, after, found := bytes.Cut(rest, []byte(opening))
		if !found {
			return nil
		}
		if n := len(before); n > 0 && (before[n-1] == '{' || before[n-1] == ',') {
			value, _, _ := bytes.Cut(after, []byte(`"`))
			return value
		}
		rest = after
	}
}

func (s series) value() float64 { return number(s[bytes.LastIndexByte(s, ' ')+1:]) }

func number(text []byte) float64 {
	n, _ := strconv.ParseFloat(string(text), 64)
	return n
}
