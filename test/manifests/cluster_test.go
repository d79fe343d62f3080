package manifests

import (
	"testing"

	"github.com/bootreport/bootreport/test/rig"
)

func TestOnACluster(t *testing.T) {
	t.Parallel()
	c := rig.ForTest(t, rig.Options{})
	c.Turn(t, "the alerts and the manual name the manager's metrics", alertsAndManualNameTheMetrics)
	c.Turn(t, "Prometheus may find and scrape the operator", prometheusMayScrape)
	c.Turn(t, "the exemption from a webhook on everything", exemptionFromAWebhookOnEverything)
}
