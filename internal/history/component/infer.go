package component

import (
	"cmp"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// The steps in this file guess from names. Time only ever confirms what names suggest, because installs run in
// parallel.

const (
	// oneApply is how far apart the Services of one chart or manifest are created.
	oneApply = 3 * time.Second
	// oneInstall is how far apart the CRDs and the Services of one install can be.
	oneInstall = 2 * time.Minute
)

type servicePlace struct{ namespace, family string }

// inferServices gathers the Services of one namespace whose names begin alike.
func (g *grouping) inferServices() {
	families := make([]string, len(g.members))
	declared := map[servicePlace][]*member{}
	// The hosts of a namespace are the Services that it is named after.
	hosts := map[string][]*member{}
	for _, m := range g.members {
		if m.service == "" || (m.draft != nil && m.draft.source == v1alpha1.NamedByRule) {
			continue
		}
		family, host := g.family(m)
		families[m.index] = family
		if m.draft != nil {
			at := servicePlace{m.namespace, family}
			declared[at] = append(declared[at], m)
		}
		if host {
			hosts[m.namespace] = append(hosts[m.namespace], m)
		}
	}

	for m := range g.unplaced {
		if m.service == "" {
			continue
		}
		like := m
		if host := nearest(m, hosts[m.namespace]); host != nil && apart(m, host) <= oneApply {
			like = host
		}
		at := servicePlace{m.namespace, families[like.index]}
		if other := nearest(m, declared[at]); other != nil && apart(m, other) <= oneApply {
			other.draft.add(m)
			continue
		}
		g.place(m, draftKey{v1alpha1.NamedByInference, at.namespace, at.family})
	}
}

// family returns the part of a Service's name that its siblings share, and whether its namespace is named after it.
func (g *grouping) family(m *member) (family string, host bool) {
	name := stem(m.service)
	if own := stem(m.namespace); own != "" && !shared(m.namespace) && (name == "" || hasWords(m.service, own)) {
		return own, true
	}
	if name == "" {
		return m.service, false
	}
	first, rest, _ := strings.Cut(name, "-")
	if rest == "" || (!vague(first) && !g.catalogue.firstWords[first]) {
		return first, false
	}
	second, _, _ := strings.Cut(rest, "-")
	return name[:len(first)+1+len(second)], false
}

// inferGroups puts an API group with the Services that are named like it, or else with the groups of its domain.
func (g *grouping) inferGroups() {
	services := g.servicesByWord()
	siblings := map[string]*member{}
	for m := range g.unplaced {
		labels := tellingLabels(m.Name)
		if m.Kind != evidence.ItemAPIGroup {
			labels = []string{cmp.Or(stem(m.Name), m.Name)}
		}
		domain := labels[0]
		sibling := siblings[domain]
		switch service := namesake(m, labels, services); {
		case service != nil:
			service.draft.add(m)
		case sibling != nil && (apart(m, sibling) <= oneInstall || m.Preexisting):
			sibling.draft.add(m)
		default:
			(&draft{source: v1alpha1.NamedByInference, name: domain}).add(m)
		}
		siblings[domain] = m
	}
}

// servicesByWord indexes the Services by the names that an API group of theirs might hold, without hyphens.
func (g *grouping) servicesByWord() map[string][]*member {
	index := map[string][]*member{}
	for _, m := range g.members {
		if m.Kind != evidence.ItemService || m.draft.source == v1alpha1.NamedByRule || m.madeByOperator() {
			continue
		}
		name, whole := squash(stem(m.draft.name)), squash(stem(m.service))
		index[name] = append(index[name], m)
		if whole != name {
			index[whole] = append(index[whole], m)
		}
	}
	delete(index, "")
	return index
}

// namesake returns the Service that is named like one of a group's labels. The domain is enough by itself. Other
// labels and single words are often common nouns, and need the same install too.
func namesake(m *member, labels []string, services map[string][]*member) *member {
	var best *member
	consider := func(word string, limit time.Duration) {
		s := nearest(m, services[word])
		if s != nil && apart(m, s) <= limit && (best == nil || apart(m, s) < apart(m, best)) {
			best = s
		}
	}
	consider(squash(labels[0]), longAgo)
	for _, label := range labels {
		consider(squash(label), oneInstall)
		for word := range strings.SplitSeq(label, "-") {
			if !vague(word) {
				consider(word, oneInstall)
			}
		}
		// Projects often take a domain such as projectfoo.io or foohq.com.
		consider(squash(bareDomain(label)), oneInstall)
	}
	return best
}
