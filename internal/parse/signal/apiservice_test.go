package signal

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func TestAPIService(t *testing.T) {
	const name = "v1.usage.example.net"
	const check = name + ` failed with: failing or missing response from https://127.96.0.9:443/apis: Get "https://127.96.0.9:443/apis": ` + refused
	const download = `loading OpenAPI spec for "` + name + `" failed with: `
	const unavailable = download + "failed to retrieve openAPI spec, http error: ResponseCode: 503, Body: "
	failed := func(cause v1alpha1.WebhookReason) evidence.Fact {
		return evidence.CallFailed{At: at(0), Type: v1alpha1.GapAPIService, Webhook: name, Cause: cause}
	}
	changed := func(status, reason string) string {
		return klog(0, "remote_available_controller.go",
			`"changing APIService availability" name="`+name+`" newStatus="`+status+`" message="a \" reason=\"Passed" reason="`+reason+`"`)
	}
	runCases(t, evidence.Origin{}, map[string]logCase{
		"failed checks, in both wordings": {
			[]string{klog(0, "available_controller.go", check), unhandled("remote_available_controller.go", check), changed("False", "FailedDiscoveryCheck")},
			[]evidence.Fact{failed(v1alpha1.CauseConnectionRefused), failed(v1alpha1.CauseConnectionRefused)},
		},
		"failed downloads, in both wordings": {
			[]string{
				klog(0, "controller.go", unavailable+"service unavailable"), ", Header: map[]",
				klog(0, "controller.go", `"Unhandled Error" err=<`), "\t" + unavailable + "error trying to reach service: " + refused, "\t" + unavailable, " >",
			},
			[]evidence.Fact{failed(v1alpha1.WebhookUnavailable), failed(v1alpha1.CauseConnectionRefused)},
		},
		"down and up": {
			[]string{changed("False", "MissingEndpoints"), changed("True", "Passed")},
			[]evidence.Fact{failed(v1alpha1.CauseNoEndpoints), evidence.CallAnswered{At: at(0), Type: v1alpha1.GapAPIService, Webhook: name}},
		},
		"errors of one that works": {
			[]string{
				klog(0, "controller.go", download+"OpenAPI spec does not exist"),
				klog(0, "available_controller.go", name+" failed with: Operation cannot be fulfilled on apiservices"),
				changed("True", "Local"),
			}, nil,
		},
	})
}
