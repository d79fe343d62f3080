package waitgraph

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/phrase"
)

// hasGotFurther reports whether the present try of a release is past the point at which the last one failed.
func (b *builder) hasGotFurther(r *resource.Resource) bool {
	f := r.Failure
	return f != nil && f.Retrying && !f.TimedOut() && evidence.Latest(r.AppliedAt, b.lastRollout[r.Key]).After(f.Last)
}

func (b *builder) followFailure(n *node, f *resource.Failure) {
	r, row := n.object, resource.KindOf(n.key.Kind)
	causeIsGone := b.linkBlamed(n, f)
	// Only a release or a source can be trusted to fail by itself: other kinds repeat the errors of what they need.
	if !f.StoppedEarly() || (f.Own && row.Role == resource.Dependency) || (f.Retrying && causeIsGone) {
		b.followLinks(n)
	}
	usesFetcher := f.Cause == v1alpha1.StuckSourceUnavailable && row.Fetcher != ""
	if usesFetcher {
		b.linkController(n, []string{row.Fetcher}, false)
	}
	switch {
	case causeIsGone && f.RolledBack && len(f.Awaited) > 0:
		n.setFailure(v1alpha1.StuckRolledBack, f.Detail+", and has been rolled back")
	case causeIsGone:
		n.outliveCause(f)
		b.linkController(n, b.controllerNames(r), false)
	case (f.Derived || usesFetcher) && !f.GaveUp && n.inputsReadyAt.After(f.Last):
		n.fails, n.patience = false, backOff // It has yet to look again.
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

// backOff covers the longest wait of Argo CD before a retry or a refresh.
const backOff = 4 * time.Minute

// outliveCause is for an object that still shows a failure, although what it failed on is fine now.
func (n *node) outliveCause(f *resource.Failure) {
	// soon is a wait that is not worth a command.
	const soon = time.Minute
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
