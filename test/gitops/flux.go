package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fluxHealth applies the health expressions of the gate's Kustomization.
func fluxHealth(ctx context.Context, config string, report *unstructured.Unstructured) (*status.Result, error) {
	var gate struct {
		Spec struct {
			Checks []kustomize.CustomHealthCheck `json:"healthCheckExprs"`
		} `json:"spec"`
	}
	path := filepath.Join(config, "flux", "gate.yaml")
	if err := readYAML(path, &gate); err != nil {
		return nil, err
	}
	for _, check := range gate.Spec.Checks {
		if check.APIVersion == report.GetAPIVersion() && check.Kind == report.GetKind() {
			evaluator, err := cel.NewStatusEvaluator(&check.HealthCheckExpressions)
			if err != nil {
				return nil, err
			}
			return evaluator.Evaluate(ctx, report)
		}
	}
	return nil, fmt.Errorf("%s has no health expressions for %s", path, report.GroupVersionKind())
}
