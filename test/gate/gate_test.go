// Package gate tests the promise that a report opens neither early nor late, with the real manager on a real apiserver.
package gate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

type report = v1alpha1.ClusterBootstrapReport

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func startOperator(t *testing.T, options rig.Options) *rig.Cluster {
	t.Helper()
	c := rig.ForTest(t, options)
	startManager(t, c)
	return c
}

func startManager(t *testing.T, c *rig.Cluster, flags ...string) *rig.Manager {
	t.Helper()
	manager, err := c.StartManager(t.Context(), append(flags, "-v=1")...)
	must(t, err)
	return manager
}

type scenario = func(*testing.T, *rig.Cluster)

// sideBySide runs scenarios on one cluster at the same time. Each is thus also a test that the broken webhooks of the
// others do not hold its gate.
func sideBySide(t *testing.T, c *rig.Cluster, scenarios map[string]scenario) {
	runAtOnce(t, c, scenariosAtOnce, maps.All(scenarios))
}

// scenariosAtOnce is more than there are cores, because scenarios mostly wait. The flag -parallel counts clusters.
const scenariosAtOnce = 10

func runAtOnce(t *testing.T, c *rig.Cluster, limit int, scenarios iter.Seq2[string, scenario]) {
	var group errgroup.Group
	group.SetLimit(limit)
	for name, play := range scenarios {
		group.Go(func() error {
			t.Run(name, func(t *testing.T) { play(t, c) })
			return nil
		})
	}
	must(t, group.Wait())
}

// gate follows every stored version of a report, so that it also sees one that was Ready for a moment.
type gate struct {
	t       *testing.T
	cluster *rig.Cluster
	name    string
	watch   watch.Interface
	// seen is the latest version that was looked at. generation and request are the latest that were written.
	seen       *report
	generation int64
	request    string
}

// newGate creates a report from a spec in YAML. Unless the spec sets maxLatency, a busy test machine cannot make etcd
// count as slow.
func newGate(t *testing.T, c *rig.Cluster, name, spec string) *gate {
	t.Helper()
	r := &report{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, yaml.UnmarshalStrict([]byte(spec), &r.Spec))
	if r.Spec.Etcd.MaxLatency == nil {
		r.Spec.Etcd.MaxLatency, r.Spec.Etcd.MinSlowRequests = &metav1.Duration{Duration: time.Minute}, 1000
	}
	must(t, c.Client.Create(t.Context(), r))
	g := &gate{t: t, cluster: c, name: name, seen: r, generation: r.Generation}
	g.follow(r.ResourceVersion)
	t.Cleanup(func() {
		g.watch.Stop()
		must(t, client.IgnoreNotFound(c.Client.Delete(context.WithoutCancel(t.Context()), r)))
	})
	return g
}

func (g *gate) follow(resourceVersion string) {
	g.t.Helper()
	must(g.t, rig.Eventually(g.t.Context(), func(context.Context) (err error) {
		g.watch, err = g.cluster.Client.Watch(g.t.Context(), &v1alpha1.ClusterBootstrapReportList{},
			client.MatchingFields{"metadata.name": g.name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: resourceVersion}})
		return err
	}))
}

// change merges YAML into the spec.
func (g *gate) change(spec string) {
	g.t.Helper()
	g.patch("spec: " + spec)
}

// requestAgain sets the annotation requestedAt.
func (g *gate) requestAgain(value string) {
	g.t.Helper()
	g.patch(fmt.Sprintf("metadata: {annotations: {%s: %q}}", v1alpha1.RequestedAtAnnotation, value))
}

func (g *gate) patch(object string) {
	g.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(object))
	r := &report{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
	must(g.t, err, g.cluster.Client.Patch(g.t.Context(), r, client.RawPatch(types.MergePatchType, patch)))
	g.generation, g.request = r.Generation, r.Request()
}

// await returns the first version that passes the checks. Every version on the way must pass always, if that is set.
func (g *gate) await(always rig.ReportCheck, checks ...rig.ReportCheck) *report {
	g.t.Helper()
	checks = append([]rig.ReportCheck{judged(g.generation), handled(g.request)}, checks...)
	deadline := time.After(time.Minute)
	for {
		unmet := all(checks...)(g.seen)
		if unmet == nil {
			return g.seen
		}
		select {
		case <-deadline:
			g.fail(fmt.Errorf("gave up waiting: %w", unmet))
		case event := <-g.watch.ResultChan():
			r, ok := event.Object.(*report)
			if !ok { // The apiserver has restarted.
				g.watch.Stop()
				g.follow("")
				continue
			}
			g.seen = r
			if err := all(conventions, always)(r); err != nil {
				g.fail(err)
			}
		}
	}
}

// fail ends the test with the report's state, and the last things that the operator logged with the gate's name.
func (g *gate) fail(err error) {
	g.t.Helper()
	var mentions []string
	logs, _ := filepath.Glob(filepath.Join(g.cluster.Dir, "manager-*.log"))
	for _, path := range logs {
		output, _ := os.ReadFile(path)
		for line := range strings.Lines(string(output)) {
			if strings.Contains(line, strconv.Quote(g.name)) && !strings.Contains(line, `"logger":"events"`) {
				mentions = append(mentions, line)
			}
		}
	}
	g.t.Fatalf("%v\n%s%s", err, describe(g.seen), strings.Join(mentions[max(0, len(mentions)-40):], ""))
}

// opens waits for Ready.
func (g *gate) opens(checks ...rig.ReportCheck) *report {
	g.t.Helper()
	return g.await(nil, ready(metav1.ConditionTrue, ""), all(checks...))
}

// closes waits for an open gate to close.
func (g *gate) closes(reason string, checks ...rig.ReportCheck) *report {
	g.t.Helper()
	return g.await(nil, ready(metav1.ConditionFalse, reason), all(checks...))
}

// holds waits for Ready=False, and fails if the gate is open at any time until then.
func (g *gate) holds(reason string, checks ...rig.ReportCheck) *report {
	g.t.Helper()
	return g.await(g.shut, ready(metav1.ConditionFalse, reason), all(checks...))
}

// stillHolds has the operator judge afresh, which shows that a gate is shut for a reason and not just late.
func (g *gate) stillHolds(reason string, checks ...rig.ReportCheck) {
	g.t.Helper()
	g.change(`{revision: "` + strconv.FormatInt(g.generation, 10) + `"}`)
	g.holds(reason, checks...)
}

// aWhile is long enough for a probe to time out twice, and is longer than the short quietPeriod of a test.
const aWhile = 6 * time.Second

// holdsFor arms the gate again with a timeout, and fails if it opens before the operator says that the time is up.
func (g *gate) holdsFor(timeout time.Duration, checks ...rig.ReportCheck) {
	g.t.Helper()
	g.change(fmt.Sprintf(`{revision: "%d", timeout: %s}`, g.generation, timeout))
	g.holds("", timedOut, all(checks...))
}

// shut fails if the report is Ready since it was last armed.
func (g *gate) shut(r *report) error {
	if isOpen(r) && r.Generation == g.generation && r.Request() == g.request {
		return errors.New("the gate opened early")
	}
	return nil
}

// open fails if the report is not Ready.
func open(r *report) error {
	if !isOpen(r) {
		return errors.New("the gate closed")
	}
	return nil
}

func isOpen(r *report) bool {
	return r.Verdict() == v1alpha1.VerdictReady
}

func describe(r *report) string {
	var b strings.Builder
	for _, c := range r.Status.Conditions {
		fmt.Fprintf(&b, "%s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
	}
	for _, w := range r.Status.Webhooks {
		fmt.Fprintf(&b, "webhook %s in %s: %s %s\n", w.Name, w.Configuration, w.State, w.Reason)
	}
	for _, gap := range r.Status.WebhookGaps {
		fmt.Fprintf(&b, "gap %s: %s %s %v\n", gap.Webhook, gap.State, gap.RecoveryEvidence, gap.Causes)
	}
	for _, d := range r.Status.WebhookDowntime {
		fmt.Fprintf(&b, "downtime %s: %s from %v to %v\n", d.Webhook, d.Reason, d.From, d.To)
	}
	return b.String()
}
