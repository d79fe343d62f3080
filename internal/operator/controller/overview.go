package controller

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/observer"
)

const (
	createRetry = 2 * time.Second
	// searchTime is how long the default report waits for a kube-apiserver pod, and for the permission to read workloads. A
	// kubelet publishes that pod a little late, and a role may be applied after the operator.
	searchTime, searchPoll = 10 * time.Second, 50 * time.Millisecond
)

// createOverview tries until the default report exists. It looks first, because a refused create still calls webhooks.
func createOverview(ctx context.Context, c client.Client, o *observer.Observer, name string) {
	// No spec is ever changed, so it must not be written before the observer has tried to read.
	_ = wait.PollUntilContextCancel(ctx, searchPoll, true, func(context.Context) (bool, error) {
		return !o.Snapshot().Cluster.Health[evidence.Workloads].Starting(), nil
	})
	_ = wait.PollUntilContextCancel(ctx, createRetry, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, searchTime+writeTimeout)
		defer cancel()
		object := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			object.Spec.ReadyWhen = overviewGates(ctx, o)
			err = client.IgnoreAlreadyExists(c.Create(ctx, object))
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Could not create the default report; trying again", "report", name)
		}
		return err == nil, nil
	})
}

// overviewGates leaves out the conditions that could never be True on this cluster.
func overviewGates(ctx context.Context, o *observer.Observer) []string {
	_ = wait.PollUntilContextTimeout(ctx, searchPoll, searchTime, true, func(context.Context) (bool, error) {
		cluster := &o.Snapshot().Cluster
		return len(cluster.ControlPlane.APIServers) > 0 && cluster.Health[evidence.Workloads].Working, nil
	})
	cluster := &o.Snapshot().Cluster
	refused := apierrors.IsForbidden(cluster.Health[evidence.Workloads].Err)
	return slices.DeleteFunc(status.OverviewGates(cluster), func(gate string) bool { return refused && gate == v1alpha1.ConditionInstallsHealthy })
}
