package waitgraph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/phrase"
)

func (b *builder) resourceNode(r *resource.Resource) *node {
	n, isNew := b.nodeAt(r.Key)
	if !isNew {
		return n
	}
	if b.hasGotFurther(r) {
		r = new(*r)
		r.Failure = nil
	}
	n.object, n.since = r, r.Since
	n.setDelay(r.Delay)
	if f := r.Failure; f != nil {
		n.Trouble, n.since, n.fails = f.Trouble, f.Since, true
	}
	return n
}

func (b *builder) followResource(n *node) {
	r, row := n.object, resource.KindOf(n.key.Kind)
	switch {
	case r.State == resource.Suspended, row.Role == resource.Report:
	case r.Failure != nil:
		b.followFailure(n, r.Failure)
	case len(b.unsavedInputs(r)) > 0:
		// Flux stamps this wait only as it begins, so saved objects may have no later time by which it would be overdue.
		n.Cause, n.Detail, n.patience = v1alpha1.StuckOverdue, "waits for "+phrase.List(b.unsavedInputs(r), 3)+", which the saved objects lack", 0
	default:
		b.followLinks(n)
		if r.State == resource.Unobserved || len(n.edges) == 0 {
			b.linkController(n, b.controllerNames(r), r.State == resource.Unobserved || len(r.Controller) > 0)
			b.linkController(n, []string{row.Fetcher}, false)
		}
		if len(n.unread) > 0 && r.State == resource.Working && n.Cause == v1alpha1.StuckOverdue {
			n.Cause, n.patience = v1alpha1.StuckUnreadable, resource.LongPatience
		}
	}
}

// unsavedInputs names what a saved release says that it waits for, unless the objects show an input that is not ready. Had
// its controller not found one, the release would have failed.
func (b *builder) unsavedInputs(r *resource.Resource) (unsaved []string) {
	if !b.isSaved || r.State != resource.AwaitingInputs || !r.IsRelease() {
		return nil
	}
	for _, key := range slices.Concat(r.DependsOn, r.Needs) {
		switch input := b.Resources[b.Normal(key)]; {
		case input != nil && input.State != resource.Ready:
			return nil
		case input == nil && (key.IsRelease() || (len(r.DependsOn) == 0 && resource.KindOf(key.Kind).Role == resource.Source)):
			unsaved = append(unsaved, key.String())
		}
	}
	return unsaved
}

// followLinks links all that an object waits for when nothing says which it is.
func (b *builder) followLinks(n *node) {
	r := n.object
	for _, key := range slices.Concat(r.DependsOn, r.Needs) {
		b.linkNeeded(n, key)
	}
	if r.State == resource.AwaitingInputs || r.State == resource.Unobserved {
		return
	}
	if !r.Named.IsZero() {
		b.linkNamed(n, r.Named, r.Since)
	}
	for _, key := range r.Checks {
		if b.awaitsPart(r, key) {
			b.linkNeeded(n, key)
		}
	}
	// A healthy release is unready for a moment at each reconciliation, which is no reason to list all that it has applied.
	wantedFrom := time.Time{}
	if r.Failure == nil {
		wantedFrom = r.Since.Add(resource.ShortPatience)
	}
	parts := r.Parts
	if r.AwaitsMarked {
		parts = slices.Concat(parts, b.marked[r.Key])
	}
	for _, key := range parts {
		if b.awaitsPart(r, key) && b.linkLater(n, key, wantedFrom) == isUnread {
			n.noteUnread(key.Kind)
		}
	}
	b.followOwned(n)
	for _, key := range r.References {
		for _, target := range append([]resource.Key{key}, b.providers[key]...) {
			if target != r.Owner && b.hasState(target) {
				b.linkInferred(n, target)
			}
		}
	}
	if n.Cause == v1alpha1.StuckNoConsumer {
		for _, consumer := range b.consumers[r.Key] {
			if b.workloadAt(consumer).Steady.Cause != v1alpha1.WaitVolume {
				b.link(n, consumer)
			} else {
				n.Cause, n.Detail = v1alpha1.StuckNoVolume, "is not bound to a volume"
			}
		}
	}
}

func (b *builder) awaitsPart(release *resource.Resource, key resource.Key) bool {
	if w := b.workloadAt(key); w != nil {
		return !w.IsHook() || !b.installWentOnAfter(w)
	}
	row := resource.KindOf(key.Kind)
	return key != release.Key && b.hasState(key) && (!row.NeedsAddress || release.AwaitsAddresses)
}

// hasState is false for an object of which no controller is meant to say whether it is ready.
func (b *builder) hasState(key resource.Key) bool {
	if row := resource.KindOf(key.Kind); row.IsKnown() {
		return row.Role != resource.Plain
	}
	types := b.types[key.Kind]
	hasStatus := slices.ContainsFunc(types, func(d *resource.Definition) bool { return d.HasStatus })
	switch r := b.Resources[b.Normal(key)]; {
	case r == nil:
		return hasStatus || (len(types) == 0 && b.isSaved) // Saved objects may lack both it and its definition.
	case r.State == resource.Unobserved && !r.WasReady:
		return hasStatus && b.isControllerDown(r) // With no status, it passes for ready with every installer.
	}
	return true
}

// followOwned links what an object's controller has made for it.
func (b *builder) followOwned(n *node) {
	for _, kind := range resource.KindOf(n.key.Kind).Owns {
		b.lookForAll(n, kind)
	}
	latest := map[string]*resource.Resource{}
	for _, key := range b.owned[n.key] {
		switch r := b.Resources[key]; {
		case r != nil && resource.KindOf(key.Kind).OnlyLatest:
			if other := latest[key.Kind]; other == nil || r.Created.After(other.Created) {
				latest[key.Kind] = r
			}
		case b.awaitsPart(n.object, key):
			b.link(n, key)
		}
	}
	for _, kind := range resource.KindOf(n.key.Kind).Owns {
		if r := latest[kind]; r != nil {
			b.link(n, r.Key)
		}
	}
}

// linkReports makes each report wait for the nodes that its message names. An absent one is known only once all others are followed.
func (b *builder) linkReports() {
	for _, n := range b.nodes {
		if n.object == nil || n.key.Kind != v1alpha1.Kind {
			continue
		}
		for _, key := range n.object.References {
			if named := cmp.Or(b.byKey[key], b.podsOf[key]); named != nil && named != n {
				n.waitFor(named, true)
			}
		}
	}
}

// joinAlike makes one root of all the objects of a kind that lack a controller, and of all the kinds of a group that is not served.
func (b *builder) joinAlike() {
	oldest := map[string]*node{}
	for _, n := range b.nodes {
		if family := b.familyOf(n); family != "" && (oldest[family] == nil || n.since.Before(oldest[family].since)) {
			oldest[family] = n
		}
	}
	for _, n := range b.nodes {
		if first := oldest[b.familyOf(n)]; first != nil && first != n {
			n.waitFor(first, true)
		}
	}
}

// familyOf is the same for nodes that one install would fix, and empty for any other.
func (b *builder) familyOf(n *node) string {
	_, group, _ := strings.Cut(n.key.Name, ".")
	switch {
	case len(n.edges) > 0:
	case n.Cause == v1alpha1.StuckNoController && !n.object.WasReady:
		return n.key.Kind
	case n.key.Kind == resource.KindCRD && n.object == nil && !b.servedGroups[group]:
		return "/" + group
	}
	return ""
}
