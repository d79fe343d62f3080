package signal

import (
	"errors"
	"fmt"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

const (
	hook    = "check.shop.example.com"
	refused = "dial tcp 127.96.0.9:443: connect: connection refused"
	post    = `Post "https://web.shop.svc:443/check?timeout=10s": `
)

func failing(policy, failure string) string {
	return fmt.Sprintf("Failed calling webhook, failing %s %s: failed calling webhook %q: %s", policy, hook, hook, failure)
}

func TestAdmission(t *testing.T) {
	dispatcher := func(message string) []string { return []string{klog(0, "dispatcher.go", message)} }
	failed := func(service string, cause v1alpha1.WebhookReason, open bool) []evidence.Fact {
		fact := evidence.CallFailed{At: at(0), Type: v1alpha1.GapAdmission, Webhook: hook, Service: service, Cause: cause, Open: open}
		if service != "" {
			fact.Path = evidence.PathsOf([]byte("/check"))
		}
		return []evidence.Fact{fact}
	}
	call := "failed to call webhook: " + post + refused
	runCases(t, evidence.Origin{}, map[string]logCase{
		"fail closed": {dispatcher(failing("closed", call)), failed("shop/web", v1alpha1.CauseConnectionRefused, false)},
		"fail open counts once": {
			append(dispatcher(failing("open", call)), klog(0, "dispatcher.go", `failed calling webhook "`+hook+`": `+call), unhandled("dispatcher.go", call)),
			failed("shop/web", v1alpha1.CauseConnectionRefused, true),
		},
		"old wording": {
			dispatcher(failing("closed", "Post https://web.shop.svc:443/check: EOF")), failed("shop/web", v1alpha1.CauseConnectionClosed, false),
		},
		"a URL is no Service": {
			dispatcher(failing("closed", `failed to call webhook: Post "https://hooks.example.com/web.shop.svc": EOF`)),
			failed("", v1alpha1.CauseConnectionClosed, false),
		},
		"a 404 has no URL": {
			dispatcher(failing("closed", "failed to call webhook: the server could not find the requested resource")),
			failed("", v1alpha1.CauseBadResponse, false),
		},
		"a response cannot name a Service or a cause": {
			dispatcher(failing("closed", fmt.Sprintf("failed to call webhook: an error on the server (%q) has prevented it", post+refused))),
			failed("", v1alpha1.CauseBadResponse, false),
		},
		"a denial is an answer, whatever it says": {
			dispatcher(fmt.Sprintf(`rejected by webhook %q: &errors.StatusError{ErrStatus:v1.Status{Message:%q, Code:400}}`,
				hook, "denied the request: "+klog(0, "dispatcher.go", failing("open", call)))),
			[]evidence.Fact{evidence.CallAnswered{At: at(0), Type: v1alpha1.GapAdmission, Webhook: hook}},
		},
		"a denial that has lost its code is no answer": {
			dispatcher(fmt.Sprintf(`rejected by webhook %q: &errors.StatusError{ErrStatus:v1.Status{Message:"denied the request: pan`, hook)), nil,
		},
		"a denial with the code 500 is the handler's own error": {
			dispatcher(fmt.Sprintf(`rejected by webhook %q: &errors.StatusError{ErrStatus:v1.Status{Message:"denied the request: panic", Code:500}}`, hook)),
			failed("", v1alpha1.CauseBadResponse, false),
		},
		"a denial's message cannot set its code": {
			dispatcher(fmt.Sprintf(`rejected by webhook %q: &errors.StatusError{ErrStatus:v1.Status{Message:"denied the request: , Code:500}}", Code:403}}`, hook)),
			[]evidence.Fact{evidence.CallAnswered{At: at(0), Type: v1alpha1.GapAdmission, Webhook: hook}},
		},
		"an internal error is no answer": {
			dispatcher(fmt.Sprintf(`rejected by webhook %q: &errors.StatusError{Message:"Internal error occurred"}`, hook)), nil,
		},
		"quoted by others": {
			[]string{klog(0, "replica_set.go", failing("closed", call)), klog(0, "httplog.go", `"HTTP" userAgent="`+failing("closed", call)+`"`)}, nil,
		},
	})
}

func TestConversion(t *testing.T) {
	const subject = "conversion webhook for shop.example.com/v1, Kind=Order "
	failure := subject + "failed: " + post + refused
	list := "failed to list shop.example.com/v2, Kind=Order: "
	status := func(text string) string {
		return fmt.Sprintf("apiserver received an error that is not an metav1.Status: %#v: %s", errors.New(text), text)
	}
	fact := evidence.CallFailed{At: at(0), Type: v1alpha1.GapConversion, Webhook: "Order.shop.example.com", Service: "shop/web", Cause: v1alpha1.CauseConnectionRefused}
	fact.Path = evidence.PathsOf([]byte("/check"))
	runCases(t, evidence.Origin{}, map[string]logCase{
		"the cache's twin lines count once": {
			[]string{
				klog(0, "reflector.go", "storage/cacher.go:/shop.example.com/orders: "+list+failure),
				klog(0, "cacher.go", "cacher (orders.shop.example.com): unexpected ListAndWatch error: "+list+failure+"; reinitializing..."),
			},
			[]evidence.Fact{fact},
		},
		"requests, in both wordings": {[]string{klog(0, "status.go", status(failure)), unhandled("status.go", status(failure))}, []evidence.Fact{fact, fact}},
		"a wrong answer": {
			[]string{klog(0, "status.go", status(subject+"returned 0 objects, expected 1"))},
			[]evidence.Fact{evidence.CallFailed{At: at(0), Type: v1alpha1.GapConversion, Webhook: "Order.shop.example.com", Cause: v1alpha1.CauseBadResponse}},
		},
		"a client's field name": {[]string{klog(0, "status.go", status(`failed to create typed patch object: ."}: `+failure))}, nil},
	})
}
