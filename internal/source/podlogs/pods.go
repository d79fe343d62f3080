package podlogs

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/kube/mirror"
)

// Selector says where the apiserver pods are. What it leaves empty is found among the usual layouts.
type Selector struct {
	Namespace string
	Labels    string
	Container string
}

const openShift = "openshift-kube-apiserver"

// layout is one place in which distributions put control-plane pods.
type layout struct {
	Selector
	etcd bool
	// optional is true for a guess at another namespace, which the usual RBAC rules do not allow.
	optional bool
	pods     *mirror.Mirror[pod]
	// syncRefused is true if the last sync was refused, which can happen before the mirror's first attempt has ended.
	syncRefused atomic.Bool
}

func layouts(client typedcorev1.PodsGetter, meta metadata.Interface, want Selector, changed func()) []*layout {
	namespace, container := cmp.Or(want.Namespace, "kube-system"), cmp.Or(want.Container, "kube-apiserver")
	all := []*layout{{Selector: Selector{namespace, cmp.Or(want.Labels, "component=kube-apiserver"), container}}}
	if want.Labels == "" {
		all = append(all, &layout{Selector: Selector{namespace, "k8s-app=kube-apiserver", container}})
		if want.Namespace == "" || want.Namespace == openShift {
			all = append(all, &layout{Selector: Selector{openShift, "app=" + openShift, container}, optional: want.Namespace == ""})
		}
	}
	all = append(all, &layout{Selector: Selector{namespace, "component=etcd", "etcd"}, etcd: true})
	for _, l := range all {
		l.pods = mirror.New(client.Pods(l.Namespace), l.keep, mirror.Options{
			Resource: "pods in " + l.Namespace, Selector: l.Labels, PageSize: 50,
			Metadata: meta.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(l.Namespace),
			Changed:  changed,
		})
	}
	return all
}

// guessRetryTime is how long a refused guess is tried again, in case its RBAC rules are still being applied.
const guessRetryTime = time.Minute

func (l *layout) run(ctx context.Context) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timer := time.AfterFunc(guessRetryTime, func() {
		if l.refused(l.pods.Health().Err) {
			giveUp()
		}
	})
	defer timer.Stop()
	l.pods.Run(ctx)
}

func (l *layout) refused(err error) bool { return l.optional && apierrors.IsForbidden(err) }

func (l *layout) sync(ctx context.Context) error {
	if l.refused(l.pods.Health().Err) {
		return nil
	}
	err := l.pods.Sync(ctx)
	l.syncRefused.Store(l.refused(err))
	if l.refused(err) {
		return nil
	}
	return err
}

// pod is what is kept of a control-plane pod.
type pod struct {
	namespace, name, uid string
	// container is empty if the pod has the labels but not the container.
	container string
	etcd      bool
	finished  bool
	// stopped is true if the kubelet says that the container is not running.
	stopped  bool
	notReady bool
	flags    evidence.APIServerFlags
}

func (p pod) key() string { return p.namespace + "/" + p.name + "/" + p.container }

func (l *layout) keep(p *corev1.Pod) pod {
	kept := pod{
		namespace: p.Namespace, name: p.Name, uid: string(p.UID), etcd: l.etcd,
		finished: p.Spec.NodeName == "" || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed,
	}
	if i := slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == l.Container }); i >= 0 {
		kept.container, kept.flags = l.Container, flagsOf(p, &p.Spec.Containers[i])
	}
	kept.notReady = slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == l.Container {
			kept.stopped = status.State.Waiting != nil || status.State.Terminated != nil
		}
	}
	return kept
}
