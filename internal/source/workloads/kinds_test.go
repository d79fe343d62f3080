package workloads_test

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/test/rig"
)

// widget is a kind that only a chain leads to, in a group of the scene's own.
func (s *scene) widget(project string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: project + "." + s.name + ".example.com", Version: "v1", Kind: "Widget"}
}

func (s *scene) serve(kind schema.GroupVersionKind) resource.Type {
	s.must(s.cluster.Serve(s.Context(), kind))
	return resource.Type{Kind: kind.Kind, Resource: kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")}
}

func (s *scene) create(kind resource.Type, name string) (created *rig.Custom) {
	s.must(rig.Eventually(s.Context(), func(ctx context.Context) (err error) {
		created, err = s.cluster.NewCustom(ctx, kind.Resource.GroupVersion().WithKind(kind.Kind), s.name, name, "spec: {}")
		return err
	}))
	return created
}

func (s *scene) follow(kinds ...resource.Type) { s.source.Follow(kinds, s.source.Access()) }

func (s *scene) untilListed(kind resource.Type) {
	s.until("the kind is listed", func() bool { return s.source.Access().Listed[kind.Kind] })
}

func followsAKindWhileItIsServed(s *scene) {
	kind := s.serve(s.widget("shop"))
	s.create(kind, "first")
	s.start()
	unanswered := s.source.Access()
	s.follow(kind)
	s.untilListed(kind)
	// A graph that has the object, and does not know yet that the list is complete, asks for nothing.
	s.source.Follow(nil, unanswered)
	s.create(kind, "second")
	s.await("Widget/first", "Widget/second")

	s.follow()
	s.await("removed Widget/first", "removed Widget/second")
	s.until("its watch has ended", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.watches[kind.Resource.Resource] == 0
	})
}

func followsAKindIntoItsNextVersion(s *scene) {
	kind := s.serve(schema.GroupVersionKind{Group: "source.toolkit.fluxcd.io", Version: "v1", Kind: "Bucket"})
	s.create(kind, "first")
	s.start()
	s.follow(kind)
	s.untilListed(kind)

	crd := &apiextensionsv1.CustomResourceDefinition{}
	s.must(s.cluster.Client.Get(s.Context(), client.ObjectKey{Name: kind.Resource.GroupResource().String()}, crd))
	next := *crd.Spec.Versions[0].DeepCopy()
	next.Name, crd.Spec.Versions[0].Served, crd.Spec.Versions[0].Storage = "v2", false, false
	crd.Spec.Versions = append(crd.Spec.Versions, next)
	s.must(s.cluster.Client.Update(s.Context(), crd))
	kind.Resource.Version = next.Name
	s.create(kind, "second")
	s.follow(kind)
	s.must(s.source.SyncInstalls(s.Context()))
	if got, want := s.received(), []string{"Bucket/first", "Bucket/second"}; !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
}

func syncsKindsPastSilentWatches(s *scene) {
	kind := s.serve(schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"})
	old := s.create(kind, "old")
	web, _ := s.createOwners()
	s.silentWatches = true
	s.start()
	s.follow(kind)
	s.untilListed(kind)
	s.until("the pods are listed", func() bool { return s.source.Details().Working })
	s.create(kind, "new")
	s.createPod(web)
	s.must(s.cluster.Client.Delete(s.Context(), old.Unstructured))

	s.must(s.source.SyncInstalls(s.Context()))
	s.must(s.lacks("Application/new", "removed Application/old", "pod of Deployment/web"))
}

func followsAKindOnceItMay(s *scene) {
	kind := s.serve(s.widget("shop"))
	s.create(kind, "first")
	others := append([]string{"pods", "events"}, ownerResources...)
	s.allow(others...)
	s.start()
	s.follow(kind)
	s.until("the kind is refused", func() bool { return s.source.Access().Refused[kind.Kind] != nil })
	s.must(s.source.SyncInstalls(s.Context()))
	s.expectRefusal("Access", s.source.Access().Refused[kind.Kind], "widgets")
	if health := s.source.Releases(); !health.Working {
		s.Errorf("a kind that only a chain leads to made the health of the releases %+v", health)
	}

	s.allow(append(others, "widgets")...)
	s.untilListed(kind)
	s.must(s.lacks("Widget/first"))
}

func twoKindsOfOneName(s *scene) {
	served, gone := s.serve(s.widget("shop")), s.serve(s.widget("bank"))
	gone.Resource.Version = "v9"
	s.start()
	s.follow(served, gone)
	s.untilListed(served)
	if err := s.source.Access().Refused[gone.Kind]; err == nil || !strings.Contains(err.Error(), gone.Resource.Group) {
		s.Errorf("the access has the error %v, want that of the kind that cannot be listed", err)
	}
	if err := s.source.SyncInstalls(s.Context()); err != nil {
		s.Errorf("a kind that only a chain leads to failed the sync: %v", err)
	}
}
