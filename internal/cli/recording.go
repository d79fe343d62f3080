package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
)

// recordedAnnotation marks the report in a recording, and says when it was made, on the cluster's clock.
const recordedAnnotation = "bootreport.dev/recordedAt"

func isRecording(r *v1alpha1.ClusterBootstrapReport) bool {
	return r.Annotations[recordedAnnotation] != ""
}

var servicesResource = corev1.SchemeGroupVersion.WithResource("services")

// recording is one cluster's. As a file it is a List: the report, and the metadata that skipped needs.
type recording struct {
	cluster  types.UID
	config   *rest.Config
	live     *clusterReader
	observer *observer.Observer
	stop     context.CancelFunc

	// startedAt is when the command started, on our clock. startedInCluster is that moment on the cluster's clock, and
	// is zero until the cluster has shown its clock.
	startedAt, startedInCluster time.Time
	clusterCreatedAt            time.Time

	report *v1alpha1.ClusterBootstrapReport
	// quotes are for the terminal, and are not saved.
	quotes  map[string]string
	objects []runtime.Object
	// skips is the number of skipped calls for which the objects were listed, at listedAt.
	skips    int64
	listedAt time.Time
	// listedUntil is the time, on the cluster's clock, up to which that list is complete.
	listedUntil time.Time
}

func startRecording(ctx context.Context, config *rest.Config, live *clusterReader, identity *metav1.PartialObjectMetadata, startedAt time.Time) (*recording, error) {
	o, err := observer.New(config, live.opts)
	if err != nil {
		return nil, err
	}
	r := &recording{
		cluster: identity.UID, config: config, live: live, observer: o, report: defaultQuestion().report,
		startedAt: startedAt, clusterCreatedAt: identity.CreationTimestamp.Time,
	}
	ctx, r.stop = context.WithCancel(ctx)
	go func() { _ = o.Run(ctx) }() // It ends only with ctx.
	r.judge(status.Live(o.Snapshot(), time.Now()))
	return r, nil
}

// since leaves out what happened before the command. It is nil for a cluster that the command created.
func (r *recording) since() *metav1.Time {
	started, known := r.observer.OnClusterClock(r.startedAt)
	if known {
		// If the cluster's clock is stepped, the earliest reading keeps what was stamped on either side of the step.
		r.startedInCluster = evidence.Earliest(r.startedInCluster, started.Round(0))
		started = r.startedInCluster
	}
	// A creationTimestamp is cut to whole seconds.
	if !r.clusterCreatedAt.Add(time.Second).Before(started) {
		return nil
	}
	return new(metav1.NewTime(started.Truncate(time.Second)))
}

func (r *recording) judge(in status.Input) {
	r.report.Spec.Since, r.report.Spec.ReadyWhen = r.since(), r.live.readyWhen(in.Cluster)
	in.Spec = r.report.Spec
	result := status.Evaluate(in)
	r.report.Status, r.quotes = result.Status, result.Quotes
	r.report.Annotations = map[string]string{recordedAnnotation: r.observer.ClusterTime().Format(time.RFC3339)}
}

// update takes the present, in case the cluster or this process does not live to the end.
func (r *recording) update(ctx context.Context, withObjects bool) {
	r.judge(status.Live(r.observer.Snapshot(), time.Now()))
	const listPause = 10 * time.Second
	if withObjects && time.Since(r.listedAt) > listPause {
		ctx, cancel := context.WithTimeout(ctx, listPause)
		defer cancel()
		r.listObjects(ctx)
	}
}

// lookForTheLastTime reports whether the cluster was still there.
func (r *recording) lookForTheLastTime(ctx context.Context, withObjects bool) bool {
	if identity, err := identify(ctx, r.config); err != nil || identity.UID != r.cluster {
		// The conditions and the roots must not tell of the cluster's end, but the history is whole until then.
		last, quotes := r.report.Status, r.quotes
		r.judge(status.Live(r.observer.Snapshot(), time.Now()))
		r.report.Status.Conditions, r.report.Status.Stuck, r.report.Status.Omitted.Stuck = last.Conditions, last.Stuck, last.Omitted.Stuck
		r.quotes = quotes
		return false
	}
	resync := r.observer.Resync(ctx, webhookhealth.All)
	in := status.Live(r.observer.Snapshot(), time.Now())
	in.Resync = resync
	r.judge(in)
	if withObjects {
		r.listObjects(ctx)
	}
	return true
}

// listObjects keeps the metadata of the objects that may have skipped a webhook.
func (r *recording) listObjects(ctx context.Context) {
	judged := &r.report.Status
	skips := judged.Summary.FailedOpenWebhookCalls + int64(len(judged.WebhookDowntime))
	// Where no log counts the calls, one downtime stands for any number of them.
	downSinceListing := slices.ContainsFunc(judged.WebhookDowntime, func(d v1alpha1.WebhookDowntime) bool {
		return d.To == nil || d.To.After(r.listedUntil)
	})
	if skips == r.skips && !downSinceListing {
		return
	}
	began := r.observer.ClusterTime()
	live, err := inventory.Connect(ctx, r.config)
	if err != nil {
		return // skipped will say that the webhook's configuration is missing.
	}
	e := skipped.Evidence{Inventory: live.Inventory, Status: judged}
	if windows := e.Windows(); len(windows) > 0 {
		live.ReadMetadata(ctx, windows)
	}
	if ctx.Err() == nil {
		r.objects, r.skips, r.listedAt, r.listedUntil = live.Export(), skips, time.Now(), began
	}
}

// write replaces the file in one step, so that it is whole whenever this process is killed.
func (r *recording) write(path string) error {
	list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []runtime.RawExtension{{Object: r.report}}}
	for _, object := range r.objects {
		list.Items = append(list.Items, runtime.RawExtension{Object: object})
	}
	text, err := json.MarshalIndent(list, "", "  ")
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New(path + " is not a regular file")
	}
	partial := path + ".partial"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(partial, append(text, '\n'), 0o644)); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
