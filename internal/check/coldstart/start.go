package coldstart

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// premises say which guards count in a start.
type premises struct {
	// onlyDecided lets a request past a webhook that may or may not be called.
	onlyDecided bool
	// wrong has the assumptions that do not hold.
	wrong assumption
}

// start simulates a start from nothing. Every server is down until all its needs are admitted.
type start struct {
	premises
	servers []*server
	up      []bool
	exempt  map[exemption]bool
	// blocked remembers blockers until a server comes up or an exemption is made.
	blocked map[*need][]guard
	// passed counts the first guards of a need that are known to be out of the way. They never get in the way again.
	passed map[*need]int
}

// exemption takes a namespace out of a webhook's reach, or, if that is empty, the needs that have no namespace.
type exemption struct {
	webhook   *webhook
	namespace string
}

func newStart(servers []*server, given premises, exempt map[exemption]bool) *start {
	s := &start{premises: given, servers: servers, up: make([]bool, len(servers)), exempt: map[exemption]bool{}, passed: map[*need]int{}}
	maps.Copy(s.exempt, exempt)
	s.advance()
	return s
}

// again is a new start with the same exemptions.
func (s *start) again(given premises) *start { return newStart(s.servers, given, s.exempt) }

// advance brings up every server that can come up.
func (s *start) advance() {
	for changed := true; changed; {
		changed, s.blocked = false, map[*need][]guard{}
		for _, server := range s.servers {
			if !s.up[server.index] && !slices.ContainsFunc(server.needs, s.isBlocked) {
				s.up[server.index], changed = true, true
			}
		}
	}
}

// isBlocked is quicker than blockers, which a large cluster would have to list again for each server that comes up.
func (s *start) isBlocked(n *need) bool {
	left := n.guards[s.passed[n]:]
	first := slices.IndexFunc(left, func(g guard) bool { return s.isInTheWay(g, n) })
	if first < 0 {
		s.passed[n] = len(n.guards)
		return false
	}
	s.passed[n] += first
	return !left[first].FailsOpen() || len(s.blockers(n)) > 0
}

func (s *start) isInTheWay(g guard, n *need) bool {
	passedOver := s.onlyDecided && g.undecided != "" || g.unless&^s.wrong != 0
	return !passedOver && !s.up[g.server.index] && !s.exempt[exemption{g.webhook, n.request.Namespace}]
}

// blockers are the webhooks that keep a request from being admitted now: those that fail closed, and those that fail
// open if they hang and their timeouts add up to its deadline.
func (s *start) blockers(n *need) []guard {
	if known, has := s.blocked[n]; has {
		return known
	}
	var closed, open []guard
	for _, g := range n.guards[s.passed[n]:] {
		switch {
		case !s.isInTheWay(g, n):
		case g.FailsOpen():
			open = append(open, g)
		default:
			closed = append(closed, g)
		}
	}
	s.blocked[n] = append(closed, hanging(open, n.deadline())...)
	return s.blocked[n]
}

// delay is how long a request waits if all of these webhooks hang. Mutating ones run in turn, and then all validating
// ones at once.
func delay(guards []guard) time.Duration {
	var mutating, validating time.Duration
	for _, g := range guards {
		if g.Mutates() {
			mutating += g.Timeout
		} else {
			validating = max(validating, g.Timeout)
		}
	}
	return mutating + validating
}

// hanging returns those of some fail-open webhooks that outlast a request, if they do.
func hanging(open []guard, deadline time.Duration) []guard {
	if delay(open) < deadline {
		return nil
	}
	mutating := slices.DeleteFunc(slices.Clone(open), func(g guard) bool { return !g.Mutates() })
	left := deadline - delay(mutating)
	return slices.DeleteFunc(open, func(g guard) bool { return !g.Mutates() && (left <= 0 || g.Timeout < left) })
}

// wait is one reason for which a server is down.
type wait struct {
	server *server
	need   *need
	guard  guard
}

// waits yields the reasons for which a server is down.
func (s *start) waits(server *server) func(func(wait) bool) {
	return func(yield func(wait) bool) {
		for _, n := range server.needs {
			for _, g := range s.blockers(n) {
				if !yield(wait{server, n, g}) {
					return
				}
			}
		}
	}
}

// path returns the shortest chain of waits from one server to another or to itself, or nil.
func (s *start) path(from, to *server) []wait {
	arrivals := map[*server]wait{}
	for queue := []*server{from}; len(queue) > 0; queue = queue[1:] {
		for w := range s.waits(queue[0]) {
			next := w.guard.server
			if next == to {
				chain := []wait{w}
				for chain[0].server != from {
					chain = slices.Insert(chain, 0, arrivals[chain[0].server])
				}
				return chain
			}
			if _, reached := arrivals[next]; !reached && next != from {
				arrivals[next], queue = w, append(queue, next)
			}
		}
	}
	return nil
}

// deadlocked returns the groups of servers that wait for one another. A group comes after those that it waits for.
func (s *start) deadlocked() [][]*server {
	// Bit b of reaches[a] is set if a waits for b, directly or through others.
	reaches := make([]big.Int, len(s.servers))
	ofNeed := map[*need]*big.Int{}
	for a, server := range s.servers {
		for _, n := range server.needs {
			if ofNeed[n] == nil {
				ofNeed[n] = new(big.Int)
				for _, g := range s.blockers(n) {
					ofNeed[n].SetBit(ofNeed[n], g.server.index, 1)
				}
			}
			reaches[a].Or(&reaches[a], ofNeed[n])
		}
	}
	waitsFor := func(a, b int) bool { return reaches[a].Bit(b) == 1 }
	for via := range reaches {
		for a := range reaches {
			if waitsFor(a, via) {
				reaches[a].Or(&reaches[a], &reaches[via])
			}
		}
	}
	var groups [][]*server
	for a := range s.servers {
		if !waitsFor(a, a) {
			continue
		}
		group := slices.DeleteFunc(slices.Clone(s.servers), func(b *server) bool { return !waitsFor(a, b.index) || !waitsFor(b.index, a) })
		if group[0].index == a {
			groups = append(groups, group)
		}
	}
	// A group has all the bits of one that it waits for, and its own too.
	slices.SortFunc(groups, func(a, b []*server) int { return reaches[a[0].index].Cmp(&reaches[b[0].index]) })
	return groups
}

// exemptUntilUp makes exemptions until a group's servers are up, and returns them. Each time it frees the server that takes the
// fewest.
func (s *start) exemptUntilUp(group []*server) (made []exemption) {
	for {
		var cheapest []exemption
		for _, server := range group {
			if s.up[server.index] {
				continue
			}
			if cost := s.toFree(server); (cheapest == nil || len(cost) < len(cheapest)) && s.path(server, server) != nil {
				cheapest = cost
			}
			// In a group this large, the search would take longer than its result is worth.
			if cheapest != nil && len(group) > maxSearched {
				break
			}
		}
		if cheapest == nil {
			return s.withoutSpare(made, group)
		}
		for _, e := range cheapest {
			s.exempt[e] = true
		}
		made = append(made, cheapest...)
		s.advance()
	}
}

// maxSearched is the most servers or exemptions among which the smallest fix is looked for. Each try walks over all servers.
const maxSearched = 30

// withoutSpare takes back the exemptions that later ones have made needless.
func (s *start) withoutSpare(made []exemption, group []*server) []exemption {
	// One exemption alone is never spare.
	if len(made) == 1 || len(made) > maxSearched {
		return made
	}
	return slices.DeleteFunc(made, func(e exemption) bool {
		s.exempt[e] = false
		again := s.again(s.premises)
		s.exempt[e] = slices.ContainsFunc(group, func(server *server) bool { return !again.up[server.index] })
		return !s.exempt[e]
	})
}

// toFree returns the exemptions that would admit all of a server's needs.
func (s *start) toFree(server *server) (all []exemption) {
	planned := map[exemption]bool{}
	for _, n := range server.needs {
		left := slices.DeleteFunc(slices.Clone(s.blockers(n)), func(g guard) bool { return planned[exemption{g.webhook, n.request.Namespace}] })
		// Those that fail closed come first, and then the slowest.
		slices.SortStableFunc(left, func(a, b guard) int { return cmp.Compare(holdsUpFor(b), holdsUpFor(a)) })
		for ; len(left) > 0 && (!left[0].FailsOpen() || delay(left) >= n.deadline()); left = left[1:] {
			e := exemption{left[0].webhook, n.request.Namespace}
			planned[e], all = true, append(all, e)
		}
	}
	return all
}

// holdsUpFor is how long a webhook that is down can hold up a request.
func holdsUpFor(g guard) time.Duration {
	if g.FailsOpen() {
		return g.Timeout
	}
	return admissionmatch.RequestDeadline
}
