// Package controller keeps every report's status, and the checkpoint, in step with an observer.
package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/report"
)

// Reconciler is the one place that writes a status. It has a single worker.
type Reconciler struct {
	cache    client.Reader
	direct   client.Reader
	status   client.SubResourceWriter
	recorder events.EventRecorder
	evidence *evidence
	budget   *budget

	groupings report.Groupings
	reports   map[string]*progress
}

// progress is what is remembered of one report between reconciles.
type progress struct {
	uid types.UID
	// newer is the object as a write or a direct read returned it, until the cache has it too.
	newer *v1alpha1.ClusterBootstrapReport
	// generation is the last one that this process has judged.
	generation int64
	// asked is when a fresh reading was first needed for what is to be written, at generation askedFor.
	asked    time.Time
	askedFor int64
	pacing
}

// writeTimeout is longer than the apiserver's own 34 s, so that a write outlasts a fail-open webhook that hangs.
const writeTimeout = 40 * time.Second

// Reconcile judges one report, and writes its status if that is worth a write now.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object, p, err := r.get(ctx, req.NamespacedName)
	if object == nil {
		return reconcile.Result{}, err
	}
	now := time.Now()
	reading, confirmed := r.evidence.readSince(p.asked, now)
	view := r.evidence.View()
	doubted := confirmed && view.Doubt(reading)
	result := report.Evaluate(report.Input{
		History: view.History, Cluster: &view.Cluster, Unconfirmed: !confirmed,
		Spec: object.Spec, Generation: object.Generation, Previous: object.Status,
		Now: now, MaxBytes: statusBytes(r.evidence.reportCount()), Groupings: &r.groupings,
	})

	// A new generation, and any condition that would turn True, wait for a reading that began after them. What turns
	// False does not wait.
	first := p.generation != object.Generation
	change := classify(&object.Status, &result.Status)
	if !confirmed && (first || result.Withheld) {
		if p.asked.IsZero() {
			p.asked, p.askedFor = now, object.Generation
		}
		r.evidence.requestReading(p.asked)
		if first || change != closing {
			return reconcile.Result{}, nil
		}
	}

	next := result.Expires
	if doubted {
		next = soonest(next, now.Add(time.Second))
	}
	observeConditions(object.Name, result.Status.Conditions)
	if !equality.Semantic.DeepEqual(object.Status, result.Status) {
		if at, wanted := p.schedule(r.budget, change, view.Revision, report.Size(&result.Status), now); wanted && at.After(now) {
			return requeueAt(soonest(next, at)), nil
		} else if wanted && !r.write(ctx, object, result.Status, p, view.Revision) {
			return requeueAt(p.retry), nil
		}
	}
	if !result.Withheld {
		p.generation, p.asked = object.Generation, time.Time{}
	}
	return requeueAt(next), nil
}

// get returns the newest known version of a report, or nil if it is gone.
func (r *Reconciler) get(ctx context.Context, key types.NamespacedName) (*v1alpha1.ClusterBootstrapReport, *progress, error) {
	object := &v1alpha1.ClusterBootstrapReport{}
	if err := r.cache.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil {
		if apierrors.IsNotFound(err) {
			delete(r.reports, key.Name)
			forgetConditions(key.Name)
		}
		return nil, nil, client.IgnoreNotFound(err)
	}
	p := r.reports[key.Name]
	if p == nil || p.uid != object.UID {
		p = &progress{uid: object.UID}
		r.reports[key.Name] = p
	}
	if p.newer != nil && isNewer(p.newer, object) {
		object = p.newer
	} else {
		p.newer = nil
	}
	if p.askedFor != object.Generation {
		p.asked = time.Time{}
	}
	return object, p, nil
}

func isNewer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order > 0
}

func (r *Reconciler) write(ctx context.Context, old *v1alpha1.ClusterBootstrapReport, status v1alpha1.ClusterBootstrapReportStatus,
	p *progress, revision uint64,
) bool {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// The response is decoded into this object, and the status shares its lists with other reports'.
	object := (&v1alpha1.ClusterBootstrapReport{ObjectMeta: old.ObjectMeta, Spec: old.Spec, Status: status}).DeepCopy()
	err := r.status.Update(ctx, object)
	observeWrite("status", report.Size(&status), err)
	if err == nil {
		p.newer = object
		p.wrote(revision, time.Now())
		r.announce(object, old.Status.Conditions)
		return true
	}
	// Whatever the schema refuses in a list must not keep an old verdict in place.
	if apierrors.IsInvalid(err) {
		object.Status = verdictOnly(status)
		if r.status.Update(ctx, object) == nil {
			p.newer = object
			r.announce(object, old.Status.Conditions)
		}
	}
	// The cache's watch can take half a minute to come back after an apiserver restart.
	if fresh := new(v1alpha1.ClusterBootstrapReport); apierrors.IsConflict(err) &&
		r.direct.Get(ctx, client.ObjectKeyFromObject(old), fresh) == nil && fresh.UID == p.uid {
		p.newer, p.retry = fresh, time.Now()
		return false
	}
	p.failed(time.Now())
	if !apierrors.IsNotFound(err) {
		log.FromContext(ctx).Error(err, "Could not write the status; the history is kept and the write will be tried again")
	}
	return false
}

func verdictOnly(s v1alpha1.ClusterBootstrapReportStatus) v1alpha1.ClusterBootstrapReportStatus {
	return v1alpha1.ClusterBootstrapReportStatus{
		ObservedGeneration: s.ObservedGeneration, Conditions: s.Conditions, ArmedAt: s.ArmedAt, FirstReadyAt: s.FirstReadyAt,
		Summary: s.Summary,
		Omitted: v1alpha1.Omitted{Components: s.Summary.Components, WebhookGaps: s.Summary.WebhookGaps, EtcdEpisodes: s.Summary.EtcdEpisodes},
	}
}

func requeueAt(at time.Time) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Until(at), time.Millisecond)}
}

func soonest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
