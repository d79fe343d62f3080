package waitgraph

import (
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// addStarts adds what counts although nothing may wait for it: unready releases and workloads, and pods that fail.
func (b *builder) addStarts() {
	var used map[resource.Key]bool
	for _, r := range b.unready {
		switch role := resource.KindOf(r.Kind).Role; {
		case r.State == resource.Suspended:
		case role == resource.Release:
			b.resourceNode(r).counts = true
		case role == resource.Source && r.Failure != nil:
			if used == nil {
				used = b.usedSources()
			}
			// Its releases stay Ready on the last artifact, but nothing new reaches them.
			if used[r.Key] {
				n := b.resourceNode(r)
				n.counts, n.countsFrom = true, r.Failure.Since.Add(resource.Patience)
			}
		}
	}
	for _, w := range slices.Concat(b.Workloads, b.StrayPods) {
		if b.countsByItself(w) {
			b.workloadNode(w).counts = true
		}
	}
}

func (b *builder) usedSources() map[resource.Key]bool {
	used := map[resource.Key]bool{}
	for _, r := range b.Resources {
		for _, source := range r.Needs {
			used[source] = used[source] || (r.IsRelease() && r.State != resource.Suspended)
		}
	}
	return used
}

func (b *builder) countsByItself(w *workload.Workload) bool {
	switch {
	case w.Steady.State == v1alpha1.WorkloadReady, w.Idle, w.Basis == workload.FromKubelet:
		return false
	case w.Report != "" && b.isOnlyWaiting(w):
		report := b.Resources[reportKey(w.Report)]
		return report == nil || report.State != resource.Ready
	case w.Steady.Fails:
		return !b.isPassedJob(w)
	case w.Kind == resource.KindPod, w.Kind == resource.KindJob && w.Steady.Wait == workload.Queued:
		return false // Pods of pipelines and queues come and go all day.
	}
	return isFirstInstall(w) || w.Links != nil
}

func isFirstInstall(w *workload.Workload) bool { return !w.Created().IsZero() && w.Install.Open() }

// jobHistory has the latest creation of any workload, of one in each namespace, and of a complete Job in each series.
type jobHistory struct {
	latest      time.Time
	inNamespace map[string]time.Time
	inSeries    map[resource.Key]time.Time
}

// seriesOf leaves out the end of a Job's name, which is a revision or a random word for one that is run again.
func seriesOf(job resource.Key) resource.Key {
	if dash := strings.LastIndex(job.Name, "-"); dash > 0 {
		job.Name = job.Name[:dash]
	}
	return job
}

// isPassedJob reports whether a workload is a Job that has failed for good, after which the install went on.
func (b *builder) isPassedJob(job *workload.Workload) bool {
	if job.FailedAt.IsZero() {
		return false
	}
	if b.jobs == nil {
		b.jobs = &jobHistory{inNamespace: map[string]time.Time{}, inSeries: map[resource.Key]time.Time{}}
		for _, w := range b.Workloads {
			began := evidence.Latest(w.CreatedAt, w.Rollout.From)
			b.jobs.latest = evidence.Latest(b.jobs.latest, began)
			b.jobs.inNamespace[w.Namespace] = evidence.Latest(b.jobs.inNamespace[w.Namespace], began)
			if w.Kind == resource.KindJob && w.Steady.State == v1alpha1.WorkloadReady {
				b.jobs.inSeries[seriesOf(w.Key)] = evidence.Latest(b.jobs.inSeries[seriesOf(w.Key)], began)
			}
		}
	}
	// oneCommand is how long one command may take to create its objects.
	const oneCommand = 5 * time.Second
	switch release := b.Resources[b.ReleaseOf(job)]; {
	case b.jobs.inSeries[seriesOf(job.Key)].After(job.CreatedAt.Add(oneCommand)):
		return true
	case release != nil && job.IsHook():
		return release.State == resource.Ready
	case job.IsHook(), job.Hints.Release != "", !job.Release.IsZero():
		return b.jobs.inNamespace[job.Namespace].After(job.FailedAt)
	}
	return b.jobs.latest.After(job.CreatedAt.Add(oneCommand))
}
