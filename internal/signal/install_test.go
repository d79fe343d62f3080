package signal

import (
	"fmt"
	"strings"
	"testing"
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
	started := Started{at(0), "v1.33.0"}
	runCases(t, Origin{}, map[string]logCase{
		"a log whose beginning is gone": {
			[]string{adding(0, ""), adding(0, "apps"), adding(1, shop), allocated(2, "shop/web"), evaluator(3, "orders."+shop), evaluator(3, "jobs.batch"), evaluator(3, "pods")},
			[]Fact{GroupAdded{at(1), shop, false}, ServiceCreated{at(2), "shop/web"}, GroupUsed{at(3), shop, "orders"}},
		},
		"a group of a later release": {
			[]string{version(0, "v1.33.0"), adding(1, "future.k8s.io"), serving(2), adding(60, "future.k8s.io"), evaluator(61, "things.future.k8s.io")},
			[]Fact{started, Serving{at(2)}},
		},
		"the serving line was filtered out": {
			[]string{version(0, "v1.33.0"), allocated(5, "shop/web"), adding(6, shop)},
			[]Fact{started, ServiceCreated{at(5), "shop/web"}, GroupAdded{at(6), shop, false}},
		},
		"a restart replays, and then installs": {
			[]string{serving(0), adding(0.4, shop), hooksRan(1), adding(1.2, shop), adding(5, shop)},
			[]Fact{Serving{at(0)}, GroupAdded{at(0.4), shop, true}, GroupAdded{at(1.2), shop, true}, GroupAdded{at(5), shop, false}},
		},
		"a replay of many CRDs outlasts the start-up": {
			[]string{
				serving(0), klog(0, "aggregator.go", "waiting for initial CRD sync..."), hooksRan(1), adding(9, shop),
				klog(10, "aggregator.go", "initial CRD sync complete..."), adding(11.95, shop), adding(12.04, shop), adding(13, shop),
			},
			[]Fact{Serving{at(0)}, GroupAdded{at(9), shop, true}, GroupAdded{at(11.95), shop, true}, GroupAdded{at(12.04), shop, true}, GroupAdded{at(13), shop, false}},
		},
		"a first boot has no replay": {
			[]string{serving(0), createdClass(1), hooksRan(1), adding(1.1, shop)},
			[]Fact{Serving{at(0)}, FirstBoot{at(1)}, GroupAdded{at(1.1), shop, false}},
		},
		"names that are not names": {
			[]string{adding(0, "<b>"), adding(0, strings.Repeat("a", 400)), allocated(0, "shop/\x1b[2J"), allocated(0, "shop")}, nil,
		},
	})
}
