package logs

import (
	"fmt"
	"hash/maphash"

	"github.com/bootreport/bootreport/internal/evidence"
)

// MaxRemembered is how many facts are remembered in order to know them again in another copy of a log. With it, memory
// does not grow with the size of a log.
const MaxRemembered = 250_000

// seen knows the facts that have been passed on. The same fact at the same microsecond is the same event, unless it is
// within one forward run of a log, or in the logs of two different pods.
//
// A run's keys are only listed. They are indexed when another run needs them, which for a single file is never.
type seen struct {
	seed   maphash.Seed
	owners map[uint64]*owner
	runs   []run
	count  int
	warned bool
}

type owner struct {
	origin evidence.Origin
	pod    bool
}

type run struct {
	owner *owner
	keys  []uint64
}

// repeats reports whether a fact has been passed on before. If so, the log is a copy of that one, and takes its name.
func (s *seen) repeats(l *log, fact evidence.Fact) bool {
	if s.count > MaxRemembered && len(s.runs)+len(s.owners) == 0 {
		return false // There is nothing to compare it with, and no room to remember it.
	}
	key := s.key(fact)
	if len(s.runs) > 0 {
		s.index(l)
	}
	if first, ok := s.owners[key]; ok {
		if !l.pod || !first.pod || l.origin == first.origin {
			l.origin, l.pod = first.origin, first.pod
			return true
		}
		return false
	}
	s.count++
	if s.count <= MaxRemembered {
		l.keys = append(l.keys, key)
	}
	return false
}

// key hashes a fact's time, kind and subject. It leaves out what a copy that has lost its beginning cannot tell.
func (s *seen) key(fact evidence.Fact) uint64 {
	var kind uint64
	var subject string
	switch f := fact.(type) {
	case evidence.GroupAdded:
		kind, subject = 1, f.Group
	case evidence.GroupUsed:
		kind, subject = 2, f.Resource
	case evidence.ServiceCreated:
		kind, subject = 3, f.Service
	case evidence.CallFailed:
		kind, subject = 4, f.Webhook
	case evidence.EtcdWait:
		kind, subject = 5, f.Lease
	case evidence.EtcdFailed:
		kind, subject = 6, string(f.Cause)
	case evidence.EtcdListed:
		kind = 7
	default:
		return maphash.Comparable(s.seed, fact)
	}
	return maphash.String(s.seed, subject) ^ (uint64(fact.Time().UnixMicro())<<3 | kind)
}

// commit ends a log's run.
func (s *seen) commit(l *log) {
	if len(l.keys) > 0 {
		s.runs, l.keys = append(s.runs, run{&owner{l.origin, l.pod}, l.keys}), nil
	}
}

func (s *seen) index(l *log) {
	for _, run := range s.runs {
		for _, key := range run.keys {
			s.owners[key] = run.owner
		}
	}
	s.runs = nil
	if s.count > MaxRemembered && !s.warned {
		s.warned = true
		l.warnAt(l.path, 0, fmt.Sprintf("there are more than %d events, too many to compare them all; if logs overlap, some are counted twice", MaxRemembered))
	}
}
