package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const (
	applicationCount, applicationsInWave = 1000, 10
	// refreshPeriod is how often Argo CD compares an Application again, and writes the time of that into its status.
	refreshPeriod = 3 * time.Minute

	argoNamespace, teamNamespace = "argocd", "teams"
)

var applicationKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

var nothingStuck = rig.Condition(v1alpha1.ConditionInstallsHealthy, metav1.ConditionTrue, "")

// measureApplications times a gate with no Application, and again beside an app of apps and a new Deployment each second.
func measureApplications(ctx context.Context, c *rig.Cluster, period time.Duration, results *table) error {
	hooks, err := populate(ctx, c, size{components: 1, webhooks: 1})
	if err != nil {
		return err
	}
	manager, err := c.StartManager(ctx)
	if err != nil {
		return err
	}
	results.note("**Applications**", "%d in waves of %d, each with a Deployment, and a new Deployment each second, for %s",
		applicationCount, applicationsInWave, period)
	timeQuietGates := func(where string) error {
		if _, err := c.WaitReport(ctx, overview, following, nothingStuck); err != nil {
			return err
		}
		progress("Timing a gate %s for %s", where, period/2)
		ctx, stop := context.WithTimeout(ctx, period/2)
		defer stop()
		opening, _, err := timeGates(ctx, c, hooks[0])
		results.addTimes("End of a rollout to an open gate "+where, opening)
		return err
	}
	if err := timeQuietGates("on an empty cluster"); err != nil {
		return err
	}
	// A gate's resync lists every Deployment, whatever has installed it.
	if err := deployTeams(ctx, c); err != nil {
		return err
	}
	if err := timeQuietGates("with the Deployments alone"); err != nil {
		return err
	}

	applications, err := installApplications(ctx, c)
	if err != nil {
		return err
	}
	refreshing, stopRefreshing := context.WithCancel(ctx)
	var argo errgroup.Group
	argo.Go(func() error { return refresh(refreshing, applications) })
	err = measureNewDeployments(ctx, c, manager, hooks[0], period, results)
	if err == nil {
		err = measureRefreshes(ctx, c, manager, period/2, results)
	}
	stopRefreshing()
	return errors.Join(err, argo.Wait())
}

func measureNewDeployments(ctx context.Context, c *rig.Cluster, manager *rig.Manager, hook *rig.Webhook, period time.Duration, results *table) error {
	if _, err := c.WaitReport(ctx, overview, nothingStuck); err != nil {
		return err
	}
	progress("Timing a gate beside a new Deployment each second for %s", period)
	var opening []float64
	used, err := usageDuring(c, manager, func() error {
		ctx, stop := context.WithTimeout(ctx, period)
		defer stop()
		var group errgroup.Group
		group.Go(func() error { return deployEachSecond(ctx, c) })
		group.Go(func() (err error) { opening, _, err = timeGates(ctx, c, hook); return err })
		return group.Wait()
	})
	if err != nil {
		return err
	}
	results.addTimes("End of a rollout to an open gate with the Applications and new Deployments", opening)
	results.add("CPU, of one core", used.cpuPercent, 30, "%.0f%%")
	results.add("Resident memory", used.residentMiB, 175, "%.1f MiB")
	return nil
}

func measureRefreshes(ctx context.Context, c *rig.Cluster, manager *rig.Manager, period time.Duration, results *table) error {
	if _, err := c.WaitReport(ctx, overview, nothingStuck); err != nil {
		return err
	}
	used, err := usageWhenIdle(ctx, c, manager, period)
	if err != nil {
		return err
	}
	results.note("Idle but for Argo CD's refreshes: CPU, of one core", "%.2f%%", used.cpuPercent)
	results.add("Idle but for Argo CD's refreshes: writes", float64(used.writes), 0, "%.0f")
	return nil
}

func teamName(i int) string { return fmt.Sprint("team", i%applicationCount) }

// deployTeams creates the Deployment of each Application.
func deployTeams(ctx context.Context, c *rig.Cluster) error {
	progress("Installing %d Deployments", applicationCount)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range applicationCount {
		group.Go(func() error {
			d, err := newTeamDeployment(ctx, c, teamName(i), teamName(i))
			if err != nil {
				return err
			}
			return finishRollout(ctx, d)
		})
	}
	return group.Wait()
}

// installApplications creates one Application that holds all the others, and those.
func installApplications(ctx context.Context, c *rig.Cluster) ([]*rig.Custom, error) {
	progress("Installing %d Applications", applicationCount)
	if err := errors.Join(c.Serve(ctx, applicationKind), c.EnsureNamespace(ctx, argoNamespace)); err != nil {
		return nil, err
	}
	children := make([]managed, applicationCount)
	for i := range children {
		children[i] = managed{applicationKind, argoNamespace, teamName(i), i / applicationsInWave}
	}
	root, err := c.NewCustom(ctx, applicationKind, argoNamespace, "root", syncedApplication("root", children))
	if err != nil {
		return nil, err
	}
	applications := make([]*rig.Custom, applicationCount)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, child := range children {
		group.Go(func() (err error) {
			deployment := managed{schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, teamNamespace, child.name, 0}
			config := managed{schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, teamNamespace, child.name, 0}
			metadata := fmt.Sprintf("metadata: {annotations: {argocd.argoproj.io/tracking-id: %q, argocd.argoproj.io/sync-wave: '%d'}}\n",
				fmt.Sprintf("root:argoproj.io/Application:%s/%s", argoNamespace, child.name), child.wave)
			applications[i], err = c.NewCustom(ctx, applicationKind, argoNamespace, child.name, metadata+syncedApplication(child.name, []managed{config, deployment}))
			return err
		})
	}
	err = group.Wait()
	return append(applications, root), err
}

// managed is an object that an Application lists.
type managed struct {
	kind            schema.GroupVersionKind
	namespace, name string
	wave            int
}

// syncedApplication returns the spec and the status of one whose sync has succeeded.
func syncedApplication(name string, objects []managed) string {
	var resources, results []string
	for _, o := range objects {
		identity := fmt.Sprintf("group: %q, version: %s, kind: %s, namespace: %s, name: %s, status: Synced", o.kind.Group, o.kind.Version, o.kind.Kind, o.namespace, o.name)
		resources = append(resources, fmt.Sprintf("{%s, syncWave: %d}", identity, o.wave))
		results = append(results, fmt.Sprintf("{%s, hookPhase: Running, syncPhase: Sync, message: %s created}", identity, o.name))
	}
	return strings.NewReplacer(
		"SOURCE", "{repoURL: 'https://git.example.com/teams.git', targetRevision: main, path: "+name+"}",
		"DESTINATION", "{server: 'https://kubernetes.default.svc', namespace: "+teamNamespace+"}",
		"REVISION", strings.Repeat("c0de", 10), "NOW", time.Now().UTC().Format("'"+time.RFC3339+"'"),
		"RESOURCES", strings.Join(resources, ", "), "RESULTS", strings.Join(results, ", "),
	).Replace(`spec: {project: default, source: SOURCE, destination: DESTINATION, syncPolicy: {automated: {prune: true, selfHeal: true}}}
status:
  reconciledAt: NOW
  sourceType: Directory
  health: {status: Healthy, lastTransitionTime: NOW}
  sync: {status: Synced, revision: REVISION, comparedTo: {source: SOURCE, destination: DESTINATION}}
  resources: [RESOURCES]
  history: [{id: 0, revision: REVISION, source: SOURCE, deployStartedAt: NOW, deployedAt: NOW, initiatedBy: {automated: true}}]
  operationState:
    phase: Succeeded
    message: successfully synced (all tasks run)
    startedAt: NOW
    finishedAt: NOW
    operation: {initiatedBy: {automated: true}, retry: {limit: 5}, sync: {prune: true, revision: REVISION}}
    syncResult: {revision: REVISION, source: SOURCE, resources: [RESULTS]}
`)
}

func newTeamDeployment(ctx context.Context, c *rig.Cluster, application, name string) (*rig.Deployment, error) {
	return c.NewDeployment(ctx, teamNamespace, name, 1, map[string]string{"argocd.argoproj.io/instance": application})
}

func finishRollout(ctx context.Context, d *rig.Deployment) error {
	pod, err := d.NewPod(ctx)
	if err != nil {
		return err
	}
	return errors.Join(pod.Ready(ctx), d.RolledOut(ctx))
}

// deployEachSecond adds a Deployment to one Application after another until ctx ends. Each takes half a second to roll
// out, so InstallsHealthy has reason to change twice a second.
func deployEachSecond(ctx context.Context, c *rig.Cluster) error {
	ticks := time.NewTicker(time.Second / 2)
	defer ticks.Stop()
	for i := 0; ctx.Err() == nil; i++ {
		<-ticks.C
		d, err := newTeamDeployment(context.WithoutCancel(ctx), c, teamName(i), fmt.Sprint("new", i))
		if err != nil {
			return err
		}
		<-ticks.C
		if err := finishRollout(context.WithoutCancel(ctx), d); err != nil {
			return err
		}
	}
	return nil
}

// refresh does what Argo CD does while nothing changes, until ctx ends.
func refresh(ctx context.Context, applications []*rig.Custom) error {
	for i := 0; pause(ctx, refreshPeriod/applicationCount) == nil; i++ {
		if err := applications[i%len(applications)].SetStatus(context.WithoutCancel(ctx), "reconciledAt", time.Now().UTC().Format(time.RFC3339)); err != nil {
			return err
		}
	}
	return nil
}
