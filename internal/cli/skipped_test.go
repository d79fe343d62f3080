package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

func TestSkippedAndColdstartOnACluster(t *testing.T) {
	folder := t.TempDir()
	policy, auditLog, objects := filepath.Join(folder, "policy"), filepath.Join(folder, "audit.log"), filepath.Join(folder, "objects.yaml")
	check(t, os.WriteFile(policy, []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n"), 0o644))
	c := rig.ForTest(t, rig.Options{NoInstall: true, APIServerFlags: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + auditLog}})
	ctx := t.Context()
	kubectl := func(command string) string {
		out, err := c.Kubectl(ctx, strings.Fields(command)...)
		check(t, err)
		return out
	}
	const name = "inject.mesh.example.com"
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: name, FailOpen: true, Mutating: true, Rules: rig.Guard("", "pods"), Namespaces: []string{"shop"}})
	check(t, errors.Join(err, c.EnsureNamespace(ctx, "shop")))
	check(t, hook.Up(ctx))
	create := func(metadata metav1.ObjectMeta, options ...client.CreateOption) (*corev1.Pod, error) {
		pod := &corev1.Pod{ObjectMeta: metadata, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.org/main"}}}}
		return pod, c.Client.Create(ctx, pod, options...)
	}
	check(t, rig.Eventually(ctx, func(context.Context) error {
		if _, err := create(metav1.ObjectMeta{Namespace: "shop", Name: "dry"}, client.DryRunAll); err != nil || hook.Calls() == 0 {
			return errors.Join(errors.New("the webhook is not called"), err)
		}
		return nil
	}))
	_, err = create(metav1.ObjectMeta{Namespace: "shop", Name: "in-time"})
	check(t, err)
	start(t, c.Kubeconfig, "skipped", "--fail").exits(t, 0, "^✓ No skipped call was seen")

	time.Sleep(2 * time.Second) // A creation time has only whole seconds.
	check(t, hook.SetListening(false))
	web, err := create(metav1.ObjectMeta{
		Namespace: "shop", GenerateName: "web-5d-", Labels: map[string]string{"pod-template-hash": "5d"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-5d", UID: "a", Controller: new(true)}},
	})
	_, unguardedErr := create(metav1.ObjectMeta{Namespace: "default", Name: "unguarded"})
	_, dryErr := create(metav1.ObjectMeta{Namespace: "shop", Name: "dry"}, client.DryRunAll)
	check(t, errors.Join(err, unguardedErr, dryErr))
	const restart = "^    kubectl rollout restart deployment/web --namespace=shop$"
	suspect := []string{"^! 1 object may have skipped", "1 pod of Deployment/shop/web may have skipped " + name, web.Name, restart}

	start(t, c.Kubeconfig, "skipped", "--fail").exits(t, 1, append(suspect, "with the apiserver's log")...)
	check(t, os.WriteFile(objects, []byte(kubectl("get pods,namespaces,mutatingwebhookconfigurations -A -o yaml")), 0o644))
	start(t, "", "skipped", auditLog, objects).exits(t, 0, "^✗ 1 object skipped", "2 skipped calls", web.Name, restart)
	start(t, "", "skipped", auditLog).exits(t, 0, `^✗ 1 object \(pods in shop, name unknown\) skipped `+name)

	check(t, c.Install(ctx))
	_, err = c.StartManager(ctx)
	check(t, err)
	_, err = c.WaitReport(ctx, v1alpha1.DefaultReportName, func(r *v1alpha1.ClusterBootstrapReport) error {
		if _, open := rig.FailedCalls(r, name); open != 2 {
			return errors.New("the skipped calls are not counted yet")
		}
		return nil
	})
	check(t, err)
	start(t, c.Kubeconfig, "skipped").exits(t, 0, append(suspect, "with the operator's report")...)
	start(t, "", "skipped", "--from-log", "--kubeconfig", c.Kubeconfig).exits(t, 0, "with the apiserver's log", "^    kubectl --kubeconfig=.* rollout restart")
	start(t, c.Kubeconfig, "skipped", "-n", "default", "--fail").exits(t, 3, "cannot be traced to an object")
	if stored := kubectl("get clusterbootstrapreports -o yaml"); strings.Contains(stored, web.Name) {
		t.Errorf("the report names a pod:\n%s", stored)
	}

	limited := account(t, c, "limited", "get")
	start(t, limited, "coldstart").exits(t, 2, "^error: listing mutatingwebhookconfigurations: .*forbidden")
	kubectl("create clusterrole webhooks --verb list --resource mutatingwebhookconfigurations,validatingwebhookconfigurations")
	kubectl("create clusterrolebinding webhooks --clusterrole webhooks --serviceaccount default:limited")
	check(t, rig.Eventually(ctx, func(context.Context) error {
		_, err := c.Kubectl(ctx, "auth", "can-i", "list", "mutatingwebhookconfigurations", "--as", "system:serviceaccount:default:limited")
		return err
	}))
	start(t, limited, "coldstart").exits(t, 3, "^coldstart cannot tell: You may not list")
	start(t, limited, "skipped", "--fail").exits(t, 3, `^\? No object was found, but not everything`, "You may not list all pods")

	kubectl("create deployment server -n shop --image example.org/server")
	kubectl("create service clusterip server -n shop --tcp 443")
	start(t, c.Kubeconfig, "coldstart").exits(t, 0, "^✓ No webhook would", "Pods are assumed to start without DNS")
	kubectl(`patch mutatingwebhookconfiguration ` + name + ` -p {"webhooks":[{"name":"` + name +
		`","failurePolicy":"Fail","clientConfig":{"service":{"namespace":"shop","name":"server"}}}]}`)
	start(t, c.Kubeconfig, "coldstart").exits(t, 1, name+" waits for itself", "a pod of Deployment shop/server to be created")
	start(t, limited, "coldstart").exits(t, 1, "You may not list all deployments.apps", "No pod or running workload was found")
}
