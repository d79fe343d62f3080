package cli

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const (
	// An install passes through failures that end by themselves, so a root is told only once it has stood for tellRootAfter.
	tellRootAfter = 30 * time.Second
	// A controller clears its failure at each new attempt, so a root is gone only once it has been away for rootGoneAfter.
	rootGoneAfter = 5 * time.Second
)

// rootNotices tells of roots while a command runs, so that nobody waits out its timeout to learn of them.
type rootNotices struct {
	out   io.Writer
	roots map[string]*standingRoot
}

// standingRoot has times on our clock. awaySince is zero while the status has the root.
type standingRoot struct {
	since, awaySince time.Time
	told             bool
}

// see takes the status at a moment, which is now on our clock and clusterNow on the clock of the status.
func (n *rootNotices) see(status *v1alpha1.ClusterBootstrapReportStatus, now, clusterNow time.Time) {
	if n.roots == nil {
		n.roots = map[string]*standingRoot{}
	}
	for _, name := range slices.Sorted(maps.Keys(n.roots)) {
		switch r := n.roots[name]; {
		case !finding.ListsAllRoots(status) || slices.ContainsFunc(status.Stuck, func(s v1alpha1.Stuck) bool { return s.Root == name }):
			r.awaySince = time.Time{}
		case r.awaySince.IsZero():
			r.awaySince = now
		case now.Sub(r.awaySince) >= rootGoneAfter:
			if r.told {
				say(n.out, "bootreport: No longer stuck on %s.", name)
			}
			delete(n.roots, name)
		}
	}
	for _, root := range status.Stuck {
		r := cmp.Or(n.roots[root.Root], &standingRoot{since: now})
		n.roots[root.Root] = r
		if root.Since != nil {
			r.since = evidence.Earliest(r.since, now.Add(-clusterNow.Sub(root.Since.Time)))
		}
		if !r.told && now.Sub(r.since) >= tellRootAfter {
			r.told = true
			say(n.out, "bootreport: Stuck on %s", phrase.RootWithFix(&root))
		}
	}
}
