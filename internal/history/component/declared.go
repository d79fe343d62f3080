package component

import (
	"cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// The steps in this file go by what somebody has declared: the user, the object's author or the catalogue.

func (g *grouping) byRules(rules []v1alpha1.ComponentRule) {
	for _, rule := range rules {
		for m := range g.unplaced {
			globs := rule.Services
			if m.Kind == evidence.ItemAPIGroup {
				globs = rule.APIGroups
			}
			if m.subject() != "" && matchAny(globs, m.subject()) {
				g.place(m, draftKey{source: v1alpha1.NamedByRule, name: rule.Name})
			}
		}
	}
}

func (g *grouping) byLabels() {
	for m := range g.unplaced {
		key := draftKey{source: v1alpha1.NamedByLabel}
		switch h := m.Hints; {
		case m.madeByOperator():
			// Operators copy the labels of the custom resource, or set part-of to their own product.
			key.scope, key.name = m.namespace, cmp.Or(h.Instance, h.App)
		case h.Release != "":
			key.scope, key.name = h.ReleaseNamespace, h.Release
		default:
			key.name = h.PartOf
		}
		if key.name != "" {
			g.place(m, key)
		}
	}
}

// madeByOperator reports whether this is a Service that an operator made for an application.
func (m *member) madeByOperator() bool {
	return m.Kind == evidence.ItemService && m.Hints.Operator != "" && m.proves == nil
}

func (g *grouping) byCatalogue() {
	present := map[*project][]*member{}
	// Helm leaves the CRDs of a chart's crds folder unlabelled: they belong with the project's labelled Services.
	labelled := map[*project]*draft{}
	for _, m := range g.members {
		if m.proves == nil {
			continue
		}
		present[m.proves] = append(present[m.proves], m)
		if m.draft != nil && m.draft.source == v1alpha1.NamedByLabel && labelled[m.proves] == nil {
			labelled[m.proves] = m.draft
		}
	}
	for m := range g.unplaced {
		switch p := cmp.Or(g.bringer(m, present), m.proves); {
		case labelled[p] != nil:
			labelled[p].add(m)
		case p != nil:
			g.place(m, draftKey{source: v1alpha1.NamedByCatalogue, name: p.Name})
		}
	}
}

// bringer returns the installed project that brings m along: the closest in time, if there are several.
func (g *grouping) bringer(m *member, present map[*project][]*member) *project {
	if m.proves != nil && m.proves.Distribution {
		return nil
	}
	var best *member
	for p := range g.catalogue.brings.matches(m.subject()) {
		if other := nearest(m, present[p]); other != nil && (best == nil || apart(m, other) < apart(m, best)) {
			best = other
		}
	}
	if best == nil {
		return nil
	}
	return best.proves
}

// byAppLabel comes after the catalogue because app.kubernetes.io/name names one workload, and a project has several.
func (g *grouping) byAppLabel() {
	for m := range g.unplaced {
		if stem(m.Hints.App) != "" {
			g.place(m, draftKey{source: v1alpha1.NamedByLabel, name: m.Hints.App})
		}
	}
}

// byOwner passes over an owner that looks like a folder of many things: one with a name such as "infrastructure", or
// with Services in several namespaces.
func (g *grouping) byOwner() {
	namespaces, spread := map[string]string{}, map[string]bool{}
	for m := range g.unplaced {
		if owner := m.Hints.Owner; owner != "" && m.Kind == evidence.ItemService {
			namespaces[owner] = cmp.Or(namespaces[owner], m.namespace)
			spread[owner] = spread[owner] || namespaces[owner] != m.namespace
		}
	}
	for m := range g.unplaced {
		if owner := m.Hints.Owner; owner != "" && !spread[owner] && !shared(owner) {
			g.place(m, draftKey{source: v1alpha1.NamedByOwner, name: owner})
		}
	}
}

// byBackend keeps a group or configuration with the Service that serves it, whichever of the two was placed.
func (g *grouping) byBackend() {
	services := map[string]*member{}
	for _, m := range g.members {
		if m.Kind == evidence.ItemService {
			services[m.Name] = m
		}
	}
	for _, m := range g.members {
		// A rule takes exactly what it lists.
		if s := services[m.Backend]; s != nil && s.draft == nil && m.draft != nil && m.draft.source != v1alpha1.NamedByRule {
			m.draft.add(s)
		}
	}
	for m := range g.unplaced {
		if s := services[m.Backend]; s != nil && s.draft != nil {
			s.draft.add(m)
		}
	}
}
