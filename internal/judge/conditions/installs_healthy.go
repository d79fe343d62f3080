package conditions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
	"github.com/bootreport/bootreport/internal/phrase"
)

// judgeInstalls sets InstallsHealthy. A latched gate has it only if it asks for it, since it changes with the whole cluster.
func (j *Judgement) judgeInstalls() {
	const name = v1alpha1.ConditionInstallsHealthy
	switch was, isRequired := j.was(name), j.GatesOn(name); {
	case !isRequired && (j.IsLatchedGate() || j.Workloads == nil):
		meta.RemoveStatusCondition(&j.Status.Conditions, name)
	case j.IsReadingInstalls() && was != nil && (!isRequired || !verdictOf(was).isTrue()):
		j.set(name, verdictOf(was))
	case isRequired:
		j.setGate(name, j.installsHealthy())
	default:
		j.set(name, j.installsHealthy()) // Nothing waits for it, so it is not worth a resync.
	}
}

// Installs walks the graph, once and only if a report needs that. It is nil while there is no graph to trust.
func (j *Judgement) Installs() *waitgraph.Verdict {
	if j.installs != nil || j.Workloads == nil || j.states[evidence.Workloads].state == unavailable || j.IsReadingInstalls() {
		return j.installs
	}
	j.installs = j.Workloads.Judge(waitgraph.View{Now: j.ClusterNow, Report: j.Name, Steady: j.Generation > 0})
	if expires := j.installs.Expires; !expires.IsZero() {
		j.Expires = evidence.Earliest(j.Expires, j.onOurClock(expires))
	}
	return j.installs
}

// IsReadingInstalls is true for the first moments of a process. What the report says of installs stands until then.
func (j *Judgement) IsReadingInstalls() bool {
	return j.states[evidence.Workloads].state != unavailable && j.states[evidence.Installs].state == starting
}

func (j *Judgement) installsHealthy() verdict {
	installs := j.Installs()
	if installs != nil && len(installs.Roots) > 0 {
		return conditionFalse(v1alpha1.ReasonStuck, "%s", j.blameRoots(installs.Roots))
	}
	if v, lacks := j.lacking(v1alpha1.ConditionInstallsHealthy); lacks {
		return v
	}
	switch {
	case installs == nil:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Logs do not show installs. Add the saved objects, or run analyze on the cluster.")
	case len(installs.Installing) > 0:
		return conditionUnknown(v1alpha1.ReasonInstalling, "Still installing: %s.", firstOf(installs.Installing))
	case len(j.Workloads.Unplaced) > 0:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "A release that has applied nothing yet may install here: %s. Run analyze without -n.",
			firstOf(j.Workloads.Unplaced))
	case j.Workloads.Saved != nil:
		if lack := j.savedObjectsLack(); lack != "" {
			return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Nothing is seen to be stuck, but %s.", lack)
		}
	}
	return conditionTrue(v1alpha1.ReasonNothingStuck, "No release or workload is stuck, and no first install is under way.")
}

// firstOf names only the first, so that the message does not change with each object that becomes ready.
func firstOf(objects []resource.Key) string {
	if len(objects) == 1 {
		return objects[0].String()
	}
	return objects[0].String() + " and others"
}

// savedObjectsLack says what keeps saved objects from showing that all is well, or is empty.
func (j *Judgement) savedObjectsLack() string {
	workloads := j.Workloads.Workloads
	switch unseen := j.Workloads.UnseenReleases(); {
	case j.lacksObjects:
		return "some saved objects could not be read. Save them again"
	case j.Workloads.Saved.DoubtfulNamespace != "":
		return "Events show a failure in the namespace " + j.Workloads.Saved.DoubtfulNamespace +
			", of which no pod or workload was saved. Either it was deleted, or the objects were saved without -A"
	case len(unseen) > 0:
		return "the releases are not among the saved objects. Add the output of kubectl get " + pluralsOf(unseen) + " -A -o json"
	case !j.Workloads.Saved.HasOwners, slices.ContainsFunc(workloads, func(w *workload.Workload) bool { return w.Basis == workload.FromPodStarts }):
		return "the workloads are not among the saved objects. Add the output of kubectl get deploy,sts,ds,jobs -A -o json"
	}
	return ""
}

func pluralsOf(kinds []string) string {
	var plurals []string
	for _, kind := range kinds {
		row := resource.KindOf(kind)
		plurals = append(plurals, row.Plural+"."+row.Group)
	}
	return strings.Join(plurals, ",")
}

// blameRoots gives the first one with its fix, and names the others.
func (j *Judgement) blameRoots(roots []*waitgraph.Root) string {
	first := j.installs.Describe(roots[0])
	message := phrase.RootWithFix(&first)
	var others []string
	for _, root := range roots[1:] {
		others = append(others, root.Key().String())
	}
	if len(others) > 0 {
		message += " Also stuck: " + listOf(others) + "."
	}
	return message
}

// blameRootOf says what an unready workload is stuck on in the end, if that is another object. It is empty otherwise.
func (j *Judgement) blameRootOf(w *workload.Workload) string {
	if w == nil || j.Installs() == nil {
		return ""
	}
	roots := j.installs.RootsOf(w.Key)
	j.ShutBy = append(j.ShutBy, roots...)
	if len(roots) == 0 || roots[0].Key() == w.Key {
		return ""
	}
	return phrase.RootLead + j.blameRoots(roots)
}

// blameAnyRoot is for something that a gate expects and that does not exist. A release that is stuck may be the one to bring it.
func (j *Judgement) blameAnyRoot() string {
	// Once a latched gate has opened, the rest of the cluster is not worth a write.
	if hasOpened := !j.rearmed && j.Previous.FirstReadyAt != nil; (j.IsLatchedGate() && hasOpened) || j.Installs() == nil {
		return ""
	}
	roots := j.installs.RootsOfReleases()
	if j.ShutBy = append(j.ShutBy, roots...); len(roots) == 0 {
		return ""
	}
	first := j.installs.Describe(roots[0])
	return phrase.LikelyRootLead + strings.TrimSuffix(phrase.Root(&first), ".") + "."
}

// installsSource is the releases and the pods. Without either, an install that fails can look like one that is done.
func installsSource(in *Input) source {
	health := in.Cluster.Health[evidence.Installs]
	health.Working, health.Err = health.Working && in.Cluster.Pods.Working, cmp.Or(health.Err, in.Cluster.Pods.Err)
	return mirrorSource(health, in.Resync.Errors[evidence.Installs], "Releases and pods")
}

// unreadKinds is the blind spot of a chain that ends early.
func (j *Judgement) unreadKinds() blindSpots {
	if j.installs == nil || len(j.installs.Unread) == 0 {
		return nil
	}
	remedy := "Add those objects to the saved ones."
	if j.Cluster != nil {
		remedy = "Grant list and watch on them. For the operator, use a ClusterRole with the label " + v1alpha1.AggregateLabel + "=true."
	}
	message := fmt.Sprintf("A chain ends early, because these kinds cannot be read: %s. %s", phrase.List(j.installs.Unread, 8), remedy)
	return blindSpots{{Reason: v1alpha1.BlindKindsUnreadable, Message: plain(message)}}
}
