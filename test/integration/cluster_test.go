// Package integration_test runs the real manager binary against real control planes. A log line is the
// apiserver's or etcd's own, unless the test writes it.
package integration_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/operator/checkpoint"
	"github.com/bootreport/bootreport/test/rig"
)

const (
	overview = "cluster"

	yes = metav1.ConditionTrue
	no  = metav1.ConditionFalse
)

type report = v1alpha1.ClusterBootstrapReport

var (
	ready     = rig.Condition(v1alpha1.ConditionReady, yes, "")
	following = rig.Condition(v1alpha1.ConditionLogsAvailable, yes, v1alpha1.ReasonFollowing)
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// cluster is a rig whose errors end the test.
type cluster struct {
	*rig.Cluster
	t *testing.T
}

// start is for a test that needs a cluster's first boot, and has no list of turns in which to be first.
func start(t *testing.T) *cluster {
	t.Parallel()
	return &cluster{rig.ForTest(t, rig.Options{}), t}
}

type scenario struct {
	name string
	play func(*testing.T, *cluster)
}

// inTurn plays scenarios on one cluster. rig.Cluster.Turn says what each may expect of it.
func inTurn(t *testing.T, options rig.Options, scenarios []scenario) {
	t.Parallel()
	shared := rig.ForTest(t, options)
	for _, s := range scenarios {
		shared.Turn(t, s.name, func(t *testing.T, c *rig.Cluster) { s.play(t, &cluster{c, t}) })
	}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) create(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		c.must(c.Client.Create(c.t.Context(), object))
	}
}

func (c *cluster) manager(flags ...string) *rig.Manager {
	c.t.Helper()
	manager, err := c.StartManager(c.t.Context(), flags...)
	c.must(err)
	return manager
}

// logged counts how often a text is in a manager's log.
func (c *cluster) logged(manager *rig.Manager, text string) int {
	c.t.Helper()
	output, err := os.ReadFile(manager.LogPath)
	c.must(err)
	return strings.Count(string(output), text)
}

func (c *cluster) waitLogged(manager *rig.Manager, text string, times int) {
	c.t.Helper()
	c.must(rig.Eventually(c.t.Context(), func(context.Context) error {
		if got := c.logged(manager, text); got < times {
			return fmt.Errorf("the manager has logged %q %d times, want %d", text, got, times)
		}
		return nil
	}))
}

func (c *cluster) kubectl(args ...string) {
	c.t.Helper()
	_, err := c.Kubectl(c.t.Context(), args...)
	c.must(err)
}

func (c *cluster) version() *version.Version {
	c.t.Helper()
	info, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerVersion()
	c.must(err)
	return version.MustParseGeneric(info.GitVersion)
}

func (c *cluster) metric(manager *rig.Manager, name string) float64 {
	c.t.Helper()
	metrics, err := manager.Metrics(c.t.Context())
	c.must(err)
	value, ok := metrics[name]
	if !ok {
		c.t.Fatalf("the manager has no metric %s", name)
	}
	return value
}

// workingWebhook returns a webhook that is up.
func (c *cluster) workingWebhook(options rig.WebhookOptions) *rig.Webhook {
	c.t.Helper()
	hook, err := c.NewWebhook(c.t.Context(), options)
	c.must(err)
	c.must(hook.Up(c.t.Context()))
	return hook
}

// deadWebhook returns a fail-closed webhook that nobody has called.
func (c *cluster) deadWebhook() *rig.Webhook {
	c.t.Helper()
	hooks, err := c.DeadWebhooks(c.t.Context(), 1)
	c.must(err)
	return hooks[0]
}

// fail makes n calls that fail.
func (c *cluster) fail(hook *rig.Webhook, n int) {
	c.t.Helper()
	c.failThrough(c.APIServer, hook, n)
}

func (c *cluster) failThrough(server *rig.APIServer, hook *rig.Webhook, n int) {
	c.t.Helper()
	for range n {
		if err := hook.CallThrough(c.t.Context(), server); hook.FailOpen {
			c.must(err)
		} else if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			c.t.Fatalf("a call to %s ended with %v", hook.Name, err)
		}
	}
}

// wait waits for the overview to pass the checks.
func (c *cluster) wait(checks ...rig.ReportCheck) *report {
	c.t.Helper()
	return c.waitFor(overview, checks...)
}

func (c *cluster) waitFor(name string, checks ...rig.ReportCheck) *report {
	c.t.Helper()
	r, err := c.WaitReport(c.t.Context(), name, checks...)
	c.must(err)
	return r
}

// settle waits for the checks to pass, and then asserts that they still do when all of the log has been read. A count
// that passes through the right number on its way to a wrong one gets no further.
func (c *cluster) settle(checks ...rig.ReportCheck) *report {
	c.t.Helper()
	c.wait(checks...)
	r, err := c.FreshReport(c.t.Context(), v1alpha1.ClusterBootstrapReportSpec{})
	c.must(err)
	for _, check := range checks {
		c.must(check(r))
	}
	return r
}

func failed(hook *rig.Webhook, n int64) rig.ReportCheck {
	return func(r *report) error {
		closed, open := rig.FailedCalls(r, hook.Name)
		got, other := closed, open
		if hook.FailOpen {
			got, other = open, closed
		}
		if got != n || other != 0 {
			return fmt.Errorf("want %d failed calls to %s, got %d closed and %d open", n, hook.Name, closed, open)
		}
		return nil
	}
}

func gapIs(hook *rig.Webhook, state v1alpha1.GapState) rig.ReportCheck {
	return func(r *report) error {
		if !slices.ContainsFunc(r.Status.WebhookGaps, func(g v1alpha1.WebhookGap) bool { return g.Webhook == hook.Name && g.State == state }) {
			return fmt.Errorf("want a %s gap of %s, got %+v", state, hook.Name, r.Status.WebhookGaps)
		}
		return nil
	}
}

func noHoles(r *report) error {
	if holes := r.Status.Coverage.Holes; len(holes) > 0 {
		return fmt.Errorf("want no holes, got %+v", holes)
	}
	return nil
}

func starts(n int) rig.ReportCheck {
	return func(r *report) error {
		if len(r.Status.APIServers) != n {
			return fmt.Errorf("want %d apiserver starts, got %+v", n, r.Status.APIServers)
		}
		return nil
	}
}

func says(conditionType, text string) rig.ReportCheck {
	return func(r *report) error {
		if c := meta.FindStatusCondition(r.Status.Conditions, conditionType); c == nil || !strings.Contains(c.Message, text) {
			return fmt.Errorf("want %s to mention %q, got %+v", conditionType, text, c)
		}
		return nil
	}
}

// waitCheckpointed waits until the stored checkpoint has so many failed calls.
func (c *cluster) waitCheckpointed(calls int64) {
	c.t.Helper()
	core, err := coreclient.NewForConfig(c.Config)
	c.must(err)
	c.must(rig.Eventually(c.t.Context(), func(ctx context.Context) error {
		state, err := checkpoint.NewStore(core, rig.OperatorNamespace, "bootreport-checkpoint").Load(ctx)
		if err != nil {
			return err
		}
		var stored int64
		for _, gap := range state.Ledger.History().Gaps {
			stored += gap.FailedClosedCalls + gap.FailedOpenCalls
		}
		if stored != calls {
			return fmt.Errorf("the checkpoint has %d failed calls, want %d", stored, calls)
		}
		return nil
	}))
}
