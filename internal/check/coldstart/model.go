package coldstart

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/phrase"
)

// MaxWebhooks limits the webhooks that have a rule for some need. Each of them is matched against the pod of every other.
const MaxWebhooks = 500

// server is what answers for one or more webhooks.
type server struct {
	index int
	// service is empty for a URL.
	service types.NamespacedName
	needs   []*need
	// unless is set if it is in the cluster only if this assumption is wrong.
	unless assumption
}

type webhook struct {
	*inventory.Webhook
	// label is its name, with its configuration if another webhook has the same name.
	label               string
	namespaces, objects selector
	// server is nil if it runs beside the apiserver.
	server *server
	// clusterScoped has the resources without a namespace for which it is a guard.
	clusterScoped sets.Set[schema.GroupResource]
}

// configuration names it as kubectl does.
func (w *webhook) configuration() string {
	return strings.ToLower(string(w.Kind)) + "webhookconfiguration/" + w.Configuration
}

// guard is a webhook that may be called for a need.
type guard struct {
	*webhook
	// undecided says why that is not known, if it is not.
	undecided string
	// unless is set if it is in the way only if all these assumptions are wrong.
	unless assumption
}

// model is what each server needs, and which webhooks guard that.
type model struct {
	in *inventory.Inventory
	// objects are in order, and so are the pods and workloads of each namespace in workloads.
	objects   []*inventory.Object
	workloads map[string][]*inventory.Object
	// placedByGuess have a namespace that was guessed. assumedPods are made up, and are not among the objects.
	placedByGuess, assumedPods sets.Set[*inventory.Object]

	servers []*server
	// webhooks are those that have a rule for some need. No other can be part of a deadlock.
	webhooks []*webhook
	// needs has each need once.
	needs []*need

	assumed assumed
	// notes are the assumptions that are not tried the other way.
	notes []string
}

func newModel(ctx context.Context, in *inventory.Inventory, all []*inventory.Webhook, namespace string) (*model, error) {
	m := &model{in: in, workloads: map[string][]*inventory.Object{}, assumedPods: sets.New[*inventory.Object](), assumed: assumed{}}
	m.place(all, namespace)
	m.objects = in.Objects()
	for _, o := range m.objects {
		if o.Pod != nil {
			m.workloads[o.Namespace] = append(m.workloads[o.Namespace], o)
		}
	}
	shared := m.findPlatform()
	m.needs = slices.Concat(shared.readyNode, shared.always)
	m.chooseWebhooks(all)
	if len(m.webhooks) > MaxWebhooks {
		return nil, fmt.Errorf("%w of %d webhooks with a rule for pods, nodes or anything else that a start needs: there are %d",
			input.ErrLimit, MaxWebhooks, len(m.webhooks))
	}
	m.addServers(shared)
	return m, m.findGuards(ctx)
}

// isComplete is true if what was not found does not exist.
func (m *model) isComplete() bool { return m.in.Live && len(m.in.Unread) == 0 }

// place gives a namespace to the objects that name none.
func (m *model) place(webhooks []*inventory.Webhook, given string) {
	if given != "" {
		m.in.PlaceIn(given)
		return
	}
	guess := guessNamespace(m.in, webhooks)
	if m.placedByGuess = sets.New(m.in.PlaceIn(guess)...); len(m.placedByGuess) > 0 {
		m.notes = append(m.notes,
			fmt.Sprintf("%s without a namespace went to %s. Use -n for another.", phrase.Count(len(m.placedByGuess), "object"), guess))
	}
}

// guessNamespace finds the release's namespace in the output of helm template, where often only a webhook names it.
func guessNamespace(in *inventory.Inventory, webhooks []*inventory.Webhook) string {
	unplaced := slices.DeleteFunc(in.Objects(), func(o *inventory.Object) bool { return o.Namespace != "" || o.Pod == nil })
	for _, w := range webhooks {
		if w.ServedBy.Namespace != "" && in.Find(inventory.ServiceKind, "", w.ServedBy.Name) != nil {
			return w.ServedBy.Namespace
		}
		service := in.Find(inventory.ServiceKind, w.ServedBy.Namespace, w.ServedBy.Name)
		if service != nil && inventory.Behind(&inventory.Object{Selector: service.Selector}, unplaced) != nil {
			return service.Namespace
		}
	}
	return metav1.NamespaceDefault
}

func (m *model) chooseWebhooks(all []*inventory.Webhook) {
	anyServer := &inventory.Object{ObjectMeta: metav1.ObjectMeta{Namespace: otherNamespace}, Pod: &inventory.Pod{}}
	samples := map[action]*need{}
	for _, n := range slices.Concat(m.needs, podNeeds("", anyServer), []*need{endpointNeed(anyServer)}) {
		samples[n.action()] = n
	}
	namesakes := map[string]int{}
	for _, w := range all {
		namesakes[w.Name]++
	}
	for _, registered := range all {
		w := &webhook{Webhook: registered, label: registered.Name, clusterScoped: sets.New[schema.GroupResource]()}
		if namesakes[w.Name] > 1 {
			w.label += " of " + w.configuration()
		}
		for _, n := range samples {
			if w.HasRuleFor(&n.request) {
				w.namespaces, w.objects = newSelector(&w.Scope.Filters.NamespaceSelector), newSelector(&w.Scope.Filters.ObjectSelector)
				m.webhooks = append(m.webhooks, w)
				break
			}
		}
	}
}

func (m *model) addServers(shared platform) {
	byService := map[types.NamespacedName]*server{}
	var unseen, local []string
	for _, w := range m.webhooks {
		if w.ServedBy.Name == "" && isLoopback(w.URL) {
			local = append(local, w.label)
			continue
		}
		if w.server = byService[w.ServedBy]; w.server == nil {
			service, workload, unless := m.behind(w.ServedBy)
			w.server = m.addServer(service, workload, unless, shared)
			byService[w.ServedBy] = w.server
			if unless == 0 && m.assumedPods.Has(workload) {
				unseen = append(unseen, w.ServedBy.String())
			}
		}
		if w.server.unless != 0 {
			m.assumed.add(w.server.unless, w.label)
		}
	}
	if len(local) > 0 {
		m.notes = append(m.notes, "These webhooks are served beside the apiserver, and stay up with it: "+phrase.List(local, namesShown)+".")
	}
	if len(unseen) > 0 {
		m.notes = append(m.notes, "No pod or running workload was found behind these Services. "+
			"Each is assumed to have an ordinary pod in its namespace: "+phrase.List(unseen, namesShown)+".")
	}
}

// isLoopback is true of the webhooks that a provider runs on the control plane's machines.
func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(parsed.Hostname())
	return parsed.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

// behind returns a Service and its workload, and makes up what is missing. unless is set if no pod is taken to be behind it.
func (m *model) behind(name types.NamespacedName) (service, workload *inventory.Object, unless assumption) {
	service = m.in.Find(inventory.ServiceKind, name.Namespace, name.Name)
	switch {
	case name.String() == "default/kubernetes":
		unless = aggregatedServerUp
	case name.Name == "" || service != nil && len(service.Selector) == 0:
		unless = serverOutside
	case service != nil:
		workload = inventory.Behind(service, m.workloads[name.Namespace])
	}
	if service == nil {
		service = &inventory.Object{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	}
	switch {
	case unless != 0:
		workload = m.assumedPod("Deployment", otherNamespace, "server", nil)
	case workload == nil:
		workload = m.assumedPod("Deployment", name.Namespace, name.Name, service.Selector)
	}
	return service, workload, unless
}

func (m *model) assumedPod(kind, namespace, name string, labels map[string]string) *inventory.Object {
	pod := &inventory.Object{
		Kind: schema.GroupVersionKind{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Pod: &inventory.Pod{Labels: labels},
	}
	m.assumedPods.Insert(pod)
	return pod
}

func (m *model) addServer(service, workload *inventory.Object, unless assumption, shared platform) *server {
	subject := "a pod of " + workload.String()
	if workload.Kind.Kind == "Pod" || m.assumedPods.Has(workload) {
		subject = "its pod"
	}
	pod := onlyIfWrong(unless, podNeeds(subject, workload))
	var endpoint, network []*need
	if unless == 0 {
		endpoint = []*need{endpointNeed(service)}
	}
	if needsReadyNode(workload) {
		network = shared.readyNode
	}
	s := &server{
		index: len(m.servers), service: types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, unless: unless,
		needs: slices.Concat(pod, network, shared.always, endpoint),
	}
	m.servers, m.needs = append(m.servers, s), append(append(m.needs, pod...), endpoint...)
	return s
}

// refusals has the first of each webhook.
func (m *model) refusals() []Refusal {
	all, named := []Refusal{}, sets.New[string]()
	for _, n := range m.needs {
		for _, refusal := range n.refusals {
			if !named.Has(refusal.label) {
				named.Insert(refusal.label)
				all = append(all, refusal)
			}
		}
	}
	return all
}
