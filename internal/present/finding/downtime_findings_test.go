package finding

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

const ongoing = -1

func down(reason v1alpha1.WebhookReason, from, to float64) func(*status) {
	stretch := v1alpha1.WebhookDowntime{Webhook: "check.shop.example", Service: "shop/hook", Component: "shop", Reason: reason, From: at(from)}
	if to != ongoing {
		stretch.To = new(at(to))
	}
	return func(s *status) { s.WebhookDowntime = append(s.WebhookDowntime, stretch) }
}

func webhookIs(state v1alpha1.WebhookState, reason v1alpha1.WebhookReason) func(*status) {
	return func(s *status) {
		s.Webhooks = []v1alpha1.Webhook{{Name: "check.shop.example", Service: "shop/hook", State: state, Reason: reason}}
	}
}

func TestDowntimeFindings(t *testing.T) {
	const race = "warning: 1 request failed on webhook check.shop.example 1s after its Service appeared"
	for name, test := range map[string]struct {
		change func(*status)
		want   []string
		// says and omits are parts of the evidence and remedies.
		says, omits []string
	}{
		"a brief start leaves nothing to change": {
			change: all(down("NoEndpoints", 30, 36), down("MissingCABundle", 36, 38)),
		},
		"a brief fault later on": {
			change: down("NoEndpoints", 900, 908),
			want:   []string{"notice: Webhook check.shop.example was down for 8s"},
			says:   []string{"Check the pods behind Service shop/hook", "No failed call was logged"},
		},
		"the remedy of the longest reason, which is neither first nor last": {
			change: all(down("NoEndpoints", 30, 120), down("MissingCABundle", 120, 220), down("ConnectionRefused", 220, 221)),
			want:   []string{"warning: Webhook check.shop.example was down for 3m11s"},
			says:   []string{"no ready endpoints (1m30s), then no caBundle (1m40s), then connection refused (1s)", "Set the caBundle"},
			omits:  []string{"Check the pods"},
		},
		"two registrations of one name count once": {
			change: all(down("NoEndpoints", 900, 940), down("NoEndpoints", 901, 941)),
			want:   []string{"notice: Webhook check.shop.example was down for 41s"},
		},
		"several periods add up": {
			change: all(down("NoEndpoints", 900, 940), down("NoEndpoints", 1900, 1940)),
			want:   []string{"warning: Webhook check.shop.example was down for 1m20s in all, over 2 periods"},
		},
		"still down is one finding, with the present remedy": {
			change: all(down("NoEndpoints", 30, 500), down("MissingCABundle", 500, ongoing), webhookIs(v1alpha1.WebhookNotReady, "MissingCABundle")),
			want:   []string{"critical: Webhook check.shop.example is not ready: no caBundle"},
			says:   []string{"first seen down at +30s", "no ready endpoints (7m50s), then no caBundle (still going on)", "Set the caBundle"},
		},
		"a present fault does not date from an earlier one": {
			change: all(down("NoEndpoints", 30, 38), down("MissingCABundle", 900, ongoing), webhookIs(v1alpha1.WebhookNotReady, "MissingCABundle")),
			want:   []string{"critical: Webhook check.shop.example is not ready: no caBundle"},
			says:   []string{"first seen down at +15m"},
		},
		"still down, and cut from the list of webhooks": {
			change: down("NoEndpoints", 30, ongoing),
			want:   []string{"critical: Webhook check.shop.example is still down"},
		},
		"unanswered reviews are no proof of a fault": {
			change: all(down("NoAnswer", 30, ongoing), webhookIs(v1alpha1.WebhookUnverified, "NoAnswer")),
			want:   []string{"warning: Webhook check.shop.example does not answer the operator's reviews"},
			says:   []string{"only on made-up objects"}, omits: []string{"NetworkPolicy"},
		},
		"reviews that were answered in the end": {
			change: down("NoAnswer", 30, 40),
			want:   []string{"notice: Webhook check.shop.example did not answer the operator's reviews for 10s"},
		},
		"a gap says it all": {
			change: all(down("ConnectionRefused", 30, 32), withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet))),
			want:   []string{race}, omits: []string{"saw it down"},
		},
		"a gap is a small part of it": {
			change: all(down("NoEndpoints", 30, 40), down("MissingCABundle", 40, 200), withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet))),
			want:   []string{race}, says: []string{"seen down for 2m50s", "--print-gate", "Set the caBundle"},
		},
		"a gap that ends before it begins, with no downtime": {
			change: withGap(gap(31, 20, 1, 0, v1alpha1.GapQuiet)),
			want:   []string{race}, omits: []string{"seen down"},
		},
		"a gap at another time": {
			change: all(down("NoEndpoints", 900, 1000), withGap(gap(31, 31, 1, 0, v1alpha1.GapQuiet))),
			want:   []string{race, "warning: Webhook check.shop.example was down for 1m40s"},
		},
		"an open gap and ongoing downtime": {
			change: all(down("ConnectionRefused", 30, ongoing), withGap(gap(31, 31, 1, 0, v1alpha1.GapOpen)), webhookIs(v1alpha1.WebhookNotReady, "ConnectionRefused")),
			want:   []string{"critical: No recovery seen: 1 request failed on webhook check.shop.example 1s after its Service appeared"},
			says:   []string{"still going on"}, omits: []string{"restarted. Check"},
		},
		"with no log, no failed call is no news": {
			change: all(down("NoEndpoints", 900, 908), func(s *status) { s.Coverage.From = nil }),
			want:   []string{"notice: Webhook check.shop.example was down for 8s"},
			says:   []string{"cannot show whether a call failed"},
		},
		"a pause that downtime covers": {
			change: all(down("NoEndpoints", 30, 220), withService("db", 233)),
			want:   []string{"warning: Webhook check.shop.example was down for 3m10s", "notice: db came after a pause of 3m23s, with a webhook down for 3m10s of it"},
			says:   []string{"Down in that time: check.shop.example"}, omits: []string{"mage"},
		},
		"a pause that downtime hardly touches": {
			change: all(down("NoEndpoints", 30, 35), withService("db", 233)),
			want:   []string{"warning: Nothing new appeared for 3m23s, between shop and db"},
			says:   []string{"Pull those images"},
		},
		"omitted stretches": {
			change: func(s *status) { s.Omitted.WebhookDowntime = 3 },
			want:   []string{"unseen: Entries cut to keep the report small"}, says: []string{"3 webhook downtime periods"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			var text string
			for _, f := range Of(shop(test.change)) {
				got = append(got, fmt.Sprintf("%s: %s", f.Severity, f.Title))
				text += f.Evidence + " " + f.Remedy() + "\n"
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			for _, part := range test.says {
				if !strings.Contains(text, part) {
					t.Errorf("%q does not say %q", text, part)
				}
			}
			for _, part := range test.omits {
				if strings.Contains(text, part) {
					t.Errorf("%q says %q", text, part)
				}
			}
		})
	}
}

func TestFindingsGiveTheSameAdviceOnce(t *testing.T) {
	got := Of(shop(all(withGap(gap(900, 910, 5, 0, v1alpha1.GapQuiet)), withGap(ofOther(gap(1900, 1910, 2, 0, v1alpha1.GapQuiet))))))
	if len(got) != 2 || !strings.Contains(got[0].Remedy(), "shop/hook") || got[1].Remedy() != "The same fix as for the finding at +15m." {
		t.Errorf("got %+v", got)
	}
}
