package skipped

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	if status.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) {
		s.uncheck("No log of kube-apiserver was read, so skipped calls are known only from an operator's probes. Run skipped on the audit log.")
	} else if available := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLogsAvailable); available != nil && available.Status != metav1.ConditionTrue {
		s.uncheck("The log may be incomplete. %s", available.Message)
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionWebhooksReady); status.Coverage.HasBlindSpot(v1alpha1.BlindOnlyAuditLog) && ready != nil && ready.Status == metav1.ConditionUnknown {
		s.uncheck("%s", ready.Message)
	}
	if n := int64(len(status.Coverage.Holes)) + status.Omitted.Holes; n > 0 {
		s.uncheck("The log has %s, in which calls may have been skipped.", phrase.Count(n, "hole"))
	}
	if n := status.Omitted.WebhookGaps; n > 0 {
		s.uncheck("The report has no room for %s, whose suspects are missing.", phrase.Count(n, "more gap"))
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
		*limits = append(*limits, "These skipped a webhook too, but are not among the saved objects, so they count as deleted: "+phrase.List(gone, namesShown)+".")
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

// noteEnds says which time the evidence covers.
func (s *search) noteEnds() {
	coverage, limits := s.Status.Coverage, &s.result.Limits
	if s.Narrowed {
		s.uncheck("The report has only the gaps between its spec's since and until.")
	}
	if from := coverage.From; from != nil && !coverage.FirstBoot {
		*limits = append(*limits, "Nothing is known of the time before "+from.UTC().Format(time.RFC3339)+".")
	}
	switch {
	case s.FromOperator:
		*limits = append(*limits, "The operator's report has no new gaps while the operator is not running. --from-log reads the log instead.")
	case !s.Inventory.Live && coverage.To != nil && len(s.stored) > 0 && s.stored[len(s.stored)-1].CreationTimestamp.After(coverage.To.Time):
		*limits = append(*limits, "Some objects are newer than the log's last line, at "+coverage.To.UTC().Format(time.RFC3339)+". Nothing is known of the time after it.")
	}
}
