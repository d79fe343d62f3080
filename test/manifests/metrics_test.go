package manifests

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/test/rig"
)

func metricsNamedIn(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	names := regexp.MustCompile(`bootreport_\w+`).FindAllString(string(text), -1)
	if len(names) == 0 {
		t.Fatalf("%s names no metric", path)
	}
	return names
}

// A metric must be there from the start, before anything has failed: increase() cannot see a series' first value.
func TestAlertsAndManualNameTheManagersMetrics(t *testing.T) {
	alerts, manual := metricsNamedIn(t, config+"prometheus/alerts.yaml"), metricsNamedIn(t, "../../docs/metrics.md")
	manager, err := rig.ForTest(t, rig.Options{}).StartManager(t.Context())
	must(t, err)

	var served map[string]float64
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) (err error) {
		if served, err = manager.Metrics(ctx); err != nil {
			return err
		}
		for _, name := range slices.Concat(alerts, manual) {
			if _, ok := served[name]; !ok {
				return fmt.Errorf("the manager has no metric %s", name)
			}
		}
		return nil
	}))
	for name := range served {
		if strings.HasPrefix(name, "bootreport_") && !slices.Contains(manual, name) {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}

func TestServiceMonitorFindsTheService(t *testing.T) {
	type monitor struct {
		Spec struct {
			Selector  struct{ MatchLabels map[string]string }
			Endpoints []struct{ Port string }
		}
	}
	spec := decode[monitor](t, kustomize(t, config+"prometheus")["ServiceMonitor/bootreport-system/bootreport"]).Spec
	service := decode[corev1.Service](t, installYAML(t)["Service/bootreport-system/bootreport-metrics"])
	if !maps.Equal(spec.Selector.MatchLabels, service.Labels) || spec.Endpoints[0].Port != service.Spec.Ports[0].Name {
		t.Errorf("%+v does not select the Service with %v and %v", spec, service.Labels, service.Spec.Ports)
	}
}
