package integration_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// releases are not in alphabetical order, and only labels give their names.
var releases = []string{"quince", "apricot", "tamarind"}

// install gives each release a CRD and a Service. A creationTimestamp has whole seconds, so they come a second apart.
func (c *cluster) install() {
	for i, release := range releases {
		time.Sleep(1100 * time.Millisecond)
		labels := map[string]string{"app.kubernetes.io/name": release, "app.kubernetes.io/instance": release}
		c.create(rig.CRD(fmt.Sprintf("things.vendor%d.test", i), "Thing", labels), rig.Service("default", fmt.Sprint("backend", i), labels))
	}
	// An apiserver that is killed while it establishes a CRD may leave it unestablished, and so not installed.
	_, err := c.Kubectl(c.t.Context(), "wait", "--for=condition=Established", "crd", "--all")
	c.must(err)
}

// installedInOrder wants the releases, each with its group and Service known from one of the sources.
func installedInOrder(sources ...v1alpha1.EvidenceSource) rig.ReportCheck {
	return func(r *report) error {
		var names []string
		for _, component := range r.Status.Components {
			// The operator's own CRD is a component too.
			if slices.ContainsFunc(component.APIGroups, func(e v1alpha1.Evidence) bool { return e.Name == v1alpha1.GroupVersion.Group }) {
				continue
			}
			names = append(names, component.Name)
			evidence := slices.Concat(component.APIGroups, component.Services)
			if component.Preexisting || component.NamedBy != v1alpha1.NamedByLabel || len(evidence) != 2 ||
				!slices.Contains(sources, evidence[0].Source) || !slices.Contains(sources, evidence[1].Source) {
				return fmt.Errorf("want a component named by label, with a group and a Service from %s, got %+v", sources, component)
			}
		}
		if !slices.Equal(names, releases) {
			return fmt.Errorf("want the components %v, got %v", releases, names)
		}
		return nil
	}
}

func TestInstallOrder(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"an operator that is installed late still gives it", installedLate},
		{"a restart is not installs", restartIsNotInstalls}, // Last: it leaves a previous container.
	})
}

func restartIsNotInstalls(t *testing.T, c *cluster) {
	c.manager()
	c.install()
	before := c.settle(installedInOrder(v1alpha1.FromLog))

	c.must(c.APIServer.Stop(t.Context()))
	c.must(c.APIServer.Restart(t.Context()))
	after := c.settle(starts(2), noHoles)
	if diff := cmp.Diff(before.Status.Components, after.Status.Components); diff != "" {
		t.Errorf("the restart changed the components (-before +after):\n%s", diff)
	}
	if servers := after.Status.APIServers; servers[0].StoppedAt == nil || servers[1].ServingAt == nil || servers[1].StoppedAt != nil {
		t.Errorf("want one stopped process and one serving, got %+v", servers)
	}
	if slices.ContainsFunc(after.Status.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) bool { return e.Kind == v1alpha1.EpisodeOutage }) {
		t.Errorf("the restart passed for an etcd outage: %+v", after.Status.Etcd.Episodes)
	}
}

func installedLate(t *testing.T, c *cluster) {
	c.install()
	// All that is left in the log is a restart, which lists every group at once.
	c.must(c.APIServer.Replace(t.Context()))
	c.manager()
	if r := c.settle(installedInOrder(v1alpha1.FromObject), starts(1)); r.Status.Coverage.FirstBoot {
		t.Error("the report claims to have seen the first boot")
	}
}

func noAPIServerPod(_ *testing.T, c *cluster) {
	c.manager()
	c.install()
	c.wait(
		installedInOrder(v1alpha1.FromObject),
		rig.Condition(v1alpha1.ConditionLogsAvailable, no, v1alpha1.ReasonNoAPIServerPods),
		says(v1alpha1.ConditionLogsAvailable, "That is normal"),
		rig.Condition(v1alpha1.ConditionReady, yes, v1alpha1.ReasonNothingExpected),
		rig.Condition(v1alpha1.ConditionEtcdHealthy, yes, ""),
	)
}

func TestTwoAPIServersCountNothingTwice(t *testing.T) {
	c := start(t)
	hook := c.deadWebhook()
	c.manager()
	second, err := c.AddAPIServer(t.Context())
	c.must(err)

	c.install()
	c.fail(hook, 3)
	c.failThrough(second, hook, 4)
	c.must(hook.SetRegistered(t.Context(), false))
	r := c.settle(failed(hook, 7), starts(2), noHoles)
	if summary := r.Status.Summary; summary.WebhookGaps != 1 || summary.FailedWebhookCalls != 7 {
		t.Errorf("want one gap of 7 calls, got %+v", summary)
	}
	r.Status.Components = slices.DeleteFunc(r.Status.Components, func(c v1alpha1.Component) bool { return len(c.APIGroups)+len(c.Services) == 0 })
	// A group that comes just after a replica has started looks like its replay, and is then dated by its object.
	c.must(installedInOrder(v1alpha1.FromLog, v1alpha1.FromObject)(r))

	second.Kill()
	c.must(second.Pod.Delete(t.Context(), c.Client))
	c.must(rig.Eventually(t.Context(), func(context.Context) error { return noStreams(second.Pod) }))
	c.settle(following, failed(hook, 7), starts(2))
}
