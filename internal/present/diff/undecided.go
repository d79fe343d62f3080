package diff

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// undecided compares like with like. The last run must be whole, and must show all that a baseline shows. Trouble in it needs a
// baseline that could have shown the same. What no run's kind of evidence shows, such as etcd on a managed cluster, is a caveat.
func undecided(c *Comparison, runs []run) []string {
	out := []string{}
	before, last := runs[:len(runs)-1], runs[len(runs)-1]
	add := func(r run, doubt string) {
		if text := r.name + ": " + doubt; doubt != "" && !slices.Contains(out, text) {
			out = append(out, text)
		}
	}
	// inBaseline adds the first baseline's doubt if each of them has one.
	inBaseline := func(doubt func(*v1alpha1.ClusterBootstrapReport) string) {
		if !slices.ContainsFunc(before, func(r run) bool { return doubt(r.ClusterBootstrapReport) == "" }) {
			add(before[0], doubt(before[0].ClusterBootstrapReport))
		}
	}
	// inLast adds the last run's doubt if some baseline has none.
	inLast := func(doubt func(*v1alpha1.ClusterBootstrapReport) string) {
		if slices.ContainsFunc(before, func(r run) bool { return doubt(r.ClusterBootstrapReport) == "" }) {
			add(last, doubt(last.ClusterBootstrapReport))
		}
	}
	add(last, last.lost())
	inBaseline(finding.Lost)
	inLast(finding.EtcdDoubt)
	if slices.ContainsFunc(runs, func(r run) bool { return !r.savedObjectsAlone() }) {
		add(last, finding.WebhookDoubt(last.ClusterBootstrapReport))
	}
	switch {
	case last.stuck() || !slices.ContainsFunc(runs, run.hasWorkloads):
	case slices.ContainsFunc(runs, func(r run) bool { return !r.judgesOnlyWorkloads() }):
		add(last, finding.InstallsDoubt(last.ClusterBootstrapReport))
	default:
		add(last, last.workloadsDoubt())
	}
	if !last.failed() {
		inLast(finding.ReadyDoubt)
	}

	if blockers := newBlockers(before, last); len(blockers) > 0 && len(c.Regressions) == 0 {
		add(last, blockers[0].Type+" is False, and no baseline shows whether that is new. Add a baseline in which it is known.")
	}
	if slices.ContainsFunc(c.WebhookGaps, func(g Gap) bool { return onlyInLast(g.Runs) }) {
		inBaseline(finding.WebhookDoubt)
	}
	if last.hadOutage() && !slices.ContainsFunc(before, run.hadOutage) {
		inBaseline(finding.Incomplete)
	}
	if last.stalledBadly() && !slices.ContainsFunc(before, run.stalledBadly) {
		inBaseline(finding.EtcdDoubt)
	}
	if !slices.ContainsFunc(before, func(r run) bool { return r.scope() == last.scope() }) {
		add(last, fmt.Sprintf("It is about %s, and no baseline is. Make them with the same -n.", last.scope()))
	}
	if slices.ContainsFunc(runs, run.hasTimes) && !slices.ContainsFunc(before, last.comparesTimeWith) {
		add(last, "Its time cannot be compared with a baseline's. Both need the cluster's first start, or a critical path from record.")
	}
	if command := last.Status.Command; command != nil && command.Ongoing && last.lost() == "" {
		add(last, "Its command was not seen to end. Let record run to its end.")
	}
	if !slices.ContainsFunc(before, func(r run) bool { return !r.cutShort() }) {
		add(last, "Its time cannot be compared, because no baseline's command ran to a good end. Record one that does.")
	}
	return out
}

func onlyInLast[T any](perRun []*T) bool {
	earlier, last := presence(perRun)
	return earlier == 0 && last
}

func (r run) savedObjectsAlone() bool {
	return r.Status.Coverage.To != nil && finding.ObjectsAlone(&r.Status)
}

// hasWorkloads is true if the run is of a kind that shows them, even if they could not be read.
func (r run) hasWorkloads() bool {
	return r.Status.Summary.Workloads > 0 || finding.IsRecording(r.ClusterBootstrapReport) ||
		slices.ContainsFunc(r.Status.Conditions, func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionInstallsHealthy })
}

// judgesOnlyWorkloads is true of a recording without InstallsHealthy. Its roots are its blocked workloads, so two of them are alike.
func (r run) judgesOnlyWorkloads() bool {
	return r.Status.Command != nil && meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionInstallsHealthy) == nil &&
		!r.Status.Coverage.HasBlindSpot(v1alpha1.BlindWorkloadsInvisible)
}

// workloadsDoubt is the doubt that no workload is stuck, for a run that judges only those. Nothing else shows that such a
// recording was cut short.
func (r run) workloadsDoubt() string {
	for _, w := range r.Status.Workloads {
		if w.State == v1alpha1.WorkloadProgressing {
			return w.Name + " was still rolling out when the recording ended. Record a command that waits for it."
		}
	}
	return r.Status.Coverage.BlindSpot(v1alpha1.BlindWorkloadsIncomplete)
}

func (r run) scope() string {
	if namespace := r.Annotations[finding.NamespaceAnnotation]; namespace != "" {
		return "namespace " + namespace
	}
	return "the whole cluster"
}

// hasTimes reports whether the run installed anything that could have taken longer.
func (r run) hasTimes() bool {
	return r.hasPath() || (r.timed() && r.Spec.Since == nil && len(r.Status.Components) > 0)
}

func (r run) comparesTimeWith(other run) bool {
	return r.measure != byPath || (r.timed() && other.timed()) || (r.hasPath() && other.hasPath())
}
