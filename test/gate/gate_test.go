// Package gate tests the promise that a report opens neither early nor late, with the real manager on a real apiserver.
package gate

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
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
	// The subtests of one cluster mostly wait, so more of them than there are cores can run at once.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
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

func startOperator(t *testing.T, options rig.Options) (*rig.Cluster, *rig.Manager) {
	t.Helper()
	c := rig.ForTest(t, options)
	manager, err := c.StartManager(t.Context())
	must(t, err)
	return c, manager
}

// sideBySide runs scenarios on one cluster at the same time. Each is thus also a test that the broken webhooks of the
// others do not hold its gate.
func sideBySide(t *testing.T, c *rig.Cluster, scenarios map[string]func(*testing.T, *rig.Cluster)) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, c)
		})
	}
}

// gate follows every stored version of a report, so that it also sees one that was Ready for a moment.
type gate struct {
	t       *testing.T
	cluster *rig.Cluster
	name    string
	watch   watch.Interface
	// seen is the latest version that was looked at, and generation the latest that was written.
	seen       *report
	generation int64
}

// newGate creates a report from a spec in YAML. Unless the spec sets maxLatency, a busy test machine cannot make etcd
// count as slow.
func newGate(t *testing.T, c *rig.Cluster, name, spec string) *gate {
	t.Helper()
	r := &report{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, yaml.UnmarshalStrict([]byte(spec), &r.Spec))
	r.Spec.Etcd.MaxLatency = cmp.Or(r.Spec.Etcd.MaxLatency, &metav1.Duration{Duration: time.Minute})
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
	patch, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	r := &report{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
	must(g.t, err, g.cluster.Client.Patch(g.t.Context(), r, client.RawPatch(types.MergePatchType, patch)))
	g.generation = r.Generation
}

// await returns the first version that passes the checks. Every version on the way must pass always, if that is set.
func (g *gate) await(always rig.ReportCheck, checks ...rig.ReportCheck) *report {
	g.t.Helper()
	checks = append([]rig.ReportCheck{judged(g.generation)}, checks...)
	deadline := time.After(time.Minute)
	for {
		unmet := all(checks...)(g.seen)
		if unmet == nil {
			return g.seen
		}
		select {
		case <-deadline:
			g.t.Fatalf("gave up waiting: %v\n%s", unmet, describe(g.seen))
		case event := <-g.watch.ResultChan():
			r, ok := event.Object.(*report)
			if !ok { // The apiserver has restarted.
				g.watch.Stop()
				g.follow("")
				continue
			}
			g.seen = r
			if err := all(conventions, always)(r); err != nil {
				g.t.Fatalf("%v\n%s", err, describe(r))
			}
		}
	}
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

// shut fails if the latest generation is Ready.
func (g *gate) shut(r *report) error {
	if isOpen(r) && r.Generation == g.generation {
		return errors.New("the gate opened early")
	}
	return nil
}

func isOpen(r *report) bool {
	return r.Status.ObservedGeneration == r.Generation && meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionReady)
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
	return b.String()
}
