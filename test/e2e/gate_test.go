//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func (s story) openGap(t *testing.T) {
	s.webhook.register(t)
	s.webhook.reject(t, 3)
	s.awaitReport(t, s.webhook.counted, guardGap(v1alpha1.GapOpen),
		condition(v1alpha1.ConditionWebhooksReady, metav1.ConditionFalse), condition(v1alpha1.ConditionReady, metav1.ConditionFalse))
	eventually(t, func() error {
		if events := s.events(t, v1alpha1.ReasonWebhookFailing); !strings.Contains(events, guard) {
			return fmt.Errorf("no Event names %s: %q", guard, events)
		}
		return nil
	})
}

// recovery never calls the webhook before the gate has opened, just as a rollout that waits behind it would not.
func (s story) recovery(t *testing.T) {
	const hook, job = "../../config/gitops/hook/wait.yaml", "wait-for-platform"
	s.kubectl(t, "apply", "-f", "testdata/platform.yaml", "-f", hook)
	t.Cleanup(func() { s.kubectl(t, "delete", "--cascade=foreground", "-f", "testdata/platform.yaml", "-f", hook) })
	eventually(t, func() error {
		log, err := s.try("kubectl", "logs", "-n", operatorNamespace, "job/"+job)
		if err == nil && !strings.Contains(log, guard) {
			return fmt.Errorf("the Job does not say that it waits for %s: %s", guard, log)
		}
		return err
	})
	succeeded := func() error {
		got, err := s.api.BatchV1().Jobs(operatorNamespace).Get(t.Context(), job, metav1.GetOptions{})
		if err == nil && got.Status.Succeeded == 0 {
			return fmt.Errorf("the Job has not succeeded: %+v", got.Status)
		}
		return err
	}
	if succeeded() == nil {
		t.Fatal("the Job passed while the webhook was down")
	}

	s.webhook.serve(t)
	eventually(t, succeeded)
	must(t, s.webhook.call(t, guard))
	s.awaitReport(t, s.webhook.counted, guardGap(v1alpha1.GapRecovered))
	t.Log("the Job's log:\n" + s.kubectl(t, "logs", "-n", operatorNamespace, "job/"+job))
}
