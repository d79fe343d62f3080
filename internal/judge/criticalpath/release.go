package criticalpath

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// releases are the Kustomizations, HelmReleases and Applications in the evidence.
type releases map[workload.Key]workload.Release

// of returns the release of a workload, or the zero key.
func (all releases) of(w *workload.Workload) workload.Key {
	// Before 3.0, Argo CD marks objects only with a label that every Helm chart sets too.
	byLabel := workload.Key{Kind: workload.KindApplication, Name: w.Hints.Instance}
	if _, known := all[byLabel]; known && w.Release == (workload.Key{}) {
		return byLabel
	}
	return w.Release
}

// lineage returns a release, the one that applied it, and so on. Flux's root applies itself.
func (all releases) lineage(key workload.Key) []workload.Key {
	var keys []workload.Key
	for ; key != (workload.Key{}) && !slices.Contains(keys, key); key = all[key].Release {
		keys = append(keys, key)
	}
	return keys
}

// appliedAt returns when the outermost known release around this one was created.
func (all releases) appliedAt(key workload.Key) (at time.Time, known bool) {
	for _, outer := range all.lineage(key) {
		at = evidence.Earliest(at, all[outer].Created)
	}
	_, known = all[key]
	return at, known
}

// dependencies returns what a release and those around it wait for directly.
func (all releases) dependencies(key workload.Key) []workload.Key {
	var keys []workload.Key
	for _, outer := range all.lineage(key) {
		release := all[outer]
		keys = append(keys, release.DependsOn...)
		if release.Release.Kind != workload.KindApplication {
			continue
		}
		// An application of applications syncs them in waves.
		for _, sibling := range all {
			if sibling.Release == release.Release && sibling.Wave < release.Wave {
				keys = append(keys, sibling.Key)
			}
		}
	}
	return keys
}

// neededBy returns all that a release waits for, directly or not.
func (all releases) neededBy(key workload.Key) map[workload.Key]bool {
	needed := map[workload.Key]bool{}
	for queue := all.dependencies(key); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !needed[next] {
			needed[next] = true
			queue = append(queue, all.dependencies(next)...)
		}
	}
	return needed
}

// poll is a stretch in which a dependency was ready, and Flux had not looked again.
type poll struct {
	from, to           time.Time
	waiter, dependency workload.Key
}

// maxPoll is Flux's default of 30 s, and the time that it takes to apply a release.
const maxPoll = 35 * time.Second

// pollsBefore follows dependsOn back from a release that was applied at some time. Each level has a poll of its own, also one
// with no workload.
func (all releases) pollsBefore(key workload.Key, applied time.Time) []poll {
	var polls []poll
	for range len(all) {
		last := all.lastPoll(key, applied)
		if last.from.IsZero() {
			break
		}
		polls, key, applied = append(polls, last), last.dependency, last.from
	}
	return polls
}

func (all releases) lastPoll(key workload.Key, applied time.Time) (last poll) {
	for _, waiter := range all.lineage(key) {
		for _, dependency := range all[waiter].DependsOn {
			ready := all[dependency].ReadyAt
			if ready.After(last.from) && ready.Before(applied) && ready.After(all[waiter].Created) {
				last = poll{ready, evidence.Earliest(applied, ready.Add(maxPoll)), waiter, dependency}
			}
		}
	}
	return last
}
