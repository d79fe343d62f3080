package workloads_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/source/workloads"
	"github.com/bootreport/bootreport/test/rig"
)

var ownerResources = []string{"deployments", "statefulsets", "daemonsets", "jobs"}

// The cases share a control plane. Each has a namespace and a user of its own, both named after it.
func TestSource(t *testing.T) {
	cluster := rig.ForTest(t, rig.Options{NoInstall: true, NoAPIServerPod: true, NoEtcdPod: true})
	for name, play := range map[string]func(*scene){
		"first-list":     listsOwnersThenPodsThenEvents,
		"changes":        handsOnChanges,
		"silent-watches": syncsPastSilentWatches,
		"no-rights":      startsOnceItMay,
		"owners-only":    syncsWithoutPods,
		"lost-rights":    failsToSyncWithoutRights,
		"late-kind":      followsAKindWhileItIsServed,
		"new-version":    followsAKindIntoItsNextVersion,
		"silent-kind":    syncsKindsPastSilentWatches,
		"refused-kind":   followsAKindOnceItMay,
		"namesakes":      twoKindsOfOneName,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{T: t, cluster: cluster, name: name, watches: map[string]int{}}
			s.must(cluster.EnsureNamespace(t.Context(), name))
			play(s)
		})
	}
}

func listsOwnersThenPodsThenEvents(s *scene) {
	web, owners := s.createOwners()
	pod := s.createPod(web)
	s.must(pod.Emit(s.Context(), "Pulling", `Pulling image "example.com/web:1"`))
	s.start()
	s.await("pod of Deployment/web", "Event about Pod/"+pod.Name)

	got := s.received()
	if len(got) != len(owners)+2 {
		s.Fatalf("got %q, want the owners, a pod and an Event", got)
	}
	slices.Sort(got[:len(owners)])
	if want := slices.Concat(owners, []string{"pod of Deployment/web", "Event about Pod/" + pod.Name}); !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
	s.until("all is working", func() bool { return s.source.Health().Working && s.source.Details().Working })
}

func handsOnChanges(s *scene) {
	s.start()
	s.until("pods and Events are followed", func() bool { return s.source.Details().Working })
	web, owners := s.createOwners()
	s.must(web.Upgrade(s.Context()))
	s.must(web.Upgrade(s.Context()))
	pod := s.createPod(web)
	s.must(pod.Emit(s.Context(), "Pulling", `Pulling image "example.com/web:3"`))
	s.must(pod.Delete(s.Context()))
	s.must(s.cluster.Client.Delete(s.Context(), web.Deployment))
	s.await(owners...)
	s.await("Deployment/web 2", "Deployment/web 3", "removed Deployment/web 3",
		"pod of Deployment/web", "Event about Pod/"+pod.Name, "removed pod of Deployment/web")
}

func syncsPastSilentWatches(s *scene) {
	old, err := s.cluster.NewDeployment(s.Context(), s.name, "old", 1, nil)
	s.must(err)
	s.silentWatches = true
	s.start()
	s.until("the owners are listed", func() bool { return s.source.Health().Working })
	_, owners := s.createOwners()
	s.must(s.cluster.Client.Delete(s.Context(), old.Deployment))

	s.must(s.source.Sync(s.Context()))
	s.must(s.lacks(append(owners, "removed Deployment/old 1")...))
}

func startsOnceItMay(s *scene) {
	web, owners := s.createOwners()
	s.createPod(web)
	s.allow("deployments", "statefulsets", "daemonsets", "pods", "events")
	s.start()
	s.until("the refusal shows", func() bool { return s.source.Health().Err != nil })
	s.expectRefusal("Health", s.source.Health().Err, "jobs")
	s.expectRefusal("Sync", s.source.Sync(s.Context()), "jobs")
	if s.source.Health().Working || !s.source.Details().Starting() || s.lacks("pod of Deployment/web") == nil {
		s.Errorf("without Jobs the health is %+v, that of the pods is %+v, and it handed on %q", s.source.Health(), s.source.Details(), s.received())
	}

	s.allow(append([]string{"pods", "events"}, ownerResources...)...)
	s.await(append(owners, "pod of Deployment/web")...)
	s.must(s.source.Sync(s.Context()))
}

func syncsWithoutPods(s *scene) {
	_, owners := s.createOwners()
	s.allow(append([]string{"events"}, ownerResources...)...)
	s.start()
	s.source.Follow([]resource.Type{{Kind: resource.KindApplication, Resource: schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"}}}, s.source.Access())
	s.until("pods, Events and releases have been tried", func() bool { return !s.source.Details().Starting() && !s.source.Releases().Starting() })
	s.expectRefusal("Details", s.source.Details().Err, "pods")
	s.expectRefusal("Releases", s.source.Releases().Err, "applications")
	s.expectRefusal("SyncInstalls", s.source.SyncInstalls(s.Context()), "pods")

	s.must(s.source.Sync(s.Context()))
	s.must(s.lacks(owners...))
	if !s.source.Health().Working || s.source.Details().Working {
		s.Errorf("the health is %+v, and that of the pods is %+v", s.source.Health(), s.source.Details())
	}
}

// A watch stays open when its user loses the right to it, so only Sync finds out.
func failsToSyncWithoutRights(s *scene) {
	s.allow(ownerResources...)
	s.start()
	s.must(s.source.Sync(s.Context()))
	for i, lost := range ownerResources {
		s.allow(slices.Delete(slices.Clone(ownerResources), i, i+1)...)
		s.expectRefusal("Sync", s.source.Sync(s.Context()), lost)
	}
	s.allow(ownerResources...)
	s.must(s.source.Sync(s.Context()))
}

// scene is a source, its sink, and the network between it and the apiserver.
type scene struct {
	*testing.T
	cluster *rig.Cluster
	name    string
	source  *workloads.Source
	// role is nil while the source runs as an administrator.
	role *rbacv1.ClusterRole
	// silentWatches stay open and deliver nothing, as behind a broken proxy.
	silentWatches bool

	mu sync.Mutex
	// log describes what the sink was given from the scene's namespace, without the repeats of a second list.
	log []string
	// watches counts the open watches of each resource.
	watches map[string]int
}

func (s *scene) config() *rest.Config {
	config := rest.CopyConfig(s.cluster.Config)
	config.QPS = -1
	if s.role != nil {
		config.Impersonate.UserName = s.name
	}
	return config
}

func (s *scene) start() {
	config := s.config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return network{s, next} })
	s.source = workloads.New(workloads.Clients{
		Core: coreclient.NewForConfigOrDie(config), Apps: appsclient.NewForConfigOrDie(config), Batch: batchclient.NewForConfigOrDie(config),
		Dynamic: dynamic.NewForConfigOrDie(config), Metadata: metadata.NewForConfigOrDie(config),
	}, s)
	var running sync.WaitGroup
	running.Go(func() { s.source.Run(s.Context()) })
	s.Cleanup(running.Wait)
}

type network struct {
	scene *scene
	next  http.RoundTripper
}

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := n.next.RoundTrip(r)
	if err != nil || !r.URL.Query().Has("watch") {
		return response, err
	}
	count := func(change int) {
		n.scene.mu.Lock()
		defer n.scene.mu.Unlock()
		n.scene.watches[path.Base(r.URL.Path)] += change
	}
	count(1)
	context.AfterFunc(r.Context(), func() { count(-1) })
	if n.scene.silentWatches {
		_ = response.Body.Close()
		silence, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		response.Body = silence
	}
	return response, nil
}

func (s *scene) Set(object workload.Object)    { s.note("", object) }
func (s *scene) Remove(object workload.Object) { s.note("removed ", object) }
func (s *scene) HealthChanged()                {}

func (s *scene) note(prefix string, object workload.Object) {
	var key resource.Key
	var suffix string
	switch o := object.(type) {
	case *workload.Owner:
		key, suffix = o.Key, fmt.Sprint(" ", o.Generation)
	case *workload.Pod:
		key, prefix = o.Workload, prefix+"pod of "
	case *workload.Event:
		key, prefix = o.About, prefix+"Event about "
	case *resource.Resource:
		key = o.Key
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := prefix + key.Kind + "/" + key.Name + suffix; key.Namespace == s.name && !slices.Contains(s.log, entry) {
		s.log = append(s.log, entry)
	}
}

func (s *scene) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func (s *scene) lacks(want ...string) error {
	got := s.received()
	for _, entry := range want {
		if !slices.Contains(got, entry) {
			return fmt.Errorf("the sink lacks %q, and has %q", entry, got)
		}
	}
	return nil
}

func (s *scene) await(want ...string) {
	s.Helper()
	s.must(rig.Eventually(s.Context(), func(context.Context) error { return s.lacks(want...) }))
}

func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	s.must(rig.Eventually(s.Context(), func(context.Context) error {
		if !holds() {
			return fmt.Errorf("want that %s", what)
		}
		return nil
	}))
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) expectRefusal(method string, err error, resource string) {
	s.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), resource) {
		s.Errorf("%s gives %v, want that %s are forbidden", method, err, resource)
	}
}

// allow makes the source run as a user who may read only these resources, and returns once that is in force.
func (s *scene) allow(resources ...string) {
	// A name that no other version of the role has shows when the apiserver has taken it up.
	marker := strings.ToLower(rand.Text())
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{marker}, Verbs: []string{"get"}},
	}
	if s.role == nil {
		s.role = &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
		s.must(s.cluster.Client.Create(s.Context(), s.role))
		s.must(s.cluster.Client.Create(s.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: s.name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: s.name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.name}},
		}))
	}
	s.role.Rules = rules
	s.must(s.cluster.Client.Update(s.Context(), s.role))
	configMaps := coreclient.NewForConfigOrDie(s.config()).ConfigMaps(s.name)
	s.until("the role is in force", func() bool {
		_, err := configMaps.Get(s.Context(), marker, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

// createOwners creates one of each kind, and returns the Deployment and what the sink should be given, sorted.
func (s *scene) createOwners() (*rig.Deployment, []string) {
	web, err := s.cluster.NewDeployment(s.Context(), s.name, "web", 1, nil)
	s.must(err)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: s.name, Name: name} }
	selector, template := web.Spec.Selector, web.Spec.Template
	s.must(s.cluster.Client.Create(s.Context(), &appsv1.StatefulSet{ObjectMeta: named("db"), Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}}))
	s.must(s.cluster.Client.Create(s.Context(), &appsv1.DaemonSet{ObjectMeta: named("agent"), Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}))
	job := &batchv1.Job{ObjectMeta: named("migrate"), Spec: batchv1.JobSpec{Template: *template.DeepCopy()}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	s.must(s.cluster.Client.Create(s.Context(), job))
	return web, []string{"DaemonSet/agent 1", "Deployment/web 1", "Job/migrate 1", "StatefulSet/db 1"}
}

func (s *scene) createPod(of *rig.Deployment) *rig.Pod {
	pod, err := of.NewPod(s.Context())
	s.must(err)
	return pod
}
