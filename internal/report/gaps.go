package report

import (
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/component"
	"github.com/bootreport/bootreport/internal/ledger"
)

// gap is a gap with what the present says of it.
type gap struct {
	*ledger.Gap
	state v1alpha1.GapState
	// owners index the registered webhooks that its calls may have gone to.
	owners []int
}

// registrationLag is how long a failure may come before we have seen the webhook's registration.
const registrationLag = time.Second

func (e *evaluation) judgeGaps() []gap {
	byName := map[string][]int{}
	for i, w := range e.registered() {
		byName[w.Name] = append(byName[w.Name], i)
	}
	gaps := make([]gap, len(e.History.Gaps))
	for i := range gaps {
		g := gap{Gap: &e.History.Gaps[i]}
		for _, w := range byName[g.Webhook] {
			if e.Cluster.Webhooks[w].Owns(g.Gap) {
				g.owners = append(g.owners, w)
			}
		}
		g.state = e.gapState(g)
		gaps[i] = g
	}
	return gaps
}

func (e *evaluation) registered() []Webhook {
	if e.Cluster == nil {
		return nil
	}
	return e.Cluster.Webhooks
}

func (e *evaluation) gapState(g gap) v1alpha1.GapState {
	switch {
	case g.Recovered():
		return v1alpha1.GapRecovered
	case e.Cluster != nil && e.Cluster.ObjectsProblem == nil && len(g.owners) == 0:
		if e.before(g.Last.Heard().Add(registrationLag)) {
			return v1alpha1.GapOpen
		}
		return v1alpha1.GapRemoved
	case g.Superseded:
		return v1alpha1.GapQuiet
	case e.stillDown(g), e.before(g.Last.Heard().Add(e.Spec.Webhooks.QuietPeriod.Duration)):
		return v1alpha1.GapOpen
	// Saying that an echo has gone quiet would take a write, which would fail the webhook again.
	case g.Last.Echo && slices.ContainsFunc(g.owners, func(i int) bool { return e.Cluster.Webhooks[i].Echoing }):
		return v1alpha1.GapOpen
	}
	return v1alpha1.GapQuiet
}

func (e *evaluation) stillDown(g gap) bool {
	return slices.ContainsFunc(g.owners, func(i int) bool { return e.Cluster.Webhooks[i].State == v1alpha1.WebhookNotReady })
}

func (g gap) policy() v1alpha1.FailurePolicy {
	if g.Last.Open {
		return v1alpha1.PolicyIgnore
	}
	return v1alpha1.PolicyFail
}

func (e *evaluation) listGaps() []v1alpha1.WebhookGap {
	var list []v1alpha1.WebhookGap
	for _, g := range e.gaps {
		if e.Spec.Since != nil || e.Spec.Until != nil {
			cut, ok := g.Within(e.listed)
			if !ok {
				continue
			}
			g.Gap = &cut
		}
		list = append(list, e.describeGap(g))
	}
	slices.SortStableFunc(list, func(a, b v1alpha1.WebhookGap) int { return a.FirstFailure.Compare(b.FirstFailure.Time) })
	return list
}

func (e *evaluation) describeGap(g gap) v1alpha1.WebhookGap {
	out := v1alpha1.WebhookGap{
		Webhook: g.Webhook, Type: g.Type, Service: g.Service, FailurePolicy: g.policy(),
		FirstFailure: micro(g.First), LastFailure: micro(g.Last.At),
		FailedClosed: g.Closed, FailedOpen: g.Open,
		State: g.state, RecoveredAt: optional(g.Proof.At), RecoveryEvidence: g.Proof.Evidence,
	}
	for _, tally := range g.Causes {
		out.Causes = append(out.Causes, v1alpha1.CauseCount{Reason: tally.Cause, Count: tally.Count})
	}
	if len(g.owners) > 0 {
		w := &e.Cluster.Webhooks[g.owners[0]]
		out.Configuration, out.Resources = w.Configuration, w.Resources[:min(len(w.Resources), v1alpha1.MaxNames)]
		if len(g.owners) == 1 && out.Service == "" {
			out.Service = w.Service
		}
	}
	out.Component = e.grouping.ownerOf(&out)
	return out
}

func (g *grouping) ownerOf(gap *v1alpha1.WebhookGap) string {
	if name := g.owners[evidenceKey{component.Service, gap.Service}]; name != "" {
		return name
	}
	if name := g.owners[evidenceKey{component.WebhookConfiguration, gap.Configuration}]; name != "" {
		return name
	}
	// Conversions and APIServices end in their API group by rule, and admission webhooks often do by custom.
	for suffix := gap.Webhook; suffix != ""; _, suffix, _ = strings.Cut(suffix, ".") {
		if name := g.owners[evidenceKey{component.APIGroup, suffix}]; name != "" {
			return name
		}
	}
	return ""
}
