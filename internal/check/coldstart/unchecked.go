package coldstart

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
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
	unseen, suspected := byAddOn{}, byAddOn{}
	m.findRuleless(webhooks, unseen)
	m.findRegistrars(webhooks, unseen, suspected)
	for _, addOn := range slices.Sorted(maps.Keys(unseen)) {
		r.Unchecked = append(r.Unchecked, unseen[addOn]+" "+whereInstalled)
	}
	for _, addOn := range slices.Sorted(maps.Keys(suspected)) {
		if unseen[addOn] == "" {
			r.Warnings = append(r.Warnings, Warning{Reason: suspected[addOn], Advice: whereInstalled})
		}
	}
	r.noteInstallers(m)
	if len(webhooks) == 0 && len(r.Unchecked) == 0 {
		r.Unchecked = append(r.Unchecked, "These manifests have no webhook configuration. Add those of the cluster, or run coldstart on the cluster.")
	}
}

// byAddOn has the first reason that was found for each add-on.
type byAddOn map[string]string

func (b byAddOn) add(addOn, reason string) { b[addOn] = cmp.Or(b[addOn], reason) }

// installers are the kinds for which a controller installs a chart or an operator from elsewhere.
var installers = sets.New(
	"HelmRelease.helm.toolkit.fluxcd.io", "HelmChart.helm.cattle.io", "Application.argoproj.io", "Subscription.operators.coreos.com",
)

func (r *Result) noteInstallers(m *model) {
	var names []string
	for _, o := range m.objects {
		if !isSaved(o) && installers.Has(o.Kind.GroupKind().String()) {
			names = append(names, o.String())
		}
	}
	if len(names) > 0 {
		r.Unchecked = append(r.Unchecked,
			fmt.Sprintf("These manifests do not show the webhooks of what is installed by %s. %s", phrase.List(names, namesShown), whereInstalled))
	}
}

// isSaved is true of an object from a cluster, where its add-on has already run.
func isSaved(o *inventory.Object) bool { return !o.CreationTimestamp.IsZero() }

// addOnOf returns the name that an object's labels give to what it is part of, or nothing.
func addOnOf(o *inventory.Object) string {
	hints := evidence.HintsOf(o.Labels, nil)
	return cmp.Or(hints.Chart, hints.PartOf, hints.App, hints.Instance)
}

func (m *model) findRuleless(webhooks []*inventory.Webhook, unseen byAddOn) {
	complete := map[*inventory.Object]bool{}
	for _, w := range webhooks {
		soFar, seen := complete[w.Source]
		complete[w.Source] = len(w.Scope.Rules) > 0 && (soFar || !seen)
	}
	for _, o := range m.objects {
		if o.IsWebhookConfiguration() && !isSaved(o) && !complete[o] {
			addOn := cmp.Or(addOnOf(o), o.Name)
			unseen.add(addOn, fmt.Sprintf("%s lacks rules until the add-on %s runs.", o, addOn))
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

// findRegistrars goes through the add-ons that may create webhook configurations.
func (m *model) findRegistrars(webhooks []*inventory.Webhook, unseen, suspected byAddOn) {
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
			prefix, _, _ := strings.Cut(strings.TrimPrefix(o.Name, "system:"), ":")
			addOn := cmp.Or(addOnOf(o), prefix)
			right := fmt.Sprintf("%s lets the add-on %s register webhooks", o, addOn)
			if slices.ContainsFunc(o.Role.Registers, func(kind v1alpha1.WebhookKind) bool { return !has[kind].HasAny(holders...) }) {
				unseen.add(addOn, right+" that are not in these manifests.")
			} else {
				// One that ships its configurations usually only keeps them up to date, as with a caBundle.
				suspected.add(addOn, right+". It is assumed to have none besides those in these manifests.")
			}
		case len(administrators) > 0 && o.Kind.GroupKind() == inventory.ServiceKind && webhookService.MatchString(o.Name):
			// Many add-ons are administrators, so that alone shows nothing.
			account := m.accountBehind(o)
			hasSome := has[v1alpha1.KindMutating].HasAny(account...) || has[v1alpha1.KindValidating].HasAny(account...)
			if addOn := cmp.Or(addOnOf(o), o.Name); administrators.HasAny(account...) && !hasSome {
				unseen.add(addOn, fmt.Sprintf("The add-on %s has %s, which no configuration names, "+
					"and an administrator's right to register webhooks when it runs.", addOn, o))
			}
		}
	}
}
