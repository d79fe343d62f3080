package finding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// NamespaceAnnotation marks a report that has only what one namespace waits for. Its value is that namespace.
const NamespaceAnnotation = "bootreport.dev/namespace"

// Root is an entry of status.stuck, in the words that every view uses.
type Root struct {
	// Name is the object, and Title adds what is wrong with it.
	Name, Title string
	// Lead says since when it has been so, and introduces Chain. It is empty if neither is known.
	Lead string
	// Chain begins next to the root. Each object waits for the one before it, but in a deadlock for the one after it.
	Chain    []string
	Deadlock bool
	Fix      Step
	// Since is zero if it has no place on the timeline.
	Since time.Time

	// others are blocked too, and are not in the chain. unnamed counts those that the status leaves out.
	others  []string
	unnamed int64
}

// Roots returns what a report is stuck on, the root that blocks most first.
func Roots(status *v1alpha1.ClusterBootstrapReportStatus) []Root {
	clock := ClockOf(status)
	var roots []Root
	for i := range status.Stuck {
		roots = append(roots, rootOf(&status.Stuck[i], clock))
	}
	return roots
}

func rootOf(s *v1alpha1.Stuck, clock Clock) Root {
	r := Root{Name: s.Root, Title: phrase.Root(s), Chain: slices.Clone(s.Chain), Deadlock: s.Deadlock, unnamed: s.MoreBlocks}
	r.Fix.Advice, r.Fix.Command = phrase.RootFix(s)
	r.others = slices.DeleteFunc(slices.Clone(s.Blocks), func(name string) bool { return name == s.Root || slices.Contains(s.Chain, name) })
	if !s.Deadlock {
		slices.Reverse(r.Chain)
	}

	var lead []string
	switch since := s.Since; {
	case since == nil:
	case evidence.IsUndated(since.Time):
		lead = append(lead, "Since about "+phrase.Duration(evidence.Undated.Sub(since.Time))+" before the text was saved.")
	case clock.Zero.IsZero() || since.Time.Before(clock.Zero):
		lead = append(lead, "Since "+since.UTC().Format(time.DateTime)+" UTC.")
	default:
		r.Since, lead = since.Time, append(lead, "Since "+clock.wall(since.Time)+" UTC.")
	}
	switch {
	case s.Deadlock:
		lead = append(lead, "The deadlock:")
	case len(s.Chain) > 0:
		lead = append(lead, "It blocks:")
	}
	r.Lead = strings.Join(lead, " ")
	return r
}

// AlsoBlocks is a sentence about what waits for the root besides its chain, with at most limit names. It may be empty.
func (r Root) AlsoBlocks(limit int) string {
	named := r.others[:min(len(r.others), limit)]
	rest := int64(len(r.others)-len(named)) + r.unnamed
	switch {
	case r.unnamed > 0:
		named = append(slices.Clip(named), fmt.Sprintf("at least %d more", rest))
	case rest > 0:
		named = append(slices.Clip(named), fmt.Sprintf("%d more", rest))
	case len(named) == 0:
		return ""
	}
	if len(r.Chain) == 0 && !r.Deadlock {
		return "It blocks " + phrase.List(named, len(named)) + "."
	}
	return "It also blocks " + phrase.List(named, len(named)) + "."
}

// Explained reports whether an object is a root or waits for one. Where the lists are cut, any object may.
func Explained(status *v1alpha1.ClusterBootstrapReportStatus, object string) bool {
	isCut := status.Omitted.Stuck > 0 || slices.ContainsFunc(status.Stuck, func(s v1alpha1.Stuck) bool { return s.MoreBlocks > 0 })
	return isCut || isListedAsStuck(status, object)
}

func isListedAsStuck(status *v1alpha1.ClusterBootstrapReportStatus, object string) bool {
	return slices.ContainsFunc(status.Stuck, func(s v1alpha1.Stuck) bool {
		return s.Root == object || slices.Contains(s.Blocks, object) || slices.Contains(s.Chain, object)
	})
}

// ListsAllRoots reports whether a root that status.stuck lacks is gone, rather than unseen.
func ListsAllRoots(status *v1alpha1.ClusterBootstrapReportStatus) bool {
	return status.KnowsRoots() && status.Omitted.Stuck == 0
}
