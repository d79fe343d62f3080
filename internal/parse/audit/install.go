package audit

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/signal"
	"github.com/bootreport/bootreport/internal/phrase"
)

// object is what is read of a CRD, an APIService, a Service, a webhook configuration, or an object that skipped a webhook.
type object struct {
	Metadata struct {
		Name, GenerateName, CreationTimestamp string
		Labels, Annotations                   map[string]string
		OwnerReferences                       []metav1.OwnerReference
	}
	Spec struct {
		Service    serviceRef
		Conversion struct{ Webhook webhook }
	}
	Webhooks []webhook
}

type webhook struct {
	Name         string
	ClientConfig struct{ Service serviceRef }
}

type serviceRef struct{ Namespace, Name string }

func (s serviceRef) String() string { return signal.Namespaced(s.Namespace, s.Name) }

// body returns the object as it was stored, or else as it was sent. It is empty at the Metadata level.
func (e *Event) body() object {
	var bodies struct {
		RequestObject, ResponseObject *object
		ProtoPayload                  struct{ Request, Response *object }
	}
	_ = decode(e.raw, &bodies) // A JSON patch is no object, and a body only adds hints.
	return *cmp.Or(bodies.ResponseObject, bodies.ProtoPayload.Response, bodies.RequestObject, bodies.ProtoPayload.Request, &object{})
}

func (e *Event) created() bool { return e.complete && e.status.Code == http.StatusCreated }

// appliedAnew reports whether a server-side apply created its object, where the status does not say.
func (e *Event) appliedAnew(stored *object) bool {
	const sameRequest = 2 * time.Second
	return e.Imprecise && e.verb == "patch" && e.Ended.Sub(instant(stored.Metadata.CreationTimestamp)).Abs() < sameRequest
}

// installKinds go by resource and group.
var installKinds = map[[2]string]evidence.ItemKind{
	{"customresourcedefinitions", "apiextensions.k8s.io"}: evidence.ItemAPIGroup,
	{"apiservices", "apiregistration.k8s.io"}:             evidence.ItemAPIGroup,
	{"services", ""}: evidence.ItemService,
	{"mutatingwebhookconfigurations", "admissionregistration.k8s.io"}:   evidence.ItemWebhookConfiguration,
	{"validatingwebhookconfigurations", "admissionregistration.k8s.io"}: evidence.ItemWebhookConfiguration,
}

func (e *Event) appendInstall(facts []evidence.Fact) []evidence.Fact {
	kind, installs := installKinds[[2]string{e.object.Resource, e.object.APIGroup}]
	if !installs || e.object.Subresource != "" || (!e.created() && !e.Imprecise) {
		return facts
	}
	body := e.body()
	name := cmp.Or(e.object.Name, body.Metadata.Name)
	if (!e.created() && !e.appliedAnew(&body)) || !signal.ValidName(name) {
		return facts
	}
	fact := evidence.Installed{
		At: evidence.At(e.Ended), Kind: kind, Name: name, By: e.installer(),
		Hints: evidence.HintsOf(body.Metadata.Labels, body.Metadata.Annotations),
	}
	switch kind {
	case evidence.ItemAPIGroup:
		first, group, _ := strings.Cut(name, ".")
		if !signal.ValidName(group) || evidence.BuiltIn(group) {
			return facts
		}
		fact.Name, fact.Backend = group, cmp.Or(body.Spec.Service, body.Spec.Conversion.Webhook.ClientConfig.Service).String()
		if e.object.Resource == "customresourcedefinitions" {
			fact.Resource = first
		}
	case evidence.ItemService:
		fact.Name = signal.Namespaced(e.object.Namespace, name)
		if fact.Name == "" {
			return facts
		}
	case evidence.ItemWebhookConfiguration:
		for _, hook := range body.Webhooks {
			fact.Backend = cmp.Or(fact.Backend, hook.ClientConfig.Service.String())
			if signal.ValidName(hook.Name) {
				facts = append(facts, evidence.WebhookNamed{At: fact.At, Webhook: hook.Name, Configuration: name})
			}
		}
	}
	return append(facts, fact)
}

// installer names the tool by its user agent, such as "Helm/3.19.0", or else by its field manager.
func (e *Event) installer() evidence.Installer {
	tool, _, _ := strings.Cut(e.userAgent, "/")
	tool = strings.ToLower(tool)
	if tool == "go-http-client" || !signal.ValidName(tool) {
		tool = e.parameters().Get("fieldManager")
	}
	if !signal.ValidName(tool) {
		tool = ""
	}
	user := phrase.Printable(e.user)
	if len(user) > v1alpha1.MaxNameLength {
		user = ""
	}
	return evidence.Installer{User: user, Tool: tool}
}
