package kubetext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bootreport/bootreport/internal/history/workload"
)

var (
	podHeading  = []string{"NAME", "READY", "STATUS", "RESTARTS", "AGE"}
	nodeHeading = []string{"NAME", "STATUS", "ROLES", "AGE", "VERSION"}
)

func isHeading(words, heading []string) bool {
	if words[0] == "NAMESPACE" {
		words = words[1:]
	}
	return slices.Equal(words[:min(len(words), len(heading))], heading)
}

var readyCount = regexp.MustCompile(`^(\d+)/(\d+)$`)

// podRow reads a row of kubectl get pods.
func podRow(r row) (pod workload.PodRow, ok bool) {
	if len(r) > 2 && readyCount.MatchString(r[2]) {
		pod.Namespace = r.next()
	}
	pod.Name = strings.TrimPrefix(r.next(), "pod/")
	ready := readyCount.FindStringSubmatch(r.next())
	pod.Status = r.next()
	restarts, err := strconv.ParseInt(r.next(), 10, 32)
	if ready == nil || err != nil || !objectName.MatchString(pod.Name) || count(pod.Status) > 0 || pod.Status == "0" {
		return pod, false // The rows of Deployments have a number where those of pods have a status.
	}
	pod.AllReady, pod.Restarts = ready[1] == ready[2], int32(restarts)
	if strings.HasPrefix(r.peek(), "(") { // As in "3 (2m ago)".
		r.next()
		r.next()
	}
	pod.Age, ok = parseAge(r.next())
	return pod, ok
}

// nodeStatus leaves out a node that is cordoned and not ready: it is being replaced or restarted on purpose.
var nodeStatus = regexp.MustCompile(`^(?:Ready(?:,SchedulingDisabled)?|NotReady)$`)

// nodeRow reads a row of kubectl get nodes.
func nodeRow(r row) (node workload.NodeRow, ok bool) {
	node.Name = strings.TrimPrefix(r.next(), "node/")
	status, _ := r.next(), r.next()
	node.IsReady = status != "NotReady"
	node.Age, ok = parseAge(r.next())
	return node, ok && objectName.MatchString(node.Name) && nodeStatus.MatchString(status)
}
