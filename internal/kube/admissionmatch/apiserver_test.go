package admissionmatch

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/kube/registration"
	"github.com/bootreport/bootreport/test/rig"
)

// drawnKind is a kind that requests are drawn for.
type drawnKind struct {
	group, version, resource, kind string
	namespaced, hasStatus          bool
	otherVersion, content          string
}

const scaling = `spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`

var drawnKinds = []drawnKind{
	{version: "v1", resource: "configmaps", kind: "ConfigMap", namespaced: true},
	{version: "v1", resource: "pods", kind: "Pod", namespaced: true, hasStatus: true, content: `spec: {containers: [{name: main, image: example.org/main}]}`},
	{version: "v1", resource: "nodes", kind: "Node", hasStatus: true},
	{version: "v1", resource: "namespaces", kind: "Namespace"},
	{group: "rbac.authorization.k8s.io", version: "v1", resource: "clusterroles", kind: "ClusterRole"},
	{group: "autoscaling", version: "v1", otherVersion: "v2", resource: "horizontalpodautoscalers", kind: "HorizontalPodAutoscaler", namespaced: true, content: scaling},
	{group: "autoscaling", version: "v2", otherVersion: "v1", resource: "horizontalpodautoscalers", kind: "HorizontalPodAutoscaler", namespaced: true, content: scaling},
}

var drawnNamespaces = map[string]map[string]string{"plain": nil, "red": {"team": "red"}, "blue": {"team": "blue", "tier": "gold"}}

var drawnConditions = []string{
	`request.operation == "UPDATE"`,
	`request.resource.resource != "pods"`,
	`request.resource.version == "v1"`,
	`request.requestKind.version == "v2"`,
	`has(request.subResource)`,
	`request.name == "stored"`,
	`request.dryRun`,
	`"system:masters" in request.userInfo.groups`,
	`request.userInfo.username != "admin"`,
	`object != null && has(object.metadata.labels) && "team" in object.metadata.labels`,
	// These fail for some requests.
	`request.namespace != "red"`,
	`object.metadata.labels.team == "red"`,
	`oldObject.metadata.name == "stored"`,
	`object.metadata.namespace == "blue"`,
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) labels() map[string]string {
	return pick(d, nil, map[string]string{"team": "red"}, map[string]string{"team": "blue"}, map[string]string{"tier": "gold"})
}

func (d dice) selector() *metav1.LabelSelector {
	expression := func(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	}
	return pick(d, nil, nil, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: d.labels()},
		expression("team", pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), "red"),
		expression("tier", pick(d, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)),
		expression(corev1.LabelMetadataName, pick(d, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), "blue", "fresh"))
}

func (d dice) webhook() admissionv1.ValidatingWebhook {
	hook := admissionv1.ValidatingWebhook{
		NamespaceSelector: d.selector(), ObjectSelector: d.selector(),
		MatchPolicy: pick(d, nil, new(admissionv1.Exact), new(admissionv1.Equivalent)),
	}
	for range 1 + d.IntN(2) {
		kind := pick(d, drawnKinds...)
		hook.Rules = append(hook.Rules, admissionv1.RuleWithOperations{
			Operations: pick(d, []admissionv1.OperationType{"*"}, []admissionv1.OperationType{"CREATE"}, []admissionv1.OperationType{"UPDATE", "DELETE"}),
			Rule: admissionv1.Rule{
				APIGroups: []string{pick(d, "*", kind.group)}, APIVersions: []string{pick(d, "*", kind.version, kind.version, "v2")},
				Resources: []string{pick(d, "*", "*/*", "*/status", kind.resource, kind.resource, kind.resource+"/*", kind.resource+"/status")},
				Scope:     pick(d, nil, nil, new(admissionv1.AllScopes), new(admissionv1.ClusterScope), new(admissionv1.NamespacedScope)),
			},
		})
	}
	for i := range pick(d, 0, 0, 1, 2) {
		hook.MatchConditions = append(hook.MatchConditions, admissionv1.MatchCondition{Name: fmt.Sprint("c", i), Expression: pick(d, drawnConditions...)})
	}
	return hook
}

func (k drawnKind) gvr(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.group, Version: version, Resource: k.resource}
}

var storedLabels = map[string]string{"team": "red"}

func (k drawnKind) object(t *testing.T, namespace, name string, labels map[string]string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(k.content), &object.Object))
	object.SetGroupVersionKind(k.gvr(k.version).GroupVersion().WithKind(k.kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetLabels(labels)
	return object
}

func (d dice) request(t *testing.T) *Request {
	kind := pick(d, drawnKinds...)
	r := &Request{
		Operation: pick(d, Create, Update, Delete), Resource: kind.gvr(kind.version), Kind: kind.gvr(kind.version).GroupVersion().WithKind(kind.kind),
		Name: "stored", DryRun: true, User: &authenticationv1.UserInfo{Username: "admin", Groups: []string{"system:masters", "system:authenticated"}},
	}
	if kind.otherVersion != "" {
		r.Equivalents = []schema.GroupVersionResource{kind.gvr(kind.otherVersion)}
	}
	if kind.namespaced {
		r.Namespace = pick(d, "plain", "red", "blue")
		r.NamespaceObject = &metav1.ObjectMeta{Labels: drawnNamespaces[r.Namespace]}
	} else if kind.resource == "namespaces" {
		r.NamespaceObject = &metav1.ObjectMeta{Labels: storedLabels}
	}
	if r.Operation == Create {
		r.Name = "fresh"
	} else {
		r.OldObject = kind.object(t, r.Namespace, r.Name, storedLabels)
	}
	if r.Operation != Delete {
		r.Object = kind.object(t, r.Namespace, r.Name, d.labels())
	}
	if r.Operation == Update && kind.hasStatus && d.IntN(2) == 0 {
		r.Subresource = "status"
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// switchboard answers for every webhook, and notes which of them a dry run has reached.
type switchboard struct {
	mu     sync.Mutex
	called sets.Set[string]
}

func (s *switchboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review reviewv1.AdmissionReview
	if json.NewDecoder(r.Body).Decode(&review) != nil {
		return
	}
	if s.mu.Lock(); *review.Request.DryRun {
		s.called.Insert(strings.TrimPrefix(r.URL.Path, "/"))
	}
	s.mu.Unlock()
	review.Request, review.Response = nil, &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// send makes a request, and returns the webhooks that were called.
func (s *switchboard) send(ctx context.Context, client dynamic.Interface, r *Request) (sets.Set[string], error) {
	s.mu.Lock()
	s.called = sets.New[string]()
	s.mu.Unlock()
	objects, dryRun := client.Resource(r.Resource).Namespace(r.Namespace), []string{metav1.DryRunAll}
	var err error
	switch r.Operation {
	case Create:
		_, err = objects.Create(ctx, r.Object, metav1.CreateOptions{DryRun: dryRun})
	case Delete:
		err = objects.Delete(ctx, r.Name, metav1.DeleteOptions{DryRun: dryRun})
	default:
		_, err = objects.Update(ctx, r.Object, metav1.UpdateOptions{DryRun: dryRun}, strings.Fields(r.Subresource)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.called.Clone(), err
}

func storeObjects(t *testing.T, client dynamic.Interface) {
	create := func(kind drawnKind, namespace, name string, labels map[string]string) {
		_, err := client.Resource(kind.gvr(kind.version)).Namespace(namespace).Create(t.Context(), kind.object(t, namespace, name, labels), metav1.CreateOptions{})
		must(t, err)
	}
	for name, labels := range drawnNamespaces {
		create(drawnKind{version: "v1", resource: "namespaces", kind: "Namespace"}, "", name, labels)
	}
	for _, kind := range drawnKinds {
		switch {
		case kind.version == "v2": // It is stored under its other version.
		case kind.namespaced:
			for namespace := range drawnNamespaces {
				create(kind, namespace, "stored", storedLabels)
			}
		default:
			create(kind, "", "stored", storedLabels)
		}
	}
}

func TestTheMatcherAgreesWithARealAPIServer(t *testing.T) {
	const rounds, webhooksPerRound, requestsPerRound = 10, 50, 50
	cluster, ctx, d := rig.ForTest(t, rig.Options{NoInstall: true}), t.Context(), dice{rand.New(rand.NewPCG(1, 2))}
	config := rest.CopyConfig(cluster.Config)
	config.QPS = -1
	client := dynamic.NewForConfigOrDie(config)
	storeObjects(t, client)
	board := &switchboard{}
	server := httptest.NewUnstartedServer(board)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	probe := &Request{Operation: Create, Resource: drawnKinds[0].gvr("v1"), Namespace: "plain", Object: drawnKinds[0].object(t, "plain", "fresh", nil)}

	answers := map[Answer]int{}
	for round := range rounds {
		// Every other round registers these as mutating webhooks, which have the same fields. The first
		// webhook is not drawn, and shows that the apiserver has taken up the round's configuration.
		drawn := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "drawn"}}
		for i := range 1 + webhooksPerRound {
			hook := admissionv1.ValidatingWebhook{Rules: rig.Guard("", "configmaps")}
			if i > 0 {
				hook = d.webhook()
			}
			hook.Name = fmt.Sprintf("w%d.r%d.example.com", i, round)
			hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new(server.URL + "/" + hook.Name), CABundle: bundle}
			hook.SideEffects, hook.AdmissionReviewVersions, hook.FailurePolicy = new(admissionv1.SideEffectClassNone), []string{"v1"}, new(admissionv1.Ignore)
			drawn.Webhooks = append(drawn.Webhooks, hook)
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(drawn)
		must(t, err)
		registered := &unstructured.Unstructured{Object: fields}
		registered.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind([]string{"Validating", "Mutating"}[round%2] + "WebhookConfiguration"))
		manifest := registered.DeepCopy() // Create fills in the defaults.
		must(t, cluster.Client.Create(ctx, registered))
		must(t, rig.Eventually(ctx, func(ctx context.Context) error {
			if called, err := board.send(ctx, client, probe); err != nil || !called.Has(drawn.Webhooks[0].Name) {
				return fmt.Errorf("round %d is not in force: %w", round, err)
			}
			return nil
		}))

		webhooks, err := registration.Manifest(manifest)
		must(t, err)
		var matchers []*Matcher
		for i := range webhooks {
			matchers = append(matchers, New(&webhooks[i].Registration))
		}
		for range requestsPerRound {
			request := d.request(t)
			called, err := board.send(ctx, client, request)
			must(t, err)
			for i, webhook := range webhooks[1:] {
				result := matchers[i+1].Match(ctx, request)
				answers[result.Answer]++
				// Only the apiserver can convert an object.
				mayBeUndecided := strings.Contains(result.Reason, "after its conversion")
				if (result.Answer == Undecided && !mayBeUndecided) || (result.Answer != Undecided && (result.Answer == Yes) != called.Has(webhook.Name)) {
					described, _ := yaml.Marshal(drawn.Webhooks[i+1])
					t.Fatalf("called: %t, but got %+v for %+v with %v of\n%s", called.Has(webhook.Name), result, request, request.Object, described)
				}
			}
		}
		must(t, cluster.Client.Delete(ctx, registered))
	}
	t.Logf("answers: %v", answers)
	if pairs := rounds * webhooksPerRound * requestsPerRound; answers[Yes] < pairs/20 || answers[No] < pairs/20 || answers[Undecided] > pairs/100 {
		t.Errorf("the draws are lopsided: %v", answers)
	}
}
