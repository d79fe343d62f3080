package preflight

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/kube/registration"
)

// policies are a cluster's MutatingAdmissionPolicies. They only say which objects need a dry run of their own, and that
// shows what they change. So their rules and namespace selectors are enough.
type policies struct {
	matchers []*admissionmatch.Matcher
	// unread is true if the cluster may have some, and the caller may not list them.
	unread bool
}

func (p policies) mayChange(requests []*admissionmatch.Request) bool {
	return slices.ContainsFunc(p.matchers, func(m *admissionmatch.Matcher) bool { return slices.ContainsFunc(requests, m.Covers) })
}

func (v *visit) readPolicies(ctx context.Context) (policies, error) {
	if len(v.guards) == 0 {
		return policies{}, nil
	}
	for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
		name := schema.GroupVersionKind{Group: admissionv1.GroupName, Version: version, Kind: "MutatingAdmissionPolicy"}
		// Discovery comes first, since a list is forbidden even where the kind is not served.
		resource, err := v.discover(ctx, name)
		if err != nil {
			return policies{}, err
		}
		if resource != nil {
			return v.listPolicies(ctx, versionPath(name.GroupVersion())+"/"+resource.Name)
		}
	}
	return policies{}, nil
}

func (v *visit) listPolicies(ctx context.Context, path string) (policies, error) {
	// The fields that are used are the same in each version.
	var list admissionv1.MutatingAdmissionPolicyList
	err := v.read(ctx, path, &list)
	if apierrors.IsForbidden(err) {
		return policies{unread: true}, nil
	}
	var asWebhooks admissionv1.ValidatingWebhookConfiguration
	for _, policy := range list.Items {
		if constraints := policy.Spec.MatchConstraints; constraints != nil {
			webhook := admissionv1.ValidatingWebhook{NamespaceSelector: constraints.NamespaceSelector}
			for _, rule := range constraints.ResourceRules {
				webhook.Rules = append(webhook.Rules, rule.RuleWithOperations)
			}
			asWebhooks.Webhooks = append(asWebhooks.Webhooks, webhook)
		}
	}
	var found policies
	for _, webhook := range registration.Validating(&asWebhooks) {
		found.matchers = append(found.matchers, admissionmatch.New(&webhook.Registration))
	}
	return found, err
}
