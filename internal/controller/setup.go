package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/checkpoint"
	"github.com/bootreport/bootreport/internal/observer"
)

// Setup adds the reconciler, the observer and its checkpoint to a manager. If defaultReport is not empty, a report of
// that name is created at the start.
func Setup(mgr manager.Manager, o *observer.Observer, store *checkpoint.Store, defaultReport string) error {
	e, b := newEvidence(o, mgr.GetCache()), newBudget()
	registerMetrics(metrics.Registry, e)
	if err := mgr.Add(&keeper{evidence: e, store: store, budget: b}); err != nil {
		return err
	}
	if defaultReport != "" {
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			createReport(ctx, mgr.GetClient(), defaultReport)
			return nil
		})); err != nil {
			return err
		}
	}
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.ClusterBootstrapReport{}).
		WatchesRawSource(e).
		// Giving up on a control plane that is down would end the process in the outage that it is there to record.
		WithOptions(controller.Options{CacheSyncTimeout: 24 * time.Hour}).
		Complete(&Reconciler{
			cache: mgr.GetCache(), direct: mgr.GetAPIReader(), status: mgr.GetClient().Status(),
			recorder: mgr.GetEventRecorder("bootreport"), evidence: e, budget: b, reports: map[string]*progress{},
		})
}

// createReport tries until the report exists. It looks first, because a refused create still calls webhooks.
func createReport(ctx context.Context, c client.Client, name string) {
	_ = wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		object := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			err = client.IgnoreAlreadyExists(c.Create(ctx, object))
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Could not create the default report; trying again", "report", name)
		}
		return err == nil, nil
	})
}
