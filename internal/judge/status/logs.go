package status

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// OverviewGates returns the readyWhen of a report for which nobody wrote a spec. A hidden control plane is no fault.
func OverviewGates(cluster *evidence.Cluster) []string {
	hidden := cluster.Health[evidence.Logs].Working && len(cluster.ControlPlane.APIServers) == 0
	return slices.DeleteFunc(v1alpha1.Gates(), func(gate string) bool { return hidden && gate == v1alpha1.ConditionLogsAvailable })
}

func (e *evaluation) logsAvailable() verdict {
	if v, lacks := e.lacking(v1alpha1.ConditionLogsAvailable); lacks {
		return v
	}
	if e.Cluster != nil {
		return e.sources[evidence.Logs].verdict
	}
	return e.savedLogsAvailable()
}

func (e *evaluation) logsSource() source {
	plane := &e.Cluster.ControlPlane
	switch health := e.Cluster.Health[evidence.Logs]; {
	case apierrors.IsForbidden(health.Err):
		return forbiddenLog(plane.Namespace)
	case health.Err != nil:
		return source{unavailable, conditionFalse(v1alpha1.ReasonLogUnreadable, "The operator %v.", health.Err)}
	case health.Starting():
		return source{starting, conditionUnknown(v1alpha1.ReasonCatchingUp, "Looking for kube-apiserver pods.")}
	}

	// An apiserver that is off serves no request, so its log hides nothing. But some other one must be serving.
	othersServe := len(followedPods(plane.APIServers)) > 0
	var followed, behind, off []string
	for _, pod := range plane.APIServers {
		switch {
		case pod.Log.Working:
			followed = append(followed, pod.Name)
		case pod.Stopped:
		case pod.IsOff() && othersServe:
			off = append(off, pod.Name)
		case pod.Log.Starting():
			behind = append(behind, pod.Name)
		case apierrors.IsForbidden(pod.Log.Err):
			return forbiddenLog(pod.Namespace)
		default:
			return source{unavailable, conditionFalse(v1alpha1.ReasonLogUnreadable,
				"Cannot read the log of pod %s/%s: %v. Check its kubelet, or delete the Node if it is gone for good.", pod.Namespace, pod.Name, pod.Log.Err)}
		}
	}
	switch err := e.Resync.Errors[evidence.Logs]; {
	case len(behind) > 0:
		return source{starting, conditionUnknown(v1alpha1.ReasonCatchingUp, "Reading the log of %s.", strings.Join(behind, ", "))}
	case len(followed) == 0:
		advice := "On a managed or hosted control plane, or k3s, leave LogsAvailable out of spec.readyWhen."
		if !slices.Contains(e.Spec.ReadyWhen, v1alpha1.ConditionLogsAvailable) {
			advice = "That is normal on a managed or hosted control plane, and on k3s."
		}
		return source{unavailable, conditionFalse(v1alpha1.ReasonNoAPIServerPods,
			"No running pod in %s has the label %s and a container %s. %s If kube-apiserver does run in this cluster, "+
				"set --apiserver-namespace, --apiserver-selector or --apiserver-container.",
			plane.Namespace, strings.Join(plane.Labels, " or "), plane.Container, advice)}
	case err != nil:
		return source{unconfirmed, conditionUnknown(v1alpha1.ReasonCatchingUp, "Could not confirm that the whole log was read: %v.", err)}
	}
	v := conditionTrue(v1alpha1.ReasonFollowing, "Following the log of %s.", strings.Join(followed, ", "))
	if len(off) > 0 {
		v.message += " Left out, because it is off: " + strings.Join(off, ", ") + "."
	}
	return source{working, v}
}

func forbiddenLog(namespace string) source {
	return source{unavailable, conditionFalse(v1alpha1.ReasonForbidden,
		"Not allowed to read kube-apiserver's log: grant list and watch on pods, and get on pods/log, in %s.", namespace)}
}

// followedPods names the running pods whose logs are being followed.
func followedPods(pods []evidence.Pod) []string {
	var names []string
	for _, pod := range pods {
		if pod.Log.Working && !pod.Stopped {
			names = append(names, pod.Name)
		}
	}
	return names
}

// followedAPIServers names the running apiservers whose logs are known to be read to their end.
func (e *evaluation) followedAPIServers() []string {
	if e.Cluster == nil || e.sources[evidence.Logs].state == unconfirmed {
		return nil
	}
	return followedPods(e.Cluster.ControlPlane.APIServers)
}

// followsEtcd reports whether the logs of all etcd pods are being followed, but for those that are off.
func (e *evaluation) followsEtcd() bool {
	pods := e.Cluster.ControlPlane.Etcd
	return slices.ContainsFunc(pods, func(pod evidence.Pod) bool { return pod.Log.Working }) &&
		!slices.ContainsFunc(pods, func(pod evidence.Pod) bool { return !pod.Log.Working && !pod.IsOff() })
}
