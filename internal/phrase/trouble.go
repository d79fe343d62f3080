package phrase

import (
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Trouble says what happened, and in whole sentences what to do about it.
type Trouble struct{ Title, Remedy string }

// outages has first the causes that explain the others.
var outages = []struct {
	cause v1alpha1.EtcdCause
	Trouble
}{
	{v1alpha1.EtcdOutOfSpace, Trouble{"etcd's database was full",
		"Compact and defragment it, raise --quota-backend-bytes or free its disk, and then run etcdctl alarm disarm."}},
	{v1alpha1.EtcdCorrupt, Trouble{"etcd found its data corrupt", "Replace the damaged member or restore a snapshot, and then run etcdctl alarm disarm."}},
	{v1alpha1.EtcdCrashed, Trouble{"etcd crashed and was unavailable", "Read the last lines of etcd's log. If its data is damaged, replace the member or restore a snapshot."}},
	{v1alpha1.EtcdMemberAdded, Trouble{"etcd was waiting for a new member",
		"Start a member as soon as it is added, add it as a learner, and keep a learner out of --etcd-servers."}},
	{v1alpha1.EtcdNoLeader, Trouble{"etcd had no leader", "Check that most of its members run and reach one another, and read the last leader's log for why it went."}},
	{v1alpha1.EtcdUnreachable, Trouble{"etcd was unavailable", "The apiserver could not connect. Check whether etcd was running then, and the network to it."}},
}

// OutageOf words an outage by its main cause. Without a cause that it knows, it gives general advice.
func OutageOf(causes []v1alpha1.EtcdCause) Trouble {
	for _, outage := range outages {
		if slices.Contains(causes, outage.cause) {
			return outage.Trouble
		}
	}
	return Trouble{"etcd was unavailable", "Read etcd's own log at that time for a restart, a lost leader or a full database, and check the network to it."}
}
