package waitgraph

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// addStarts adds what counts although nothing may wait for it: unready releases and workloads, pods that fail, and dead kubelets.
func (b *builder) addStarts() {
	var used map[resource.Key]bool
	// Without the workloads, nothing shows that the cluster can do without a node.
	nodesCount := b.isSaved && !slices.ContainsFunc(b.Workloads, func(w *workload.Workload) bool { return w.Basis == workload.FromOwner })
	for _, r := range b.unready {
		switch role := resource.KindOf(r.Kind).Role; {
		case r.State == resource.Suspended:
		case role == resource.Release, r.Failure != nil && r.Failure.Cause == v1alpha1.StuckKubeletExits:
			b.resourceNode(r).counts = true
		case nodesCount && r.Kind == resource.KindNode && r.State == resource.Working:
			b.resourceNode(b.firstAlike(r)).counts = true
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
			used[source] = used[source] || (r.IsRelease() && r.State != resource.Gone)
		}
	}
	return used
}

func (b *builder) countsByItself(w *workload.Workload) bool {
	switch {
	case w.Steady.State == v1alpha1.WorkloadReady, w.Idle, w.Basis == workload.FromPodStarts && !w.Steady.Fails:
		return false
	case w.Report != "" && isOnlyWaiting(w):
		report := b.Resources[reportKey(w.Report)]
		return report == nil || report.State != resource.Ready
	case w.Steady.Fails:
		return !b.installWentOnAfter(w)
	case w.Kind == resource.KindPod, w.Kind == resource.KindJob && w.Steady.Wait == workload.Queued:
		return false // Pods of pipelines and queues come and go all day.
	}
	return isFirstInstall(w) || w.Links != nil || w.LacksPods
}

func isFirstInstall(w *workload.Workload) bool { return !w.Created().IsZero() && w.Install.Open() }

// jobHistory has the latest start of any workload, of one in each release, and of a complete Job in each series.
type jobHistory struct {
	latest    time.Time
	inRelease map[resource.Key]time.Time
	inSeries  map[resource.Key]time.Time
}

// runSuffix is a revision, a hash or a generated ending, by which a Job that is run again gets a new name.
var runSuffix = regexp.MustCompile(`-([a-z]?\d[\w.-]*|[0-9a-f]{7,}|[bcdfghj-np-tv-xz2-9]{5})$`)

func seriesOf(job *workload.Workload) resource.Key {
	return resource.Key{Namespace: job.Namespace, Name: runSuffix.ReplaceAllString(job.Name, "")}
}

// installOf returns the release of a workload, also one of plain Helm. Its name is empty if there is none.
func (b *builder) installOf(w *workload.Workload) resource.Key {
	return cmp.Or(b.ReleaseOf(w), resource.Key{Namespace: w.Namespace, Name: cmp.Or(w.Hints.Release, w.Hints.Instance)})
}

func (b *builder) historyOfJobs() *jobHistory {
	h := &jobHistory{inRelease: map[resource.Key]time.Time{}, inSeries: map[resource.Key]time.Time{}}
	for _, w := range b.Workloads {
		began := evidence.Latest(w.CreatedAt, w.Rollout.From)
		h.latest = evidence.Latest(h.latest, began)
		if release := b.installOf(w); release.Name != "" {
			h.inRelease[release] = evidence.Latest(h.inRelease[release], began)
		}
		if w.Kind == resource.KindJob && w.Steady.State == v1alpha1.WorkloadReady {
			h.inSeries[seriesOf(w)] = evidence.Latest(h.inSeries[seriesOf(w)], began)
		}
	}
	return h
}

// installWentOnAfter reports whether a workload is a Job that has failed for good, after which the install went on.
func (b *builder) installWentOnAfter(job *workload.Workload) bool {
	if job.FailedAt.IsZero() {
		return false
	}
	if b.jobs == nil {
		b.jobs = b.historyOfJobs()
	}
	// oneCommand is how long one command may take to create its objects.
	const oneCommand = 5 * time.Second
	switch release := b.Resources[b.ReleaseOf(job)]; {
	case b.jobs.inSeries[seriesOf(job)].After(job.CreatedAt.Add(oneCommand)):
		return true
	case job.IsHook() && release != nil && release.State != resource.Gone:
		// A reconciliation makes it unready for a moment.
		return release.State == resource.Ready || (release.Failure == nil && !release.IsFirstInstall() && job.FailedAt.Before(release.Since))
	case job.IsHook(), job.Hints.Release != "", !job.Release.IsZero():
		return b.jobs.inRelease[b.installOf(job)].After(job.FailedAt)
	}
	return b.jobs.latest.After(job.CreatedAt.Add(oneCommand))
}
