package workload

import (
	"fmt"
	"math"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestWhoseReplicaSetItIs(t *testing.T) {
	const web, alone = "Deployment/shop/web", "Pod/shop/a"
	for name, test := range map[string]struct {
		replicaSet string
		labels     labels.Set
		want       string
	}{
		"a Deployment's":             {"web-5d8f7c9b6d", labels.Set{"pod-template-hash": "5d8f7c9b6d"}, web},
		"a name with dashes":         {"web-worker-5d", labels.Set{"pod-template-hash": "5d"}, "Deployment/shop/web-worker"},
		"a bare one":                 {"web-worker", labels.Set{"app": "worker"}, alone},
		"a bare one with a hash":     {"web-5d8f7c9b6d", labels.Set{"app": "web"}, alone},
		"one that copied the label":  {"web-worker", labels.Set{"pod-template-hash": "5d8f7c9b6d"}, alone},
		"one of Argo Rollouts":       {"web-5d8f7c9b6d", labels.Set{"rollouts-pod-template-hash": "5d8f7c9b6d"}, alone},
		"no dash":                    {"web", labels.Set{"pod-template-hash": "web"}, alone},
		"no labels, and a hash":      {"web-5d8f7c9b6d", nil, web},
		"no labels, and a word":      {"web-worker", nil, alone},
		"no labels, and a short one": {"web-db", nil, alone},
	} {
		labelled := func(p *corev1.Pod) { p.Labels = test.labels }
		if got := KeepPod(pod("a", 0, ownedBy("ReplicaSet", test.replicaSet), labelled)).(*Pod).Workload.String(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAHashIsRecognisedWithoutLabels(t *testing.T) {
	for _, sum := range []uint32{10_000, 1_234_567_890, math.MaxUint32} {
		// This is how the Deployment controller spells it.
		replicaSet := "web-" + rand.SafeEncodeString(fmt.Sprint(sum))
		if got, found := DeploymentOf(replicaSet, nil); got != "web" || !found {
			t.Errorf("%s: got %q, %t", replicaSet, got, found)
		}
	}
}

func TestAnotherReplicaSetIsNotBlamedOnADeployment(t *testing.T) {
	for name, trouble := range map[string]Object{
		"its pod crashes":      KeepPod(pod("b", 5, ownedBy("ReplicaSet", "web-worker"), crashed(4, 50), waiting("CrashLoopBackOff", ""))),
		"its pods are refused": event("ReplicaSet/web-worker", 5, 50, "FailedCreate", webhookDown),
	} {
		w := newStory(t).at(60, KeepDeployment(deployment(0)), KeepPod(pod("a", 0, running(2))), trouble)
		if w.Now.State != v1alpha1.WorkloadProgressing || w.Now.Cause != v1alpha1.WaitStarting {
			t.Errorf("%s: %s is %+v", name, w, w.Now)
		}
	}
}

func TestNoTokenIsKeptFromAnImageName(t *testing.T) {
	for _, image := range []string{
		"https://TOK/x+y@reg.test/app", "TOK/b@reg.test/app", "TOK=x:pw@reg.test/app", "TOK@reg.test", "robot:TOK%40reg.test/app", "reg.test/app#token=TOK",
	} {
		invalid := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %[1]q: invalid reference format", image)
		status := corev1.ContainerStatus{Image: image, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "InvalidImageName", Message: invalid}}}
		details := []string{containerOf(&status).Waiting.Detail}
		for reason, message := range map[string]string{
			"InspectFailed": invalid, "Failed": fmt.Sprintf("Failed to pull image %q: not found", image),
			"Pulling": fmt.Sprintf("Pulling image %q", image), "Pulled": fmt.Sprintf("Successfully pulled image %q in 1s", image),
		} {
			var ev Event
			ev.readPodEvent(reason, message)
			details = append(details, ev.Detail)
		}
		for _, detail := range details {
			if strings.Contains(detail, "TOK") || !strings.HasPrefix(detail, "reg.test") && !strings.HasPrefix(detail, "an invalid image name") {
				t.Errorf("%s gave %q", image, detail)
			}
		}
	}
}

func TestSelects(t *testing.T) {
	podLabels := labels.Set{"app": "web", "tier": "front"}
	for name, test := range map[string]struct {
		service Selection
		want    bool
	}{
		"some of its labels": {Selection{Namespace: "shop", Selector: labels.Set{"app": "web"}}, true},
		"one that differs":   {Selection{Namespace: "shop", Selector: labels.Set{"app": "web", "tier": "back"}}, false},
		"another namespace":  {Selection{Namespace: "ops", Selector: labels.Set{"app": "web"}}, false},
		"no selector":        {Selection{Namespace: "shop"}, false},
	} {
		if got := test.service.Selects("shop", podLabels); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func containerOf(status *corev1.ContainerStatus) Container {
	p := pod("a", 0, func(p *corev1.Pod) { p.Status.ContainerStatuses[0] = *status })
	return KeepPod(p).(*Pod).Containers[0]
}
