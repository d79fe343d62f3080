package workload

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Origin says which release applied an object.
type Origin struct {
	// Release is zero if no GitOps tool has marked the object. An Application's has no namespace, as Argo CD's marks have none.
	Release Key `json:"release,omitzero"`
	// Wave is its sync wave in Argo CD. Hooks before a sync come before all waves, and those after it come last.
	Wave int `json:"wave,omitempty"`
}

var earlyHook, lateHook = regexp.MustCompile(`PreSync|pre-(install|upgrade)`), regexp.MustCompile(`PostSync|post-(install|upgrade)`)

func originOf(labels, annotations map[string]string) Origin {
	const hookOffset = 1 << 20
	var o Origin
	o.Wave, _ = strconv.Atoi(annotations["argocd.argoproj.io/sync-wave"]) // Argo CD also takes anything else for 0.
	// Argo CD runs Helm's hooks as its own.
	switch hook := cmp.Or(annotations["argocd.argoproj.io/hook"], annotations["helm.sh/hook"]); {
	case earlyHook.MatchString(hook):
		o.Wave -= hookOffset
	case lateHook.MatchString(hook):
		o.Wave += hookOffset
	}
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	application = cmp.Or(application, labels["argocd.argoproj.io/instance"])
	switch helm, kustomize := labels["helm.toolkit.fluxcd.io/name"], labels["kustomize.toolkit.fluxcd.io/name"]; {
	case helm != "":
		o.Release = keyOf(KindHelmRelease, labels["helm.toolkit.fluxcd.io/namespace"], helm)
	case kustomize != "":
		o.Release = keyOf(KindKustomization, labels["kustomize.toolkit.fluxcd.io/namespace"], kustomize)
	case application != "":
		o.Release = keyOf(KindApplication, "", application[strings.IndexByte(application, '_')+1:])
	}
	return o
}

// Release is a Flux Kustomization or HelmRelease, or an Argo CD Application.
type Release struct {
	Key
	// Origin is the release that applied this one.
	Origin
	DependsOn []Key     `json:"dependsOn,omitempty"`
	Created   time.Time `json:"created"`
	// ReadyAt is the earliest time at which it is known to have been ready.
	ReadyAt time.Time `json:"readyAt,omitzero"`
}

// Gate is the time for which a ClusterBootstrapReport was shut.
type Gate struct {
	Name     string    `json:"name"`
	ArmedAt  time.Time `json:"armedAt"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
}

// CustomKinds are the custom resources that KeepCustom reads, with their plurals.
var CustomKinds = map[schema.GroupKind]string{
	{Group: "kustomize.toolkit.fluxcd.io", Kind: KindKustomization}: "kustomizations",
	{Group: "helm.toolkit.fluxcd.io", Kind: KindHelmRelease}:        "helmreleases",
	{Group: "argoproj.io", Kind: KindApplication}:                   "applications",
	{Group: v1alpha1.GroupVersion.Group, Kind: v1alpha1.Kind}:       v1alpha1.Resource,
}

// releaseFields are the same in every version of those three APIs.
type releaseFields struct {
	Spec struct {
		DependsOn []struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"dependsOn"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Health     struct {
			Status             string      `json:"status"`
			LastTransitionTime metav1.Time `json:"lastTransitionTime"`
		} `json:"health"`
	} `json:"status"`
}

// KeepCustom returns a *Release or a *Gate.
func KeepCustom(object *unstructured.Unstructured) Object {
	if object.GetKind() == v1alpha1.Kind {
		return keepGate(object)
	}
	var fields releaseFields
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields) != nil {
		return nil // Its workloads then get edges by their timing, which are marked as inferred.
	}
	r := &Release{
		Key:    keyOf(object.GetKind(), object.GetNamespace(), object.GetName()),
		Origin: originOf(object.GetLabels(), object.GetAnnotations()), Created: utc(object.GetCreationTimestamp()),
	}
	const maxDependencies = 64
	for _, d := range fields.Spec.DependsOn[:min(len(fields.Spec.DependsOn), maxDependencies)] {
		r.DependsOn = append(r.DependsOn, keyOf(r.Kind, cmp.Or(d.Namespace, r.Namespace), d.Name))
	}
	if ready := meta.FindStatusCondition(fields.Status.Conditions, "Ready"); ready != nil && ready.Status == metav1.ConditionTrue {
		r.ReadyAt = utc(ready.LastTransitionTime)
	}
	if r.Kind == KindApplication {
		r.Namespace = ""
	}
	if health := fields.Status.Health; health.Status == "Healthy" {
		r.ReadyAt = utc(health.LastTransitionTime)
	}
	return r
}

func keepGate(object *unstructured.Unstructured) Object {
	var report struct {
		Spec   v1alpha1.ClusterBootstrapReportSpec `json:"spec"`
		Status struct {
			ArmedAt      metav1.MicroTime `json:"armedAt"`
			FirstReadyAt metav1.MicroTime `json:"firstReadyAt"`
		} `json:"status"`
	}
	// A report that expects nothing is an overview, for which no installer waits.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &report) != nil || !report.Spec.Expects() || report.Status.ArmedAt.IsZero() {
		return nil
	}
	return &Gate{Name: name(object.GetName()), ArmedAt: report.Status.ArmedAt.UTC(), OpenedAt: report.Status.FirstReadyAt.UTC()}
}

// Releases and gates are kept after they are deleted, since they explain the past. These bound them.
const maxReleases, maxGates = 2000, 200

func (r *Recorder) setRelease(release *Release) {
	kept := *release
	old, known := r.releases[release.Key]
	if known && old.Created.Equal(kept.Created) {
		// Flux moves Ready with every reconciliation.
		kept.ReadyAt = evidence.Earliest(old.ReadyAt, kept.ReadyAt)
		if kept.ReadyAt.Equal(old.ReadyAt) && kept.Origin == old.Origin && slices.Equal(kept.DependsOn, old.DependsOn) {
			return
		}
	}
	if known || len(r.releases) < maxReleases {
		r.releases[kept.Key], r.changed = kept, true
		r.revision++
	}
}

// setGate is no news by itself: the operator's own write would bring on the next.
func (r *Recorder) setGate(gate *Gate) {
	// A gate that is armed again while it is shut goes on being shut.
	i := slices.IndexFunc(r.gates, func(old Gate) bool {
		return old.Name == gate.Name && (old.OpenedAt.IsZero() || old.ArmedAt.Equal(gate.ArmedAt) || old.OpenedAt.Equal(gate.OpenedAt))
	})
	switch {
	case i >= 0 && r.gates[i].OpenedAt.Equal(gate.OpenedAt):
		return
	case i >= 0:
		r.gates[i].OpenedAt = gate.OpenedAt
	case len(r.gates) < maxGates:
		r.gates = append(r.gates, *gate)
	default:
		r.gates = append(slices.Delete(r.gates, maxGates/2, maxGates/2+1), *gate)
	}
	r.changed = true
}
