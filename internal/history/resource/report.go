package resource

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

var objectInMessage = regexp.MustCompile(`\b([A-Z]\w+)/(?:([a-z0-9-]+)/)?(\w(?:[\w.-]*\w)?)`)

// readReport takes what a ClusterBootstrapReport waits for from its message, which names the workload. The root at its end is
// left out: the graph finds that itself, and it may be only a guess.
func readReport(r *Resource, f fields) {
	var spec v1alpha1.ClusterBootstrapReportSpec
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(f.part("spec"), &spec)
	// A report that expects nothing is an overview, for which no installer waits.
	if armedAt := f.time("status.armedAt"); err == nil && spec.Expects() && !armedAt.IsZero() {
		r.Gate = &Gate{Name: r.Name, ArmedAt: armedAt, OpenedAt: f.time("status.firstReadyAt")}
	}
	r.AwaitsInstalls = slices.Contains(spec.ReadyWhen, v1alpha1.ConditionInstallsHealthy)
	if r.State != Working {
		return
	}
	const maxMessage = 300
	all := conditionsOf(f)
	ready := all.find("Ready")
	message := phrase.WithoutRoot(ready.message)
	r.Failure = nil
	r.Delay = delay(v1alpha1.StuckGateShut, "is shut ("+ready.reason+"): "+phrase.Plain(message, maxMessage), LongPatience/2)
	if all.find("Stalled").status == "True" {
		r.Delay.Patience = 0
	}
	if ready.reason == v1alpha1.ReasonStabilizing && spec.StableFor != nil {
		r.Delay.Patience += spec.StableFor.Duration
	}
	for _, found := range objectInMessage.FindAllStringSubmatch(message, maxLinks) {
		r.References = appendKey(r.References, KeyOf(found[1], found[2], found[3]))
	}
}
