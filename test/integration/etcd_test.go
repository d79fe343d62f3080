package integration_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

const (
	stall = 1500 * time.Millisecond
	// resampled is long enough for the metrics to have been sampled again.
	resampled = 13 * time.Second
)

// episodesIn leaves out whatever a busy machine did to etcd before or after a fault.
func episodesIn(r *report, from, to time.Time) []v1alpha1.EtcdEpisode {
	return slices.DeleteFunc(slices.Clone(r.Status.Etcd.Episodes), func(e v1alpha1.EtcdEpisode) bool { return e.End.Time.Before(from) || e.Start.After(to) })
}

// oneEpisode is about the time from began until now.
func oneEpisode(began time.Time, kind v1alpha1.EpisodeKind, sources ...v1alpha1.LatencySource) rig.ReportCheck {
	ended := time.Now()
	return func(r *report) error {
		got := episodesIn(r, began, ended)
		if len(got) != 1 || got[0].Kind != kind || slices.ContainsFunc(sources, func(s v1alpha1.LatencySource) bool { return !slices.Contains(got[0].Sources, s) }) {
			return fmt.Errorf("want one %s seen by %v, got %+v", kind, sources, got)
		}
		return nil
	}
}

// sampling waits until the operator has a first sample of the metrics to compare later ones with.
func (c *cluster) sampling() {
	c.settle(func(r *report) error {
		if sources := r.Status.Coverage.EtcdLatencySources; !slices.Contains(sources, v1alpha1.SourceMetrics) {
			return fmt.Errorf("the latency sources are only %v", sources)
		}
		return nil
	})
}

func TestEtcdWithTraces(t *testing.T) {
	inTurn(t, rig.Options{APIServerFlags: []string{"--vmodule=trace=2"}}, []scenario{
		{"a slow webhook is no episode", slowWebhook},
		{"a stall that every source sees is still one episode", stallSeenByEverySource},
	})
}

func TestAHiddenControlPlane(t *testing.T) {
	inTurn(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true}, []scenario{
		{"with no apiserver pod, the overview is Ready and gives the install order", noAPIServerPod},
		{"with no etcd pod, a stall is one episode at default verbosity", stallAtDefaultVerbosity},
	})
}

func stallAtDefaultVerbosity(t *testing.T, c *cluster) {
	c.must(c.APIServer.Pod.Publish(t.Context(), c.Client))
	c.manager()
	c.sampling()
	logsTraces := c.version().LessThan(version.MajorMinor(1, 31))

	began := time.Now()
	c.must(c.UnderWrites(t.Context(), func() error { c.Etcd.Stall(stall); return nil }))
	ended := time.Now()
	seenByMetrics := oneEpisode(began, v1alpha1.EpisodeStall, v1alpha1.SourceMetrics)
	c.wait(seenByMetrics, rig.Condition(v1alpha1.ConditionEtcdHealthy, no, v1alpha1.ReasonEtcdSlow))

	episode := episodesIn(c.settle(seenByMetrics), began, ended)[0]
	if metricsAlone := len(episode.Sources) == 1; metricsAlone == logsTraces || episode.Approximate != metricsAlone {
		t.Errorf("this version logs traces: %t, but the episode is %+v", logsTraces, episode)
	}
	if episode.Start.After(began.Add(stall)) || episode.MaxLatencyMillis < 1000 || episode.SlowRequests < 3 {
		t.Errorf("the stall of %s began at %s, but the episode is %+v", stall, began, episode)
	}
}

func stallSeenByEverySource(t *testing.T, c *cluster) {
	c.manager()
	c.sampling()

	began := time.Now()
	c.must(c.UnderWrites(t.Context(), func() error {
		c.Etcd.Stall(stall)
		// etcd cannot see a stall in the network, and logs a freeze only by chance. So its line is written for it.
		_, err := fmt.Fprintf(c.Etcd.Pod.Log, `{"level":"warn","ts":%q,"caller":"etcdserver/util.go:163","msg":"apply request took too long",`+
			`"took":%q,"expected-duration":"100ms","prefix":"","request":"header:<ID:1 > txn:<>"}`+"\n", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), stall)
		return err
	}))
	ended := time.Now()
	r := c.settle(oneEpisode(began, v1alpha1.EpisodeStall, v1alpha1.SourceTraces, v1alpha1.SourceMetrics, v1alpha1.SourceEtcdLog))
	episode, took := episodesIn(r, began, ended)[0], time.Since(began)
	if episode.Approximate || episode.MaxLatencyMillis < 1000 || episode.MaxLatencyMillis > took.Milliseconds() {
		t.Errorf("want an exact episode of about %s, got %+v", stall, episode)
	}
}

// The apiserver calls an update's webhooks inside its etcd span, so the trace looks like slow etcd.
func slowWebhook(t *testing.T, c *cluster) {
	c.manager()
	hook := c.workingWebhook(rig.WebhookOptions{Name: "slow.example.com", Mutating: true})
	c.sampling()

	began, calls := time.Now(), hook.Calls()
	hook.SetBehavior(rig.Behavior{Delay: stall})
	const writers = 4
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "slow-", Labels: hook.CallLabels()}}
			if err := c.Client.Create(t.Context(), object); err != nil {
				return err
			}
			object.Data = map[string]string{"changed": "yes"}
			return c.Client.Update(t.Context(), object)
		})
	}
	c.must(group.Wait())
	if got := hook.Calls() - calls; got < 2*writers {
		t.Fatalf("the webhook delayed only %d requests", got)
	}

	ended := time.Now()
	time.Sleep(resampled)
	// The host can stall etcd for a moment, but a request that the webhook delayed would show as this long.
	asLongAsTheWebhook := func(e v1alpha1.EtcdEpisode) bool { return e.MaxLatencyMillis >= stall.Milliseconds() }
	if r := c.settle(failed(hook, 0)); slices.ContainsFunc(episodesIn(r, began, ended), asLongAsTheWebhook) {
		t.Errorf("a slow webhook was blamed on etcd: %+v", r.Status.Etcd.Episodes)
	}
}

func outage(t *testing.T, c *cluster) {
	hook := c.deadWebhook()
	c.manager()
	c.fail(hook, 2)
	c.sampling()

	began := time.Now()
	c.Etcd.Cut()
	c.fail(hook, 3)
	time.Sleep(4 * time.Second)
	c.must(c.Etcd.Restore())
	c.must(c.APIServer.WaitReady(t.Context()))
	c.settle(oneEpisode(began, v1alpha1.EpisodeOutage), rig.Condition(v1alpha1.ConditionEtcdHealthy, no, v1alpha1.ReasonEtcdOutage), failed(hook, 5), noHoles)
}
