package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

var (
	kustomization = schema.GroupVersionKind{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"}
	helmRelease   = schema.GroupVersionKind{Group: "helm.toolkit.fluxcd.io", Version: "v2", Kind: "HelmRelease"}
	certificate   = schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Certificate"}
	request       = certificate.GroupVersion().WithKind("CertificateRequest")
	issuer        = certificate.GroupVersion().WithKind("Issuer")
)

// installShop writes what Flux, cert-manager and a kubelet would make of a Certificate whose Issuer does not exist.
func (d *demo) installShop(ctx context.Context) error {
	d.say("Installing a shop with Flux. Its Certificate names the Issuer internal-ca, which nobody has created.")
	if err := errors.Join(d.Serve(ctx, kustomization, helmRelease), d.EnsureNamespace(ctx, "flux-system"), d.EnsureNamespace(ctx, "shop")); err != nil {
		return err
	}
	for _, o := range []struct {
		kind                    schema.GroupVersionKind
		namespace, name, fields string
		ready                   metav1.ConditionStatus
		reason, message         string
	}{
		{
			kustomization, "flux-system", "shop",
			`{spec: {wait: true, interval: 10m}, status: {inventory: {entries: [{id: shop_web_helm.toolkit.fluxcd.io_HelmRelease, v: v2}]}}}`,
			metav1.ConditionUnknown, "Progressing", "Running health checks",
		},
		{
			kustomization, "flux-system", "smoke-tests", `{spec: {interval: 10m, dependsOn: [{name: shop}]}}`,
			metav1.ConditionFalse, "DependencyNotReady", "dependency 'flux-system/shop' is not ready",
		},
		{helmRelease, "shop", "web", `{spec: {interval: 10m}}`, metav1.ConditionUnknown, "Progressing", "Running 'install' action"},
		{
			certificate, "shop", "web", `{spec: {secretName: web-tls, issuerRef: {kind: Issuer, name: internal-ca}}}`,
			metav1.ConditionFalse, "DoesNotExist", "Issuing certificate as Secret does not exist",
		},
		{
			request, "shop", "web-1", `{spec: {issuerRef: {kind: Issuer, name: internal-ca}},
				metadata: {ownerReferences: [{apiVersion: cert-manager.io/v1, kind: Certificate, name: web, uid: demo, controller: true}]}}`,
			metav1.ConditionFalse, "Pending", `Referenced "Issuer" not found: issuer.cert-manager.io "internal-ca" not found`,
		},
	} {
		object, err := d.NewCustom(ctx, o.kind, o.namespace, o.name, o.fields)
		if err == nil {
			err = object.SetReady(ctx, o.ready, o.reason, o.message)
		}
		if err != nil {
			return err
		}
	}
	web, err := d.NewDeployment(ctx, "shop", "web", 1, map[string]string{"helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "shop"})
	if err != nil {
		return err
	}
	pod, err := web.NewPod(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(web.SetCounts(ctx, 0, 1, 0), pod.Emit(ctx, "FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`)); err != nil {
		return err
	}
	return d.get(ctx, stuckOn("Issuer/shop/internal-ca", "Kustomization/flux-system/smoke-tests"))
}

// showRoot leaves out the history, which has been shown, so that the root is what stays on the screen.
func (d *demo) showRoot(ctx context.Context) error {
	d.say("The report now opens with the root, what it blocks, and the fix.")
	args := []string{"show"}
	if term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" {
		args = append(args, "--color=always")
	}
	show := d.Command(ctx, d.cli, args...)
	show.Stderr = os.Stderr
	text, err := show.Output()
	root, _, _ := strings.Cut(string(text), "\n\n")
	fmt.Printf("\n$ kubectl bootreport show\n%s\n...\n\n", root)
	return err
}

func stuckOn(root, blocked string) rig.ReportCheck {
	return func(r *v1alpha1.ClusterBootstrapReport) error {
		if stuck := r.Status.Stuck; len(stuck) != 1 || stuck[0].Root != root || !slices.Contains(stuck[0].Blocks, blocked) {
			return fmt.Errorf("it is stuck on %+v, not on %s alone, which blocks %s", stuck, root, blocked)
		}
		return nil
	}
}
