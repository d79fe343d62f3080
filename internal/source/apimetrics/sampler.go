package apimetrics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/grace"
)

const (
	// A scrape costs the apiserver about a tenth of a second of CPU.
	scrapePeriod = 10 * time.Second
	// hurriedPeriod applies for hurryFor after Hurry, and after a round that failed.
	hurriedPeriod, hurryFor = time.Second, 30 * time.Second
	// hurriedShare keeps hurried scrapes of a large cluster to a small part of the time.
	hurriedShare = 15
	// maxOutage is how long a failure to connect passes for a restart of the apiserver. It may also be a new firewall
	// rule, which stops each scrape but spares the operator's older connections.
	maxOutage = 5 * time.Minute
)

// Replica is an apiserver that is known to exist. Either field may be empty. Address is IP:port.
type Replica struct{ Pod, Address string }

// Options says what to sample, and who takes the samples. It has no defaults.
type Options struct {
	Config *rest.Config
	Clock  clock.WithTicker
	// Replicas is asked before each round of scrapes, and by no method but Run and Sync.
	Replicas func() []Replica
	// DialReplicas allows connections to the replicas' own addresses, where that is safe.
	DialReplicas bool
	// Take gets one sample at a time, with the baselines of all known processes after it. It may call any method but Sync.
	Take func(*evidence.Sample, []Baseline)
	// Changed is called when Health, Servers or EtcdSampling has changed.
	Changed func()
}

// Server is a current apiserver process, or a replica's address at which none answers.
type Server struct {
	// Process is the last that was seen there, if any, while Reachability is not Answers.
	Pod, Process, Address string
	Reachability          evidence.Reachability
	// ServerAhead is how far its clock is ahead of ours. It is negative if it is behind, and 0 under two seconds.
	ServerAhead time.Duration
}

// Sampler turns the apiservers' counters into samples. The order of its locks is turn, delivering, mu.
type Sampler struct {
	opts Options
	host *scraper
	wake chan struct{}
	// turn holds a token during a round of scrapes.
	turn chan struct{}
	// delivering keeps the calls of Take in the order of their baselines.
	delivering sync.Mutex

	mu        sync.Mutex
	processes roster
	// targets are the replicas that are scraped by address, and byAddress is true if the last round could read one.
	targets   []*target
	byAddress bool
	// replicas is how many there are said to be, and searchesLeft how many more rounds Sync may spend to find them all.
	replicas, searchesLeft int
	// begunRounds counts the rounds, and last is the latest that ended.
	begunRounds uint64
	last        round
	health      grace.Tracker
	workedAt    time.Time
	hurryUntil  time.Time
	// announced is the state when Changed was last called.
	announced state
}

// round is one scrape of each replica's address, or one of the configured host.
type round struct {
	number uint64
	began  time.Time
	took   time.Duration
	err    error
}

type state struct {
	servers []Server
	etcd    evidence.EtcdSampling
}

// New returns a sampler that has seen no process.
func New(opts Options) (*Sampler, error) {
	opts.Config = rest.CopyConfig(opts.Config)
	host, err := newScraper(opts.Config, "", opts.Clock)
	if err != nil {
		return nil, fmt.Errorf("setting up a client for the apiserver's metrics: %w", err)
	}
	return &Sampler{opts: opts, host: host, wake: make(chan struct{}, 1), turn: make(chan struct{}, 1)}, nil
}

// Restore takes over saved baselines. It must come before Run and Sync.
func (s *Sampler) Restore(baselines []Baseline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = restored(baselines, s.opts.Clock.Now())
}

// Run scrapes until ctx ends.
func (s *Sampler) Run(ctx context.Context) {
	var retries sync.WaitGroup
	defer retries.Wait()
	for ctx.Err() == nil {
		wait, begun := s.untilDue()
		if wait > 0 && !s.sleep(ctx, wait) {
			continue
		}
		s.retrySetAside(ctx, &retries)
		_ = s.scrapeUnless(ctx, func() bool { return s.last.number > begun }) // Health has the error.
	}
}

func (s *Sampler) untilDue() (wait time.Duration, begunRounds uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last.number == 0 {
		return 0, 0
	}
	now, period := s.opts.Clock.Now(), scrapePeriod
	if (s.last.err != nil && s.health.Health().Err == nil) || now.Before(s.hurryUntil) {
		period = min(max(hurriedPeriod, hurriedShare*s.last.took), scrapePeriod)
	}
	return s.last.began.Add(period).Sub(now), s.begunRounds
}

// sleep reports whether the whole time has passed.
func (s *Sampler) sleep(ctx context.Context, d time.Duration) bool {
	timer := s.opts.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
		return true
	case <-s.wake:
	case <-ctx.Done():
	}
	return false
}

func (s *Sampler) reschedule() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Hurry scrapes more often for a while, so that a success does not share its interval with the failures before it.
func (s *Sampler) Hurry() {
	s.mu.Lock()
	s.hurryUntil = s.opts.Clock.Now().Add(hurryFor)
	s.mu.Unlock()
	s.reschedule()
}

// Sync takes in all that was counted before the call. While Health has an error, it returns that at once. Behind a load
// balancer it scrapes until it has reached every current process.
func (s *Sampler) Sync(ctx context.Context) error {
	s.mu.Lock()
	problem, begun := s.health.Health().Err, s.begunRounds
	s.mu.Unlock()
	if problem != nil {
		return problem
	}
	// This only bounds the work if each scrape finds a new process. One that does not answer is given up much sooner.
	for range maxReplicas * missesUntilGone {
		done := false
		err := s.scrapeUnless(ctx, func() bool {
			done = s.last.number > begun && (s.last.err != nil || s.byAddress || s.reachedAllSince(begun))
			return done
		})
		if done || err != nil {
			return err
		}
	}
	return errors.New("the scrapes keep reaching new apiserver processes")
}

// reachedAllSince needs mu.
func (s *Sampler) reachedAllSince(round uint64) bool {
	searching := s.searchesLeft > 0 && len(s.processes.currentOnes()) < s.replicas
	return !searching && s.processes.scrapedAfter(round)
}

// scrapeUnless waits for its turn, and then makes a round unless done, which is called under mu. It returns the error of
// the last round.
func (s *Sampler) scrapeUnless(ctx context.Context, done func() bool) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	if done() {
		defer s.mu.Unlock()
		return s.last.err
	}
	s.begunRounds++
	r := round{number: s.begunRounds, began: s.opts.Clock.Now()}
	s.mu.Unlock()

	r.err = s.scrapeAll(ctx, r.number)
	if r.err != nil && ctx.Err() != nil {
		return ctx.Err() // The caller gave up, which says nothing of the apiserver.
	}
	r.took = s.opts.Clock.Since(r.began)
	healthChanged := s.noteRound(r)
	if r.err != nil {
		s.reschedule()
	}
	s.announce(healthChanged)
	return r.err
}

func (s *Sampler) noteRound(r round) (healthChanged bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = r
	now := s.opts.Clock.Now()
	switch {
	case r.err == nil:
		s.workedAt = now
	case grace.IsOutage(r.err) && now.Sub(s.workedAt) > maxOutage:
		return s.health.Note(errors.New(r.err.Error()), now) // As plain text it uses up the grace.
	}
	return s.health.Note(r.err, now)
}

func (s *Sampler) deliver(result *scrape, round uint64) {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	s.mu.Lock()
	processes, sample := s.processes.with(result, round)
	s.processes = processes
	baselines, countedFrom, lostUntil := processes.saved(), processes.countedFrom(s.replicas), processes.lostUntil()
	s.mu.Unlock()
	if sample != nil {
		sample.CountedFrom, sample.LostUntil = countedFrom, lostUntil
		s.opts.Take(sample, baselines)
	}
}

func (s *Sampler) announce(healthChanged bool) {
	s.mu.Lock()
	before, now := s.announced, state{servers: s.servers(), etcd: s.processes.etcdSampling()}
	s.announced = now
	s.mu.Unlock()
	if healthChanged || !slices.Equal(before.servers, now.servers) || before.etcd != now.etcd {
		s.opts.Changed()
	}
}

// Health says whether the counters can be read, of every replica that takes connections.
func (s *Sampler) Health() evidence.Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.health.Health()
}

// EtcdSampling says how well the samples show slow requests to etcd.
func (s *Sampler) EtcdSampling() evidence.EtcdSampling {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.processes.etcdSampling()
}

// Servers lists the current apiserver processes, and the replicas that take no connection while another one does.
func (s *Sampler) Servers() []Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.servers()
}
