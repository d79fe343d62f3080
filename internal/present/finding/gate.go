package finding

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// AllComponents asks Gate for one gate over every gap.
const AllComponents = "*"

// ErrNoGaps says that there is nothing for a gate to prevent.
var ErrNoGaps = errors.New("no webhook gaps were found, so there is no gate to print")

// Gate returns a report that is Ready only once the webhooks that had gaps answer: those of one component, or of
// AllComponents. Its notes say how to place it, and what it cannot prevent.
func Gate(report *v1alpha1.ClusterBootstrapReport, component string) (gate *v1alpha1.ClusterBootstrapReport, notes []string, err error) {
	if len(report.Status.WebhookGaps) == 0 {
		return nil, nil, ErrNoGaps
	}
	var webhooks, owners, others, unprobed []string
	for _, gap := range report.Status.WebhookGaps {
		if component != AllComponents && gap.Component != component {
			others = union(others, strings.Fields(gap.Component)...)
			continue
		}
		webhooks, owners = union(webhooks, gap.Webhook), union(owners, strings.Fields(gap.Component)...)
		if gap.Service == "" && gap.Type == v1alpha1.GapAdmission {
			unprobed = union(unprobed, gap.Webhook)
		}
	}
	if len(webhooks) == 0 {
		return nil, nil, fmt.Errorf("component %q had no webhook gap; those that had one: [%s]", component, strings.Join(others, ", "))
	}
	slices.Sort(webhooks)

	gate = &v1alpha1.ClusterBootstrapReport{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: gateName(component)},
		Spec: v1alpha1.ClusterBootstrapReportSpec{
			ReadyWhen: []string{v1alpha1.ConditionComponentsInstalled, v1alpha1.ConditionWebhooksReady},
			Latch:     true,
			Revision:  "1",
			StableFor: &metav1.Duration{Duration: 5 * time.Second},
			Timeout:   &metav1.Duration{Duration: 10 * time.Minute},
			Webhooks:  v1alpha1.WebhooksSpec{Expected: webhooks},
		},
	}
	if err := gate.Spec.Validate(); err != nil {
		return nil, nil, fmt.Errorf("these gaps make no valid gate; try one component at a time: %w", err)
	}

	notes = []string{
		"Apply this after the webhooks' own components and before the objects that they check. In between, run:",
		"  kubectl bootreport wait " + gate.Name,
		"Change spec.revision with each upgrade of those components, so that the gate waits again.",
	}
	if len(owners) > 1 {
		notes = append(notes, "It waits for "+phrase.List(owners, 8)+" together.",
			"If one of them needs another, give each a gate of its own with --print-gate=COMPONENT.")
	}
	if len(unprobed) > 0 {
		notes = append(notes, "No Service is known for "+phrase.List(unprobed, 8)+".",
			"A webhook with a URL is not probed, so the gate waits until a call to it succeeds.",
			"To make one, run kubectl bootreport wait -f FILE with an object that it guards.")
	}
	return gate, notes, nil
}

func gateName(component string) string {
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(component), 8)
	name := strings.Join(append(words, "webhooks"), "-")
	return strings.TrimLeft(name[max(0, len(name)-63):], "-")
}
