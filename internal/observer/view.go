package observer

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/live"
	"github.com/bootreport/bootreport/internal/report"
)

// View is the evidence at one moment.
type View struct {
	History *ledger.History
	Cluster report.Cluster
	// Revision is the ledger's.
	Revision uint64
}

// View returns the evidence as it is now.
func (o *Observer) View() View {
	// What can be seen is read before what was seen, so that "caught up" never comes with an older history.
	logs, objectsErr := o.logs.State(), o.objects.Problem()
	cluster := report.Cluster{
		Logs: logs.Available, APIServers: logs.APIServers, EtcdLog: logs.Etcd,
		MetricsProblem: o.sampler.Problem(), ObjectsProblem: objectsProblem(objectsErr),
	}
	webhooks := o.monitor.Webhooks()
	cluster.Webhooks = make([]report.Webhook, len(webhooks))
	for i := range webhooks {
		cluster.Webhooks[i] = webhooks[i].Webhook
		cluster.Webhooks[i].Echoing = o.writes.echoing(webhooks[i].Name, webhooks[i].Changed, time.Now())
	}
	slices.SortFunc(cluster.Webhooks, func(a, b report.Webhook) int { return report.CompareWebhooks(&a.Webhook, &b.Webhook) })

	o.mu.Lock()
	defer o.mu.Unlock()
	if objectsErr == nil {
		o.takeInstalls()
	}
	o.proveGaps(webhooks)
	cluster.LastInstall, cluster.BlindSpots = o.lastInstall, o.state.BlindSpots
	return View{History: o.currentHistory(), Cluster: cluster, Revision: o.state.Ledger.Revision()}
}

func objectsProblem(err error) *report.Verdict {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return new(report.CannotTell(v1alpha1.ReasonForbidden, "Grant the missing permission: %v.", err))
	}
	return objectsUnreadable(err)
}

func objectsUnreadable(err error) *report.Verdict {
	return new(report.CannotTell(v1alpha1.ReasonObjectsUnreadable, "Live objects are not known: %v.", err))
}

func (o *Observer) currentHistory() *ledger.History {
	if o.history == nil {
		o.history = o.state.Ledger.History()
	}
	return o.history
}

func (o *Observer) takeInstalls() {
	version := o.objects.InstallsVersion()
	if version == o.installs {
		return
	}
	installs, now := o.objects.Installs(), time.Now().UTC()
	o.state.Ledger.SyncObjects(installs.Items, now)
	switch {
	case o.installs == 0:
		// A creationTimestamp is cut to whole seconds.
		if o.lastInstall = installs.Newest.Add(time.Second + o.clock.ahead()); o.lastInstall.After(now) {
			o.lastInstall = now
		}
	case installs.Newest.After(o.newest.Newest), installs.Newest.Equal(o.newest.Newest) && installs.AtNewest > o.newest.AtNewest:
		o.lastInstall = now
	}
	installs.Items = nil
	o.installs, o.newest, o.history = version, installs, nil
}

// proveGaps ends the gaps for which probes or counters have proof. That goes in the ledger, to outlive this process.
func (o *Observer) proveGaps(webhooks []live.Webhook) {
	gaps := o.currentHistory().Gaps
	for i := range gaps {
		gap := &gaps[i]
		if gap.Recovered() || gap.Superseded {
			continue
		}
		if proof, ok := proofOf(gap, webhooks); ok {
			o.state.Ledger.Prove(gap.Type, gap.Webhook, proof)
			o.history = nil
		}
	}
}

// proofOf wants proof from every registration that the failed calls may have gone to. One name is often both a mutating
// and a validating webhook, and the log does not say which of them failed.
func proofOf(gap *ledger.Gap, webhooks []live.Webhook) (ledger.Proof, bool) {
	var owners, suspects []*live.Webhook
	for i := range webhooks {
		if w := &webhooks[i]; w.Owns(gap) {
			if owners = append(owners, w); w.FailedSince(gap.First.Add(gap.Last.Skew)) {
				suspects = append(suspects, w)
			}
		}
	}
	if len(suspects) == 0 {
		suspects = owners
	}
	var proof ledger.Proof
	for _, w := range suspects {
		at, evidence := w.ProofAfter(gap.Last)
		if evidence == "" {
			return proof, false
		}
		if at = at.UTC().Add(-gap.Last.Skew); at.After(proof.At) {
			proof = ledger.Proof{At: at, Evidence: evidence, Service: gap.Service}
		}
	}
	return proof, len(suspects) > 0
}

// Lines returns how many log lines have been read.
func (o *Observer) Lines() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lines
}
