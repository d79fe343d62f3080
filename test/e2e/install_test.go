//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// hostNetwork runs before there is a CNI plugin or kube-proxy, on a cluster that can start them later.
func (s story) hostNetwork(t *testing.T) {
	const overlay = "../manifests/testdata/host-network"
	s.kubectl(t, "apply", "-k", overlay)
	s.awaitReport(t, following)
	if pod := s.operator(t); pod.Status.PodIP != pod.Status.HostIP {
		t.Errorf("the pod has the address %s, want its node's %s", pod.Status.PodIP, pod.Status.HostIP)
	}
	s.checkOperator(t)
	s.kubectl(t, "delete", "-k", overlay)
	s.awaitClean(t)

	if start := os.Getenv("E2E_START_NETWORK"); start != "" {
		if nodes := s.kubectl(t, "get", "nodes"); !strings.Contains(nodes, "NotReady") {
			t.Errorf("the node was ready before it had a network:\n%s", nodes)
		}
		s.run(t, "sh", "-c", start)
	}
}

func (s story) install(t *testing.T) {
	s.kubectl(t, "apply", "-f", installYAML)
	report := s.awaitReport(t, following, condition(v1alpha1.ConditionReady, metav1.ConditionTrue), func(s status) error {
		for _, want := range []v1alpha1.LatencySource{v1alpha1.SourceMetrics, v1alpha1.SourceEtcdLog} {
			if !slices.Contains(s.Coverage.EtcdLatencySources, want) {
				return fmt.Errorf("%s is not among the sources %v", want, s.Coverage.EtcdLatencySources)
			}
		}
		return nil
	})
	if account := s.operator(t).Spec.ServiceAccountName; account != "bootreport" {
		t.Errorf("it runs as %s, want its own ServiceAccount", account)
	}
	// This cluster has the kube-controller-manager that other tests lack.
	eventually(t, func() error {
		if rules := s.kubectl(t, "get", "clusterrole", "bootreport-installs", "-o", "jsonpath={.rules}"); !strings.Contains(rules, "kustomizations") {
			return fmt.Errorf("the known kinds are not aggregated: %s", rules)
		}
		return nil
	})
	// Only a cluster that was made for this run is sure to have its first log still.
	if os.Getenv("E2E_START_NETWORK") != "" && !report.Coverage.FirstBoot {
		t.Error("the cluster's first boot is not in the report")
	}
}

func (s story) versions(t *testing.T) {
	for _, program := range []string{"/manager", "/kubectl-bootreport"} {
		pod := fixturePod("--version")
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Command = "bootreport:latest", []string{program}
		if got, want := s.output(t, pod), variable(t, "E2E_VERSION"); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, want the version %s", program, got, want)
		}
	}
}

// checkOperator fails if the operator's pod has crashed, or lacked a permission.
func (s story) checkOperator(t *testing.T) {
	t.Helper()
	pod := s.operator(t)
	if container := pod.Status.ContainerStatuses[0]; container.RestartCount > 0 {
		t.Errorf("the operator was restarted: %+v", container.LastTerminationState)
	}
	// A starting apiserver refuses everyone until it has loaded the roles.
	log := s.kubectl(t, "logs", "-n", pod.Namespace, pod.Name, "--since-time", s.readySince.Format(time.RFC3339))
	for line := range strings.Lines(log) {
		if strings.Contains(line, "forbidden") {
			t.Errorf("the operator was refused: %s", line)
		}
	}
}

func (s story) uninstall(t *testing.T) {
	s.checkOperator(t)
	s.kubectl(t, "delete", "validatingwebhookconfiguration", testNamespace)
	s.kubectl(t, "delete", "-f", installYAML)
	s.awaitClean(t)
}

func (s story) helm(t *testing.T) {
	helm := func(args ...string) {
		t.Helper()
		s.run(t, "helm", append(args, "--namespace", operatorNamespace)...)
	}
	// Whether the operator has written something there, which the chart has not.
	written := func(object, path string) error {
		if s.kubectl(t, "get", "-n", operatorNamespace, object, "-o", "jsonpath={"+path+"}") == "" {
			return fmt.Errorf("%s has no %s", object, path)
		}
		return nil
	}
	checkpoint := func() error { return written("configmap/bootreport-checkpoint", "['data','binaryData']") }

	helm("install", "bootreport", "../../config/chart", "--create-namespace", "--set", "extraArgs={--leader-elect}")
	s.awaitReport(t, following, func(s status) error {
		if slices.ContainsFunc(s.Coverage.BlindSpots, func(b v1alpha1.BlindSpot) bool { return b.Reason == v1alpha1.BlindCheckpointUnusable }) {
			return fmt.Errorf("the chart's empty checkpoint was taken for a broken one: %+v", s.Coverage.BlindSpots)
		}
		return nil
	})
	eventually(t, checkpoint)
	must(t, written("lease/bootreport", ".spec.holderIdentity"))
	s.checkOperator(t)

	// The first upgrade stops the operator, so that after the second nobody can write again what Helm has wiped.
	for _, tag := range []string{"absent", "absent-too"} {
		helm("upgrade", "bootreport", "../../config/chart", "--set", "image.pullPolicy=Never,image.tag="+tag)
		s.awaitStopped(t)
	}
	must(t, checkpoint())

	helm("uninstall", "bootreport")
	s.awaitClean(t, "namespace/"+operatorNamespace)
}

// awaitClean waits until nothing of bootreport is left but the exceptions.
func (c *cluster) awaitClean(t *testing.T, except ...string) {
	t.Helper()
	eventually(t, func() error {
		if left := c.leftovers(t); !slices.Equal(left, except) {
			return fmt.Errorf("left behind: %v", left)
		}
		return nil
	})
}

// leftovers lists bootreport's objects, wherever they are. The test's own do not count.
func (c *cluster) leftovers(t *testing.T) (names []string) {
	t.Helper()
	const kinds = "namespaces,customresourcedefinitions,clusterroles,clusterrolebindings,roles,rolebindings," +
		"serviceaccounts,configmaps,secrets,leases,services,deployments,pods"
	for name := range strings.FieldsSeq(c.kubectl(t, "get", kinds, "--all-namespaces", "-o", "name")) {
		if strings.Contains(name, "bootreport") && !strings.Contains(name, "e2e") {
			names = append(names, name)
		}
	}
	return names
}
