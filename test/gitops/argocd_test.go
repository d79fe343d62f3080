package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

const (
	config      = "../../config/gitops"
	healthCheck = config + "/argocd/resource_customizations/bootreport.dev/ClusterBootstrapReport"
)

func TestPatchHoldsTheScript(t *testing.T) {
	script, err := os.ReadFile(filepath.Join(healthCheck, "health.lua"))
	if err != nil {
		t.Fatal(err)
	}
	var patch struct {
		Data map[string]string `json:"data"`
	}
	if err := readYAML(filepath.Join(config, "argocd", "argocd-cm.yaml"), &patch); err != nil {
		t.Fatal(err)
	}
	if patch.Data["resource.customizations.health.bootreport.dev_ClusterBootstrapReport"] != string(script) {
		t.Error("argocd-cm.yaml does not hold health.lua: paste it in again")
	}
}

// health_test.yaml is in the form that Argo CD's own repository runs.
func TestHealthCases(t *testing.T) {
	var suite struct {
		Tests []struct {
			Want  health `json:"healthStatus"`
			Input string `json:"inputPath"`
		} `json:"tests"`
	}
	if err := readYAML(filepath.Join(healthCheck, "health_test.yaml"), &suite); err != nil {
		t.Fatal(err)
	}
	if inputs, _ := filepath.Glob(filepath.Join(healthCheck, "testdata", "*")); len(inputs) == 0 || len(inputs) != len(suite.Tests) {
		t.Errorf("%d cases for %d inputs", len(suite.Tests), len(inputs))
	}
	for _, test := range suite.Tests {
		t.Run(test.Input, func(t *testing.T) {
			input, err := os.ReadFile(filepath.Join(healthCheck, test.Input))
			if err != nil {
				t.Fatal(err)
			}
			got, err := judge(t.Context(), config, bytes.NewReader(input))
			if err != nil || got.ArgoCD != test.Want {
				t.Errorf("got %+v and %v, want %+v", got.ArgoCD, err, test.Want)
			}
		})
	}
}
