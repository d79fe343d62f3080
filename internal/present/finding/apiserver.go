package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// crashes gives one finding for each apiserver and kind of crash, so that a crash loop is told once.
func (h history) crashes() []Finding {
	crashed := slices.DeleteFunc(slices.Clone(h.APIServers), func(s v1alpha1.APIServer) bool { return s.CrashedAt == nil })
	var findings []Finding
	for _, all := range groupBy(crashed, func(s v1alpha1.APIServer) [2]string { return [2]string{s.Name, phrase.CrashOf(s).Title} }) {
		server := all[0]
		crash, last := phrase.CrashOf(server), all[len(all)-1].CrashedAt
		f := Finding{
			Topic: APIServer, Severity: Warning, From: server.CrashedAt.Time, To: last.Time, weight: float64(len(all)),
			Title: ServerLabel(server.Name) + " " + crash.Title,
			Steps: Advise(crash.Remedy),
		}
		if len(all) > 1 {
			f.Title += fmt.Sprintf(", %d times", len(all))
		}
		ending := "An apiserver served afterwards."
		if !slices.ContainsFunc(h.APIServers, func(next v1alpha1.APIServer) bool { return last.Before(next.ServingAt) }) {
			f.Severity, ending = Critical, "Nothing shows that it served afterwards."
		}
		f.Evidence = fmt.Sprintf("At %s. %s", h.clock.When(f.From, f.To), ending)
		findings = append(findings, f)
	}
	return findings
}

// restarts are the starts of an apiserver that had run before, and is not known to have crashed.
func (h history) restarts() []Finding {
	var findings []Finding
	for i, server := range h.APIServers {
		old, ranBefore := predecessor(h.APIServers[:i], server)
		if !ranBefore || old.CrashedAt != nil {
			continue
		}
		start := server.StartedAt.Time
		f := Finding{
			Topic: APIServer, Severity: Warning, From: start, To: start,
			Title:    ServerLabel(server.Name) + " restarted with no shutdown in the log",
			Evidence: fmt.Sprintf("It started again at %s. It may have crashed or been killed, or the end of its log is lost.", h.clock.When(start, start)),
			Steps:    Advise("Look at the container's last state, or in the node's journal, for an OOM kill or a failed liveness probe."),
		}
		if old.StoppedAt != nil {
			f.Severity, f.From = Notice, old.StoppedAt.Time
			f.Title = ServerLabel(old.Name) + " was restarted"
			f.Evidence = fmt.Sprintf("It began to shut down at %s", h.clock.When(f.From, f.From))
			f.Steps = Advise("If a changed manifest caused it, set those flags before the first start. Otherwise check its liveness probe.")
			if isService(old) {
				f.Steps = Advise("If a change of its configuration caused it, make that before the first start. Otherwise the journal shows who restarted the service.")
			}
			if server.ServingAt != nil {
				f.To = server.ServingAt.Time
				f.Evidence += fmt.Sprintf(" and served again %s later", phrase.Duration(f.To.Sub(f.From)))
			}
			f.Evidence += "."
		}
		findings = append(findings, f)
	}
	return findings
}

// predecessor is the process that a server took over from: the last of its name, or else the last to stop if all had
// stopped. Saved logs of one apiserver can go by different names.
func predecessor(earlier []v1alpha1.APIServer, server v1alpha1.APIServer) (last v1alpha1.APIServer, found bool) {
	if server.StartedAt == nil || len(earlier) == 0 {
		return last, false
	}
	for _, old := range slices.Backward(earlier) {
		if old.Name == server.Name {
			return old, true
		}
	}
	if slices.ContainsFunc(earlier, func(old v1alpha1.APIServer) bool { return !endOf(old).Before(server.StartedAt) }) {
		return last, false
	}
	return slices.MaxFunc(earlier, func(a, b v1alpha1.APIServer) int { return endOf(a).Compare(endOf(b).Time) }), true
}

// isService reports whether an apiserver is of a distribution that runs it under systemd, with no manifest and no probe.
func isService(server v1alpha1.APIServer) bool {
	return slices.ContainsFunc([]string{"k3s", "k0s", "microk8s", "microshift"}, func(distribution string) bool {
		return strings.Contains(server.Name, distribution) || strings.Contains(server.Version, distribution)
	})
}

func endOf(server v1alpha1.APIServer) *metav1.MicroTime {
	return cmp.Or(server.StoppedAt, server.CrashedAt)
}

// ServerLabel says that a name is an apiserver's, which a name taken from a file may not.
func ServerLabel(name string) string {
	if strings.Contains(name, "apiserver") {
		return name
	}
	return "apiserver " + name
}
