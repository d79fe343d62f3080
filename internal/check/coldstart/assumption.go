package coldstart

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/phrase"
)

// assumption stands in for something that the objects do not show. Each is one bit, so that a value can hold several.
// The model also has the needs and guards that exist only if an assumption is wrong. That shows whether it decides the answer.
type assumption uint

const (
	cniInKubeSystem assumption = 1 << iota
	cniPlacedRight
	cniHasNoPod
	proxyReplaced
	noTunnel
	serverOutside
	aggregatedServerUp
	namespaceNotOptedIn
	podNotOptedIn
	nodeNotOptedIn
	// callsFailAtOnce is said only where it decides.
	callsFailAtOnce
)

// notOptedIn are stated and tried together, since one remedy serves both.
const notOptedIn = namespaceNotOptedIn | podNotOptedIn

// statement is the wording of an assumption. A %s in its text is for the names of which it is made.
type statement struct {
	assumption
	text, advice string
	// oftenWrong makes the answer "cannot tell" if it decides. Any other gives a warning: it is usually right, and
	// a check that could not tell for most charts would be turned off.
	oftenWrong bool
}

const orOnTheCluster = ", or run coldstart on the cluster."

var statements = []statement{
	{
		cniInKubeSystem, "No CNI was found. It is assumed to be a DaemonSet in kube-system.",
		"Add the output of kubectl get daemonsets -A -o yaml" + orOnTheCluster, true,
	},
	{
		cniPlacedRight, "The CNI's manifests name no namespace. It is assumed to run as %s.",
		"Give its namespace with -n" + orOnTheCluster, true,
	},
	{
		cniHasNoPod, "The cluster has no DaemonSet of a CNI. The pod network is assumed to need no pod, as on k3s.",
		"If a DaemonSet sets up the pod network, exempt its namespace.", false,
	},
	{
		proxyReplaced, "No kube-proxy was found. It is assumed that %s replaces it.",
		"Exempt kube-system" + orOnTheCluster, true,
	},
	{
		noTunnel, "No konnectivity-agent was found. The apiserver is assumed to reach webhooks without one, unlike on GKE and AKS.",
		"Exempt kube-system" + orOnTheCluster, false,
	},
	{
		serverOutside, "These webhooks have a URL, or a Service with no selector. " +
			"Their servers are assumed to be outside the cluster, and to stay up: %s.",
		"Check that the address does not lead back to a pod of this cluster, as through an Ingress.", false,
	},
	{
		aggregatedServerUp, "These webhooks are called through an aggregated API, whose pods are not followed. They are assumed to stay up: %s.",
		"Check by hand that the namespaces of that API's pods, of kube-proxy and of the CNI are exempt.", true,
	},
	{
		notOptedIn, "Namespaces and pods that were not found are assumed to have only the standard labels.",
		"Add their manifests" + orOnTheCluster, false,
	},
	{
		nodeNotOptedIn, "Nodes are assumed to have no label by which these webhooks opt in: %s.",
		"Set scope: Namespaced in the webhook's rules, if it is not meant for nodes.", false,
	},
}

// assumed has the assumptions that were made, each with the names of which it was made.
type assumed map[assumption]sets.Set[string]

func (a assumed) add(made assumption, names ...string) {
	if a[made] == nil {
		a[made] = sets.New[string]()
	}
	a[made].Insert(names...)
}

// among returns the statements of those that were made, with their names filled in.
func (a assumed) among(some assumption) (made []statement) {
	const assumedNamesShown = 10
	for _, s := range statements {
		if names := a[s.assumption]; names != nil && s.assumption&some != 0 {
			if len(names) > 0 {
				s.text = fmt.Sprintf(s.text, phrase.List(sets.List(names), assumedNamesShown))
			}
			made = append(made, s)
		}
	}
	return made
}

// anyStated has all assumptions that have a statement.
const anyStated = callsFailAtOnce - 1

// weighAssumptions starts the patched cluster again with each assumption wrong, and then with all, and reports those that decide.
// It returns them.
func (r *Result) weighAssumptions(m *model, patched *start) (reported assumption) {
	decides := func(wrong assumption) bool {
		s := patched.again(premises{wrong: wrong})
		groups := s.deadlocked()
		if len(groups) == 0 {
			return false
		}
		deadlock := describe(s, groups[0])
		var involved assumption
		for _, link := range slices.Concat(deadlock.Cycles...) {
			involved |= link.unless
		}
		reported |= involved
		var texts, advice []string
		oftenWrong := true
		for _, made := range m.assumed.among(involved) {
			texts, advice, oftenWrong = append(texts, made.text), append(advice, made.advice), oftenWrong && made.oftenWrong
		}
		reason := strings.Join(texts, " ") + " If that is wrong, there is a deadlock"
		if len(r.Deadlocks) > 0 {
			reason += " even after the patch"
		}
		reason += ": " + chain(deadlock.Cycles[0], Link.briefly)
		if oftenWrong {
			r.Unchecked = append(r.Unchecked, reason+" "+strings.Join(advice, " "))
		} else {
			r.Warnings = append(r.Warnings, Warning{Reason: reason, Advice: strings.Join(advice, " ")})
		}
		return true
	}
	anyDecides := false
	for _, made := range m.assumed.among(anyStated) {
		anyDecides = decides(made.assumption) || anyDecides
	}
	if !anyDecides {
		decides(anyStated)
	}
	return reported
}
