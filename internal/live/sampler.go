package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/grace"
	"github.com/bootreport/bootreport/internal/ledger"
)

const (
	// A scrape costs the apiserver about a tenth of a second of CPU.
	scrapePeriod  = 10 * time.Second
	scrapeTimeout = 8 * time.Second
	// hurriedPeriod applies for hurryFor after Hurry, and after a scrape that failed.
	hurriedPeriod, hurryFor = time.Second, 30 * time.Second
	// hurriedShare keeps hurried scrapes of a large cluster to a small part of the time.
	hurriedShare = 15
	// youth is the age up to which all that a process has counted is recent.
	youth        = time.Minute
	maxBaselines = 16
)

// Baseline is what one apiserver process had counted at its last scrape. It is saved with the ledger, so that a
// restarted operator neither misses nor repeats a stall.
type Baseline struct {
	Started float64   `json:"started"`
	At      time.Time `json:"at"`
	// Slow counts the requests to etcd by the lower edge of their bucket in milliseconds.
	Slow  map[int64]int64 `json:"slow,omitempty"`
	Total int64           `json:"total"`

	calls map[CounterKey]Calls
}

// Sample is what one apiserver counted between two scrapes.
type Sample struct {
	From, To time.Time
	Slow     []ledger.Bucket
	Calls    map[CounterKey]Calls
	// Baselines are those of all known processes after this sample.
	Baselines []Baseline
}

// Sampler turns the apiserver's counters into samples.
type Sampler struct {
	client  rest.Interface
	take    func(*Sample)
	changed func()
	wake    chan struct{}

	// scraping holds a token during a scrape, and guards baselines.
	scraping  chan struct{}
	baselines []Baseline

	mu         sync.Mutex
	health     grace.Tracker
	failed     bool
	began      time.Time
	took       time.Duration
	hurryUntil time.Time
}

// NewSampler returns a sampler that gives each sample to take, and calls changed when Problem changes.
func NewSampler(client rest.Interface, take func(*Sample), changed func()) *Sampler {
	return &Sampler{client: client, take: take, changed: changed, wake: make(chan struct{}, 1), scraping: make(chan struct{}, 1)}
}

// Restore sets the baselines. It must come before Run.
func (s *Sampler) Restore(baselines []Baseline) { s.baselines = slices.Clone(baselines) }

// Run scrapes until ctx ends.
func (s *Sampler) Run(ctx context.Context) {
	for ctx.Err() == nil {
		due := s.due()
		select {
		case <-time.After(time.Until(due)):
			s.sample(ctx, due)
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

func (s *Sampler) due() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	period := scrapePeriod
	if (s.failed && s.health.Problem() == nil) || time.Now().Before(s.hurryUntil) {
		period = min(max(hurriedPeriod, hurriedShare*s.took), scrapePeriod)
	}
	return s.began.Add(period)
}

// Hurry scrapes more often for a while, so that a success does not share its interval with the failures before it.
func (s *Sampler) Hurry() {
	s.mu.Lock()
	s.hurryUntil = time.Now().Add(hurryFor)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Problem says why there are no samples, or is empty.
func (s *Sampler) Problem() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := s.health.Problem(); {
	case apierrors.IsForbidden(err):
		return "get on the non-resource URL /metrics is not allowed"
	case err != nil:
		return fmt.Sprintf("the apiserver's metrics cannot be read (%v)", err)
	case !s.health.Worked():
		return "the apiserver's metrics have not been sampled yet"
	}
	return ""
}

// Sync takes in all that was counted before the call, and reports whether it could. It does not wait for metrics that
// are known to be unreadable.
func (s *Sampler) Sync(ctx context.Context) bool {
	s.mu.Lock()
	broken := s.health.Problem() != nil
	s.mu.Unlock()
	return !broken && s.sample(ctx, time.Now())
}

// sample scrapes, unless a scrape has begun since a time. It reports whether that scrape worked.
func (s *Sampler) sample(ctx context.Context, since time.Time) bool {
	select {
	case s.scraping <- struct{}{}:
		defer func() { <-s.scraping }()
	case <-ctx.Done():
		return false
	}
	s.mu.Lock()
	done, failed := !s.began.IsZero() && !s.began.Before(since), s.failed
	s.mu.Unlock()
	if done {
		return !failed
	}

	began := time.Now()
	result, err := s.scrape(ctx)
	if err == nil {
		s.take(s.compare(result, began.UTC(), time.Now().UTC()))
	}
	s.mu.Lock()
	s.began, s.took, s.failed = began, time.Since(began), err != nil
	changed := s.health.Note(err, time.Now())
	s.mu.Unlock()
	if changed {
		s.changed()
	}
	return err == nil
}

func (s *Sampler) scrape(ctx context.Context) (*scrape, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	// Compressing the response would cost the apiserver more than sending it.
	body, err := s.client.Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").SetHeader("Accept-Encoding", "identity").Stream(ctx)
	var result *scrape
	if err == nil {
		defer body.Close()
		result, err = readScrape(body)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the scrape timed out")
	}
	return result, err
}

// compare returns what a process has counted since its own last scrape. Behind a load balancer, the scrape before
// this one may have reached another.
func (s *Sampler) compare(result *scrape, began, ended time.Time) *Sample {
	now := baselineOf(result, began)
	i := slices.IndexFunc(s.baselines, func(b Baseline) bool { return b.Started == now.Started })
	before := now
	if start := time.UnixMilli(int64(now.Started * 1000)).UTC(); i >= 0 && now.Total >= s.baselines[i].Total {
		before = s.baselines[i]
	} else if age := began.Sub(start); age >= 0 && age < youth {
		before = Baseline{At: start, calls: map[CounterKey]Calls{}}
	}
	if i >= 0 {
		s.baselines = slices.Delete(s.baselines, i, i+1)
	}
	s.baselines = append(s.baselines[max(0, len(s.baselines)+1-maxBaselines):], now)

	sample := &Sample{From: before.At, To: ended, Calls: map[CounterKey]Calls{}, Baselines: slices.Clone(s.baselines)}
	for _, edge := range slices.Sorted(maps.Keys(now.Slow)) {
		if n := now.Slow[edge] - before.Slow[edge]; n > 0 {
			sample.Slow = append(sample.Slow, ledger.Bucket{Over: time.Duration(edge) * time.Millisecond, Count: n})
		}
	}
	if before.calls == nil {
		return sample // The baseline is from a checkpoint, which keeps only etcd's counters.
	}
	for key, calls := range now.calls {
		if old := before.calls[key]; calls != old {
			sample.Calls[key] = Calls{Succeeded: calls.Succeeded - old.Succeeded, Failed: calls.Failed - old.Failed, First: old == Calls{}}
		}
	}
	return sample
}

func baselineOf(result *scrape, at time.Time) Baseline {
	b := Baseline{Started: result.started, At: at, Slow: map[int64]int64{}, Total: result.atMost[math.Inf(1)], calls: result.calls}
	edges := slices.SortedFunc(maps.Keys(result.atMost), cmp.Compare)
	for i, edge := range edges[:len(edges)-1] {
		if n := result.atMost[edges[i+1]] - result.atMost[edge]; n > 0 {
			b.Slow[int64(math.Round(edge*1000))] = n
		}
	}
	return b
}
