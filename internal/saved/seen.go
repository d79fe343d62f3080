package saved

import (
	"hash/maphash"

	"github.com/bootreport/bootreport/internal/signal"
)

// MaxRemembered is how many facts are remembered in order to know them again in another copy of a log.
const MaxRemembered = 500_000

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
	origin signal.Origin
	pod    bool
}

type run struct {
	owner *owner
	keys  []uint64
}

func newSeen() seen { return seen{seed: maphash.MakeSeed(), owners: map[uint64]*owner{}} }

// repeats reports whether a fact has been passed on before. If so, the log is a copy of that one, and takes its name.
func (s *seen) repeats(l *log, fact signal.Fact) bool {
	// A copy that has lost its beginning cannot tell a replay.
	if added, ok := fact.(signal.GroupAdded); ok && added.Replay {
		added.Replay = false
		fact = added
	}
	key := maphash.Comparable(s.seed, fact)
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
	if s.count++; s.count <= MaxRemembered {
		l.keys = append(l.keys, key)
	}
	return false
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
		l.warn(Warning{Path: l.path, Text: "there are too many events to compare them all; if logs overlap, some are counted twice"})
	}
}
