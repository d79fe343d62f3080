package observer_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
)

var kustomizationKind = schema.GroupVersionKind{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"}

func (s *scene) createFailing(kind schema.GroupVersionKind, name, fields, reason, message string) {
	object, err := s.cluster.NewCustom(s.Context(), kind, metav1.NamespaceDefault, name, fields)
	s.must(err)
	s.must(object.SetReady(s.Context(), metav1.ConditionFalse, reason, message))
}

func (s *scene) expectRoot(want string) {
	s.Helper()
	verdict := s.observer.Snapshot().Workloads.Judge(waitgraph.View{Now: s.observer.ClusterTime()})
	var roots []string
	for _, root := range verdict.Roots {
		roots = append(roots, root.Key().String())
	}
	if got := strings.Join(roots, " "); got != want {
		s.Fatalf("the roots are %q, want %s", got, want)
	}
}

func resyncFollowsAChain(s *scene) {
	data := schema.GroupVersion{Group: "data.example.com", Version: "v1"}
	database, backup, vault := data.WithKind("Database"), data.WithKind("Backup"), data.WithKind("Vault")
	s.must(s.cluster.Serve(s.Context(), kustomizationKind, database, backup, vault))
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return silentWatches{next} })
	stop := s.start(observer.Options{}, nil)
	s.mustResync()

	s.createFailing(kustomizationKind, "data", `{spec: {wait: true}, status: {inventory: {entries: [{id: default_orders_data.example.com_Database}]}}}`,
		"HealthCheckFailed", "timeout waiting for: [Database/default/orders status: 'InProgress']")
	s.createFailing(database, "orders", `spec: {fromRef: {kind: Backup, name: nightly}}`, "RestoreFailed", "")
	s.createFailing(backup, "nightly", `spec: {storeRef: {kind: Vault, name: offsite}}`, "ReadFailed", "")
	s.createFailing(vault, "offsite", `spec: {}`, "LoginFailed", "")
	s.mustResync()
	s.expectRoot("Vault/default/offsite")
	stop()

	s.start(observer.Options{}, nil)
	s.observer.AwaitWorkloads(s.Context())
	s.expectRoot("Vault/default/offsite")
}

// hangingRequests never answers a request for one resource, and tells of each.
type hangingRequests struct {
	next     http.RoundTripper
	resource string
	asked    func()
}

func (h hangingRequests) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/"+h.resource) {
		return h.next.RoundTrip(r)
	}
	h.asked()
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func releasesThatHang(s *scene) {
	s.must(s.cluster.Serve(s.Context(), kustomizationKind))
	hanging, asked := context.WithCancel(s.Context())
	defer asked()
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return hangingRequests{next, "kustomizations", asked} })
	s.start(observer.Options{}, nil)
	ctx, giveUp := context.WithCancel(s.Context())
	defer giveUp()
	whole := make(chan evidence.Resync, 1)
	go func() { whole <- s.observer.Resync(ctx, webhookhealth.All) }()
	<-hanging.Done()

	if errs := s.observer.ResyncExceptInstalls(s.Context(), webhookhealth.All).Errors; len(errs) > 0 {
		s.Errorf("the resync without installs failed: %v", errs)
	}
	if health := s.observer.Snapshot().Cluster.Health[evidence.Installs]; !health.Starting() || len(whole) > 0 {
		s.Errorf("with no answer, the health of the installs is %+v, and %d resyncs of them have ended", health, len(whole))
	}
	giveUp()
	if resync := <-whole; resync.Errors[evidence.Installs] == nil {
		s.Error("the installs caught up with no answer")
	}
}

// hangsLater passes requests on until it is told to hang.
type hangsLater struct {
	hangingRequests
	hangs *atomic.Bool
}

func (h hangsLater) RoundTrip(r *http.Request) (*http.Response, error) {
	if h.hangs.Load() {
		return h.hangingRequests.RoundTrip(r)
	}
	return h.next.RoundTrip(r)
}

func explainingKindHangs(s *scene) {
	database := schema.GroupVersionKind{Group: "data.example.com", Version: "v1", Kind: "Database"}
	s.must(s.cluster.Serve(s.Context(), kustomizationKind, database))
	var hangs atomic.Bool
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return hangsLater{hangingRequests{next, "databases", func() {}}, &hangs}
	})
	s.createFailing(kustomizationKind, "data", `spec: {}`, "HealthCheckFailed", "timeout waiting for: [Database/default/orders status: 'InProgress']")
	s.createFailing(database, "orders", `spec: {}`, "RestoreFailed", "")
	s.start(observer.Options{}, nil)
	s.mustResync()
	hangs.Store(true)
	s.mustResync()
	s.expectRoot("Database/default/orders")
}
