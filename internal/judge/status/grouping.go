package status

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Groupings keeps the grouping of components for as long as the installs stay the same, since it is the costly part
// of a status and most reports share their rules. It is not safe for concurrent use.
type Groupings struct {
	installs *ledger.Installs
	byRules  map[string]*grouping
}

// grouping is the components under one set of rules, in install order.
type grouping struct {
	components []installed
	owners     map[evidenceKey]string
	// present holds every name by which a spec can expect something that is installed.
	present []string

	// The rest is filled on demand. byName has every name and alias, and byNamespace is "" for one that components share.
	byName, byNamespace map[string]string
	placed              *workload.Snapshot
	placement           *placement
}

type installed struct {
	v1alpha1.Component
	// bursts are the stretches in which its parts were being installed.
	bursts [][2]time.Time
}

type evidenceKey struct {
	kind evidence.ItemKind
	name string
}

// maxGroupings bounds the memory of reports that all have rules of their own.
const maxGroupings = 4

func (g *Groupings) of(history *ledger.History, rules []v1alpha1.ComponentRule) *grouping {
	if g == nil {
		return group(history, rules)
	}
	if g.installs != history.Installs {
		*g = Groupings{installs: history.Installs, byRules: map[string]*grouping{}}
	}
	key, _ := json.Marshal(rules) // Strings always marshal.
	found := g.byRules[string(key)]
	if found == nil {
		found = group(history, rules)
		if len(g.byRules) < maxGroupings || len(rules) == 0 {
			g.byRules[string(key)] = found
		}
	}
	return found
}

func group(history *ledger.History, rules []v1alpha1.ComponentRule) *grouping {
	installs := history.Installs.All
	items := make([]evidence.Item, len(installs))
	for i := range installs {
		install := &installs[i]
		at, source := install.First()
		// A replay or a first use only shows that it was there by then, unless that process began with an empty etcd.
		indirect := source == v1alpha1.FromReplay || source == ""
		items[i] = evidence.Item{
			Kind: install.Kind, Name: install.Name, At: at, Hints: install.Hints, Backend: install.Backend, Resource: install.Resource,
			Preexisting: indirect && !inFirstBoot(history.Processes, at),
		}
	}

	g := &grouping{owners: make(map[evidenceKey]string, len(items))}
	var version string
	for _, p := range history.Processes {
		version = cmp.Or(p.Version, version)
	}
	for _, found := range component.Group(items, rules) {
		if name := found.NameIn(version); name != found.Name {
			found.Name, found.Aliases = name, append(slices.Clip(found.Aliases), found.Name)
		}
		slices.SortFunc(found.Items, func(a, b int) int { return cmp.Or(items[a].At.Compare(items[b].At), a-b) })
		c := installed{Component: v1alpha1.Component{
			Name: found.Name, Aliases: found.Aliases[:min(len(found.Aliases), v1alpha1.MaxNames)], NamedBy: found.NamedBy,
			FirstSeen: micro(items[found.Items[0]].At),
		}}
		by := installs[found.Items[0]].Installer()
		c.InstalledBy, c.InstalledWith = by.User, by.Tool
		var removed time.Time
		var left []evidence.Item
		for _, i := range found.Items {
			install := &installs[i]
			c.add(install, items[i].Preexisting)
			g.owners[evidenceKey{install.Kind, install.Name}] = c.Name
			if install.Removed.After(removed) {
				removed = install.Removed
			}
			if install.Removed.IsZero() && (!history.Installs.Live || !install.Created.IsZero()) {
				left = append(left, items[i])
				if install.Kind != evidence.ItemWebhookConfiguration {
					g.present = append(g.present, install.Name)
				}
			}
		}
		switch len(left) {
		case 0:
			c.RemovedAt = optional(removed)
		case len(found.Items):
			g.present = append(append(g.present, found.Name), found.Aliases...)
		default:
			g.present = append(g.present, found.NamesLeft(left)...)
		}
		g.components = append(g.components, c)
	}
	slices.SortFunc(g.components, func(a, b installed) int {
		return cmp.Or(firstIf(a.Preexisting, b.Preexisting), a.FirstSeen.Compare(b.FirstSeen.Time), cmp.Compare(a.Name, b.Name))
	})
	return g
}

// firstIf orders true before false.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// inFirstBoot reports whether the newest process at a time was the cluster's first.
func inFirstBoot(processes []ledger.Process, at time.Time) bool {
	first := false
	for _, p := range processes {
		if !p.Since.After(at) {
			first = p.FirstBoot
		}
	}
	return first
}

func (c *installed) add(install *ledger.Install, preexisting bool) {
	at, source := install.First()
	if source == v1alpha1.FromReplay && !preexisting {
		source = v1alpha1.FromLog
	}
	list := &c.APIGroups
	switch {
	case install.Kind == evidence.ItemService:
		list = &c.Services
	case install.Kind == evidence.ItemWebhookConfiguration:
		list = &c.WebhookConfigurations
	case source == "":
		list, source = &c.UsedAPIGroups, v1alpha1.FromLog
	}
	*list = append(*list, v1alpha1.Evidence{Name: install.Name, FirstSeen: micro(at), Source: source})

	last := at
	switch source {
	case v1alpha1.FromLog:
		last = evidence.Latest(at, install.LastLogged)
	case v1alpha1.FromAudit:
		last = evidence.Latest(at, install.LastAudited)
	}
	if last.After(c.LastSeen.Time) {
		c.LastSeen = micro(last)
	}
	if !install.Used.IsZero() && (c.FirstUsed == nil || install.Used.Before(c.FirstUsed.Time)) {
		c.FirstUsed = optional(install.Used)
	}
	if preexisting {
		c.Preexisting = true
	} else {
		c.bursts = append(c.bursts, [2]time.Time{at, last})
	}
}
