package resource

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func at(seconds int) time.Time { return time.Date(2026, 3, 1, 8, 0, seconds, 0, time.UTC) }

// read takes an object of a kind of the table in the namespace shop, created at 0.
func read(t *testing.T, kind, name, body string) *Resource {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+body+"}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	object.Object["metadata"] = map[string]any{"name": name, "namespace": "shop", "creationTimestamp": at(0).Format(time.RFC3339)}
	object.SetAPIVersion(strings.TrimPrefix(KindOf(kind).Group+"/v1", "/"))
	object.SetKind(kind)
	return Read(object)
}

// A Key has a kind's name without its group, so a second row of one name would silently replace the first.
func TestNoTwoRowsShareAName(t *testing.T) {
	for _, row := range slices.Concat(Kinds, otherKinds) {
		if found := KindOf(row.Kind); found.Group != row.Group || KindCalled(row.Plural) != row.Kind {
			t.Errorf("the row of %s in %q has the name or the plural of another", row.Kind, row.Group)
		}
	}
}

// A new row of the table gets a line here.
func TestWhatEachKindNeedsAndProvides(t *testing.T) {
	for _, c := range []struct{ kind, spec, needs, provides string }{
		{"Kustomization", "sourceRef: {kind: OCIRepository, name: b, namespace: flux}", "[OCIRepository/flux/b]", "[]"},
		{"HelmRelease", "chart: {spec: {sourceRef: {kind: HelmRepository, name: b}}}", "[HelmRepository/shop/b]", "[]"},
		{"HelmChart", "sourceRef: {kind: Bucket, name: b}", "[Bucket/shop/b]", "[]"},
		{"Certificate", "secretName: tls, issuerRef: {name: b}", "[Issuer/shop/b]", "[Secret/shop/tls]"},
		{"CertificateRequest", "issuerRef: {name: b, kind: ClusterIssuer}", "[ClusterIssuer/b]", "[]"},
		{"Certificate", "issuerRef: {name: b, kind: Issuer, group: example.com}", "[Issuer.example.com/shop/b]", "[]"},
		{"ExternalSecret", "secretStoreRef: {name: b}", "[SecretStore/shop/b]", "[Secret/shop/a]"},
		{"ExternalSecret", "secretStoreRef: {name: b, kind: ClusterSecretStore}, target: {name: c}", "[ClusterSecretStore/b]", "[Secret/shop/c]"},
		{"SealedSecret", "", "[]", "[Secret/shop/a]"},
		{"Gateway", "gatewayClassName: b", "[GatewayClass/b]", "[]"},
		{"PersistentVolumeClaim", "storageClassName: b", "[StorageClass/b]", "[]"},
	} {
		r := read(t, c.kind, "a", "spec: {"+c.spec+"}")
		if fmt.Sprint(r.Needs) != c.needs || fmt.Sprint(r.Provides) != c.provides {
			t.Errorf("%s with %s needs %v and provides %v", c.kind, c.spec, r.Needs, r.Provides)
		}
	}
}

func kustomization(t *testing.T, status, reason string, since int) *Resource {
	return read(t, KindKustomization, "apps", fmt.Sprintf("status: {conditions: [{type: Ready, status: %q, reason: %s, lastTransitionTime: %q}]}",
		status, reason, at(since).Format(time.RFC3339)))
}

func TestAFailureOutlastsTheNextTryAndARestart(t *testing.T) {
	g := NewRegister()
	step := func(r *Resource, want Change, wantSince int) {
		t.Helper()
		change, since := g.Set(r), -1
		if f := g.All()[r.Key].Failure; f != nil {
			since = int(f.Since.Sub(at(0)).Seconds())
		}
		if change != want || since != wantSince {
			t.Errorf("the change is %d and it fails since %d, want %d and %d", change, since, want, wantSince)
		}
	}
	step(kustomization(t, "False", "BuildFailed", 10), News, 10)
	step(kustomization(t, "Unknown", "Progressing", 70), Changed, 10)
	step(kustomization(t, "False", "BuildFailed", 71), Changed, 10)

	text, _ := json.Marshal(g.Stored())
	var stored []Resource
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	g = NewRegister()
	g.Set(&stored[0])
	step(kustomization(t, "Unknown", "Progressing", 130), Changed, 10)
	step(kustomization(t, "True", "Succeeded", 131), News, -1)
	step(kustomization(t, "Unknown", "Progressing", 700), Changed, -1)
	step(kustomization(t, "True", "Succeeded", 701), Changed, -1)
	step(kustomization(t, "False", "BuildFailed", 900), News, 900)
}

func TestTheOldestDeletedReleaseMakesRoom(t *testing.T) {
	g := NewRegister()
	release := func(name string) *Resource {
		return &Resource{Key: KeyOf(KindHelmRelease, "preview", name), Created: at(0), Present: Present{State: Ready}}
	}
	g.Set(release("stays"))
	for i := range maxGone + 1 {
		g.Set(release(fmt.Sprint(i)))
		g.Remove(release(fmt.Sprint(i)))
	}
	g.Set(release("new"))
	for name, want := range map[string]bool{"stays": true, "0": false, "1": true, fmt.Sprint(maxGone): true, "new": true} {
		if _, kept := g.All()[release(name).Key]; kept != want {
			t.Errorf("%s is kept: %t", name, kept)
		}
	}
}

func TestAnApplicationTakesOverWhatWasStoredWithoutItsNamespace(t *testing.T) {
	healthy := fmt.Sprintf("sync: {status: Synced}, health: {status: Healthy, lastTransitionTime: %q}", at(500).Format(time.RFC3339))
	for name, c := range map[string]struct {
		status                     string
		created                    int
		storedReadyAt, wantReadyAt time.Time
		wantKept                   int
	}{
		"its health has moved since":          {healthy, 0, at(20), at(20), 1},
		"its first sync has not ended":        {healthy + ", operationState: {phase: Running}", 0, at(20), time.Time{}, 1},
		"an earlier one of that name stays":   {healthy, -100, at(20), at(500), 2},
		"it was not ready when it was stored": {healthy + ", history: [{deployedAt: '2026-03-01T08:00:30Z'}]", 0, time.Time{}, at(500), 1},
	} {
		g := NewRegister()
		g.Set(&Resource{Key: Key{Kind: KindApplication, Name: "blog"}, Created: at(c.created), ReadyAt: c.storedReadyAt})
		live := read(t, KindApplication, "blog", "status: {"+c.status+"}")
		g.Set(live)
		g.Set(live)
		if got := g.All()[live.Key].ReadyAt; !got.Equal(c.wantReadyAt) || len(g.Stored()) != c.wantKept {
			t.Errorf("%s: it was first ready at %v, and %d are kept", name, got, len(g.Stored()))
		}
	}
}
