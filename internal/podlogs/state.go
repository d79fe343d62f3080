package podlogs

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/report"
)

// State says which logs are being read.
type State struct {
	// Available is the LogsAvailable condition.
	Available report.Verdict
	// APIServers names the running pods whose logs are being followed.
	APIServers []string
	// Etcd is true if there are etcd pods and all their logs are being followed.
	Etcd bool
}

// State returns the present state.
func (f *Follower) State() State {
	var state State
	var etcdPods, etcdFollowed int
	var followed, behind []string
	var unreadable *report.Verdict
	for _, s := range f.running() {
		health := s.healthNow()
		following := health.Worked() && health.Problem() == nil
		switch {
		case s.pod.etcd:
			etcdPods++
			if following {
				etcdFollowed++
			}
		case following:
			if followed = append(followed, s.pod.name); s.judged() {
				state.APIServers = append(state.APIServers, s.pod.name)
			}
		case !s.judged():
		case health.Problem() == nil:
			behind = append(behind, s.pod.name)
		case unreadable == nil:
			unreadable = new(s.unreadable(health.Problem()))
		}
	}
	state.Etcd = etcdPods > 0 && etcdFollowed == etcdPods

	switch unlisted := f.unlisted(); {
	case unlisted != nil:
		state.Available = *unlisted
	case unreadable != nil:
		state.Available = *unreadable
	case len(behind) > 0:
		state.Available = report.CannotTell(v1alpha1.ReasonCatchingUp, "Reading the log of %s.", strings.Join(behind, ", "))
	case len(followed) == 0:
		state.Available = report.Fails(v1alpha1.ReasonNoAPIServerPods, "%s. On a managed cluster or k3s, leave LogsAvailable "+
			"out of spec.readyWhen; otherwise set --apiserver-namespace, --apiserver-selector or --apiserver-container.",
			strings.Replace(f.noPods(), "no", "No", 1))
	default:
		state.Available = report.Holds(v1alpha1.ReasonFollowing, "Following the log of %s.", strings.Join(followed, ", "))
	}
	return state
}

// unlisted returns a verdict if it is not known which pods there are.
func (f *Follower) unlisted() *report.Verdict {
	for _, l := range f.layouts {
		switch err := l.problem(); {
		case err == nil || l.etcd:
		case notListed(err):
			return new(report.CannotTell(v1alpha1.ReasonCatchingUp, "Looking for kube-apiserver pods."))
		case apierrors.IsForbidden(err):
			return new(forbidden(l.Namespace))
		default:
			return new(report.Fails(v1alpha1.ReasonLogUnreadable, "The operator %v.", err))
		}
	}
	return nil
}

func forbidden(namespace string) report.Verdict {
	return report.Fails(v1alpha1.ReasonForbidden,
		"Not allowed to read kube-apiserver's log: grant list and watch on pods, and get on pods/log, in %s.", namespace)
}

func (s *stream) unreadable(err error) report.Verdict {
	if apierrors.IsForbidden(err) {
		return forbidden(s.pod.namespace)
	}
	return report.Fails(v1alpha1.ReasonLogUnreadable, "Cannot read the log of pod %s/%s: %v. Check its kubelet, or delete "+
		"the Node if it is gone for good.", s.pod.namespace, s.pod.name, err)
}

func (f *Follower) noPods() string {
	var labels []string
	for _, l := range f.layouts {
		if !l.etcd && l.Namespace == f.layouts[0].Namespace {
			labels = append(labels, l.Labels)
		}
	}
	return fmt.Sprintf("no running pod in %s has the label %s and a container %s",
		f.layouts[0].Namespace, strings.Join(slices.Compact(labels), " or "), f.layouts[0].Container)
}
