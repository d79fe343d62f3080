package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/observer"
)

const (
	createRetry = 2 * time.Second
	// podSearch is how long the default report waits for a kube-apiserver pod. A kubelet publishes it a little late.
	podSearch = 10 * time.Second
)

// createOverview tries until the default report exists. It looks first, because a refused create still calls webhooks.
func createOverview(ctx context.Context, c client.Client, o *observer.Observer, name string) {
	_ = wait.PollUntilContextCancel(ctx, createRetry, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, podSearch+writeTimeout)
		defer cancel()
		object := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, podSearch, true, func(context.Context) (bool, error) {
				return len(o.Snapshot().Cluster.ControlPlane.APIServers) > 0, nil
			})
			object.Spec.ReadyWhen = status.OverviewGates(&o.Snapshot().Cluster)
			err = client.IgnoreAlreadyExists(c.Create(ctx, object))
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Could not create the default report; trying again", "report", name)
		}
		return err == nil, nil
	})
}
