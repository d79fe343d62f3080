package coldstart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/evidence"
)

// This file finds the webhooks that manifests leave to an add-on that runs.

const whereInstalled = "Run coldstart on a cluster that has it installed."

func (r *Result) noteUnchecked(m *model, webhooks []*inventory.Webhook) {
	for _, unread := range m.in.Unread {
		r.Unchecked = append(r.Unchecked, unread+" Run it again when that can be read.")
	}
	if m.in.Live {
		return
	}
	r.noteRuleless(m, webhooks)
	r.noteRegistrars(m, webhooks)
	if len(webhooks) == 0 && len(r.Unchecked) == 0 {
		r.Unchecked = append(r.Unchecked, "These manifests have no webhook configuration. Add those of the cluster, or run coldstart on the cluster.")
	}
}

// isSaved is true of an object from a cluster, where its add-on has already run.
func isSaved(o *inventory.Object) bool { return !o.CreationTimestamp.IsZero() }

// addOnOf returns the name that an object's labels give to what it is part of, or nothing.
func addOnOf(o *inventory.Object) string {
	hints := evidence.HintsOf(o.Labels, nil)
	return cmp.Or(hints.Chart, hints.PartOf, hints.App, hints.Instance)
}

func (r *Result) noteRuleless(m *model, webhooks []*inventory.Webhook) {
	complete := map[*inventory.Object]bool{}
	for _, w := range webhooks {
		soFar, seen := complete[w.Source]
		complete[w.Source] = len(w.Scope.Rules) > 0 && (soFar || !seen)
	}
	for _, o := range m.objects {
		if o.IsWebhookConfiguration() && !isSaved(o) && !complete[o] {
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("%s lacks rules until the add-on %s runs. %s", o, cmp.Or(addOnOf(o), o.Name), whereInstalled))
		}
	}
}

// shipped says who has a configuration of each kind in the manifests: add-ons by name, and the ServiceAccounts of servers.
type shipped map[v1alpha1.WebhookKind]sets.Set[string]

func (m *model) shipped(webhooks []*inventory.Webhook) shipped {
	all := shipped{v1alpha1.KindMutating: sets.New[string](), v1alpha1.KindValidating: sets.New[string]()}
	for _, w := range webhooks {
		if addOn := addOnOf(w.Source); addOn != "" {
			all[w.Kind].Insert(addOn)
		}
		if service := m.in.Find(inventory.ServiceKind, w.ServedBy.Namespace, w.ServedBy.Name); service != nil {
			all[w.Kind].Insert(m.accountBehind(service)...)
		}
	}
	return all
}

// accountBehind returns one ServiceAccount, or none.
func (m *model) accountBehind(service *inventory.Object) []string {
	if workload := inventory.Behind(service, m.workloads[service.Namespace]); workload != nil {
		return []string{types.NamespacedName{Namespace: workload.Namespace, Name: workload.Pod.Account}.String()}
	}
	return nil
}

// webhookService is the name of a Service that is there for a webhook.
var webhookService = regexp.MustCompile(`webhook|admission`)

// noteRegistrars goes through the add-ons that may create webhook configurations.
func (r *Result) noteRegistrars(m *model, webhooks []*inventory.Webhook) {
	accounts, administrators := map[string][]string{}, sets.New[string]()
	for _, o := range m.objects {
		if o.Binding == nil || isSaved(o) {
			continue
		}
		role := m.in.Find(inventory.ClusterRoleKind, "", o.Binding.Role)
		for _, account := range o.Binding.Accounts {
			accounts[o.Binding.Role] = append(accounts[o.Binding.Role], account.String())
			if o.Binding.Role == "cluster-admin" || role != nil && role.Role.Administers {
				administrators.Insert(account.String())
			}
		}
	}
	has := m.shipped(webhooks)
	for _, o := range m.objects {
		switch {
		case isSaved(o):
		case o.Role != nil && len(o.Role.Registers) > 0:
			holders := append([]string{addOnOf(o)}, accounts[o.Name]...)
			r.noteRole(o, slices.ContainsFunc(o.Role.Registers, func(kind v1alpha1.WebhookKind) bool { return !has[kind].HasAny(holders...) }))
		case len(administrators) > 0 && o.Kind.GroupKind() == inventory.ServiceKind && webhookService.MatchString(o.Name):
			// Many add-ons are administrators, so that alone is no sign.
			account := m.accountBehind(o)
			if administrators.HasAny(account...) && !has[v1alpha1.KindMutating].HasAny(account...) && !has[v1alpha1.KindValidating].HasAny(account...) {
				r.Unchecked = append(r.Unchecked, fmt.Sprintf("The add-on %s has %s, which no configuration names, and an administrator's "+
					"right to register webhooks when it runs. %s", cmp.Or(addOnOf(o), o.Name), o, whereInstalled))
			}
		}
	}
}

// noteRole takes an add-on that ships its configurations to only keep them up to date, as with a caBundle.
func (r *Result) noteRole(role *inventory.Object, shipsTooFew bool) {
	name, _, _ := strings.Cut(strings.TrimPrefix(role.Name, "system:"), ":")
	name = cmp.Or(addOnOf(role), name)
	if shipsTooFew {
		r.Unchecked = append(r.Unchecked,
			fmt.Sprintf("%s lets the add-on %s register webhooks that are not in these manifests. %s", role, name, whereInstalled))
		return
	}
	r.Warnings = append(r.Warnings, Warning{
		Reason: fmt.Sprintf("%s lets the add-on %s register webhooks. It is assumed to have none besides those in these manifests.", role, name),
		Advice: whereInstalled,
	})
}
