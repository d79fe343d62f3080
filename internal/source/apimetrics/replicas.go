package apimetrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/apiservers"
)

const (
	// maxReplicas bounds the addresses that are scraped.
	maxReplicas = 16
	// searchesPerReplica bounds the scrapes that Sync spends, once, to find each replica behind a load balancer.
	searchesPerReplica = 3
)

// target is a replica that is scraped at its own address. The sampler's mu guards the fields that change.
type target struct {
	Replica
	scraper *scraper
	// tried is true once an attempt has ended, and err is how the last one did.
	tried bool
	err   error
	// busy is true during an attempt.
	busy bool
}

func (t *target) answers() bool { return t.tried && t.err == nil }

// isSetAside reports whether rounds should not wait for a target. Run tries it in the background until it answers.
func (t *target) isSetAside(anotherAnswers bool) bool {
	switch {
	case t.err == nil, errors.Is(t.err, syscall.ECONNREFUSED): // A refusal takes no time.
		return false
	case errors.Is(t.err, apiservers.ErrNoConnection):
		return true
	}
	// If all fail alike, their addresses are of no use from here. If only this one does, its counters are missing.
	return !anotherAnswers
}

// scrapeAll makes one round: of the replicas' addresses if any of them can be read, and else of the configured host.
func (s *Sampler) scrapeAll(ctx context.Context, round uint64) error {
	replicas := s.opts.Replicas()
	if err := s.setReplicas(replicas); err != nil {
		return err
	}
	targets := s.claim(inRound)
	errs := make([]error, len(targets))
	var scrapes sync.WaitGroup
	for i, t := range targets {
		scrapes.Go(func() { errs[i] = s.scrapeTarget(ctx, t, round) })
	}
	scrapes.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	byAddress := slices.Contains(errs, nil)
	s.noteRoute(byAddress)
	if byAddress {
		return cmp.Or(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, apiservers.ErrNoConnection) })...)
	}

	result, err := s.host.scrape(ctx)
	if err != nil {
		return err
	}
	if len(replicas) == 1 {
		result.pod = replicas[0].Pod
	}
	s.deliver(result, round)
	return nil
}

// dialable returns the replicas whose addresses may be dialled, each once. It returns none unless there are several.
func dialable(config *rest.Config, replicas []Replica) []Replica {
	replicas = slices.DeleteFunc(slices.Clone(replicas), func(r Replica) bool { return apiservers.CheckDial(config, r.Address) != nil })
	// Of two entries for one address, the one that names a pod stays.
	slices.SortFunc(replicas, func(a, b Replica) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(b.Pod, a.Pod)) })
	replicas = slices.CompactFunc(replicas, func(a, b Replica) bool { return a.Address == b.Address })
	if len(replicas) < 2 {
		return nil
	}
	return replicas[:min(len(replicas), maxReplicas)]
}

func (s *Sampler) setReplicas(replicas []Replica) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := min(len(replicas), maxReplicas); n != s.replicas {
		s.replicas, s.searchesLeft = n, n*searchesPerReplica
	}
	if !s.opts.DialReplicas {
		return nil
	}
	var targets []*target
	for _, replica := range dialable(s.opts.Config, replicas) {
		if i := slices.IndexFunc(s.targets, func(t *target) bool { return t.Address == replica.Address }); i >= 0 {
			s.targets[i].Pod = replica.Pod
			targets = append(targets, s.targets[i])
			continue
		}
		scraper, err := newScraper(s.opts.Config, replica.Address, s.opts.Clock)
		if err != nil {
			return fmt.Errorf("setting up a client for the apiserver at %s: %w", replica.Address, err)
		}
		targets = append(targets, &target{Replica: replica, scraper: scraper})
	}
	s.targets = targets
	return nil
}

// targetGroup says whether a round of scrapes waits for a target.
type targetGroup bool

const inRound, setAside targetGroup = false, true

// claim returns the idle targets of one group. Each must go to scrapeTarget.
func (s *Sampler) claim(wanted targetGroup) []*target {
	s.mu.Lock()
	defer s.mu.Unlock()
	anyAnswers := slices.ContainsFunc(s.targets, (*target).answers)
	var claimed []*target
	for _, t := range s.targets {
		if !t.busy && targetGroup(t.isSetAside(anyAnswers)) == wanted {
			t.busy = true
			claimed = append(claimed, t)
		}
	}
	return claimed
}

func (s *Sampler) scrapeTarget(ctx context.Context, t *target, round uint64) error {
	result, err := t.scraper.scrape(ctx)
	if err == nil {
		s.mu.Lock()
		result.pod, result.address = t.Pod, t.Address
		s.mu.Unlock()
		s.deliver(result, round)
	} else {
		err = fmt.Errorf("the apiserver at %s: %w", t.Address, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.busy = false
	if err == nil || ctx.Err() == nil {
		t.tried, t.err = true, err
	}
	return err
}

func (s *Sampler) retrySetAside(ctx context.Context, retries *sync.WaitGroup) {
	for _, t := range s.claim(setAside) {
		retries.Go(func() {
			_ = s.scrapeTarget(ctx, t, 0) // The target keeps the error. The attempt is part of no round.
			s.announce(false)
		})
	}
}

// noteRoute records whether a round goes by address or to the configured host.
func (s *Sampler) noteRoute(byAddress bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byAddress = byAddress
	if !byAddress {
		s.searchesLeft = max(0, s.searchesLeft-1)
		return
	}
	var addresses []string
	for _, t := range s.targets {
		addresses = append(addresses, t.Address)
	}
	s.processes.keepOnly(addresses)
}

// servers needs mu.
func (s *Sampler) servers() []Server {
	servers := s.processes.servers()
	for _, t := range s.targets {
		if !s.byAddress || t.err == nil {
			continue
		}
		i := slices.IndexFunc(servers, func(server Server) bool { return server.Address == t.Address })
		if i < 0 {
			i, servers = len(servers), append(servers, Server{Address: t.Address})
		}
		servers[i].Pod, servers[i].Reachability = t.Pod, evidence.ReachabilityUnknown
		if errors.Is(t.err, apiservers.ErrNoConnection) {
			servers[i].Reachability = evidence.Silent
		}
	}
	slices.SortFunc(servers, compareServers)
	return servers
}
