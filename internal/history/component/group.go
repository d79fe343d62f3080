// Package component groups API groups, Services and webhook configurations into components as an engineer would name
// them.
package component

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Component is a named set of items.
type Component struct {
	// Name is unique among the components of one call to Group.
	Name string
	// Aliases are other names for it, and those of the well-known projects that it includes. There can be many.
	Aliases []string
	NamedBy v1alpha1.NameSource
	// Items are indexes into the input, in ascending order.
	Items []int
}

// Group puts every item into exactly one component. The result depends on the items and not on their order, and lists
// the components in the order of their earliest items.
func Group(items []evidence.Item, rules []v1alpha1.ComponentRule) []Component {
	g := newGrouping(items)
	// Each step places only what the steps before it have left.
	g.byRules(rules)
	g.byLabels()
	g.byCatalogue()
	g.byAppLabel()
	g.byOwner()
	g.byBackend()
	g.inferServices()
	g.byBackend()
	g.inferGroups()
	return g.components()
}

// member is an item on its way into a draft.
type member struct {
	*evidence.Item
	index int
	// namespace and service are those of the Service, or of the backend of a webhook configuration.
	namespace, service string
	// proves is the well-known project that cannot be missing if this item is there.
	proves *project
	draft  *draft
}

// draft is a component that has no final name yet.
type draft struct {
	source v1alpha1.NameSource
	// name is the one it would like. Inferred drafts get theirs from their members, at the end.
	name    string
	members []*member
}

func (d *draft) add(m *member) {
	m.draft = d
	d.members = append(d.members, m)
}

type draftKey struct {
	source      v1alpha1.NameSource
	scope, name string
}

type grouping struct {
	catalogue *catalogue
	members   []*member // oldest first
	drafts    map[draftKey]*draft
}

func newGrouping(items []evidence.Item) *grouping {
	g := &grouping{catalogue: builtInCatalogue(), drafts: make(map[draftKey]*draft, len(items)/2)}
	for i := range items {
		m := &member{Item: &items[i], index: i}
		if m.Kind != evidence.ItemAPIGroup {
			m.namespace, m.service, _ = strings.Cut(m.subject(), "/")
		}
		m.proves = g.catalogue.provenBy(m.subject())
		if m.proves == nil && m.Resource != "" {
			m.proves = g.catalogue.resources[m.Resource+"."+m.Name]
		}
		g.members = append(g.members, m)
	}
	slices.SortFunc(g.members, olderFirst)
	return g
}

// subject is the name that rules and the catalogue know: a webhook configuration goes by its Service.
func (m *member) subject() string {
	if m.Kind == evidence.ItemWebhookConfiguration {
		return m.Backend
	}
	return m.Name
}

func olderFirst(a, b *member) int {
	if a.Preexisting != b.Preexisting {
		if a.Preexisting {
			return -1
		}
		return 1
	}
	if order := a.At.Compare(b.At); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// longAgo stands for a distance in time that is unknown.
const longAgo = 100 * 365 * 24 * time.Hour

// apart is the time between two items. Preexisting items all have the time of a restart, which says nothing.
func apart(a, b *member) time.Duration {
	if a.Preexisting || b.Preexisting {
		return longAgo
	}
	return a.At.Sub(b.At).Abs()
}

// nearest returns the candidate that is closest in time to m, or nil. Candidates are sorted oldest first.
func nearest(m *member, candidates []*member) *member {
	if len(candidates) == 0 {
		return nil
	}
	i, _ := slices.BinarySearchFunc(candidates, m, olderFirst)
	before, after := candidates[max(i-1, 0)], candidates[min(i, len(candidates)-1)]
	if apart(m, after) < apart(m, before) {
		return after
	}
	return before
}

// unplaced yields the members that are in no draft, oldest first.
func (g *grouping) unplaced(yield func(*member) bool) {
	for _, m := range g.members {
		if m.draft == nil && !yield(m) {
			return
		}
	}
}

func (g *grouping) place(m *member, key draftKey) {
	d := g.drafts[key]
	if d == nil {
		d = &draft{source: key.source, name: key.name}
		g.drafts[key] = d
	}
	d.add(m)
}
