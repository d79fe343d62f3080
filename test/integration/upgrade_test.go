package integration_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// readReleased reads a release's CRD, or an object that its operator stored.
func (c *cluster) readReleased(name string, object client.Object) {
	c.t.Helper()
	data, err := os.ReadFile("../../internal/migrate/testdata/" + name)
	c.must(err)
	c.must(yaml.UnmarshalStrict(data, object))
	object.SetResourceVersion("")
	object.SetUID("")
}

type schema = apiextensionsv1.JSONSchemaProps

// installReleased installs the first release's CRD, with any edits to the schema of its status.
func (c *cluster) installReleased(edits ...func(status map[string]schema)) {
	c.t.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	c.readReleased("1c314ee/crd.yaml", crd)
	for _, edit := range edits {
		edit(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties)
	}
	c.create(crd)
	c.must(c.EnsureNamespace(c.t.Context(), rig.OperatorNamespace))
	c.must(c.Authorize(c.t.Context()))
	c.must(rig.Eventually(c.t.Context(), func(ctx context.Context) error { return c.Client.List(ctx, &v1alpha1.ClusterBootstrapReportList{}) }))
}

func TestUpgrade(t *testing.T) {
	inTurn(t, rig.Options{NoInstall: true}, []scenario{
		{"from 1c314ee it keeps the history and the latch", func(t *testing.T, c *cluster) {
			c.installReleased()
			upgrade(t, c, "1c314ee")
		}},
		{"from 958ce86 it keeps the history and the latch", func(t *testing.T, c *cluster) {
			c.must(c.Install(t.Context()))
			upgrade(t, c, "958ce86")
		}},
		{"a gate that 958ce86 latched keeps all that it judges", takeOverLatchedGate},
		{"the manual's command adds InstallsHealthy to an older default report", addInstallsHealthy},
		{"an older CRD that drops fields sets off no loop of writes", olderCRD()},
		{"an older CRD that refuses a value sets off no loop of writes", olderCRD(refuseAPIServers)},
	})
}

// createWithStatus stores a report as its operator left it, and returns that status.
func (c *cluster) createWithStatus(r *report) v1alpha1.ClusterBootstrapReportStatus {
	c.t.Helper()
	status := r.Status.DeepCopy()
	c.create(r)
	r.Status = *status.DeepCopy()
	c.must(c.Client.Status().Update(c.t.Context(), r))
	return *status
}

func upgrade(t *testing.T, c *cluster, release string) {
	checkpoint, latched := &corev1.ConfigMap{}, &report{}
	c.readReleased(release+"/checkpoint.yaml", checkpoint)
	c.readReleased(release+"/report.yaml", latched)
	c.create(checkpoint)
	old := c.createWithStatus(latched)

	var shown report
	c.must(yaml.UnmarshalStrict(c.show(latched.Name), &shown))
	if e := shown.Status.Etcd.Episodes; len(e) != 1 || len(e[0].Installing) > 0 {
		t.Errorf("want one episode that blames no install, got %+v", e)
	}

	c.must(c.Install(t.Context()))
	c.manager()
	// The webhook that it expects is not in this cluster, so only the latch can keep the report Ready.
	r := c.waitFor(latched.Name, following, rig.Condition(v1alpha1.ConditionWebhooksReady, no, v1alpha1.ReasonWebhookMissing))
	c.must(rig.Condition(v1alpha1.ConditionReady, yes, v1alpha1.ReasonLatched)(r))
	c.must(blindSpot("")(r))
	if !r.Status.ArmedAt.Equal(old.ArmedAt) || !r.Status.FirstReadyAt.Equal(old.FirstReadyAt) {
		t.Errorf("the report was armed again at %v, and first Ready at %v", r.Status.ArmedAt, r.Status.FirstReadyAt)
	}

	// What came from live objects went with the old cluster, and so did the webhook of an open gap.
	wantGap := old.WebhookGaps[0]
	wantGap.Configuration, wantGap.Resources = "", nil
	if wantGap.State == v1alpha1.GapOpen {
		wantGap.State, wantGap.Component = v1alpha1.GapRemoved, ""
	}
	r = c.wait(following, func(r *report) error {
		if diff := cmp.Diff([]v1alpha1.WebhookGap{wantGap}, r.Status.WebhookGaps); diff != "" {
			return fmt.Errorf("gaps (-want +got):\n%s", diff)
		}
		return nil
	})
	wantEpisode := old.Etcd.Episodes[0]
	if !slices.ContainsFunc(r.Status.Etcd.Episodes, func(e v1alpha1.EtcdEpisode) bool {
		return e.Start.Equal(&wantEpisode.Start) && e.SlowRequests == wantEpisode.SlowRequests
	}) {
		t.Errorf("want the episode %+v, got %+v", wantEpisode, r.Status.Etcd.Episodes)
	}
	c.must(keepsHistory(old, r.Status))
}

// keepsHistory wants a status to have the first start, the workloads and the components of a stored one.
func keepsHistory(stored, now v1alpha1.ClusterBootstrapReportStatus) error {
	if !slices.ContainsFunc(now.APIServers, func(s v1alpha1.APIServer) bool { return cmp.Equal(s.ServingAt, stored.APIServers[0].ServingAt) }) {
		return fmt.Errorf("want the start %+v, got %+v", stored.APIServers[0], now.APIServers)
	}
	for _, want := range stored.Workloads {
		if !slices.ContainsFunc(now.Workloads, func(got v1alpha1.Workload) bool { return got.Name == want.Name }) {
			return fmt.Errorf("the workload %s is gone", want.Name)
		}
	}
	for _, want := range stored.Components {
		if !slices.ContainsFunc(now.Components, func(got v1alpha1.Component) bool { return got.Name == want.Name }) {
			return fmt.Errorf("the component %s is gone", want.Name)
		}
	}
	return nil
}

// takeOverLatchedGate makes the objects that the gate judged again, since an upgrade finds them in place.
func takeOverLatchedGate(t *testing.T, c *cluster) {
	ctx := t.Context()
	c.must(c.Install(ctx))
	hook := c.workingWebhook(rig.WebhookOptions{Name: "validate.shop.example.com", Namespace: "shop", Service: "shop-webhook"})
	server, err := c.NewDeployment(ctx, "shop", "shop-webhook", 1, nil)
	c.must(err)
	web, err := c.NewDeployment(ctx, "shop", "web", 1, nil)
	c.must(err)
	c.must(web.Upgrade(ctx))
	c.must(server.RolledOut(ctx))
	c.must(web.RolledOut(ctx))

	checkpoint, gate := &corev1.ConfigMap{}, &report{}
	c.readReleased("958ce86/gate-checkpoint.yaml", checkpoint)
	c.readReleased("958ce86/gate.yaml", gate)
	// No client can choose a UID, and with another one a Deployment has another history.
	c.replaceIn(checkpoint, "3a61dfd5-4da0-4210-98d3-b962c07a642b", string(server.UID), "7450466a-a430-47e4-ad67-b03fb4a3126b", string(web.UID))
	c.create(checkpoint)
	stored := c.createWithStatus(gate)

	// A latched gate now lists only what it judges.
	want := *stored.DeepCopy()
	want.APIServers, want.CriticalPath, want.Summary.Components = nil, nil, 1
	want.Workloads = slices.DeleteFunc(want.Workloads, func(w v1alpha1.Workload) bool { return w.Component != "shop" })
	want.Components = slices.DeleteFunc(want.Components, func(c v1alpha1.Component) bool { return c.Name != "shop" })
	ignored := cmp.Options{
		cmpopts.IgnoreFields(want, "LatchedOn", "Coverage"), cmpopts.IgnoreFields(metav1.Condition{}, "Message"),
		// These follow from the Deployments' creationTimestamp, which no client can choose either.
		cmpopts.IgnoreFields(v1alpha1.Workload{}, "CreatedAt"), cmpopts.IgnoreFields(v1alpha1.Component{}, "ReadyAt"),
	}
	latched := rig.Condition(v1alpha1.ConditionReady, yes, v1alpha1.ReasonLatched)
	c.manager()
	c.waitFor(gate.Name, latched, func(r *report) error {
		if r.Status.LatchedOn == "" {
			return errors.New("the latch has not taken note of what is installed")
		}
		if diff := cmp.Diff(want, r.Status, ignored); diff != "" {
			return fmt.Errorf("the status (-stored +now):\n%s", diff)
		}
		return nil
	})

	// The overview has the rest. Its path is worked out again, and explains more of the idle time.
	c.wait(following, func(r *report) error {
		for _, segment := range stored.CriticalPath {
			isSame := func(s v1alpha1.PathSegment) bool { return cmp.Equal(s, segment) }
			if segment.Cause != v1alpha1.WaitIdle && !slices.ContainsFunc(r.Status.CriticalPath, isSame) {
				return fmt.Errorf("want the segment %+v, got %+v", segment, r.Status.CriticalPath)
			}
		}
		return keepsHistory(stored, r.Status)
	})

	// From here on it is like any other latch, which outlasts a fault and not an install.
	c.must(hook.SetEndpoints(ctx, false))
	c.must(latched(c.waitFor(gate.Name, rig.Condition(v1alpha1.ConditionWebhooksReady, no, ""))))
	c.must(server.Upgrade(ctx))
	c.waitFor(gate.Name, rig.Condition(v1alpha1.ConditionReady, no, ""))
}

// replaceIn edits the JSON of a checkpoint, with pairs of old and new text.
func (c *cluster) replaceIn(checkpoint *corev1.ConfigMap, pairs ...string) {
	c.t.Helper()
	const key = "state.json.gz"
	reader, err := gzip.NewReader(bytes.NewReader(checkpoint.BinaryData[key]))
	c.must(err)
	state, err := io.ReadAll(reader)
	c.must(err)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = strings.NewReplacer(pairs...).WriteString(writer, string(state))
	c.must(errors.Join(err, writer.Close()))
	checkpoint.BinaryData[key] = packed.Bytes()
}

func addInstallsHealthy(t *testing.T, c *cluster) {
	c.must(c.Install(t.Context()))
	c.create(&report{ObjectMeta: metav1.ObjectMeta{Name: overview}, Spec: v1alpha1.ClusterBootstrapReportSpec{ReadyWhen: v1alpha1.Gates()}})
	web, err := c.NewDeployment(t.Context(), "shop", "web", 1, nil)
	c.must(err)
	pod, err := web.NewPod(t.Context())
	c.must(err)
	c.must(pod.Waiting(t.Context(), "ErrImagePull", "not found"))
	c.manager()
	c.wait(ready, rig.Condition(v1alpha1.ConditionInstallsHealthy, no, v1alpha1.ReasonStuck))

	manual, err := os.ReadFile("../../docs/install.md")
	c.must(err)
	command := regexp.MustCompile(`(?m)^kubectl (patch .*InstallsHealthy.*)$`).FindSubmatch(manual)
	if command == nil {
		t.Fatal("docs/install.md has no such command")
	}
	c.kubectl(strings.Fields(strings.ReplaceAll(string(command[1]), "'", ""))...)
	c.wait(rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonStuck))
}

// show returns a report as the CLI reads it.
func (c *cluster) show(name string) []byte {
	c.t.Helper()
	binary, err := rig.Binary(c.t.Context(), "kubectl-bootreport")
	c.must(err)
	output, err := c.Command(c.t.Context(), binary, "show", name, "-o", "yaml").Output()
	c.must(err)
	return output
}

func refuseAPIServers(status map[string]schema) {
	list := status["apiServers"]
	list.MaxItems = new(int64(0))
	status["apiServers"] = list
}

func olderCRD(edits ...func(status map[string]schema)) func(*testing.T, *cluster) {
	return func(t *testing.T, c *cluster) {
		c.installReleased(edits...)
		hook := c.workingWebhook(rig.WebhookOptions{Name: "validate.shop.example.com"})
		c.create(&report{ObjectMeta: metav1.ObjectMeta{Name: overview, Annotations: map[string]string{v1alpha1.RequestedAtAnnotation: "now"}}})
		manager := c.manager()
		armedAt := c.wait(ready).Status.ArmedAt

		c.must(hook.SetEndpoints(t.Context(), false))
		c.wait(rig.Condition(v1alpha1.ConditionReady, no, ""))
		c.must(hook.SetEndpoints(t.Context(), true))
		c.wait(ready)
		c.silence(checkpointWithin+2*time.Second, 30*time.Second)

		// Any change to the report makes the operator compare the status again.
		before := len(c.writes())
		c.kubectl("label", "cbr", overview, "team=shop")
		c.silence(3*time.Second, time.Minute)
		if writes := c.writes()[before:]; len(writes) > 0 {
			t.Errorf("the operator sent the same status again: %+v", writes)
		}
		c.wait(ready, func(r *report) error {
			if !r.Status.ArmedAt.Equal(armedAt) {
				return fmt.Errorf("the same request armed the report at %v and at %v", armedAt, r.Status.ArmedAt)
			}
			return nil
		})
		if n := c.logged(manager, "Apply the CRD of this version"); n != 1 {
			t.Errorf("the log gives the remedy %d times", n)
		}
	}
}
