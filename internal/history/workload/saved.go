package workload

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Saved gathers objects from files, in any order.
type Saved struct {
	owners map[resource.Key]*Owner
	pods   map[resource.Key]*Pod
	// podLabels are those of a pod of each workload, in case the workload itself was not saved.
	podLabels map[resource.Key]labels.Set
	// templateLabels are those of a pod of each template.
	templateLabels map[podTemplate]labels.Set
	initNeeds      initNeeds
	others         []Object
	// showsInstalls is true if there is a release or a source among them.
	showsInstalls, hasUnreadyNode bool
	kubelets                      []*evidence.KubeletLog
	// hasPodObjects is true if a pod was saved as an object.
	hasPodObjects bool
	// savedNamespaces are those of the pods and workloads that were saved as objects.
	savedNamespaces map[string]bool
	mentions        *mentions
	// describedPods has the pods that are known only from kubectl describe, also under the key of their workload.
	describedPods map[resource.Key]*Pod
	Contents
}

// Contents says what the files hold.
type Contents struct {
	// HasOwners is true if there is a Deployment, StatefulSet, DaemonSet or Job.
	HasEvents, HasOwners bool
	// HasAges is true if some times come from the ages in kubectl's text, and HasDescribedPods if some pods come from that text.
	HasAges, HasDescribedPods bool
	// HasInferredPods is true if some pods or workloads are known only from Events, or from the table of kubectl get pods.
	HasInferredPods bool
	// HasLoggedPods is true if some are known only from a kubelet's log.
	HasLoggedPods bool
	// DoubtfulNamespace has a failure in its Events, and was either not saved or is empty now. It is the first such, if any.
	DoubtfulNamespace string
	// Incomplete is true if some objects could not be read.
	Incomplete bool
	// End is the latest time in them.
	End time.Time
}

// NewSaved returns an empty set.
func NewSaved() *Saved {
	return &Saved{
		owners: map[resource.Key]*Owner{}, pods: map[resource.Key]*Pod{}, initNeeds: initNeeds{},
		podLabels: map[resource.Key]labels.Set{}, templateLabels: map[podTemplate]labels.Set{},
		mentions: newMentions(), describedPods: map[resource.Key]*Pod{}, savedNamespaces: map[string]bool{},
	}
}

// Add takes any object, and reports whether it is of use.
func (s *Saved) Add(object SavedObject) (useful bool, err error) {
	kind := object.GroupVersionKind().GroupKind()
	read := savedKinds[kind]
	if read == nil && resource.Reads(kind) {
		read = readResource
	}
	if read == nil {
		return false, nil
	}
	kept, err := read(s, object)
	switch o := kept.(type) {
	case *Pod:
		s.hasPodObjects, s.savedNamespaces[o.Workload.Namespace] = true, true
	case *Owner:
		s.savedNamespaces[o.Namespace] = true
	}
	return s.add(kept) || (err == nil && kind.Kind == "Event"), err
}

// add reports whether what is kept of an object is of use by itself.
func (s *Saved) add(kept Object) (useful bool) {
	switch o := kept.(type) {
	case nil:
	case *Owner:
		s.owners[o.Key], s.HasOwners = o, true
		s.End = evidence.Latest(s.End, o.Created, o.FinishedAt, o.ChangedAt, o.FailedAt)
	case *Pod:
		s.pods[o.key()] = o
		s.End = evidence.Latest(s.End, o.Created, o.Scheduled, o.ReadySince, o.unreadySince)
		for _, c := range o.Containers {
			s.End = evidence.Latest(s.End, c.FirstStart, c.LastStart, c.Finished)
		}
	case *resource.Resource:
		role := resource.KindOf(o.Kind).Role
		isInstall, isUnreadyNode := role == resource.Release || role == resource.Source, o.Kind == resource.KindNode && o.State == resource.Working
		s.others, s.showsInstalls, s.hasUnreadyNode = append(s.others, o), s.showsInstalls || isInstall, s.hasUnreadyNode || isUnreadyNode
		s.End = evidence.Latest(s.End, o.Created, o.Since)
		return isInstall || isUnreadyNode
	default:
		s.others = append(s.others, o)
	}
	return kept != nil
}

// Snapshot judges the objects as of their latest time. It returns nil if they show no workload, no release and no
// pod or node that is not ready.
func (s *Saved) Snapshot() *Snapshot {
	s.addKubeletLogs()
	s.inferPods()
	s.inferFailedOwners()
	s.inferFailedReleases()
	s.addOwnersOfPods()
	r := NewRecorder()
	for _, owner := range s.owners {
		r.Set(owner, s.End)
	}
	for _, pod := range s.pods {
		r.Set(pod, s.End)
	}
	for _, object := range s.others {
		r.Set(object, s.End)
	}
	snapshot, _ := r.Step(s.End, ListedAll)
	snapshot.IsExcerpt = s.HasDescribedPods || s.HasInferredPods || s.HasLoggedPods
	if len(s.owners) == 0 && len(snapshot.StrayPods) == 0 && !s.showsInstalls && !s.hasUnreadyNode {
		return nil
	}
	return snapshot
}

// cronJobSuffix is the scheduled time with which a CronJob names its Jobs: in minutes since 1970, or up to Kubernetes 1.20 in
// seconds. It must not match a date such as 20260301, which installers put in the names of their own Jobs.
var cronJobSuffix = regexp.MustCompile(`-(?:(?:2[6-9]|[34]\d)\d{6}|1[4-6]\d{7}0)$`)

func isOfCronJob(key resource.Key) bool {
	return key.Kind == resource.KindJob && cronJobSuffix.MatchString(key.Name)
}

// addOwnersOfPods infers the workloads that were not saved from their pods, and from the Events of rejected pods.
func (s *Saved) addOwnersOfPods() {
	byWorkload := map[resource.Key][]*Pod{}
	for _, pod := range s.pods {
		key := pod.Workload
		if s.owners[key] == nil && key.Kind != resource.KindPod && !isOfCronJob(key) {
			byWorkload[key] = append(byWorkload[key], pod)
		}
	}
	// Where workloads were saved, one that is not among them has been deleted.
	onlyPods := !s.HasOwners && s.hasPodObjects
	for key, pods := range byWorkload {
		s.owners[key] = ownerOf(key, s.podLabels[key], pods)
	}
	for _, object := range s.others {
		ev, isEvent := object.(*Event)
		if !isEvent || ev.Kind != podRejected {
			continue
		}
		if s.owners[ev.About] == nil && onlyPods {
			s.owners[ev.About] = &Owner{Identity: Identity{Key: ev.About}, Basis: FromPods, Unfinished: notCreated}
		}
		if owner := s.owners[ev.About]; owner != nil && owner.Basis != FromOwner {
			owner.Created = evidence.Earliest(owner.Created, ev.First)
		}
	}
}

func ownerOf(key resource.Key, podLabels labels.Set, pods []*Pod) *Owner {
	owner := &Owner{Identity: Identity{Key: key, Hints: evidence.HintsOf(podLabels, nil)}, PodLabels: podLabels, Basis: FromPods}
	failed := func(c Container) bool { return c.Waiting != nil }
	awaited, done := false, false
	for _, pod := range pods {
		owner.Created = evidence.Earliest(owner.Created, pod.Created)
		switch {
		case !pod.doneAt().IsZero() && !slices.ContainsFunc(pod.Containers, failed):
			done = true
		case !pod.Over, pod.isMarkedUnready() && key.Kind == resource.KindStatefulSet:
			awaited = true
		}
	}
	if awaited || !done {
		owner.Unfinished = notReady
	}
	return owner
}
