package webhookhealth

import (
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestProofThatIsAskedFor(t *testing.T) {
	tell(t, map[string]func(story){
		"a handler that answers wrongly at first": func(s story) {
			s.policy.Verify, s.review = v1alpha1.VerifyAnswer, badResponse
			s.holdsFor(10 * second)
			s.after(0, "Unverified NoAnswer!")
			s.review = passes
			s.after(1400*time.Millisecond, "Ready AnswerVerified")
		},
		"a handler that never answers the request that it hung on": func(s story) {
			s.policy.Verify, s.review = v1alpha1.VerifyAnswer, hangs
			s.holdsFor(3 * second)
			s.review = passes
			s.after(1900*time.Millisecond, "Ready AnswerVerified")
		},
		"a slow handler": func(s story) {
			s.policy.Verify, s.review.takes = v1alpha1.VerifyAnswer, 3*second
			s.after(10*second, "Ready AnswerVerified")
		},
		"one slow answer does not shut an open gate": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(minute)
			s.policy.AlreadyOpen, s.review.takes, s.opening = true, 1500*time.Millisecond, true
			s.run(0)
			s.review = passes
			for range 50 {
				s.passesAfter(100 * time.Millisecond)
			}
		},
		"a bad answer counts while another address is out of reach": func(s story) {
			s.policy.Verify, s.review, s.at[clusterIP] = v1alpha1.VerifyAnswer, badResponse, always(dropped)
			s.holdsFor(2 * minute)
		},
		"a handler that fails on a made-up object": func(s story) {
			s.policy.Verify, s.review = v1alpha1.VerifyAnswer, badResponse
			s.run(second)
			s.succeed("a")
			s.after(0, called)
		},
		"its calls count from before the arming, and it is left alone": func(s story) {
			s.run(second)
			s.succeed("a")
			s.policy.Verify, s.policy.Block, s.policy.ArmedAt, s.review = v1alpha1.VerifyAnswer, true, s.now, badResponse
			if s.after(time.Hour, called); s.sent.reviews != 2 {
				s.t.Errorf("two addresses got %d reviews", s.sent.reviews)
			}
			s.rollOut(pod2)
			s.holdsFor(minute)
		},
		"not so for a handler that once took the object": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(second)
			s.succeed("a")
			s.policy.ArmedAt, s.review = s.now, badResponse
			s.after(second, "Unverified NoAnswer!")
		},
		"nor for a server that has been down since": func(s story) {
			s.run(second)
			s.succeed("a")
			s.policy.Verify, s.policy.ArmedAt, s.handshake = v1alpha1.VerifyAnswer, s.now, refused
			s.Recheck(All, s.now)
			s.run(second)
			s.handshake, s.review = passes, badResponse
			s.holdsFor(minute)
		},
		"reviews that keep failing become rare": func(s story) {
			s.policy.Verify, s.review = v1alpha1.VerifyAnswer, badResponse
			if s.run(10 * minute); s.sent.reviews > 100 {
				s.t.Errorf("two addresses got %d reviews", s.sent.reviews)
			}
		},
		"new rules need no new review": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(minute)
			s.webhook().Scope = scopeOf("gadgets")
			if s.after(minute, "Ready AnswerVerified"); s.sent.reviews != 2 {
				s.t.Errorf("two addresses got %d reviews", s.sent.reviews)
			}
		},
		"nor for one that hangs": func(s story) {
			s.run(second)
			s.succeed("a")
			s.policy.Verify, s.policy.ArmedAt, s.review = v1alpha1.VerifyAnswer, s.now, hangs
			s.holdsFor(minute)
		},
		"each address gets two reviews for an arming": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			for range 3 {
				s.sent.reviews, s.policy.ArmedAt, s.stabilizing, s.opening = 0, s.now, true, false
				for range 5 {
					s.run(second)
					s.Recheck(All, s.now)
				}
				s.stabilizing, s.opening = false, true
				if s.after(time.Hour, "Ready AnswerVerified"); s.sent.reviews != 4 {
					s.t.Fatalf("two addresses got %d reviews", s.sent.reviews)
				}
			}
		},
		"the second finds a handler that broke while the gate waited": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(minute)
			s.review, s.opening = badResponse, true
			if s.run(0); s.Rechecked(All, s.now, s.now) {
				s.t.Error("the resync does not wait for the review")
			}
			s.after(second, "Unverified NoAnswer!")
		},
		"a webhook that no namespace opts in to": func(s story) {
			s.webhook().Dormant, s.handshake = true, refused
			s.after(second, "Unverified Unused")
			s.policy.Needed = true
			s.after(0, "NotReady ConnectionRefused")
			s.policy.Needed, s.webhook().Dormant = false, false
			s.after(0, "NotReady ConnectionRefused")
		},
		"forwarded probes reach only the pods, and do not wait when they are refused the right": func(s story) {
			s.options.Forwarded, s.at[clusterIP] = true, always(refused)
			s.after(second, verified)
			s.handshake = reply{dropped.ProbeResult, time.Millisecond}
			s.rollOut(pod2)
			s.after(settle, "Unverified NotForwarded")
		},
		"calls from before the first scrape count only for a webhook that has never changed": func(s story) {
			s.handshake, s.policy.ArmedAt, s.webhook().AsCreated = dropped, time.Time{}, false
			earlier := map[evidence.CounterKey]evidence.Calls{s.webhook().CounterKey(): {Succeeded: 1}}
			first := &evidence.Sample{Process: "p", To: s.now, StartedAt: epoch.Add(-time.Hour), Earlier: earlier}
			s.run(minute)
			s.Counted(first, s.now)
			s.after(0, "Unverified ProbeInconclusive")
			s.webhook().AsCreated = true
			s.run(0)
			s.Counted(first, s.now)
			s.after(0, called)
		},
		"a review that meets a short outage is repeated soon": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(minute)
			s.handshake, s.policy.ArmedAt = refused, s.now
			s.Recheck(All, s.now)
			s.run(100 * time.Millisecond)
			s.handshake = passes
			s.after(1500*time.Millisecond, "Ready AnswerVerified")
		},
		"a restarted server must answer again": func(s story) {
			s.policy.Verify = v1alpha1.VerifyAnswer
			s.run(minute)
			s.handshake = refused
			s.Recheck(All, s.now)
			s.run(second)
			s.handshake, s.review = passes, hangs
			s.holdsFor(minute)
		},
		"reviews are off": func(s story) {
			s.policy.Verify, s.options.Reviews = v1alpha1.VerifyAnswer, false
			if s.after(second, "Unverified NotReviewable"); s.sent.reviews > 0 {
				s.t.Error("a review was sent")
			}
		},
		"a call counts from the arming to the next change": func(s story) {
			s.policy.Verify = v1alpha1.VerifyCall
			s.run(second)
			s.succeed("a")
			s.after(second, called)
			s.policy.ArmedAt = s.now
			s.after(0, "Unverified NotCalled!")
			s.succeed("a")
			s.after(0, called)
			s.rollOut(pod2)
			s.after(second, "Unverified NotCalled!")
		},
		"a call from before the arming is no proof, although its webhook is seen only afterwards": func(s story) {
			s.policy.Verify = v1alpha1.VerifyCall
			s.SetWebhooks(nil, s.now)
			s.count("a", evidence.Calls{Succeeded: 1})
			s.policy.ArmedAt = s.now.Add(second)
			s.now = s.now.Add(2 * second)
			s.scrape("a")
			s.after(second, "Unverified NotCalled!")
		},
		"a call outranks a probe that has always failed, and not one that broke since": func(s story) {
			s.handshake = refused
			s.run(second)
			s.succeed("a")
			s.after(0, called)
			s.handshake = passes
			s.run(second)
			s.handshake = refused
			s.Recheck(All, s.now)
			s.after(second, "NotReady ConnectionRefused")
		},
		"a call from before the arming does not count against a failed handshake": func(s story) {
			// The apiserver's open connection outlives a certificate.
			s.handshake = untrusted
			s.run(10 * second)
			s.succeed("a")
			s.policy.ArmedAt = s.now
			s.after(second, "NotReady UntrustedCertificate")
		},
		"a server that dies between its first call and the first probe": func(s story) {
			s.run(second)
			s.webhook().UID, s.webhook().Name, s.handshake = "2", "new", refused
			s.webhook().ServerName = "new"
			s.count("a", evidence.Calls{Succeeded: 1})
			s.run(second)
			s.scrape("a")
			s.holdsFor(minute)
		},
		"a new webhook that was called before it was seen": func(s story) {
			s.policy.Verify = v1alpha1.VerifyCall
			s.run(second)
			s.webhook().UID, s.webhook().Name = "2", "new"
			s.count("a", evidence.Calls{Succeeded: 1})
			s.run(second)
			s.scrape("a")
			s.after(0, called)
		},
		"a new webhook that was called, and lost its CA before it was seen": func(s story) {
			s.run(second)
			s.webhook().UID, s.webhook().Name, s.webhook().CABundle, s.webhook().AsCreated = "2", "new", "", false
			s.count("a", evidence.Calls{Succeeded: 1})
			s.run(second)
			s.scrape("a")
			s.after(0, "NotReady MissingCABundle")
		},
		"the system's roots may have the CA": func(s story) {
			s.webhook().CABundle = ""
			s.after(second, "NotReady MissingCABundle")
			s.succeed("a")
			s.after(0, called)
		},
	})
}
