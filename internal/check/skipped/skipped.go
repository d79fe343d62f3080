// Package skipped names the objects that were stored while a fail-open webhook that guards them was down.
package skipped

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/phrase"
)

// MaxSkips is how many of an audit log's skipped calls are kept, and MaxObjects how many objects are listed.
const (
	MaxSkips   = 100_000
	MaxObjects = 100_000
)

// Evidence is all that is known.
type Evidence struct {
	// Status says when calls failed. Doubt says why it may lack some, and is empty if it has all.
	Status    *v1alpha1.ClusterBootstrapReportStatus
	Doubt     string
	Inventory *inventory.Inventory
	// Recorded is true if objects come from a recording. That keeps only the suspects, so one that it lacks may exist.
	Recorded bool
	// Namespace, if set, leaves out the objects of all others.
	Namespace string
	// Kubectl begins each printed command. None is printed if ContextReused is true: it would go to another cluster.
	Kubectl       []string
	ContextReused bool

	otherReports []*v1alpha1.ClusterBootstrapReportStatus
	skips        []audit.Skip
	skipsLeftOut int
}

// AddSkip takes in a skipped call from an audit log.
func (e *Evidence) AddSkip(skip audit.Skip) {
	if len(e.skips) < MaxSkips {
		e.skips = append(e.skips, skip)
	} else {
		e.skipsLeftOut++
	}
}

// AddReport takes in the downtime of another status, and those of its gaps that Status does not have.
func (e *Evidence) AddReport(other *v1alpha1.ClusterBootstrapReportStatus) {
	e.otherReports = append(e.otherReports, other)
	known := e.Status.WebhookGaps
	for _, gap := range other.WebhookGaps {
		if !slices.ContainsFunc(known, func(k v1alpha1.WebhookGap) bool {
			return k.Webhook == gap.Webhook && k.FailedOpen >= gap.FailedOpen &&
				k.FirstFailure.Sub(gap.FirstFailure.Time) < time.Second && gap.LastFailure.Sub(k.LastFailure.Time) < time.Second
		}) {
			e.Status.WebhookGaps = append(e.Status.WebhookGaps, gap)
		}
	}
}

// Result is what was found.
type Result struct {
	Objects []Object `json:"objects"`
	// Groups has the same objects by owner, with what to do.
	Groups []Group `json:"groups"`
	// Unchecked says what could not be looked at, and Limits what the method misses.
	Unchecked []string `json:"unchecked"`
	Limits    []string `json:"limits"`

	skippedCalls int64
}

// Proof is what shows that an object skipped a webhook.
type Proof string

// The values of Proof.
const (
	// ByAudit confirms it.
	ByAudit Proof = "Audit"
	// ByCreationTime makes it a suspect.
	ByCreationTime Proof = "CreationTime"
)

// Object is one object that skipped one webhook.
type Object struct {
	Webhook   string `json:"webhook"`
	Group     string `json:"group,omitempty"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	// Name is empty if an audit log lacks it and no saved object gives it.
	Name string `json:"name"`
	// Owner is the workload, as Deployment/NAMESPACE/NAME.
	Owner    string    `json:"owner,omitempty"`
	Evidence Proof     `json:"evidence"`
	At       time.Time `json:"at"`
	// Updated is true if only a change skipped the webhook, and not its creation.
	Updated bool `json:"updated,omitempty"`
	// Gone is true if the saved objects of its kind no longer have it.
	Gone bool `json:"gone,omitempty"`
	// Undecided says why it is not known whether the webhook guards a suspect.
	Undecided string `json:"undecided,omitempty"`

	version string
	owner   owner
	// ownerUnknown is true if neither the object nor its body in an audit log was seen.
	ownerUnknown bool
	// namedByTime is true if the audit log lacks the name, so that it is that of an object from the same second.
	namedByTime bool
}

// Existing counts the objects that are not known to be gone, each once.
func (r *Result) Existing() (count int) {
	for _, group := range r.Groups {
		count += len(group.Names) + group.Unnamed
	}
	return count
}

// Add takes in the result of another cluster.
func (r *Result) Add(other *Result) {
	r.Objects, r.Groups = append(r.Objects, other.Objects...), append(r.Groups, other.Groups...)
	r.skippedCalls += other.skippedCalls
	r.Unchecked = append(r.Unchecked, slices.DeleteFunc(other.Unchecked, func(note string) bool { return slices.Contains(r.Unchecked, note) })...)
	r.Limits = append(r.Limits, slices.DeleteFunc(other.Limits, func(note string) bool { return slices.Contains(r.Limits, note) })...)
}

// search is the state of one Find.
type search struct {
	*Evidence
	result   *Result
	webhooks []*inventory.Webhook
	// stored has the objects that have a creation time, oldest first.
	stored []storedObject
	saved  map[scope]bool
	listed map[listing]bool
}

type storedObject struct {
	*inventory.Object
	resource schema.GroupVersionResource
}

// identity tells an object from all others.
type identity struct {
	resource        schema.GroupResource
	namespace, name string
}

func (o storedObject) identity() identity {
	return identity{o.resource.GroupResource(), o.Namespace, o.Name}
}

type listing struct {
	identity
	webhook string
}

// Find judges the evidence.
func Find(ctx context.Context, e Evidence) *Result {
	s := &search{Evidence: &e, webhooks: e.Inventory.Webhooks(), saved: map[scope]bool{}, listed: map[listing]bool{}}
	s.result = &Result{Objects: []Object{}, Unchecked: append([]string{}, e.Inventory.Unread...), Limits: []string{}}
	for _, object := range e.Inventory.Objects() {
		if !object.CreationTimestamp.IsZero() {
			s.stored = append(s.stored, storedObject{object, e.Inventory.Resource(object.Kind)})
		}
	}
	slices.SortStableFunc(s.stored, func(a, b storedObject) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })

	s.confirm(ctx)
	var suspected bool
	var unaudited int64
	for _, window := range e.Windows() {
		s.result.skippedCalls += window.calls
		if !s.audited(window) {
			suspected, unaudited = true, unaudited+window.calls
			s.suspect(ctx, window)
		}
	}
	s.noteLimits(suspected)
	slices.SortStableFunc(s.result.Objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Webhook, b.Webhook))
	})
	s.result.Groups = s.group()
	if unaudited > 0 && s.result.Existing() == 0 {
		s.uncheck("%s cannot be traced to an object. Run skipped on the audit log, which also shows updates.", phrase.Count(unaudited, "skipped call"))
	}
	return s.result
}

// list adds an object, unless it is there for that webhook already.
func (s *search) list(webhook string, resource schema.GroupVersionResource, metadata *metav1.ObjectMeta, entry Object) {
	id := listing{identity{resource.GroupResource(), metadata.Namespace, metadata.Name}, webhook}
	if (s.listed[id] && metadata.Name != "") || len(s.result.Objects) == MaxObjects || (s.Namespace != "" && s.Namespace != metadata.Namespace) {
		return
	}
	s.listed[id] = true
	entry.Webhook, entry.Group, entry.version, entry.Resource = webhook, resource.Group, resource.Version, resource.Resource
	entry.Namespace, entry.Name, entry.At = metadata.Namespace, metadata.Name, entry.At.UTC()
	entry.owner = s.ownerOf(metadata)
	entry.Owner = entry.owner.String()
	s.result.Objects = append(s.result.Objects, entry)
}

// createdIn returns the objects that were created between two times.
func (s *search) createdIn(earliest, latest time.Time) []storedObject {
	from, _ := slices.BinarySearchFunc(s.stored, earliest.Truncate(time.Second), func(o storedObject, at time.Time) int { return o.CreationTimestamp.Compare(at) })
	to := from
	for to < len(s.stored) && createdBetween(s.stored[to].CreationTimestamp.Time, earliest, latest) {
		to++
	}
	return s.stored[from:to]
}

func (s *search) suspect(ctx context.Context, w Window) {
	if len(w.registered) == 0 {
		s.uncheck("%s was skipped, but its configuration was not found, so it is not known what it guards. An audit log would name the objects.", w.webhook)
		return
	}
	s.noteUnsaved(w)
	created := s.createdIn(w.earliest, w.latest)
	if len(created) == 0 && w.calls > 0 && !s.Inventory.Live {
		s.uncheck("No saved object was created while %s was skipped. If a log's times have no year or zone, check --year, and that they are in UTC.", w.webhook)
	}
	for _, object := range created {
		if result := s.match(ctx, w.registered, object); result.Answer != admissionmatch.No {
			s.list(w.webhook, object.resource, &object.ObjectMeta, Object{Evidence: ByCreationTime, At: object.CreationTimestamp.Time, Undecided: result.Reason})
		}
	}
}

// match says whether any of the webhooks would be called for an object's creation.
func (s *search) match(ctx context.Context, webhooks []*inventory.Webhook, object storedObject) admissionmatch.Result {
	request := admissionmatch.Request{
		Operation: admissionmatch.Create, Resource: object.resource, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
		MetadataOnly: true, NamespaceObject: s.Inventory.Namespace(object.Namespace),
	}
	best := admissionmatch.Result{Answer: admissionmatch.No}
	for _, webhook := range webhooks {
		request.Equivalents = webhook.Equivalents(object.resource)
		if !webhook.Covers(&request) {
			continue
		}
		request.Object = &unstructured.Unstructured{}
		request.Object.SetNamespace(object.Namespace)
		request.Object.SetLabels(object.Labels)
		if result := webhook.Match(ctx, &request); result.Answer != admissionmatch.No && best.Answer != admissionmatch.Yes {
			best = result
		}
	}
	return best
}
