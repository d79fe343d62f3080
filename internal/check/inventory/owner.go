package inventory

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Owner is something that writes a webhook configuration, and so undoes a change that is made by hand.
type Owner struct {
	Kind OwnerKind `json:"kind"`
	// Name is empty if the configuration does not tell it.
	Name string `json:"name,omitempty"`
}

// OwnerKind says how an Owner writes.
type OwnerKind string

// The kinds of owner.
const (
	Controller        OwnerKind = "Controller"
	FluxHelmRelease   OwnerKind = "HelmRelease"
	FluxKustomization OwnerKind = "Kustomization"
	ArgoApplication   OwnerKind = "Application"
	Helm              OwnerKind = "Helm"
)

const maxOwnerName = 200

// ownersOf returns the controller that keeps a configuration, and the tool that installs it. It can have both.
func ownersOf(configuration metav1.Object) (owners []Owner) {
	hints := evidence.HintsOf(configuration.GetLabels(), configuration.GetAnnotations())
	writers := writersOf(configuration)
	for _, owner := range []Owner{controllerOf(configuration, hints, writers), installerOf(configuration, hints, writers)} {
		if owner.Kind != "" {
			owners = append(owners, Owner{owner.Kind, phrase.Plain(owner.Name, maxOwnerName)})
		}
	}
	return owners
}

// writersOf returns the field managers that have set what a webhook matches. One that only injects a caBundle is not among them.
func writersOf(configuration metav1.Object) (names []string) {
	for _, entry := range configuration.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		has := func(field string) bool { return bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) }
		if has("rules") || has("namespaceSelector") || has("matchConditions") {
			names = append(names, entry.Manager)
		}
	}
	return names
}

// notAController has the field managers of people and installers, and that of AKS, which only adds to a selector.
var notAController = regexp.MustCompile(`^(kubectl|helm|kustomize-controller$|argocd|before-first-apply$|admissionsenforcer$)`)

func controllerOf(configuration metav1.Object, hints evidence.Hints, writers []string) Owner {
	labels := configuration.GetLabels()
	name := cmp.Or(labels["webhook.kyverno.io/managed-by"], labels["olm.owner"])
	if labels["addonmanager.kubernetes.io/mode"] == "Reconcile" {
		name = "the cluster's add-on manager"
	}
	if reference := metav1.GetControllerOfNoCopy(configuration); reference != nil && reference.Kind != "Namespace" {
		name = cmp.Or(name, "the controller of "+reference.Kind+" "+reference.Name)
	}
	// Any other owner reference is there to have the configuration deleted with its add-on, which made it or fills it in.
	if references := configuration.GetOwnerReferences(); len(references) > 0 {
		name = cmp.Or(name, "the controller behind "+references[0].Kind+" "+references[0].Name)
	}
	if at := slices.IndexFunc(writers, func(writer string) bool { return !notAController.MatchString(writer) }); at >= 0 {
		name = cmp.Or(name, hints.Operator, writers[at])
	}
	// A label can be copied from a template, so it counts only where no field manager is known.
	if len(writers) == 0 {
		name = cmp.Or(name, hints.Operator)
	}
	if name == "" {
		return Owner{}
	}
	return Owner{Controller, name}
}

func installerOf(configuration metav1.Object, hints evidence.Hints, writers []string) Owner {
	labels := configuration.GetLabels()
	// Many install manifests are rendered from a chart, and keep its labels. What Helm itself has stored has its annotations too.
	isRendered := configuration.GetCreationTimestamp().Time.IsZero() && (hints.Release != "" || hints.Chart != "")
	wrote := func(prefix string) bool {
		return slices.ContainsFunc(writers, func(writer string) bool { return strings.HasPrefix(writer, prefix) })
	}
	qualified := func(namespace, name string) string { return strings.Trim(namespace+"/"+name, "/") }
	flux := func(tool string) string {
		return qualified(labels[tool+".toolkit.fluxcd.io/namespace"], labels[tool+".toolkit.fluxcd.io/name"])
	}
	switch {
	case flux("helm") != "" || wrote("helm-controller"):
		return Owner{FluxHelmRelease, flux("helm")}
	case flux("kustomize") != "" || wrote("kustomize-controller"):
		return Owner{FluxKustomization, flux("kustomize")}
	case hints.Owner != "" || wrote("argocd"):
		// Before version 3, Argo CD tracks by the instance label.
		return Owner{ArgoApplication, cmp.Or(hints.Owner, hints.Instance)}
	case isRendered || hints.ReleaseNamespace != "" || wrote("helm"):
		return Owner{Helm, qualified(hints.ReleaseNamespace, hints.Release)}
	}
	return Owner{}
}
