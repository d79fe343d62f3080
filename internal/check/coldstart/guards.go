package coldstart

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// This file matches the needs against the webhooks.

func (m *model) findGuards(ctx context.Context) error {
	withRuleFor := map[action][]*webhook{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range m.needs {
		candidates, known := withRuleFor[n.action()]
		if !known {
			candidates = slices.DeleteFunc(slices.Clone(m.webhooks), func(w *webhook) bool { return !w.HasRuleFor(&n.request) })
			withRuleFor[n.action()] = candidates
		}
		m.setNamespace(n)
		if m.assumedPods.Has(n.workload) {
			n.guessedLabels |= podNotOptedIn
		}
		// One assumption is wrong already, and the labels of what it brings are left as they are.
		if n.unless != 0 {
			n.guessedLabels = 0
		}
		group.Go(func() error {
			for _, w := range candidates {
				n.match(ctx, w)
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	for _, n := range m.needs {
		m.noteGuards(n)
	}
	return err
}

func (m *model) noteGuards(n *need) {
	if slices.ContainsFunc(n.guards, func(g guard) bool { return g.unless&podNotOptedIn != 0 }) {
		m.assumed.add(notOptedIn)
	}
	if n.request.Namespace != "" {
		return
	}
	for _, g := range n.guards {
		g.clusterScoped.Insert(n.request.Resource.GroupResource())
		if g.unless&nodeNotOptedIn != 0 {
			m.assumed.add(nodeNotOptedIn, g.label)
		}
	}
}

func (m *model) setNamespace(n *need) {
	name := n.request.Namespace
	found := m.in.Namespace(name)
	switch {
	case found != nil || name == "":
	case name == otherNamespace:
		found = &metav1.ObjectMeta{Name: name}
	case m.in.Live && !m.isComplete():
		// A cluster's namespaces have labels, whether or not we may read them.
	default:
		found = &metav1.ObjectMeta{Name: name}
		n.guessedLabels |= namespaceNotOptedIn
		m.assumed.add(notOptedIn)
	}
	if found != nil {
		n.namespaceLabels = labels.Merge(found.Labels, labels.Set{corev1.LabelMetadataName: name})
	}
}

// match adds a webhook that has a rule for a need to its guards and refusals, if it belongs there.
func (n *need) match(ctx context.Context, w *webhook) {
	result, unless := n.ask(ctx, w)
	if result.Answer == admissionmatch.No && !result.Rejected {
		return
	}
	if unless |= n.unless; result.Rejected && unless == 0 {
		n.refusals = append(n.refusals,
			Refusal{Webhook: w.Name, Configuration: w.configuration(), Needs: n.purpose, Reason: result.Reason, label: w.label})
	}
	if w.FailsOpen() {
		unless |= callsFailAtOnce
	}
	if w.server != nil {
		n.guards = append(n.guards, guard{webhook: w, undecided: cmp.Or(result.Reason, n.undecided), unless: unless | w.server.unless})
	}
}

// ask says whether a webhook is called, and which guesses at labels must be wrong for that.
func (n *need) ask(ctx context.Context, w *webhook) (result admissionmatch.Result, unless assumption) {
	objectGuess := n.guessedLabels &^ namespaceNotOptedIn
	// A webhook that picks among the nodes may pick any of them, whatever it makes of our example.
	picksNodes := n.request.Resource == nodes.resource && w.Names(nodes.resource.Resource)
	if !picksNodes {
		byObject, selected := w.objects.selects(n.objectLabels, objectGuess)
		if selected && n.namespaceLabels != nil {
			unless, selected = w.namespaces.selects(n.namespaceLabels, n.guessedLabels&namespaceNotOptedIn)
		}
		if !selected {
			return admissionmatch.Result{Answer: admissionmatch.No}, 0
		}
		unless |= byObject
		if !w.HasConditions() && w.objects.isValid && w.namespaces.isValid && n.namespaceLabels != nil {
			return admissionmatch.Result{Answer: admissionmatch.Yes}, unless
		}
	}
	request := n.requestFor(w, unless)
	if result = w.Match(ctx, request); result.Answer != admissionmatch.No || result.Rejected {
		return result, unless
	}
	readsLabels := func(c admissionv1.MatchCondition) bool { return strings.Contains(c.Expression, ".labels") }
	switch {
	case picksNodes:
	case objectGuess != 0 && slices.ContainsFunc(w.Scope.Filters.Conditions, readsLabels):
		unless |= objectGuess
	default:
		return result, unless
	}
	request.Anonymous = true
	return w.Match(ctx, request), unless
}

// requestFor returns the request as a webhook gets it. It has the labels that the webhook wants, where those were guessed wrong.
func (n *need) requestFor(w *webhook, wrong assumption) *admissionmatch.Request {
	request := n.request
	if n.unnamed != nil && w.Mutates() {
		request = *n.unnamed
	}
	if n.namespaceLabels != nil {
		request.NamespaceObject = &metav1.ObjectMeta{Name: request.Namespace, Labels: n.namespaceLabels}
	}
	if wrong&namespaceNotOptedIn != 0 {
		request.NamespaceObject.Labels = labels.Merge(w.namespaces.wanted, n.namespaceLabels)
	}
	if wrong&^namespaceNotOptedIn != 0 {
		request.Object = request.Object.DeepCopy()
		request.Object.SetLabels(labels.Merge(w.objects.wanted, n.objectLabels))
	}
	return &request
}
