package rig_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/test/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Other tests take the rig's word for what they caused, so each switch is checked against the real apiserver here.
func TestEachPartOfAWebhookBreaksCallsAndShowsInPodLogs(t *testing.T) {
	ctx := t.Context()
	cluster := rig.ForTest(t, rig.Options{})
	hook, err := cluster.NewWebhook(ctx, rig.WebhookOptions{Name: "check.example.com", Mutating: true})
	must(t, err)

	parts := []struct {
		off  func() error
		want string
	}{
		{func() error { return hook.SetService(ctx, false) }, `service "check-example-com" not found`},
		{func() error { return hook.SetEndpoints(ctx, false) }, "connection refused"},
		{func() error { return hook.SetListening(false) }, "connection refused"},
		{func() error { return hook.SetCABundle(ctx, false) }, "unknown authority"},
		{func() error { hook.SetBehavior(rig.Behavior{NotFound: true}); return nil }, "could not find the requested resource"},
	}
	for _, part := range parts {
		must(t, hook.Up(ctx))
		must(t, part.off())
		must(t, rig.Eventually(ctx, func(ctx context.Context) error {
			if err := hook.Call(ctx); err == nil || !strings.Contains(err.Error(), part.want) {
				return errors.Join(fmt.Errorf("want a call to fail with %q", part.want), err)
			}
			return nil
		}))
	}

	must(t, cluster.APIServer.Stop(ctx))
	must(t, cluster.APIServer.Restart(ctx))
	previous, err := cluster.Kubectl(ctx, "logs", "--namespace=kube-system", "--previous", cluster.APIServer.Pod.Name)
	must(t, err)
	for _, part := range parts {
		if !strings.Contains(previous, part.want) {
			t.Errorf("the previous container's log lacks %q", part.want)
		}
	}
}
