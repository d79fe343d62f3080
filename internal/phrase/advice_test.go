package phrase

import (
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestTheFixFollowsTheSubcause(t *testing.T) {
	for _, c := range []struct {
		cause       v1alpha1.StuckCause
		subcause    v1alpha1.Subcause
		says, omits string
	}{
		{"ImageUnavailable", v1alpha1.SubImageNotFound, "name or tag", "imagePullSecrets"},
		{"ImageUnavailable", v1alpha1.SubPullDenied, "imagePullSecrets", "tag"},
		{"ImageUnavailable", v1alpha1.SubRateLimited, "mirror", "tag"},
		{"ImageUnavailable", "", "whole error", "imagePullSecrets"},
		{"ImageUnavailable", "FromALaterRelease", "whole error", "imagePullSecrets"},
		{"CrashLoop", v1alpha1.SubLivenessProbe, "livenessProbe", "memory"},
		{"CrashLoop", v1alpha1.SubOutOfMemory, "memory limit", "kubectl logs"},
		{"CrashLoop", v1alpha1.SubNeverRan, "no log", "kubectl logs"},
		{"CrashLoop", v1alpha1.SubRunsAsRoot, "runAsUser", "kubectl logs"},
		{"CrashLoop", "", "kubectl logs", "probe"},
		{"MissingObject", v1alpha1.SubMissingKey, "that key", "Create"},
		{v1alpha1.StuckNodeNotReady, v1alpha1.SubNodeLost, "kubelet", "CNI"},
		{v1alpha1.StuckNodeNotReady, v1alpha1.SubNoCNI, "CNI", "kubelet"},
	} {
		advice, command := RootFix(&v1alpha1.Stuck{Root: "Pod/shop/web", Cause: c.cause, Subcause: c.subcause})
		if got := advice + command; !strings.Contains(got, c.says) || strings.Contains(got, c.omits) {
			t.Errorf("%s, %s: got %q, want %q without %q", c.cause, c.subcause, got, c.says, c.omits)
		}
	}
}

func TestOnlyAdviceForTheNextRunHasAPlaceholder(t *testing.T) {
	for subcause, w := range subcauseWordings {
		if strings.Contains(w.now, "OBJECT") || w.now+w.next == "" {
			t.Errorf("%s has the wording %+v", subcause, w)
		}
	}
}
