//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// newGate creates a report that is deleted with the test.
func (s story) newGate(t *testing.T, name, spec string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gate.yaml")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "{apiVersion: bootreport.dev/v1alpha1, kind: ClusterBootstrapReport, metadata: {name: %s}, spec: %s}", name, spec), 0o644))
	s.kubectl(t, "apply", "-f", path)
	t.Cleanup(func() { s.kubectl(t, "delete", "-f", path) })
}

func shutBy(reason, cause string) func(status) error {
	return func(s status) error {
		if s.FirstReadyAt != nil {
			return errors.New("the gate has opened")
		}
		if ready := s.Conditions[0]; ready.Reason != reason || !strings.Contains(ready.Message, cause) {
			return fmt.Errorf("it says %s: %s; want %s: %s", ready.Reason, ready.Message, reason, cause)
		}
		return nil
	}
}

func hasOpened(s status) error {
	if s.FirstReadyAt == nil {
		return fmt.Errorf("the gate is shut: %s", s.Conditions[0].Message)
	}
	return nil
}

// explainsInstall checks that the path has at least the delays that install.sh plants, and ends in its stuck workload.
func explainsInstall(s status) error {
	spent := map[string]time.Duration{}
	for _, segment := range s.CriticalPath {
		spent[string(segment.Cause)+" "+filepath.Base(segment.Workload)] += segment.To.Sub(segment.From.Time)
	}
	for step, least := range map[string]time.Duration{
		"ImagePull database": pullDelay - time.Second, "CrashLoop api": 5 * time.Second, "MissingObject web": 4 * time.Second, "MissingObject worker": time.Second,
	} {
		if spent[step] < least {
			return fmt.Errorf("%s took %v, want at least %v: %v", step, spent[step], least, spent)
		}
	}
	if w := s.Workloads[0]; s.Summary.BlockedWorkloads != 1 || w.Detail != "Secret "+testNamespace+"/worker-tls not found" {
		return fmt.Errorf("%d workloads are blocked, the first of them %+v", s.Summary.BlockedWorkloads, w)
	}
	return nil
}

const pullDelay = 12 * time.Second

func (s story) slowInstall(t *testing.T) {
	registry := fixturePod("registry", "127.0.0.1:15000", pullDelay.String())
	registry.Spec.HostNetwork, registry.Labels = true, map[string]string{"app": "registry"}
	registry.Spec.Containers[0].ReadinessProbe = listens("127.0.0.1", 15000)
	s.start(t, registry)
	s.onlyPod(t, testNamespace, "app=registry")
	s.newGate(t, "shop", fmt.Sprintf(`{readyWhen: [WorkloadsReady], since: %q, workloads: {expected: [shop, %s/worker]}}`, time.Now().Format(time.RFC3339), testNamespace))

	recording := filepath.Join(t.TempDir(), "run.json")
	if kept := os.Getenv("E2E_RECORDING"); kept != "" {
		recording = kept
	}
	_, err := s.try("kubectl-bootreport", "record", "--save", recording, "--", "sh", "testdata/install.sh")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(err.Error(), "Stuck on Secret/"+testNamespace+"/worker-tls") {
		t.Fatalf("record gave %v, want the status of kubectl and a report", err)
	}
	t.Log(err)
	var recorded v1alpha1.ClusterBootstrapReport
	must(t, yaml.Unmarshal([]byte(s.run(t, "kubectl-bootreport", "analyze", "-o", "json", recording)), &recorded))
	must(t, explainsInstall(recorded.Status))
	s.awaitGate(t, "shop", explainsInstall, shutBy(v1alpha1.ReasonWorkloadBlocked, "worker-tls not found"))

	s.kubectl(t, "create", "secret", "generic", "-n", testNamespace, "worker-tls")
	s.awaitGate(t, "shop", hasOpened)
	s.kubectl(t, "delete", "-n", testNamespace, "deployments", "-l", "app.kubernetes.io/part-of=shop")
}

// rollout upgrades the webhook to pods that cannot start, while the old one goes on answering.
func (s story) rollout(t *testing.T) {
	volume := corev1.Volume{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "policy-tls"}}}
	deployments := s.api.AppsV1().Deployments(testNamespace)
	eventually(t, func() error {
		d, err := deployments.Get(t.Context(), "webhook", metav1.GetOptions{})
		if err == nil {
			pod := &d.Spec.Template.Spec
			pod.Volumes, pod.Containers[0].VolumeMounts = []corev1.Volume{volume}, []corev1.VolumeMount{{Name: volume.Name, MountPath: "/tls"}}
			_, err = deployments.Update(t.Context(), d, metav1.UpdateOptions{})
		}
		return err
	})
	s.newGate(t, "upgrade", fmt.Sprintf(`{readyWhen: [WebhooksReady], latch: true, webhooks: {expected: [%s], verify: Answer}}`, guard))
	s.awaitGate(t, "upgrade", shutBy(v1alpha1.ReasonWebhookRollingOut, "Secret "+testNamespace+"/policy-tls not found"))
	must(t, s.webhook.call(t, guard))

	s.kubectl(t, "create", "secret", "generic", "-n", testNamespace, "policy-tls")
	s.awaitGate(t, "upgrade", hasOpened)
	if d, err := deployments.Get(t.Context(), "webhook", metav1.GetOptions{}); err != nil || d.Status.Replicas != d.Status.UpdatedReplicas {
		t.Errorf("the gate opened on %+v (%v)", d.Status, err)
	}
}
