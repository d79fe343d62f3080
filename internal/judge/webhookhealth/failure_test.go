package webhookhealth

import (
	"slices"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestFailedCalls(t *testing.T) {
	tell(t, map[string]func(story){
		"silence is not recovery while the operator can repeat the failure": func(s story) {
			s.run(second)
			s.review = badResponse
			s.fail("a", v1alpha1.CauseBadResponse)
			s.holdsFor(2 * minute)
			s.review = passes
			s.after(30*second, verified)
			s.gapsEndedBy(v1alpha1.ProofAnswer)
		},
		"another apiserver's success does not stop the reviews that can end it": func(s story) {
			s.run(second)
			s.review = badResponse
			s.fail("a", v1alpha1.CauseBadResponse)
			s.succeed("b")
			s.holdsFor(10 * second)
			s.review = passes
			s.after(2*second, verified)
		},
		"silence is not recovery while calls and probes both time out": func(s story) {
			s.handshake = dropped
			s.run(second)
			s.fail("a", v1alpha1.CauseTimeout)
			s.holdsFor(2 * minute)
		},
		"an outage that probes saw ends with them": func(s story) {
			s.policy.Block, s.handshake = true, refused
			s.run(second)
			s.fail("a", v1alpha1.CauseConnectionRefused)
			s.fail("b", v1alpha1.CauseConnectionRefused)
			s.handshake = passes
			s.after(second, verified)
			s.scrape("a")
			s.after(0, verified)
			s.gapsEndedBy(v1alpha1.ProofHandshake)
		},
		"a fault on the apiserver's own path": func(s story) {
			s.run(minute)
			s.fail("b", v1alpha1.CauseConnectionRefused)
			s.holdsFor(30 * second)
			s.after(time.Hour, "Unverified LastCallFailed!")
			// Neither an outage of the same pod, nor another apiserver's success, says anything of that path.
			backend := s.webhook().Backend
			s.rollOut()
			s.run(second)
			s.fail("b", v1alpha1.CauseNoEndpoints)
			s.webhook().Backend = backend
			s.run(second)
			s.succeed("a")
			s.restart()
			s.after(minute, "Unverified LastCallFailed!")
			s.succeed("b")
			s.after(0, verified)
			s.gapsEndedBy(v1alpha1.ProofMetrics)
		},
		"new endpoints end a failure, once probes pass": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseBadResponse)
			s.holdsFor(minute)
			s.review = badResponse
			s.rollOut(pod2)
			s.holdsFor(minute)
			s.review = passes
			s.after(15*second, verified)
			s.gapsEndedBy(v1alpha1.ProofAnswer)
		},
		"fewer endpoints do not, nor one that comes back": func(s story) {
			s.rollOut(pod1, pod2)
			s.run(minute)
			s.fail("a", v1alpha1.CauseTimeout)
			s.run(minute)
			s.rollOut(pod1)
			s.holdsFor(minute)
			s.rollOut(pod1, pod2)
			s.holdsFor(minute)
		},
		"nor another name for the configuration": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseConnectionRefused)
			s.webhook().Configuration = "renamed"
			s.holdsFor(minute)
		},
		"an outage does not excuse the calls that were failing before it": func(s story) {
			s.run(minute)
			for range 10 {
				s.fail("a", v1alpha1.CauseConnectionRefused)
				s.run(2 * second)
			}
			s.handshake = refused
			s.Recheck(All, s.now)
			s.run(second)
			s.handshake = passes
			s.holdsFor(minute)
		},
		"nor does a CA that is injected again": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseConnectionRefused)
			s.webhook().UID, s.webhook().CABundle = "2", ""
			s.run(second)
			s.webhook().CABundle = caBundle()
			s.holdsFor(minute)
		},
		"a wrong answer just after a start is not part of it": func(s story) {
			s.rollOut()
			s.run(minute)
			s.rollOut(pod1)
			s.run(500 * time.Millisecond)
			s.fail("a", v1alpha1.CauseBadResponse)
			s.holdsFor(minute)
		},
		"nor are failures that were counted long after it": func(s story) {
			s.rollOut()
			s.run(minute)
			s.rollOut(pod1)
			if s.run(0); !s.NeedsCounters(s.now) {
				s.t.Error("the counters are not read at the end of the fault")
			}
			s.run(6 * second)
			s.count("a", evidence.Calls{Failed: 5})
			s.scrape("a")
			s.holdsFor(minute)
		},
		"a timeout from before the operator's start, of a call that began before the endpoints": func(s story) {
			s.webhook().EndpointsChangedAt = epoch.Add(-minute)
			s.run(0)
			s.failedAgo(minute-4*second, v1alpha1.CauseTimeout)
			s.after(second, verified)
		},
		"new rules do not": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseConnectionRefused)
			s.run(minute)
			s.webhook().Scope, s.webhook().FailurePolicy = scopeOf("gadgets"), v1alpha1.PolicyIgnore
			s.holdsFor(minute)
		},
		"a failure from before the operator's start, and from before the endpoints": func(s story) {
			s.webhook().EndpointsChangedAt = epoch.Add(-minute)
			s.run(0)
			s.failedAgo(2*minute, v1alpha1.CauseConnectionRefused)
			s.after(second, verified)
			s.gapsEndedBy(v1alpha1.ProofHandshake)
		},
		"one that came after them, however long ago": func(s story) {
			s.webhook().EndpointsChangedAt = epoch.Add(-time.Hour)
			s.run(0)
			s.failedAgo(50*minute, v1alpha1.CauseConnectionRefused)
			s.holdsFor(minute)
		},
		"one for a certificate that the probes now accept": func(s story) {
			s.run(0)
			s.failedAgo(minute, v1alpha1.CauseUntrustedCertificate)
			s.after(second, verified)
		},
		"a call that times out just after a start-up is not part of it": func(s story) {
			s.policy.Block = true
			s.rollOut()
			s.run(minute)
			s.rollOut(pod1)
			s.run(s.webhook().Timeout + 200*time.Millisecond)
			s.fail("a", v1alpha1.CauseTimeout)
			s.holdsFor(minute)
		},
		"one that began during it is": func(s story) {
			s.policy.Block = true
			s.rollOut()
			s.run(minute)
			s.rollOut(pod1)
			s.run(s.webhook().Timeout / 2)
			s.fail("a", v1alpha1.CauseTimeout)
			s.after(second, verified)
		},
		"the failures of an apiserver that is gone": func(s story) {
			s.run(minute)
			s.fail("b", v1alpha1.CauseConnectionRefused)
			s.plane.Servers = s.plane.Servers[:1]
			s.succeed("a")
			s.after(0, verified)
		},
		"a denial clears that apiserver, whatever its clock says": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseTimeout)
			s.CallAnswered(v1alpha1.GapAdmission, "w", s.line("b"), s.now)
			s.after(0, "NotReady Timeout")
			s.CallAnswered(v1alpha1.GapAdmission, "w", Line{Pod: "a", At: epoch, LogTime: epoch}, s.now)
			s.after(0, verified)
		},
		"behind a load balancer, every apiserver must succeed": func(s story) {
			s.plane.Servers = append(s.plane.Servers, Server{Process: "1"}, Server{Process: "2"})
			s.run(minute)
			s.fail("a", v1alpha1.CauseTimeout)
			calls := map[evidence.CounterKey]evidence.Calls{s.webhook().CounterKey(): {Succeeded: 1}}
			s.Counted(&evidence.Sample{Process: "1", From: s.now, To: s.now, Calls: calls}, s.now)
			s.after(second, "NotReady Timeout")
			s.Counted(&evidence.Sample{Process: "2", From: s.now, To: s.now, Calls: calls}, s.now)
			s.after(0, verified)
		},
		"a call to the old pod times out after a rollout, behind a policy": func(s story) {
			s.handshake = dropped
			s.run(minute)
			s.rollOut(pod2)
			s.run(8 * second)
			s.fail("a", v1alpha1.CauseTimeout)
			s.holdsFor(minute)
			s.succeed("a")
			s.after(0, called)
		},
		"an outage explains a failure, even if the handler fails on a made-up object": func(s story) {
			s.review = badResponse
			s.rollOut()
			s.count("a", evidence.Calls{Failed: 1})
			s.scrape("a")
			s.rollOut(pod1)
			s.passesAfter(minute)
			if down := s.Observations()[0].Down(); down != "" {
				s.t.Errorf("it has downtime for %s", down)
			}
		},
		"such a handler needs a call to end the timeout of an earlier version": func(s story) {
			s.run(minute)
			s.review = badResponse
			s.fail("a", v1alpha1.CauseTimeout)
			s.holdsFor(minute)
			s.rollOut(pod2)
			s.holdsFor(minute)
			s.succeed("a")
			s.passesAfter(0)
		},
		"one that still hangs does": func(s story) {
			s.run(minute)
			s.review = hangs
			s.fail("a", v1alpha1.CauseTimeout)
			s.rollOut(pod2)
			s.holdsFor(2 * minute)
		},
		"a webhook behind default/kubernetes recovers with its APIService": func(s story) {
			s.webhooks = append(s.webhooks, newWebhook())
			s.webhook().Service, s.webhook().Path = "default/kubernetes", "/apis/example.com/v1/reviews"
			asAPIService(&s.webhooks[1])
			s.webhooks[1].Availability = v1alpha1.WebhookUnavailable
			s.run(second)
			s.fail("a", v1alpha1.CauseBadResponse)
			s.webhooks[1].Availability = v1alpha1.WebhookAvailable
			s.after(second, "Ready Available")
		},
		"counted failures at every scrape shut an open gate for good": func(s story) {
			s.policy.AlreadyOpen = true
			s.run(minute)
			for i := range 20 {
				s.count("a", evidence.Calls{Failed: 1})
				if s.scrape("a"); i > 1 {
					s.after(0, "NotReady CallsFailing")
				}
				s.run(logDelay - 100*time.Millisecond)
			}
		},
		"a line explains only the failures that were counted at its time": func(s story) {
			s.policy.Block = true
			s.count("a", evidence.Calls{Failed: 1})
			s.scrape("a")
			s.run(time.Hour)
			s.fail("a", v1alpha1.CauseCanceled)
			s.after(0, "Unverified LastCallFailed!")
		},
		"a cancelled call": func(s story) {
			s.policy.Block = true
			s.run(minute)
			s.fail("a", v1alpha1.CauseCanceled)
			s.scrape("a")
			s.after(2*second, verified)
		},
		"counters wait for the line of a cancelled call": func(s story) {
			s.run(minute)
			line := s.line("a")
			s.count("a", evidence.Calls{Failed: 1})
			s.scrape("a")
			s.after(logDelay/2, "Pending Probing")
			s.CallFailed(s.failure(v1alpha1.CauseCanceled), line, s.now)
			s.after(logDelay, verified)
		},
		"failures that only counters show outlive a restart": func(s story) {
			s.run(minute)
			s.count("a", evidence.Calls{Failed: 1, Succeeded: 9})
			s.scrape("a")
			s.restart()
			s.after(5*second, "NotReady CallsFailing")
		},
		"every call had failed before the first scrape": func(s story) {
			s.review = badResponse
			s.run(0)
			s.Counted(&evidence.Sample{Process: "p", To: s.now, StartedAt: epoch.Add(-time.Hour), Earlier: map[evidence.CounterKey]evidence.Calls{s.webhook().CounterKey(): {Failed: 5, Succeeded: 1}}}, s.now)
			s.holdsFor(minute)
		},
		"and that scrape comes before the webhooks are listed": func(s story) {
			s.review = badResponse
			s.Counted(&evidence.Sample{Process: "p", To: s.now, StartedAt: epoch.Add(-time.Hour), Earlier: map[evidence.CounterKey]evidence.Calls{s.webhook().CounterKey(): {Failed: 5}}}, s.now)
			for range 2 * maxEarlySamples {
				s.Counted(&evidence.Sample{Process: "p", From: s.now, To: s.now}, s.now)
			}
			s.holdsFor(minute)
		},
		"a failure comes before its registration is seen": func(s story) {
			s.CallFailed(s.failure(v1alpha1.CauseBadResponse), s.line("a"), s.now)
			s.after(5*second, "NotReady BadResponse")
		},
		"a clock that stepped back does not make a failure older than its webhook": func(s story) {
			s.run(minute)
			s.CallFailed(s.failure(v1alpha1.CauseBadResponse), Line{Pod: "a", At: s.now, LogTime: epoch.Add(-2 * time.Hour)}, s.now)
			s.after(5*second, "NotReady BadResponse")
		},
		"an earlier installation's failure": func(s story) {
			s.webhook().EndpointsChangedAt = s.webhook().Created
			s.run(0)
			s.failedAgo(2*time.Hour, v1alpha1.CauseBadResponse)
			s.after(second, verified)
			s.gapsEndedBy("", v1alpha1.ProofAnswer)
		},
		"the same configuration, made again, ends the gap and not the failure": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseBadResponse)
			s.webhook().UID = "2"
			s.holdsFor(minute)
			s.gapsEndedBy("")
		},
		"nor does a restart while it is not registered": func(s story) {
			s.run(minute)
			s.fail("a", v1alpha1.CauseConnectionRefused)
			registered := s.webhooks
			s.webhooks = nil
			s.run(time.Hour)
			s.restart()
			s.run(time.Hour)
			s.webhooks = registered
			s.holdsFor(minute)
			s.rollOut(pod2)
			s.after(second, verified)
		},
		"counters say which of two registrations failed": func(s story) {
			s.webhooks = append(s.webhooks, newWebhook())
			s.webhooks[1].Kind = v1alpha1.KindMutating
			s.run(minute)
			s.fail("a", v1alpha1.CauseBadResponse)
			s.succeed("a")
			s.run(0)
			if slices.ContainsFunc(s.Observations(), func(o Observation) bool { return len(o.Failures) > 0 }) {
				s.t.Error("the webhook that was never called is still blamed")
			}
			s.gapsEndedBy(v1alpha1.ProofMetrics)
		},
		"so does the path": func(s story) {
			s.webhooks = append(s.webhooks, newWebhook())
			s.webhook().Path, s.webhooks[1].Kind, s.webhooks[1].Path = "/validate", v1alpha1.KindMutating, "/mutate"
			s.run(minute)
			call := s.failure(v1alpha1.CauseTimeout)
			call.Path = evidence.PathsOf([]byte("mutate"))
			s.CallFailed(call, s.line("a"), s.now)
			s.after(0, verified)
			call.Path = evidence.PathsOf([]byte("validate"))
			s.CallFailed(call, s.line("a"), s.now)
			s.after(0, "NotReady Timeout")
		},
		"two servers under one name share their counters": func(s story) {
			s.webhooks = append(s.webhooks, newWebhook())
			s.webhooks[1].Configuration, s.webhooks[1].Path = "other", "/other"
			s.policy.Verify = v1alpha1.VerifyCall
			s.run(minute)
			s.succeed("a")
			s.after(0, "Unverified NotCalled!")
		},
	})
}
