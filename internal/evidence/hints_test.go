package evidence

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHintsOf(t *testing.T) {
	type set = map[string]string
	tests := map[string]struct {
		labels, annotations set
		want                Hints
	}{
		"nothing": {},
		"helm install": {
			labels:      set{"helm.sh/chart": "k8s-tern-v1.2.0-rc.1", "app.kubernetes.io/managed-by": "Helm"},
			annotations: set{"meta.helm.sh/release-name": "birds", "meta.helm.sh/release-namespace": "ops"},
			want:        Hints{Release: "birds", ReleaseNamespace: "ops", Chart: "k8s-tern"},
		},
		"a chart rendered by Argo CD": {
			labels:      set{"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "birds"},
			annotations: set{"argocd.argoproj.io/tracking-id": "team_coast:/Service:ops/tern"},
			want:        Hints{Release: "birds", Instance: "birds", Owner: "coast"},
		},
		"kustomize through Flux": {
			labels: set{"app.kubernetes.io/managed-by": "kustomize", "app.kubernetes.io/part-of": "tern",
				"kustomize.toolkit.fluxcd.io/name": "coast"},
			want: Hints{PartOf: "tern", Owner: "coast"},
		},
		"made by an operator": {
			labels: set{"app.kubernetes.io/managed-by": "tern-operator", "app.kubernetes.io/name": "nest"},
			want:   Hints{App: "nest", Operator: "tern-operator"},
		},
		"text that is no name": {
			labels: set{"app.kubernetes.io/name": strings.Repeat("a", 64), "app.kubernetes.io/part-of": "ops/tern"},
			annotations: set{"meta.helm.sh/release-name": "tern\x1b[2J", "meta.helm.sh/release-namespace": "ops\n",
				"argocd.argoproj.io/tracking-id": "<b>:x"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, HintsOf(test.labels, test.annotations)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
