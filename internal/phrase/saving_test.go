package phrase

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestAdviceNamesOnlyWhatTheEvidenceShows(t *testing.T) {
	type segment = v1alpha1.PathSegment
	const web, crd = "Deployment/shop/web", "CustomResourceDefinition/Widget.example.com"
	one := func(s segment) Wait { return Wait{Segments: []segment{s}} }
	timer := func(timer v1alpha1.Timer, object string, seconds int64) segment {
		return segment{Cause: v1alpha1.WaitRetryBackoff, Timer: timer, Object: object, To: metav1.NewMicroTime(time.Time{}.Add(time.Duration(seconds) * time.Second))}
	}
	poll := func(kind string, seconds int64) segment {
		return timer(v1alpha1.TimerFluxDependencyPoll, kind+"/a/b", seconds)
	}
	missing := []segment{{Cause: v1alpha1.WaitMissingObject, Object: crd}}
	for name, test := range map[string]struct {
		wait        Wait
		says, omits string
		noFix       bool
	}{
		"an init container's wait": {wait: one(segment{Cause: "InitContainer", Workload: web, Object: "StatefulSet/shop/db"}),
			says: "Have StatefulSet/shop/db ready sooner: an init container of " + web},
		"a slow start":          {wait: one(segment{Cause: "Starting", Workload: web}), says: web, omits: "initialDelaySeconds"},
		"a probe's delay":       {wait: one(segment{Cause: "Starting", Timer: "ProbeDelay", Workload: web}), says: "initialDelaySeconds"},
		"a Secret":              {wait: one(segment{Cause: "MissingObject", Workload: web, Object: "Secret/shop/a"}), says: "Secret/shop/a before " + web, omits: "optional"},
		"a CRD under Flux":      {wait: Wait{Segments: missing, Release: "Kustomization/a/b"}, says: "dependsOn of Kustomization/a/b", omits: "wave"},
		"a CRD under Argo CD":   {wait: Wait{Segments: missing, Release: "Application/a/b"}, says: "earlier sync wave", omits: "dependsOn"},
		"a timer with no name":  {wait: one(segment{Cause: "RetryBackoff"}), says: "timer", omits: "requeue"},
		"a Kustomization polls": {wait: one(poll("Kustomization", 27)), says: "=2s to the arguments of kustomize-controller.", omits: "helm"},
		"both kinds poll": {
			wait: Wait{Segments: []segment{poll("HelmRelease", 27), poll("Kustomization", 9)}}, says: "kustomize-controller and helm-controller",
		},
		"a poll that is short":  {wait: one(poll("Kustomization", 2)), says: "fewer levels", omits: "requeue"},
		"a Kustomization slept": {wait: one(timer("FluxRetryInterval", "Kustomization/a/b", 60)), says: "spec.retryInterval: 5s on Kustomization/a/b"},
		"a HelmRelease slept":   {wait: one(timer("FluxRetryInterval", "HelmRelease/a/b", 60)), says: "spec.install.strategy", omits: "spec.retryInterval"},
		"Argo CD slept":         {wait: one(timer("ArgoCDBackoff", "Application/a/b", 60)), says: "spec.syncPolicy.retry to {limit: 30, backoff: {duration: 2s"},
		"the kubelet slept":     {wait: one(timer("KubeletRetry", "", 60)), says: "no setting", noFix: true},
		"a newer timer":         {wait: one(timer("Newer", "", 60)), noFix: true},
		"no CNI":                {wait: one(segment{Cause: "Unschedulable", Subcause: "NodeNotReady"}), says: "CNI"},
		"no room":               {wait: one(segment{Cause: "Unschedulable", Subcause: "NoRoom"}), says: "requests", omits: "CNI"},
		"no class":              {wait: one(segment{Cause: "Volume", Object: "StorageClass/a", Subcause: "ObjectAbsent"}), says: "Create StorageClass/a"},
		"a failed fetch":        {wait: one(segment{Cause: "Source", Detail: "it could not be fetched"}), says: "can be fetched", omits: "smaller"},
		"no image":              {wait: one(segment{Cause: "ImageUnavailable", Subcause: "ImageNotFound"}), says: "Push", omits: "Secret"},
		"a pause":               {wait: one(segment{Cause: "Idle"}), says: "Look in the installer"},
		"a sleep":               {wait: one(segment{Cause: "Idle", Step: "sleep"}), says: "Replace the sleep", omits: "Look"},
		"a build":               {wait: one(segment{Cause: "Idle", Step: "docker build"}), says: "docker build", omits: "sleep"},
		"lost evidence":         {wait: one(segment{Cause: "Unknown"}), says: "bootreport record", noFix: true},
		"watched, yet unknown":  {wait: Wait{Segments: []segment{{Cause: "Unknown"}}, Watched: true}, omits: "record", noFix: true},
	} {
		text, isFix := test.wait.Advice()
		if !strings.Contains(text, test.says) || (test.omits != "" && strings.Contains(text, test.omits)) || isFix == test.noFix {
			t.Errorf("%s: got %q and %t, want %q without %q", name, text, isFix, test.says, test.omits)
		}
	}
}

func TestEveryCauseHasAdvice(t *testing.T) {
	for cause := range causeWordings {
		if text, _ := (Wait{Segments: []v1alpha1.PathSegment{{Cause: cause}}}).Advice(); text == "" || strings.Contains(text, "OBJECT") {
			t.Errorf("%s has the advice %q", cause, text)
		}
	}
}
