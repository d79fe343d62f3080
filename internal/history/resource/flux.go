package resource

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

const kindHelmChart = "HelmChart"

var awaitsInput = regexp.MustCompile(`^(DependencyNotReady|SourceNotReady|NoSourceArtifact):|^ArtifactFailed: Source (artifact not found|is not ready)`)

// readFlux is what all of Flux's kinds share. It returns the condition Ready.
func (r *Resource) readFlux(f fields) condition {
	for _, dependency := range f.list("spec.dependsOn") {
		r.DependsOn = appendKey(r.DependsOn, dependency.key(r.Kind, r.Namespace))
	}
	r.AwaitsAddresses = slices.ContainsFunc(f.list("spec.healthCheckExprs"), func(rule fields) bool { return KindOf(rule.text("kind")).NeedsAddress })
	all := conditionsOf(f)
	ready := all.find("Ready")
	if f.isTrue("spec.suspend") {
		r.Needs = nil
	}
	switch {
	case r.State == Ready:
	case f.isTrue("spec.suspend") && ready.status == "True":
		r.setReady(ready.since) // Suspending it is a new spec, which its controller does not acknowledge.
	case f.isTrue("spec.suspend"):
		r.suspend("is suspended, and has not become ready")
	case awaitsInput.MatchString(ready.reason + ": " + ready.message):
		r.State, r.Failure = AwaitingInputs, nil
		r.Delay = Delay{Trouble{v1alpha1.StuckOverdue, "still waits for its inputs (" + ready.reason + ")", quote(ready.message)}, Patience}
		if said := r.recognise(ready.reason, ready.message); !said.Missing.IsZero() && ready.reason != "SourceNotReady" {
			r.fail(ready)
		}
	case ready.status == "False":
		// After a rollback or an uninstall, Ready tells of that, and Released of the failure.
		released := all.first(func(c condition) bool {
			return c.kind == "Released" && c.status == "False" && !failingWord.MatchString(ready.reason)
		})
		r.readUnready(all, cmp.Or(released, ready), ready)
		r.Failure.RolledBack = all.find("Remediated").status == "True"
	case r.Failure != nil:
		r.Failure.Retrying, r.Failure.GaveUp = true, false
	}
	if r.IsRelease() && r.State == Working && ready.status == "Unknown" {
		r.Install.BeganAt = ready.since
	}
	return ready
}

func readFluxSource(r *Resource, f fields) {
	if r.Kind == "HelmRepository" && f.text("spec.type") == "oci" {
		r.setReady(r.Created) // No controller looks at it.
		return
	}
	r.readFlux(f)
	r.WasReady = r.WasReady || f.part("status.artifact") != nil
}

func readKustomization(r *Resource, f fields) {
	r.readFlux(f)
	r.WasReady = r.WasReady || f.text("status.lastAppliedRevision") != ""
	inventory := r.readInventory(f)
	if f.isTrue("spec.wait") {
		r.Parts = inventory
	} else {
		for _, check := range f.list("spec.healthChecks") {
			r.Checks = appendKey(r.Checks, check.key("", r.Namespace))
		}
	}
	if checking := conditionsOf(f).find("Healthy"); checking.status == "Unknown" {
		r.AppliedAt = checking.since
	}
	r.readHistory(f.list("status.history"))
	r.readRetryPause(f, "interval")
	r.readRetryPause(f, "retryInterval")
	if failure := r.Failure; failure != nil {
		if r.Install.RetryPause > 0 {
			failure.RetryAt = failure.Last.Add(r.Install.RetryPause)
		}
		if path := f.text("spec.path"); failure.Detail == pathMissing && plainPath.MatchString(path) {
			failure.Detail = "path " + short(path) + " not found in its source"
		}
	}
	r.keepLocal(f.part("spec.kubeConfig") == nil)
}

// readHistory finds a Kustomization's first success, and the failures before it. Each reconciliation moves the time of Ready, but not those in here.
func (r *Resource) readHistory(history []fields) {
	// Flux keeps five entries, one for each revision and result, the newest first.
	const maxHistory = 5
	for _, entry := range history[:min(len(history), maxHistory)] {
		first := entry.time("firstReconciled")
		if first.IsZero() {
			continue
		}
		if reason := word(entry.text("lastReconciledStatus")); reason != "ReconciliationSucceeded" {
			failed := Setback{Cause: v1alpha1.StuckFailed, Detail: "fails with " + reason, Since: first, Last: evidence.Latest(first, entry.time("lastReconciled"))}
			if reason == "HealthCheckFailed" {
				failed.Cause = v1alpha1.StuckOverdue
			}
			r.Install.Setbacks = slices.Insert(r.Install.Setbacks, 0, failed)
			continue
		}
		r.Install.Setbacks = nil // Those came later.
		r.ReadyAt, r.Install.IsTimed, r.Install.BeganAt = evidence.Earliest(r.ReadyAt, first), len(history) < maxHistory, time.Time{}
		took, err := time.ParseDuration(entry.text("lastReconciledDuration"))
		if count, _ := entry.number("totalReconciliations"); count == 1 && err == nil && r.Install.IsTimed {
			r.Install.BeganAt = first.Add(-took).Round(time.Second)
		}
	}
}

func (r *Resource) readRetryPause(f fields, setting string) {
	if pause, err := time.ParseDuration(f.text("spec." + setting)); err == nil {
		r.Install.RetryPause, r.Install.RetrySetting = pause, setting
	}
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

func readHelmRelease(r *Resource, f fields) {
	chart := Key{}
	if namespace, name, found := strings.Cut(f.text("status.helmChart"), "/"); found && f.part("spec.chartRef") == nil {
		chart = KeyOf(kindHelmChart, namespace, name)
		r.Needs = appendKey(r.Needs, chart)
	}
	ready := r.readFlux(f)
	// It repeats its chart's failure, which helps if the chart is not in the evidence.
	if r.State == AwaitingInputs && ready.reason == "SourceNotReady" && len(r.Needs) > 0 && r.recognise(ready.reason, ready.message).isRecognised() {
		r.fail(ready)
		r.State, r.Failure.Own, r.Failure.Missing, r.Failure.Awaited = AwaitingInputs, false, Key{}, []Key{cmp.Or(chart, r.Needs[0])}
	}
	r.WasReady = r.WasReady || f.text("status.lastAppliedRevision") != "" || slices.ContainsFunc(f.list("status.history"), func(version fields) bool {
		return version.text("status") == "deployed" || version.text("status") == "superseded"
	})
	if history := f.list("status.history"); r.State == Ready {
		r.Install.IsTimed = ready.reason == "InstallSucceeded" && len(history) > 0
		if r.Install.IsTimed {
			r.Install.BeganAt = history[0].time("lastDeployed")
		}
	}
	if f.text("spec.install.strategy.name") == "RetryOnFailure" {
		// Five minutes is Flux's default.
		r.Install.RetryPause, r.Install.RetrySetting = 5*time.Minute, "install.strategy.retryInterval"
		r.readRetryPause(f, r.Install.RetrySetting)
	}
	// There is no inventory during the first install, and it never has the hooks.
	r.Parts, r.AwaitsMarked = r.readInventory(f), true
	r.addTarget(cmp.Or(f.text("spec.targetNamespace"), r.Namespace))
	r.keepLocal(f.part("spec.kubeConfig") == nil)
}

// readInventory returns the objects that can be awaited. Each ID is NAMESPACE_NAME_GROUP_KIND.
func (r *Resource) readInventory(f fields) (parts []Key) {
	r.addTarget(f.text("spec.targetNamespace"))
	for _, entry := range f.list("status.inventory.entries") {
		isJob := strings.HasSuffix(entry.text("id"), "_batch_Job")
		if r.State == Ready && !isJob {
			continue
		}
		id := strings.Split(entry.text("id"), "_")
		if len(id) != 4 {
			continue // Only the names of roles can hold an underscore.
		}
		if isJob {
			r.Unmarked = appendKey(r.Unmarked, KeyOf(KindJob, id[0], id[1]))
		}
		r.addTarget(id[0])
		if kind := (schema.GroupKind{Group: id[2], Kind: id[3]}); canBeAwaited(kind) {
			parts = append(parts, KeyOf(KindName(kind), id[0], id[1]))
		}
	}
	return parts
}

func (r *Resource) addTarget(namespace string) {
	if namespace != "" && len(r.Targets) < maxLinks && !slices.Contains(r.Targets, namespace) {
		r.Targets = append(r.Targets, short(namespace))
	}
}

// keepLocal drops the links of a release that installs into another cluster, where objects of the same names may exist.
func (r *Resource) keepLocal(isLocal bool) {
	if isLocal {
		return
	}
	r.Remote, r.AwaitsMarked, r.Named = true, false, Key{}
	r.Parts, r.Checks, r.Planned, r.Targets, r.Unmarked = nil, nil, nil, nil, nil
}
