package apimetrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/test/rig"
)

// recorder is a sampler, with the failed calls that it has reported.
type recorder struct {
	*Sampler
	t       *testing.T
	changes atomic.Int64

	mu          sync.Mutex
	failedByPod map[string]int64
	baselines   []Baseline
}

func noReplicas() []Replica { return nil }

func record(t *testing.T, opts Options) *recorder {
	t.Helper()
	r := &recorder{t: t, failedByPod: map[string]int64{}}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	opts.Changed = func() { r.changes.Add(1) }
	opts.Take = func(sample *evidence.Sample, baselines []Baseline) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.baselines = baselines
		for _, calls := range sample.Calls {
			r.failedByPod[sample.Pod] += calls.Failed
		}
	}
	var err error
	r.Sampler, err = New(opts)
	must(t, err)
	return r
}

// sync returns the failed calls since it was last called.
func (r *recorder) sync() map[string]int64 {
	r.t.Helper()
	must(r.t, r.Sync(r.t.Context()))
	r.mu.Lock()
	defer r.mu.Unlock()
	failed := r.failedByPod
	r.failedByPod = map[string]int64{}
	return failed
}

func (r *recorder) expectServers(want ...evidence.Reachability) {
	r.t.Helper()
	if got := r.Servers(); !slices.EqualFunc(got, want, func(s Server, want evidence.Reachability) bool { return s.Reachability == want }) {
		r.t.Errorf("the servers are %+v, want the reachabilities %v", got, want)
	}
}

func TestTwoAPIServers(t *testing.T) {
	t.Parallel()
	cluster, ctx := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true}), t.Context()
	other, err := cluster.AddAPIServer(ctx)
	must(t, err)
	webhook, err := cluster.NewWebhook(ctx, rig.WebhookOptions{Name: "a.example.com"})
	must(t, err)
	must(t, webhook.Up(ctx))
	webhook.SetBehavior(rig.Behavior{NotFound: true})
	failOnOther := func(t *testing.T) {
		must(t, rig.Eventually(ctx, func(ctx context.Context) error {
			if err := webhook.CallThrough(ctx, other); !apierrors.IsInternalError(err) {
				return fmt.Errorf("the call did not fail at the webhook: %w", err)
			}
			return nil
		}))
	}
	addresses := []string{strings.TrimPrefix(cluster.Config.Host, "https://"), strings.TrimPrefix(other.Config.Host, "https://")}
	replicas := func() []Replica { return []Replica{{"first", addresses[0]}, {"other", addresses[1]}} }
	byAddress := Options{Config: cluster.Config, Replicas: replicas, DialReplicas: true}

	t.Run("each is scraped at its address, across a restart of the operator", func(t *testing.T) {
		r := record(t, byAddress)
		r.sync()
		changes := r.changes.Load()
		failOnOther(t)
		if got := r.sync(); got["other"] != 1 || got["first"] != 0 {
			t.Errorf("the failed calls are %v, want one on the other", got)
		}
		r.expectServers(evidence.Answers, evidence.Answers)
		if !r.Health().Working || !r.EtcdSampling().Working || r.changes.Load() != changes {
			t.Errorf("the health is %+v, etcd sampling %+v, with %d needless changes", r.Health(), r.EtcdSampling(), r.changes.Load()-changes)
		}

		failOnOther(t)
		next := record(t, byAddress)
		next.Restore(r.baselines)
		if got := next.sync(); got["other"] != 1 {
			t.Errorf("after a restart the failed calls are %v, want the one in between", got)
		}
	})
	t.Run("behind a load balancer, Sync reaches both and dials nothing else", func(t *testing.T) {
		var dials atomic.Int64
		config := rest.CopyConfig(cluster.Config)
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != addresses[0] {
				t.Errorf("%s was dialled", address)
			}
			// One connection in three goes to the other.
			return (&net.Dialer{}).DialContext(ctx, network, addresses[dials.Add(1)%3/2])
		}
		r := record(t, Options{Config: config, Replicas: replicas})
		r.sync()
		r.expectServers(evidence.Answers, evidence.Answers)
		failOnOther(t)
		if got := r.sync(); got[""] != 1 {
			t.Errorf("the failed calls are %v, want one", got)
		}
	})
	t.Run("addresses are not dialled unless certificates are verified", func(t *testing.T) {
		opts := byAddress
		opts.Config = rest.CopyConfig(cluster.Config)
		opts.Config.TLSClientConfig = rest.TLSClientConfig{Insecure: true}
		r := record(t, opts)
		r.sync()
		r.expectServers(evidence.Answers)
	})
	t.Run("without the right to read the metrics", func(t *testing.T) {
		opts := byAddress
		opts.Config = rest.CopyConfig(cluster.Config)
		opts.Config.Impersonate.UserName = "stranger"
		r := record(t, opts)
		if err := r.Sync(ctx); !apierrors.IsForbidden(err) || !apierrors.IsForbidden(r.Health().Err) || r.EtcdSampling().Working {
			t.Errorf("Sync gave %v, with the health %+v, etcd sampling %+v", err, r.Health(), r.EtcdSampling())
		}
	})
	t.Run("one that is down is silent, and counts again when it is back", func(t *testing.T) {
		r := record(t, byAddress)
		r.sync()
		other.Kill()
		r.sync()
		r.expectServers(evidence.Answers, evidence.Silent)
		must(t, other.Restart(ctx))
		r.sync()
		failOnOther(t)
		if got := r.sync(); got["other"] != 1 {
			t.Errorf("the failed calls are %v, want one on the other", got)
		}
		r.expectServers(evidence.Answers, evidence.Answers)
	})
}

func TestPace(t *testing.T) {
	clock := testingclock.NewFakeClock(time.Now())
	var scrapes atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		scrapes.Add(1)
		_, _ = fmt.Fprintln(w, "process_start_time_seconds 1")
	}))
	defer server.Close()
	r := record(t, Options{Config: &rest.Config{Host: server.URL}, Clock: clock, Replicas: noReplicas})
	expectWait := func(when string, want time.Duration) {
		t.Helper()
		if got, _ := r.untilDue(); got != want {
			t.Errorf("%s the next scrape is in %v, want %v", when, got, want)
		}
	}
	expectWait("at the start", 0)
	r.sync()
	expectWait("at rest", scrapePeriod)
	r.Hurry()
	expectWait("after Hurry", time.Second)
	clock.Step(hurryFor)
	r.sync()
	expectWait("when the hurry is over", scrapePeriod)

	var running sync.WaitGroup
	running.Go(func() { r.Run(t.Context()) })
	t.Cleanup(running.Wait)
	clock.Step(time.Second)
	r.Hurry()
	must(t, rig.Eventually(t.Context(), func(context.Context) error {
		if n := scrapes.Load(); n != 3 {
			return fmt.Errorf("%d scrapes, want one more after Hurry", n)
		}
		return nil
	}))
}

func TestNoConnectionIsAProblemOnlyIfItLasts(t *testing.T) {
	clock := testingclock.NewFakeClock(time.Now())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "process_start_time_seconds 1")
	}))
	r := record(t, Options{Config: &rest.Config{Host: server.URL}, Clock: clock, Replicas: noReplicas})
	r.sync()
	server.Close()
	for minutes := range 8 {
		err := r.Sync(t.Context())
		if health := r.Health(); err == nil || health.Working != (minutes <= 5) {
			t.Errorf("after %d minutes Sync gave %v, with the health %+v", minutes, err, health)
		}
		clock.Step(time.Minute)
	}
}
