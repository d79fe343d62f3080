package waitgraph

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// presence is what the evidence shows of an object.
type presence int

const (
	isUnready presence = iota
	isReady
	isAbsent
	// isUnread means that its kind cannot be read, and isUnknown that it is never read, or has yet to be.
	isUnread
	isUnknown
)

// link makes one node wait for an object, if that is not ready.
func (b *builder) link(from *node, key resource.Key) presence {
	return b.linkLater(from, key, time.Time{})
}

// linkInferred is link for an object that no field says it waits for.
func (b *builder) linkInferred(from *node, key resource.Key) {
	if b.link(from, key) == isUnready {
		from.edges[len(from.edges)-1].inferred = true
	}
}

// linkLater is link, but the object's kind is wanted only from some time on.
func (b *builder) linkLater(from *node, key resource.Key, wantedFrom time.Time) presence {
	key = b.Normal(key)
	if key.Kind == v1alpha1.Kind {
		from.reports = append(from.reports, key.Name)
	}
	w, r := b.workloadAt(key), b.Resources[key]
	switch {
	case w != nil && w.Report != "" && isOnlyWaiting(w):
		// The Job stands for its report, and is no fault of its own once that is ready.
		from.reports = append(from.reports, w.Report)
		if report := b.Resources[reportKey(w.Report)]; report != nil && report.State == resource.Ready {
			from.noteReady(report.Since)
			return isReady
		}
		fallthrough
	case w != nil && w.Steady.State != v1alpha1.WorkloadReady:
		from.waitFor(b.workloadNode(w), false)
	case w != nil:
		from.noteReady(w.Since)
		return isReady
	case r == nil || r.State == resource.Gone:
		return b.lookForKind(from, key, wantedFrom)
	case r.State == resource.Ready:
		from.noteReady(r.Since)
		return isReady
	default:
		from.waitFor(b.resourceNode(r), false)
	}
	return isUnready
}

// lookForKind says why an object is not in the evidence.
func (b *builder) lookForKind(from *node, key resource.Key, wantedFrom time.Time) presence {
	row := resource.KindOf(key.Kind)
	_, isServed := b.types[key.Kind]
	_, isWanted := b.wantedFrom[key.Kind]
	switch {
	case key.Kind == resource.KindPod, row.Role == resource.Plain && !isServed:
		return isUnknown
	case b.isSaved && !b.IsExcerpt && b.wouldBeSaved(key):
		return isAbsent
	case b.isSaved && row.Role == resource.Plain:
		return isUnknown
	case b.isSaved, !isWanted && isServed && len(b.wantedFrom) >= maxFollowed:
		return isUnread
	case !isServed, b.access.Listed[key.Kind] && b.access.Refused[key.Kind] == nil:
		return isAbsent
	}
	if earlier := b.wantedFrom[key.Kind]; !isWanted || wantedFrom.Before(earlier) {
		b.wantedFrom[key.Kind] = wantedFrom
	}
	if b.access.Refused[key.Kind] != nil {
		return isUnread
	}
	from.reading = true
	return isUnknown
}

// wouldBeSaved reports whether saved objects seem to have all of an object's kind in its namespace.
func (b *builder) wouldBeSaved(key resource.Key) bool {
	if namespaces := b.savedIn[key.Kind]; len(namespaces) > 0 {
		return namespaces[key.Namespace] || len(namespaces) > 1
	}
	// Who saves the definitions, and some objects of their group, has mostly saved every kind.
	return slices.ContainsFunc(b.types[key.Kind], func(d *resource.Definition) bool { return b.savedGroups[d.Resource.Group] })
}

func reportKey(name string) resource.Key { return resource.Key{Kind: v1alpha1.Kind, Name: name} }

// isOnlyWaiting reports whether a Job that waits for a report has not ended well, and has no trouble in starting.
func isOnlyWaiting(w *workload.Workload) bool {
	switch w.Steady.Cause {
	case v1alpha1.WaitJob, v1alpha1.WaitCrashLoop:
		return true
	}
	return w.Steady.State != v1alpha1.WorkloadReady && !w.Steady.Fails
}

func (n *node) noteReady(at time.Time) { n.inputsReadyAt = evidence.Latest(n.inputsReadyAt, at) }

func (n *node) waitFor(other *node, inferred bool) { n.edges = append(n.edges, edge{other, inferred}) }

func (n *node) noteUnread(kind string) {
	if !slices.Contains(n.unread, kind) {
		n.unread = append(n.unread, kind)
	}
}

func (n *node) setDelay(d resource.Delay) {
	n.Trouble, n.patience, n.fails = d.Trouble, d.Patience, false
}

func (n *node) setFailure(cause v1alpha1.StuckCause, detail string) {
	n.Cause, n.Detail, n.fails = cause, detail, true
}

func (b *builder) add(n *node) *node {
	n.index, b.nodes = len(b.nodes), append(b.nodes, n)
	return n
}

// nodeAt returns the node of an object, and whether it is new.
func (b *builder) nodeAt(key resource.Key) (_ *node, isNew bool) {
	if n := b.byKey[key]; n != nil {
		return n, false
	}
	b.byKey[key] = b.add(&node{key: key})
	return b.byKey[key], true
}

func (b *builder) follow(n *node) {
	switch {
	case n.workload != nil:
		b.followWorkload(n)
	case n.object != nil:
		b.followResource(n)
	}
}
