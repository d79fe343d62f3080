package skipped

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/parse/audit"
)

// This file lists what an audit log confirms.

// audited reports whether the audit log has as many skipped calls in a window as were counted. Its policy may leave
// some out.
func (s *search) audited(w Window) bool {
	var found int64
	for i := range s.skips {
		if skip := &s.skips[i]; skip.Webhook == w.webhook {
			if from, to := during(skip); !to.Before(w.from) && !from.After(w.to) {
				found++
			}
		}
	}
	return w.calls > 0 && found >= w.calls
}

// during bounds a request.
func during(skip *audit.Skip) (from, to time.Time) {
	if skip.Imprecise {
		return skip.Received.Add(-requestDeadline), skip.Ended.Add(requestDeadline)
	}
	return skip.Received, skip.Ended
}

// scope is the objects of one kind in one namespace.
type scope struct {
	resource  schema.GroupResource
	namespace string
}

// isMissing reports whether an object that is not among the saved ones should be. They may have been saved before it was made.
// Objects that were saved with a label selector or by name look like all of their scope: kubectl's output does not say so.
func (s *search) isMissing(skip *audit.Skip) bool {
	_, ended := during(skip)
	return !s.Recorded && s.saved[scope{skip.Resource.GroupResource(), skip.Object.Namespace}] &&
		s.stored[len(s.stored)-1].CreationTimestamp.After(ended)
}

// tracedSkip is a skipped call with the object that it was for.
type tracedSkip struct {
	skip     *audit.Skip
	metadata *metav1.ObjectMeta
	entry    Object
}

// rank puts first what matters most, since an object is listed for only one of its skips.
func (t tracedSkip) rank() int {
	switch {
	case t.entry.Gone && t.entry.Updated:
		return 4
	case t.entry.Gone:
		return 3
	case t.entry.Evidence != ByAudit:
		return 2
	case t.entry.Updated:
		return 1
	}
	return 0
}

func entryOf(skip *audit.Skip) Object {
	return Object{Evidence: ByAudit, At: skip.Ended, Updated: !skip.Created, ownerUnknown: !skip.HasBody}
}

func (s *search) confirm(ctx context.Context) {
	byIdentity := map[identity]storedObject{}
	for _, object := range s.stored {
		byIdentity[object.identity()] = object
		s.saved[scope{object.resource.GroupResource(), object.Namespace}] = true
	}
	var all []tracedSkip
	var unnamed []*audit.Skip
	slices.SortStableFunc(s.skips, func(a, b audit.Skip) int { return a.Ended.Compare(b.Ended) })
	for i := range s.skips {
		skip := &s.skips[i]
		switch {
		case !skip.Stored || isEvent(skip.Resource):
			continue
		case skip.Object.Name == "":
			unnamed = append(unnamed, skip)
			continue
		}
		n := tracedSkip{skip, &skip.Object, entryOf(skip)}
		object, found := byIdentity[identity{skip.Resource.GroupResource(), skip.Object.Namespace, skip.Object.Name}]
		switch _, ended := during(skip); {
		case !found:
			n.entry.Gone = s.isMissing(skip)
		case object.CreationTimestamp.After(ended):
			n.entry.Gone = true // This is another of the same name.
		default:
			n.metadata, n.entry.ownerUnknown = &object.ObjectMeta, false
		}
		all = append(all, n)
	}
	all = append(all, s.name(ctx, unnamed, all)...)
	slices.SortStableFunc(all, func(a, b tracedSkip) int { return a.rank() - b.rank() })
	for _, n := range all {
		s.list(n.skip.Webhook, n.skip.Resource, n.metadata, n.entry)
	}
}

// name finds the objects whose names the apiserver generated, which an audit event has only at the level RequestResponse.
// Each request takes the oldest that was created while it ran. If that leaves some over, there is no telling which is
// which, and all are suspects. withName are the skips that have a name.
func (s *search) name(ctx context.Context, skips []*audit.Skip, withName []tracedSkip) (traced []tracedSkip) {
	// claimed has the objects whose creation is accounted for.
	claimed := map[listing]bool{}
	for _, t := range withName {
		if t.skip.Created {
			claimed[listing{identity{t.skip.Resource.GroupResource(), t.metadata.Namespace, t.metadata.Name}, t.skip.Webhook}] = true
		}
	}
	unclaimed := func(skip *audit.Skip) func(storedObject) bool {
		registered := named(s.webhooks, skip.Webhook)
		return func(o storedObject) bool {
			return o.resource.GroupResource() == skip.Resource.GroupResource() && o.Namespace == skip.Object.Namespace &&
				o.GenerateName != "" && (skip.Object.GenerateName == "" || skip.Object.GenerateName == o.GenerateName) &&
				!claimed[listing{o.identity(), skip.Webhook}] &&
				(len(registered) == 0 || s.match(ctx, registered, o).Answer != admissionmatch.No)
		}
	}
	taken := make([]*storedObject, len(skips))
	for i, skip := range skips {
		candidates := s.createdIn(during(skip))
		if at := slices.IndexFunc(candidates, unclaimed(skip)); at >= 0 {
			taken[i], claimed[listing{candidates[at].identity(), skip.Webhook}] = &candidates[at], true
		}
	}
	leftOver := make([][]storedObject, len(skips))
	for i, skip := range skips {
		isLeft := unclaimed(skip)
		for _, object := range s.createdIn(during(skip)) {
			if isLeft(object) {
				leftOver[i] = append(leftOver[i], object)
			}
		}
	}
	suspected := map[listing]bool{}
	for i, skip := range skips {
		switch {
		case taken[i] == nil:
			entry := entryOf(skip)
			// A saved object that the request may have made is passed over if its labels have changed.
			entry.Gone = s.isMissing(skip) && !slices.ContainsFunc(s.createdIn(during(skip)), func(o storedObject) bool {
				return o.resource == skip.Resource && o.Namespace == skip.Object.Namespace && o.GenerateName != "" && !claimed[listing{o.identity(), skip.Webhook}]
			})
			traced = append(traced, tracedSkip{skip, &skip.Object, entry})
		case leftOver[i] == nil:
			traced = append(traced, tracedSkip{skip, &taken[i].ObjectMeta, Object{Evidence: ByAudit, At: skip.Ended, namedByTime: true}})
		default:
			for _, object := range append(leftOver[i], *taken[i]) {
				// A burst of requests has the same objects left over many times.
				if id := (listing{object.identity(), skip.Webhook}); !suspected[id] {
					suspected[id] = true
					traced = append(traced, tracedSkip{skip, &object.ObjectMeta, Object{Evidence: ByCreationTime, At: object.CreationTimestamp.Time}})
				}
			}
		}
	}
	return traced
}
