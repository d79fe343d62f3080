package conditions

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
)

// The stories of each condition are in the package status, where they also check that the whole status holds until it expires.

func TestBlindSpotsOfEachKindOfEvidence(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	works, broken := evidence.Health{Working: true}, evidence.Health{Err: errors.New("broken")}
	cluster := func(workloads evidence.Health, own ...v1alpha1.BlindSpot) *evidence.Cluster {
		return &evidence.Cluster{
			Health:       map[evidence.Source]evidence.Health{evidence.Logs: works, evidence.Objects: works, evidence.Metrics: works, evidence.Workloads: workloads},
			ControlPlane: evidence.ControlPlane{Etcd: []evidence.Pod{{Name: "etcd", Log: works}}}, BlindSpots: own,
		}
	}
	for name, tc := range map[string]struct {
		cluster   *evidence.Cluster
		version   string
		firstBoot bool
		want      string
	}{
		"a cluster that shows everything": {cluster(works), "v1.34.0", true, "[]"},
		"a cluster that does not": {
			cluster(broken, v1alpha1.BlindSpot{Reason: v1alpha1.BlindCheckpointUnusable}), "v1.99.0", false,
			"[UnknownRelease FirstBootMissing WorkloadsInvisible CheckpointUnusable]",
		},
		"an old cluster has its API groups in objects": {cluster(works), "v1.24.0", true, "[]"},
		"a saved log": {nil, "v1.34.0", true, "[EtcdLatencyInvisible WebhooksNotProbed WorkloadsInvisible]"},
		"the end of an old one": {
			nil, "v1.24.0", false, "[EtcdLatencyInvisible FirstBootMissing APIGroupsNotLogged WebhooksNotProbed WorkloadsInvisible]",
		},
	} {
		l, origin := ledger.New(), evidence.Origin{Name: "a"}
		l.Fold(origin, evidence.Started{At: evidence.At(now), Version: tc.version})
		if tc.firstBoot {
			l.Fold(origin, evidence.FirstBoot{At: evidence.At(now)})
		}
		var reasons []v1alpha1.BlindSpotReason
		for _, spot := range Judge(Input{History: l.History(), Cluster: tc.cluster, Now: now}).Coverage.BlindSpots {
			reasons = append(reasons, spot.Reason)
		}
		if got := fmt.Sprint(reasons); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
