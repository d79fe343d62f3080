// Package live finds out what logs cannot say: which objects exist, what the apiserver's metrics count, and whether a
// webhook would answer a call.
package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/metadata"

	"github.com/bootreport/bootreport/internal/component"
	"github.com/bootreport/bootreport/internal/mirror"
)

// Clients are the parts of the API that are read.
type Clients struct {
	Core       coreclient.CoreV1Interface
	Discovery  discoveryclient.DiscoveryV1Interface
	Admission  admissionclient.AdmissionregistrationV1Interface
	Extensions apiextensionsclient.ApiextensionsV1Interface
	Dynamic    dynamic.Interface
	Metadata   metadata.Interface
}

// Objects mirrors the objects that show installs and webhooks.
type Objects struct {
	registrations []*mirror.Mirror[registration]
	services      *mirror.Mirror[service]
	slices        *mirror.Mirror[endpointSlice]
	all           []watched
}

type watched interface {
	Run(context.Context)
	Sync(context.Context) error
	Problem() error
	Version() uint64
}

// NewObjects returns mirrors that call changed after each change.
func NewObjects(c Clients, changed func()) *Objects {
	options := func(resource schema.GroupVersionResource, pageSize int64) mirror.Options {
		return mirror.Options{Resource: resource.Resource, PageSize: pageSize, Metadata: c.Metadata.Resource(resource), Changed: changed}
	}
	admission := admissionv1.SchemeGroupVersion.WithResource
	apiServices := schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
	o := &Objects{
		registrations: []*mirror.Mirror[registration]{
			mirror.New(c.Admission.MutatingWebhookConfigurations(), keepMutating, options(admission("mutatingwebhookconfigurations"), 100)),
			mirror.New(c.Admission.ValidatingWebhookConfigurations(), keepValidating, options(admission("validatingwebhookconfigurations"), 100)),
			// One CRD's schema can take megabytes once it is decoded.
			mirror.New(c.Extensions.CustomResourceDefinitions(), keepCRD, options(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"), 10)),
			mirror.New(c.Dynamic.Resource(apiServices), keepAPIService, options(apiServices, 250)),
		},
		services: mirror.New(c.Core.Services(""), keepService, options(corev1.SchemeGroupVersion.WithResource("services"), 250)),
		slices:   mirror.New(c.Discovery.EndpointSlices(""), keepSlice, options(discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), 250)),
	}
	for _, m := range o.registrations {
		o.all = append(o.all, m)
	}
	o.all = append(o.all, o.services, o.slices)
	return o
}

// Run keeps the mirrors current until ctx ends.
func (o *Objects) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, m := range o.all {
		running.Go(func() { m.Run(ctx) })
	}
	running.Wait()
}

// Sync returns once every change that was stored before the call is mirrored.
func (o *Objects) Sync(ctx context.Context) error {
	errs := make([]error, len(o.all))
	var syncs sync.WaitGroup
	for i, m := range o.all {
		syncs.Go(func() { errs[i] = m.Sync(ctx) })
	}
	syncs.Wait()
	return cmp.Or(errs...)
}

// Problem says why the mirrors cannot be trusted, or is nil.
func (o *Objects) Problem() error {
	var starting error
	for _, m := range o.all {
		if err := m.Problem(); errors.Is(err, mirror.ErrNotListed) {
			starting = err
		} else if err != nil {
			return err
		}
	}
	return starting
}

func (o *Objects) version() uint64 { return o.InstallsVersion() + o.slices.Version() }

// InstallsVersion grows whenever Installs may have changed.
func (o *Objects) InstallsVersion() uint64 {
	version := o.services.Version()
	for _, m := range o.registrations {
		version += m.Version()
	}
	return version
}

// Installs is what is registered now.
type Installs struct {
	// Items has one entry for each API group, Service and webhook configuration, from its oldest object.
	Items []component.Item
	// Newest is the latest creationTimestamp of all the objects, and AtNewest is how many have it.
	Newest   time.Time
	AtNewest int
}

// Installs lists what is registered now.
func (o *Objects) Installs() Installs {
	var in Installs
	var all []install
	add := func(i install) {
		if i.Name != "" {
			all = append(all, i)
		}
		if i.At.After(in.Newest) {
			in.Newest, in.AtNewest = i.At, 0
		}
		if i.At.Equal(in.Newest) {
			in.AtNewest++
		}
	}
	o.services.Each(func(s service) { add(s.install) })
	for _, m := range o.registrations {
		m.Each(func(r registration) { add(r.install) })
	}
	slices.SortFunc(all, func(a, b install) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), a.At.Compare(b.At), cmp.Compare(a.object, b.object))
	})
	for _, i := range all {
		if n := len(in.Items); n > 0 && in.Items[n-1].Kind == i.Kind && in.Items[n-1].Name == i.Name {
			in.Items[n-1].Backend = cmp.Or(in.Items[n-1].Backend, i.Backend)
		} else {
			in.Items = append(in.Items, i.Item)
		}
	}
	return in
}
