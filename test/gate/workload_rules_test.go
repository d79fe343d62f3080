package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func TestWorkloadRules(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{})
	c.Turn(t, "with one operator", func(t *testing.T, c *rig.Cluster) {
		startManager(t, c)
		sideBySide(t, c, map[string]scenario{
			"scaled to zero":              scaledToZero,
			"a Job that failed long ago":  oldFailedJob,
			"an annotation is no rollout": annotationIsNoRollout,
			"a node that is lost":         lostNode,
			"a password in an image name": passwordInImage,
		})
	})
	c.Turn(t, "between two crashes", betweenTwoCrashes)
	c.Turn(t, "a failed Job is deleted", failedJobIsDeleted)
	c.Turn(t, "the permission for workloads is lost", permissionIsLost)
	c.Turn(t, "the samples for Argo CD", argoSamples)
}

// Neither the operator nor the gates exist when the container crashes.
func betweenTwoCrashes(t *testing.T, c *rig.Cluster) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "crashing.example.com", Namespace: "crashing", Service: "policy"})
	_, pod := deployReady(t, c, "crashing", "policy")
	restartedAt := func(at time.Time) {
		container := &pod.Status.ContainerStatuses[0]
		container.RestartCount, container.State.Running.StartedAt = 4, metav1.NewTime(at)
		container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: 2, StartedAt: metav1.NewTime(at.Add(-4 * time.Minute)), FinishedAt: metav1.NewTime(at.Add(-time.Minute)),
		}
		must(t, c.Client.Status().Update(t.Context(), pod.Pod))
	}
	restartedAt(time.Now())
	onWebhook := newGate(t, c, "crashing-webhook", `{latch: true, webhooks: {expected: [crashing.example.com]}}`)
	onWorkload := newGate(t, c, "crashing-workload", `{readyWhen: [WorkloadsReady], latch: true, workloads: {expected: [crashing/policy]}}`)
	startManager(t, c)
	onWebhook.holds(v1alpha1.ReasonWebhookNotReady, naming("Deployment/crashing/policy", "exits with 2"))
	onWorkload.holds(v1alpha1.ReasonWorkloadBlocked, naming("exits with 2"))

	restartedAt(time.Now().Add(-time.Hour))
	onWebhook.opens()
	onWorkload.opens()
}

// The operator lists the Nodes only once a pod leads to them.
func lostNode(t *testing.T, c *rig.Cluster) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "lost"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.Now()}}
	must(t, c.Client.Create(t.Context(), node))
	_, pod := deploy(t, c, "stranded", "web", nil)
	other := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "web-b", Labels: pod.Labels, OwnerReferences: pod.OwnerReferences}}
	other.Spec = *pod.Spec.DeepCopy()
	other.Spec.NodeName = node.Name
	must(t, c.Client.Create(t.Context(), other), pod.Delete(t.Context()))
	newGate(t, c, "stranded", `{readyWhen: [WorkloadsReady], workloads: {expected: [stranded/web]}}`).
		holds(v1alpha1.ReasonWorkloadBlocked, naming("node lost is lost", "The root is Node/lost", "delete the Node"))
}

func scaledToZero(t *testing.T, c *rig.Cluster) {
	d, err := c.NewDeployment(t.Context(), "idle", "web", 0, nil)
	must(t, err, d.RolledOut(t.Context()))
	g := newGate(t, c, "idle", `{readyWhen: [WorkloadsReady], workloads: {expected: [idle/web]}}`)
	g.holds(v1alpha1.ReasonWorkloadMissing, naming("Deployment/idle/web is scaled to zero"))
	d.Spec.Replicas = new(int32(1))
	must(t, c.Client.Update(t.Context(), d.Deployment), d.RolledOut(t.Context()))
	g.opens()
}

func newJob(t *testing.T, c *rig.Cluster, namespace string) *batchv1.Job {
	t.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "migrate"}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "migrate"}}}
	must(t, c.Client.Create(t.Context(), job))
	return job
}

// endedJob creates the Job migrate, and writes the status that its controller would at its end.
func endedJob(t *testing.T, c *rig.Cluster, namespace string, succeeded bool, at time.Time) *batchv1.Job {
	t.Helper()
	job := newJob(t, c, namespace)
	end, conditions := metav1.NewTime(at), []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	if job.Status.StartTime = &end; succeeded {
		job.Status.CompletionTime, conditions = &end, []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	}
	for _, kind := range conditions {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: end})
	}
	must(t, c.Client.Status().Update(t.Context(), job))
	return job
}

func oldFailedJob(t *testing.T, c *rig.Cluster) {
	deployReady(t, c, "leftover", "web")
	endedJob(t, c, "leftover", false, time.Now().Add(-time.Minute))
	newGate(t, c, "by-glob", `{readyWhen: [WorkloadsReady], workloads: {expected: [leftover/*]}}`).opens()
	newGate(t, c, "by-name", `{readyWhen: [WorkloadsReady], workloads: {expected: [leftover/migrate]}}`).holds(v1alpha1.ReasonWorkloadBlocked)
}

func failedJobIsDeleted(t *testing.T, c *rig.Cluster) {
	manager, ctx := startManager(t, c), t.Context()
	web, _ := deploy(t, c, "release", "web", nil)
	g := newGate(t, c, "release", `{readyWhen: [WorkloadsReady], latch: true, workloads: {expected: [release/*]}}`)
	g.holds(v1alpha1.ReasonWorkloadProgressing)
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	must(t, c.Client.Delete(ctx, endedJob(t, c, "release", false, time.Now()), inBackground))
	deleted := naming("Job/release/migrate has failed", "was deleted")
	g.holds(v1alpha1.ReasonWorkloadBlocked, deleted)

	must(t, manager.Stop(ctx), web.RolledOut(ctx))
	startManager(t, c)
	successor := newJob(t, c, "release")
	g.holds(v1alpha1.ReasonWorkloadProgressing, naming("Job/release/migrate"))
	must(t, c.Client.Delete(ctx, successor, inBackground))
	g.holds(v1alpha1.ReasonWorkloadBlocked, deleted)
	must(t, c.Client.Delete(ctx, endedJob(t, c, "release", true, time.Now()), inBackground))
	g.opens()
}

// No controller ever sees the new generation.
func annotationIsNoRollout(t *testing.T, c *rig.Cluster) {
	workingWebhook(t, c, rig.WebhookOptions{Name: "annotated.example.com", Namespace: "annotated", Service: "policy"})
	d, _ := deployReady(t, c, "annotated", "policy")
	g := newGate(t, c, "annotated", `{webhooks: {expected: [annotated.example.com]}, workloads: {expected: [annotated/policy]}}`)
	g.opens()
	d.Annotations = map[string]string{"example.com/checked": "now"}
	if must(t, c.Client.Update(t.Context(), d.Deployment)); d.Generation == d.Status.ObservedGeneration {
		t.Fatal("the annotation did not raise the generation")
	}
	g.change(`{revision: again}`)
	g.opens()
}

func passwordInImage(t *testing.T, c *rig.Cluster) {
	_, pod := deploy(t, c, "private", "web", nil)
	pod.Spec.Containers[0].Image = "robot:" + rig.PodPassword + "@registry.test/web:1"
	must(t, pod.Waiting(t.Context(), "InvalidImageName", "invalid reference format"))
	g := newGate(t, c, "private", `{readyWhen: [WorkloadsReady], workloads: {expected: [private/web]}}`)
	held := g.holds(v1alpha1.ReasonWorkloadBlocked, naming("registry.test/web:1 cannot be pulled"))
	if text, _ := json.Marshal(held); strings.Contains(string(text), rig.PodPassword) {
		t.Errorf("the report has the password: %s", text)
	}
}

func permissionIsLost(t *testing.T, c *rig.Cluster) {
	manager, ctx := startManager(t, c), t.Context()
	workingWebhook(t, c, rig.WebhookOptions{Name: "pruned.example.com", Namespace: "pruned", Service: "policy"})
	g := newGate(t, c, "pruned", `{latch: true, webhooks: {expected: [pruned.example.com]}}`)
	g.opens()
	_, err := c.Kubectl(ctx, "delete", "clusterrolebinding", "bootreport-workloads")
	must(t, err, rig.Eventually(ctx, func(ctx context.Context) error {
		if _, err := c.Kubectl(ctx, "get", "deployments", "--as=system:serviceaccount:"+rig.OperatorNamespace+":bootreport"); err == nil {
			return errors.New("the permission still counts")
		}
		return nil
	}))
	// The watches stay open, since they were authorized when they began. Only the list of a resync is refused.
	g.change(`{revision: again}`)
	g.await(g.shut, ready(metav1.ConditionUnknown, v1alpha1.ReasonObjectsUnreadable), naming("forbidden"))
	must(t, manager.Stop(ctx))
	manager = startManager(t, c)
	g.await(g.shut, stalled(v1alpha1.ReasonForbidden), naming("may no longer read workloads", "bootreport-checkpoint"))

	// This is what the message says to do.
	must(t, manager.Stop(ctx))
	checkpoint, err := c.Checkpoint(ctx)
	must(t, err, c.Client.Delete(ctx, checkpoint))
	startManager(t, c)
	g.opens()
	must(t, c.Authorize(ctx))
}

// Argo CD itself does not run here, so this checks what it would be given.
func argoSamples(t *testing.T, c *rig.Cluster) {
	const samples = "../../config/samples/argocd/"
	must(t, c.EnsureNamespace(t.Context(), "argocd"), c.Serve(t.Context(), schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}))
	output, err := c.Kubectl(t.Context(), "apply", "--dry-run=server", "--output=json", "-f", samples+"application.yaml", "-f", samples+"platform")
	var list struct {
		Items []struct {
			metav1.PartialObjectMetadata
			Spec struct {
				SyncPolicy struct {
					Automated   struct{ SelfHeal bool }
					SyncOptions []string
					Retry       struct{ Limit int }
				}
			}
		}
	}
	must(t, err, json.Unmarshal([]byte(output), &list))
	waves := map[string]string{}
	for _, object := range list.Items {
		name, policy := fmt.Sprint(object.Kind, "/", object.Name), object.Spec.SyncPolicy
		waves[name] = object.Annotations["argocd.argoproj.io/sync-wave"]
		const defaultRetries = 5
		if object.Kind == "Application" && (policy.Retry.Limit <= defaultRetries || policy.Automated.SelfHeal || slices.Contains(policy.SyncOptions, "ApplyOutOfSyncOnly=true")) {
			t.Errorf("%s would give up early, or skip a wave: %+v", name, policy)
		}
	}
	want := map[string]string{
		"Application/platform": "", "Application/bootreport": "", "Application/cert-manager": "", v1alpha1.Kind + "/platform": "1", "Application/shop": "2",
	}
	if diff := cmp.Diff(want, waves); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
