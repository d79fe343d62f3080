// Package manager wires the operator together.
package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/operator/checkpoint"
	"github.com/bootreport/bootreport/internal/operator/controller"
)

// checkpointName is the one ConfigMap that the shipped Role lets the operator read and update.
const checkpointName = "bootreport-checkpoint"

// Run runs the operator until ctx ends. The options must be complete.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	writes := &observer.Writes{}
	// In a cluster, compressing a list costs the apiserver more time than it saves.
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	o, err := observer.New(config, observer.Options{
		Pods: opts.Pods, Probes: opts.Probes, Reviews: opts.Reviews, EndpointProbes: opts.EndpointProbes, Writes: writes,
	})
	if err != nil {
		return err
	}
	config.Wrap(writes.Wrap)

	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return err
	}
	metrics := metricsserver.Options{BindAddress: opts.MetricsAddress, SecureServing: opts.MetricsSecure, CertDir: opts.MetricsCertDir}
	if opts.MetricsSecure {
		metrics.FilterProvider = requireAuthorization
	}
	mgr, err := ctrlmanager.New(config, ctrlmanager.Options{
		Scheme:                        scheme,
		MapperProvider:                reportMapper,
		Metrics:                       metrics,
		HealthProbeBindAddress:        opts.HealthAddress,
		LeaderElection:                opts.LeaderElect,
		LeaderElectionID:              "bootreport",
		LeaderElectionNamespace:       opts.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	// Neither probe asks the apiserver: a restart would not fix it, and would lose what is not saved yet.
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	core, err := typedcorev1.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	err = controller.Setup(mgr, controller.Options{
		Clock: clock.RealClock{}, Observer: o, DefaultReport: opts.DefaultReport,
		Checkpoint: checkpoint.NewStore(core, opts.Namespace, checkpointName),
	})
	if err != nil {
		return fmt.Errorf("setting up the controller: %w", err)
	}
	return mgr.Start(ctx)
}

// reportMapper knows the one kind that the manager's client handles, so that starting needs no discovery, which fails
// while an APIService or the apiserver is down.
func reportMapper(*rest.Config, *http.Client) (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind), meta.RESTScopeRoot)
	return mapper, nil
}
