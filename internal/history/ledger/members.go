package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// EtcdList is the --etcd-servers of one start of an apiserver. At is zero for that of a saved pod.
type EtcdList struct {
	At      time.Time `json:"at,omitzero"`
	Server  string    `json:"server"`
	Members []string  `json:"members"`
}

// maxEtcdLists bounds the checkpoint. A list is added only when an apiserver starts with another one.
const maxEtcdLists = 64

func (l *Ledger) addEtcdList(list EtcdList) {
	if slices.Equal(listAt(l.EtcdLists, list.Server, list.At), list.Members) {
		return
	}
	l.EtcdLists = insert(l.EtcdLists, list, func(a, b EtcdList) int { return a.At.Compare(b.At) })
	l.EtcdLists = l.EtcdLists[max(0, len(l.EtcdLists)-maxEtcdLists):]
	l.revision++
}

func listAt(lists []EtcdList, server string, at time.Time) []string {
	for _, list := range slices.Backward(lists) {
		if list.Server == server && !list.At.After(at) {
			return list.Members
		}
	}
	return nil
}

// EtcdMembersAt returns the addresses that an apiserver had been given by a time, or nil.
func (h *History) EtcdMembersAt(server string, at time.Time) []string {
	return listAt(h.EtcdLists, server, at)
}

// writeLag is the most by which the line about a write follows its commit.
const writeLag = 2 * time.Second

// Pause is a stretch in which an apiserver logged no failure to reach a member.
type Pause struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

const (
	// minPause is long enough for a member to start, take a write and crash again. While one stays down, the apiserver's
	// many connections to it fail more often than that.
	minPause = 5 * time.Second
	// maxPauses bounds those of one span. The last one then grows to cover all later ones.
	maxPauses = 8
)

// pausesOfBoth returns the pauses of two spans, and the one between them. It never writes to a span's own list, which may be shared.
func pausesOfBoth(a, b *Span) []Pause {
	between := Pause{evidence.Earliest(a.End, b.End), evidence.Latest(a.Start, b.Start)}
	added := b.Pauses
	if between.To.Sub(between.From) >= minPause {
		added = append(slices.Clip(added), between)
	}
	if len(added) == 0 {
		return a.Pauses
	}
	all := slices.Concat(a.Pauses, added)
	slices.SortFunc(all, func(x, y Pause) int { return x.From.Compare(y.From) })
	for ; len(all) > maxPauses; all = all[:len(all)-1] {
		last := &all[maxPauses-1]
		last.To = evidence.Latest(last.To, all[len(all)-1].To)
	}
	return all
}

// wasDownDuring reports whether a span's member was unreachable at every moment at which a write that was logged at a time may
// have been committed.
func (s *Span) wasDownDuring(write time.Time) bool {
	from := write.Add(-writeLag)
	return s.Start.Before(from) && s.End.After(write) &&
		!slices.ContainsFunc(s.Pauses, func(p Pause) bool { return p.From.Before(write) && p.To.After(from) })
}

// markSpareMembers finds the episodes whose unreachable members the cluster can do without.
func (h *History) markSpareMembers() {
	if !slices.ContainsFunc(h.Episodes, func(e Episode) bool { return len(e.Members) > 0 }) {
		return
	}
	writes := h.writes()
	var spare [][]string
	isSpare := func(members []string) bool {
		return slices.ContainsFunc(spare, func(known []string) bool {
			return !slices.ContainsFunc(members, func(member string) bool { return !slices.Contains(known, member) })
		})
	}
	for i := range h.Episodes {
		e := &h.Episodes[i]
		next, _ := slices.BinarySearchFunc(writes, e.Start, time.Time.Compare)
		for ; next < len(writes) && writes[next].Before(e.End); next++ {
			down := e.membersOf(func(s *Span) bool { return s.wasDownDuring(writes[next]) })
			if len(down) > 0 && !isSpare(down) {
				spare = append(spare, down)
			}
		}
	}
	for i := range h.Episodes {
		e := &h.Episodes[i]
		e.Spare = len(e.Members) > 0 && isSpare(e.membersOf(func(*Span) bool { return true }))
	}
}

// writes returns, in order, the times of the lines that follow a commit: a Service's address, and a CRD's new group. A
// creationTimestamp and a quota evaluator's line come before the request reaches etcd.
func (h *History) writes() []time.Time {
	var times []time.Time
	for i := range h.Installs.All {
		install := &h.Installs.All[i]
		// An aggregated API repeats its line, so a group counts only if the cluster's first start is in the log.
		isNew := install.Kind == evidence.ItemService || (h.FirstBoot && install.Replayed.IsZero())
		if isNew && !install.Logged.IsZero() {
			times = append(times, install.Logged)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// membersOf names the unreachable members of some spans. Each apiserver has a localhost of its own.
func (e *Episode) membersOf(wanted func(*Span) bool) []string {
	var members []string
	for i := range e.Spans {
		s := &e.Spans[i]
		if s.Member == "" || !wanted(s) {
			continue
		}
		member := evidence.CanonicalMember(s.Member)
		if evidence.IsLocalMember(member) {
			member = s.Server + "/" + member
		}
		if !slices.Contains(members, member) {
			members = append(members, member)
		}
	}
	return members
}
