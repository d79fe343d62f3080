package waitgraph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// linkNeeded is for an object that a field names as an input. That it is absent may be only the order of one apply.
func (b *builder) linkNeeded(from *node, key resource.Key) presence {
	found := b.link(from, key)
	switch found {
	case isAbsent:
		from.waitFor(b.absentNode(from, key), false)
		return isUnready
	case isUnread:
		from.noteUnread(key.Kind)
	}
	return found
}

// linkNamed is for an object that was said to be unready at some time. If its kind cannot be read, or has a readiness that
// the general rules do not see, the chain ends at it.
func (b *builder) linkNamed(from *node, key resource.Key, at time.Time) presence {
	key = b.Normal(key)
	found := b.link(from, key)
	onlySeemsReady := found == isReady && !resource.KindOf(key.Kind).IsKnown() && !b.Resources[key].Since.After(at)
	switch {
	case found == isAbsent && key.Kind == v1alpha1.Kind:
		from.waitFor(b.absentNode(from, key), false)
	case found == isUnread, onlySeemsReady:
		n, isNew := b.nodeAt(key)
		if isNew {
			n.Cause, n.Detail = v1alpha1.StuckOverdue, "is not ready, by the word of "+from.key.String()
			n.since, n.patience = from.since, resource.Patience
		}
		if found == isUnread {
			n.Cause, n.unread = v1alpha1.StuckUnreadable, []string{key.Kind}
		}
		from.waitFor(n, false)
	default:
		return found
	}
	return isUnready
}

// linkMissing is for an object that a message says was not found. It returns isReady if the object has come since.
func (b *builder) linkMissing(from *node, key resource.Key) presence {
	if found := b.link(from, key); found == isReady || found == isUnready {
		return found
	}
	if key.Kind == resource.KindNamespace && len(workload.In(key.Name, b.Workloads)) > 0 {
		return isReady
	}
	// A pod tries again by itself within two minutes. A release may not.
	for _, provider := range b.providers[key] {
		if r := b.Resources[provider]; r.State == resource.Ready && from.object != nil && r.Since.After(from.object.Failure.Last) {
			from.noteReady(r.Since)
			return isReady
		}
	}
	n := b.absentNode(from, key)
	n.fails, n.Quote = n.inputsReadyAt.IsZero(), cmp.Or(n.Quote, from.Quote)
	from.waitFor(n, false)
	return isUnready
}

func (b *builder) absentNode(from *node, key resource.Key) *node {
	n, isNew := b.nodeAt(b.Normal(key))
	n.since = evidence.Earliest(n.since, from.since)
	if !isNew {
		return n
	}
	n.Cause, n.Detail, n.patience = v1alpha1.StuckAbsent, "not found", resource.Patience
	if key.Kind == resource.KindCRD {
		n.Cause, n.Detail = v1alpha1.StuckKindNotServed, "not installed, so the kind is not served"
		b.linkInstallersOfKind(n)
	}
	for _, release := range b.planners[n.key] {
		b.linkPlanner(n, release)
	}
	b.linkProviders(n)
	if w := from.workload; w != nil && w.IsEarlyHook() && b.ReleaseOf(w).Kind != resource.KindApplication && len(n.edges) == 0 && n.inputsReadyAt.IsZero() {
		n.Cause, n.Detail = v1alpha1.StuckHookTooEarly, "not found by a hook, which runs before the rest of its release is applied"
	}
	return n
}

// linkPlanner is for a release that has yet to apply an absent object. That is a deadlock only if its sync is held up.
func (b *builder) linkPlanner(n *node, release resource.Key) {
	if b.Resources[release].Syncing {
		b.link(n, release)
	} else {
		b.linkInferred(n, release)
	}
}

// linkProviders goes back from an absent object, which has no owner, to what says that it makes it.
func (b *builder) linkProviders(n *node) {
	b.lookForProviders(n, n.key.Kind)
	for i := range resource.Kinds {
		// A provider that has yet to be applied can be told only if it has the same name.
		if row := &resource.Kinds[i]; row.Provides(n.key.Kind) && len(b.providers[n.key]) == 0 {
			for _, release := range b.planners[resource.Key{Kind: row.Kind, Namespace: n.key.Namespace, Name: n.key.Name}] {
				b.linkPlanner(n, release)
			}
		}
	}
	for _, provider := range b.providers[n.key] {
		if b.link(n, provider) == isReady {
			// The kubelet's retries grow to two minutes.
			n.Detail, n.patience = "not found, although "+provider.String()+" says that it has made it", resource.Patience+time.Minute
		}
	}
}

func (b *builder) lookForProviders(n *node, kind string) {
	for i := range resource.Kinds {
		if row := &resource.Kinds[i]; row.Provides(kind) {
			b.lookForAll(n, row.Kind)
		}
	}
}

// lookForAll is for a kind of which any object may be the next link. That saved objects have none of it is no news.
func (b *builder) lookForAll(n *node, kind string) {
	if !b.isSaved && b.lookForKind(n, resource.Key{Kind: kind}, time.Time{}) == isUnread {
		n.noteUnread(kind)
	}
}

// linkInstallersOfKind finds the release that would bring a kind: one that lists its definition, or else one that is named
// after its group, as cert-manager's mostly is.
func (b *builder) linkInstallersOfKind(n *node) {
	kind, group, _ := strings.Cut(n.key.Name, ".")
	stem := strings.ToLower(kind[:max(len(kind)-1, 0)]) // The plural of Policy is policies.
	for _, planned := range b.plannedKinds[group] {
		if strings.HasPrefix(planned.plural, stem) && len(planned.plural) <= len(stem)+len("ies") {
			b.linkPlanner(n, planned.release)
		}
	}
	if len(n.edges) > 0 {
		return
	}
	project, _, _ := strings.Cut(group, ".")
	for _, r := range b.unready {
		if slices.Contains([]string{resource.KindHelmRelease, resource.KindApplication}, r.Kind) && r.Name == project && r.IsFirstInstall() {
			b.linkInferred(n, r.Key)
		}
	}
}
