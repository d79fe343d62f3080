package webhookhealth

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestHandshakes(t *testing.T) {
	tell(t, map[string]func(story){
		"a change that was undone between two steps is a disturbance, and no fault": func(s story) {
			s.after(minute, verified)
			s.webhook().Revision++
			s.after(0, verified)
			if at := s.Observations()[0].DisturbedAt; !at.Equal(s.now) {
				s.t.Errorf("it was disturbed %v ago", s.now.Sub(at))
			}
		},
		"a healthy webhook is Ready soon, and then left alone": func(s story) {
			s.holdsFor(settle)
			s.after(50*time.Millisecond, verified)
			s.run(minute)
			sent := s.sent
			if s.run(time.Hour); s.sent != sent || sent.reviews > 0 || s.Revision() > 0 {
				s.t.Errorf("%+v probes grew to %+v, and the revision is %d", sent, s.sent, s.Revision())
			}
		},
		"a server that starts late": func(s story) {
			s.handshake = refused
			s.after(minute, "NotReady ConnectionRefused")
			s.handshake = passes
			s.after(second, verified)
		},
		"one bad replica, however lucky the calls": func(s story) {
			s.rollOut(pod1, pod2)
			s.at[pod2] = always(untrusted)
			s.run(second)
			s.succeed("a")
			s.after(0, "NotReady UntrustedCertificate")
		},
		"one bad replica that only the ClusterIP leads to": func(s story) {
			s.options.EndpointProbes = false
			s.rollOut(pod1, pod2)
			s.at[clusterIP] = anyOf(passes, untrusted)
			s.holdsFor(minute)
			s.succeed("a")
			s.holdsFor(second)
			delete(s.at, clusterIP)
			s.after(2*second, verified)
		},
		"one such replica beside one that demands a client certificate": func(s story) {
			s.options.EndpointProbes = false
			s.rollOut(pod1, pod2)
			s.handshake = untrusted
			s.run(second)
			s.at[clusterIP] = anyOf(wantsCert, untrusted)
			s.holdsFor(5 * minute)
		},
		"one such replica of ten": func(s story) {
			s.options.EndpointProbes = false
			s.rollOut(manyPods(10)...)
			s.at[clusterIP] = anyOf(append(slices.Repeat([]reply{passes}, 9), untrusted)...)
			s.holdsFor(2 * minute)
		},
		"each of many such replicas gets its share of the probes": func(s story) {
			s.options.EndpointProbes = false
			s.rollOut(manyPods(evidence.MaxEndpoints)...)
			s.at[clusterIP] = func() reply {
				if s.sent.handshakes%(3*evidence.MaxEndpoints) == 3*evidence.MaxEndpoints-1 {
					return untrusted
				}
				return passes
			}
			s.holdsFor(10 * second)
			delete(s.at, clusterIP)
			s.after(5*second, verified)
		},
		"probes prove nothing of more replicas than are kept": func(s story) {
			s.policy.Verify, s.policy.Block = v1alpha1.VerifyAnswer, true
			s.rollOut(manyPods(evidence.MaxEndpoints)...)
			s.webhook().Backend.HasMoreEndpoints = true
			s.holdsFor(second)
			s.after(0, "Unverified NotCalled!")
			s.succeed("a")
			s.after(0, called)
			s.at[s.webhook().Backend.Endpoints[0]] = always(untrusted)
			s.Recheck(All, s.now)
			s.after(second, "NotReady UntrustedCertificate")
		},
		"one replica whose packets vanish": func(s story) {
			s.rollOut(pod1, pod2)
			s.at[pod2], s.at[clusterIP] = always(dropped), anyOf(passes, dropped)
			s.holdsFor(5 * minute)
		},
		"one replica that only the operator cannot reach": func(s story) {
			s.rollOut(pod1, pod2)
			s.at[pod2] = always(dropped)
			s.after(3*second, verified)
		},
		"two replicas that fail in two ways keep one reason": func(s story) {
			s.rollOut(pod1, pod2)
			s.at[pod1], s.at[pod2], s.at[clusterIP] = always(refused), always(untrusted), anyOf(refused, untrusted)
			for range 100 {
				s.after(second, "NotReady ConnectionRefused")
			}
		},
		"a node dies, and its endpoint stays for a while": func(s story) {
			s.run(minute)
			s.handshake = dropped
			s.Recheck(All, s.now)
			s.run(3 * second)
			s.holdsFor(50 * second)
			s.after(10*second, "Unverified ProbeInconclusive")
		},
		"the ClusterIP shows the end of a fault at a pod that is out of reach": func(s story) {
			s.handshake = untrusted
			s.run(second)
			s.at[pod1] = always(dropped)
			s.restart()
			s.after(minute, "NotReady UntrustedCertificate")
			s.handshake = passes
			s.after(2*second, verified)
		},
		"a policy drops probes": func(s story) {
			s.handshake = dropped
			s.holdsFor(blockedPatience)
			s.after(0, "Unverified ProbeInconclusive")
		},
		"a policy rejects probes": func(s story) {
			s.handshake = rejected
			s.after(10*second, "Unverified ProbeRejected")
		},
		"kube-proxy rejects while the pod works": func(s story) {
			s.at[clusterIP] = always(rejected)
			s.after(minute, "NotReady ConnectionRefused")
		},
		"only the pods' own addresses are out of reach": func(s story) {
			s.at[pod1] = always(dropped)
			s.after(3*second, verified)
		},
		"a timeout on the apiserver's own network": func(s story) {
			s.plane.SharesNetwork, s.handshake = true, dropped
			s.after(minute, "NotReady Unreachable")
		},
		"a fault is remembered behind a policy, until the pods change": func(s story) {
			s.handshake = untrusted
			s.run(second)
			s.handshake = dropped
			s.webhook().FailurePolicy = v1alpha1.PolicyIgnore
			s.holdsFor(minute)
			s.restart()
			s.holdsFor(minute)
			s.rollOut(pod2)
			s.after(15*second, "Unverified ProbeInconclusive")
		},
		"a demand for a client certificate": func(s story) {
			s.handshake = wantsCert
			s.after(second, "Unverified ClientCertificateRequired")
			s.fail("a", v1alpha1.CauseClientCertificateRequired)
			s.after(time.Hour, "NotReady ClientCertificateRequired")
			s.succeed("a")
			s.after(0, called)
		},
		"the same in TLS 1.2, where the apiserver sees only a closed connection": func(s story) {
			s.handshake = wantsCert
			s.run(second)
			s.fail("a", v1alpha1.CauseConnectionClosed)
			s.after(minute, "NotReady ConnectionClosed")
			s.handshake = passes
			s.after(5*second, verified)
		},
		"a server that demands a client certificate comes back": func(s story) {
			s.handshake = refused
			s.after(minute, "NotReady ConnectionRefused")
			s.handshake = wantsCert
			s.after(5*second, "Unverified ClientCertificateRequired")

			// That is no proof against a failed call.
			s.fail("a", v1alpha1.CauseClientCertificateRequired)
			s.handshake = refused
			s.run(minute)
			s.handshake = wantsCert
			s.after(time.Hour, "NotReady ClientCertificateRequired")
		},
		"a CA expires, first for the apiserver whose clock is ahead": func(s story) {
			s.SetControlPlane(ControlPlane{OperatorAhead: []time.Duration{0, -10 * minute}})
			s.handshake.ValidUntil = epoch.Add(time.Hour)
			s.after(49*minute, verified)
			s.after(minute+second, "NotReady InvalidCertificate")
		},
		"a ClusterIP that leads to the old pod for a while": func(s story) {
			s.run(minute)
			s.options.EndpointProbes = false
			s.rollOut(pod2)
			s.run(2 * second)
			s.handshake = refused
			s.after(4*second, "NotReady ConnectionRefused")
		},
		"an open gate rides out a rollout, and a shut one waits": func(s story) {
			s.run(minute)
			s.rollOut(pod2)
			s.after(0, "Pending Probing")
			s.policy.AlreadyOpen = true
			s.after(0, verified)
			s.webhook().Path = "/new"
			s.after(0, "Pending Probing")
		},
		"a recheck finds a server that died in silence": func(s story) {
			s.run(minute)
			s.handshake = hangs
			asked := s.now
			s.Recheck(All, asked)
			if s.run(second); s.Rechecked(All, asked, s.now) {
				s.t.Error("the recheck ended before its probes")
			}
			if !s.Rechecked(func(evidence.WebhookKey) bool { return false }, asked, s.now) {
				s.t.Error("a gate on other webhooks waits for this one")
			}
			if s.after(2*second, "Pending Probing"); !s.Rechecked(All, asked, s.now) {
				s.t.Error("the recheck waits for a probe that is overdue")
			}
		},
		"an APIService that is Available but not trusted": func(s story) {
			asAPIService(s.webhook())
			s.handshake = untrusted
			s.after(second, "NotReady UntrustedCertificate")
			s.at[pod1] = always(refused)
			s.after(minute, "NotReady UntrustedCertificate")
			s.handshake = refused
			s.after(2*second, "Ready Available")
		},
		"a webhook behind default/kubernetes follows its APIService": func(s story) {
			s.webhooks = append(s.webhooks, newWebhook())
			s.webhook().Service, s.webhook().Path = "default/kubernetes", "/apis/example.com/v1/reviews"
			asAPIService(&s.webhooks[1])
			s.after(second, "Ready Available")
			s.webhooks[1].Availability = v1alpha1.WebhookUnavailable
			s.after(0, "NotReady Unavailable")
		},
	})
}

func manyPods(n int) (endpoints []string) {
	for i := range n {
		endpoints = append(endpoints, fmt.Sprint("10.0.1.", i, ":9443"))
	}
	return endpoints
}
