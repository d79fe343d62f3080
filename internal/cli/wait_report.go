package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// An idle operator writes nothing, so it looks the same as a dead one. After silentAfter, wait says that it may be dead.
const silentAfter = time.Minute

// reportWait is one wait for a report.
type reportWait struct {
	name string
	// request is the value that --fresh gives to the requestedAt annotation. It is empty without that flag.
	request string
	out     narrator

	last reportState
	// statusSeenAt is when the status of last was first seen. statusUpdated is true once a status has replaced another.
	statusSeenAt  time.Time
	statusUpdated bool
	// operatorIsDown is true from when the operator is seen to be down until it is seen to run.
	operatorIsDown bool
}

func waitForReport(cmd *cobra.Command, cluster cluster, reports reports, name string, flags waitFlags) error {
	ctx, cancel := flags.withTimeout(cmd.Context())
	defer cancel()
	w := &reportWait{
		name: name,
		out:  narrator{out: cmd.OutOrStdout(), began: time.Now()},
		last: reportState{err: errors.New("the apiserver did not answer")},
	}
	if flags.fresh {
		// The random part keeps the value new on a machine whose clock stands still or goes back.
		w.request = time.Now().UTC().Format(time.RFC3339) + " " + rand.Text()[:8]
	}
	final := w.run(ctx, cluster, reports)
	switch report := w.last.report; {
	case final && report.Verdict() == v1alpha1.VerdictReady:
		w.out.tell(readyLine(report))
		return nil
	case final:
		return negative{fmt.Errorf("report %s is Stalled: %s\n%s", name, message(report, v1alpha1.ConditionStalled), w.explain())}
	case refused(w.last.err):
		return w.last.err
	}
	return negative{fmt.Errorf("report %s is not Ready after %s\n%s%s", name, phrase.Duration(flags.timeout), w.explain(), w.operatorAdvice(time.Now()))}
}

// run is true if it ends on a final verdict that counts for this wait.
func (w *reportWait) run(ctx context.Context, cluster cluster, reports reports) bool {
	if w.request == "" {
		return w.untilCurrent(ctx, cluster, reports)
	}
	for w.sendRequest(ctx, reports) && w.untilFinal(ctx, reports) {
		if w.last.report.Status.LastHandledRequest == w.request {
			return true
		}
		// Somebody replaced the request. Theirs has its verdict now, so to ask again takes nothing from them.
		w.out.tell(w.awaited()...)
		if !pause(ctx, retryPause) {
			break
		}
	}
	return false
}

func (w *reportWait) sendRequest(ctx context.Context, reports reports) (sent bool) {
	for seen := range reports.requestVerdict(ctx, w.name, w.request) {
		w.see(seen, time.Now())
		if seen.report != nil {
			return true
		}
		w.out.tell(w.awaited()...)
	}
	return false
}

// untilCurrent is untilFinal, but takes no Ready that a dead operator has left behind. It polls, because an operator that
// comes back writes nothing if nothing has changed.
func (w *reportWait) untilCurrent(ctx context.Context, cluster cluster, reports reports) bool {
	for w.untilFinal(ctx, reports) {
		if !w.last.readyUnlatched() {
			return true
		}
		switch operator := cluster.operator(ctx); {
		case operator == operatorDown:
			w.operatorIsDown = true
		case !w.operatorIsDown:
			return ctx.Err() == nil
		case operator == operatorRuns:
			w.operatorIsDown = false // The report is read once more, since this one is from before the operator came back.
		}
		if w.operatorIsDown {
			w.out.tell(w.awaited()...)
		}
		if !pause(ctx, retryPause) {
			break
		}
	}
	return false
}

// readyUnlatched is true of a Ready that holds only while the operator keeps it current.
func (s reportState) readyUnlatched() bool {
	return s.report.Verdict() == v1alpha1.VerdictReady &&
		meta.FindStatusCondition(s.report.Status.Conditions, v1alpha1.ConditionReady).Reason != v1alpha1.ReasonLatched
}

// untilFinal is true once the report is Ready or Stalled.
func (w *reportWait) untilFinal(ctx context.Context, reports reports) bool {
	for seen := range reports.follow(ctx, w.name) {
		w.see(seen, time.Now())
		if seen.final() {
			return true
		}
		w.out.tell(w.progress(time.Now())...)
	}
	return false
}

func (s reportState) final() bool {
	if s.report == nil || s.report.DeletionTimestamp != nil {
		return false
	}
	verdict := s.report.Verdict()
	return verdict == v1alpha1.VerdictReady || verdict == v1alpha1.VerdictStalled
}

func (w *reportWait) see(seen reportState, now time.Time) {
	before := w.last.report
	w.last = seen
	if before == nil || seen.report == nil || !reflect.DeepEqual(before.Status, seen.report.Status) {
		w.statusSeenAt, w.statusUpdated = now, before != nil
	}
}

func (w *reportWait) progress(now time.Time) []string {
	lines := w.awaited()
	if w.last.report != nil && now.Sub(w.statusSeenAt) >= silentAfter {
		lines = append(lines, "The status is not being updated: either nothing has changed, or the bootreport operator is not running")
	}
	return lines
}

// awaited has a line for each thing that stands between the last state and Ready.
func (w *reportWait) awaited() []string {
	report := w.last.report
	switch {
	case report == nil:
		return []string{w.last.absence(w.name)}
	case report.DeletionTimestamp != nil:
		return []string{fmt.Sprintf("Waiting for report %s, which is being deleted, to be created again", w.name)}
	case report.Request() != report.Status.LastHandledRequest:
		return []string{fmt.Sprintf("Waiting for the operator to handle request %q", report.Request())}
	case report.Verdict() == v1alpha1.VerdictPending:
		return []string{fmt.Sprintf("Waiting for the operator to judge generation %d", report.Generation)}
	case w.operatorIsDown && w.last.readyUnlatched():
		return []string{"Waiting for the operator: its Deployment has no available pod, so the stored Ready may be out of date"}
	case w.request != "" && report.Request() != w.request && w.last.final():
		return []string{"Waiting for a fresh verdict: something replaced or removed the annotation " + v1alpha1.RequestedAtAnnotation}
	}
	var lines []string
	for _, c := range report.Blockers() {
		lines = append(lines, fmt.Sprintf("Waiting for %s: %s", c.Type, c.Message))
	}
	if len(lines) == 0 {
		lines = append(lines, "Waiting for Ready: "+message(report, v1alpha1.ConditionReady))
	}
	return lines
}

// explain is the last word of a wait that failed: what it still waited for, and where to read more.
func (w *reportWait) explain() string {
	lines := w.awaited()
	if w.last.report != nil && w.last.report.Verdict() != v1alpha1.VerdictPending {
		lines = append(lines, "For the findings and their remedies: kubectl bootreport show "+w.name)
	}
	return strings.Join(lines, "\n")
}

// operatorAdvice is a further line for a wait that ran out, unless the operator has just shown that it runs.
func (w *reportWait) operatorAdvice(now time.Time) string {
	const check = "Check that the bootreport operator is running"
	silence := now.Sub(w.statusSeenAt)
	switch report := w.last.report; {
	case report == nil:
		return ""
	case report.Request() != report.Status.LastHandledRequest:
		return "\n" + check + ", that it and its CRD are new enough for --fresh, and that no webhook rejects its status writes."
	case report.Verdict() == v1alpha1.VerdictPending:
		return "\n" + check + ", and that no webhook rejects its status writes."
	case !w.statusUpdated || silence >= silentAfter:
		return fmt.Sprintf("\nThe status was not updated in the last %s, so it may be out of date. %s.", phrase.Duration(silence.Round(time.Second)), check)
	}
	return ""
}

func readyLine(report *v1alpha1.ClusterBootstrapReport) string {
	ready := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionReady)
	if ready.Reason == v1alpha1.ReasonLatched && report.Status.FirstReadyAt != nil {
		return fmt.Sprintf("Report %s is Ready, and latched since %s", report.Name, report.Status.FirstReadyAt.UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("Report %s is Ready: %s", report.Name, ready.Message)
}

func message(report *v1alpha1.ClusterBootstrapReport, condition string) string {
	return meta.FindStatusCondition(report.Status.Conditions, condition).Message
}

// absence says why there is no report.
func (s reportState) absence(name string) string {
	var failed *url.Error
	switch {
	case s.err == nil:
		return fmt.Sprintf("Waiting for report %s to be created", name)
	case errors.Is(s.err, errNoCRD):
		return "Waiting for the ClusterBootstrapReport resource to be installed"
	case refused(s.err):
		return fmt.Sprintf("Waiting for permission: %v", s.err)
	case errors.As(s.err, &failed):
		return fmt.Sprintf("Waiting for the apiserver: %v", failed.Err)
	default:
		return fmt.Sprintf("Waiting for the apiserver: %v", s.err)
	}
}
