package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// The add-ons below borrow the API groups, Services and webhook names of well-known projects. There are no nodes, so
// none of their code runs; the demo itself serves the webhooks.

const (
	earlyCalls = 5
	stall      = 1500 * time.Millisecond
	etcdWindow = "5s"
)

var ready = rig.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue, "")

func (d *demo) startOperator(ctx context.Context) error {
	d.say("Starting the operator, which follows the apiserver's log through pods/log.")
	if _, err := d.StartManager(ctx); err != nil {
		return err
	}
	if _, err := d.WaitReport(ctx, report); err != nil {
		return err
	}
	d.say("Setting spec.etcd.window to %s, so that a stall is not held against etcd for a whole minute.", etcdWindow)
	if _, err := d.Kubectl(ctx, "patch", "clusterbootstrapreport", report, "--type=merge", `--patch={"spec":{"etcd":{"window":"`+etcdWindow+`"}}}`); err != nil {
		return err
	}
	return d.get(ctx, ready)
}

func (d *demo) installNetwork(ctx context.Context) error {
	d.say("Installing the CRDs and Services of cilium and coredns.")
	return errors.Join(
		d.create(ctx, rig.CRD("cilium.io", "CiliumNode", nil), rig.Service("kube-system", "hubble-peer", nil)),
		pause(ctx, time.Second),
		d.create(ctx, rig.Service("kube-system", "kube-dns", nil)),
		pause(ctx, time.Second),
	)
}

func (d *demo) failClosed(ctx context.Context) error {
	d.say("Installing cert-manager. Its fail-closed webhook is registered before it listens.")
	if err := errors.Join(d.Serve(ctx, certificate, request, issuer), d.create(ctx, rig.CRD("acme.cert-manager.io", "Order", nil))); err != nil {
		return err
	}
	return d.lateWebhook(ctx, rig.WebhookOptions{
		Name: "webhook.cert-manager.io", Configuration: "cert-manager-webhook", Namespace: "cert-manager", Service: "cert-manager-webhook",
	})
}

func (d *demo) failOpen(ctx context.Context) error {
	d.say("Installing gatekeeper. Its webhook is late too, but fails open.")
	if err := d.create(ctx, rig.CRD("templates.gatekeeper.sh", "ConstraintTemplate", nil)); err != nil {
		return err
	}
	return d.lateWebhook(ctx, rig.WebhookOptions{
		Name: "validation.gatekeeper.sh", Configuration: "gatekeeper-validating-webhook-configuration",
		Namespace: "gatekeeper-system", Service: "gatekeeper-webhook-service", FailOpen: true,
	})
}

func (d *demo) lateWebhook(ctx context.Context, options rig.WebhookOptions) error {
	hook, err := d.NewWebhook(ctx, options)
	if err != nil {
		return err
	}
	if err := errors.Join(hook.SetService(ctx, true), hook.SetCABundle(ctx, true), hook.SetRegistered(ctx, true)); err != nil {
		return err
	}
	rejected := 0
	for range earlyCalls {
		if err := pause(ctx, 400*time.Millisecond); err != nil {
			return err
		}
		if hook.Call(ctx) != nil {
			rejected++
		}
	}
	d.say("A client sent %d requests that it guards: %d rejected, %d admitted unchecked.", earlyCalls, rejected, earlyCalls-rejected)
	if err := d.get(ctx, rig.Condition(v1alpha1.ConditionReady, metav1.ConditionFalse, ""), gapIs(hook, v1alpha1.GapOpen)); err != nil {
		return err
	}

	d.say("The webhook comes up.")
	if err := hook.Up(ctx); err != nil {
		return err
	}
	return d.get(ctx, ready, gapIs(hook, v1alpha1.GapRecovered))
}

func (d *demo) stallEtcd(ctx context.Context) error {
	d.say("Installing prometheus-operator, while a proxy holds all traffic to etcd for %s.", stall)
	if err := d.create(ctx, rig.CRD("monitoring.coreos.com", "ServiceMonitor", nil)); err != nil {
		return err
	}
	if err := d.UnderWrites(ctx, func() error { d.Etcd.Stall(stall); return nil }); err != nil {
		return err
	}
	d.say("Waiting for the operator to notice. From Kubernetes 1.31 the log is silent about it, so this takes a metrics scrape.")
	if err := d.get(ctx, rig.Condition(v1alpha1.ConditionEtcdHealthy, metav1.ConditionFalse, "")); err != nil {
		return err
	}
	d.say("Waiting for the window to pass. The episode stays in the report, but no longer holds the gate.")
	return d.get(ctx, ready)
}

func (d *demo) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := d.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func gapIs(hook *rig.Webhook, state v1alpha1.GapState) rig.ReportCheck {
	return func(r *v1alpha1.ClusterBootstrapReport) error {
		for _, gap := range r.Status.WebhookGaps {
			if gap.Webhook == hook.Name && gap.State == state {
				return nil
			}
		}
		return fmt.Errorf("no %s gap of %s", state, hook.Name)
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
