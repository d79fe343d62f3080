package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const yes, no, unknown = metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown

var (
	gitRepositoryKind = schema.GroupVersionKind{Group: "source.toolkit.fluxcd.io", Version: "v1", Kind: "GitRepository"}
	kustomizationKind = schema.GroupVersionKind{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"}
	helmReleaseKind   = schema.GroupVersionKind{Group: "helm.toolkit.fluxcd.io", Version: "v2", Kind: "HelmRelease"}
	applicationKind   = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}
	certificateKind   = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}
	requestKind       = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "CertificateRequest"}
	issuerKind        = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Issuer"}
	// bootreport knows neither of these.
	databaseKind = schema.GroupVersionKind{Group: "data.example.com", Version: "v1", Kind: "Database"}
	backupKind   = schema.GroupVersionKind{Group: "data.example.com", Version: "v1", Kind: "Backup"}
)

// install is the namespace shop of a cluster with Flux's CRDs and a source that is ready. The test plays the controllers.
type install struct {
	*testing.T
	cluster *rig.Cluster
}

func newInstall(t *testing.T, c *rig.Cluster, moreKinds ...schema.GroupVersionKind) install {
	in := install{t, c}
	must(t, c.EnsureNamespace(t.Context(), "shop"), c.Serve(t.Context(), append(moreKinds, gitRepositoryKind, kustomizationKind)...))
	in.setReady(in.create(gitRepositoryKind, "git", `spec: {url: "https://git.example.com/shop.git"}`), yes, "Succeeded", "")
	return in
}

func (in install) create(kind schema.GroupVersionKind, name, fields string) *rig.Custom {
	in.Helper()
	object, err := in.cluster.NewCustom(in.Context(), kind, "shop", name, fields)
	must(in.T, err)
	return object
}

func (in install) setReady(object *rig.Custom, status metav1.ConditionStatus, reason, message string) {
	in.Helper()
	must(in.T, object.SetReady(in.Context(), status, reason, message))
}

// kustomization creates one that waits for what it has applied, which is given by the IDs of Flux's inventory.
func (in install) kustomization(name string, applied ...string) *rig.Custom {
	in.Helper()
	var entries []string
	for _, id := range applied {
		entries = append(entries, fmt.Sprintf("{id: %s, v: v1}", id))
	}
	return in.create(kustomizationKind, name, fmt.Sprintf(
		`{spec: {interval: 10m, retryInterval: 10s, wait: true, sourceRef: {kind: GitRepository, name: git}}, status: {inventory: {entries: [%s]}}}`,
		strings.Join(entries, ", ")))
}

// requestsFor counts the operator's requests for a resource.
func (in install) requestsFor(resource string, since time.Time) int {
	in.Helper()
	requests, err := in.cluster.APIServer.OperatorRequests()
	must(in.T, err)
	return len(slices.DeleteFunc(requests, func(r rig.Request) bool { return r.At.Before(since) || !strings.Contains(r.URI, "/"+resource+"?") }))
}

func installsHealthy(status metav1.ConditionStatus, reason string) rig.ReportCheck {
	return rig.Condition(v1alpha1.ConditionInstallsHealthy, status, reason)
}

func noRoots(r *report) error {
	if len(r.Status.Stuck) > 0 {
		return fmt.Errorf("it is stuck on %+v", r.Status.Stuck)
	}
	return nil
}

// stuckOn checks the only root, and its chain if one is given.
func stuckOn(root string, cause v1alpha1.StuckCause, chain ...string) rig.ReportCheck {
	return all(installsHealthy(no, v1alpha1.ReasonStuck), func(r *report) error {
		if s := r.Status.Stuck; len(s) != 1 || s[0].Root != root || s[0].Cause != cause || (chain != nil && !slices.Equal(s[0].Chain, chain)) {
			return fmt.Errorf("it is stuck on %+v, want %s %s through %q", s, root, cause, chain)
		}
		return nil
	})
}

func blindSpot(reason v1alpha1.BlindSpotReason, want bool, words ...string) rig.ReportCheck {
	return func(r *report) error {
		spots := r.Status.Coverage.BlindSpots
		if slices.ContainsFunc(spots, func(b v1alpha1.BlindSpot) bool {
			return b.Reason == reason && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(b.Message, word) })
		}) != want {
			return fmt.Errorf("the blind spots are %v, want %s with %q: %t", spots, reason, words, want)
		}
		return nil
	}
}

const waitsForInstalls = `{readyWhen: [InstallsHealthy]}`

func rootThroughSeveralKinds(t *testing.T, c *rig.Cluster) {
	ctx, in := t.Context(), newInstall(t, c, helmReleaseKind, certificateKind, requestKind, issuerKind)
	apps := in.kustomization("apps", "shop_api_helm.toolkit.fluxcd.io_HelmRelease")
	in.setReady(apps, unknown, "Progressing", "Reconciliation in progress")
	release := in.create(helmReleaseKind, "api", `spec: {interval: 10m, chart: {spec: {chart: api, sourceRef: {kind: GitRepository, name: git}}}}`)
	in.setReady(release, unknown, "Progressing", "Running 'install' action with timeout of 5m0s")
	api, pod := deploy(t, c, "shop", "api", map[string]string{"helm.toolkit.fluxcd.io/name": "api", "helm.toolkit.fluxcd.io/namespace": "shop"})
	must(t, pod.Emit(ctx, "FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "api-tls" not found`))
	certificate := in.create(certificateKind, "api", `spec: {secretName: api-tls, issuerRef: {kind: Issuer, name: internal-ca}}`)
	in.setReady(certificate, no, "DoesNotExist", "Issuing certificate as Secret does not exist")
	request := in.create(requestKind, "api-1", fmt.Sprintf(`{spec: {issuerRef: {kind: Issuer, name: internal-ca}},
		metadata: {ownerReferences: [{apiVersion: cert-manager.io/v1, kind: Certificate, name: api, uid: %s, controller: true}]}}`, certificate.GetUID()))
	in.setReady(request, no, "Pending", `Referenced "Issuer" does not exist: issuer.cert-manager.io "internal-ca" not found`)

	began := time.Now()
	manager := startManager(t, c)
	const root = "Issuer/shop/internal-ca"
	stuck := stuckOn(root, v1alpha1.StuckAbsent,
		"Kustomization/shop/apps", "HelmRelease/shop/api", "Deployment/shop/api", "Secret/shop/api-tls", "Certificate/shop/api")
	installs := newGate(t, c, "installs", waitsForInstalls)
	installs.holds(v1alpha1.ReasonStuck, stuck, naming(root))
	other := newGate(t, c, "other", `{readyWhen: [ComponentsInstalled]}`)
	other.opens(stuck)
	latched := newGate(t, c, "latched", `{readyWhen: [WorkloadsReady], latch: true, workloads: {expected: [shop/api]}}`)
	latched.holds(v1alpha1.ReasonWorkloadBlocked, naming(root))
	_, err := c.WaitReport(ctx, v1alpha1.DefaultReportName, overviewNamesInstalls(true), ready(no, v1alpha1.ReasonStuck), stuck)
	must(t, err)
	if table, err := c.Kubectl(ctx, "get", "cbr", v1alpha1.DefaultReportName); err != nil || !strings.Contains(table, root) {
		t.Errorf("kubectl get does not give the root (%v):\n%s", err, table)
	}
	if metrics, err := manager.Metrics(ctx); err != nil || metrics["bootreport_stuck_roots"] != 1 {
		t.Errorf("the metric counts %v roots (%v), want 1", metrics["bootreport_stuck_roots"], err)
	}

	// No version of any report may lose the root while the new process reads one kind after another.
	must(t, manager.Stop(ctx))
	startManager(t, c)
	newGate(t, c, "after-restart", waitsForInstalls).holds(v1alpha1.ReasonStuck, stuck)
	for g, always := range map[*gate]rig.ReportCheck{installs: stuck, other: stuck, latched: naming(root)} {
		g.requestAgain("after the restart")
		g.await(always)
	}
	if n := in.requestsFor("secrets", began); n > 0 {
		t.Errorf("the operator asked for Secrets %d times", n)
	}

	in.setReady(in.create(issuerKind, "internal-ca", `spec: {selfSigned: {}}`), yes, "IsReady", "")
	in.setReady(request, yes, "Issued", "")
	in.setReady(certificate, yes, "Ready", "")
	must(t, pod.Ready(ctx), api.RolledOut(ctx))
	latched.opens(noRoots)
	installs.await(installs.shut, ready(unknown, v1alpha1.ReasonInstalling), noRoots)
	in.setReady(release, yes, "InstallSucceeded", "")
	in.setReady(apps, yes, "ReconciliationSucceeded", "")
	installs.opens(installsHealthy(yes, v1alpha1.ReasonNothingStuck), noRoots)
}

func applicationThatCannotBeCompared(t *testing.T, c *rig.Cluster) {
	startManager(t, c)
	g := newGate(t, c, "installs", waitsForInstalls)
	g.opens()
	// The CRD comes after the operator has started, as it does in a bootstrap. Argo CD calls such an Application healthy.
	newInstall(t, c, applicationKind).create(applicationKind, "web", `{spec: {project: default, syncPolicy: {automated: {}}}, status: {
		health: {status: Healthy}, sync: {status: Unknown},
		conditions: [{type: ComparisonError, message: "Failed to load target state: web: app path does not exist"}]}}`)
	g.closes(v1alpha1.ReasonStuck, stuckOn("Application/shop/web", v1alpha1.StuckSourceMissing))

	must(t, c.Client.Delete(t.Context(), rig.CRD(applicationKind.Group, applicationKind.Kind, nil)))
	g.opens(noRoots)
}

func kindOutsideTheTable(t *testing.T, c *rig.Cluster) {
	in := newInstall(t, c, databaseKind, backupKind)
	data := in.kustomization("data", "shop_orders_data.example.com_Database")
	in.setReady(data, yes, "ReconciliationSucceeded", "")
	in.setReady(in.create(databaseKind, "orders", `spec: {restoreFromRef: {apiVersion: data.example.com/v1, kind: Backup, name: nightly}}`), no, "Restoring", "")
	in.setReady(in.create(backupKind, "nightly", `spec: {}`), no, "BucketNotFound", "")

	began := time.Now()
	startManager(t, c)
	g := newGate(t, c, "installs", waitsForInstalls)
	g.opens(blindSpot(v1alpha1.BlindKindsUnreadable, false))
	if n := in.requestsFor("databases", began) + in.requestsFor("backups", began); n > 0 {
		t.Errorf("while all was ready, the operator asked %d times for kinds that it does not know", n)
	}

	in.setReady(data, no, "HealthCheckFailed", "health check failed after 30s: timeout waiting for: [Database/shop/orders status: 'InProgress']")
	g.closes(v1alpha1.ReasonStuck, stuckOn("Database/shop/orders", v1alpha1.StuckUnreadable, "Kustomization/shop/data"),
		blindSpot(v1alpha1.BlindKindsUnreadable, true, "Database"))
	refused := time.Now()
	for range 5 {
		g.stillHolds(v1alpha1.ReasonStuck)
	}
	if n, allowed := in.requestsFor("databases", refused), 3+int(time.Since(refused).Seconds()); n > allowed {
		t.Errorf("the operator asked %d more times for a kind that it was refused, want at most %d", n, allowed)
	}
	if n := in.requestsFor("backups", began); n > 0 {
		t.Errorf("the operator asked %d times for a kind that nothing readable leads to", n)
	}

	extendRights(t, c, rbacv1.PolicyRule{APIGroups: []string{"data.example.com"}, Resources: []string{"databases", "backups"}, Verbs: []string{"list", "watch"}})
	g.holds(v1alpha1.ReasonStuck, stuckOn("Backup/shop/nightly", v1alpha1.StuckFailed, "Kustomization/shop/data", "Database/shop/orders"),
		blindSpot(v1alpha1.BlindKindsUnreadable, false))
}

// extendRights adds a role as docs/install.md says, and aggregates it as kube-controller-manager would.
func extendRights(t *testing.T, c *rig.Cluster, rule rbacv1.PolicyRule) {
	t.Helper()
	extension := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "extension-", Labels: map[string]string{v1alpha1.AggregateLabel: "true"}},
		Rules:      []rbacv1.PolicyRule{rule},
	}
	aggregate := func(ctx context.Context) error {
		var role rbacv1.ClusterRole
		var parts rbacv1.ClusterRoleList
		must(t, c.Client.Get(ctx, client.ObjectKey{Name: "bootreport-installs"}, &role))
		must(t, c.Client.List(ctx, &parts, client.MatchingLabels(role.AggregationRule.ClusterRoleSelectors[0].MatchLabels)))
		role.Rules = nil
		for _, part := range parts.Items {
			role.Rules = append(role.Rules, part.Rules...)
		}
		return c.Client.Update(ctx, &role)
	}
	must(t, c.Client.Create(t.Context(), extension), aggregate(t.Context()))
	t.Cleanup(func() { must(t, c.Client.Delete(context.Background(), extension), aggregate(context.Background())) })
}

func whatWaitsForAReport(t *testing.T, c *rig.Cluster) {
	ctx, in := t.Context(), newInstall(t, c)
	holder := in.kustomization("gate", "_platform_bootreport.dev_ClusterBootstrapReport")
	in.setReady(holder, no, "HealthCheckFailed", "health check failed after 30s: timeout waiting for: [ClusterBootstrapReport/platform status: 'InProgress']")
	apps := in.create(kustomizationKind, "apps", `spec: {interval: 10m, dependsOn: [{name: gate}], sourceRef: {kind: GitRepository, name: git}}`)
	in.setReady(apps, no, "DependencyNotReady", "dependency 'shop/gate' is not ready")
	runHookJob(t, c)
	db, pod := deploy(t, c, "shop", "db", nil)
	must(t, pod.Waiting(ctx, "ErrImagePull", "not found"))

	startManager(t, c)
	g := newGate(t, c, "platform", `{readyWhen: [InstallsHealthy], latch: true, workloads: {expected: [shop/db]}}`)
	g.holds("", stuckOn("Deployment/shop/db", v1alpha1.StuckCause(v1alpha1.WaitImageUnavailable)))
	must(t, pod.Ready(ctx), db.RolledOut(ctx))
	g.opens(noRoots)
}

func twoGatesOnInstalls(t *testing.T, c *rig.Cluster) {
	in := newInstall(t, c)
	holders := map[string]*rig.Custom{}
	for _, name := range []string{"east", "west"} {
		holders[name] = in.kustomization(name, "_"+name+"_bootreport.dev_ClusterBootstrapReport")
		in.setReady(holders[name], unknown, "Progressing", "Running health checks")
	}
	startManager(t, c)
	const spec = `{readyWhen: [InstallsHealthy], latch: true, components: {expected: [kustomize.toolkit.fluxcd.io]}}`
	east, west := newGate(t, c, "east", spec), newGate(t, c, "west", spec)
	// As Flux would, each holder becomes Ready once its gate has opened.
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		for name, holder := range holders {
			if r, err := c.Report(ctx, name); err == nil && r.Verdict() == v1alpha1.VerdictReady {
				in.setReady(holder, yes, "ReconciliationSucceeded", "")
				delete(holders, name)
			}
		}
		if len(holders) > 0 {
			return fmt.Errorf("%d gates are still shut", len(holders))
		}
		return nil
	}))
	east.opens(noRoots)
	west.opens(noRoots)
}

// runHookJob applies the shipped hook, which waits for the report platform, and gives its Job a pod that runs.
func runHookJob(t *testing.T, c *rig.Cluster) {
	t.Helper()
	ctx, job := t.Context(), &batchv1.Job{}
	_, err := c.Kubectl(ctx, "apply", "--validate=false", "--filename=../../config/gitops/hook/wait.yaml")
	must(t, err, c.Client.Get(ctx, client.ObjectKey{Namespace: rig.OperatorNamespace, Name: "wait-for-platform"}, job))
	pod := &corev1.Pod{Spec: job.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: job.Namespace, GenerateName: job.Name + "-", Labels: job.Spec.Template.Labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
	}}
	must(t, c.Client.Create(ctx, pod))
	now := metav1.Now()
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "wait", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}},
	}
	job.Status = batchv1.JobStatus{StartTime: &now, Active: 1, Ready: new(int32(1))}
	must(t, c.Client.Status().Update(ctx, pod), c.Client.Status().Update(ctx, job))
}

func retriesAreNoNews(t *testing.T, c *rig.Cluster) {
	ctx, in := t.Context(), newInstall(t, c)
	healthy, failing := in.kustomization("infra"), in.kustomization("apps")
	succeed := func(object *rig.Custom) {
		in.setReady(object, yes, "ReconciliationSucceeded", "Applied revision: main@sha1:c0de")
	}
	begin := func(object *rig.Custom) { in.setReady(object, unknown, "Progressing", "Reconciliation in progress") }
	tries := 0
	fail := func() {
		tries++ // Flux names a new temporary folder in each message.
		in.setReady(failing, no, "BuildFailed", fmt.Sprintf(
			"kustomize build failed: accumulating resources from 'web.yaml': open /tmp/kustomization-%d/apps/web.yaml: no such file or directory", 1000+tries))
	}
	succeed(healthy)
	succeed(failing)
	manager := startManager(t, c)
	latched := newGate(t, c, "latched", `{readyWhen: [ComponentsInstalled], latch: true, components: {expected: [kustomize.toolkit.fluxcd.io]}}`)
	opened := latched.opens()
	g := newGate(t, c, "installs", waitsForInstalls)
	g.opens()
	in.untilNothingIsWritten(func() { begin(healthy) }, func() { succeed(healthy) })

	fail()
	stuck := stuckOn("Kustomization/shop/apps", v1alpha1.StuckBuildFailed)
	g.closes(v1alpha1.ReasonStuck, stuck)
	in.untilNothingIsWritten(func() { begin(healthy); begin(failing) }, func() { succeed(healthy); fail() })

	// Only the checkpoint tells the next process that this try follows a failure.
	begin(failing)
	manager.Kill()
	startManager(t, c)
	g.requestAgain("after the restart")
	g.await(stuck, stuck)

	if now, err := c.Report(ctx, latched.name); err != nil || now.ResourceVersion != opened.ResourceVersion {
		t.Errorf("the open gate was written (%v):\n%s", err, describe(now))
	}
}

// untilNothingIsWritten repeats some steps until the operator has written nothing for longer than it may put off a checkpoint.
func (in install) untilNothingIsWritten(steps ...func()) {
	in.Helper()
	const silence, patience = 12 * time.Second, 45 * time.Second
	began := time.Now()
	for last := began; time.Since(last) < silence; {
		for _, step := range steps {
			step()
			time.Sleep(500 * time.Millisecond)
		}
		writes, err := in.cluster.APIServer.OperatorWrites()
		must(in.T, err)
		writes = slices.DeleteFunc(writes, func(w rig.Request) bool { return w.At.Before(began) })
		if len(writes) > 0 {
			last = writes[len(writes)-1].At
		}
		if last.Sub(began) > patience {
			in.Fatalf("the operator keeps writing: %+v", writes)
		}
	}
}

func overviewNamesInstalls(want bool) rig.ReportCheck {
	return func(r *report) error {
		if slices.Contains(r.Spec.ReadyWhen, v1alpha1.ConditionInstallsHealthy) != want {
			return errors.New("its readyWhen is " + strings.Join(r.Spec.ReadyWhen, ", "))
		}
		return nil
	}
}
