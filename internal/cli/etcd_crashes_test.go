package cli

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestAWriteBetweenTwoCrashesOfARemoteEtcd(t *testing.T) {
	down := dialMembers("a")
	a := analyzeLogs(t, 2025, booted("v1.30.1")+every(4, 600, 620, down)+service(624, "shop/cart")+every(4, 628, 700, down))
	a.expect("Ready", etcdDown, a.condition(v1alpha1.ConditionReady))
}
