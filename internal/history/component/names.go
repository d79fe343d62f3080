package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// components turns the drafts into components with unique names.
func (g *grouping) components() []Component {
	var drafts []*draft
	seen := make(map[*draft]bool, len(g.drafts))
	for _, m := range g.members {
		if d := m.draft; !seen[d] {
			seen[d] = true
			slices.SortFunc(d.members, olderFirst)
			drafts = append(drafts, d)
		}
	}

	components := make([]Component, len(drafts))
	taken := make(map[string]*Component, len(drafts))
	// The better source gets the contested name.
	for _, source := range []v1alpha1.NameSource{v1alpha1.NamedByRule, v1alpha1.NamedByLabel,
		v1alpha1.NamedByCatalogue, v1alpha1.NamedByOwner, v1alpha1.NamedByInference} {
		for i, d := range drafts {
			if d.source != source {
				continue
			}
			c := &components[i]
			*c = g.component(d)
			if holder := taken[c.Name]; holder != nil && joins(d, holder) {
				holder.Items = append(holder.Items, c.Items...)
				holder.Aliases = append(holder.Aliases, c.Aliases...)
				c.Items = nil
				continue
			}
			c.makeUnique(d, taken)
			taken[c.Name] = c
		}
	}

	components = slices.DeleteFunc(components, func(c Component) bool { return c.Items == nil })
	for i := range components {
		c := &components[i]
		slices.Sort(c.Items)
		slices.Sort(c.Aliases)
		c.Aliases = slices.DeleteFunc(slices.Compact(c.Aliases), func(alias string) bool { return alias == c.Name })
	}
	return components
}

// joins reports whether a draft is more of the component that has its name. Two sets of Services may well be two
// installs of one thing, unless the user or the catalogue says otherwise.
func joins(d *draft, holder *Component) bool {
	if holder.NamedBy == v1alpha1.NamedByRule || d.source == v1alpha1.NamedByCatalogue {
		return true
	}
	return d.source != v1alpha1.NamedByInference &&
		!slices.ContainsFunc(d.members, func(m *member) bool { return m.Kind == evidence.ItemService })
}

func (g *grouping) component(d *draft) Component {
	c := Component{Name: d.name, NamedBy: d.source, Items: make([]int, len(d.members))}
	var ownLabels []string // names that the members' own labels give them
	for i, m := range d.members {
		c.Items[i] = m.index
		if m.proves != nil && !slices.Contains(c.Aliases, m.proves.Name) {
			c.Aliases = append(append(c.Aliases, m.proves.Name), m.proves.Aliases...)
		}
		if name := cmp.Or(m.Hints.Chart, m.Hints.App); stem(name) != "" && !m.madeByOperator() {
			ownLabels = append(ownLabels, name)
		}
	}
	slices.Sort(ownLabels)
	ownLabels = slices.Compact(ownLabels)

	switch d.source {
	case v1alpha1.NamedByInference:
		c.Name = inferredName(d)
		if family, known := families[c.Name]; known {
			c.Name, c.Aliases = family, append(c.Aliases, c.Name)
		}
	case v1alpha1.NamedByCatalogue:
		if len(ownLabels) == 1 && ownLabels[0] != c.Name && g.catalogue.projects[ownLabels[0]] == nil {
			c.Name, c.NamedBy = ownLabels[0], v1alpha1.NamedByLabel
		}
	}
	c.Aliases = append(c.Aliases, ownLabels...)

	// A gate that expects a well-known project must not open for something that merely sits in its namespace, in its
	// folder, or has a name that begins alike. An object's own chart or app.kubernetes.io/name label is trusted.
	passesForAnother := func(name string) bool { return g.catalogue.projects[name] != nil && !slices.Contains(c.Aliases, name) }
	if d.source != v1alpha1.NamedByRule && passesForAnother(c.Name) {
		first := d.members[0]
		c.Name, c.NamedBy = cmp.Or(first.service, first.Name), v1alpha1.NamedByInference
		if passesForAnother(c.Name) || stem(c.Name) == "" {
			c.Name = first.Name
		}
		if passesForAnother(c.Name) {
			c.Name += ".webhooks" // Only a webhook configuration can have a project's bare name.
		}
	}
	return c
}

// families has the name that people use for a domain that several projects share.
var families = map[string]string{"argoproj": "argo"}

// inferredName is what the Services' names have in common, or else the name under which they were gathered.
func inferredName(d *draft) string {
	var common string
	for _, m := range d.members {
		if name := stem(m.service); name != "" {
			common = commonWords(cmp.Or(common, name), name)
			if common == "" {
				break
			}
		}
	}
	if hasWords(common, d.name) {
		return common
	}
	return d.name
}

// makeUnique gives a component whose name is taken a longer one, and keeps the short one as an alias.
func (c *Component) makeUnique(d *draft, taken map[string]*Component) {
	if taken[c.Name] == nil {
		return
	}
	c.Aliases = append(c.Aliases, c.Name)
	long := d.members[0].Name
	if i := slices.IndexFunc(d.members, func(m *member) bool { return m.Kind == evidence.ItemService }); i >= 0 {
		// A dot, as in DNS: with a slash it would read as a Service.
		long = strings.ReplaceAll(c.Name, "/", ".") + "." + d.members[i].namespace
	}
	c.Name = long
	for n := 2; taken[c.Name] != nil; n++ {
		c.Name = long + "." + strconv.Itoa(n)
	}
}

// NamesLeft returns the names that a component still answers to when only some of its items are left. What an uninstall
// leaves behind must not stand in for a well-known project.
func (c *Component) NamesLeft(left []evidence.Item) []string {
	var earned []string
	for _, rest := range Group(left, nil) {
		earned = append(append(earned, rest.Name), rest.Aliases...)
	}
	return slices.DeleteFunc(append([]string{c.Name}, c.Aliases...), func(name string) bool {
		byRule := c.NamedBy == v1alpha1.NamedByRule && name == c.Name
		return !byRule && builtInCatalogue().projects[name] != nil && !slices.Contains(earned, name)
	})
}
