package workload

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// In a rollout with no room to spare, each new pod is refused until an old one has gone. That is no failure.

var waitsForOldPod = Wait{
	Cause: v1alpha1.WaitUnschedulable, Subcause: v1alpha1.SubPodTerminating, Detail: "a new pod waits for the place of one that is terminating",
}

// terminationSlack is for the kubelet to remove a pod, and for the scheduler or the volume's controller to try again.
const terminationSlack = 30 * time.Second

// needsAPlace reports whether the wait could end by another pod's going.
func (w Wait) needsAPlace() bool {
	return w.Subcause == v1alpha1.SubNoRoom && w.Cause == v1alpha1.WaitUnschedulable ||
		w.Subcause == v1alpha1.SubPodConflict || w.Subcause == v1alpha1.SubVolumeInUse
}

// oldPodsGoneBy is when the terminating pods of a workload should all have made way. It is zero if there have been none.
func (e *entry) oldPodsGoneBy() time.Time {
	last := e.placeFreedAt
	for _, pod := range e.pods {
		if pod.Node != "" && !pod.isMarkedUnready() {
			last = evidence.Latest(last, pod.deleteBy)
		}
	}
	if last.IsZero() {
		return last
	}
	return last.Add(terminationSlack)
}

// hasLongLackedAPlace reports whether the workload is blocked on that already. Not every pod that goes frees what it needs, so it stays
// blocked until its pod has a place.
func (e *entry) hasLongLackedAPlace(now time.Time) bool {
	return e.shown != nil && e.shown.Now.Fails && e.shown.Now.needsAPlace() && now.Sub(e.shown.Since) > terminationSlack
}
