package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

func (h history) outages() []Finding {
	var findings []Finding
	for _, e := range h.Etcd.Episodes {
		if e.Kind != v1alpha1.EpisodeOutage {
			continue
		}
		span := e.End.Sub(e.Start.Time)
		f := Finding{
			Topic: Etcd, Severity: Critical, From: e.Start.Time, To: e.End.Time, weight: span.Seconds(),
			Title:    phrase.OutageOf(e.Causes).Title,
			Evidence: fmt.Sprintf("At %s: %s", h.clock.When(e.Start.Time, e.End.Time), phrase.Count(e.Errors, "error")),
			Steps:    Advise(phrase.OutageOf(e.Causes).Remedy),
		}
		if e.Partial {
			f.Severity, f.Title = Warning, partialOutageTitle(e)
		}
		if e.Partial && len(e.UnreachableMembers) > 0 {
			f.Steps = Advise("Unless that was a planned restart, read that member's log, and check the network to it.",
				"If it is still down, bring it back or replace it: the next failure may stop the cluster.")
		}
		if span >= time.Second && !e.Approximate {
			f.Title += " for about " + phrase.Duration(span)
		}
		if len(e.Installing) > 0 {
			f.Title += " during the install of " + phrase.List(e.Installing, 2)
		}
		if e.SlowRequests > 0 {
			f.Evidence += fmt.Sprintf(" and %s, the worst %s", phrase.Count(e.SlowRequests, "slow request"), Latency(e))
		}
		f.Evidence += "." + h.reach(e) + leases(e.DelayedLeases)
		findings = append(findings, f)
	}
	return findings
}

// EpisodeName says what kind of trouble an episode was, as a noun that can be counted.
func EpisodeName(e v1alpha1.EtcdEpisode) string {
	switch {
	case e.Kind != v1alpha1.EpisodeOutage && onKine(e):
		return "database stall"
	case e.Kind != v1alpha1.EpisodeOutage:
		return "etcd stall"
	case !e.Partial:
		return "etcd outage"
	case len(e.UnreachableMembers) > 0:
		return "etcd member failure"
	default:
		return "partial etcd outage"
	}
}

func onKine(e v1alpha1.EtcdEpisode) bool { return slices.Contains(e.Sources, v1alpha1.SourceKineLog) }

func partialOutageTitle(e v1alpha1.EtcdEpisode) string {
	// Beside another address, localhost is a second name of the node's own member.
	members := slices.DeleteFunc(slices.Clone(e.UnreachableMembers), evidence.IsLocalMember)
	if len(members) == 0 {
		members = e.UnreachableMembers
	}
	switch {
	case len(members) == 1:
		return "etcd member " + members[0] + " was unreachable"
	case len(members) > 1:
		return "etcd members " + phrase.List(members, 2) + " were unreachable"
	case slices.Contains(e.Causes, v1alpha1.EtcdCrashed):
		return "An etcd member crashed"
	case len(e.APIServers) > 0:
		return "etcd was unavailable to " + phrase.List(e.APIServers, 2)
	default:
		return "Part of etcd was unavailable"
	}
}

// reach says who saw an outage, and how much of the cluster it took.
func (h history) reach(e v1alpha1.EtcdEpisode) string {
	var text string
	someDidNotSeeIt := slices.ContainsFunc(h.APIServers, func(s v1alpha1.APIServer) bool { return !slices.Contains(e.APIServers, s.Name) })
	if len(e.APIServers) > 0 && someDidNotSeeIt {
		text = fmt.Sprintf(" Seen by %s.", phrase.List(e.APIServers, 3))
	}
	if e.Partial {
		return text + " The cluster kept working."
	}
	if len(e.UnreachableMembers) > 0 {
		text += fmt.Sprintf(" Unreachable: %s.", phrase.List(e.UnreachableMembers, 3))
	}
	return text
}

// Latency words the longest wait of an episode. Metrics give only the lower edge of a bucket.
func Latency(e v1alpha1.EtcdEpisode) string {
	if e.Approximate {
		return "at least " + phrase.Millis(e.MaxLatencyMillis)
	}
	return phrase.Millis(e.MaxLatencyMillis)
}

// activity is what was going on around a stall.
type activity int

const (
	newCRDs activity = iota
	otherInstall
	starting
	election
	nothing
	timeUnknown
	activities
)

func (h history) activityOf(e v1alpha1.EtcdEpisode) activity {
	switch {
	case e.Approximate:
		return timeUnknown
	case slices.Contains(e.Causes, v1alpha1.EtcdLeaderChanged):
		return election
	case len(h.registering(e)) > 0:
		return newCRDs
	case len(e.Installing) > 0:
		return otherInstall
	case slices.ContainsFunc(h.APIServers, func(s v1alpha1.APIServer) bool { return s.ServingAt != nil && around(e, s.ServingAt.Time) }):
		return starting
	default:
		return nothing
	}
}

func around(e v1alpha1.EtcdEpisode, t time.Time) bool {
	return !t.Before(e.Start.Add(-v1alpha1.InstallLead)) && !t.After(e.End.Time)
}

// registering lists the components that added API groups around an episode, the latest and so likeliest first.
func (h history) registering(e v1alpha1.EtcdEpisode) []string {
	var names []string
	for _, a := range slices.Backward(h.arrivals) {
		if a.Kind == APIGroup && around(e, a.At) {
			names = union(names, a.Component)
		}
	}
	return names
}

// stalls gives one finding for each activity, since stalls with the same activity have the same remedy.
func (h history) stalls() []Finding {
	var groups [activities][]v1alpha1.EtcdEpisode
	for _, e := range h.Etcd.Episodes {
		if e.Kind != v1alpha1.EpisodeOutage {
			during := h.activityOf(e)
			groups[during] = append(groups[during], e)
		}
	}
	var findings []Finding
	for during, episodes := range groups {
		if len(episodes) > 0 {
			findings = append(findings, h.stall(activity(during), episodes))
		}
	}
	return findings
}

// measure says how bad some stalls were, the worst of which comes first. One that is known only from the errors that
// it caused has no latency.
func (h history) measure(episodes []v1alpha1.EtcdEpisode) Finding {
	worst := episodes[0]
	var requests, errors int64
	var delayed []string
	for _, e := range episodes {
		requests, errors, delayed = requests+e.SlowRequests, errors+e.Errors, union(delayed, e.DelayedLeases...)
	}
	f := Finding{Topic: Etcd, Severity: Notice, From: worst.Start.Time, To: worst.End.Time, weight: float64(worst.MaxLatencyMillis)}
	if errors > 0 || worst.MaxLatencyMillis >= h.spec.Etcd.MaxLatency.Milliseconds() {
		f.Severity = Warning
	}
	store := "etcd"
	if onKine(worst) {
		store = "kine's database"
	}
	switch {
	case requests == 0:
		f.Title = store + " returned " + phrase.Count(errors, "error")
		f.Evidence = fmt.Sprintf("From %s. How long requests waited is not in the evidence.", h.clock.When(f.From, f.To))
		return f
	case len(episodes) == 1:
		f.Title = store + " stalled for " + Latency(worst)
	default:
		f.Title = fmt.Sprintf("%s stalled %d times (worst %s)", store, len(episodes), Latency(worst))
	}
	when := "at"
	if worst.Approximate {
		when = "some time after"
	}
	f.Evidence = fmt.Sprintf("%s waited, the worst for %s %s %s.%s",
		phrase.Count(requests, "request"), Latency(worst), when, h.clock.When(f.From, f.To), leases(delayed))
	return f
}

func (h history) stall(during activity, episodes []v1alpha1.EtcdEpisode) Finding {
	slices.SortStableFunc(episodes, func(a, b v1alpha1.EtcdEpisode) int { return cmp.Compare(b.MaxLatencyMillis, a.MaxLatencyMillis) })
	var installing, registering []string
	for _, e := range episodes {
		installing, registering = union(installing, e.Installing...), union(registering, h.registering(e)...)
	}
	f := h.measure(episodes)
	switch during {
	case newCRDs:
		f.Title += " as " + phrase.List(registering, 2) + " added APIs"
		f.Steps = Advise("A burst of CRDs can do this: install large sets one after another, or give etcd a faster disk.")
	case otherInstall:
		f.Title += " during the install of " + phrase.List(installing, 3)
		f.Steps = Advise("Install less at once, and keep image pulls off etcd's disk.")
	case starting:
		f.Title += " as the apiserver started"
		f.Steps = Advise("A starting apiserver reads and writes a lot. If that stalls etcd, give etcd a faster disk.")
	case election:
		f.Title += " as its leader changed"
		f.Steps = Advise("That is normal when a member restarts or joins. If none did, read the last leader's log, and check the network between the members.")
	case timeUnknown:
		f.Evidence += " Only metrics show it, so its exact time and its cause are not known."
		f.Steps = Advise("Check etcd_disk_wal_fsync_duration_seconds. To time the next stall, start kube-apiserver with --vmodule=trace=2.")
		if h.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) { // The flag only adds lines to that log.
			f.Steps = Advise("Install less at once. If it happens again, give these times to whoever runs the control plane.")
		}
	default:
		f.Title += " while no install was seen"
		f.Steps = Advise("Suspect the disk: check etcd_disk_wal_fsync_duration_seconds and what else writes there, such as image pulls.")
		if h.Coverage.HasBlindSpot(v1alpha1.BlindAPIGroupsNotLogged) || h.Coverage.HasHole(f.From.Add(-v1alpha1.InstallLead), f.To) {
			f.Evidence += " This evidence does not show every install."
		}
	}
	if onKine(episodes[0]) {
		f.Steps = Advise("This cluster has an SQL database in etcd's place. Put SQLite's file on a faster disk and install less at once, " +
			"or check the external database's load and the network to it.")
	}
	return f
}

func leases(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(" Leases delayed: %s.", phrase.List(names, 3))
}
