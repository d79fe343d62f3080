package grouping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// OwnerOf returns the component of a webhook, or "".
func (g *Grouping) OwnerOf(webhook, service, configuration string) string {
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
func (g *Grouping) wellKnownOwnerOf(service string) string {
	proven, bringers := component.ProjectsOf(service)
	for _, project := range append([]string{proven}, bringers...) {
		for i := range g.Components {
			if c := &g.Components[i]; c.Name == project || slices.Contains(c.Aliases, project) {
				return c.Name
			}
		}
	}
	return proven
}

// NamesOf returns an API group with the name and aliases of its component.
func (g *Grouping) NamesOf(apiGroup string) []string {
	owner := g.owners[evidenceKey{evidence.ItemAPIGroup, apiGroup}]
	for i := range g.Components {
		if c := &g.Components[i]; c.Name == owner {
			return append([]string{apiGroup, c.Name}, c.Aliases...)
		}
	}
	return []string{apiGroup}
}

// Named returns the component that has this name or alias, or "".
func (g *Grouping) Named(name string) string { return g.byName[name] }

// ComponentOf goes by a Service of the same name, then by labels, then by a namespace that only one component uses.
func (g *Grouping) ComponentOf(w *workload.Workload) string {
	if name := g.owners[evidenceKey{evidence.ItemService, w.Namespace + "/" + w.Name}]; name != "" {
		return name
	}
	for _, label := range LabelNames(w) {
		if name := g.byName[label]; name != "" {
			return name
		}
	}
	if w.Hints.Release != "" || w.Namespace == "default" || w.Namespace == "kube-system" {
		return cmp.Or(LabelNames(w)...)
	}
	return cmp.Or(g.byNamespace[w.Namespace], cmp.Or(LabelNames(w)...))
}

// LabelNames are the names that a workload's own labels give to what it is part of, the best first. Any may be empty.
func LabelNames(w *workload.Workload) []string {
	return []string{w.Hints.Release, w.Hints.PartOf, w.Hints.Instance, w.Hints.App}
}
