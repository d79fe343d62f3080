package evidence

import (
	"cmp"
	"regexp"
	"strings"
)

// Hints is what an object's labels and annotations say about where it comes from. Each field is empty or a valid name.
type Hints struct {
	// Release is the Helm release.
	Release string `json:"release,omitempty"`
	// ReleaseNamespace tells releases of one name apart.
	ReleaseNamespace string `json:"releaseNamespace,omitempty"`
	// Chart is the Helm chart, without its version.
	Chart string `json:"chart,omitempty"`
	// PartOf is app.kubernetes.io/part-of.
	PartOf string `json:"partOf,omitempty"`
	// App is app.kubernetes.io/name.
	App string `json:"app,omitempty"`
	// Instance is app.kubernetes.io/instance.
	Instance string `json:"instance,omitempty"`
	// Operator is app.kubernetes.io/managed-by, unless that names a tool that installs things.
	Operator string `json:"operator,omitempty"`
	// Owner is the Flux Kustomization or Argo CD Application.
	Owner string `json:"owner,omitempty"`
}

const maxHint = 63

var (
	chartVersion = regexp.MustCompile(`-v?[0-9]+\.[0-9].*$`)
	validName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	installer    = regexp.MustCompile(`(?i)helm|tiller|kustomize|kubectl|flux|argocd|terraform|pulumi|ansible|kapp|` +
		`timoni|tanka|skaffold|kops|^olm$|^eks$|^aks$|addon`)
)

// HintsOf reads an object's labels and annotations.
func HintsOf(labels, annotations map[string]string) Hints {
	h := Hints{
		Release:          cmp.Or(clean(annotations["meta.helm.sh/release-name"]), clean(labels["helm.toolkit.fluxcd.io/name"])),
		ReleaseNamespace: clean(annotations["meta.helm.sh/release-namespace"]),
		Chart:            clean(chartVersion.ReplaceAllString(cmp.Or(labels["helm.sh/chart"], labels["chart"]), "")),
		PartOf:           clean(labels["app.kubernetes.io/part-of"]),
		App:              clean(labels["app.kubernetes.io/name"]),
		Instance:         clean(labels["app.kubernetes.io/instance"]),
		Owner: cmp.Or(clean(labels["kustomize.toolkit.fluxcd.io/name"]),
			clean(argoApplication(annotations["argocd.argoproj.io/tracking-id"])),
			clean(labels["argocd.argoproj.io/instance"])),
	}
	manager := cmp.Or(labels["app.kubernetes.io/managed-by"], labels["heritage"])
	if !installer.MatchString(manager) {
		h.Operator = clean(manager)
	}
	// "helm template", which Argo CD runs, leaves the labels but not the annotation.
	if h.Release == "" && strings.EqualFold(manager, "Helm") {
		h.Release = cmp.Or(h.Instance, clean(labels["release"]))
	}
	return h
}

// argoApplication takes the name from a tracking ID: [namespace_]application:group/Kind:namespace/name.
func argoApplication(id string) string {
	application, _, _ := strings.Cut(id, ":")
	return application[strings.IndexByte(application, '_')+1:]
}

// clean refuses text that is not a name. Mending or cutting it could produce the name of something else.
func clean(text string) string {
	if len(text) > maxHint || !validName.MatchString(text) {
		return ""
	}
	return text
}
