package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

const released = "../../migrate/testdata/"

func sample(t testing.TB) *corev1.ConfigMap {
	t.Helper()
	return readConfigMap(t, released+"958ce86/checkpoint.yaml")
}

func readConfigMap(t testing.TB, path string) *corev1.ConfigMap {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cm := &corev1.ConfigMap{}
	if err := yaml.UnmarshalStrict(data, cm); err != nil {
		t.Fatal(err)
	}
	return cm
}

func TestReleasedCheckpointsOpenWhole(t *testing.T) {
	for name, want := range map[string]v1alpha1.Summary{
		"1c314ee/demo-checkpoint.yaml": {
			Components: 6, WebhookGaps: 2, FailedWebhookCalls: 10, FailedOpenWebhookCalls: 5, EtcdEpisodes: 1, WorstEtcdLatencyMillis: 1500,
		},
		"1c314ee/checkpoint.yaml":      {Components: 2, WebhookGaps: 1, FailedWebhookCalls: 3, EtcdEpisodes: 1, WorstEtcdLatencyMillis: 1250},
		"958ce86/gate-checkpoint.yaml": {Components: 4, WebhookGaps: 1, FailedWebhookCalls: 3},
		"958ce86/checkpoint.yaml": {
			Components: 3, WebhookGaps: 1, OpenWebhookGaps: 1, FailedWebhookCalls: 1, FailedOpenWebhookCalls: 1, EtcdEpisodes: 1, WorstEtcdLatencyMillis: 1500,
		},
	} {
		t.Run(name, func(t *testing.T) { opensWhole(t, readConfigMap(t, released+name), want) })
	}
}

// values flattens decoded JSON to the values in it, each with its path.
func values(path string, node any) []string {
	var found []string
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			found = append(found, values(path+"."+key, child)...)
		}
	case []any:
		for i, child := range node {
			found = append(found, values(fmt.Sprintf("%s[%d]", path, i), child)...)
		}
	default:
		found = append(found, fmt.Sprint(path, "=", node))
	}
	return found
}

func opensWhole(t *testing.T, cm *corev1.ConfigMap, want v1alpha1.Summary) {
	t.Helper()
	state, err := decode(cm)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := unpack(cm.BinaryData[stateKey])
	if err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	var before, after any
	if err := errors.Join(json.Unmarshal(stored, &before), json.Unmarshal(again, &after)); err != nil {
		t.Fatal(err)
	}
	kept := values("", after)
	// A failure's flags become its state, and it outlives the registration that the UID named.
	migrated := regexp.MustCompile(`^\.webhooks\[\d+]\.(uid|failures\[\d+]\.(reproduced|inOutage))=`)
	for _, memory := range state.Webhooks {
		if len(memory.Failures) != 1 || memory.Failures[0].State != webhookhealth.AwaitsHandshake {
			t.Errorf("the failure in an outage has become %+v", memory.Failures)
		}
	}
	if lost := slices.DeleteFunc(values("", before), func(value string) bool { return slices.Contains(kept, value) || migrated.MatchString(value) }); len(lost) > 0 {
		t.Errorf("loading and saving loses %q", lost)
	}
	if state.Baselines[0].Process == "" {
		t.Error("it is not migrated")
	}
	if diff := cmp.Diff(want, status.FromFiles(state.Ledger, nil, nil, v1alpha1.ClusterBootstrapReportSpec{}).Status.Summary); diff != "" {
		t.Error(diff)
	}
}

func TestUnusableCheckpointsNameTheCause(t *testing.T) {
	holding := func(state string) func(*corev1.ConfigMap) {
		return func(cm *corev1.ConfigMap) { fill(cm, pack([]byte(state))) }
	}
	for want, damage := range map[string]func(*corev1.ConfigMap){
		`its format is "2"`:           func(cm *corev1.ConfigMap) { cm.Data[versionKey] = "2" },
		"corrupt: unexpected EOF":     func(cm *corev1.ConfigMap) { cm.BinaryData[stateKey] = cm.BinaryData[stateKey][:99] },
		"invalid checksum":            func(cm *corev1.ConfigMap) { cm.BinaryData[stateKey][len(cm.BinaryData[stateKey])-6]++ },
		"has no ledger":               holding(`{}`),
		`install "a" is incomplete`:   holding(`{"ledger":{"installs":{"a":null}}}`),
		"unpacks to more than 48 MiB": holding(strings.Repeat(" ", maxUnpacked+1)),
	} {
		cm := sample(t)
		damage(cm)
		if _, err := decode(cm); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALedgerTooBigForAConfigMapShedsInstalls(t *testing.T) {
	o, err := observer.New(&rest.Config{Host: "127.0.0.1:1"}, observer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	word := func() string {
		return fmt.Sprintf("%x%x%x%x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint32())
	}
	var objects []evidence.Item
	for range 16000 {
		objects = append(objects, evidence.Item{Kind: evidence.ItemService, Name: word() + "/" + word(), At: now})
	}
	l := ledger.New()
	l.SyncObjects(objects, now)
	o.Restore(observer.State{Ledger: l})
	state, err := o.State()
	if err != nil {
		t.Fatal(err)
	}
	packed, err := encode(state)
	if err != nil || len(packed) > maxStored || len(l.Installs) != len(objects) {
		t.Fatalf("%d bytes, and %d installs left in memory: %v", len(packed), len(l.Installs), err)
	}
	cm := &corev1.ConfigMap{}
	fill(cm, packed)
	if saved, err := decode(cm); err != nil || len(saved.Ledger.Installs) != 8000 || saved.Ledger.Evicted.Installs != 8000 {
		t.Errorf("the checkpoint does not hold half of the installs and count the rest: %v", err)
	}
}

func TestAStateThatPacksWellStillLoads(t *testing.T) {
	release := resource.Resource{Failure: &resource.Failure{Trouble: resource.Trouble{Detail: strings.Repeat("a", maxUnpacked/4)}}}
	state := observer.State{Ledger: ledger.New()}
	state.Workloads.Releases = slices.Repeat([]resource.Resource{release}, 4)
	packed, err := encode(state)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := unpack(packed); err != nil {
		t.Error(err)
	}
}

// FuzzCheckpoint wants whatever loads to be safe to go on with: to read lines into, to judge and to save.
func FuzzCheckpoint(f *testing.F) {
	seed, err := unpack(sample(f).BinaryData[stateKey])
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte(`{"ledger":{"calls":{"a":{"runs":[{"first":"2026-01-01T00:00:00Z","last":{"at":"2026-01-01T00:00:00Z"}}]}}}}`))
	f.Add([]byte(`{"ledger":{},"positions":{"a":{"parser":{"record":{"kind":"Trace","trace":{}}}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		state, err := parse(data)
		if err != nil {
			return
		}
		for _, position := range state.Positions {
			parser := signal.NewParser(position.Origin, position.Parser, func(fact evidence.Fact) { state.Ledger.Fold(position.Origin, fact) })
			parser.Line(time.Unix(1.8e9, 0), []byte("Trace[0]: [1s] [1s] END"))
		}
		judged := status.FromFiles(state.Ledger, nil, nil, v1alpha1.ClusterBootstrapReportSpec{}).Status
		if size := status.Size(&judged); size > status.DefaultMaxBytes {
			t.Errorf("the status takes %d bytes", size)
		}
		saved, err := json.Marshal(state)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := parse(saved); err != nil {
			t.Errorf("it does not load again: %v", err)
		}
	})
}
