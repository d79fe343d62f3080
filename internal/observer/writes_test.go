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

func TestAnEchoEndsWhenAWritePassesOrTheWebhookChanges(t *testing.T) {
	var w Writes
	scope := live.Scope{Rules: []admissionv1.RuleWithOperations{{Rule: admissionv1.Rule{APIGroups: []string{"*"}, Resources: []string{"*"}}}}}
	start := time.Now()
	now := start
	write := func(path string) {
		now = now.Add(time.Second)
		w.begin(resourceOf(path), now).ended = now
	}
	for range echoStreak {
		write("/api/v1/namespaces/a/configmaps/b")
		w.causedFailure("hook", scope, now)
	}
	write("/apis/events.k8s.io/v1/namespaces/a/events")
	if !w.echoing("hook", start, now.Add(time.Hour)) {
		t.Error("a write of another kind ended the echo")
	}
	if w.echoing("hook", now, now) {
		t.Error("the echo outlived a change of the webhook")
	}
	write("/api/v1/namespaces/a/configmaps/b")
	if !w.echoing("hook", start, now) || w.echoing("hook", start, now.Add(time.Hour)) {
		t.Error("a write with no failure must end the echo, once the failure would have shown")
	}
}
