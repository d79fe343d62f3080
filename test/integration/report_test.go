package integration_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func TestReport(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"a failed call reaches it, and Ready comes back", failedCall}, // First: it needs the first boot.
		{"without permission it says so until that is granted", logsForbidden},
		{"after a restart, False does not wait for the resync", falseBeforeResync},
		{"a restart on a healthy cluster changes no condition", healthyRestart},
		{"a new request arms a latched one, and waits for a fresh resync", newRequest},
		{"nothing leaks as pods and reports come and go", nothingLeaks},
	})
}

func failedCall(t *testing.T, c *cluster) {
	c.manager()
	closed := c.workingWebhook(rig.WebhookOptions{Name: "validate.shop.example.com", Namespace: "shop", Service: "shop-webhook"})
	open := c.workingWebhook(rig.WebhookOptions{Name: "inject.mesh.example.com", Namespace: "mesh", Service: "mesh-injector", FailOpen: true, Mutating: true})
	booted := c.wait(ready, following, starts(1)).Status
	if !booted.Coverage.FirstBoot || booted.Summary.WebhookGaps != 0 || !strings.Contains(booted.APIServers[0].Version, c.version().String()) {
		t.Errorf("a healthy first boot gave %+v, %+v and %+v", booted.Coverage, booted.Summary, booted.APIServers)
	}

	c.must(closed.SetListening(false))
	before := time.Now()
	c.fail(closed, 3)
	after := time.Now()
	r := c.settle(failed(closed, 3), gapIs(closed, v1alpha1.GapOpen), rig.Condition(v1alpha1.ConditionReady, no, ""), says(v1alpha1.ConditionReady, closed.Name))
	gap := r.Status.WebhookGaps[0]
	if gap.FirstFailure.Time.Before(before) || gap.LastFailure.After(after) {
		t.Errorf("the calls were made from %s to %s, but the gap is %+v", before, after, gap)
	}
	if gap.Service != "shop/shop-webhook" || gap.Causes[len(gap.Causes)-1].Reason != v1alpha1.CauseConnectionRefused {
		t.Errorf("got %+v, want refused connections to shop/shop-webhook", gap)
	}

	table, err := c.Kubectl(t.Context(), "get", "clusterbootstrapreports")
	c.must(err)
	rows := strings.Split(table, "\n")
	if diff := cmp.Diff([]string{"NAME", "READY", "COMPONENTS", "WEBHOOK GAPS", "ETCD EPISODES", "AGE", "MESSAGE"}, regexp.MustCompile(`\s{2,}`).Split(rows[0], -1)); diff != "" {
		t.Errorf("columns (-want +got):\n%s", diff)
	}
	if !regexp.MustCompile(`^cluster +False +3 +1 +\d+ +\w+ +.*` + regexp.QuoteMeta(closed.Name)).MatchString(rows[1]) {
		t.Errorf("want False, 3 components (with bootreport), 1 gap and the culprit:\n%s", table)
	}

	c.must(open.SetListening(false))
	c.fail(open, 4)
	// A handshake proves recovery only after a probe that failed, and settling takes one.
	c.settle(failed(open, 4))
	c.must(closed.SetListening(true))
	c.wait(failed(open, 4), gapIs(closed, v1alpha1.GapRecovered), rig.Condition(v1alpha1.ConditionReady, no, ""), says(v1alpha1.ConditionReady, open.Name))

	c.must(open.SetListening(true))
	c.settle(ready, failed(closed, 3), failed(open, 4), gapIs(open, v1alpha1.GapRecovered), noHoles)
}

func logsForbidden(t *testing.T, c *cluster) {
	role := &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "bootreport-logs"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}}},
	}
	forbidden := []rig.ReportCheck{
		rig.Condition(v1alpha1.ConditionLogsAvailable, no, v1alpha1.ReasonForbidden),
		rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonForbidden),
		rig.Condition(v1alpha1.ConditionStalled, yes, v1alpha1.ReasonForbidden),
		says(v1alpha1.ConditionReady, "kube-system"),
	}
	restrictions := map[string]func() error{
		"pods/log": func() error { return c.Client.Update(t.Context(), role) },
		"pods":     func() error { return c.Client.Delete(t.Context(), role) },
	}
	for resource, restrict := range restrictions {
		c.must(restrict())
		manager := c.manager()
		c.wait(append(forbidden, says(v1alpha1.ConditionReady, resource))...)
		c.must(c.Authorize(t.Context()))
		c.wait(ready, following)
		manager.Kill()
		role.ResourceVersion, role.UID = "", ""
	}
}
