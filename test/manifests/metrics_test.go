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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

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
func alertsAndManualNameTheMetrics(t *testing.T, c *rig.Cluster) {
	alerts, manual := metricsNamedIn(t, config+"prometheus/alerts.yaml"), metricsNamedIn(t, "../../docs/metrics.md")
	manager, err := c.StartManager(t.Context())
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

// serviceMonitor has only the fields that every Prometheus accepts. Those that name a file are not among them.
type serviceMonitor struct {
	JobLabel  string
	Selector  struct{ MatchLabels map[string]string }
	Endpoints []struct {
		Port, Scheme  string
		TLSConfig     struct{ InsecureSkipVerify bool }
		Authorization struct {
			Type        string
			Credentials corev1.SecretKeySelector
		}
	}
}

func monitorIn(t *testing.T, example objects) (monitor serviceMonitor) {
	t.Helper()
	text, err := yaml.Marshal(example["ServiceMonitor/bootreport-system/bootreport"].Object["spec"])
	must(t, err)
	must(t, yaml.UnmarshalStrict(text, &monitor))
	return monitor
}

func TestServiceMonitorFindsTheService(t *testing.T) {
	spec := monitorIn(t, kustomize(t, config+"prometheus"))
	service := decode[corev1.Service](t, installYAML(t)["Service/bootreport-system/bootreport-metrics"])
	if !maps.Equal(spec.Selector.MatchLabels, service.Labels) || spec.Endpoints[0].Port != service.Spec.Ports[0].Name {
		t.Errorf("%+v does not select the Service with %v and %v", spec, service.Labels, service.Spec.Ports)
	}
}

func prometheusMayScrape(t *testing.T, c *rig.Cluster) {
	example := kustomize(t, config+"prometheus")
	credentials := monitorIn(t, example).Endpoints[0].Authorization.Credentials
	secret := decode[corev1.Secret](t, example["Secret/bootreport-system/"+credentials.Name])
	if secret.Type != corev1.SecretTypeServiceAccountToken || credentials.Key != corev1.ServiceAccountTokenKey {
		t.Fatalf("Kubernetes puts no token at %+v: the Secret's type is %q", credentials, secret.Type)
	}
	account := secret.Annotations[corev1.ServiceAccountNameKey]
	if _, ok := example["ServiceAccount/bootreport-system/"+account]; !ok {
		t.Fatalf("the example lacks the Secret's ServiceAccount, %q", account)
	}

	for _, object := range example {
		if object.GroupVersionKind().Group != "monitoring.coreos.com" {
			must(t, c.Client.Create(t.Context(), &object, client.FieldValidation("Strict")))
		}
	}
	const prometheus = "--as=system:serviceaccount:monitoring:prometheus-k8s"
	for _, request := range [][]string{
		{"--as=system:serviceaccount:bootreport-system:" + account, "get", "--raw=/metrics"},
		{prometheus, "get", "--namespace=bootreport-system", "services,endpoints,endpointslices,pods"},
	} {
		must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
			_, err := c.Kubectl(ctx, request...)
			return err
		}))
	}
	if _, err := c.Kubectl(t.Context(), prometheus, "get", "--namespace=bootreport-system", "secrets"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("listing Secrets as Prometheus: got %v, want Forbidden", err)
	}
}
