package observer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/test/rig"
)

func TestObserver(t *testing.T) {
	cluster := rig.ForTest(t, rig.Options{NoInstall: true, NoEtcdPod: true})
	for _, turn := range []struct {
		name string
		play func(*scene)
	}{
		{"a resync reads past silent streams and watches", resyncPastSilence},
		{"a resync probes again", resyncProbesAgain},
		{"a resync names the sources that fail", resyncWithoutRights},
		{"a first resync looks for every apiserver", firstResyncLooksForEveryAPIServer},
		{"a gap ends with proof or removal", gapsEnd},
		{"a restored observer counts each failure once", restoredObserver},
		{"snapshots follow the objects", snapshotsFollowObjects},
		{"snapshots follow the workloads", snapshotsFollowWorkloads},
		{"releases are read once their kind is served", releasesAreRead},
		{"a resync follows a chain to its end, past silent watches", resyncFollowsAChain},
		{"releases that never answer delay only the resync of installs", releasesThatHang},
		{"a kind that only explains holds no resync", explainingKindHangs},
	} {
		cluster.Turn(t, turn.name, func(t *testing.T, cluster *rig.Cluster) {
			turn.play(&scene{T: t, cluster: cluster, config: rest.CopyConfig(cluster.Config)})
		})
	}
}

func resyncPastSilence(s *scene) {
	failing := s.workingWebhook("silent.example.com")
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return silentWatches{next} })
	s.start(observer.Options{}, nil)
	s.mustResync()
	s.must(s.cluster.APIServer.WaitFollowed(s.Context()))
	s.cluster.APIServer.Pod.Log.Silence()

	s.fail(failing, 3)
	late := s.workingWebhook("late.example.com")
	s.deployment("shop", "web")
	s.mustResync()
	s.must(errors.Join(s.counts(failing, 3), s.registered(late), s.workloadIs("Deployment/shop/web", v1alpha1.WorkloadProgressing)))
}

// Nothing but a probe can show that the listener has gone.
func resyncProbesAgain(s *scene) {
	hook := s.workingWebhook("probed.example.com")
	s.start(observer.Options{Probes: true}, nil)
	s.await(func() error { return s.handshakeIs(hook, webhookhealth.CheckPassed) })

	s.must(hook.SetListening(false))
	s.mustResync()
	s.must(s.handshakeIs(hook, webhookhealth.CheckFailed))
}

func resyncWithoutRights(s *scene) {
	s.config.Impersonate.UserName = "nobody"
	s.start(observer.Options{}, nil)
	resync := s.resync()
	for _, source := range []evidence.Source{evidence.Logs, evidence.Objects, evidence.Metrics, evidence.Workloads, evidence.Installs} {
		if resync.Errors[source] == nil {
			s.Errorf("%v caught up without the right to read", source)
		}
	}
	s.observer.AwaitWorkloads(s.Context())
	if health := s.observer.Snapshot().Cluster.Health[evidence.Workloads]; health.Working || !apierrors.IsForbidden(health.Err) {
		s.Errorf("the health of the workloads is %+v", health)
	}
}

// The endpoints are listed only after the first scrape. Nothing dials them, since EndpointProbes is off.
func firstResyncLooksForEveryAPIServer(s *scene) {
	others := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "default", Name: "other-apiservers", Labels: map[string]string{discoveryv1.LabelServiceName: "kubernetes"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(6443))}},
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}}, {Addresses: []string{"192.0.2.2"}}},
	}
	s.must(s.cluster.Client.Create(s.Context(), others))
	defer func() { s.must(s.cluster.Client.Delete(s.Context(), others)) }()
	scraped := make(chan struct{})
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return lateEndpoints{next, scraped} })
	s.start(observer.Options{}, nil)
	countedFrom := func() time.Time { return s.observer.Snapshot().History.Counted.From }

	resynced := make(chan evidence.Resync, 1)
	go func() { resynced <- s.resync() }()
	s.await(func() error {
		if countedFrom().IsZero() {
			return errors.New("nothing has been scraped")
		}
		return nil
	})
	close(scraped)
	if errs := (<-resynced).Errors; len(errs) > 0 || !countedFrom().IsZero() {
		s.Errorf("one apiserver of several was reached, but all calls since %v are said to be counted; the errors are %v", countedFrom(), errs)
	}
}

// lateEndpoints holds the requests for EndpointSlices until a channel is closed.
type lateEndpoints struct {
	next  http.RoundTripper
	until <-chan struct{}
}

func (l lateEndpoints) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/endpointslices") {
		select {
		case <-l.until:
		case <-r.Context().Done():
		}
	}
	return l.next.RoundTrip(r)
}

func gapsEnd(s *scene) {
	recovered, removed := s.workingWebhook("recovered.example.com"), s.workingWebhook("removed.example.com")
	s.start(observer.Options{}, nil)
	s.mustResync()
	revision := s.observer.Revision()
	s.fail(recovered, 2)
	s.fail(removed, 1)
	s.mustResync()
	s.must(errors.Join(s.counts(recovered, 2), s.counts(removed, 1), s.stillFails(recovered), s.stillFails(removed)))
	if s.observer.Revision() <= revision {
		s.Error("the failures are not worth saving")
	}

	s.must(removed.SetRegistered(s.Context(), false))
	s.mustResync()
	s.await(func() error { return s.gapEndedBy(removed, ledger.Removal) })
	s.must(s.stillFails(recovered))

	s.must(recovered.SetListening(true))
	s.await(func() error {
		s.must(recovered.Call(s.Context()))
		s.mustResync()
		return s.gapEndedBy(recovered, v1alpha1.ProofMetrics)
	})
	if failures := s.observation(recovered).Failures; len(failures) > 0 {
		s.Errorf("the gap has ended, but these failures stand: %+v", failures)
	}
}

func restoredObserver(s *scene) {
	hook := s.workingWebhook("restored.example.com")
	gone := s.deployment("shop", "gone")
	stop := s.start(observer.Options{}, nil)
	s.mustResync()
	s.fail(hook, 2)
	s.mustResync()
	state, err := s.observer.State()
	s.must(err)
	stop()

	s.fail(hook, 1)
	s.must(s.cluster.Client.Delete(s.Context(), gone.Deployment))
	s.start(observer.Options{}, &state)
	s.mustResync()
	s.must(errors.Join(s.counts(hook, 3), s.stillFails(hook)))
	s.await(func() error {
		if removed := s.observer.Snapshot().Workloads.Removed; len(removed) != 1 || removed[0].Name != gone.Name {
			return fmt.Errorf("the removed workloads are %+v, want the one that was deleted meanwhile", removed)
		}
		return nil
	})
}

func snapshotsFollowObjects(s *scene) {
	s.start(observer.Options{}, nil)
	s.mustResync()
	before := s.observer.Snapshot()
	select {
	case <-s.observer.Changes():
	default:
	}

	hook, err := s.cluster.NewWebhook(s.Context(), rig.WebhookOptions{Name: "early.example.com"})
	s.must(err)
	s.must(errors.Join(hook.SetCABundle(s.Context(), true), hook.SetRegistered(s.Context(), true)))
	s.await(func() error { return s.downtimeIs(hook, "ServiceNotFound lasts") })
	s.must(hook.SetService(s.Context(), true))
	s.await(func() error { return s.downtimeIs(hook, "ServiceNotFound ended", "NoEndpoints lasts") })
	s.must(hook.SetEndpoints(s.Context(), true))
	s.await(func() error { return s.downtimeIs(hook, "ServiceNotFound ended", "NoEndpoints ended") })

	if len(s.observer.Changes()) == 0 {
		s.Error("the new snapshots were not announced")
	}
	if now := s.observer.Snapshot(); !now.Cluster.LastInstall.After(before.Cluster.LastInstall) || now.Revision <= before.Revision {
		s.Errorf("the last install went from %v to %v, and the revision from %d to %d",
			before.Cluster.LastInstall, now.Cluster.LastInstall, before.Revision, now.Revision)
	}
	if len(before.Webhooks)+len(before.History.Downtime) > 0 {
		s.Errorf("an old snapshot has changed: %+v", before)
	}
}

func snapshotsFollowWorkloads(s *scene) {
	hook := s.workingWebhook("served.example.com")
	service := rig.Service(hook.Namespace, hook.Service, nil)
	s.must(s.cluster.Client.Patch(s.Context(), service, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"selector":{"app":"server"}}}`))))
	s.start(observer.Options{}, nil)
	s.mustResync()

	const name = "Deployment/webhooks/server"
	s.deployment(hook.Namespace, "other")
	server := s.deployment(hook.Namespace, "server")
	pod, err := server.NewPod(s.Context())
	s.must(err)
	s.must(errors.Join(server.SetCounts(s.Context(), 0, 1, 0), pod.Waiting(s.Context(), "InvalidImageName", "")))
	s.await(func() error { return s.workloadIs(name, v1alpha1.WorkloadBlocked) })
	s.must(errors.Join(pod.Ready(s.Context()), server.RolledOut(s.Context())))
	s.await(func() error { return s.workloadIs(name, v1alpha1.WorkloadReady) })

	behind := s.observer.Snapshot().Workloads.Behind[hook.Namespace+"/"+hook.Service]
	if len(behind) != 1 || behind[0].String() != name || behind[0].Now.State != v1alpha1.WorkloadReady {
		s.Errorf("behind the webhook's Service are %+v, want %s, ready", behind, name)
	}
}

func releasesAreRead(s *scene) {
	stop := s.start(observer.Options{}, nil)
	s.mustResync()
	crd := rig.CRD("helm.toolkit.fluxcd.io", resource.KindHelmRelease, nil)
	s.must(s.cluster.Client.Create(s.Context(), crd))
	key := resource.Key{Kind: resource.KindHelmRelease, Namespace: "default", Name: "api"}
	release := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": crd.Spec.Group + "/v1", "kind": key.Kind, "metadata": map[string]any{"namespace": key.Namespace, "name": key.Name},
	}}
	s.await(func() error { return s.cluster.Client.Create(s.Context(), release) })
	hasRelease := func() error {
		if _, found := s.observer.Snapshot().Workloads.Resources[key]; !found {
			return fmt.Errorf("the snapshot lacks %s", key)
		}
		return nil
	}
	s.await(hasRelease)
	stop()

	// The CLI takes one snapshot, with no second chance.
	s.start(observer.Options{}, nil)
	s.observer.AwaitWorkloads(s.Context())
	s.must(hasRelease())
}

// scene is an observer of a real control plane. Its checks look at the present snapshot, and say what is wrong with it.
type scene struct {
	*testing.T
	cluster  *rig.Cluster
	config   *rest.Config
	observer *observer.Observer
}

// start runs a new observer, from a saved state unless that is nil.
func (s *scene) start(opts observer.Options, saved *observer.State) (stop func()) {
	o, err := observer.New(s.config, opts)
	s.must(err)
	if saved != nil {
		o.Restore(*saved)
	}
	s.observer = o
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := o.Run(ctx); err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

// silentWatches stay open and deliver nothing, as behind a broken proxy.
type silentWatches struct{ next http.RoundTripper }

func (w silentWatches) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(r)
	if err == nil && r.URL.Query().Has("watch") {
		_ = response.Body.Close()
		silence, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		response.Body = silence
	}
	return response, err
}

func (s *scene) resync() evidence.Resync {
	return s.observer.Resync(s.Context(), func(evidence.WebhookKey) bool { return true })
}

func (s *scene) mustResync() {
	s.Helper()
	if errs := s.resync().Errors; len(errs) > 0 {
		s.Fatalf("the resync failed: %v", errs)
	}
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) await(check func() error) {
	s.Helper()
	s.must(rig.Eventually(s.Context(), func(context.Context) error { return check() }))
}

func (s *scene) workingWebhook(name string) *rig.Webhook {
	hook, err := s.cluster.NewWebhook(s.Context(), rig.WebhookOptions{Name: name})
	s.must(err)
	s.must(hook.Up(s.Context()))
	return hook
}

// fail closes a webhook's listener, and calls it.
func (s *scene) fail(hook *rig.Webhook, calls int) {
	s.Helper()
	s.must(hook.SetListening(false))
	for range calls {
		if hook.Call(s.Context()) == nil {
			s.Fatalf("a call of %s passed", hook.Name)
		}
	}
}

func (s *scene) deployment(namespace, name string) *rig.Deployment {
	deployment, err := s.cluster.NewDeployment(s.Context(), namespace, name, 1, nil)
	s.must(err)
	return deployment
}

// observation is zero for a webhook that is not registered.
func (s *scene) observation(hook *rig.Webhook) webhookhealth.Observation {
	for _, o := range s.observer.Snapshot().Webhooks {
		if o.Name == hook.Name {
			return o
		}
	}
	return webhookhealth.Observation{}
}

// gap is the webhook's last, or zero.
func (s *scene) gap(hook *rig.Webhook) (last ledger.Gap) {
	for _, gap := range s.observer.Snapshot().History.Gaps {
		if gap.Webhook == hook.Name {
			last = gap
		}
	}
	return last
}

func (s *scene) registered(hook *rig.Webhook) error {
	if s.observation(hook).Webhook == nil {
		return fmt.Errorf("%s is not registered", hook.Name)
	}
	return nil
}

func (s *scene) handshakeIs(hook *rig.Webhook, want webhookhealth.CheckState) error {
	if got := s.observation(hook).Handshake; got.State != want {
		return fmt.Errorf("the handshake with %s is %+v, want %v", hook.Name, got, want)
	}
	return nil
}

func (s *scene) counts(hook *rig.Webhook, want int64) error {
	if got := s.gap(hook).FailedClosedCalls; got != want {
		return fmt.Errorf("%s has %d failed calls, want %d", hook.Name, got, want)
	}
	return nil
}

// stillFails checks both the history and the present.
func (s *scene) stillFails(hook *rig.Webhook) error {
	if gap, failures := s.gap(hook), s.observation(hook).Failures; gap.Ended() || len(failures) == 0 {
		return fmt.Errorf("%s has the proof %+v and the failures %+v, want an open gap and a failure", hook.Name, gap.Proof, failures)
	}
	return nil
}

func (s *scene) gapEndedBy(hook *rig.Webhook, want v1alpha1.RecoveryEvidence) error {
	if gap := s.gap(hook); !gap.Ended() || gap.Proof.Evidence != want {
		return fmt.Errorf("the gap of %s has the proof %+v, want %s", hook.Name, gap.Proof, want)
	}
	return nil
}

func (s *scene) downtimeIs(hook *rig.Webhook, want ...string) error {
	var got []string
	for _, down := range s.observer.Snapshot().History.Downtime {
		switch {
		case down.Webhook != hook.Name:
		case down.To.IsZero():
			got = append(got, string(down.Reason)+" lasts")
		default:
			got = append(got, string(down.Reason)+" ended")
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the downtime of %s is %q, want %q", hook.Name, got, want)
	}
	return nil
}

func (s *scene) workloadIs(name string, want v1alpha1.WorkloadState) error {
	for _, w := range s.observer.Snapshot().Workloads.Workloads {
		if w.String() != name {
			continue
		}
		if w.Now.State != want {
			return fmt.Errorf("%s is %+v, want %s", name, w.Now, want)
		}
		return nil
	}
	return fmt.Errorf("the snapshot lacks %s", name)
}
