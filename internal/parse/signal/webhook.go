package signal

import (
	"bytes"
	"regexp"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// TwinDelay is far more than lies between the two lines of a skipped call.
const TwinDelay = 5 * time.Second

// admission reads the admission dispatchers' lines. A skipped call is logged as a warning and then as an error. The
// error counts only in a log that has lost its warnings.
func (p *Parser) admission(e *logfmt.Entry) {
	const warning = "Failed calling webhook, failing "
	nearWarning := !p.saved || p.now.since(p.lastSkip).Abs() < TwinDelay
	message := e.Message()
	if !nearWarning {
		message = errorText(e)
	}
	if rest, ok := cutPrefix(message, warning); ok {
		policy, rest, _ := cutByte(rest, ' ')
		name, failure, _ := cut(rest, ": ")
		open := string(policy) == "open"
		if open {
			p.lastSkip = p.now
		}
		p.admissionFailed(name, failure, evidence.CallFailed{Open: open})
	} else if rest, ok := cutPrefix(message, failedCalling); ok && !nearWarning {
		name, _, _ := cutByte(rest, '"')
		p.admissionFailed(name, message, evidence.CallFailed{Open: true, Twin: true})
	} else if rest, ok := cutPrefix(message, `rejected by webhook "`); ok {
		// The apiserver's own errors in preparing a call are logged like this too, and prove nothing.
		if name, status, _ := cutByte(rest, '"'); p.name(name) && contains(status, "denied the request") {
			// A line that has lost its end may have lost a code of 500, so it is no answer.
			if code := statusCode.FindSubmatch(status); code != nil {
				p.emit(p.denial(name, code[1][0] >= '5'))
			}
		}
	}
}

// statusCode finds the last field of a printed StatusError. The webhook's own text comes before it.
var statusCode = regexp.MustCompile(`, Code:(\d{3})}}\s*$`)

// denial is an answer, unless the handler gave a code of 500 or more: that is how it reports its own error or panic.
func (p *Parser) denial(webhook []byte, serverError bool) evidence.Fact {
	if serverError {
		return evidence.CallFailed{At: p.at(), Type: v1alpha1.GapAdmission, Webhook: string(webhook), Cause: v1alpha1.CauseBadResponse}
	}
	return evidence.CallAnswered{At: p.at(), Type: v1alpha1.GapAdmission, Webhook: string(webhook)}
}

const failedCalling = `failed calling webhook "`

// admissionFailed completes a fact from `failed calling webhook "NAME": failed to call webhook: Post "URL": cause`.
func (p *Parser) admissionFailed(name, failure []byte, fact evidence.CallFailed) {
	if len(failure) == 0 || !p.name(name) {
		return
	}
	if hasPrefix(failure, "failed calling ") {
		_, failure, _ = cut(failure, `": `)
	}
	failure, _ = cutPrefix(failure, "failed to call webhook: ")
	fact.At, fact.Type, fact.Webhook = p.at(), v1alpha1.GapAdmission, string(name)
	p.failedPost(failure, &fact)
	p.tookRequest()
	p.emit(fact)
}

// failedPost reads `Post "https://name.namespace.svc:443/path": cause`. Old releases do not quote the URL, and an
// error that the webhook itself returned has none.
func (p *Parser) failedPost(text []byte, fact *evidence.CallFailed) {
	rest, ok := cutPrefix(text, "Post ")
	if !ok {
		fact.Cause = p.causes.get(text, causeOf)
		return
	}
	url, failure, _ := cut(rest, ": ")
	fact.Cause = p.causes.get(failure, causeOf)
	url, _ = cutPrefix(bytes.Trim(url, `"`), "https://")
	url, _, _ = cutByte(url, '?')
	host, path, _ := cutByte(url, '/')
	host, _, _ = cutByte(host, ':')
	name, host, _ := cutByte(host, '.')
	if namespace, suffix, _ := cutByte(host, '.'); string(suffix) == "svc" {
		fact.Service, fact.Path = Namespaced(namespace, name), evidence.PathsOf(path)
	}
}

const conversionPrefix = "conversion webhook for "

// cacherError reads the watch cache's failure to list. Up to 1.32 reflector.go logs the same failure; that twin is not
// read.
func (p *Parser) cacherError(e *logfmt.Entry) {
	rest, ok := cutPrefix(errorText(e), "cacher (")
	if !ok {
		return
	}
	_, rest, ok = cut(rest, "): unexpected ListAndWatch error: failed to list ")
	if !ok {
		return
	}
	_, rest, _ = cut(rest, ": ")
	if hasPrefix(rest, undecryptable) {
		p.noteObstacle(obstacle{Cause: v1alpha1.CrashByUndecryptable})
	}
	p.storageError(rest)
}

// storageError reads a failure to decode a stored object, of which converting it is a part. From 1.37 that failure is
// wrapped in others, whose wording and keys end in "object not decodable revision=412: ".
func (p *Parser) storageError(text []byte) {
	if _, wrapped, ok := cut(text, "object not decodable"); ok && !hasPrefix(text, conversionPrefix) {
		_, text, _ = cut(wrapped, ": ")
	}
	if rest, ok := cutPrefix(text, conversionPrefix); ok {
		p.conversionFailed(rest)
	}
}

// requestError reads an error that ended a request, which is printed as a Go value and then as text.
func (p *Parser) requestError(e *logfmt.Entry) {
	value, ok := cutPrefix(errorText(e), "apiserver received an error that is not an metav1.Status: ")
	if !ok {
		return
	}
	switch {
	case hasPrefix(value, "&etcd3.corruptObjectError{"):
		p.storageError(value)
	case hasPrefix(value, `&errors.errorString{s:"`+conversionPrefix):
		_, text, _ := cut(value, `"}: `)
		p.storageError(text)
	default:
		p.relayedError(value)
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
	fact := evidence.CallFailed{At: p.at(), Type: v1alpha1.GapConversion, Webhook: string(kind) + "." + string(group), Cause: v1alpha1.CauseBadResponse}
	if failure, ok := cutPrefix(rest, "failed: "); ok {
		p.failedPost(failure, &fact)
	}
	p.emit(fact)
}
