package finding

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// fault is the gaps that make one finding: those of one webhook or APIService, which may fail again and again.
type fault struct {
	// WebhookGap is their sum, with the state of the last.
	v1alpha1.WebhookGap
	last    v1alpha1.WebhookGap
	periods int
	// failing is the time within the gaps, and downtime what the operator saw around them.
	failing  time.Duration
	downtime Downtime
}

// faults leaves out the routine gaps. They leave nothing to change, so only the timeline has them.
func (h history) faults(downtime []Downtime) []fault {
	type key struct {
		kind             v1alpha1.GapType
		webhook, service string
		// A race at the install has its own remedy.
		race, approximate bool
	}
	var faults []fault
	places := map[key]int{}
	for i, gap := range h.WebhookGaps {
		if h.routine(gap) {
			continue
		}
		k := key{gap.Type, gap.Webhook, gap.Service, gap.Type != v1alpha1.GapAPIService && h.isRace(gap), gap.Approximate}
		if _, known := places[k]; !known {
			places[k], faults = len(faults), append(faults, fault{})
		}
		faults[places[k]].add(gap, downtime[i])
	}
	return faults
}

func (f *fault) add(gap v1alpha1.WebhookGap, around Downtime) {
	before := f.WebhookGap
	f.WebhookGap, f.last = gap, gap
	f.periods++
	f.failing += gap.LastFailure.Sub(gap.FirstFailure.Time)
	f.downtime = append(f.downtime, around...)
	if f.periods == 1 {
		return
	}
	f.FirstFailure, f.Causes = before.FirstFailure, slices.Clone(before.Causes)
	f.FailedOpen += before.FailedOpen
	f.FailedClosed += before.FailedClosed
	f.Resources = union(slices.Clone(before.Resources), gap.Resources...)
	for _, cause := range gap.Causes {
		if i := slices.IndexFunc(f.Causes, func(c v1alpha1.CauseCount) bool { return c.Reason == cause.Reason }); i >= 0 {
			f.Causes[i].Count += cause.Count
		} else {
			f.Causes = append(f.Causes, cause)
		}
	}
}

// isRace reports whether a gap was over by the time that the pods of a new Service may take.
func (h history) isRace(gap v1alpha1.WebhookGap) bool {
	appeared, known := h.serviceAppeared(gap.Service)
	return known && gap.LastFailure.Sub(appeared) <= startUp
}

// failsTooOften reports whether an APIService has failed too often for its own start, a rollout or the starts of apiservers to explain.
func (h history) failsTooOften(apiService string) bool {
	const tooOften = 3
	unexplained := 0
	for _, gap := range h.WebhookGaps {
		if gap.Webhook == apiService && !slices.ContainsFunc(h.APIServers, func(s v1alpha1.APIServer) bool {
			return s.ServingAt != nil && gap.FirstFailure.Sub(s.ServingAt.Time).Abs() <= startUp
		}) {
			if unexplained++; unexplained == tooOften {
				return true
			}
		}
	}
	return false
}
