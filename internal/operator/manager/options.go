package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/source/podlogs"
)

// Options are the manager's flags.
type Options struct {
	Namespace      string
	DefaultReport  string
	Pods           podlogs.Selector
	Probes         bool
	Reviews        bool
	EndpointProbes bool
	LeaderElect    bool
	MetricsAddress string
	MetricsSecure  bool
	MetricsCertDir string
	HealthAddress  string
	Verbosity      int
}

// maxVerbosity stays below the levels at which client-go logs headers and bodies, which can hold credentials.
const maxVerbosity = 5

// Bind declares the flags.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.Namespace, "namespace", "", "The namespace of the checkpoint and the lease. Default: the pod's own.")
	flags.StringVar(&o.DefaultReport, "default-report", v1alpha1.DefaultReportName, "The report to create at the start. Empty for none.")
	flags.StringVar(&o.Pods.Namespace, "apiserver-namespace", "", "The namespace of the kube-apiserver pods. Default: kube-system or OpenShift's.")
	flags.StringVar(&o.Pods.Labels, "apiserver-selector", "", "A label selector for the kube-apiserver pods. Default: the labels of kubeadm, kOps, Talos and OpenShift.")
	flags.StringVar(&o.Pods.Container, "apiserver-container", "", "The container in those pods. Default: kube-apiserver.")
	flags.BoolVar(&o.Probes, "probe-webhooks", true, "Verify webhooks with a TLS handshake to their Service's ClusterIP.")
	flags.BoolVar(&o.Reviews, "review-webhooks", true, "Send a dry-run review of a made-up object to a webhook, where a handshake is not proof enough.")
	flags.BoolVar(&o.EndpointProbes, "probe-endpoints", true, "Connect to the endpoint addresses of webhooks and of kube-apiserver, to check each replica.")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "Elect a leader among replicas. A leader that loses its lease in an outage exits.")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8443", "The address of /metrics, or 0 for none.")
	flags.BoolVar(&o.MetricsSecure, "metrics-secure", true, "Serve /metrics over HTTPS, to callers that may get that path on the apiserver.")
	flags.StringVar(&o.MetricsCertDir, "metrics-cert-dir", "", "A folder with tls.crt and tls.key for /metrics. Default: a self-signed certificate.")
	flags.StringVar(&o.HealthAddress, "health-probe-bind-address", ":8081", "The address of /healthz and /readyz, or 0 for none.")
	flags.IntVar(&o.Verbosity, "v", 0, fmt.Sprintf("Log verbosity, from 0 to %d. At 1, the log says why each verdict changed.", maxVerbosity))
}

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Complete fills in the defaults that depend on the pod, and checks the flags.
func (o *Options) Complete() error {
	if o.Verbosity < 0 || o.Verbosity > maxVerbosity {
		return fmt.Errorf("-v is %d, and must be from 0 to %d", o.Verbosity, maxVerbosity)
	}
	fromPod, _ := os.ReadFile(podNamespaceFile) // It is missing outside a pod.
	o.Namespace = cmp.Or(o.Namespace, os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(fromPod)))
	if o.Namespace == "" {
		return errors.New("outside a pod, --namespace must say where to keep the checkpoint")
	}
	if _, err := labels.Parse(o.Pods.Labels); err != nil {
		return fmt.Errorf("--apiserver-selector: %w", err)
	}
	if problems := validation.IsDNS1123Subdomain(o.DefaultReport); o.DefaultReport != "" && len(problems) > 0 {
		return fmt.Errorf("--default-report: %s", problems[0])
	}
	// controller-runtime would fall back to a self-signed certificate without a word.
	if _, err := os.Stat(filepath.Join(o.MetricsCertDir, "tls.crt")); o.MetricsCertDir != "" && err != nil {
		return fmt.Errorf("--metrics-cert-dir: %w", err)
	}
	return nil
}
