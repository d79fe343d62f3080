package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
)

// clusterReader judges a cluster with the operator's engine, run once from here.
type clusterReader struct {
	cluster cluster
	opts    observer.Options
}

// refuseClusterFlags is for a command that has been given files.
func refuseClusterFlags(cmd *cobra.Command) error {
	for _, flag := range []string{"probe-webhooks", "apiserver-namespace", "apiserver-selector", "apiserver-container"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s is for reading a cluster, not files", flag)
		}
	}
	return nil
}

func (r *clusterReader) addFlags(cmd *cobra.Command) {
	r.addPodFlags(cmd)
	r.opts.PortForward, r.opts.Reviews = true, true
	cmd.Flags().BoolVar(&r.opts.Probes, "probe-webhooks", false, "Probe each webhook at its ClusterIP, and not through pods/portforward; only useful inside the cluster")
}

func (r *clusterReader) addPodFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.opts.Pods.Namespace, "apiserver-namespace", "", "Namespace of the kube-apiserver pods, if they are not found")
	flags.StringVar(&r.opts.Pods.Labels, "apiserver-selector", "", "Label selector of the kube-apiserver pods, if they are not found")
	flags.StringVar(&r.opts.Pods.Container, "apiserver-container", "", "Name of the kube-apiserver container, if it is not found")
}

// readyWhen is for a report with no spec of its own. Someone who has said where the apiserver's pods are is not on a managed
// cluster, so it is a fault if there are none.
func (r *clusterReader) readyWhen(cluster *evidence.Cluster) []string {
	gates := status.OverviewGates(cluster)
	if pods := r.opts.Pods; pods.Namespace+pods.Labels+pods.Container != "" && !slices.Contains(gates, v1alpha1.ConditionLogsAvailable) {
		return slices.Insert(gates, 0, v1alpha1.ConditionLogsAvailable)
	}
	return gates
}

// readOnceTimeout is far more than the largest log takes. After it, what was not read shows in the conditions.
const readOnceTimeout = 3 * time.Minute

// judge looks once. What it may not read shows in the conditions; it fails only if it can read nothing.
func (r *clusterReader) judge(cmd *cobra.Command, q question) (judged answer, err error) {
	if _, err := labels.Parse(r.opts.Pods.Labels); err != nil {
		return judged, fmt.Errorf("--apiserver-selector: %w", err)
	}
	cfg, err := r.cluster.config()
	if err != nil {
		return judged, err
	}
	defer time.AfterFunc(3*time.Second, func() { say(cmd.ErrOrStderr(), "Still reading the cluster at %s", cfg.Host) }).Stop()
	o, err := observer.New(cfg, r.opts)
	if err != nil {
		return judged, err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), readOnceTimeout)
	var running sync.WaitGroup
	running.Go(func() { _ = o.Run(ctx) })
	defer running.Wait()
	defer cancel()

	resync := o.Resync(ctx, webhookhealth.All)
	if err := o.Snapshot().Cluster.Health[evidence.Workloads].Err; err != nil && q.namespace != nil {
		return judged, fmt.Errorf("-n needs to read all namespaces, since a root may be in any of them: %w", err)
	}
	if resync.Errors[evidence.Logs] != nil && resync.Errors[evidence.Objects] != nil {
		return judged, fmt.Errorf("reading the cluster: %w", resync.Errors[evidence.Objects])
	}
	judged, result, err := r.evaluate(o, resync, q, cfg.Host)
	if err != nil {
		return judged, err
	}
	// A handshake does not show whether a handler works, so each webhook that no call has proven gets a review.
	wants := result.Wants
	for _, w := range o.Snapshot().Webhooks {
		if w.SucceededAt.IsZero() && result.Rulings[w.WebhookKey].Judged && judged.report.Spec.Webhooks.Verify == "" {
			wants[w.WebhookKey] = webhookhealth.Want{Review: true}
		}
	}
	if o.AwaitChecks(ctx, wants) {
		judged, _, err = r.evaluate(o, resync, q, cfg.Host)
	}
	return judged, err
}

func (r *clusterReader) evaluate(o *observer.Observer, resync evidence.Resync, q question, host string) (judged answer, result status.Result, err error) {
	// One look cannot say since when a webhook has been down, or when the requests that the metrics count were slow.
	snapshot := *o.Snapshot()
	history := *snapshot.History
	history.Downtime, snapshot.History = nil, &history
	snapshot.Cluster.EtcdSampling = evidence.EtcdSampling{OneLook: true}

	in := status.Live(&snapshot, time.Now())
	if in.Workloads, err = q.narrow(in.Workloads); err != nil {
		return judged, result, err
	}
	judged = q.emptyAnswer(host, r.readyWhen(in.Cluster))
	in.Spec, in.Resync = judged.report.Spec, resync
	result = status.Evaluate(in)
	judged.report.Status, judged.quotes = result.Status, result.Quotes
	return judged, result, nil
}
