package grouping

import (
	"cmp"
	"regexp"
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
	if name := g.wellKnownOwnerOf(service); name != "" {
		return name
	}
	// Before 1.27 no log shows a new group, and an APIService's errors name no Service.
	version, apiGroup, _ := strings.Cut(webhook, ".")
	if !apiVersion.MatchString(version) {
		return ""
	}
	firstLabel, _, _ := strings.Cut(apiGroup, ".")
	return cmp.Or(g.wellKnownOwnerOf(apiGroup), g.named(firstLabel))
}

var apiVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// wellKnownOwnerOf goes by the catalogue, for a Service or an API group whose creation is not in the evidence.
func (g *Grouping) wellKnownOwnerOf(name string) string {
	proven, bringers := component.ProjectsOf(name)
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

// IsCalled reports whether a glob fits the name of a component or one of its aliases. Components can share an alias, as
// the charts of one project do.
func (g *Grouping) IsCalled(name, glob string) bool {
	return name != "" && (component.Match(glob, name) || slices.ContainsFunc(g.aliases[name], func(alias string) bool { return component.Match(glob, alias) }))
}

func (g *Grouping) has(name string) bool {
	_, found := g.aliases[name]
	return found
}

// named returns the component of this name, or else the only one with this alias, or "".
func (g *Grouping) named(name string) string {
	if g.has(name) {
		return name
	}
	return g.byAlias[name]
}

// ComponentOf goes by a Service of the same name, then by labels, then by a namespace that only one component uses, and
// then by the well-known project that its name begins with.
func (g *Grouping) ComponentOf(w *workload.Workload) string {
	if name := g.owners[evidenceKey{evidence.ItemService, w.Namespace + "/" + w.Name}]; name != "" {
		return name
	}
	labels := LabelNames(w)
	if release := w.Hints.Release; release != "" {
		// An alias says that another release has parts of the same project, and not that this one belongs to it.
		if i := slices.IndexFunc(labels, g.has); i >= 0 {
			return cmp.Or(g.named(release), labels[i])
		}
		return cmp.Or(g.named(release), release)
	}
	for _, label := range labels {
		if name := g.named(label); name != "" {
			return name
		}
	}
	if name := g.byNamespace[w.Namespace]; name != "" && w.Namespace != "default" && w.Namespace != "kube-system" {
		return name
	}
	project := component.ProjectNamedIn(w.Name)
	if _, isAlias := g.byAlias[project]; isAlias || g.has(project) {
		return cmp.Or(g.named(project), project)
	}
	return cmp.Or(labels...)
}

// LabelNames are the names that a workload's own labels give to what it is part of, the best first. Any may be empty.
func LabelNames(w *workload.Workload) []string {
	return []string{w.Hints.Release, w.Hints.PartOf, w.Hints.Instance, w.Hints.App}
}
