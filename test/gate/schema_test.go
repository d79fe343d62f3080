package gate

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func repeated(entry string, n int) string {
	return "[" + strings.Repeat(entry+", ", n-1) + entry + "]"
}

var goodSpecs = []string{
	`{}`,
	`{components: null, webhooks: {}, etcd: {window: null}}`,
	`{readyWhen: [WebhooksReady]}`,
	`{latch: true, components: {expected: [cilium]}}`,
	`{latch: true, webhooks: {expected: ["*"]}}`,
	`{latch: true, components: {settlePeriod: 1ms}}`,
	`{timeout: 1h30m, revision: "ü 1.2.3"}`,
	`{timeout: 1.5h}`,
	`{timeout: 99999h}`,
	`{timeout: 500µs}`,
	`{components: {settlePeriod: "0"}}`,
	`{webhooks: {quietPeriod: 0s, failOpen: Report, unverified: Block, ignore: ["ns/*", "a?.b:c"]}}`,
	`{webhooks: {quietPeriod: 300s}}`,
	`{etcd: {maxLatency: 600ms, minSlowRequests: 1000, window: 1h}}`,
	`{since: "2024-02-29T23:59:59Z", until: "2024-03-01T05:45:00+05:30"}`,
	`{since: "2025-01-01T00:00:00.5-08:00"}`,
	`{components: {rules: [{name: Shop_1.x, services: ["shop/*"]}]}}`,
	`{revision: ` + strings.Repeat("é", 253) + `}`,
	`{components: {expected: ` + repeated(strings.Repeat("a", 253), 64) + `, rules: ` + repeated("{name: a, apiGroups: [b]}", 32) + `}}`,
}

var badSpecs = []string{
	`{readyWhen: []}`,
	`{readyWhen: [Ready]}`,
	`{readyWhen: [EtcdHealthy, EtcdHealthy]}`,
	`{latch: true}`,
	`{latch: true, components: {expected: [], settlePeriod: 0s}}`,
	`{latch: "yes", components: {expected: [cilium]}}`,
	`{timeout: 0s}`,
	`{timeout: -1m}`,
	`{timeout: 1d}`,
	`{timeout: 10}`,
	`{timeout: "10"}`,
	`{timeout: ""}`,
	`{timeout: 1 m}`,
	`{timeout: 9999999h}`,
	`{timeout: PT5M}`,
	`{components: {settlePeriod: -1s}}`,
	`{components: {settlePeriod: 2w}}`,
	`{components: {settlePeriod: 2562048h}}`,
	`{components: {expected: [""]}}`,
	`{components: {expected: ["cert manager"]}}`,
	`{components: {expected: ["a\n"]}}`,
	`{components: {expected: ` + repeated("a", 65) + `}}`,
	`{components: {rules: [{name: a}]}}`,
	`{components: {rules: [{name: a, services: []}]}}`,
	`{components: {rules: [{services: [a/b]}]}}`,
	`{components: {rules: [{name: a/b, services: [a/b]}]}}`,
	`{components: {rules: ` + repeated("{name: a, apiGroups: [b]}", 33) + `}}`,
	`{webhooks: {expected: ["[a-z]"]}}`,
	`{webhooks: {ignore: [` + strings.Repeat("a", 254) + `]}}`,
	`{webhooks: {failOpen: Allow}}`,
	`{webhooks: {unverified: block}}`,
	`{webhooks: {quietPeriod: 5m1s}}`,
	`{webhooks: {expect: [a]}}`,
	`{etcd: {maxLatency: 599ms}}`,
	`{etcd: {minSlowRequests: -1}}`,
	`{etcd: {minSlowRequests: 1001}}`,
	`{etcd: {window: 0s}}`,
	`{etcd: {window: 61m}}`,
	`{revision: ` + strings.Repeat("a", 254) + `}`,
	`{since: "2025-01-01T00:00:00Z", until: "2025-01-01T01:00:00+01:00"}`,
	`{since: "2025-01-01"}`,
	`{since: "2025-01-01T00:00:00"}`,
	`{since: "2025-01-01t00:00:00z"}`,
	`{since: "2025-02-30T00:00:00Z"}`,
	`{since: "2025-13-01T00:00:00Z"}`,
	`{until: "2025-01-01T24:00:00Z"}`,
	`{until: "2016-12-31T23:59:60Z"}`,
	`{until: "2025-01-01T00:00:00+25:00"}`,
}

// The apiserver and "analyze -f" must agree. Above all, nothing may be stored that Go cannot read: one such report would
// stop the operator's informer for all of them.
func schemaAgreesWithGo(t *testing.T, c *rig.Cluster) {
	judge := func(t *testing.T, spec string) (stored, local report, serverErr, localErr error) {
		manifest := fmt.Appendf(nil, "{apiVersion: %s, kind: ClusterBootstrapReport, metadata: {name: a}, spec: %s}", v1alpha1.GroupVersion, spec)
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal(manifest, object))
		if serverErr = c.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict")); serverErr == nil {
			must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored))
		}
		localErr = yaml.UnmarshalStrict(manifest, &local)
		return stored, local, serverErr, cmp.Or(localErr, local.Spec.Validate())
	}

	for _, spec := range goodSpecs {
		t.Run(fmt.Sprintf("good %.80s", spec), func(t *testing.T) {
			stored, local, serverErr, localErr := judge(t, spec)
			must(t, serverErr, localErr)
			local.Spec.Default()
			if diff := gocmp.Diff(stored.Spec, local.Spec); diff != "" {
				t.Errorf("the defaults differ (-apiserver +Go):\n%s", diff)
			}
			must(t, ready("Unknown", v1alpha1.ReasonPending)(&stored), judged(-1)(&stored))
		})
	}
	for _, spec := range badSpecs {
		t.Run(fmt.Sprintf("bad %.80s", spec), func(t *testing.T) {
			_, _, serverErr, localErr := judge(t, spec)
			if !apierrors.IsInvalid(serverErr) && !apierrors.IsBadRequest(serverErr) {
				t.Errorf("the apiserver should refuse it, got %v", serverErr)
			}
			if localErr == nil {
				t.Error("Go should refuse it")
			}
		})
	}

	t.Run("the samples are valid", func(t *testing.T) {
		_, err := c.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", "../../config/samples")
		must(t, err)
	})
}
