package rig

import (
	"context"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

const (
	// OperatorNamespace is the manager's own namespace, which holds its checkpoint.
	OperatorNamespace = "bootreport-system"
	operatorUser      = "system:serviceaccount:" + OperatorNamespace + ":bootreport"
)

// Install adds what a manager needs: the CRD, its namespace and its permissions.
func (c *Cluster) Install(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	crds := envtest.CRDInstallOptions{Paths: []string{filepath.Join(root, "config", "crd", "bases")}, ErrorIfPathMissing: true, MaxTime: patience}
	if _, err := envtest.InstallCRDs(c.Config, crds); err != nil {
		return fmt.Errorf("installing the CRD: %w", err)
	}
	if err := c.EnsureNamespace(ctx, OperatorNamespace); err != nil {
		return err
	}
	if err := c.Authorize(ctx); err != nil {
		return err
	}
	return Eventually(ctx, func(ctx context.Context) error { return c.Client.List(ctx, &v1alpha1.ClusterBootstrapReportList{}) })
}

// Authorize applies the RBAC that the project ships, so that every test also shows it to be enough.
func (c *Cluster) Authorize(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	// On a first boot the namespace default, which holds one of the Roles, may not exist yet.
	if err := c.EnsureNamespace(ctx, metav1.NamespaceDefault); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "--validate=false", "--kustomize", filepath.Join(root, "config", "rbac"))
	return err
}

// Checkpoint reads the operator's checkpoint.
func (c *Cluster) Checkpoint(ctx context.Context) (*corev1.ConfigMap, error) {
	checkpoint := &corev1.ConfigMap{}
	return checkpoint, c.Client.Get(ctx, client.ObjectKey{Namespace: OperatorNamespace, Name: "bootreport-checkpoint"}, checkpoint)
}

// EnsureNamespace creates a namespace if it is not there.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}
