package finding

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

type status = v1alpha1.ClusterBootstrapReportStatus

func at(seconds float64) metav1.MicroTime {
	return metav1.NewMicroTime(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC).Add(time.Duration(seconds*1000) * time.Millisecond))
}

// shop is an hour's log in which one component gets its API group at 20 s and its Service at 30 s.
func shop(change func(*status)) *v1alpha1.ClusterBootstrapReport {
	report := &v1alpha1.ClusterBootstrapReport{Status: status{
		Coverage:   v1alpha1.Coverage{FirstBoot: true, From: new(at(0)), To: new(at(3600))},
		APIServers: []v1alpha1.APIServer{{Name: "cp1", StartedAt: new(at(0)), ServingAt: new(at(2))}},
		Components: []v1alpha1.Component{{
			Name: "shop", FirstSeen: at(20), LastSeen: at(30),
			APIGroups: []v1alpha1.Evidence{{Name: "shop.example", FirstSeen: at(20)}},
			Services:  []v1alpha1.Evidence{{Name: "shop/hook", FirstSeen: at(30)}},
		}},
	}}
	change(&report.Status)
	return report
}

func gap(first, last float64, closed, open int64, state v1alpha1.GapState) v1alpha1.WebhookGap {
	return v1alpha1.WebhookGap{
		Webhook: "check.shop.example", Type: v1alpha1.GapAdmission, Service: "shop/hook", Component: "shop",
		FirstFailure: at(first), LastFailure: at(last), FailedClosed: closed, FailedOpen: open, State: state,
		Causes: []v1alpha1.CauseCount{{Reason: v1alpha1.CauseConnectionRefused, Count: closed + open}},
	}
}

func ofOther(g v1alpha1.WebhookGap) v1alpha1.WebhookGap {
	g.Webhook = "other.shop.example"
	return g
}

func withGap(g v1alpha1.WebhookGap) func(*status) {
	return func(s *status) { s.WebhookGaps = append(s.WebhookGaps, g) }
}

func withEpisode(kind v1alpha1.EpisodeKind, start float64, millis int64, change func(*v1alpha1.EtcdEpisode)) func(*status) {
	e := v1alpha1.EtcdEpisode{Kind: kind, Start: at(start), End: at(start + float64(millis)/1000), SlowRequests: 3, MaxLatencyMillis: millis}
	if change != nil {
		change(&e)
	}
	return func(s *status) { s.Etcd.Episodes = append(s.Etcd.Episodes, e) }
}

func withService(name string, seconds float64) func(*status) {
	return func(s *status) {
		s.Components = append(s.Components, v1alpha1.Component{
			Name: name, FirstSeen: at(seconds), LastSeen: at(seconds), Services: []v1alpha1.Evidence{{Name: name + "/api", FirstSeen: at(seconds)}},
		})
	}
}

func all(changes ...func(*status)) func(*status) {
	return func(s *status) {
		for _, change := range changes {
			change(s)
		}
	}
}

func TestFindings(t *testing.T) {
	hole := func(s *status) {
		s.Coverage.Holes = []v1alpha1.Hole{{From: at(100), To: at(200), Reason: v1alpha1.HoleRotated}}
	}
	tests := map[string]struct {
		change func(*status)
		want   []string
		// says are parts of the first finding's evidence and remedy.
		says []string
	}{
		"a clean bootstrap": {change: all()},
		"a fail-open race": {
			withGap(gap(30.1, 30.6, 0, 16, v1alpha1.GapQuiet)),
			[]string{"warning: 16 requests skipped webhook check.shop.example 0.1s after its Service appeared"},
			[]string{"at least 0.5s", "were not checked", "Nothing proves that it recovered", "--print-gate=shop"},
		},
		"registered before its Service": {
			withGap(gap(21, 40, 1, 0, v1alpha1.GapRemoved)),
			[]string{"warning: 1 request failed on webhook check.shop.example, starting 9s before its Service appeared"},
			[]string{"Register it after its Service", "no longer registered"},
		},
		"failing long after its Service": {
			withGap(gap(31, 330, 5, 0, v1alpha1.GapQuiet)),
			[]string{"warning: 5 requests failed on webhook check.shop.example; it was still failing 5m after its Service appeared"},
			[]string{"long for a start-up race", "Service shop/hook"},
		},
		"an early failure that waiting would not fix": {
			all(withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet)), func(s *status) { s.WebhookGaps[0].Causes[0].Reason = v1alpha1.CauseBadResponse }),
			[]string{"warning: 1 request failed on webhook check.shop.example 1s after its Service appeared"},
			[]string{"Check the registered path"},
		},
		"a later fault is no race": {
			withGap(gap(630, 631, 2, 1, v1alpha1.GapQuiet)),
			[]string{"warning: 2 requests failed on and 1 skipped webhook check.shop.example, starting 10m after its Service appeared"},
			[]string{"whether it restarted"},
		},
		"a replayed Service has no time": {
			all(withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet)), func(s *status) { s.Components[0].Services[0].Source = v1alpha1.FromReplay }),
			[]string{"warning: 1 request failed on webhook check.shop.example"}, nil,
		},
		"an open gap outranks a larger closed one": {
			all(withGap(gap(31, 32, 90, 0, v1alpha1.GapQuiet)), withGap(gap(3590, 3595, 2, 0, v1alpha1.GapOpen))),
			[]string{
				"critical: No recovery seen: 2 requests failed on webhook check.shop.example, starting 59m20s after its Service appeared",
				"warning: 90 requests failed on webhook check.shop.example 1s after its Service appeared",
			},
			[]string{"The log ends 5s after the last failure"},
		},
		"a broken webhook that nobody has called": {
			func(s *status) {
				s.Webhooks = []v1alpha1.Webhook{
					{Name: "a", Service: "shop/hook", FailurePolicy: v1alpha1.PolicyIgnore, State: v1alpha1.WebhookNotReady, Reason: v1alpha1.WebhookMissingCABundle},
					{Name: "b", State: v1alpha1.WebhookReady},
				}
			},
			[]string{"critical: Webhook a is not ready: no caBundle"}, []string{"pass unchecked", "Set the caBundle for Service shop/hook"},
		},
		"stalls by what was going on": {
			all(
				withEpisode(v1alpha1.EpisodeStall, 3, 600, nil),
				withEpisode(v1alpha1.EpisodeStall, 21, 1400, func(e *v1alpha1.EtcdEpisode) {
					e.Installing, e.DelayedLeases = []string{"shop"}, []string{"kube-system/kube-scheduler"}
				}),
				withEpisode(v1alpha1.EpisodeStall, 35, 700, func(e *v1alpha1.EtcdEpisode) { e.Installing = []string{"shop"} }),
				withEpisode(v1alpha1.EpisodeStall, 500, 800, nil), withEpisode(v1alpha1.EpisodeStall, 600, 900, nil),
			),
			[]string{
				"warning: etcd stalled for 1.4s as shop added APIs",
				"notice: etcd stalled 2 times (worst 0.9s) while no install was seen",
				"notice: etcd stalled for 0.7s during the install of shop",
				"notice: etcd stalled for 0.6s as the apiserver started",
			},
			[]string{"Leases delayed: kube-system/kube-scheduler", "burst of CRDs"},
		},
		"a stall seen only in metrics": {
			withEpisode(v1alpha1.EpisodeStall, 500, 1000, func(e *v1alpha1.EtcdEpisode) { e.Approximate = true }),
			[]string{"warning: etcd stalled for at least 1s"}, []string{"at least 1s some time after +8m20s", "cause are not known"},
		},
		"no culprit for a stall whose time is not known": {
			withEpisode(v1alpha1.EpisodeStall, 0, 50000, func(e *v1alpha1.EtcdEpisode) {
				e.Approximate, e.MaxLatencyMillis = true, 600
			}),
			[]string{"notice: etcd stalled for at least 0.6s"}, []string{"cause are not known"},
		},
		"a stall of kine names no etcd": {
			withEpisode(v1alpha1.EpisodeStall, 500, 2000, func(e *v1alpha1.EtcdEpisode) { e.Sources = []v1alpha1.LatencySource{v1alpha1.SourceKineLog} }),
			[]string{"warning: kine's database stalled for 2s while no install was seen"}, []string{"SQL database"},
		},
		"one dead etcd member": {
			withEpisode(v1alpha1.EpisodeOutage, 500, 12000, func(e *v1alpha1.EtcdEpisode) {
				e.Partial, e.UnreachableMembers, e.APIServers = true, []string{"etcd-3:2379"}, []string{"cp1"}
			}),
			[]string{"warning: etcd member etcd-3:2379 was unreachable for about 12s"}, []string{"kept working", "that member's log"},
		},
		"an outage that is not partial, though one replica logged nothing": {
			all(withEpisode(v1alpha1.EpisodeOutage, 500, 12000, func(e *v1alpha1.EtcdEpisode) {
				e.UnreachableMembers, e.APIServers = []string{"etcd-1:2379"}, []string{"cp1"}
			}), func(s *status) {
				s.APIServers = append(s.APIServers, v1alpha1.APIServer{Name: "cp2", StartedAt: new(at(9))})
			}),
			[]string{"critical: etcd was unavailable for about 12s"}, []string{"Seen by cp1.", "Unreachable: etcd-1:2379."},
		},
		"recovery proved by a review": {
			all(withGap(gap(31, 31, 1, 0, v1alpha1.GapRecovered)), func(s *status) {
				s.WebhookGaps[0].RecoveredAt, s.WebhookGaps[0].RecoveryEvidence = new(at(35)), v1alpha1.ProofAnswer
			}),
			[]string{"warning: 1 request failed on webhook check.shop.example 1s after its Service appeared"},
			[]string{"It worked by +35s: it answered a review"},
		},
		"each reason for no proof has its own advice, and an unused webhook needs none": {
			func(s *status) {
				s.Webhooks = []v1alpha1.Webhook{
					{Name: "a", State: v1alpha1.WebhookUnverified, Reason: v1alpha1.WebhookLastCallFailed},
					{Name: "b", State: v1alpha1.WebhookUnverified, Reason: v1alpha1.WebhookUnused},
					{Name: "c", State: v1alpha1.WebhookUnverified, Reason: v1alpha1.WebhookProbeRejected},
					{Name: "d", State: v1alpha1.WebhookUnverified, Reason: v1alpha1.WebhookLastCallFailed},
				}
			},
			[]string{"unseen: Whether a and d would answer", "unseen: Whether c would answer"}, []string{"last call failed", "wait -f"},
		},
		"a stall known only from errors": {
			withEpisode(v1alpha1.EpisodeStall, 500, 0, func(e *v1alpha1.EtcdEpisode) { e.SlowRequests, e.Errors = 0, 2 }),
			[]string{"warning: etcd returned 2 errors while no install was seen"}, []string{"not in the evidence"},
		},
		"an outage": {
			withEpisode(v1alpha1.EpisodeOutage, 500, 12000, nil),
			[]string{"critical: etcd was unavailable for about 12s"}, nil,
		},
		"an outage of one replica": {
			all(withEpisode(v1alpha1.EpisodeOutage, 500, 12000, func(e *v1alpha1.EtcdEpisode) { e.Partial, e.APIServers = true, []string{"cp1"} }),
				func(s *status) {
					s.APIServers = append(s.APIServers, v1alpha1.APIServer{Name: "cp2", StartedAt: new(at(9))})
				}),
			[]string{"warning: etcd was unavailable to cp1 for about 12s"}, nil,
		},
		"pauses, but not the cluster's later life": {
			all(withService("db", 630), withService("web", 720), withService("upgrade", 90000)),
			[]string{"warning: Nothing new appeared for 10m, between shop and db", "notice: Nothing new appeared for 1m30s, between db and web"},
			[]string{"83%", "until Service db/api"},
		},
		"a pause over a hole is in doubt": {
			all(withService("db", 630), hole),
			[]string{"notice: Nothing new appeared for 10m, between shop and db", "unseen: 1m40s of log, in 1 hole"},
			[]string{"Some installs may be missing"},
		},
		"restarts": {
			func(s *status) {
				s.APIServers = append(s.APIServers,
					v1alpha1.APIServer{Name: "cp1", StartedAt: new(at(100)), StoppedAt: new(at(200))},
					v1alpha1.APIServer{Name: "cp1", StartedAt: new(at(205)), ServingAt: new(at(207))})
			},
			[]string{"warning: apiserver cp1 restarted with no shutdown in the log", "notice: apiserver cp1 was restarted"}, []string{"+1m40s"},
		},
		"a restart under another name": {
			func(s *status) {
				s.APIServers[0].StoppedAt = new(at(100))
				s.APIServers = append(s.APIServers, v1alpha1.APIServer{Name: "next", StartedAt: new(at(105)), ServingAt: new(at(107))})
			},
			[]string{"notice: apiserver cp1 was restarted"}, []string{"served again 7s later"},
		},
		"topics take turns": {
			all(withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet)), withGap(ofOther(gap(32, 32, 2, 0, v1alpha1.GapQuiet))), withService("db", 630)),
			[]string{
				"warning: 2 requests failed on webhook other.shop.example 2s after its Service appeared",
				"warning: Nothing new appeared for 10m, between shop and db",
				"warning: 1 request failed on webhook check.shop.example 1s after its Service appeared",
			}, nil,
		},
		"a webhook that was not probed": {
			func(s *status) {
				s.Webhooks = []v1alpha1.Webhook{{Name: "a", State: v1alpha1.WebhookUnverified, Reason: v1alpha1.WebhookProbesDisabled}}
			},
			[]string{"unseen: Whether a would answer"}, []string{"--probe-webhooks"},
		},
		"what cannot be seen": {
			func(s *status) {
				s.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindEtcdLatencyInvisible, Message: "Turn it on."}}
				s.Omitted.WebhookGaps = 4
			},
			[]string{"unseen: Slow etcd requests", "unseen: Entries cut to keep the report small"}, []string{"Turn it on."},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			findings := Of(shop(test.change))
			var got []string
			for _, f := range findings {
				got = append(got, fmt.Sprintf("%s: %s", f.Severity, f.Title))
				if f.Remedy() == "" {
					t.Errorf("%q has no remedy", f.Title)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Fatalf("findings (-want +got):\n%s", diff)
			}
			for _, part := range test.says {
				if text := findings[0].Evidence + " " + findings[0].Remedy(); !strings.Contains(text, part) {
					t.Errorf("%q does not say %q", text, part)
				}
			}
		})
	}
}

func TestMainCause(t *testing.T) {
	type causes = []v1alpha1.CauseCount
	for name, test := range map[string]struct {
		causes causes
		want   v1alpha1.WebhookReason
	}{
		"none":                  {nil, ""},
		"most, not last":        {causes{{Reason: "NoEndpoints", Count: 396}, {Reason: "UntrustedCertificate", Count: 2}}, "NoEndpoints"},
		"the later of two":      {causes{{Reason: "NoEndpoints", Count: 2}, {Reason: "Timeout", Count: 2}}, "Timeout"},
		"cancelled calls aside": {causes{{Reason: "Canceled", Count: 9}, {Reason: "Timeout", Count: 1}}, "Timeout"},
		"only cancelled calls":  {causes{{Reason: "Canceled", Count: 9}}, "Canceled"},
	} {
		g := gap(630, 631, 1, 0, v1alpha1.GapQuiet)
		g.Causes = test.causes
		if got, want := Of(shop(withGap(g)))[0].Remedy(), phrase.Remedy(test.want, g.Service); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestClockCountsFromOlderEvidence(t *testing.T) {
	if got, want := ClockOf(&shop(all()).Status), (Clock{at(0).Time, true}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := ClockOf(&shop(withService("old", -500)).Status), (Clock{at(-500).Time, false}); got != want {
		t.Errorf("with an object older than the apiserver: got %v, want %v", got, want)
	}
}

func TestNoAdviceIsNotTheSameFix(t *testing.T) {
	findings := []Finding{{From: at(1).Time, Steps: Advise("Fix it.")}, {From: at(2).Time, Steps: Advise("")}}
	historyOf(shop(all())).referToEarlierAdvice(findings)
	if got := findings[1].Remedy(); got != "" {
		t.Errorf("got %q", got)
	}
}
