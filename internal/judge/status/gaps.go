package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// gap is a gap with what the present says of it.
type gap struct {
	*ledger.Gap
	state v1alpha1.GapState
	// owners are the registered webhooks that its calls may have gone to.
	owners []*webhook
}

// registrationLag is how long a failure may come before the operator has seen the webhook's registration.
const registrationLag = time.Second

func (e *evaluation) judgeGaps(registered []webhook) []gap {
	byName := map[string][]*webhook{}
	for i := range registered {
		w := &registered[i]
		byName[w.Name] = append(byName[w.Name], w)
	}
	gaps := make([]gap, len(e.History.Gaps))
	for i := range gaps {
		g := gap{Gap: &e.History.Gaps[i]}
		for _, w := range byName[g.Webhook] {
			if webhookhealth.MayBe(g.Target(), w.observation.Webhook) {
				g.owners = append(g.owners, w)
			}
		}
		g.state = e.gapState(g)
		gaps[i] = g
	}
	return gaps
}

func (e *evaluation) gapState(g gap) v1alpha1.GapState {
	fault, isFault := g.lastFault()
	recent := func(d time.Duration) bool { return isFault && !g.Superseded && e.before(fault.OperatorTime().Add(d)) }
	// A webhook that the apiserver loads from a file has a URL, and no object.
	needsObject := g.Type != v1alpha1.GapAdmission || g.Service != ""
	switch {
	case g.Recovered():
		return v1alpha1.GapRecovered
	case g.Ended():
		return v1alpha1.GapRemoved
	case len(g.owners) > 0:
		if isFault && !g.Superseded && slices.ContainsFunc(g.owners, g.fails) {
			return v1alpha1.GapOpen
		}
	case needsObject && e.Cluster != nil && e.sources[evidence.Objects].state == working:
		if recent(registrationLag) {
			return v1alpha1.GapOpen
		}
		return v1alpha1.GapRemoved
	case recent(e.Spec.Webhooks.QuietPeriod.Duration):
		return v1alpha1.GapOpen
	}
	return v1alpha1.GapQuiet
}

// lastFault returns the newest failure that no proof follows, and whether there is one. Cancelled calls do not count.
func (g gap) lastFault() (last ledger.Failure, found bool) {
	for _, run := range g.Unproven {
		if fault, isFault := run.LastFault(); isFault && (!found || fault.OperatorTime().After(last.OperatorTime())) {
			last, found = fault, true
		}
	}
	return last, found
}

// fails reports whether a call of this gap still counts against a webhook.
func (g gap) fails(w *webhook) bool {
	return slices.ContainsFunc(w.health.Failing, func(f *webhookhealth.Failure) bool { return f.Logged() && f.Service == g.Service })
}

func (g gap) asWebhook() v1alpha1.Webhook {
	w := v1alpha1.Webhook{Name: g.Webhook, Service: g.Service, FailurePolicy: g.policy()}
	if g.Type != v1alpha1.GapAdmission {
		w.Kind = v1alpha1.WebhookKind(g.Type)
	}
	return w
}

func (g gap) policy() v1alpha1.FailurePolicy {
	if g.Last.FailedOpen {
		return v1alpha1.PolicyIgnore
	}
	return v1alpha1.PolicyFail
}

func (e *evaluation) listGaps(wanted func(gap) bool) []v1alpha1.WebhookGap {
	var list []v1alpha1.WebhookGap
	for _, g := range e.gaps {
		if !wanted(g) {
			continue
		}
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
		FailedClosed: g.FailedClosedCalls, FailedOpen: g.FailedOpenCalls,
		State: g.state,
	}
	if g.Recovered() {
		out.RecoveredAt, out.RecoveryEvidence = optional(g.Proof.At), g.Proof.Evidence
	}
	for _, tally := range g.Causes {
		out.Causes = append(out.Causes, v1alpha1.CauseCount{Reason: tally.Cause, Count: tally.Count})
	}
	if len(g.owners) > 0 && g.state != v1alpha1.GapRemoved {
		// Where paths do not say which of the registrations with one name was called, it lists what any of them guards.
		called := evidence.WithPaths(g.Paths, g.owners, func(w *webhook) string { return w.observation.Path })
		var resources []string
		for _, w := range called {
			resources = append(resources, w.observation.Resources...)
		}
		slices.Sort(resources)
		resources = slices.Compact(resources)
		out.Configuration, out.Resources = called[0].Configuration, resources[:min(len(resources), v1alpha1.MaxNames)]
		if len(called) == 1 && out.Service == "" {
			out.Service = called[0].Service
		}
	}
	out.Configuration = cmp.Or(out.Configuration, e.History.Configurations[g.Webhook])
	out.Component = e.grouping.ownerOf(out.Webhook, out.Service, out.Configuration)
	return out
}

// ownerOf returns the component of a webhook, or "".
func (g *grouping) ownerOf(webhook, service, configuration string) string {
	if name := g.owners[evidenceKey{evidence.ItemService, service}]; name != "" {
		return name
	}
	if name := g.owners[evidenceKey{evidence.ItemWebhookConfiguration, configuration}]; name != "" {
		return name
	}
	// Conversions and APIServices end in their API group by rule, and admission webhooks often do by custom.
	for suffix := webhook; suffix != ""; _, suffix, _ = strings.Cut(suffix, ".") {
		if name := g.owners[evidenceKey{evidence.ItemAPIGroup, suffix}]; name != "" {
			return name
		}
	}
	return g.wellKnownOwnerOf(service)
}

// wellKnownOwnerOf goes by the catalogue, for a Service whose creation is not in the evidence.
func (g *grouping) wellKnownOwnerOf(service string) string {
	proven, bringers := component.ProjectsOf(service)
	for _, project := range append([]string{proven}, bringers...) {
		for i := range g.components {
			if c := &g.components[i]; c.Name == project || slices.Contains(c.Aliases, project) {
				return c.Name
			}
		}
	}
	return proven
}
