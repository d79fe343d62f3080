package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/preflight"
)

func TestWaitSaysWhenTheStatusIsNotUpdated(t *testing.T) {
	saying := func(message string) reportState {
		report := newReport("shop")
		report.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Message: message}}
		return reportState{report: report}
	}
	w, began := &reportWait{name: "shop"}, time.Now()
	for _, step := range []struct {
		at                     time.Duration
		message                string
		whileWaiting, atTheEnd bool
	}{
		{0, "down", false, true},
		{59 * time.Second, "down", false, true},
		{time.Minute, "down", true, true},
		{2 * time.Minute, "still down", false, false},
		{3 * time.Minute, "still down", true, true},
	} {
		now := began.Add(step.at)
		w.see(saying(step.message), now)
		progress, advice := strings.Join(w.progress(now), "\n"), w.operatorAdvice(now)
		if strings.Contains(progress, "operator is not running") != step.whileWaiting || (advice != "") != step.atTheEnd {
			t.Errorf("after %s it prints %q, and would end with %q", step.at, progress, advice)
		}
	}
}

func TestWaitTakesNoReadyFromADeadOperator(t *testing.T) {
	const refused, why = -1, "Waiting for the operator: its Deployment has no available pod"
	for name, test := range map[string]struct {
		reason string
		// available has the operator's pods at each look. The last one stays.
		available []int
		timeout   string
		status    int
		prints    []string
	}{
		"it runs":             {"AllReady", []int{1}, "1m", 0, nil},
		"it cannot be seen":   {"AllReady", []int{refused}, "1m", 0, nil},
		"latched":             {v1alpha1.ReasonLatched, []int{0}, "1m", 0, nil},
		"it is down":          {"AllReady", []int{0}, "3s", 1, []string{why}},
		"down, and then lost": {"AllReady", []int{0, refused}, "3s", 1, []string{why}},
		"it comes back":       {"AllReady", []int{0, 1}, "1m", 0, []string{why, "is Ready"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var looks atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if !strings.HasSuffix(r.URL.Path, "/deployments") {
					fmt.Fprintf(w, `{"items": [{"metadata": {"name": "cluster", "generation": 1}, "status": {"observedGeneration": 1,
						"conditions": [{"type": "Ready", "status": "True", "reason": %q, "observedGeneration": 1}]}}]}`, test.reason)
				} else if pods := test.available[min(int(looks.Add(1)), len(test.available))-1]; pods == refused {
					w.WriteHeader(http.StatusForbidden)
				} else {
					fmt.Fprintf(w, `{"items": [{"status": {"availableReplicas": %d}}]}`, pods)
				}
			}))
			defer server.Close()
			kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
			check(t, os.WriteFile(kubeconfig, nil, 0o600))
			start(t, kubeconfig, "wait", "--server", server.URL, "--timeout", test.timeout).exits(t, test.status, test.prints...)
		})
	}
}

func TestWaitEndsEarlyOnlyOnWhatTimeCannotFix(t *testing.T) {
	type step struct {
		at      time.Duration
		outlook preflight.Outlook
	}
	for name, test := range map[string]struct {
		steps    []step
		wantGoOn bool
	}{
		"a fault":                 {[]step{{0, preflight.Pending}, {time.Hour, preflight.Pending}}, true},
		"no proof":                {[]step{{0, preflight.Unverifiable}, {time.Hour, preflight.Unverifiable}}, true},
		"a short refusal":         {[]step{{0, preflight.Forbidden}, {refusalGrace, preflight.Forbidden}}, true},
		"a lasting refusal":       {[]step{{0, preflight.Forbidden}, {refusalGrace + 1, preflight.Forbidden}}, false},
		"two refusals":            {[]step{{0, preflight.Forbidden}, {time.Second, preflight.Pending}, {2 * refusalGrace, preflight.Forbidden}}, true},
		"an object stays invalid": {[]step{{0, preflight.Invalid}, {invalidGrace + 1, preflight.Invalid}}, false},
	} {
		var out strings.Builder
		progress, began := newManifestProgress(narrator{out: &out}), time.Now()
		goOn := false
		for _, step := range test.steps {
			blocker := preflight.Blocker{Outlook: step.outlook, Subject: "it", Problem: "a problem"}
			goOn = progress.update(preflight.Outcome{Blockers: []preflight.Blocker{blocker}}, began.Add(step.at))
		}
		if goOn != test.wantGoOn || out.String() != "Waiting for it: a problem\n" {
			t.Errorf("%s: goOn is %t, and it printed %q", name, goOn, &out)
		}
	}
}
