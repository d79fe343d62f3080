package status

import (
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// listStuck gives the roots. A latched gate has only those of what it judges, unless it judges all installs.
func (l lister) listStuck() (quotes map[string]string) {
	if l.IsReadingInstalls() && l.Previous.ObservedGeneration == l.Generation {
		l.Status.Stuck, l.Status.Omitted.Stuck = l.Previous.Stuck, l.Previous.Omitted.Stuck
	}
	onlyOwn := l.IsLatchedGate() && !l.GatesOn(v1alpha1.ConditionInstallsHealthy)
	if onlyOwn && len(l.ShutBy) == 0 || l.Installs() == nil {
		return nil
	}
	roots := slices.DeleteFunc(slices.Clone(l.Installs().Roots), func(root *waitgraph.Root) bool { return onlyOwn && !slices.Contains(l.ShutBy, root) })
	// They are cut here and not with the other lists, so that no other list can crowd out the first.
	room, quotes := DefaultMaxBytes/4, map[string]string{}
	for _, root := range roots[:min(len(roots), v1alpha1.MaxStuck)] {
		entry := l.Installs().Describe(root)
		for size := sizeOf(&entry); size > room/2 && len(entry.Blocks) > 0; size = sizeOf(&entry) {
			kept := len(entry.Blocks) / 2
			entry.Blocks, entry.MoreBlocks = entry.Blocks[:kept], entry.MoreBlocks+int64(len(entry.Blocks)-kept)
		}
		if room -= sizeOf(&entry); room < 0 {
			break
		}
		l.Status.Stuck, quotes[entry.Root] = append(l.Status.Stuck, entry), root.Quote()
	}
	l.Status.Omitted.Stuck = int64(len(roots) - len(l.Status.Stuck))
	return quotes
}
