//go:build e2e

// Package e2e runs the built image with the shipped manifests on a cluster that has a real kubelet. It kills that
// cluster's apiserver, so it uses only the one that E2E_KUBECONFIG names. Run it with "make e2e".
package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	operatorNamespace = "bootreport-system"
	testNamespace     = "bootreport-e2e"
	installYAML       = "../../config/install.yaml"
)

// TestOperator is one story on one cluster: each step starts from what the last one left.
func TestOperator(t *testing.T) {
	c := connect(t)
	if found := c.leftovers(t); len(found) > 0 {
		t.Fatalf("bootreport is on this cluster already, and the test would remove it: %v", found)
	}
	c.prepare(t)
	t.Cleanup(func() { c.kubectl(t, "delete", "--ignore-not-found", "-f", installYAML) })

	s := story{cluster: c, webhook: newWebhook(t, c)}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"starts on the host network", s.hostNetwork},
		{"installs", s.install},
		{"prints its version", s.versions},
		{"reports a webhook gap", s.openGap},
		{"holds a Job until the webhook recovers", s.recovery},
		{"explains a slow install", s.slowInstall},
		{"waits for a rollout behind the webhook", s.rollout},
		{"counts through log rotations", s.rotation},
		{"counts through a killed apiserver", s.killedAPIServer},
		{"needs no more memory than it requests", s.memory},
		{"reads what it missed while it was down", s.missedRestart},
		{"serves metrics to readers only", s.metrics},
		{"uninstalls", s.uninstall},
		{"installs, upgrades and uninstalls with Helm", s.helm},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			defer c.explainFailure(t)
			step.run(t)
		})
		if !passed {
			return
		}
	}
}

// prepare loads the images, and makes the namespace that lasts as long as the test.
func (c *cluster) prepare(t *testing.T) {
	t.Helper()
	for _, file := range filepath.SplitList(variable(t, "E2E_IMAGE_FILES")) {
		c.run(t, "sh", "-c", variable(t, "E2E_LOAD_IMAGE")+` "$0"`, file)
	}
	c.kubectl(t, "create", "namespace", testNamespace)
	t.Cleanup(func() {
		c.kubectl(t, "delete", "--ignore-not-found", "namespace,validatingwebhookconfiguration,clusterrolebinding", testNamespace)
	})
}

// needNetwork starts the pod network of the private node, unless an earlier test has.
func (c *cluster) needNetwork(t *testing.T) {
	t.Helper()
	if start := os.Getenv("E2E_START_NETWORK"); start != "" && strings.Contains(c.kubectl(t, "get", "nodes"), "NotReady") {
		c.run(t, "sh", "-c", start)
	}
}

type story struct {
	*cluster
	webhook *webhook
}

func variable(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: see \"End-to-end test\" in docs/development.md", name)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
