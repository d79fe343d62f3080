package rig

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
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
	return errors.Join(
		c.EnsureNamespace(ctx, OperatorNamespace),
		c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "bootreport"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: operatorUser}},
		}),
		Eventually(ctx, func(ctx context.Context) error { return c.Client.List(ctx, &v1alpha1.ClusterBootstrapReportList{}) }),
	)
}

// EnsureNamespace creates a namespace if it is not there.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}
