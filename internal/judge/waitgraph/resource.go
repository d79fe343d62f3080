package waitgraph

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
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

// hasGotFurther reports whether the present try of a release is past the point at which the last one failed.
func (b *builder) hasGotFurther(r *resource.Resource) bool {
	f := r.Failure
	return f != nil && f.Retrying && !f.TimedOut() && evidence.Latest(r.AppliedAt, b.lastRollout[r.Key]).After(f.Last)
}

func (b *builder) followResource(n *node) {
	r, row := n.object, resource.KindOf(n.key.Kind)
	switch {
	case r.State == resource.Suspended, row.Role == resource.Report:
	case r.Failure != nil:
		b.followFailure(n, r.Failure)
	default:
		b.followLinks(n)
		if r.State == resource.Unobserved || len(n.edges) == 0 {
			b.linkController(n, b.controllerNames(r), r.State == resource.Unobserved || len(r.Controller) > 0)
		}
		if len(n.unread) > 0 && r.State == resource.Working && n.Cause == v1alpha1.StuckOverdue {
			n.Cause, n.patience = v1alpha1.StuckUnreadable, resource.LongPatience
		}
	}
}

func (b *builder) followFailure(n *node, f *resource.Failure) {
	r, row := n.object, resource.KindOf(n.key.Kind)
	causeIsGone := b.linkBlamed(n, f)
	// Only a release or a source can be trusted to fail by itself: other kinds repeat the errors of what they need.
	if !f.StoppedEarly() || (f.Own && row.Role == resource.Dependency) || (f.Retrying && causeIsGone) {
		b.followLinks(n)
	}
	if f.Cause == v1alpha1.StuckSourceUnavailable {
		b.linkController(n, []string{row.Fetcher}, false)
	}
	switch {
	case causeIsGone && f.RolledBack && len(f.Awaited) > 0:
		n.setFailure(v1alpha1.StuckRolledBack, f.Detail+", and has been rolled back")
	case causeIsGone:
		n.outliveCause(f)
		b.linkController(n, b.controllerNames(r), false)
	case f.Derived && n.inputsReadyAt.After(f.Last):
		n.fails, n.patience = false, resource.Patience // It has yet to look at its objects again.
	case f.GaveUp && n.Cause == v1alpha1.StuckOverdue:
		n.setFailure(v1alpha1.StuckGaveUp, "has given up, with no retries left: it "+n.Detail)
	case f.GaveUp && r.IsRelease():
		n.Detail += ". It has given up"
	}
}

// linkBlamed links what a failure names as its cause. It reports whether there is such a thing, and all of it is fine now.
func (b *builder) linkBlamed(n *node, f *resource.Failure) (causeIsGone bool) {
	// Of a release that installs elsewhere, only the inputs are in this cluster.
	isInput := n.object.State == resource.AwaitingInputs || (!f.Missing.IsZero() && f.Missing.Kind != resource.KindCRD && f.Missing.Kind != resource.KindNamespace)
	switch {
	case f.Own, n.object.Remote && !isInput:
		return false
	case !f.Service.IsZero():
		return b.linkWebhook(n, f.Service, f.Detail, f.Last) == isReady
	case !f.Missing.IsZero():
		return b.followMissing(n, f) == isReady
	case n.object.State == resource.AwaitingInputs && len(f.Awaited) > 0:
		return b.link(n, f.Awaited[0]) == isReady // It has said itself what is wrong with that.
	}
	causeIsGone = len(f.Awaited) > 0
	for _, key := range f.Awaited {
		found := b.linkNamed(n, key, f.Last)
		if found == isAbsent && resource.IsWorkload(key.Kind) {
			b.explainRemoved(n, key)
		}
		causeIsGone = causeIsGone && found == isReady
	}
	return causeIsGone
}

func (b *builder) followMissing(n *node, f *resource.Failure) presence {
	missing := f.Missing
	// A message gives no namespace.
	for _, input := range slices.Concat(n.object.Needs, n.object.DependsOn, n.object.References) {
		if input.Kind == missing.Kind && input.Name == missing.Name {
			missing = input
		}
	}
	if missing.Kind == resource.KindSecret && missing.Namespace == "" {
		// It is in the namespace of the controller, which only its provider shows.
		b.lookForProviders(n, missing.Kind)
		for _, r := range b.unready {
			if i := slices.IndexFunc(r.Provides, func(key resource.Key) bool { return key.Name == missing.Name }); i >= 0 {
				return b.linkMissing(n, r.Provides[i])
			}
		}
		n.Detail = "needs Secret " + missing.Name + ", which is not in its controller's namespace"
		return isUnknown
	}
	if crd := b.Resources[missing]; crd != nil && crd.Definition != nil && f.Version != "" && !slices.Contains(crd.Definition.Versions, f.Version) {
		n.setFailure(v1alpha1.StuckApplyRejected, "uses "+missing.Name+" in version "+f.Version+", but only "+phrase.List(crd.Definition.Versions, 4)+" is served")
		return isUnknown
	}
	return b.linkMissing(n, missing)
}

// explainRemoved is for a release that failed on a workload which a rollback, or a hook's policy, has deleted since.
func (b *builder) explainRemoved(n *node, key resource.Key) {
	n.setFailure(v1alpha1.StuckRolledBack, "failed on "+key.String()+", which has been removed since")
	for _, w := range slices.Backward(b.Removed) {
		if w.Key == key && w.Now.Cause != "" {
			n.Detail += " (" + phrase.Waiting(w.Now.Cause, w.Now.Detail) + ")"
			return
		}
	}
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
		return !w.IsHook() || !b.isPassedJob(w)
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
	switch r := b.Resources[b.normal(key)]; {
	case r == nil:
		return hasStatus || (len(types) == 0 && b.access == nil) // Saved objects may lack both it and its definition.
	case r.State == resource.Unobserved && !r.WasReady:
		return hasStatus && b.isControllerDown(r) // With no status, it passes for ready with every installer.
	}
	return true
}

func (b *builder) isControllerDown(r *resource.Resource) bool {
	for _, name := range b.controllerNames(r) {
		if found := b.workloadsCalled(name, true); len(found) > 0 {
			return slices.ContainsFunc(found, isDown)
		}
	}
	return false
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

func (b *builder) controllerNames(r *resource.Resource) []string {
	if name := resource.KindOf(r.Kind).Controller; name != "" {
		return []string{name}
	}
	for _, definition := range b.types[r.Kind] {
		kind := schema.GroupKind{Group: definition.Resource.Group, Kind: schema.ParseGroupKind(r.Kind).Kind}
		if crd := b.Resources[resource.DefinitionKey(kind)]; crd != nil {
			return crd.Controller
		}
	}
	return r.Controller
}

// outliveCause is for an object that still shows a failure, although what it failed on is fine now.
func (n *node) outliveCause(f *resource.Failure) {
	// backOff covers the longest wait of Argo CD before a retry, and soon is a wait that is not worth a command.
	const backOff, soon = 4 * time.Minute, time.Minute
	goneAt := evidence.Latest(f.Last, n.inputsReadyAt)
	past := "It failed on " + f.Blamed().String() + ", which is fine now"
	switch {
	case f.GaveUp:
		n.setFailure(v1alpha1.StuckGaveUp, "has given up, with no retries left. "+past)
	case f.Retrying:
		n.inputsReadyAt = evidence.Latest(goneAt, n.object.Since)
		n.setDelay(n.object.Delay)
	case f.RetryAt.Sub(goneAt) > soon:
		n.setFailure(v1alpha1.StuckAsleep, "sleeps for its interval of "+phrase.Duration(f.RetryAt.Sub(f.Last))+", until "+f.RetryAt.Format(time.RFC3339)+". "+past)
	default:
		n.inputsReadyAt, n.fails, n.patience = goneAt, false, backOff
		n.Cause, n.Detail = v1alpha1.StuckAsleep, "has not tried again. "+past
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
