package coldstart

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// describe names the webhooks that block a group, and picks the cycles that show it.
func describe(s *start, group []*server) Deadlock {
	members := sets.New(group...)
	// best has the wait that shows most plainly how each webhook blocks the group.
	best := map[*webhook]wait{}
	var blamed []*webhook
	for _, server := range group {
		for w := range s.waits(server) {
			if !members.Has(w.guard.server) {
				continue
			}
			known, has := best[w.guard.webhook]
			if !has {
				blamed = append(blamed, w.guard.webhook)
			}
			if !has || clarity(w) > clarity(known) {
				best[w.guard.webhook] = w
			}
		}
	}

	var deadlock Deadlock
	shown := sets.New[string]()
	for _, w := range blamed {
		if shown.Has(w.label) || len(deadlock.Cycles) == MaxCycles {
			continue
		}
		steps := []wait{best[w]}
		if blocked := steps[0].server; blocked != w.server {
			steps = append(s.path(w.server, blocked), steps...)
		}
		var cycle []Link
		waiting := w
		for _, step := range steps {
			link := linkOf(s, waiting, step)
			shown.Insert(link.blocker.label).Insert(link.Hanging...)
			cycle, waiting = append(cycle, link), link.blocker
		}
		deadlock.Cycles = append(deadlock.Cycles, cycle)
	}
	slices.SortFunc(blamed, func(a, b *webhook) int { return cmp.Compare(a.label, b.label) })
	for _, w := range blamed {
		deadlock.Webhooks = append(deadlock.Webhooks, w.Name)
		deadlock.Configurations = append(deadlock.Configurations, w.configuration())
		deadlock.labels = append(deadlock.labels, w.label)
	}
	return deadlock
}

// clarity prefers what is decided, and then a webhook that blocks its own server.
func clarity(w wait) (score int) {
	if w.guard.undecided == "" {
		score += 2
	}
	if w.guard.server == w.server {
		score++
	}
	return score
}

func linkOf(s *start, waiting *webhook, w wait) Link {
	r := &w.need.request
	link := Link{
		Webhook: waiting.Name, Configuration: waiting.configuration(), Service: strings.TrimPrefix(w.server.service.String(), "/"),
		Needs: w.need.purpose, BlockedBy: w.guard.Name, BlockedByConfiguration: w.guard.configuration(), Undecided: w.guard.undecided,
		Request: Request{Operation: string(r.Operation), Resource: path.Join(r.Resource.Resource, r.Subresource), Namespace: r.Namespace},
		waiting: waiting, blocker: w.guard.webhook, need: w.need, unless: w.guard.unless,
	}
	if w.guard.FailsOpen() {
		open := slices.DeleteFunc(slices.Clone(s.blockers(w.need)), func(g guard) bool { return !g.FailsOpen() })
		link.HangSeconds = int(delay(open).Seconds())
		for _, g := range open {
			link.Hanging = append(link.Hanging, g.label)
		}
	}
	return link
}
