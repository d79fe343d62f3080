package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/present/finding"
)

const (
	// contextAnnotation names a cluster within its recording.
	contextAnnotation = "bootreport.dev/context"
	// kubeContextAnnotation is its context in the kubeconfig. That differs for the second cluster of one context.
	kubeContextAnnotation = "bootreport.dev/kube-context"
	// leftoverAnnotation marks a cluster that is shown and checked only if --context names it.
	leftoverAnnotation = "bootreport.dev/leftover"
)

func contextOf(report *v1alpha1.ClusterBootstrapReport) string {
	return report.Annotations[contextAnnotation]
}

func kubeContextOf(report *v1alpha1.ClusterBootstrapReport) string {
	return cmp.Or(report.Annotations[kubeContextAnnotation], contextOf(report))
}

func contextsOf(reports []*v1alpha1.ClusterBootstrapReport) (names []string) {
	for _, report := range reports {
		names = append(names, contextOf(report))
	}
	return names
}

var servicesResource = corev1.SchemeGroupVersion.WithResource("services")

// recording is one cluster's. One goroutine at a time updates it, and others read only what never changes or is atomic.
type recording struct {
	recorder *recorder
	name     string
	context  string
	cluster  types.UID
	config   *rest.Config
	observer *observer.Observer
	stop     context.CancelFunc

	// silent is true while the cluster does not answer, and replaced once another has answered at its address.
	silent, replaced atomic.Bool
	kept             atomic.Pointer[keptRecording]
	// successor is the latest cluster that was first seen when this one no longer answered. It is nil once this one answers again.
	successor atomic.Pointer[recording]
	// before is the status from before the command started. It is nil if the cluster was not read by then.
	before *v1alpha1.ClusterBootstrapReportStatus

	// startedInCluster is when the command started, on the cluster's clock. It is zero until the cluster has shown its clock.
	startedInCluster time.Time
	clusterCreatedAt time.Time
	// answeredAt is when it last answered, on its own clock.
	answeredAt time.Time

	report  *v1alpha1.ClusterBootstrapReport
	quotes  map[string]string
	objects []runtime.Object
	// skips is the number of skipped calls for which the objects were listed, at listedAt.
	skips    int64
	listedAt time.Time
	// listedUntil is the time, on the cluster's clock, up to which that list is complete.
	listedUntil time.Time
	notices     rootNotices
}

// keptRecording is what there is to show if the cluster or this process ends now.
type keptRecording struct {
	report *v1alpha1.ClusterBootstrapReport
	// quotes are for the terminal, and are not saved.
	quotes  map[string]string
	objects []runtime.Object
}

func (r *recorder) startRecording(ctx context.Context, config *rest.Config, identity *metav1.PartialObjectMetadata, name string) (*recording, error) {
	o, err := observer.New(config, r.live.opts)
	if err != nil {
		return nil, err
	}
	c := &recording{
		recorder: r, name: r.freeName(name), context: name, cluster: identity.UID, config: config, observer: o, report: defaultQuestion().report,
		clusterCreatedAt: identity.CreationTimestamp.Time, answeredAt: o.ClusterTime(), notices: rootNotices{out: r.stderr},
	}
	ctx, c.stop = context.WithCancel(ctx)
	go func() { _ = o.Run(ctx) }() // It ends only with ctx.
	c.judge(evidence.Resync{})
	c.keep(false)
	return c, nil
}

// awaitFirstLook lets the command wait for what it will change: a rollout or a failed call shows only as a difference.
func (r *recording) awaitFirstLook(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstLookTimeout)
	defer cancel()
	r.observer.AwaitWorkloads(ctx)
	r.observer.ResyncExceptInstalls(ctx, webhookhealth.All)
	if r.recorder.command.state().StartedAt.IsZero() {
		r.judge(evidence.Resync{})
		r.before = r.report.Status.DeepCopy()
	}
}

// isLeftover is true of a cluster that the command only cleared away, to go on with another that was recorded to the end.
func (r *recording) isLeftover() bool {
	next, existed := r.successor.Load(), r.before != nil || r.report.Spec.Since != nil
	return existed && next != nil && !next.silent.Load() && !r.failedDuringCommand()
}

// failedDuringCommand passes over what was already wrong before the command.
func (r *recording) failedDuringCommand() bool {
	now, before := &r.report.Status, cmp.Or(r.before, &v1alpha1.ClusterBootstrapReportStatus{})
	isNewRoot := func(s v1alpha1.Stuck) bool {
		return !slices.ContainsFunc(before.Stuck, func(old v1alpha1.Stuck) bool { return old.Root == s.Root })
	}
	return now.Summary.WebhookGaps > 0 || now.Summary.FailedOpenWebhookCalls > 0 || now.Summary.EtcdEpisodes > 0 ||
		len(now.WebhookDowntime) > len(before.WebhookDowntime) || slices.ContainsFunc(now.Stuck, isNewRoot) ||
		(meta.IsStatusConditionFalse(now.Conditions, v1alpha1.ConditionReady) && !meta.IsStatusConditionFalse(before.Conditions, v1alpha1.ConditionReady))
}

// since leaves out what happened before the command. It is nil for a cluster that the command created.
func (r *recording) since() *metav1.Time {
	started, known := r.observer.OnClusterClock(r.recorder.startedAt)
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

func (r *recording) judge(resync evidence.Resync) {
	in := status.Live(r.observer.Snapshot(), time.Now())
	r.report.Spec.Since, r.report.Spec.ReadyWhen = r.since(), r.recorder.live.readyWhen(in.Cluster)
	in.Spec, in.Resync = r.report.Spec, resync
	clusterNow, _ := r.observer.OnClusterClock(in.Now)
	in.Command, in.Steps = r.recorder.command.onClock(clusterNow.Sub(in.Now))
	if !r.recorder.command.state().StartedAt.IsZero() {
		// The first scrape comes after since. What it finds is still known to be older than the command.
		history := *in.History
		history.Counted.Failures = slices.DeleteFunc(slices.Clone(history.Counted.Failures), func(f ledger.CountedFailures) bool {
			return f.FirstScrape && f.To.Before(in.Command.StartedAt.Time)
		})
		in.History = &history
	}
	result := status.Evaluate(in)
	r.report.Status, r.quotes = result.Status, result.Quotes
	r.report.Annotations = map[string]string{finding.RecordedAnnotation: r.observer.ClusterTime().Format(time.RFC3339), contextAnnotation: r.name}
	if r.context != r.name {
		r.report.Annotations[kubeContextAnnotation] = r.context
	}
}

// keep publishes the report. Only a finished recording of a cluster that is still there can say that all is well.
func (r *recording) keep(finished bool) {
	report, at := r.report.DeepCopy(), r.answeredAt.Format(time.RFC3339)
	switch {
	case r.silent.Load():
		report = outOfDate(report, v1alpha1.ReasonClusterGone, fmt.Sprintf(
			"Cluster %s went away: it last answered at %s. If the command deletes it, do that after record has ended. Otherwise read kube-apiserver's log.", r.name, at))
	case !finished:
		report = outOfDate(report, v1alpha1.ReasonRecordingUnfinished, fmt.Sprintf(
			"The recording ends at %s, while the command was still running. Let record run to its end.", at))
	}
	r.kept.Store(&keptRecording{report, r.quotes, r.objects})
}

// keepCurrent takes the present again and again, in case the cluster or this process does not live to the end.
func (r *recording) keepCurrent(ctx context.Context) {
	const listPause = 10 * time.Second
	for pause(ctx, savePause) && !r.replaced.Load() {
		asking, cancel := context.WithTimeout(ctx, answerTimeout)
		err := r.ask(asking)
		cancel()
		if ctx.Err() != nil {
			return
		}
		if r.noteAnswer(err) {
			r.judge(evidence.Resync{})
			r.notices.see(&r.report.Status, time.Now(), r.observer.ClusterTime())
			if time.Since(r.listedAt) > listPause {
				listing, cancel := context.WithTimeout(ctx, listPause)
				r.listObjects(listing)
				cancel()
			}
		}
		r.keep(false)
	}
}

var errReplaced = errors.New("another cluster has taken its place")

// ask returns nil if the same cluster answers.
func (r *recording) ask(ctx context.Context) error {
	if r.replaced.Load() {
		return errReplaced
	}
	identity, err := identify(ctx, r.config)
	if err == nil && identity.UID != r.cluster {
		r.replaced.Store(true)
		r.stop() // The observer would take the new cluster's objects and logs for this one's.
		return errReplaced
	}
	return err
}

// noteAnswer reports whether the cluster is still there. If not, its history is whole until then, but the conditions and the
// roots stay as they were: they must not blame the sources for the cluster's end.
func (r *recording) noteAnswer(err error) bool {
	if r.silent.Store(err != nil); err == nil {
		r.answeredAt = r.observer.ClusterTime()
		r.successor.Store(nil)
		return true
	}
	last, quotes := r.report.Status, r.quotes
	r.judge(evidence.Resync{})
	r.report.Status.Conditions, r.report.Status.Stuck, r.report.Status.Omitted.Stuck = last.Conditions, last.Stuck, last.Omitted.Stuck
	r.quotes = quotes
	return false
}

func (r *recording) lookForTheLastTime(ctx context.Context) {
	if r.noteAnswer(r.ask(ctx)) {
		r.judge(r.observer.Resync(ctx, webhookhealth.All))
		r.listObjects(ctx)
	}
	r.keep(true)
}

// listObjects keeps the metadata of the objects that may have skipped a webhook.
func (r *recording) listObjects(ctx context.Context) {
	judged := &r.report.Status
	skips := judged.Summary.FailedOpenWebhookCalls + int64(len(judged.WebhookDowntime))
	// Where no log counts the calls, one downtime stands for any number of them.
	downSinceListing := slices.ContainsFunc(judged.WebhookDowntime, func(d v1alpha1.WebhookDowntime) bool {
		return d.To == nil || d.To.After(r.listedUntil)
	})
	if r.recorder.path == "" || (skips == r.skips && !downSinceListing) {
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
