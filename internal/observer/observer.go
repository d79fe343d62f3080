// Package observer gathers all the evidence of one cluster: logs, objects, metrics and probes. The operator, the CLI
// and the envtest helper each run one.
package observer

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/live"
	"github.com/bootreport/bootreport/internal/podlogs"
	"github.com/bootreport/bootreport/internal/report"
)

// Options says what to observe.
type Options struct {
	Pods podlogs.Selector
	// Probes allows TLS handshakes with the ClusterIPs of webhooks.
	Probes bool
	// Writes, if set, tells which failed calls are echoes of our own writes.
	Writes *Writes
}

// Observer holds the evidence of one cluster. It only reads.
type Observer struct {
	logs    *podlogs.Follower
	objects *live.Objects
	monitor *live.Monitor
	sampler *live.Sampler
	writes  *Writes
	clock   serverClock
	changes chan struct{}

	// mu guards the rest. The monitor's lock may be taken under it.
	mu    sync.Mutex
	state State
	lines uint64
	// history is nil after the ledger has changed.
	history *ledger.History
	// installs is the version of the objects that the ledger has taken in, and newest is from the same time.
	installs    uint64
	newest      live.Installs
	lastInstall time.Time
}

// New returns an observer with an empty history.
func New(config *rest.Config, opts Options) (*Observer, error) {
	o := &Observer{writes: opts.Writes, changes: make(chan struct{}, 1), state: State{Ledger: ledger.New()}}
	config = rest.CopyConfig(config)
	config.Wrap(o.clock.wrap)
	clients, err := newClients(config)
	if err != nil {
		return nil, fmt.Errorf("setting up API clients: %w", err)
	}
	o.logs = podlogs.New(clients.Core, clients.Metadata, opts.Pods, (*sink)(o))
	o.objects = live.NewObjects(clients, func() {
		o.monitor.Wake()
		o.changed()
	})
	o.monitor = live.NewMonitor(o.objects, opts.Probes, o.changed)
	o.sampler = live.NewSampler(clients.Core.RESTClient(), o.takeSample, o.changed)
	return o, nil
}

func newClients(config *rest.Config) (c live.Clients, err error) {
	// The apiserver's own fairness limits us. A client's timeout would cut every stream short.
	config.QPS, config.Timeout, config.WarningHandler = -1, 0, rest.NoWarnings{}
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+", */*"
	var client *http.Client
	if client, err = rest.HTTPClientFor(config); err != nil {
		return c, err
	}
	if c.Core, err = coreclient.NewForConfigAndClient(config, client); err != nil {
		return c, err
	}
	if c.Discovery, err = discoveryclient.NewForConfigAndClient(config, client); err != nil {
		return c, err
	}
	if c.Admission, err = admissionclient.NewForConfigAndClient(config, client); err != nil {
		return c, err
	}
	if c.Extensions, err = apiextensionsclient.NewForConfigAndClient(config, client); err != nil {
		return c, err
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return c, err
	}
	c.Metadata, err = metadata.NewForConfigAndClient(config, client)
	return c, err
}

// Run gathers evidence until ctx ends.
func (o *Observer) Run(ctx context.Context) error {
	var running sync.WaitGroup
	for _, run := range []func(context.Context){o.logs.Run, o.objects.Run, o.monitor.Run, o.sampler.Run} {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
	return nil
}

// Changes gives a token whenever View may have changed. It is for one receiver.
func (o *Observer) Changes() <-chan struct{} { return o.changes }

func (o *Observer) changed() {
	select {
	case o.changes <- struct{}{}:
	default:
	}
}

// Status judges the evidence as it is now.
func (o *Observer) Status(spec v1alpha1.ClusterBootstrapReportSpec) v1alpha1.ClusterBootstrapReportStatus {
	return o.View().status(spec)
}

func (v View) status(spec v1alpha1.ClusterBootstrapReportSpec) v1alpha1.ClusterBootstrapReportStatus {
	return report.Evaluate(report.Input{History: v.History, Cluster: &v.Cluster, Spec: spec, Now: time.Now()}).Status
}

// Snapshot reads a cluster once. What it may not read shows in the conditions; it fails only if it can read nothing.
func Snapshot(ctx context.Context, config *rest.Config, opts Options, spec v1alpha1.ClusterBootstrapReportSpec,
) (v1alpha1.ClusterBootstrapReportStatus, error) {
	o, err := New(config, opts)
	if err != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = o.Run(ctx) })
	defer running.Wait()
	defer cancel()

	reading := o.Read(ctx)
	if reading.Logs != nil && reading.Objects != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, fmt.Errorf("reading the cluster: %w", reading.Objects)
	}
	view := o.View()
	view.Doubt(reading)
	// One scrape is only a baseline: it cannot say when the requests that it counts were slow.
	view.Cluster.MetricsProblem = "the apiserver's metrics need the operator to sample them over time"
	return view.status(spec), nil
}
