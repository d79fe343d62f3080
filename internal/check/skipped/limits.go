package skipped

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// This file says what the evidence could not show.

func (s *search) uncheck(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.result.Unchecked, note) {
		s.result.Unchecked = append(s.result.Unchecked, note)
	}
}

func (s *search) noteLimits(suspected bool) {
	status, limits := s.Status, &s.result.Limits
	if s.Doubt != "" {
		s.uncheck("%s", s.Doubt)
	}
	if status.Omitted.WebhookDowntime > 0 {
		s.uncheck("The report has no room for all the downtime, so suspects may be missing.")
	}
	if s.skipsLeftOut > 0 || len(s.result.Objects) == MaxObjects {
		s.uncheck("Only the first %d skipped calls and %d objects are kept.", MaxSkips, MaxObjects)
	}
	if suspected {
		*limits = append(*limits, "Suspects go by their creation time and by today's rules and labels. That misses updates, objects that were "+
			"deleted since, and labels that have changed. An audit log confirms them.")
	}
	if status.Coverage.HasBlindSpot(v1alpha1.BlindOnlyAuditLog) {
		*limits = append(*limits, "An audit log has only the requests that its policy lists.")
	}
	var gone []string
	for _, o := range s.result.Objects {
		if o.Gone {
			gone = append(gone, path.Join(o.Resource, o.Namespace, cmp.Or(o.Name, "(name unknown)")))
		}
	}
	gone = slices.Compact(gone)
	if len(gone) > 0 {
		*limits = append(*limits, "These skipped a webhook too, but are not among the saved objects, so they count as deleted: "+
			phrase.List(gone, namesShown)+". If you saved with a selector or by name, save all of that kind instead.")
	}
	s.noteEnds()
}

// noteUnsaved names what a window's webhook guards but no suspect can be found for.
func (s *search) noteUnsaved(w Window) {
	var guarded []string
	for _, webhook := range w.registered {
		guarded = append(guarded, webhook.CreatedResources()...)
	}
	unsaved := slices.DeleteFunc(slices.Clone(guarded), func(resource string) bool {
		return slices.ContainsFunc(s.stored, func(o storedObject) bool { return o.resource.Resource == resource })
	})
	switch {
	case len(guarded) == 0:
		s.uncheck("%s was skipped, but it guards no creation. Only an audit log shows updates.", w.webhook)
	case s.Inventory.Live:
	case slices.Contains(unsaved, "*"):
		s.uncheck("%s guards whole API groups. Only the kinds that were saved are checked.", w.webhook)
	case len(unsaved) > 0:
		s.uncheck("%s guards %s, but none are among the saved objects.", w.webhook, phrase.List(unsaved, namesShown))
	}
}

// noteEnds is for objects that were saved after the log.
func (s *search) noteEnds() {
	// A running apiserver logs at least this often, so a log that was saved with the objects ends no sooner before them.
	const longestSilence = 10 * time.Minute
	end := s.Status.Coverage.To
	if s.Inventory.Live || end == nil || len(s.stored) == 0 {
		return
	}
	note := "Some objects are newer than the log's last line, at " + end.UTC().Format(time.RFC3339) + "."
	switch newest := s.stored[len(s.stored)-1].CreationTimestamp; {
	case newest.Sub(end.Time) > longestSilence:
		s.uncheck("%s Save the log again.", note)
	case newest.After(end.Time):
		s.result.Limits = append(s.result.Limits, note)
	}
}
