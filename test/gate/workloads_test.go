package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const noSecret = `MountVolume.SetUp failed for volume "tls" : secret "policy-tls" not found`

func workloads(t *testing.T, c *rig.Cluster) {
	startManager(t, c)
	sideBySide(t, c, map[string]scenario{
		"registered, but not running":       notRunning,
		"a rollout behind a webhook":        rolloutBehindWebhook,
		"no endpoints, and the pod's cause": podsCause,
		"a name that matches nothing":       nearestName,
		"a rollout disturbs stableFor":      rolloutDisturbs,
	})
}

func deploy(t *testing.T, c *rig.Cluster, namespace, name string, labels map[string]string) (*rig.Deployment, *rig.Pod) {
	t.Helper()
	d, err := c.NewDeployment(t.Context(), namespace, name, 1, labels)
	must(t, err, d.SetCounts(t.Context(), 0, 1, 0))
	pod, err := d.NewPod(t.Context())
	must(t, err)
	return d, pod
}

func deployReady(t *testing.T, c *rig.Cluster, namespace, name string) (*rig.Deployment, *rig.Pod) {
	t.Helper()
	d, pod := deploy(t, c, namespace, name, nil)
	must(t, pod.Ready(t.Context()), d.RolledOut(t.Context()))
	return d, pod
}

func findWorkload(r *report, name string) (w v1alpha1.Workload) {
	if i := slices.IndexFunc(r.Status.Workloads, func(w v1alpha1.Workload) bool { return w.Name == name }); i >= 0 {
		return r.Status.Workloads[i]
	}
	return w
}

func workloadIs(name string, state v1alpha1.WorkloadState, cause v1alpha1.WaitCause) rig.ReportCheck {
	return func(r *report) error {
		if w := findWorkload(r, name); w.State != state || w.Cause != cause {
			return fmt.Errorf("%s is %+v, want %s %s", name, w, state, cause)
		}
		return nil
	}
}

// The controller has no Service, so only its namespace says that it is part of the component.
func notRunning(t *testing.T, c *rig.Cluster) {
	deployReady(t, c, "certs", "certs-webhook")
	must(t, c.Client.Create(t.Context(), rig.Service("certs", "certs-webhook", map[string]string{"app.kubernetes.io/part-of": "certs"})))
	controller, pod := deploy(t, c, "certs", "controller", nil)
	g := newGate(t, c, "running", `{readyWhen: [ComponentsInstalled], latch: true, workloads: {expected: [certs]}}`)
	g.holds(v1alpha1.ReasonWorkloadProgressing, naming("Deployment/certs/controller"))

	must(t, pod.Crash(t.Context(), 3))
	g.holds(v1alpha1.ReasonWorkloadBlocked, naming("container main exits with 3"), workloadIs("Deployment/certs/controller", v1alpha1.WorkloadBlocked, v1alpha1.WaitCrashLoop))
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		var events corev1.EventList
		err := c.Client.List(ctx, &events, client.MatchingFields{"involvedObject.name": g.name, "reason": v1alpha1.ReasonWorkloadBlocked})
		if err == nil && (len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, "exits with 3")) {
			return fmt.Errorf("no Event has the cause: %v", events.Items)
		}
		return err
	}))

	must(t, pod.Ready(t.Context()), controller.RolledOut(t.Context()))
	opened := g.opens(func(r *report) error {
		if component := findComponent(r, "certs"); component == nil || component.ReadyAt == nil {
			return fmt.Errorf("the component is %+v, want a readyAt", component)
		}
		return nil
	})
	if text, _ := json.Marshal(opened); strings.Contains(string(text), rig.PodPassword) {
		t.Errorf("the report has a pod's password: %s", text)
	}
	g.change(`{workloads: null, latch: false}`)
	g.opens(func(r *report) error {
		if slices.ContainsFunc(r.Status.Conditions, func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionWorkloadsReady }) {
			return fmt.Errorf("%s is still there", v1alpha1.ConditionWorkloadsReady)
		}
		return nil
	})
}

func rolloutBehindWebhook(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "rolling.example.com", Namespace: "policy", Service: "policy"})
	d, old := deployReady(t, c, "policy", "policy")
	const spec = `{webhooks: {expected: [rolling.example.com]}}`
	earlier := newGate(t, c, "before-rollout", spec)
	earlier.opens()

	// No controller has even seen the new spec, and the old pod answers.
	must(t, d.Upgrade(t.Context()))
	g := newGate(t, c, "in-rollout", spec)
	g.holds(v1alpha1.ReasonWebhookRollingOut)
	pod, err := d.NewPod(t.Context())
	must(t, err, d.SetCounts(t.Context(), 1, 1, 1), pod.Emit(t.Context(), "FailedMount", noSecret), w.Call(t.Context()))
	g.holds(v1alpha1.ReasonWebhookRollingOut, naming("Secret policy/policy-tls not found"))
	must(t, pod.Ready(t.Context()), d.SetCounts(t.Context(), 1, 1, 2))
	g.stillHolds(v1alpha1.ReasonWebhookRollingOut, naming("old pods are still running"))
	earlier.await(open, workloadIs("Deployment/policy/policy", v1alpha1.WorkloadProgressing, v1alpha1.WaitUnknown))

	must(t, old.Delete(t.Context()), d.RolledOut(t.Context()))
	g.opens()
	// One pod that is down beside others that work is no rollout.
	must(t, d.SetCounts(t.Context(), 0, 1, 0))
	g.change(`{revision: later}`)
	g.opens()
}

func podsCause(t *testing.T, c *rig.Cluster) {
	w := workingWebhook(t, c, rig.WebhookOptions{Name: "unmounted.example.com", Namespace: "unmounted", Service: "policy"})
	_, pod := deploy(t, c, "unmounted", "policy", nil)
	must(t, w.SetEndpoints(t.Context(), false), pod.Emit(t.Context(), "FailedMount", noSecret))
	newGate(t, c, "unmounted", `{webhooks: {expected: [unmounted.example.com]}}`).
		holds(v1alpha1.ReasonWebhookNotReady, naming("NoEndpoints", "Deployment/unmounted/policy is blocked: Secret unmounted/policy-tls not found"))
}

func nearestName(t *testing.T, c *rig.Cluster) {
	deployReady(t, c, "billing", "invoices")
	newGate(t, c, "misspelt", `{readyWhen: [WorkloadsReady], workloads: {expected: [billing/invoice]}}`).
		holds(v1alpha1.ReasonWorkloadMissing, naming("The nearest that exist: billing/invoices."))
}

func rolloutDisturbs(t *testing.T, c *rig.Cluster) {
	d, _ := deployReady(t, c, "steady", "web")
	g := newGate(t, c, "steady", fmt.Sprintf(`{readyWhen: [WorkloadsReady], stableFor: %s, workloads: {expected: [steady/*]}}`, stablePeriod))
	g.holds(v1alpha1.ReasonStabilizing)
	disturbed := time.Now()
	must(t, d.Upgrade(t.Context()), d.RolledOut(t.Context()))
	g.opensAPeriodAfter(disturbed)
}

func workloadsForbidden(t *testing.T, c *rig.Cluster) {
	_, err := c.Kubectl(t.Context(), "delete", "clusterrolebinding", "bootreport-workloads")
	must(t, err)
	workingWebhook(t, c, rig.WebhookOptions{Name: "policy.example.com", Namespace: "policy", Service: "policy"})
	d, _ := deploy(t, c, "policy", "policy", nil)
	startManager(t, c)
	blind := func(want bool) rig.ReportCheck { return blindSpot(v1alpha1.BlindWorkloadsInvisible, want) }
	_, err = c.WaitReport(t.Context(), v1alpha1.DefaultReportName, overviewNamesInstalls(false), installsHealthy(unknown, v1alpha1.ReasonForbidden))
	must(t, err)
	newGate(t, c, "as-before", `{webhooks: {expected: [policy.example.com]}}`).opens(blind(true))
	g := newGate(t, c, "needs-them", `{workloads: {expected: [policy/policy]}}`)
	g.await(g.shut, ready(metav1.ConditionUnknown, v1alpha1.ReasonForbidden), stalled(v1alpha1.ReasonForbidden))

	must(t, d.RolledOut(t.Context()), c.Authorize(t.Context()))
	g.opens(blind(false))
}

// The objects have whole seconds, so each planted delay takes a few of them.
const planted = 5 * time.Second

func pathOutlivesItsEvidence(t *testing.T, c *rig.Cluster) {
	manager := startManager(t, c)
	ctx := t.Context()
	g := newGate(t, c, "path", `{}`)
	g.opens()
	// Flux's CRD comes after the operator has started, as it does in a bootstrap.
	must(t, c.Client.Create(ctx, rig.CRD("kustomize.toolkit.fluxcd.io", "Kustomization", nil)))
	kustomization := func(name, rest string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: default, name: %s}, %s}`, name, rest), object))
		must(t, rig.Eventually(ctx, func(ctx context.Context) error { return c.Client.Create(ctx, object) }))
		return object
	}
	appliedBy := func(name string) map[string]string {
		return map[string]string{"kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "default"}
	}
	infra := kustomization("infra", "spec: {}")
	kustomization("apps", "spec: {dependsOn: [{name: infra}]}")

	db, pod := deploy(t, c, "shop", "db", appliedBy("infra"))
	must(t, pod.Emit(ctx, "FailedMount", noSecret))
	g.await(nil, workloadIs("Deployment/shop/db", v1alpha1.WorkloadBlocked, v1alpha1.WaitMissingObject))
	time.Sleep(planted)
	infra.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}}}
	must(t, pod.Ready(ctx), db.RolledOut(ctx), c.Client.Update(ctx, infra))
	time.Sleep(planted)
	web, webPod := deploy(t, c, "shop", "web", appliedBy("apps"))
	must(t, webPod.Waiting(ctx, "ErrImagePull", "not found"))

	pathIs := func(r *report) error {
		var got []string
		for _, s := range r.Status.CriticalPath {
			if s.Cause != v1alpha1.WaitControlPlane && s.Cause != v1alpha1.WaitIdle && s.Cause != v1alpha1.WaitStarting {
				got = append(got, fmt.Sprint(s.Cause, " ", s.Workload, " ", s.Inferred))
			}
		}
		if want := []string{"MissingObject Deployment/shop/db false", "RetryBackoff  false", "ImageUnavailable Deployment/shop/web false"}; !slices.Equal(got, want) {
			return fmt.Errorf("the path is %q, want %q", got, want)
		}
		return nil
	}
	g.await(nil, pathIs)

	must(t, manager.Stop(ctx), pod.Delete(ctx), c.Client.Delete(ctx, db.Deployment), c.Client.Delete(ctx, infra),
		c.Client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace("shop")))
	startManager(t, c)
	g.change(`{revision: again}`)
	g.await(nil, pathIs, workloadIs("Deployment/shop/db", v1alpha1.WorkloadRemoved, ""))

	// A pod that keeps restarting is written when that begins, and not at each restart.
	must(t, webPod.Ready(ctx), web.RolledOut(ctx))
	g.await(nil, workloadIs("Deployment/shop/web", v1alpha1.WorkloadReady, ""))
	restart := func() {
		must(t, webPod.Crash(ctx, 1), web.SetCounts(ctx, 0, 1, 0), webPod.Emit(ctx, "BackOff", "Back-off restarting failed container main"))
		time.Sleep(300 * time.Millisecond)
		must(t, webPod.Ready(ctx), web.RolledOut(ctx))
		time.Sleep(300 * time.Millisecond)
	}
	for range 6 {
		restart()
	}
	before, err := c.WaitReport(ctx, g.name, workloadIs("Deployment/shop/web", v1alpha1.WorkloadBlocked, v1alpha1.WaitCrashLoop))
	must(t, err)
	versions := map[string]bool{before.ResourceVersion: true}
	for range 15 {
		restart()
		r, err := c.Report(ctx, g.name)
		must(t, err)
		versions[r.ResourceVersion] = true
	}
	// The checks of other tests can make etcd slow, which is a write of its own.
	if len(versions) > 4 {
		t.Errorf("15 restarts made %d versions of the report", len(versions))
	}
}
