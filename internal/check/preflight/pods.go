package preflight

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// podTrouble is why the pods of a Service were not ready at some time, or empty.
type podTrouble struct {
	text   string
	readAt time.Time
}

// podTroubleLife spaces out the reads, which only explain.
const podTroubleLife = 3 * time.Second

// whyNoEndpoints returns the cause that the pods of a Service show, or "". What the caller may not read is left out.
func (v *visit) whyNoEndpoints(ctx context.Context, service string) string {
	if known := v.connection.podTroubles[service]; time.Since(known.readAt) < podTroubleLife {
		return known.text
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	trouble := podTrouble{v.readPodTrouble(ctx, service), time.Now()}
	v.connection.podTroubles[service] = trouble
	return trouble.text
}

func (v *visit) readPodTrouble(ctx context.Context, serviceName string) string {
	namespace, name, _ := strings.Cut(serviceName, "/")
	core, apps := "/api/v1/namespaces/"+namespace, "/apis/apps/v1/namespaces/"+namespace
	var service corev1.Service
	if v.connection.read(ctx, core+"/services/"+name, &service) != nil || len(service.Spec.Selector) == 0 {
		return ""
	}
	selector := labels.FormatLabels(service.Spec.Selector)

	// The lists are read side by side, so that a distant apiserver or one slow list does not use up the time of the others.
	var lists [5][]workload.Object
	var reading sync.WaitGroup
	reading.Go(func() { lists[0] = listOf(ctx, v.connection, apps+"/deployments", workload.KeepDeployment) })
	reading.Go(func() { lists[1] = listOf(ctx, v.connection, apps+"/statefulsets", workload.KeepStatefulSet) })
	reading.Go(func() { lists[2] = listOf(ctx, v.connection, apps+"/daemonsets", workload.KeepDaemonSet) })
	reading.Go(func() { lists[3] = listOf(ctx, v.connection, core+"/pods?labelSelector="+selector, workload.KeepPod) })
	reading.Go(func() { lists[4] = listOf(ctx, v.connection, core+"/events", workload.KeepEvent) })
	reading.Wait()

	recorder, now := workload.NewRecorder(), time.Now()
	for _, object := range slices.Concat(lists[:]...) {
		recorder.Set(object, now)
	}
	recorder.Step(now, workload.SeesAll)
	if worst := workload.Worst(recorder.Behind(workload.Selection{Namespace: namespace, Selector: service.Spec.Selector})); worst != nil {
		return phrase.Unready(worst.String(), worst.Now.Fails, worst.Now.Cause, worst.Now.Detail) + "."
	}
	return ""
}

// listOf returns nothing for a list that cannot be read.
func listOf[T any](ctx context.Context, c *connection, path string, keep func(*T) workload.Object) []workload.Object {
	var list struct {
		Items []T `json:"items"`
	}
	if c.read(ctx, path, &list) != nil {
		return nil
	}
	objects := make([]workload.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = keep(&list.Items[i])
	}
	return objects
}
