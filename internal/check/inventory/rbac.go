package inventory

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// ClusterRoleKind is that of a ClusterRole.
var ClusterRoleKind = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRole"}

// Role is what a ClusterRole allows, as far as webhook configurations go.
type Role struct {
	// Registers has the kinds of configuration that it is written to create.
	Registers []v1alpha1.WebhookKind
	// Administers is true if it may create anything at all.
	Administers bool
}

// Binding is a ClusterRoleBinding.
type Binding struct {
	Role     string
	Accounts []types.NamespacedName
}

func roleOf(fields map[string]any) (*Role, error) {
	var whole rbacv1.ClusterRole
	err := decode(fields, &whole)
	role := &Role{}
	for _, rule := range whole.Rules {
		// A rule with resourceNames allows no POST, whatever its verbs are. Such rules are for the injection of a caBundle.
		if len(rule.ResourceNames) > 0 || !hasOrAll(rule.Verbs, "create") || !hasOrAll(rule.APIGroups, "admissionregistration.k8s.io") {
			continue
		}
		if slices.Contains(rule.APIGroups, rbacv1.APIGroupAll) && slices.Contains(rule.Resources, rbacv1.ResourceAll) {
			role.Administers = true
			continue
		}
		for _, kind := range []v1alpha1.WebhookKind{v1alpha1.KindMutating, v1alpha1.KindValidating} {
			if hasOrAll(rule.Resources, strings.ToLower(string(kind))+"webhookconfigurations") {
				role.Registers = append(role.Registers, kind)
			}
		}
	}
	return role, err
}

func hasOrAll(names []string, name string) bool {
	return slices.Contains(names, name) || slices.Contains(names, "*")
}

func bindingOf(fields map[string]any) (*Binding, error) {
	var whole rbacv1.ClusterRoleBinding
	err := decode(fields, &whole)
	binding := &Binding{Role: whole.RoleRef.Name}
	for _, subject := range whole.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			binding.Accounts = append(binding.Accounts, types.NamespacedName{Namespace: subject.Namespace, Name: subject.Name})
		}
	}
	return binding, err
}
