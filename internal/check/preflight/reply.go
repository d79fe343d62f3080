package preflight

import (
	"errors"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
)

// ending is how a dry run ended.
type ending int

const (
	passed ending = iota + 1
	// denied is a webhook's own answer.
	denied
	// errored is a denial with a code of 500 or more, which is how a handler reports its own error or panic.
	errored
	// callFailed is from a webhook that fails closed.
	callFailed
	conversionFailed
	// outdated means that the object was created or deleted since it was read.
	outdated
	unauthorized
	invalid
	// rejected is any other refusal, such as by a built-in plugin or a policy.
	rejected
)

// reply is what came back from a dry run.
type reply struct {
	ending ending
	// webhook is the one that the error names.
	webhook string
	err     error
	// object is the one that would have been stored.
	object *unstructured.Unstructured
}

// isFailure is true if it shows that a webhook does not work.
func (r reply) isFailure() bool {
	return r.ending == errored || r.ending == callFailed || r.ending == conversionFailed
}

var conversionFailure = regexp.MustCompile(`conversion webhook for \S+, Kind=\S+ (?:failed|returned)`)

// The apiserver has no field for these. A denial goes on in the webhook's own words, so it is tried first.
var endings = []struct {
	ending  ending
	message *regexp.Regexp
}{
	{denied, regexp.MustCompile(`^admission webhook "([^"]+)" denied the request`)},
	{rejected, regexp.MustCompile(`^admission webhook "[^"]+" does not support dry run`)},
	// A policy's denial has the code of an invalid object, but it can pass, as when its parameters arrive.
	{rejected, regexp.MustCompile(`is forbidden: ValidatingAdmissionPolicy `)},
	{callFailed, regexp.MustCompile(`^Internal error occurred: failed calling webhook "([^"]+)"`)},
	{conversionFailed, conversionFailure},
	{unauthorized, regexp.MustCompile(`is forbidden: User "[^"]*" cannot (?:create|patch) resource`)},
}

// replyOf reads the error of a dry run. It returns the error again if that says nothing about the object or a webhook.
func replyOf(err error, request *admissionmatch.Request) (reply, error) {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return reply{}, err
	}
	status := failure.Status()
	for _, known := range endings {
		found := known.message.FindStringSubmatch(status.Message)
		if found != nil && known.ending == denied && status.Code >= http.StatusInternalServerError {
			return reply{ending: errored, webhook: found[1], err: err}, nil
		}
		if len(found) > 1 {
			return reply{ending: known.ending, webhook: found[1], err: err}, nil
		}
		if found != nil {
			return reply{ending: known.ending, err: err}, nil
		}
	}
	gone := apierrors.IsNotFound(err) && status.Details != nil && status.Details.Name == request.Name && status.Details.Kind == request.Resource.Resource
	switch {
	case apierrors.IsAlreadyExists(err), gone && request.Operation == admissionmatch.Update:
		return reply{ending: outdated, err: err}, nil
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err):
		return reply{ending: invalid, err: err}, nil
	case status.Code >= http.StatusInternalServerError, apierrors.IsTooManyRequests(err), apierrors.IsUnauthorized(err):
		return reply{}, err
	}
	return reply{ending: rejected, err: err}, nil
}
