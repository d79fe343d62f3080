package apimetrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/bootreport/bootreport/internal/kube/apiservers"
)

const (
	scrapeTimeout = 8 * time.Second
	// dialTimeout applies to a replica's own address. It allows for one lost SYN.
	dialTimeout = 2 * time.Second
	maxResponse = 512 << 20
)

// scrape is one response, with when and where it was read.
type scrape struct {
	*Counters
	began, ended time.Time
	// clockAhead is how far the server's clock is ahead of ours, at the least.
	clockAhead time.Duration
	// pod is set if it is known, and address if the scrape did not go to the configured host.
	pod, address string
}

// scraper reads /metrics, each time on a new connection: one that is kept stays with one replica of a load balancer.
type scraper struct {
	url       string
	transport http.RoundTripper
	clock     clock.PassiveClock
}

// newScraper returns a scraper of an apiserver's own address, or of the configured host if that is empty.
func newScraper(shared *rest.Config, address string, clock clock.PassiveClock) (*scraper, error) {
	timeout := scrapeTimeout
	if address != "" {
		timeout = dialTimeout
	}
	config, err := apiservers.Config(shared, address, timeout)
	if err != nil {
		return nil, err
	}
	host, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	if config.Transport == nil {
		config.NextProtos = []string{"http/1.1"}
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &scraper{url: host.JoinPath("metrics").String(), transport: transport, clock: clock}, nil
}

func (s *scraper) scrape(ctx context.Context) (*scrape, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	result, err := s.get(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, errors.New("the scrape timed out")
	}
	return result, err
}

func (s *scraper) get(ctx context.Context) (*scrape, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Accept", "text/plain")
	// Compressing the response would cost the apiserver more than sending it.
	request.Header.Set("Accept-Encoding", "identity")

	result := &scrape{began: s.clock.Now()}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		return nil, fmt.Errorf("GET /metrics gave status %d: %w", code,
			apierrors.NewGenericServerResponse(code, http.MethodGet, schema.GroupResource{}, "", http.StatusText(code), 0, false))
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		result.clockAhead = leastAhead(date, result.began, s.clock.Now())
	}
	result.Counters, err = Read(http.MaxBytesReader(nil, response.Body, maxResponse))
	if err != nil {
		return nil, fmt.Errorf("reading the metrics: %w", err)
	}
	result.ended = s.clock.Now()
	return result, nil
}

// leastAhead returns the smallest difference between two clocks that explains a Date header. The header is cut to whole
// seconds, and was written at some time between asked and answered.
func leastAhead(date, asked, answered time.Time) time.Duration {
	atLeast, atMost := date.Sub(answered), date.Add(time.Second).Sub(asked)
	return min(max(0, atLeast), atMost)
}
