package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/phrase"
)

// checkRollouts blocks on the webhooks whose present pods may soon be gone, so that their answers prove nothing.
func (v *visit) checkRollouts(ctx context.Context, guards []*guard) (Outcome, error) {
	var outcome Outcome
	for _, g := range guards {
		if g.pods.unread != nil {
			outcome.block(g.lacksRights("its replicas cannot be seen", g.pods.unread))
			continue
		}
		workloads, starting, err := workloadsBehind(ctx, v.read, g.pods.Selection, false)
		if err != nil && !apierrors.IsForbidden(err) {
			return Outcome{}, err
		}
		if err != nil {
			outcome.block(g.lacksRights("a rollout behind it cannot be seen", err))
		}
		for _, w := range workloads {
			switch {
			case w.Steady.Cause == v1alpha1.WaitCrashLoop:
				outcome.block(Blocker{Subject: g.subject(), Problem: w.String() + " is in a crash loop", Advice: troubleOf(w, w.Steady)})
			case w.RollingOut:
				outcome.block(Blocker{Subject: g.subject(), Problem: w.String() + " is being rolled out, and its new pods may not work",
					Advice: cmp.Or(v.explainPods(ctx, g), troubleOf(w, w.Now))})
			case starting[w.String()]:
				outcome.block(Blocker{Outlook: Unverifiable, Subject: g.subject(), Problem: w.String() + " has pods that have yet to become ready",
					Advice: cmp.Or(v.explainPods(ctx, g), troubleOf(w, w.Now))})
			}
		}
	}
	return outcome, nil
}

// lacksRights names all the rights that the check of a webhook's pods takes, so that one request for them is enough.
func (g *guard) lacksRights(problem string, err error) Blocker {
	return Blocker{Outlook: Unverifiable, Subject: g.subject(), Problem: problem + ": " + describe(err),
		Advice: fmt.Sprintf("In namespace %s, ask for get on services; list on endpointslices, pods, deployments, statefulsets and daemonsets; "+
			"and create on pods/portforward.", g.pods.Namespace)}
}

func troubleOf(w *workload.Workload, condition workload.Condition) string {
	return phrase.Unready(w.String(), condition.Fails, condition.Cause, condition.Detail) + "."
}

// podTrouble is why the pods of a Service were not ready at some time, or empty.
type podTrouble struct {
	text   string
	readAt time.Time
}

// podTroubleLife spaces out the reads, which only explain.
const podTroubleLife = 3 * time.Second

// explainPods returns why a webhook's pods are not ready, or "". What cannot be read within a second is left out.
func (v *visit) explainPods(ctx context.Context, g *guard) string {
	if known := v.connection.podTroubles[g.Service]; time.Since(known.readAt) < podTroubleLife {
		return known.text
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	workloads, _, _ := workloadsBehind(ctx, v.connection.read, g.pods.Selection, true)
	trouble := podTrouble{readAt: time.Now()}
	if worst := workload.Worst(workloads); worst != nil {
		trouble.text = troubleOf(worst, worst.Now)
	}
	v.connection.podTroubles[g.Service] = trouble
	return trouble.text
}

// reader decodes what is at a path.
type reader func(ctx context.Context, path string, into any) error

// workloadsBehind returns what the lists that could be read show, and the error of one that could not. starting
// names the Deployments whose rollout has no pod left to replace. Those do not count as RollingOut.
func workloadsBehind(ctx context.Context, read reader, pods workload.Selection, withEvents bool,
) (workloads []*workload.Workload, starting map[string]bool, err error) {
	if len(pods.Selector) == 0 && len(pods.Pods) == 0 {
		return nil, nil, nil
	}
	core, apps := "/api/v1/namespaces/"+pods.Namespace, "/apis/apps/v1/namespaces/"+pods.Namespace
	query := url.Values{"labelSelector": {pods.Selector.String()}}

	starting = map[string]bool{}
	keepDeployment := func(d *appsv1.Deployment) workload.Object {
		kept := workload.KeepDeployment(d)
		if owner, ok := kept.(*workload.Owner); ok && owner.RollingOut && servesCurrentTemplate(d) {
			// The recorder looks for a crash loop only outside a rollout.
			owner.RollingOut, starting["Deployment/"+d.Namespace+"/"+d.Name] = false, true
		}
		return kept
	}

	// The lists are read side by side, so that a distant apiserver or one slow list does not use up the time of the others.
	var lists [5][]workload.Object
	var errs [5]error
	var reading sync.WaitGroup
	reading.Go(func() { lists[0], errs[0] = listOf(ctx, read, apps+"/deployments", keepDeployment) })
	reading.Go(func() { lists[1], errs[1] = listOf(ctx, read, apps+"/statefulsets", workload.KeepStatefulSet) })
	reading.Go(func() { lists[2], errs[2] = listOf(ctx, read, apps+"/daemonsets", workload.KeepDaemonSet) })
	reading.Go(func() { lists[3], errs[3] = listOf(ctx, read, core+"/pods?"+query.Encode(), workload.KeepPod) })
	if withEvents {
		reading.Go(func() { lists[4], errs[4] = listOf(ctx, read, core+"/events", workload.KeepEvent) })
	}
	reading.Wait()

	recorder, now := workload.NewRecorder(), time.Now()
	for _, object := range slices.Concat(lists[:]...) {
		recorder.Set(object, now)
	}
	recorder.Step(now, workload.ListedAll)
	return recorder.Behind(pods), starting, cmp.Or(errs[:]...)
}

// servesCurrentTemplate reports whether the pods that answer now are those that will stay.
func servesCurrentTemplate(d *appsv1.Deployment) bool {
	s := &d.Status
	return s.ObservedGeneration == d.Generation && s.UpdatedReplicas == s.Replicas && s.ReadyReplicas > 0
}

func listOf[T any](ctx context.Context, read reader, path string, keep func(*T) workload.Object) ([]workload.Object, error) {
	var list struct {
		Items []T `json:"items"`
	}
	if err := read(ctx, path, &list); err != nil {
		return nil, err
	}
	objects := make([]workload.Object, len(list.Items))
	for i := range list.Items {
		objects[i] = keep(&list.Items[i])
	}
	return objects, nil
}
