package phrase

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestRootFix(t *testing.T) {
	for _, c := range []struct {
		root    string
		cause   v1alpha1.StuckCause
		command string
	}{
		{"HelmRelease/shop/api", v1alpha1.StuckGaveUp, "flux reconcile helmrelease api --reset --namespace=shop"},
		{"Kustomization/flux/apps", v1alpha1.StuckAsleep, "flux reconcile kustomization apps --namespace=flux"},
		{"Kustomization/flux/apps", v1alpha1.StuckSuspended, "flux resume kustomization apps --namespace=flux"},
		{"Application/argocd/api", v1alpha1.StuckGaveUp, "argocd app sync api"},
		{"Deployment/shop/api", v1alpha1.StuckScaledToZero, "kubectl scale deployment/api --replicas=1 --namespace=shop"},
		{"Job/shop/migrate", "CrashLoop", "kubectl logs job/migrate --all-pods --all-containers --tail=20 --ignore-errors --namespace=shop"},
		{"Deployment/shop/api", "Unknown", "kubectl describe deployment/api --namespace=shop"},
		{"Node/a", v1alpha1.StuckNodeNotReady, "kubectl describe node/a"},
		{"Secret/shop/tls", v1alpha1.StuckAbsent, ""},
		{"Widget/shop/$(reboot)", v1alpha1.StuckFailed, "kubectl describe 'widget/$(reboot)' --namespace=shop"},
		{"Application/argocd/--force", v1alpha1.StuckGaveUp, ""},
		{"", "FromALaterRelease", ""},
	} {
		if advice, command := RootFix(&v1alpha1.Stuck{Root: c.root, Cause: c.cause}); advice == "" || command != c.command {
			t.Errorf("%s, %s: got %q and %q, want the command %q", c.root, c.cause, advice, command, c.command)
		}
	}
}
