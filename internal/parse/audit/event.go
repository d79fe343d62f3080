// Package audit reads the events of kube-apiserver's audit log, in its own form and in those of GKE and AKS, and says
// what they show. It keeps nothing of an object but a few names.
//
// An event shows a skipped call from Kubernetes 1.22, and the cause of a call that failed closed and a wait on etcd from 1.24.
package audit

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Event is one stage of one request.
type Event struct {
	ID string
	// Received and Ended bound the request. If Imprecise, they are the same, and it is not known which of the two that is.
	Received, Ended time.Time
	Imprecise       bool
	// Server is the apiserver's pod, if the event says.
	Server string

	// complete is true for the stage that has the outcome.
	complete        bool
	verb            string
	object          objectRef
	user, userAgent string
	query           string
	dryRun          bool
	status          status
	annotations     map[string]string
	// raw is decoded again for the few events whose objects matter.
	raw []byte
}

// The tags spell the names as upstream does. Any other case is matched too, but more slowly.

type objectRef struct {
	APIGroup    string `json:"apiGroup"`
	APIVersion  string `json:"apiVersion"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type user struct {
	Username string `json:"username"`
}

// record has the fields of every form.
type record struct {
	AuditID                  string      `json:"auditID"`
	Stage                    string      `json:"stage"`
	Verb                     string      `json:"verb"`
	RequestURI               string      `json:"requestURI"`
	UserAgent                string      `json:"userAgent"`
	User                     user        `json:"user"`
	ImpersonatedUser         user        `json:"impersonatedUser"`
	ObjectRef                objectRef   `json:"objectRef"`
	ResponseStatus           status      `json:"responseStatus"`
	Annotations              annotations `json:"annotations"`
	RequestReceivedTimestamp string      `json:"requestReceivedTimestamp"`
	StageTimestamp           string      `json:"stageTimestamp"`

	// AKS's tables name the times in their own way.
	RequestReceivedTime, StageReceivedTime, TimeGenerated, PodName string

	// FlatUser is set where an exporter has given each nested field a dotted name.
	FlatUser string `json:"user.username"`

	gkeRecord `json:",inline"`
}

// The errors of Parse, besides those of JSON.
var (
	ErrNoEvent   = errors.New("it is no audit event of Kubernetes, or only the first stage of one")
	ErrNoTime    = errors.New("an audit event has no time in RFC 3339's format")
	ErrFlattened = errors.New("an audit event has been flattened into dotted names")
)

// firstStage says nothing that the last stage of its request does not.
const firstStage = "RequestReceived"

// Parse reads an event. It points into raw, and is valid for as long as that is.
func Parse(raw []byte) (Event, error) {
	if plainlyFirstStage(raw) {
		return Event{}, ErrNoEvent
	}
	var r record
	if err := decode(raw, &r); err != nil {
		return Event{}, err
	}
	var e Event
	switch {
	case r.fromGKE():
		e = r.gkeEvent()
	case r.FlatUser != "" && r.ResponseStatus.Code == 0:
		return Event{}, ErrFlattened
	case r.Stage != "" && r.Stage != firstStage && r.Verb != "":
		e = r.event()
	default:
		return Event{}, ErrNoEvent
	}
	if e.Ended.IsZero() {
		return Event{}, ErrNoTime
	}
	e.raw = raw
	return e, nil
}

// plainlyFirstStage spares the decoding of half the lines of most audit logs.
func plainlyFirstStage(raw []byte) bool {
	const header = 160
	// A search is slow for text that starts with a quote, of which JSON is full.
	before, _, found := bytes.Cut(raw[:min(len(raw), header)], []byte(firstStage+`"`))
	return found && bytes.HasSuffix(before, []byte(`"stage":"`)) && bytes.Count(raw, []byte(`auditID"`)) == 1
}

func (r *record) event() Event {
	e := Event{
		ID: r.AuditID, Server: r.PodName,
		Received: instant(cmp.Or(r.RequestReceivedTimestamp, r.RequestReceivedTime)),
		Ended:    instant(cmp.Or(r.StageTimestamp, r.StageReceivedTime)),
		complete: r.Stage == "ResponseComplete" || r.Stage == "Panic",
		verb:     r.Verb, object: r.ObjectRef, status: r.ResponseStatus, annotations: r.Annotations.value,
		user: cmp.Or(r.ImpersonatedUser.Username, r.User.Username), userAgent: r.UserAgent,
	}
	if e.Received.IsZero() || e.Ended.Before(e.Received) {
		only := cmp.Or(e.Ended, e.Received, instant(r.TimeGenerated))
		e.Received, e.Ended, e.Imprecise = only, only, true
	}
	_, e.query, _ = strings.Cut(r.RequestURI, "?")
	e.dryRun = strings.Contains(e.query, "dryRun") && e.parameters().Has("dryRun")
	return e
}

// instant returns the zero time for text that is no time.
func instant(text string) time.Time {
	stamp, ok := logfmt.ParseTime([]byte(text))
	if !ok {
		return time.Time{}
	}
	return stamp.In(stamp.Year).Truncate(time.Microsecond)
}

func (e *Event) parameters() url.Values {
	valid, _ := url.ParseQuery(e.query) // It returns those that are valid.
	return valid
}

func (e *Event) writes() bool {
	return e.verb == "create" || e.verb == "update" || e.verb == "patch" || e.verb == "delete"
}

func (e *Event) isReview() bool {
	return e.object.APIGroup == "authentication.k8s.io" || e.object.APIGroup == "authorization.k8s.io"
}

func (e *Event) succeeded() bool {
	return http.StatusOK <= e.status.Code && e.status.Code < http.StatusMultipleChoices
}

// byAPIServer reports whether the apiserver made the request to itself.
func (e *Event) byAPIServer() bool { return e.user == "system:apiserver" }
