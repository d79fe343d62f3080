package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// Summary sums up the events of one audit log, in whatever order they come.
type Summary struct {
	audited evidence.Audited
	// versions has the last time at which the apiserver gave each version, and timed that of the last latency.
	versions map[string]time.Time
	timed    time.Time
}

// surelyMarked is well over the 500 ms from which the apiserver says where a request's time went.
const surelyMarked = 2 * time.Second

// maxVersions is more upgrades than one log will span.
const maxVersions = 64

// Add takes in an event.
func (s *Summary) Add(e *Event) {
	a := &s.audited
	a.From, a.At = evidence.Earliest(a.From, e.Ended), evidence.At(evidence.Latest(a.Time(), e.Ended))
	a.Writes = a.Writes || (e.complete && e.writes() && e.status.Code != 0)
	if _, timed := e.annotations[totalLatency]; timed || e.annotations[etcdLatency] != "" {
		s.timed = evidence.Latest(s.timed, e.Ended)
	} else if e.complete && e.writes() && e.object.Resource != "" && e.object.Subresource == "" && e.Ended.Sub(e.Received) > surelyMarked {
		a.Unmarked = true
	}
	if !e.byAPIServer() {
		return
	}
	a.FirstBoot = a.FirstBoot || (e.created() && e.object.Resource == "priorityclasses")
	_, product, _ := strings.Cut(e.userAgent, "/")
	if version := signal.Version(product); version != "" && len(s.versions) < maxVersions {
		if s.versions == nil {
			s.versions = map[string]time.Time{}
		}
		s.versions[version] = evidence.Latest(s.versions[version], e.Ended)
	}
}

// Fact returns the sum.
func (s *Summary) Fact() evidence.Audited {
	a := s.audited
	versions := slices.Sorted(maps.Keys(s.versions))
	slices.SortStableFunc(versions, func(a, b string) int { return s.versions[b].Compare(s.versions[a]) })
	var upgraded time.Time
	if len(versions) > 0 {
		a.Version = versions[0]
	}
	if len(versions) > 1 {
		upgraded = s.versions[versions[1]]
	}
	a.Latency = s.timed.After(upgraded)
	return a
}
