package conditions

import (
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
)

// clusterOutage returns an outage within the window that left no apiserver with a working etcd, or nil.
func (j *Judgement) clusterOutage() *ledger.Episode {
	for _, episode := range slices.Backward(j.History.Episodes) {
		if end := j.OutageEnd(&episode); !end.IsZero() && j.before(end.Add(j.Spec.Etcd.Window.Duration)) {
			return &episode
		}
	}
	return nil
}

// OutageEnd returns when, on the operator's clock, an episode last left no apiserver with a working etcd. It is zero if
// the cluster kept working.
func (j *Judgement) OutageEnd(episode *ledger.Episode) time.Time {
	if episode.Kind != v1alpha1.EpisodeOutage {
		return time.Time{}
	}
	// lastFailures has, for each witness, the last failure of each member. Trouble with no one member is under "".
	lastFailures := map[string]map[string]time.Time{}
	shared := false
	for _, s := range episode.Spans {
		if s.Kind != v1alpha1.EpisodeOutage || (episode.Spare && wasCutOff(&s)) {
			continue
		}
		if lastFailures[s.Server] == nil {
			lastFailures[s.Server] = map[string]time.Time{}
		}
		member := evidence.CanonicalMember(s.Member)
		lastFailures[s.Server][member] = evidence.Latest(lastFailures[s.Server][member], s.End.Add(s.Skew))
		shared = shared || s.Shared
	}
	var end time.Time
	var witnesses []string
	for server, byMember := range lastFailures {
		if lost := lostEtcdUntil(byMember, j.etcdMembersOf(server, episode), episode.Spare); !lost.IsZero() {
			end, witnesses = evidence.Latest(end, lost), append(witnesses, server)
		}
	}
	if !shared && j.anySpared(episode, witnesses) {
		return time.Time{}
	}
	return end
}

// wasCutOff reports whether a span is only the requests that a member had in hand as it went away.
func wasCutOff(s *ledger.Span) bool {
	const moment = 3 * time.Second
	return s.Member == "" && s.End.Sub(s.Start) < moment && slices.Equal(s.Causes, []v1alpha1.EtcdCause{v1alpha1.EtcdUnreachable})
}

// lostEtcdUntil returns when one apiserver last had no working etcd. Where it lists several members, it has one for as
// long as most of them can be reached. Without the list, a write can show that it does without those that cannot.
func lostEtcdUntil(lastFailure map[string]time.Time, listed []string, spare bool) time.Time {
	// An address on loopback is mostly the only one, as with kubeadm. Then the write came between two of its crashes.
	isRemote := func(member string) bool { return member != "" && !evidence.IsLocalMember(member) }
	if spare && len(listed) == 0 && slices.ContainsFunc(slices.Collect(maps.Keys(lastFailure)), isRemote) {
		return lastFailure[""]
	}
	members := withoutAlias(listed)
	var failures []time.Time
	for _, member := range members {
		if at, failed := lastFailure[member]; failed {
			failures = append(failures, at)
		}
	}
	if len(failures) == 0 {
		// If only the alias failed, that is one member too.
		for _, address := range listed {
			if at, failed := lastFailure[address]; failed {
				failures = append(failures, at)
			}
		}
	}
	if len(failures) == 0 {
		return evidence.Latest(slices.Collect(maps.Values(lastFailure))...)
	}
	slices.SortFunc(failures, func(a, b time.Time) int { return b.Compare(a) })
	if tolerated := (len(members) - 1) / 2; len(failures) > tolerated {
		return evidence.Latest(lastFailure[""], failures[tolerated])
	}
	return lastFailure[""]
}

func canonicalAll(addresses []string) []string {
	var all []string
	for _, address := range addresses {
		all = append(all, evidence.CanonicalMember(address))
	}
	return all
}

// withoutAlias leaves out localhost where it is a second address of the node's own member, as on OpenShift. etcd has an
// odd number of members, so that is the case if the list is even.
func withoutAlias(addresses []string) []string {
	remote := slices.DeleteFunc(slices.Clone(addresses), evidence.IsLocalMember)
	if len(addresses)%2 == 0 && len(remote) == len(addresses)-1 {
		return remote
	}
	return addresses
}

// etcdMembersOf returns the addresses that an apiserver had in an episode: by its pod, its log, or a saved pod. The pod comes
// first, since only a verbose log has the list, and that may be an earlier start's.
func (j *Judgement) etcdMembersOf(apiServer string, episode *ledger.Episode) []string {
	for _, pod := range j.cluster.ControlPlane.APIServers {
		if pod.Name == apiServer && len(pod.Flags.EtcdMembers) > 0 {
			return canonicalAll(pod.Flags.EtcdMembers)
		}
	}
	if members := j.History.EtcdMembersAt(apiServer, episode.End); members != nil {
		return canonicalAll(members)
	}
	// A log that is named after its file belongs to a pod that lists what it dialled.
	for _, list := range j.History.EtcdLists {
		members := canonicalAll(list.Members)
		unlisted := func(address string) bool { return !slices.Contains(members, evidence.CanonicalMember(address)) }
		if list.At.IsZero() && !slices.ContainsFunc(episode.Members, unlisted) {
			return members
		}
	}
	return nil
}

// noticeTime is how long an apiserver may take to log that its etcd is gone.
const noticeTime = 30 * time.Second

// anySpared reports whether an apiserver is known to have served through an episode without seeing it.
func (j *Judgement) anySpared(episode *ledger.Episode, witnesses []string) bool {
	oneMemberDied := slices.Equal(episode.Causes, []v1alpha1.EtcdCause{v1alpha1.EtcdCrashed})
	end := episode.End
	if oneMemberDied {
		end = end.Add(noticeTime)
	} else if !slices.ContainsFunc(episode.Servers, func(server string) bool { return slices.Contains(witnesses, server) }) {
		return false // No apiserver's log saw it, so the silence of one proves nothing.
	}
	return slices.ContainsFunc(j.History.Logs, func(log ledger.Log) bool {
		p := j.History.ProcessAt(log.Name, episode.Start)
		if p == nil || log.Etcd || slices.Contains(episode.Servers, log.Name) {
			return false
		}
		serving := p.Started.IsZero() || (!p.Serving.IsZero() && p.Serving.Before(episode.Start))
		running := serving && (p.Ended().IsZero() || p.Ended().After(episode.End))
		read := log.To.After(end) || slices.Contains(j.followed, log.Name)
		return running && read
	})
}
