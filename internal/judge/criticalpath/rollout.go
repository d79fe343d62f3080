package criticalpath

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// rolledOut makes a moment for each phase of a rollout, and returns the last.
func (b *builder) rolledOut(p *part) *moment {
	cursor, needs := b.created(p), &p.attempt.Needs
	track := b.outages.Refine(p.attempt.Track, p.attempt.End())
	for phase, to := range track.Until(p.end) {
		switch {
		case phase.Cause == v1alpha1.WaitMissingObject && !phase.On.IsZero():
			track = b.explainMissingObject(track, phase, to)
		case phase.Cause == v1alpha1.WaitVolume:
			track = b.explainVolumeWait(track, phase, to, needs.Claims)
		case phase.Cause == v1alpha1.WaitRetryBackoff && phase.Webhook != "":
			track = b.extendWebhookFailure(track, phase.From, to)
		case phase.Cause == v1alpha1.WaitJob:
			track = b.explainPollingJob(track, p, phase.From, to)
		}
	}
	awaited := map[v1alpha1.WaitCause][]*part{v1alpha1.WaitInitContainer: b.awaitedByInit(p), v1alpha1.WaitJob: b.allNamed(needs.Polled, p)}
	var troubleFrom *moment
	for phase, to := range track.Until(p.end) {
		others := awaited[phase.Cause]
		m := &moment{at: to, after: cursor, wait: phase.Wait, workload: p.workload, awaits: b.awaiting(others, to)}
		// If it ran on long after all of those, it did work of its own, or waited for something else.
		if last := lastAt(nil, m.awaits); last.After(cursor.at) && to.Sub(last) <= lastPoll {
			m.wait.On = others[slices.IndexFunc(others, func(other *part) bool { return other.ready != nil && other.ready.at.Equal(last) })].Key
		}
		switch {
		case phase.Cause == v1alpha1.WaitRetryBackoff:
			m.timerFrom = troubleFrom
		case isPolled(phase.Wait):
			m.isGuess = phase.Cause == v1alpha1.WaitWebhook
		case phase.Cause == v1alpha1.WaitMissingObject, phase.Cause == v1alpha1.WaitVolume, phase.Cause == v1alpha1.WaitWebhook:
			m.awaits = b.arrivalOf(phase.On, to)
		}
		if !phase.Fails {
			troubleFrom = nil
		} else if troubleFrom == nil {
			troubleFrom = cursor
		}
		cursor = b.add(m)
	}
	if cursor.workload != p.workload {
		cursor = b.add(&moment{at: p.end, after: cursor, wait: track.Last(), workload: p.workload})
	}
	return cursor
}

func (b *builder) awaitedByInit(p *part) []*part {
	needs := &p.attempt.Needs
	awaited := b.allNamed(slices.Concat(needs.Awaited, needs.Hosts), p)
	for _, selection := range needs.AwaitedPods {
		awaited = append(awaited, b.partsSelected(selection)...)
	}
	return slices.DeleteFunc(awaited, func(other *part) bool { return other.Key == p.Key })
}

// allNamed leaves out reports, which explainPollingJob deals with.
func (b *builder) allNamed(keys []resource.Key, waiter *part) (named []*part) {
	for _, key := range keys {
		if key.Kind != v1alpha1.Kind || waiter.Kind != resource.KindJob {
			named = append(named, b.partsNamed(key)...)
		}
	}
	return named
}

// explainMissingObject names what kept a Secret from being made, and keeps the kubelet's last pause apart from that.
func (b *builder) explainMissingObject(track workload.Track, phase workload.Phase, to time.Time) workload.Track {
	provider, isKnown := b.providers[phase.On]
	if !isKnown {
		return track
	}
	roots, madeAt := b.rootsOf(provider, phase.From, to, 0)
	track = withRoots(track, phase.Wait, roots, evidence.Earliest(madeAt, to))
	if !madeAt.After(phase.From) {
		return track
	}
	return track.With(madeAt, to, workload.Wait{
		Cause: v1alpha1.WaitRetryBackoff, Timer: v1alpha1.TimerKubeletRetry, On: phase.On,
		Detail: phase.On.String() + " had been made, but the kubelet had not tried again",
	})
}

// extendWebhookFailure lets a webhook's failure last until its server was ready, where no probe has seen it recover.
func (b *builder) extendWebhookFailure(track workload.Track, backOffFrom, to time.Time) workload.Track {
	failing := track.At(backOffFrom.Add(-time.Nanosecond))
	for _, server := range b.partsNamed(failing.On) {
		if failing.Cause == v1alpha1.WaitWebhook && server.end.After(backOffFrom) && server.end.Before(to) {
			return track.With(backOffFrom, server.end, failing)
		}
	}
	return track
}

// explainVolumeWait names the claim that had trouble. No status says when one was bound.
func (b *builder) explainVolumeWait(track workload.Track, phase workload.Phase, to time.Time, claims []resource.Key) workload.Track {
	i := slices.IndexFunc(claims, func(key resource.Key) bool {
		claim := b.graph.Resources[key]
		return claim != nil && (len(claim.Install.Setbacks) > 0 || claim.ReadyAt.IsZero() || claim.Created.After(phase.From.Add(slack)))
	})
	switch {
	case i >= 0:
		roots, _ := b.rootsOf(claims[i], phase.From, to, 0)
		return withRoots(track, phase.Wait, roots, to)
	case len(claims) == 1:
		phase.On = claims[0]
		return track.With(phase.From, to, phase.Wait)
	}
	return track
}

// withRoots keeps the cause of a pod's wait, and adds the objects behind it.
func withRoots(track workload.Track, wait workload.Wait, roots workload.Track, to time.Time) workload.Track {
	for root, end := range roots.Until(to) {
		named := wait
		named.On, named.Subcause, named.Detail = root.On, root.Subcause, root.Detail
		if !wait.On.IsZero() {
			named.Detail = wait.Detail + ", because " + root.Detail
		}
		track = track.With(root.From, end, named)
	}
	return track
}

// lastPoll is the longest that a container may take to notice that its wait is over, and to end.
const lastPoll = 20 * time.Second

// explainPollingJob passes the blame on from a Job that only waited for a report or a webhook.
func (b *builder) explainPollingJob(track workload.Track, job *part, from, to time.Time) workload.Track {
	for _, gate := range b.gates {
		opened := evidence.Earliest(gate.OpenedAt, to)
		if wait := behind(gate.Name); slices.Contains(job.attempt.Needs.Polled, wait.On) && gate.ArmedAt.Before(to) && opened.After(from) {
			track = track.With(from, opened, wait)
		}
	}
	// Only the timing shows a wait for a webhook: the Job is installed with it, and ends as soon as that works.
	for _, o := range b.outages {
		end := evidence.Earliest(o.To, to)
		if o.Service.Namespace == job.Namespace && o.From.Before(from.Add(lastPoll)) && end.Sub(from) > workload.MaxUnexplained && !to.After(end.Add(lastPoll)) {
			track = track.With(from, end, workload.Wait{
				Cause: v1alpha1.WaitWebhook, On: o.Service, Detail: "the Job ran until webhook " + o.Webhook + " worked",
			})
		}
	}
	return track
}

// isPolled reports whether a workload's wait is one that explainPollingJob has found.
func isPolled(wait workload.Wait) bool {
	return wait.Cause == v1alpha1.WaitGate || (wait.Cause == v1alpha1.WaitWebhook && wait.Webhook == "" && !wait.Fails)
}
