package workload

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Owner is a Deployment, StatefulSet, DaemonSet or Job.
type Owner struct {
	Identity
	// Parent is the object that controls it, as an operator's resource does.
	Parent     resource.Key
	Created    time.Time
	Generation int64
	// PodLabels and TemplateHash are from its pod template.
	PodLabels    labels.Set
	TemplateHash uint64
	Basis        Basis

	// Unfinished says why it is not rolled out, and is empty if it is. The rules are those of kstatus, but a Job must be
	// complete, and a StatefulSet with OnDelete must have its pods ready.
	Unfinished string
	// RollingOut is true while its pods are being replaced or first started, as opposed to being short of one.
	RollingOut bool
	// NoNodes is true for a DaemonSet that is rolled out only because it has no node to run on.
	NoNodes bool
	// NoPods is true if it is scaled to zero, and Idle if nothing is meant to happen to it.
	NoPods, Idle bool
	// Polled is what a Job's command waits for.
	Polled []resource.Key
	// DependencyPoll is the --requeue-dependency of one of Flux's controllers, or zero.
	DependencyPoll time.Duration
	// Overdue is true if its controller has reported a failure.
	Overdue bool
	// FinishedAt is the earliest time at which its status shows it rolled out, and ChangedAt the latest. Either can be zero.
	FinishedAt, ChangedAt time.Time
	// FailedAt is when a Job failed for good.
	FailedAt time.Time

	// minReady is how long a StatefulSet's pod must be ready before the next one is created.
	minReady time.Duration
	// podSettings are the fields of its spec, besides the template, whose change can start or stop a pod.
	podSettings string
	// ifObserved is set while its controller has not seen the latest generation. It is what the status shows otherwise.
	ifObserved *Owner
}

// wantsSamePods reports whether the change from another version of the object leaves its pods alone.
func (o *Owner) wantsSamePods(other *Owner) bool {
	return o.TemplateHash == other.TemplateHash && o.podSettings == other.podSettings
}

// after returns the owner as it is to be judged, given its last version. A new generation that wants the same pods, as
// after a change to an annotation, does not make the status out of date.
func (o *Owner) after(last *Owner) *Owner {
	// After a break in the watch, a generation that was not seen may have begun a rollout.
	if o.ifObserved != nil && last != nil && last.ifObserved == nil && o.Generation-last.Generation <= 1 && o.wantsSamePods(last) {
		return o.ifObserved
	}
	return o
}

// keepOwner reads an object whose status may be stale, which means that it was written for an earlier generation.
func keepOwner[T any](object T, stale bool, read func(object T, stale bool) *Owner) *Owner {
	o := read(object, stale)
	if stale {
		o.ifObserved = read(object, false)
	}
	return o
}

// Identity says which workload it is, and where it comes from.
type Identity struct {
	resource.Key
	UID   types.UID      `json:"uid,omitempty"`
	Hints evidence.Hints `json:"hints,omitzero"`
	resource.Origin
}

// Basis is the evidence from which an Owner is known.
type Basis int

// The values of Basis.
const (
	FromOwner Basis = iota
	// FromPods cannot show that all pods are there.
	FromPods
	// FromPodStarts shows only that some pods were started. That is all that a kubelet's log or Events say.
	FromPodStarts
	// FromEvents is for a Job that was deleted before anything watched. Its success must count for no verdict.
	FromEvents
)

// These have no counts, which would make each pod of a large rollout a new message and a write.
const (
	beingDeleted = "it is being deleted"
	notObserved  = "its controller has not seen the latest spec"
	notCreated   = "some pods have not been created"
	notUpdated   = "some pods have not been updated"
	oldRemain    = "old pods are still running"
	notReady     = "some pods are not ready"
	notComplete  = "it is not complete"
)

// unmet is one condition of a rollout, and whether it does not hold.
type unmet struct {
	applies bool
	why     string
}

func newOwner(kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec, rules ...unmet) *Owner {
	hash := fnv.New64a()
	encoded, _ := template.Marshal() // Generated code, which cannot fail. It sorts maps.
	_, _ = hash.Write(encoded)
	o := &Owner{
		Identity: Identity{
			Key: resource.KeyOf(kind, meta.Namespace, meta.Name), UID: meta.UID,
			Hints: evidence.HintsOf(meta.Labels, meta.Annotations), Origin: resource.OriginOf(meta.Labels, meta.Annotations),
		},
		Parent: ownerKey(meta), Created: utc(meta.CreationTimestamp), Generation: meta.Generation, PodLabels: template.Labels, TemplateHash: hash.Sum64(),
	}
	if meta.DeletionTimestamp != nil {
		o.Unfinished, o.Idle = beingDeleted, true
	}
	for _, rule := range rules {
		if rule.applies {
			o.Unfinished = cmp.Or(o.Unfinished, rule.why)
		}
	}
	return o
}

// KeepDeployment returns an *Owner.
func KeepDeployment(d *appsv1.Deployment) Object {
	return keepOwner(d, d.Status.ObservedGeneration != d.Generation, readDeployment)
}

func readDeployment(d *appsv1.Deployment, stale bool) *Owner {
	var progressing, available appsv1.DeploymentCondition
	for _, c := range d.Status.Conditions {
		switch c.Type {
		case appsv1.DeploymentProgressing:
			progressing = c
		case appsv1.DeploymentAvailable:
			available = c
		}
	}
	want, s := ptr.Deref(d.Spec.Replicas, 1), &d.Status
	// Without a deadline the controller keeps no Progressing condition.
	noDeadline := ptr.Deref(d.Spec.ProgressDeadlineSeconds, math.MaxInt32) == math.MaxInt32
	complete := progressing.Reason == "NewReplicaSetAvailable"
	o := newOwner(resource.KindDeployment, &d.ObjectMeta, &d.Spec.Template,
		unmet{stale, notObserved},
		unmet{s.Replicas < want, notCreated},
		unmet{s.UpdatedReplicas < want, notUpdated},
		unmet{s.Replicas > want, oldRemain},
		unmet{s.AvailableReplicas < s.UpdatedReplicas || s.ReadyReplicas < want, notReady},
		unmet{!complete && !noDeadline && !d.Spec.Paused || available.Status != corev1.ConditionTrue, notReady},
	)
	o.NoPods, o.Idle, o.podSettings = want == 0, o.Idle || d.Spec.Paused, fmt.Sprint(want, d.Spec.Paused)
	for _, c := range d.Spec.Template.Spec.Containers {
		for _, argument := range c.Args {
			if value, isPoll := strings.CutPrefix(argument, "--requeue-dependency="); isPoll {
				poll, _ := time.ParseDuration(value) // The controller would not start with a bad one.
				o.DependencyPoll = max(poll, 0)
			}
		}
	}
	o.Overdue = !stale && progressing.Reason == "ProgressDeadlineExceeded"
	// A rollout that is overdue but has replaced every pod will change nothing more.
	underWay := progressing.Status == corev1.ConditionTrue && !complete
	o.RollingOut = o.Unfinished != "" && !d.Spec.Paused && (stale || s.Replicas > s.UpdatedReplicas || underWay)

	if available.Status == corev1.ConditionTrue {
		o.ChangedAt = utc(available.LastTransitionTime)
	}
	if complete {
		o.FinishedAt = utc(progressing.LastUpdateTime)
	}
	// After a second rollout, Progressing tells only of that one.
	if revision := d.Annotations["deployment.kubernetes.io/revision"]; revision != "" && revision != "1" && o.ChangedAt.After(o.Created) {
		o.FinishedAt, o.ChangedAt = evidence.Earliest(o.FinishedAt, o.ChangedAt), evidence.Latest(o.FinishedAt, o.ChangedAt)
	}
	return o
}

// KeepStatefulSet returns an *Owner.
func KeepStatefulSet(set *appsv1.StatefulSet) Object {
	return keepOwner(set, set.Status.ObservedGeneration != set.Generation, readStatefulSet)
}

func readStatefulSet(set *appsv1.StatefulSet, stale bool) *Owner {
	want, s, strategy := ptr.Deref(set.Spec.Replicas, 1), &set.Status, &set.Spec.UpdateStrategy
	partition := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	var outdated bool
	switch {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
	case strategy.RollingUpdate != nil:
		outdated = s.UpdatedReplicas < want-partition
	default:
		outdated = s.CurrentReplicas < want || s.CurrentRevision != s.UpdateRevision
	}
	o := newOwner(resource.KindStatefulSet, &set.ObjectMeta, &set.Spec.Template,
		unmet{stale, notObserved},
		unmet{s.Replicas < want, notCreated},
		unmet{outdated, notUpdated},
		unmet{s.ReadyReplicas < want, notReady},
		unmet{s.Replicas > want, oldRemain},
	)
	o.NoPods, o.podSettings = want == 0, fmt.Sprint(want, strategy.Type, partition, ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}))
	o.minReady = time.Duration(set.Spec.MinReadySeconds) * time.Second
	// In a rollback the two revisions are the same, and only the count shows the pods of the one in between.
	o.RollingOut = stale || (outdated && (s.CurrentRevision != s.UpdateRevision || s.UpdatedReplicas < s.Replicas))
	return o
}

// KeepDaemonSet returns an *Owner.
func KeepDaemonSet(set *appsv1.DaemonSet) Object {
	return keepOwner(set, set.Status.ObservedGeneration != set.Generation, readDaemonSet)
}

func readDaemonSet(set *appsv1.DaemonSet, stale bool) *Owner {
	want, s := set.Status.DesiredNumberScheduled, &set.Status
	o := newOwner(resource.KindDaemonSet, &set.ObjectMeta, &set.Spec.Template,
		unmet{stale, notObserved},
		unmet{s.CurrentNumberScheduled < want, notCreated},
		unmet{s.UpdatedNumberScheduled < want, notUpdated},
		unmet{s.NumberAvailable < want || s.NumberReady < want, notReady},
	)
	o.NoNodes, o.podSettings = want == 0 && !stale, string(set.Spec.UpdateStrategy.Type)
	replaces := set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	o.RollingOut = stale || (replaces && s.UpdatedNumberScheduled < s.CurrentNumberScheduled)
	return o
}

// KeepJob returns an *Owner, or nil for the Job of a CronJob: those come for ever, and no install waits for one.
func KeepJob(job *batchv1.Job) Object {
	if controller := metav1.GetControllerOfNoCopy(job); controller != nil && controller.Kind == "CronJob" {
		return nil
	}
	holding := map[batchv1.JobConditionType]batchv1.JobCondition{}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			holding[c.Type] = c
		}
	}
	complete, isComplete := holding[batchv1.JobComplete]
	failed, hasFailed := holding[batchv1.JobFailed]
	if !hasFailed {
		failed, hasFailed = holding[batchv1.JobFailureTarget] // Failed follows once its pods have ended.
	}
	o := newOwner(resource.KindJob, &job.ObjectMeta, &job.Spec.Template,
		unmet{hasFailed, "it has failed (" + name(failed.Reason) + ")"},
		unmet{ptr.Deref(job.Spec.Suspend, false), "it is suspended"},
		unmet{!isComplete, notComplete},
	)
	if isComplete {
		o.Unfinished = "" // Also while it is being deleted, as hooks are.
	}
	o.PodLabels, o.TemplateHash = nil, 0 // It serves no webhook, and has no rollout.
	o.Idle, o.Polled = o.Idle || ptr.Deref(job.Spec.Suspend, false), polledBy(job.Spec.Template.Spec.Containers, job.Namespace)
	o.Overdue, o.FinishedAt, o.FailedAt = hasFailed, utc(complete.LastTransitionTime), utc(failed.LastTransitionTime)
	return o
}
