package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

const (
	noSecret    = `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`
	webhookDown = `Error creating: Internal error occurred: failed calling webhook "pods.example.com": failed to call webhook: connection refused`
)

func job(kind batchv1.JobConditionType, since int) Object {
	j := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "migrate", UID: "migrate", CreationTimestamp: stamp(0)}}
	j.Status.Conditions = []batchv1.JobCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: "BackoffLimitExceeded", LastTransitionTime: stamp(since)}}
	return KeepJob(j)
}

func jobPod(name string, created, finished int, exitCode int32) Object {
	return KeepPod(pod(name, created, ownedBy(resource.KindJob, "migrate"), func(p *corev1.Pod) {
		p.Status.Phase = corev1.PodFailed
		p.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{ExitCode: exitCode, StartedAt: stamp(created + 1), FinishedAt: stamp(finished)}
	}))
}

// withExitedInit is a Job's pod that has ended, and whose init container exited with 143.
func withExitedInit(policy corev1.ContainerRestartPolicy) Object {
	return KeepPod(pod("a", 0, ownedBy(resource.KindJob, "migrate"), initWaits(2, "", ""), func(p *corev1.Pod) {
		p.Status.Phase, p.Spec.InitContainers[0].RestartPolicy = corev1.PodSucceeded, &policy
		p.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{StartedAt: stamp(2), FinishedAt: stamp(38)}
		end := p.Status.InitContainerStatuses[0].State.Terminated
		end.ExitCode, end.FinishedAt = 143, stamp(39)
	}))
}

func TestAProbesDelayIsNamed(t *testing.T) {
	w := newStory(t).at(60, KeepDeployment(deployment(40)), KeepPod(pod("a", 0, probes(10, 0), running(1), ready(40), func(p *corev1.Pod) {
		p.Spec.Containers[0].StartupProbe = &corev1.Probe{InitialDelaySeconds: 35, PeriodSeconds: 5}
	})))
	if got := w.Install.Track[0].Detail; got != "container main has a startupProbe with initialDelaySeconds: 35" {
		t.Errorf("got %q", got)
	}
}

// Each case is one look at objects and Events, in several orders.
func TestExplain(t *testing.T) {
	done, unfinished := KeepDeployment(deployment(40)), KeepDeployment(deployment(0))
	startsLate := KeepPod(pod("a", 0, running(39), ready(40)))
	for name, c := range map[string]struct {
		objects []Object
		want    string
		// now is the state and the detail, if it is not ready.
		now string
	}{
		"a slow start":                 {[]Object{done, KeepPod(pod("a", 0, running(2), ready(40)))}, "0 Starting 40", ""},
		"a late start with no Event":   {[]Object{done, startsLate}, "0 Unknown 39 Starting 40", ""},
		"a workload whose pod is gone": {[]Object{done}, "0 Unknown 40", ""},
		"a pull behind another": {[]Object{done, startsLate, event("Pod/a/main", 1, 1, "Pulling", `Pulling image "web:1"`),
			event("Pod/a/main", 38, 38, "Pulled", `Successfully pulled image "web:1" in 10.2s (37s including waiting). Image size: 412000000 bytes.`),
		}, "0 ImagePullQueue 28 ImagePull 39 Starting 40", ""},
		"a pull on an old kubelet": {[]Object{done, startsLate, event("Pod/a/main", 1, 1, "Pulling", `Pulling image "web:1"`),
			event("Pod/a/main", 38, 38, "Pulled", `Successfully pulled image "web:1"`),
		}, "0 ImagePull 39 Starting 40", ""},
		"a pull that goes on": {[]Object{unfinished, KeepPod(pod("a", 0)), event("Pod/a/main", 1, 1, "Pulling", `Pulling image "web:1"`)},
			"0 ImagePull", "Progressing web:1"},
		"an image that was pushed late": {[]Object{done, startsLate, event("Pod/a/main", 1, 30, "Pulling", `Pulling image "web:1"`),
			event("Pod/a/main", 2, 14, "Failed", `Failed to pull image "web:1": not found`),
			event("Pod/a/main", 38, 38, "Pulled", `Successfully pulled image "web:1" in 8s (8s including waiting)`),
		}, "0 ImageUnavailable 30 ImagePull 39 Starting 40", ""},
		"a missing image, from the status alone": {[]Object{unfinished, KeepPod(pod("a", 0, waiting("ErrImagePull", "401 Unauthorized")))},
			"0 ImageUnavailable", "Blocked web:1 cannot be pulled: access denied"},
		"a missing Secret outlasts its Events and outranks the timeout": {[]Object{done, startsLate, event("Pod/a", 1, 17, "FailedMount", noSecret),
			event("Pod/a", 20, 20, "FailedMount", "Unable to attach or mount volumes: timed out waiting for the condition"),
		}, "0 MissingObject 39 Starting 40", ""},
		"a Secret that is still missing": {[]Object{unfinished, KeepPod(pod("a", 0)), event("Pod/a", 1, 17, "FailedMount", noSecret)},
			"0 MissingObject", "Blocked Secret shop/web-tls not found"},
		"a mount that fails after the start": {[]Object{done, KeepPod(pod("a", 0, running(2), ready(40))), event("Pod/a", 20, 20, "FailedMount", noSecret)},
			"0 Starting 40", ""},
		"a missing key": {[]Object{unfinished, KeepPod(pod("a", 0, waiting("CreateContainerConfigError", "couldn't find key url in ConfigMap shop/settings")))},
			"0 MissingObject", "Blocked ConfigMap shop/settings has no key url"},
		"no node, then no network": {[]Object{done, KeepPod(pod("a", 0, condition(corev1.PodScheduled, 20), running(39), ready(40))),
			event("Pod/a", 21, 30, "NetworkNotReady", "network is not ready: cni plugin not initialized"),
		}, "0 Unschedulable 21 Network 39 Starting 40", ""},
		"no node now": {[]Object{unfinished, KeepPod(pod("a", 0, func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
				Message: "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available"}}
		}))}, "0 Unschedulable", "Blocked no node fits: Insufficient cpu"},
		"an unbound claim": {[]Object{done, KeepPod(pod("a", 0, condition(corev1.PodScheduled, 38), running(39), ready(40))),
			event("Pod/a", 0, 0, "FailedScheduling", "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."),
		}, "0 Volume 39 Starting 40", ""},
		"a volume that is provisioned for it": {[]Object{done, KeepPod(pod("a", 0, condition(corev1.PodScheduled, 38), running(39), ready(40), mounts("data")))}, "0 Volume 39 Starting 40", ""},
		"an init container": {[]Object{done, KeepPod(pod("a", 0, running(31), ready(40), func(p *corev1.Pod) {
			p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "migrate", State: corev1.ContainerState{
				Terminated: &corev1.ContainerStateTerminated{StartedAt: stamp(1), FinishedAt: stamp(30)}}}}
		}))}, "0 InitContainer 31 Starting 40", ""},
		"a slow sandbox": {[]Object{done, startsLate, event("Pod/a/main", 37, 37, "Pulled", "already present")}, "0 Network 39 Starting 40", ""},
		"a slow runtime": {[]Object{done, startsLate, event("Pod/a/main", 1, 1, "Pulled", "already present"), event("Pod/a/main", 39, 39, "Started", "")},
			"0 Starting 39 Starting 40", ""},
		"a container that took several tries": {[]Object{done, startsLate, event("Pod/a/main", 1, 38, "Pulled", "already present"),
			event("Pod/a/main", 39, 39, "Started", "")}, "0 Unknown 39 Starting 40", ""},
		"a slow mount": {[]Object{done, KeepPod(pod("a", 0, mounts("data"), running(39), ready(40))), event("Pod/a/main", 20, 20, "Pulling", "")},
			"0 Volume 20 ImagePull 39 Starting 40", ""},
		"an Event of a restart is no sandbox": {[]Object{done, KeepPod(pod("a", 0, crashed(1, 9), running(39), ready(40))),
			event("Pod/a/main", 38, 38, "Pulled", "already present")}, "0 Unknown 9 CrashLoop 39 Starting 40", ""},
		"a sidecar that is stopped":      {[]Object{job(batchv1.JobComplete, 40), withExitedInit(corev1.ContainerRestartPolicyAlways)}, "0 InitContainer 2 Job 40", ""},
		"an init container that fails":   {[]Object{job(batchv1.JobFailed, 40), withExitedInit("")}, "0 CrashLoop 40", "Blocked init container init exits with 143"},
		"a probe's delay":                {[]Object{done, KeepPod(pod("a", 0, probes(30, 0), running(1), ready(40)))}, "0 Starting/ProbeDelay 31 Starting 40", ""},
		"a delay, then probes that fail": {[]Object{done, KeepPod(pod("a", 0, probes(30, 2), running(1), ready(40)))}, "0 Starting 40", ""},
		"a short delay":                  {[]Object{done, KeepPod(pod("a", 0, probes(4, 60), running(1), ready(40)))}, "0 Starting 40", ""},
		"a delay that has not ended":     {[]Object{unfinished, KeepPod(pod("a", 0, probes(900, 0), running(1)))}, "0 Starting", "Progressing running, but not ready"},
		"crashes, then a start": {[]Object{done, KeepPod(pod("a", 0, crashed(3, 14), running(35), ready(40))), event("Pod/a/main", 1, 35, "Started", "")},
			"0 CrashLoop 35 Starting 40", ""},
		"between two crashes": {[]Object{unfinished, KeepPod(pod("a", 0, crashed(2, 2), running(14)))}, "0 CrashLoop", "Blocked container main exits with 3"},
		"a crash long after the rollout": {[]Object{KeepDeployment(deployment(10)), KeepPod(pod("a", 0, crashed(1, 2), running(500), ready(501)))},
			"0 Starting 10", ""},
		"rejected, then the back-off": {[]Object{done, KeepPod(pod("a", 38, running(39), ready(40))), event("ReplicaSet/web-5d8b9", 0, 20, "FailedCreate", webhookDown)},
			"0 Webhook 20 RetryBackoff/ControllerRetry 39 Starting 40", ""},
		"still rejected": {[]Object{unfinished, event("ReplicaSet/web-5d8b9", 0, 20, "FailedCreate", webhookDown)},
			"0 Webhook", "Blocked its pods are rejected because webhook pods.example.com fails"},
		"a quota": {[]Object{unfinished, event("ReplicaSet/web-5d8b9", 0, 0, "FailedCreate", `pods "web-" is forbidden: exceeded quota: small, requested: cpu=2`)},
			"0 Rejected", "Blocked the apiserver does not accept its pods: exceeded quota: small"},
		"no ServiceAccount": {[]Object{unfinished, event("ReplicaSet/web-5d8b9", 0, 0, "FailedCreate", `error looking up service account shop/web: serviceaccount "web" not found`)},
			"0 MissingObject", "Blocked ServiceAccount shop/web not found"},
		"the last of two pods": {[]Object{done, KeepPod(pod("b", 0, running(1), ready(3))), startsLate, event("Pod/a", 1, 1, "FailedMount", noSecret)},
			"0 MissingObject 39 Starting 40", ""},
		"a StatefulSet's pods in turn": {[]Object{
			KeepStatefulSet(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", CreationTimestamp: stamp(0)},
				Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}, Status: appsv1.StatefulSetStatus{Replicas: 2, ReadyReplicas: 2, CurrentReplicas: 2}}),
			KeepPod(pod("db-0", 0, ownedBy(resource.KindStatefulSet, "db"), running(19), ready(20))), event("Pod/db-0", 1, 1, "FailedAttachVolume", ""),
			KeepPod(pod("db-1", 20, ownedBy(resource.KindStatefulSet, "db"), running(21), ready(40))),
		}, "0 Volume 19 Starting 40", ""},
		"a new pod from the same second as the old": {[]Object{
			unfinished, KeepPod(pod("a", 0, running(0), ready(0))), event("Pod/b", 1, 1, "FailedMount", noSecret),
			KeepPod(pod("b", 0, func(p *corev1.Pod) { p.Labels = map[string]string{"pod-template-hash": "5d8b9"} })),
		}, "0 MissingObject", "Blocked Secret shop/web-tls not found"},
		"a Job that failed once":     {[]Object{job(batchv1.JobComplete, 40), jobPod("a", 0, 2, 1), jobPod("b", 12, 38, 0)}, "0 CrashLoop 13 Job 40", ""},
		"a Job that failed for good": {[]Object{job(batchv1.JobFailed, 40), jobPod("a", 0, 38, 1)}, "0 CrashLoop 40", "Blocked container main exits with 1"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(4) {
				rand.New(rand.NewPCG(seed, 0)).Shuffle(len(c.objects), func(i, j int) { c.objects[i], c.objects[j] = c.objects[j], c.objects[i] })
				s := newStory(t)
				w := s.at(600, c.objects...)
				s.want(w.Install, c.want)
				if now := fmt.Sprint(w.Now.State, " ", w.Now.Detail); strings.TrimPrefix(now, "Ready ") != c.now {
					t.Fatalf("now it is %q, want %q", now, c.now)
				}
			}
		})
	}
}

func TestMessagesGiveUpOnlyNames(t *testing.T) {
	const secret = "hunter2"
	long := strings.Repeat("x", 5000)
	for _, e := range [][2]string{
		{"FailedCreate", `admission webhook "policy" denied the request: env PASSWORD=` + secret},
		{"FailedCreate", `Pod "web" is invalid: spec.containers[0].env[0].value: ` + secret},
		{"FailedCreate", `failed calling webhook "` + long + `": Post "https://hook?token=` + secret},
		{"Failed", `Failed to pull image "web` + "\x1b[2J" + long + `": GET https://bucket?signature=` + secret},
		{"FailedMount", `MountVolume.SetUp failed for volume "share" : mount -o password=` + secret},
		{"FailedCreatePodSandBox", "plugin failed: token " + secret},
		{"Failed", "couldn't find key " + long + " in Secret " + long},
	} {
		about := "Pod/a/main"
		if e[0] == "FailedCreate" {
			about = "Job/a"
		}
		detail := event(about, 0, 0, e[0], e[1]).(*Event).Detail
		if detail == "" || len(detail) > v1alpha1.MaxDetailLength || strings.Contains(detail, secret) || strings.Contains(detail, "\x1b") {
			t.Errorf("%.60q gave %q", e[1], detail)
		}
	}
}

func TestRolloutRules(t *testing.T) {
	set := func(strategy appsv1.StatefulSetUpdateStrategy, s appsv1.StatefulSetStatus) Object {
		s.Replicas, s.CurrentRevision, s.UpdateRevision = 3, cmp.Or(s.CurrentRevision, "old"), "new"
		return KeepStatefulSet(&appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), UpdateStrategy: strategy}, Status: s})
	}
	partition := func(n int32) appsv1.StatefulSetUpdateStrategy {
		return appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &n}}
	}
	daemons := func(updated, ready int32) Object {
		return KeepDaemonSet(&appsv1.DaemonSet{Status: appsv1.DaemonSetStatus{
			DesiredNumberScheduled: 3, CurrentNumberScheduled: 3, UpdatedNumberScheduled: updated, NumberReady: ready, NumberAvailable: ready,
		}})
	}
	changed := func(change func(*appsv1.Deployment)) Object { return KeepDeployment(deployment(5, change)) }
	onDelete := appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	for name, c := range map[string]struct {
		owner      Object
		unfinished string
		rollingOut bool
	}{
		"complete":                  {KeepDeployment(deployment(5)), "", false},
		"a first rollout":           {KeepDeployment(deployment(0)), notReady, true},
		"a spec that is not seen":   {changed(func(d *appsv1.Deployment) { d.Generation++ }), notObserved, true},
		"an old pod beside the new": {changed(func(d *appsv1.Deployment) { d.Status.Replicas++ }), oldRemain, true},
		"a lost pod is no rollout":  {changed(degraded), notReady, false},
		"paused":                    {changed(func(d *appsv1.Deployment) { d.Spec.Paused, d.Status.UpdatedReplicas = true, 0 }), notUpdated, false},
		"being deleted":             {changed(func(d *appsv1.Deployment) { d.DeletionTimestamp = new(stamp(9)) }), beingDeleted, false},
		"a set in its update":       {set(partition(0), appsv1.StatefulSetStatus{ReadyReplicas: 3, UpdatedReplicas: 2}), notUpdated, true},
		"a set in a rollback":       {set(partition(0), appsv1.StatefulSetStatus{ReadyReplicas: 3, UpdatedReplicas: 1, CurrentRevision: "new"}), notUpdated, true},
		"a set at its partition":    {set(partition(1), appsv1.StatefulSetStatus{ReadyReplicas: 3, UpdatedReplicas: 2}), "", false},
		"OnDelete":                  {set(onDelete, appsv1.StatefulSetStatus{ReadyReplicas: 3}), "", false},
		"OnDelete with a pod down":  {set(onDelete, appsv1.StatefulSetStatus{ReadyReplicas: 2}), notReady, false},
		"daemons in their update":   {daemons(2, 3), notUpdated, true},
		"a daemon on a dead node":   {daemons(3, 2), notReady, false},
		"a Job that runs":           {job(batchv1.JobSuccessCriteriaMet, 0), notComplete, false},
	} {
		if got := c.owner.(*Owner); got.Unfinished != c.unfinished || got.RollingOut != c.rollingOut {
			t.Errorf("%s: unfinished is %q and rollingOut %v, want %q and %v", name, got.Unfinished, got.RollingOut, c.unfinished, c.rollingOut)
		}
	}
}
