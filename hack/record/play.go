package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/recorded"
	"github.com/bootreport/bootreport/test/rig"
)

// settle is long enough for the apiserver to act on a change, and to keep two faults apart. The driver cannot ask
// whether a webhook is in force without calling it, which would add a failure that it did not count.
const settle = 2 * time.Second

type driver struct {
	ctx     context.Context
	cluster *rig.Cluster
	script  recorded.Script
}

func play(ctx context.Context, cluster *rig.Cluster) (recorded.Script, error) {
	d := &driver{ctx: ctx, cluster: cluster}
	d.script.Groups, d.script.Services = map[string]recorded.Period{}, map[string]recorded.Period{}
	for _, scene := range []struct {
		name string
		play func() error
	}{
		{"asking for the version", d.version},
		{"installing a component whose webhook comes up late", d.lateWebhook},
		{"calling a dead fail-open webhook", d.failOpen},
		{"converting through a dead webhook", d.conversion},
		{"registering an APIService with no backend", d.apiService},
		{"breaking etcd", d.etcdFaults},
		{"restarting the apiserver", d.restart},
	} {
		fmt.Println(scene.name)
		if err := scene.play(); err != nil {
			return d.script, fmt.Errorf("%s: %w", scene.name, err)
		}
	}
	return d.script, nil
}

func timed(action func() error) (recorded.Period, error) {
	from := time.Now().UTC()
	err := action()
	return recorded.Period{From: from, To: time.Now().UTC()}, err
}

// steps runs each in turn, up to the first error.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) version() error {
	server, err := discovery.NewDiscoveryClientForConfig(d.cluster.Config)
	if err != nil {
		return err
	}
	info, err := server.ServerVersion()
	if err == nil {
		d.script.Version = info.GitVersion
	}
	return err
}

func (d *driver) addGroup(group string, object client.Object) (err error) {
	d.script.Groups[group], err = timed(func() error { return d.cluster.Client.Create(d.ctx, object) })
	time.Sleep(settle)
	return err
}

func (d *driver) addService(hook *rig.Webhook) (err error) {
	d.script.Services[hook.Namespace+"/"+hook.Service], err = timed(func() error { return hook.SetService(d.ctx, true) })
	return err
}

// fail calls a webhook that cannot answer.
func (d *driver) fail(hook *rig.Webhook, cause v1alpha1.WebhookReason, calls int) error {
	time.Sleep(settle)
	for range calls {
		if err := hook.Call(d.ctx); (err == nil) != hook.FailOpen {
			return errors.Join(fmt.Errorf("%s did not fail as intended with %s", hook.Name, cause), err)
		}
		d.script.Failures = append(d.script.Failures,
			recorded.Failure{Webhook: hook.Name, Service: hook.Namespace + "/" + hook.Service, Cause: cause, Open: hook.FailOpen})
	}
	return nil
}

func (d *driver) lateWebhook() error {
	hook, err := d.cluster.NewWebhook(d.ctx, rig.WebhookOptions{Name: "validate.shop.example.com", Namespace: "shop", Service: "shop-webhook"})
	if err != nil {
		return err
	}
	return steps(
		func() error { return d.addGroup("shop.example.com", rig.CRD("shop.example.com", "Order", nil)) },
		func() error { return hook.SetRegistered(d.ctx, true) },
		func() error { return d.fail(hook, v1alpha1.CauseServiceNotFound, 3) },
		func() error { return d.addService(hook) },
		func() error { return d.fail(hook, v1alpha1.CauseConnectionRefused, 2) },
		func() error { return errors.Join(hook.SetEndpoints(d.ctx, true), hook.SetListening(true)) },
		func() error { return d.fail(hook, v1alpha1.CauseUntrustedCertificate, 2) },
		func() error { return hook.SetCABundle(d.ctx, true) },
		func() error { return d.deny(hook) },
		func() error { return d.slowWebhook(hook) },
	)
}

func (d *driver) deny(hook *rig.Webhook) error {
	time.Sleep(settle)
	hook.SetBehavior(rig.Behavior{Deny: true})
	if hook.Call(d.ctx) == nil || hook.Calls() != 1 {
		return errors.New("the webhook did not deny one call")
	}
	d.script.Denier = hook.Name
	return nil
}

// slowWebhook holds up a creation and an update. In an update the webhook runs inside the storage span.
func (d *driver) slowWebhook(hook *rig.Webhook) (err error) {
	hook.SetBehavior(rig.Behavior{Delay: 1200 * time.Millisecond})
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "prices", Labels: hook.CallLabels()}}
	d.script.SlowWebhook, err = timed(func() error {
		if err := d.cluster.Client.Create(d.ctx, object); err != nil {
			return err
		}
		object.Data = map[string]string{"tea": "3"}
		return d.cluster.Client.Update(d.ctx, object)
	})
	if err == nil && hook.Calls() != 3 {
		return fmt.Errorf("the webhook got %d calls, not 3", hook.Calls())
	}
	return err
}

func (d *driver) failOpen() error {
	hook, err := d.cluster.NewWebhook(d.ctx, rig.WebhookOptions{
		Name: "inject.mesh.example.org", Namespace: "mesh", Service: "mesh-injector", FailOpen: true, Mutating: true,
	})
	if err != nil {
		return err
	}
	return steps(
		func() error { return d.addService(hook) },
		func() error { return hook.SetRegistered(d.ctx, true) },
		func() error { return d.fail(hook, v1alpha1.CauseConnectionRefused, 4) },
		func() error { return d.answerOnce(hook) },
	)
}

// answerOnce lets a webhook allow one request, which only the audit log shows.
func (d *driver) answerOnce(hook *rig.Webhook) error {
	err := errors.Join(hook.SetEndpoints(d.ctx, true), hook.SetListening(true), hook.SetCABundle(d.ctx, true))
	time.Sleep(settle)
	if err = errors.Join(err, hook.Call(d.ctx)); err == nil && hook.Calls() != 1 {
		return fmt.Errorf("the webhook got %d calls, not 1", hook.Calls())
	}
	return errors.Join(err, hook.SetEndpoints(d.ctx, false), hook.SetListening(false))
}

func (d *driver) conversion() error {
	const group = "mesh.example.org"
	crd := rig.CRD(group, "Route", nil)
	second := crd.Spec.Versions[0]
	second.Name, second.Storage = "v2", false
	crd.Spec.Versions = append(crd.Spec.Versions, second)
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "mesh", Name: "mesh-injector"}},
		},
	}
	route := &unstructured.Unstructured{}
	route.SetAPIVersion(group + "/v1")
	route.SetKind("Route")
	route.SetNamespace("mesh")
	route.SetName("home")
	d.script.Conversion = "Route." + group
	return steps(
		func() error { return d.addGroup(group, crd) },
		func() error { return d.cluster.Client.Create(d.ctx, route) },
		func() error {
			if _, err := d.cluster.Kubectl(d.ctx, "get", "--raw", "/apis/"+group+"/v2/namespaces/mesh/routes/home"); err == nil {
				return errors.New("the conversion worked")
			}
			time.Sleep(settle)
			// With nothing left to convert, the watch cache stops retrying.
			return d.cluster.Client.Delete(d.ctx, route)
		},
	)
}

func (d *driver) apiService() error {
	const group = "usage.example.net"
	d.script.APIService = "v1." + group
	service := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1",
		"kind":       "APIService",
		"metadata":   map[string]any{"name": d.script.APIService},
		"spec": map[string]any{
			"group": group, "version": "v1", "groupPriorityMinimum": int64(100), "versionPriority": int64(100),
			"insecureSkipTLSVerify": true, "service": map[string]any{"namespace": "usage", "name": "usage-api"},
		},
	}}
	return d.addGroup(group, service)
}

func (d *driver) etcdFaults() error {
	etcd := d.cluster.Etcd
	fault := func(period *recorded.Period, action func() error) func() error {
		return func() error {
			defer time.Sleep(settle)
			return d.cluster.UnderWrites(d.ctx, func() (err error) {
				*period, err = timed(action)
				return err
			})
		}
	}
	return steps(
		fault(&d.script.Stall, func() error { etcd.Stall(1500 * time.Millisecond); return nil }),
		fault(&d.script.Freeze, func() error { return etcd.Freeze(d.ctx, 1500*time.Millisecond) }),
		func() (err error) {
			d.script.Outage, err = timed(func() error {
				etcd.Cut()
				time.Sleep(settle)
				return etcd.Restore()
			})
			time.Sleep(2 * settle)
			return errors.Join(err, d.cluster.APIServer.WaitReady(d.ctx))
		},
	)
}

func (d *driver) restart() (err error) {
	server := d.cluster.APIServer
	d.script.Restart, err = timed(func() error {
		return steps(
			func() error { return server.Stop(d.ctx) },
			func() error { return server.Restart(d.ctx) },
			func() error { return server.WaitReady(d.ctx) },
		)
	})
	time.Sleep(settle)
	return err
}
