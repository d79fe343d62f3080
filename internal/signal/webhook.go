package signal

import (
	"bytes"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/logfmt"
)

// admission reads the admission dispatchers' lines. A fail-open call is logged twice; the second line, which begins in
// lower case, is passed over.
func (p *Parser) admission(e *logfmt.Entry) {
	message := e.Message()
	if rest, ok := cutPrefix(message, "Failed calling webhook, failing open "); ok {
		p.admissionFailed(rest, true)
	} else if rest, ok := cutPrefix(message, "Failed calling webhook, failing closed "); ok {
		p.admissionFailed(rest, false)
	} else if rest, ok := cutPrefix(message, `rejected by webhook "`); ok {
		// The apiserver's own errors in preparing a call are logged like this too, and prove nothing.
		if name, status, _ := cutByte(rest, '"'); p.name(name) && contains(status, "denied the request") {
			p.emit(CallAnswered{At: p.at(), Type: v1alpha1.GapAdmission, Webhook: string(name)})
		}
	}
}

// admissionFailed reads `NAME: failed calling webhook "NAME": failed to call webhook: Post "URL": cause`.
func (p *Parser) admissionFailed(text []byte, open bool) {
	name, failure, ok := cut(text, ": ")
	if !ok || !p.name(name) {
		return
	}
	if hasPrefix(failure, "failed calling ") {
		_, failure, _ = cut(failure, `": `)
	}
	failure, _ = cutPrefix(failure, "failed to call webhook: ")
	service, cause := p.failedPost(failure)
	p.tookRequest()
	p.emit(CallFailed{At: p.at(), Type: v1alpha1.GapAdmission, Webhook: string(name), Service: service, Cause: cause, Open: open})
}

// failedPost reads `Post "https://name.namespace.svc:443/path": cause`. Old releases do not quote the URL, and an
// error that the webhook itself returned has none.
func (p *Parser) failedPost(text []byte) (service string, cause v1alpha1.Cause) {
	rest, ok := cutPrefix(text, "Post ")
	if !ok {
		return "", p.causes.get(text, causeOf)
	}
	url, failure, _ := cut(rest, ": ")
	host, _ := cutPrefix(bytes.TrimPrefix(url, []byte(`"`)), "https://")
	host, _, _ = cutByte(host, '/')
	host, _, _ = cutByte(host, ':')
	name, host, _ := cutByte(host, '.')
	if namespace, suffix, _ := cutByte(host, '.'); string(suffix) == "svc" {
		service = namespaced(namespace, name)
	}
	return service, p.causes.get(failure, causeOf)
}

const conversionPrefix = "conversion webhook for "

// cacherError reads the watch cache's failure to list. Up to 1.32 reflector.go logs the same failure; that twin is not
// read.
func (p *Parser) cacherError(e *logfmt.Entry) {
	rest, ok := cutPrefix(errorText(e), "cacher (")
	if !ok {
		return
	}
	if _, rest, ok = cut(rest, "): unexpected ListAndWatch error: failed to list "); !ok {
		return
	}
	_, rest, _ = cut(rest, ": ")
	if rest, ok = cutPrefix(rest, conversionPrefix); ok {
		p.conversionFailed(rest)
	}
}

// requestError reads an error that ended a request, which is printed as a Go value and then as text.
func (p *Parser) requestError(e *logfmt.Entry) {
	value, ok := cutPrefix(errorText(e), "apiserver received an error that is not an metav1.Status: ")
	if !ok {
		return
	}
	if !hasPrefix(value, `&errors.errorString{s:"`+conversionPrefix) {
		p.relayedError(value)
	} else if _, rest, ok := cut(value, `"}: `+conversionPrefix); ok {
		p.conversionFailed(rest)
	}
}

// conversionFailed reads "keda.sh/v1alpha1, Kind=ScaledJob failed: cause", or "... returned ..." for a bad answer.
func (p *Parser) conversionFailed(text []byte) {
	groupVersion, rest, _ := cut(text, ", Kind=")
	group, _, _ := cutByte(groupVersion, '/')
	kind, rest, _ := cutByte(rest, ' ')
	if !p.name(group) || !p.name(kind) || len(group)+len(kind) >= v1alpha1.MaxNameLength {
		return
	}
	fact := CallFailed{At: p.at(), Type: v1alpha1.GapConversion, Webhook: string(kind) + "." + string(group), Cause: v1alpha1.CauseBadResponse}
	if failure, ok := cutPrefix(rest, "failed: "); ok {
		fact.Service, fact.Cause = p.failedPost(failure)
	}
	p.emit(fact)
}
