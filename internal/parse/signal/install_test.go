package signal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/evidence"
)

func adding(s float64, group string) string {
	return klog(s, "handler.go", "Adding GroupVersion "+group+" v1 to ResourceManager")
}

func evaluator(s float64, resource string) string {
	return klog(s, "controller.go", "quota admission added evaluator for: "+resource)
}

func allocated(s float64, service string) string {
	return klog(s, "alloc.go", fmt.Sprintf(`"allocated clusterIPs" service=%q clusterIPs={"IPv4":"127.96.0.9"}`, service))
}

func TestInstalls(t *testing.T) {
	const shop = "shop.example.com"
	started := evidence.Started{At: at(0), Version: "v1.33.0"}
	runCases(t, evidence.Origin{}, map[string]logCase{
		"a log whose beginning is gone": {
			[]string{adding(0, ""), adding(0, "apps"), adding(1, shop), allocated(2, "shop/web"), evaluator(3, "orders."+shop), evaluator(3, "jobs.batch"), evaluator(3, "pods")},
			[]evidence.Fact{evidence.GroupAdded{At: at(1), Group: shop}, evidence.ServiceCreated{At: at(2), Service: "shop/web"}, evidence.GroupUsed{At: at(3), Group: shop, Resource: "orders"}},
		},
		"a group of a later release": {
			[]string{version(0, "v1.33.0"), adding(1, "future.k8s.io"), serving(2), adding(60, "future.k8s.io"), evaluator(61, "things.future.k8s.io")},
			[]evidence.Fact{started, evidence.Serving{At: at(2)}},
		},
		"the serving line was filtered out": {
			[]string{version(0, "v1.33.0"), allocated(5, "shop/web"), adding(6, shop)},
			[]evidence.Fact{started, evidence.ServiceCreated{At: at(5), Service: "shop/web"}, evidence.GroupAdded{At: at(6), Group: shop}},
		},
		"a restart replays, and then installs": {
			[]string{serving(0), adding(0.4, shop), hooksRan(1), adding(1.2, shop), adding(5, shop)},
			[]evidence.Fact{evidence.Serving{At: at(0)}, evidence.GroupAdded{At: at(0.4), Group: shop, Replay: true}, evidence.GroupAdded{At: at(1.2), Group: shop, Replay: true}, evidence.GroupAdded{At: at(5), Group: shop}},
		},
		"a replay of many CRDs outlasts the start-up": {
			[]string{
				serving(0), klog(0, "aggregator.go", "waiting for initial CRD sync..."), hooksRan(1), adding(9, shop),
				klog(10, "aggregator.go", "initial CRD sync complete..."), adding(11.95, shop), adding(12.04, shop), adding(13, shop),
			},
			[]evidence.Fact{evidence.Serving{At: at(0)}, evidence.GroupAdded{At: at(9), Group: shop, Replay: true}, evidence.GroupAdded{At: at(11.95), Group: shop, Replay: true}, evidence.GroupAdded{At: at(12.04), Group: shop, Replay: true}, evidence.GroupAdded{At: at(13), Group: shop}},
		},
		"a first boot has no replay": {
			[]string{serving(0), createdClass(1), hooksRan(1), adding(1.1, shop)},
			[]evidence.Fact{evidence.Serving{At: at(0)}, evidence.FirstBoot{At: at(1)}, evidence.GroupAdded{At: at(1.1), Group: shop}},
		},
		"names that are not names": {
			[]string{adding(0, "<b>"), adding(0, strings.Repeat("a", 400)), allocated(0, "shop/\x1b[2J"), allocated(0, "shop")}, nil,
		},
	})
}
