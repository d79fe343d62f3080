package resource

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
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
	if failure := r.Failure; failure != nil {
		if pause, err := time.ParseDuration(cmp.Or(f.text("spec.retryInterval"), f.text("spec.interval"))); err == nil {
			failure.RetryAt = failure.Last.Add(pause)
		}
		if path := f.text("spec.path"); failure.Detail == pathMissing && plainPath.MatchString(path) {
			failure.Detail = "path " + short(path) + " not found in its source"
		}
	}
	r.keepLocal(f.part("spec.kubeConfig") == nil)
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
	// There is no inventory during the first install, and it never has the hooks.
	r.Parts, r.AwaitsMarked = r.readInventory(f), true
	r.addTarget(cmp.Or(f.text("spec.targetNamespace"), r.Namespace))
	r.keepLocal(f.part("spec.kubeConfig") == nil)
}

// readInventory returns the objects that can be awaited. Each ID is NAMESPACE_NAME_GROUP_KIND.
func (r *Resource) readInventory(f fields) (parts []Key) {
	r.addTarget(f.text("spec.targetNamespace"))
	if r.State == Ready {
		return nil
	}
	for _, entry := range f.list("status.inventory.entries") {
		id := strings.Split(entry.text("id"), "_")
		if len(id) != 4 {
			continue // Only the names of roles can hold an underscore.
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
	r.Parts, r.Checks, r.Planned, r.Targets = nil, nil, nil, nil
}
