package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

// namespace is where some of the objects go.
type namespace struct {
	name string
	// absent is true if it is known not to exist.
	absent      bool
	terminating bool
	// now has its present labels, and applied those that it has once the manifests are applied. Nil means unknown.
	now, applied *metav1.ObjectMeta
}

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// namespaceDefinedBy returns nil unless the object is the Namespace of some of the others.
func (v *visit) namespaceDefinedBy(t *target) *namespace {
	if t.kind.GroupVersionKind != namespaceKind {
		return nil
	}
	return v.namespaces[t.GetName()]
}

// learnNamespace asks for another attempt if a Namespace came back from its dry run with labels that more webhooks select.
func (v *visit) learnNamespace(t *target, admitted *unstructured.Unstructured) {
	n := v.namespaceDefinedBy(t)
	if n == nil || n.applied == nil {
		return
	}
	before, after := labels.Merge(n.applied.Labels, labels.Set{corev1.LabelMetadataName: n.name}), labels.Set(admitted.GetLabels())
	if slices.ContainsFunc(v.guards, func(g *guard) bool {
		selector := g.matcher.NamespaceSelector()
		return selector.Matches(labels.Merge(before, after)) && !selector.Matches(before)
	}) {
		v.mutated.Store(t.String(), admitted)
		v.outcome.block(Blocker{Subject: t.String(), Problem: "admission changes its labels, so its objects are checked again"})
	}
}

func (v *visit) namespaceOf(object manifest.Object) string {
	if !v.kinds[object.GroupVersionKind()].namespaced {
		return ""
	}
	return cmp.Or(object.GetNamespace(), v.Namespace)
}

func (v *visit) readNamespaces(ctx context.Context) error {
	v.namespaces = map[string]*namespace{}
	// planned has the labels of the manifests' Namespaces. Several documents may define the same one.
	planned := map[string]labels.Set{}
	for _, object := range v.Objects {
		if name := v.namespaceOf(object); name != "" {
			v.namespaces[name] = &namespace{name: name}
		} else if len(controllersOf(object.Unstructured)) > 0 {
			v.namespaces[v.Namespace] = &namespace{name: v.Namespace}
		}
		if object.GroupVersionKind() == namespaceKind {
			defined := object.Unstructured
			if mutated, found := v.mutated.Load(object.String()); found {
				defined = mutated.(*unstructured.Unstructured)
			}
			planned[object.GetName()] = labels.Merge(planned[object.GetName()], defined.GetLabels())
		}
	}
	names := slices.Sorted(maps.Keys(v.namespaces))
	err := each(ctx, names, func(ctx context.Context, _ int, name string) error { return v.readNamespace(ctx, v.namespaces[name]) })
	if err != nil {
		return err
	}
	for _, name := range names {
		n := v.namespaces[name]
		given, isPlanned := planned[name]
		switch {
		case n.terminating:
			v.outcome.block(Blocker{Subject: "namespace " + name, Problem: "it is being deleted"})
		case isPlanned && n.absent:
			n.applied = &metav1.ObjectMeta{Labels: given}
		case isPlanned && n.now != nil && !labels.SelectorFromValidatedSet(given).Matches(labels.Set(n.now.Labels)):
			n.applied = &metav1.ObjectMeta{Labels: labels.Merge(n.now.Labels, given)}
		case n.absent:
			// helm install --create-namespace sets no label that a webhook selects. The matcher adds the name label.
			n.applied = &metav1.ObjectMeta{}
			v.outcome.note("Namespace " + name + " does not exist: create it before its objects. If it gets labels, more webhooks may guard them.")
		default:
			n.applied = n.now
		}
	}
	return nil
}

func (v *visit) readNamespace(ctx context.Context, n *namespace) error {
	var found corev1.Namespace
	err := v.read(ctx, "/api/v1/namespaces/"+n.name, &found)
	switch {
	case err == nil:
		n.now, n.terminating = &found.ObjectMeta, found.DeletionTimestamp != nil
	case apierrors.IsNotFound(err):
		n.absent = true
	case !apierrors.IsForbidden(err):
		return err
	}
	return nil
}

// otherNamespaces lists where else a dry run could be sent. Those in which the caller is likely to have permissions come first.
func (v *visit) otherNamespaces(ctx context.Context) ([]*namespace, error) {
	var candidates []*namespace
	for _, name := range append(slices.Sorted(maps.Keys(v.namespaces)), v.Namespace, metav1.NamespaceDefault) {
		n := &namespace{name: name}
		if err := v.readNamespace(ctx, n); err != nil {
			return nil, err
		}
		candidates = append(candidates, n)
	}
	var list corev1.NamespaceList
	if err := v.read(ctx, "/api/v1/namespaces?limit=500", &list); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, found := range list.Items {
		candidates = append(candidates, &namespace{name: found.Name, now: &found.ObjectMeta, terminating: found.DeletionTimestamp != nil})
	}
	return slices.DeleteFunc(candidates, func(n *namespace) bool { return n.absent || n.terminating }), nil
}
