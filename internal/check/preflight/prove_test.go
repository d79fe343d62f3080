package preflight

import (
	"slices"
	"testing"
)

func TestAReplyCorrectsWhatIsNeeded(t *testing.T) {
	const red = "colour: red"
	for name, test := range map[string]struct {
		// The labels of the object as it is sent, and as it comes back.
		sent, returned            string
		standIn, plainer, refused bool
		want                      string
	}{
		"no change":                     {sent: red, returned: red, want: "m v"},
		"a label is added":              {returned: red, want: "m* v"},
		"a label is removed":            {sent: red, want: "m"},
		"a stand-in gets a label":       {returned: red, standIn: true, want: "m* v"},
		"a stand-in loses a label":      {sent: red, standIn: true, want: "m v"},
		"a plainer write loses a label": {sent: red, plainer: true, want: "m v"},
		"a plainer write gets a label":  {returned: red, plainer: true, want: "m* v"},
		"it is refused":                 {sent: red, refused: true, want: "m v"},
	} {
		v := visitOf(guardOf(t, "Mutating", "m", ifRed), guardOf(t, "Validating", "v", ifRed))
		shop := labelledNamespace("shop", nil)
		alike := []*target{configMapIn(t, v, shop, test.sent)}
		routes := []*route{v.ownRoute(t.Context(), alike)}
		if test.standIn {
			routes = append(routes, v.standIn(t.Context(), alike, labelledNamespace("other", nil)))
		}
		sent := routes[len(routes)-1]
		tried := trial{route: sent, write: sent.writes[0], reply: reply{ending: passed, object: configMapIn(t, v, shop, test.returned).Unstructured}}
		tried.write.plainer = test.plainer
		if test.refused {
			tried.reply = reply{ending: rejected}
		}

		needs := v.needsAfter(t.Context(), []trial{tried}, routes)
		if got := toldNeeds(needs); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		if slices.ContainsFunc(needs, func(n need) bool { return !slices.Contains(sent.reaches, n.guard) }) {
			t.Errorf("%s: the dry run does not count for all that is needed", name)
		}
	}
}

func TestStaysShut(t *testing.T) {
	for _, test := range []struct {
		blockers              []Blocker
		allowUnverified, want bool
	}{
		{nil, false, false},
		{[]Blocker{{Outlook: Unverifiable}}, false, true},
		{[]Blocker{{Outlook: Unverifiable}}, true, false},
		{[]Blocker{{Outlook: Unverifiable}, {Outlook: Pending}}, true, true},
		{[]Blocker{{Outlook: Forbidden}}, true, true},
	} {
		v := visitOf()
		v.AllowUnverified = test.allowUnverified
		if got := v.staysShut(Outcome{Blockers: test.blockers}); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
