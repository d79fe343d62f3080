package waitgraph

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	ofRelease   = "labels: {helm.toolkit.fluxcd.io/name: api, helm.toolkit.fluxcd.io/namespace: shop}"
	noWidgets   = `Widget/shop/a dry-run failed: no matches for kind "Widget" in version "example.com/v1"`
	callFails   = `failed calling webhook "check.example.com": Post "https://guard.shop.svc:443/check": connection refused`
	timedOutFor = "timeout waiting for: [%s status: 'InProgress']"
	waitsForUs  = "/kubectl-bootreport, wait, --timeout, 4m, platform"
)

// application has an automated sync into this cluster.
func application(name, health, operation, resources string) string {
	return object("Application", name, fmt.Sprintf(`spec: {syncPolicy: {automated: {}}},
		status: {health: {status: %s}, sync: {status: OutOfSync}, operationState: {startedAt: @5, %s}, resources: [%s]}`, health, operation, resources))
}

func shutGate(message string) string {
	return object(v1alpha1.Kind, "platform", fails("WorkloadBlocked", message))
}

type story struct {
	objects []string
	// now is 600 unless it is set.
	now    int
	report string
	want   string
	// detail is part of the first root's.
	detail string
}

func of(objects ...string) []string { return objects }

func check(t *testing.T, stories map[string]story) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			v := Build(snapshotOf(t, s.objects...), nil).Judge(View{Now: at(cmp.Or(s.now, 600)), Report: s.report})
			if got := told(v); got != s.want {
				t.Fatalf("got  %s\nwant %s", got, s.want)
			}
			if s.detail != "" && !strings.Contains(v.Describe(v.Roots[0]).Detail, s.detail) {
				t.Errorf("the detail %q lacks %q", v.Describe(v.Roots[0]).Detail, s.detail)
			}
		})
	}
}

func TestFlux(t *testing.T) {
	sleeper := func(interval, message string) string {
		return object("Kustomization", "apps", "spec: {interval: "+interval+"}, "+fails("ReconciliationFailed", message))
	}
	badSource := object("GitRepository", "repo", fails("GitOperationFailed", `couldn't find remote ref "refs/heads/next"`))
	const fromRepo = "spec: {sourceRef: {kind: GitRepository, name: repo}}, "
	check(t, map[string]story{
		"through dependsOn and an inventory": {objects: of(dependsOn("apps", "db"), awaits("db", "shop_sql_apps_StatefulSet"), unready("StatefulSet", "sql", "", cannotPull)),
			want: "Kustomization/apps > Kustomization/db > StatefulSet/sql (ImageUnavailable)"},
		"a first install has only labels": {objects: of(object("HelmRelease", "api", works()), unready("StatefulSet", "api", ofRelease, crashes)),
			want: "HelmRelease/api > StatefulSet/api (CrashLoop)"},
		"a source": {objects: of(badSource, object("Kustomization", "apps", fromRepo+fails("ArtifactFailed", "Source artifact not found, retrying in 30s"))),
			want: "Kustomization/apps > GitRepository/repo (SourceMissing)", detail: "next"},
		"a source under a release that lives on its last artifact": {objects: of(badSource, object("Kustomization", "apps", fromRepo+ready(5))),
			want: "GitRepository/repo (SourceMissing)"},
		"but not a short failure of it":  {objects: of(badSource, object("Kustomization", "apps", fromRepo+ready(5))), now: 60, want: "healthy"},
		"nor a source that nothing uses": {objects: of(badSource), want: "healthy"},
		"a source in another namespace that does not exist": {objects: of(object("Kustomization", "apps",
			"spec: {sourceRef: {kind: GitRepository, name: repo, namespace: flux}}, "+fails("ArtifactFailed", `GitRepository.source.toolkit.fluxcd.io "repo" not found`))),
			want: "Kustomization/apps > GitRepository/flux/repo (Absent)"},
		"a chart that is not in the files": {objects: of(object("HelmRelease", "api", fails("SourceNotReady",
			"HelmChart 'shop/c' is not ready: no 'api' chart with version matching '9.x' found", "helmChart: shop/c"))),
			want: "HelmRelease/api (SourceMissing)", detail: "9.x"},
		"an own fault is a root beside a broken part": {objects: of(unready("StatefulSet", "sql", "", cannotPull), object("Kustomization", "db",
			"spec: {wait: true}, "+fails("BuildFailed", "kustomize build failed", "inventory: {entries: [{id: shop_sql_apps_StatefulSet}]}"))),
			want: "Kustomization/db (BuildFailed); StatefulSet/sql (ImageUnavailable)"},
		"a kind that is not served": {objects: of(sleeper("1m", noWidgets)), want: "Kustomization/apps > CustomResourceDefinition/Widget.example.com (KindNotServed)"},
		"the release that is named after it": {objects: of(sleeper("1m", noWidgets), object("HelmRelease", "example", gaveUp("execution error at (a/templates/b.yaml:1)"))),
			want: "Kustomization/apps > CustomResourceDefinition/Widget.example.com > HelmRelease/example (BuildFailed)"},
		"a version that is not served": {objects: of(sleeper("1h", strings.Replace(noWidgets, "/v1", "/v1beta1", 1)), definition("Widget", "")),
			want: "Kustomization/apps (ApplyRejected)", detail: "v1beta1"},
		"asleep after the kind has come": {objects: of(sleeper("1h", noWidgets), definition("Widget", "creationTimestamp: @20")), want: "Kustomization/apps (Asleep)", detail: "1h"},
		"about to try again":             {objects: of(sleeper("1m", noWidgets), definition("Widget", "creationTimestamp: @20")), now: 30, want: "installing"},
		"given up after its pods came up": {objects: of(object("HelmRelease", "api", gaveUp(fmt.Sprintf(timedOutFor, "StatefulSet/shop/api"))), running("api", ofRelease, 90)),
			want: "HelmRelease/api (GaveUp)"},
		"given up on what a rollback has removed": {objects: of(object("HelmRelease", "api", gaveUp(fmt.Sprintf(timedOutFor, "StatefulSet/shop/api"))), running("web", "", 1)),
			want: "HelmRelease/api (RolledBack)", detail: "StatefulSet/shop/api"},
		"given up on pods that still fail": {objects: of(object("HelmRelease", "api", gaveUp("context deadline exceeded")), unready("StatefulSet", "api", ofRelease, cannotPull)),
			want: "HelmRelease/api > StatefulSet/api (ImageUnavailable)"},
		"a timeout ends the patience with what is only slow": {now: 20, want: "HelmRelease/api > StatefulSet/api (Starting)",
			objects: of(object("HelmRelease", "api", gaveUp("context deadline exceeded")), unready("StatefulSet", "api", ofRelease, starts))},
		"in the next try, an Event has the failure": {want: "Kustomization/apps > CustomResourceDefinition/Widget.example.com (KindNotServed)", now: 20,
			objects: of(object("Kustomization", "apps", works()), event("Kustomization/apps", "Warning", "ReconciliationFailed", noWidgets, 5))},
		"unless that try has got further": {want: "installing", now: 20, objects: of(object("HelmRelease", "api", works()),
			event("HelmRelease/api", "Warning", "InstallFailed", `admission webhook "a.b" denied the request`, 5), running("api", "creationTimestamp: @12, "+ofRelease, 15))},
		"an own fault stays a root in the next try": {want: "Kustomization/db (BuildFailed); StatefulSet/sql (ImageUnavailable)", objects: of(awaits("db", "shop_sql_apps_StatefulSet"),
			event("Kustomization/db", "Warning", "BuildFailed", "", 5), unready("StatefulSet", "sql", "", cannotPull))},
		"a health check of nothing": {want: "Kustomization/apps > StatefulSet/wbe (Absent)",
			objects: of(object("Kustomization", "apps", "spec: {healthChecks: [{kind: StatefulSet, name: wbe, namespace: shop}]}, "+works()), running("web", "", 3))},
		"ready only because it was rolled back": {want: "HelmRelease/api (RolledBack)", objects: of(running("api", ofRelease, 20), object("HelmRelease", "api",
			strings.Replace(gaveUp(fmt.Sprintf(timedOutFor, "StatefulSet/shop/api")), "[", "["+condition("Remediated", "True", "RollbackSucceeded", "", 20)+", ", 1)))},
		"the kinds of one operator are one root": {objects: of(sleeper("1m", noWidgets), object("Kustomization", "b", fails("ReconciliationFailed", strings.ReplaceAll(noWidgets, "Widget", "Gadget")))),
			want: "Kustomization/b > CustomResourceDefinition/Gadget.example.com > CustomResourceDefinition/Widget.example.com (KindNotServed)"},
		"the source of a suspended release":              {objects: of(badSource, object("Kustomization", "apps", strings.Replace(fromRepo, "{", "{suspend: true, ", 1)+ready(5))), want: "healthy"},
		"a failed Job that its release did not wait for": {objects: of(object("HelmRelease", "api", ready(5)), failedJob("report", ofRelease, "")), want: "Job/report (CrashLoop)"},
		"and that it has outlived":                       {objects: of(object("HelmRelease", "api", ready(5)), failedJob("report", ofRelease, ""), running("api", "creationTimestamp: @50, "+ofRelease, 55)), want: "healthy"},
		"a loop": {objects: of(dependsOn("a", "b"), dependsOn("b", "c"), dependsOn("c", "a"), dependsOn("d", "a")),
			want: "Kustomization/b > Kustomization/c > Kustomization/a (Deadlock)"},
		"a loop of one":                  {objects: of(dependsOn("a", "a")), want: "Kustomization/a (Deadlock)"},
		"a child that needs its parent":  {objects: of(awaits("all", "shop_a_kustomize.toolkit.fluxcd.io_Kustomization"), dependsOn("a", "all")), want: "Kustomization/all > Kustomization/a (Deadlock)"},
		"a root that applies itself":     {objects: of(awaits("all", "shop_all_kustomize.toolkit.fluxcd.io_Kustomization")), now: 60, want: "installing"},
		"a suspended release":            {objects: of(object("Kustomization", "old", "spec: {suspend: true}")), want: "healthy"},
		"unless something waits for it":  {objects: of(object("Kustomization", "old", "spec: {suspend: true}"), dependsOn("apps", "old")), want: "Kustomization/apps > Kustomization/old (Suspended)"},
		"a dependency that is just done": {objects: of(dependsOn("apps", "db"), object("Kustomization", "db", ready(590))), want: "installing"},
		"a reconciliation is no install": {objects: of(object("Kustomization", "apps", works("lastAppliedRevision: a"))), now: 20, want: "healthy"},
		"Flux needs no address":          {objects: of(awaits("edge", "shop_lb__Service"), service("lb", "type: LoadBalancer")), now: 300, want: "installing"},
		"another cluster's objects are not ours": {want: "Kustomization/far (Overdue); StatefulSet/sql (ImageUnavailable)", objects: of(unready("StatefulSet", "sql", "", cannotPull),
			object("Kustomization", "far", "spec: {wait: true, kubeConfig: {}}, "+fails("HealthCheckFailed", fmt.Sprintf(timedOutFor, "StatefulSet/shop/sql"))))},
		"a webhook whose pods fail": {objects: of(sleeper("1m", callFails), service("guard", ""), unready("StatefulSet", "guard", "", cannotPull)),
			want: "Kustomization/apps > Service/guard > StatefulSet/guard (ImageUnavailable)"},
		"a webhook that is scaled to zero": {objects: of(sleeper("1m", callFails), service("guard", ""), owner("StatefulSet", "guard", "", "replicas: 0", "")),
			want: "Kustomization/apps > Service/guard > StatefulSet/guard (ScaledToZero)"},
		"a webhook that fails with ready pods": {objects: of(sleeper("1m", callFails), service("guard", ""), running("guard", "", 2)),
			want: "Kustomization/apps > Service/guard (WebhookFails)"},
		"a webhook that has recovered": {objects: of(sleeper("1h", callFails), service("guard", ""), running("guard", "", 50)), want: "Kustomization/apps (Asleep)"},
		"a controller that is down": {objects: of(object("Kustomization", "apps", "status: {observedGeneration: -1}"), unready("StatefulSet", "kustomize-controller", "", crashes)),
			want: "Kustomization/apps > StatefulSet/kustomize-controller (CrashLoop)"},
		"or the one that has its source": {objects: of(object("Kustomization", "apps", works()), owner("StatefulSet", "source-controller", "", "replicas: 0", "")),
			want: "Kustomization/apps > StatefulSet/source-controller (ScaledToZero)"},
		"which has just come back": {want: "installing", now: 60,
			objects: of(object("Kustomization", "apps", fails("ArtifactFailed", "connection refused")), running("source-controller", "", 50))},
		"no controller is one root": {objects: of(object("Kustomization", "a", ""), object("Kustomization", "b", "")), want: "Kustomization/b > Kustomization/a (NoController)"},
	})
}

func TestArgoCD(t *testing.T) {
	const (
		lb       = "{kind: Service, namespace: shop, name: lb, status: Synced}"
		hookRuns = "phase: Running, syncResult: {resources: [{group: batch, kind: Job, namespace: shop, name: migrate, status: Synced, hookPhase: Running}]}"
		isHook   = "annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/tracking-id: 'api:x'}"
	)
	rejected := func(phase, message string) string {
		return fmt.Sprintf("phase: %s, retryCount: 2, finishedAt: @10, syncResult: {resources: [{group: example.com, kind: Widget, name: a, status: SyncFailed, message: %q}]}", phase, message)
	}
	check(t, map[string]story{
		"an address":              {objects: of(application("edge", "Progressing", "phase: Succeeded", lb), service("lb", "type: LoadBalancer")), want: "Application/edge > Service/lb (NoAddress)"},
		"not in its first minute": {objects: of(application("edge", "Progressing", "phase: Succeeded", lb), service("lb", "type: LoadBalancer")), now: 60, want: "installing"},
		"nor while a provider is at it": {want: "installing", now: 300, objects: of(application("edge", "Progressing", "phase: Succeeded", lb), service("lb", "type: LoadBalancer"),
			event("Service/lb", "Normal", "EnsuringLoadBalancer", "", 1))},
		"Healthy, but it cannot be compared": {want: "Application/api (SourceMissing)", detail: "deploy/api", objects: of(object("Application", "api",
			"status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: 'rpc error: deploy/api: app path does not exist'}]}"))},
		"Healthy, but its sync is rejected": {want: "Application/api (ApplyRejected)", detail: "Widget/a: field spec.size is invalid",
			objects: of(application("api", "Healthy", rejected("Failed", `Widget "a" is invalid: spec.size: Invalid value: "hunter2"`), ""))},
		"a hook that needs what comes after it": {want: "Application/api > Job/migrate > Secret/db (Deadlock)",
			objects: of(application("api", "Missing", hookRuns, "{kind: Secret, namespace: shop, name: db, status: OutOfSync}"), unready("Job", "migrate", isHook, lacksSecret("db")))},
		"or what would make that": {want: "Application/api > Job/migrate > Secret/db (Deadlock)", objects: of(unready("Job", "migrate", isHook, lacksSecret("db")),
			application("api", "Missing", hookRuns, "{group: bitnami.com, kind: SealedSecret, namespace: shop, name: db, status: OutOfSync}"))},
		"a kind from a later wave of the parent": {want: "Application/all > Application/api > CustomResourceDefinition/Widget.example.com (Deadlock)", objects: of(
			application("api", "Missing", rejected("Running", "could not find example.com/Widget for requested resource shop/a"), ""),
			application("all", "Healthy", "phase: Running, syncResult: {resources: [{group: argoproj.io, kind: Application, namespace: shop, name: api, status: Synced, hookPhase: Running}]}",
				"{group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: widgets.example.com, status: OutOfSync}"))},
		"out of retries after the kind has come": {want: "Application/api (GaveUp)",
			objects: of(application("api", "Missing", rejected("Failed", "could not find example.com/Widget for requested resource shop/a"), ""), definition("Widget", "creationTimestamp: @99"))},
		"a hook that has failed": {want: "Application/api > Job/migrate (CrashLoop)", objects: of(failedJob("migrate", isHook, ""),
			application("api", "Missing", strings.ReplaceAll(hookRuns, "Running", "Failed")+", finishedAt: @41", ""))},
		"the hook of an earlier sync": {objects: of(failedJob("migrate", isHook, ""), application("api", "Healthy", "phase: Succeeded", "")), want: "healthy"},
		"an automated sync that is refused": {want: "Application/api (Failed)", objects: of(strings.Replace(application("api", "Healthy", "phase: Succeeded", ""),
			"status: {", "status: {conditions: [{type: SyncError, message: it would delete everything}], ", 1))},
		"an old failure, and nothing to sync": {objects: of(strings.Replace(application("api", "Healthy", "phase: Failed", ""), "OutOfSync", "Synced", 1)), want: "healthy"},
		"what the next sync would bring is no deadlock": {want: "Application/api > StatefulSet/web > Secret/db (Absent)", objects: of(unready("StatefulSet", "web", "", lacksSecret("db")),
			application("api", "Progressing", "phase: Succeeded", "{kind: Secret, namespace: shop, name: db, status: OutOfSync}, {group: apps, kind: StatefulSet, namespace: shop, name: web, status: Synced}"))},
		"the last of very many objects": {want: "Application/edge > Service/lb (NoAddress)", objects: of(service("lb", "type: LoadBalancer"),
			application("edge", "Progressing", "phase: Succeeded", strings.Repeat("{kind: Service, namespace: shop, name: other}, ", 6000)+lb))},
		"one that is synced by hand": {objects: of(object("Application", "api", "status: {health: {status: Missing}, sync: {status: OutOfSync}}")), want: "healthy"},
	})
}

func TestWorkloads(t *testing.T) {
	api := unready("StatefulSet", "api", "", lacksSecret("tls"))
	certificate := func(issuer, status string) string {
		return object("Certificate", "api", "spec: {secretName: tls, issuerRef: {"+issuer+"}}, "+status)
	}
	issuing := fails("DoesNotExist", "Issuing certificate as Secret does not exist")
	request := func(name string, created int, status string) string {
		return object("CertificateRequest", name, fmt.Sprintf("metadata: {creationTimestamp: @%d, ownerReferences: [{kind: Certificate, name: api}]}, spec: {issuerRef: {name: ca}}, %s", created, status))
	}
	claim := object(resource.KindClaim, "data", "spec: {storageClassName: fast}, status: {phase: Pending}")
	node := func(name, status, message string) string {
		return object("Node", name, "status: {conditions: ["+condition("Ready", status, "KubeletNotReady", message, 0)+"]}")
	}
	const evicted = `spec: {nodeName: a}, status: {phase: Failed, reason: Evicted, message: "The node was low on resource: memory. "}`
	const tainted = `status: {conditions: [{type: PodScheduled, status: "False", message: "1 node(s) had untolerated taint {node.kubernetes.io/not-ready: }"}]}`
	check(t, map[string]story{
		"one Secret for two":          {objects: of(api, unready("StatefulSet", "web", "", lacksSecret("tls"))), want: "StatefulSet/web > Secret/tls (Absent)"},
		"a Certificate is on its way": {objects: of(api, certificate("name: ca", issuing), object("Issuer", "ca", ready(1))), now: 30, want: "installing"},
		"its issuer does not exist": {want: "StatefulSet/api > Secret/tls > Certificate/api > CertificateRequest/api-1 > Issuer/ca (Absent)",
			objects: of(api, certificate("name: ca", issuing), request("api-1", 1, fails("Pending", `Referenced "Issuer" not found: issuer.cert-manager.io "ca" not found`)))},
		"only the latest request counts": {want: "installing", now: 30, objects: of(api, certificate("name: ca", issuing), object("Issuer", "ca", ready(1)),
			request("api-1", 1, fails("Denied", "")), request("api-2", 9, fails("Pending", "")))},
		"a ClusterIssuer that needs another Certificate": {want: "StatefulSet/api > Secret/tls > Certificate/api > ClusterIssuer/ca > Secret/pki/root > Certificate/pki/root (Failed)",
			objects: of(api, certificate("name: ca, kind: ClusterIssuer", issuing), object("ClusterIssuer", "ca", fails("ErrGetKeyPair", `secrets "root" not found`)),
				object("Certificate", "pki/root", "spec: {secretName: root}, "+fails("Failed", "")))},
		"an ExternalSecret and its store": {want: "StatefulSet/api > Secret/tls > ExternalSecret/tls > SecretStore/vault (AccessDenied)", objects: of(api,
			object("ExternalSecret", "tls", "spec: {secretStoreRef: {name: vault}}, "+fails("SecretSyncedError", "permission denied")),
			object("SecretStore", "vault", fails("InvalidProviderConfig", "permission denied")))},
		"its real error is in an Event": {want: "StatefulSet/api > Secret/tls > ExternalSecret/x (SourceMissing)", detail: "prod/tls", objects: of(api,
			object("ExternalSecret", "x", "spec: {target: {name: tls}}, "+fails("SecretSyncedError", "could not get secret data from provider")),
			event("ExternalSecret/x", "Warning", "UpdateFailed", "error processing spec.data[0] (key: prod/tls), err: Secret does not exist", 90))},
		"a SealedSecret": {want: "StatefulSet/api > Secret/tls > SealedSecret/tls (BuildFailed)", objects: of(api,
			object("SealedSecret", "tls", "status: {conditions: ["+condition("Synced", "False", "", "no key could decrypt secret (key)", 1)+"]}"))},
		"a StorageClass": {want: "StatefulSet/db > PersistentVolumeClaim/data > StorageClass/fast (Absent)", objects: of(unready("StatefulSet", "db", "", mounts("data")), claim,
			event(resource.KindClaim+"/data", "Warning", "ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`, 5))},
		"a claim that nobody uses": {objects: of(claim, running("web", "", 3)), want: "healthy"},
		"unless an installer waits": {want: "Kustomization/db > PersistentVolumeClaim/data (NoConsumer)", objects: of(awaits("db", "shop_data__PersistentVolumeClaim"), claim,
			event(resource.KindClaim+"/data", "Normal", "WaitForFirstConsumer", "", 5))},
		"nodes with no network are one root": {want: "StatefulSet/web > Node/a (NodeNotReady)", detail: "CNI", objects: of(unready("StatefulSet", "web", "", tainted),
			node("a", "False", "cni plugin not initialized"), node("b", "False", "cni plugin not initialized"))},
		"the plugin that would give it": {want: "StatefulSet/web > Node/a > DaemonSet/cilium (ImageUnavailable)", objects: of(unready("StatefulSet", "web", "", tainted),
			node("a", "False", "cni plugin not initialized"), owner("DaemonSet", "cilium", "", "", "desiredNumberScheduled: 1"), podOf("DaemonSet", "cilium", cannotPull))},
		"a lost node": {objects: of(unready("StatefulSet", "web", "", starts), node("a", "Unknown", "")), want: "StatefulSet/web > Node/a (NodeNotReady)", detail: "lost"},
		"a taint with no name": {want: "StatefulSet/web > Node/a (NodeNotReady)", detail: "CNI", objects: of(node("a", "False", "cni plugin not initialized"),
			unready("StatefulSet", "web", "", strings.Replace(tainted, " {node.kubernetes.io/not-ready: }", "(s)", 1)))},
		"a lost node that was not saved": {want: "StatefulSet/web > Node/a (NodeNotReady)", objects: of(unready("StatefulSet", "web", "",
			"spec: {nodeName: a}, status: {conditions: ["+condition("ContainersReady", "True", "", "", 5)+", "+condition("Ready", "False", "", "", 90)+"]}"))},
		"an evicted pod with no owner": {objects: of(object("Pod", "web", evicted)), want: "Pod/web (Evicted)", detail: "low on memory"},
		"an evicted pod that was replaced": {want: "healthy", objects: of(running("web", "", 90),
			strings.Replace(podOf("StatefulSet", "web", evicted), "web-0", "web-old", 1))},
		"an evicted pod of a pipeline": {objects: of(podOf("TaskRun", "build", evicted)), want: "healthy"},
		"a namesake of another group": {want: "Pod/web-k (CrashLoop)", objects: of(running("web", "", 9), object("Pod", "web-k",
			"metadata: {ownerReferences: [{apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: web, controller: true}]}, "+crashes))},
		"what an entrypoint declares": {want: "StatefulSet/api > Job/sync > Service/sql > StatefulSet/sql (ImageUnavailable)", objects: of(
			unready("StatefulSet", "api", "", initializes(`env: [{name: DEPENDENCY_JOBS_JSON, value: '[{"name": "sync"}]'}]`)),
			unready("Job", "sync", "", initializes("env: [{name: DEPENDENCY_SERVICE, value: 'shop:sql'}]")), service("sql", ""), unready("StatefulSet", "sql", "", cannotPull))},
		"kubectl wait": {want: "StatefulSet/api > Job/sync (CrashLoop)",
			objects: of(unready("StatefulSet", "api", "", initializes("command: [sh, -c, 'kubectl wait --for=condition=complete job/sync -n shop']")), failedJob("sync", "", ""))},
		"a host that is polled": {want: "StatefulSet/api > Service/sql (NoPods)",
			objects: of(unready("StatefulSet", "api", "", initializes("command: [sh, -c, 'until nc -z sql 5432; do sleep 1; done']")), service("sql", ""))},
		"whose pods may be an operator's": {want: "StatefulSet/api (InitContainer)", objects: of(service("sql", ""), podOf("Database", "sql", ready(1)),
			unready("StatefulSet", "api", "", initializes("command: [sh, -c, 'until nc -z sql 5432; do sleep 1; done']")))},
		"a static pod":                 {objects: of(podOf("Node", "etcd", crashes)), want: "Pod/etcd-0 (CrashLoop)"},
		"a pipeline's pod that starts": {objects: of(podOf("TaskRun", "build", starts)), want: "healthy"},
		"a start":                      {objects: of(unready("StatefulSet", "web", "", starts)), now: 100, want: "installing"},
		"that does not end":            {objects: of(unready("StatefulSet", "web", "", starts)), want: "StatefulSet/web (Starting)"},
		"an old workload whose pods were not saved": {now: 90000, want: "installing", objects: of(running("web", "", 90000),
			strings.Replace(owner("StatefulSet", "old", "", "replicas: 1", ""), "generation: 1", "generation: 2", 1))},
		"a Job may run for long":          {objects: of(unready("Job", "migrate", "", starts)), want: "installing"},
		"a Job that failed last":          {objects: of(failedJob("migrate", "", ""), running("web", "creationTimestamp: @1", 3)), want: "Job/migrate (CrashLoop)"},
		"after which the install went on": {objects: of(failedJob("migrate", "", ""), running("web", "creationTimestamp: @20", 25)), want: "healthy"},
		"not if Helm still waited for it": {want: "Job/migrate (CrashLoop)",
			objects: of(failedJob("migrate", "annotations: {helm.sh/hook: post-install}", ""), running("web", "creationTimestamp: @60", 65),
				object("Job", "migrate-data", "metadata: {creationTimestamp: @50}, status: {conditions: ["+condition("Complete", "True", "", "", 55)+"]}"))},
		"a hook of Helm that comes too early": {want: "Job/migrate > Secret/db (HookTooEarly)", detail: "hook",
			objects: of(unready("Job", "migrate", "annotations: {helm.sh/hook: pre-install}", lacksSecret("db")))},
	})
}

func TestOtherKinds(t *testing.T) {
	release := awaits("apps", "shop_db_example.com_Database")
	const ownedByDatabase = "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db}]}, "
	check(t, map[string]story{
		"by a condition":          {objects: of(release, object("Database", "db", fails("QuotaError", ""))), want: "Kustomization/apps > Database/db (Failed)", detail: "QuotaError"},
		"by a phase":              {objects: of(release, object("Database", "db", "status: {phase: Failed}")), want: "Kustomization/apps > Database/db (Failed)"},
		"that makes progress":     {objects: of(release, object("Database", "db", fails("Creating", ""))), now: 500, want: "installing"},
		"for which nothing waits": {objects: of(object("Database", "db", fails("QuotaError", "")), running("web", "", 3)), want: "healthy"},
		"by a reference, and not back": {want: "Kustomization/apps > Database/db > Network/net (Failed)", objects: of(release,
			object("Database", "db", "spec: {forProvider: {networkRef: {kind: Network, name: net}}}, "+fails("Waiting", "")),
			object("Network", "net", ownedByDatabase+"spec: {databaseRef: {kind: Database, name: db}}, "+fails("CreateFailed", "")))},
		"to its pod, past an owner that says nothing": {want: "Kustomization/apps > Database/db > Pod/set-0 (CrashLoop)", objects: of(release,
			object("Database", "db", fails("Waiting", "")), object("PodSet", "set", ownedByDatabase+"status: {pods: 1}"), podOf("PodSet", "set", crashes))},
		"to its controller, by labels": {want: "Kustomization/apps > Database/db > StatefulSet/manager (CrashLoop)", objects: of(release, object("Database", "db", ""),
			definition("Database", "labels: {app.kubernetes.io/name: dbs}"), unready("StatefulSet", "manager", "labels: {app.kubernetes.io/name: dbs}", crashes))},
		"that makes a Secret": {want: "StatefulSet/api > Secret/db > Database/db (Failed)", objects: of(unready("StatefulSet", "api", "", lacksSecret("db")),
			object("Database", "db", "spec: {writeConnectionSecretToRef: {name: db}}, "+fails("ReconcileError", "")))},
		"whose readiness only its installer sees": {want: "Kustomization/apps > Database/db (Overdue)", objects: of(object("Database", "db", "status: {members: 0}"),
			object("Kustomization", "apps", fails("HealthCheckFailed", fmt.Sprintf(timedOutFor, "Database/shop/db"))))},
		"that is not in the files": {want: "Kustomization/apps > Database/db (Unreadable)", detail: "the saved objects lack the Database",
			objects: of(object("Kustomization", "apps", fails("HealthCheckFailed", fmt.Sprintf(timedOutFor, "Database/shop/db"))))},
	})
}

func TestWhatWaitsForAReport(t *testing.T) {
	gate := awaits("gate", "_platform_bootreport.dev_ClusterBootstrapReport")
	timedOut := of(failedJob("wait", ofRelease, waitsForUs), object("HelmRelease", "api", gaveUp(fmt.Sprintf(timedOutFor, "Job/shop/wait"))))
	secondGate := func(spec string) []string {
		return of(awaits("second", "_other_bootreport.dev_ClusterBootstrapReport"), object(v1alpha1.Kind, "other", spec+fails("Installing", "")))
	}
	const namesInstalls = "spec: {readyWhen: [InstallsHealthy]}, "
	check(t, map[string]story{
		"nor does a gate that waits for all installs": {objects: append(secondGate(namesInstalls), gate, shutGate("")), report: "platform", want: "healthy"},
		"unless nothing waits for this one":           {objects: append(secondGate(namesInstalls), shutGate("")), report: "platform", now: 60, want: "installing"},
		"any other gate counts":                       {objects: append(secondGate(""), gate, shutGate("")), report: "platform", now: 60, want: "installing"},
		"a gate's guess at a root is no edge": {want: "Kustomization/gate > ClusterBootstrapReport/platform (GateShut); Kustomization/blog (BuildFailed)",
			objects: of(gate, shutGate("Not installed: x."+phrase.LikelyRootLead+"Kustomization/shop/blog: fails."), object("Kustomization", "blog", fails("BuildFailed", "")))},
		"does not count against it":    {objects: of(gate, dependsOn("apps", "gate"), shutGate("")), report: "platform", want: "healthy"},
		"nor just after it has opened": {objects: of(gate, dependsOn("apps", "gate"), object(v1alpha1.Kind, "platform", ready(50))), report: "platform", want: "healthy"},
		"nor does its hook":            {objects: append(timedOut, shutGate("")), report: "platform", want: "healthy"},
		"but what it waits for does": {objects: of(gate, shutGate("StatefulSet/shop/sql is blocked."), unready("StatefulSet", "sql", "", cannotPull)), report: "platform",
			want: "StatefulSet/sql (ImageUnavailable)"},
		"another report follows it to the root": {objects: append(timedOut, shutGate("StatefulSet/shop/sql is blocked."), unready("StatefulSet", "sql", "", cannotPull)),
			want: "HelmRelease/api > Job/wait > ClusterBootstrapReport/platform > StatefulSet/sql (ImageUnavailable)"},
		"or to the gate":             {objects: append(timedOut, shutGate("No webhook is registered for x.")), want: "HelmRelease/api > Job/wait > ClusterBootstrapReport/platform (GateShut)"},
		"never to the hook":          {objects: append(timedOut, object(v1alpha1.Kind, "platform", ready(50))), want: "HelmRelease/api (GaveUp)"},
		"even if the gate is unseen": {objects: timedOut, want: "HelmRelease/api > Job/wait > ClusterBootstrapReport/platform (Unreadable)"},
	})
}

func TestAKindIsWantedOnlyOnceAnUnreadyObjectLeadsToIt(t *testing.T) {
	wanted := func(g *Graph, now int) (kinds []string) {
		types, _ := g.Wanted(at(now))
		for _, kind := range types {
			kinds = append(kinds, kind.Kind)
		}
		return kinds
	}
	expect := func(got, want any) {
		t.Helper()
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	definitions := of(definition("Database", ""), definition("Widget", ""))
	expect(wanted(Build(snapshotOf(t, append(definitions, object("Kustomization", "apps", ready(1)))...), &resource.Access{}), 600), "[]")

	waiting := snapshotOf(t, append(definitions, awaits("apps", "shop_db_example.com_Database"))...)
	g := Build(waiting, &resource.Access{})
	expect(wanted(g, 20), "[]") // Any reconciliation takes that long.
	expect(wanted(g, 60), "[Database]")
	expect(told(g.Judge(View{Now: at(9000)})), "installing")

	refused := Build(waiting, &resource.Access{Refused: map[string]error{"Database": errors.New("forbidden")}}).Judge(View{Now: at(9000)})
	expect(told(refused), "Kustomization/apps (Unreadable)")
	expect(refused.Unread, "[Database]")
}

func TestAVerdictExpiresWhenPatienceEnds(t *testing.T) {
	g := Build(snapshotOf(t, unready("StatefulSet", "web", "", starts)), nil)
	early := g.Judge(View{Now: at(10)})
	if late := g.Judge(View{Now: early.Expires}); told(early) != "installing" || len(late.Roots) != 1 || !late.Expires.IsZero() {
		t.Errorf("until %s it is %s, and then %s", early.Expires, told(early), told(late))
	}
}

func TestWithin(t *testing.T) {
	g := Build(snapshotOf(t, unready("StatefulSet", "sql", "", cannotPull), running("web", "", 1), object("Service", "quiet/a", ""),
		object("Kustomization", "flux/mail", "spec: {targetNamespace: mail, dependsOn: [{name: base}]}, "+fails("DependencyNotReady", "")),
		object("Kustomization", "flux/base", fails("BuildFailed", ""))), nil)
	for namespace, want := range map[string]string{
		"shop": "StatefulSet/sql (ImageUnavailable)", "mail": "Kustomization/flux/mail > Kustomization/flux/base (BuildFailed)", "quiet": "healthy",
	} {
		narrow, found := g.Within(namespace)
		if got := told(narrow.Judge(View{Now: at(600)})); got != want || !found || (len(narrow.Workloads) > 0) != (namespace == "shop") {
			t.Errorf("%s: got %s with %d workloads, want %s", namespace, got, len(narrow.Workloads), want)
		}
	}
	if narrow, _ := g.Within("quiet"); fmt.Sprint(narrow.Unplaced) != "[Kustomization/flux/base]" {
		t.Errorf("the releases that may install anywhere are %v", narrow.Unplaced)
	}
	if _, found := g.Within("typo"); found {
		t.Error("it found a namespace that nothing names")
	}
}

// Whatever the shape of dependsOn, each release that is not ready is a root or is blocked by one.
func TestEveryUnreadyReleaseIsExplained(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 1 + random.IntN(12)
		var objects, unexplained []string
		for i := range count {
			name := fmt.Sprint("k", i)
			objects = append(objects, []string{
				object("Kustomization", name, ready(1)), object("Kustomization", name, fails("BuildFailed", "")),
				dependsOn(name, fmt.Sprintf("k%d}, {name: k%d", random.IntN(count), random.IntN(count+1))),
			}[min(random.IntN(5), 2)])
			if !strings.Contains(objects[i], "Succeeded") {
				unexplained = append(unexplained, "Kustomization/shop/"+name)
			}
		}
		v := Build(snapshotOf(t, objects...), nil).Judge(View{Now: at(600)})
		for _, root := range v.Roots {
			s := v.Describe(root)
			unexplained = slices.DeleteFunc(unexplained, func(name string) bool { return name == s.Root || slices.Contains(s.Blocks, name) })
		}
		random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
		if again := Build(snapshotOf(t, objects...), nil).Judge(View{Now: at(600)}); len(unexplained) > 0 || told(again) != told(v) {
			t.Fatalf("seed %d: %s leaves out %v, and in another order it is %s", seed, told(v), unexplained, told(again))
		}
	}
}

func BenchmarkBuildAndJudge(b *testing.B) {
	for _, size := range []int{200, 2000} {
		var objects []string
		for i := range size {
			objects = append(objects, dependsOn(fmt.Sprint("k", i+1), fmt.Sprintf("k%d}, {name: own%d", i, i)), object("Kustomization", fmt.Sprint("own", i), fails("BuildFailed", "")))
		}
		snapshot := snapshotOf(b, objects...)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				Build(snapshot, nil).Judge(View{Now: at(600)})
			}
		})
	}
}
