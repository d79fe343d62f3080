package preflight

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// target is an object with the request that would apply it.
type target struct {
	manifest.Object
	kind *kind
	// namespace is nil for a cluster-scoped object.
	namespace *namespace
	request   admissionmatch.Request
	// exposed is false if no webhook can have a say in it, however it is changed on its way.
	exposed bool
	needs   []need
	// unpredictable is true if only its own dry run can show which webhooks guard it.
	unpredictable bool
	// onlyIfPolicy marks one that is unpredictable only because the policies cannot be listed. That is worth a dry run, but
	// the caller need not have the right to it.
	onlyIfPolicy bool
	// made is all that controllers will make for it, if a webhook could guard any of that.
	made []*target
	// madeFor is the workload among the manifests, if this is something that a controller will make.
	madeFor *target
}

func (t *target) String() string {
	if t.madeFor != nil {
		return fmt.Sprintf("a %s of %s", t.GetKind(), t.madeFor)
	}
	return t.Object.String()
}

// need is a webhook that has to answer, for the sake of an object.
type need struct {
	guard  *guard
	target *target
	// doubt says why it is not certain that the webhook guards the object.
	doubt string
	// onlyIfCalled marks a mutating webhook that matches the object only after changes, which may come after its turn.
	onlyIfCalled bool
}

func guardsOf(needs []need) []*guard {
	var guards []*guard
	for _, n := range needs {
		if !slices.Contains(guards, n.guard) {
			guards = append(guards, n.guard)
		}
	}
	return guards
}

// targets has the manifests' objects, and then what controllers will make for them.
// It leaves out the objects whose kind is missing, or whose conversion webhook is down.
func (v *visit) targets(ctx context.Context) ([]*target, error) {
	var targets []*target
	var conversions []*guard
	for _, object := range v.Objects {
		k := v.kinds[object.GroupVersionKind()]
		if k.blocker != nil {
			continue
		}
		targets = append(targets, &target{Object: object, kind: k, namespace: v.namespaces[v.namespaceOf(object)]})
		if k.conversion != nil && !slices.Contains(conversions, k.conversion) {
			conversions = append(conversions, k.conversion)
		}
	}
	// To read an object can be to call its conversion webhook.
	obstacles, err := v.obstacles(ctx, conversions)
	if err != nil || !obstacles.Open() {
		v.outcome.add(obstacles)
		return nil, err
	}
	if err := each(ctx, targets, func(ctx context.Context, _ int, t *target) error { return v.examine(ctx, t) }); err != nil {
		return nil, err
	}
	var made []*target
	for _, t := range targets {
		made = append(made, t.made...)
	}
	return append(targets, made...), nil
}

// examine works out the request that would apply an object, and the webhooks that guard it.
func (v *visit) examine(ctx context.Context, t *target) error {
	t.request = admissionmatch.Request{
		Operation: admissionmatch.Create, Resource: t.kind.resource, Equivalents: t.kind.equivalents, Kind: t.kind.GroupVersionKind,
		Name: t.GetName(),
	}
	if t.madeFor == nil {
		t.request.Authorize = v.authorize
	}
	if t.namespace != nil {
		t.request.Namespace, t.request.NamespaceObject = t.namespace.name, t.namespace.applied
	}
	t.request.Object = asSent(t.Unstructured, t.request.Namespace)

	possible := t.possibleRequests()
	t.exposed = v.unlisted != nil || t.kind.mayConvert ||
		slices.ContainsFunc(v.guards, func(g *guard) bool { return slices.ContainsFunc(possible, g.matcher.Covers) })
	guardsOfMade := v.guardsOfMade(t)
	byPolicy := v.policies.mayChange(possible)
	if !t.exposed && len(guardsOfMade) == 0 && v.namespaceDefinedBy(t) == nil {
		return nil
	}
	stored, err := v.readStored(ctx, t)
	if err != nil {
		return err
	}
	if stored.exists {
		t.request = updateOf(t.request, stored.content)
	}
	t.needs = v.needsOf(ctx, t, t.request)
	t.unpredictable = stored.unread || v.changeMatters(t, guardsOfMade, byPolicy)
	if (byPolicy || v.policies.unread) && v.changeMatters(t, guardsOfMade, true) {
		t.exposed, t.unpredictable, t.onlyIfPolicy = true, true, !t.unpredictable
	}
	if len(guardsOfMade) == 0 && v.unlisted == nil {
		return nil
	}
	return v.examineMade(ctx, t)
}

// changeMatters reports whether an object's defaults or mutations could change which webhooks guard it, what controllers
// make for it or, if it is a Namespace, the objects in it.
func (v *visit) changeMatters(t *target, guardsOfMade []*guard, byPolicy bool) bool {
	mutatedWithout := func(g *guard) bool {
		return byPolicy || slices.ContainsFunc(t.needs, func(n need) bool { return n.guard != g && n.guard.Mutates() })
	}
	mutated, requests := mutatedWithout(nil), t.inEachNamespace(t.request)
	ownMatch := func(g *guard) bool {
		return slices.ContainsFunc(requests, g.matcher.Covers) && (g.matcher.ReadsObject() || g.matcher.HasObjectSelector() && mutatedWithout(g))
	}
	madeMatch := func(g *guard) bool { return g.matcher.ReadsObject() || mutated && g.matcher.HasObjectSelector() }
	selectsNamespaces := func(g *guard) bool { return !g.matcher.NamespaceSelector().Empty() }
	return slices.ContainsFunc(v.guards, ownMatch) || slices.ContainsFunc(guardsOfMade, madeMatch) ||
		mutated && v.namespaceDefinedBy(t) != nil && slices.ContainsFunc(v.guards, selectsNamespaces)
}

// possibleRequests has a creation and an update, for when it is not known whether the object exists.
func (t *target) possibleRequests() []*admissionmatch.Request {
	if t.request.Operation == admissionmatch.Update || t.madeFor != nil {
		return t.inEachNamespace(t.request)
	}
	return slices.Concat(t.inEachNamespace(t.request), t.inEachNamespace(updateOf(t.request, nil)))
}

func (v *visit) mayGuard(ctx context.Context, g *guard, t *target) bool {
	return slices.ContainsFunc(t.possibleRequests(), func(request *admissionmatch.Request) bool {
		return v.match(ctx, g, *request).Answer != admissionmatch.No
	})
}

// inEachNamespace gives a request under the labels that the manifests give its namespace, and those that it has now.
// Which of them count depends on the order in which the manifests are applied.
func (t *target) inEachNamespace(request admissionmatch.Request) []*admissionmatch.Request {
	if t.namespace == nil || t.namespace.now == nil || t.namespace.now == t.namespace.applied {
		return []*admissionmatch.Request{&request}
	}
	before := request
	before.NamespaceObject = t.namespace.now
	return []*admissionmatch.Request{&request, &before}
}

// needsOf returns the webhooks that the request is sent to, or may be.
func (v *visit) needsOf(ctx context.Context, t *target, request admissionmatch.Request) []need {
	var needs []need
	variants := t.inEachNamespace(request)
	for _, g := range v.guards {
		for _, variant := range variants {
			if result := v.match(ctx, g, *variant); result.Answer != admissionmatch.No {
				needs = append(needs, need{guard: g, target: t, doubt: result.Reason})
				break
			}
		}
	}
	if t.kind.conversion != nil {
		needs = append(needs, need{guard: t.kind.conversion, target: t})
	}
	return needs
}

func (v *visit) match(ctx context.Context, g *guard, request admissionmatch.Request) admissionmatch.Result {
	// A controller's request has no Authorize, since its user and its rights are not known.
	if request.Authorize != nil && g.matcher.HasConditions() && g.matcher.Covers(&request) {
		request.User = v.caller()
	}
	return g.matcher.Match(ctx, &request)
}

// storedObject is an object as the cluster has it.
type storedObject struct {
	exists  bool
	content *unstructured.Unstructured
	// unread is true if the read was refused or failed. Then there is no content, and exists may be a guess.
	unread bool
}

// readStored takes an object that the caller may not read for a new one, until a dry run shows that it exists.
func (v *visit) readStored(ctx context.Context, t *target) (storedObject, error) {
	if t.request.Name == "" || t.madeFor != nil || !t.kind.served || t.namespace != nil && t.namespace.absent {
		return storedObject{}, nil
	}
	at := objectPath(&t.request)
	if known, ok := v.stored.Load(at); ok {
		return known.(storedObject), nil
	}
	var content map[string]any
	var err error
	if escaped := (&url.URL{Path: at}).EscapedPath(); t.kind.mayConvert || t.kind.aggregated {
		err = v.readBehind(ctx, Blocker{Subject: t.kind.subject(), Problem: "a read hangs, in its conversion webhook or its server"}, escaped, &content)
	} else {
		err = v.connection.read(ctx, escaped, &content)
	}
	var found storedObject
	switch {
	case err == nil:
		found = storedObject{exists: true, content: &unstructured.Unstructured{Object: content}}
	case conversionFailure.MatchString(err.Error()):
		// Its dry run will fail in the same way, and name the webhook.
		return storedObject{exists: true, unread: true}, nil
	case apierrors.IsForbidden(err):
		found.unread = true
	case !apierrors.IsNotFound(err):
		return storedObject{}, err
	}
	v.stored.Store(at, found)
	return found, nil
}

// correctStored is for a request whose dry run showed that the object does exist after all, or does not.
func (v *visit) correctStored(request *admissionmatch.Request) {
	at := objectPath(request)
	known, _ := v.stored.LoadAndDelete(at)
	// Any other object is read again in the next attempt.
	if stored, _ := known.(storedObject); stored.unread {
		v.stored.Store(at, storedObject{exists: request.Operation == admissionmatch.Create, unread: true})
	}
}
