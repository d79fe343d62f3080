package observer

import (
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/bootreport/bootreport/internal/live"
)

func TestEchoes(t *testing.T) {
	scope := func(resource string) live.Scope {
		return live.Scope{Rules: []admissionv1.RuleWithOperations{{Rule: admissionv1.Rule{APIGroups: []string{"*"}, Resources: []string{resource}}}}}
	}
	// In a script, w is a write of the checkpoint with a failure during it, s the same for a status, and x is a failure
	// between writes. E marks an echo.
	paths := map[rune]string{
		'w': "/api/v1/namespaces/bootreport-system/configmaps/bootreport-checkpoint",
		's': "/apis/bootreport.dev/v1alpha1/clusterbootstrapreports/cluster/status",
	}
	for _, tc := range []struct{ resource, script, want string }{
		{"*/*", "wwwwxw", "..EE.E"},
		{"configmaps", "wwxwwxww", "........"},
		{"configmaps", "wsssss", "......"},
		{"clusterbootstrapreports/status", "sssw", "..E."},
		{"pods", "wwwww", "....."},
	} {
		var w Writes
		now, got := time.Now(), ""
		for _, step := range tc.script {
			if now = now.Add(time.Second); step != 'x' {
				w.begin(resourceOf(paths[step]), now).ended = now.Add(10 * time.Millisecond)
			}
			if w.causedFailure("hook", scope(tc.resource), now.Add(5*time.Millisecond)) {
				got += "E"
			} else {
				got += "."
			}
		}
		if got != tc.want {
			t.Errorf("%s on %s: got %s, want %s", tc.script, tc.resource, got, tc.want)
		}
	}
}
