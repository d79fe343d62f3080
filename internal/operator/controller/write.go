package controller

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/status"
)

// writeTimeout is longer than the apiserver's own 34 s, so that a write outlasts a fail-open webhook that hangs.
const writeTimeout = 40 * time.Second

// writeRecord is a write that succeeded.
type writeRecord struct {
	// stored is what the apiserver kept. sent is the status that was judged, and is nil if the two are the same.
	stored, sent    *reportStatus
	historyRevision uint64
}

func (w *writeRecord) lostFields() bool { return w != nil && w.sent != nil }

// write stores a status, and reports whether that worked. If not, the report's pacing says when to try again.
func (r *reconciler) write(ctx context.Context, out outcome) bool {
	r.writesInFlight.Add(1)
	defer r.writesInFlight.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()

	stored, err := r.updateStatus(ctx, out.object, out.status)
	if apierrors.IsInvalid(err) {
		// Whatever the schema refuses in a list must not keep an old verdict in place.
		log.FromContext(ctx).Error(err, "The status was refused; writing it without its lists")
		stored, err = r.updateStatus(ctx, out.object, withoutLists(out.status))
	}
	if err != nil {
		r.planRetry(ctx, out, err)
		return false
	}

	record := &writeRecord{stored: &stored.Status, historyRevision: out.historyRevision}
	if !equality.Semantic.DeepEqual(&out.status, record.stored) {
		record.sent = new(out.status)
	}
	if record.lostFields() && !out.state.lastWrite.lostFields() {
		log.FromContext(ctx).Info("The apiserver kept only part of the status. Apply the CRD of this version, and restart the operator")
	}
	out.state.lastWrite = record
	out.state.pacing.noteWrite(out.change, r.clock.Now())
	r.reports.remember(stored)
	logConditions(ctx, out.object.Status.Conditions, out.status.Conditions)
	r.announce(stored, out.object.Status.Conditions)
	return true
}

func (r *reconciler) updateStatus(ctx context.Context, old *v1alpha1.ClusterBootstrapReport, next reportStatus,
) (*v1alpha1.ClusterBootstrapReport, error) {
	// The response is decoded into this object, and the status shares its lists with those of other reports.
	object := (&v1alpha1.ClusterBootstrapReport{ObjectMeta: old.ObjectMeta, Spec: old.Spec, Status: next}).DeepCopy()
	err := r.client.Status().Update(ctx, object)
	observeWrite("status", status.Size(&next), err)
	return object, err
}

func (r *reconciler) planRetry(ctx context.Context, out outcome, writeErr error) {
	if apierrors.IsConflict(writeErr) {
		// The watch may be slow to deliver the change that we missed.
		fresh := &v1alpha1.ClusterBootstrapReport{}
		err := r.client.Get(ctx, client.ObjectKeyFromObject(out.object), fresh)
		if err == nil && fresh.UID == out.object.UID && isNewer(fresh, out.object) {
			r.reports.remember(fresh)
			out.state.pacing.retryAt = r.clock.Now()
			return
		}
	}
	out.state.pacing.noteFailure(r.clock.Now())
	if !apierrors.IsNotFound(writeErr) {
		log.FromContext(ctx).Error(writeErr, "Could not write the status; the history is kept and the write will be tried again")
	}
}

func withoutLists(s reportStatus) reportStatus {
	// Without this one, the summary of a latched gate would pass for the cluster's.
	spots := slices.DeleteFunc(slices.Clone(s.Coverage.BlindSpots), func(spot v1alpha1.BlindSpot) bool { return spot.Reason != v1alpha1.BlindOnlyJudgedListed })
	return reportStatus{
		ObservedGeneration: s.ObservedGeneration, LastHandledRequest: s.LastHandledRequest, Conditions: s.Conditions,
		ArmedAt: s.ArmedAt, FirstReadyAt: s.FirstReadyAt, LatchedOn: s.LatchedOn, StallEndedAt: s.StallEndedAt,
		Summary: s.Summary, Coverage: v1alpha1.Coverage{BlindSpots: spots},
		Omitted: v1alpha1.Omitted{
			Components: s.Summary.Components, WebhookGaps: s.Summary.WebhookGaps, EtcdEpisodes: s.Summary.EtcdEpisodes,
			Workloads: s.Omitted.Workloads + int64(len(s.Workloads)), CriticalPath: s.Omitted.CriticalPath + int64(len(s.CriticalPath)),
			Stuck:           s.Omitted.Stuck + int64(len(s.Stuck)),
			Webhooks:        s.Omitted.Webhooks + int64(len(s.Webhooks)),
			WebhookDowntime: s.Omitted.WebhookDowntime + int64(len(s.WebhookDowntime)),
		},
	}
}
